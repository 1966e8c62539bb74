"""The spikes that fit into a page: all of them, or else those around the occurrences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from asset.core.ranges import expand
from asset.plot.patterns import Pattern
from asset.spikes import intervals
from asset.spikes.binning import BinnedSpikes

#: The time that is shown before and after an occurrence, as a share of its length.
MARGIN = 0.75
#: So many of the first spikes show what the data look like, also where nothing was found.
_FIRST_SPIKES = 50_000
#: The rates have about this many cells, and a number of columns within these bounds.
_RATE_CELLS, _RATE_COLUMNS = 300_000, (60, 1000)


def trials_on_axis(spikes: BinnedSpikes) -> np.ndarray:
    """Rows of each trial's start and stop on the axis of a :class:`Timeline`."""
    starts = spikes.trial_starts if spikes.shared_clock else spikes.trial_edges[:-1]
    return np.column_stack([starts, starts + np.diff(spikes.trial_edges)])


@dataclass(frozen=True, eq=False)
class Timeline:
    """All spikes on one axis: the recording's clock, or else the trials end to end."""

    #: Ascending, in seconds.
    times: np.ndarray
    neurons: np.ndarray
    n_neurons: int
    #: The place of each of the listed spikes. None where that is its own index.
    places: np.ndarray | None
    #: For each trial: its start and stop on the axis, and what leads there from its clock.
    trials: np.ndarray
    shifts: np.ndarray

    @classmethod
    def of(cls, spikes: BinnedSpikes) -> Self:
        listed, places = spikes.listed, None
        trials = trials_on_axis(spikes)
        shifts, times, neurons = trials[:, 0] - spikes.trial_starts, listed.times, listed.neurons
        if shifts.any():
            times = times + np.repeat(shifts, np.diff(listed.indptr))
        if len(trials) > 1 and (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            times, neurons, places = times[order], neurons[order], np.argsort(order)
        return cls(times, neurons, len(spikes.ids), places, trials, shifts)

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.trials.min()), float(self.trials.max())

    def own(self, pattern: Pattern) -> np.ndarray:
        """The places of the occurrences' spikes."""
        return pattern.spikes if self.places is None else self.places[pattern.spikes]

    def around(self, pattern: Pattern) -> np.ndarray:
        """Each occurrence with its margins."""
        margins = np.outer(pattern.stops - pattern.onsets, [-MARGIN, MARGIN])
        return np.c_[pattern.onsets, pattern.stops] + self.shifts[pattern.trials, None] + margins

    def counts(self) -> np.ndarray:
        """The spikes of each neuron in equal steps of the whole time: columns by neurons."""
        n_columns = int(np.clip(_RATE_CELLS // self.n_neurons, *_RATE_COLUMNS))
        cuts = self.times.searchsorted(np.linspace(*self.bounds, n_columns + 1)[1:-1])
        return np.array(
            [np.bincount(p, None, self.n_neurons) for p in np.split(self.neurons, cuts)]
        )


class Excerpts(NamedTuple):
    #: For each spike of the timeline.
    is_kept: np.ndarray
    #: The intervals in which no spike is left out; for each pattern, none of its members'.
    complete: np.ndarray
    members_complete: list[np.ndarray]


def _affordable(line: Timeline, windows: np.ndarray, room: float) -> np.ndarray:
    """The union of evenly chosen windows that hold at most ``room`` spikes."""
    step = 1
    while len(windows):
        chosen = intervals.union(windows[::step])
        count = np.diff(line.times.searchsorted(chosen)).sum()
        if count <= room:
            return chosen
        if room < 1 or step >= len(windows):
            break
        step = math.ceil(step * count / room)
    return windows[:0]


def _inside(line: Timeline, windows: np.ndarray) -> np.ndarray:
    return expand(*line.times.searchsorted(windows).T)[1]


def choose_excerpts(line: Timeline, patterns: Sequence[Pattern], most: int) -> Excerpts:
    """About ``most`` spikes at most, but always the occurrences' own.

    Next come their members' other spikes nearby, without which any occurrence would look crisp,
    and then those of the other neurons.
    """
    if len(line.times) <= most:
        whole = np.add([line.bounds], [-1, 1])
        return Excerpts(np.ones(len(line.times), bool), whole, [whole] * len(patterns))
    is_kept, windows = np.zeros(len(line.times), bool), [line.around(each) for each in patterns]
    for pattern in patterns:
        is_kept[line.own(pattern)] = True
    first = np.array([[line.bounds[0] - 1, line.times[min(_FIRST_SPIKES, most // 10)]]])
    is_kept[_inside(line, first)] = True
    every, room = np.concatenate([first[:0], *windows]), most - np.count_nonzero(is_kept)
    of_members = [every[:0]] * len(patterns)
    if np.diff(line.times.searchsorted(intervals.union(every))).sum() > room:
        shares = np.bincount(line.neurons, None, line.n_neurons) / len(line.times)
        for k, pattern in enumerate(patterns):
            part = (most - np.count_nonzero(is_kept)) / (len(patterns) - k)
            share = max(shares[pattern.neurons].sum(), 1e-9)
            of_members[k] = _affordable(line, windows[k], part / share)
            near, is_member = _inside(line, of_members[k]), np.zeros(line.n_neurons, bool)
            is_member[pattern.neurons] = True
            is_kept[near[is_member[line.neurons[near]]]] = True
    complete = _affordable(line, every, most - int(is_kept.sum()))
    is_kept[_inside(line, complete)] = True
    complete = intervals.union(np.r_[first, complete])
    return Excerpts(is_kept, complete, [intervals.union(np.r_[complete, m]) for m in of_members])
