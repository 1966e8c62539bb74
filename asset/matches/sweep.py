"""The peaks of many orders of one template, on the CPU.

The score is that of :mod:`asset.backends.templates`. All orders have the same members, so one small
table of their evidence serves them all. One call serves many windows, such as events, each of which
has too few bins to be worth a call of a backend.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from asset.backends.cpu.simd import (
    CACHE_LINE,
    aligned_zeros,
    if_greater,
    largest,
    load,
    row_bytes,
    splat,
    store,
    widen,
)
from asset.backends.templates import (
    BIN_BITS,
    MAX_EVIDENCE,
    MAX_PACES,
    MAX_SPAN,
    SCORE_SHIFT,
    Evidence,
)
from asset.core.jit import inline, jit
from asset.core.ranges import expand, offsets
from asset.core.threads import spans, thread_map
from asset.matches.bands import PARTS_OF_BIN, Band
from asset.templates.template import UNIT_PACE, Scorer

#: For so many additions and entries of evidence, a GPU's scorer, or None where the CPU does them.
GpuChoice = Callable[[float, int], Scorer | None]

#: The bins of one table, and those that are scored at once.
TILE, _CHUNK = MAX_SPAN, 128
#: For short spans a table interleaves so many segments of its bins. Every delay then reads aligned
#: vectors, which is faster, but each segment needs margins of its own.
_SEGMENTS = 32
#: The longest such span.
SEGMENT = TILE // _SEGMENTS
#: A piece of work is long beside a thread's wake-up, and short beside Ctrl-C.
_PIECE_ADDITIONS = 10**9
#: It takes at least so many orders, since it has to fill tables of its own.
_LEAST_ORDERS = 30
_ROWS_PER_BYTE, _PACES_AT_ONCE = 255 // MAX_EVIDENCE, 8
_FULL, _WORDS = 255 << SCORE_SHIFT, np.zeros(1, np.uint16)

#: The bins from ``start`` to ``stop`` are scored, with the evidence from ``low`` to ``high``, at
#: the paces of one ``band``, for one ``group`` of orders.
WINDOW = np.dtype([(name, np.int64) for name in ("start", "stop", "low", "high", "band", "group")])


class Paces(NamedTuple):
    """Those of some bands."""

    #: A row for each band, filled up with its last pace.
    table: np.ndarray
    counts: np.ndarray
    extents: np.ndarray

    @classmethod
    def of(cls, bands: Sequence[Band]) -> Self:
        rows = [band.paces.take(np.arange(MAX_PACES), mode="clip") for band in bands]
        counts, extents = zip(*((len(band.paces), band.extent) for band in bands), strict=True)
        return cls(np.array(rows).view(np.uint32), np.array(counts), np.array(extents))


_row_bytes = inline(row_bytes)


@inline
def _row_width(n_bins: int, reach: int, n_segments: int) -> int:
    return _row_bytes((n_bins + 2 * reach) * n_segments + _CHUNK)


@inline
def _keys_from_bytes(
    table: np.ndarray, first: int, cells: np.ndarray, shape: tuple, keys: np.ndarray
) -> Any:
    """For each place of a chunk the best score, but at most 255, and its pace, packed as a peak."""
    size, n_paces, stride = shape
    best = best_pace = splat(0, table, _CHUNK)
    for pace in range(n_paces):
        score = splat(0, table, _CHUNK)
        for row in range(size):
            more = score + load(table, first + cells[np.uint64(row * stride + pace)], _CHUNK)
            score = if_greater(score, more, 255, more)
        best_pace = if_greater(best, score, best_pace, pace)
        best = if_greater(score, best, score, best)
    return widen(best, keys) * (1 << SCORE_SHIFT) + widen(best_pace, keys) * (1 << BIN_BITS)


@inline
def _keys_from_words(
    table: np.ndarray, first: int, cells: np.ndarray, shape: tuple, keys: np.ndarray
) -> Any:
    """The same without a limit, which takes longer."""
    size, n_paces, stride = shape
    best = best_pace = splat(0, _WORDS, _CHUNK)
    for pace in range(n_paces):
        score, part, room = splat(0, _WORDS, _CHUNK), splat(0, table, _CHUNK), _ROWS_PER_BYTE
        for row in range(size):
            part = part + load(table, first + cells[np.uint64(row * stride + pace)], _CHUNK)
            room -= 1
            if room == 0:
                score, part = score + widen(part, _WORDS), splat(0, table, _CHUNK)
                room = _ROWS_PER_BYTE
        score = score + widen(part, _WORDS)
        best_pace = if_greater(best, score, best_pace, pace)
        best = if_greater(score, best, score, best)
    return widen(best, keys) * (1 << SCORE_SHIFT) + widen(best_pace, keys) * (1 << BIN_BITS)


@jit
def _sweep(
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray],
    paces: Paces,
    tiles: np.ndarray,
    columns: np.ndarray,
    orders: np.ndarray,
    layout: tuple[np.ndarray, int, int, np.ndarray],
    scratch: tuple[np.ndarray, ...],
    peaks: np.ndarray,
) -> None:
    (indptr, members, values), (reaches, span, n_segments, bins) = evidence, layout
    table, cells, keys, row_of, member_of = scratch
    for number in range(len(tiles)):
        tile = tiles[number]
        reach, n_paces = reaches[tile.band], paces.counts[tile.band]
        stride, scale = -(-n_paces & -_PACES_AT_ONCE), paces.extents[tile.band] * PARTS_OF_BIN
        start, n_bins = tile.start, tile.stop - tile.start
        length = SEGMENT if n_segments > 1 else n_bins
        width, size = _row_width(length, reach, n_segments), 0
        # Only the members that have evidence here get a row.
        for segment in range(n_segments):
            origin = start + segment * length - reach
            for t in range(origin, origin + length + 2 * reach):
                if not tile.low <= t < tile.high:
                    continue
                at = (t - origin) * n_segments + segment
                for entry in range(np.uint64(indptr[t]), np.uint64(indptr[t + 1])):
                    member = members[entry]
                    if row_of[member] < 0:
                        row_of[member], member_of[size], size = size, member, size + 1
                        for line in range((size - 1) * width, size * width, CACHE_LINE):
                            store(table, line, splat(0, table, CACHE_LINE))
                    table[np.uint64(row_of[member] * width + at)] = values[entry]
        shape, column = (size, n_paces, stride), columns[number]
        n_spans, per_segment, top = (n_bins - 1) // span + 1, SEGMENT // span, 0
        for order in range(orders.shape[1]):
            # Where each row has its evidence for the first bin, at each pace.
            for row in range(size):
                delay = np.int64(np.rint(orders[tile.group, order, member_of[row]] * scale))
                for pace in range(0, stride, _PACES_AT_ONCE):
                    own = load(paces.table, tile.band * MAX_PACES + pace, _PACES_AT_ONCE)
                    own = (own * delay + (reach * UNIT_PACE + UNIT_PACE // 2)) / UNIT_PACE
                    store(cells, row * stride + pace, own * n_segments + row * width)
            highest = 0
            for first in range(0, length * n_segments, _CHUNK):
                # After a chunk that bytes could not hold, the next is likely to be another.
                for in_words in range(top >= _FULL, 2):
                    if in_words:
                        found = _keys_from_words(table, first, cells, shape, keys)
                    else:
                        found = _keys_from_bytes(table, first, cells, shape, keys)
                    own_bins = load(bins, first, _CHUNK)
                    found = if_greater(n_bins, own_bins, found + (own_bins & span - 1), 0)
                    store(keys, first, found)
                    top = largest(found)
                    if top < _FULL:
                        break
                highest = top if top > highest else highest
            if n_segments == 1:
                peaks[order, column] = highest
            for slot in range(per_segment):
                first, best = slot * span * _SEGMENTS, splat(0, keys, _SEGMENTS)
                for at in range(first, first + span * _SEGMENTS, _SEGMENTS):
                    more = load(keys, at, _SEGMENTS)
                    best = if_greater(more, best, more, best)
                store(keys, first, best)
                for place in range(column + slot, column + n_spans, per_segment):
                    peaks[order, np.uint64(place)], first = keys[np.uint64(first)], first + 1
        for row in range(size):
            row_of[member_of[row]] = -1


def _tiles(windows: np.ndarray) -> np.ndarray:
    """The windows, cut into those of at most ``TILE`` bins."""
    lengths = windows["stop"] - windows["start"]
    which, places = expand(0 * lengths, -(-lengths // TILE))
    tiles = windows[which]
    tiles["start"] += places * TILE
    tiles["stop"] = np.minimum(tiles["stop"], tiles["start"] + TILE)
    return tiles


def _pieces(additions: np.ndarray, n_orders: int) -> Iterator[tuple[slice, slice]]:
    """The tiles and orders of each, where one order takes so many additions in each tile."""
    at_once = min(max(int(_PIECE_ADDITIONS / additions.max()), _LEAST_ORDERS), n_orders)
    cuts = np.flatnonzero(np.diff(additions.cumsum() * at_once // _PIECE_ADDITIONS)) + 1
    for tiles in itertools.pairwise([0, *cuts.tolist(), len(additions)]):
        for orders in spans(n_orders, at_once):
            yield slice(*tiles), slice(*orders)


def sweep(
    evidence: Evidence, paces: Paces, windows: np.ndarray, orders: np.ndarray, span: int
) -> np.ndarray:
    """Each order's (rows) peak in each span of one window after another, packed as a backend's.

    ``orders`` are places by group, order and member. A span is ``TILE``, or at most ``SEGMENT``.
    """
    (_, n_orders, n_members), tiles = orders.shape, _tiles(windows)
    lengths = tiles["stop"] - tiles["start"]
    columns = offsets(-(-lengths // span))
    peaks = np.empty((n_orders, columns[-1]), np.int32)
    reaches = (max(orders.max(), -orders.min()) * paces.extents).astype(np.int64) + 2
    n_segments = 1 if span == TILE else _SEGMENTS
    # The bin of each place in a row.
    bins = np.arange(TILE, dtype=np.uint32).reshape(n_segments, -1).T.ravel()
    width = _row_width(TILE // n_segments, int(reaches.max()), n_segments)

    def run(piece: tuple[slice, slice]) -> None:
        own_tiles, own_orders = piece
        scratch = (
            aligned_zeros((n_members * width,), np.uint8),
            *(np.empty(size, np.uint32) for size in (n_members * MAX_PACES, TILE)),
            *np.full((2, n_members), -1),
        )
        work = tiles[own_tiles], columns[own_tiles], np.ascontiguousarray(orders[:, own_orders])
        layout = reaches, span, n_segments, bins
        _sweep(evidence[:3], paces, *work, layout, scratch, peaks[own_orders])

    thread_map(run, _pieces(lengths * paces.counts[tiles["band"]] * n_members, n_orders))
    return peaks
