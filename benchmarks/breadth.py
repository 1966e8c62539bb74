"""Shapes and sizes that nothing was tuned to, on every backend and on "auto"."""

from collections.abc import Callable
from functools import partial

import numpy as np
import quantities as pq

import asset
from benchmarks.measure import gpus, text, warm
from benchmarks.workloads import LARGE, Workload


def _compare(what: str, call: Callable[..., object], floor: str = "") -> None:
    times = {name: warm(partial(call, backend=name), 0.06) for name in ("cpu", *gpus())}
    cells = "  ".join(f"{name} {text(seconds):>8}" for name, seconds in times.items())
    if len(times) > 1:
        cells += (
            f"  auto {warm(partial(call, backend='auto'), 0.06) / min(times.values()) - 1:+4.0%}"
        )
    print(f"{what:44} {cells}  {floor}", flush=True)


def stages(slow: bool) -> None:
    """The joint stages. The floor is one copy of the larger of input and output."""
    rng = np.random.default_rng(0)
    square = rng.random((1000, 1000))
    matrices = {
        f"{n} x {m}": rng.random((n, m))
        for n, m in [(60, 60), (300, 300), (40, 100_000), (100_000, 40), (3000, 3000)]
    }
    matrices |= {"constant": np.full_like(square, 0.9), "Fortran order": square.T}
    matrices |= {"float32": np.float32(square)}
    if slow:
        matrices["10,000 x 10,000"] = rng.random((10_000, 10_000))
    for name, pmat in matrices.items():
        call = partial(asset.joint_probability_matrix, pmat, (11, 3), 5)
        _compare(f"joint, {name}", call, f"floor {text(warm(partial(np.array, pmat, float), 0))}")
    for shape, d in [((3, 1), 1), ((5, 2), 5), ((11, 3), 5), ((21, 5), 15), ((31, 7), 30)]:
        _compare(
            f"joint, 1000 x 1000, {shape}, {d}",
            partial(asset.joint_probability_matrix, square, shape, d),
        )
    for d in 5, 30:
        u = asset.largest_neighbors(square[:500], (11, 3), d)
        floor = f"floor {text(warm(u.copy, 0))}"
        _compare(
            f"largest_neighbors, 500 x 1000, {d}",
            partial(asset.largest_neighbors, square[:500], (11, 3), d),
            floor,
        )
        _compare(f"joint_survival, the same, {d}", partial(asset.joint_survival, u, 65), floor)
        _compare(
            f"joint_survival, all tiny, {d}", partial(asset.joint_survival, u**0.01, 65), floor
        )


def searches(slow: bool) -> None:
    """detect on unusual shapes."""
    for neurons, seconds in [(10, 1), (10, 30), (200, 3), (200, 30), (5000, 1), (5000, 10)]:
        workload = Workload(neurons, 10, seconds)
        _compare(
            f"alpha=None, {neurons} neurons, {seconds} s",
            partial(workload.detect, workload.recording()),
        )
    spikes = LARGE.recording()
    for shape, d in [((3, 1), 1), ((31, 7), 30)]:
        _compare(
            f"alpha=None, large, {shape}, {d}",
            partial(LARGE.detect, spikes, filter_shape=shape, n_largest=d),
        )
    _compare(
        "alpha=None, large, a million candidates", partial(LARGE.detect, spikes, thresholds=(0, 0))
    )
    long = Workload(100, 10, 300, 5)
    spikes, starts = long.recording(), np.arange(1000) * 0.3
    trials = np.column_stack([starts, starts + 0.2]) * pq.s
    _compare("alpha=None, 1,000 trials of 0.2 s", partial(long.detect, spikes, trials=trials))
    _compare("alpha=None, 300 s, max_lag of 1 s", partial(long.detect, spikes, max_lag=1 * pq.s))
    for seconds, repeats in [(1, 2), (10, 5), (100, 500)][: 3 if slow else 2]:
        spikes = asset.simulate.plant(
            Workload(100, 15, seconds).recording(), repeats=repeats, rng=0
        )[0]
        _compare(
            f"defaults, {seconds} s, {repeats} occurrences",
            partial(asset.detect, spikes, rng=0, progress=False),
        )
