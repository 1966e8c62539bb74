"""From a significant template or SSE to a version of its motif, in the data as recorded."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from asset.core.convoy import one_at_a_time
from asset.core.spike_times import SpikeTimes
from asset.core.threads import thread_map
from asset.learning import turns
from asset.learning.fitting import Fitter
from asset.learning.occurrences import Occurrences, find_occurrences, order_share
from asset.learning.rounds import LEAST_GAIN, LEAST_MATCHES
from asset.learning.scales import MAX_DELAY, max_delay
from asset.learning.shape import Shape, shape_of
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.template import Fit, Scorer, Template, count_in_step, spikes_near, worth

#: A fit that keeps less of the members that were tested has turned to something else.
_KEPT_MEMBERS = 0.5
#: Assemblies are no longer taken out here, so only clear matches and members may shape a template.
_SURE_SHARE, _JOINING_MARGIN = 0.65, 3.0
#: A template that fills the longest that its grid allows is likely a piece of a longer one.
_CUT_SHORT = 0.1
_SURE_GAIN = 50.0
_TWIN_MEMBERS = 0.85
#: The matches of a sequence owe at least this share of their scores to its order.
LEAST_ORDER_SHARE = 0.17
#: A clear occurrence has this share of the usual score.
_CLEAR_SHARE = 0.55
#: No grid is tried on which a template would span fewer bins.
_LEAST_EXTENT = 6


@dataclass(frozen=True, eq=False)
class Version:
    """One of possibly several descriptions of a sequence."""

    occurrences: Occurrences
    #: Versions that clash are weighed by this.
    worth: float
    #: The indices of the spikes of its clear occurrences, ascending.
    spikes: np.ndarray
    #: As in :class:`asset.learning.shape.Shape`.
    steps: float


def _as_it_is(fitter: Fitter, template: Template) -> Fit:
    grid, (bins, paces, scores) = fitter.grid, fitter.matches(template)
    chance = grid.means[template.neurons].sum(), grid.variances[template.neurons].sum()
    size = len(template.neurons)
    # Every member has an equal part in what the matches explain.
    deviances = np.full(size, turns.deviance(scores, *chance).sum() / size + 1e-9)
    return Fit(template, deviances, bins, paces, scores, 0.0)


def _holds(fit: Fit | None, template: Template) -> bool:
    """Whether a fit has kept the template's members, with enough matches to choose members."""
    if fit is None or len(fit.bins) < 3:
        return False
    return bool(np.isin(template.neurons, fit.template.neurons).mean() >= _KEPT_MEMBERS)


def _are_twins(finer: tuple[Template, float], coarser: tuple[Template, float]) -> bool:
    """Whether two templates, each with its precision, are so alike that one fit serves both."""
    (first, step), (second, precision) = finer, coarser
    shared = count_in_step(
        (first.neurons, first.delays * step),
        (second.neurons, second.delays * precision),
        1.5 * precision,
    )
    return shared >= _TWIN_MEMBERS * max(len(first.neurons), len(second.neurons))


def _worth(fit: Fit, precision: float) -> float:
    # A finer grid offers more choices. The costs that every grid has are left out, since they
    # would favour one long template over the two that it joins.
    extent = fit.template.extent
    choices = (len(fit.bins) + len(fit.deviances)) * math.log(extent / 16 + 0.4)
    value = worth(max(fit.deviances.sum() - choices, 1), (extent + 6) * precision)
    return value * _CUT_SHORT if extent > 1.8 * MAX_DELAY else value


def _version(fitter: Fitter, fit: Fit, shape: Shape, value: float) -> Version | None:
    if order_share(fitter.scorer, fitter.grid, fit) < LEAST_ORDER_SHARE:
        return None
    found = find_occurrences(fitter, fit, shape.spread)
    if len(found.middles) < 2:
        return None
    usual = np.median(np.sort(found.scores)[-len(fit.bins) :])
    clear = found.take(np.flatnonzero(found.scores >= _CLEAR_SHARE * usual)).spikes
    near = spikes_near(fitter.grid, fit, KERNEL_RADIUS * max(shape.spread, 0.7))
    return Version(found, value, np.unique(np.concatenate([near.indices, *clear])), shape.steps)


