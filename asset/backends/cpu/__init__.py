"""Numba kernels and the backend that threads them."""
