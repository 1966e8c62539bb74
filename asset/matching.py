"""Following a motif into other data."""

import concurrent.futures
import numbers
import os
from dataclasses import replace
from typing import Any

import numpy as np
import quantities as pq

from asset.core.checks import level, pair, random_seed, whole_number
from asset.core.floats import default_float_errors
from asset.core.threads import thread_map
from asset.matches.bands import RESOLUTIONS, SPEED_LIMITS, bands_of
from asset.matches.plan import Plan
from asset.matches.table import tabulate_matches
from asset.matches.verdicts import judged
from asset.results import Matches
from asset.results.history import library_versions, with_history
from asset.results.provenance import Trains, learnt_from
from asset.results.templates import join_templates
from asset.search.footprint import Allowance, Footprint, binning_within
from asset.search.matches import default_shuffles, search_templates
from asset.search.searcher import Searcher
from asset.search.task_bytes import stretch_bound
from asset.spikes.binning import BinnedSpikes
from asset.spikes.doubts import warn_of_events_outside
from asset.spikes.frames import without_scan_order
from asset.spikes.grid import bin_by_default
from asset.spikes.intervals import read_intervals
from asset.steps.clusters import Clusters

#: The least and the most; fewer in an event could not give p <= 0.05.
_EVENT_SHUFFLES, _SCAN_SHUFFLES = (19, 1_000_000), (5, 10_000)


