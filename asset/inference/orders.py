"""Whether two motifs share an order, and how the clock of one maps on that of the other."""

import math
from typing import NamedTuple

import numpy as np

#: Fewer neurons cannot show a common order at any usual level.
LEAST_SHARED = 4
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


def common_clock(
    first: np.ndarray, second: np.ndarray, width: float, sign: float, periods: tuple[float, float]
) -> tuple[float, float]:
    """The slope and offset that bring most of the second delays within a width of the first.

    The neurons that moved have no say. ``periods`` are 0 unless both motifs are cycles.
    """
    if periods[0]:
        slopes, anchors = np.full(len(first), sign * periods[0] / periods[1]), np.arange(len(first))
    else:
        anchors, others = np.nonzero(second[:, None] < second)
        slopes = (first[others] - first[anchors]) / (second[others] - second[anchors])
        kept = np.flatnonzero(sign * slopes > 0)
        kept = kept[:: max(len(kept) // _MOST_LINES, 1)]
        slopes, anchors = slopes[kept], anchors[kept]
    if not len(slopes):
        return sign, float(np.median(first - sign * second))
    shifts = first[anchors] - slopes * second[anchors]
    errors = first - slopes[:, None] * second - shifts[:, None]
    if periods[0]:
        errors = (errors + periods[0] / 2) % periods[0] - periods[0] / 2
    weights = np.exp(-((errors / width).clip(-9, 9) ** 2) / 2)
    best = weights.sum(axis=1).argmax()
    if periods[0]:
        return slopes[best], shifts[best] + np.average(errors[best], weights=weights[best])
    tilt, shift = np.polyfit(second, errors[best], 1, w=np.sqrt(weights[best]))
    return slopes[best] + tilt, shifts[best] + shift
