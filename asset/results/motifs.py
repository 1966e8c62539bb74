"""One motif, in the user's ids and times."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import quantities as pq

from asset.core.ranges import owners
from asset.core.wording import pvalue_statement, time_text
from asset.results.display import brief
from asset.results.equality import same_fields
from asset.results.knots import Knots
from asset.results.member_statistics import MemberStatistics
from asset.spikes.listing import SpikeList
from asset.spikes.units import per_second


@dataclass(frozen=True)
class SourceData:
    """The data that a motif was found in, by which it knows them again. No part of ``==``."""

    spikes: SpikeList = field(compare=False)
    ids: list[Hashable] = field(compare=False)
    #: The index there of each of the motif's spikes.
    own: np.ndarray = field(compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Motif:
    """A sequence with all its occurrences.

    A *position* in it is a time on the clock of ``delays``, from 0 to ``duration``. An occurrence
    is a path through the positions: it may change speed, pause, turn back or play only a part.

    Attributes
    ----------
    onsets : Quantity
        When each occurrence starts, on its trial's clock.
    stops : Quantity
        When each ends.
    spans : Quantity of shape (n, 2)
        The position of each at its onset and at its stop.
    speeds : numpy.ndarray
        The typical speed of each while it moves: 1 is the pace of ``delays``, and a negative
        speed runs backwards.
    scores : numpy.ndarray
        The log likelihood ratio of each occurrence. NaN in a result of format version 1.
    trials : numpy.ndarray or None
        The trial in which each occurrence starts, counted from 0. None without trials.
    neurons : list
        The ids of its neurons, in firing order.
    delays : Quantity
        The centre of the main peak of each of ``neurons``: its time after the onset of a whole
        occurrence at the speed 1.
    widths : Quantity
        The standard deviation of each one's main peak. NaN in a result of format version 1.
    fields : Quantity of shape (len(neurons), len(field_times))
        The rate of each at each position, in Hz. NaN where no occurrence was observed.
    field_times : Quantity
        Those positions, evenly spaced. They may reach beyond both ends.
    duration : Quantity
        The position of its end, which lies at least one bin after the last delay.
    period : Quantity or None
        If it closes into a cycle, the length of that. Positions are then taken modulo it.
    jitter : Quantity
        The usual standard deviation of a member's spikes about its delay.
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
    spans: pq.Quantity
    speeds: np.ndarray
    scores: np.ndarray
    trials: np.ndarray | None
    neurons: list[Hashable]
    delays: pq.Quantity
    widths: pq.Quantity
    fields: pq.Quantity
    field_times: pq.Quantity
    duration: pq.Quantity
    period: pq.Quantity | None
    jitter: pq.Quantity
    score: float
    pvalue: float
    spike_times: pq.Quantity
    spike_members: np.ndarray
    spike_occurrences: np.ndarray
    onset_bins: np.ndarray
    delay_bins: np.ndarray
    neuron_indices: np.ndarray
    matched: bool
    _paths: Knots
    #: 0 without trials.
    _n_trials: int
    _shared_clock: bool
    _source: SourceData
    _statistics: MemberStatistics = field(compare=False)
    _number: int = field(compare=False)

    @property
    def participation(self) -> np.ndarray:
        """The share of the occurrences in which each of ``neurons`` takes part, above chance.

        It is measured at the first call, as in the table ``"membership"``: see :doc:`comparing`.
        """
        return self._statistics.participation(self._number)

    def position(self, times: pq.Quantity, trials: Any = None) -> pq.Quantity:
        """Where in the motif the activity is at these times; NaN outside its occurrences.

        Where two of its occurrences overlap, the one that began later counts.

        Parameters
        ----------
        times : Quantity
            Of any shape, and in any order.
        trials : int or array of int, optional
            The trial of all times or of each, counted from 0. Only trials with clocks of their
            own need it.

        Returns
        -------
        Quantity
            In seconds on the clock of ``delays``, with the shape of ``times``.
        """
        return pq.Quantity(self._locate(times, trials)[1].reshape(np.shape(times)), pq.s)

    def _locate(self, times: pq.Quantity, trials: Any) -> tuple[np.ndarray, np.ndarray]:
        """The occurrence and the position at each time, flat."""
        count = per_second(times, "times")
        seconds = np.asarray(times, np.float64) / count
        clocks = self._checked_trials(trials, seconds.shape) * (not self._shared_clock)
        own = np.zeros(len(self.onsets)) if self.trials is None else self.trials
        return self._paths.locate(own * (not self._shared_clock), clocks, seconds.ravel())

    def _checked_trials(self, trials: Any, shape: tuple[int, ...]) -> np.ndarray:
        """One for each time, flat."""
        if trials is None and not self._shared_clock and self._n_trials > 1:
            raise ValueError(
                "each of these trials has a clock of its own: give trials=, the trial of all "
                "times or of each"
            )
        if trials is not None and not self._n_trials:
            raise ValueError("trials was given, but this result has none")
        given = np.asarray(0 if trials is None else trials)
        if given.size and given.dtype.kind not in "iu":
            raise TypeError(f"trials must be whole numbers, counted from 0, not {given.dtype}")
        if len(wrong := given[(given < 0) | (given >= max(self._n_trials, 1))]):
            raise ValueError(f"there is no trial {wrong[0]}: they are 0 to {self._n_trials - 1}")
        try:
            return np.broadcast_to(given.astype(np.int64), shape).ravel()
        except ValueError:
            raise ValueError(
                f"trials has the shape {given.shape}, which does not fit that of times, {shape}"
            ) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Motif) and same_fields(self, other)

    def __repr__(self) -> str:
        return (
            f"<Motif: {len(self.neurons)} neurons ({brief(self.neurons)}) in "
            f"{duration_text(self)}, {len(self.onsets)} occurrences, "
            f"{pvalue_statement(self.pvalue)}>"
        )


