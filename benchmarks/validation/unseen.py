"""Backgrounds without a sequence on which the method was never tuned.

A method that is changed because of one of these moves it to ``fresh.py``.
"""

import numpy as np

from benchmarks.validation.fresh import (
    N_NEURONS,
    Generator,
    Trains,
    joined,
    known_trains,
    poisson_times,
)


def transients(seconds: float, generator: Generator) -> Trains:
    """Six stimuli at random times. All neurons that like one answer at once, and then adapt."""
    times = poisson_times(1.5, seconds, generator)
    shown, answers = generator.integers(6, size=len(times)), []
    for means in generator.gamma(0.4, 4, (N_NEURONS, 6)):
        own = np.repeat(times, generator.poisson(means[shown]))
        is_late = generator.random(len(own)) < 0.4
        answers.append(own + generator.exponential(np.where(is_late, 0.2, 0.015)))
    return joined(answers, known_trains("bursts", 2, seconds, generator))


def diffusing_bump(seconds: float, generator: Generator) -> Trains:
    """Neurons are tuned to an angle that takes a random walk, by 3 radians in a second."""
    step = 0.002
    angles = np.cumsum(generator.normal(0, 3 * step**0.5, round(seconds / step)))
    trains = []
    for preferred in generator.uniform(0, 2 * np.pi, N_NEURONS):
        rates = 0.5 + 20 * np.exp(6 * (np.cos(angles - preferred) - 1))
        steps = np.repeat(np.arange(len(rates)), generator.poisson(rates * step))
        trains.append((steps + generator.random(len(steps))) * step)
    return trains


def chewing(seconds: float, generator: Generator) -> Trains:
    """Bouts of an artefact at about 6 Hz, which each unit picks up with a chance of its own."""
    starts = poisson_times(0.15, seconds, generator)
    bites = (
        starts[:, None] + np.cumsum(generator.normal(1 / 6, 0.01, (len(starts), 15)), 1)
    ).ravel()
    picked = [bites[generator.random(len(bites)) < p] for p in generator.beta(1, 2, N_NEURONS)]
    artefacts = [generator.normal(own, 0.001) for own in picked]
    return joined(artefacts, known_trains("cortex", 3, seconds, generator))


def crosstalk(seconds: float, generator: Generator) -> Trains:
    """Units on a probe's line take up spikes of their neighbours, within a millisecond."""
    own, trains = known_trains("cortex_assemblies", 3, seconds, generator), []
    for k in range(N_NEURONS):
        near = np.concatenate(own[max(k - 2, 0) : k] + own[k + 1 : k + 3])
        taken = near[generator.random(len(near)) < 0.15]
        trains.append(np.append(own[k], generator.normal(taken, 0.0005)))
    return trains


def rebounds(seconds: float, generator: Generator) -> Trains:
    """Pulses silence all neurons for 80 ms. They rebound together, by unequal strengths."""
    pulses, trains = np.sort(poisson_times(1, seconds, generator)), []
    for own in known_trains("unequal_rates", 6, seconds, generator):
        since = own - np.append(-np.inf, pulses)[pulses.searchsorted(own)]
        after = np.repeat(pulses, generator.poisson(generator.gamma(1, 0.8), len(pulses)))
        trains.append(
            np.append(own[since > 0.08], generator.gamma(2, 0.012, len(after)) + after + 0.08)
        )
    return trains


UNSEEN = {
    draw.__name__: draw for draw in (transients, diffusing_bump, chewing, crosstalk, rebounds)
}
