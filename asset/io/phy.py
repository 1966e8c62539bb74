"""The folders that Kilosort writes and Phy curates."""

import ast
import csv
import re
from pathlib import Path
from typing import Any

import numpy as np

from asset.io.arrays import load
from asset.io.clock import SAMPLES, Clock, hertz
from asset.io.contents import Contents
from asset.io.errors import ReadError, listing, naming
from asset.io.options import Options
from asset.io.table import Labels, as_integers, grouped, whole
from asset.io.text import read_text

MARKER = "spike_times.npy"
# From the least to the most authoritative. Kilosort fills cluster_group.tsv with its own labels,
# and Phy replaces them with the curator's.
_LABEL_FILES = (
    "cluster_KSLabel.tsv",
    "cluster_info.tsv",
    "cluster_groups.csv",
    "cluster_group.tsv",
)


def sorter_folders(path: Path) -> list[Path]:
    """The folder itself if it holds a sorting, or else its subfolders that do."""
    if (path / MARKER).is_file():
        return [path]
    return sorted(file.parent for file in path.glob(f"*/{MARKER}"))


def _stated_rate(folder: Path) -> float | None:
    """Only the line that sets the rate is parsed: Windows paths often make the rest invalid."""
    if not (folder / "params.py").is_file():
        return None
    text = (folder / "params.py").read_text("utf-8-sig", errors="replace")
    values = re.findall(r"(?im)^sample_rate\s*=(.*)$", text)
    if not values:
        return None
    try:
        return hertz(ast.literal_eval(values[-1].strip()), "sample_rate")
    except (ValueError, SyntaxError, TypeError):
        raise ReadError(
            f"sample_rate in params.py is {values[-1].strip()[:40]!r}, not a positive number, "
            "and that file is never run: give sampling_rate="
        ) from None


def _read_labels(path: Path) -> dict[int, str]:
    lines = [line for line in read_text(path, None).split("\n") if line.strip()]
    separator = next((mark for mark in "\t;," if mark in lines[0]), " ")
    header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    names = [name.strip().lower() for name in header]
    ids = [names.index(name) for name in ("cluster_id", "id") if name in names]
    groups = [names.index(name) for name in ("group", "kslabel") if name in names]
    if not ids or not (groups or path.name == "cluster_info.tsv"):
        raise ReadError(f"its first line must name cluster_id and group, not {listing(header)}")
    labels = {}
    for row in rows:
        cells = [cell.strip() for cell in row] + [""] * len(names)
        if (cluster := whole(cells[ids[0]])) is None:
            if any(cells):
                raise ReadError(f"{cells[ids[0]][:40]!r} is not the number of a cluster")
        elif label := next((cells[group] for group in groups if cells[group]), None):
            labels[cluster] = label
    return labels


def _vector(path: Path) -> np.ndarray:
    """Kilosort 1 to 3 write columns, and Kilosort 4 flat arrays."""
    with naming(path.name):
        array = load(path)
        if not isinstance(array, np.ndarray) or array.shape[1:] not in ((), (1,)):
            raise ReadError("it does not hold one number for each spike")
    return array.ravel()


def read(path: Path, options: Options) -> Contents:
    """The curated clusters, or Kilosort's templates where there are none."""
    folders = sorter_folders(path if path.is_dir() else path.parent)
    if len(folders) != 1:
        inner = f"choose among {listing(f.name for f in folders)}" if folders else f"no {MARKER}"
        raise ReadError(f"it is not the folder of one sorting: {inner}")
    folder = folders[0]
    files = [folder / f"spike_{kind}.npy" for kind in ("clusters", "templates")]
    cluster_file = next((file for file in files if file.is_file()), None)
    if cluster_file is None:
        raise ReadError("it has neither spike_clusters.npy nor spike_templates.npy")
    try:
        stated = Clock(SAMPLES, _stated_rate(folder))
    except ReadError:
        if options.clock.rate is None:
            raise
        stated = Clock(SAMPLES)
    samples, clusters = _vector(folder / MARKER), _vector(cluster_file)
    if samples.dtype.kind == "f" and options.clock.unit:  # some pipelines store seconds here
        stated = Clock(None, stated.rate)
    if len(samples) != len(clusters):
        raise ReadError(
            f"{MARKER} has {len(samples)} spikes, but {cluster_file.name} has {len(clusters)}"
        )
    if not len(samples):
        raise ReadError("it holds no spikes")
    if (ids := as_integers(clusters)) is None:
        raise ReadError(f"{cluster_file.name} does not hold whole numbers")
    labels: dict[Any, str] = {}
    for name in _LABEL_FILES:
        if (folder / name).is_file():
            with naming(name):
                labels |= _read_labels(folder / name)
    everything = grouped(options.clock.seconds(samples, stated), Labels.from_integers(ids)).trains
    wanted = options.wanted([labels.get(cluster, "") for cluster in everything])
    kept = {unit: everything[unit] for unit, keep in zip(everything, wanted, strict=True) if keep}
    return Contents(kept)
