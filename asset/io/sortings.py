"""The sortings that SpikeInterface saves. Its own loaders would unpickle their properties."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asset.io.clock import SAMPLES, Clock
from asset.io.errors import ReadError, reading_as
from asset.io.npy import load, load_array
from asset.io.options import Options
from asset.io.source import Source
from asset.io.table import from_ids
from asset.io.zarr_arrays import open_group, values_of
from asset.spikes.labels import curation_labels, holds_labels
from asset.spikes.record import SpikeRecord, Timing

NPZ_KEYS = {"unit_ids", "num_segment", "sampling_frequency"}
_INFO, _NPZ, _ZARR_IDS = "numpysorting_info.json", "sorting_cached.npz", "unit_ids"


def folder_of(path: Path) -> Path | None:
    """The folder of a saved sorting, which an analyzer has within its own."""
    for folder in (path, path / "sorting"):
        if any((folder / name).exists() for name in (_INFO, _NPZ, _ZARR_IDS)):
            return folder
    return None


def from_npz(saved: Mapping[str, np.ndarray], options: Options) -> list[SpikeRecord]:
    stated = Clock(SAMPLES, float(saved["sampling_frequency"].item()))
    with reading_as("a SpikeInterface sorting"):
        return [
            from_ids(
                options.clock.seconds(saved[f"spike_indexes_seg{segment}"], stated),
                saved[f"spike_labels_seg{segment}"],
                saved["unit_ids"],
                options.clock.frame(stated),
            )
            for segment in range(saved["num_segment"].item())
        ]


def _from_vector(
    segments: list[Any], ids: list[Any], rate: float, options: Options
) -> list[SpikeRecord]:
    """From each segment's part of the spike vector."""
    stated, records = Clock(SAMPLES, rate), []
    for spikes in segments:
        neurons = spikes["unit_index"].astype(np.int32)
        if ((neurons < 0) | (neurons >= len(ids))).any():
            raise ReadError("it has spikes of units that it does not list")
        times = options.clock.seconds(spikes["sample_index"], stated)
        records.append(
            SpikeRecord(ids, neurons, times, timing=Timing(frame=options.clock.frame(stated)))
        )
    return records


def _from_zarr(folder: Path, options: Options) -> tuple[list[SpikeRecord], dict[str, np.ndarray]]:
    root = open_group(folder)
    spikes = {name: values_of(root["spikes"][name]) for name in ("sample_index", "unit_index")}
    segments = [
        {name: values[first:stop] for name, values in spikes.items()}
        for first, stop in values_of(root["spikes"]["segment_slices"])
    ]
    ids, rate = values_of(root[_ZARR_IDS]).tolist(), root.attrs["sampling_frequency"]
    properties = root["properties"].arrays() if "properties" in root else ()
    return _from_vector(segments, ids, rate, options), {n: values_of(a) for n, a in properties}


def _properties(folder: Path) -> dict[str, np.ndarray]:
    """Those that are pickled are left out, unless they would say which units are noise."""
    found = {}
    for file in sorted(folder.glob("properties/*.npy")):
        try:
            found[file.stem] = load_array(file)
        except ReadError:
            if holds_labels(file.stem, ["unknown"]):
                raise
    return found


def read(path: Path, options: Options) -> Source:
    """A folder from ``sorting.save`` in any format, or that of a ``SortingAnalyzer``."""
    folder = folder_of(path)
    if folder is None:
        raise ReadError("it is not the folder of a SpikeInterface sorting")
    with reading_as("a SpikeInterface sorting"):
        if (folder / _INFO).is_file():
            info, spikes = (
                json.loads((folder / _INFO).read_bytes()),
                load_array(folder / "spikes.npy"),
            )
            parts = [spikes[spikes["segment_index"] == k] for k in range(info["num_segments"])]
            records = _from_vector(parts, info["unit_ids"], info["sampling_frequency"], options)
            properties = _properties(folder)
        elif (folder / _NPZ).is_file():
            records, properties = from_npz(load(folder / _NPZ), options), _properties(folder)
        else:
            records, properties = _from_zarr(folder, options)
        labels = curation_labels(properties, len(records[0].ids))
    return Source([replace(record, labels=labels) for record in records])
