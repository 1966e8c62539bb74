"""The likeliest paths through motifs on the CPU, with lanes along the positions.

The scores of a bin count from being off before it, and its margin is by how much being off after it
is better. Both are stored a row late, since the first bin needs one before it.
"""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from asset.backends import paths
from asset.backends.cpu.simd import (
    aligned_zeros,
    if_greater,
    item,
    largest,
    load,
    put,
    splat,
    store,
)
from asset.backends.paths import (
    CHUNK,
    ENTERS,
    INDEX_SHIFT,
    OFF,
    POSITION_SHIFT,
    SPEED_SHIFT,
    STARTS_SEGMENT,
    Decoding,
)
from asset.core.jit import inline, jit
from asset.core.threads import thread_map

#: A task takes about a millisecond.
_TASK_OPERATIONS = 5e7
#: So many positions share the loads of a speed's cost and source.
_WIDE = 4 * CHUNK
#: Moves repeat after so many bins.
_PHASES = 1 << SPEED_SHIFT
_move = inline(paths.move)


class _Scratch(NamedTuple):
    #: The scores by speed and position. Each row has room to slide, and a chunk beyond each end.
    cells: np.ndarray
    #: By phase and speed, the cell that the first position continues.
    sources: np.ndarray
    #: The best score by bin and position.
    bests: np.ndarray
    margins: np.ndarray
    #: The index, position and score of each speed that a traced segment may still have.
    trails: np.ndarray


@inline
def _larger(a: Any, b: Any) -> Any:
    return if_greater(a, b, a, b)


def _define_step(lanes: int) -> Any:
    """A function that takes so many positions from ``x`` on through bin ``t`` of a piece."""

    @inline
    def step(job: Decoding, scratch: _Scratch, first: int, t: int, x: int, is_last: bool) -> int:
        cells, bests, costs = scratch.cells, scratch.bests, job.speed_costs
        size, pause, margin = len(job.entries), len(costs) - 1, item(scratch.margins, t)
        table, total = item(job.tables, first + t), item(job.totals, first + t)
        gain = splat(-margin, cells, lanes) - load(job.norms, table * size + x, lanes) * total
        spike = item(job.indptr, first + t)
        while spike < item(job.indptr, first + t + 1):
            row = table * job.lifts.shape[1] + item(job.rows, spike)
            gain = gain + load(job.lifts, row * size + x, lanes) * item(job.weights, spike)
            spike += 1
        entry, most = load(job.entries, x, lanes), OFF if t else job.opening
        entering = OFF + margin - if_greater(entry, most, most, entry)
        start = _larger(load(bests, t * size + x, lanes) - job.change, entering)

        width, phase = size + 3 * CHUNK, (t & _PHASES - 1) * pause
        best = _larger(load(cells, pause * width + x, lanes), start - item(costs, pause))
        best = best - (margin + job.waiting)
        store(cells, pause * width + x, best)
        j, cell = 0, x + CHUNK + (t & 1) * CHUNK
        while j < pause:
            going = load(cells, x + item(scratch.sources, phase + j), lanes)
            score = _larger(going, start - item(costs, j)) + gain
            store(cells, cell, score)
            best, j, cell = _larger(best, score), j + 1, cell + width
        store(bests, (t + 1) * size + x, best)
        return largest(best if is_last else best - load(job.exits, x, lanes))

    return step


_step_wide, _step_narrow = _define_step(_WIDE), _define_step(CHUNK)


@inline
def _wrapped(x: int, size: int) -> int:
    return x + size * ((x < 0) - (x >= size))


@inline
def _segment(job: Decoding, scratch: _Scratch, first: int, t: int, x: int) -> tuple[int, int]:
    """The first bin of the segment that ends here, and its state there without the position.

    No choice was stored: a segment starts where going back along it meets its first score.
    """
    bests, trails, size, count = scratch.bests, scratch.trails, len(job.entries), len(job.speeds)
    for j in range(count):
        put(trails, 3 * j, j)
        put(trails, 3 * j + 1, x)
        put(trails, 3 * j + 2, item(bests, (t + 1) * size + x))
    while t >= 0:
        margin, table, kept = item(scratch.margins, t), item(job.tables, first + t), 0
        for k in range(count):
            j, x = item(trails, 3 * k), item(trails, 3 * k + 1)
            speed, score = item(job.speeds, j), item(trails, 3 * k + 2) + margin
            if speed:
                score += item(job.norms, table * size + x) * item(job.totals, first + t)
                for spike in range(item(job.indptr, first + t), item(job.indptr, first + t + 1)):
                    row = table * job.lifts.shape[1] + item(job.rows, spike)
                    score -= item(job.lifts, row * size + x) * item(job.weights, spike)
            else:
                score += job.waiting
            start, entry = score + item(job.speed_costs, j), item(job.entries, x)
            if start == OFF + margin - (entry if t or entry < job.opening else job.opening):
                return t, j << INDEX_SHIFT | STARTS_SEGMENT | ENTERS
            if start == item(bests, t * size + x) - job.change:
                return t, j << INDEX_SHIFT | STARTS_SEGMENT
            source = x - _move(speed, t)
            x = _wrapped(source, size)
            # A speed is out once it needs more than the best score.
            if (job.is_cycle or x == source) and score <= item(bests, t * size + x):
                put(trails, 3 * kept, j)
                put(trails, 3 * kept + 1, x)
                put(trails, 3 * kept + 2, score)
                kept += 1
        t, count = t - 1, kept
    return 0, 0  # only if scores were out of range


