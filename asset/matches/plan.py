"""A template with its members' spikes, and the pieces of time in which it is sought."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.matches.bands import Band
from asset.matches.bursts import own_intervals
from asset.matches.template import LEAST_MEMBERS, Template
from asset.model.activity import Activity

#: A scan's pieces have about so many bins, or so many of the slowest passes if that is more.
_PIECE_BINS, _PIECE_PASSES = 16384, 4


@dataclass(frozen=True, eq=False)
class Plan:
    template: Template
    ranges: list[list[Band]]
    #: The members' spikes, and the index of each among all.
    activity: Activity
    indices: np.ndarray
    #: Rows of each event's start and stop, or None for a scan.
    events: np.ndarray | None

    @classmethod
    def of(
        cls,
        template: Template,
        ranges: list[list[Band]],
        spikes: SpikeTimes,
        gaps: np.ndarray,
        events: np.ndarray | None,
    ) -> Self:
        is_member = np.zeros(spikes.n_neurons, bool)
        is_member[template.neurons] = True
        indices = np.flatnonzero(is_member[spikes.neurons])
        activity = Activity.of(spikes.take(indices), gaps)
        # Other neurons have no spikes here, and must have no share of them either.
        vars(activity)["rates"] = np.where(is_member, activity.rates, 1e-30)
        return cls(template, ranges, activity, indices, events)

    @cached_property
    def _step(self) -> float:
        return min(bands[0].line(self.template).step for bands in self.ranges)

    def _cuts(self, start: float, stop: float) -> list[float]:
        """Between the pieces of a trial, each in the longest silence near its even place."""
        times, slowest = self.activity.spikes.times, self.ranges[0][0].slowest
        longest = max(_PIECE_BINS * self._step, _PIECE_PASSES * self.template.length / slowest)
        cuts = [start]
        for even in np.linspace(start, stop, math.ceil((stop - start) / longest) + 1)[1:-1]:
            limits = even - longest / 8, even + longest / 8
            near = np.concatenate(
                [limits[:1], times[slice(*times.searchsorted(limits))], limits[1:]]
            )
            cuts.append(near[np.diff(near).argmax() :][:2].mean())
        return cuts

    @cached_property
    def pieces(self) -> np.ndarray:
        """Rows of a start and a stop."""
        if self.events is not None:
            return self.events
        edges = self.activity.spikes.trial_edges
        cuts = [cut for trial in itertools.pairwise(edges.tolist()) for cut in self._cuts(*trial)]
        return np.column_stack([cuts, [*cuts[1:], edges[-1]]])

    @cached_property
    def tested(self) -> np.ndarray:
        """The pieces in which enough members fire, in the order of time."""
        inside, _ = self.activity.spikes.within(*self.pieces.T)
        firsts = inside.times[np.isinf(own_intervals(inside))]
        counts = np.bincount(inside.trial_of(firsts), minlength=len(self.pieces))
        tested = np.flatnonzero(counts >= LEAST_MEMBERS)
        return tested[np.argsort(self.pieces[tested, 0], kind="stable")]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The bins and spikes of each of those."""
        pieces = self.pieces[self.tested]
        return np.diff(pieces / self._step + self.activity.spikes.times.searchsorted(pieces))[:, 0]
