"""Searching ascending values inside kernels, where ``numpy.searchsorted`` is slow to compile."""

import numpy as np

from asset.core.jit import inline


@inline
def first_at_least(values: np.ndarray, low: int, high: int, bound: float) -> int:
    """Among the ascending ``values[low:high]``; ``high`` if there is none."""
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low


@inline
def first_from(values: np.ndarray, index: int, bound: float) -> int:
    """The same from ``index`` on, where it is usually near."""
    # The usual few steps are taken without a branch, which could not be foreseen.
    if index + 4 <= len(values):
        first = np.uint64(index)
        for step in range(4):
            index += values[first + np.uint64(step)] < bound
    while index < len(values) and values[np.uint64(index)] < bound:
        index += 1
    return index
