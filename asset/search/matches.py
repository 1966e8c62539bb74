"""Running the search for given templates, here or on an executor, with a checkpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asset.core.raster import Raster
from asset.core.threads import thread_map
from asset.matches.plan import Plan
from asset.matches.stretch import Found
from asset.search.checkpoint import digest
from asset.search.searcher import Searcher
from asset.search.workers import Tasks, search_stretch

#: The default shuffles decode about so many bins and spikes in all, within these limits.
_EFFORT = 1_000_000
EVENT_SHUFFLES, SCAN_SHUFFLES = (99, 999), (8, 199)


def default_shuffles(plans: Sequence[Plan]) -> int:
    """Large data need few, since their tests rest on the shuffles of all parts together."""
    size = sum(thread_map(lambda plan: plan.sizes.sum(), plans)) + 1
    limits = SCAN_SHUFFLES if plans[0].events is None else EVENT_SHUFFLES
    return int(np.clip(_EFFORT / size, *limits))


def search_templates(
    searcher: Searcher,
    raster: Raster,
    plans: Sequence[Plan],
    settings: dict[str, Any],
    seed: int | None,
) -> tuple[list[Found], int]:
    """What each template finds, and the seed that it ran with."""
    arrays = [np.asarray(value) for plan in plans for value in vars(plan.template).values()]
    events = plans[0].events
    identity = {"template": digest(*arrays), "events": events is not None and digest(events)}
    seed = searcher.identify(raster, settings | identity, seed)
    parts = thread_map(
        lambda k: plans[k].stretches(settings["n_shuffles"], (seed, k)), range(len(plans))
    )
    stretches = [stretch for part in parts for stretch in part]
    tasks = Tasks(
        "matching",
        search_stretch,
        stretches,
        [f"{each.seed} {digest(each.activity.spikes.times)}" for each in stretches],
        [each.size for each in stretches],
        [each.memory() for each in stretches],
        Found.to_plain,
        Found.from_plain,
    )
    outcomes = iter(searcher.run(tasks))
    return [Found.joined([next(outcomes) for _ in part]) for part in parts], seed
