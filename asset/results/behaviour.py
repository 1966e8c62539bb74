"""A motif's occurrences against events and behaviour, in the user's times."""

from typing import Any, NamedTuple

import numpy as np
import quantities as pq

from asset.core.cycles import wrapped
from asset.core.wording import counted, number_text, pvalue_statement, time_text
from asset.inference.behaviour import held_out_means, locking_pvalue
from asset.results.motifs import Motif
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import per_second, seconds, seconds_array


class Latencies(NamedTuple):
    """What :meth:`asset.Result.latencies` gives. The arrays have an entry for each occurrence."""

    #: The time after the nearest event, negative before it. NaN if there is none, or if the
    #: occurrence does not pass the position.
    latencies: pq.Quantity
    #: The index of that event, or -1.
    events: np.ndarray
    #: That the occurrences are not locked to the events.
    pvalue: float

    def __repr__(self) -> str:
        known = self.latencies.magnitude[self.events >= 0]
        if not len(known):
            return "<Latencies: none>"
        low, median, high = (
            "-" * bool(each < 0) + time_text(abs(each))
            for each in np.quantile(known, [0.25, 0.5, 0.75])
        )
        return (
            f"<Latencies of {counted(len(known), 'occurrence')}: median {median}, quartiles {low} "
            f"and {high}, locked with {pvalue_statement(self.pvalue)}>"
        )


class Prediction(NamedTuple):
    """What :meth:`asset.Result.predict` gives."""

    #: For each sample, from the other occurrences. NaN outside the occurrences.
    values: np.ndarray
    #: The share of the variance within occurrences that is predicted: 1 at best, about 0 by chance.
    r2: float
    #: The median absolute error, in the unit of the behaviour.
    error: float
    #: The same for the mean of the other occurrences, which knows no position.
    chance_error: float

    def __repr__(self) -> str:
        return (
            f"<Prediction of {counted(int(np.isfinite(self.values).sum()), 'sample')}: r2 = "
            f"{self.r2:.2f}, median error {number_text(self.error)} "
            f"({number_text(self.chance_error)} by chance)>"
        )


def _times_of(given: Any, name: str) -> Any:
    """A Quantity, also of pynapple's time stamps."""
    is_pynapple = type(given).__module__.startswith("pynapple")
    times = given.t * pq.s if is_pynapple else given
    per_second(times, name)
    if np.ndim(times) != 1:
        raise ValueError(f"{name} must have one dimension, not the shape {np.shape(times)}")
    return times


def _end_to_end(spikes: BinnedSpikes, times: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """In recorded time, trial after trial. What lies outside a trial comes to its edge."""
    starts, lengths = spikes.trial_starts, np.diff(spikes.trial_edges)
    if spikes.shared_clock:
        order = np.argsort(starts, kind="stable")
        starts, lengths = starts[order], lengths[order]
        trials = (starts.searchsorted(times, "right") - 1).clip(0)
    return (np.cumsum(lengths) - lengths)[trials] + (times - starts[trials]).clip(
        0, lengths[trials]
    )


def _passages(motif: Motif, position: Any) -> np.ndarray:
    """When each occurrence first passes it."""
    place, last = seconds(position, "position"), (motif.period or motif.duration).item()
    if not 0 <= place <= last:
        raise ValueError(
            f"position must lie in the motif, from 0 to {last:g} s, not at {place:g} s"
        )
    occurrences, _, when = motif._paths.legs().passages(np.array([place]))
    times = np.full(len(motif.onsets), np.nan)
    np.fmin.at(times, occurrences, when)
    return times


def latencies(
    spikes: BinnedSpikes, motif: Motif, events: Any, position: Any, trials: Any
) -> Latencies:
    marks = seconds_array(_times_of(events, "events"), "events")
    if not len(marks):
        raise ValueError("events is empty")
    times = motif.onsets.magnitude if position is None else _passages(motif, position)
    own = np.zeros(len(times), np.int64) if motif.trials is None else motif.trials
    theirs, are_apart = motif._checked_trials(trials, marks.shape), not spikes.shared_clock
    order = np.lexsort((marks, theirs * are_apart))
    after = (theirs * are_apart + 1j * marks)[order].searchsorted(
        own * are_apart + 1j * np.nan_to_num(times)
    )
    near = order[np.clip([after - 1, after], 0, len(marks) - 1)]
    lags = np.where(are_apart & (theirs[near] != own), np.nan, times - marks[near])
    best = np.nan_to_num(np.abs(lags), nan=np.inf).argmin(axis=0), np.arange(len(times))
    is_known, length = np.isfinite(lags[best]), float(spikes.trial_edges[-1])
    ring = _end_to_end(spikes, marks, theirs)
    first, last = (
        spikes.trial_starts.min(),
        (spikes.trial_starts + np.diff(spikes.trial_edges)).max(),
    )
    if (marks < first - length).all() or (marks > last).all():
        raise ValueError(
            f"the events span {marks.min():.12g} to {marks.max():.12g} s, but the data "
            f"{first:.12g} to {last:.12g} s"
        )
    passed = _end_to_end(spikes, times[is_known], own[is_known])
    pvalue = locking_pvalue(passed % length, np.unique(ring % length), length)
    return Latencies(lags[best] * pq.s, np.where(is_known, near[best], -1), pvalue)


def prediction(motif: Motif, times: Any, values: Any, period: Any, trials: Any) -> Prediction:
    times, given = _times_of(times, "times"), np.asarray(values, np.float64)
    if given.shape != times.shape:
        raise ValueError(f"values has the shape {given.shape}, but there are {len(times):,} times")
    if period is not None and not 0 < period < np.inf:
        raise ValueError(f"period must be a positive number, such as 360, not {period!r}")
    occurrences, positions = motif._locate(times, trials)
    used = np.flatnonzero((occurrences >= 0) & np.isfinite(given))
    if (count := len(np.unique(occurrences[used]))) < 2:
        raise ValueError(
            f"the samples lie in {counted(count, 'occurrence')}, and holding out needs two: are "
            "the times on the clock of the spikes?"
        )
    true = given[used] if period is None else np.exp(2j * np.pi * given[used] / period)
    guesses = np.array(
        held_out_means(positions[used], true, occurrences[used], motif._paths.period)
    )
    if period is not None:
        guesses = np.angle(guesses) / (2 * np.pi) * period % period
    errors = guesses - given[used]
    errors = errors if period is None else wrapped(errors, period)
    own, chance = (errors**2).sum(axis=1)
    predicted = np.full(len(given), np.nan)
    predicted[used] = guesses[0]
    r2 = 1 - own / chance if np.ptp(given[used]) else np.nan
    return Prediction(predicted, float(r2), *np.median(np.abs(errors), axis=1).tolist())
