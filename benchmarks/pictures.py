"""Draw the docs' pictures of real recordings: ``python -m benchmarks.pictures [PICTURE ...]``.

Each search has no setting but its seed. The recordings are in the folder ``ASSET_TEST_DATA``.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import quantities as pq

import asset
from benchmarks import known, recordings
from benchmarks.replay import population_bursts

DOC = Path(__file__).parents[1] / "doc"
#: Given a recording's name and its spikes, what ``detect`` finds in them.
Search = Callable[[str, asset.Recording], asset.Result]


def readme(search: Search) -> Any:
    track = recordings.achilles()
    result, (laps,) = search("achilles", track.spikes), track.laps
    window = (laps[[10, 14], 0] - 4) * pq.s
    # This copy of the recording has no position, only the times of the laps in one direction.
    times = np.arange(*window.magnitude, 0.02)
    is_running = laps.ravel().searchsorted(times) % 2
    ax = plt.subplots(figsize=(9, 5.4), layout="constrained")[1]
    trace = {"trace": (times * pq.s, is_running), "trace_label": "Runs up\nthe track"}
    asset.plot.overview(result, window=window, order="held-out", repeat_shared=True, ax=ax, **trace)
    ax.child_axes[0].set_yticks([0, 1], ["no", "yes"])
    return ax.figure


def track(search: Search) -> Any:
    track = recordings.linear_track()
    result, laps = search("track", track.spikes), track.laps[0]
    window = (laps[[0, 6], 0] - 6) * pq.s
    trace = {"trace": track.position, "trace_label": "Position\n(pixels)"}
    return asset.plot.overview(result, window=window, order="held-out", **trace).figure


def songbird(search: Search) -> Any:
    result = search("songbird", recordings.songbird())
    return asset.plot.raster(result, window=[0, 22.2] * pq.s).figure


def replay(search: Search) -> Any:
    track = recordings.achilles()
    result = search("achilles", track.spikes)
    motif = max(result.motifs, key=lambda each: recordings.laps_of(each, track.laps[0]))
    bursts = population_bursts(track) * pq.s
    replays = asset.match(track.spikes, motif, speeds=(4, 50), events=bursts, rng=0)
    figure = plt.figure(figsize=(10, 8), layout="constrained")
    laps, tests = figure.subfigures(2, height_ratios=[2, 1])
    asset.plot.raster(result, motif, ax=laps.subplots())
    asset.plot.scores(replays, ax=tests.subplots())
    return figure


def gratings(search: Search) -> Any:
    spikes, orientations = known.gratings()
    result = search("gratings", spikes)
    times = np.arange(0.001, 20, 0.002)
    trace = times * pq.s, np.asarray(orientations)[(times / 0.1).astype(int)]
    ax = plt.subplots(figsize=(9, 5.4), layout="constrained")[1]
    look = {"order": "held-out", "repeat_shared": True, "trace_label": "Grating\n(degrees)"}
    asset.plot.overview(result, window=[0, 1.2] * pq.s, trace=trace, ax=ax, **look)
    ax.child_axes[0].set_yticks([0, 45, 90, 135])
    return ax.figure


def striatum(search: Search) -> Any:
    result = search("striatum", known.striatum().spikes)
    figure = plt.figure(figsize=(9, 7.5), layout="constrained")
    above, below = figure.subfigures(2)
    asset.plot.raster(result, window=[30, 60] * pq.s, ax=above.subplots())
    left, right = below.subplots(1, 2)
    asset.plot.fields(result, order="held-out", ax=left).set_title("", loc="left")
    asset.plot.paths(result, ax=right).set_title("", loc="left")
    return figure


#: For each picture: its file, and its dots an inch.
PICTURES = {
    readme: ("readme.png", 180),
    track: ("track.png", 110),
    songbird: ("tutorials/songbird.png", 110),
    replay: ("tutorials/achilles.png", 100),
    gratings: ("tutorials/gratings.png", 90),
    striatum: ("tutorials/striatum.png", 90),
}


def main() -> None:
    named = {draw.__name__: draw for draw in PICTURES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", nargs="*", help=f"any of {', '.join(named)}; all by default")
    parser.add_argument("--results", type=Path, help="a folder that keeps the searches' results")
    arguments = parser.parse_args()
    if unknown := set(arguments.pictures) - named.keys():
        parser.error(f"unknown pictures: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.results or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)

        def search(name: str, spikes: asset.Recording) -> asset.Result:
            if not (path := folder / f"{name}.asset").exists():
                asset.detect(spikes, rng=0).save(path)
            return asset.load(path)

        for draw in map(named.__getitem__, arguments.pictures or named):
            file, dpi = PICTURES[draw]
            asset.plot.save(draw(search), DOC / file, dpi=dpi)


if __name__ == "__main__":
    main()
