"""Spike trains without a sequence."""

from typing import Any

import numpy as np
import quantities as pq

from asset.core.checks import whole_number
from asset.core.memory import require_memory
from asset.simulate.models import MODELS, draw_spikes
from asset.spikes import units
from asset.spikes.recording import Recording, of_drawn_trains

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
    """Spike trains in which nothing is planted.

    None holds a sequence but ``'phase_locked'`` and ``'evoked'``, whose neurons peak in an order.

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
        ``'cortex'``
            Unequal rates, bursts of 1.5 spikes on average, and up and down states.
        ``'cortex_assemblies'``
            The same, with six groups of 15 neurons that each fire within 20 ms once a second.
        ``'sharp_onsets'``
            Once a second, 60 % of the neurons fire in an event that starts at once and dies away
            over 30 ms.
        ``'scan_order'``
            Those six groups as a scanning microscope sees them: in frames of 1/30 s, with a fixed
            time within the frame for each neuron.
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
