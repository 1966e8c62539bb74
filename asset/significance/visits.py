"""The null of a given template: the same places of it, visited in no order.

A visit is a stretch of time in which members with neighbouring fields fire together. Whole visits
trade their times, so assemblies of neighbours survive, and so do the rate of the population and
each member's bursts.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes


@jit
def _number_groups(times: np.ndarray, trials: np.ndarray, span: float, groups: np.ndarray) -> None:
    """Each group ends at the longest gap that begins within ``span`` of its start."""
    first = count = 0
    while first < len(times):
        last, stop, longest = first, first, -1.0
        while longest < np.inf and times[last] <= times[first] + span:
            is_end = last + 1 == len(times) or trials[last + 1] != trials[first]
            gap = np.inf if is_end else times[last + 1] - times[last]
            last += 1
            if gap >= longest:
                stop, longest = last, gap
        groups[first:stop] = count
        first, count = stop, count + 1


def _groups(times: np.ndarray, spikes: SpikeTimes, span: float) -> np.ndarray:
    order, groups = np.argsort(times, kind="stable"), np.empty((2, len(times)), np.int64)
    _number_groups(times[order], spikes.trial_of(times[order]), span, groups[0])
    groups[1, order] = groups[0]
    return groups[1]


def _trades(
    starts: np.ndarray,
    lengths: np.ndarray,
    groups: np.ndarray,
    count: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """In each row, how far these move if each group takes a random order, with the same gaps."""
    order = np.argsort(groups, kind="stable")
    partners = order[np.argsort(groups[order] + generator.random((count, len(order))), axis=1)]
    surplus, moves = lengths[partners] - lengths[order], np.empty(partners.shape)
    new_starts = starts[order] + np.cumsum(surplus, axis=1) - surplus
    np.put_along_axis(moves, partners, new_starts - starts[partners], 1)
    return moves


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Visits trade with visits nearby, and bursts with those of their visit, or of none nearby."""

    spikes: SpikeTimes
    #: Each spike's burst; each burst's time, its group and its visit, or -1.
    burst_of: np.ndarray
    burst_times: np.ndarray
    burst_groups: np.ndarray
    burst_visits: np.ndarray
    #: Of each visit, from its first spike to its last.
    visit_starts: np.ndarray
    visit_lengths: np.ndarray
    visit_groups: np.ndarray

    @classmethod
    def of(cls, spikes: SpikeTimes, visit_of: np.ndarray, reaches: np.ndarray, span: float) -> Self:
        """``visit_of`` numbers each spike's visit, or is -1. Nothing moves farther than ``span``.

        Spikes of one neuron within its reach of each other are a burst.
        """
        times, is_in = spikes.times, visit_of >= 0
        visit_of = visit_of.copy()
        _, firsts, visit_of[is_in], sizes = np.unique(
            visit_of[is_in], return_index=True, return_inverse=True, return_counts=True
        )
        starts, stops = times[is_in][firsts], times[is_in][firsts + sizes - 1]
        order = np.argsort(spikes.neurons.astype(np.uint16), kind="stable")
        keys = spikes.neurons[order], visit_of[order], spikes.trial_of(times)[order]
        is_first = np.diff(keys, prepend=-2).any(axis=0)
        is_first |= np.diff(times[order], prepend=0) > reaches[keys[0]]
        burst_of = np.empty(len(times), np.int64)
        burst_of[order] = np.cumsum(is_first) - 1

        burst_times = np.bincount(burst_of, times) / np.bincount(burst_of)
        burst_visits = keys[1][is_first]
        groups, is_alone = burst_visits.copy(), burst_visits < 0
        groups[is_alone] = len(starts) + _groups(burst_times[is_alone], spikes, span)
        visits = starts, stops - starts, _groups((starts + stops) / 2, spikes, span)
        return cls(spikes, burst_of, burst_times, groups, burst_visits, *visits)

    def copies(self, count: int, generator: np.random.Generator) -> tuple[SpikeTimes, np.ndarray]:
        """So many shuffles laid end to end, and the index here of each of their spikes."""
        spikes, edges = self.spikes, self.spikes.trial_edges
        of_visits = _trades(
            self.visit_starts, self.visit_lengths, self.visit_groups, count, generator
        )
        moves = _trades(self.burst_times, 0 * self.burst_times, self.burst_groups, count, generator)
        moves += np.column_stack([of_visits, np.zeros(count)])[:, self.burst_visits]
        if spikes.frame:
            moves = np.rint(moves / spikes.frame) * spikes.frame
        trials = spikes.trial_of(spikes.times)
        lows, highs = edges[trials], edges[trials + 1] - 1e-9
        # What would leave its trial is reflected.
        times = highs - np.abs(highs - lows - np.abs(spikes.times + moves[:, self.burst_of] - lows))
        order, starts = np.argsort(times, axis=1), spikes.length * np.arange(count)[:, None]
        times = (np.take_along_axis(times, order, 1) + starts).ravel()
        edges, order = np.append(edges[:-1] + starts, count * spikes.length), order.ravel()
        return SpikeTimes(
            times, spikes.neurons[order], spikes.n_neurons, edges, spikes.frame
        ), order
