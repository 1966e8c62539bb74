"""The folder in which Minian saves each of its results as a Zarr store of xarray's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from asset.io import folders, frames
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source
from asset.io.zarr_arrays import open_group, values_of
from asset.spikes.activity import frame_step, from_activity
from asset.spikes.labels import REJECTED, UNSORTED

_ACTIVITY = "S.zarr"
_STORES = _ACTIVITY, "C.zarr"
#: What ``unit_labels`` holds for a cell that the curator discarded.
_DISCARDED = -1


def result_folders(path: Path) -> list[Path]:
    """The pipeline's working folder has such a store too, from before the curation."""
    if path.name in _STORES:
        return [path.parent]
    found = folders.holding(path, _ACTIVITY)
    return [folder for folder in found if folder.name != "minian_intermediate"] or found


def _curated(
    activity: np.ndarray, units: np.ndarray, merged: np.ndarray
) -> tuple[np.ndarray, list[int], list[str]]:
    """Cells with the same label are one, which is active whenever one of its parts is."""
    is_discarded = merged == _DISCARDED
    ids = np.unique(merged[~is_discarded]).tolist()
    kept = [activity[merged == unit].max(axis=0) for unit in ids]
    # The label of a merged cell may be the id of a discarded one.
    is_discarded &= ~np.isin(units, ids)
    labels = [UNSORTED] * len(ids) + [REJECTED] * int(is_discarded.sum())
    return np.array([*kept, *activity[is_discarded]]), ids + units[is_discarded].tolist(), labels


def read(path: Path, options: Options) -> Source:
    """The deconvolved activity ``S``, or the traces ``C`` if the path is theirs."""
    folder = folders.only(result_folders(path), path, _ACTIVITY)
    store = path if path.name in _STORES else folder / _ACTIVITY
    with reading_as("Minian's results"):
        group = open_group(store)
        axes = list(group[store.stem].attrs["_ARRAY_DIMENSIONS"])
        if sorted(axes) != ["frame", "unit_id"]:
            raise ReadError(f"{store.name} is not a matrix of unit_id by frame")
        activity, units, numbers = (values_of(group[n]) for n in (store.stem, "unit_id", "frame"))
        merged = values_of(group["unit_labels"]) if "unit_labels" in group else units
    activity, ids, labels = _curated(activity.T if axes[0] == "frame" else activity, units, merged)
    # Frames keep their numbers in the video, even if the pipeline took only some of them.
    times = numbers / frames.rate_of(options)
    record = from_activity(activity, times, frame_step(times), ids, options.threshold)
    return Source([replace(record, labels=labels)])
