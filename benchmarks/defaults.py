"""The call that people make: ``detect`` with p-values and no setting."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import asset
from asset import simulate
from benchmarks import known, recordings
from benchmarks.measure import gpus, in_fresh_process, memory_mib, once, row, text
from benchmarks.workloads import HOUR, SMALL, Workload

#: The background, and what is planted in it how often.
CASES = {
    "small, a dense sequence twice": (SMALL, "dense", 2),
    "2 minutes of 100 neurons, jittered": (Workload(100, 2, 120, kind="cortex"), "jittered", 30),
    "24 minutes of 45 bursting units, loose": (Workload(45, 3, 1440, kind="bursts"), "loose", 100),
    "hour, no sequence": (HOUR, None, 0),
    "hour, loose": (HOUR, "loose", 1000),
    "hour with bursts and up states, loose": (replace(HOUR, kind="cortex"), "loose", 1000),
    "hour, jittered": (HOUR, "jittered", 1000),
    "hour, a dense sequence twice": (HOUR, "dense", 2),
    "three hours of 1,000 neurons, jittered": (Workload(1000, 5, 10_800), "jittered", 3000),
}


def _spikes(workload: Workload, kind: str | None, repeats: int) -> Any:
    spikes = workload.recording()
    if kind == "dense":
        return simulate.plant(spikes, repeats=repeats, rng=1)[0]
    return simulate.plant_sequence(spikes, kind, repeats=repeats, rng=1)[0] if kind else spikes


def detect(spikes: Any, backend: str) -> asset.Result:
    return asset.detect(spikes, rng=0, backend=backend, progress=False)


def warm_up(backend: str) -> None:
    """Load the kernels, also those that only long or sparse recordings need."""
    for workload in Workload(100, 15, 4), Workload(40, 3, 120, kind="bursts"):
        spikes = simulate.plant(workload.recording(), repeats=14, rng=0)[0]
        asset.match(spikes, detect(spikes, backend), rng=0, backend=backend, progress=False)


def _timed(name: str, backend: str) -> tuple[float, list[int], float]:
    warm_up(backend)
    spikes, results = _spikes(*CASES[name]), []
    seconds = once(lambda: results.append(detect(spikes, backend)))
    return seconds, [len(motif.onsets) for motif in results[0].motifs], memory_mib()


def _backends(workload: Workload, slow: bool) -> list[str]:
    if workload.seconds < HOUR.seconds:
        return ["cpu", *gpus()]
    if not slow:
        return []
    if workload.seconds == HOUR.seconds:
        return gpus() or ["cpu"]
    return gpus()[:1]


def defaults(slow: bool) -> None:
    """detect. Targets: an hour in 180 s on 2 cores and 5 s on CUDA, the 24 minutes in 30 s."""
    for name, (workload, _, _) in CASES.items():
        for backend in _backends(workload, slow):
            seconds, counts, peak = in_fresh_process(_timed, name, backend)
            row(f"{name}, {backend}", seconds, note=f"occurrences {counts}; peak {peak:.0f} MiB")


#: How to read each, and whether it takes minutes without a GPU.
REAL = {
    "Achilles": (recordings.achilles, False),
    "maps": (known.maps, False),
    "gratings": (known.gratings, False),
    "movie, 30 repeats": (partial(known.movie, 30), False),
    "movie, whole": (known.movie, True),
}


def _timed_real(name: str, backend: str) -> str:
    warm_up(backend)
    spikes, results = REAL[name][0]().spikes, []
    times = {"detect": once(lambda: results.append(detect(spikes, backend)))}
    result, peak = results[0], memory_mib()
    moments = np.linspace(spikes.t_start, spikes.t_stop, 1_000_000)
    times["position"] = once(lambda: result.motifs[0].position(moments))
    times["membership"] = once(lambda: result.to_dataframe("membership"))
    times["compare"] = once(lambda: asset.compare(result, result, rng=0))
    cells = ", ".join(f"{what} {text(seconds)}" for what, seconds in times.items())
    return f"{name}, {backend}: {cells}; {len(result.motifs)} motifs; detect's peak {peak:.0f} MiB"


def real(slow: bool) -> None:
    """detect, and what follows. Targets: 8, 4, -, 15, 300 s on 2 cores; 1.5, 1, -, 2, 15 on CUDA"""
    for name, (_, is_long) in REAL.items():
        for backend in ["cpu"] * (slow or not is_long) + gpus():
            print(in_fresh_process(_timed_real, name, backend), flush=True)
