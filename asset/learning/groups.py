"""What was learnt on the way and is no sequence, with each group once."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from asset.core.ranges import offsets
from asset.model.table import GroupTable


class Group(NamedTuple):
    """As a row of :class:`GroupTable`."""

    kind: str
    n_occurrences: int
    neurons: np.ndarray
    delays: np.ndarray


@dataclass
class Groups:
    listed: list[Group] = field(default_factory=list)

    def add(self, group: Group) -> int:
        """Its number, which is that of an earlier one that holds most of its neurons."""
        members = set(group.neurons.tolist())
        for number, other in enumerate(self.listed):
            if 2 * len(members.intersection(other.neurons.tolist())) > len(members):
                return number
        order = np.argsort(group.delays, kind="stable")
        delays = group.delays[order] - group.delays.min()
        self.listed.append(group._replace(neurons=group.neurons[order], delays=delays))
        return len(self.listed) - 1

    def table(self) -> GroupTable:
        groups = self.listed
        return GroupTable(
            kinds=np.array([each.kind for each in groups], np.str_),
            counts=np.array([each.n_occurrences for each in groups], np.int64),
            durations=np.array([each.delays[-1] for each in groups], float),
            member_indptr=offsets([len(each.neurons) for each in groups]),
            neurons=np.concatenate([np.empty(0, np.int64), *(each.neurons for each in groups)]),
            delays=np.concatenate([[], *(each.delays for each in groups)]),
        )
