"""Elephant's times. Call these in a fresh process: it picks its backend from the environment."""

import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.measure import once
from benchmarks.workloads import SMALL, Workload

Calls = dict[str, Callable[[], object]]
#: The seconds after which a call of :func:`seconds_of` is given up.
PATIENCE = 3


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


def _stop(signal_number: int, frame: object) -> None:
    raise TimeoutError


def seconds_of(calls: Callable[..., Calls], *args: Any) -> dict[str, tuple[float, bool]]:
    """For each of ``calls(elephant.asset, *args)`` that runs: its time, and whether it ended."""
    signal.signal(signal.SIGALRM, _stop)
    found = {}
    for name, call in calls(load(), *args).items():
        times: list[float] = []
        try:
            while len(times) < 3 and sum(times) < PATIENCE / 3:
                signal.alarm(PATIENCE)
                times.append(once(call))
            found[name] = min(times), True
        except TimeoutError:
            found[name] = PATIENCE, False
        except Exception as error:
            print(f"Elephant fails on {name}: {type(error).__name__}")
        finally:
            signal.alarm(0)
    return found


def surrogates(module: Any, workload: Workload, methods: list[str], count: int) -> Calls:
    analysis = module.ASSET(workload.trains(), bin_size=workload.bin_size)
    call = partial(analysis.probability_matrix_montecarlo, count, analysis.intersection_matrix())
    return {method: partial(call, method) for method in methods}
