"""Kernels that fill the intersection and probability matrices of the stepwise analysis."""

from typing import NamedTuple

import numpy as np

from asset.backends import base
from asset.backends.axis import Axis
from asset.backends.cpu.poisson import poisson_below
from asset.backends.cpu.simd import LANES, count_bits, fma, if_greater, lane_sum, load, splat, store
from asset.backends.cpu.walk import (
    STRIP,
    expected_overlap,
    fill_table,
    overlaps_of_row,
    products_of_row,
)
from asset.core.jit import inline, jit

SURROGATE_LANES = base.SURROGATE_LANES
CHANCE_LANES = 16
_CACHED_CHANCES = 1 << 15


@jit
def fill_overlaps(
    x: Axis, y: Axis, start: int, stop: int, table: np.ndarray, imat: np.ndarray
) -> None:
    """Fill the rows from ``start`` up to ``stop``."""
    overlaps = np.empty(STRIP, np.uint16)
    for left in range(0, imat.shape[1], STRIP):
        fill_table(y, left, table)
        for row in range(start, stop):
            overlaps_of_row(x, row, table, overlaps, 0)
            out = imat[row, left : left + STRIP]
            for col in range(len(out)):
                out[col] = overlaps[col]


class _Listed(NamedTuple):
    """The pixels with an overlap in a part of a row."""

    cols: np.ndarray
    counts: np.ndarray
    means: np.ndarray


@jit
def _new_list(width: int) -> _Listed:
    return _Listed(np.empty(width + 1, np.uint64), np.zeros(width + LANES), np.zeros(width + LANES))


@inline
def _list(overlaps: np.ndarray, left: int, width: int, listed: _Listed) -> int:
    """List the columns with an overlap, which spares a branch that no processor can predict."""
    size = 0
    for col in range(left, min(left + width, len(overlaps))):
        listed.cols[np.uint64(size)] = col
        size += overlaps[np.uint64(col)] > 0
    return size


@inline
def _fill_listed(overlaps: np.ndarray, listed: _Listed, size: int, out: np.ndarray) -> None:
    for at in range(size):
        listed.counts[at] = overlaps[listed.cols[at]]
    store(listed.counts, size, splat(0.0, listed.counts, LANES))
    poisson_below(listed.counts, listed.means, size)
    for at in range(size):
        out[listed.cols[at]] = listed.means[at]


@jit
def fill_estimated(
    x: Axis,
    y: Axis,
    start: int,
    stop: int,
    table: np.ndarray,
    spikes_per_sum: int,
    imat: np.ndarray,
    pmat: np.ndarray,
) -> None:
    """Fill the rows from ``start`` up to ``stop`` of a zeroed ``pmat``."""
    products, listed = np.empty(STRIP, np.int32), _new_list(STRIP)
    for left in range(0, imat.shape[1], STRIP):
        fill_table(y, left, table)
        for row in range(start, stop):
            products_of_row(x, row, row == start, table, spikes_per_sum, products, 0, 0)
            size = _list(imat[row], left, STRIP, listed)
            for at in range(size):
                col = listed.cols[at]
                listed.means[at] = expected_overlap(products[col - np.uint64(left)], x, row, y, col)
            _fill_listed(imat[row], listed, size, pmat[row])


