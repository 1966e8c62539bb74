"""One SSE and one motif, in the user's ids and times."""

import operator
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import quantities as pq

from asset.core.ranges import owners
from asset.core.wording import pvalue_statement, time_text
from asset.model.table import MotifTable
from asset.results.display import brief, format_times
from asset.results.frames import sse_neurons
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
        return isinstance(other, SSE) and _same(self, other)

    def __repr__(self) -> str:
        tested = "" if self.pvalue is None else f", {pvalue_statement(self.pvalue)}"
        return (
            f"<SSE: {len(self.links)} links, {len(self.neurons)} neurons, "
            f"at {format_times(self.onsets, self.trials)}{tested}>"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Motif:
    """A sequence with all its occurrences.

    Attributes
    ----------
    onsets : Quantity
        When each occurrence starts, on its trial's clock.
    stops : Quantity
        When each ends.
    speeds : numpy.ndarray
        Of each occurrence: 1 is the pace of ``delays``, and a negative speed runs backwards.
    scores : numpy.ndarray
        The log likelihood ratio of each occurrence. NaN in a result of format version 1.
    trials : numpy.ndarray or None
        The trial of each occurrence, counted from 0. None without trials.
    neurons : list
        The ids of its neurons, in firing order.
    delays : Quantity
        When each of ``neurons`` typically fires after the onset, at the speed 1.
    participation : numpy.ndarray
        The share of the occurrences in which each of ``neurons`` has a spike.
    duration : Quantity
        From the first delay until one bin after the last.
    jitter : Quantity
        The standard deviation of a neuron's spikes about its delay.
    score : float
        The evidence pooled over its occurrences, as a natural logarithm.
    pvalue : float
        Corrected for the whole search.
    spike_times : Quantity
        The spikes that belong to its occurrences, each on its trial's clock.
    spike_members, spike_occurrences : numpy.ndarray
        For each of those, its index into ``neurons`` and into ``onsets``.
    onset_bins, delay_bins, neuron_indices : numpy.ndarray
        ``onsets``, ``delays`` and ``neurons`` as indices into ``Result.spikes.raster``.
    matched : bool
        Whether :func:`match` found these occurrences, and not the search that learnt it.
    """

    onsets: pq.Quantity
    stops: pq.Quantity
    speeds: np.ndarray
    scores: np.ndarray
    trials: np.ndarray | None
    neurons: list[Hashable]
    delays: pq.Quantity
    participation: np.ndarray
    duration: pq.Quantity
    jitter: pq.Quantity
    score: float
    pvalue: float
    spike_times: pq.Quantity
    spike_members: np.ndarray
    spike_occurrences: np.ndarray
    onset_bins: np.ndarray
    delay_bins: np.ndarray
    neuron_indices: np.ndarray
    matched: bool = False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Motif) and _same(self, other)

    def __repr__(self) -> str:
        return (
            f"<Motif: {len(self.neurons)} neurons ({brief(self.neurons)}) in "
            f"{time_text(self.duration.item())}, {len(self.onsets)} occurrences, "
            f"{pvalue_statement(self.pvalue)}>"
        )


def same_array(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def _same(first: Any, second: Any) -> bool:
    return all(
        same_array(np.asarray(mine), np.asarray(theirs))
        if isinstance(mine, np.ndarray)
        else mine == theirs
        for mine, theirs in zip(vars(first).values(), vars(second).values(), strict=True)
    )


def build_motifs(spikes: BinnedSpikes, table: MotifTable, matched: bool) -> list[Motif]:
    """The table's rows as objects."""
    motifs, stops, bins = [], table.stops, spikes.bins_at(table.trials, table.onsets)
    for k in range(len(table.scores)):
        members, times = (
            slice(*table.member_indptr[k : k + 2]),
            slice(*table.onset_indptr[k : k + 2]),
        )
        indptr = table.spike_indptr[times.start : times.stop + 1]
        neurons, own = table.neurons[members].copy(), table.spikes[indptr[0] : indptr[-1]]
        by_index = np.argsort(neurons)
        motifs.append(
            Motif(
                onsets=table.onsets[times] * pq.s,
                stops=stops[times] * pq.s,
                speeds=table.speeds[times].copy(),
                scores=table.occurrence_scores[times].copy(),
                trials=table.trials[times].copy() if spikes.has_trials else None,
                neurons=[spikes.ids[neuron] for neuron in neurons],
                delays=table.delays[members] * pq.s,
                participation=table.participation[members].copy(),
                duration=table.durations[k] * pq.s,
                jitter=table.jitters[k] * pq.s,
                score=float(table.scores[k]),
                pvalue=float(table.pvalues[k]),
                spike_times=spikes.listed.times[own] * pq.s,
                spike_members=by_index[neurons[by_index].searchsorted(spikes.listed.neurons[own])],
                spike_occurrences=owners(indptr),
                onset_bins=bins[times],
                delay_bins=np.rint(table.delays[members] / spikes.bin_size).astype(np.int64),
                neuron_indices=neurons,
                matched=matched,
            )
        )
    return motifs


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
