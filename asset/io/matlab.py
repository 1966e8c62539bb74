"""MATLAB's ``.mat`` files, of every version."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.io import neo_formats
from asset.io.arrays import from_variables
from asset.io.contents import Contents
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options

_NUMERIC = {"double", "single", *(f"{sign}int{8 << n}" for sign in ("", "u") for n in range(4))}


def _flatten(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays that SciPy read, with the fields of structs as ``struct.field``."""
    if not isinstance(value, np.ndarray) or type(value).__name__ == "MatlabOpaque":
        return
    if value.dtype.names:
        for field in value.dtype.names:
            content = value[field].item() if value.size == 1 else value[field]
            yield from _flatten(f"{name}.{field}", content)
    elif value.dtype == object and all(
        isinstance(cell, np.ndarray) and cell.dtype.kind == "U" and cell.size == 1
        for cell in value.flat
    ):
        yield name, np.array([cell.item() for cell in value.flat])
    else:
        yield name, value


def _hdf5_array(node: Any) -> np.ndarray | None:
    """Version 7.3 stores arrays transposed, empty ones as their shape, and cells as references."""
    kind = np.bytes_(node.attrs.get("MATLAB_class", b"")).decode()
    if node.attrs.get("MATLAB_empty"):
        return np.empty(0)
    if kind in _NUMERIC and hasattr(node, "shape"):
        return node[()].T
    if kind != "cell":
        return None
    references = node[()].T
    cells = np.empty(references.shape, object)
    for place, reference in np.ndenumerate(references):
        cells[place] = _hdf5_array(node.file[reference])
    return cells


def _hdf5_variables(path: Path) -> dict[str, np.ndarray]:
    variables = {}

    def visit(name: str, node: Any) -> None:
        if not name.startswith("#") and (array := _hdf5_array(node)) is not None:
            variables[name.replace("/", ".")] = array

    with require("h5py", "io", "Reading MATLAB 7.3 files").File(path, "r") as file:
        file.visititems(visit)
    return variables


def read(path: Path, options: Options) -> Contents:
    """A table, two vectors, a cell array of trains, or a block that Neo wrote."""
    import scipy.io

    with reading_as("a MATLAB file"), path.open("rb") as file:
        if scipy.io.matlab.matfile_version(file)[0] == 2:
            variables = _hdf5_variables(path)
        else:
            content = scipy.io.loadmat(file)
            named = [(name, value) for name, value in content.items() if not name.startswith("__")]
            variables = dict(pair for name, value in named for pair in _flatten(name, value))
    if any(name.startswith("block.segments") for name in variables):
        return neo_formats.read(path, dataclasses.replace(options, format="NeoMatlabIO"))
    if not variables:
        raise ReadError("it holds no plain array; save a MATLAB table with table2array")
    return from_variables(variables, options)
