"""Leaving out the pixels that no cluster can hold, before anything else is done with them.

Bursts mask millions of pixels, of which a few in a hundred are clustered. DBSCAN gives the same
clusters without the pixels that are neither cores nor their neighbours. Each thread looks for those
in a band of diagonals.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from asset.core.jit import inline, jit
from asset.core.threads import check_stopped, thread_count, thread_map
from asset.steps.clustering import neighbor_offsets

# Fewer pixels than this are not worth a thread, nor a kernel's compilation.
_PIXELS_PER_BAND = 1 << 17
# Each band reads all pixels to find its own.
_MOST_BANDS = 16
# Yet Ctrl-C waits for a band's sort and its kernel, so no band holds many more than this.
_MOST_BAND_PIXELS = 1 << 23
_SAMPLES = 4096
# With a longer radius there is little noise, and many neighbours to count.
_LONGEST_RADIUS = 16
# A key is ``row - col`` above this many bits of ``row``, so neighbours differ by known amounts.
_ROW_BITS = 32
_BEYOND = np.iinfo(np.int64).max


@inline
def _key(row: Any, col: Any) -> Any:
    return (np.int64(row - col) << _ROW_BITS) + row


@jit
def _collect(pixels: np.ndarray, start: int, stop: int, keys: np.ndarray, count: int) -> int:
    """Count the keys from ``start`` up to ``stop``, and append those that there is room for."""
    for pixel in range(len(pixels)):
        key = _key(pixels[pixel, 0], pixels[pixel, 1])
        keys[np.uint64(min(count, len(keys) - 1))] = key
        count += (start <= key) & (key < stop)
    return count


@jit
def _keep_near_cores(
    keys: np.ndarray, windows: np.ndarray, min_neighbors: int, weights: np.ndarray, sums: np.ndarray
) -> int:
    """Move the cores and their neighbours to the front, and return their number.

    The keys are sorted, but for a spare one at the end. The other two arrays start as ones.
    """
    count = len(keys) - 1
    # The first round counts neighbours, and the second the cores among them.
    for least in range(2, 0, -1):
        keys[count] = _BEYOND
        for window in range(len(windows)):
            low, high, first = windows[window, 0], windows[window, 1], 0
            for pixel in range(count):
                while keys[np.uint64(first)] < keys[pixel] + low:
                    first += 1
                other = first
                while keys[np.uint64(other)] <= keys[pixel] + high:
                    sums[pixel] += weights[np.uint64(other)]
                    sums[np.uint64(other)] += weights[pixel]
                    other += 1
        kept = 0
        for pixel in range(count):
            total, at = sums[pixel], np.uint64(kept)
            keys[at] = keys[pixel]
            weights[at] = sums[at] = total >= min_neighbors
            kept += total >= least
        count = kept
    return count


def _sorted_band(parts: Sequence[np.ndarray], start: int, stop: int, room: int) -> np.ndarray:
    """The keys from ``start`` up to ``stop``, and a spare one."""
    keys, count = np.empty(room + 1, np.int64), 0
    for part in parts:
        check_stopped()
        count = _collect(part, start, stop, keys, count)
    if count > room:
        return _sorted_band(parts, start, stop, count)
    keys[:count].sort()
    return keys[: count + 1]


def without_noise(
    parts: Sequence[np.ndarray], max_distance: float, min_neighbors: int, stretch: float
) -> Sequence[np.ndarray]:
    """Of distinct int32 ``(row, col)`` in any order, at least those that a cluster holds."""
    count, radius = sum(map(len, parts)), max_distance / min(stretch, 1)
    if count < 2 * _PIXELS_PER_BAND or min_neighbors < 2 or radius > _LONGEST_RADIUS:
        return parts
    lines, lows, highs = neighbor_offsets(max_distance, stretch).T
    # Each pair is met once, from its lesser key.
    windows = np.maximum((lines << _ROW_BITS)[:, None] + np.column_stack([lows, highs]), (1, 0))
    # Whether a pixel is kept depends on the neighbours of its neighbours.
    margin = 2 * int(windows.max())
    n_bands = min(count // _PIXELS_PER_BAND, thread_count(), _MOST_BANDS)
    n_bands *= -(-count // (n_bands * _MOST_BAND_PIXELS))
    sample = np.sort(_key(*np.concatenate([p[:: count // _SAMPLES + 1] for p in parts]).T))
    inner = sample[np.arange(1, n_bands) * len(sample) // n_bands].tolist()

    def search(band: tuple[int, int]) -> np.ndarray:
        start, stop = max(band[0] - margin, -_BEYOND), min(band[1] + margin, _BEYOND)
        keys = _sorted_band(parts, start, stop, min(int(1.25 * count / n_bands), count))
        check_stopped()
        scratch = np.ones((2, len(keys)), np.int16)
        keys = keys[: _keep_near_cores(keys, windows, min_neighbors, *scratch)]
        keys = keys[slice(*keys.searchsorted(band))]
        pixels = np.empty((len(keys), 2), np.int32)
        pixels[:, 0] = keys & ((1 << _ROW_BITS) - 1)
        pixels[:, 1] = pixels[:, 0] - (keys >> _ROW_BITS)
        return pixels

    return thread_map(search, itertools.pairwise([-_BEYOND, *inner, _BEYOND]))
