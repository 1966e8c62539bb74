"""The sortings of the International Brain Laboratory, in its ALF convention."""

from dataclasses import replace
from pathlib import Path

from asset.core.wording import listing, warn
from asset.io import folders
from asset.io.clock import SECONDS_BY_CONVENTION
from asset.io.errors import ReadError
from asset.io.npy import load_spike_vectors
from asset.io.options import Options
from asset.io.phy import cluster_labels
from asset.io.source import Source
from asset.io.table import from_clusters

# An ALF name is object.attribute, and may have further parts, such as a UUID, before its suffix.
_TIMES, _CLUSTERS = "spikes.times.*npy", "spikes.clusters.*npy"
_REVISION = "#*#"
#: A session keeps its spikes as deep as ``alf/probe00/pykilosort/#revision#``.
_DEPTH = 4


def _unrevised(folder: Path) -> Path:
    return folder.parent if folder.match(_REVISION) else folder


def sorter_folders(path: Path) -> list[Path]:
    """Each sorting at any depth below a folder, or that of a file or a revision."""
    if path.is_file() or path.match(_REVISION):
        return [_unrevised(path.parent if path.is_file() else path)]
    files = (file for level in range(_DEPTH + 1) for file in path.glob("*/" * level + _TIMES))
    return sorted({_unrevised(file.parent) for file in files})


def _versions(folder: Path, path: Path) -> list[Path]:
    """The newest first, which is the last by name. A path within one leaves out those after it."""
    versions = [*sorted(folder.glob(_REVISION + "/"), reverse=True), folder]
    own = path.parent if path.is_file() else path if path.match(_REVISION) else versions[0]
    if newer := versions[: versions.index(own)]:
        warn(f"{path} has the later revision {listing(v.name for v in newer)}, which is not read")
    return versions[len(newer) :]


def _newest(versions: list[Path], pattern: str) -> Path:
    """A revision holds only the files that changed."""
    found = next((files for each in versions if (files := list(each.glob(pattern)))), [])
    if len(found) != 1:
        raise ReadError(f"it has {len(found)} files named {pattern.replace('*', '')}, not one")
    return found[0]


def read(path: Path, options: Options) -> Source:
    """The spikes of one probe."""
    path = path.resolve() if path.name in ("", "..") else path
    versions = _versions(folders.only(sorter_folders(path), path, "spikes.times.npy"), path)
    files = _newest(versions, _TIMES), _newest(versions, _CLUSTERS)
    times, clusters = load_spike_vectors(*files)
    record = from_clusters(options.clock.seconds(times, SECONDS_BY_CONVENTION), clusters)
    # Labels that are older than the clusters are those of other clusters.
    fitting = versions[: versions.index(files[1].parent) + 1]
    labelled = next((each for each in fitting if any(each.glob("cluster_*.?sv"))), fitting[0])
    return Source([replace(record, labels=cluster_labels(labelled, record.ids, options))])
