"""Sorting a few values inside kernels."""

import numpy as np

from asset.core.jit import inline


@inline
def sort_in_place(values: np.ndarray) -> None:
    """Shell's method. Numba's own allocates, and takes seconds to compile."""
    gap = len(values)
    while gap > 1:
        gap = (gap + 1) // 3
        for k in range(gap, len(values)):
            value, at = values[k], k
            while at >= gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value
