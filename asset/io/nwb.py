"""The units table of an NWB file, with its trials and observation intervals."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import quantities as pq

from asset.core.extras import require
from asset.io import intervals
from asset.io.clock import IN_SECONDS
from asset.io.contents import Contents
from asset.io.errors import ReadError, listing, reading_as
from asset.io.options import Options
from asset.io.table import as_text
from asset.spikes.recording import presumed_start

_LABEL_COLUMNS = ("quality", "group", "kslabel", "label")
#: Edges that differ by fewer seconds are the same edge.
_ROUNDING = 1e-6


def _ragged(table: Any, name: str) -> list[np.ndarray]:
    """One read of a column that holds an array for each row."""
    column = table[name]
    values, ends = np.asarray(column.target.data[:]), column.data[:].astype(np.int64)
    if len(ends) and (ends[-1] != len(values) or (np.diff(ends, prepend=0) < 0).any()):
        raise ReadError(f"the index of its column {name} does not match that column")
    return np.split(values, ends[:-1])


def _bounds(table: Any) -> np.ndarray:
    bounds = np.column_stack([table[edge].data[:] for edge in ("start_time", "stop_time")])
    return bounds.astype(np.float64)


def _ids(units: Any, options: Options) -> list[Any]:
    column = options.columns.id_column
    if column is not None and column not in units.colnames:
        raise ReadError(f"no column matches id_column={column!r}: {listing(units.colnames)}")
    values = np.asarray(units.id.data[:] if column is None else units[column].data[:])
    ids = values.tolist() if values.dtype.kind in "iu" else as_text(values)
    if len(set(ids)) != len(ids) or len(ids) != len(units):
        raise ReadError("its units share ids: name a column that tells them apart with id_column=")
    return ids


def _labels(units: Any) -> list[str]:
    by_name = {name.lower(): name for name in units.colnames}
    for name in _LABEL_COLUMNS:
        if name in by_name and (values := units[by_name[name]].data[:]).dtype.kind in "OSU":
            return as_text(values)
    return [""] * len(units)


def _observed(units: Any, rows: list[int]) -> np.ndarray | None:
    """When all of these units were observed. Otherwise a unit's absence would pass for silence."""
    if "obs_intervals" not in units.colnames:
        return None
    column = _ragged(units, "obs_intervals")
    distinct = list(
        {column[row].tobytes(): column[row] for row in rows if len(column[row])}.values()
    )
    if not distinct:
        return None
    if not all(np.isfinite(bounds).all() for bounds in distinct):
        raise ReadError("its obs_intervals are not all finite")
    shared = intervals.common(distinct)
    if not len(shared):
        raise ReadError("its units were never all observed at once: choose some with units=")
    kept, total = np.diff(shared).sum(), np.diff(intervals.union(np.concatenate(distinct))).sum()
    if kept < 0.99 * total:
        warnings.warn(
            f"Only the {kept:.4g} s of {total:.4g} s in which every unit was observed are used; "
            "units= chooses other units",
            stacklevel=2,
        )
    return shared


def _trial_table(file: Any, choice: bool | str | int) -> np.ndarray | None:
    tables = dict(file.intervals or {})
    if isinstance(choice, bool):
        table = file.trials if choice else None
    elif (table := tables.get(choice)) is None:
        raise ReadError(f"it has no intervals named {choice!r}; it has {listing(tables)}")
    if table is None or not len(table):
        return None
    trials = _bounds(table)
    is_valid = np.isfinite(trials).all(axis=1) & (trials[:, 1] > trials[:, 0])
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        raise ReadError(
            f"trial {row} runs from {trials[row, 0]} to {trials[row, 1]} s: "
            "trials=False reads the recording without its trials"
        )
    return trials


def _usable_trials(trials: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    parts = intervals.clip(trials, allowed)
    parts = parts[np.diff(parts)[:, 0] > _ROUNDING]
    if not len(parts):
        raise ReadError("none of its trials lies in time that is both observed and valid")
    if parts.shape != trials.shape or np.abs(parts - trials).max() > _ROUNDING:
        warnings.warn(
            f"The file's {len(trials)} trials were cut to the time that is both observed and "
            f"valid, which leaves {len(parts)}; .trials lists them",
            stacklevel=2,
        )
    return parts


def _span(trains: list[np.ndarray]) -> np.ndarray:
    """The one interval that holds all the spikes."""
    ends = [end for train in trains if len(train) for end in (train.min(), train.max())] or [0]
    # Binning takes a spike that lies on the stop for one outside, and would not warn of its loss.
    return np.array([[presumed_start(float(min(ends))), float(max(ends)) + _ROUNDING / 10]])


def _window(
    file: Any, observed: np.ndarray | None, trains: list[np.ndarray], options: Options
) -> dict[str, Any]:
    """The fields of Contents that say what time to search."""
    trials = _trial_table(file, options.columns.trials)
    limits = [] if observed is None else [observed]
    if file.invalid_times is not None and len(file.invalid_times):
        limits.append(intervals.complement(_bounds(file.invalid_times)))
    if not limits:
        return {} if trials is None else {"trials": trials * pq.s}
    if trials is not None:
        return {"trials": _usable_trials(trials, intervals.common(limits)) * pq.s}
    span = _span(trains) if observed is None else observed
    allowed = intervals.common([*limits, span])
    if observed is None and np.array_equal(allowed, span):
        return {}
    if not len(allowed):
        raise ReadError("all of its time is marked invalid")
    if len(allowed) > 1:
        return {"trials": allowed * pq.s}
    return {"t_start": allowed[0, 0] * pq.s, "t_stop": allowed[0, 1] * pq.s}


def _contents(file: Any, options: Options) -> tuple[dict[Any, np.ndarray], dict[str, Any]]:
    tables = {} if file.units is None else {"units": file.units}
    if options.variable is not None or not tables:
        for module in file.processing.values():
            for name, table in module.data_interfaces.items():
                if "spike_times" in (getattr(table, "colnames", None) or ()):
                    tables[f"{module.name}/{name}"] = table
    units = tables[options.pick(list(tables), "units table")]
    if "spike_times" not in units.colnames:
        raise ReadError("its units table has no spike_times")
    ids = _ids(units, options)
    chosen = set(options.chosen_units(ids))
    wanted = options.wanted(_labels(units))
    rows = [row for row, unit in enumerate(ids) if wanted[row] and unit in chosen]
    trains = _ragged(units, "spike_times")
    window = _window(file, _observed(units, rows), [trains[row] for row in rows], options)
    return {ids[row]: trains[row] for row in rows}, window


def read(path: Path, options: Options) -> Contents:
    """The file's units, in the time during which all of them were observed."""
    pynwb = require("pynwb", "io", "Reading NWB")
    options.clock.ticks_per_second(IN_SECONDS)
    with reading_as("NWB"), pynwb.NWBHDF5IO(path, "r") as io:
        trains, window = _contents(io.read(), options)
    return Contents(trains, **window)
