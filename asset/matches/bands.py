"""A template in seconds, and the bands of speeds at which it is scored on each grid."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asset.backends.templates import MAX_PACES, Templates
from asset.templates.template import UNIT_PACE, both_ways

#: The speeds that a user may ask for.
SPEED_LIMITS = (0.1, 100.0)
#: Fewer members cannot come in an order that is rarer than one in twenty.
LEAST_MEMBERS = 4
#: In another state a sequence may be tighter or looser than where it was learnt. So it is sought
#: at these numbers of precisions to its length, and at its own where that is much finer.
RESOLUTIONS, _FINEST_RESOLUTION = (12, 32), 128
FINEST_PRECISION = 0.001
#: Between two speeds, a template's length changes by at most this many bins.
_STEP_BINS = 2.5
#: Delays count in parts of a bin, so that only the shifted delay is rounded.
PARTS_OF_BIN = 4


@dataclass(frozen=True, eq=False)
class Query:
    """A template to seek, in the neuron indices of the data."""

    neurons: np.ndarray
    #: In seconds from the first, ascending.
    delays: np.ndarray
    #: The standard deviation of a spike about its delay, or NaN.
    jitter: float

    @property
    def length(self) -> float:
        return float(self.delays[-1])

    @property
    def places(self) -> np.ndarray:
        """The delays from the middle, as shares of the length."""
        return np.round(self.delays / self.length - 0.5, 9)


class Band(NamedTuple):
    """A query at the speeds that one grid serves."""

    query: int
    precision: float
    #: The lowest speed, and the query's length in bins at that speed.
    slowest: float
    extent: float
    #: int32, as a backend takes them.
    paces: np.ndarray

    def templates(self, orders: np.ndarray) -> Templates:
        """One for each row of places, with the members numbered as in the query."""
        count, size = orders.shape
        members = np.tile(np.arange(size, dtype=np.int32), (count, 1))
        delays = np.rint(orders * (self.extent * PARTS_OF_BIN)).astype(np.int32)
        return Templates(members, delays, np.full(count, size, np.int32))

    @property
    def speeds(self) -> np.ndarray:
        return self.slowest * UNIT_PACE / PARTS_OF_BIN / self.paces


def _resolutions(query: Query) -> list[float]:
    own = min(query.length / max(query.jitter, 1e-9), _FINEST_RESOLUTION)
    return [*RESOLUTIONS, *([own] if own > 1.5 * RESOLUTIONS[-1] else [])]


def bands_of(
    number: int, query: Query, speeds: tuple[float, float], reverse: bool, frame: float
) -> list[Band]:
    """Precisions double from one grid to the next, so that all queries share a few grids."""
    finest, ranges = frame / 2 or FINEST_PRECISION, []
    for resolution in _resolutions(query):
        # The fastest speed of the grid with twice the finest precision.
        top = query.length / resolution / finest / math.sqrt(2)
        levels = [max(math.floor(math.log2(top / speed)) + 1, 0) for speed in speeds]
        for level in range(levels[1], levels[0] + 1):
            # Within two bins there is no order.
            high = min(speeds[1], 2 * top / 2**level if level else query.length / finest / 2)
            if (low := max(speeds[0], top / 2**level)) <= high:
                ranges.append((finest * 2**level, low, high))
    bands = []
    for precision, low, high in ranges:
        extent = query.length / low / precision
        count = min(math.ceil(math.log(high / low) * extent / _STEP_BINS), MAX_PACES // 2 - 1)
        paces = np.rint(np.geomspace(1, low / high, count + 1) * UNIT_PACE / PARTS_OF_BIN)
        paces = (both_ways(paces) if reverse else paces).astype(np.int32)
        bands.append(Band(number, precision, low, extent, paces))
    return bands
