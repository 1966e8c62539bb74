"""The table of trials or events in a file of any format."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.wording import listing
from asset.io import arrays, cells, matlab, npy, nwb
from asset.io.clock import SECONDS_BY_CONVENTION, Clock
from asset.io.columns import bound_of, unit_in
from asset.io.errors import ReadError
from asset.io.formats import refuse_foreign
from asset.io.options import Options
from asset.io.table import ArrayTable, Table, is_vector
from asset.io.text import read_text
from asset.io.text_table import TextTable

_NEUROSCOPE = re.compile(r".*\.evt(\.\w{3})?", re.IGNORECASE)
_ALF = re.compile(r"[^.]+\.(\w+_)?intervals(\.[^.]+)*\.npy")


def _of_neuroscope(path: Path, options: Options) -> Table:
    """Each line is a time in milliseconds and a description, which becomes a column's name."""
    columns: dict[str, list[float]] = {}
    for number, line in enumerate(read_text(path, options.encoding).split("\n"), 1):
        if not (parts := line.split()):
            continue
        try:
            columns.setdefault(" ".join(parts[1:]), []).append(float(parts[0]))
        except ValueError:
            raise ReadError(
                f"line {number} does not begin with a time, as NeuroScope's do"
            ) from None
    stated = Clock("ms", is_convention=True)
    return ArrayTable(list(map(np.array, columns.values())), list(columns), stated)


def _is_table(array: Any) -> bool:
    if not isinstance(array, np.ndarray) or array.dtype.names:
        return isinstance(array, np.ndarray) and array.ndim == 1
    return array.dtype.kind in "iuf" and array.ndim == 2 and array.shape[1] >= 2


def _of_array(array: np.ndarray, stated: Clock, options: Options) -> Table:
    """Unless the caller names columns, two long rows are the starts and the stops."""
    if array.shape == (2,) and not array.dtype.names:
        array = array[None]
    if not _is_table(array):
        raise ReadError(f"it holds an array of shape {array.shape}, not starts and stops")
    is_turned = array.ndim == 2 and len(array) == 2 < array.shape[1]
    return arrays.table_of(array.T if is_turned and options.start_column is None else array, stated)


def _of_variables(variables: Mapping[str, Any], path: Path, options: Options) -> Table:
    """A matrix, or the vectors of one struct among which one is named as a start."""
    found: dict[str, Any] = {}
    asked = options.column_names()
    for parent, fields in arrays.structs_of(variables).items():
        plain = {name: cells.unwrapped(array) for name, array in fields.items()}
        vectors = {name: array.ravel() for name, array in plain.items() if is_vector(array)}
        for name, array in fields.items():
            key = f"{parent}.{name}" if parent else name
            if name in vectors and (name in asked or (bound_of(name) or [""])[0] == "start"):
                found.setdefault(parent or "vectors", ArrayTable([*vectors.values()], [*vectors]))
            # A single row among other variables is as likely a setting, such as a band's edges.
            elif _is_table(array) and (len(array) > 1 or options.variable or len(variables) == 1):
                found[key] = array
    # CellExplorer and buzcode keep each event's start and stop in this field, in seconds.
    stamps = [key for key in variables if re.fullmatch(r"\w+\.timestamps", key)]
    stamps = stamps if path.name.endswith(".events.mat") else []
    if len(stamps) == 1 and options.variable in (None, stamps[0], stamps[0].partition(".")[0]):
        name, found, stated = stamps[0], dict(variables), SECONDS_BY_CONVENTION
    elif not found:
        raise ReadError(
            f"none of {listing(variables)} is a table of starts and stops; start_column= and "
            "stop_column= can name two vectors"
        )
    else:
        name = options.pick(list(found), "table of starts and stops")
        stated = Clock(unit_in(name))
    if isinstance(found[name], Table):
        return found[name]
    options.note([name], intervals=[0])
    return _of_array(found[name], stated, options)


def table_in(path: Path, options: Options) -> Table:
    """The one table that may hold intervals."""
    suffix = path.suffix.lower()
    refuse_foreign(path)
    if _NEUROSCOPE.fullmatch(path.name):
        return _of_neuroscope(path, options)
    if suffix == ".nwb":
        return nwb.interval_table(path, options)
    if suffix == ".mat":
        return _of_variables(matlab.variables_in(path), path, options)
    if suffix not in (".npy", ".npz"):
        return TextTable(read_text(path, options.encoding), options, bound_of)
    content = npy.load(path)
    if isinstance(content, dict):
        saved = {name: array for name, array in content.items() if array is not None}
        if str(np.ravel(saved.get("type", ""))[0]) == "IntervalSet":  # pynapple's
            return ArrayTable([saved["start"], saved["end"]], ["start", "end"], Clock("s"))
        return _of_variables(saved, path, options)
    stated = SECONDS_BY_CONVENTION if _ALF.fullmatch(path.name) else Clock()
    return _of_array(content, stated, options)
