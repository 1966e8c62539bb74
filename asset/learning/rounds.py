"""Learning the sequences of one time scale, one after the other."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asset.core.ranges import group_medians
from asset.core.spike_times import SpikeTimes
from asset.learning import correlations, seeds
from asset.learning.fitting import Fitter
from asset.learning.scales import LONG
from asset.model.activity import edge_weights
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.rates import spike_weights
from asset.templates.spread import spread_of
from asset.templates.template import Fit, Scorer, spikes_near, without_evidence

#: The effort of a quick round, which finds what is frequent, and of a thorough one.
_QUICK_EFFORT, THOROUGH_EFFORT = 15_000, 150_000
#: After so many rounds, learning goes on only while a round gains this share of what the best did.
_USUAL_ROUNDS, _LEAST_SHARE = 8, 0.25
_MOST_THOROUGH_ROUNDS = 2
_MOST_FAILURES, _MOST_FITS = 2, 16
#: A template this far short of paying for itself may yet do so with more speeds and members.
_PROMISING_GAIN = -28.0
#: One this far short is worth a test.
LEAST_GAIN = -15.0
LEAST_MATCHES = 6
#: The spikes of a burst lie up to about so many seconds apart. A coarser grid merges them anyway.
_BURST_INTERVAL = 0.01


class Learnt(NamedTuple):
    """A template, with the spikes of its grid that nothing found before it has claimed."""

    fit: Fit
    grid: Grid
    free: np.ndarray
    #: As :func:`spread_of` gives it.
    spread: float


def _claimed(grid: Grid, fit: Fit, spread: float) -> np.ndarray:
    """The indices of the fit's spikes. A group much tighter than a bin leaves the others alone."""
    near = spikes_near(grid, fit, KERNEL_RADIUS * max(spread, 1))
    if spread >= 0.7 or not len(near.indices):
        return near.indices
    errors = np.abs(
        near.errors - group_medians(near.errors, near.matches, len(fit.bins))[near.matches]
    )
    return near.indices[errors <= 4 * np.median(errors) + 0.1]


def without_assembly(scorer: Scorer, grid: Grid, fit: Fit, spread: float) -> Grid:
    """Other data, less the spikes with which they match this fit."""
    bins, paces, scores = Fitter(scorer, grid, 1).matches(fit.template)
    free = np.ones(len(grid.positions), bool)
    free[_claimed(grid, replace(fit, bins=bins, paces=paces, scores=scores), spread)] = False
    return Grid.of(grid.spikes.take(free), grid.precision, 0) if free.any() else grid


def _grid_of(spikes: SpikeTimes, precision: float, width: int) -> Grid:
    """Where a burst covers many bins, the widest seeds look at its edges.

    Else long bursts would match any template, and hide the order in which they begin.
    """
    if width < LONG[0] or precision > _BURST_INTERVAL:
        return Grid.of(spikes, precision, width)
    weights = edge_weights(spikes)
    scales = spikes.counts / np.bincount(spikes.neurons, weights, spikes.n_neurons).clip(1)
    weights = spike_weights(spikes, precision) * weights * scales[spikes.neurons]
    return Grid.of(spikes, precision, width, weights)


def learn(
    scorer: Scorer,
    spikes: SpikeTimes,
    precision: float,
    width: int,
    max_delay: int,
    generator: np.random.Generator,
) -> Iterator[Learnt]:
    """Fit the best seeds of ``width`` bins, take out what they find, and draw new ones.

    Assemblies are learnt and taken out too, since they would draw every seed to themselves.
    """
    grid, best = _grid_of(spikes, precision, width), 0.0
    n_thorough, is_thorough = 0, len(spikes.times) <= _QUICK_EFFORT // 2
    for number in itertools.count(1):
        free, gained = np.ones(len(grid.positions), bool), 0.0
        pool = seeds.windows(
            grid, width, THOROUGH_EFFORT if is_thorough else _QUICK_EFFORT, generator
        )
        finalists = list(seeds.finalists(scorer, grid, pool, width, max_delay))
        if is_thorough and correlations.are_of_use(grid, width):
            pool = correlations.seeds(grid, width)
            finalists += seeds.finalists(scorer, grid, pool, width, max_delay)
            finalists.sort(key=lambda finalist: -finalist[1])
        n_failures = 0
        for template, gain in finalists[:_MOST_FITS]:
            if gain < _PROMISING_GAIN or n_failures == _MOST_FAILURES:
                break
            fit = Fitter(scorer, grid, LEAST_MATCHES, hopeless=_PROMISING_GAIN).polish(template)
            if fit is None or fit.gain <= LEAST_GAIN:
                n_failures += 1
                continue
            spread = spread_of(grid, fit)
            if fit.gain <= 0 and fit.is_synchronous(spread):
                n_failures += 1
                continue
            yield Learnt(fit, grid, free.copy(), spread)
            gained += fit.gain
            free[_claimed(grid, fit, spread)] = False
            grid = without_evidence(grid, fit, KERNEL_RADIUS * max(spread, 1) + 1)
        n_thorough, best = n_thorough + is_thorough, max(best, gained)
        if number >= _USUAL_ROUNDS and gained <= _LEAST_SHARE * best:
            return
        if is_thorough and (free.all() or n_thorough == _MOST_THOROUGH_ROUNDS):
            return
        is_thorough = is_thorough or bool(free.all())
        if not free.all():
            grid = _grid_of(grid.spikes.take(free), precision, width)
