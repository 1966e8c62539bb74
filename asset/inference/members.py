"""Each neuron's field in a motif: whether it has one, where, how wide, and how often it fires.

Errors come from the spread between occurrences, so the spikes within one need not be independent.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from asset.inference.alignment import Alignment
from asset.inference.membership import Peak, strongest_peak
from asset.inference.trains import AlignedTrain, offsets_from
from asset.significance.shuffles import qvalues

#: The chance that an interval misses, on each side.
TAIL = 0.025
#: Moments are taken under a Gaussian of this many widths, and a field reaches the second many.
WINDOW, _REACH = 1.7, 2.5
_STEPS = 6


def student_quantile(degrees: float) -> float:
    """How many standard errors an interval reaches."""
    from scipy.special import stdtrit

    return float(stdtrit(max(degrees, 1), 1 - TAIL))


def moments(train: AlignedTrain, centre: float, window: float) -> np.ndarray:
    """For each occurrence, the excess spikes under a Gaussian times 1, their lag, and its square.

    Lags are in units of ``window``.
    """
    coverage, line = train.coverage, train.coverage.line
    lags, grid = (offsets_from(line, x, centre) / window for x in (train.positions, line.positions))
    reach = min(2.0, coverage.length / 4 / window)
    rate = np.count_nonzero(np.abs(lags) > reach) / (
        coverage.totals @ (np.abs(grid) > reach) + 1e-9
    )
    # Or the flank that more occurrences pass would pull the centre.
    evening = coverage.passes[line.nearest(np.array(centre))]
    evening = (evening + 1) / (coverage.passes.clip(evening / 3) + 1)
    powers = np.arange(3)[:, None]
    own = (
        np.exp(-(lags.clip(-9, 9) ** 2) / 2) * evening[line.nearest(train.positions)] * lags**powers
    )
    chance = rate * np.exp(-(grid.clip(-9, 9) ** 2) / 2) * evening * grid**powers
    return np.array([train.sums(each) for each in own]) - chance @ coverage.exposures.T


def width_under_window(mean_square: float) -> float:
    """Of a Gaussian field whose lags have this mean square under the window, in its units."""
    share = min(max(mean_square, 0.01), 0.8)
    return math.sqrt(share / (1 - share))


def _shape(train: AlignedTrain, peak: Peak) -> tuple[float, float, float, float]:
    """The centre, its standard error, the degrees of freedom of that, and the width."""
    coverage = train.coverage
    centre, width = peak.place, coverage.kernels[peak.kernel].width / 1.2
    guess = width
    for _ in range(_STEPS):
        # A window that followed the width all the way would run off with the noise.
        window = WINDOW * math.sqrt(width * guess)
        each = moments(train, centre, window)
        mass, lag, square = each.sum(axis=1)
        if mass <= 1:
            return centre, np.inf, 1, guess
        slope = max(mass - square, 0.2 * mass)
        centre += window * float(np.clip(lag / slope, -0.5, 0.5))
        width = window * width_under_window((square - lag**2 / mass) / max(mass - 1, mass / 2))
    errors = each[1] - each[0] * lag / mass
    count = np.abs(each[0]).sum() ** 2 / (each[0] ** 2).sum()
    error = window * math.sqrt(errors @ errors * count / max(count - 1, 1e-9)) / slope
    return centre % coverage.length if coverage.line.is_cycle else centre, error, count - 1, width


def _participation(train: AlignedTrain, centres: np.ndarray, reach: float) -> float:
    """One less the share of silent fields over that of equal stretches elsewhere.

    If a neuron takes part with the chance ``p``, its field is silent ``1 - p`` times as often as
    its background alone would leave it. Each occurrence has its own centre.
    """
    coverage, line = train.coverage, train.coverage.line
    everyone = np.arange(len(centres))
    totals = coverage.exposure_until(everyone, np.inf).clip(1e-300)
    edges = np.array([centres - reach, centres + reach])
    starts, stops = coverage.exposure_until(
        everyone, edges % coverage.length if line.is_cycle else edges
    )
    sizes = stops - starts + totals * (stops < starts)
    rests = totals - sizes
    is_used = (coverage.seconds[everyone, line.nearest(centres)] > 0) & (rests >= sizes)
    since = (coverage.exposure_until(train.owners, train.positions) - starts[train.owners]) % (
        totals[train.owners]
    )
    is_inside = since < sizes[train.owners]
    n_silent = np.count_nonzero(is_used & (train.sums(is_inside) == 0))
    # The rest of an occurrence is closed into a ring, on which a stretch may lie anywhere.
    owners, since = train.owners[~is_inside], since[~is_inside]
    since = since[np.lexsort((since, owners))]
    gaps = np.roll(since, -1) - since
    is_last = np.diff(owners, append=-1) != 0
    gaps[is_last] = (
        since[np.diff(owners, prepend=-1) != 0] + rests[owners[is_last]] - since[is_last]
    )
    free = np.bincount(owners, (gaps - sizes[owners]).clip(0), len(centres)) / rests.clip(1e-300)
    expected = np.where(np.isin(everyone, owners), free, 1) @ is_used
    # Where chance hardly leaves a field silent, it hides whether the neuron took part.
    return 1 - n_silent / expected if expected >= 1 else np.nan


def _measured(train: AlignedTrain) -> tuple[float, ...]:
    coverage = train.coverage
    if not coverage.passes.any():
        return (np.nan,) * 5
    if not len(train.owners):
        return 1.0, np.nan, np.nan, np.nan, 0.0
    peak = strongest_peak(train)
    centre, error, degrees, width = _shape(train, peak)
    kernel = coverage.kernels[peak.kernel].width
    # A neuron without a field is best where it chanced to fire, so each occurrence asks the others.
    agrees = np.abs(offsets_from(coverage.line, peak.held_out_places, centre)) < 1.5 * kernel
    centres = np.where(agrees & (peak.pvalue <= 2 * TAIL), centre, peak.held_out_places)
    reach = min(_REACH * max(width, math.sqrt(width * kernel)), coverage.length / 5)
    # Where no field is certain, none of its places is ruled out.
    error = error if peak.pvalue <= 2 * TAIL else np.inf
    margin = error * student_quantile(degrees)
    return peak.pvalue, centre, margin, width, _participation(train, centres, reach)


class Members(NamedTuple):
    """An entry for each neuron. All is NaN where the others alone show no occurrence."""

    pvalues: np.ndarray
    qvalues: np.ndarray
    delays: np.ndarray
    #: How far the interval of the delay reaches on either side.
    margins: np.ndarray
    widths: np.ndarray
    participation: np.ndarray

    @classmethod
    def of(
        cls, alignment: Alignment | None, n_neurons: int, chosen: np.ndarray | None = None
    ) -> Self:
        """Of all neurons, or only of those with these indices."""
        rows = np.full((n_neurons, 5), np.nan)
        if alignment is not None:
            for neuron in range(n_neurons) if chosen is None else chosen:
                rows[neuron] = _measured(alignment.train(neuron))
        pvalues, *others = rows.T
        return cls(pvalues, qvalues(pvalues, int(np.isfinite(pvalues).sum())), *others)