@inline
def _backward(
    job: Decoding, scratch: _Scratch, first: int, n_bins: int, states: np.ndarray
) -> None:
    size, t, x = len(job.entries), n_bins - 1, -1
    while t >= 0:
        margin = item(scratch.margins, t + 1)
        if x < 0 and margin:
            for x in range(size):
                cost = item(job.exits, x) if t + 1 < n_bins else 0
                if item(scratch.bests, (t + 1) * size + x) - cost == OFF + margin:
                    break
        if x < 0:
            put(states, first + t, -1)
        else:
            start, state = _segment(job, scratch, first, t, x)
            index = state >> INDEX_SHIFT
            while t > start:
                put(states, first + t, x << POSITION_SHIFT | index << INDEX_SHIFT)
                t, x = t - 1, _wrapped(x - _move(item(job.speeds, index), t), size)
            put(states, first + t, x << POSITION_SHIFT | state)
            x = -1 if state & ENTERS else x
        t -= 1


@jit
def _decode(job: Decoding, scratch: _Scratch, start: int, stop: int, states: np.ndarray) -> None:
    """Rows of cells slide down by a chunk in even bins and back in odd ones.

    Sweeping against the slide overwrites only cells that have been read, so one copy of them does,
    and each sweep starts with those that are still in the cache. The loop over bins has no function
    of its own, since each level of calls is compiled once more.
    """
    cells, size = scratch.cells, len(job.entries)
    pause, width = len(job.speeds) - 1, size + 3 * CHUNK
    for t in range(_PHASES):
        for j in range(pause):
            row = j * width + 2 * CHUNK - (t & 1) * CHUNK
            put(scratch.sources, t * pause + j, row - _move(item(job.speeds, j), t))
    for piece in range(start, stop):
        first = item(job.pieces, piece)
        n_bins = item(job.pieces, piece + 1) - first
        for cell in range(len(job.speeds) * width):
            put(cells, cell, 0)
        for x in range(size):
            put(scratch.bests, x, job.change)
        for t in range(n_bins):
            top, done, is_odd = OFF, 0, t & 1
            while done < size:
                lanes = _WIDE if done + _WIDE <= size else CHUNK
                x = size - done - lanes if is_odd else done
                if lanes == _WIDE:
                    leaving = _step_wide(job, scratch, first, t, x, t + 1 == n_bins)
                else:
                    leaving = _step_narrow(job, scratch, first, t, x, t + 1 == n_bins)
                top, done = leaving if leaving > top else top, done + lanes
            put(scratch.margins, t + 1, top - OFF)
            row, stop = CHUNK + is_odd * CHUNK, (len(job.speeds) - 1) * width
            while row < stop:
                if job.is_cycle:
                    store(cells, row - CHUNK, load(cells, row + size - CHUNK, CHUNK))
                    store(cells, row + size, load(cells, row, CHUNK))
                else:
                    store(cells, row - CHUNK if is_odd else row + size, splat(0, cells, CHUNK))
                row += width
        _backward(job, scratch, first, n_bins, states)


def _take_scratch(idle: list[_Scratch], sizes: list[int]) -> _Scratch:
    """Touching fresh memory takes as long as decoding in it."""
    with contextlib.suppress(IndexError):
        kept = idle.pop()
        if all(len(array) >= size for array, size in zip(kept, sizes, strict=True)):
            return kept
        sizes = [max(len(array), size) for array, size in zip(kept, sizes, strict=True)]
    return _Scratch(*(aligned_zeros((size,), np.int32) for size in sizes))


def decode_paths(decodings: Sequence[Decoding], idle: list[_Scratch]) -> list[np.ndarray]:
    """``idle`` keeps the threads' memory from call to call."""
    states = [np.empty(len(job.totals), np.int32) for job in decodings]
    tasks, sizes = [], [0] * len(_Scratch._fields)
    for job, out in zip(decodings, states, strict=True):
        n_tasks = int(job.operations / _TASK_OPERATIONS) + 1
        cuts = job.pieces.searchsorted(np.arange(n_tasks + 1) * len(out) // n_tasks).tolist()
        tasks += [(job, *pair, out) for pair in itertools.pairwise(dict.fromkeys(cuts))]
        size, n_speeds, n_rows = len(job.entries), len(job.speeds), job.longest + 1
        needs = n_speeds * (size + 3 * CHUNK), _PHASES * n_speeds, n_rows * size, n_rows
        sizes = list(map(max, sizes, (*needs, 3 * n_speeds)))

    def run(task: tuple[Decoding, int, int, np.ndarray]) -> None:
        scratch = _take_scratch(idle, sizes)
        _decode(task[0], scratch, *task[1:])
        idle.append(scratch)

    thread_map(run, tasks)
    return states