@with_history
@default_float_errors
def match(
    spikes: Any,
    template: Any,
    *,
    speeds: tuple[float, float] = (0.5, 2.0),
    reverse: bool = True,
    events: Any = None,
    alpha: float = 0.05,
    n_shuffles: int | None = None,
    rng: Any = None,
    trials: Any = None,
    t_start: pq.Quantity | None = None,
    t_stop: pq.Quantity | None = None,
    backend: str = "auto",
    max_memory: int | str | None = None,
    executor: concurrent.futures.Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Matches:
    """Find where given sequences occur, at which speed and direction, and how surely.

    Parameters
    ----------
    spikes
        In any form that :func:`detect` takes.
    template
        A :class:`Motif`, a mapping from ids to delays (each a Quantity), :class:`RateMaps`, a list
        of these, or a :class:`Result`, for all its motifs. Neurons are joined by id; at least 4
        must be shared. Templates that share most of their members compete for each match.
    speeds : (float, float)
        The lowest and highest factor on the template's pace, from 0.1 to 100. A lap of 4 s that
        is replayed in 150 ms has the speed 27.
    reverse : bool
        Whether the template may also run backwards.
    events : optional
        Intervals to test one by one, such as ripples: a Quantity of shape (n, 2), a Neo epoch or
        a pynapple ``IntervalSet``. By default the whole recording is scanned.
    alpha : float
        The false discovery rate, over all templates.
    n_shuffles : int, optional
        Of the spikes. By default 99 to 999 of each event, or 8 to 199 of a whole recording: the
        more, the smaller the data are. They put no floor under the p-values. In a large scan, a
        template whose verdict is clear after a quarter of them gets no more.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same result on every backend and executor.
    trials, t_start, t_stop, backend, max_memory, executor, checkpoint, progress
        As for :func:`detect`.

    Returns
    -------
    Matches
        With ``.onsets``, ``.stops``, ``.spans``, ``.speeds``, ``.pvalues`` and ``.qvalues``.

    Examples
    --------
    >>> import asset, quantities as pq
    >>> noise = asset.simulate.background("cortex", rate=2 * pq.Hz, duration=30 * pq.s, rng=0)
    >>> spikes, planted = asset.simulate.plant_sequence(noise, "crisp", repeats=5, rng=1)
    >>> matches = asset.match(spikes, dict(zip(planted.neurons, planted.delays)), rng=0)
    >>> len(matches.onsets), matches.pvalue < 0.001
    (5, True)
    """
    speeds, alpha, seed = _check_speeds(speeds), level(alpha), random_seed(rng)
    if not isinstance(reverse, bool | np.bool_):
        raise TypeError(f"reverse must be True or False, not {reverse!r}")
    if n_shuffles is not None:
        limits = _SCAN_SHUFFLES if events is None else _EVENT_SHUFFLES
        n_shuffles = whole_number(n_shuffles, "n_shuffles", *limits)
    bounds = np.empty((0, 2)) if events is None else read_intervals(events, "event")
    task = stretch_bound(speeds, bounds)
    with binning_within(Allowance.of(max_memory), spikes, task) as spikes:
        binned = bin_by_default(spikes, False, trials=trials, t_start=t_start, t_stop=t_stop)
    binned, times, frame = without_scan_order(binned, True)
    joined, times = join_templates(template, binned), replace(times, frame=frame)
    ranges = [bands_of(each.template, speeds, bool(reverse), times) for each in joined]
    if [] in ranges:
        number = ranges.index([])
        raise ValueError(
            f"at the speed {speeds[0]:g}, template {number} lasts "
            f"{1000 * joined[number].template.length / speeds[0]:.3g} ms, which is too short for "
            "these spikes to show an order: give lower speeds, or leave it out"
        )
    inside, event_trials = (None, None) if events is None else _in_trials(bounds, binned)
    trains = Trains(binned, frame) if any(each.motif for each in joined) else None
    sources = [
        times.times[learnt_from(each.motif, trains)] if each.motif and trains else np.empty((0, 2))
        for each in joined
    ]
    with Searcher(backend, max_memory, executor, checkpoint, progress) as searcher:
        searcher.admit(Footprint.of(spikes, task, binned))
        plans = thread_map(
            lambda k: Plan.of(joined[k].template, ranges[k], times, binned.gaps, inside),
            range(len(joined)),
        )
        settings: dict[str, Any] = {"speeds": speeds, "reverse": bool(reverse), "alpha": alpha}
        settings["n_shuffles"] = n_shuffles = n_shuffles or default_shuffles(plans)
        settings |= {"bin_size": binned.bin_size, "resolutions": RESOLUTIONS}
        found, counts, seed = search_templates(searcher, binned.raster, plans, settings, seed)
    verdicts = judged(plans, found, sources, counts, alpha)
    clocks = binned.trial_starts - times.trial_edges[:-1]
    motifs, rows = tabulate_matches(verdicts, clocks, event_trials, binned.bin_size)
    return Matches(
        *(binned, settings, seed, library_versions(), Clusters()),
        motif_table=motifs,
        match_table=rows,
        missing=[each.missing for each in joined],
        event_bounds=bounds,
    )


def _check_speeds(speeds: Any) -> tuple[float, float]:
    low, high = pair(speeds, "speeds", "(lowest, highest)")
    are_numbers = isinstance(low, numbers.Real) and isinstance(high, numbers.Real)
    if not are_numbers or not SPEED_LIMITS[0] <= float(low) <= float(high) <= SPEED_LIMITS[1]:
        raise ValueError(
            f"speeds must be a lowest and a highest factor, from {SPEED_LIMITS[0]:g} to "
            f"{SPEED_LIMITS[1]:g}, not {low!r} and {high!r}; reverse= sets the direction"
        )
    return float(low), float(high)


def _in_trials(bounds: np.ndarray, binned: BinnedSpikes) -> tuple[np.ndarray, np.ndarray]:
    """Each event cut to the trial that holds most of it, and that trial, or no length and -1."""
    if not binned.shared_clock:
        raise ValueError(
            "events need one clock, but each of these trials has a clock of its own: give the "
            "continuous recording, or leave out events= to scan the trials"
        )
    order = np.argsort(bounds[:, 0], kind="stable")
    order = order[bounds[order, 1] > bounds[order, 0]]
    if len(clashes := np.flatnonzero(bounds[order[1:], 0] < bounds[order[:-1], 1] - 1e-9)):
        first, second = order[clashes[0] : clashes[0] + 2]
        raise ValueError(f"events {first} and {second} overlap, so spikes would count twice")
    starts, lengths = binned.trial_starts, np.diff(binned.trial_edges)
    by_time = np.argsort(starts, kind="stable")
    places = starts[by_time].searchsorted([*bounds.T, bounds.mean(axis=1)], "right")
    trials = by_time[(places - 1).clip(0)]
    since = (bounds.T[:, None] - starts[trials]).clip(0, lengths[trials])
    best = (since[1] - since[0]).argmax(axis=0), np.arange(len(bounds))
    trials, (first, stop) = trials[best], since[:, *best] + binned.trial_edges[trials[best]]
    if not (stop > first).any():
        raise ValueError(
            f"no event lies within the data: the events span {bounds.min():.12g} to "
            f"{bounds.max():.12g} s, and the data {starts.min():.12g} to "
            f"{(starts + lengths).max():.12g} s"
        )
    warn_of_events_outside(stop > first)
    return np.column_stack([first, stop]), np.where(stop > first, trials, -1)
