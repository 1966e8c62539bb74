"""A result's tables as plain columns, with times in seconds."""

from typing import Any

import numpy as np

from asset.core.ranges import owners
from asset.model.table import GroupTable, MotifTable
from asset.results.member_statistics import MemberStatistics
from asset.significance.null import SSEScores
from asset.spikes.binning import BinnedSpikes
from asset.steps.clusters import Clusters
from asset.steps.extraction import shared_neurons

Columns = dict[str, Any]


def _ids(spikes: BinnedSpikes, neurons: np.ndarray) -> np.ndarray:
    return np.fromiter(spikes.ids, object, len(spikes.ids))[neurons]


def _lists(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    flat, edges = values.tolist(), indptr.tolist()
    return np.fromiter(map(flat.__getitem__, map(slice, edges, edges[1:])), object, len(edges) - 1)


def trial_columns(spikes: BinnedSpikes, trials: np.ndarray, prefix: str = "") -> Columns:
    """Each row's trial and, if the source has labels, its label. Trial -1 has None."""
    columns: Columns = {f"{prefix}trial": trials} if spikes.has_trials else {}
    if spikes.trial_ids is not None:
        columns[f"{prefix}trial_id"] = np.fromiter([*spikes.trial_ids, None], object)[trials]
    return columns


def _times(spikes: BinnedSpikes, bins: np.ndarray, prefix: str = "") -> Columns:
    trials, times = spikes.locate(bins)
    return trial_columns(spikes, trials, prefix) | {f"{prefix}onset_s": times}


def motif_columns(spikes: BinnedSpikes, table: MotifTable) -> Columns:
    """One row for each motif."""
    return {
        "motif": np.arange(len(table.scores)),
        "pvalue": table.pvalues,
        "score": table.scores,
        "n_occurrences": np.diff(table.onset_indptr),
        "n_neurons": np.diff(table.member_indptr),
        "duration_s": table.durations,
        "jitter_s": table.jitters,
        "neurons": _lists(_ids(spikes, table.neurons), table.member_indptr),
        "period_s": np.where(table.periods > 0, table.periods, np.nan),
        "explained": table.explained,
    }


def group_columns(spikes: BinnedSpikes, table: GroupTable) -> Columns:
    """One row for each group."""
    return {
        "group": np.arange(len(table.kinds)),
        "kind": table.kinds,
        "n_occurrences": table.counts,
        "n_neurons": np.diff(table.member_indptr),
        "duration_s": table.durations,
        "neurons": _lists(_ids(spikes, table.neurons), table.member_indptr),
    }


def occurrence_columns(spikes: BinnedSpikes, table: MotifTable) -> Columns:
    """One row for each occurrence of each motif."""
    motifs = owners(table.onset_indptr)
    return {
        "motif": motifs,
        **trial_columns(spikes, table.trials),
        "onset_s": table.onsets,
        "stop_s": table.stops,
        "speed": table.speeds,
        "score": table.occurrence_scores,
        "n_spikes": np.diff(table.spike_indptr),
        "occurrence": np.arange(len(motifs)) - table.onset_indptr[motifs],
        "span_first_s": table.span_firsts,
        "span_last_s": table.span_lasts,
    }


def spike_columns(spikes: BinnedSpikes, table: MotifTable) -> Columns:
    """One row for each spike of each occurrence."""
    occurrences, rows = occurrence_columns(spikes, table), owners(table.spike_indptr)
    listed = spikes.listed if len(rows) else spikes.unsorted
    return {
        **{
            name: occurrences[name][rows]
            for name in ("motif", "occurrence", "trial", "trial_id")
            if name in occurrences
        },
        "neuron": _ids(spikes, listed.neurons[table.spikes]),
        "time_s": listed.times[table.spikes],
    }


def neuron_columns(statistics: MemberStatistics) -> Columns:
    """One row for each neuron that a motif lists."""
    spikes, table = statistics.spikes, statistics.table
    shares = map(statistics.participation, range(len(table.scores)))
    return {
        "motif": owners(table.member_indptr),
        "neuron": _ids(spikes, table.neurons),
        "delay_s": table.delays,
        "participation": np.concatenate([[], *shares]),
        "width_s": table.widths,
    }


def membership_columns(statistics: MemberStatistics) -> Columns:
    """One row for each motif and each neuron of the recording."""
    spikes, table = statistics.spikes, statistics.table
    shape = len(table.scores), len(spikes.ids)
    measured = np.reshape([statistics.members(k) for k in range(shape[0])], (shape[0], 6, shape[1]))
    pvalues, qvalues, delays, margins, widths, shares = measured.swapaxes(0, 1).reshape(6, -1)
    listed = np.full((2, *shape), np.nan)
    listed[:, owners(table.member_indptr), table.neurons] = table.delays, table.widths
    motifs, neurons = np.indices(shape).reshape(2, -1)
    return {
        "motif": motifs,
        "neuron": _ids(spikes, neurons),
        "pvalue": pvalues,
        "qvalue": qvalues,
        "delay_s": delays,
        "delay_low_s": delays - margins,
        "delay_high_s": delays + margins,
        "width_s": widths,
        "participation": shares,
        "listed_delay_s": listed[0].ravel(),
        "listed_width_s": listed[1].ravel(),
    }


def sse_neurons(spikes: BinnedSpikes, clusters: Clusters) -> np.ndarray:
    """For each SSE, the list of its ids in the order in which they first fire."""
    indptr, neurons = shared_neurons(spikes.raster, spikes.raster, clusters.rows, clusters.cols)
    sses = owners(indptr[clusters.indptr])
    firsts = np.sort(np.unique(sses * len(spikes.ids) + neurons, return_index=True)[1])
    bounds = np.searchsorted(sses[firsts], np.arange(len(clusters) + 1))
    return _lists(_ids(spikes, neurons[firsts]), bounds)


def sse_columns(spikes: BinnedSpikes, clusters: Clusters, scores: SSEScores | None) -> Columns:
    """One row for each SSE."""
    neurons = sse_neurons(spikes, clusters)
    columns: Columns = {"sse": np.arange(len(clusters))}
    if scores is not None:
        columns |= {"motif": scores.motifs, "pvalue": scores.pvalues, "score": scores.scores}
    earlier, later = clusters.onsets().T
    return {
        **columns,
        **_times(spikes, earlier, "first_"),
        **_times(spikes, later, "second_"),
        "n_links": np.diff(clusters.indptr),
        "n_neurons": np.fromiter(map(len, neurons), np.int64, len(neurons)),
        "neurons": neurons,
    }
