"""Matches as flat arrays, with their false discovery rate and the motifs that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from asset.backends.templates import log_likelihood_ratio
from asset.core.columns import no_flags, no_floats, no_ints
from asset.core.ranges import expand, offsets
from asset.core.spike_times import SpikeTimes
from asset.matches.bands import Query
from asset.matches.peaks import Peaks
from asset.model.rigid_table import completed_as_rigid
from asset.model.table import MotifTable, joined, taking_part
from asset.templates.evidence import KERNEL_RADIUS


@dataclass(frozen=True, eq=False)
class MatchTable:
    """One row for each match, or for each template in each event."""

    motifs: np.ndarray = no_ints()
    #: -1 without events.
    events: np.ndarray = no_ints()
    #: -1 for an event in no trial.
    trials: np.ndarray = no_ints()
    onsets: np.ndarray = no_floats()
    stops: np.ndarray = no_floats()
    speeds: np.ndarray = no_floats()
    scores: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    qvalues: np.ndarray = no_floats()
    #: Whether it is one of its motif's occurrences.
    found: np.ndarray = no_flags()
    #: Whether the template was learnt from these very spikes.
    learnt: np.ndarray = no_flags()


class Judged(NamedTuple):
    """One query's matches with their tests."""

    query: Query
    peaks: Peaks
    #: The event of each, or -1.
    events: np.ndarray
    #: Each one's spikes lie from its start to its stop.
    bounds: np.ndarray
    pvalues: np.ndarray
    qvalues: np.ndarray
    found: np.ndarray
    learnt: np.ndarray
    #: Of the template as a whole.
    pvalue: float


def _own_spikes(
    spikes: SpikeTimes, query: Query, peaks: Peaks, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The members' spikes near their delays, those of each match, and their errors at speed 1."""
    reaches = KERNEL_RADIUS * peaks.precisions
    limits = peaks.bounds(query.length, reaches).clip(*bounds.T)
    which, near = expand(*spikes.times.searchsorted(limits))
    delays = np.full(spikes.n_neurons, np.inf)
    delays[query.neurons] = query.delays - query.length / 2
    errors = spikes.times[near] - peaks.middles[which]
    errors -= delays[spikes.neurons[near]] / peaks.speeds[which]
    kept = np.flatnonzero(np.abs(errors) < reaches[which])
    indptr = offsets(np.bincount(which[kept], minlength=len(reaches)))
    return near[kept], indptr, errors[kept] * peaks.speeds[which[kept]]


def _tables(
    number: int, judged: Judged, spikes: SpikeTimes, clocks: np.ndarray, bin_size: float
) -> tuple[MotifTable, MatchTable]:
    query, peaks, found = judged.query, judged.peaks, judged.found
    duration = round(query.length + bin_size, 9)
    onsets = peaks.bounds(query.length)[0] + clocks[peaks.trials]
    onsets, scores = np.round(onsets, 9), log_likelihood_ratio(peaks.scores, len(query.neurons))
    own, indptr, errors = _own_spikes(spikes, query, peaks.take(found), judged.bounds[found])
    motif = MotifTable(
        scores=np.array([scores[found].sum()]),
        pvalues=np.array([judged.pvalue]),
        durations=np.array([duration]),
        jitters=np.array([np.sqrt(np.mean(errors**2)) if len(errors) else query.jitter]),
        member_indptr=offsets([len(query.neurons)]),
        neurons=query.neurons,
        delays=query.delays,
        participation=taking_part(spikes, own, indptr)[query.neurons] / max(found.sum(), 1),
        onset_indptr=offsets([found.sum()]),
        trials=peaks.trials[found],
        onsets=onsets[found],
        speeds=peaks.speeds[found],
        occurrence_scores=scores[found],
        spike_indptr=indptr,
        spikes=own,
    )
    return motif, MatchTable(
        motifs=np.full(len(onsets), number),
        events=judged.events,
        trials=peaks.trials,
        onsets=onsets,
        stops=onsets + duration / np.abs(peaks.speeds),
        speeds=peaks.speeds,
        scores=scores,
        pvalues=judged.pvalues,
        qvalues=judged.qvalues,
        found=found,
        learnt=judged.learnt,
    )


def tabulate_matches(
    judged: Sequence[Judged], spikes: SpikeTimes, trial_starts: np.ndarray, bin_size: float
) -> tuple[MotifTable, MatchTable]:
    """A motif for each query, with or without occurrences."""
    clocks = trial_starts - spikes.trial_edges[:-1]
    pairs = [_tables(k, each, spikes, clocks, bin_size) for k, each in enumerate(judged)]
    parts = (vars(rows).values() for rows in (MatchTable(), *(rows for _, rows in pairs)))
    columns = map(np.concatenate, zip(*parts, strict=True))
    motifs = joined([motif for motif, _ in pairs])
    return completed_as_rigid(motifs, spikes, trial_starts, bin_size), MatchTable(*columns)
