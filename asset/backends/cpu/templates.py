"""The score of templates on the CPU, in tiles of time that fit the cache.

A member that seldom fires adds its short runs of evidence to the tile's sums. The others add whole
rows, in registers.
"""

from typing import Any

import numpy as np

from asset.backends import templates
from asset.backends.costs import useful_threads
from asset.backends.cpu.by_neuron import RUN, ByNeuron, by_neuron
from asset.backends.cpu.simd import (
    CACHE_LINE,
    if_greater,
    item,
    largest,
    load,
    put,
    splat,
    store,
    widen,
)
from asset.backends.templates import BIN_BITS, MAX_EVIDENCE, MIN_SPAN, SCORE_SHIFT, Scoring
from asset.core.bisection import first_at_least
from asset.core.jit import inline, jit
from asset.core.threads import spans, thread_map

#: The bins that are scored at once.
CHUNK = 128
_CHUNKS_PER_PACE = (1 << BIN_BITS) // CHUNK
#: A tile's evidence should stay in the cache. The longer it is, the fewer loops end unforeseen.
_SHORTEST_TILE, _LONGEST_TILE, _TILE_BYTES = 2048, 32_768, 1_500_000
_PIECE_ADDITIONS = 1e9
_ROWS_PER_BYTE = 255 // MAX_EVIDENCE
_LANES = np.arange(CHUNK, dtype=np.uint16)

shift = inline(templates.shift)


@inline
def _note_peaks(
    words: np.ndarray,
    at: int,
    lanes: np.ndarray,
    n_left: int,
    span: int,
    keys: np.ndarray,
    peaks: np.ndarray,
    place: int,
) -> None:
    """From each lane's best score and its tag, the peaks of one span, or of a chunk's spans."""
    numbers = widen(load(lanes, 0, CHUNK), keys)
    packed = widen(load(words, at, CHUNK), keys) * (1 << SCORE_SHIFT) + (numbers & (span - 1))
    packed = packed + widen(load(words, at + CHUNK, CHUNK), keys) * CHUNK
    packed = if_greater(n_left, numbers, packed, 0)
    if span >= CHUNK:
        put(peaks, place, largest(packed))
        return
    store(keys, 0, packed)
    lane = 0
    while lane < CHUNK and lane < n_left:
        top, stop = load(keys, lane, MIN_SPAN), lane + span
        while lane < stop:
            more = load(keys, lane, MIN_SPAN)
            top, lane = if_greater(more, top, more, top), lane + MIN_SPAN
        put(peaks, place, largest(top))
        place += 1


