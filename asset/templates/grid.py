"""The evidence of each neuron's spikes at one precision."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from asset.backends.templates import Evidence
from asset.core.ranges import spread_over
from asset.core.spike_times import SpikeTimes
from asset.core.threads import spans, thread_map
from asset.templates.evidence import evidence_of
from asset.templates.rates import SPIKES_PER_PIECE, spike_weights


@dataclass(frozen=True, eq=False)
class Grid:
    """Bins one ``precision`` apart, with empty ones between the trials."""

    spikes: SpikeTimes
    #: The standard deviation of a member's spike about its delay, in seconds.
    precision: float
    #: The bin at which each trial starts.
    starts: np.ndarray
    #: Each spike's place in bins, and one over the spikes that its neuron's rate puts in a bin.
    positions: np.ndarray
    weights: np.ndarray
    evidence: Evidence
    #: Of each neuron's evidence in a bin.
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(
        cls, spikes: SpikeTimes, precision: float, gap: int, weights: np.ndarray | None = None
    ) -> Self:
        """With ``gap`` bins between trials, and half as many at either end."""
        edges = spikes.trial_edges
        lengths = np.ceil(np.diff(edges) / precision).astype(np.int64) + gap
        starts = np.cumsum(lengths) - lengths + gap // 2
        firsts, shifts = spikes.firsts_in(edges), starts - edges[:-1] / precision
        positions = np.empty(len(spikes.times))

        def place(piece: tuple[int, int]) -> None:
            part = slice(*piece)
            np.divide(spikes.times[part], precision, positions[part])
            positions[part] += spread_over(shifts, firsts.clip(*piece))

        thread_map(place, spans(len(positions), SPIKES_PER_PIECE))
        weights = spike_weights(spikes, precision) if weights is None else weights
        shape = int(lengths.sum()) + 1, spikes.n_neurons
        evidence, moments = evidence_of(positions, spikes.neurons, weights, shape)
        means, squares = np.ascontiguousarray(moments.T + 1) / (spikes.length / precision + 1)
        variances = np.maximum(squares - means**2, 0.1 * means)
        return cls(spikes, precision, starts, positions, weights, evidence, means, variances)

    @property
    def n_recorded(self) -> float:
        """The number of bins in the trials."""
        return self.spikes.length / self.precision

    @property
    def borders(self) -> np.ndarray:
        """The places halfway between two trials."""
        ends = self.starts + np.diff(self.spikes.trial_edges) / self.precision
        return (ends[:-1] + self.starts[1:]) / 2

    def trial_of(self, bins: np.ndarray) -> np.ndarray:
        """Bins between two trials count to the nearer one."""
        return self.borders.searchsorted(bins)

    def times_of(self, bins: np.ndarray) -> np.ndarray:
        trials = self.trial_of(bins)
        return self.spikes.trial_edges[trials] + (bins - self.starts[trials]) * self.precision
