"""One turn of learning: a template's best matches, and the template that fits those.

Both halves weigh a choice by its deviance from chance, less the logarithm of the number of ways to
make it: the minimum description length (Rissanen 1978).
"""

import math
from typing import NamedTuple

import numpy as np

from asset.backends.cpu.simd import if_greater, item, load, put, splat, store, widen
from asset.backends.cpu.templates import shift
from asset.backends.templates import (
    BIN_BITS,
    MAX_EVIDENCE,
    MAX_PACES,
    MAX_SPAN,
    SCORE_SHIFT,
    Scoring,
    Templates,
)
from asset.core.jit import brief, inline, jit
from asset.core.sorting import sort_in_place
from asset.core.threads import spans, thread_map
from asset.templates.grid import Grid

Arrays = tuple[np.ndarray, np.ndarray, np.ndarray]
#: A spike's evidence covers about this many bins, so only every such bin is a new place to look.
BINS_PER_PLACE = 3
LEAST_MEMBERS = 4
#: A match, and a member, lie above chance by at least this share of what the good ones do.
LEAST_MATCH, LEAST_MEMBER = 0.5, 0.15
_LEVELS, _LEVELS_PER_NAT = 4096, 4
_NATS = np.arange(_LEVELS) / _LEVELS_PER_NAT
_TEMPLATES_PER_PIECE = 128
#: Entries are listed so many at a time, each as its place, its neuron and its value.
_LANES, _LISTED, _PLACE_SHIFT, _VALUE_BITS = 16, 4096, 20, 4
#: Listed entries are quicker to read again than all totals, if they are fewer than this share.
_SPARSE = 1 / 12


class Matches(NamedTuple):
    """Template ``k`` has the first ``counts[k]`` entries of row ``k``, in order of time."""

    bins: np.ndarray
    paces: np.ndarray
    scores: np.ndarray
    counts: np.ndarray


@inline
def _deviance(total: float, mean: float, variance: float) -> float:
    """About minus the log of the chance of such a total, for a multiple of a Poisson count."""
    if total <= mean:
        return 0.0
    excess = total - mean
    return ((mean + excess) * math.log(1 + excess / mean) - excess) * mean / variance


@inline
def _cut(
    levels: np.ndarray,
    worths: np.ndarray,
    margin: float,
    limits: tuple[int, int, int, int],
    options: float,
    chance: float,
    share: float,
) -> tuple[int, int]:
    """The lowest level to take from a histogram, and how many of its ties. Clears the histogram.

    A level must be worth ``margin`` more than the cost of choosing it among ``options``, and lie
    above ``chance`` by ``share`` of the upper quartile of those taken. ``limits`` bound the level
    and the number taken.
    """
    floor, top, least, most = limits
    seen, lowest, ties = 0, top + 1, 0
    upper, above_upper = top, 0
    for level in range(top, floor - 1, -1):
        more = min(levels[level], most - seen)
        if more > 0:
            while (
                4 * (above_upper + levels[upper]) < max(seen + more, min(least, 4) * 4 - 3)
                and upper > level
            ):
                above_upper += levels[upper]
                upper -= 1
            is_alike = level - chance >= share * (upper - chance)
            if is_alike and worths[level] - margin >= math.log(options / (seen + more)):
                lowest, ties = level, more
            elif seen < least:
                lowest, ties = level, min(more, least - seen)
            elif not is_alike:
                break
            seen += more
    for level in range(floor, top + 1):
        levels[level] = 0
    return lowest, ties


@jit
def _choose_matches(
    peaks: np.ndarray,
    span: int,
    paces: np.ndarray,
    templates: Arrays,
    moments: tuple[np.ndarray, np.ndarray],
    n_places: float,
    least: int,
    matches: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, ...],
) -> None:
    (members, delays, sizes), (bins, chosen_paces, scores, counts) = templates, matches
    levels, worths, high, kept, kept_bins = scratch
    for level in range(len(levels)):
        levels[level] = 0
    for row in range(len(sizes)):
        mean = variance = square = 1e-9
        for k in range(sizes[row]):
            mean += moments[0][members[row, k]]
            variance += moments[1][members[row, k]]
            square += delays[row, k] ** 2
        apart = max(1.7 * math.sqrt(square / max(sizes[row], 1)), 5.0)  # half of the length
        floor, top, n_kept = int(mean + 2 * math.sqrt(variance)) + 1, 0, 0
        n_high = 0
        for number in range(peaks.shape[1]):
            # Always written and not always kept, which spares a branch that cannot be foreseen.
            high[np.uint64(n_high)] = number
            n_high += peaks[row, number] >> SCORE_SHIFT >= floor
        for k in range(n_high):
            peak = peaks[row, np.uint64(high[k])]
            t = high[k] * span + (peak & MAX_SPAN - 1)
            if n_kept and t - kept_bins[n_kept - 1] < apart:
                if peak >> SCORE_SHIFT <= kept[n_kept - 1] >> SCORE_SHIFT:
                    continue
                n_kept -= 1
                levels[kept[n_kept] >> SCORE_SHIFT] -= 1
            kept[n_kept], kept_bins[n_kept] = peak, t
            n_kept += 1
            levels[peak >> SCORE_SHIFT] += 1
            top = max(top, peak >> SCORE_SHIFT)
        for score in range(floor, top + 1):
            worths[score] = _deviance(float(score), mean, variance) if levels[score] else 0.0
        limits = floor, top, least, bins.shape[1]
        lowest, ties = _cut(levels, worths, 0.0, limits, n_places, mean, LEAST_MATCH)
        count = 0
        for k in range(n_kept):
            score = kept[k] >> SCORE_SHIFT
            if score > lowest or (score == lowest and ties > 0):
                ties -= score == lowest
                bins[row, count], scores[row, count] = kept_bins[k], score
                chosen_paces[row, count] = paces[kept[k] >> BIN_BITS & MAX_PACES - 1]
                count += 1
        counts[row] = count


