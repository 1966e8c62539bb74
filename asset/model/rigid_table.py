"""Paths, fields and widths for motifs whose occurrences play the whole at one speed."""

import math
from dataclasses import replace

import numpy as np

from asset.core.ranges import expand, offsets, owners
from asset.core.spike_times import SpikeTimes
from asset.model.table import MotifTable

#: A field has no more steps than this from a motif's start to its end.
_MOST_STEPS = 100
#: It reaches this many jitters, or steps, beyond both.
_MARGIN = 3


def _with_paths(table: MotifTable) -> MotifTable:
    motifs, is_forward = owners(table.onset_indptr), table.speeds > 0
    durations, paces = table.durations[motifs], 1 / np.abs(table.speeds)
    lasts, zeros = table.delays[table.member_indptr[1:] - 1][motifs], np.zeros(len(motifs))
    onsets, stops = table.onsets, table.onsets + durations / np.abs(table.speeds)
    firsts = np.where(is_forward, 0, durations)
    # Either way, the onset is when a member is due and the stop a bin after the last one is. So a
    # backward path skips the motif's last bin, and waits at 0 for as long.
    times = np.column_stack([onsets, onsets, np.minimum(onsets + lasts * paces, stops), stops])
    positions = np.column_stack([firsts, lasts, zeros, durations - firsts])
    is_knot = ~is_forward[:, None] | [True, False, False, True]
    return replace(
        table,
        stops=stops,
        span_firsts=firsts,
        span_lasts=durations - firsts,
        knot_indptr=offsets(is_knot.sum(axis=1)),
        knot_times=times[is_knot],
        knot_positions=positions[is_knot],
    )


def _field_times(duration: float, jitter: float, bin_size: float) -> tuple[np.ndarray, float]:
    """With the step between them."""
    step = bin_size * max(math.ceil(duration / _MOST_STEPS / bin_size), 1)
    margin = math.ceil(_MARGIN * np.fmin(np.fmax(jitter, step), max(duration, step)) / step)
    return step * np.arange(-margin, round(duration / step) + margin + 1), step


def _fields(
    spikes: SpikeTimes,
    rows: np.ndarray,
    occurrences: tuple[np.ndarray, np.ndarray, np.ndarray],
    edges: np.ndarray,
) -> np.ndarray:
    """The members' spikes between these positions, over the time spent there. NaN if none was.

    ``rows`` has each neuron's place among the members, or -1. ``occurrences`` are trials, the times
    of the position 0, and speeds.
    """
    (trials, origins, speeds), shape = occurrences, (rows.max() + 1, len(edges) - 1)
    limits = spikes.trial_edges[trials, None], spikes.trial_edges[trials + 1, None]
    passages = (origins[:, None] + edges / speeds[:, None]).clip(*limits)
    seconds = np.abs(np.diff(passages)).sum(axis=0)
    which, near = expand(*spikes.times.searchsorted(np.sort(passages[:, [0, -1]]).T))
    is_member = rows[spikes.neurons[near]] >= 0
    which, near = which[is_member], near[is_member]
    columns = edges[1:-1].searchsorted((spikes.times[near] - origins[which]) * speeds[which])
    cells = rows[spikes.neurons[near]] * shape[1] + columns
    counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    return (counts / np.where(seconds > 0, seconds, np.nan)).astype(np.float32)


def completed_as_rigid(
    table: MotifTable, spikes: SpikeTimes, trial_starts: np.ndarray, bin_size: float
) -> MotifTable:
    """Fill in all that follows from the members, onsets, speeds and spikes of rigid motifs.

    A member's width is the spread of its own spikes about its delay. It is the motif's jitter
    where the member has no spike, or where that is unknown.
    """
    clocks = trial_starts - spikes.trial_edges[:-1]
    starts, steps, fields, widths = [], [], [MotifTable().fields], [np.empty(0)]
    for k, (duration, jitter) in enumerate(zip(table.durations, table.jitters, strict=True)):
        members = slice(*table.member_indptr[k : k + 2])
        played = slice(*table.onset_indptr[k : k + 2])
        delays, trials, speeds = table.delays[members], table.trials[played], table.speeds[played]
        origins = table.onsets[played] - clocks[trials] - (speeds < 0) * delays[-1] / speeds
        rows = np.full(spikes.n_neurons, -1)
        rows[table.neurons[members]] = np.arange(len(delays))

        times, step = _field_times(duration, jitter, bin_size)
        edges = np.append(times, times[-1] + step) - step / 2
        starts.append(times[0])
        steps.append(step)
        fields.append(_fields(spikes, rows, (trials, origins, speeds), edges).ravel())

        indptr = table.spike_indptr[played.start : played.stop + 1]
        which, own = owners(indptr), table.spikes[indptr[0] : indptr[-1]]
        member = rows[spikes.neurons[own]]
        errors = (spikes.times[own] - origins[which]) * speeds[which] - delays[member]
        counts, squares = (np.bincount(member, each, len(delays)) for each in (None, errors**2))
        is_known = (counts > 0) & np.isfinite(jitter)
        widths.append(np.where(is_known, np.sqrt(squares / counts.clip(1)), jitter))
    return replace(
        _with_paths(table),
        periods=np.zeros(len(starts)),
        explained=np.full(len(starts), np.nan),
        field_starts=np.array(starts, float),
        field_steps=np.array(steps, float),
        field_indptr=offsets([len(each) for each in fields[1:]]),
        fields=np.concatenate(fields),
        widths=np.concatenate(widths),
    )
