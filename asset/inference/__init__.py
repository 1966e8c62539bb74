"""What a motif's occurrences show of single neurons, of change, and of the world outside."""
