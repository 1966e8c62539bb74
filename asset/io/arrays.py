"""NumPy's ``.npy`` and ``.npz`` files, and tables among the named arrays of any file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asset.io.clock import Clock
from asset.io.columns import ROW_FOR_EACH_SPIKE, find, is_id, is_time, is_unit, unit_in
from asset.io.contents import Contents
from asset.io.errors import ReadError, listing, reading_as
from asset.io.options import Options
from asset.io.table import ArrayTable, contents_of, from_trains

_MOST_COLUMNS = 64


def load(path: Path) -> Any:
    """One array, or a dictionary of them. Pickles can run code, so they are refused."""
    with reading_as("a NumPy file"), path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ReadError("it is not a NumPy file")
        file.seek(0)
        try:
            content = np.load(file, allow_pickle=False)
            return content if isinstance(content, np.ndarray) else dict(content)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
        raise ReadError("it holds pickled objects, which can run code: save plain arrays instead")


def _is_vector(array: np.ndarray) -> bool:
    return array.dtype.kind in "iufUS" and array.ndim >= 1 and array.size == max(array.shape)


def _is_table(array: np.ndarray) -> bool:
    if array.dtype.names:
        return array.ndim == 1
    return array.dtype.kind in "iuf" and array.ndim == 2 and 2 <= min(array.shape) <= _MOST_COLUMNS


def _is_cell_of_trains(array: np.ndarray) -> bool:
    return (
        array.dtype == object
        and array.size == max(array.shape, default=0) > 0
        and all(
            isinstance(train, np.ndarray)
            and train.dtype.kind in "iuf"
            and (_is_vector(train) or not train.size)
            for train in array.flat
        )
    )


def _stated(name: str) -> Clock:
    return Clock(unit_in(name) if is_time(name) else None)


def _from_cells(
    cells: np.ndarray, name: str, beside: Mapping[str, np.ndarray], options: Options
) -> Contents:
    """A train in each cell. A vector beside them may hold their ids."""
    beside = {key: vector for key, vector in beside.items() if len(vector) == cells.size}
    ids: list[Any] = list(range(1, cells.size + 1))
    chosen = options.columns.id_columns() or [key for key in beside if is_unit(key)]
    chosen = chosen or [key for key in beside if key.lower() in ("id", "ids")]
    if len(chosen) > 1:
        raise ReadError(f"the ids could be in any of {listing(chosen)}: choose with id_column=")
    if chosen:
        table = ArrayTable(list(beside.values()), list(beside))
        labels = table.labels(find(table.names, chosen[0], "id_column"))
        if len(labels.names) == cells.size:
            ids = [labels.names[code] for code in labels.codes]
        elif options.columns.id_column is not None:
            raise ReadError(f"id_column={chosen[0]!r} does not tell its trains apart")
    trains = {unit: train.ravel() for unit, train in zip(ids, cells.flat, strict=True)}
    return from_trains(trains, options.clock, _stated(name))


def _from_array(array: np.ndarray, name: str, options: Options) -> Contents:
    if not _is_table(array):
        raise ReadError(
            f"it holds an array of shape {array.shape} and type {array.dtype}, not a table with "
            f"the id and the time of each spike. {ROW_FOR_EACH_SPIKE}"
        )
    if array.dtype.names:
        table = ArrayTable([array[field] for field in array.dtype.names], array.dtype.names)
    else:
        table = ArrayTable(list(array.T if array.shape[0] >= array.shape[1] else array))
    table.stated = _stated(name)
    return contents_of(table, options)


def from_variables(variables: Mapping[str, np.ndarray], options: Options) -> Contents:
    """Read the one table among named arrays. A struct's fields are named ``struct.field``."""
    choice = options.columns
    asked = choice.named()
    found: dict[str, Any] = {}
    vectors: dict[str, dict[str, np.ndarray]] = {}
    for path, array in variables.items():
        parent, _, name = path.rpartition(".")
        if _is_cell_of_trains(array) and not is_time(name) and {c.size for c in array.flat} == {1}:
            array = np.array([cell.item() for cell in array.flat])  # a field of a struct array
        if _is_table(array) or _is_cell_of_trains(array):
            found[path] = array
        elif _is_vector(array) and array.size > 1:
            vectors.setdefault(parent, {})[name] = array.ravel()
    for parent, columns in vectors.items():
        timed = [name for name in columns if name == choice.time_column]
        for name in timed or filter(is_time, columns):
            same = {key: v for key, v in columns.items() if len(v) == len(columns[name])}
            if len(same) == 2 or any(is_id(key) or key in asked for key in same if key != name):
                found[parent or name] = ArrayTable(list(same.values()), list(same))
                break
    if not found:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in list(variables.items())[:8])
        raise ReadError(
            f"it holds no table of ids and times (found: {shapes or 'nothing'}); "
            "id_column= and time_column= can name two vectors"
        )
    named = [path for path, content in found.items() if isinstance(content, ArrayTable)]
    if options.variable is None and len(named) == 1:
        options = dataclasses.replace(options, variable=named[0])
    path = options.pick(list(found), "table")
    if path in named:
        return contents_of(found[path], options)
    parent, _, name = path.rpartition(".")
    if _is_cell_of_trains(found[path]):
        return _from_cells(found[path], name, vectors.get(parent, {}), options)
    return _from_array(found[path], name, options)


def read(path: Path, options: Options) -> Contents:
    """A table with a row or a column for each spike, or named arrays of ids and times."""
    content = load(path)
    if isinstance(content, dict):
        arrays = {name: item for name, item in content.items() if isinstance(item, np.ndarray)}
        return from_variables(arrays, options)
    return _from_array(content, "", options)
