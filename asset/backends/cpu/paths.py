"""The likeliest paths through motifs on the CPU, with lanes along the positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asset.backends import paths
from asset.backends.cpu.simd import if_greater, item, largest, load, put, splat, store
from asset.backends.paths import (
    CHUNK,
    ENTERS,
    INDEX_SHIFT,
    MAX_SPEEDS,
    OFF,
    POSITION_SHIFT,
    STARTS_SEGMENT,
    Decoding,
)
from asset.core.jit import inline, jit
from asset.core.threads import thread_map

#: A task takes some milliseconds.
_TASK_OPERATIONS = 1e8
_move = inline(paths.move)


@inline
def _larger(a: Any, b: Any) -> Any:
    return if_greater(a, b, a, b)


@jit
def _forward(job: Decoding, piece: int, scratch: tuple[np.ndarray, ...]) -> None:
    """Each bin's gains and best scores by position, and how far leaving there beats being off."""
    cells, gains, bests, margins, sources = scratch[:5]
    first, stop = job.pieces[piece], job.pieces[piece + 1]
    lifts, norms, entries, exits, costs = (
        job.lifts,
        job.norms,
        job.entries,
        job.exits,
        job.speed_costs,
    )
    speeds, rows, weights = job.speeds, job.rows, job.weights
    size, n_speeds, margin = len(entries), len(speeds), 0
    width, pause = size + 2 * CHUNK, n_speeds - 1
    for cell in range(2 * n_speeds * width):
        put(cells, cell, 0)
    for x in range(size):
        put(bests, x, job.change)
    for t in range(stop - first):
        old, new = (t & 1) * n_speeds * width + CHUNK, (~t & 1) * n_speeds * width + CHUNK
        for j in range(pause):
            put(sources, j, old + j * width - _move(item(speeds, j), t))
        low, high = item(job.indptr, first + t), item(job.indptr, first + t + 1)
        total, table = item(job.totals, first + t), item(job.tables, first + t)
        top = splat(OFF, cells, CHUNK)
        for x in range(0, size, CHUNK):
            gain = splat(-margin, cells, CHUNK) - load(norms, table * size + x, CHUNK) * total
            for spike in range(low, high):
                row = table * lifts.shape[1] + item(rows, spike)
                gain = gain + load(lifts, row * size + x, CHUNK) * item(weights, spike)
            entry = load(entries, x, CHUNK)
            if t == 0:
                entry = if_greater(entry, job.opening, job.opening, entry)
            start = _larger(load(bests, t * size + x, CHUNK) - job.change, OFF + margin - entry)
            best = _larger(load(cells, old + pause * width + x, CHUNK), start - item(costs, pause))
            best = best - (margin + job.waiting)
            store(cells, new + pause * width + x, best)
            for j in range(pause):
                going = load(cells, item(sources, j) + x, CHUNK)
                score = _larger(going, start - item(costs, j)) + gain
                store(cells, new + j * width + x, score)
                best = _larger(best, score)
            store(gains, t * size + x, gain)
            store(bests, (t + 1) * size + x, best)
            top = _larger(top, best if first + t + 1 == stop else best - load(exits, x, CHUNK))
        if job.is_cycle:
            for row in range(new, new + n_speeds * width, width):
                store(cells, row - CHUNK, load(cells, row + size - CHUNK, CHUNK))
                store(cells, row + size, load(cells, row, CHUNK))
        margin = largest(top) - OFF
        put(margins, t + 1, margin)


@jit
def _backward(
    job: Decoding, piece: int, scratch: tuple[np.ndarray, ...], states: np.ndarray
) -> None:
    """No choice was stored: a segment starts where going back along it meets its first score."""
    _, gains, bests, margins, _, places, scores = scratch
    first, size, speeds = job.pieces[piece], len(job.entries), job.speeds
    last = t = job.pieces[piece + 1] - first - 1
    x = -1
    while t >= 0:
        if x < 0:
            if margins[t + 1] == 0:
                t -= 1
                continue
            x = 0
            while bests[(t + 1) * size + x] - job.exits[x] * (t < last) != OFF + margins[t + 1]:
                x += 1
        for j in range(len(speeds)):
            places[j], scores[j] = x, bests[(t + 1) * size + x]
        end, index, flags = t, 0, 0
        while not flags:
            for j in range(len(speeds)):
                place = places[j]
                if flags or not 0 <= place < size:
                    continue
                scores[j] -= gains[t * size + place] if speeds[j] else -margins[t] - job.waiting
                start = scores[j] + job.speed_costs[j]
                entry = min(job.entries[place], job.opening) if t == 0 else job.entries[place]
                if start == OFF + margins[t] - entry:
                    index, flags = j, STARTS_SEGMENT | ENTERS
                elif t and start == bests[t * size + place] - job.change:
                    index, flags = j, STARTS_SEGMENT
                place -= _move(speeds[j], t)
                places[j] = place % size if job.is_cycle else place
            t -= 1
        for bin_ in range(end, t + 1, -1):
            states[first + bin_] = x << POSITION_SHIFT | index << INDEX_SHIFT
            x = (x - _move(speeds[index], bin_)) % size
        states[first + t + 1] = x << POSITION_SHIFT | index << INDEX_SHIFT | flags
        x = -1 if flags & ENTERS else x


@jit
def _decode(
    job: Decoding, pieces: tuple[int, int], scratch: tuple[np.ndarray, ...], states: np.ndarray
) -> None:
    for piece in range(pieces[0], pieces[1]):
        _forward(job, piece, scratch)
        _backward(job, piece, scratch, states)


def decode_paths(decodings: Sequence[Decoding]) -> list[np.ndarray]:
    states, tasks = [np.full(len(job.totals), -1, np.int32) for job in decodings], []
    for job, out in zip(decodings, states, strict=True):
        shares = job.pieces[:-1] * (job.operations / _TASK_OPERATIONS / max(len(out), 1))
        firsts = np.flatnonzero(np.diff(shares.astype(np.int64), prepend=-1)).tolist()
        tasks += [
            (job, pair, out) for pair in zip(firsts, [*firsts[1:], len(shares)], strict=False)
        ]

    def run(task: tuple[Decoding, tuple[int, int], np.ndarray]) -> None:
        job, pieces, out = task
        size, n_bins = len(job.entries), int(np.diff(job.pieces)[slice(*pieces)].max()) + 1
        cells = np.empty(2 * len(job.speeds) * (size + 2 * CHUNK), np.int32)
        tables = np.empty((2, n_bins * size), np.int32)
        scratch = cells, *tables, np.zeros(n_bins, np.int32), *np.empty((3, MAX_SPEEDS), np.int32)
        _decode(job, pieces, scratch, out)

    thread_map(run, tasks)
    return states
