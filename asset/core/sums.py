"""Sums over groups of consecutive values."""

import numpy as np

from asset.core.jit import jit


@jit
def _add_up(values: np.ndarray, indptr: np.ndarray, sums: np.ndarray) -> None:
    for k in range(len(sums)):
        total = sums[k]
        for entry in range(np.uint64(indptr[k]), np.uint64(indptr[k + 1])):
            total += values[entry]
        sums[k] = total


def group_sums(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """In 64 bits. NumPy's ``bincount`` and ``reduceat`` would widen all values first."""
    sums = np.zeros(len(indptr) - 1, float if values.dtype.kind == "f" else np.int64)
    _add_up(values, indptr, sums)
    return sums
