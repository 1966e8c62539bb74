"""Results whose occurrences pause, turn, play a part or go round, set by hand.

Ten members are 0.1 s apart, and each fires whenever a path arrives at its delay.
"""

import itertools
from dataclasses import replace

import numpy as np
import quantities as pq

import asset
from asset.core.ranges import offsets
from asset.model.table import GroupTable, MotifTable
from asset.spikes.binning import bin_spikes
from benchmarks.laid_motifs import with_motifs
from tests.plot.made import untested

DELAYS, SECONDS = np.arange(10) / 10, 30
#: The time and the position of each knot.
WHOLE = [(1, 0), (2, 1)]
PAUSING = [(4, 0), (4.45, 0.45), (6.45, 0.45), (6.725, 1)]
TURNING = [(9, 0), (9.65, 0.65), (10.05, 0.25)]
PART = [(13, 0.35), (13.2, 0.75)]
BACKWARD = [(16, 1), (18.1, -0.05)]
LINE = WHOLE, PAUSING, TURNING, PART, BACKWARD
#: With the period 1: two and a half turns on, and one and a fifth back.
RING = [(2, 0.75), (4.5, 3.25)], [(10, 0.15), (12.4, -1.05)]
#: The first occurrence of ``ACROSS`` runs over the gap between the first two of these.
TRIALS, ACROSS = [[0, 1.42], [1.48, 10], [12, SECONDS]], (WHOLE, PAUSING)


def arrivals(knots, period=0):
    """The time and the member of each spike, in order, by a plain walk along the knots."""
    marks = [
        (round(delay + lap * period, 9), member)
        for member, delay in enumerate(DELAYS)
        for lap in (range(-30, 30) if period else [0])
    ]
    found = {(knots[0][0], member) for mark, member in marks if mark == knots[0][1]}
    for (start, first), (stop, last) in itertools.pairwise(knots):
        for mark, member in marks:
            if first < mark <= last or last <= mark < first:
                found.add((start + (stop - start) * (mark - first) / (last - first), member))
    return sorted(found)


def _speed(knots):
    steps = np.diff(knots, axis=0)
    time, way = steps[steps[:, 1] != 0][0]
    return way / time


def walked(paths=LINE, period=0, trials=None, noise=None):
    """``noise`` has further spikes for each of 12 neurons, of which the last two are no members."""
    fired = [arrivals(knots, period) for knots in paths]
    trains = [[] for _ in range(12)] if noise is None else [list(each) for each in noise]
    for time, member in itertools.chain(*fired):
        trains[member].append(time)
    base = untested(trains, SECONDS)
    if trials is not None:
        named = {key: np.sort(train) * pq.s for key, train in enumerate(trains)}
        recording = asset.Recording(named, 0 * pq.s, SECONDS * pq.s, trials * pq.s)
        base = replace(base, spikes=bin_spikes(recording, 5 * pq.ms))
    spikes, field_times = base.spikes, np.arange(50) / 50 if period else np.arange(-5, 55) / 50
    listed = list(zip(spikes.listed.times, spikes.listed.neurons, strict=True))
    own = [[listed.index(spike) for spike in each if spike in listed] for each in fired]
    (onsets, firsts), (stops, lasts) = (
        np.array([k[end] for k in paths], float).T for end in (0, -1)
    )
    errors = field_times - DELAYS[:, None]
    errors = (errors + period / 2) % period - period / 2 if period else errors
    fields = np.arange(1, 11)[:, None] * np.exp(-0.5 * (errors / 0.03) ** 2)
    table = MotifTable(
        scores=np.array([50.0]),
        pvalues=np.array([0.01]),
        durations=np.ones(1),
        jitters=np.array([0.03]),
        periods=np.array([period], float),
        explained=np.array([0.25]),
        field_starts=field_times[:1],
        field_steps=np.array([0.02]),
        field_indptr=offsets([fields.size]),
        fields=fields.astype(np.float32).ravel(),
        member_indptr=offsets([10]),
        neurons=np.arange(10),
        delays=DELAYS,
        widths=np.full(10, 0.03),
        participation=np.ones(10),
        onset_indptr=offsets([len(paths)]),
        trials=spikes.trial_starts.searchsorted(onsets, "right") - 1,
        onsets=onsets,
        stops=stops,
        span_firsts=firsts % period if period else firsts,
        span_lasts=lasts % period if period else lasts,
        speeds=np.array([_speed(knots) for knots in paths]),
        occurrence_scores=np.ones(len(paths)),
        knot_indptr=offsets([len(knots) for knots in paths]),
        knot_times=np.concatenate(paths, dtype=float)[:, 0],
        knot_positions=np.concatenate(paths, dtype=float)[:, 1],
        spike_indptr=offsets([len(each) for each in own]),
        spikes=np.concatenate(own).astype(np.int64),
    )
    return replace(with_motifs(base, []), motif_table=table)


def with_groups(result):
    """An assembly of three neurons and a lag among four."""
    table = GroupTable(
        kinds=np.array(["assembly", "lag"]),
        counts=np.array([40, 7]),
        durations=np.array([0.005, 0.035]),
        member_indptr=offsets([3, 4]),
        neurons=np.array([11, 10, 0, 1, 2, 3, 4]),
        delays=np.array([0, 0, 0, 0, 0, 0.03, 0.03]),
    )
    return replace(result, group_table=table)
