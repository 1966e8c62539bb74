"""From a plan to its stretches of work: the spikes that count, the bands, and the fitted bump."""

import itertools
from dataclasses import replace

import numpy as np

from asset.backends.paths import CHUNK
from asset.core.spike_times import SpikeTimes
from asset.matches.bands import RESOLUTIONS, SHARPEST, Band
from asset.matches.bursts import burst_reaches, first_spikes
from asset.matches.plan import Plan
from asset.matches.stretch import AT_ONCE, Stretch, Tried, evenly_weighted
from asset.matches.template import Template
from asset.model.activity import Activity
from asset.model.fields import Line
from asset.significance.bump import Bump, Train
from asset.significance.surges import gaps_of, surges_of

#: A stretch decodes about so many bins and spikes, its shuffles included.
_STRETCH_SIZE = 4_000_000
#: The widths that the bump may have, as numbers of them to the template's length.
_BUMP_RESOLUTIONS = (RESOLUTIONS[0] // 2, *RESOLUTIONS, SHARPEST)


def _of_members(plan: Plan) -> tuple[Template, SpikeTimes]:
    """With no neurons but the members, which are numbered along the template."""
    spikes, members = plan.activity.spikes, np.arange(len(plan.template.neurons))
    numbers = np.zeros(spikes.n_neurons, np.int32)
    numbers[plan.template.neurons] = members
    spikes = replace(spikes, neurons=numbers[spikes.neurons], n_neurons=len(members))
    return replace(plan.template, neurons=members), spikes


def _tried(band: Band, template: Template, usual: Activity) -> Tried:
    """Without the spikes, which an executor would be sent with every stretch."""
    likelihood, nothing = band.likelihood(template, usual), np.empty(0, np.uint8)
    empty = evenly_weighted(usual.spikes.take(nothing))
    return Tried(band, replace(likelihood, activity=empty, table_of=nothing), band.motion(template))


def _fields(template: Template) -> list[np.ndarray]:
    """At each width of the bump, by member and place."""
    widths = {max(template.length / each, template.width / 2) for each in _BUMP_RESOLUTIONS}
    lines = {each: Line.over(0, template.length, each, template.period, CHUNK) for each in widths}
    return [template.densities(lines[each].positions, each) for each in sorted(widths)]


def stretches_of(plan: Plan, n_shuffles: int, seed: tuple[int, ...]) -> list[Stretch]:
    """They do not depend on the machine, and so nor do the shuffles."""
    if not len(plan.tested):
        return []
    (template, spikes), are_events = _of_members(plan), plan.events is not None
    reaches = burst_reaches(spikes, plan.activity.rates[plan.template.neurons])
    spikes = first_spikes(spikes.within(*plan.pieces[plan.tested].T)[0], reaches)
    # Members have other shares of the spikes in events, such as ripples, than outside them.
    usual = evenly_weighted(spikes)
    ranges = [[_tried(band, template, usual) for band in bands] for bands in plan.ranges]

    gaps, rate = gaps_of(spikes), float(usual.rates.sum())
    # An event is a surge as a whole.
    in_surge = np.ones(len(gaps), np.uint8) if are_events else surges_of(gaps, rate)
    slowest = template.length / plan.ranges[0][0].slowest
    bump = Bump.fitted(Train(spikes.neurons, gaps, in_surge), _fields(template), slowest)

    common, stretches = (ranges, bump, template.length, rate, are_events, n_shuffles), []
    batches = np.cumsum(plan.sizes) // min(AT_ONCE, _STRETCH_SIZE / n_shuffles)
    cuts = np.flatnonzero(np.diff(batches, prepend=-1, append=-1))
    for k, (low, high) in enumerate(itertools.pairwise(cuts)):
        edges, numbers = spikes.trial_edges[low : high + 1], plan.tested[low:high]
        inside, kept = spikes.within(edges[:-1], edges[1:])
        starts = plan.pieces[numbers, 0]
        stretches.append(Stretch(inside, in_surge[kept], numbers, starts, *common, (*seed, k)))
    return stretches
