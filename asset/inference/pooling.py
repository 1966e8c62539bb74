"""Two sets of occurrences as those of one motif in one recording.

They are then decoded with the same fields, so neither is favoured, and if nothing changed it makes
no difference to which of them an occurrence belongs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.inference.alignment import Outline
from asset.inference.orders import Warp
from asset.model.activity import Activity
from asset.model.motif import laps
from asset.model.paths import Paths


def _shared_spikes(spikes: SpikeTimes, shared: np.ndarray) -> SpikeTimes:
    numbers = np.full(spikes.n_neurons, -1, np.int32)
    numbers[shared] = np.arange(len(shared))
    renamed = replace(spikes, neurons=numbers[spikes.neurons], n_neurons=len(shared))
    return renamed.take(renamed.neurons >= 0)


def is_elastic(outline: Outline) -> bool:
    """Whether most paths stray from a steady pace by more than a field's width."""
    paths = outline.paths
    times, positions = (paths.ends(each)[paths.owners] for each in (paths.times, paths.positions))
    steady = positions[:, :1] + (paths.times - times[:, :1]) * np.diff(positions) / np.diff(times)
    strays = (np.abs(paths.positions - steady) > outline.width).any(axis=1)
    return bool(np.mean(paths.sums(strays) > 0) > 0.5)


def _in_laps(paths: Paths, period: float, spikes: SpikeTimes) -> Paths:
    """With laps that follow one another joined, and cut anew where this clock has its 0."""
    times = paths.ends(paths.times)
    is_apart = times[1:, 0] - times[:-1, 1] > period * np.abs(paths.paces()[1:]) / 4
    is_apart |= np.diff(spikes.trial_of(times.mean(axis=1))) != 0
    return laps(replace(paths, owners=np.append(0, np.cumsum(is_apart))[paths.owners]), period)


@dataclass(frozen=True, eq=False)
class Pool:
    """The second recording after the first."""

    first: Activity
    second: Activity
    #: A row for each, with its indices of the neurons that both have.
    shared: np.ndarray

    @cached_property
    def activity(self) -> Activity:
        early, late = map(_shared_spikes, (self.first.spikes, self.second.spikes), self.shared)
        spikes = SpikeTimes(
            np.append(early.times, late.times + early.length),
            np.append(early.neurons, late.neurons),
            early.n_neurons,
            np.append(early.trial_edges, late.trial_edges[1:] + early.length),
            max(early.frame, late.frame),
        )
        gaps = np.concatenate([self.first.gaps, [np.inf], self.second.gaps[1:]])
        return Activity.of(spikes, gaps)

    def outline(
        self, first: Outline, second: Outline, warp: Warp, period: float
    ) -> tuple[Outline, np.ndarray]:
        """With whether each path is of the second."""
        paths = second.paths
        if len(warp.knots) > 1:
            paths = paths.in_pieces(np.ptp(warp.knots) / len(warp.knots))
        paths = paths.moved(warp)
        paths = _in_laps(paths, period, self.second.spikes) if period else paths
        paths = replace(paths, times=paths.times + self.first.spikes.length)
        outline = Outline(
            first.paths.with_those_of(paths),
            np.append(first.delays, warp(second.delays)),
            max(first.width, abs(warp.slope) * second.width),
            period,
        )
        return outline, np.arange(len(outline.paths)) >= len(first.paths)
