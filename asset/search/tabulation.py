"""The occurrences that the search found, as a table."""

from collections.abc import Sequence

import numpy as np

from asset.core.ranges import offsets
from asset.core.spike_times import SpikeTimes
from asset.learning.occurrences import Occurrences
from asset.model.rigid_table import completed_as_rigid
from asset.model.table import MotifTable, joined, taking_part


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
    table = joined([_row(*pair, spikes, clocks, bin_size) for pair in pairs])
    return completed_as_rigid(table, spikes, trial_starts, bin_size)