def duration_text(motif: Motif) -> str:
    """Such as ``25 ms``, or ``2 s (cycle)``."""
    if motif.period is None:
        return time_text(motif.duration.item())
    return f"{time_text(motif.period.item())} (cycle)"


def build_motifs(statistics: MemberStatistics, matched: bool) -> list[Motif]:
    """The table's rows as objects."""
    spikes, table = statistics.spikes, statistics.table
    motifs, bins = [], spikes.bins_at(table.trials, table.onsets)
    for k in range(len(table.scores)):
        members, times = (
            slice(*table.member_indptr[k : k + 2]),
            slice(*table.onset_indptr[k : k + 2]),
        )
        indptr = table.spike_indptr[times.start : times.stop + 1]
        neurons, own = table.neurons[members].copy(), table.spikes[indptr[0] : indptr[-1]]
        by_index = np.argsort(neurons)
        fields = table.fields[slice(*table.field_indptr[k : k + 2])].reshape(len(neurons), -1)
        field_times = table.field_starts[k] + table.field_steps[k] * np.arange(fields.shape[1])
        motifs.append(
            Motif(
                onsets=table.onsets[times] * pq.s,
                stops=table.stops[times] * pq.s,
                spans=np.column_stack([table.span_firsts[times], table.span_lasts[times]]) * pq.s,
                speeds=table.speeds[times].copy(),
                scores=table.occurrence_scores[times].copy(),
                trials=table.trials[times].copy() if spikes.has_trials else None,
                neurons=[spikes.ids[neuron] for neuron in neurons],
                delays=table.delays[members] * pq.s,
                widths=table.widths[members] * pq.s,
                fields=pq.Quantity(fields.copy(), pq.Hz),
                field_times=field_times * pq.s,
                duration=table.durations[k] * pq.s,
                period=table.periods[k] * pq.s if table.periods[k] else None,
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
                _paths=Knots.of(table, k),
                _n_trials=len(spikes.trial_starts) * bool(spikes.has_trials),
                _shared_clock=bool(spikes.shared_clock),
                _statistics=statistics,
                _number=k,
                _source=SourceData(spikes.listed, spikes.ids, own),
            )
        )
    return motifs
