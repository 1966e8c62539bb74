"""Binned spikes as every kernel reads them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from asset.core.jit import jit
from asset.core.ranges import offsets
from asset.core.threads import spans, thread_map

_SPIKES_PER_PIECE = 1 << 17
# More would only wait for the GIL.
_COPYING_THREADS = 4


@jit
def _group_by_bin(
    neurons: np.ndarray, bins: np.ndarray, n_neurons: int, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """Counting sort by bin; then each bin's neurons are sorted and their repeats dropped."""
    indptr = np.zeros(n_bins + 1, np.int64)
    for spike in range(len(bins)):
        if not (0 <= bins[spike] < n_bins and 0 <= neurons[spike] < n_neurons):
            raise ValueError("a spike lies outside the raster")
        indptr[bins[spike] + 1] += 1
    for t in range(n_bins):
        indptr[t + 1] += indptr[t]
    grouped = np.empty(len(bins), np.int32)
    for spike in range(len(bins)):
        grouped[indptr[bins[spike]]] = neurons[spike]
        indptr[bins[spike]] += 1
    kept = start = 0
    for t in range(n_bins):
        stop, first = indptr[t], kept
        indptr[t] = first
        for spike in range(start, stop):
            neuron, place = grouped[spike], kept
            while place > first and grouped[place - 1] > neuron:
                place -= 1
            if place == first or grouped[place - 1] != neuron:
                for later in range(kept, place, -1):
                    grouped[later] = grouped[later - 1]
                grouped[place] = neuron
                kept += 1
        start = stop
    indptr[n_bins] = kept
    return indptr, grouped[:kept]


def _pieces(indptr: np.ndarray) -> list[tuple[int, int]]:
    """Spans of bins whose spikes, on average, stay in the cache."""
    n_bins = len(indptr) - 1
    return spans(n_bins, _SPIKES_PER_PIECE * n_bins // max(int(indptr[-1]), 1))


def bounds_by_bin(trial_edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each bin, the first bin of its trial and the one after the last."""
    lengths = np.diff(trial_edges)
    return np.repeat(trial_edges[:-1], lengths), np.repeat(trial_edges[1:], lengths)


@dataclass(frozen=True, eq=False)
class Raster:
    """Which neurons fired in each bin. Trials lie end to end, with no bins between them."""

    #: int64; the neurons of bin ``t`` are ``neurons[indptr[t]:indptr[t + 1]]``.
    indptr: np.ndarray
    #: int32; ascending and distinct within each bin.
    neurons: np.ndarray
    n_neurons: int
    #: int64; trial ``k`` holds the bins from ``trial_edges[k]`` up to ``trial_edges[k + 1]``.
    trial_edges: np.ndarray

    @classmethod
    def from_spikes(
        cls, neurons: np.ndarray, bins: np.ndarray, n_neurons: int, trial_edges: np.ndarray
    ) -> Self:
        """From each spike's neuron index and bin, in any order; fastest in order of neuron."""
        edges = np.asarray(trial_edges, np.int64)
        indptr, grouped = _group_by_bin(
            np.ascontiguousarray(neurons, np.int32),
            np.ascontiguousarray(bins, np.int64),
            int(n_neurons),
            int(edges[-1]),
        )
        return cls(indptr, grouped, int(n_neurons), edges)

    @property
    def n_bins(self) -> int:
        return len(self.indptr) - 1

    def population(self) -> np.ndarray:
        """How many neurons fired in each bin."""
        return np.diff(self.indptr)

    def bins(self) -> np.ndarray:
        """The bin of each entry of ``neurons``."""
        return np.repeat(np.arange(self.n_bins), self.population())

    def trial_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return bounds_by_bin(self.trial_edges)

    def windows(self, half_width: int) -> tuple[np.ndarray, np.ndarray]:
        """For each bin, the start and stop of the bins within ``half_width`` in its trial."""
        first, stop = self.trial_bounds()
        index = np.arange(self.n_bins)
        return np.maximum(index - half_width, first), np.minimum(index + half_width + 1, stop)

    def take(self, bins: np.ndarray, trial_edges: np.ndarray) -> "Raster":
        """These bins in this order, as trials with these edges."""
        starts = self.indptr[bins]
        sizes = self.indptr[bins + 1] - starts
        indptr = offsets(sizes)
        neurons = np.empty(indptr[-1], np.int32)

        def copy(span: tuple[int, int]) -> None:
            part, first, stop = slice(*span), indptr[span[0]], indptr[span[1]]
            sources = np.repeat(starts[part] - indptr[part], sizes[part]) + np.arange(first, stop)
            neurons[first:stop] = self.neurons.take(sources)

        thread_map(copy, _pieces(indptr), _COPYING_THREADS)
        return Raster(indptr, neurons, self.n_neurons, trial_edges)

    def rolled(self, shifts: np.ndarray) -> "Raster":
        """Each neuron's spikes moved later and round the end, by its shift below ``n_bins``."""
        # Sorting keys of bin and neuron is vectorised, and several times as quick as counting.
        bits = self.n_neurons.bit_length()
        end = self.n_bins << bits
        kind: Any = np.uint32 if 2 * end < 2**32 else np.uint64
        moves = ((shifts << bits) + np.arange(self.n_neurons)).astype(kind)
        keys = np.empty(len(self.neurons), kind)
        bin_keys = np.arange(self.n_bins + 1, dtype=kind) << bits

        def move(span: tuple[int, int]) -> None:
            indptr = self.indptr[span[0] : span[1] + 1]
            spikes = slice(indptr[0], indptr[-1])
            moved = np.repeat(bin_keys[slice(*span)], np.diff(indptr))
            moved += moves.take(self.neurons[spikes])
            np.minimum(moved, moved - kind(end), out=keys[spikes])  # below 0 it wraps round

        thread_map(move, _pieces(self.indptr), _COPYING_THREADS)
        keys.sort()
        indptr = keys.searchsorted(bin_keys).astype(np.int64, copy=False)
        keys &= kind((1 << bits) - 1)
        neurons = keys.view(np.int32) if kind is np.uint32 else keys.astype(np.int32)
        return Raster(indptr, neurons, self.n_neurons, self.trial_edges)

    def cut(self, start: int, stop: int) -> "Raster":
        """The bins from ``start`` up to ``stop``, numbered from 0."""
        indptr = self.indptr[start : stop + 1]
        inner = self.trial_edges[(self.trial_edges > start) & (self.trial_edges < stop)]
        edges = np.concatenate([[start], inner, [stop]]) - start
        neurons = self.neurons[indptr[0] : indptr[-1]]
        return Raster(indptr - indptr[0], neurons, self.n_neurons, edges)
