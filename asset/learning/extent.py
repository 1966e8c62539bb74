"""Where a motif begins and ends: its clock, the places where it breaks, and its period."""

import numpy as np

from asset.core.ranges import expand
from asset.model.fields import Fields, Line, Peaks
from asset.model.paths import Paths

UNBOUNDED = (-np.inf, np.inf)
_PARTS, _PLACES = 12, 48
#: A motif breaks where the paths that run through are fewer than this share of those on both sides.
_THROUGH = 0.45
#: A lull holds less than this share of the peaks, and either side of it more than the second.
_LULL, _SIDE = 0.1, 0.15
#: A motif ends where the activity changes at less than this share of the rate in its middle.
_SLOWER = 0.15
#: In a rigid motif, this share of the evidence is on paths of one speed.
_RIGID = 0.75
#: A motif is a cycle if this share more of its peaks recur after whole periods than after half
#: ones, within so many turns. The third share of its peaks must lie a period before its end.
_RECURRING, _TURNS, _OVERLAP = 0.4, 8, 0.15
#: So many of the commonest lags between one neuron's peaks are tried as the period.
_LAGS = 8


def usual_clock(paths: Paths, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Positions, and the time that paths usually take from ``low`` to each while they move."""
    edges = np.linspace(low, high, _PARTS + 1)
    moving = paths.segments(paths.speeds != 0)
    shares = np.abs(np.diff(moving.positions[:, :, None].clip(edges[:-1], edges[1:]), axis=1))[:, 0]
    order = np.argsort(np.abs(moving.speeds))
    paces = 1 / np.abs(moving.speeds[order])
    # The mean of the middle half, which is exact for a rigid sequence.
    ranks = np.cumsum(np.vstack([np.zeros(_PARTS), shares[order]]), axis=0)
    weights = np.diff((ranks / (ranks[-1] + 1e-300)).clip(0.25, 0.75), axis=0)
    usual = np.where(ranks[-1] > 0, 2 * paces @ weights, 1)
    return edges, np.append(0, np.cumsum(usual * np.diff(edges)))


def _sharpness(timed: Peaks) -> np.ndarray:
    """About each peak's Fisher information on the position, with no peak too sharp."""
    return np.sqrt(timed.deviances) / timed.widths.clip(timed.width(0.3)) ** 2


def is_rigid(paths: Paths, scores: np.ndarray) -> bool:
    """Whether nearly all of these paths take the same time for the way that they go."""
    times, ways = (
        np.abs(np.diff(paths.ends(each))[:, 0]) for each in (paths.times, paths.positions)
    )
    is_usual = np.abs(ways / times / np.median(ways / times) - 1) < 0.05
    return bool(np.average(is_usual, weights=scores) >= _RIGID)


def sharp_ends(timed: Peaks) -> tuple[float, float]:
    """The first and the last peak of the part in which the activity changes quickly.

    Where the timing varies, broad peaks beyond it only tend to come before or after the motif.
    """
    order = np.argsort(timed.centres, kind="stable")
    centres, totals = timed.centres[order], np.append(0, np.cumsum(_sharpness(timed)[order]))
    inner = centres[(totals[1:] / totals[-1]).searchsorted([0.15, 0.85])]
    least = _SLOWER * 0.7 * totals[-1] / (np.ptp(inner) + 2 * timed.width())
    # The run of peaks whose sum most exceeds that rate.
    middle = int(totals[1:].searchsorted(totals[-1] / 2))
    first = (totals[:-1] - least * centres)[: middle + 1].argmin()
    last = middle + (totals[1:] - least * centres)[middle:].argmax()
    return float(centres[first]), float(centres[last])


def stretches(paths: Paths, fields: Fields) -> list[tuple[float, float]]:
    """The parts between the places that few of these paths run through."""
    width, _, _, low, high = fields.prior
    half = max(1.5 * width, (high - low) / 14)
    if high - low < 5 * half:
        return [UNBOUNDED]
    places, ends = np.linspace(low + half, high - half, _PLACES), paths.ends(paths.positions)
    ends = np.sort(ends[np.ptp(ends, axis=1) > 2 * half])
    firsts, lasts = np.sort(ends, axis=0).T
    counts = firsts.searchsorted(places - half) - lasts.searchsorted(places + half)
    sides = np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1]
    is_broken = counts < _THROUGH * np.minimum(*sides)
    changes = np.flatnonzero(np.diff(np.concatenate([[True], is_broken, [True]])))
    bounds = np.concatenate([[-np.inf], (places[1:] + places[:-1]) / 2, [np.inf]])
    return [(first, stop) for first, stop in bounds[changes].reshape(-1, 2).tolist()]


def lull_of(fields: Fields) -> float | None:
    """The middle of a quarter of the motif in which little changes, between two where much does."""
    timed, (_, _, _, low, high) = fields.timed, fields.prior
    if high - low < 10 * fields.prior.width:
        return None
    order, weights = np.argsort(timed.centres), _sharpness(timed)
    totals = np.append(0, np.cumsum(weights[order])) / weights.sum()
    places = np.linspace(low, high, _PLACES)
    edges = places + np.array([[-1], [1]]) * (high - low) / 8
    before, until = totals[timed.centres[order].searchsorted(edges)]
    shares = np.where((before > _SIDE) & (until < 1 - _SIDE), until - before, 1)
    return float(np.median(places[shares == shares.min()])) if shares.min() < _LULL else None


def period_of(fields: Fields) -> float:
    """The least lag after which neurons peak again, or 0. That of a cycle divides its period.

    Few peaks of a weak cycle are seen in any one turn, but those recur in some later one.
    """
    timed, (width, _, _, _, high) = fields.timed, fields.prior
    own, others = expand(*timed.neurons.searchsorted([timed.neurons, timed.neurons + 1]))
    lags = timed.centres[others] - timed.centres[own]
    own, lags = own[lags > 4 * width], lags[lags > 4 * width]
    if len(lags) < 3:
        return 0.0
    line = Line.over(0, lags.max() + 2 * width, width / 2, 0)
    density = line.smoothed(np.bincount(line.nearest(lags), minlength=line.size), width)
    tops = 1 + np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:]))
    tops = tops[np.argsort(-density[tops], kind="stable")[:_LAGS]]

    def recurring(period: float, offset: float) -> np.ndarray:
        turns = np.rint(lags / period + offset)
        errors = np.abs(lags - (turns - offset) * period)
        return (errors < min(2 * width, period / 4)) & (turns >= 1) & (turns <= _TURNS)

    for period in np.sort(line.positions[tops[density[tops] > density.max() / 3]]).tolist():
        near = lags[recurring(period, 0)]
        period = near.sum() / np.rint(near / period).sum() if len(near) else period
        if fields.period:
            period = fields.period / max(round(fields.period / period), 2)
        has_room = timed.centres < high - period + 2 * width
        whole, half = (len(np.unique(own[recurring(period, k) & has_room[own]])) for k in (0, 0.5))
        if has_room.mean() >= _OVERLAP and whole - half >= max(_RECURRING * has_room.sum(), 3):
            return float(period)
    return 0.0


def seam_of(fields: Fields, period: float) -> float:
    """The position in a cycle that is farthest from its peaks."""
    line, timed = Line.over(0, 0, period / 128, period), fields.timed
    density = np.bincount(line.nearest(timed.centres), np.sqrt(timed.deviances), line.size)
    return float(line.positions[line.smoothed(density, period / 16).argmin()])
