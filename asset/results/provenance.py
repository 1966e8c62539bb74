"""Whether data hold the very spikes that a motif was learnt from."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from asset.core.ranges import expand
from asset.results.motifs import Motif, SourceData
from asset.spikes.binning import BinnedSpikes

#: Saving and reading may move one spike against another by this much, in seconds.
_ROUNDING = 1.1e-3
#: Data that have this share of an occurrence's spikes hold that occurrence.
_SAME_SHARE = 0.75
#: A stimulus can repeat an occurrence spike for spike. So the data must also have that share of the
#: other spikes around it: of so many on either side.
_WITNESSES = 12
#: Another clock is sought from this many spikes, at this many places of the motif.
_ANCHOR_SPIKES, _ANCHORS = 40, 8
#: An occurrence of so many spikes is known on any clock, if they fit to this share of its jitter.
_LEAST_ALONE, _JITTER_SHARE = 6, 0.25


class Trains:
    """Each neuron's spikes on one clock. Trials with clocks of their own lie far apart on it."""

    def __init__(self, spikes: BinnedSpikes, frame: float) -> None:
        # Among many trials, one would fit to within a frame by its latencies alone.
        self.slack = _ROUNDING + frame / 2 * spikes.shared_clock
        listed, self.index_of = spikes.listed, spikes.index_of
        apart = 0 if spikes.shared_clock else 2 * np.abs(listed.times).max(initial=1) + 1
        self._listed_times, self._clocks = listed.times, listed.trials() * (not spikes.shared_clock)
        self.n_clocks = 1 if spikes.shared_clock else len(spikes.trial_starts)
        times = listed.times + apart * self._clocks
        starts = spikes.trial_starts + apart * np.arange(len(spikes.trial_starts))
        self._times, self._indptr = times, listed.indptr
        self._trials = np.column_stack([starts, starts + np.diff(spikes.trial_edges)])
        # The spikes of a trial are in order, so only the trials need sorting.
        by_time = np.argsort(spikes.trial_starts * spikes.shared_clock, kind="stable")
        order = expand(listed.indptr[by_time], listed.indptr[by_time + 1])[1]
        order = order[np.argsort(listed.neurons.astype(np.uint16)[order], kind="stable")]
        cuts = np.cumsum(np.bincount(listed.neurons, minlength=len(spikes.ids)))[:-1]
        self.times = [np.append(train, np.inf) for train in np.split(times[order], cuts)]
        self._indices = [np.append(train, -1) for train in np.split(order, cuts)]

    def numbers(self, ids: Sequence[Hashable]) -> np.ndarray:
        """The neuron of each id; -1 if the data lack it or its spikes, as after a new curation."""
        numbers = np.array([self.index_of.get(key, -1) for key in ids])
        return np.where(np.array(list(map(len, self.times)))[numbers] > 1, numbers, -1)

    def surround(
        self, spikes: np.ndarray, others: tuple[np.ndarray, np.ndarray, np.ndarray], slack: float
    ) -> np.ndarray:
        """Whether each of these listed spikes has most of its ``others`` that lie in its trial.

        Those are rows of: which spike, a neuron, and the time after that spike.
        """
        which, neurons, lags = others
        times = self._times[spikes[which]] + lags
        starts, stops = self._trials[self._indptr.searchsorted(spikes[which], "right") - 1].T
        is_due, is_there = (times > starts + slack) & (times < stops - slack), lags * 0
        for neuron in np.unique(neurons):
            own = neurons == neuron
            is_there[own] = self.near(neuron, times[own], slack) >= 0
        return np.bincount(which, is_due * (is_there - _SAME_SHARE), len(spikes)) >= 0

    def near(self, neuron: int, times: np.ndarray, slack: float) -> np.ndarray:
        """For each time, the index in the listed spikes of one within ``slack``, or -1."""
        train = self.times[neuron]
        places = train.searchsorted(times - slack)
        return np.where(train[places] <= times + slack, self._indices[neuron][places], -1)

    def near_on_any_clock(self, neuron: int, times: np.ndarray, slack: float) -> np.ndarray:
        """Rows of: which time, a clock that has a spike within ``slack`` of it, and that spike."""
        indices = self._indices[neuron][:-1]
        indices = indices[np.argsort(self._listed_times[indices], kind="stable")]
        which, places = expand(
            *self._listed_times[indices].searchsorted([times - slack, times + slack])
        )
        clocks = self._clocks[indices[places]]
        _, firsts = np.unique(which * self.n_clocks + clocks, return_index=True)
        return np.array([which, clocks, indices[places]])[:, firsts]


def _fits(
    trains: Trains, neurons: np.ndarray, times: np.ndarray, slack: float, starts: np.ndarray
) -> np.ndarray:
    """The shifts of the clock under which the data have all these spikes, the first at a start."""
    shifts = starts - times[0]
    for neuron, time in zip(neurons[1:], times[1:], strict=True):
        if not len(shifts := shifts[trains.near(neuron, time + shifts, slack) >= 0]):
            break
    return shifts


def _starts(
    trains: Trains, neurons: np.ndarray, times: np.ndarray, slack: float
) -> Iterator[tuple[int, np.ndarray]]:
    """For each pair of spikes (rows), where the data have the first with the second behind it.

    The data's intervals are sorted once for all pairs of the same two neurons.
    """
    for pair in np.unique(neurons, axis=0):
        own = np.flatnonzero((neurons == pair).all(axis=1))
        first, second = (trains.times[neuron][:-1] for neuron in pair)
        limits = times[own, 1] - times[own, 0] + [[-slack], [slack]]
        which, later = expand(*second.searchsorted([first + limits.min(), first + limits.max()]))
        order = np.argsort(intervals := second[later] - first[which])
        for row, low, high in zip(own, *intervals[order].searchsorted(limits), strict=True):
            spikes = np.sort(which[order[low:high]])
            yield row, first[spikes[np.diff(spikes, prepend=-1) > 0]]