@dataclass(eq=False)
class _Ascent:
    """One template's way through ever coarser grids, for as long as it gains."""

    fit: Fit | None = None
    best: Version | None = None
    #: The greatest of any fit that was a sequence.
    gain: float = -math.inf
    #: That of the best, in seconds.
    length: float = math.inf

    def reach(self, fitter: Fitter, fit: Fit | None) -> None:
        grid = fitter.grid
        self.fit = fit if fit is not None and fit.template.extent >= 2 * _LEAST_EXTENT else None
        if fit is None or len(fit.bins) < 2:
            return
        shape, value = shape_of(grid, fit), _worth(fit, grid.precision)
        if not shape.is_sequence:
            # On too fine a grid, the luckiest spikes made a broad swing of the rates look sharp.
            if fit.gain > 2 * max(self.gain, _SURE_GAIN):
                self.best = None
            return
        self.gain = fit.gain
        # A much longer template must be much better, or it has only taken in a neighbour.
        growth = max(fit.template.extent * grid.precision / self.length / 1.5, 1)
        if self.best is not None and value <= self.best.worth * growth:
            return
        if (version := _version(fitter, fit, shape, value)) is not None:
            self.best, self.length = version, (fit.template.extent + 1) * grid.precision


@dataclass(frozen=True, eq=False)
class Describer:
    """Makes versions, each at the precision that suits it. None is no sequence."""

    scorer: Scorer
    spikes: SpikeTimes
    durations: tuple[float, float]

    def grid(self, precision: float) -> Grid:
        longest = np.diff(self.spikes.trial_edges).max() / precision
        return Grid.of(self.spikes, precision, int(min(longest + 16, 2 * MAX_DELAY)))

    def from_templates(self, templates: list[tuple[Template, float]]) -> list[Version | None]:
        """Each comes with its precision, and must also stand in the data as a whole."""
        ascents: dict[int, _Ascent] = {}
        stand_ins = list(range(len(templates)))
        waiting, precision = {each for _, each in templates}, 0.0
        # One grid at a time, since those of a long recording are large.
        while (rising := [k for k, ascent in ascents.items() if ascent.fit]) or waiting:
            precision = 2 * precision if rising else min(waiting)
            waiting.discard(precision)
            new = []
            for k in (k for k, (_, own) in enumerate(templates) if own == precision):
                twins = (j for j in ascents if j in new or ascents[j].best)
                stand_ins[k] = next((j for j in twins if _are_twins(templates[j], templates[k])), k)
                if stand_ins[k] == k:
                    ascents[k] = _Ascent()
                    new.append(k)
            if rising or new:
                steps = [(ascents[k], templates[k][0]) for k in rising + new]
                thread_map(functools.partial(self._step, self.grid(precision)), steps)
        return [ascents[k].best if ascents[k].gain > LEAST_GAIN else None for k in stand_ins]

    def _step(self, grid: Grid, step: tuple[_Ascent, Template]) -> None:
        ascent, template = step
        with one_at_a_time(grid.is_small):
            if ascent.fit is None:
                fit = self._refitted(grid, template, LEAST_MATCHES)
            else:
                fit = self._coarser(grid, ascent.fit)
            ascent.reach(self._fitter(grid, 2), fit)

    def from_sse(self, grid: Grid, template: Template) -> Version | None:
        """``template`` holds what the two stretches of the SSE share."""
        ascent, own = _Ascent(), self._fitter(grid, 2)
        ascent.reach(own, self._refitted(grid, template, 2))
        # Two occurrences are too few to fit, and a fit may have drifted to assemblies.
        if ascent.best is None:
            ascent.reach(own, _as_it_is(own, template))
            return ascent.best
        while ascent.fit:
            grid = self.grid(2 * grid.precision)
            self._step(grid, (ascent, template))
        return ascent.best

    def _fitter(self, grid: Grid, least_matches: int) -> Fitter:
        return Fitter(self.scorer, grid, least_matches, _SURE_SHARE, _JOINING_MARGIN)

    def _refitted(self, grid: Grid, template: Template, least_matches: int) -> Fit | None:
        fitter = self._fitter(grid, least_matches)
        fits = [fitter.polish(template)]
        # Members may lie beyond a pause that learning did not look across.
        farther = replace(fitter, radius=2).turn(template)
        if farther is not None and farther.template.extent > 1.3 * template.extent:
            fits.append(fitter.polish(farther.template))
        held = [fit for fit in fits if fit is not None and _holds(fit, template)]
        return max(held, key=lambda fit: _worth(fit, grid.precision), default=None)

    def _coarser(self, grid: Grid, fit: Fit) -> Fit | None:
        """The fit on this grid of half the precision, if it gains more."""
        template, limit = fit.template, max_delay(grid.precision, self.durations)
        if template.max_delay < MAX_DELAY:
            limit = min(template.max_delay // 2 + 2, limit)
        halved = replace(template, delays=template.delays // 2, max_delay=limit)
        better = self._fitter(grid, min(len(fit.bins), LEAST_MATCHES)).polish(halved)
        return better if better and _holds(better, template) and better.gain > fit.gain else None
