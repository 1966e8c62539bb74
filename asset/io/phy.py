"""The folders that Kilosort writes and Phy curates."""

import ast
import csv
import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asset.core.wording import listing
from asset.io import folders
from asset.io.clock import SAMPLES, Clock
from asset.io.errors import ReadError, naming
from asset.io.npy import load_spike_vectors
from asset.io.options import Options
from asset.io.source import Source
from asset.io.table import from_clusters, whole
from asset.io.text import read_text
from asset.spikes.labels import NOT_NEURONS, UNSORTED, curation_labels, holds_labels
from asset.spikes.record import SpikeRecord
from asset.spikes.units import positive_hertz

MARKER = "spike_times.npy"
# Kilosort fills cluster_group.tsv with its own labels, under the heading KSLabel. Phy replaces
# them with the curator's, under the heading group, and sums everything up in cluster_info.tsv.
_CURATED = ("cluster_group.tsv", "cluster_groups.csv", "cluster_info.tsv")
_FILES_BY_COLUMN = {
    "group": _CURATED,
    "quality": ("cluster_quality.tsv",),
    "kslabel": ("cluster_KSLabel.tsv", *_CURATED),
}
_ANY_VERDICT = re.compile(rb"(?i)\b(noise|good|mua|sua)\b")


def _stated_rate(folder: Path) -> float | None:
    """Only the line that sets the rate is parsed: Windows paths often make the rest invalid."""
    if not (folder / "params.py").is_file():
        return None
    text = (folder / "params.py").read_text("utf-8-sig", errors="replace")
    values = re.findall(r"(?im)^sample_rate\s*=(.*)$", text)
    if not values:
        return None
    try:
        return positive_hertz(ast.literal_eval(values[-1].strip()), "sample_rate")
    except (ValueError, SyntaxError, TypeError):
        raise ReadError(
            f"sample_rate in params.py is {values[-1].strip()[:40]!r}, not a positive number, "
            "and that file is never run: give sampling_rate="
        ) from None


def _read_column(path: Path, column: str, encoding: str | None) -> dict[Any, str] | None:
    """The filled cells of a column by cluster, or None if the table has no such column."""
    lines = [line for line in read_text(path, encoding).split("\n") if line.strip()]
    separator = next((mark for mark in "\t;," if mark in lines[0]), " ")
    header, *rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    names = [name.strip().lower() for name in header]
    ids = [names.index(name) for name in ("cluster_id", "id") if name in names]
    if not ids or not ({column, *_FILES_BY_COLUMN} & set(names) or path.name == "cluster_info.tsv"):
        raise ReadError(f"its first line must name cluster_id and {column}, not {listing(header)}")
    if column not in names:
        return None
    values = {}
    for row in rows:
        cells = [cell.strip() for cell in row] + [""] * len(names)
        if value := cells[names.index(column)]:
            if (cluster := whole(cells[ids[0]])) is None:
                raise ReadError(f"{cells[ids[0]][:40]!r} is not the number of a cluster")
            values[cluster] = value
    return values


def _column(folder: Path, files: Sequence[str], column: str, options: Options) -> dict[Any, str]:
    """From the first of these tables that has it. The others are not opened."""
    for name in files:
        if (folder / name).is_file():
            with naming(name):
                if (values := _read_column(folder / name, column, options.encoding)) is not None:
                    return values
    return {}


def _automatic_verdicts(folder: Path, options: Options) -> dict[str, dict[Any, str]]:
    """Phy shows any ``cluster_<name>.tsv``, which is how Bombcell and others hand theirs on."""
    known, found = {name for files in _FILES_BY_COLUMN.values() for name in files}, {}
    for file in sorted(folder.glob("cluster_*.tsv")):
        if file.name not in known and _ANY_VERDICT.search(file.read_bytes().replace(b"\0", b"")):
            name = file.stem.removeprefix("cluster_")
            found[name] = _column(folder, [file.name], name.lower(), options)
    return found


def cluster_labels(folder: Path, clusters: Sequence[Hashable], options: Options) -> list[str]:
    """The curator's labels if there are any, or else a classifier's, or else the sorter's.

    What a classifier calls noise is noise, unless the curator has labelled that cluster.
    """

    def labels_of(columns: dict[str, dict[Any, str]]) -> list[str]:
        listed = {name: [each.get(c, "") for c in clusters] for name, each in columns.items()}
        return curation_labels(listed, len(clusters))

    automatic = _automatic_verdicts(folder, options)
    for column, files in _FILES_BY_COLUMN.items():
        values = _column(folder, files, column, options)
        if not holds_labels("label", values.values()):
            continue
        if column == "kslabel":
            return labels_of(automatic | {column: values})
        return [
            other if label == UNSORTED and other in NOT_NEURONS else label
            for label, other in zip(labels_of({"label": values}), labels_of(automatic), strict=True)
        ]
    return labels_of(automatic)


def _with_exported_ids(record: SpikeRecord, folder: Path, options: Options) -> SpikeRecord:
    """SpikeInterface numbers its units anew for Phy, which in turn numbers each merge or split."""
    names = _column(folder, ["cluster_si_unit_ids.tsv"], "si_unit_id", options)
    if not names:
        return record
    is_numbers = None not in map(whole, names.values())
    known = {cluster: whole(name) if is_numbers else name for cluster, name in names.items()}
    return replace(record, ids=[known.get(cluster, f"phy{cluster}") for cluster in record.ids])


def read(path: Path, options: Options) -> Source:
    """The curated clusters, or Kilosort's templates where there are none."""
    folder = folders.only(folders.holding(path, MARKER), path, MARKER)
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
    samples, clusters = load_spike_vectors(folder / MARKER, cluster_file)
    if samples.dtype.kind == "f" and options.clock.unit:  # some pipelines store seconds here
        stated = Clock(None, stated.rate)
    record = from_clusters(options.clock.seconds(samples, stated), clusters)
    record = replace(record, labels=cluster_labels(folder, record.ids, options))
    return Source([_with_exported_ids(record, folder, options)])
