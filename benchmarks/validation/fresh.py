"""Backgrounds beside those of the package's simulator. None holds a sequence."""

from collections.abc import Callable

import numpy as np
import quantities as pq
from scipy import signal

import asset
from asset import simulate

N_NEURONS = 100
#: In the other two, each neuron has a latency of its own, and so they do hold a sequence.
WITHOUT_ORDER = [kind for kind in simulate.BACKGROUNDS if kind not in ("evoked", "phase_locked")]
Generator = np.random.Generator
Trains = list[np.ndarray]


def poisson_times(hertz: float, seconds: float, generator: Generator) -> np.ndarray:
    return generator.uniform(0, seconds, generator.poisson(hertz * seconds))


def known_trains(kind: str, hertz: float, seconds: float, generator: Generator) -> Trains:
    recording = simulate.background(kind, N_NEURONS, hertz * pq.Hz, seconds * pq.s, rng=generator)
    return [recording[k].magnitude for k in generator.permutation(N_NEURONS)]


def joined(*layers: Trains) -> Trains:
    return [np.concatenate(parts) for parts in zip(*layers, strict=True)]


def _events(
    times: np.ndarray, chances: np.ndarray, lags: Callable[[int], np.ndarray], generator: Generator
) -> Trains:
    """Each neuron joins each event with a chance of its own, at a lag drawn anew."""
    taken = [times[generator.random(len(times)) < chance] for chance in chances]
    return [own + lags(len(own)) for own in taken]


def _groups(
    count: int, hertz: float, spread: float, seconds: float, generator: Generator
) -> Trains:
    def group() -> Trains:
        chances = (generator.random(N_NEURONS) < 0.2) * generator.uniform(0.4, 1, N_NEURONS)
        times = poisson_times(hertz, seconds, generator)
        return _events(times, chances, lambda n: generator.normal(0, spread, n), generator)

    return joined(*(group() for _ in range(count)))


def overlapping_assemblies(seconds: float, generator: Generator) -> Trains:
    """Ten unreliable groups that share neurons, on a rhythm with bursts."""
    groups = _groups(10, 0.7, generator.uniform(0.002, 0.02), seconds, generator)
    return joined(groups, known_trains("rhythm_bursts", 3, seconds, generator))


def latent_factors(seconds: float, generator: Generator) -> Trains:
    """Log rates follow five shared random signals, with time constants of 20 ms to 2 s."""
    step, trains = 0.005, []
    factors = []
    for keep in np.exp(-step / np.geomspace(0.02, 2, 5)):
        noise = generator.normal(size=round(seconds / step) + 2000)
        factors.append(signal.lfilter([(1 - keep**2) ** 0.5], [1, -keep], noise)[2000:])
    for loadings in generator.normal(0, 0.5, (N_NEURONS, 5)):
        counts = generator.poisson(3 * step * np.exp(loadings @ factors))
        steps = np.repeat(np.arange(len(counts)), counts)
        trains.append((steps + generator.random(len(steps))) * step)
    return trains


def network_bursts(seconds: float, generator: Generator) -> Trains:
    """As on an electrode array: all neurons start at once and fade, each with its own gain."""
    times, gains = poisson_times(0.4, seconds, generator), generator.lognormal(1, 0.7, N_NEURONS)
    onsets = [np.repeat(times, generator.poisson(gain, len(times))) for gain in gains]
    bursts = [own + generator.gamma(1.5, 0.06, len(own)) for own in onsets]
    return joined(bursts, known_trains("unequal_rates", 1, seconds, generator))


def oscillators(seconds: float, generator: Generator) -> Trains:
    """Each neuron bursts on a beat of its own, about twice a second, that varies by 12 %."""
    trains = []
    for period in generator.normal(0.5, 0.02, N_NEURONS):
        gaps = generator.normal(period, 0.12 * period, int(3 * seconds) + 9)
        beats = np.cumsum(gaps) - generator.uniform(2, 3) * period
        spikes = np.repeat(beats, generator.poisson(3, len(beats)))
        trains.append(spikes + generator.normal(0, 0.015, len(spikes)))
    return trains


def adapting_bursts(seconds: float, generator: Generator) -> Trains:
    """Bursts whose intervals lengthen, in groups and in up states."""
    events = joined(
        _groups(4, 0.5, 0.003, seconds, generator), known_trains("up_down", 1, seconds, generator)
    )
    lags = np.array([0, 0.003, 0.008, 0.017, 0.033])
    kept = [generator.integers(1, 6, (len(own), 1)) > np.arange(5) for own in events]
    return [(own[:, None] + lags)[keep] for own, keep in zip(events, kept, strict=True)]


def calcium(seconds: float, generator: Generator) -> Trains:
    """Groups, each event seen at the next scan of a microscope at 15 Hz, and at a few more."""
    events = joined(
        _groups(5, 0.3, 0.02, seconds, generator), known_trains("drift", 0.3, seconds, generator)
    )
    trains = []
    for own, offset in zip(events, generator.random(N_NEURONS), strict=True):
        frames = np.ceil(15 * own - offset)[:, None] + np.arange(4)
        is_seen = generator.geometric(0.5, (len(own), 1)) > np.arange(4)
        trains.append((np.unique(frames[is_seen]) + offset) / 15)
    return trains


