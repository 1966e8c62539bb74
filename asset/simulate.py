"""Spike trains without a sequence, and sequences to plant in them."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import quantities as pq

from asset.core.checks import probability, whole_number
from asset.core.ids import plain_ids
from asset.core.memory import require_memory
from asset.spikes import units
from asset.spikes.models import MODELS, draw_spikes
from asset.spikes.recording import Recording, of_drawn_trains

__all__ = ["BACKGROUNDS", "Planted", "background", "plant"]

#: The kinds that :func:`background` makes.
BACKGROUNDS = tuple(MODELS)


def background(
    kind: str = "poisson",
    n_neurons: int = 100,
    rate: pq.Quantity = 15 * pq.Hz,
    duration: pq.Quantity = 1 * pq.s,
    *,
    rng: Any = None,
) -> Recording:
    """Spike trains that hold no sequence.

    Parameters
    ----------
    kind : str
        One of ``BACKGROUNDS``:

        ``'poisson'``
            Independent Poisson trains.
        ``'unequal_rates'``
            Rates spread log-normally, about ninefold from the 5th to the 95th percentile.
        ``'gamma'``, ``'pacemakers'``
            Regular firing: intervals with a coefficient of variation of 0.45, and of 0.1.
        ``'bursts'``
            Bursts of 3 spikes on average, 3 to 7 ms apart.
        ``'rate_steps'``
            Once a second, all rates are six times higher for 100 ms.
        ``'rhythm'``, ``'fast_rhythm'``, ``'rhythm_bursts'``
            All rates swing between zero and twice their mean: at 8 Hz, at 40 Hz, and at 8 Hz
            with bursts.
        ``'phase_locked'``
            The 8 Hz rhythm, with a phase of its own for each neuron.
        ``'up_down'``
            All neurons switch together between firing and near silence, for 200 ms on average.
        ``'drift'``
            Each rate waxes and wanes by itself, over 1 to 10 s.
        ``'evoked'``
            Twice a second each neuron answers a stimulus, with a latency of its own up to 200 ms
            and a response 100 ms wide.
        ``'synchrony'``, ``'synchrony_bursts'``
            Seven groups of five neurons each fire together three times a second, in no order;
            the second kind in bursts.
        ``'loose_synchrony'``
            Four groups of 20 neurons each fire within 10 ms three times a second, in no order.
        ``'population_events'``
            Twice a second, 60 % of the neurons fire within 10 ms.
        ``'duplicates'``
            Bursts, with a fifth of the units being copies of others, as after faulty sorting.
    n_neurons : int
        The neurons get the ids 0, 1, 2 and so on.
    rate : Quantity
        The mean firing rate: one for all neurons, or one for each. Synchronous spikes come on top.
    duration : Quantity
        The recording runs from 0 to this time.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same spikes.

    Examples
    --------
    >>> import quantities as pq
    >>> from asset import simulate
    >>> len(simulate.background("bursts", 20, 5 * pq.Hz, 10 * pq.s, rng=0))
    20
    """
    if kind not in MODELS:
        raise ValueError(f"kind must be one of {', '.join(MODELS)}, not {kind!r}")
    n_neurons = whole_number(n_neurons, "n_neurons", 1)
    length = units.duration(duration, "duration")
    if (
        not isinstance(rate, pq.Quantity)
        or rate.simplified.dimensionality != (1 / pq.s).dimensionality
    ):
        raise ValueError(f"rate must have a unit such as quantities.Hz, but is {rate!r}")
    hertz = np.asarray(rate.simplified, float)
    if hertz.shape not in ((), (n_neurons,)) or not (np.isfinite(hertz) & (hertz >= 0)).all():
        raise ValueError(f"rate must be one rate or {n_neurons}, each finite and not negative")
    rates = np.broadcast_to(hertz, n_neurons)
    require_memory((int(rates.sum() * length),), np.float64, "the array of spikes")
    trains = draw_spikes(MODELS[kind], rates, length, np.random.default_rng(rng))
    return of_drawn_trains(trains, length)


@dataclass(frozen=True, eq=False)
class Planted:
    """The truth about a planted sequence."""

    #: When each repeat starts, in ascending order.
    onsets: pq.Quantity
    #: The ids in firing order.
    neurons: list[Hashable]
    #: When each of ``neurons`` fires after the onset.
    delays: pq.Quantity


def _random_onsets(
    intervals: np.ndarray, span: float, repeats: int, generator: np.random.Generator
) -> np.ndarray:
    """One onset in each of ``repeats`` random slots, which leave a span free between repeats."""
    slots = np.floor(np.diff(intervals)[:, 0] / (3 * span)).astype(np.int64)
    if slots.sum() < repeats:
        raise ValueError(f"{repeats} repeats do not fit: there is room for {slots.sum()}")
    chosen = np.sort(generator.choice(slots.sum(), repeats, replace=False))
    trial = np.searchsorted(np.cumsum(slots), chosen, side="right")
    slot = chosen - (np.cumsum(slots) - slots)[trial]
    return np.sort(intervals[trial, 0] + span * (3 * slot + 0.5 + generator.random(repeats)))


def plant(
    spikes: Mapping[Any, pq.Quantity] | Sequence[pq.Quantity],
    n_links: int = 7,
    link_size: int = 5,
    repeats: int = 2,
    *,
    link_interval: pq.Quantity = 5 * pq.ms,
    jitter: pq.Quantity = 0 * pq.ms,
    drop: float = 0.0,
    onsets: pq.Quantity | None = None,
    neurons: Sequence[Hashable] | None = None,
    rng: Any = None,
) -> tuple[Recording, Planted]:
    """Add the spikes of a repeating sequence to a copy of a recording.

    Parameters
    ----------
    spikes : Recording, mapping or list of trains
        The background. Where it has trials, each repeat lies inside one. The trains of a list get
        the ids 0, 1, 2 and so on.
    n_links, link_size : int
        The sequence is ``n_links`` synchronous events, each of ``link_size`` neurons.
    repeats : int
        How often it occurs, at random times that do not overlap.
    link_interval : Quantity
        The time from one link to the next.
    jitter : Quantity
        Each planted spike moves by a random time up to this, either way.
    drop : float
        The chance that a planted spike is left out.
    onsets : Quantity, optional
        The times of the repeats, in place of ``repeats`` random ones.
    neurons : sequence, optional
        ``n_links * link_size`` ids in firing order. By default they are drawn at random.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same spikes.

    Returns
    -------
    recording : Recording
    planted : Planted

    Examples
    --------
    >>> from asset import simulate
    >>> recording, planted = simulate.plant(simulate.background(rng=0), repeats=3, rng=1)
    >>> len(planted.onsets), len(planted.neurons)
    (3, 35)
    """
    if isinstance(spikes, tuple):  # detect takes one for (times, ids)
        raise TypeError("spikes must not be a tuple: Recording.from_arrays takes times and ids")
    by_id = spikes if isinstance(spikes, Mapping) else dict(enumerate(spikes))
    recording = by_id if isinstance(by_id, Recording) else Recording(by_id)
    generator = np.random.default_rng(rng)
    size = whole_number(n_links, "n_links", 1) * whole_number(link_size, "link_size", 1)
    step, spread = units.duration(link_interval, "link_interval"), units.seconds(jitter, "jitter")
    drop = probability(drop, "drop")
    if spread < 0:
        raise ValueError(f"jitter must not be negative, but is {jitter}")
    ids = list(recording)
    if size > len(ids) and neurons is None:
        raise ValueError(f"{n_links} links of {link_size} need {size} neurons, not {len(ids)}")
    if neurons is None:
        neurons = [ids[k] for k in generator.choice(len(ids), size, replace=False)]
    if len(neurons) != size or not set(neurons) <= set(ids):
        raise ValueError(f"neurons must be {size} ids of the recording")
    window = np.array([[recording.t_start.item(), recording.t_stop.item()]])
    intervals = window if recording.trials is None else recording.trials.magnitude
    delays = np.arange(size) // link_size * step
    if onsets is None:
        span = max(n_links * step, 2 * spread) + 2 * spread
        starts = _random_onsets(intervals, span, whole_number(repeats, "repeats", 0), generator)
    else:
        starts = np.sort(units.seconds_array(onsets, "onsets").ravel())
        if len(starts) and (starts[0] < window[0, 0] or starts[-1] + delays[-1] >= window[0, 1]):
            raise ValueError("the repeats at these onsets do not lie inside the recording")
    times = delays[:, None] + starts + generator.uniform(-spread, spread, (size, len(starts)))
    kept = generator.random(times.shape) >= drop
    kept &= (times >= window[0, 0]) & (times < window[0, 1])
    trains = {key: recording[key] for key in neurons}
    for key, added, keep in zip(neurons, times, kept, strict=True):
        own = trains[key].magnitude.astype(float) / units.per_second(trains[key], "times")
        trains[key] = pq.Quantity(np.concatenate([own, added[keep]]), pq.s)
    planted = copy.copy(recording)  # keeps the window as stated or unstated, and the trials
    planted._trains = recording._trains | Recording(trains)._trains
    return planted, Planted(starts * pq.s, plain_ids(neurons), delays * pq.s)
