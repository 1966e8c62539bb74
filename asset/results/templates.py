"""What users give as templates, joined to the neurons of other data."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asset.matches.template import LEAST_MEMBERS, Template
from asset.results.display import brief
from asset.results.motifs import Motif
from asset.results.rate_maps import RateMaps
from asset.results.result import Result
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import seconds


class Joined(NamedTuple):
    template: Template
    #: The ids of the members that the data lack.
    missing: list[Hashable]
    #: The motif that it came from, if any.
    motif: Motif | None


def _listed(template: Any) -> list[Motif | RateMaps | Mapping[Hashable, Any]]:
    if isinstance(template, Motif) and template.matched:
        raise ValueError(
            "the motifs of a match do not know the spikes that they were learnt from: give the "
            "result of detect, or the template itself"
        )
    if isinstance(template, Result):
        if not template.motifs:
            raise ValueError(f"the result has no motif to match: {template.summary()}")
        return _listed(template.motifs)
    if isinstance(template, Motif | RateMaps | Mapping):
        return [template]
    if not isinstance(template, list | tuple):
        raise TypeError(
            "template must be a Motif, a mapping from ids to delays, RateMaps (for tuning curves), "
            f"a Result or a list of these, not a {type(template).__name__}"
        )
    if not (templates := [each for item in template for each in _listed(item)]):
        raise ValueError("template is an empty list")
    return templates


def _of_delays(delays: np.ndarray) -> Template:
    """With the neurons numbered as given, as in the next two. Each fires once in a pass."""
    numbers = np.arange(len(delays))
    return Template(numbers, delays, np.eye(len(delays)), delays, np.ones(len(delays)))


def _of_motif(motif: Motif) -> Template:
    """A member's field is its main peak, and what else rises to half that height."""
    delays, positions = motif.delays.magnitude, motif.field_times.magnitude
    period = 0.0 if motif.period is None else motif.period.item()
    template = replace(_of_delays(delays), period=period)
    if np.isnan(motif.scores).any() or not np.isfinite(motif.jitter.item()):
        return template  # format version 1 kept too little for fields
    rates = np.nan_to_num(motif.fields.magnitude.astype(float))
    added = (rates - np.median(rates, axis=1, keepdims=True)).clip(0)
    runs = np.cumsum(added == 0, axis=1) + (len(positions) + 1) * template.neurons[:, None]
    heights = np.zeros(runs.max() + 1)
    np.maximum.at(heights, runs, added)
    added *= heights[runs] >= added.max(axis=1, keepdims=True) / 2
    is_flat = ~added.any(axis=1)
    added[is_flat, np.abs(positions - delays[is_flat, None]).argmin(axis=1)] = 1
    totals = added.sum(axis=1)
    masses = np.maximum(totals * (positions[1] - positions[0]), 1)
    shares, width = added / totals[:, None], motif.jitter.item()
    return replace(template, shares=shares, positions=positions, masses=masses, width=width)


def _of_maps(maps: RateMaps) -> Template:
    duration, (count, size) = maps.duration.item(), maps.rates.shape
    positions, heights = np.arange(size) * duration / size, maps.rates.max(axis=1, keepdims=True)
    # A Gaussian lies above half its height for 2.355 standard deviations.
    width = float(np.median((maps.rates >= heights / 2).mean(axis=1))) * duration / 2.355
    return Template(
        *(np.arange(count), positions[maps.rates.argmax(axis=1)]),
        *(maps.rates / maps.rates.sum(axis=1, keepdims=True), positions, np.full(count, np.inf)),
        width=width,
        period=duration * maps.ring,
    )


def _joined(name: str, given: Any, spikes: BinnedSpikes) -> Joined:
    if isinstance(given, Motif):
        ids, whole = given.neurons, _of_motif(given)
    elif isinstance(given, RateMaps):
        ids, whole = given.ids, _of_maps(given)
    else:
        delays = [seconds(delay, f"the delay of {key!r} in {name}") for key, delay in given.items()]
        ids, whole = list(given), _of_delays(np.array(delays))
    index_of = spikes.index_of
    shared = [k for k in np.argsort(whole.delays, kind="stable").tolist() if ids[k] in index_of]
    if len(shared) < LEAST_MEMBERS:
        raise ValueError(
            f"{name} needs at least {LEAST_MEMBERS} members in the data, and has {len(shared)}: "
            f"its ids are {brief(list(map(repr, ids)))}, and those of the data "
            f"{brief(list(map(repr, spikes.ids)))}"
        )
    if np.ptp(whole.delays[shared]) < 1e-9:
        raise ValueError(f"{name} has no order: all its members in the data have one delay")
    # Rate maps keep their origin, so that a position leads back to a place.
    origin = whole.delays.min() if isinstance(given, RateMaps) else whole.delays[shared[0]]
    template = replace(
        whole,
        neurons=np.array([index_of[ids[k]] for k in shared]),
        delays=np.round(whole.delays[shared] - origin, 9),
        shares=whole.shares[shared],
        positions=whole.positions - origin,
        masses=whole.masses[shared],
    )
    motif = given if isinstance(given, Motif) else None
    return Joined(template, [key for key in ids if key not in index_of], motif)


def join_templates(template: Any, spikes: BinnedSpikes) -> list[Joined]:
    """Neurons are joined by their ids."""
    listed = _listed(template)
    names = [f"template {k}" if len(listed) > 1 else "the template" for k in range(len(listed))]
    return [_joined(name, each, spikes) for name, each in zip(names, listed, strict=True)]
