"""When the members of a template fire more than usual, whichever of them it is."""

import math

import numpy as np

from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes

#: A surge has this multiple of the usual rate, and must gain so many nats by it.
_SURGE_RATE, _SURGE_COST = 2.0, 3.0
#: The most that a raised rate adds to the strength of a path, in nats. More would let a burst of
#: all members outweigh any order.
MOST_RATE_GAIN = 5.0


def gaps_of(spikes: SpikeTimes) -> np.ndarray:
    """The time since the last spike, which is infinite for the first of a trial."""
    gaps = np.diff(spikes.times, prepend=0, append=0)
    gaps[spikes.firsts_in(spikes.trial_edges)] = np.inf
    return gaps[:-1]


@jit
def _mark(gains: np.ndarray, in_surge: np.ndarray) -> None:
    """Viterbi's algorithm. Each gain becomes the lead of being in a surge over being in none."""
    lead = -_SURGE_COST
    for k in range(len(gains)):
        lead = gains[k] = max(min(lead, 0.0) + gains[k], -_SURGE_COST)
    is_inside = False
    for k in range(len(gains) - 1, -1, -1):
        in_surge[k] = is_inside = is_inside or gains[k] > 0
        is_inside = is_inside and gains[k] > -_SURGE_COST


def surges_of(gaps: np.ndarray, rate: float) -> np.ndarray:
    """As uint8, whether each spike lies in a surge, such as a burst of the population."""
    in_surge = np.empty(len(gaps), np.uint8)
    _mark(math.log(_SURGE_RATE) - (_SURGE_RATE - 1) * rate * gaps, in_surge)
    return in_surge


def rate_gains(counts: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Poisson's log likelihood ratio of counts that exceed the usual ones, up to the limit."""
    counts = np.maximum(counts, usual)
    return np.minimum(counts * np.log(counts / usual) - counts + usual, MOST_RATE_GAIN)
