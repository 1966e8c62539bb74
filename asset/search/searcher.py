"""The masked pixels of whole recordings, with no matrix."""

import concurrent.futures
import contextlib
import functools
import math
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from asset.backends.base import Backend
from asset.backends.choice import check_backend, open_backends, run_on
from asset.backends.costs import (
    Job,
    core_pair_operations,
    pair_job,
    pair_operations,
    path_job,
)
from asset.backends.errors import BackendError
from asset.backends.paths import Decoding
from asset.backends.tiling import Tile
from asset.core.raster import Raster
from asset.core.settings import PixelTest
from asset.core.threads import check_stopped, thread_count, thread_map
from asset.search.blocks import Region
from asset.search.budget import PixelBudget
from asset.search.checkpoint import Checkpoint, digest
from asset.search.footprint import Allowance, Footprint
from asset.search.progress import Progress
from asset.search.scales import ScaleSearch, TemplateTest
from asset.search.workers import (
    Tasks,
    is_on_this_machine,
    run_remotely,
    search_here,
    search_remotely,
    search_scale,
)
from asset.version import __version__

MIN_BLOCK_SIDE = 512
#: More tasks at once that are small would only wait for the GIL. Their long kernels still spread
#: over all cores.
MOST_SMALL_TASKS = 4
_FEW_SPIKES = 500_000
# A task should outlast its transfer: a second on one core, a hundredth of one on a GPU.
_TASK_OPERATIONS, _GPU_TASK_OPERATIONS = 2e10, 2e11
_LEAST_TASK_BANDS, _LEAST_GPU_BANDS = 6, 2

Value = TypeVar("Value")
#: Gives the number of pixels that a test masks in a raster.
Counter = Callable[[Raster, PixelTest], int]


def count_pairs(raster: Raster, test: PixelTest, first: np.ndarray | None = None) -> int:
    """The pairs of bins that :meth:`Searcher.find` tests."""
    return Region.of(raster, test, first).pairs()


