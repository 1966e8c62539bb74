"""Spikes among the named arrays of a NumPy or MATLAB file."""

import statistics
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from asset.io import cells, frames, tables, wide
from asset.io.clock import Clock
from asset.io.columns import OTHER_LAYOUTS, is_id, is_time, unit_in
from asset.io.errors import ReadError
from asset.io.options import Options
from asset.io.table import ArrayTable, is_vector
from asset.spikes.activity import is_sparse
from asset.spikes.record import SpikeRecord

#: A matrix with more rows and columns than this is no table with a row for each spike.
_MOST_COLUMNS = 64


def _is_matrix(array: Any) -> bool:
    return array.dtype.kind in "biuf" and array.ndim == 2 and min(array.shape) >= 2


def _is_table(array: Any) -> bool:
    return array.ndim == 1 if array.dtype.names else _is_matrix(array)


def _holds_trains(lines: np.ndarray) -> bool:
    return all(map(wide.is_train, lines[:100]))


def _is_events(matrix: Any) -> bool:
    if is_sparse(matrix) or matrix.dtype == bool:
        return True
    return min(matrix.shape) > 2 and wide.is_raster(matrix[:999, :999])


def _is_activity(array: Any, options: Options) -> bool:
    """Whether a matrix is one of neurons and frames, as opposed to one of times."""
    given = options.given.keys()
    if given >= {"id_column", "units_in"}:
        return True
    if given & {"id_column", "time_column"} and "units_in" not in given:
        return False
    if "threshold" in options.given or _is_events(array):
        return True
    is_large = min(array.shape) > _MOST_COLUMNS
    return is_large and not _holds_trains(array) and not _holds_trains(array.T)


def table_of(array: np.ndarray, stated: Clock, first_id: int = 0) -> ArrayTable:
    """The columns of a matrix or of a record array."""
    if array.dtype.names:
        return ArrayTable([array[field] for field in array.dtype.names], array.dtype.names, stated)
    return ArrayTable(array.T, None, stated, first_id)


def structs_of(variables: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The arrays named ``struct.field`` by their struct, and all others under ``""``."""
    structs: dict[str, dict[str, Any]] = {}
    for path, array in variables.items():
        parent, _, name = path.rpartition(".")
        structs.setdefault(parent, {})[name] = array
    return structs


def from_array(array: Any, name: str, options: Options, first_id: int = 0) -> SpikeRecord:
    """A table, padded trains or a matrix of activity. Unnamed units count from ``first_id``."""
    if not _is_table(array):
        raise ReadError(
            f"it holds an array of shape {array.shape} and type {array.dtype}, not a table with "
            f"the id and the time of each spike. {OTHER_LAYOUTS}"
        )
    stated = Clock(unit_in(name) if is_time(name) else None)
    if is_sparse(array):
        return frames.of_matrix(array, options.units_in, options, first_id=first_id)
    if array.dtype.names:
        return tables.record_of(table_of(array, stated), options)
    if _is_activity(array, options):
        return frames.record_of(table_of(array, stated, first_id), options)
    units_in = options.units_in
    if units_in is None and min(array.shape) > 2 and _holds_trains(array) != _holds_trains(array.T):
        is_by_row = _holds_trains(array)
    elif units_in is None:
        is_by_row = array.shape[0] < array.shape[1]
        if min(array.shape) > 2 and _holds_trains(array):
            raise ReadError(f"its times rise along both rows and columns. {OTHER_LAYOUTS}")
    else:
        is_by_row = units_in == "rows"
    table = table_of(array.T if is_by_row else array, stated, first_id)
    return tables.record_of(table, options.changed(units_in=units_in and "columns"))


def _tables_of_vectors(
    vectors: Mapping[str, np.ndarray], options: Options
) -> tuple[str, ArrayTable] | None:
    """The vectors that are as long as one of times, and the name of that one."""
    asked = options.column_names()
    timed = [name for name in vectors if name == options.given.get("time_column")]
    for name in timed or filter(is_time, vectors):
        same = {key: v for key, v in vectors.items() if len(v) == len(vectors[name])}
        if len(same) == 2 or any(is_id(key) or key in asked for key in same if key != name):
            return name, ArrayTable(list(same.values()), list(same))
    return None


def _table_of_units(vectors: Mapping[str, np.ndarray]) -> ArrayTable | None:
    """The vectors of the most usual length, if they are enough to be a column for each unit."""
    usual = statistics.mode(map(len, vectors.values())) if vectors else 0
    same = {name: vector for name, vector in vectors.items() if len(vector) == usual}
    return ArrayTable(list(same.values()), list(same)) if len(same) > 2 else None


def _likeliest(
    paths: list[str], named: list[str], variables: Mapping[str, Any], options: Options
) -> str:
    """The one variable that holds the spikes, unless the caller has to choose."""
    matrices = {p: variables[p] for p in paths if p not in named and _is_matrix(variables[p])}
    rasters = [
        each for each in matrices.values() if max(each.shape) > _MOST_COLUMNS and _is_events(each)
    ]
    if rasters or options.given.keys() & {"threshold", "units_in"}:
        return options.pick(paths, "table")
    # Large matrices of amplitudes, beside anything else, are waveforms or signals.
    small = [p for p in paths if p not in matrices or min(matrices[p].shape) <= _MOST_COLUMNS]
    return named[0] if len(named) == 1 else options.pick(small or paths, "table")


def from_variables(
    variables: Mapping[str, Any], options: Options, first_id: int = 0, stated: Clock | None = None
) -> SpikeRecord:
    """Read the spikes among named arrays. A struct's fields are named ``struct.field``."""
    found: dict[str, Callable[[], SpikeRecord]] = {}
    #: Vectors of which none holds ids may as well be traces of behaviour.
    last_resorts: dict[str, Callable[[], SpikeRecord]] = {}
    #: Those whose names speak of spike times, and so go before the others.
    named = []
    for parent, fields in structs_of(variables).items():
        prefix = parent + "." * bool(parent)
        for name, array in fields.items():
            if cells.holds_trains(array, name):
                found[prefix + name] = partial(cells.read, name, fields, options, stated)
            elif _is_table(array):
                found[prefix + name] = partial(from_array, array, name, options, first_id)
        named += [prefix + name for name in cells.names_of_times(fields)]
        vectors = {name: v.ravel() for name, v in fields.items() if is_vector(v) and v.size > 1}
        if table := _tables_of_vectors(vectors, options):
            found[parent or table[0]] = partial(tables.record_of, table[1], options)
            named.append(parent or table[0])
        elif units := _table_of_units(vectors):
            last_resorts[parent or "vectors"] = partial(tables.record_of, units, options)
    if not found or options.variable in last_resorts.keys() - found.keys():
        found = last_resorts
    if not found:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in list(variables.items())[:8])
        raise ReadError(
            f"it holds no table of ids and times (found: {shapes or 'nothing'}); "
            "id_column= and time_column= can name two vectors"
        )
    if found is last_resorts:
        return found[options.pick(list(found), "table")]()
    if options.variable is None:
        return found[_likeliest(list(found), named, variables, options)]()
    within = [path for path in named if path.startswith(f"{options.variable}.")]
    return found[within[0] if len(within) == 1 else options.pick(list(found), "table")]()
