"""First guesses: windows of the data, of which half drop out in each turn."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from asset.backends.templates import MAX_MEMBERS, MAX_SPAN, MIN_SPAN, Scoring, Templates
from asset.core.jit import brief
from asset.core.sums import group_sums
from asset.core.threads import check_stopped, spans
from asset.learning import turns
from asset.templates.evidence import in_even_bins
from asset.templates.grid import Grid
from asset.templates.template import UNIT_PACE, Scorer, Template, both_ways

#: For each turn: the least matches, the members' margin in nats, and the share that goes on.
_TURNS = (
    (8, -1.5, 0.5),
    (10, -1.5, 0.5),
    (12, -1.5, 0.5),
    (14, -1.5, 0.5),
    (14, -1.0, 0.6),
    (12, 0.0, 0.6),
    (8, 0.0, 1.0),
)
_FINALISTS, _MOST_MEMBERS, _MOST_MATCHES = 8, 48, 48
_PEAKS_AT_ONCE = 4_000_000
#: Finding a seed's peaks and its later turns cost as much as this many of its spikes.
_OVERHEAD = 30


def windows(grid: Grid, width: int, effort: int, generator: np.random.Generator) -> Templates:
    """Windows of ``width`` bins, drawn with a leaning to those that hold much evidence.

    Scoring them takes about ``effort`` additions for each bin and direction.
    """
    starts = np.arange(-generator.integers(width // 2), grid.evidence.n_bins, width // 2)
    first, stop = grid.positions.searchsorted([starts, starts + width])
    bounds = np.append(starts.clip(0), grid.evidence.n_bins)
    halves = group_sums(grid.evidence.values, grid.evidence.indptr[bounds])
    totals = halves + np.append(halves[1:], 0)
    keys = np.minimum((totals - totals.mean()) / (totals.std() + 1), 3)
    kept = np.flatnonzero(stop - first >= turns.LEAST_MEMBERS)
    kept = kept[np.argsort(-keys[kept] - generator.gumbel(size=len(kept)), kind="stable")]
    sizes = np.minimum(stop - first, MAX_MEMBERS)[kept]
    kept = kept[: np.cumsum(sizes + _OVERHEAD).searchsorted(effort) + 1]
    sizes = sizes[: len(kept)]
    columns = np.arange(sizes.max(initial=0))
    spikes = np.minimum(first[kept, None] + columns, len(grid.positions) - 1)
    # A crowded window keeps the spikes that are least expected.
    for row in np.flatnonzero((stop - first)[kept] > MAX_MEMBERS):
        weights = grid.weights[first[kept[row]] : stop[kept[row]]]
        spikes[row] = first[kept[row]] + np.argpartition(-weights, MAX_MEMBERS)[:MAX_MEMBERS]
    delays = np.rint(grid.positions[spikes] - starts[kept, None] - width // 2).astype(np.int32)
    delays *= columns < sizes[:, None]
    return Templates(grid.spikes.neurons[spikes], delays, sizes.astype(np.int32))


def _turn(
    scorer: Scorer, grid: Grid, pool: Templates, radius: int, least: int, margin: float
) -> tuple[Templates, np.ndarray]:
    span = min(max(1 << (grid.evidence.n_bins >> 9).bit_length(), MIN_SPAN), MAX_SPAN)
    paces, parts = both_ways(np.array([UNIT_PACE], np.int32)), []
    for part in spans(len(pool.sizes), _PEAKS_AT_ONCE * span // grid.evidence.n_bins):
        check_stopped()
        scoring = Scoring(grid.evidence, pool.take(slice(*part)), paces, span)
        parts.append(turns.choose_matches(grid, scoring, scorer(scoring), least, _MOST_MATCHES))
    matches = parts[0]
    if len(parts) > 1:
        matches = turns.Matches(*map(np.concatenate, zip(*parts, strict=True)))
    pool, deviances = turns.refit(grid, matches, radius, margin, _MOST_MEMBERS)
    middles = np.rint(pool.delays.sum(axis=1) / np.maximum(pool.sizes, 1)).astype(np.int32)
    pool.delays[:] -= middles[:, None] * (np.arange(pool.delays.shape[1]) < pool.sizes[:, None])
    return pool, turns.gains(grid, deviances, radius, matches.counts, len(paces))


def _coarse_turn(
    scorer: Scorer, grid: Grid, pool: Templates, radius: int, least: int, margin: float
) -> tuple[Templates, np.ndarray]:
    """In every other bin, at half the cost. A seed's delays are no surer than that."""
    coarse = replace(grid, evidence=in_even_bins(grid.evidence))
    pool = pool._replace(delays=pool.delays >> 1)
    pool, gains = _turn(scorer, coarse, pool, max(radius // 2, 2), least, margin)
    return pool._replace(delays=2 * pool.delays), gains


@brief
def _mark_copies(
    pool: Templates, order: np.ndarray, n_good: int, members: np.ndarray, is_copy: np.ndarray
) -> None:
    """By rank, those that share most members with one of the first few good originals."""
    (neurons, _, sizes), n_originals = pool, 0
    for rank in range(n_good):
        if is_copy[rank] or n_originals == 4 * _FINALISTS:
            continue
        n_originals, size = n_originals + 1, sizes[order[rank]]
        for k in range(size):
            members[neurons[order[rank], k]] = n_originals
        for later in range(rank + 1, len(order)):
            row, shared = order[later], 0
            for k in range(0 if is_copy[later] else sizes[row]):
                shared += members[np.uint32(neurons[row, k])] == n_originals
            is_copy[later] |= shared > 0.6 * math.sqrt(size * sizes[row])


def _ranking(pool: Templates, gains: np.ndarray, n_neurons: int) -> np.ndarray:
    """Best first, but the many copies of a good template come last."""
    order, is_copy = (-gains).argsort(kind="stable"), np.zeros(len(gains), bool)
    _mark_copies(
        pool, order, int(np.count_nonzero(gains > 0)), np.zeros(n_neurons, np.uint8), is_copy
    )
    return order[is_copy.argsort(kind="stable")]


def finalists(
    scorer: Scorer, grid: Grid, pool: Templates, width: int, max_delay: int
) -> Iterator[tuple[Template, float]]:
    """The templates that the most promising seeds turn into, with their gains."""
    if not len(pool.sizes):
        return
    radius = min(3 * width // 4, max_delay)
    for number, (least, margin, share) in enumerate(_TURNS):
        take_turn = _turn if number else _coarse_turn
        pool, gains = take_turn(scorer, grid, pool, radius, least, margin)
        kept = _ranking(pool, gains, grid.evidence.n_neurons)
        kept = kept[: max(int(share * len(kept)), _FINALISTS)]
        pool, gains = pool.take(kept), gains[kept]
    for neurons, delays, size, gain in zip(*pool, gains, strict=True):
        if size >= turns.LEAST_MEMBERS:
            order = np.argsort(delays[:size], kind="stable")
            yield Template(neurons[order], delays[order], 1.0, max_delay), gain
