"""Leaving out of a template its stray members, and the matches that lack a part of it."""

import math

import numpy as np

from asset.backends.cpu.simd import item, put
from asset.backends.templates import MAX_EVIDENCE, Templates
from asset.core.jit import brief
from asset.learning.turns import Matches
from asset.templates.grid import Grid
from asset.templates.template import UNIT_PACE

#: A step in the matches' scores is clear if it is this share of the mean of those above it.
_STEP = 0.18


@brief
def _keep_whole(
    matches: Matches, members: np.ndarray, means: np.ndarray, tally: np.ndarray
) -> None:
    bins, paces, scores, counts = matches
    chance = total = squares = 0.0
    for k in range(len(members)):
        chance += item(means, item(members, k))
    for score in range(len(tally)):
        put(tally, score, 0)
    for k in range(item(counts, 0)):
        put(tally, item(scores, k), item(tally, item(scores, k)) + 1)
    count = least = 0
    for score in range(len(tally) - 1, -1, -1):
        if item(tally, score):
            # The best two may be the very spikes that the template was read from.
            if count > 2:
                deviation = math.sqrt(abs(squares / count - (total / count) ** 2))
                if least - score > _STEP * total / count and least - score > 3 * deviation:
                    break
            more, excess = item(tally, score), score - chance
            count, least = count + more, score
            total, squares = total + more * excess, squares + more * excess * excess
    count = 0
    for k in range(item(counts, 0)):
        put(bins, count, item(bins, k))
        put(paces, count, item(paces, k))
        put(scores, count, item(scores, k))
        count += item(scores, k) >= least
    put(counts, 0, count)


def keep_whole(grid: Grid, members: np.ndarray, matches: Matches) -> None:
    """Keep those of one template's matches that lie above the first clear step in their scores.

    Those below it lack a part of the template, and may belong to another sequence.
    """
    _keep_whole(matches, members, grid.means, np.empty(MAX_EVIDENCE * len(members) + 1, np.int32))


@brief
def _divide_by_median(paces: np.ndarray, relative: np.ndarray) -> None:
    usual, bit = 0, 1 << 16
    while bit:
        n_below = 0
        for k in range(len(paces)):
            n_below += abs(item(paces, k)) < usual + bit
        usual, bit = usual + bit * (n_below <= len(paces) // 2), bit >> 1
    for k in range(len(paces)):
        put(relative, k, np.rint(item(paces, k) * (UNIT_PACE / usual)))


def relative_paces(paces: np.ndarray) -> np.ndarray:
    """With the median speed as 1."""
    _divide_by_median(paces, relative := np.empty_like(paces))
    return relative


@brief
def _find_core(template: Templates, deviances: np.ndarray, roots: np.ndarray) -> int:
    (neurons, delays, _), size = template, item(template.sizes, 0)
    for k in range(size):
        neuron, delay, deviance, at = item(neurons, k), item(delays, k), item(deviances, k), k
        while at and item(delays, at - 1) > delay:
            put(neurons, at, item(neurons, at - 1))
            put(delays, at, item(delays, at - 1))
            put(deviances, at, item(deviances, at - 1))
            at -= 1
        put(neurons, at, neuron)
        put(delays, at, delay)
        put(deviances, at, deviance)
    extent, best, chosen = item(delays, size - 1) - item(delays, 0), -1.0, 0
    for length in range(extent + 1):
        put(roots, length, (length + (extent / 4 if extent > 24 else 6.0)) ** (-1 / 3))
    for first in range(size):
        total = 0.0
        for last in range(first, size):
            total += item(deviances, last)
            value = total * item(roots, item(delays, last) - item(delays, first))
            if value > best:
                best, chosen = value, first * size + last
    return chosen


def sorted_core(template: Templates, deviances: np.ndarray, radius: int) -> slice:
    """Sort one template by delay, and give the run of members that is worth most for its length."""
    chosen = _find_core(template, deviances, np.empty(2 * radius + 1))
    first, last = divmod(chosen, int(template.sizes[0]))
    return slice(first, last + 1)
