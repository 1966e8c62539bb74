"""The search kernel: from spikes to masked pixels, with only a few rows of a strip in memory."""

from typing import NamedTuple

import numpy as np

from asset.backends.axis import Axis
from asset.backends.cpu.order import (
    LEAST_KEY,
    entries_within,
    joint_probability,
    new_scratch,
    rank,
)
from asset.backends.cpu.poisson import poisson_below
from asset.backends.cpu.simd import LANES, count_bits, float_bits, load, nonzero_bits, splat, store
from asset.backends.cpu.walk import (
    STRIP,
    expected_overlap,
    fill_table,
    overlaps_of_row,
    products_of_row,
    window_length,
)
from asset.backends.levels import (
    CANDIDATE_LEVEL,
    JOINT_MARGIN,
    MEAN_DISCOUNT,
    MEAN_OFFSET,
    MEAN_SHIFT,
    Levels,
)
from asset.core.jit import inline, jit

# Rows walked before their candidates are tested: enough to fill the lanes, few enough for cache.
_BATCH_ROWS = 48


class Criteria(NamedTuple):
    """A :class:`~asset.core.settings.PixelTest` as Numba can take it."""

    length: int
    width: int
    n_largest: int
    smallest_tail: float
    pmat_threshold: float
    jmat_threshold: float


class _Rows(NamedTuple):
    """The latest rows of the strip; row ``r`` lies in slot ``r & (slots - 1)``."""

    overlaps: np.ndarray
    products: np.ndarray
    levels: np.ndarray


class _Workspace(NamedTuple):
    #: A row for each entry of the filters, then one for their centres.
    keys: np.ndarray
    overlaps: np.ndarray
    offsets: np.ndarray
    rankings: np.ndarray
    counts: np.ndarray
    scratch: np.ndarray
    joint: np.ndarray


@inline
def _grade_row(
    rows: _Rows,
    row: int,
    row_scale: float,
    col_scales: np.ndarray,
    table: np.ndarray,
    first: int,
    stop: int,
    candidates: np.ndarray,
    n_candidates: int,
) -> int:
    """Look up the row's levels, and list its candidates from column ``first`` up to ``stop``."""
    slot = np.uint64(row & (len(rows.levels) - 1))
    store(rows.levels, slot * STRIP, splat(0, rows.levels, STRIP))
    for part in range(0, STRIP, 64):
        remaining = nonzero_bits(load(rows.overlaps, np.int64(slot) * STRIP + part, 64))
        while remaining:
            col = part + count_bits(~remaining & (remaining - 1))
            remaining &= remaining - 1
            at = np.uint64(col)
            mean = np.float32(rows.products[slot, at]) * row_scale * col_scales[at]
            column = min(max((float_bits(mean) >> MEAN_SHIFT) - MEAN_OFFSET, 0), table.shape[1] - 1)
            level = table[rows.overlaps[slot, at], np.uint64(column)]
            rows.levels[slot, at] = level
            if level >= CANDIDATE_LEVEL and first <= col < stop:
                candidates[n_candidates] = row * STRIP + col
                n_candidates += 1
    return n_candidates


@inline
def _gather(
    rows: _Rows,
    x: Axis,
    y: Axis,
    left: int,
    pixel: int,
    criteria: Criteria,
    level_keys: np.ndarray,
    exact: bool,
    work: _Workspace,
    lane: int,
) -> int:
    """Write the pixel's filter to a lane: its levels' keys, or if exact its overlaps and means.

    Returns how many of its entries lie in its trials.
    """
    length, width = criteria.length, criteria.width
    row, col = pixel // STRIP, pixel % STRIP
    top, side = row - length // 2, col - length // 2
    a0, a1 = max(x.bounds[row, 2] - top, 0), min(x.bounds[row, 3] - top, length)
    b0 = max(y.bounds[left + col, 2] - left - side, 0)
    b1 = min(y.bounds[left + col, 3] - left - side, length)
    count = 0
    for a in range(a0, a1):
        slot = np.uint64((top + a) & (len(rows.levels) - 1))
        for b in range(side + max(b0, a - width), side + min(b1, a + width + 1)):
            entry, at = (np.uint64(count), np.uint64(lane)), np.uint64(b)
            if exact:
                mean = expected_overlap(rows.products[slot, at], x, top + a, y, left + b)
                work.keys[entry], work.overlaps[entry] = mean, rows.overlaps[slot, at]
                if top + a == row and b == col:
                    work.keys[-1, lane], work.overlaps[-1, lane] = mean, rows.overlaps[slot, at]
            else:
                work.keys[entry] = level_keys[rows.levels[slot, at]]
            count += 1
    for missing in range(count, len(work.offsets)):
        work.keys[missing, lane], work.overlaps[missing, lane] = LEAST_KEY, 0.0
    return count


