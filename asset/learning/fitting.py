"""Fitting one template closely: its members, its length and its range of speeds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from asset.backends.templates import MAX_MEMBERS
from asset.learning import turns
from asset.learning.mixtures import first_group
from asset.learning.trimming import keep_whole, relative_paces, sorted_core
from asset.templates.grid import Grid
from asset.templates.spread import spread_of
from asset.templates.template import (
    UNIT_PACE,
    WARPS,
    Fit,
    Scorer,
    Template,
    both_ways,
    evidence_of_members,
)

#: What a member's deviance must bring beyond the cost of choosing it, in nats.
_MARGIN = 1.0
#: Members are sought this many of a template's lengths from its middle.
_RADIUS = 0.75
_MOST_TURNS = 8
#: A spread of more bins than this is the precision of a scale two steps up.
_LOOSE = 4
#: A stretch with less than this share of a template's deviance is a pause.
_PAUSE = 0.08


def _sides_of_pause(fit: Fit) -> list[Template]:
    """Where little lies between two bunches of members, a template that can hold only each."""
    delays, extent, weights = fit.template.delays, fit.template.extent, fit.deviances
    totals, cuts = np.append(0, np.cumsum(weights)) / weights.sum(), np.arange(1, len(delays))
    # The middle is the quarter of the length that holds the least, with enough on either side.
    stops = delays.searchsorted(delays[cuts - 1] + extent / 4)
    is_inner = (totals[cuts] >= 0.2) & (totals[stops] <= 0.8)
    shares = np.where(is_inner, totals[stops] - totals[cuts], 1)
    if extent < 12 or shares.min() > _PAUSE:
        return []
    sides = []
    for members in (slice(cuts[shares.argmin()]), slice(stops[shares.argmin()], None)):
        side = fit.template.take(members).centred()
        sides.append(
            replace(side, max_delay=min(side.extent // 2 + extent // 8 + 2, side.max_delay))
        )
    return sides


def _better(first: Fit | None, second: Fit | None) -> Fit | None:
    return second if first is None or (second is not None and second.gain > first.gain) else first


@dataclass(frozen=True, eq=False)
class Fitter:
    """Fits templates to one grid by turns. A fit is None where too little matches."""

    scorer: Scorer
    grid: Grid
    #: A template is fitted to this many matches even if they do not beat chance.
    least_matches: int
    #: A template that gains less at one speed is given up.
    hopeless: float = -math.inf

    def polish(self, template: Template) -> Fit | None:
        """The best fit, over the ranges of speed, that turns from this template lead to."""
        best = self.climb(replace(template, warp=WARPS[0]))
        if best is None or best.gain < self.hopeless:
            return best
        # What fires all at once has no speed. What is loose gets its speeds on a coarser grid.
        spread = spread_of(self.grid, best)
        for warp in () if best.is_synchronous(spread) or spread > _LOOSE else WARPS[1:]:
            fit = self.climb(replace(best.template, warp=warp))
            if fit is None or fit.gain < best.gain:
                break
            best = fit
        while (part := self._cut(best)) is not None:
            best = part
        return best

    def _cut(self, fit: Fit) -> Fit | None:
        """The better side of a pause, if the sides explain more apart than locked together."""
        sides = [self.climb(side) for side in _sides_of_pause(fit)]
        fits = [side for side in sides if side and side.template.extent < fit.template.extent]
        if len(fits) < 2 or sum(side.gain for side in fits) <= fit.gain:
            return None
        return _better(*fits)

    def climb(self, template: Template) -> Fit | None:
        """Take turns while they gain."""
        best = self.turn(template)
        for _ in range(_MOST_TURNS):
            if best is None:
                break
            enough = best.gain + 1 + 0.01 * abs(best.gain)
            if best.template.same_as(template):
                break
            template = best.template
            best = _better(best, self.turn(template))
            if best is None or best.gain < enough:
                break
        return best

    def matches(self, template: Template) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The bins, paces and scores of the template's matches."""
        scoring = template.scoring(self.grid, both_ways(template.paces()))
        matches = turns.choose_matches(
            self.grid, scoring, self.scorer(scoring), self.least_matches, scoring.n_spans
        )
        keep_whole(self.grid, template.neurons, matches)
        bins, paces, scores, (count,) = matches
        return bins[0, :count], paces[0, :count], scores[0, :count]

    def turn(self, template: Template) -> Fit | None:
        fit = self.fit_to(template, *self.matches(template))
        while fit is not None and (part := self.split(fit)) is not None:
            fit = part
        return fit

    def fit_to(
        self, template: Template, bins: np.ndarray, paces: np.ndarray, scores: np.ndarray
    ) -> Fit | None:
        """The members and delays that these matches show, with their median speed as 1."""
        if len(bins) < 2:
            return None
        paces = relative_paces(paces)
        radius = min(int(_RADIUS * template.extent) + 10, template.max_delay)
        matches = turns.Matches(
            bins[None], paces[None], scores[None], np.array([len(bins)], np.int32)
        )
        fitted, deviances = turns.refit(self.grid, matches, radius, _MARGIN, MAX_MEMBERS)
        if fitted.sizes[0] < 2:
            return None
        core = sorted_core(fitted, deviances, radius)
        delays, deviances = fitted.delays[0, core], deviances[:, core]
        middle = (delays[0] + delays[-1]) // 2
        return Fit(
            replace(template, neurons=fitted.neurons[0, core], delays=delays - middle),
            deviances[0],
            bins + np.rint(middle * paces / UNIT_PACE).astype(np.int32),
            paces,
            scores,
            turns.gains(self.grid, deviances, radius, matches.counts, 2 * len(template.paces()))[0],
        )

    def split(self, fit: Fit) -> Fit | None:
        """Where the matches fall into two groups with different members, the better one's fit."""
        if min(len(fit.bins), len(fit.deviances)) < 4:
            return None
        hits = evidence_of_members(self.grid, fit)
        if (side := first_group(hits, fit.template.neurons, self.grid.means)) is None:
            return None
        return _better(
            *(
                self.fit_to(fit.template, fit.bins[part], fit.paces[part], fit.scores[part])
                for part in (side, ~side)
            )
        )