def coming_and_going(seconds: float, generator: Generator) -> Trains:
    """Each unit is held for a part of the recording only, as when a probe drifts."""
    trains = known_trains("cortex_assemblies", 4, seconds, generator)
    spans = np.sort(generator.uniform(-0.3, 1.3, (N_NEURONS, 2))) * seconds
    return [own[(own > a) & (own < b)] for own, (a, b) in zip(trains, spans, strict=True)]


def synaptic_pairs(seconds: float, generator: Generator) -> Trains:
    """In 30 pairs, one neuron drives the other with a lag of 2 to 4 ms."""
    trains = known_trains("cortex", 4, seconds, generator)
    for k in range(30):
        driven = trains[k][generator.random(len(trains[k])) < 0.3]
        lags = generator.normal(generator.uniform(0.002, 0.004), 0.0005, len(driven))
        trains[30 + k] = np.append(trains[30 + k], driven + lags)
    return trains


def mixture(seconds: float, generator: Generator) -> Trains:
    """Any three of the package's backgrounds that are not in frames, at 2 Hz each."""
    kinds = [kind for kind in WITHOUT_ORDER if kind != "scan_order"]
    chosen = generator.choice(kinds, 3, replace=False)
    return joined(*(known_trains(str(kind), 2, seconds, generator) for kind in chosen))


def staggered_clocks(seconds: float, generator: Generator) -> Trains:
    """Regular neurons at 3 to 12 Hz, a third of them at one rate, that also fire in groups."""
    trains = []
    for hertz in np.where(np.arange(N_NEURONS) % 3, generator.uniform(3, 12, N_NEURONS), 5):
        gaps = generator.gamma(45, 1 / (45 * hertz), int(1.2 * hertz * (seconds + 9)))
        trains.append(np.cumsum(gaps) - generator.uniform(4, 5))
    return joined(trains, _groups(3, 0.3, 0.005, seconds, generator))


def sleep_and_waking(seconds: float, generator: Generator) -> Trains:
    """Each neuron has a rate of its own in each of two states; one has ripples, one a rhythm."""
    switches = np.sort(poisson_times(0.15, seconds, generator))
    ripples = _events(
        poisson_times(1.5, seconds, generator),
        generator.beta(1, 2, N_NEURONS),
        lambda n: generator.laplace(0, 0.015, n),
        generator,
    )
    states = (
        joined(known_trains("cortex", 3, seconds, generator), ripples),
        known_trains("rhythm_bursts", 4, seconds, generator),
    )
    return joined(
        *(
            [own[switches.searchsorted(own) % 2 == k] for own in trains]
            for k, trains in enumerate(states)
        )
    )


def stimulus_tuning(seconds: float, generator: Generator) -> Trains:
    """One of eight stimuli in random order, for 250 ms each; every neuron prefers some."""
    shown, trains = generator.integers(8, size=int(4 * seconds) + 1), []
    for own in known_trains("gamma", 20, seconds, generator):
        tuning = np.exp(2.5 * (np.cos(np.pi / 4 * shown - generator.uniform(0, 2 * np.pi)) - 1))
        trains.append(own[generator.random(len(own)) < tuning[(4 * own).astype(int)]])
    return trains


def two_rhythms(seconds: float, generator: Generator) -> Trains:
    """Two areas, each in step with a rhythm of its own near 8 Hz, so that their lag drifts."""
    trains = []
    for hertz in 7.6, 8.3:
        beats = np.cumsum(generator.normal(1, 0.05, int(2 * hertz * seconds) + 9)) / hertz - 0.5
        for mean in generator.lognormal(-1, 0.6, N_NEURONS // 2):
            trains.append(
                generator.normal(np.repeat(beats, generator.poisson(mean, len(beats))), 0.02)
            )
    return trains


def sorting_errors(seconds: float, generator: Generator) -> Trains:
    """Each of 50 bursting cells is split into two units: first spikes, and those that follow."""
    trains = []
    for own in known_trains("cortex_assemblies", 3, seconds, generator)[: N_NEURONS // 2]:
        own = np.sort(own)
        follows = np.diff(own, prepend=-1) < 0.015
        trains += [own[~follows], own[follows]]
    return trains


FRESH = {
    draw.__name__: draw
    for draw in (
        overlapping_assemblies,
        latent_factors,
        network_bursts,
        oscillators,
        adapting_bursts,
        calcium,
        coming_and_going,
        synaptic_pairs,
        mixture,
        staggered_clocks,
        sleep_and_waking,
        stimulus_tuning,
        two_rhythms,
        sorting_errors,
    )
}


def recording_of(trains: Trains, seconds: float) -> asset.Recording:
    inside = [own[(own >= 0) & (own < seconds)] * pq.s for own in trains]
    return asset.Recording(dict(enumerate(inside)), 0 * pq.s, seconds * pq.s)
