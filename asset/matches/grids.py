"""The evidence of one template's members, at each precision that it is sought at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from asset.core.jit import jit
from asset.core.ranges import expand
from asset.core.spike_times import SpikeTimes
from asset.core.threads import thread_map
from asset.matches.bands import Band, Query
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.rates import spike_weights
from asset.templates.template import member_numbers


@jit
def _choose(neurons: np.ndarray, member_of: np.ndarray, size: int, chosen: np.ndarray) -> int:
    count = 0
    for spike in range(len(neurons)):
        chosen[np.uint64(count)] = spike
        count += member_of[np.uint32(neurons[spike])] < size
    return count


def _spikes_of(spikes: SpikeTimes, neurons: np.ndarray) -> np.ndarray:
    """The indices of these neurons' spikes."""
    chosen = np.empty(spikes.counts[neurons].sum() + 1, np.int64)
    member_of = member_numbers(neurons, spikes.n_neurons)
    return chosen[: _choose(spikes.neurons, member_of, len(neurons), chosen)]


@dataclass(frozen=True, eq=False)
class Pool:
    """The spikes that any template reads, with what all templates share at each precision."""

    spikes: SpikeTimes
    weights: dict[float, np.ndarray]
    #: So many bins between two trials that no template reaches both.
    gaps: dict[float, int]

    @classmethod
    def of(
        cls,
        spikes: SpikeTimes,
        queries: Sequence[Query],
        bands: Sequence[Band],
        intervals: np.ndarray | None = None,
    ) -> Self:
        """With the members' spikes, or only those within the starts and stops ``intervals``."""
        chosen = _spikes_of(spikes, np.unique(np.concatenate([each.neurons for each in queries])))
        if intervals is not None:
            is_inside = np.zeros(len(spikes.times), bool)
            is_inside[expand(*spikes.times.searchsorted(intervals))[1]] = True
            chosen = chosen[is_inside[chosen]]
        longest_last = sorted(bands, key=lambda band: band.extent)
        gaps = {band.precision: int(band.extent + 2 * KERNEL_RADIUS) + 8 for band in longest_last}
        weights = thread_map(lambda precision: spike_weights(spikes, precision, chosen), gaps)
        own = spikes if len(chosen) == len(spikes.times) else spikes.take(chosen)
        return cls(own, dict(zip(gaps, weights, strict=True)), gaps)


@dataclass(frozen=True, eq=False)
class Members:
    """The spikes of a template's members, which are numbered as in the template."""

    spikes: SpikeTimes
    pool: Pool
    #: Of these spikes in the pool.
    indices: np.ndarray

    @classmethod
    def of(cls, pool: Pool, neurons: np.ndarray) -> Self:
        indices = _spikes_of(pool.spikes, neurons)
        own = pool.spikes.take(indices)
        members = member_numbers(neurons, own.n_neurons).view(np.int32)[own.neurons]
        return cls(replace(own, neurons=members, n_neurons=len(neurons)), pool, indices)

    def _grid(self, spikes: SpikeTimes, indices: np.ndarray, precision: float) -> Grid:
        weights = self.pool.weights[precision][indices]
        return Grid.of(spikes, precision, self.pool.gaps[precision], weights)

    def grid(self, precision: float) -> Grid:
        return self._grid(self.spikes, self.indices, precision)

    def grid_within(self, starts: np.ndarray, stops: np.ndarray, precision: float) -> Grid:
        """With these intervals as its trials."""
        inside, kept = self.spikes.within(starts, stops)
        return self._grid(inside, self.indices[kept], precision)
