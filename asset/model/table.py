"""Motifs as flat arrays, in seconds and neuron indices."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from asset.core.columns import no_floats, no_groups, no_ints
from asset.core.ranges import offsets, owners
from asset.core.spike_times import SpikeTimes
from asset.learning.occurrences import Occurrences


@dataclass(frozen=True, eq=False)
class MotifTable:
    """Each ``indptr`` cuts the columns below it into those of each motif, or each occurrence."""

    scores: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    durations: np.ndarray = no_floats()
    jitters: np.ndarray = no_floats()

    member_indptr: np.ndarray = no_groups()
    neurons: np.ndarray = no_ints()
    delays: np.ndarray = no_floats()
    participation: np.ndarray = no_floats()

    onset_indptr: np.ndarray = no_groups()
    trials: np.ndarray = no_ints()
    #: Each on its trial's clock.
    onsets: np.ndarray = no_floats()
    speeds: np.ndarray = no_floats()
    occurrence_scores: np.ndarray = no_floats()

    spike_indptr: np.ndarray = no_groups()
    #: Indices into the result's list of spikes.
    spikes: np.ndarray = no_ints()

    @property
    def stops(self) -> np.ndarray:
        return self.onsets + self.durations[owners(self.onset_indptr)] / np.abs(self.speeds)


def taking_part(spikes: SpikeTimes, own: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """For each neuron, in how many of these groups of spikes it has one."""
    pairs = np.unique(owners(indptr) * spikes.n_neurons + spikes.neurons[own])
    return np.bincount(pairs % spikes.n_neurons, minlength=spikes.n_neurons)


def _row(
    found: Occurrences, pvalue: float, spikes: SpikeTimes, clocks: np.ndarray, bin_size: float
) -> MotifTable:
    """``clocks`` leads from the trials laid end to end to each trial's own clock."""
    own, indptr = np.concatenate(found.spikes), offsets([len(each) for each in found.spikes])
    counts = taking_part(spikes, own, indptr)[found.neurons]
    # Forwards is the way that most occurrences run, or else the first.
    way = np.sign(np.sign(found.paces).sum() or found.paces[0])
    # Rounding to nanoseconds keeps neurons that fire together in the order of their ids.
    delays, paces = np.round(way * found.delays, 9), way * found.paces
    members = np.flatnonzero(counts)
    members = members[np.lexsort((found.neurons[members], delays[members]))]
    first, last = delays[members[[0, -1]]]
    onsets = found.middles + np.where(paces > 0, first, last) * paces + clocks[found.trials]
    return MotifTable(
        scores=np.array([found.scores.sum()]),
        pvalues=np.array([pvalue]),
        durations=np.array([round(last - first + bin_size, 9)]),
        jitters=np.array([found.spread]),
        member_indptr=offsets([len(members)]),
        neurons=found.neurons[members].astype(np.int64),
        delays=np.round(delays[members] - first, 9),
        participation=counts[members] / len(paces),
        onset_indptr=offsets([len(paces)]),
        trials=found.trials,
        onsets=np.round(onsets, 9),
        speeds=1 / paces,
        occurrence_scores=found.scores,
        spike_indptr=indptr,
        spikes=own,
    )


def tabulate(
    motifs: Sequence[Occurrences],
    pvalues: Sequence[float],
    spikes: SpikeTimes,
    trial_starts: np.ndarray,
    bin_size: float,
) -> MotifTable:
    """A motif lasts from its first delay until one bin after its last."""
    clocks = trial_starts - spikes.trial_edges[:-1]
    pairs = zip(motifs, pvalues, strict=True)
    return joined([_row(*pair, spikes, clocks, bin_size) for pair in pairs])


def joined(rows: Sequence[MotifTable]) -> MotifTable:
    """The motifs of several tables in one."""
    columns, rows = {}, [MotifTable(), *rows]
    for name in (column.name for column in fields(MotifTable)):
        parts = [getattr(row, name) for row in rows]
        is_indptr = name.endswith("indptr")
        whole = np.concatenate([np.diff(part) if is_indptr else part for part in parts])
        columns[name] = offsets(whole) if is_indptr else whole
    return MotifTable(**columns)
