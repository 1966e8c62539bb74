"""Motifs, and groups that are no sequence, as flat arrays in seconds and neuron indices."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asset.core.columns import no_floats, no_groups, no_ints, no_texts
from asset.core.ranges import offsets, owners
from asset.core.spike_times import SpikeTimes


@dataclass(frozen=True, eq=False)
class MotifTable:
    """Each ``indptr`` cuts the columns below it into those of each motif, or each occurrence.

    A position is a time on the clock of ``delays``: 0 is the first member's delay, and
    ``durations`` the end.
    """

    scores: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    durations: np.ndarray = no_floats()
    jitters: np.ndarray = no_floats()
    #: The length of the cycle, modulo which positions are taken. 0 if the motif is none.
    periods: np.ndarray = no_floats()
    #: The held-out bits per spike of the whole recording that the motif adds. NaN if unknown.
    explained: np.ndarray = no_floats()
    #: The fields are given at the positions ``start + step * arange(n)``, which may begin before 0.
    field_starts: np.ndarray = no_floats()
    field_steps: np.ndarray = no_floats()

    field_indptr: np.ndarray = no_groups()
    #: In Hz. A motif's block is its members by those positions, row after row.
    fields: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0, np.float32))

    member_indptr: np.ndarray = no_groups()
    neurons: np.ndarray = no_ints()
    delays: np.ndarray = no_floats()
    #: The standard deviation of the main peak.
    widths: np.ndarray = no_floats()
    participation: np.ndarray = no_floats()

    onset_indptr: np.ndarray = no_groups()
    #: Where the occurrence starts. On a shared clock it may run on into the next trial.
    trials: np.ndarray = no_ints()
    #: On that trial's clock, as are ``stops`` and ``knot_times``.
    onsets: np.ndarray = no_floats()
    stops: np.ndarray = no_floats()
    #: The positions at the onset and at the stop; in a cycle, from 0 to the period.
    span_firsts: np.ndarray = no_floats()
    span_lasts: np.ndarray = no_floats()
    #: The typical speed while moving; negative backwards.
    speeds: np.ndarray = no_floats()
    occurrence_scores: np.ndarray = no_floats()

    knot_indptr: np.ndarray = no_groups()
    #: At least two, from the onset to the stop, and never decreasing.
    knot_times: np.ndarray = no_floats()
    #: The path is straight between knots. In a cycle it is unwrapped.
    knot_positions: np.ndarray = no_floats()

    spike_indptr: np.ndarray = no_groups()
    #: Indices into the result's list of spikes.
    spikes: np.ndarray = no_ints()


@dataclass(frozen=True, eq=False)
class GroupTable:
    """What was learnt on the way and is no sequence. None of it is tested."""

    #: ``"assembly"``, ``"lag"``, or ``"unconfirmed"`` for a significant template to which no
    #: motif could be fitted.
    kinds: np.ndarray = no_texts()
    #: Of occurrences.
    counts: np.ndarray = no_ints()
    durations: np.ndarray = no_floats()

    member_indptr: np.ndarray = no_groups()
    neurons: np.ndarray = no_ints()
    delays: np.ndarray = no_floats()


def taking_part(spikes: SpikeTimes, own: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """For each neuron, in how many of these groups of spikes it has one."""
    pairs = np.unique(owners(indptr) * spikes.n_neurons + spikes.neurons[own])
    return np.bincount(pairs % spikes.n_neurons, minlength=spikes.n_neurons)


def joined(rows: Sequence[MotifTable]) -> MotifTable:
    """The motifs of several tables in one."""
    columns, rows = {}, [MotifTable(), *rows]
    for name in (column.name for column in dataclasses.fields(MotifTable)):
        parts = [getattr(row, name) for row in rows]
        is_indptr = name.endswith("indptr")
        whole = np.concatenate([np.diff(part) if is_indptr else part for part in parts])
        columns[name] = offsets(whole) if is_indptr else whole
    return MotifTable(**columns)
