"""Occurrences as the intervals of pynapple, Neo and pynwb."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import quantities as pq

from asset.core.checks import whole_number
from asset.core.extras import require, require_package
from asset.core.wording import counted
from asset.results.tables import Columns
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import seconds_array

#: What pynapple itself puts between intervals that touch, in seconds.
_GAP = 1e-6
_MEANINGS = {
    "motif": "The index of the motif, from 0.",
    "trial": "The index of the trial among those that were searched, from 0.",
    "trial_id": "The label of the trial in the source of the spikes.",
    "onset_s": "The onset in seconds, on the clock of the spikes that were searched.",
    "stop_s": "The stop in seconds, on the clock of the spikes that were searched.",
    "span_first_s": "The motif's position at the onset, in seconds on the clock of its delays.",
    "span_last_s": "The motif's position at the stop, in seconds on the clock of its delays.",
    "speed": "Typical while moving: 1 is the motif's own pace, and below 0 it runs backwards.",
    "score": "The log likelihood ratio of the occurrence.",
    "n_spikes": "The number of spikes that belong to the occurrence.",
    "occurrence": "The index of the occurrence within its motif, from 0.",
    "pvalue": "The p-value against shuffles of the order. NaN where learnt.",
    "qvalue": "The p-value corrected for the false discovery rate. NaN where learnt.",
    "log_odds": "The natural logarithm of the odds against the best rival template.",
    "learnt": "Whether it overlaps an occurrence that the motif was learnt from.",
    "event": "The index of the event among those that were given, from 0.",
}


class Intervals(NamedTuple):
    """Occurrences in seconds on one clock, with their rows of the table."""

    starts: np.ndarray
    stops: np.ndarray
    columns: Columns

    def take(self, chosen: np.ndarray) -> "Intervals":
        columns = {name: column[chosen] for name, column in self.columns.items()}
        return Intervals(self.starts[chosen], self.stops[chosen], columns)


def on_one_clock(
    spikes: BinnedSpikes, columns: Columns, n_motifs: int, motif: Any, trial: Any, offsets: Any
) -> Intervals:
    """The chosen occurrences, by onset."""
    n_trials, chosen = len(spikes.trial_starts), np.ones(len(columns["motif"]), bool)
    if not spikes.has_trials and (trial is not None or offsets is not None):
        raise ValueError("trial and offsets need trials, and this result has none")
    if not spikes.shared_clock and trial is None and offsets is None:
        raise ValueError(
            "each of these trials has a clock of its own: give offsets=, the time 0 of each trial "
            "on the clock to export to"
        )
    if motif is not None:
        if not n_motifs:
            raise ValueError(f"there is no motif {motif!r}: the result has none")
        chosen &= columns["motif"] == whole_number(motif, "motif", 0, n_motifs - 1)
    if trial is not None:
        chosen &= columns["trial"] == whole_number(trial, "trial", 0, n_trials - 1)
    starts, stops = columns["onset_s"], columns["stop_s"]
    if offsets is not None:
        shifts = seconds_array(offsets, "offsets")
        if shifts.shape != (n_trials,):
            raise ValueError(f"offsets must be one time for each of the {n_trials} trials")
        starts, stops = starts + shifts[columns["trial"]], stops + shifts[columns["trial"]]
    if spikes.trial_ids is not None:  # none of the libraries stores a column of objects
        is_numbers = all(isinstance(label, int) for label in spikes.trial_ids)
        labels = np.array(spikes.trial_ids if is_numbers else list(map(str, spikes.trial_ids)))
        columns = columns | {"trial_id": labels[columns["trial"]]}
    rows = np.flatnonzero(chosen)
    return Intervals(starts, stops, columns).take(rows[np.argsort(starts[rows], kind="stable")])


def interval_set(intervals: Intervals) -> Any:
    """pynapple would merge intervals that overlap and drop all metadata, so they are cut apart."""
    pynapple = require_package("pynapple", "pynapple", "to_pynapple")
    order = np.argsort(intervals.starts + intervals.stops, kind="stable")
    starts, stops, columns = intervals.take(order)
    middles, motifs = (starts + stops) / 2, columns["motif"]
    cuts = np.clip((stops[:-1] + starts[1:]) / 2, middles[:-1], middles[1:])
    clashes = starts[1:] - stops[:-1] < _GAP / 2
    firsts = np.maximum(starts, np.append(-np.inf, cuts)[: len(starts)])
    lasts = np.minimum(stops, np.append(cuts - _GAP * clashes, np.inf)[: len(starts)])
    is_mixed = clashes & (motifs[1:] != motifs[:-1])
    if is_mixed.any():
        k = int(is_mixed.argmax())
        raise ValueError(
            f"motifs {motifs[k]} and {motifs[k + 1]} overlap at {cuts[k]:.3f} s, which an "
            "IntervalSet cannot hold: export one at a time with motif="
        )
    if (lasts - firsts < _GAP).any():
        raise ValueError(
            f"occurrences coincide at {middles[(lasts - firsts).argmin()]:.3f} s, which an "
            "IntervalSet cannot hold: to_neo and to_nwb can"
        )
    if n_cut := int(((firsts != starts) | (lasts != stops)).sum()):
        warnings.warn(
            f"an IntervalSet cannot hold intervals that overlap or touch, so "
            f"{counted(n_cut, 'occurrence')} had to be shortened; onset_s and stop_s are whole",
            stacklevel=3,
        )
    return pynapple.IntervalSet(firsts, lasts, metadata=columns)


def epoch(intervals: Intervals, name: str, description: str) -> Any:
    starts, stops, columns = intervals
    return require("neo", "io", "to_neo").Epoch(
        times=starts * pq.s,
        durations=(stops - starts) * pq.s,
        labels=np.array([f"motif {number}" for number in columns["motif"]], str),
        name=name,
        description=description,
        array_annotations=columns,
    )


def add_time_intervals(intervals: Intervals, nwbfile: Any, name: str, description: str) -> Any:
    pynwb = require("pynwb", "io", "to_nwb")
    if not isinstance(nwbfile, pynwb.NWBFile):
        raise TypeError(f"nwbfile must be a pynwb.NWBFile, not a {type(nwbfile).__name__}")
    if name in nwbfile.intervals or name in ("epochs", "trials", "invalid_times"):
        raise ValueError(f"the name {name!r} is taken among the file's intervals: give another")
    described = [
        ("start_time", "The onset in seconds.", intervals.starts),
        ("stop_time", "The stop in seconds.", intervals.stops),
        *((key, _MEANINGS[key], column) for key, column in intervals.columns.items()),
    ]
    table = pynwb.epoch.TimeIntervals(
        name=name,
        description=description,
        id=np.arange(len(intervals.starts)),
        columns=[pynwb.core.VectorData(name=n, description=d, data=v) for n, d, v in described],
    )
    nwbfile.add_time_intervals(table)
    return table
