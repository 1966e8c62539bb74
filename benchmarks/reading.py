"""Time ``asset.read_spikes`` against each library's raw read plus one sort.

Run ``python benchmarks/reading.py``. Files go to a temporary folder and are read from the page
cache. Each figure is the best of several runs, in seconds of CPU time.
"""

import argparse
import datetime
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pynwb
from hdmf.common import VectorData, VectorIndex

import asset

RATE = 30_000


def write_phy(folder, samples, clusters):
    np.save(folder / "spike_times.npy", samples.astype(np.uint64)[:, None])
    np.save(folder / "spike_clusters.npy", clusters)
    (folder / "params.py").write_text(f"sample_rate = {RATE}.\n")
    labels = "".join(f"{n}\t{'good' if n % 10 else 'noise'}\n" for n in range(clusters.max() + 1))
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n" + labels)
    return folder


def raw_phy(folder):
    samples, clusters = np.load(folder / "spike_times.npy"), np.load(folder / "spike_clusters.npy")
    return samples.ravel()[np.argsort(clusters, kind="stable")]


def write_nwb(folder, samples, clusters):
    order = np.argsort(clusters, kind="stable")
    times = VectorData(name="spike_times", description="s", data=samples[order] / RATE)
    ends = VectorIndex(name="spike_times_index", data=np.bincount(clusters).cumsum(), target=times)
    file = pynwb.NWBFile("benchmark", "benchmark", datetime.datetime.now(datetime.UTC))
    file.units = pynwb.misc.Units(name="units", id=np.arange(len(ends)), columns=[times, ends])
    with pynwb.NWBHDF5IO(folder / "spikes.nwb", "w") as io:
        io.write(file)
    return folder / "spikes.nwb"


def raw_nwb(path):
    with pynwb.NWBHDF5IO(path, "r") as io:
        return np.sort(io.read().units.spike_times.data[:])


def write_csv(folder, samples, clusters):
    table = pd.DataFrame({"unit": clusters, "time_s": (samples / RATE).round(6)})
    table.to_csv(folder / "spikes.csv", index=False)
    return folder / "spikes.csv"


def raw_csv(path):
    table = pd.read_csv(path)
    return table["time_s"].to_numpy()[np.argsort(table["unit"].to_numpy(), kind="stable")]


def best_time(function, path, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(path)
        times.append(time.process_time() - start)
    return min(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--spikes", type=int, default=10_000_000)
    parser.add_argument("--units", type=int, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    samples = np.sort(rng.integers(0, 3600 * RATE, arguments.spikes))
    clusters = rng.integers(0, arguments.units, arguments.spikes, np.int32)
    print(f"{arguments.spikes:,} spikes of {arguments.units} units")
    print("format  read_spikes  raw read + sort  ratio")
    formats = [
        ("Phy", write_phy, raw_phy),
        ("NWB", write_nwb, raw_nwb),
        ("CSV", write_csv, raw_csv),
    ]
    for name, write, raw in formats:
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder), samples, clusters)
            ours, floor = (best_time(f, path, arguments.repeats) for f in (asset.read_spikes, raw))
        print(f"{name:6}  {ours:9.2f} s  {floor:13.2f} s  {ours / floor:5.2f}", flush=True)


if __name__ == "__main__":
    main()
