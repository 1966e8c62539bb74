"""Benchmarks and validation. Run them from the top of the source folder."""
