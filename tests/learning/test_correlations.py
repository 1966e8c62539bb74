"""Seeds from correlations, where no window shows a sequence."""

import numpy as np
import pytest
import quantities as pq

from asset import simulate
from asset.core.spike_times import SpikeTimes
from asset.learning import correlations
from asset.significance import reversal
from asset.templates.grid import Grid
from tests.planted import assert_found, background, detect, spike_times

PRECISION, WIDTH = 0.012, 24


def crowded(kind, seed):
    noise = background(600, 8, kind, seed, n_neurons=200)
    return simulate.plant_sequence(noise, "loose", repeats=550, rng=seed)


@pytest.mark.parametrize("kind", ["poisson", "cortex", "population_events"])
def test_the_first_seed_has_the_members_and_delays_although_blocks_are_reversed(kind):
    spikes, planted = crowded(kind, 0)
    spikes = spike_times(spikes)
    edges = reversal.block_edges(spikes.trial_edges, 56 * PRECISION)
    coins = np.random.default_rng(0).choice([-1, 1], len(edges) - 1)
    grid = Grid.of(reversal.reversed_blocks(spikes, edges, coins), PRECISION, WIDTH)
    assert correlations.are_of_use(grid, WIDTH)
    seeds = correlations.seeds(grid, WIDTH)
    _, found, true = np.intersect1d(seeds.neurons[0], planted.neurons, return_indices=True)
    assert len(found) >= 20
    assert abs(np.corrcoef(seeds.delays[0, found], planted.delays.magnitude[true])[0, 1]) > 0.9


def test_detect_finds_what_windows_alone_miss(monkeypatch):
    noise = background(900, 5, "bursts", 1, n_neurons=300)
    spikes, planted = simulate.plant_sequence(noise, "loose", repeats=350, rng=1)
    settings = {"bin_size": 24 * pq.ms, "durations": (0.2, 0.23) * pq.s, "max_lag": 1 * pq.s}
    assert_found(detect(spikes, **settings), planted)
    monkeypatch.setattr(correlations, "are_of_use", lambda *_: False)
    assert not detect(spikes, **settings).motifs


def test_neurons_that_are_silent_or_always_fire_alike_give_valid_seeds():
    spikes = spike_times(background(60, 20, n_neurons=30))
    ticks = np.repeat(np.arange(0, 60, 0.01), 20)
    times = np.append(spikes.times, ticks)
    neurons = np.append(spikes.neurons, 30 + np.arange(len(ticks), dtype=np.int32) % 20)
    order = np.argsort(times, kind="stable")
    grid = Grid.of(type(spikes)(times[order], neurons[order], 60, spikes.trial_edges), 0.012, WIDTH)
    with np.errstate(all="raise", under="ignore"):
        seeds = correlations.seeds(grid, WIDTH)
    assert all(len({*row} & {*range(60)}) == seeds.sizes[0] for row in seeds.neurons.tolist())
    assert np.abs(seeds.delays).max() < WIDTH


def test_silent_neurons_are_no_group():
    """At an even rate of the population, the mean correlation is below that of silent neurons."""
    times = np.arange(0, 400.7, 1 / 1200)
    neurons = np.random.default_rng(0).integers(200, size=len(times), dtype=np.int32)
    grid = Grid.of(SpikeTimes(times, neurons, 270, np.array([0, 400.7])), PRECISION, WIDTH)
    assert correlations.are_of_use(grid, WIDTH)
    assert correlations.seeds(grid, WIDTH).neurons.max() < 200
