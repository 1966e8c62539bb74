"""Activity in frames: which lines of a table are neurons, and when each frame was taken."""

import collections
import re
from dataclasses import replace
from typing import Any

import numpy as np

from asset.core.wording import counted, listing, warn
from asset.io import spelling, wide
from asset.io.clock import SAMPLES, Clock
from asset.io.columns import chosen_columns, is_id, only
from asset.io.errors import ReadError
from asset.io.headers import ASK_FOR_HEADER, with_header
from asset.io.options import Options
from asset.io.table import ArrayTable, Labels, Table
from asset.spikes.activity import frame_step, from_activity, from_matrix, plain_axis
from asset.spikes.intervals import end_to_end
from asset.spikes.record import SpikeRecord, Trials

#: Fewer frames may rise by chance.
_LEAST_FRAMES = 10
#: Each line is first judged by this many of its frames.
_SAMPLE = 100
_ASK_FOR_IDS = (
    "its first column could hold the units' ids: give id_column=0 if it does, or else header=False"
)


def rate_of(options: Options, stated: float | None = None) -> float:
    """Frames per second, as the caller gave them or the file states."""
    if not options.clock.rate and not stated:
        raise ReadError("it holds activity in frames: give their rate with sampling_rate=")
    return options.clock.ticks_per_second(Clock(SAMPLES, stated))


def of_matrix(
    matrix: Any,
    units_in: str | None,
    options: Options,
    stated_rate: float | None = None,
    first_id: int = 0,
) -> SpikeRecord:
    """From a matrix that is known to hold nothing but activity."""
    record = from_matrix(matrix, rate_of(options, stated_rate), units_in, options.threshold)
    return replace(record, ids=list(range(first_id, first_id + len(record.ids))))


def _are_in_rows(table: Table, options: Options) -> bool:
    if options.units_in:
        return options.units_in == "rows"
    if not any(table.names) and options.time_column is None:
        return plain_axis(table.n_rows, len(table.names)) == "rows"
    if len(table.names) > table.n_rows and wide.columns_of(table, options).clock is None:
        raise ReadError(
            "its columns could be neurons or frames: give units_in= ('columns' or 'rows')"
        )
    return False


def _id_columns(table: Table, options: Options, ignored: tuple[int, ...]) -> list[int]:
    """Of a table with a row for each unit: the chosen ones, a named one, or the rows' labels."""
    names = table.names
    if chosen := chosen_columns(names, options, "id_column"):
        return list(chosen)
    named = [place for place, name in enumerate(names) if is_id(name) and place not in ignored]
    if (found := only(named, names, "ids", "id_column")) is not None:
        return [found]
    is_index = (any(names) and not names[0]) or table.cells(0).texts is not None
    return [0] if is_index and 0 not in ignored else []


def _turned(table: Table, options: Options) -> Table:
    """A table that has a row for each unit, with a column for each and its labels to match."""
    names = table.names
    ignored = chosen_columns(names, options, "ignore_columns")
    ids = _id_columns(table, options, ignored)
    index = [0] if any(names) and not names[0] else []
    kept = sorted(set(range(len(names))).difference(ids, ignored, index))
    # The names of frames differ only in their numbers.
    stems = ["" if spelling.is_number(names[p]) else re.sub(r"[\d.]", "", names[p]) for p in kept]
    if not kept:
        raise ReadError("it has no column for a frame")
    [(usual, _)] = collections.Counter(stems).most_common(1)
    if odd := [names[place] for place, stem in zip(kept, stems, strict=True) if stem != usual]:
        raise ReadError(
            f"{listing(odd)} among its columns cannot be frames: give id_column= for the one with "
            "the units' ids, and ignore_columns= for others"
        )
    options.note(names, ids=ids, nothing=sorted(set(range(len(names))).difference(kept, ids)))
    lines, (rows, columns) = table.block(kept).T, table.places()
    labels = [""] * len(lines)
    if ids:
        units = table.joined(ids)
        labels = [str(units.names[code]) for code in units.codes]
    if any(names) and not usual:  # a header of numbers, which becomes an index
        mark = spelling.decimal_mark(names[place] for place in kept) or "."
        numbers = np.array([spelling.parse(names[place], mark) for place in kept], np.float64)
        lines, labels, rows = np.vstack([numbers, lines]), ["", *labels], np.append(0, rows + 1)
    places = wide.numbers_among(columns, kept), rows
    return ArrayTable(lines, labels, table.stated, table.first_id, places)


def _is_label(line: np.ndarray) -> bool:
    """Whether values rise as a clock or a count of trials does. A neuron's keep falling back."""
    line = line[~np.isnan(line)]
    if len(line) < _LEAST_FRAMES:
        return False
    stays_up = np.count_nonzero(line > 0) >= max(_LEAST_FRAMES, len(line) / 10)
    return (stays_up and (line[1:] >= line[:-1]).all()) or np.mean(line[1:] > line[:-1]) > 0.9


