"""The one binning behind every analysis."""

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from asset.core.ranges import offsets, spread_over
from asset.core.raster import Raster
from asset.core.spike_times import SpikeTimes
from asset.spikes import doubts
from asset.spikes.checking import observed_only
from asset.spikes.copies import refuse_copies
from asset.spikes.frame_times import on_frames
from asset.spikes.intervals import covers, read_intervals
from asset.spikes.listing import SpikeList
from asset.spikes.record import SpikeRecord, Trials
from asset.spikes.sources import checked_records
from asset.spikes.units import duration, optional_seconds, rounding, same_time
from asset.spikes.windows import (
    DEFAULT_TOLERANCE,
    Window,
    check_bin_count,
    first_edge,
    refuse_partial_overlap,
    trial_windows,
    whole_window,
)

_size_check: ContextVar[Callable[..., None] | None] = ContextVar("size_check", default=None)


@contextlib.contextmanager
def sizes_checked_by(check: Callable[[float, int, int, int], None]) -> Iterator[None]:
    """``check(bin_size, n_bins, n_spikes, n_trials)`` may refuse each raster before it is built."""
    token = _size_check.set(check)
    try:
        yield
    finally:
        _size_check.reset(token)


@dataclass(frozen=True, eq=False)
class BinnedSpikes:
    """A raster, with what leads from it back to the user's ids and clocks."""

    raster: Raster
    ids: list[Hashable]
    #: In seconds, as are all times here.
    bin_size: float
    #: When each trial starts, on its own clock.
    trial_starts: np.ndarray
    has_trials: bool
    #: Whether the times of different trials can be compared.
    shared_clock: bool
    #: The spikes themselves, in any order within each trial.
    unsorted: SpikeList
    #: The source's own label for each trial, if it has any.
    trial_ids: list[Hashable] | None = None
    #: The time between frames, where all spikes lie on some, or else 0.
    frame: float = 0.0
    #: Where unobserved time cut the trials as given: how many of these each of them became.
    trial_parts: list[int] | None = None

    @cached_property
    def listed(self) -> SpikeList:
        """The spikes by trial, then by time, then by neuron."""
        return self.unsorted.in_order()

    @cached_property
    def index_of(self) -> dict[Hashable, int]:
        """The neuron that each id names."""
        return {key: index for index, key in enumerate(self.ids)}

    @property
    def trial_edges(self) -> np.ndarray:
        """The bounds of the trials, laid end to end from 0."""
        return self.raster.trial_edges * self.bin_size

    @property
    def gaps(self) -> np.ndarray:
        """The time that was not recorded before each trial; infinite where the clocks differ."""
        gaps = np.diff(self.trial_starts) - np.diff(self.trial_edges)[:-1]
        # Trials are rounded to whole bins, and so may seem to overlap.
        return np.append(0, np.where(self.shared_clock & (gaps > -self.bin_size), gaps, np.inf))

    def end_to_end(self) -> SpikeTimes:
        """The listed spikes, on the clock of :attr:`trial_edges`."""
        listed, edges = self.listed, self.trial_edges
        starts, firsts, stops = (
            spread_over(each, listed.indptr)
            for each in (self.trial_starts, edges[:-1], np.nextafter(edges[1:], 0))
        )
        times = listed.times - starts
        times += firsts
        return SpikeTimes(times.clip(firsts, stops, times), listed.neurons, len(self.ids), edges)

    def locate(self, bins: Any) -> tuple[np.ndarray, np.ndarray]:
        """The trial of each bin, and when the bin starts on that trial's clock."""
        edges = self.raster.trial_edges
        trials = np.searchsorted(edges[:-1], bins, side="right") - 1
        return trials, self.trial_starts[trials] + (bins - edges[trials]) * self.bin_size

    def bins_at(self, trials: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The bin of each time on its trial's clock, or the nearest in that trial."""
        edges = self.raster.trial_edges
        bins = np.floor((times - self.trial_starts[trials]) / self.bin_size + 1e-6).astype(np.int64)
        return (edges[trials] + bins).clip(edges[trials], edges[trials + 1] - 1)

    def first_columns(self, max_lag: Any) -> np.ndarray | None:
        """For each bin, the earliest bin at most ``max_lag`` (a Quantity or None) before it.

        Trials with clocks of their own count as lying end to end.
        """
        if max_lag is None:
            return None
        lag = duration(max_lag, "max_lag") + DEFAULT_TOLERANCE * self.bin_size
        bins = np.arange(self.raster.n_bins)
        if not self.shared_clock or len(self.trial_starts) == 1:
            reach = int(min(lag / self.bin_size, len(bins)))
            return np.maximum(bins - reach, 0)
        if (np.diff(self.trial_starts) < 0).any():
            raise ValueError("max_lag needs the trials in order of time: sort them by their start")
        times = self.locate(bins)[1]
        return np.searchsorted(times, times - lag - rounding(times[0], times[-1]))


def rasterize(windows: list[Window], bin_size: float) -> Raster:
    """The windows end to end."""
    edges = np.cumsum([0] + [window.n_bins for window in windows])
    check_bin_count(edges[-1], bin_size)
    longest = max(window.extent for window in windows)
    if longest == 0 and not any(len(window.neurons) for window in windows):
        raise ValueError(f"there is no spike from {windows[0].start:.12g} s on, and no t_stop")
    if edges[-1] == 0 or longest < bin_size * (1 - DEFAULT_TOLERANCE) - rounding(windows[0].stop):
        raise ValueError(f"bin_size ({bin_size:g} s) is longer than the data ({longest:g} s)")
    if (check := _size_check.get()) is not None:
        check(bin_size, int(edges[-1]), sum(len(each.neurons) for each in windows), len(windows))
    if len(windows) == 1:
        neurons, bins = windows[0].neurons, windows[0].positions.astype(np.int64)
    else:
        neurons = np.concatenate([window.neurons for window in windows])
        bins = np.concatenate([window.positions for window in windows]).astype(np.int64)
        bins += np.repeat(edges[:-1], [len(window.neurons) for window in windows])
    return Raster.from_spikes(neurons, bins, len(windows[0].source.ids), edges)


def _windows(
    record: SpikeRecord, bin_size: float, start: float | None, stop: float | None
) -> list[Window]:
    """The trials of one record, each with its times on its own clock."""
    trials, agreed = record.timing.trials, record.timing.agreed
    if trials is None:
        return [whole_window(record, bin_size, start, stop)]
    shifts = np.zeros(len(trials.bounds)) if trials.offsets is None else trials.offsets
    limits = np.add.outer(
        shifts, [-np.inf if start is None else start, np.inf if stop is None else stop]
    )
    intervals = np.clip(limits, trials.bounds[:, :1], trials.bounds[:, 1:])
    if agreed is not None and not (is_agreed := covers(agreed, intervals)).all():
        raise ValueError(
            f"the trains of trial {np.argmin(is_agreed)} differ in t_start or differ in t_stop: "
            "give a t_start and a t_stop for all"
        )
    ends = trials.bounds[:, 1]
    is_open = trials.open_ended & (limits[:, 0] <= ends) & (limits[:, 1] > ends)
    return [
        replace(
            window,
            start=window.start - offset,
            stop=window.stop - offset,
            times=window.times - offset,
        )
        for window, offset in zip(
            trial_windows(record, intervals, is_open, bin_size), shifts.tolist(), strict=True
        )
    ]


def _started(trials: list[SpikeRecord], bin_size: float) -> list[SpikeRecord]:
    """Trials that state no start, yet follow one another on one clock, do not reach back to 0."""
    if any(one.timing.starts or one.timing.trials or not len(one.times) for one in trials):
        return trials
    firsts = [first_edge(one.times.min(), bin_size) for one in trials[1:]]
    if any(one.times.max() >= first for one, first in zip(trials, firsts, strict=False)):
        return trials
    return [trials[0]] + [
        replace(one, timing=replace(one.timing, starts=(first, first)))
        for one, first in zip(trials[1:], firsts, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Cut:
    """Checked records with the caller's trials and limits, ready for bins of any size."""

    records: list[SpikeRecord]
    start: float | None
    stop: float | None
    has_trials: bool
    #: Whether the caller's trials cut one clock, so that none can hold another's spikes.
    is_disjoint: bool
    frame: float

    @classmethod
    def of(
        cls,
        spikes: Any,
        bin_size: float | None,
        *,
        trials: Any = None,
        t_start: Any = None,
        t_stop: Any = None,
    ) -> Self:
        """From the arguments of :func:`bin_spikes`."""
        start, stop = optional_seconds(t_start, "t_start"), optional_seconds(t_stop, "t_stop")
        records, has_trials = checked_records(spikes)
        if start is not None and stop is not None and stop <= start:
            raise ValueError(f"t_stop ({t_stop}) must come after t_start ({t_start})")
        record, own = records[0], records[0].timing.trials
        is_disjoint = trials is not None and (own is None or own.offsets is None)
        if trials is not None:
            if len(records) > 1:
                raise ValueError(
                    f"trials= cuts one recording, but these spikes are {len(records)} trials"
                )
            timing = replace(record.timing, trials=Trials(read_intervals(trials)))
            records = [replace(record, timing=observed_only(timing, record.times))]
        has_trials |= records[0].timing.trials is not None
        records, frame = on_frames(records, bin_size, start)
        return cls(records, start, stop, has_trials, is_disjoint, frame)

    def windows(self, bin_size: float) -> list[Window]:
        records = _started(self.records, bin_size) if self.start is None else self.records
        return [each for one in records for each in _windows(one, bin_size, self.start, self.stop)]

    def binned(self, windows: list[Window], bin_size: float) -> BinnedSpikes:
        own = [record.timing.trials for record in self.records]
        is_laid_out = any(trials and trials.offsets is not None for trials in own)
        if len(own) > 1 and not is_laid_out:
            refuse_partial_overlap(windows)
        shared_clock = (len(own) == 1 and not is_laid_out) or all(
            first.stop <= second.start or same_time(first.stop, second.start)
            for first, second in itertools.pairwise(windows)
        )
        unsorted = SpikeList(
            offsets([len(window.times) for window in windows]),
            np.concatenate([window.times for window in windows]),
            np.concatenate([window.neurons for window in windows]),
        )
        starts = np.array([window.start for window in windows])
        clocks = starts, self.has_trials, shared_clock
        raster, ids = rasterize(windows, bin_size), self.records[0].ids
        trial_ids, parts = (own[0].ids, own[0].parts) if len(own) == 1 and own[0] else (None, None)
        binned = BinnedSpikes(
            raster, ids, bin_size, *clocks, unsorted, trial_ids, self.frame, parts
        )
        if len(windows) > 1 and not self.is_disjoint:
            bounds = np.column_stack([starts, starts + np.diff(binned.trial_edges)])
            bounds[~self._stated_bounds()] = np.nan
            blur = max(record.blur for record in self.records)
            refuse_copies(binned.listed, bounds, blur, trial_ids or range(len(windows)))
        doubts.warn_of_binning(windows, bin_size)
        if len(own) == 1:
            doubts.warn_of_windows_beside_spikes(self.records[0], windows)
        return binned

    def _stated_bounds(self) -> np.ndarray:
        """Whether the source states the start, and the stop, of each trial."""
        return np.concatenate(
            [
                np.full((len(timing.trials.bounds), 2), not timing.trials.open_ended)
                if timing.trials
                else [[timing.starts is not None, timing.stops is not None]]
                for timing in (record.timing for record in self.records)
            ]
        )


def bin_spikes(
    spikes: Any, bin_size: Any, *, trials: Any = None, t_start: Any = None, t_stop: Any = None
) -> BinnedSpikes:
    """Bin spikes in any form that :func:`asset.detect` takes.

    ``trials`` cuts one recording into intervals, in place of any it carries. ``t_start`` and
    ``t_stop`` apply to each clock. Separate trials share a clock if they follow one another
    without overlap. A trial shorter than ``bin_size`` keeps its number but has no bins.
    """
    width = duration(bin_size, "bin_size")
    cut = Cut.of(spikes, width, trials=trials, t_start=t_start, t_stop=t_stop)
    return cut.binned(cut.windows(width), width)
