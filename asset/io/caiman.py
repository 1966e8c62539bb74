"""The ``.hdf5`` files in which CaImAn saves a fitted model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.io import frames
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source
from asset.spikes.labels import ACCEPTED, REJECTED, UNSORTED

#: Deconvolved activity, denoised traces, and their ratio to the baseline.
_TRACES = "S", "C", "F_dff"


def is_result(file: Any) -> bool:
    """Whether an open HDF5 file is one."""
    return "estimates/C" in file or "estimates/S" in file


def _array(group: Any, name: str) -> np.ndarray | None:
    """CaImAn writes the text "NoneType" for what it has not computed."""
    item: Any = group.get(name)
    return np.asarray(item[()]) if hasattr(item, "dtype") and item.dtype.kind in "iuf" else None


def _labels(estimates: Any, count: int) -> list[str]:
    """What a curator chose in CaImAn's window goes before its own evaluation."""
    is_evaluated = _array(estimates, "idx_components") is not None
    labels = np.full(count, REJECTED if is_evaluated else UNSORTED, object)
    lists = {"idx_components": ACCEPTED, "accepted_list": ACCEPTED, "rejected_list": REJECTED}
    for name, label in lists.items():
        if (listed := _array(estimates, name)) is not None:
            if ((listed < 0) | (listed >= count)).any():
                raise ReadError(f"its {name} names other components than its {count}")
            labels[listed.astype(np.int64)] = label
    return labels.tolist()


def read(path: Path, options: Options) -> Source:
    """The deconvolved activity of the components, or the traces that ``variable`` names."""
    h5py = require("h5py", "io", "Reading CaImAn's results")
    with reading_as("CaImAn's results"), h5py.File(path, "r") as file:
        estimates = file["estimates"]
        present = [name for name in _TRACES if getattr(estimates.get(name), "ndim", 0) == 2]
        if options.variable is None and "S" not in present:
            raise ReadError(
                "it holds no deconvolved activity, estimates.S: run CaImAn's deconvolution, or "
                "read the traces with variable='C'"
            )
        name = options.pick(present, "traces") if options.variable else "S"
        activity, rate = estimates[name][()], _array(file, "params/data/fr")
        labels = _labels(estimates, len(activity))
    record = frames.of_matrix(activity, "rows", options, None if rate is None else rate.item())
    return Source([replace(record, labels=labels)])
