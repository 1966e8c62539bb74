"""The activity of regions of interest in an NWB file."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from asset.io import frames
from asset.io.clock import IN_SECONDS
from asset.io.errors import ReadError, naming
from asset.io.options import Options
from asset.io.source import side_by_side
from asset.spikes.activity import frame_step, from_activity
from asset.spikes.labels import ACCEPTED, REJECTED, UNSORTED
from asset.spikes.record import SpikeRecord


def series_in(file: Any) -> dict[str, list[Any]]:
    """Each series of regions by its path. suite2p's planes are one, under their container's."""
    found: dict[str, list[Any]] = {}
    for module in file.processing.values():
        for item in module.data_interfaces.values():
            path = f"{module.name}/{item.name}"
            if hasattr(item, "rois") and hasattr(item, "data"):
                found[path] = [item]
            for name, series in getattr(item, "roi_response_series", {}).items():
                key = path if re.fullmatch(r"plane\d+", name) else f"{path}/{name}"
                found.setdefault(key, []).append(series)
    return found


def _labels(regions: Any) -> np.ndarray:
    """From suite2p's ``iscell``, or from CaImAn's ``keep`` and what a curator chose after that."""
    flags = {
        name.lower(): np.asarray(regions[name].data[:]).reshape(len(regions), -1)[:, 0] > 0
        for name in regions.colnames
        if name.lower() in ("iscell", "keep", ACCEPTED, REJECTED)
    }
    labels = np.full(len(regions), UNSORTED, object)
    for name in flags.keys() & {"iscell", "keep"}:
        labels[:] = np.where(flags[name], ACCEPTED, REJECTED)
    if flags.keys() == {ACCEPTED} and flags[ACCEPTED].any():
        labels[:] = REJECTED
    for name in (ACCEPTED, REJECTED):
        labels[flags.get(name, [])] = name
    return labels


def _record(series: Any, options: Options) -> SpikeRecord:
    regions, rows = series.rois.table, np.asarray(series.rois.data[:])
    values = series.get_data_in_units()
    values = values.reshape(len(values), -1)
    # The standard has a row for each frame. Early versions of suite2p wrote one for each region.
    if len(rows) not in values.shape:
        raise ReadError(f"{series.name} has {len(rows)} regions, but data of shape {values.shape}")
    values = values.T if values.shape[1] == len(rows) else values
    if series.timestamps is None:
        rate = frames.rate_of(options, series.rate)
        times = series.starting_time + np.arange(values.shape[1]) / rate
    else:
        times = options.clock.seconds(np.asarray(series.timestamps[:], np.float64), IN_SECONDS)
    if len(times) != values.shape[1]:
        raise ReadError(f"{series.name} has {values.shape[1]} frames, but {len(times)} timestamps")
    ids = np.asarray(regions.id.data[:])[rows].tolist()
    with naming(series.name):
        record = from_activity(values, times, frame_step(times), ids, options.threshold)
    return replace(record, labels=_labels(regions)[rows].tolist())


def record_of(found: dict[str, list[Any]], options: Options) -> SpikeRecord:
    """The series that ``variable`` names, the only one, or the only one that is deconvolved."""
    deconvolved = [path for path in found if "deconvolved" in path.lower()]
    names = deconvolved if len(deconvolved) == 1 and options.variable is None else list(found)
    name = options.pick(names, "series of regions")
    options.note([name], activity=[0])
    planes = sorted(found[name], key=lambda series: (len(series.name), series.name))
    return side_by_side({series.name: _record(series, options) for series in planes})
