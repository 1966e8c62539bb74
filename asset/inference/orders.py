"""Whether two motifs share an order, and how the clock of one maps on that of the other."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asset.core.cycles import wrapped

#: Fewer neurons cannot show a common order at any usual level.
LEAST_SHARED = 4
#: A warp bends for so many neighbours together, and by at most so many widths.
_NEIGHBOURS, _FARTHEST_BEND = 8, 4
_SHUFFLES, _MOST_LINES = 9999, 2000


class Similarity(NamedTuple):
    #: From -1 to 1, negative if one runs backwards through the other.
    correlation: float
    pvalue: float


def similarity(
    first: np.ndarray, second: np.ndarray, are_cycles: bool, generator: np.random.Generator
) -> Similarity:
    """Of the same neurons' delays, against all orders of the second.

    It is Kendall's tau or, for cycles, how well the ranks agree as angles after the best turn.
    """
    from scipy import stats

    if len(first) < LEAST_SHARED or not (np.ptp(first) and np.ptp(second)):
        return Similarity(np.nan, np.nan)
    if not are_cycles:
        return Similarity(*map(float, stats.kendalltau(first, second)))
    mine, theirs = np.exp(2j * np.pi * stats.rankdata([first, second], axis=1) / len(first))
    orders = np.vstack([theirs, generator.permuted(np.tile(theirs, (_SHUFFLES, 1)), axis=1)])
    forward, backward = np.abs(orders @ np.array([mine.conj(), mine]).T).T / len(first)
    best = np.maximum(forward, backward)
    correlation = math.copysign(best[0], forward[0] - backward[0])
    return Similarity(correlation, float(np.mean(best >= best[0] - 1e-12)))


@dataclass(frozen=True)
class Warp:
    """Takes the positions of the second motif to those of the first."""

    slope: float = 1.0
    offset: float = 0.0
    #: At these positions of the second, so much is added to the straight line.
    knots: tuple[float, ...] = (0.0,)
    bends: tuple[float, ...] = (0.0,)

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        return self.slope * positions + self.offset + np.interp(positions, self.knots, self.bends)

    def bent(self, first: np.ndarray, second: np.ndarray, width: float) -> "Warp":
        """Through the median of each few neighbours, for motifs that pass at no fixed pace."""
        order = np.argsort(second, kind="stable")
        near = order[np.abs(first - self(second))[order] < _FARTHEST_BEND * width]
        if len(near) < 2 * _NEIGHBOURS:
            return self
        parts = np.array_split(near, len(near) // _NEIGHBOURS)
        knots, errors = (
            np.array([np.median(each[part]) for part in parts])
            for each in (second, first - self(second))
        )
        way = math.copysign(1, self.slope)
        bends = way * np.maximum.accumulate(way * (self(knots) + errors)) - self(knots)
        return replace(self, knots=tuple(knots), bends=tuple(bends))


def fit_warp(
    first: np.ndarray, second: np.ndarray, width: float, sign: float, periods: tuple[float, float]
) -> Warp:
    """The straight line that brings most of the second delays within a width of the first.

    The neurons that moved have no say. ``periods`` are 0 unless both motifs are cycles.
    """
    if periods[0]:
        usual = periods[0] / periods[1]
        slopes, anchors = np.full(len(first), sign * usual), np.arange(len(first))
    else:
        anchors, others = np.nonzero(second[:, None] < second)
        slopes = (first[others] - first[anchors]) / (second[others] - second[anchors])
        kept = np.flatnonzero(sign * slopes > 0)
        kept = kept[:: max(len(kept) // _MOST_LINES, 1)]
        if not len(kept):
            return Warp(sign, float(np.median(first - sign * second)))
        slopes, anchors, usual = slopes[kept], anchors[kept], first.std() / second.std()
    shifts = first[anchors] - slopes * second[anchors]
    errors = first - slopes[:, None] * second - shifts[:, None]
    errors = wrapped(errors, periods[0])
    # Or a flat line would win, which gathers all of the second in the first's densest part.
    reaches = width * np.minimum(np.abs(slopes) / usual, 1)[:, None]
    weights = np.exp(-((errors / reaches).clip(-9, 9) ** 2) / 2)
    best = weights.sum(axis=1).argmax()
    tilt, shift = 0.0, np.average(errors[best], weights=weights[best])
    if not periods[0]:
        tilt, shift = np.polyfit(second, errors[best], 1, w=np.sqrt(weights[best]))
    return Warp(slopes[best] + tilt, shifts[best] + shift)
