"""Which reader a path needs."""

from collections.abc import Callable
from pathlib import Path

from asset.core.extras import require
from asset.io import (
    alf,
    caiman,
    folders,
    klusters,
    matlab,
    minian,
    neo_formats,
    nest,
    numpy_files,
    nwb,
    phy,
    sonata,
    sortings,
    suite2p,
    text,
)
from asset.io.errors import ReadError, reading_as
from asset.io.options import Options
from asset.io.source import Source

READERS: dict[str, Callable[[Path, Options], Source]] = {
    "nwb": nwb.read,
    "phy": phy.read,
    "alf": alf.read,
    "klusters": klusters.read,
    "spikeinterface": sortings.read,
    "suite2p": suite2p.read,
    "caiman": caiman.read,
    "minian": minian.read,
    "nest": nest.read,
    "sonata": sonata.read,
    "text": text.read,
    "numpy": numpy_files.read,
    "matlab": matlab.read,
    "neo": neo_formats.read,
}
_BY_SUFFIX = {".nwb": "nwb", ".npy": "numpy", ".npz": "numpy", ".mat": "matlab"}
_TEXT_SUFFIXES = {"", ".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".out", ".ras"}
_PHY_FILES = {phy.MARKER, "spike_clusters.npy", "params.py"}


def _of_folder(path: Path) -> str:
    checks: list[tuple[str, Callable[[], object]]] = [
        ("spikeinterface", lambda: sortings.folder_of(path)),
        ("phy", lambda: folders.holding(path, phy.MARKER)),
        ("klusters", lambda: klusters.groups(path)),
        ("nest", lambda: any(map(nest.is_nest_file, path.iterdir()))),
        ("suite2p", lambda: suite2p.planes(path)),
        ("minian", lambda: minian.result_folders(path)),
        ("alf", lambda: alf.sorter_folders(path)),
    ]
    return next((name for name, holds in checks if holds()), "neo")


def _of_hdf5(path: Path) -> str:
    """Many formats share the suffix, so the content decides."""
    h5py = require("h5py", "io", "Reading HDF5")
    with reading_as("HDF5"), h5py.File(path, "r") as file:
        if "nwb_version" in file.attrs:
            return "nwb"
        if caiman.is_result(file):
            return "caiman"
        return "sonata" if sonata.populations(file) else "neo"


def refuse_foreign(path: Path) -> None:
    """Raise for a format that its own program must export first."""
    if path.suffix.lower() in (".xls", ".xlsx", ".ods"):
        raise ReadError("it is a spreadsheet: save its sheet as CSV")
    if path.suffix.lower() == ".isxd":
        raise ReadError("it is in Inscopix's own format: export its traces or events as CSV")


def format_of(path: Path) -> str:
    """The name of the reader for a file or folder."""
    if path.is_dir():
        return _of_folder(path)
    suffix = path.suffix.lower()
    if path.name in _PHY_FILES and (path.parent / "params.py").is_file():
        return "phy"
    if path.match("spikes.times.*npy") or path.match("spikes.clusters.*npy"):
        return "alf"
    if path.name in (suite2p.ACTIVITY, suite2p.VERDICTS) and suite2p.planes(path):
        return "suite2p"
    if klusters.groups(path):
        return "klusters"
    if nest.is_nest_file(path):
        return "nest"
    refuse_foreign(path)
    if suffix in (".h5", ".hdf5"):
        return _of_hdf5(path)
    is_text = suffix in _TEXT_SUFFIXES or suffix in text.OPENERS
    return _BY_SUFFIX.get(suffix, "text" if is_text else "neo")
