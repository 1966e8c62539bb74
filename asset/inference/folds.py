"""Which neurons are left out together when a motif's paths are decoded anew."""

import numpy as np

from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes
from asset.model.fields import Fields
from asset.templates.template import member_numbers

_NEURON_FOLDS = 8
_PAIRS_AT_ONCE = 50_000_000


@jit
def _add_pairs(
    spikes: tuple[np.ndarray, np.ndarray],
    start: int,
    width: float,
    rows: np.ndarray,
    scratch: np.ndarray,
    pairs: np.ndarray,
) -> int:
    """Count the pairs of spikes in one bin, by member and neuron. Returns where to go on."""
    (times, neurons), counts, active, n_pairs = spikes, scratch[0], scratch[1], 0
    while start < len(times) and n_pairs < _PAIRS_AT_ONCE:
        if rows[neurons[start]] == len(pairs):
            start += 1
            continue
        number, n_active = times[start] // width, 0
        while start > 0 and times[start - 1] // width == number:
            start -= 1
        # Only the spikes near the edge need the slow division.
        inside = (number + 0.999) * width
        while start < len(times) and (times[start] < inside or times[start] // width == number):
            active[n_active] = neuron = neurons[start]
            n_active += counts[neuron] == 0
            counts[neuron], start = counts[neuron] + 1, start + 1
        for member in active[:n_active]:
            if rows[member] < len(pairs):
                row, count, n_pairs = pairs[rows[member]], counts[member], n_pairs + n_active
                for other in active[:n_active]:
                    row[other] += count * counts[other]
        for other in active[:n_active]:
            counts[other] = 0
    return start


def _coincidences(spikes: SpikeTimes, members: np.ndarray, width: float) -> np.ndarray:
    """By member and neuron, the pairs of their spikes that share a bin of this width."""
    rows = member_numbers(members, spikes.n_neurons)
    pairs = np.zeros((len(members), spikes.n_neurons))
    start, scratch = 0, np.zeros((2, spikes.n_neurons + 1), np.uint32)
    while start < len(spikes.times):
        start = _add_pairs((spikes.times, spikes.neurons), start, width, rows, scratch, pairs)
    return pairs


def folds_of_neurons(spikes: SpikeTimes, fields: Fields) -> np.ndarray:
    """Members take turns along the motif. Any other goes with the one that it most fires with.

    Otherwise it would follow a path that its companion's spikes have bent.
    """
    main, width = fields.peaks.main(), 2 * fields.prior.width
    members = main.neurons[np.lexsort((main.centres, main.is_timed))]
    chance = np.outer(spikes.counts[members], spikes.counts) * width / spikes.length
    together = (_coincidences(spikes, members, width) - chance) / np.sqrt(chance + 1)
    companions = together.argmax(axis=0)
    companions[members] = np.arange(len(members))
    return companions % _NEURON_FOLDS
