"""Loading NumPy's files. Pickles can run code, so they stay shut."""

import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from asset.io.errors import ReadError, naming, reading_as

PICKLED = "holds pickled objects, which can run code: save plain arrays instead"


def _unless_pickled(read: Callable[[], Any]) -> Any:
    try:
        return read()
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return None


def load(path: Path) -> Any:
    """One array, or a dictionary of them, with None for any that is no plain array."""
    with reading_as("a NumPy file"), path.open("rb") as file:
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise ReadError("it is not a NumPy file")
        file.seek(0)
        content = _unless_pickled(partial(np.load, file, allow_pickle=False))
        if content is None:
            raise ReadError(f"it {PICKLED}")
        if isinstance(content, np.ndarray):
            return content
        members = {name: _unless_pickled(partial(content.get, name)) for name in content}
        return {name: v for name, v in members.items() if not isinstance(v, bytes)}


def stored_bytes(path: Path, member: str) -> bytes:
    """A member of an ``.npz`` file, which can be searched without running it if it is a pickle."""
    with reading_as("a NumPy file"), zipfile.ZipFile(path) as archive:
        return archive.read(f"{member}.npy")


def load_array(path: Path) -> np.ndarray:
    """One of the files in a folder."""
    with naming(path.name):
        if not path.is_file():
            raise ReadError("it is missing")
        if not isinstance(array := load(path), np.ndarray):
            raise ReadError("it holds several arrays")
    return array


def load_spike_vectors(times: Path, clusters: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each spike's time and cluster. Kilosort 1 to 3 write columns, and Kilosort 4 flat arrays."""
    first, second = load_array(times), load_array(clusters)
    for path, array in ((times, first), (clusters, second)):
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise ReadError(f"{path.name}: it does not hold one number for each spike")
    if len(first) != len(second):
        raise ReadError(
            f"{times.name} has {len(first)} spikes, but {clusters.name} has {len(second)}"
        )
    return first.ravel(), second.ravel()
