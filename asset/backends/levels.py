"""One-byte bounds on tail probabilities, with which the search screens its pixels.

A pixel's *level* is looked up from its overlap and its expected overlap, rounded down. Its true
tail probability is never below that level's *floor*. The joint probability only grows as tails
shrink, so a pixel that fails the joint test on the floors cannot pass it on the true values.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from asset.core.jit import jit
from asset.core.settings import PixelTest

#: Only pixels at or above this level can pass the first threshold.
CANDIDATE_LEVEL = 128
#: A float32 mean finds its column by its exponent and first six bits, from 2**-20 up.
MEAN_SHIFT = 17
MEAN_OFFSET = (127 - 20) << 6
#: Means are scaled by this before the look-up, so that float32 rounding never raises them.
MEAN_DISCOUNT = 1 - 1e-6
#: More than the rounding error of a joint probability, on both sides of the comparison.
JOINT_MARGIN = 1e-11
_TAIL_MARGIN = 1e-9


class Levels(NamedTuple):
    #: uint8, by overlap and by column of the mean.
    table: np.ndarray
    #: Minus the floor of each level.
    keys: np.ndarray


@jit
def _tabulate(means: np.ndarray, floors: np.ndarray, table: np.ndarray) -> None:
    for column in range(1, len(means)):
        mean, tail, level = means[column], 1.0, 0
        for overlap in range(1, len(table)):
            tail -= math.exp((overlap - 1) * math.log(mean) - mean - math.lgamma(overlap))
            while level < 255 and floors[level] > tail - _TAIL_MARGIN:
                level += 1
            if level == 255:
                break
            table[overlap, column] = level


@functools.lru_cache(maxsize=8)
def _levels(overlap_bits: int, pmat_threshold: float, smallest_tail: float) -> Levels:
    critical = min(1 - pmat_threshold + _TAIL_MARGIN, 1.0)
    least = min(critical, max(smallest_tail, _TAIL_MARGIN))
    weak = np.geomspace(1, critical, CANDIDATE_LEVEL)
    floors = np.concatenate([weak, np.geomspace(critical, least, CANDIDATE_LEVEL)[1:], [0]])
    # Means past the last column, twice the greatest overlap, are rounded down to it.
    columns = np.arange((21 + overlap_bits) << 6, dtype=np.int32)
    means = ((columns + MEAN_OFFSET) << MEAN_SHIFT).view(np.float32).astype(np.float64)
    table = np.full((1 << overlap_bits, len(means)), 255, np.uint8)
    table[0] = 0
    _tabulate(means, floors, table)
    return Levels(table, -floors)


def levels_for(test: PixelTest, greatest_overlap: int) -> Levels:
    """The levels of every overlap up to ``greatest_overlap``."""
    bits = max(int(greatest_overlap).bit_length(), 5)
    return _levels(bits, test.pmat_threshold, test.joint.smallest_tail)
