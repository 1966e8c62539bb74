"""The units table of an NWB file, with its trials and other intervals."""

import contextlib
import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.core.ids import repeated_indices
from asset.core.wording import listing
from asset.io import nwb_imaging
from asset.io.clock import SECONDS_BY_CONVENTION
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source
from asset.io.table import ArrayTable, as_text
from asset.spikes import intervals
from asset.spikes.labels import curation_labels
from asset.spikes.record import SpikeRecord, Trials


def _ragged(table: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """One read of a column that holds an array for each row: the values, and where rows end."""
    column = table[name]
    values, ends = np.asarray(column.target.data[:]), column.data[:].astype(np.int64)
    if len(ends) and (ends[-1] != len(values) or (np.diff(ends, prepend=0) < 0).any()):
        raise ReadError(f"the index of its column {name} does not match that column")
    return values, ends


def _bounds(table: Any) -> np.ndarray:
    bounds = np.column_stack([table[edge].data[:] for edge in ("start_time", "stop_time")])
    return bounds.astype(np.float64)


def _plain_columns(table: Any) -> dict[str, Any]:
    """The data of all but those that hold a list for each row."""
    return {name: table[name].data for name in table.colnames if not hasattr(table[name], "target")}


def _texts(units: Any) -> dict[str, list[str]]:
    """The columns with one string for each unit."""
    return {
        name: as_text(data[:])
        for name, data in _plain_columns(units).items()
        if len(data) and isinstance(data[0], str | bytes)
    }


def _ids(units: Any, names: list[str] | None, options: Options) -> list[Hashable]:
    """``names`` are those of the column unit_name, in which NeuroConv keeps the sorter's ids."""
    column = options.single("id_column")
    if column is None and names and len(set(names)) == len(names):
        return list(names)
    if column not in (None, "id", *units.colnames):
        raise ReadError(f"no column matches id_column={column!r}: {listing(units.colnames)}")
    values = np.asarray((units.id if column in (None, "id") else units[column]).data[:])
    ids: list[Any] = values.tolist() if values.dtype.kind in "iu" else as_text(values)
    if len(set(ids)) != len(ids) or len(ids) != len(units):
        raise ReadError("its units share ids: name a column that tells them apart with id_column=")
    return ids


def _trials(file: Any, options: Options) -> Trials | None:
    tables, name = dict(file.intervals or {}), options.single("trials")
    if name is None:
        table = file.trials if options.with_trials else None
    elif (table := tables.get(name)) is None:
        raise ReadError(f"it has no intervals named {name!r}; it has {listing(tables)}")
    if table is None or not len(table):
        return None
    bounds = _bounds(table)
    is_valid = np.isfinite(bounds).all(axis=1) & (bounds[:, 1] > bounds[:, 0])
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise ReadError(
            f"trial {row} runs from {bounds[row, 0]} to {bounds[row, 1]} s: "
            "trials=False reads the recording without its trials"
        )
    return Trials(bounds, ids=np.asarray(table.id.data[:]).tolist())


def _in_seconds(bounds: np.ndarray, times: np.ndarray, ticks: float) -> np.ndarray:
    """Whoever wrote spikes in ticks wrote intervals in those or in seconds, whichever fits them."""
    if ticks == 1 or not len(bounds) or not len(times):
        return bounds
    excess = np.abs(bounds[np.isfinite(bounds)]).max(initial=0) / (np.abs(times).max() or 1)
    return bounds / ticks if (excess > math.sqrt(ticks)) == (ticks > 1) else bounds


def _tables_with(file: Any, column: str) -> dict[str, Any]:
    """Those in processing modules, by their paths."""
    return {
        f"{module.name}/{name}": table
        for module in file.processing.values()
        for name, table in module.data_interfaces.items()
        if column in (getattr(table, "colnames", None) or ())
    }


def _of_units(units: Any, options: Options) -> SpikeRecord:
    if "spike_times" not in units.colnames:
        raise ReadError("its units table has no spike_times")
    texts = _texts(units)
    ids = _ids(units, texts.pop("unit_name", None), options)
    values, ends = _ragged(units, "spike_times")
    times, observed = options.clock.seconds(values, SECONDS_BY_CONVENTION), None
    if "obs_intervals" in units.colnames:
        bounds, rows = _ragged(units, "obs_intervals")
        ticks = options.clock.ticks_per_second(SECONDS_BY_CONVENTION)
        observed = np.split(_in_seconds(bounds, times, ticks), rows[:-1])
    return SpikeRecord(
        ids,
        repeated_indices(np.diff(ends, prepend=0)),
        times,
        labels=curation_labels(texts, len(ids)),
        unit_observed=observed,
    )


def _record(file: Any, options: Options) -> SpikeRecord:
    tables = {} if file.units is None else {"units": file.units}
    if options.variable is not None or not tables:
        tables |= _tables_with(file, "spike_times")
    series = nwb_imaging.series_in(file)
    is_imaging = not tables or "threshold" in options.given
    if series and (options.variable in series or (is_imaging and options.variable not in tables)):
        record, ticks = nwb_imaging.record_of(series, options), 1.0
    else:
        names = [*tables, *(series if options.variable else ())]
        record = _of_units(tables[options.pick(names, "units table")], options)
        ticks = options.clock.ticks_per_second(SECONDS_BY_CONVENTION)
    trials, observed = _trials(file, options), record.timing.observed
    if trials is not None:
        trials = Trials(_in_seconds(trials.bounds, record.times, ticks), ids=trials.ids)
    if file.invalid_times is not None and len(file.invalid_times):
        valid = intervals.complement(_in_seconds(_bounds(file.invalid_times), record.times, ticks))
        observed = valid if observed is None else intervals.common([observed, valid])
    return replace(record, timing=replace(record.timing, observed=observed, trials=trials))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pynwb = require("pynwb", "io", "Reading NWB")
    with reading_as("NWB"), pynwb.NWBHDF5IO(path, "r") as io:
        yield io.read()


def read(path: Path, options: Options) -> Source:
    """The file's units, or its regions of interest."""
    with _opened(path) as file:
        return Source([_record(file, options)])


def interval_table(path: Path, options: Options) -> ArrayTable:
    """The columns of numbers in the file's only table of intervals, or in the one named."""
    with _opened(path) as file:
        tables = dict(file.intervals or {}) | _tables_with(file, "start_time")
        if options.variable is None:
            tables.pop("invalid_times", None)
        name = options.pick(list(tables), "table of intervals")
        options.note([name], intervals=[0])
        columns = {
            key: np.asarray(data[:])
            for key, data in _plain_columns(tables[name]).items()
            if len(data) and np.isscalar(data[0]) and np.asarray(data[0]).dtype.kind in "iuf"
        }
    if not columns:
        raise ReadError(f"its table {name!r} is empty")
    return ArrayTable(list(columns.values()), list(columns), SECONDS_BY_CONVENTION)