@jit
def _score(
    evidence: ByNeuron,
    members: np.ndarray,
    delays: np.ndarray,
    sizes: np.ndarray,
    paces: np.ndarray,
    start: int,
    stop: int,
    tile: int,
    margin: int,
    span: int,
    lanes: np.ndarray,
    words: np.ndarray,
    keys: np.ndarray,
    ints: np.ndarray,
    peaks: np.ndarray,
) -> None:
    """``words``, ``keys`` and ``ints`` are scratch.

    ``words`` has the sums, with slack for the runs that reach beyond the tile; then for each lane
    of each column, which is a span or a chunk, the best score and a tag with its pace and chunk.
    ``ints`` has where each neuron's runs were last sought and their range, then the rows to add.
    """
    (indptr, starts, rows, cells), column = evidence, span if span > CHUNK else CHUNK
    sums = 2 * (margin + RUN)
    address: Any = np.int64(words.ctypes.data)
    sums += -(address // 2 + sums) & CACHE_LINE // 2 - 1  # so that no load straddles two lines
    bests, listed, most = len(words) - 2 * tile, 3 * len(rows), members.shape[1]
    for at in range(0, tile if tile < stop - start else stop - start, CHUNK):
        store(words, sums + at, splat(0, words, CHUNK))
    for at in range(listed):
        put(ints, at, 0)
    for low in range(start, stop, tile):
        high = low + tile if low + tile < stop else stop
        for template in range(len(sizes)):
            for pace in range(len(paces)):
                n_rows = 0
                for k in range(template * most, template * most + item(sizes, template)):
                    neuron, delay = item(members, k), shift(item(delays, k), item(paces, pace))
                    if item(rows, neuron):
                        put(ints, listed + n_rows, item(rows, neuron) + delay)
                        n_rows += 1
                        continue
                    if item(ints, 3 * neuron) != high:
                        run, end = item(indptr, neuron), item(indptr, neuron + 1)
                        run = first_at_least(starts, run, end, low - margin - RUN)
                        put(ints, 3 * neuron, high)
                        put(ints, 3 * neuron + 1, run)
                        put(ints, 3 * neuron + 2, first_at_least(starts, run, end, high + margin))
                    origin = sums - low - delay
                    for run in range(item(ints, 3 * neuron + 1), item(ints, 3 * neuron + 2)):
                        at, more = origin + item(starts, run), load(cells, RUN * run, RUN)
                        store(words, at, load(words, at, RUN) + widen(more, words))

                first, at = low, bests
                while first < high:
                    best = tags = splat(0, words, CHUNK)
                    if pace:
                        best, tags = load(words, at, CHUNK), load(words, at + CHUNK, CHUNK)
                    tag, end = pace * _CHUNKS_PER_PACE, first + column
                    while first < end and first < high:
                        score, row = load(words, sums + first - low, CHUNK), 0
                        store(words, sums + first - low, splat(0, words, CHUNK))
                        while row < n_rows:
                            part, full = splat(0, cells, CHUNK), row + _ROWS_PER_BYTE
                            full = full if full < n_rows else n_rows
                            while row < full:
                                part = part + load(cells, item(ints, listed + row) + first, CHUNK)
                                row += 1
                            score = score + widen(part, words)
                        tagged = if_greater(best, score, tags, tag)
                        if first + CHUNK > high:
                            tagged = if_greater(high - first, load(lanes, 0, CHUNK), tagged, tags)
                            score = if_greater(high - first, load(lanes, 0, CHUNK), score, 0)
                        best, tags = if_greater(score, best, score, best), tagged
                        first, tag = first + CHUNK, tag + 1
                    store(words, at, best)
                    store(words, at + CHUNK, tags)
                    at += 2 * CHUNK

            at, place = bests, template * peaks.shape[1] + low // span
            for first in range(low, high, column):
                _note_peaks(words, at, lanes, high - first, span, keys, peaks, place)
                at, place = at + 2 * CHUNK, place + (1 if span > CHUNK else CHUNK // span)


def score_templates(scoring: Scoring) -> np.ndarray:
    """Piece by piece of time, on as many threads as pay."""
    n_bins, n_neurons, margin = scoring.evidence.n_bins, scoring.evidence.n_neurons, scoring.margin
    evidence, batch = by_neuron(scoring.evidence, margin + CHUNK), scoring.templates
    peaks = np.empty((len(batch.sizes), scoring.n_spans), np.int32)
    share = min(batch.neurons.size / n_neurons, 1)
    tile = min(int(_TILE_BYTES * n_bins / (share * len(evidence.cells) + 1)), _LONGEST_TILE)
    tile = max(tile // _SHORTEST_TILE, margin // 256, 1) * _SHORTEST_TILE
    additions = scoring.sparse_additions
    step = (int(_PIECE_ADDITIONS * n_bins / (additions + 1)) // tile + 1) * tile

    def score(piece: tuple[int, int]) -> None:
        words = np.empty(3 * tile + 4 * (margin + RUN) + CACHE_LINE, np.uint16)
        ints = np.empty(3 * n_neurons + batch.neurons.shape[1], np.int64)
        scratch = _LANES, words, np.empty(CHUNK, np.uint32), ints
        _score(evidence, *batch, scoring.paces, *piece, tile, margin, scoring.span, *scratch, peaks)

    thread_map(score, spans(n_bins, step), useful_threads(additions / 4))
    return peaks
