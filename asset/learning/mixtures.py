"""Whether a template's matches fall into two groups with different members."""

import math

import numpy as np

from asset.backends.cpu.simd import LANES, item, lane_sum, load, put, splat, store
from asset.core.jit import brief, inline, jit

#: Two groups of matches whose members correlate less than this are two sequences.
_SAME_MEMBERS = 0.75
_ITERATIONS = 8


@inline
def _dot(table: np.ndarray, first: int, second: int) -> float:
    """Of two rows."""
    total, width = splat(0.0, table, LANES), table.shape[1]
    for k in range(0, width, LANES):
        total = total + load(table, first * width + k, LANES) * load(
            table, second * width + k, LANES
        )
    return lane_sum(total)


@inline
def _add_row(table: np.ndarray, to: int, kept: float, row: int, weight: float) -> None:
    """The row ``to`` becomes ``kept`` times itself, plus ``weight`` times the other."""
    width = table.shape[1]
    for k in range(0, width, LANES):
        more = load(table, row * width + k, LANES) * weight
        store(table, to * width + k, load(table, to * width + k, LANES) * kept + more)


@jit
def _first_component(hits: np.ndarray, table: np.ndarray, loadings: np.ndarray) -> bool:
    """Each row's loading, by the power method, and whether that is more than noise.

    ``table`` is scratch, with whole vectors for the columns of ``hits`` and three more rows.
    """
    (n, size), width = hits.shape, table.shape[1]
    means, scales, axis = n * width, (n + 1) * width, n + 2
    for k in range(table.size):
        put(table, k, 0.0)
    for row in range(n):
        for k in range(size):
            hit = item(hits, row * size + k)
            put(table, means + k, item(table, means + k) + hit)
            put(table, scales + k, item(table, scales + k) + hit * hit)
    for k in range(size):
        mean = item(table, means + k) / n
        put(table, means + k, mean)
        put(table, scales + k, 1 / (math.sqrt(abs(item(table, scales + k) / n - mean**2)) + 1))
    squares, most, start = 0.0, -1.0, 0
    for row in range(n):
        total = spread = 0.0
        for k in range(size):
            value = (item(hits, row * size + k) - item(table, means + k)) * item(table, scales + k)
            put(table, row * width + k, value)
            total += value
        for k in range(row * width, row * width + size):
            put(table, k, item(table, k) - total / size)
            spread += abs(item(table, k))
        squares += _dot(table, row, row)
        if spread > most:
            most, start = spread, row
    _add_row(table, axis, 0.0, start, 1.0)
    for turn in range(_ITERATIONS + 1):
        norm, length = math.sqrt(_dot(table, axis, axis)) + 1e-300, 0.0
        for row in range(n):
            put(loadings, row, _dot(table, row, axis) / norm)
            length += item(loadings, row) ** 2
        for row in range(n if turn < _ITERATIONS else 0):
            _add_row(table, axis, 1.0 if row else 0.0, row, item(loadings, row))
    # Noise alone reaches the edge of the Marchenko-Pastur law.
    edge = math.sqrt(squares / (n * size)) * (math.sqrt(n) + math.sqrt(size))
    return math.sqrt(length) > 1.05 * edge


@brief
def _are_two(
    hits: np.ndarray, side: np.ndarray, count: int, members: np.ndarray, chances: np.ndarray
) -> bool:
    product = first_square = second_square = 0.0
    for k in range(len(members)):
        first = second = -item(chances, item(members, k))
        own = total = 0.0
        for row in range(len(side)):
            own, total = own + side[row] * hits[row, k], total + hits[row, k]
        first, second = first + own / count, second + (total - own) / (len(side) - count)
        first, second = first * (first > 0), second * (second > 0)
        product += first * second
        first_square, second_square = first_square + first * first, second_square + second * second
    return product < _SAME_MEMBERS * math.sqrt(first_square * second_square)


def first_group(hits: np.ndarray, members: np.ndarray, chances: np.ndarray) -> np.ndarray | None:
    """Which matches are of one of two groups. None if there is only one.

    ``hits`` is each member's evidence (columns) in each match, and ``chances`` each neuron's mean.
    """
    (n_matches, n_members), loadings = hits.shape, np.empty(len(hits))
    table = np.empty((n_matches + 3, n_members + -n_members % LANES))
    if not _first_component(hits, table, loadings):
        return None
    count = int(np.count_nonzero(side := loadings > 0))
    is_split = 2 <= count <= n_matches - 2 and _are_two(hits, side, count, members, chances)
    return side if is_split else None
