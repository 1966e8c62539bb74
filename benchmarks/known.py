"""Public recordings with a known sequence, each in a folder of its name in ``ASSET_TEST_DATA``.

``doc/validation.rst`` names their sources. Binned spikes are spread evenly within their bins.
"""

from typing import NamedTuple

import numpy as np
import quantities as pq
from scipy import io

import asset
from benchmarks.recordings import data_folder


class Known(NamedTuple):
    spikes: asset.Recording
    #: What the source knows beside the spikes, which differs between recordings.
    truth: np.ndarray | None = None


def _in_trials(times: np.ndarray, ids: np.ndarray, edges: np.ndarray) -> asset.Recording:
    trains = dict(asset.Recording.from_arrays(times * pq.s, ids))
    return asset.Recording(trains, trials=np.column_stack([edges[:-1], edges[1:]]) * pq.s)


def _unbinned(counts: np.ndarray, width: float) -> asset.Recording:
    """From counts of bins (rows) and neurons."""
    cells = np.repeat(np.arange(counts.size), counts.astype(np.int64).ravel())
    bins, ids = np.divmod(cells, counts.shape[1])
    times = (bins + np.random.default_rng(0).random(len(bins))) * width
    return asset.Recording.from_arrays(times * pq.s, ids)


def reaching() -> Known:
    return Known(asset.read_spikes(next(data_folder("mc_maze").glob("*.nwb"))))


def striatum() -> Known:
    rows = np.loadtxt(data_folder("striatum") / "emmet_data.txt")
    return Known(asset.Recording.from_arrays(rows[:, 1] * pq.s, rows[:, 0].astype(int)))


def gratings() -> Known:
    """Trials of 0.1 s, in a random order. The truth is each one's orientation."""
    folder, times, ids = data_folder("gratings"), [], []
    spikes, labels = np.load(folder / "spike_times.npy"), np.load(folder / "stim_label.npy")
    order = np.random.default_rng(0).permutation(len(labels))
    for place, trial in enumerate(np.load(folder / "ii_spike_times.npy")[order]):
        times += [spikes[first:stop] + 0.1 * place for first, stop in trial]
        ids.append(np.repeat(np.arange(len(trial)), trial[:, 1] - trial[:, 0]))
    edges = 0.1 * np.arange(len(order) + 1)
    return Known(_in_trials(np.concatenate(times), np.concatenate(ids), edges), labels[order])


def taps(first: int = 0, stop: int = 1266) -> Known:
    """These of the trials of 2 s. The truth is the times of each one's two presses."""
    data = np.load(data_folder("taps") / "motor_ctx_data.npz")
    trials, milliseconds = data["trial_ids"], data["spiketimes"]
    times = 2 * trials + (milliseconds + np.random.default_rng(0).random(len(trials))) / 1000
    edges = 2.0 * np.arange(first, stop + 1)
    presses = np.column_stack([data["tap1"], data["tap2"]])[first:stop] / 1000 + edges[:-1, None]
    return Known(_in_trials(times, data["neuron_ids"].astype(int), edges), presses)


def maps() -> Known:
    """Five trials at 20 frames a second. The truth is the mouse's place in each frame."""
    folder = data_folder("maps")
    events = io.loadmat(folder / "finalEventsMat_4.mat")["allEventsMat"]
    walks = io.loadmat(folder / "behavior_4.mat", simplify_cells=True)["my_mvmt"]
    log = np.loadtxt(folder / "frameLog_4.csv", int, delimiter=",", skiprows=1, usecols=(2, 3))
    parts, places = [], []
    for trial in range(1, 6):
        walk, own = walks[trial].position[1:], events[log[trial, 0] - 1 : log[trial, 1]]
        parts.append(own[: len(walk)])
        places.append(walk[: len(own)])
    frames, ids = np.nonzero(np.concatenate(parts) > 0)
    edges = np.cumsum([0, *map(len, parts)]) / 20
    return Known(_in_trials(frames / 20, ids, edges), np.concatenate(places))


def movie(repeats: int = 297) -> Known:
    counts = io.loadmat(data_folder("movie") / "bint_fishmovie32_100.mat")["bint"][:repeats]
    return Known(_unbinned(np.concatenate(counts.transpose(0, 2, 1)), 0.02))


def head_direction() -> Known:
    """While the mouse runs. The truth is its head's angle every 10 ms."""
    data = io.loadmat(data_folder("head_direction") / "dataHD.mat")
    return Known(_unbinned(data["Qrun"], 0.01), data["angRun"][:, 1])


def head_direction_curves() -> dict[int, np.ndarray]:
    """Each cell's rate in 36 directions while the mouse runs."""
    data = io.loadmat(data_folder("head_direction") / "dataHD.mat")
    sectors = (data["angRun"][:, 1] / (2 * np.pi) * 36).astype(int) % 36
    seconds = 0.01 * np.bincount(sectors)
    return {cell: np.bincount(sectors, own) / seconds for cell, own in enumerate(data["Qrun"].T)}


def head_direction_asleep(state: str) -> asset.Recording:
    """In ``rem`` or ``sws``."""
    return _unbinned(io.loadmat(data_folder("head_direction") / "dataHD.mat")[f"Q{state}"], 0.01)
