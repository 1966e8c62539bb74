"""MATLAB's ``.mat`` files, of every version."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.io import neo_formats, suite2p
from asset.io.arrays import from_variables
from asset.io.clock import IN_SECONDS
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source
from asset.spikes.activity import is_sparse

_INDEXED = re.compile(r"(\w+)((?:\{\d+\})+)")


def _is_struct(value: Any) -> bool:
    return isinstance(value, np.ndarray) and bool(value.dtype.names)


def _field_names(value: Any) -> dict[str, None]:
    """Those of a struct, or of all structs in nested cells."""
    if _is_struct(value):
        return dict.fromkeys(value.dtype.names)
    is_cell = isinstance(value, np.ndarray) and value.dtype == object
    return {name: None for cell in value.flat for name in _field_names(cell)} if is_cell else {}


def _field(value: Any, name: str) -> Any:
    """Cells of structs, with each struct replaced by one of its fields."""
    if _is_struct(value) and name in value.dtype.names:
        return value[name].item() if value.size == 1 else value[name]
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return np.empty(0)
    parts = (_field(cell, name) for cell in value.flat)
    return np.fromiter(parts, object, value.size).reshape(value.shape)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays in a variable, with the fields of structs and tables as ``struct.field``."""
    if hasattr(value, "columns"):  # mat-io gives a table as a DataFrame
        for column in value.columns:
            array = value[column].to_numpy()
            is_text = array.dtype == object and not any(isinstance(v, np.ndarray) for v in array)
            yield from _flatten(f"{name}.{column}", array.astype(str) if is_text else array)
    elif is_sparse(value):
        yield name, value
    elif not isinstance(value, np.ndarray):
        return
    elif fields := _field_names(value):
        for field in fields:
            yield from _flatten(f"{name}.{field}", _field(value, field))
    elif value.dtype.kind == "T":
        yield name, np.array(value.tolist(), str)
    elif value.dtype == object and all(
        isinstance(cell, np.ndarray) and cell.dtype.kind in "UT" and cell.size <= 1
        for cell in value.flat
    ):
        yield name, np.array([cell.item() if cell.size else "" for cell in value.flat], str)
    else:
        yield name, value


def import_matio() -> ModuleType:
    """Importing mat-io turns on pandas' new strings for the whole process, so that is undone."""
    purpose = "Reading this MATLAB file"
    future = require("pandas", "io", purpose).options.future
    # pandas 3 warns whenever the option is touched, since it is to be removed.
    with warnings.catch_warnings(action="ignore"):
        before = getattr(future, "infer_string", None)
        try:
            return require("matio", "io", purpose)
        finally:
            if before is not None:
                future.infer_string = before


def _load(path: Path) -> dict[str, Any]:
    """SciPy reads neither version 7.3 nor tables and strings, which are objects."""
    import scipy.io

    with path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] < 2:
            with warnings.catch_warnings(action="ignore", category=scipy.io.matlab.MatReadWarning):
                content = scipy.io.loadmat(file)
            if "__function_workspace__" not in content:  # where MATLAB keeps objects
                return content
    return import_matio().load_from_mat(str(path))


def _indexed(content: dict[str, Any], name: str, indices: str) -> Any:
    value = content.get(name)
    for index in map(int, re.findall(r"\d+", indices)):
        if (
            not isinstance(value, np.ndarray)
            or value.dtype != object
            or not 0 < index <= value.size
        ):
            raise ReadError(f"it holds no cell {name}{indices}")
        value = value.ravel("F")[index - 1]
    return value


def _content(path: Path) -> dict[str, Any]:
    with reading_as("a MATLAB file"):
        return {name: value for name, value in _load(path).items() if name[:2] != "__"}


def _variables(content: dict[str, Any]) -> dict[str, Any]:
    return dict(pair for name, value in content.items() for pair in _flatten(name, value))


def variables_in(path: Path) -> dict[str, Any]:
    """Every array in the file, with the fields of structs and tables as ``struct.field``."""
    return _variables(_content(path))


def read(path: Path, options: Options) -> Source:
    """A table, two vectors, cells or structs of trains, a matrix, or a block that Neo wrote."""
    content = _content(path)
    if "segments" in _field_names(content.get("block")):
        options.format = "NeoMatlabIO"
        return neo_formats.read(path, options)
    if match := _INDEXED.fullmatch(options.given.get("variable", "")):
        content = {match[0]: _indexed(content, match[1], match[2])}
    if {"spks", "iscell"} <= content.keys() and options.variable not in content.keys() - {"spks"}:
        rate = _field(content.get("ops"), "fs")
        stated = float(rate.item()) if rate.size == 1 else None
        plane = content["spks"], content["iscell"], stated
        return Source([suite2p.from_matlab(path, *plane, options)])
    clock = IN_SECONDS if path.name.endswith(".cellinfo.mat") else None  # CellExplorer's
    return Source([from_variables(_variables(content), options, 1, clock)])
