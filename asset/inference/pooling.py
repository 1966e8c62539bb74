"""Two sets of occurrences as those of one motif in one recording.

They are then decoded with the same fields, so neither is favoured, and if nothing changed it makes
no difference to which of them an occurrence belongs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.inference.alignment import Outline
from asset.inference.orders import Warp
from asset.model.activity import Activity
from asset.model.motif import laps
from asset.model.paths import Paths


class Part(NamedTuple):
    activity: Activity
    outline: Outline
    #: Of its neurons, those that both parts have, in their common order.
    shared: np.ndarray


def _shared_spikes(part: Part) -> SpikeTimes:
    spikes = part.activity.spikes
    numbers = np.full(spikes.n_neurons, -1, np.int32)
    numbers[part.shared] = np.arange(len(part.shared))
    renamed = replace(spikes, neurons=numbers[spikes.neurons], n_neurons=len(part.shared))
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


def pooled(
    first: Part, second: Part, warp: Warp, period: float
) -> tuple[Activity, Outline, np.ndarray]:
    """The second after the first, and whether each path is of the second."""
    early, late = _shared_spikes(first), _shared_spikes(second)
    spikes = SpikeTimes(
        np.append(early.times, late.times + early.length),
        np.append(early.neurons, late.neurons),
        early.n_neurons,
        np.append(early.trial_edges, late.trial_edges[1:] + early.length),
        max(early.frame, late.frame),
    )
    gaps = np.concatenate([first.activity.gaps, [np.inf], second.activity.gaps[1:]])
    paths = second.outline.paths
    if len(warp.knots) > 1:
        paths = paths.in_pieces(np.ptp(warp.knots) / len(warp.knots))
    paths = paths.moved(warp)
    paths = _in_laps(paths, period, late) if period else paths
    paths = replace(paths, times=paths.times + early.length)
    outline = Outline(
        first.outline.paths.with_those_of(paths),
        np.append(first.outline.delays, warp(second.outline.delays)),
        max(first.outline.width, abs(warp.slope) * second.outline.width),
        period,
    )
    is_second = np.arange(len(outline.paths)) >= len(first.outline.paths)
    return Activity.of(spikes, gaps), outline, is_second
