"""What a motif is: fields along a line, paths through it, and their likelihood."""
