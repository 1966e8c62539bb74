"""A template with its members' spikes, and the stretches of work that its search is cut into."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.matches.bands import Band
from asset.matches.stretch import AT_ONCE, Stretch
from asset.matches.template import LEAST_MEMBERS, Template
from asset.model.activity import BURST, Activity

#: A scan's pieces have about so many bins, or so many of the slowest passes if that is more.
_PIECE_BINS, _PIECE_PASSES = 16384, 4
#: A stretch decodes about so many bins and spikes, its shuffles included.
_STRETCH_SIZE = 4_000_000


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
        spikes = self.activity.spikes
        inside, _ = spikes.within(*self.pieces.T)
        pairs = np.unique(inside.trial_of(inside.times) * spikes.n_neurons + inside.neurons)
        counts = np.bincount(pairs // spikes.n_neurons, minlength=len(self.pieces))
        tested = np.flatnonzero(counts >= LEAST_MEMBERS)
        return tested[np.argsort(self.pieces[tested, 0], kind="stable")]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The bins and spikes of each of those."""
        pieces = self.pieces[self.tested]
        return np.diff(pieces / self._step + self.activity.spikes.times.searchsorted(pieces))[:, 0]

    def stretches(self, n_shuffles: int, seed: tuple[int, ...]) -> list[Stretch]:
        """They do not depend on the machine, and so nor do the shuffles."""
        spikes, weights = self.activity.spikes, self.activity.weights
        nothing = Activity(spikes.take(np.empty(0, np.int64)), weights[:0], np.empty(0))
        ranges = [
            [
                (band, replace(each, activity=nothing, table_of=each.table_of[:0]))
                for band in bands
                for each in [band.likelihood(self.template, self.activity)]
            ]
            for bands in self.ranges
        ]
        batches = np.cumsum(self.sizes) // min(AT_ONCE, _STRETCH_SIZE / n_shuffles)
        common = ranges, self.template.length, BURST / self.activity.rates, self.events is not None
        stretches = []
        for k, numbers in enumerate(np.split(self.tested, np.flatnonzero(np.diff(batches)) + 1)):
            if len(numbers):
                starts, stops = self.pieces[numbers].T
                inside, kept = spikes.within(starts, stops)
                activity = Activity(inside, weights[kept], np.empty(0))
                stretches.append(
                    Stretch(activity, numbers, starts, *common, n_shuffles, (*seed, k))
                )
        return stretches
