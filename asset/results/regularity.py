"""Whether a motif keeps time with the trials or with itself. This describes, and is no test."""

import numpy as np

from asset.core.wording import time_text
from asset.model.table import MotifTable
from asset.results.display import brief
from asset.results.knots import Knots
from asset.spikes.binning import BinnedSpikes

#: This share of the onsets, or of the intervals, must agree.
_SHARE = 2 / 3
#: Locked onsets lie within this share of a trial's length, in at least so many trials.
_WINDOW, _LEAST_TRIALS = 0.1, 5
#: A rhythm's intervals lie within this share of their median, and there are at least so many.
_TOLERANCE, _LEAST_INTERVALS = 0.2, 10
#: A weak one misses beats. Then this share of the intervals must be whole multiples.
_WHOLE_SHARE = 0.9


def is_locked(spikes: BinnedSpikes, trials: np.ndarray, onsets: np.ndarray) -> bool:
    """Whether most onsets come at about the same time after the start of their trials."""
    if len(onsets) < _LEAST_TRIALS:
        return False
    latencies = onsets - spikes.trial_starts[trials]
    order, window = np.argsort(latencies), _WINDOW * np.median(np.diff(spikes.trial_edges))
    stops = latencies[order].searchsorted(latencies[order] + window, "right")
    first = int((stops - np.arange(len(stops))).argmax())
    agreeing = trials[order[first : stops[first]]]
    return len(agreeing) >= _SHARE * len(onsets) and len(np.unique(agreeing)) >= _LEAST_TRIALS


def beat(trials: np.ndarray, paths: Knots) -> float | None:
    """The usual time between onsets in a trial, or between a cycle's turns, if most keep to it."""
    times = paths.times[paths.indptr[:-1]]
    if paths.period:
        occurrences, _, times = paths.legs().passages(np.array([paths.period / 2]))
        trials = trials[occurrences]
    order = np.lexsort((times, trials))
    intervals = np.diff(times[order])[np.diff(trials[order]) == 0]
    if len(intervals) < _LEAST_INTERVALS:
        return None
    # Missed beats lengthen the median.
    usual = float(np.median(intervals / np.rint(intervals / np.median(intervals)).clip(1)))
    beats = intervals / usual
    is_single = np.abs(beats - 1) < _TOLERANCE
    is_whole = np.abs(beats - np.rint(beats).clip(1)) < _TOLERANCE
    return usual if is_single.mean() >= _SHARE or is_whole.mean() >= _WHOLE_SHARE else None


def regularities(spikes: BinnedSpikes, table: MotifTable) -> list[str]:
    """A sentence on the motifs that are locked to the trials, and one on the rhythms."""
    locked, beats = [], {}
    for number in range(len(table.scores)):
        own = slice(*table.onset_indptr[number : number + 2])
        if is_locked(spikes, table.trials[own], table.onsets[own]):
            locked.append(number)
        if interval := beat(table.trials[own], Knots.of(table, number)):
            beats[number] = time_text(interval, 2)
    sentences = []
    if locked:
        subject = "Motifs {} are" if len(locked) > 1 else "Motif {} is"
        sentences.append(f"{subject.format(brief(locked))} locked to the trials' start.")
    if beats:
        subject = "Motifs {} run as rhythms" if len(beats) > 1 else "Motif {} runs as a rhythm"
        sentences.append(f"{subject.format(brief([*beats]))}, every {brief([*beats.values()])}")
        sentences[-1] += "." * (not sentences[-1].endswith("."))
    return sentences
