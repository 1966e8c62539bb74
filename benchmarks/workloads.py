"""The named workloads: independent Poisson trains, compared with themselves."""

import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import quantities as pq

import asset

# `large` ends inside a bin.
warnings.filterwarnings("ignore", message=".*(last whole bin|Binning discarded)")

KERNEL_WIDTH = 200 * pq.ms
THRESHOLDS = (0.99, 0.99999)
CLUSTERING = {"max_distance": 3.5, "min_neighbors": 3, "stretch": 5}


@dataclass(frozen=True)
class Workload:
    neurons: int
    hertz: float
    seconds: float
    bin_ms: float = 3
    filter_shape: tuple[int, int] = (11, 3)
    n_largest: int = 5
    kind: str = "poisson"

    @property
    def bin_size(self) -> pq.Quantity:
        return self.bin_ms * pq.ms

    @property
    def pairs(self) -> float:
        return (1000 * self.seconds // self.bin_ms) ** 2 / 2

    def recording(self) -> Any:
        rate, duration = self.hertz * pq.Hz, self.seconds * pq.s
        return asset.simulate.background(self.kind, self.neurons, rate, duration, rng=0)

    def trains(self) -> list:
        """As Neo objects, which Elephant needs."""
        import neo

        stop = self.seconds * pq.s
        return [neo.SpikeTrain(times, t_stop=stop) for times in self.recording().values()]

    def pmat(self) -> np.ndarray:
        analysis = asset.ASSET(self.recording(), bin_size=self.bin_size)
        return analysis.probability_matrix_analytical(kernel_width=KERNEL_WIDTH)

    def joint(self, pmat: np.ndarray, backend: str) -> np.ndarray:
        shape = self.filter_shape, self.n_largest
        return asset.joint_probability_matrix(pmat, *shape, symmetric=True, backend=backend)

    def detect(self, spikes: Any, backend: str, **changes: Any) -> Any:
        settings = {
            "bin_size": self.bin_size,
            "filter_shape": self.filter_shape,
            "n_largest": self.n_largest,
            "kernel_width": KERNEL_WIDTH,
            "thresholds": THRESHOLDS,
            "alpha": None,
        }
        settings |= CLUSTERING | changes
        return asset.detect(spikes, backend=backend, progress=False, **settings)


SMALL = Workload(100, 15, 1, 5, (5, 2))
MEDIUM = Workload(200, 10, 3)
LARGE = Workload(200, 10, 10)
HOUR = Workload(300, 5, 3600)
FIVE_MINUTES = replace(HOUR, seconds=300)
NAMED = {"small": SMALL, "medium": MEDIUM, "large": LARGE, "hour": HOUR}


def real_recordings() -> dict[str, tuple[Any, pq.Quantity]]:
    """Those in ``ASSET_TEST_DATA`` that can be read here, each with its bin size."""
    files = {
        "songbird": ("songbird/*spikes.txt", 1000 / 30, {"time_unit": "s"}),
        "Aplysia": ("aplysia/*.mat", 5, {"time_unit": "s"}),
        "macaque": ("mc_maze/*.nwb", 5, {}),
    }
    found = {}
    for name, (pattern, bin_ms, options) in files.items():
        try:
            path = next(Path(os.environ["ASSET_TEST_DATA"]).glob(pattern))
            found[name] = asset.read_spikes(path, **options), bin_ms * pq.ms
        except (KeyError, StopIteration, ImportError) as error:
            print(f"{name}: skipped ({error!r})")
    return found
