"""Each format that ``asset.read_spikes`` reads, beside its library's raw read."""

import datetime
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.growth import Case, Input, table

_RATE = 30_000
#: A path without its suffix, and each spike's unit and sample.
Writer = Callable[[Path, np.ndarray, np.ndarray], Path]


def _trains(units: np.ndarray, samples: np.ndarray) -> list[np.ndarray]:
    ends = np.bincount(units).cumsum()
    return np.split(samples[np.argsort(units, kind="stable")] / _RATE, ends[:-1])


def write_phy(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    path.mkdir()
    np.save(path / "spike_times.npy", samples.astype(np.uint64)[:, None])
    np.save(path / "spike_clusters.npy", units)
    (path / "params.py").write_text(f"sample_rate = {_RATE}.\n")
    labels = "".join(f"{n}\t{'good' if n % 10 else 'noise'}\n" for n in range(units.max() + 1))
    (path / "cluster_group.tsv").write_text("cluster_id\tgroup\n" + labels)
    return path


def _nwb(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    import pynwb
    from hdmf.common import VectorData, VectorIndex

    data = np.concatenate(_trains(units, samples))
    times = VectorData(name="spike_times", description="s", data=data)
    ends = VectorIndex(name="spike_times_index", data=np.bincount(units).cumsum(), target=times)
    file = pynwb.NWBFile("benchmark", "benchmark", datetime.datetime.now(datetime.UTC))
    file.units = pynwb.misc.Units(name="units", id=np.arange(len(ends)), columns=[times, ends])
    with pynwb.NWBHDF5IO(path.with_suffix(".nwb"), "w") as io:
        io.write(file)
    return path.with_suffix(".nwb")


def _text(head: str, row: str, path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    """``row`` formats a unit, seconds, milliseconds on a grid of 0.1, and a trial of 3.6 s."""
    columns = units, samples / _RATE, samples * 10_000 // _RATE / 10, samples // int(3.6 * _RATE)
    with path.with_suffix(".dat").open("w") as file:
        file.write(head)
        rows = "".join(map(row.format, *(column.tolist() for column in columns)))
        file.write(rows.replace(".", ",") if ";" in row else rows)
    return path.with_suffix(".dat")


def _npy(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    np.save(path, np.column_stack([units, samples / _RATE]))
    return path.with_suffix(".npy")


def _npz(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    np.savez(path, unit=units, time=samples / _RATE)
    return path.with_suffix(".npz")


def _matlab(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    import scipy.io

    cells = np.fromiter(_trains(units, samples), object)
    scipy.io.savemat(path.with_suffix(".mat"), {"spikes": cells})
    return path.with_suffix(".mat")


def _nix(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    import neo

    block = neo.Block()
    block.segments.append(neo.Segment())
    for train in _trains(units, samples):
        block.segments[0].spiketrains.append(neo.SpikeTrain(train, 3600, "s"))
    with neo.io.NixIO(str(path.with_suffix(".nix")), "ow") as io:
        io.write_block(block)
    return path.with_suffix(".nix")


def _sonata(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    import h5py

    with h5py.File(path.with_suffix(".h5"), "w") as file:
        file["spikes/v1/timestamps"], file["spikes/v1/node_ids"] = 1000 * samples / _RATE, units
    return path.with_suffix(".h5")


def _klusters(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    path.mkdir()
    rate = f"<acquisitionSystem><samplingRate>{_RATE}</samplingRate></acquisitionSystem>"
    (path / "a.xml").write_text(f"<parameters>{rate}</parameters>")
    np.savetxt(path / "a.res.1", samples, "%d")
    np.savetxt(path / "a.clu.1", np.append(units.max() + 1, units), "%d")
    return path


def _frames(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    frames = samples // (_RATE // 30)
    active = np.zeros((units.max() + 1, frames.max() + 1), bool)
    active[units, frames] = True
    np.save(path, active)
    return path.with_suffix(".npy")


def _text_frames(path: Path, units: np.ndarray, samples: np.ndarray) -> Path:
    """A sixth of the frames, as amplitudes beside their times, and a few without values."""
    import pandas

    active = np.load(_frames(path, units, samples)).T
    table = pandas.DataFrame(active[: len(active) // 6] * 1.5).add_prefix("c")
    table.iloc[len(table) // 2 :: 1000] = np.nan
    table.set_axis(table.index / 30).to_csv(
        path.with_suffix(".csv"), na_rep="nan", index_label="time_s"
    )
    return path.with_suffix(".csv")


def spikes(n_neurons: int, seconds: int) -> tuple[np.ndarray, np.ndarray]:
    """The unit and the sample of each spike of neurons that fire at 5 Hz, in order of time."""
    rng, count = np.random.default_rng(0), 5 * n_neurons * seconds
    samples = np.sort(rng.integers(0, seconds * _RATE, count))
    return rng.integers(0, n_neurons, count, np.int32), samples


def _by_unit(times: str, units: str) -> str:
    return f"np.asarray({times})[np.argsort(np.asarray({units}, np.uint16), kind='stable')]"


def _pandas(options: str = "", units: str = "t.iloc[:, 0]") -> str:
    return f"(t := module('pandas').read_csv(path, {options}), {_by_unit('t.iloc[:, 1]', units)})"


_NEST = "# NEST version: 3.8.0\n# RecordingBackendASCII version: 2\nsender\ttime_ms\n"
_SONATA = "t['timestamps']", "t['node_ids']"
_KLUSTERS = "'a.res.1'", "'a.clu.1', skiprows=1"
#: How to write each format, and its floor: the raw read, and one radix sort where rows are spikes.
_FORMATS: dict[str, tuple[Writer, str]] = {
    "Phy": (
        write_phy,
        _by_unit("np.load(path / 'spike_times.npy')[:, 0]", "np.load(path / 'spike_clusters.npy')"),
    ),
    "NWB": (_nwb, "module('pynwb').NWBHDF5IO(path).read().units.spike_times.data[:]"),
    "CSV": (partial(_text, "unit,time_s\n", "{0},{1:.6f}\n"), _pandas()),
    "CSV, names, decimal commas": (
        partial(_text, "Neuron;Zeit (s)\n", "n{0};{1:.6f}\n"),
        _pandas("sep=';', decimal=','", "t.iloc[:, 0].factorize()[0]"),
    ),
    "CSV, trials, a spare column": (
        partial(_text, "unit,time_s,trial,depth\n", "{0},{1:.6f},{3},{0}.5\n"),
        _pandas(),
    ),
    "text, no header": (
        partial(_text, "# times in s\n", "{0}.0 {1:.6f}\n"),
        _pandas("sep=' ', comment='#'"),
    ),
    "NEST": (partial(_text, _NEST, "{0}\t{2:.3f}\n"), _pandas("sep='\\t', comment='#'")),
    ".npy": (_npy, f"(t := np.load(path), {_by_unit('t[:, 1]', 't[:, 0]')})"),
    ".npz": (_npz, _by_unit("np.load(path)['time']", "np.load(path)['unit']")),
    "MATLAB": (_matlab, "module('scipy.io').loadmat(path)"),
    "NIX": (_nix, "module('neo').io.NixIO(str(path), 'ro').read_block()"),
    "SONATA": (
        _sonata,
        f"(t := module('h5py').File(path)['spikes/v1'], {_by_unit(*_SONATA)})",
    ),
    "Klusters": (
        _klusters,
        _by_unit(*(f"np.loadtxt(path / {name}, dtype=int)" for name in _KLUSTERS)),
    ),
    "neurons by frames": (_frames, "np.nonzero(np.load(path))"),
    "CSV, frames": (_text_frames, "module('pandas').read_csv(path)"),
}
_OPTIONS: dict[Writer, str] = dict.fromkeys([_npy, _npz, _matlab], "time_unit='s'")
_OPTIONS[_frames] = "sampling_rate=30, units_in='rows'"
_OPTIONS[_text_frames] = "threshold=1, units_in='columns'"


def _inputs(write: Writer, folder: Path) -> list[Input]:
    @cache
    def hour(scale: int) -> dict[str, Any]:
        return {"path": write(folder / f"hour{scale}", *spikes(300, 360 * scale))}

    @cache
    def neurons(scale: int) -> dict[str, Any]:
        return {"path": write(folder / f"neurons{scale}", *spikes(500 * scale, 10))}

    return [hour] if write is _nix else [hour, neurons]  # Neo needs a minute for 5,000 trains


def reading(slow: bool) -> None:
    """read_spikes, up to an hour of 300 neurons (5.4 million spikes) or 5,000 neurons."""
    with tempfile.TemporaryDirectory() as name:

        @cache
        def trials(scale: int) -> dict[str, Any]:
            path = Path(name, f"trials{scale}.csv")
            rows = "".join(f"{n}.25,{n}.75\n" for n in range(100 * scale))
            path.write_text("start_s,stop_s\n" + rows)
            return {"path": path}

        cases = []
        for kind, (write, floor) in _FORMATS.items():
            inputs = _inputs(write, Path(tempfile.mkdtemp(dir=name)))
            cases.append(
                Case(kind, f"asset.read_spikes(path, {_OPTIONS.get(write, '')})", inputs, floor)
            )
        raw = "module('pandas').read_csv(path)"
        table([*cases, Case("read_trials", "asset.io.read_trials(path)", [trials], raw)], slow)
