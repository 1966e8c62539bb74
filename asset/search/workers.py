"""Running blocks: on this process's backends, or on an executor's workers."""

import collections
import concurrent.futures
import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from asset.backends.base import Backend, Block, Watcher
from asset.backends.choice import cpu_backend, run_on
from asset.backends.costs import Job, is_too_short_to_send, path_job
from asset.backends.paths import Decoding
from asset.backends.templates import Scoring
from asset.backends.tiling import Tile
from asset.core.blas import one_blas_thread
from asset.core.floats import default_float_errors
from asset.core.settings import PixelTest
from asset.core.threads import check_stopped, thread_map
from asset.matches.stretch import Found, Stretch
from asset.search.blocks import Region
from asset.search.budget import PixelBudget
from asset.search.scales import ScaleSearch, TemplateTest

#: Given a tile and its masked pixels, in the recording's own bins.
Recorder = Callable[[Tile, np.ndarray], None]

Key = TypeVar("Key")
Outcome = TypeVar("Outcome")

_MAX_SUBMITTED = 1024
# The number of tiles grows with the square of the length, so they are never all listed.
_BATCH_TILES = 4096
_blocks_in_hand: collections.Counter[str] = collections.Counter()


@dataclass(frozen=True)
class Tasks(Generic[Outcome]):
    """Pieces of work that may run anywhere and in any order, and be kept in a checkpoint."""

    label: str
    #: As :func:`search_scale`, for each of the items.
    work: Callable[..., Outcome]
    items: Sequence[Any]
    #: Of each: what tells it apart in a checkpoint, its part of the progress, and its peak bytes.
    names: Sequence[str]
    sizes: Sequence[int]
    memories: Sequence[float]
    #: To and from what JSON holds.
    to_plain: Callable[[Outcome], list[Any]]
    from_plain: Callable[[list[Any]], Outcome]


@contextlib.contextmanager
def _idlest(backends: Sequence[Backend]) -> Iterator[Backend]:
    # Ties go by process, so that the workers of a pool spread over a machine's GPUs. The counts
    # only steer the choice, so they need no lock.
    turn = os.getpid() % len(backends)
    backend = min([*backends[turn:], *backends[:turn]], key=lambda each: _blocks_in_hand[each.name])
    _blocks_in_hand[backend.name] += 1
    try:
        yield backend
    finally:
        _blocks_in_hand[backend.name] -= 1


def _search_on_idlest(
    backends: Sequence[Backend], block: Block, test: PixelTest, memory: int, watch: Watcher
) -> np.ndarray:
    with _idlest(backends) as backend:
        return backend.search(block, test, memory, watch)


def _moved(pixels: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
    """Move a block's contiguous int32 pixels, in place, to the recording's bins."""
    # NumPy is slow along an axis of two. As one number, neither half carries into the other.
    pixels.view(np.int64)[:] += np.array(origin, np.int32).view(np.int64)
    return pixels


def search_here(
    backends: Sequence[Backend],
    region: Region,
    tiles: Iterator[Tile],
    memory: int,
    watch: Watcher,
    record: Recorder,
) -> None:
    """Share the tiles among this process's backends."""

    def search(tile: Tile) -> None:
        block, origin = region.block(tile)
        pixels = _search_on_idlest(backends, block, region.test, memory, watch)
        record(tile, _moved(pixels, origin))

    while batch := list(itertools.islice(tiles, _BATCH_TILES)):
        thread_map(search, batch, sum(each.concurrent_blocks for each in backends))


@default_float_errors
def search_block(block: Block, test: PixelTest, backend: str, job: Job, memory: int) -> np.ndarray:
    """An executor's task. The device is opened in the worker."""
    return run_on(
        backend, job, lambda on: _search_on_idlest(on, block, test, memory, PixelBudget(memory).add)
    )


def _score(backend: Backend, scoring: Scoring) -> np.ndarray:
    return (cpu_backend() if is_too_short_to_send(scoring) else backend).score_templates(scoring)


@default_float_errors
@one_blas_thread()
def search_scale(
    search: ScaleSearch,
    backend: str,
    using: Callable[[Sequence[Backend]], Sequence[Backend]] = tuple,
) -> list[TemplateTest]:
    """A task for a thread or an executor. ``using`` is told of the backends that are chosen."""

    def run(backends: Sequence[Backend]) -> list[TemplateTest]:
        with _idlest(using(backends)) as chosen:
            return search.run(functools.partial(_score, chosen))

    return run_on(backend, search.job(), run)


@default_float_errors
def search_stretch(
    stretch: Stretch,
    backend: str,
    using: Callable[[Sequence[Backend]], Sequence[Backend]] = tuple,
) -> Found:
    """Likewise, for a given template."""

    def decode(decodings: Sequence[Decoding], backends: Sequence[Backend]) -> list[np.ndarray]:
        with _idlest(using(backends)) as chosen:
            return chosen.decode_paths(decodings)

    return stretch.run(lambda jobs: run_on(backend, path_job(jobs), lambda on: decode(jobs, on)))


def is_on_this_machine(executor: concurrent.futures.Executor | None) -> bool:
    """Whether the work is sure to share this machine's memory."""
    return executor is None or isinstance(
        executor, concurrent.futures.ThreadPoolExecutor | concurrent.futures.ProcessPoolExecutor
    )


def run_remotely(
    executor: concurrent.futures.Executor, tasks: Iterator[tuple[Key, tuple]], at_once: int
) -> Generator[tuple[Key, Any], None, None]:
    """Each key with the result of its function and arguments, as they finish."""
    submitted: dict[concurrent.futures.Future, Key] = {}
    try:
        while True:
            for key, call in itertools.islice(tasks, at_once - len(submitted)):
                submitted[executor.submit(*call)] = key
            if not submitted:
                return
            done, _ = concurrent.futures.wait(submitted, 0.2, concurrent.futures.FIRST_COMPLETED)
            check_stopped()
            for future in done:
                yield submitted.pop(future), future.result()
    finally:
        for future in submitted:
            future.cancel()


def search_remotely(
    executor: concurrent.futures.Executor,
    region: Region,
    tiles: Iterator[Tile],
    side: int,
    task: tuple[str, Job, int],
    watch: Watcher,
    record: Recorder,
) -> None:
    """Submit the tiles, as many at a time as a quarter of the memory holds."""
    spikes_per_bin = len(region.raster.neurons) / region.raster.n_bins
    bins = 2 * side
    at_once = int(min(max(task[2] / 4 / (bins * (12 + 4 * spikes_per_bin)), 2), _MAX_SUBMITTED))

    def tasks() -> Iterator[tuple[tuple[Tile, tuple[int, int]], tuple]]:
        for tile in tiles:
            block, origin = region.block(tile)
            yield (tile, origin), (search_block, block, region.test, *task)

    with contextlib.closing(run_remotely(executor, tasks(), at_once)) as finished:
        for (tile, origin), pixels in finished:
            # Dask may answer equal blocks with one and the same array.
            record(tile, _moved(np.array(pixels, np.int32, order="C"), origin))
            watch(len(pixels))