@inline
def _keep_passing(
    rows: _Rows,
    x: Axis,
    y: Axis,
    left: int,
    pixels: np.ndarray,
    criteria: Criteria,
    level_keys: np.ndarray,
    exact: bool,
    work: _Workspace,
) -> int:
    """Move the pixels that pass, exactly or on their levels, to the front. Returns their number."""
    threshold = criteria.jmat_threshold - (0.0 if exact else JOINT_MARGIN)
    kept = 0
    for start in range(0, len(pixels), LANES):
        lanes = min(LANES, len(pixels) - start)
        for lane in range(lanes):
            work.counts[lane] = _gather(
                rows, x, y, left, pixels[start + lane], criteria, level_keys, exact, work, lane
            )
        if exact:
            poisson_below(work.overlaps, work.keys, work.keys.size)
            for at in work.offsets:
                store(work.keys, at, load(work.keys, at, LANES) - 1.0)
        rank(work.keys, 0, work.offsets, 0, len(work.offsets), work.rankings, 0, 1)
        joint = joint_probability(
            work.rankings, 1, work.counts, criteria.smallest_tail, work.scratch
        )
        store(work.joint, 0, joint)
        for lane in range(lanes):
            if work.joint[lane] > threshold and (
                not exact or work.keys[-1, lane] > criteria.pmat_threshold
            ):
                pixels[kept] = pixels[start + lane]
                kept += 1
    return kept


@jit
def search_runs(
    x: Axis,
    y: Axis,
    first: np.ndarray,
    stop: np.ndarray,
    runs: np.ndarray,
    criteria: Criteria,
    levels: Levels,
    table: np.ndarray,
    spikes_per_sum: int,
    allowance: int,
) -> np.ndarray:
    """Search each run ``(first column, first row, stop row)``, a strip less its margins wide.

    Returns masked pixels, and moves each run's first row past what is done. It stops early after
    the work of screening ``allowance`` candidates, which bounds its time and its pixels.
    """
    length, d = criteria.length, criteria.n_largest
    before, after = length // 2, (length - 1) // 2
    slots = 1
    while slots < _BATCH_ROWS + length:
        slots *= 2
    rows = _Rows(
        np.empty((slots, STRIP), np.uint16),
        np.empty((slots, STRIP), np.int32),
        np.empty((slots, STRIP), np.uint8),
    )
    size = entries_within(length, criteria.width, 0, length, 0, length)
    work = _Workspace(
        np.full((size + 1, LANES), LEAST_KEY),
        np.zeros((size + 1, LANES)),
        np.arange(0, size * LANES, LANES),
        np.full((2, d, LANES), LEAST_KEY),
        np.ones(LANES),
        new_scratch(d),
        np.empty(LANES),
    )
    candidates, col_scales = np.empty(slots * STRIP, np.int64), np.empty(STRIP, np.float32)
    found, n_found = np.empty((allowance + len(candidates), 2), np.int32), 0
    for run in range(len(runs)):
        left, run_start, run_stop = runs[run, 0] - before, runs[run, 1], runs[run, 2]
        if run == 0 or runs[run, 0] != runs[run - 1, 0]:
            fill_table(y, left, table)
            for col in range(max(-left, 0), min(STRIP, len(y.bounds) - left)):
                col_scales[col] = MEAN_DISCOUNT / window_length(y, left + col)
        top, bottom = max(run_start - before, 0), min(run_stop + after, len(x.bounds))
        waiting = 0
        for row in range(top, bottom):
            slot, previous = row & (slots - 1), (row - 1) & (slots - 1)
            overlaps_of_row(x, row, table, rows.overlaps, slot)
            products_of_row(
                x, row, row == top, table, spikes_per_sum, rows.products, previous, slot
            )
            waiting = _grade_row(
                rows,
                row,
                np.float32(1.0 / window_length(x, row)),
                col_scales,
                levels.table,
                max(first[row] - left, before),
                min(stop[row] - left, STRIP - after) if run_start <= row < run_stop else 0,
                candidates,
                waiting,
            )
            if (row + 1 - top) % _BATCH_ROWS and row + 1 < bottom and waiting <= allowance:
                continue
            # A candidate waits until the last row of its filter has been walked.
            ready = waiting
            while ready and row + 1 < bottom and candidates[ready - 1] // STRIP + after > row:
                ready -= 1
            passed = ready
            for exact in (False, True):
                allowance -= passed * (8 + x.peak_population // 8 if exact else 1)
                passed = _keep_passing(
                    rows, x, y, left, candidates[:passed], criteria, levels.keys, exact, work
                )
            for pixel in candidates[:passed]:
                found[n_found, 0], found[n_found, 1] = pixel // STRIP, left + pixel % STRIP
                n_found += 1
            runs[run, 1] = run_stop if row + 1 == bottom else max(row + 1 - after, run_start)
            if allowance <= 0:
                return found[:n_found]
            waiting -= ready
            for at in range(waiting):
                candidates[at] = candidates[ready + at]
    return found[:n_found]
