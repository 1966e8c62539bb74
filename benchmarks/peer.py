"""Elephant's times. Call these in a fresh process: it picks its backend from the environment."""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import quantities as pq

from benchmarks.measure import once
from benchmarks.workloads import CLUSTERING, KERNEL_WIDTH, SMALL, THRESHOLDS, Workload


def load(backend: str = "cpu") -> Any:
    os.environ["ELEPHANT_USE_CUDA"] = str(int(backend == "cuda"))
    os.environ["ELEPHANT_USE_OPENCL"] = "0"
    os.environ["TQDM_DISABLE"] = "1"
    sys.modules["mpi4py"] = None  # or it would start MPI
    logging.disable(logging.WARNING)
    from elephant import asset

    warnings.simplefilter("ignore")

    return asset


def joint_seconds(workload: Workload, backend: str) -> float:
    module = load(backend)

    def seconds(of: Workload) -> float:
        analysis, pmat = module.ASSET(of.trains(), bin_size=of.bin_size), of.pmat()
        return once(lambda: analysis.joint_probability_matrix(pmat, of.filter_shape, of.n_largest))

    if backend == "cuda":
        seconds(SMALL)  # makes the context, and compiles for that workload
    return seconds(workload)


def steps(module: Any, workload: Workload) -> dict[str, Callable[[], object]]:
    """Every step but the joint matrix, for Elephant's module or ours, on the same inputs."""
    import neo

    import asset

    trains, pmat = workload.trains(), workload.pmat()
    jmat = workload.joint(pmat, "cpu")
    # Lower than usual, so that there is something to cluster and extract.
    mask = asset.ASSET.mask_matrices([pmat, jmat], [0.9, 0.995])
    cmat = asset.ASSET.cluster_matrix_entries(mask, **CLUSTERING)
    analysis = module.ASSET(trains, bin_size=workload.bin_size)
    imat = analysis.intersection_matrix()
    profile = np.full(len(imat) + 1, workload.hertz) * pq.Hz
    rates = [neo.AnalogSignal(profile, sampling_period=workload.bin_size) for _ in trains]
    return {
        "set-up": lambda: module.ASSET(trains, bin_size=workload.bin_size),
        "intersection matrix": analysis.intersection_matrix,
        "intersection matrix, normalised": lambda: analysis.intersection_matrix("mean"),
        "pmat, estimated rates": lambda: analysis.probability_matrix_analytical(
            imat, kernel_width=KERNEL_WIDTH
        ),
        "pmat, supplied rates": lambda: analysis.probability_matrix_analytical(
            imat, list(rates), list(rates)
        ),
        "mask": lambda: analysis.mask_matrices([pmat, jmat], list(THRESHOLDS)),
        "clustering": lambda: analysis.cluster_matrix_entries(mask, **CLUSTERING),
        "extraction": lambda: analysis.extract_synchronous_events(cmat),
    }


def step_seconds(workload: Workload) -> dict[str, float]:
    return {name: min(once(call), once(call)) for name, call in steps(load(), workload).items()}


def surrogate_seconds(workload: Workload, methods: list[str]) -> dict[str, float]:
    """For one surrogate, of each method that Elephant can run."""
    analysis = load().ASSET(workload.trains(), bin_size=workload.bin_size)
    imat, times = analysis.intersection_matrix(), {}
    for method in methods:
        try:
            times[method] = (
                once(lambda m=method: analysis.probability_matrix_montecarlo(3, imat, m)) / 3
            )
        except Exception as error:
            print(f"Elephant fails on {method}: {type(error).__name__}")
    return times
