"""The steps around the joint matrix, and the comparisons of SSEs, beside Elephant's."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import quantities as pq

import asset
from benchmarks import peer
from benchmarks.measure import beside, in_fresh_process, row, text, warm
from benchmarks.peer import Calls
from benchmarks.workloads import CLUSTERING, KERNEL_WIDTH, LARGE, SMALL, THRESHOLDS, Workload

#: Each workload, and the second at which it is cut into two windows.
_SHAPES = {
    "large": (LARGE, None),
    "small": (SMALL, None),
    "10 neurons, 10 s": (Workload(10, 10, 10), None),
    "5,000 neurons, 2 s": (Workload(5000, 10, 2), None),
    "100 Hz, 5 s": (Workload(200, 100, 5), None),
    "3 s against 12 s": (Workload(200, 10, 15), 3),
}
_TEN_TIMES = {"ten times the pixels of large": (Workload(200, 10, 31.5), None)}


def _analysis(module: Any, workload: Workload, cut: float | None) -> Callable[[], Any]:
    trains = workload.trains()
    windows = {} if cut is None else {"t_stop_i": cut * pq.s, "t_start_j": cut * pq.s}
    return partial(module.ASSET, trains, bin_size=workload.bin_size, **windows)


def _rates(workload: Workload, edges: pq.Quantity) -> list:
    import neo

    shape = workload.neurons, len(edges) - 1
    profiles = workload.hertz * np.random.default_rng(0).uniform(0.5, 1.5, shape) * pq.Hz
    clock = {"t_start": edges[0], "sampling_period": workload.bin_size}
    return [neo.AnalogSignal(profile, **clock) for profile in profiles]


def _steps(module: Any, shape: tuple[Workload, float | None]) -> Calls:
    """For Elephant's module or ours, on the same inputs."""
    workload, ours = shape[0], _analysis(asset, *shape)()
    pmat = ours.probability_matrix_analytical(kernel_width=KERNEL_WIDTH)
    jmat = ours.joint_probability_matrix(pmat, workload.filter_shape, workload.n_largest)
    # Lower than usual, so that there is something to cluster and extract.
    mask = asset.ASSET.mask_matrices([pmat, jmat], [0.9, 0.995])
    cmat = asset.ASSET.cluster_matrix_entries(mask, **CLUSTERING)
    set_up = _analysis(module, *shape)
    analysis, rates_x = set_up(), _rates(workload, ours.x_edges)
    rates_y = rates_x if ours.is_symmetric() else _rates(workload, ours.y_edges)
    imat = analysis.intersection_matrix()
    return {
        "set-up": set_up,
        "intersection matrix": analysis.intersection_matrix,
        "intersection matrix, normalised": lambda: analysis.intersection_matrix("mean"),
        "pmat, estimated rates": lambda: analysis.probability_matrix_analytical(
            imat, kernel_width=KERNEL_WIDTH
        ),
        "pmat, supplied rates": lambda: analysis.probability_matrix_analytical(
            imat, list(rates_x), list(rates_y)
        ),
        "pmat, 2 surrogates": lambda: analysis.probability_matrix_montecarlo(2, imat),
        "mask": lambda: analysis.mask_matrices([pmat, jmat], list(THRESHOLDS)),
        "clustering": lambda: analysis.cluster_matrix_entries(mask, **CLUSTERING),
        "extraction": lambda: analysis.extract_synchronous_events(cmat),
    }


def _both(calls: Callable[[Any, Any], Calls], size: Any) -> None:
    theirs = in_fresh_process(peer.seconds_of, calls, size)
    for name, call in calls(asset, size).items():
        seconds = warm(call, 0.15)
        row(f"  {name}", seconds, note=beside(seconds, theirs.get(name)))


def steps(slow: bool) -> None:
    """The other steps; target 10x above a millisecond."""
    for name, shape in (_SHAPES | _TEN_TIMES if slow else _SHAPES).items():
        pmat = _analysis(asset, *shape)().probability_matrix_analytical()
        floors = text(warm(pmat.max, 0.05)), text(warm(pmat.copy, 0.05))
        print("{}: one core reads pmat in {} and copies it in {}".format(name, *floors))
        del pmat
        _both(_steps, shape)


def _comparisons(module: Any, links: int) -> Calls:
    """Two SSEs that share half their pixels, and one that equals the first."""
    events = np.random.default_rng(0).integers(20, size=(2, links, 5)).tolist()
    first, same, other = (
        {(1000 + shift + k, shift + k): set(event) for k, event in enumerate(events[shift > 0])}
        for shift in (0, 0, links // 2)
    )
    pairs = ["intersection", "difference", "identical", "no_overlap", "contained_in"]
    pairs += ["contains_all", "overlap"]
    calls: Calls = {
        f"{name}, {label}": partial(getattr(module, f"synchronous_events_{name}"), first, second)
        for name in pairs
        for label, second in (("half shared", other), ("equal", same))
    }
    for name in "get_neurons_in_sse", "get_sse_start_and_end_time_bins":
        calls[name] = partial(getattr(module, name), first)
    return calls


def comparisons(slow: bool) -> None:
    """SSEs of 20 links are usual; target 10x above a millisecond."""
    for links in [20, 200, 20_000][: 3 if slow else 2]:
        print(f"{links:,} links")
        _both(_comparisons, links)
