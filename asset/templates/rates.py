"""How often each neuron would fire without a sequence."""

import numpy as np

from asset.core.bisection import first_from
from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes
from asset.core.threads import spans, thread_map

#: The population's gain is counted over at least twice this many spikes, and drawn towards 1 as
#: this many spikes at the mean rate would draw it.
PRIOR_SPIKES = 6
SPIKES_PER_PIECE = 250_000


@jit
def _weigh(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray],
    means: np.ndarray,
    chosen: np.ndarray | None,
    precision: float,
    piece: tuple[int, int],
    weights: np.ndarray,
) -> None:
    (times, neurons, edges), low, high, trial = spikes, 0, 0, 0
    rate = len(times) / edges[-1]
    radius = max(2 * precision, PRIOR_SPIKES * edges[-1] / len(times))
    for place in range(piece[0], piece[1]):
        spike = place if chosen is None else chosen[place]
        while trial + 2 < len(edges) and times[spike] >= edges[trial + 1]:
            trial += 1
        start = max(times[spike] - radius, edges[trial])
        stop = min(times[spike] + radius, edges[trial + 1])
        if spike > high:
            low = high = spike
            while low and times[np.uint64(low - 1)] >= start:
                low -= 1
        low, high = min(first_from(times, low, start), spike), first_from(times, high, stop)
        gain = (high - low - 1 + PRIOR_SPIKES) / (rate * (stop - start) + PRIOR_SPIKES)
        weights[place] = 1 / (precision * (gain * means[neurons[spike]]))


def spike_weights(
    spikes: SpikeTimes, precision: float, chosen: np.ndarray | None = None
) -> np.ndarray:
    """At each spike, one over the spikes that its neuron is expected to fire in ``precision``.

    Its rate there is its mean rate times the gain of the population around it. ``chosen`` are the
    ascending indices of the spikes that a weight is wanted for, by default all.
    """
    weights = np.empty(len(spikes.times if chosen is None else chosen))
    columns = spikes.times, spikes.neurons, spikes.trial_edges
    given = columns, spikes.counts / spikes.length, chosen, float(precision)
    thread_map(lambda piece: _weigh(*given, piece, weights), spans(len(weights), SPIKES_PER_PIECE))
    return weights