def in_order(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The int64 rows and columns of arrays of int32 pixels, sorted by row, then column."""
    keys, start = np.empty(sum(map(len, parts)), np.int64), 0
    for part in parts:
        packed, start = keys[start : start + len(part)], start + len(part)
        np.left_shift(part[:, 0], 32, out=packed, dtype=np.int64)
        packed |= part[:, 1]
    keys.sort()
    return keys >> 32, keys & 0xFFFFFFFF


class Searcher:
    """The resources of one search, which may scan its data and several decoys."""

    def __init__(
        self,
        backend: str = "auto",
        max_memory: int | str | None = None,
        executor: concurrent.futures.Executor | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        progress: bool = True,
    ) -> None:
        self._backend = check_backend(backend)
        self._allowance = Allowance.of(max_memory)
        self._footprint: Footprint | None = None
        #: The bytes for masked pixels, and for a device's tiles.
        self.memory = self._allowance.flexible
        if executor is not None and not isinstance(executor, concurrent.futures.Executor):
            raise TypeError(
                f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}; "
                "for Dask, pass client.get_executor()"
            )
        if executor is None and self._backend != "auto":
            open_backends(self._backend)  # fail before any work
        self._executor, self._progress = executor, Progress(progress)
        self._checkpoint = None if checkpoint is None else Checkpoint(checkpoint)
        self._used: set[Backend] = set()
        self._expected_pairs = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._progress.close()
        if self._checkpoint is not None:
            self._checkpoint.close()
        for backend in self._used:
            with contextlib.suppress(BackendError):  # one that failed and was passed over
                backend.trim()

    def identify(self, raster: Raster, description: dict[str, Any], seed: int | None) -> int:
        """Bind the checkpoint to this search. Returns ``seed``, else the stored or a fresh one."""
        fresh = secrets.randbits(63)
        if self._checkpoint is not None:
            return self._checkpoint.bind(raster, description, seed, fresh)
        return fresh if seed is None else seed

    def admit(self, footprint: Footprint) -> None:
        """Set aside the memory for the bins and spikes, or refuse the search."""
        footprint.require(footprint.peak, self._allowance)
        self._footprint, self.memory = footprint, self._allowance.beside(footprint.peak)

    def room_for(self, each: float) -> int:
        """How many tasks of so many bytes may run at once. The first has been set aside."""
        return 1 + int(self.memory / each)

    def expect(self, n_pairs: int, label: str = "searching") -> None:
        """Announce the pairs of all scans of the next stage."""
        self._expected_pairs = n_pairs
        self._progress.begin(n_pairs, label)

    def begin(self, total: int, label: str) -> Callable[[int], None]:
        """Announce any other stage. What is returned takes each part of ``total`` that is done."""
        self._progress.begin(total, label)
        return self._progress.advance

    def find(
        self, raster: Raster, test: PixelTest, first: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns, in order, that the stepwise analysis masks below the diagonal."""
        return in_order(self.masked(raster, test, first))

    def masked(
        self,
        raster: Raster,
        test: PixelTest,
        first: np.ndarray | None = None,
        limit: np.ndarray | None = None,
    ) -> list[np.ndarray]:
        """The pixels of :meth:`find` as the blocks give them: int32 ``(row, col)`` in any order.

        ``first`` and ``limit`` bound the columns to test in each row.
        """
        region = Region.of(raster, test, first, limit)
        if not region.pairs() or not len(raster.neurons):
            return []
        return self._run(region, lambda backends: self._scan(region, backends))

    def count_samples(self, region: Region, work: Callable[[Counter], Value]) -> Value:
        """``work(count)``. Samples are counted where ``region`` will be, by the same kernels."""

        def count(backends: Sequence[Backend], sample: Raster, test: PixelTest) -> int:
            return sum(map(len, self._scan(Region.of(sample, test), backends)))

        return self._run(region, lambda backends: work(functools.partial(count, backends)))

    def _run(self, region: Region, work: Callable[[Sequence[Backend]], Value]) -> Value:
        """An executor's workers choose their own backends, so there are none here."""
        if self._executor is not None:
            return work([])
        return run_on(self._backend, self._job(region), lambda on: work(self._using(on)))

    def _job(self, region: Region) -> Job:
        pairs = max(region.pairs(), 1)
        return pair_job(
            region.raster, region.test.joint, pairs, max(self._expected_pairs / pairs, 1)
        )

    def _block_side(self, region: Region, backends: Sequence[Backend]) -> int:
        raster, joint = region.raster, region.test.joint
        each = pair_operations(raster, joint)
        if not backends:
            work = _TASK_OPERATIONS if self._backend in ("auto", "cpu") else _GPU_TASK_OPERATIONS
            side = min((work / each) ** 0.5, raster.n_bins / _LEAST_TASK_BANDS)
            return max(int(side), MIN_BLOCK_SIDE)
        work = backends[0].block_operations
        side = (work / each) ** 0.5
        if backends[0].name == "cpu":
            # Silent bins take memory, even though they take no time.
            on_core = core_pair_operations(raster, joint)
            affordable = (raster.n_bins + len(raster.neurons)) / 10
            side = max(side, min((work / on_core) ** 0.5, affordable))
        else:
            # A device idles while a block is prepared or read back, unless it has others.
            side = min(side, max(raster.n_bins / _LEAST_GPU_BANDS, side / 4))
        return max(math.ceil(min(side, raster.n_bins / len(backends))), MIN_BLOCK_SIDE)

    def decode_paths(self, decodings: Sequence[Decoding]) -> list[np.ndarray]:
        """For the few motifs that the caller itself fits. With an executor it needs no GPU."""
        name, job = self._backend if self._executor is None else "cpu", path_job(decodings)
        return run_on(name, job, lambda on: self._using(on)[0].decode_paths(decodings))

    def _using(self, backends: Sequence[Backend]) -> Sequence[Backend]:
        self._used.update(backends)
        return backends

    def search_scales(self, searches: Sequence[ScaleSearch]) -> list[list[TemplateTest]]:
        """What each search tests."""
        names = []
        if self._checkpoint is not None:
            data = functools.cache(lambda own: digest(own.times, own.neurons, own.trial_edges))
            names = [f"{data(search.spikes)} {search.describe()}" for search in searches]
        tasks = Tasks(
            "learning templates",
            search_scale,
            searches,
            names,
            [int(search.n_bins) for search in searches],
            [search.memory() for search in searches],
            lambda tested: [each.to_plain() for each in tested],
            lambda stored: [TemplateTest.from_plain(values) for values in stored],
        )
        are_small = all(len(search.spikes.times) <= _FEW_SPIKES for search in searches)
        return self.run(tasks, MOST_SMALL_TASKS if are_small else math.inf)

    def run(self, tasks: Tasks[Value], most_threads: float = math.inf) -> list[Value]:
        """The outcome of each: from the checkpoint, from the executor, or from this process."""
        self._progress.begin(sum(tasks.sizes), tasks.label)
        found: dict[int, Value] = {}
        names, numbers = [f"{__version__} {name}" for name in tasks.names], range(len(tasks.items))
        if self._checkpoint is not None:
            for k, name in enumerate(names):
                if (stored := self._checkpoint.finished_scale(name)) is not None:
                    found[k] = tasks.from_plain(stored)
                    self._progress.advance(tasks.sizes[k], resumed=True)

        def record(k: int, outcome: Value) -> None:
            if self._checkpoint is not None:
                self._checkpoint.record_scale(names[k], tasks.to_plain(outcome))
            found[k] = outcome
            self._progress.advance(tasks.sizes[k])

        left = [k for k in numbers if k not in found]
        at_once = self._at_once([tasks.memories[k] for k in left])
        if self._executor is None:
            thread_map(
                lambda k: record(k, tasks.work(tasks.items[k], self._backend, self._using)),
                left,
                int(min(at_once, most_threads, thread_count())),
            )
        else:
            calls = ((k, (tasks.work, tasks.items[k], self._backend)) for k in left)
            with contextlib.closing(run_remotely(self._executor, calls, at_once)) as finished:
                for k, outcome in finished:
                    record(k, outcome)
        return [found[k] for k in numbers]

    def _at_once(self, memories: list[float]) -> int:
        if not memories or not is_on_this_machine(self._executor):
            return len(memories)
        largest, held = max(memories), 0
        if self._footprint is not None:
            held = self._footprint.held
            self._footprint.require(held + largest, self._allowance)
        return max(int(self._allowance.beside(held) / largest), 1)

    def _scan(self, region: Region, backends: Sequence[Backend]) -> list[np.ndarray]:
        side = self._block_side(region, backends)
        name, finished = "", dict[tuple[int, int], np.ndarray]()
        if self._checkpoint is not None:
            name, side, finished = self._checkpoint.resume(region, side)
        on_gpu = bool(backends) and backends[0].name != "cpu"
        budget, found = PixelBudget(self.memory, region, on_gpu), [*finished.values()]
        budget.add(sum(map(len, found)))

        def unfinished() -> Iterator[Tile]:
            for tiles, spared in region.bands(side):
                spared += sum(region.pairs(t) for t in tiles if (t.row, t.col) in finished)
                if spared:
                    self._progress.advance(spared, resumed=True)
                yield from (tile for tile in tiles if (tile.row, tile.col) not in finished)

        def watch(count: int) -> None:
            check_stopped()
            budget.add(count)

        def record(tile: Tile, pixels: np.ndarray) -> None:
            if self._checkpoint is not None:
                self._checkpoint.record(name, side, tile.row, tile.col, pixels)
            if len(pixels):
                found.append(pixels)
            self._progress.advance(region.pairs(tile))

        if self._executor is None:
            search_here(backends, region, unfinished(), self.memory, watch, record)
        else:
            task = self._backend, self._job(region), self.memory
            search_remotely(self._executor, region, unfinished(), side, task, watch, record)
        return found
