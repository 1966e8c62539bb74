"""From a table with a row for each spike, or for each unit and frame, to a record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asset.core.wording import listing
from asset.io.columns import (
    OTHER_LAYOUTS,
    Roles,
    find,
    find_roles,
    is_channel,
    is_measurement,
    is_spike_flag,
    is_unit,
    trial_roles,
)
from asset.io.errors import ReadError, naming
from asset.io.headers import refuse_hidden_header
from asset.io.options import Options
from asset.io.table import Cells, Labels, Table, from_labels
from asset.io.trials import with_trials
from asset.spikes.activity import are_counts, event_counts, frame_step, from_activity
from asset.spikes.labels import curation_labels, holds_labels
from asset.spikes.overlay import mixing
from asset.spikes.record import SpikeRecord

#: A column is judged by this many rows at the most, spread over the table.
_SAMPLE = 50_000
#: So few different numbers are classes, even in no order and not counted from 0 or 1.
_FEW_VALUES = 12
#: Groups that take turns, as states and blocks do, mix less than this share of chance.
_LEAST_MIXING = 0.02


def record_of(table: Table, options: Options) -> SpikeRecord:
    """The spikes of such a table."""
    refuse_hidden_header(table, options)
    roles = find_roles(table.names, table.could_be_ids, options)
    stated = table.clock(roles.time)
    times = options.clock.seconds(table.numbers(roles.time), stated)
    if not len(times):
        raise ReadError("it holds no spikes")
    record = from_labels(times, _ids(table, roles, options), options.clock.frame(stated))
    return _with_roles(record, table, roles, options, None)


def with_columns(
    record: SpikeRecord, table: Table, options: Options, bounds: np.ndarray | None
) -> SpikeRecord:
    """With further columns for its spikes. ``bounds`` are those of trials 1, 2, 3 and so on."""
    trials, others = trial_roles(table.names, options, set())
    if bounds is not None and not trials:
        raise ReadError("its times count from the start of each trial, so they need their trials")
    return _with_roles(record, table, Roles(-1, (), trials, tuple(others)), options, bounds)


def _with_roles(
    record: SpikeRecord, table: Table, roles: Roles, options: Options, bounds: np.ndarray | None
) -> SpikeRecord:
    """Every column but those of ids and times is either honoured or found to change nothing."""
    trial = table.joined(roles.trials) if roles.trials else None
    if trial is not None:
        record = with_trials(record, trial if bounds is None else _numbered(trial, bounds), bounds)
    step = 1 + len(record.times) // _SAMPLE
    others = {column: table.cells(column, step) for column in roles.others}
    activity = _activity_column(table, others, record, step)
    for column, cells in others.items():
        if column != activity and (trial is None or _varies(cells.values, trial.codes[::step])):
            _refuse_overlaid(table, roles, column, cells, record, step)
    if labels := _label_columns(table, others, record, step):
        named = {table.names[column]: texts for column, texts in labels.items()}
        record = replace(record, labels=curation_labels(named, len(record.ids)))
    taken = {"ids": roles.ids, "times": [roles.time] * bool(roles.ids), "trials": roles.trials}
    unused = set(range(len(table.names))).difference(*taken.values(), [activity], labels)
    options.note(table.names, **taken, activity=[activity], labels=labels, nothing=sorted(unused))
    if activity is not None:
        return _events(record, table, activity, options)
    for ignored in options.ignore_columns:
        values = table.cells(find(table.names, ignored, "ignore_columns"), step).values
        if _is_in_blocks(values) and _varies(values, record.neurons[::step]):
            # The caller merges these blocks of rows, so their times going back is no restart.
            order = np.argsort(record.times)
            return replace(record, neurons=record.neurons[order], times=record.times[order])
    return record


def _numbered(trial: Labels, bounds: np.ndarray) -> Labels:
    """With the trials in which nothing fired."""
    numbers = list(range(1, len(bounds) + 1))
    if unknown := set(trial.names).difference(numbers):
        raise ReadError(f"it has spikes in trial {unknown.pop()}, but times for {len(bounds)}")
    return Labels(np.array(trial.names)[trial.codes] - 1, numbers)


def _ids(table: Table, roles: Roles, options: Options) -> Labels:
    """Each row's unit, unless the column plainly holds something else."""
    ids = table.joined(roles.ids)
    name, n_rows = table.names[roles.ids[0]], len(ids.codes)
    if n_rows >= 10 and len(ids.names) > 0.9 * n_rows and not is_unit(name):
        raise ReadError(
            f"column {repr(name) if name else roles.ids[0]} differs in nearly every row, so it "
            f"holds no ids of units. {OTHER_LAYOUTS}"
        )
    for column in () if options.id_column else roles.others:
        if is_channel(table.names[column]) and _varies(table.cells(column).values, ids.codes):
            raise ReadError(
                f"the same {name!r} occurs with more than one {table.names[column]!r}: give "
                "id_column= as both columns if those are different neurons, or else ignore_columns="
            )
    return ids


def _varies(values: np.ndarray, groups: np.ndarray) -> bool:
    """Whether any group has two different values, NaN aside."""
    is_filled = ~np.isnan(values)
    values, groups = values[is_filled], groups[is_filled]
    one = np.zeros(groups.max(initial=0) + 1)
    one[groups] = values
    return bool((one[groups] != values).any())


def _is_in_blocks(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(values[1:] != values[:-1]) < len(values) / 10)


