"""Which of several intervals of time is the best where they overlap."""

import numpy as np

from asset.core.ranges import expand


def overlapping_pairs(bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each two rows of starts and stops that overlap, both ways round."""
    order = np.argsort(bounds[:, 0], kind="stable")
    nexts = np.arange(1, len(order) + 1)
    reached = bounds[order, 0].searchsorted(bounds[order, 1] - 1e-9)
    earlier, later = expand(nexts, np.maximum(reached, nexts))
    return order[np.append(earlier, later)], order[np.append(later, earlier)]


def is_beaten(values: np.ndarray, own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each has a larger value beside it in these pairs. Of equal ones, the first wins."""
    loses = (values[others] > values[own]) | ((values[others] == values[own]) & (others < own))
    return np.bincount(own[loses], minlength=len(values)) > 0


def meets_any(bounds: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """For each row of a start and a stop, whether one of those of ``intervals`` overlaps it."""
    firsts, lasts = np.sort(intervals, axis=0).T
    return firsts.searchsorted(bounds[:, 1]) > lasts.searchsorted(bounds[:, 0], "right")
