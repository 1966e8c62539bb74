"""Sequences that no rigid template describes, and structure that is no sequence."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import quantities as pq

import asset
from asset import simulate

Generator = np.random.Generator


class Truth(NamedTuple):
    onsets: pq.Quantity
    stops: pq.Quantity
    neurons: list[int]


Case = tuple[asset.Recording, list[Any]]


def _slots(count: int, seconds: float, length: float, generator: Generator) -> np.ndarray:
    return np.arange(count) * seconds / count + generator.random(count) * (seconds / count - length)


def _fired(
    due: np.ndarray, jitter: Any, generator: Generator, each: float = 1, chance: float = 0.8
) -> list[np.ndarray]:
    """The spikes of each neuron (rows) about the times at which it is due, unless they are NaN."""
    counts = (generator.random(due.shape) < chance) * (1 + generator.poisson(each - 1, due.shape))
    rows = zip(due, counts * np.isfinite(due), np.broadcast_to(jitter, len(due)), strict=True)
    return [generator.normal(np.repeat(own, count), spread) for own, count, spread in rows]


def _laid(
    added: list[np.ndarray], seconds: float, generator: Generator, hertz: float = 2
) -> asset.Recording:
    """The first of 100 neurons with bursts and up states also fire these spikes."""
    noise = simulate.background("cortex", 100, hertz * pq.Hz, seconds * pq.s, rng=generator)
    trains = {key: train.magnitude for key, train in noise.items()}
    for key, times in enumerate(added):
        trains[key] = np.append(trains[key], times[(times >= 0) & (times < seconds)])
    return asset.Recording({k: t * pq.s for k, t in trains.items()}, 0 * pq.s, seconds * pq.s)


def _truth(due: np.ndarray) -> Truth:
    members = np.flatnonzero(np.isfinite(due).any(axis=1)).tolist()
    return Truth(np.nanmin(due, axis=0) * pq.s, np.nanmax(due, axis=0) * pq.s, members)


def _case(
    due: np.ndarray, seconds: float, generator: Generator, jitter: Any, each: int = 1
) -> Case:
    return _laid(_fired(due, jitter, generator, each), seconds, generator), [_truth(due)]


def fragments(generator: Generator) -> Case:
    """120 times, 30 to 50 % of 60 members that are 8 ms apart."""
    sizes = generator.integers(18, 31, 120)
    places = np.arange(60)[:, None] - generator.integers(0, 61 - sizes)
    due = _slots(120, 180, 0.4, generator) + 0.008 * places
    return _case(np.where((places >= 0) & (places < sizes), due, np.nan), 180, generator, 0.005)


def pauses(generator: Generator) -> Case:
    """30 laps of 40 members in about 3 s, at a changing speed and with one stop of up to 3 s."""
    knots, levels = np.linspace(0, 39, 4), generator.uniform(-1, 1, (30, 4))
    steps = 0.075 * 1.6 ** np.array([np.interp(np.arange(40), knots, each) for each in levels]).T
    steps[generator.integers(5, 35, 30), np.arange(30)] += generator.uniform(0, 3, 30)
    return _case(_slots(30, 450, 9, generator) + np.cumsum(steps, axis=0), 450, generator, 0.08, 4)


def widening(generator: Generator) -> Case:
    """35 times, 40 members with delays from 0.2 to 8 s and a jitter of 15 % of the delay."""
    delays = np.geomspace(0.2, 8, 40)
    return _case(_slots(35, 700, 11, generator) + delays[:, None], 700, generator, 0.15 * delays, 3)


def turnover(generator: Generator) -> Case:
    """90 times, 25 places in 200 ms, each of which passes once to another cell."""
    due = _slots(90, 180, 0.4, generator) + np.linspace(0, 0.2, 25)[:, None]
    is_early = np.arange(90) < generator.integers(15, 75, (25, 1))
    due = np.vstack([np.where(is_early, due, np.nan), np.where(is_early, np.nan, due)])
    return _case(due, 180, generator, 0.005)


def few(generator: Generator) -> Case:
    """5 times, 50 members that are 8 ms apart, with a jitter of 8 ms."""
    due = _slots(5, 60, 0.6, generator) + 0.008 * np.arange(50)[:, None]
    return _case(due, 60, generator, 0.008)


def burst_onsets(generator: Generator) -> Case:
    """60 times, 40 members begin within 100 ms to burst, and fade over 250 ms."""
    due = _slots(60, 300, 2, generator) + np.linspace(0, 0.1, 40)[:, None]
    bursts = [
        np.append(own, np.repeat(own, 12) + generator.exponential(0.25, 12 * len(own)))
        for own in _fired(due, 0.003, generator)
    ]
    return _laid(bursts, 300, generator, 0.5), [_truth(due)]


def fast_inside_slow(generator: Generator) -> Case:
    """The jittered kind, twice inside each of 20 of the slow kind, in the same neurons."""
    noise = _laid([], 160, generator, 1)
    spikes, slow = simulate.plant_sequence(noise, "slow", repeats=20, rng=generator)
    onsets = slow.onsets.magnitude[:, None] + [0.3, 1.1] + 0.2 * generator.random((20, 2))
    where = {"onsets": onsets * pq.s, "neurons": generator.permutation(slow.neurons).tolist()}
    spikes, fast = simulate.plant_sequence(spikes, rng=generator, **where)
    return spikes, [slow, fast]


def two_arms(generator: Generator) -> Case:
    """20 times each, two sequences of 20 members in 200 ms that share their first 14."""
    due = _slots(40, 80, 0.6, generator) + np.linspace(0, 0.2, 20)[np.r_[:20, 14:20], None]
    due[20:, ::2] = due[14:20, 1::2] = np.nan
    spikes = _laid(_fired(due, 0.005, generator), 80, generator)
    return spikes, [_truth(due[:, ::2]), _truth(due[:, 1::2])]


def _lag(seconds: float, generator: Generator, jitter: float, each: int) -> asset.Recording:
    times = generator.uniform(0, seconds, int(seconds))
    due = times + 0.03 * (np.arange(30)[:, None] >= generator.integers(8, 23))
    return _laid(_fired(due, jitter, generator, each), seconds, generator)


def lagging_group(seconds: float, generator: Generator) -> asset.Recording:
    """Two groups, 30 ms apart."""
    return _lag(seconds, generator, 0.004, 1)


def overlapping_lag(seconds: float, generator: Generator) -> asset.Recording:
    """The same, with a jitter of half of the lag."""
    return _lag(seconds, generator, 0.015, 2)


def _fading(times: np.ndarray, decays: np.ndarray, each: float, generator: Generator) -> list:
    own = [np.repeat(times, generator.poisson(each, len(times))) for _ in decays]
    return [t + generator.exponential(decay, len(t)) for t, decay in zip(own, decays, strict=True)]


def unequal_decays(seconds: float, generator: Generator) -> asset.Recording:
    """60 neurons start and peak together, and fade over 10 to 400 ms."""
    times = generator.uniform(0, seconds, int(seconds))
    return _laid(_fading(times, np.geomspace(0.01, 0.4, 60), 1.5, generator), seconds, generator)


def calcium_tails(seconds: float, generator: Generator) -> asset.Recording:
    """Four assemblies with tails of unequal length, at 30 frames a second."""
    added = []
    for times in generator.uniform(0, seconds, (4, int(seconds / 3))):
        added += _fading(times, generator.uniform(0.03, 0.4, 20), 3, generator)
    spikes = _laid(added, seconds, generator, 0.5)
    return asset.Recording(
        {k: np.unique(30 * t.magnitude // 1) / 30 * pq.s for k, t in spikes.items()}
    )


SEQUENCES: dict[str, Callable[[Generator], Case]] = {
    draw.__name__: draw
    for draw in (
        fragments,
        pauses,
        widening,
        turnover,
        few,
        burst_onsets,
        fast_inside_slow,
        two_arms,
    )
}
#: These look different backwards, so only the test of three steps keeps them out.
IRREVERSIBLE = {
    draw.__name__: draw for draw in (lagging_group, overlapping_lag, unequal_decays, calcium_tails)
}
