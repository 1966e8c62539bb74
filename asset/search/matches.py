"""Running the search for given templates, here or on an executor, with a checkpoint."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from asset.core.raster import Raster
from asset.core.threads import thread_map
from asset.matches.plan import Plan
from asset.matches.stretch import Found, Stretch
from asset.matches.stretches import stretches_of
from asset.search.checkpoint import digest
from asset.search.searcher import MOST_SMALL_TASKS, Searcher
from asset.search.workers import Tasks, search_stretch
from asset.significance.shuffles import is_in_doubt

#: The default shuffles decode about so many bins and spikes in all, within these limits.
_EFFORT = 1_000_000
EVENT_SHUFFLES, SCAN_SHUFFLES = (99, 999), (8, 199)
#: A large scan begins with one in so many of its shuffles.
_FIRST_PART = 4


def _affordable(plans: Sequence[Plan]) -> int:
    return int(_EFFORT / (sum(thread_map(lambda plan: plan.sizes.sum(), plans)) + 1))


def default_shuffles(plans: Sequence[Plan]) -> int:
    """Large data need few, since their tests rest on the shuffles of all parts together."""
    limits = SCAN_SHUFFLES if plans[0].events is None else EVENT_SHUFFLES
    return int(np.clip(_affordable(plans), *limits))


def _run(searcher: Searcher, parts: Sequence[Sequence[Stretch]]) -> list[Found]:
    """The stretches of each template."""
    stretches = [stretch for part in parts for stretch in part]
    tasks = Tasks(
        "matching",
        search_stretch,
        stretches,
        [f"{each.seed} {digest(each.spikes.times)}" for each in stretches],
        [each.size for each in stretches],
        [each.memory() for each in stretches],
        Found.to_plain,
        Found.from_plain,
    )
    outcomes = iter(searcher.run(tasks, MOST_SMALL_TASKS) if stretches else [])
    return [Found.joined([next(outcomes) for _ in part]) for part in parts]


def search_templates(
    searcher: Searcher,
    raster: Raster,
    plans: Sequence[Plan],
    settings: dict[str, Any],
    seed: int | None,
) -> tuple[list[Found], list[int], int]:
    """What each template finds, how many shuffles it got, and the seed that it ran with."""
    arrays = [np.asarray(value) for plan in plans for value in vars(plan.template).values()]
    events = plans[0].events
    identity = {"template": digest(*arrays), "events": events is not None and digest(events)}
    seed = searcher.identify(raster, settings | identity, seed)
    first = most = settings["n_shuffles"]
    if events is None:
        first = min(max(_affordable(plans), math.ceil(most / _FIRST_PART)), most)
    parts = thread_map(lambda k: stretches_of(plans[k], first, (seed, k)), range(len(plans)))
    found = _run(searcher, parts)
    counts = [
        most if first < most and is_in_doubt(each.strengths, each.shuffled, first) else first
        for each in found
    ]
    rest = [
        [replace(each, n_shuffles=count - first, seed=(*each.seed, 1)) for each in part]
        if count > first
        else []
        for part, count in zip(parts, counts, strict=True)
    ]
    found = [
        each._replace(shuffled=np.append(each.shuffled, more.shuffled))
        for each, more in zip(found, _run(searcher, rest), strict=True)
    ]
    return found, counts, seed
