"""Groups of consecutive indices."""

from typing import Any

import numpy as np


def offsets(sizes: Any) -> np.ndarray:
    """Where each of consecutive groups of these sizes starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def owners(indptr: np.ndarray) -> np.ndarray:
    """The group of each index."""
    return np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))


def spread_over(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Each group's value at each of its indices; for a single group, one that broadcasts."""
    return values if len(values) == 1 else np.repeat(values, np.diff(indptr))


def expand(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every index in these ranges: its range, and the index."""
    indptr = offsets(stops - starts)
    which = owners(indptr)
    return which, np.arange(len(which)) + (starts - indptr[:-1])[which]


def group_medians(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The median of each group's values, or 0 where it has none."""
    # Quicker than lexsort: NumPy sorts floats in vectors, and small integers by their digits.
    order = np.argsort(values)
    order = order[np.argsort(groups.astype(np.min_scalar_type(n_groups))[order], kind="stable")]
    ordered = np.append(values[order], 0)
    indptr = offsets(np.bincount(groups, minlength=n_groups))
    middles = indptr[:-1] + indptr[1:]
    return np.where(np.diff(indptr), (ordered[(middles - 1) // 2] + ordered[middles // 2]) / 2, 0)


def weighted_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """As NumPy's by the inverted distribution function, which takes ten times as long."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[totals.searchsorted(quantile * totals[-1])]])
