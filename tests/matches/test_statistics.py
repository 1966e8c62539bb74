"""The parts of the test of a match, each against an answer found another way."""

import collections
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from asset.core.spike_times import SpikeTimes
from asset.matches.bursts import burst_reaches, first_spikes
from asset.matches.overlaps import is_beaten, overlapping_pairs
from asset.significance import shuffles
from asset.significance.bump import Bump, Train
from asset.significance.surges import gaps_of, surges_of
from asset.significance.visits import Shuffler

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_an_interval_is_beaten_if_a_better_one_overlaps_it(seed):
    rng = np.random.default_rng(seed)
    bounds, values = np.cumsum(rng.random((20, 2)) * [10, 2], axis=1), rng.random(20)
    meets = (bounds[:, :1] < bounds[:, 1]) & (bounds[:, 1:] > bounds[:, 0])
    expected = (meets & (values > values[:, None])).any(axis=1)
    assert np.array_equal(is_beaten(values, *overlapping_pairs(bounds)), expected)


def in_one_trial(times, neurons, length):
    order, count = np.argsort(times), int(neurons.max()) + 1
    return SpikeTimes(times[order], neurons[order].astype(np.int32), count, np.array([0.0, length]))


def train_of(spikes):
    return Train(spikes.neurons, gaps_of(spikes), np.zeros(len(spikes.times), np.uint8))


def small_bump(ratios, presence, lifetime):
    presences, priors = np.full(2, presence, np.float32), np.full(8, 1 / 8, np.float32)
    return Bump(ratios.astype(np.float32), priors, presences, lifetime)


def test_the_bump_gains_and_is_drawn_as_a_sum_over_all_its_histories_says():
    rng, times = np.random.default_rng(0), np.array([0.1, 0.12, 0.13])
    bump, spikes = (
        small_bump(rng.gamma(0.5, 3, (3, 8)), 0.6, 0.03),
        in_one_trial(times, np.arange(3), 1),
    )
    ratios, priors = np.column_stack([bump.ratios, np.ones(3)]), np.append(0.6 * bump.priors, 0.4)
    stays, total, alone = np.exp(-np.diff(times) / 0.03), 0.0, 0.0
    for places in itertools.product(range(9), repeat=3):
        for kept in itertools.product([False, True], repeat=2):
            chance = priors[places[0]] * ratios[range(3), places].prod()
            for stay, is_kept, here, last in zip(stays, kept, places[1:], places, strict=False):
                chance *= stay * (here == last) if is_kept else (1 - stay) * priors[here]
            total += chance
            alone += chance * (places[1] == 8 or not any(kept))
    assert np.isclose(bump.gains(train_of(spikes)).sum(), np.log(total), atol=1e-5)
    _, in_visit = Shuffler.of(spikes, train_of(spikes), bump, [1.0]).copies(4000, 0, rng)
    count = int((~in_visit.reshape(-1, 3).any(axis=1)).sum())
    assert stats.binomtest(count, 4000, alone / total).pvalue > 0.01


def test_visits_take_every_order_evenly_and_stay_whole_and_near():
    times = np.array([0.1, 0.101, 0.2, 0.203, 0.3, 0.302, 5.0, 5.001])
    spikes = in_one_trial(times, np.arange(8), 6)
    bump = small_bump(np.eye(8)[np.arange(8) // 2] * 8, 1, 1e6)
    shuffler = Shuffler.of(spikes, train_of(spikes), bump, [1.0])
    copies, in_visit = shuffler.copies(1200, 0, np.random.default_rng(0))
    visits, moved = copies.neurons.reshape(-1, 4, 2) // 2, (copies.times % 6).reshape(-1, 4, 2)
    assert in_visit.all() and (visits[..., 0] == visits[..., 1]).all() and (visits[:, 3] == 3).all()
    np.testing.assert_allclose(np.diff(moved), np.array([1, 3, 2, 1])[visits[..., :1]] / 1000)
    np.testing.assert_allclose(moved[:, 1:, 0] - moved[:, :-1, 1], [[0.099, 0.097, 4.698]] * 1200)
    orders = collections.Counter(map(tuple, visits[..., 0]))
    assert len(orders) == 6 and stats.chisquare(list(orders.values())).pvalue > 0.01


def test_the_fitted_bump_has_assemblies_only_if_the_spikes_do():
    rng, times = np.random.default_rng(0), np.sort(np.random.default_rng(1).uniform(0, 20, 4000))
    fields = [np.exp(-0.5 * ((np.arange(32)[:, None] - np.arange(32)) / w) ** 2) for w in (1, 6)]
    renewals = np.cumsum(rng.exponential(0.03, 1000))
    places = rng.integers(32, size=1001)[renewals.searchsorted(times)]
    tuned = np.rint(rng.normal(places, 1)).clip(0, 31)
    trains = [train_of(in_one_trial(times, each, 20)) for each in (tuned, rng.permutation(tuned))]
    bump, none = (Bump.fitted(train, fields, 1.0) for train in trains)
    assert 0.02 < bump.lifetime < 0.045 and bump.presences[0] >= 0.9
    assert bump.gains(trains[0]).sum() > 2000 and none.gains(trains[1]).sum() < 5


def test_a_surge_is_where_the_rate_is_raised():
    times = np.sort(np.r_[np.arange(0, 10, 0.1), np.arange(4.005, 4.3, 0.01)])
    in_surge = surges_of(np.diff(times, prepend=-np.inf), 10)
    assert np.array_equal(in_surge, (times > 3.99) & (times < 4.31))


def test_bursts_are_cut_to_their_first_spikes_and_a_poisson_train_is_left():
    rng = np.random.default_rng(0)
    steady, bursts = rng.uniform(0, 500, 2000), np.arange(0.5, 500)[:, None] + [0, 0.004, 0.009]
    spikes = in_one_trial(np.append(steady, bursts), np.repeat([0, 1], [2000, 1500]), 500)
    left = first_spikes(spikes, burst_reaches(spikes, spikes.counts / 500))
    assert left.counts[0] >= 1980 and np.array_equal(left.times[left.neurons == 1], bursts[:, 0])


def test_events_of_unequal_size_get_uniform_pvalues_below_their_own_floor():
    strengths = np.random.default_rng(0).gumbel(np.linspace(0, 20, 20_000), size=(40, 20_000))
    excess, own = shuffles.excesses(strengths), shuffles.own_pvalues(strengths)
    pvalues = shuffles.event_pvalues(excess[0], own, excess[1:][excess[1:] > 0], 39)
    for level in 0.002, 0.02, 0.25:
        count = int((pvalues <= level).sum())
        assert stats.binomtest(count, len(pvalues), level).pvalue > 0.01


@given(seeds)
def test_corrections_agree_with_scipy(seed):
    pvalues = np.random.default_rng(seed).random(30) ** 3
    adjusted = shuffles.qvalues(np.append(np.nan, pvalues), 30)
    np.testing.assert_allclose(adjusted, np.append(np.nan, stats.false_discovery_control(pvalues)))


def test_the_number_expected_by_chance_follows_the_decoys_and_their_tail():
    decoys, strengths = np.random.default_rng(0).exponential(size=40 * 1000), np.arange(2.0, 12)
    expected = shuffles.expected_by_chance(strengths, decoys, 40)
    assert (np.diff(expected) <= 0).all()
    counts = (decoys >= strengths[:, None]).sum(axis=1)
    assert np.array_equal(expected[counts > 0], (counts[counts > 0] + 1) / 40)
    np.testing.assert_allclose(np.log(expected), np.log(1000) - strengths, atol=1.2)
