"""Evidence in order of neuron, so that a template of a few neurons need not read all of it."""

import threading
import weakref
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asset.backends.templates import Evidence
from asset.core.jit import jit
from asset.core.ranges import offsets
from asset.core.threads import check_stopped, spans

#: Sorting costs about as much as reading all entries so many times, and waits until that is spent.
_READINGS_PER_SORT = 8
#: Templates that use a greater share of the neurons gain little.
_FEW = 0.25
_ENTRIES_PER_PIECE = 1 << 20


class ByNeuron(NamedTuple):
    """Neuron ``k`` has the places ``indptr[k]:indptr[k + 1]``, in order of time."""

    indptr: np.ndarray
    #: uint32: the bin of each place, and its entry in the evidence, whose values may change.
    bins: np.ndarray
    entries: np.ndarray


UNSORTED = ByNeuron(np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.uint32))


@jit
def _place(indptr: np.ndarray, neurons: np.ndarray, start: int, stop: int, out: tuple) -> None:
    """Put the entries of these bins at their neurons' ``ends``, which move on."""
    ends, bins, entries = out
    for t in range(start, stop):
        for entry in range(np.uint64(indptr[t]), np.uint64(indptr[t + 1])):
            place = np.uint64(ends[neurons[entry]])
            bins[place], entries[place] = t, entry
            ends[neurons[entry]] += 1


def _sorted(evidence: Evidence) -> ByNeuron:
    """A counting sort, in pieces that Ctrl-C can come between."""
    neurons, counts = evidence.neurons, np.zeros(evidence.n_neurons, np.int64)
    for start, stop in spans(len(neurons), _ENTRIES_PER_PIECE):
        check_stopped()
        counts += np.bincount(neurons[start:stop], minlength=len(counts))
    indptr = offsets(counts)
    out = indptr[:-1].copy(), *np.empty((2, len(neurons)), np.uint32)
    n_bins = len(evidence.indptr) - 1
    for start, stop in spans(n_bins, _ENTRIES_PER_PIECE * n_bins // max(len(neurons), 1)):
        check_stopped()
        _place(evidence.indptr, neurons, start, stop, out)
    return ByNeuron(indptr, *out[1:])


@dataclass
class _Use:
    lock: threading.Lock
    readings: int = 0
    sorted: ByNeuron = UNSORTED


#: By the identity of an evidence's array of neurons, for as long as that lives.
_uses: dict[int, _Use] = {}


def by_neuron(evidence: Evidence, n_used: int) -> ByNeuron:
    """For a reading of so many neurons; ``UNSORTED`` where sorting has not yet paid."""
    neurons, key = evidence.neurons, id(evidence.neurons)
    if n_used > _FEW * evidence.n_neurons or len(neurons) >= 2**32:
        return UNSORTED
    if key not in _uses:
        weakref.finalize(neurons, _uses.pop, key, None)
    use = _uses.setdefault(key, _Use(threading.Lock()))
    with use.lock:
        use.readings += 1
        if use.readings == _READINGS_PER_SORT:
            use.sorted = _sorted(evidence)
        return use.sorted
