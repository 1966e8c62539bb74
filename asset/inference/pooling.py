"""Two sets of occurrences as those of one motif in one recording.

They are then decoded with the same fields, so neither is favoured, and if nothing changed it makes
no difference to which of them an occurrence belongs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.inference.alignment import Outline
from asset.model.activity import Activity
from asset.model.motif import laps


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


def pooled(
    first: Part, second: Part, clock: tuple[float, float], period: float
) -> tuple[Activity, Outline, np.ndarray]:
    """The second after the first, and whether each path is of the second.

    ``clock`` is the slope and the offset that take the second's positions to the first's.
    """
    (slope, offset), early, late = clock, _shared_spikes(first), _shared_spikes(second)
    spikes = SpikeTimes(
        np.append(early.times, late.times + early.length),
        np.append(early.neurons, late.neurons),
        early.n_neurons,
        np.append(early.trial_edges, late.trial_edges[1:] + early.length),
        max(early.frame, late.frame),
    )
    gaps = np.concatenate([first.activity.gaps, [np.inf], second.activity.gaps[1:]])
    paths = second.outline.paths.moved(lambda positions: slope * positions + offset)
    paths = replace(paths, times=paths.times + early.length)
    paths = laps(paths, period) if period else paths
    outline = Outline(
        first.outline.paths.with_those_of(paths),
        np.append(first.outline.delays, slope * second.outline.delays + offset),
        max(first.outline.width, abs(slope) * second.outline.width),
        period,
    )
    is_second = np.arange(len(outline.paths)) >= len(first.outline.paths)
    return Activity.of(spikes, gaps), outline, is_second
