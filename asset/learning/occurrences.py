"""A template's occurrences in the data as recorded, each with its own spikes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from asset.backends.templates import (
    MAX_PACES,
    SCORE_SHIFT,
    STEPS_PER_NAT,
    Scoring,
    log_likelihood_ratio,
)
from asset.core.ranges import group_medians, offsets
from asset.learning import few, turns
from asset.learning.fitting import Fitter, above_step
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.template import UNIT_PACE, WARPS, Fit, Scorer, Template, both_ways, spikes_near

#: An occurrence lies above chance by at least this share of what the median match does.
LEAST_SHARE = 0.38
#: Likewise for its log likelihood ratio, which counts against it the members that are missing.
_LEAST_RATIO_SHARE = 0.2
#: How many occurrences are expected in a direction, or at speeds, that the fit has not met.
_UNSEEN = 0.1
_SURE_SHARE = 0.8
#: Orders of a template's pieces in which no two stay neighbours.
_DECOY_ORDERS = ((1, 3, 0, 2), (2, 0, 4, 1, 3), (3, 0, 4, 1, 5, 2))
_LEAST_SPREAD = 0.4


@dataclass(frozen=True, eq=False)
class Occurrences:
    """Of one sequence. Times are seconds on the clock of the trials laid end to end."""

    neurons: np.ndarray
    #: From the template's middle, at the speed 1.
    delays: np.ndarray
    #: The standard deviation of a member's spikes about its delay.
    spread: float
    #: For each occurrence; a negative pace runs backwards.
    middles: np.ndarray
    paces: np.ndarray
    trials: np.ndarray
    #: The log likelihood ratio, and the log odds of being real.
    scores: np.ndarray
    odds: np.ndarray
    #: The indices of each occurrence's spikes.
    spikes: list[np.ndarray]

    @property
    def length(self) -> float:
        return float(np.ptp(self.delays))

    def take(self, chosen: np.ndarray) -> "Occurrences":
        columns = ("middles", "paces", "trials", "scores", "odds")
        return replace(
            self,
            spikes=[self.spikes[k] for k in chosen],
            **{name: getattr(self, name)[chosen] for name in columns},
        )


def _peaks_above(scorer: Scorer, scoring: Scoring, floor: float) -> tuple[np.ndarray, ...]:
    """The bins, paces and scores of one template's peaks."""
    (peaks,) = scorer(scoring)
    spans = np.flatnonzero(peaks >> SCORE_SHIFT > floor)
    bins, paces, scores = scoring.unpacked(peaks[spans], spans)
    return bins, scoring.paces[paces], scores


def _peaks(scorer: Scorer, grid: Grid, fit: Fit) -> list[np.ndarray]:
    """The bin, pace, score and log odds of each peak that is more likely real than not."""
    template = fit.template
    mean, variance = grid.means[template.neurons].sum(), grid.variances[template.neurons].sum()
    usual = template.paces()
    wide = replace(template, warp=WARPS[-1]).paces()
    n_forward = int((fit.paces > 0).sum())
    groups = [(usual, n_forward), (-usual, len(fit.paces) - n_forward)]
    groups += [(wide, 0), (-wide, 0)] if template.warp < WARPS[-1] else []
    floor = mean + 2 * math.sqrt(variance)
    parts = []
    for paces, count in groups:
        peaks = _peaks_above(scorer, template.scoring(grid, paces), floor)
        cost = math.log(turns.count_places(grid, len(paces)) / (count + _UNSEEN))
        parts.append([*peaks, turns.deviance(peaks[2], mean, variance) - cost])
    columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return [column[columns[3] > 0] for column in columns]


def _rearranged(template: Template, order: tuple[int, ...]) -> Template:
    """Cut into pieces of equal length, of which piece ``k`` moves to the place ``order[k]``."""
    length = (template.extent + 1) / len(order)
    pieces = ((template.delays - template.delays[0]) / length).astype(np.int64)
    return template.with_delays(template.delays + (np.array(order)[pieces] - pieces) * length)


def order_share(scorer: Scorer, grid: Grid, fit: Fit) -> float:
    """The share of its matches' scores that a template loses with its pieces rearranged.

    It is near 0 for assemblies that fire one at a time, and were only strung together.
    """
    template, count = fit.template, len(fit.bins)
    mean, paces = grid.means[template.neurons].sum(), both_ways(template.paces())

    def best(each: Template) -> float:
        bins, _, scores = _peaks_above(scorer, each.scoring(grid, paces), mean)
        top = np.argsort(-scores, kind="stable")[: 8 * count]
        kept = _apart(bins[top], np.full(len(top), max(template.extent, 6)), scores[top])
        return float(np.sort(scores[top][kept] - mean)[-count:].sum())

    return 1 - best(_rearranged(template, _DECOY_ORDERS[1])) / max(best(template), 1)


