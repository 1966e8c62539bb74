"""The parts of the test of a match, each against an answer found another way."""

import collections

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from asset.core.spike_times import SpikeTimes
from asset.matches.overlaps import is_beaten, overlapping_pairs
from asset.significance import shuffles
from asset.significance.visits import Shuffler

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_an_interval_is_beaten_if_a_better_one_overlaps_it(seed):
    rng = np.random.default_rng(seed)
    bounds, values = np.cumsum(rng.random((20, 2)) * [10, 2], axis=1), rng.random(20)
    meets = (bounds[:, :1] < bounds[:, 1]) & (bounds[:, 1:] > bounds[:, 0])
    expected = (meets & (values > values[:, None])).any(axis=1)
    assert np.array_equal(is_beaten(values, *overlapping_pairs(bounds)), expected)


def test_visits_take_every_order_evenly_and_stay_whole_and_near():
    times = np.array([0.1, 0.11, 0.2, 0.23, 0.3, 0.32, 5.0, 5.01])
    spikes = SpikeTimes(times, np.arange(8, dtype=np.int32), 8, np.array([0.0, 6]))
    shuffler = Shuffler.of(spikes, np.arange(8) // 2, np.full(8, 0.001), 1.0)
    copies, sources = shuffler.copies(1200, np.random.default_rng(0))
    visits, moved = sources.reshape(-1, 4, 2) // 2, (copies.times % 6).reshape(-1, 4, 2)
    assert (visits[..., 0] == visits[..., 1]).all() and (visits[:, 3] == 3).all()
    np.testing.assert_allclose(np.diff(moved), np.array([1, 3, 2, 1])[visits[..., :1]] / 100)
    np.testing.assert_allclose(moved[:, 1:, 0] - moved[:, :-1, 1], [[0.09, 0.07, 4.68]] * 1200)
    orders = collections.Counter(map(tuple, visits[..., 0]))
    assert len(orders) == 6 and stats.chisquare(list(orders.values())).pvalue > 0.01


def test_events_of_unequal_size_get_uniform_pvalues_below_their_own_floor():
    strengths = np.random.default_rng(0).gumbel(np.linspace(0, 20, 20_000), size=(40, 20_000))
    excess, own = shuffles.excesses(strengths), shuffles.own_pvalues(strengths)
    pvalues = shuffles.event_pvalues(excess[0], own, excess[1:][excess[1:] > 0], 39)
    for level in 0.002, 0.02, 0.25:
        count = int((pvalues <= level * shuffles.MARGIN).sum())
        assert stats.binomtest(count, len(pvalues), level).pvalue > 0.01


@given(seeds)
def test_corrections_agree_with_scipy(seed):
    pvalues = np.random.default_rng(seed).random(30) ** 3
    adjusted = shuffles.qvalues(np.append(np.nan, pvalues), 30)
    np.testing.assert_allclose(adjusted, np.append(np.nan, stats.false_discovery_control(pvalues)))


def test_the_number_expected_by_chance_follows_the_decoys_and_their_tail():
    decoys, strengths = np.random.default_rng(0).exponential(size=40 * 1000), np.arange(2.0, 12)
    expected = shuffles.expected_by_chance(strengths, decoys, 40) / shuffles.MARGIN
    assert (np.diff(expected) <= 0).all()
    counts = (decoys >= strengths[:, None]).sum(axis=1)
    assert np.array_equal(expected[counts > 0], (counts[counts > 0] + 1) / 40)
    np.testing.assert_allclose(np.log(expected), np.log(1000) - strengths, atol=1.2)
