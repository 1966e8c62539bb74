"""What the tasks of a search take, and the most that they can before the spikes are binned."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from asset.learning.scales import LONG, scales_within
from asset.matches.stretch import AT_ONCE
from asset.model.decoding import FINEST_STEP
from asset.spikes.grid import DEFAULT_BIN_SIZE

# Limits of what a match plans: the bins of a scan's piece, or for each factor between its speeds;
# the factor that one range of speeds spans at least; and the bytes of a bin or spike in a range.
_PIECE_BINS, _BINS_PER_FACTOR, _SPEED_RANGE = 25_000, 400, 10
_DECODED_BYTES = 170
# A piece's bins, and the spikes, each have a row of float32 over the positions of the template.
_ROW_BYTES = 400


class Size(NamedTuple):
    """Of binned spikes."""

    bin_size: float
    n_bins: int
    n_spikes: int
    n_trials: int

    @property
    def length(self) -> float:
        return self.n_bins * self.bin_size


#: Gives the most bytes that one task can take in any spikes of that size.
TaskBound = Callable[[Size], float]


def scale_bytes(n_spikes: int, n_bins: float, n_gaps: int) -> float:
    """Roughly the peak of one time scale, whose grid has so many bins in and between trials."""
    # The seeds and their scores grow with the data only until the effort is spent.
    seeds = min(4e6 + 1000 * n_spikes + 30 * n_bins, 5e7)
    return 160 * n_spikes + 32 * (n_bins + n_gaps) + seeds


def fit_bytes(n_spikes: int) -> float:
    """Roughly the peak of fitting one motif that takes all spikes, with all of its turns kept."""
    return 600 * n_spikes + 5e7


def scale_bound(durations: tuple[float, float]) -> TaskBound:
    """For the time scales of ``detect``, of which the finest takes the most."""

    def most(size: Size) -> float:
        # Wider bins were asked for or are frames, and no finer order is sought.
        resolution = size.bin_size if size.bin_size > DEFAULT_BIN_SIZE else 0.0
        if not (scales := scales_within(durations, resolution, size.length)):
            return 0.0
        n_gaps = LONG[0] * (size.n_trials + 1)
        return scale_bytes(size.n_spikes, size.length / scales[0].precision, n_gaps)

    return most


def stretch_bound(speeds: tuple[float, float], events: np.ndarray) -> TaskBound:
    """For the stretches of ``match``, whatever the templates. A scan has no rows of events."""
    factor = speeds[1] / speeds[0]
    n_ranges = 1 + math.floor(math.log(factor, _SPEED_RANGE))

    def most(size: Size) -> float:
        # A step is shortened so that a whole number fits the template, by less than half.
        n_bins, piece = 2 * size.length / FINEST_STEP, max(_PIECE_BINS, _BINS_PER_FACTOR * factor)
        if len(events):
            piece = 2 * float(np.diff(events).max()) / FINEST_STEP
        # A stretch ends with the piece that fills it, and all spikes may lie in that one.
        stretch = min(n_bins, AT_ONCE + piece) + size.n_spikes
        decoded = n_ranges * (max(stretch, AT_ONCE) + stretch)
        return _DECODED_BYTES * decoded + _ROW_BYTES * (min(n_bins, piece) + size.n_spikes)

    return most
