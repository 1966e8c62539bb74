"""Timing the joint kernels alone, with their input already on the device."""

import functools
import time
from collections.abc import Callable

import numpy as np

from asset.backends.base import KernelOptions
from asset.backends.costs import filter_operations
from asset.backends.gpu import joint as stages
from asset.backends.gpu.driver import Driver, Lane, block_size
from asset.backends.gpu.programs import joint_program
from asset.backends.tiling import Tile, least_lag
from asset.core.settings import JointFilter

_MAX_PIXELS = 1 << 24
_TIMED_SECONDS = 0.02


def _seconds(lane: Lane, launch: Callable[[], object]) -> float:
    def mean_of(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            launch()
        lane.finish()
        return (time.perf_counter() - start) / repeats

    mean_of(1)  # some drivers compile again for each block size
    repeats = int(_TIMED_SECONDS / mean_of(1)) + 1
    return min(mean_of(repeats) for _ in range(2))


def time_joint_kernels(
    driver: Driver, joint: JointFilter, all_sizes: bool
) -> dict[str, dict[int, float]]:
    """Seconds per pixel of random input, by kernel and block size; the automatic size is first."""
    real, d = stages.real_type(driver, KernelOptions()), joint.n_largest
    kernels = driver.kernels(joint_program(joint, real is np.float64))
    most = min(_MAX_PIXELS, driver.device.max_buffer_bytes / (32 * d))
    side = int(min(most, driver.launch_operations / filter_operations(joint)) ** 0.5)
    pmat, tile = np.random.default_rng(0).random((side, side)), Tile(0, side, 0, side)
    lag, times = least_lag(pmat.shape, joint, False), {}
    with driver.lane() as lane:
        keys = stages.upload_keys(lane, pmat, tile, joint, 1, real)
        rankings = lane.buffer("rankings", pmat.size * d * np.dtype(real).itemsize)
        launches: dict[str, tuple] = {
            "neighbors": (stages.launch_neighbors, keys, tile, lag, rankings, (1, pmat.size)),
            "order_statistics": (
                stages.launch_order_statistics,
                rankings,
                tile,
                lag,
                pmat.shape,
                joint,
                real,
            ),
        }
        for name, (launch, *args) in launches.items():
            kernel = kernels[name]
            sizes = [block_size(kernel, driver.device.name)]
            if all_sizes:
                step = max(kernel.warp, 32 if driver.device.is_gpu else 128)
                sizes += range(step, min(kernel.max_threads, 1024) + 1, step)
            times[name] = {
                size: _seconds(lane, functools.partial(launch, lane, kernel, *args, size)) / side**2
                for size in dict.fromkeys(sizes)
            }
    driver.trim()
    return times