@jit
def fill_from_chances(q_x: np.ndarray, q_y: np.ndarray, imat: np.ndarray, pmat: np.ndarray) -> None:
    """Fill a zeroed ``pmat`` where there is an overlap. Rows of chances are whole vectors long."""
    n_neurons = q_x.shape[1]
    width = max(_CACHED_CHANCES // n_neurons, 16)
    listed = _new_list(width)
    for left in range(0, imat.shape[1], width):
        for row in range(len(imat)):
            size = _list(imat[row], left, width, listed)
            for at in range(size):
                col, total = np.int64(listed.cols[at]), splat(0.0, q_x, CHANCE_LANES)
                for k in range(0, n_neurons, CHANCE_LANES):
                    chances = load(q_x, row * n_neurons + k, CHANCE_LANES)
                    total = fma(chances, load(q_y, col * n_neurons + k, CHANCE_LANES), total)
                listed.means[at] = lane_sum(total)
            _fill_listed(imat[row], listed, size, pmat[row])


@jit
def fill_from_means(imat: np.ndarray, pmat: np.ndarray) -> None:
    """Replace the expected overlaps in ``pmat`` by probabilities."""
    listed = _new_list(STRIP)
    for row in range(len(imat)):
        for left in range(0, imat.shape[1], STRIP):
            size = _list(imat[row], left, STRIP, listed)
            for at in range(size):
                listed.means[at] = pmat[row, listed.cols[at]]
            pmat[row, left : left + STRIP] = 0.0
            _fill_listed(imat[row], listed, size, pmat[row])


@jit
def equals_its_transpose(imat: np.ndarray) -> bool:
    """Compared in narrow strips: reading down whole columns would miss the cache every time."""
    same = True
    for left in range(0, len(imat), 16):
        for row in range(left, len(imat)):
            for col in range(left, min(left + 16, row)):
                same &= imat[row, col] == imat[col, row]
    return same


@jit
def scatter(pixels: np.ndarray, values: np.ndarray, mirrored: bool, out: np.ndarray) -> None:
    """Write each value at its pixel, and if mirrored across the diagonal too."""
    for at in range(len(pixels)):
        out[pixels[at, 0], pixels[at, 1]] = values[at]
        if mirrored:
            out[pixels[at, 1], pixels[at, 0]] = values[at]


@jit
def list_overlaps(imat: np.ndarray, lower_only: bool) -> np.ndarray:
    """``(row, col, overlap)`` of each pixel with an overlap, in strips that suit the cache."""
    n_rows, n_cols = imat.shape
    count = 0
    for row in range(n_rows):
        for col in range(row + 1 if lower_only else n_cols):
            count += imat[row, col] > 0
    pixels = np.empty((count + 1, 3), np.int32)
    count = 0
    for left in range(0, n_cols, STRIP):
        for row in range(left if lower_only else 0, n_rows):
            for col in range(left, min(left + STRIP, row + 1 if lower_only else n_cols)):
                pixels[count, 0], pixels[count, 1], pixels[count, 2] = row, col, imat[row, col]
                count += imat[row, col] > 0
    return pixels[:count]


@jit
def set_spike_bits(
    neurons: np.ndarray, bins: np.ndarray, first: int, stop: int, bits: np.ndarray
) -> None:
    """Set bit ``neuron`` of ``bits[surrogate // lanes, bin, :, surrogate % lanes]``."""
    for surrogate in range(first, stop):
        words = bits[surrogate // SURROGATE_LANES, :, :, surrogate % SURROGATE_LANES]
        for spike in range(len(neurons)):
            if 0 <= bins[surrogate, spike] < len(words):
                words[bins[surrogate, spike], neurons[spike] >> 6] |= 1 << (neurons[spike] & 63)


@jit
def count_reaching(
    bits_x: np.ndarray, bits_y: np.ndarray, pixels: np.ndarray, out: np.ndarray
) -> None:
    """For each ``(row, col, overlap)``, add how many surrogates reach that overlap."""
    n_groups, n_rows, n_words, _ = bits_x.shape
    n_cols, words = bits_y.shape[1], n_words * SURROGATE_LANES
    for group in range(n_groups):
        for pixel in range(len(pixels)):
            at_x = (group * n_rows + pixels[pixel, 0]) * words
            at_y = (group * n_cols + pixels[pixel, 1]) * words
            overlap = splat(0, bits_x, SURROGATE_LANES)
            for word in range(0, words, SURROGATE_LANES):
                common = load(bits_x, at_x + word, SURROGATE_LANES) & load(
                    bits_y, at_y + word, SURROGATE_LANES
                )
                overlap = overlap + count_bits(common)
            out[pixel] += lane_sum(if_greater(pixels[pixel, 2], overlap, 0, 1))
