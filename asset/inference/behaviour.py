"""A motif against the world outside: the times of events, and a trace of behaviour."""

import numpy as np

from asset.model.fields import FOLDS, Line

#: Sharp locking shows in the high ones, and loose locking in the first.
_HARMONICS = 2 ** np.arange(5)
#: Behaviour is averaged in so many cells along the motif, and smoothed over one of them.
_CELLS = 50


def locking_pvalue(times: np.ndarray, events: np.ndarray, length: float) -> float:
    """That ``times`` fall anywhere between the ascending ``events``, on a ring of this length.

    It is Rayleigh's test of their phases. The times between two events count together, as they may
    be one bout, and so the rates of both may rise and fall together.
    """
    edges = np.concatenate([[events[-1] - length], events, [events[0] + length]])
    intervals = edges.searchsorted(times, "right") - 1
    phases = (times - edges[intervals]) / np.diff(edges)[intervals]
    sums = np.zeros((len(events), len(_HARMONICS)), complex)
    np.add.at(sums, intervals % len(events), np.exp(2j * np.pi * np.outer(phases, _HARMONICS)))
    strengths = np.abs(sums.sum(axis=0)) ** 2 / ((np.abs(sums) ** 2).sum(axis=0) + 1e-300)
    return min(len(_HARMONICS) * float(np.exp(-strengths.max())), 1.0)


def held_out_means(
    positions: np.ndarray, values: np.ndarray, occurrences: np.ndarray, period: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each sample, the mean value of other occurrences near its position, and anywhere.

    Consecutive occurrences are held out together. Values may be complex.
    """
    span = period or float(np.ptp(positions)) or 1.0
    line = Line.over(positions.min(), positions.max(), span / _CELLS, period)
    ranks = np.unique(occurrences, return_inverse=True)[1]
    folds, cells = ranks * FOLDS // (ranks.max() + 1), line.nearest(positions)
    sums = np.zeros((2, FOLDS, line.size), values.dtype)
    np.add.at(sums[0], (folds, cells), values)
    np.add.at(sums[1], (folds, cells), 1)
    others = sums.sum(axis=1, keepdims=True) - sums
    overall = others[0].sum(axis=1) / others[1].sum(axis=1)
    steps = np.abs(np.arange(line.size)[:, None] - np.arange(line.size))
    steps = np.minimum(steps, line.size - steps) if period else steps
    # Where the others never came, the tails give the nearest that they know.
    near = others @ (1 + steps**2 / 4) ** -3.0
    return (near[0] / near[1])[folds, cells], overall[folds]
