"""The search of a whole recording, block by block."""
