"""The first call of a process, with all that it loads and that its preparation has not."""

import os
import subprocess
import sys
import tempfile

from benchmarks.measure import by_backend, gpus

_SCRIPT = """
import time, warnings, numpy as np, asset
warnings.simplefilter("ignore")
rng, backend = np.random.default_rng(0), {backend!r}
{setup}
start = time.perf_counter()
{call}
print(time.perf_counter() - start)
"""
_CACHES = "NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH"
_TRAINS = (
    "import quantities as pq; "
    "trains = [np.sort(rng.random(10 * {0})) * {0} * pq.s for _ in range(200)]"
)
_ANALYSIS = _TRAINS + "; analysis = asset.ASSET(trains, backend=backend)"
_PMAT = "pmat = rng.random(({0}, {0}))"
_JOINT = "asset.joint_probability_matrix(pmat, (11, 3), 5, backend=backend)"
_SEARCH = "asset.detect(trains, alpha=None, backend=backend, progress=False)"
_SURROGATES = "analysis.probability_matrix_montecarlo(1000)"

#: What to prepare, and the call to time.
_ON_ANY_BACKEND = {
    "joint, 200 x 200": (_PMAT.format(200), _JOINT),
    "joint, 6,000 x 6,000": (_PMAT.format(6000), _JOINT),
    "joint, 2,000 x 2,000, (31, 7), 30": (
        _PMAT.format(2000),
        "asset.joint_probability_matrix(pmat, (31, 7), 30, backend=backend)",
    ),
    "joint, after the earlier steps of 3 s": (
        _ANALYSIS.format(3) + "; pmat = analysis.probability_matrix_analytical()",
        _JOINT,
    ),
    "largest_neighbors, 1,000 x 1,000": (
        _PMAT.format(1000),
        "asset.largest_neighbors(pmat, (11, 3), 5, backend=backend)",
    ),
    "joint_survival, a million rows": (
        "u = np.sort(rng.random((10**6, 5)))",
        "asset.joint_survival(u, 65, backend=backend)",
    ),
    "1,000 surrogates of 3 s": (_ANALYSIS.format(3), _SURROGATES),
    "detect, alpha=None, 10 s": (_TRAINS.format(10), _SEARCH),
    "detect, alpha=None, 300 s": (_TRAINS.format(300), _SEARCH),
    "detect, 10 s": (_TRAINS.format(10), _SEARCH.replace("alpha=None", "rng=0")),
}
_MASK = _ANALYSIS.format(3) + "; mask = rng.random((len(analysis.x_edges) - 1,) * 2) < 0.01"
_ON_THE_CPU = {
    "ASSET": (_TRAINS.format(3), "asset.ASSET(trains)"),
    "intersection matrix": (_ANALYSIS.format(3), "analysis.intersection_matrix()"),
    "pmat": (_ANALYSIS.format(3), "analysis.probability_matrix_analytical()"),
    "mask": (_MASK, "analysis.mask_matrices([mask], 0.5)"),
    "clustering": (_MASK, "analysis.cluster_matrix_entries(mask, 3.5, 3, 5)"),
    "extraction": (_MASK, "analysis.extract_synchronous_events(mask.astype(int))"),
    "neighbor_counts": ("", "asset.neighbor_counts((1000, 1000), (11, 3))"),
    "comparing SSEs": ("sse = {(5, 1): {1, 2}}", "asset.synchronous_events_overlap(sse, sse)"),
}


def _seconds(case: tuple[str, str], backend: str, **environment: str) -> float:
    script = _SCRIPT.format(setup=case[0], call=case[1], backend=backend)
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | environment))


def first(slow: bool) -> None:
    """First calls with filled caches, the best of two processes; target auto within 20 %."""
    for name, case in (_ON_ANY_BACKEND | _ON_THE_CPU).items():
        backends = ["cpu", *gpus(), "auto"] if name in _ON_ANY_BACKEND else ["cpu"]
        times = {each: min(_seconds(case, each), _seconds(case, each)) for each in backends}
        print(f"{name:44}", by_backend(times), flush=True)


def compiling(slow: bool) -> None:
    """First calls with empty caches, as after an installation."""
    for name in "joint, 200 x 200", "detect, alpha=None, 10 s", "detect, 10 s":
        times = {}
        for backend in "cpu", *gpus():
            with tempfile.TemporaryDirectory() as folder:
                empty = dict.fromkeys(_CACHES, folder)
                times[backend] = _seconds(_ON_ANY_BACKEND[name], backend, **empty)
        print(f"{name:44}", by_backend(times), flush=True)
