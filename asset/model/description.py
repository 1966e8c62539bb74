"""A fitted motif as users get it: members with delays, and what each occurrence played."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asset.core.cycles import wrapped
from asset.core.jit import jit
from asset.core.ranges import group_medians, offsets
from asset.core.spike_times import SpikeTimes
from asset.model.fields import Line, Peaks, occupancy
from asset.model.motif import Motif
from asset.model.paths import Paths
from asset.model.table import MotifTable, taking_part

#: A spike belongs to a peak within this many of its widths.
_REACH = 2.6


class OwnSpikes(NamedTuple):
    """The spikes that a motif's timed peaks account for, by occurrence and then by time."""

    spikes: np.ndarray
    owners: np.ndarray
    #: Each one's peak, and how far it lies after it.
    peaks: np.ndarray
    errors: np.ndarray


@jit
def _find_nearest(
    neurons: np.ndarray,
    positions: np.ndarray,
    indptr: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    period: float,
    near: np.ndarray,
) -> None:
    """For each spike, the peak of its neuron that is fewest widths away, or -1 if out of reach."""
    for k in range(len(neurons)):
        least, near[k] = _REACH, -1
        for peak in range(indptr[neurons[k]], indptr[neurons[k] + 1]):
            distance = abs(wrapped(positions[k] - centres[peak], period)) / widths[peak]
            if distance < least:
                least, near[k] = distance, peak


def own_spikes(motif: Motif, others: Sequence[Motif]) -> OwnSpikes:
    """A spike goes to the best occurrence that claims it."""
    peaks, (spikes, owners, positions, _) = motif.fields.timed, motif.evidence
    fired, fields = motif.likelihood.activity.spikes, motif.fields
    indptr = offsets(np.bincount(peaks.neurons, minlength=fired.n_neurons))
    given = indptr, peaks.centres, peaks.widths.clip(fields.prior.width)
    near = np.empty(len(spikes), np.int64)
    _find_nearest(fired.neurons[spikes], positions, *given, float(fields.period), near)
    kept = np.flatnonzero((near >= 0) & (motif.left_by(others) > 0.5))
    errors = wrapped(positions[kept] - peaks.centres[near[kept]], fields.period)
    return OwnSpikes(spikes[kept], owners[kept], near[kept], errors)


def _between_steps(paths: Paths, peaks: Peaks, own: OwnSpikes) -> tuple[Paths, Peaks]:
    """With the paths and peaks that the spikes have in the median, which need lie on no step.

    Where speeds vary, each is also mended by a regression that draws it towards what it was.
    """
    shifts, moves, slopes = np.zeros(len(paths)), np.zeros(len(peaks)), np.zeros(len(paths))
    middle, variance = peaks.centres.mean(), np.var(np.log(np.abs(paths.paces())))
    levers, weights = (peaks.centres - middle)[own.peaks], peaks.widths[own.peaks] ** -2.0
    for _ in range(3):
        errors = own.errors - slopes[own.owners] * levers
        shifts = group_medians(errors - moves[own.peaks], own.owners, len(paths))
        moves = group_medians(errors - shifts[own.owners], own.peaks, len(peaks))
        errors = own.errors - shifts[own.owners] - moves[own.peaks]
        sums, squares = (
            np.bincount(own.owners, weights * levers * each, len(paths))
            for each in (errors, levers)
        )
        slopes = sums * variance / (squares * variance + 1)
    shifts, slopes = shifts[paths.owners, None], slopes[paths.owners, None]
    moved = paths.moved(lambda positions: positions - shifts - slopes * (positions - middle))
    return moved, replace(peaks, centres=peaks.centres + moves)


def played(paths: Paths, spikes: SpikeTimes, last: float, period: float, slack: float) -> Paths:
    """Without what lies before the first member or after the last, and whole if nearly so."""
    is_lap = np.ones(len(paths.owners), bool)
    if period:
        is_astray = (paths.positions < last - period) | (paths.positions > period)
        is_lap = paths.sums(is_astray.sum(axis=1))[paths.owners] == 0
    # A path that lies beyond the members altogether is left as it is.
    inside = np.abs(np.diff(paths.positions.clip(0, last))[:, 0])
    is_lap &= paths.sums(inside)[paths.owners] > 1e-9
    paths = paths.between(paths.positions, np.where(is_lap, 0, -1e6), np.where(is_lap, last, 1e6))
    ends = paths.ends(paths.positions)
    targets = np.where(ends < last / 2, 0, last)
    return paths.extended(spikes, np.where(np.abs(ends - targets) < slack, targets, np.nan))


def _fields(motif: Motif, paths: Paths, members: Peaks, line: Line) -> np.ndarray:
    """The members' spikes over the time spent at each position, each smoothed by half its width."""
    moving, spikes = paths.segments(paths.speeds != 0), motif.likelihood.activity.spikes
    indices, _, positions = moving.visits(spikes)
    rows = np.full(spikes.n_neurons, len(members))
    rows[members.neurons] = np.arange(len(members))
    cells = rows[spikes.neurons[indices]] * line.size + line.nearest(positions)
    counts = np.bincount(cells, minlength=(len(members) + 1) * line.size).reshape(-1, line.size)
    times = occupancy(moving, line, np.zeros(len(moving.owners), np.int64), 1)
    widths = (members.widths[:, None] / 2).clip(0.7 * line.step)
    seconds = line.smoothed(times, widths)
    return line.smoothed(counts[:-1], widths) / np.where(
        seconds > 1e-3 * line.step, seconds, np.nan
    )


