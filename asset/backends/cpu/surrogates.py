"""Kernels that count the Monte Carlo surrogates which reach each pixel's overlap."""

import numpy as np

from asset.backends import base
from asset.backends.cpu.simd import count_bits, if_greater, lane_sum, load, splat
from asset.backends.cpu.walk import STRIP
from asset.core.jit import jit

SURROGATE_LANES = base.SURROGATE_LANES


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