@inline
def _add_listed(listed: np.ndarray, count: int, stride: int, totals: np.ndarray) -> None:
    for at in range(count):
        entry = item(listed, at)
        cell = (entry >> _PLACE_SHIFT) * stride + (entry >> _VALUE_BITS & 0xFFFF)
        put(totals, cell, item(totals, cell) + (entry & MAX_EVIDENCE))


@inline
def _nearness(place: int, radius: int) -> int:
    """Packed below a total, so that of equal totals the one nearest to the middle wins."""
    return 1023 - 2 * abs(place - radius) - (place > radius)


@jit
def _refit(
    evidence: Arrays,
    moments: tuple[np.ndarray, np.ndarray],
    matches: Matches,
    radius: int,
    margin: float,
    start: int,
    stop: int,
    templates: Templates,
    deviances: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    (indptr, neurons, values), (means, variances) = evidence, moments
    (bins, paces, _, counts), (members, delays, sizes) = matches, templates
    totals, listed, own, levels, nats = scratch
    n, width = len(means), 2 * radius + 1
    # Two more rows follow those of the places: each neuron's best total, and its sum.
    stride = len(totals) // (width + 2)
    best, sums = width * stride, (width + 1) * stride
    for cell in range(len(totals)):
        put(totals, cell, 0)
    for level in range(_LEVELS):
        put(levels, level, 0)
    for row in range(start, stop):
        # Listing the entries first spares a branch for each bin, which could not be foreseen.
        n_listed, is_whole = 0, True
        for match in range(counts[row]):
            middle, pace = bins[row, match], paces[row, match]
            for place in range(width):
                t = middle + shift(place - radius, pace)
                if t < 0 or t >= len(indptr) - 1:
                    continue
                entry, end, step = item(indptr, t), item(indptr, t + 1), 0
                while True:
                    if entry + _LANES <= len(values):
                        step, some = _LANES, widen(load(neurons, entry, _LANES), listed)
                        some = some * (1 << _VALUE_BITS) + widen(
                            load(values, entry, _LANES), listed
                        )
                        store(listed, n_listed, some + (place << _PLACE_SHIFT))
                    elif entry < end:
                        step = 1
                        one = item(neurons, entry) << _VALUE_BITS | item(values, entry)
                        put(listed, n_listed, place << _PLACE_SHIFT | one)
                    n_listed += step if step < end - entry else end - entry
                    if n_listed > _LISTED:
                        _add_listed(listed, n_listed, stride, totals)
                        n_listed, is_whole = 0, False
                    entry += step
                    if entry >= end:
                        break
        _add_listed(listed, n_listed, stride, totals)
        if is_whole and n_listed < _SPARSE * best:
            for at in range(n_listed):
                place, k = (
                    item(listed, at) >> _PLACE_SHIFT,
                    item(listed, at) >> _VALUE_BITS & 0xFFFF,
                )
                total = item(totals, place * stride + k)
                key = total << 10 | _nearness(place, radius)
                put(totals, place * stride + k, 0)
                put(
                    totals,
                    best + k,
                    key if key > item(totals, best + k) else item(totals, best + k),
                )
                put(totals, sums + k, item(totals, sums + k) + total)
        else:
            for place in range(width):
                for k in range(0, stride, _LANES):
                    some, keys = (
                        load(totals, place * stride + k, _LANES),
                        load(totals, best + k, _LANES),
                    )
                    own_keys = some * (1 << 10) + _nearness(place, radius)
                    store(totals, place * stride + k, splat(0, totals, _LANES))
                    store(totals, best + k, if_greater(own_keys, keys, own_keys, keys))
                    store(totals, sums + k, load(totals, sums + k, _LANES) + some)
        top = 0
        for k in range(n):
            # A neuron that is active all through the matches has no delay.
            peak, total = item(totals, best + k) >> 10, item(totals, sums + k)
            mean = max(counts[row] * item(means, k), (total - 3 * peak) / (width - 3), 1e-9)
            put(own, k, _deviance(float(peak), mean, mean * item(variances, k) / item(means, k)))
            level = min(int(_LEVELS_PER_NAT * item(own, k)), _LEVELS - 1)
            if level:
                levels[level] += 1
                top = max(top, level)
        limits = 1, top, LEAST_MEMBERS, members.shape[1]
        options = n * width / BINS_PER_PLACE
        lowest, ties = _cut(levels, nats, margin, limits, options, 0.0, LEAST_MEMBER)
        size = 0
        for k in range(n):
            level = min(int(_LEVELS_PER_NAT * item(own, k)), _LEVELS - 1)
            if level > lowest or (level == lowest and ties > 0):
                ties -= level == lowest
                distance = 1023 - (item(totals, best + k) & 1023)
                delays[row, size] = distance // 2 if distance & 1 else -(distance // 2)
                members[row, size], deviances[row, size] = k, item(own, k)
                size += 1
            put(totals, best + k, 0)
            put(totals, sums + k, 0)
        sizes[row] = size
        for k in range(size, members.shape[1]):
            members[row, k], delays[row, k], deviances[row, k] = 0, 0, 0


def count_places(grid: Grid, n_paces: int) -> float:
    """About how many independent matches a template can choose from."""
    return 1.5 * grid.n_recorded / BINS_PER_PLACE * n_paces**0.7


def count_members(grid: Grid, radius: int) -> float:
    """About how many independent pairs of a neuron and a delay a template can choose from."""
    return grid.evidence.n_neurons * (2 * radius + 1) / BINS_PER_PLACE


def choose_matches(
    grid: Grid,
    scoring: Scoring,
    peaks: np.ndarray,
    least: int,
    most: int,
) -> Matches:
    """Of each template's peaks, those that pay for being chosen, but at least ``least``."""
    bins, paces, scores = np.empty((3, len(peaks), most), np.int32)
    matches = Matches(bins, paces, scores, np.empty(len(peaks), np.int32))
    n_places, moments = count_places(grid, len(scoring.paces)), (grid.means, grid.variances)
    arguments = tuple(scoring.templates), moments, n_places, least, tuple(matches)
    n_levels = scoring.templates.neurons.shape[1] * MAX_EVIDENCE + 1
    lists = np.empty((3, peaks.shape[1]), np.int64)
    scratch = np.empty(n_levels, np.int64), np.empty(n_levels), *lists
    _choose_matches(peaks, scoring.span, scoring.paces, *arguments, scratch)
    return matches


def refit(
    grid: Grid, matches: Matches, radius: int, margin: float, most: int
) -> tuple[Templates, np.ndarray]:
    """The neurons that fire at one delay in the matches, and the deviance of each.

    A member's deviance exceeds the cost of choosing it by ``margin``. Delays reach ``radius``.
    """
    templates = Templates.empty(len(matches.counts), min(most, grid.evidence.n_neurons))
    deviances = np.empty(templates.neurons.shape)
    n, evidence, moments = grid.evidence.n_neurons, grid.evidence[:3], (grid.means, grid.variances)

    def fit(span: tuple[int, int]) -> None:
        totals = np.empty((2 * radius + 3) * (n + -n % _LANES), np.uint32)
        listed, levels = np.empty(_LISTED + 2 * _LANES, np.uint32), np.empty(_LEVELS, np.int64)
        scratch = totals, listed, np.empty(n), levels, _NATS
        _refit(evidence, moments, matches, radius, margin, *span, templates, deviances, scratch)

    thread_map(fit, spans(len(deviances), _TEMPLATES_PER_PIECE))
    return templates, deviances


@brief
def _rate(
    deviances: np.ndarray,
    n_matches: np.ndarray,
    n_members: float,
    n_places: float,
    costs: np.ndarray,
    ranked: np.ndarray,
    gains: np.ndarray,
) -> None:
    """``costs`` gets that of each member, and then that of each number of matches."""
    for k in range(len(ranked)):
        put(costs, k, max(math.log(n_members / (k + 1)), 1.0))
    put(costs, len(ranked), 0.0)
    for k in range(len(ranked) + 1, len(costs)):
        put(costs, k, item(costs, k - 1) + max(math.log(n_places / (k - len(ranked))), 1.0))
    for row in range(len(gains)):
        size, gain = 0, 0.0
        for k in range(row * len(ranked), (row + 1) * len(ranked)):
            # No member costs less than a nat.
            put(ranked, size, item(deviances, k))
            size += item(deviances, k) > 1
        sort_in_place(ranked[:size])
        for k in range(size):
            gain += max(item(ranked, size - 1 - k) - item(costs, k), 0.0)
        put(gains, row, gain - item(costs, len(ranked) + item(n_matches, row)))


def gains(
    grid: Grid, deviances: np.ndarray, radius: int, n_matches: np.ndarray, n_paces: int
) -> np.ndarray:
    """What each fitted template explains, less the log of the ways to choose its parts."""
    options = count_members(grid, radius), count_places(grid, n_paces)
    costs = np.empty(deviances.shape[1] + int(n_matches.max()) + 1)
    ranked, net = np.empty(deviances.shape[1]), np.empty(len(n_matches))
    _rate(np.ascontiguousarray(deviances), n_matches, *options, costs, ranked, net)
    return net
