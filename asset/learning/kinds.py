"""Whether a motif's occurrences are of two kinds, which differ in the neurons that take part."""

import numpy as np

from asset.model.fields import occupancy
from asset.model.motif import Motif

#: Kinds lie this many standard deviations apart. The halves of an even spread lie 3.5 apart.
_APART = 4.5
#: A few occurrences fall apart by chance, so they must lie farther apart by this over their number.
_LUCK = 30
_AXES, _LEAST_OCCURRENCES = 3, 2


def _surprises(motif: Motif) -> np.ndarray:
    """How much more each neuron (columns) fires in each occurrence than the fields say."""
    likelihood, paths, (spikes, owners, _, _) = motif.likelihood, motif.paths, motif.evidence
    activity, line, n_rows = likelihood.activity, likelihood.line, likelihood.n_rows
    cells = owners * (n_rows + 1) + likelihood.row_of[activity.spikes.neurons[spikes]]
    counts = np.bincount(cells, activity.weights[spikes], len(paths) * (n_rows + 1))
    roots = np.sqrt(counts.reshape(len(paths), -1)[:, :-1] + 0.3)
    is_moving = paths.speeds != 0
    times = occupancy(paths.segments(is_moving), line, paths.owners[is_moving], len(paths))
    rates = motif.fields.peaks.rates(line, blur=line.step)
    rates += motif.fields.gains.mean() * activity.rates[likelihood.row_of < n_rows, None]
    expected = np.sqrt(times @ rates.T + 0.3)
    # All neurons may fire more in one occurrence than in another.
    scales = (roots * expected).sum(axis=1) / (expected**2).sum(axis=1)
    surprises = roots - scales[:, None] * expected
    return surprises - surprises.mean(axis=0)


def first_kind(motif: Motif) -> np.ndarray | None:
    """Which occurrences are of one of two distinct kinds, by two means. None if there is one."""
    if len(motif.paths) < 2 * _LEAST_OCCURRENCES:
        return None
    axes, sizes, _ = np.linalg.svd(_surprises(motif), full_matrices=False)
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
    return chosen
