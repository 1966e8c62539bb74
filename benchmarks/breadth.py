"""Shapes and sizes that nothing was tuned to, on every backend and on "auto".

Elephant's CPU backend is set beside ours.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import quantities as pq

import asset
from benchmarks import peer
from benchmarks.measure import (
    beside,
    by_backend,
    gpus,
    in_fresh_process,
    in_turns,
    once,
    row,
    text,
    warm,
)
from benchmarks.workloads import CLUSTERING, KERNEL_WIDTH, LARGE, SMALL, THRESHOLDS, Workload

_POPULATIONS = {
    f"alpha=None, {neurons} neurons, {seconds} s": Workload(neurons, 10, seconds)
    for neurons, seconds in [(10, 1), (10, 30), (200, 3), (200, 30), (5000, 1), (5000, 10)]
}


def _backends() -> list[str]:
    return ["cpu", *gpus(), "auto"] if gpus() else ["cpu"]


def _compare(
    what: str, call: Callable[..., object], floor: str = "", theirs: dict | None = None
) -> None:
    times = in_turns({name: partial(call, backend=name) for name in _backends()})
    notes = filter(None, [floor, beside(times["cpu"], (theirs or {}).get(what))])
    print(f"{what:44}", by_backend(times), *notes, sep="  ", flush=True)


def _joint_arguments(slow: bool) -> dict[str, tuple[np.ndarray, tuple[int, int], int]]:
    rng = np.random.default_rng(0)
    square = rng.random((1000, 1000))
    shapes = [(60, 60), (300, 300), (40, 100_000), (100_000, 40), (3000, 3000)]
    matrices = {f"{n} x {m}": rng.random((n, m)) for n, m in shapes + [(10_000, 10_000)] * slow}
    matrices |= {"constant": np.full_like(square, 0.9), "Fortran order": square.T}
    matrices |= {"float32": np.float32(square)}
    filters = [((3, 1), 1), ((5, 2), 5), ((11, 3), 5), ((21, 5), 15), ((31, 7), 30)]
    return {f"joint, {name}": (pmat, (11, 3), 5) for name, pmat in matrices.items()} | {
        f"joint, 1000 x 1000, {shape}, {d}": (square, shape, d) for shape, d in filters
    }


def _elephant_joints(module: Any) -> dict[str, Callable[[], object]]:
    """Beyond these sizes it spends minutes in calls that cannot be stopped."""
    halves = {"t_stop_i": 0.5 * pq.s, "t_start_j": 0.5 * pq.s}
    asymmetric = module.ASSET(SMALL.trains(), SMALL.trains(), bin_size=SMALL.bin_size, **halves)
    return {
        name: partial(asymmetric.joint_probability_matrix, pmat, shape, d)
        for name, (pmat, shape, d) in _joint_arguments(False).items()
        if pmat.size <= 10**6 and d <= 5
    }


def stages(slow: bool) -> None:
    """The joint stages. The floor is one core's copy of the larger of input and output."""
    theirs, cases = in_fresh_process(peer.seconds_of, _elephant_joints), _joint_arguments(slow)
    for name, arguments in cases.items():
        floor = f"floor {text(warm(partial(np.array, arguments[0], float), 0))}"
        _compare(name, partial(asset.joint_probability_matrix, *arguments), floor, theirs)
    for side in 1000, 3163:
        floor = f"floor {text(warm(partial(np.ones, (side, side), np.int32), 0))}"
        seconds = warm(partial(asset.neighbor_counts, (side, side), (31, 7)))
        row(f"neighbor_counts, {side} x {side}, (31, 7)", seconds, note=floor)
    pmat = np.random.default_rng(0).random((500, 1000))
    for d in 5, 30:
        u = asset.largest_neighbors(pmat, (11, 3), d)
        floor = f"floor {text(warm(u.copy, 0))}"
        for name, call in {
            "largest_neighbors, 500 x 1000": partial(asset.largest_neighbors, pmat, (11, 3), d),
            "joint_survival, the same": partial(asset.joint_survival, u, 65),
            "joint_survival, all tiny": partial(asset.joint_survival, u**0.01, 65),
        }.items():
            _compare(f"{name}, {d}", call, floor)


def _all_steps(module: Any, workload: Workload, trains: list) -> object:
    analysis = module.ASSET(trains, bin_size=workload.bin_size)
    pmat = analysis.probability_matrix_analytical(kernel_width=KERNEL_WIDTH)
    jmat = analysis.joint_probability_matrix(pmat, workload.filter_shape, workload.n_largest)
    mask = analysis.mask_matrices([pmat, jmat], list(THRESHOLDS))
    return analysis.extract_synchronous_events(analysis.cluster_matrix_entries(mask, **CLUSTERING))


def _elephant_searches(module: Any) -> dict[str, Callable[[], object]]:
    return {
        name: partial(_all_steps, module, workload, workload.trains())
        for name, workload in _POPULATIONS.items()
        if workload.seconds <= 3
    }


def _planted_search(seconds: float, repeats: int) -> Callable[..., object]:
    spikes = asset.simulate.plant(Workload(100, 15, seconds).recording(), repeats=repeats, rng=0)[0]
    return partial(asset.detect, spikes, rng=0, progress=False)


def searches(slow: bool) -> None:
    """detect on unusual shapes, beside Elephant's steps from spikes to SSEs."""
    theirs = in_fresh_process(peer.seconds_of, _elephant_searches)
    for name, workload in _POPULATIONS.items():
        _compare(name, partial(workload.detect, workload.trains()), theirs=theirs)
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
    _compare("defaults, 1 s, 2 occurrences", _planted_search(1, 2))
    _compare("defaults, 10 s, 5 occurrences", _planted_search(10, 5))
    if slow:  # the rows above have warmed it up
        call = _planted_search(100, 500)
        times = {name: once(partial(call, backend=name)) for name in _backends()}
        print(f"{'defaults, 100 s, 500 occurrences':44}", by_backend(times), sep="  ")