def _clock_shifts(trains: Trains, neurons: np.ndarray, times: np.ndarray) -> np.ndarray:
    """By how much the data's clock may differ, if they hold a run of these very spikes."""
    firsts = range(0, len(times) - _ANCHOR_SPIKES + 1, max(len(times) // _ANCHORS, 1))
    runs = (slice(first, first + _ANCHOR_SPIKES) for first in firsts)
    shifts = [
        _fits(trains, neurons[run], times[run], _ROUNDING, trains.times[neurons[run.start]][:-1])
        for run in runs
    ]
    return np.unique(np.round([each[0] for each in shifts if len(each)], 6))


def _moved_alone(
    trains: Trains, spikes: tuple[np.ndarray, np.ndarray, np.ndarray], slack: float
) -> np.ndarray:
    """Of each occurrence that the data hold at a shift of its own: the first and last spike there,
    and the first here.

    Its spikes must fit one place only, which no other's fit: exact repeats have no fingerprint.
    """
    (neurons, times, occurrences), found = spikes, [np.empty((0, 3), np.int64)]
    _, firsts, sizes = np.unique(occurrences, return_index=True, return_counts=True)
    firsts, sizes = firsts[sizes >= _LEAST_ALONE], sizes[sizes >= _LEAST_ALONE]
    pairs = np.column_stack([firsts, firsts + 1])
    for row, starts in _starts(trains, neurons[pairs], times[pairs], 1.01 * slack):
        own = firsts[row] + np.arange(sizes[row])
        if len(fits := _fits(trains, neurons[own], times[own], slack, starts)) == 1:
            ends = [trains.near(neurons[k], times[k] + fits, slack)[0] for k in own[[0, -1]]]
            found.append(np.array([[*ends, own[0]]]))
    rows = np.concatenate(found)
    _, firsts, counts = np.unique(rows[:, :2], axis=0, return_index=True, return_counts=True)
    return rows[firsts[counts == 1]]


def _witnesses(
    source: SourceData, anchors: np.ndarray, trains: Trains
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For :meth:`Trains.surround`: the spikes next to these of the source, but for the motif's."""
    spikes, neurons = source.spikes, trains.numbers(source.ids)[source.spikes.neurons]
    neurons[source.own] = -1
    others, trials = np.flatnonzero(neurons >= 0), spikes.indptr.searchsorted(anchors, "right") - 1
    lows, middles, highs = others.searchsorted(
        [spikes.indptr[trials], anchors, spikes.indptr[trials + 1]]
    )
    which, near = expand(
        np.maximum(lows, middles - _WITNESSES), np.minimum(highs, middles + _WITNESSES)
    )
    return which, neurons[others[near]], spikes.times[others[near]] - spikes.times[anchors[which]]


def learnt_from(motif: Motif, trains: Trains) -> np.ndarray:
    """The first and last of the listed spikes of each occurrence that the data hold."""
    neurons = trains.numbers(motif.neurons)[motif.spike_members]
    columns = neurons, motif.spike_times.magnitude, motif.spike_occurrences, motif._source.own
    neurons, times, occurrences, sources = (column[neurons >= 0] for column in columns)
    # Format version 1 kept each spike at the start of its bin.
    half_bin = (motif.duration - motif.delays[-1]).item() / 2 * np.isnan(motif.scores).any()
    shifts, slack = _clock_shifts(trains, neurons, times), trains.slack + half_bin
    # For each spike that the data have: its index here, the clock or shift, and its index there.
    hits = [np.empty((3, 0), np.int64)]
    for neuron in np.unique(neurons):
        own = np.flatnonzero(neurons == neuron)
        rows, clocks, indices = trains.near_on_any_clock(neuron, times[own] + half_bin, slack)
        hits.append(np.array([own[rows], clocks, indices]))
        same = trains.near(neuron, times[own, None] + shifts + half_bin, slack)
        rows, cols = np.nonzero(same >= 0)
        hits.append(np.array([own[rows], trains.n_clocks + cols, same[rows, cols]]))
    spikes, clocks, indices = np.hstack(hits)
    owners = occurrences[spikes]
    cells = owners * (trains.n_clocks + len(shifts)) + clocks
    order = np.lexsort((indices, cells))
    _, firsts, counts = np.unique(cells[order], return_index=True, return_counts=True)
    needed = np.maximum(_SAME_SHARE * np.bincount(occurrences), 3)[owners[order[firsts]]]
    firsts, counts = firsts[counts >= needed], counts[counts >= needed]
    held = order.take(np.column_stack([firsts, firsts + counts - 1]))
    alone = min(np.fmax(_JITTER_SHARE * motif.jitter.item(), _ROUNDING / 10), _ROUNDING)
    left = ~np.isin(occurrences, owners[held[:, 0]])
    moved = _moved_alone(trains, (neurons[left], times[left], occurrences[left]), alone)
    ends = np.vstack([indices[held], moved[:, :2]])
    anchors = np.append(sources[spikes[held[:, 0]]], sources[left][moved[:, 2]])
    # Both a witness and its anchor may have moved, but never by a whole frame.
    slack = slack + _ROUNDING + half_bin
    return ends[trains.surround(ends[:, 0], _witnesses(motif._source, anchors, trains), slack)]