def _knots(paths: Paths, clocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The owner, time and position of each. ``clocks`` is added to each segment's times."""
    times, positions = paths.times + clocks[:, None], paths.positions.copy()
    # Two segments that meet share a knot.
    meets = (np.diff(paths.owners) == 0) & (times[1:, 0] - times[:-1, 1] < 1e-9)
    positions[1:, 0][meets] = (positions[1:, 0] + positions[:-1, 1])[meets] / 2
    is_kept = np.column_stack([np.ones(len(times), bool), np.append(~meets, True)[: len(times)]])
    return np.repeat(paths.owners, is_kept.sum(axis=1)), times[is_kept], positions[is_kept]


def occurrence_table(
    paths: Paths,
    clocks: np.ndarray,
    trials: np.ndarray,
    last: float,
    period: float,
    bin_size: float,
) -> MotifTable:
    """The columns that tell what was played. ``trials`` has that of each segment."""
    owners, times, positions = _knots(paths, clocks[trials])
    knots, speeds = offsets(np.bincount(owners)), 1 / paths.paces()
    edges = np.column_stack([knots[:-1], knots[1:] - 1])
    spans, duration = np.round(positions[edges], 9), round(last + bin_size, 9)
    # The last member's bin is played too.
    is_whole = np.isin(spans[:, 1], (0, last))
    spans[spans == last] = duration
    tails = (times[edges[:, 1]] + bin_size / np.abs(speeds))[is_whole], spans[is_whole, 1]
    times, positions = (
        np.insert(a, knots[1:][is_whole], b) for a, b in zip((times, positions), tails, strict=True)
    )
    knots = knots + offsets(is_whole)
    times = np.round(times, 9)
    if period:
        spans = np.where((spans < 0) | (spans > duration), spans % period, spans).clip(0, period)
    return MotifTable(
        durations=np.array([duration]),
        periods=np.array([period]),
        onset_indptr=offsets([len(paths)]),
        trials=trials[paths.indptr[:-1]],
        onsets=times[knots[:-1]],
        stops=times[knots[1:] - 1],
        span_firsts=spans[:, 0],
        span_lasts=spans[:, 1],
        speeds=speeds,
        knot_indptr=knots,
        knot_times=times,
        knot_positions=positions,
    )


def with_members(
    table: MotifTable, motif: Motif, whole: Paths, members: Peaks, own: OwnSpikes, line: Line
) -> MotifTable:
    """The rest of its columns, but for the p-value. The centres of ``members`` are their delays."""
    spikes = motif.likelihood.activity.spikes
    indptr = own.owners.searchsorted(np.arange(len(whole) + 1))
    fields = _fields(motif, whole, members, line).astype(np.float32).ravel()
    return replace(
        table,
        scores=np.array([motif.scores.sum()]),
        pvalues=np.ones(1),
        jitters=np.array([motif.fields.prior.width]),
        explained=np.array([motif.gain / math.log(2) / max(len(spikes.times), 1)]),
        field_starts=np.array([line.start]),
        field_steps=np.array([line.step]),
        field_indptr=offsets([len(fields)]),
        fields=fields,
        member_indptr=offsets([len(members)]),
        neurons=members.neurons,
        delays=members.centres,
        widths=members.widths,
        participation=taking_part(spikes, own.spikes, indptr)[members.neurons] / max(len(whole), 1),
        occurrence_scores=motif.scores,
        spike_indptr=indptr,
        spikes=own.spikes,
    )


def described(
    motif: Motif, others: Sequence[Motif], trial_starts: np.ndarray, bin_size: float
) -> MotifTable:
    """A motif lasts from its first delay until one bin after its last. It has no p-value yet."""
    spikes, period = motif.likelihood.activity.spikes, motif.fields.period
    own = own_spikes(motif, others)
    whole, peaks = _between_steps(motif.paths, motif.fields.timed, own)
    indptr = own.owners.searchsorted(np.arange(len(whole) + 1))
    counts, members = taking_part(spikes, own.spikes, indptr), peaks.main()
    members = members.take(counts[members.neurons] > 0) if counts.any() else members
    centres = members.centres % period if period else members.centres
    # Rounding to nanoseconds keeps neurons that fire together in the order of their ids.
    delays = np.round(centres - centres.min(), 9)
    order = np.lexsort((members.neurons, delays))
    members = replace(members, centres=delays).take(order)
    whole = whole.moved(lambda positions: positions - centres.min())

    last, clocks = float(delays.max()), trial_starts - spikes.trial_edges[:-1]
    paths = played(whole, spikes, last, period, 2 * motif.fields.prior.width)
    trials = spikes.trial_of(paths.times.mean(axis=1))
    table = occurrence_table(paths, clocks, trials, last, period, bin_size)
    line = Line.over(
        whole.positions.min(), whole.positions.max(), motif.likelihood.line.step, period
    )
    return with_members(table, motif, whole, members, own, line)
