"""The backend for one CUDA or OpenCL device."""

import functools
import threading
from collections.abc import Sequence

import numpy as np

from asset.backends.base import SURROGATE_LANES, Block, FilterCall, KernelOptions, Watcher
from asset.backends.gpu import joint as stages
from asset.backends.gpu.device import Device
from asset.backends.gpu.driver import Driver
from asset.backends.gpu.paths import decode_paths
from asset.backends.gpu.programs import surrogate_program
from asset.backends.gpu.templates import score_templates
from asset.backends.paths import Decoding
from asset.backends.templates import Scoring
from asset.core.settings import PixelTest
from asset.core.threads import spans

_MAX_SEARCH_BYTES = 4 << 30


class GpuBackend:
    """See :class:`asset.backends.base.Backend`."""

    # While one block's kernels run, the others are prepared, read back or fill its gaps.
    concurrent_blocks = 5

    def __init__(self, device: Device) -> None:
        self.device, self.name, self.driver = device, device.name, Driver(device)
        self.block_operations = 2 * self.driver.launch_operations
        # Bounds the device memory however many threads search.
        self._searching = threading.Semaphore(self.concurrent_blocks)

    def largest_neighbors(self, call: FilterCall) -> None:
        stages.largest_neighbors(self.driver, call)

    def joint_matrix(self, call: FilterCall) -> None:
        stages.joint_matrix(self.driver, call)

    def survival(
        self, u: np.ndarray, n: np.ndarray, options: KernelOptions, out: np.ndarray
    ) -> None:
        stages.survival(self.driver, u, n, options, out)

    def count_reaching(
        self, bits_x: np.ndarray, bits_y: np.ndarray, pixels: np.ndarray, out: np.ndarray
    ) -> None:
        kernel = self.driver.kernels(surrogate_program())["count_reaching"]
        groups, n_rows, words, _ = bits_x.shape
        most = min(1 << 22, self.driver.launch_operations / (8 * bits_x[:, 0].size))

        def count(share: float) -> np.ndarray:
            counts = np.empty(len(pixels), np.int32)
            with self.driver.lane() as lane:
                on_x = lane.upload("bits x", bits_x)
                on_y = on_x if bits_y is bits_x else lane.upload("bits y", bits_y)
                bits = on_x, n_rows, on_y, bits_y.shape[1], groups, words
                for start, stop in spans(len(pixels), int(most * share)):
                    listed = lane.upload("pixels", pixels[start:stop]), stop - start
                    reaching = lane.zeros("out", 4 * (stop - start))
                    lane.launch(kernel, (stop - start) * SURROGATE_LANES, *bits, *listed, reaching)
                    lane.download(reaching, counts[start:stop])
            return counts

        out += self.driver.shrinking(count)

    def search(self, block: Block, test: PixelTest, memory: int, watch: Watcher) -> np.ndarray:
        # Imported here because these load Numba, which the joint stages do without.
        from asset.backends.cpu.backend import CpuBackend
        from asset.backends.gpu.search import BlockSearch

        room = min(memory, self.device.memory_bytes / 2) / self.concurrent_blocks
        room = min(room, _MAX_SEARCH_BYTES, self.device.max_buffer_bytes)
        reported = 0

        def keep(pixels: np.ndarray) -> np.ndarray:
            nonlocal reported
            if len(pixels) and not self.device.has_double:
                pixels = CpuBackend().search(block, test, memory, lambda _: watch(0), pixels)
            reported += len(pixels)
            watch(len(pixels))
            return pixels

        def attempt(share: float) -> np.ndarray:
            nonlocal reported
            watch(-reported)  # an attempt that ran out of memory must not count twice
            reported = 0
            with self.driver.lane() as lane:
                tiles = BlockSearch(self.driver, lane, block, test).run(room * share)
                return np.concatenate([np.empty((0, 2), np.int32), *map(keep, tiles)])

        with self._searching:
            return self.driver.shrinking(attempt)

    def score_templates(self, scoring: Scoring) -> np.ndarray:
        return self.driver.shrinking(functools.partial(score_templates, self.driver, scoring))

    def decode_paths(self, decodings: Sequence[Decoding]) -> list[np.ndarray]:
        return self.driver.shrinking(functools.partial(decode_paths, self.driver, decodings))

    def trim(self) -> None:
        self.driver.trim()
