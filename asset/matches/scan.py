"""Seeking templates at every time, beside decoys whose members have traded their delays."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from asset.backends.templates import MIN_SPAN, SCORE_SHIFT, Scoring
from asset.core.threads import check_stopped, spans, thread_map
from asset.matches.bands import Band, Query
from asset.matches.grids import Members, Pool
from asset.matches.order_evidence import order_evidence
from asset.matches.peaks import Peaks, local_best
from asset.matches.sweep import SEGMENT, WINDOW, GpuChoice, Paces, sweep
from asset.templates.grid import Grid

#: Only high peaks have their order judged: about this share of each order's, or at least this many.
_WEIGHED_SHARE, _LEAST_WEIGHED = 0.01, 200
_PEAKS_AT_ONCE, _SAMPLE = 16_000_000, 200_000


def _peaks(
    gpu_for: GpuChoice, grid: Grid, band: Band, orders: np.ndarray
) -> tuple[np.ndarray, Peaks]:
    """The high peaks of each order, and the order that each belongs to."""
    span = min(max(1 << int(band.extent / 2 + 1).bit_length() - 1, MIN_SPAN), SEGMENT)
    templates, floor, parts = band.templates(orders), 0, []
    n_bins, on_cpu = grid.evidence.n_bins, functools.partial(sweep, grid.evidence, Paces.of([band]))
    whole = np.array([(0, n_bins, 0, n_bins, 0, 0)], WINDOW)
    for first, stop in spans(len(orders), max(_PEAKS_AT_ONCE * span // n_bins, 4)):
        check_stopped()
        scoring = Scoring(grid.evidence, templates.take(slice(first, stop)), band.paces, span)
        scorer = gpu_for(scoring.additions, len(grid.evidence.values))
        packed = scorer(scoring) if scorer else on_cpu(whole, orders[None, first:stop], span)
        if not first:
            sample = packed.ravel()[:: packed.size // _SAMPLE + 1] >> SCORE_SHIFT
            share = max(_WEIGHED_SHARE, _LEAST_WEIGHED / scoring.n_spans)
            floor = int(np.bincount(sample).cumsum().searchsorted((1 - share) * len(sample)))
        rows, places = np.divmod(np.flatnonzero(packed >= floor + 1 << SCORE_SHIFT), len(packed[0]))
        parts.append((rows + first, *scoring.unpacked(packed[rows, places], places)))
    rows, bins, paces, scores = map(np.concatenate, zip(*parts, strict=True))
    strengths = order_evidence(grid.evidence, templates.delays, (rows, bins, band.paces[paces]))
    precisions = np.full(len(bins), band.precision)
    return rows, Peaks(
        grid.times_of(bins), band.speeds[paces], grid.trial_of(bins), precisions, scores, strengths
    )


def scan(
    gpu_for: GpuChoice,
    pool: Pool,
    queries: Sequence[Query],
    bands: Sequence[Band],
    orders: Sequence[np.ndarray],
    advance: Callable[[int], None],
) -> list[tuple[Peaks, np.ndarray]]:
    """For each query, the matches of its first order, and the strengths of the other orders'.

    ``advance`` is called with the :func:`effort` of each finished band.
    """

    def of_query(number: int) -> tuple[Peaks, np.ndarray]:
        members = Members.of(pool, queries[number].neurons)
        own = [band for band in bands if band.query == number]

        def on_one_grid(precision: float) -> list[tuple[np.ndarray, Peaks]]:
            grid, found = members.grid(precision), []
            for band in (band for band in own if band.precision == precision):
                found.append(_peaks(gpu_for, grid, band, orders[number]))
                advance(effort(band))
            return found

        # The finest first, since it takes the longest.
        precisions = sorted({band.precision for band in own})
        found = [each for part in thread_map(on_one_grid, precisions) for each in part]
        rows = np.concatenate([rows for rows, _ in found])
        peaks = Peaks.joined([peaks for _, peaks in found])
        best = local_best(peaks, queries[number].length, rows)
        return peaks.take(best[rows[best] == 0]), peaks.strengths[best[rows[best] > 0]]

    return thread_map(of_query, range(len(queries)))


def effort(band: Band) -> int:
    """Roughly in proportion to the time that a band's scan takes."""
    return math.ceil(len(band.paces) / band.precision)
