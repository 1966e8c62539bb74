"""Blocks, their reversal and the sign-flip p-value, against the naive ones."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asset.core.spike_times import SpikeTimes
from asset.significance import reversal
from tests import reference

EDGES = np.array([0, 0.5, 1, 1.25, 3, 4])
LEANS = st.integers(-60, 60).map(lambda value: value / 4)


def spikes_at(times):
    """Each spike has a neuron of its own, by which it can be followed."""
    return SpikeTimes(
        np.array(times), np.arange(len(times), dtype=np.int32), len(times), EDGES[::5]
    )


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=6), st.floats(0.01, 5))
def test_blocks_fill_each_trial_evenly(milliseconds, length):
    trial_edges = np.cumsum([0, *milliseconds]) / 1000
    edges = reversal.block_edges(trial_edges, length)
    np.testing.assert_allclose(edges, reference.block_edges(trial_edges, length))
    assert set(trial_edges) <= set(edges)


@pytest.mark.parametrize("n_spikes", [0, 3, 200])
def test_reversal_under_every_choice_of_coins(n_spikes):
    spikes = spikes_at(np.sort(np.random.default_rng(0).uniform(0, 4, n_spikes)))
    for coins in map(np.array, itertools.product([-1, 1], repeat=5)):
        expected = reference.reverse_blocks(spikes.times, EDGES, coins)
        hidden = reversal.reversed_blocks(spikes, EDGES, coins)
        assert hidden.neurons.tolist() == np.argsort(expected).tolist()
        np.testing.assert_allclose(hidden.times, np.sort(expected))
        back = reversal.reversed_blocks(hidden, EDGES, coins)
        np.testing.assert_allclose(back.times, spikes.times)
        np.testing.assert_array_equal(back.neurons, spikes.neurons)


@given(st.lists(st.integers(1, 90), min_size=1, max_size=4), st.floats(0.01, 1), st.integers(0, 99))
def test_reversal_keeps_frames_on_their_lattice(n_frames, length, seed):
    rng, frame, trial_edges = np.random.default_rng(seed), 1 / 30, np.cumsum([0, *n_frames])
    frames = np.flatnonzero(rng.random(trial_edges[-1]) < 0.6)
    neurons = np.arange(len(frames), dtype=np.int32)
    spikes = SpikeTimes(frames * frame, neurons, len(frames), trial_edges * frame, frame)
    edges = reversal.block_edges(spikes.trial_edges, length, frame)
    np.testing.assert_allclose(edges / frame, np.rint(edges / frame), atol=2e-3)
    coins = rng.choice([-1, 1], len(edges) - 1)
    expected = frames.copy()
    for (first, stop), coin in zip(itertools.pairwise(np.rint(edges / frame)), coins, strict=True):
        if coin < 0:
            is_inside = (frames >= first) & (frames < stop)
            expected[is_inside] = first + stop - 1 - frames[is_inside]
    hidden = reversal.reversed_blocks(spikes, edges, coins)
    np.testing.assert_allclose(hidden.times / frame, expected[hidden.neurons], atol=1e-9)


def test_a_spike_on_an_edge_stays_in_its_block():
    hidden = reversal.reversed_blocks(spikes_at(EDGES[:-1]), EDGES, np.full(5, -1))
    np.testing.assert_allclose(hidden.times, EDGES[1:])
    assert (hidden.times < EDGES[1:]).all()


def test_chosen_blocks_become_trials():
    spikes = spikes_at([0.1, 0.5, 0.9, 1.0, 1.3, 2.9, 3.0])
    part = reversal.only_blocks(spikes, EDGES, np.arange(5) % 2 == 1)
    assert part.trial_edges.tolist() == [0, 0.5, 2.25]
    assert part.neurons.tolist() == [1, 2, 4, 5]
    np.testing.assert_allclose(part.times, [0, 0.4, 0.55, 2.15])


@pytest.mark.parametrize(
    ("memory", "expected"),
    [(0, [1, 2, 4, 8, -8]), (0.5, [3, 4]), (1, [3, 4]), (1.5, [7]), (2.5, [7])],
)
def test_blocks_within_the_memory_are_pooled(memory, expected):
    leans = np.array([1.0, 2, 0, 4, 0, 0, 8, -8])
    assert reversal.pooled(leans, np.arange(9), memory).tolist() == expected
    assert reversal.pooled(0 * leans, np.arange(9), memory).tolist() == []


@given(st.lists(LEANS, max_size=12))
def test_the_pvalue_is_the_share_of_all_signs(leans):
    expected = reference.sign_flip_by_enumeration(leans)
    assert reference.sign_flip_pvalue(leans) == expected
    assert reversal.sign_flip_pvalue(np.array(leans, float)) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "mean"), [(100, 0), (100, 2), (520, 0.2)])
def test_many_leans(count, mean):
    leans = np.random.default_rng(0).normal(mean, 1, count)
    expected = reference.sign_flip_pvalue(leans)
    assert reversal.sign_flip_pvalue(leans) == pytest.approx(expected, rel=1e-9, abs=0)


def test_no_level_is_reached_more_often_than_it_says():
    sizes = np.random.default_rng(0).exponential(size=10)
    signs = itertools.product([-1, 1], repeat=10)
    pvalues = np.sort([reversal.sign_flip_pvalue(sizes * each) for each in signs])
    assert (pvalues >= np.arange(1, 1025) / 1024 - 1e-12).all()
    assert pvalues[0] == 1 / 1024
