"""The bursts of single neurons, of which only the first spike tells where a sequence is."""

import numpy as np

from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes
from asset.model.activity import BURST

#: So many lengths of a burst's intervals are tried.
_STEPS = 32


@jit
def _since_own(
    spikes: tuple[np.ndarray, np.ndarray], firsts: np.ndarray, lasts: np.ndarray, out: np.ndarray
) -> None:
    times, neurons = spikes
    for trial in range(len(firsts) - 1):
        for k in range(firsts[trial], firsts[trial + 1]):
            last, lasts[neurons[k]] = lasts[neurons[k]], k
            out[k] = times[k] - times[last] if last >= firsts[trial] else np.inf


def own_intervals(spikes: SpikeTimes) -> np.ndarray:
    """From each spike back to the last of its own neuron in its trial, or infinite."""
    firsts, out = spikes.firsts_in(spikes.trial_edges), np.empty(len(spikes.times))
    _since_own((spikes.times, spikes.neurons), firsts, np.full(spikes.n_neurons, -1), out)
    return out


def burst_reaches(spikes: SpikeTimes, rates: np.ndarray) -> np.ndarray:
    """Each neuron's longest interval within a burst, up to the share ``BURST`` of its mean one.

    It is the length below which intervals most outnumber twice those of a Poisson train. So a
    neuron that does not burst loses hardly a spike.
    """
    steps = BURST / rates / _STEPS
    places = np.minimum(own_intervals(spikes) / steps[spikes.neurons], _STEPS).astype(np.int64)
    counts = np.bincount(
        spikes.neurons * (_STEPS + 1) + places, minlength=len(rates) * (_STEPS + 1)
    )
    counts = counts.reshape(len(rates), -1)
    by_chance = spikes.counts**2 / spikes.length * steps
    surplus = counts - 2 * by_chance[:, None]
    return steps * (np.cumsum(surplus, axis=1) - surplus).argmax(axis=1)


def first_spikes(spikes: SpikeTimes, reaches: np.ndarray) -> SpikeTimes:
    """Without those that follow in a burst."""
    return spikes.take(own_intervals(spikes) > reaches[spikes.neurons])
