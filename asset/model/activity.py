"""The spikes as the likelihood sees them, and the background that a motif is set against.

The model is one of *which* neuron fires, given that one does. So the rate of the population earns
nothing. Off every motif, each neuron has its share of all spikes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from asset.backends.paths import FULL_WEIGHT
from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes

#: Spikes of one neuron that are less than this share of its mean interval apart are a burst.
BURST = 0.1
#: Long bursts shorten the mean interval, so their spikes lie up to this share of it apart.
_LONG_BURST = 0.4
#: Firing lasts if it goes on for this many of a motif's widths.
LASTING = 4
_KEPT_WEIGHTS = 10_000_000


@jit
def _add_neighbors(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray],
    reaches: np.ndarray,
    way: int,
    state: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the weights of each spike's own neuron on one side of it, which fade with the lag."""
    times, neurons, weights = spikes
    for number in range(len(times)):
        spike = number if way > 0 else len(times) - 1 - number
        k = neurons[spike]
        lag = abs(times[spike] - state[k, 0]) / reaches[k]
        others = state[k, 1] * np.exp(-lag) if lag < 8 else 0.0
        state[k, 0], state[k, 1] = times[spike], others + weights[spike]
        sums[spike] += others


def edge_weights(spikes: SpikeTimes) -> np.ndarray:
    """About 1 for a lone spike and at either edge of a burst, and less the deeper inside one."""
    reaches = _LONG_BURST * spikes.length / spikes.counts.clip(1)
    columns = spikes.times, spikes.neurons, np.ones(len(spikes.times), np.float32)
    sides = np.ones((2, len(spikes.times)), np.float32)
    for way, sums in zip((1, -1), sides, strict=True):
        _add_neighbors(columns, reaches, way, np.zeros((len(reaches), 2)), sums)
    return 1 / sides.min(axis=0)


@dataclass(frozen=True, eq=False)
class Activity:
    spikes: SpikeTimes
    #: Of each spike, as float32 in whole parts of ``FULL_WEIGHT``.
    weights: np.ndarray
    #: The time that was not recorded before each trial; infinite where the clocks differ.
    gaps: np.ndarray

    @classmethod
    def of(cls, spikes: SpikeTimes, gaps: np.ndarray) -> "Activity":
        """The spikes of a burst share one weight, or a motif would earn by foretelling them."""
        plain = cls(spikes, np.ones(len(spikes.times), np.float32), gaps)
        return plain._shared(BURST / plain.rates, np.ones(spikes.n_neurons))

    @cached_property
    def rates(self) -> np.ndarray:
        """Each neuron's weight in a second."""
        totals = np.bincount(self.spikes.neurons, self.weights, self.spikes.n_neurons)
        return np.maximum(totals, 0.5) / self.spikes.length

    @cached_property
    def n_spikes(self) -> int:
        return len(self.weights)

    def excerpt(self, spikes: np.ndarray, is_out: np.ndarray) -> "Activity":
        """The spikes with these indices, as if the neurons that a mask chooses were not recorded.

        ``rates`` and ``n_spikes`` are still those of the whole time.
        """
        kept = spikes[~is_out[self.spikes.neurons[spikes]]]
        part = replace(self, spikes=self.spikes.take(kept), weights=self.weights[kept])
        object.__setattr__(part, "rates", np.where(is_out, 0.5 / self.spikes.length, self.rates))
        object.__setattr__(part, "n_spikes", int(self.spikes.counts[~is_out].sum()))
        return part

    def _shared(self, reaches: np.ndarray, most: np.ndarray) -> "Activity":
        """With each neuron's spikes within its reach weighing no more than ``most`` together."""
        columns, sums = (self.spikes.times, self.spikes.neurons, self.weights), self.weights.copy()
        for way in 1, -1:
            _add_neighbors(columns, reaches, way, np.zeros((len(reaches), 2)), sums)
        weights = self.weights * (most.astype(np.float32)[self.spikes.neurons] / sums).clip(max=1)
        return replace(self, weights=np.rint(FULL_WEIGHT * weights).clip(1) / FULL_WEIGHT)

    def without(self, spikes: np.ndarray) -> "Activity":
        """With the least weight on the spikes with these indices."""
        weights = self.weights.copy()
        weights[spikes] = 1 / FULL_WEIGHT
        return replace(self, weights=weights)

    def changes_at(self, width: float) -> "Activity":
        """As a motif with peaks this wide sees it: lasting firing weighs little more than usual.

        Otherwise the motif would earn by telling one lasting state from another, such as rest.
        """
        return self._changes(round(2 * math.log2(width)))

    @cached_property
    def _changes(self) -> Callable[[int], "Activity"]:
        @lru_cache(max(_KEPT_WEIGHTS // max(len(self.weights), 1), 2))
        def changes(level: int) -> Activity:
            reach = 2 ** (level / 2) * LASTING
            return self._shared(np.full(len(self.rates), reach), 1 + 2 * reach * self.rates)

        return changes
