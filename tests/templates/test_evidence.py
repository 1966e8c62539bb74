"""The evidence of spikes and the leans of blocks, against the naive ones."""

from dataclasses import replace

import numpy as np
import pytest

from asset import simulate
from asset.backends.choice import cpu_backend
from asset.significance.leans import leans
from asset.templates.grid import Grid
from asset.templates.rates import spike_weights
from asset.templates.template import UNIT_PACE, Template
from tests import reference
from tests.planted import background, cortex, spike_times

TRIALS = [[0.0, 6], [0, 0.7, 0.75, 4.01, 6]]


def cut_into(spikes, trial_edges):
    return replace(spike_times(spikes), trial_edges=np.array(trial_edges, float))


@pytest.mark.parametrize("trial_edges", TRIALS)
@pytest.mark.parametrize("precision", [0.0015, 0.012, 0.2])
@pytest.mark.parametrize("spikes_per_piece", [1, 37, 10**6])
def test_rates_and_evidence(precision, trial_edges, spikes_per_piece, monkeypatch):
    for module in "rates", "evidence", "grid":
        monkeypatch.setattr(f"asset.templates.{module}.SPIKES_PER_PIECE", spikes_per_piece)
    spikes = cut_into(cortex(6, n_neurons=12, hertz=5), trial_edges)
    times, neurons, edges = spikes.times, spikes.neurons, spikes.trial_edges
    rates = reference.background_rates(times, neurons, edges, precision)
    weights = 1 / (precision * rates)
    np.testing.assert_allclose(spike_weights(spikes, precision), weights)
    for share in 0.05, 0.5:
        chosen = np.flatnonzero(np.random.default_rng(0).random(len(times)) < share)
        np.testing.assert_allclose(spike_weights(spikes, precision, chosen), weights[chosen])

    grid, trials = Grid.of(spikes, precision, 10), spikes.trial_of(times)
    indptr, fired, values, _ = grid.evidence
    dense = np.zeros((grid.evidence.n_bins, 12), int)
    dense[np.repeat(np.arange(len(dense)), np.diff(indptr)), fired] = values
    places = grid.starts[trials] + (times - edges[trials]) / precision
    expected = reference.evidence(places, neurons, precision * rates, dense.shape)
    np.testing.assert_array_equal(dense, expected)
    np.testing.assert_allclose(grid.means, (dense.sum(axis=0) + 1) / (6 / precision + 1))
    np.testing.assert_allclose(grid.times_of(places), times)


def test_a_spike_amid_many_others_is_less_evidence():
    spikes = spike_times(background(20, 1, "population_events"))
    weights = Grid.of(spikes, 0.005, 0).weights * spikes.counts[spikes.neurons]
    near = np.diff(spikes.times.searchsorted([spikes.times - 0.01, spikes.times + 0.01]), axis=0)[0]
    assert np.median(weights[near > 40]) < np.median(weights[near < 5]) / 3


@pytest.mark.parametrize("trial_edges", TRIALS)
@pytest.mark.parametrize("warp", [1.0, 1.3, 2.2])
def test_leans(warp, trial_edges):
    kind = simulate.SequenceKind(10, chance=0.9, repeats=8, reversed_share=0.25)
    spikes, planted = simulate.plant_sequence(cortex(6, n_neurons=15, hertz=4), kind, rng=0)
    spikes, precision = cut_into(spikes, trial_edges), 0.006
    delays = np.rint(planted.delays.magnitude / precision).astype(np.int32)
    template = Template(np.array(planted.neurons, np.int32), delays, warp, 250)
    edges = reference.block_edges(spikes.trial_edges, 0.34)
    free = np.random.default_rng(0).random(len(spikes.times)) < 0.9

    grid = Grid.of(spikes, precision, 24)
    found = leans(cpu_backend().score_templates, grid, free, edges, template, 8)
    plain = template.neurons, delays - delays[-1] // 2, template.paces() / UNIT_PACE
    arguments = spikes.times, spikes.neurons, spikes.trial_edges, edges, precision, plain, 8, free
    np.testing.assert_allclose(found, reference.leans(*arguments))
    assert set(np.sign(found)) == {-1, 0, 1}
