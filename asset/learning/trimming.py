"""Leaving out of a template its stray members, and the matches that lack a part of it."""

import math

import numpy as np

from asset.core.jit import jit

#: A step in the matches' scores is clear if it is this share of the mean of those above it.
_STEP = 0.18


@jit
def _least_whole(ascending: np.ndarray, chance: float) -> int:
    total = squares = 0.0
    for count in range(1, len(ascending)):
        score, lower = ascending[len(ascending) - count], ascending[len(ascending) - count - 1]
        total, squares = total + (score - chance), squares + (score - chance) ** 2
        deviation = math.sqrt(max(squares / count - (total / count) ** 2, 0.0))
        # The best two may be the very spikes that the template was read from.
        if count > 2 and score - lower > max(_STEP * total / count, 3 * deviation):
            return score
    return 0


def above_step(scores: np.ndarray, chance: float) -> np.ndarray:
    """Whether each match lies above the first clear step in their scores, if there is one.

    Those below it lack a part of the template, and may belong to another sequence.
    """
    return scores >= _least_whole(np.sort(scores), chance)


@jit
def _best_run(delays: np.ndarray, totals: np.ndarray, roots: np.ndarray) -> int:
    best, chosen = -1.0, 0
    for first in range(len(delays)):
        before = totals[first - 1] if first else 0.0
        for last in range(first, len(delays)):
            value = (totals[last] - before) / roots[delays[last] - delays[first]]
            if value > best:
                best, chosen = value, first * len(delays) + last
    return chosen


def core(delays: np.ndarray, deviances: np.ndarray) -> slice:
    """The run of members that is worth the most for its length, which leaves out strays."""
    extent = int(delays[-1] - delays[0])
    roots = np.cbrt(np.arange(extent + 1) + max(extent / 4, 6))
    first, last = divmod(_best_run(delays, deviances.cumsum(), roots), len(delays))
    return slice(first, last + 1)
