"""The test that a motif's peaks come in three steps or more.

Each half of the peaks must have an order of its own. The first and the second quarter are paired
off, and so are the third and the fourth. From the earlier peak of a pair to the later, the one's
rate must fall and the other's rise. Neurons that peak together rise and fall together, however they
decay, so an assembly or a lag between two groups fails in at least one half.
"""

import math

import numpy as np

from asset.core.cycles import wrapped
from asset.core.jit import jit
from asset.core.threads import spans, thread_map
from asset.model.fields import Peaks
from asset.model.motif import Motif
from asset.model.peaks import FARTHEST

#: The scatter between occurrences is taken into account from so many on.
_LEAST_SAMPLE = 5
#: The shares of the peaks that the early half may have.
_CUTS = np.linspace(0.25, 0.75, 7)
#: The share of its score that a motif may gain without moving, unless the standard deviation of
#: its peaks is so many of their widths.
_MOST_STANDING, _LEAST_SCATTER = 2 / 3, 1.5
_TASK_SPIKES = 100_000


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


@jit
def _add_contrasts(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    indptr: np.ndarray,
    pairs: np.ndarray,
    ends: np.ndarray,
    period: float,
    sums: np.ndarray,
) -> None:
    """A spike's key leads to its rows of ``pairs``. ``ends`` has the reach of each occurrence."""
    keys, positions, weights, owners = spikes
    for k in range(len(keys)):
        low, high = ends[owners[k], 0], ends[owners[k], 1]
        for pair in range(indptr[keys[k]], indptr[keys[k] + 1]):
            value, is_passed = 0.0, True
            for side in range(2):
                distance = wrapped(positions[k] - pairs[pair, side], period) / pairs[pair, 2]
                is_passed &= low <= pairs[pair, side] <= high
                if abs(distance) < FARTHEST:
                    value += (1 - 2 * side) * math.exp(-0.5 * distance**2)
            if value and is_passed:
                value, quarter = value * pairs[pair, 3] * weights[k], int(pairs[pair, 4])
                sums[0, owners[k], quarter] += value
                sums[1, owners[k], quarter] += value**2


def contrasts(motif: Motif) -> tuple[np.ndarray, np.ndarray]:
    """By occurrence and quarter, the spikes at their own peak less those at their partner's.

    The second array has the sums of their squares. Each fold is paired by the others' peaks.
    """
    fields, activity, paths = motif.fields, motif.likelihood.activity, motif.paths
    peaks, (spikes, segments, positions) = fields.timed, paths.visits(activity.spikes)
    heights, n_neurons, tables = _heights(motif), len(activity.rates), []
    cut = _best_cut(peaks, heights)
    for fold, centres in enumerate(peaks.fold_centres.T):
        own, partners, quarters = _pairs(centres, cut)
        widths = np.minimum(peaks.widths[own], peaks.widths[partners])
        row = centres[own], centres[partners], widths, heights[own], quarters
        tables.append(np.column_stack([*row, fold * n_neurons + peaks.neurons[own]]))
    pairs = np.concatenate(tables)
    pairs = pairs[np.argsort(pairs[:, -1], kind="stable")]
    indptr = pairs[:, -1].searchsorted(np.arange(len(tables) * n_neurons + 1))
    ends = np.column_stack(
        [
            each.reduceat(each.reduce(paths.positions, axis=1), paths.indptr[:-1])
            for each in (np.minimum, np.maximum)
        ]
    )

    def add(span: tuple[int, int]) -> np.ndarray:
        part, sums = slice(*span), np.zeros((2, len(paths), 4))
        folds = fields.folds.at(activity.spikes.times[spikes[part]])
        keys = folds * n_neurons + activity.spikes.neurons[spikes[part]]
        # By the speed, a place counts the same however long the path stays there.
        weights = activity.weights[spikes[part]] * np.abs(paths.speeds)[segments[part]]
        seen = keys, positions[part], weights, paths.owners[segments[part]]
        _add_contrasts(seen, indptr, pairs, ends, float(fields.period), sums)
        return sums

    sums, squares = sum(
        thread_map(add, spans(len(spikes), _TASK_SPIKES)), np.zeros((2, len(paths), 4))
    )
    return sums, squares


def step_pvalue(motif: Motif) -> float:
    """The largest of the four quarters' one-sided p-values, by the normal approximation."""
    if not (_are_resolved(motif) and _moves(motif)):
        return 1.0
    sums, squares = contrasts(motif)
    variances = squares.sum(axis=0)
    if len(sums) >= _LEAST_SAMPLE:
        variances = np.maximum(variances, len(sums) * sums.var(axis=0, ddof=1))
    return math.erfc((sums.sum(axis=0) / np.sqrt(2 * variances + 1e-300)).min()) / 2