def _are_classes(name: str, cells: Cells, units: np.ndarray) -> bool:
    """Whether a column sorts the rows into groups, as opposed to measuring each spike."""
    is_filled = ~np.isnan(cells.values)
    values, units = cells.values[is_filled], units[is_filled]
    distinct, groups = np.unique(values, return_inverse=True)
    if len(values) < 2 * len(distinct) or is_measurement(name):
        return False
    if cells.texts is not None or _is_in_blocks(values):
        return True
    # A depth or a peak channel keeps to a few values of its own in each unit.
    pairs = np.unique(units.astype(np.int64) * len(distinct) + groups)
    is_shared = np.bincount(pairs // len(distinct)).max() >= len(distinct) / 2
    if len(pairs) == len(values) > _FEW_VALUES:  # it counts each unit's spikes
        return False
    is_count = distinct[0] in (0, 1) and 1 <= np.diff(distinct).mean() <= 1.25
    is_in_order = np.mean(values[1:] < values[:-1]) < 0.2
    return bool(is_shared and (len(distinct) <= _FEW_VALUES or is_count or is_in_order))


def _refuse_overlaid(
    table: Table, roles: Roles, column: int, cells: Cells, record: SpikeRecord, step: int
) -> None:
    """Raise where the groups of a column share ids and overlap in time."""
    name, units = table.names[column], record.neurons[::step]
    if not _varies(cells.values, units) or not _are_classes(name, cells, units):
        return
    is_filled = ~np.isnan(cells.values)
    times, units = record.times[::step][is_filled], units[is_filled]
    groups = np.unique(cells.values[is_filled], return_inverse=True)[1]
    if min(mixing(times, groups), mixing(times, groups, units)) < _LEAST_MIXING:
        return

    def also(columns: Sequence[int]) -> str:
        chosen = [table.names[place] or place for place in (column, *columns)]
        return repr(chosen if columns else chosen[0])

    as_ids = f"id_column={also(roles.ids)} if each group has its own neurons, " * bool(roles.ids)
    raise ReadError(
        f"rows that differ in column {also(())} share ids and overlap in time: give {as_ids}"
        f"trials={also(roles.trials)} if each has its own clock, "
        f"or ignore_columns={also(())} if it only describes the spikes"
    )


def _is_flag(name: str, values: np.ndarray) -> bool:
    """Whether a column holds the spikes in each row. A running number has as many 0 as 1."""
    if not is_spike_flag(name) or not are_counts(values):
        return False
    return not (values > 1).any() or bool((values == 0).sum() > (values == 1).sum())


def _activity_column(
    table: Table, others: dict[int, Cells], record: SpikeRecord, step: int
) -> int | None:
    """The column that says whether a row is a spike at all, if there is one."""
    numeric = {
        column: cells.values
        for column, cells in others.items()
        if cells.texts is None and (table.names[column] or not any(table.names))  # else an index
    }
    found = [c for c, values in numeric.items() if _is_flag(table.names[c], values)]
    if not found and numeric and (frames := _frames(record)) is not None:
        groups = record.neurons[::step], frames[::step]
        found = [c for c, values in numeric.items() if all(_varies(values, by) for by in groups)]
    if len(found) > 1:
        raise ReadError(
            f"any of {listing(table.names[column] for column in found)} could say which rows are "
            "spikes: name the others with ignore_columns="
        )
    return found[0] if found else None


def _frames(record: SpikeRecord) -> np.ndarray | None:
    """Each row's frame, if every unit has a row for the same times, which spikes never have."""
    sizes = np.bincount(record.neurons)
    if len(sizes) < 2 or sizes.min() < max(3, 0.9 * sizes.max()):
        return None
    head = record.times[:: 1 + len(record.times) // _SAMPLE]
    if len(np.unique(head)) > sizes.max():
        return None
    distinct, frames = np.unique(record.times, return_inverse=True)
    return frames if len(distinct) == sizes.max() else None


def _events(record: SpikeRecord, table: Table, column: int, options: Options) -> SpikeRecord:
    """The rows that are spikes. Where the others are frames, they show what was observed."""
    values, timing = table.numbers(column, padded=True), record.timing
    with naming(f"column {table.names[column] or column!r}"):
        if timing.trials is None and (frames := _frames(record)) is not None:
            times = np.unique(record.times).astype(np.float64)
            matrix = np.full((len(record.ids), len(times)), np.nan)
            matrix[record.neurons, frames] = values
            step = frame_step(times)
            found = from_activity(matrix, times, step, record.ids, options.threshold)
            return replace(found, labels=record.labels)
        counts = event_counts(values, options.threshold)
    return replace(
        record, neurons=np.repeat(record.neurons, counts), times=np.repeat(record.times, counts)
    )


def _label_columns(
    table: Table, others: dict[int, Cells], record: SpikeRecord, step: int
) -> dict[int, np.ndarray]:
    """Each unit's entry in the columns that hold curation labels."""
    columns = {}
    for column, sample in others.items():
        name = table.names[column]
        if sample.texts is None or not holds_labels(name, sample.texts):
            continue
        cells = sample if step == 1 else table.cells(column)
        if cells.texts is not None and not _varies(cells.values, record.neurons):
            is_filled, codes = ~np.isnan(cells.values), np.full(len(record.ids), -1)
            codes[record.neurons[is_filled]] = cells.values[is_filled]
            columns[column] = np.array([*cells.texts, ""])[codes]
    return columns
