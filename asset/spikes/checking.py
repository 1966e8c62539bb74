"""The one check of every record: its times, its units, and the time that was observed."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from asset.core.ids import repeated_indices
from asset.core.wording import warn
from asset.spikes import intervals
from asset.spikes.labels import Selection
from asset.spikes.overlay import refuse_restart
from asset.spikes.record import SpikeRecord, Timing, Trials
from asset.spikes.trains import extremes

#: A population that is silent for this many seconds was probably not being recorded.
LATE_START = 1.0
#: Edges that differ by fewer seconds are the same edge.
_ROUNDING = 1e-6


def presumed_start(first_spike: float) -> float:
    """When a recording that states no start is taken to begin."""
    return 0.0 if 0 <= first_spike < LATE_START else first_spike


def checked(records: list[SpikeRecord], selection: Selection) -> list[SpikeRecord]:
    """The chosen units of each clock's record over one list of ids, in observed time alone."""
    for record in records:
        _refuse_non_finite(record)
        if record.is_ordered:
            refuse_restart(record)
    ids = _all_ids(records)
    labels = {
        key: label
        for record in records
        if record.labels is not None
        for key, label in zip(record.ids, record.labels, strict=True)
    }
    keep = selection.kept(ids, [labels.get(key, "") for key in ids] if labels else None)
    kept = [key for key, is_kept in zip(ids, keep.tolist(), strict=True) if is_kept]
    return [_over_ids(record, kept) for record in records]


def _refuse_non_finite(record: SpikeRecord) -> None:
    finite = np.isfinite(record.times)
    if not finite.all():
        first = int(np.argmin(finite))
        raise ValueError(
            f"{np.count_nonzero(~finite)} spike times are NaN or infinite: spike {first + 1} is "
            f"{record.times[first]}, in train {record.ids[record.neurons[first]]!r}"
        )


def _all_ids(records: list[SpikeRecord]) -> list[Hashable]:
    """A named neuron that a record lacks is silent in it."""
    ids = list(dict.fromkeys(key for record in records for key in record.ids))
    for record in records:
        if len(set(record.ids)) < len(record.ids):
            raise ValueError("two units have the same id")
        if not record.named and len(record.ids) != len(ids):
            counts = sorted({len(each.ids) for each in records} | {len(ids)})
            raise ValueError(
                "every list of trains must hold the same neurons in the same order, "
                f"but the number of neurons varies from {counts[0]} to {counts[-1]}"
            )
    return ids


def _over_ids(record: SpikeRecord, ids: list[Hashable]) -> SpikeRecord:
    """The spikes of these units, and the timing that those units state."""
    neurons, times = record.neurons, record.times
    index = {key: place for place, key in enumerate(ids)}
    places = np.array([index.get(key, -1) for key in record.ids], np.int32)
    if ids != record.ids:
        neurons = places.take(neurons)
        if (places < 0).any():
            is_kept = neurons >= 0
            neurons, times = neurons[is_kept], times[is_kept]
    timing = _with_units(record, np.flatnonzero(places >= 0))
    return SpikeRecord(ids, neurons, times, record.blur, observed_only(timing, times), record.named)


def _with_units(record: SpikeRecord, units: np.ndarray) -> Timing:
    timing = record.timing
    if record.unit_windows is not None:
        starts, stops = map(extremes, record.unit_windows[units].T)
        timing = replace(timing, starts=timing.starts or starts, stops=timing.stops or stops)
    own = [] if record.unit_observed is None else [record.unit_observed[unit] for unit in units]
    distinct = list({bounds.tobytes(): bounds for bounds in own if len(bounds)}.values())
    if not distinct:
        return timing
    if not all(np.isfinite(bounds).all() for bounds in distinct):
        raise ValueError("the intervals in which its units were observed are not all finite")
    shared = intervals.common(distinct)
    if not len(shared):
        raise ValueError("its units were never all observed at once: choose some with units=")
    kept, total = np.diff(shared).sum(), np.diff(intervals.union(np.concatenate(distinct))).sum()
    if kept < 0.99 * total:
        warn(
            f"Only the {kept:.4g} s of {total:.4g} s in which every unit was observed are used; "
            "units= chooses other units"
        )
    if timing.observed is not None:
        shared = intervals.common([shared, timing.observed])
    return replace(timing, observed=shared)


def observed_only(timing: Timing, times: np.ndarray) -> Timing:
    """With trials cut to the observed time. Without trials, each observed stretch becomes one.

    Of ``times``, only the first and last matter.
    """
    observed = timing.observed
    if observed is None:
        return timing
    if not len(observed):
        raise ValueError("none of its time is both observed and valid")
    if timing.trials is not None:
        return replace(timing, trials=_cut(timing.trials, observed))
    first, last = (float(times.min()), float(times.max())) if len(times) else (0.0, 0.0)
    # Binning takes a spike that lies on the stop for one outside, and would not warn of its loss.
    around = np.array([[presumed_start(first), last + _ROUNDING / 10]])
    outer = np.array([[observed[0, 0], observed[-1, 1]]])
    is_open = np.isinf(outer)
    window = np.where(is_open, around, outer)
    for end, stated in enumerate((timing.starts, timing.stops)):
        if stated is not None:
            window[0, end], is_open[0, end] = stated[1 - end], False
    parts = intervals.clip(window, observed)[0]
    if not len(parts):
        raise ValueError("none of its time is both observed and valid")
    if len(parts) > 1:
        return replace(timing, trials=Trials(parts))
    starts, stops = (
        None if is_open[0, end] and time == window[0, end] else (time, time)
        for end, time in enumerate(parts[0].tolist())
    )
    return replace(timing, starts=starts, stops=stops)


def _cut(trials: Trials, observed: np.ndarray) -> Trials:
    """Each part keeps the label of its trial, or else gets that trial's number as its label."""
    parts, owners = intervals.clip(trials.bounds, observed)
    is_long = np.diff(parts)[:, 0] > _ROUNDING
    parts, owners = parts[is_long], owners[is_long]
    if not len(parts):
        raise ValueError("none of the trials lies in time that is both observed and valid")
    if np.array_equal(owners, np.flatnonzero(np.diff(trials.bounds)[:, 0] > _ROUNDING)):
        bounds = trials.bounds.copy()  # a trial of no length keeps its number
        bounds[owners] = parts
        if np.abs(bounds - trials.bounds).max() <= _ROUNDING:
            return replace(trials, bounds=bounds)
    warn(
        f"The {len(trials.bounds)} trials were cut to the time that is both observed and valid, "
        f"which leaves {len(parts)}; trial_id says which trial each is part of"
    )
    ids = range(len(trials.bounds)) if trials.ids is None else trials.ids
    offsets = None if trials.offsets is None else trials.offsets[owners]
    sizes = trials.parts or [1] * len(trials.bounds)
    left = np.bincount(repeated_indices(sizes)[owners], minlength=len(sizes)).tolist()
    return Trials(parts, offsets, trials.open_ended, [ids[owner] for owner in owners], left)
