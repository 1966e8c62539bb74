"""The two sides of a comparison, from the ways in which users give them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from asset.core.wording import listing
from asset.inference.alignment import Outline
from asset.inference.contrasts import LEAST_OCCURRENCES
from asset.inference.members import Members
from asset.results.counts import groups_of
from asset.results.display import brief
from asset.results.result import Result


@dataclass(frozen=True, eq=False)
class Side:
    name: str
    result: Result
    #: Whether each occurrence in the result's table belongs to it.
    is_chosen: np.ndarray

    def _chosen_paths(self, motif: int) -> tuple[Outline, np.ndarray]:
        outline, numbers = self.result._statistics.outline(motif)
        return outline, self.is_chosen[self.result.motif_table.onset_indptr[motif] + numbers]

    def outline(self, motif: int) -> Outline:
        outline, chosen = self._chosen_paths(motif)
        return outline._replace(paths=outline.paths.take(chosen))

    def count(self, motif: int) -> int:
        return int(self.is_chosen[slice(*self.result.motif_table.onset_indptr[motif:][:2])].sum())

    def members(self, motif: int) -> Members | None:
        """As its own occurrences show them. None if those are too few."""
        statistics, chosen = self.result._statistics, self._chosen_paths(motif)[1]
        if chosen.sum() < LEAST_OCCURRENCES:
            return None
        if chosen.all() or (alignment := statistics.alignment(motif)) is None:
            return statistics.members(motif)
        return Members.of(alignment.take(chosen), np.arange(alignment.n_neurons))


def whole(name: str, result: Result) -> Side:
    return Side(name, result, np.ones(len(result.motif_table.onsets), bool))


def two_groups(result: Result, epochs: Any, labels: Any) -> tuple[Side, Side]:
    """Trials with the label None or NaN are in neither."""
    chances = result._chances()
    groups = [
        group
        for group in groups_of(result.spikes, chances, epochs, labels)
        if labels is None or (group.label is not None and group.label == group.label)
    ]
    epochs_differ = len({group.epoch for group in groups}) > 1
    names = [
        str(group.epoch if epochs_differ or labels is None else group.label) for group in groups
    ]
    if len(groups) != 2:
        raise ValueError(
            f"a comparison needs two groups, but there are {len(groups)}: {listing(names)}. "
            "Give other trials the label None, and name groups of epochs in a mapping"
        )
    first, second = (group.is_inside[chances.found] for group in groups)
    if (first & second).any():
        raise ValueError(f"the groups {listing(names)} overlap, so occurrences would count twice")
    return Side(names[0], result, first), Side(names[1], result, second)


def shared_neurons(first: Result, second: Result, ids: Any) -> np.ndarray:
    """Two rows with the indices of the neurons that both recorded."""
    mine, theirs = first.spikes.index_of, second.spikes.index_of
    if ids is not None and not isinstance(ids, Mapping):
        raise TypeError(
            f"ids must map the first result's ids to the second's, not be a {type(ids).__name__}"
        )
    joined: Mapping[Hashable, Hashable] = {key: key for key in mine} if ids is None else ids
    pairs = sorted((mine[a], theirs[b]) for a, b in joined.items() if a in mine and b in theirs)
    if not pairs:
        raise ValueError(
            f"the results have no neuron in common: their ids are {brief(list(map(repr, mine)))} "
            f"and {brief(list(map(repr, theirs)))}, which ids= must join"
        )
    shared = np.array(pairs).T
    if (counts := np.bincount(shared[1])).max() > 1:
        twice = second.spikes.ids[counts.argmax()]
        raise ValueError(f"ids joins several neurons to {twice!r} of the second result")
    return shared