def _least_score(
    scorer: Scorer,
    grid: Grid,
    template: Template,
    sure: np.ndarray,
    paces: np.ndarray,
    scores: np.ndarray,
) -> float:
    """The score below which these peaks are as often false as not.

    Members also fire together for other reasons, and then match whatever their delays are. So
    templates with their pieces rearranged show how many of the peaks that explains.
    """
    length = max(template.extent, 6)
    usual = np.unique(paces)
    usual = usual[:: -(-len(usual) // MAX_PACES)]
    false = []
    for order in _DECOY_ORDERS:
        decoy = _rearranged(template, order)
        places, _, heights = _peaks_above(scorer, decoy.scoring(grid, usual), scores.min() - 1)
        is_elsewhere = sure.searchsorted(places - length) == sure.searchsorted(places + length)
        places, heights = places[is_elsewhere], heights[is_elsewhere]
        false.append(heights[_apart(places, np.full(len(places), length), heights)])
    ranked = -np.sort(-scores)
    n_false = np.sort(-np.concatenate(false)).searchsorted(-ranked, "right") / len(false)
    return ranked[np.argmax(np.arange(len(ranked)) - 2 * n_false)]


def _apart(bins: np.ndarray, lengths: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The peaks, in order of time, whose middles lie in no better one."""
    order = np.argsort(bins, kind="stable")
    first, stop = bins[order].searchsorted([bins - lengths / 2, bins + lengths / 2])
    is_free, kept = np.ones(len(bins), bool), []
    places = np.argsort(order)
    for peak in np.argsort(-odds, kind="stable").tolist():
        if is_free[places[peak]]:
            is_free[first[peak] : stop[peak]] = False
            kept.append(places[peak])
    return order[sorted(kept)]


def _between_bins(grid: Grid, fit: Fit, reach: float) -> Fit:
    """With the delays, times and paces that its spikes have in the median."""
    n_members, n_matches = len(fit.deviances), len(fit.bins)
    is_warped = (np.abs(fit.paces) != UNIT_PACE) | (fit.template.warp > 1)
    for _ in range(3):
        near = spikes_near(grid, fit, reach)
        shifts = group_medians(near.errors, near.matches, n_matches)
        errors = near.errors - shifts[near.matches]
        moves = group_medians(errors, near.members, n_members)
        errors -= moves[near.members]
        delays = fit.template.delays + moves
        # A regression through the middle, in which spikes far from their delay count little.
        levers = delays[near.members]
        weighted = levers * np.exp(-0.5 * (errors * KERNEL_RADIUS / reach / 1.5) ** 2)
        squares = np.bincount(near.matches, weighted * levers, n_matches) + 4 * reach**2
        slopes = np.bincount(near.matches, weighted * errors, n_matches) / squares
        fit = replace(
            fit,
            template=replace(fit.template, delays=delays),
            bins=fit.bins + shifts * fit.paces / UNIT_PACE,
            paces=fit.paces * (1 + slopes * is_warped),
        )
    return fit


def _matches(scorer: Scorer, grid: Grid, fit: Fit) -> list[np.ndarray]:
    """Those peaks that resemble the fit's own matches and that nothing else explains."""
    template, peaks = fit.template, _peaks(scorer, grid, fit)
    bins, paces, scores, odds = peaks
    kept = _apart(bins, np.maximum(template.extent * np.abs(paces) / UNIT_PACE, 6), odds)
    if len(kept) > 2:
        typical = np.median(np.sort(scores[kept])[-len(fit.bins) :])
        mean = grid.means[template.neurons].sum()
        even = STEPS_PER_NAT * len(template.neurons) * math.log(2)
        floor = min(even + _LEAST_RATIO_SHARE * (typical - even), 0.7 * typical)
        kept = kept[scores[kept] >= max(floor, mean + LEAST_SHARE * (typical - mean))]
        sure = bins[kept][scores[kept] >= mean + _SURE_SHARE * (typical - mean)]
        least = _least_score(scorer, grid, template, sure, paces[kept], scores[kept])
        kept = kept[scores[kept] >= least]
    return [column[kept] for column in peaks]


def _widened(
    fitter: Fitter, fit: Fit, matches: tuple[np.ndarray, np.ndarray, np.ndarray], spread: float
) -> Fit | None:
    """The template was fitted to the clearest matches, and should suit them all."""
    bins, paces, scores = matches
    if len(bins) > few.MOST_OCCURRENCES:
        return fitter.fit_to(fit.template, *matches) if len(bins) > len(fit.bins) else None
    if len(bins) < 2:
        return None
    reach = max(KERNEL_RADIUS * spread, 1.5)
    aligned = _between_bins(fitter.grid, replace(fit, bins=bins, paces=paces), reach)
    template = few.refit_few(fitter.grid, aligned, spread).template
    template = template.with_delays(template.delays)
    return Fit(template, np.ones(len(template.neurons)), bins, paces, scores, fit.gain)


def find_occurrences(fitter: Fitter, fit: Fit, spread: float) -> Occurrences:
    """At all speeds and both ways. ``spread`` is that of the members' spikes, in bins."""
    scorer, grid = fitter.scorer, fitter.grid
    bins, paces, scores, odds = _matches(scorer, grid, fit)
    whole = above_step(scores - grid.means[fit.template.neurons].sum())
    wider = _widened(fitter, fit, (bins[whole], paces[whole], scores[whole]), spread)
    if wider is not None and fitter.split(wider) is None:
        fit = wider
        bins, paces, scores, odds = _matches(scorer, grid, fit)
    ratios = log_likelihood_ratio(scores, len(fit.deviances))
    fit = replace(fit, bins=bins, paces=paces)
    reach = KERNEL_RADIUS * max(spread, _LEAST_SPREAD)
    fit = _between_bins(grid, fit, max(reach, 1.5))
    near, trials = spikes_near(grid, fit, reach), grid.trial_of(fit.bins)
    is_inside = grid.spikes.trial_of(grid.spikes.times[near.indices]) == trials[near.matches]
    indptr = offsets(np.bincount(near.matches[is_inside], minlength=len(bins)))
    return Occurrences(
        fit.template.neurons,
        fit.template.delays * grid.precision,
        spread * grid.precision,
        grid.times_of(fit.bins),
        fit.paces / UNIT_PACE,
        trials,
        ratios,
        odds,
        np.split(near.indices[is_inside], indptr[1:])[:-1],
    )
