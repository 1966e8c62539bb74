"""Unbinned spikes as the search for motifs reads them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from asset.core.ranges import expand, offsets


@dataclass(frozen=True, eq=False)
class SpikeTimes:
    """Spikes in order of time, in seconds. Trials lie end to end from 0, with no time between."""

    times: np.ndarray
    #: int32.
    neurons: np.ndarray
    n_neurons: int
    #: Trial ``k`` lasts from ``trial_edges[k]`` up to ``trial_edges[k + 1]``.
    trial_edges: np.ndarray
    #: The length of a frame, where spikes come in frames.
    frame: float = 0.0

    @property
    def length(self) -> float:
        return float(self.trial_edges[-1])

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of spikes of each neuron."""
        return np.bincount(self.neurons, minlength=self.n_neurons)

    @cached_property
    def trains(self) -> tuple[np.ndarray, np.ndarray]:
        """Where each neuron's spikes start, and the times in order of neuron."""
        order = np.argsort(self.neurons.astype(np.uint16), kind="stable")
        return offsets(self.counts), self.times[order]

    def trial_of(self, times: np.ndarray) -> np.ndarray:
        """Times before the first trial or after the last count to that trial."""
        return np.searchsorted(self.trial_edges[1:-1], times, side="right")

    def firsts_in(self, edges: np.ndarray) -> np.ndarray:
        """The first spike after each of these edges, which enclose all spikes."""
        return np.append(self.times.searchsorted(edges[:-1]), len(self.times))

    def rearranged(self, times: np.ndarray, neurons: np.ndarray) -> Self:
        """The same spikes at other times, which need no new count."""
        moved = replace(self, times=times, neurons=neurons)
        object.__setattr__(moved, "counts", self.counts)
        return moved

    def take(self, chosen: np.ndarray | slice) -> Self:
        """The spikes that a mask, a slice or ascending indices choose."""
        return replace(self, times=self.times[chosen], neurons=self.neurons[chosen])

    def within(self, starts: np.ndarray, stops: np.ndarray) -> tuple[Self, np.ndarray]:
        """These intervals as trials, laid end to end, and the index here of each spike in them."""
        edges = np.append(0, np.cumsum(stops - starts))
        trials, kept = expand(*self.times.searchsorted([starts, stops]))
        times = self.times[kept] - starts[trials] + edges[trials]
        times = np.minimum(times, np.nextafter(edges[1:], 0)[trials])
        return replace(self, times=times, neurons=self.neurons[kept], trial_edges=edges), kept
