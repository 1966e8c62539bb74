"""Evidence by neuron, in the form that is quickest to add: short runs, or a row of all bins."""

import threading
import weakref
from typing import NamedTuple

import numpy as np

from asset.backends.cpu.simd import item, put, row_bytes, splat, store
from asset.backends.templates import Evidence
from asset.core.jit import jit
from asset.core.ranges import offsets
from asset.core.threads import check_stopped, spans

#: The bins of a run. A spike's evidence is five bins wide.
RUN = 8
#: A row is as quick to add as a run for every 60 bins, but pays for its memory only from here on.
_BINS_PER_RUN = 40
_LEAST_PADDING, _LANES, _PER_PIECE = 1024, 16, 1 << 24


class ByNeuron(NamedTuple):
    """Neuron ``k`` has the runs ``indptr[k]:indptr[k + 1]``, or else a row."""

    indptr: np.ndarray
    #: uint32: the first bin of each run.
    starts: np.ndarray
    #: Where each neuron's row has bin 0 in ``cells``, or 0. Zeros lie on either side of it.
    rows: np.ndarray
    #: uint8: the runs, and then the rows.
    cells: np.ndarray


@jit
def _spread_bins(indptr: np.ndarray, start: int, stop: int, bins: np.ndarray) -> None:
    """Give each entry its bin. What is written too far, the next bin overwrites."""
    for t in range(start, stop):
        entry = item(indptr, t)
        store(bins, entry, splat(t, bins, _LANES))
        while entry + _LANES < item(indptr, t + 1):
            entry += _LANES
            store(bins, entry, splat(t, bins, _LANES))


@jit
def _follow_runs(
    neurons: np.ndarray, bins: np.ndarray, runs: np.ndarray, starts: np.ndarray, is_final: bool
) -> None:
    """Move on each neuron's row of ``runs``: its number, first bin and length.

    The final pass notes the ``starts``, and puts each entry's cell in the place of its bin.
    """
    for entry in range(len(neurons)):
        at, t = 3 * item(neurons, entry), item(bins, entry)
        is_new = t - item(runs, at + 1) >= item(runs, at + 2)
        run, first = item(runs, at) + is_new, t if is_new else item(runs, at + 1)
        put(runs, at, run)
        put(runs, at + 1, first)
        if is_final:
            put(starts, min(run, len(starts) - 1), first)
            put(bins, entry, RUN * run + t - first)


@jit
def _scatter(values: np.ndarray, places: np.ndarray, cells: np.ndarray) -> None:
    for entry in range(len(values)):
        put(cells, item(places, entry), item(values, entry))


class _Layout:
    """Where the entries go. It serves any values, and keeps the cells of the latest."""

    def __init__(self) -> None:
        self.lock, self.padding = threading.Lock(), 0
        self._values: np.ndarray | None = None

    def plan(self, evidence: Evidence, padding: int) -> None:
        neurons, n_bins, n = evidence.neurons, evidence.n_bins, evidence.n_neurons
        width = row_bytes(n_bins + padding)
        kind = np.uint32 if (n + 1) * (width + n_bins) < 2**32 else np.uint64
        places: np.ndarray = np.empty(len(neurons) + _LANES, kind)
        for span in spans(n_bins, _PER_PIECE * n_bins // (len(neurons) + n_bins)):
            check_stopped()
            _spread_bins(evidence.indptr, *span, places)

        def follow(runs: np.ndarray, starts: np.ndarray) -> None:
            for start, stop in spans(len(neurons), _PER_PIECE):
                check_stopped()
                _follow_runs(neurons[start:stop], places[start:stop], runs, starts, len(starts) > 0)

        runs = np.tile([0, -RUN, RUN], (n, 1))
        follow(runs, np.empty(0, np.uint32))
        has_row = runs[:, 0] * _BINS_PER_RUN > n_bins
        indptr = offsets(runs[:, 0] * ~has_row)
        origin = row_bytes(RUN * int(indptr[-1]) + padding)
        rows = (origin + width * (np.cumsum(has_row) - 1)) * has_row
        # A row is one run without an end.
        runs[:, 0], runs[:, 1] = np.where(has_row, rows // RUN, indptr[:-1] - 1), -RUN * ~has_row
        runs[has_row, 2] = n_bins
        starts = np.empty(indptr[-1] + 1, np.uint32)
        follow(runs, starts)
        self._places, self._index, self._values = places, (indptr, starts, rows), None
        self._size, self.padding = origin + width * int(has_row.sum()), padding

    def filled(self, values: np.ndarray) -> ByNeuron:
        if self._values is not values:
            cells = np.zeros(self._size, np.uint8)
            for start, stop in spans(len(values), _PER_PIECE):
                check_stopped()
                _scatter(values[start:stop], self._places[start:stop], cells)
            self._filled, self._values = ByNeuron(*self._index, cells), values
        return self._filled


#: By the identity of an evidence's array of neurons, for as long as that lives.
_layouts: dict[int, _Layout] = {}


def by_neuron(evidence: Evidence, reach: int) -> ByNeuron:
    """With rows that can be read so many bins beyond either end."""
    if (key := id(evidence.neurons)) not in _layouts:
        weakref.finalize(evidence.neurons, _layouts.pop, key, None)
        _layouts.setdefault(key, _Layout())
    with (layout := _layouts[key]).lock:
        if layout.padding < reach:
            layout.plan(evidence, max(2 * reach, _LEAST_PADDING))
        return layout.filled(evidence.values)
