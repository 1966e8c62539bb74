"""Sets of time intervals, as float64 arrays of shape (n, 2)."""

from collections.abc import Sequence

import numpy as np


def union(intervals: np.ndarray) -> np.ndarray:
    """Sorted intervals that neither overlap nor touch."""
    intervals = intervals[intervals[:, 1] > intervals[:, 0]]
    if not len(intervals):
        return intervals
    starts, stops = intervals[np.argsort(intervals[:, 0])].T
    stops = np.maximum.accumulate(stops)
    gap = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.r_[True, gap]], stops[np.r_[gap, True]]])


def complement(intervals: np.ndarray) -> np.ndarray:
    """All the time outside the intervals."""
    return np.r_[-np.inf, union(intervals).ravel(), np.inf].reshape(-1, 2)


def common(sets: Sequence[np.ndarray]) -> np.ndarray:
    """The time that every set covers."""
    gaps = complement(np.concatenate([complement(intervals) for intervals in sets]))
    return gaps[gaps[:, 1] > gaps[:, 0]]


def clip(trials: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Each trial's parts within ``allowed`` (sorted and disjoint), in the order of the trials."""
    first = np.searchsorted(allowed[:, 1], trials[:, 0], side="right")
    counts = np.maximum(np.searchsorted(allowed[:, 0], trials[:, 1], side="left") - first, 0)
    trial = np.repeat(np.arange(len(trials)), counts)
    part = allowed[first[trial] + np.arange(len(trial)) - (np.cumsum(counts) - counts)[trial]]
    starts = np.maximum(trials[trial, 0], part[:, 0])
    stops = np.minimum(trials[trial, 1], part[:, 1])
    return np.column_stack([starts, stops])[stops > starts]


def any_overlap(intervals: np.ndarray) -> bool:
    """Whether any two share more than an end."""
    starts, stops = intervals[np.argsort(intervals[:, 0])].T
    return bool((starts[1:] < stops[:-1]).any())


def end_to_end(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put trials with clocks of their own on one: their intervals, and what was added to each.

    The offsets are whole seconds, and leave a gap so that no spike belongs to two trials.
    """
    starts, stops = np.floor(windows[:, 0]), np.floor(windows[:, 1]) + 1
    offsets = np.r_[0, np.cumsum(stops[:-1] - starts[1:])]
    return windows + offsets[:, None], offsets
