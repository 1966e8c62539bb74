"""Whether a motif's occurrences are of two kinds, which differ in the neurons that take part."""

import numpy as np

from asset.model.fields import occupancy
from asset.model.motif import Motif

#: Kinds lie this many standard deviations apart. The halves of an even spread lie 3.5 apart.
_APART = 5.6
#: A few occurrences fall apart by chance, so they must lie farther apart by this over their number.
_LUCK = 55
#: Kinds whose members take part more alike than this cosine are one sequence all the same.
_ALIKE = 0.9
_AXES, _LEAST_OCCURRENCES = 3, 2


def _counts(motif: Motif) -> tuple[np.ndarray, np.ndarray]:
    """The weight that each neuron's peaks (columns) have in each occurrence, and should have."""
    likelihood, paths, (spikes, owners, positions, _) = (
        motif.likelihood,
        motif.paths,
        motif.evidence,
    )
    activity, line, n_rows = likelihood.activity, likelihood.line, likelihood.n_rows
    rates = motif.fields.peaks.rates(line, blur=line.step)
    shares = rates / (rates + motif.fields.gains.mean() * activity.rates[likelihood.neurons, None])
    rows = likelihood.row_of[activity.spikes.neurons[spikes]]
    own = np.flatnonzero(rows < n_rows)
    weights = activity.weights[spikes[own]] * shares[rows[own], line.nearest(positions[own])]
    counts = np.bincount(owners[own] * n_rows + rows[own], weights, len(paths) * n_rows)
    is_moving = paths.speeds != 0
    times = occupancy(paths.segments(is_moving), line, paths.owners[is_moving], len(paths))
    return counts.reshape(len(paths), -1), times @ rates.T


def _surprises(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    roots, means = np.sqrt(counts + 0.3), np.sqrt(expected + 0.3)
    # All neurons may fire more in one occurrence than in another.
    scales = (roots * means).sum(axis=1) / (means**2).sum(axis=1)
    surprises = roots - scales[:, None] * means
    return surprises - surprises.mean(axis=0)


def first_kind(motif: Motif) -> np.ndarray | None:
    """Which occurrences are of one of two distinct kinds, by two means. None if there is one."""
    if len(motif.paths) < 2 * _LEAST_OCCURRENCES:
        return None
    counts, expected = _counts(motif)
    axes, sizes, _ = np.linalg.svd(_surprises(counts, expected), full_matrices=False)
    points, best, chosen = axes[:, :_AXES] * sizes[:_AXES], _APART + _LUCK / len(axes), None
    for places in points.T:
        side = places > 0
        for _ in range(10):
            if not 0 < side.sum() < len(side):
                break
            places = points @ (points[side].mean(axis=0) - points[~side].mean(axis=0))
            side = places > (places[side].mean() + places[~side].mean()) / 2
        if _LEAST_OCCURRENCES <= side.sum() <= len(side) - _LEAST_OCCURRENCES:
            squares = sum(places[each].var() * each.sum() for each in (side, ~side))
            apart = (places[side].mean() - places[~side].mean()) / np.sqrt(
                squares / len(side) + 1e-12
            )
            best, chosen = (apart, side) if apart > best else (best, chosen)
    if chosen is None:
        return None
    first, second = (
        (counts[kind].sum(axis=0) + 0.5) / (expected[kind].sum(axis=0) + 0.5)
        for kind in (chosen, ~chosen)
    )
    weights = motif.likelihood.lifts[0, :-1].max(axis=1) * expected.sum(axis=0)
    cosine = (first * second) @ weights / np.sqrt((first**2 @ weights) * (second**2 @ weights))
    return chosen if cosine < _ALIKE else None
