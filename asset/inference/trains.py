"""Neurons' spikes along a motif, occurrence by occurrence, and where the occurrences went."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from asset.core.cycles import wrapped
from asset.core.jit import inline
from asset.core.ranges import owners
from asset.core.threads import spans, thread_map
from asset.model.fields import Line

#: Of occurrences times cells, and of spikes: what a kernel gets through in some milliseconds.
_CELLS_PER_TASK, _SPIKES_PER_TASK = 4_000_000, 200_000


@inline
def offsets_from(line: Line, positions: Any, centres: Any) -> Any:
    """How far positions lie after centres; in a cycle, the shorter way round."""
    return wrapped(positions - centres, line.size * line.step * line.is_cycle)


@dataclass(frozen=True, eq=False)
class Coverage:
    """Where some paths went."""

    line: Line
    #: Of the usual field.
    width: float
    #: The time that each occurrence moved through each cell of the line.
    seconds: np.ndarray
    #: Of the background in each cell, which all neurons share.
    gains: np.ndarray

    def exposures(self) -> np.ndarray:
        """By occurrence and cell, the spikes of a neuron of 1 Hz that has no field."""
        return self.seconds * self.gains

    def passes(self) -> np.ndarray:
        """How many occurrences passed each cell."""
        return np.count_nonzero(self.seconds, axis=0)


class Trains(NamedTuple):
    """The spikes of neurons that have one coverage, by neuron."""

    indptr: np.ndarray
    #: Of each spike: its occurrence, ascending, its position and cell, and its share of its burst.
    owners: np.ndarray
    positions: np.ndarray
    cells: np.ndarray
    weights: np.ndarray

    @property
    def n_neurons(self) -> int:
        return len(self.indptr) - 1

    def counts(self, columns: np.ndarray, size: int, chosen: Any = slice(None)) -> np.ndarray:
        """Of the chosen spikes by neuron and column, from the column of each spike."""
        keys = (owners(self.indptr) * size + columns)[chosen]
        return np.bincount(keys, minlength=self.n_neurons * size).reshape(-1, size)

    def in_tasks(self, coverage: Coverage, work: Callable[[int, int], object]) -> None:
        """Call ``work(first, stop)`` on all cores, with neurons that take little time together."""
        most_spikes = np.diff(self.indptr).max(initial=0)
        share = coverage.seconds.size / _CELLS_PER_TASK + most_spikes / _SPIKES_PER_TASK
        thread_map(lambda span: work(*span), spans(self.n_neurons, int(1 / share)))


@inline
def end_of_occurrence(trains: Trains, neuron: int, spike: int, occurrence: int) -> int:
    """The first of a neuron's spikes, from this one on, that is not in the occurrence."""
    while spike < trains.indptr[neuron + 1] and trains.owners[spike] == occurrence:
        spike += 1
    return spike
