"""SSEs, in the user's ids and times."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
import quantities as pq

from asset.core.ranges import owners
from asset.core.wording import pvalue_statement
from asset.results.display import format_times
from asset.results.equality import same_fields
from asset.results.tables import sse_neurons
from asset.significance.null import SSEScores
from asset.spikes.binning import BinnedSpikes
from asset.steps.clusters import Clusters
from asset.steps.extraction import links_by_cluster


def _place(spikes: BinnedSpikes, bins: np.ndarray) -> tuple[np.ndarray | None, pq.Quantity]:
    trials, times = spikes.locate(bins)
    return trials if spikes.has_trials else None, pq.Quantity(times, pq.s)


@dataclass(frozen=True, eq=False, repr=False)
class SSE:
    """A sequence of synchronous events that occurs twice.

    Attributes
    ----------
    links : dict
        ``{(i, j): {id, ...}}``: the neurons that fire in both bin ``i`` and the earlier bin
        ``j``. Bins are counted through all trials, laid end to end.
    onsets : Quantity
        When the earlier and the later occurrence start, each on its trial's clock.
    trials : numpy.ndarray or None
        The trials of the two occurrences, counted from 0. None without trials.
    neurons : list
        The ids of its neurons, in the order in which they first fire.
    score : float or None
        Its evidence, as a natural logarithm. None with ``alpha=None``, as are the next two.
    pvalue : float or None
        Corrected for the whole search.
    motif : int or None
        The index of its motif in ``Result.motifs``.
    """

    links: dict[tuple[int, int], set[Hashable]]
    onsets: pq.Quantity
    trials: np.ndarray | None
    neurons: list[Hashable]
    score: float | None
    pvalue: float | None
    motif: int | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SSE) and same_fields(self, other)

    def __repr__(self) -> str:
        tested = "" if self.pvalue is None else f", {pvalue_statement(self.pvalue)}"
        return (
            f"<SSE: {len(self.links)} links, {len(self.neurons)} neurons, "
            f"at {format_times(self.onsets, self.trials)}{tested}>"
        )


class SSEList(Sequence[SSE]):
    """A read-only list of SSEs, each built when it is asked for."""

    _BATCH = 256

    def __init__(self, spikes: BinnedSpikes, clusters: Clusters, tested: SSEScores) -> None:
        self._spikes, self._clusters, self._tested = spikes, clusters, tested

    def _build(self, chosen: np.ndarray) -> Iterator[SSE]:
        spikes, part, tested = self._spikes, self._clusters.take(chosen), self._tested
        labels = owners(part.indptr)
        found = links_by_cluster(
            spikes.raster, spikes.raster, part.rows, part.cols, labels, spikes.ids
        )
        trials, onsets = _place(spikes, part.onsets())
        nothing = [None] * len(part)
        return map(
            SSE,
            found.values(),
            onsets,
            nothing if trials is None else trials,
            sse_neurons(spikes, part),
            *(
                column[chosen].tolist() if len(column) else nothing
                for column in (tested.scores, tested.pvalues, tested.motifs)
            ),
        )

    def __len__(self) -> int:
        return len(self._clusters)

    @overload
    def __getitem__(self, index: int) -> SSE: ...
    @overload
    def __getitem__(self, index: slice) -> list[SSE]: ...
    def __getitem__(self, index: int | slice) -> SSE | list[SSE]:
        if isinstance(index, slice):
            return list(self._build(np.arange(*index.indices(len(self)))))
        if not -len(self) <= operator.index(index) < len(self):
            raise IndexError(f"there is no SSE {index}: the result has {len(self)}")
        return next(self._build(np.array([index % len(self)])))

    def __iter__(self) -> Iterator[SSE]:
        for start in range(0, len(self), self._BATCH):
            yield from self[start : start + self._BATCH]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SSEList | list | tuple):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        rest = [f"and {len(self) - 10:,} more"] if len(self) > 10 else []
        return "[" + ",\n ".join([*map(repr, self[:10]), *rest]) + "]"
