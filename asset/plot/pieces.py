"""The stretches of time that a figure shows, and the spikes in them."""

from typing import Any, NamedTuple

import numpy as np

from asset.core.checks import whole_number
from asset.core.ranges import expand
from asset.core.wording import number_text
from asset.plot import style
from asset.spikes.binning import BinnedSpikes

#: More gaps between trials than this would hide the spikes.
MOST_GAPS = 30


def trial_bounds(spikes: BinnedSpikes) -> np.ndarray:
    """The starts and the stops of the trials, each on its own clock."""
    return spikes.trial_starts + np.outer([0, 1], np.diff(spikes.trial_edges))


def trial_text(spikes: BinnedSpikes, trial: int) -> str:
    """With its label, if it has one: the file's trial 1 is often the number 0."""
    label = "" if spikes.trial_ids is None else f" ({style.short_name(spikes.trial_ids[trial])})"
    return f"trial {trial}{label}"


class Pieces(NamedTuple):
    """Stretches of trials, each on its trial's clock."""

    trials: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    #: Leads from that clock to the x axis.
    shifts: np.ndarray

    @classmethod
    def searched(
        cls, spikes: BinnedSpikes, trials: np.ndarray, starts: Any, stops: Any, shifts: Any = 0.0
    ) -> "Pieces":
        """As much of these stretches as lies within their trials."""
        firsts, lasts = trial_bounds(spikes)[:, trials]
        # Rounding may put a trial's first spike just before its start.
        limits = firsts - 1e-6 * spikes.bin_size, lasts
        starts, stops = np.clip(starts, *limits), np.clip(stops, *limits)
        return cls(trials, starts, stops, shifts + np.zeros(len(trials)))

    @classmethod
    def across(
        cls, spikes: BinnedSpikes, trials: np.ndarray, starts: Any, stops: Any, shifts: Any = 0.0
    ) -> tuple[np.ndarray, "Pieces"]:
        """Likewise, but on a shared clock in all trials that they reach: whose, and the pieces."""
        starts, stops, shifts = np.broadcast_arrays(starts, stops, shifts, trials)[:3]
        which = np.arange(len(trials))
        if spikes.shared_clock and len(spikes.trial_starts) > 1:
            order = np.lexsort(trial_bounds(spikes)[::-1])
            firsts, lasts = trial_bounds(spikes)[:, order]
            lows = np.maximum.accumulate(lasts).searchsorted(starts, "right")
            which, places = expand(lows, np.maximum(firsts.searchsorted(stops), lows))
            trials = order[places]
        return which, cls.searched(spikes, trials, starts[which], stops[which], shifts[which])

    @property
    def bounds(self) -> np.ndarray:
        """The left and the right ends on the x axis."""
        return np.array([self.starts, self.stops]) + self.shifts

    def ranges(self, spikes: BinnedSpikes) -> np.ndarray:
        """The first spike of each in ``spikes.listed``, and the one after its last."""
        listed, ranges = spikes.listed, np.zeros((2, len(self.trials)), np.int64)
        order, ends = np.argsort(self.trials), np.array([self.starts, self.stops])
        trials, firsts = np.unique(self.trials[order], return_index=True)
        for trial, own in zip(trials, np.split(order, firsts)[1:], strict=True):
            first, last = listed.indptr[trial : trial + 2]
            ranges[:, own] = first + listed.times[first:last].searchsorted(ends[:, own])
        return ranges

    def spikes(self, spikes: BinnedSpikes) -> tuple[np.ndarray, np.ndarray]:
        """For each spike in a piece: that piece, and its index into ``spikes.listed``."""
        return expand(*self.ranges(spikes))

    def holding(self, trials: np.ndarray, starts: Any, stops: Any) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of a stretch among these and a piece that it overlaps."""
        order = np.argsort(self.trials, kind="stable")
        which, places = expand(*self.trials[order].searchsorted([trials, trials + 1]))
        pieces = order[places]
        meet = (stops[which] > self.starts[pieces]) & (starts[which] < self.stops[pieces])
        return which[meet], pieces[meet]


def covered(ranges: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Whether each index lies in one of the ranges."""
    firsts, stops = np.sort(ranges)
    return firsts.searchsorted(indices, "right") > stops.searchsorted(indices, "right")


class Stretch(NamedTuple):
    """An unbroken stretch of time: one clock, or else the trials end to end."""

    pieces: Pieces
    limits: tuple[float, float]
    label: str

    @classmethod
    def of(cls, spikes: BinnedSpikes, window: Any, trial: int | None) -> "Stretch":
        """From the user's arguments."""
        if trial is not None:
            trial = whole_number(trial, "trial", 0, len(spikes.trial_starts) - 1)
            if not np.diff(spikes.raster.trial_edges)[trial]:
                raise ValueError(f"trial {trial} is shorter than one bin")
        is_crowded = window is None and len(spikes.trial_starts) > MOST_GAPS
        on_clock = (spikes.shared_clock and not is_crowded) or trial is not None
        starts = spikes.trial_starts if on_clock else spikes.trial_edges[:-1]
        trials = np.argsort(starts, kind="stable") if trial is None else np.array([trial])
        shifts = (starts - spikes.trial_starts)[trials]
        firsts, lasts = trial_bounds(spikes)[:, trials] + shifts
        whole = firsts[0], lasts[-1]
        left, right = whole if window is None else style.window_seconds(window, "window")
        if left >= right or right <= whole[0] or left >= whole[1]:
            texts = [number_text(each, 7) for each in (*whole, left, right)]
            raise ValueError(
                "window must be a start and a later stop within {} s to {} s, "
                "not {} s to {} s".format(*texts)
            )
        shown = (lasts > left) & (firsts < right)
        trials, shifts = trials[shown], shifts[shown]
        pieces = Pieces.searched(spikes, trials, left - shifts, right - shifts, shifts)
        where = "" if trial is None else f" in {trial_text(spikes, trial)}"
        label = f"Time{where} (s)" if on_clock else "Time, with the trials end to end (s)"
        return cls(pieces, (left, right), label)

    @property
    def gaps(self) -> np.ndarray:
        """The start and stop of each gap before, between and after the pieces."""
        edges = np.r_[self.limits[0], self.pieces.bounds.T.ravel(), self.limits[1]]
        gaps = edges.reshape(-1, 2)
        is_open = np.diff(gaps)[:, 0] > 1e-5 * np.ptp(self.limits)
        is_open[1:-1] |= len(gaps) - 2 <= MOST_GAPS  # trials that touch are parted by a line
        return gaps[is_open]
