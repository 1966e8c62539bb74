"""The test that a motif's peaks come in three steps or more.

Each half of the peaks must have an order of its own. The first and the second quarter are paired
off, and so are the third and the fourth. From the earlier peak of a pair to the later, the one's
rate must fall and the other's rise. Neurons that peak together rise and fall together, however they
decay, so an assembly or a lag between two groups fails in at least one half.
"""

import math

import numpy as np

from asset.core.cycles import wrapped
from asset.core.ranges import expand
from asset.model.fields import Peaks
from asset.model.motif import Motif

#: The scatter between occurrences is taken into account from so many on.
_LEAST_SAMPLE = 5
#: The shares of the peaks that the early half may have.
_CUTS = np.linspace(0.25, 0.75, 7)
#: The share of its score that a motif may gain without moving, unless the standard deviation of
#: its peaks is so many of their widths.
_MOST_STANDING, _LEAST_SCATTER = 2 / 3, 1.5


def _pairs(centres: np.ndarray, cut: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Peaks, their partners, and the quarter of each. The halves share the peak ``cut``."""
    order, early, late = (
        np.argsort(centres, kind="stable"),
        (cut + 1) // 2,
        (len(centres) - cut) // 2,
    )
    parts = order[:early], order[cut + 1 - early : cut + 1], order[cut:][:late], order[-late:]
    own, partners = (np.concatenate([parts[k ^ way] for k in range(4)]) for way in (0, 1))
    return own, partners, np.repeat(np.arange(4), [early, early, late, late])


def _best_cut(peaks: Peaks, heights: np.ndarray) -> int:
    """Where the weakest quarter promises most."""

    def promise(cut: int) -> float:
        own, partners, quarters = _pairs(peaks.centres, cut)
        distances = (peaks.centres[own] - peaks.centres[partners]) / peaks.widths[own]
        drops = -np.expm1(-(distances**2) / 4)
        return np.bincount(quarters, (heights * peaks.masses)[own] * drops).min()

    return max(np.rint(_CUTS * (len(peaks) - 1)).astype(int).clip(1, len(peaks) - 2), key=promise)


def _heights(motif: Motif) -> np.ndarray:
    peaks, rates = motif.fields.timed, motif.likelihood.activity.rates
    return np.log1p(peaks.masses / (2.5 * peaks.widths * rates[peaks.neurons]))


def _are_resolved(motif: Motif) -> bool:
    """Whether the paired peaks of each quarter lie a width apart on average.

    Paths that were fitted to the spikes lend a little order even to peaks that coincide, and over
    hundreds of occurrences that would pass the test.
    """
    peaks, heights = motif.fields.timed, _heights(motif)
    own, partners, quarters = _pairs(peaks.centres, _best_cut(peaks, heights))
    distances = np.abs(peaks.centres[own] - peaks.centres[partners])
    excesses = distances / np.minimum(peaks.widths[own], peaks.widths[partners]) - 1
    return bool(np.bincount(quarters, (heights * peaks.masses)[own] * excesses).min() >= 0)


def _moves(motif: Motif) -> bool:
    """Whether its score needs the motion, or its peaks scatter more widely than paths part them.

    A path that may start anywhere can part coinciding peaks, but only by about their width.
    A cycle's laps run on into each other, so standing still in each is no rival account of them.
    """
    if motif.fields.period or motif.standing_share <= _MOST_STANDING:
        return True
    peaks = motif.fields.timed
    weights = _heights(motif) * peaks.masses
    scatter = np.cov(peaks.centres, aweights=weights, ddof=0)
    return bool(scatter >= _LEAST_SCATTER**2 * np.average(peaks.widths**2, weights=weights))


def contrasts(motif: Motif) -> tuple[np.ndarray, np.ndarray]:
    """By occurrence and quarter, the spikes at their own peak less those at their partner's.

    The second array has the sums of their squares. Each fold is paired by the others' peaks.
    """
    fields, activity, paths = motif.fields, motif.likelihood.activity, motif.paths
    peaks, (spikes, segments, positions) = fields.timed, paths.visits(activity.spikes)
    heights = _heights(motif)
    lows, highs = (
        each.reduceat(each.reduce(paths.positions, axis=1), paths.indptr[:-1])
        for each in (np.minimum, np.maximum)
    )
    folds, sums = fields.folds.at(activity.spikes.times[spikes]), np.zeros((2, 4 * len(paths)))
    cut = _best_cut(peaks, heights)
    for fold in range(fields.folds.n_folds):
        centres, seen = peaks.fold_centres[:, fold], np.flatnonzero(folds == fold)
        own, partners, quarters = _pairs(centres, cut)
        order = np.argsort(peaks.neurons[own], kind="stable")
        indptr = peaks.neurons[own][order].searchsorted(np.arange(len(activity.rates) + 1))
        neurons = activity.spikes.neurons[spikes[seen]]
        which, pair = expand(indptr[neurons], indptr[neurons + 1])
        seen, pair = seen[which], order[pair]
        places = centres[np.array([own[pair], partners[pair]])]
        widths = np.minimum(peaks.widths[own], peaks.widths[partners])[pair]
        lags, owners = (
            wrapped(positions[seen] - places, fields.period),
            paths.owners[segments[seen]],
        )
        near = np.exp(-0.5 * (lags / widths) ** 2)
        # By the speed, a place counts the same however long the path stays there.
        values = (near[0] - near[1]) * heights[own[pair]] * activity.weights[spikes[seen]]
        values *= np.abs(paths.speeds[segments[seen]])
        values *= ((places >= lows[owners]) & (places <= highs[owners])).all(axis=0)
        for total, each in zip(sums, (values, values**2), strict=True):
            total += np.bincount(4 * owners + quarters[pair], each, len(total))
    return sums[0].reshape(-1, 4), sums[1].reshape(-1, 4)


def step_pvalue(motif: Motif) -> float:
    """The largest of the four quarters' one-sided p-values, by the normal approximation."""
    if not (_are_resolved(motif) and _moves(motif)):
        return 1.0
    sums, squares = contrasts(motif)
    variances = squares.sum(axis=0)
    if len(sums) >= _LEAST_SAMPLE:
        variances = np.maximum(variances, len(sums) * sums.var(axis=0, ddof=1))
    return math.erfc((sums.sum(axis=0) / np.sqrt(2 * variances + 1e-300)).min()) / 2
