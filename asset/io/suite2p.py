"""The deconvolved activity in a suite2p folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from asset.core.wording import listing
from asset.io import folders, frames
from asset.io.errors import ReadError
from asset.io.npy import load_array
from asset.io.options import Options
from asset.io.source import Source, side_by_side
from asset.spikes.labels import NOISE
from asset.spikes.record import SpikeRecord

ACTIVITY, VERDICTS = "spks.npy", "iscell.npy"
_COMBINED, _PLANES = "combined", "planes"


def _with_activity(found: list[Path]) -> list[Path]:
    """In the order in which suite2p joins them: plane2 before plane10."""
    found = [folder for folder in found if (folder / ACTIVITY).is_file()]
    return sorted(found, key=lambda folder: (len(folder.name), folder))


def _planes_beside(folder: Path) -> list[Path]:
    return _with_activity([file.parent for file in folder.parent.glob(f"plane*/{VERDICTS}")])


def planes(path: Path) -> list[Path]:
    """The folders with activity. suite2p's window may make a ``combined`` with only verdicts."""
    found = folders.holding(path.absolute(), VERDICTS, 2 * path.is_dir())
    is_combined = [folder.name for folder in found] == [_COMBINED]
    return _with_activity(found) or (_planes_beside(found[0]) if is_combined else [])


def _are_cells(verdicts: np.ndarray) -> np.ndarray:
    if verdicts.ndim != 2 or not verdicts.shape[1]:
        raise ReadError(f"its iscell has shape {verdicts.shape}, not a row for each region")
    return verdicts[:, 0] > 0


def _versions(folder: Path) -> dict[str, np.ndarray]:
    """A folder's own verdicts, and those that the other view of the same regions has."""
    own, beside = _are_cells(load_array(folder / VERDICTS)), _planes_beside(folder)
    joined = folder.parent / _COMBINED / VERDICTS
    if not joined.is_file() or not beside or folder not in (*beside, joined.parent):
        return {VERDICTS: own}
    parts = [_are_cells(load_array(plane / VERDICTS)) for plane in beside]
    if folder == joined.parent:
        return {_COMBINED: own, _PLANES: np.concatenate(parts)}
    first, combined = sum(map(len, parts[: beside.index(folder)])), _are_cells(load_array(joined))
    is_fitting = len(combined) == sum(map(len, parts))
    return {_COMBINED: combined[first : first + len(own) if is_fitting else 0], _PLANES: own}


def _labels(versions: dict[str, np.ndarray], count: int, options: Options) -> list[str]:
    """suite2p saves a curator's verdicts only where its window was opened, and states no date."""
    first, *others = versions.values()
    if options.variable not in (None, "spks"):
        first = versions[options.pick(list(versions), "verdicts")]
    elif not all(np.array_equal(first, other) for other in others):
        raise ReadError(
            f"iscell differs between {listing(versions)}, so one of them is out of date: "
            "name the one that was curated last with variable="
        )
    if len(first) != count:
        raise ReadError(
            f"it has {count} regions, which that iscell does not fit: give the folder in which "
            "it was curated"
        )
    return ["cell" if is_cell else NOISE for is_cell in first]


def from_matlab(
    path: Path, activity: np.ndarray, verdicts: np.ndarray, rate: float | None, options: Options
) -> SpikeRecord:
    """``Fall.mat`` is written only on request, but ``iscell.npy`` at each of a curator's clicks."""
    versions = {path.name: _are_cells(verdicts)}
    if (path.parent / VERDICTS).is_file():
        versions |= _versions(path.absolute().parent)
    labels = _labels(versions, len(activity), options)
    return replace(frames.of_matrix(activity, "rows", options, rate), labels=labels)


def _plane(folder: Path, options: Options) -> SpikeRecord:
    activity = load_array(folder / ACTIVITY)
    labels = _labels(_versions(folder), len(activity), options)
    return replace(frames.of_matrix(activity, "rows", options), labels=labels)


def read(path: Path, options: Options) -> Source:
    """One plane, or all planes of one run."""
    found, missing = planes(path), f"{ACTIVITY} and {VERDICTS}"
    folders.only(sorted({folder.parent for folder in found}), path.absolute(), missing)
    if options.clock.rate is None:
        raise ReadError(
            "suite2p keeps the frame rate in a pickle, which can run code and so is not opened: "
            "give the frames per second of one plane with sampling_rate="
        )
    # It holds the regions of all planes once more.
    combined = [folder for folder in found if folder.name == _COMBINED]
    separate = [folder for folder in found if folder.name != _COMBINED]
    found = (
        separate or combined if options.given.get("variable") == _PLANES else combined or separate
    )
    return Source([side_by_side({folder.name: _plane(folder, options) for folder in found})])