def _label_lines(values: np.ndarray) -> list[int]:
    head, spread = values[:, :_SAMPLE], values[:, :: 1 + values.shape[1] // _SAMPLE]
    rises = 2 * np.count_nonzero(head[:, 1:] > head[:, :-1], axis=1) > 1.5 * head.shape[1]
    stays_up = ~(spread[:, 1:] < spread[:, :-1]).any(axis=1) & (spread[:, -1] > 0)
    return [line for line in np.flatnonzero(rises | stays_up).tolist() if _is_label(values[line])]


def _only_counts_frames(table: Table, column: int) -> bool:
    """Whether a column rises evenly from the start, and so says no more than the frame rate."""
    cells = table.cells(column)
    steps = np.diff(cells.values)
    if cells.texts is not None or not len(steps):
        return cells.texts is None
    step = np.median(steps)
    return bool(0 <= cells.values[0] < 1.5 * step and (np.abs(steps - step) < step / 2).all())


def _remedies(name: str, columns: wide.Columns, can_ignore: bool) -> str:
    """What to do with a column that labels the frames, and which has no role yet."""
    roles = [f"give time_column={name} if it holds their times"] * (columns.clock is None)
    roles += [f"give trials={name} if it holds their trials"] * (not columns.trials)
    last = f"leave it out with ignore_columns={name}" if can_ignore else "remove it"
    return ", or ".join([*roles, last])


def _clock(table: Table, column: int | None, options: Options) -> tuple[np.ndarray, float | None]:
    """When each frame was taken, and the time between frames where only a rate gives that."""
    if column is not None:
        times = options.clock.seconds(table.numbers(column), table.clock(column))
        return times.astype(np.float64), None
    rate, places = rate_of(options, table.stated.rate), table.places()[0]
    if n_empty := places[-1] + 1 - len(places):
        warn(f"No values in {counted(n_empty, 'frame')}: that time counts as not observed")
    return places / rate, 1 / rate


def _step(times: np.ndarray, trial: Labels | None) -> float:
    steps = np.diff(times)
    steps = steps if trial is None else steps[np.diff(trial.codes) == 0]
    if (steps <= 0).any():
        raise ReadError(
            "the times of its frames do not rise: give trials= for a column at which they restart, "
            "or id_column= if there is a row for each unit and frame"
        )
    return frame_step(np.append(0, np.cumsum(steps)))


def _in_trials(times: np.ndarray, step: float, trial: Labels) -> tuple[np.ndarray, Trials]:
    """Each run of frames with one label is a trial. A clock that restarts is each trial's own."""
    firsts = np.flatnonzero(np.diff(trial.codes, prepend=-1))
    sizes = np.diff(firsts, append=len(times))
    bounds, offsets = np.column_stack([times[firsts], times[firsts + sizes - 1] + step]), None
    if (np.diff(times) > 0).all():
        bounds[:-1, 1] = np.minimum(bounds[:-1, 1], bounds[1:, 0])  # for rounded times
    else:
        bounds, offsets = end_to_end(bounds)
        times = times + np.repeat(offsets, sizes)
    return times, Trials(bounds, offsets, ids=[trial.names[code] for code in trial.codes[firsts]])


def _of_columns(table: Table, options: Options, line: str, can_ignore: bool) -> SpikeRecord:
    """``line`` is what a column of this table is in the file."""
    columns = wide.columns_of(table, options)
    ids, values = wide.ids_of(table, columns.units), table.block(columns.units)
    labels = [columns.units[place] for place in _label_lines(values)]
    if labels[:1] == [0] and not any(table.names) and len(ids) > 1:  # an index without a header
        columns, values = columns._replace(units=columns.units[1:], unnamed=[0]), values[1:]
        ids, labels = wide.ids_of(table, columns.units), labels[1:]
    if columns.clock is None:
        labels += [place for place in columns.unnamed if not _only_counts_frames(table, place)]
    if labels:
        name = repr(table.names[min(labels)] or min(labels))
        remedies = _remedies(name, columns, can_ignore)
        raise ReadError(f"its {line} {name} labels the frames, and is no neuron: {remedies}")
    if line == "column":
        columns.note(table, options)
    trial = table.joined(columns.trials) if columns.trials else None
    (times, step), trials = _clock(table, columns.clock, options), None
    if step is None:
        step = _step(times, trial)
    if trial is not None:
        times, trials = _in_trials(times, step, trial)
    record = from_activity(values, times, step, ids, options.threshold)
    return replace(record, timing=replace(record.timing, trials=trials))


def record_of(table: Table, options: Options) -> SpikeRecord:
    """From a table with a column or a row for each neuron, and with any labels beside them."""
    is_text = table.is_text
    table = with_header(table, options, ASK_FOR_HEADER if is_text else None)
    if not _are_in_rows(table, options):
        return _of_columns(table, options, "column", can_ignore=True)
    # The options count the rows of a bare matrix, as they do for one of spikes.
    is_bare = not (is_text or any(table.names) or options.id_column)
    if is_bare:
        rows = table.block(range(len(table.names))).T
        table = ArrayTable(rows, None, table.stated, table.first_id)
    else:
        table, options = _turned(table, options), options.changed(ignore_columns=None)
    if not options.header:
        table = with_header(table, options, _ASK_FOR_IDS if is_text else None)
    return _of_columns(table, options, "row", can_ignore=is_bare)
