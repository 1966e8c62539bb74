"""What users give as templates, joined to the neurons of other data."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from asset.backends.templates import MAX_MEMBERS
from asset.matches.bands import LEAST_MEMBERS, Query
from asset.results.display import brief
from asset.results.motifs import Motif
from asset.results.result import Result
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import seconds


class Joined(NamedTuple):
    query: Query
    #: The ids of the members that the data lack.
    missing: list[Hashable]
    #: The motif that it came from, if any.
    motif: Motif | None


def _listed(template: Any) -> list[Motif | Mapping[Hashable, Any]]:
    if isinstance(template, Motif) and template.matched:
        raise ValueError(
            "the motifs of a match do not know the spikes that they were learnt from: give the "
            "result of detect, or the template itself"
        )
    if isinstance(template, Result):
        if not template.motifs:
            raise ValueError(f"the result has no motif to match: {template.summary()}")
        return _listed(template.motifs)
    if isinstance(template, Motif | Mapping):
        return [template]
    if not isinstance(template, list | tuple):
        raise TypeError(
            "template must be a Motif, a mapping from ids to delays, a Result or a list of these, "
            f"not a {type(template).__name__}"
        )
    if not (templates := [each for item in template for each in _listed(item)]):
        raise ValueError("template is an empty list")
    return templates


def _joined(name: str, template: Any, spikes: BinnedSpikes) -> Joined:
    motif = template if isinstance(template, Motif) else None
    pairs = zip(motif.neurons, motif.delays, strict=True) if motif else template.items()
    delays = {key: seconds(delay, f"the delay of {key!r} in {name}") for key, delay in pairs}
    index_of = spikes.index_of
    shared = sorted((key for key in delays if key in index_of), key=delays.__getitem__)
    if len(shared) < LEAST_MEMBERS:
        raise ValueError(
            f"{name} needs at least {LEAST_MEMBERS} members in the data, and has {len(shared)}: "
            f"its ids are {brief(list(map(repr, delays)))}, and those of the data "
            f"{brief(list(map(repr, spikes.ids)))}"
        )
    if len(shared) > MAX_MEMBERS:
        raise ValueError(f"{name} has {len(shared):,} members, and the limit is {MAX_MEMBERS}")
    times = np.round([delays[key] - delays[shared[0]] for key in shared], 9)
    if not times[-1]:
        raise ValueError(f"{name} has no order: all its members in the data have one delay")
    neurons = np.array([index_of[key] for key in shared])
    query = Query(neurons, times, motif.jitter.item() if motif else np.nan)
    return Joined(query, [key for key in delays if key not in index_of], motif)


def join_templates(template: Any, spikes: BinnedSpikes) -> list[Joined]:
    """Neurons are joined by their ids."""
    listed = _listed(template)
    names = [f"template {k}" if len(listed) > 1 else "the template" for k in range(len(listed))]
    return [_joined(name, each, spikes) for name, each in zip(names, listed, strict=True)]
