"""The public recordings with known sequences, from the folder that ``ASSET_TEST_DATA`` names."""

import os
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import quantities as pq
from scipy import io

import asset


class Track(NamedTuple):
    spikes: asset.Recording
    #: For each running direction that is known, the start and stop of its laps in seconds.
    laps: list[np.ndarray]
    #: For each id, its rate in each place along the first direction, if that is known.
    fields: dict[int, np.ndarray]
    #: Times, and the animal's place along the track in the camera's pixels, if that is known.
    position: tuple[pq.Quantity, np.ndarray] | None = None

    @property
    def peaks(self) -> dict[int, int]:
        return {key: int(rates.argmax()) for key, rates in self.fields.items()}


def data_folder(name: str) -> Path:
    return Path(os.environ["ASSET_TEST_DATA"], name)


def songbird() -> asset.Recording:
    return asset.read_spikes(data_folder("songbird") / "songbird_spikes.txt", time_unit="s")


def linear_track() -> Track:
    folder = data_folder("linear_track")
    tetrodes = io.loadmat(folder / "spikes.mat", squeeze_me=True, struct_as_record=False)["spikes"]
    cells = [cell for tetrode in tetrodes for cell in np.atleast_1d(tetrode)]
    trains = [np.atleast_1d(cell.time) for cell in cells if np.size(getattr(cell, "time", ()))]
    _, records = (
        (folder / "trajectory.videoPositionTracking").read_bytes().split(b"<End settings>\n")
    )
    frames = np.frombuffer(records, [("sample", "<u4"), ("x", "<u2"), ("others", "<u2", 3)])
    times, x = frames["sample"] / 30_000, frames["x"]
    # A lap leads from the last frame at one end of the track to the first at the other.
    at_end = np.flatnonzero(((x < 170) | (x > 440)) & (times > 4425) & (times < 5375))
    is_right = x[at_end] > 440
    turns = np.flatnonzero(np.diff(is_right))
    laps = times[np.column_stack([at_end[turns], at_end[turns + 1]])]
    spikes = asset.Recording({k: train * pq.s for k, train in enumerate(trains)})
    return Track(spikes, [laps[~is_right[turns]], laps[is_right[turns]]], {}, (times * pq.s, x))


def achilles() -> Track:
    """Needs ``rdata``, and three files of the repository ``kismarci/decoder`` in ``achilles``."""
    import rdata

    def read(file: str, name: str) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(rdata.read_rda(data_folder("achilles") / f"{file}.RData")[name])

    times, ids = read("sptpopR", "spt.pop").T
    laps = 18079.5 + 0.0256 * (read("irunsup", "irunsup") - 1)
    fields = dict(enumerate(read("ratemaps_active", "ratemaps.left").T, 1))
    return Track(asset.Recording.from_arrays(times * pq.s, ids), [laps], fields)


def laps_of(motif: Any, laps: np.ndarray) -> int:
    """How many of the laps hold the middle of one of its forward occurrences, within a second."""
    middles = (motif.onsets + motif.stops).magnitude[motif.speeds > 0, None] / 2
    return int(((middles > laps[:, 0] - 1) & (middles < laps[:, 1] + 1)).any(axis=0).sum())
