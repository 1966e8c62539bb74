"""NumPy's ``.npy`` and ``.npz`` files, and what SciPy, pynapple and SpikeInterface save in them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from asset.core.wording import warn
from asset.io import arrays, sortings
from asset.io.clock import IN_SECONDS
from asset.io.errors import ReadError
from asset.io.npy import PICKLED, load, stored_bytes
from asset.io.options import Options
from asset.io.source import Source
from asset.io.table import from_ids
from asset.spikes import libraries
from asset.spikes.labels import NOT_NEURONS
from asset.spikes.record import SpikeRecord

_PICKLED_LABELS = (
    "its metadata label some units as noise, but are a pickle, which can run code and so is not "
    "opened: load it with pynapple and pass that to detect"
)


def _names_noise(stored: bytes) -> bool:
    """NumPy stores text with three zero bytes after each letter. "noise_level" is no label."""
    pattern = f"(?i)(?<!_)({'|'.join(NOT_NEURONS)})(?!_)"
    return bool(re.search(pattern.encode(), stored.replace(b"\0", b"")))


def _from_pynapple(kind: str, saved: dict[str, np.ndarray], options: Options) -> SpikeRecord:
    """pynapple's own loader would unpickle the metadata."""
    times = options.clock.seconds(saved["t"], IN_SECONDS)
    epochs = np.column_stack([saved["start"], saved["end"]])
    if kind == "TsdFrame":
        if "columns" not in saved:
            warn("The names of its columns are pickled and stay shut, so the units count from 0")
        ids = saved.get("columns", range(saved["d"].shape[1]))
        return libraries.from_timed_frames(times, saved["d"], ids, epochs, options.threshold)
    if kind != "TsGroup":
        raise ReadError(f"it holds a pynapple {kind}, not a TsGroup of units or a TsdFrame")
    record = from_ids(times, saved["index"], saved.get("keys"))
    return replace(record, timing=libraries.timing_of_epochs(epochs))


def read(path: Path, options: Options) -> Source:
    """One array, named arrays of ids and times, or a saved object."""
    content = load(path)
    if not isinstance(content, dict):
        return Source([arrays.from_array(content, "", options)])
    saved = {name: array for name, array in content.items() if array is not None}
    if saved.keys() >= sortings.NPZ_KEYS:
        return Source(sortings.from_npz(saved, options))
    if {"type", "t", "start", "end"} <= saved.keys():
        record = _from_pynapple(str(saved["type"].item()), saved, options)
        has_noise = "_metadata" in content and _names_noise(stored_bytes(path, "_metadata"))
        return Source([record], hidden_noise=_PICKLED_LABELS if has_noise else None)
    if {"format", "shape", "data"} <= saved.keys():
        import scipy.sparse

        return Source([arrays.from_array(scipy.sparse.load_npz(path), "", options)])
    try:
        return Source([arrays.from_variables(saved, options)])
    except ReadError as error:
        if pickled := content.keys() - saved.keys():
            raise ReadError(f"{error}. Its array {min(pickled)!r} {PICKLED}") from None
        raise
