"""The likeliest paths through motifs on a GPU, for as many pieces at once as fit."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from asset.backends.gpu.driver import Driver, Lane
from asset.backends.gpu.programs import path_program
from asset.backends.paths import CHUNK, Decoding
from asset.core.ranges import offsets
from asset.core.threads import check_stopped, spans, thread_map

_DEVICE_BYTES = 2 << 30
#: The input is page-locked on the host too, so its bytes count so many times.
_INPUT_WEIGHT = 8
#: Within the 32 KiB of shared memory that OpenCL promises.
_SHARED_CELLS = 7680
#: One core copies more slowly than the bus, so each so many words get another.
_COPIED_WORDS = 1 << 20
#: The least and the most threads of a block.
_THREADS = 64, 512
_GAINS_PER_THREAD, _PIECE_WORDS = 8, 6


class _Part(NamedTuple):
    """Consecutive pieces of one decoding, by their edges."""

    job: Decoding
    edges: np.ndarray


def _cells(job: Decoding) -> int:
    return len(job.speeds) * (len(job.entries) + CHUNK)


def _groups(decodings: Sequence[Decoding], room: float, operations: float) -> Iterator[list[_Part]]:
    """Parts within both limits, unless they are a single piece."""
    group: list[_Part] = []
    free = np.array([room, operations], float)
    for job in decodings:
        bins, spikes = job.pieces.astype(float), job.indptr[job.pieces].astype(float)
        words = (2 * len(job.entries) + 2 + 3 * _INPUT_WEIGHT) * bins + 2 * _INPUT_WEIGHT * spikes
        words += _cells(job) * np.arange(len(bins))
        needs = np.array([4 * words, job.operations_of(bins, spikes)]).T
        tables = np.array([_INPUT_WEIGHT * (job.lifts.nbytes + job.norms.nbytes), 0])
        first = 0
        while bins[first] < bins[-1]:
            free -= tables - needs[first]
            fitting = min(needs[:, k].searchsorted(free[k], "right") for k in (0, 1)) - 1
            stop = max(fitting, first + (not group))
            if stop > first:
                group.append(_Part(job, job.pieces[first : stop + 1]))
            free -= needs[stop]
            if stop < len(bins) - 1:
                yield group
                group, free = [], np.array([room, operations], float)
            first = stop
    if group:
        yield group


def _joined(lane: Lane, arrays: list[np.ndarray]) -> np.ndarray:
    """In page-locked memory."""
    edges = offsets([len(array) for array in arrays])
    joined = lane.pinned("paths", (int(edges[-1]),), np.int32)

    def copy(span: tuple[int, int]) -> None:
        start, stop = span
        first, after = edges.searchsorted(start, "right") - 1, edges.searchsorted(stop)
        inside = arrays[first:after]
        inside[-1] = inside[-1][: stop - edges[after - 1]]
        inside[0] = inside[0][start - edges[first] :]
        np.concatenate(inside, out=joined[start:stop])

    thread_map(copy, spans(len(joined), _COPIED_WORDS))
    return joined


def _pack(lane: Lane, parts: list[_Part]) -> tuple[np.ndarray, np.ndarray]:
    """All input as one array, laid out as in the kernel; and each piece's bins, gains and cells."""
    counts = [len(part.edges) - 1 for part in parts]
    arrays, headers, end = [], [], _PIECE_WORDS * sum(counts)
    for job, edges in parts:
        first, stop = int(edges[0]), int(edges[-1])
        low, high = int(job.indptr[first]), int(job.indptr[stop])
        cuts = {"indptr": (first, stop + 1), "rows": (low, high), "weights": (low, high)}
        cuts |= {"totals": (first, stop), "tables": (first, stop)}
        header: list[Any] = []
        for name, value in zip(job._fields[1:], job[1:], strict=True):
            if isinstance(value, np.ndarray):
                start, limit = cuts.get(name, (0, None))
                arrays.append(value.ravel()[start:limit])
                value, end = end - start, end + len(arrays[-1])
            header.append(value)
        headers.append([*header, len(job.entries), len(job.speeds), job.lifts.shape[1]])

    firsts = np.concatenate([part.edges[:-1] for part in parts])
    bins = np.concatenate([part.edges[1:] for part in parts]) - firsts
    each = [(k, len(job.entries), _cells(job)) for k, (job, _) in enumerate(parts)]
    owners, sizes, cells = np.repeat(each, counts, axis=0).T
    places = end + owners * len(headers[0])
    needs = np.array([bins, bins * sizes, cells])
    pieces = np.vstack([places, firsts, bins, needs.cumsum(axis=1) - needs]).T
    return _joined(lane, [pieces.ravel(), *arrays, np.ravel(headers)]), needs


def _decode(driver: Driver, lane: Lane, parts: list[_Part], out: np.ndarray) -> int:
    """Fills the start of ``out``, and says how far."""
    fits = max(_cells(part.job) for part in parts) <= _SHARED_CELLS
    program = path_program(_SHARED_CELLS * fits)
    tabulate, advance, trace = (driver.kernels(program)[name] for name in program.kernels)
    packed, needs = _pack(lane, parts)
    (n_bins, n_gains, n_cells), n_pieces = needs.sum(axis=1).tolist(), needs.shape[1]
    gains, bests = lane.buffer("gains", 4 * n_gains), lane.buffer("bests", 4 * n_gains)
    cells, states = lane.buffer("cells", 4 * n_cells), lane.buffer("states", 4 * n_bins)
    data, margins = lane.upload("paths", packed), lane.buffer("margins", 4 * n_bins)

    team = (n_gains // (n_pieces * _GAINS_PER_THREAD * tabulate.warp) + 1) * tabulate.warp
    lane.launch(tabulate, n_pieces * team, data, n_pieces, team, gains)
    # Some drivers compile again for each block size, so there are few.
    size = max(len(part.job.entries) for part in parts)
    threads = min(int(np.clip(1 << size.bit_length(), *_THREADS)), advance.max_threads)
    # A piece has one compute unit to itself at best, so a long one takes several launches.
    each = max(part.job.operations_of(1, 0) for part in parts)
    step = int(driver.launch_operations / driver.device.compute_units / each)
    for span in spans(int(needs[0].max()), step):
        scratch = cells, bests, margins
        lane.launch(advance, n_pieces * threads, data, gains, *span, *scratch, threads=threads)
    args = data, n_pieces, trace.warp, gains, bests, margins, states
    lane.launch(trace, n_pieces * trace.warp, *args)
    lane.download(states, out[:n_bins])
    return n_bins


def decode_paths(driver: Driver, decodings: Sequence[Decoding], share: float) -> list[np.ndarray]:
    """With ``share`` of the usual memory."""
    device = driver.device
    room = share * min(_DEVICE_BYTES, device.max_buffer_bytes, device.memory_bytes // 8)
    edges = offsets([len(job.totals) for job in decodings])
    states, done = np.empty(int(edges[-1]), np.int32), 0
    with driver.lane() as lane:
        for parts in _groups(decodings, room, driver.launch_operations):
            check_stopped()
            done += _decode(driver, lane, parts, states[done:])
    return np.split(states, edges[1:].astype(int))[:-1]
