"""The members of a motif that occurs only a few times.

A grid's evidence is too coarse to tell them from coincidences, so this reads the spikes' own times.
"""

import math
from dataclasses import replace

import numpy as np

from asset.backends.templates import MAX_MEMBERS
from asset.core.ranges import expand
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.template import UNIT_PACE, Fit

MOST_OCCURRENCES = 10
_ROUNDS, _MOST_PLACES = 4, 400
_LEAST_SPREAD, _MOST_CHANCE = 0.15, 0.92
#: What a neuron pays, in nats, for lying outside the others, since it would move every onset.
_STRAY_COST = 3.0


def refit_few(grid: Grid, fit: Fit, spread: float) -> Fit:
    """With the neurons that more likely than not fire at one delay. Times are between bins.

    ``spread`` is a first guess, in bins; it and the members' chance of firing are fitted by turns.
    """
    template, n_matches, paces = fit.template, len(fit.bins), fit.paces / UNIT_PACE
    first, last = template.delays.min(), template.delays.max()
    margin = (last - first) / 3 + KERNEL_RADIUS * spread
    ends = np.sort(fit.bins + np.outer([first - margin, last + margin], paces), axis=0)
    matches, spikes = expand(*grid.positions.searchsorted(ends))
    neurons, rows = np.unique(grid.spikes.neurons[spikes], return_inverse=True)
    times = (grid.positions[spikes] - fit.bins[matches]) / paces[matches]
    least = max(_LEAST_SPREAD, grid.spikes.frame / grid.precision / 3)
    least = max(least, (last - first + 2 * margin) / _MOST_PLACES)
    size, chance, cells = len(template.neurons), 0.8, rows * n_matches + matches
    for _ in range(_ROUNDS if len(spikes) else 0):
        spread = max(spread, least)
        places = np.arange(first - margin, last + margin, spread / 2)
        # Each spike speaks for the places near it, by its density there over its neuron's rate.
        bounds = places.searchsorted(times + np.array([[-3], [3]]) * spread)
        which, place = expand(*bounds)
        ratios = np.exp(-0.5 * ((times[which] - places[place]) / spread) ** 2)
        ratios *= grid.weights[spikes[which]] / (spread * math.sqrt(2 * math.pi))
        keys, index = np.unique(
            (rows[which] * len(places) + place) * n_matches + matches[which], return_inverse=True
        )
        gains = np.log1p(chance / (1 - chance) * np.bincount(index, ratios))
        sums = np.bincount(keys // n_matches, gains, len(neurons) * len(places))
        odds = sums.reshape(len(neurons), -1) + n_matches * math.log(1 - chance)
        n_places = (last - first + spread) / (2.5 * spread) * math.sqrt(n_matches)
        odds -= math.log(max(grid.spikes.n_neurons - size, size) * n_places / size)
        odds -= _STRAY_COST * ((places < first - spread) | (places > last + spread))
        members = np.argsort(-odds.max(axis=1), kind="stable")[:MAX_MEMBERS]
        members = members[odds[members].max(axis=1) > 0]
        if len(members) < max(3, len(template.neurons) / 3):
            break
        delays = places[odds.argmax(axis=1)]
        errors = np.full(len(neurons) * n_matches, np.inf)
        order = np.argsort(-np.abs(times - delays[rows]))
        errors[cells[order]] = (times - delays[rows])[order]  # the nearest is written last
        errors = errors.reshape(-1, n_matches)[members]
        is_hit = np.abs(errors) < 3 * spread
        counts = is_hit.sum(axis=1)
        means = np.where(is_hit, errors, 0).sum(axis=1) / np.maximum(counts, 1)
        # A member needs two spikes to be chosen, so only its others tell how reliable it is.
        chance = min(
            max(((counts - 2).sum() + 4) / (len(members) * (n_matches - 2) + 4), 0.3), _MOST_CHANCE
        )
        residuals = np.abs(errors - means[:, None])[is_hit]
        spread = (
            1.48
            * float(np.median(residuals))
            * math.sqrt(counts.mean() / max(counts.mean() - 1, 1))
        )
        delays, size = delays[members] + means, len(members)
        order = np.argsort(delays, kind="stable")
        first, last = np.quantile(delays, [0.04, 0.96], method="nearest")
        found = replace(template, neurons=neurons[members[order]], delays=delays[order])
        fit = replace(fit, template=found, deviances=np.ones(size))
    return fit
