"""One turn of learning: a template's best matches, and the template that fits those.

Both halves weigh a choice by its deviance from chance, less the logarithm of the number of ways to
make it: the minimum description length (Rissanen 1978).
"""

import math
from typing import Any, NamedTuple

import numpy as np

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
from asset.core.jit import inline, jit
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


class Matches(NamedTuple):
    """Template ``k`` has the first ``counts[k]`` entries of row ``k``, in order of time."""

    bins: np.ndarray
    paces: np.ndarray
    scores: np.ndarray
    counts: np.ndarray


def deviance(total: Any, mean: float, variance: float) -> Any:
    """About minus the log of the chance of such a total, for a multiple of a Poisson count."""
    excess = np.maximum(total - mean, 0.0)
    return ((mean + excess) * np.log(1 + excess / mean) - excess) * mean / variance


_deviance = inline(deviance)


@inline
def _cut(
    levels: np.ndarray,
    worths: np.ndarray,
    limits: tuple[int, int, int, int],
    options: float,
    chance: float,
    share: float,
) -> tuple[int, int]:
    """The lowest level to take from a histogram, and how many of its ties. Clears the histogram.

    A level must be worth the cost of choosing it among ``options``, and lie above ``chance`` by
    ``share`` of the upper quartile of those taken. ``limits`` bound the level and the number taken.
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
            if is_alike and worths[level] >= math.log(options / (seen + more)):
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
            worths[score] = _deviance(score, mean, variance) if levels[score] else 0.0
        limits = floor, top, least, bins.shape[1]
        lowest, ties = _cut(levels, worths, limits, n_places, mean, LEAST_MATCH)
        count = 0
        for k in range(n_kept):
            score = kept[k] >> SCORE_SHIFT
            if score > lowest or (score == lowest and ties > 0):
                ties -= score == lowest
                bins[row, count], scores[row, count] = kept_bins[k], score
                chosen_paces[row, count] = paces[kept[k] >> BIN_BITS & MAX_PACES - 1]
                count += 1
        counts[row] = count


@jit
def _refit(
    evidence: Arrays,
    moments: tuple[np.ndarray, np.ndarray],
    matches: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    radius: int,
    worths: np.ndarray,
    templates: Arrays,
    deviances: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    (indptr, neurons, values), (means, variances) = evidence, moments
    (bins, paces, _, counts), (members, delays, sizes) = matches, templates
    n, width = len(means), 2 * radius + 1
    totals, best, sums, own, levels = scratch
    for row in range(len(sizes)):
        for match in range(counts[row]):
            middle, pace = bins[row, match], paces[row, match]
            for place in range(width):
                t = np.uint64(middle + shift(place - radius, pace))
                if t < np.uint64(len(indptr) - 1):
                    for entry in range(np.uint64(indptr[t]), np.uint64(indptr[t + np.uint64(1)])):
                        totals[np.uint64(place * n + neurons[entry])] += values[entry]
        for place in range(width):
            # Packed below the total, so that of equal totals the one nearest to the middle wins.
            nearness = 1023 - 2 * abs(place - radius) - (place > radius)
            for k in range(n):
                total = totals[np.uint64(place * n + k)]
                totals[np.uint64(place * n + k)] = 0
                best[k] = max(best[k], np.int32(total << 10 | nearness))
                sums[k] += total
        top = 0
        for k in range(n):
            # A neuron that is active all through the matches has no delay.
            peak = best[k] >> 10
            mean = max(counts[row] * means[k], (sums[k] - 3 * peak) / (width - 3), 1e-9)
            own[k] = _deviance(peak, mean, mean * variances[k] / means[k])
            level = min(int(_LEVELS_PER_NAT * own[k]), _LEVELS - 1)
            levels[level] += 1
            top = max(top, level)
        limits = 1, top, LEAST_MEMBERS, members.shape[1]
        lowest, ties = _cut(levels, worths, limits, n * width / BINS_PER_PLACE, 0.0, LEAST_MEMBER)
        size = 0
        for k in range(n):
            level = min(int(_LEVELS_PER_NAT * own[k]), _LEVELS - 1)
            if level > lowest or (level == lowest and ties > 0):
                ties -= level == lowest
                distance = 1023 - (best[k] & 1023)
                delays[row, size] = distance // 2 if distance & 1 else -(distance // 2)
                members[row, size], deviances[row, size] = k, own[k]
                size += 1
            best[k] = sums[k] = 0
        sizes[row] = size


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
    bins, paces, scores = np.zeros((3, len(peaks), most), np.int32)
    matches = Matches(bins, paces, scores, np.zeros(len(peaks), np.int32))
    n_places, moments = count_places(grid, len(scoring.paces)), (grid.means, grid.variances)
    arguments = tuple(scoring.templates), moments, n_places, least, tuple(matches)
    n_levels = scoring.templates.neurons.shape[1] * MAX_EVIDENCE + 1
    lists = np.empty((3, peaks.shape[1]), np.int64)
    scratch = np.zeros(n_levels, np.int64), np.empty(n_levels), *lists
    _choose_matches(peaks, scoring.span, scoring.paces, *arguments, scratch)
    return matches


def refit(
    grid: Grid, matches: Matches, radius: int, margin: float, most: int
) -> tuple[Templates, np.ndarray]:
    """The neurons that fire at one delay in the matches, and the deviance of each.

    A member's deviance exceeds the cost of choosing it by ``margin``. Delays reach ``radius``.
    """
    templates = Templates.empty(len(matches.counts), min(most, grid.evidence.n_neurons))
    deviances = np.zeros(templates.neurons.shape)
    n, worths = grid.evidence.n_neurons, _NATS - margin

    def fit(part: slice) -> None:
        given = grid.evidence[:3], (grid.means, grid.variances), tuple(a[part] for a in matches)
        totals, own = np.zeros((2 * radius + 1) * n, np.int32), np.empty(n)
        scratch = totals, *np.zeros((2, n), np.int32), own, np.zeros(_LEVELS, np.int64)
        _refit(*given, radius, worths, tuple(templates.take(part)), deviances[part], scratch)

    thread_map(fit, [slice(*span) for span in spans(len(deviances), _TEMPLATES_PER_PIECE)])
    return templates, deviances


def log_ways(options: float, counts: np.ndarray) -> np.ndarray:
    """The log of the number of ways to choose ``counts`` of many ``options``."""
    costs = np.log(np.maximum(options / np.arange(1, np.max(counts, initial=0) + 1), math.e))
    return np.append(0, np.cumsum(costs))[counts]


def gains(
    grid: Grid, deviances: np.ndarray, radius: int, n_matches: np.ndarray, n_paces: int
) -> np.ndarray:
    """What each fitted template explains, less the cost of its members and matches."""
    costs = np.log(count_members(grid, radius) / np.arange(1, deviances.shape[1] + 1))
    net = np.maximum(-np.sort(-deviances, axis=1) - np.maximum(costs, 1), 0).sum(axis=1)
    return net - log_ways(count_places(grid, n_paces), n_matches)
