"""Occurrences against conditions, events and behaviour."""

import numpy as np
import pytest
import quantities as pq
from scipy import stats

import asset
from asset.inference.behaviour import locking_pvalue
from asset.inference.selectivity import rates_pvalue
from benchmarks.comparing import QUICK, Session


@pytest.fixture(scope="module")
def in_trials():
    """Every other of 16 trials of 6 s, each with its own clock, has four occurrences."""
    generator = np.random.default_rng(0)
    sessions = [Session("poisson", count=4, chance=0.7 * (k % 2)) for k in range(16)]
    trials = [[train * pq.s for train in each.trains(generator)] for each in sessions]
    return asset.detect(trials, rng=0, **QUICK)


def test_count_tells_whether_a_motif_is_selective(in_trials):
    assert (in_trials.count(labels=["blank", "tone"] * 8).pvalue < 1e-4).all()
    assert (in_trials.count(labels=["early"] * 8 + ["late"] * 8).pvalue > 0.5).all()
    assert in_trials.count([[0, 4], [2, 6]] * pq.s).pvalue.isna().all()
    assert "pvalue" not in in_trials.count()


def test_rates_are_tested_like_a_binomial_but_allow_for_bouts():
    even = np.ones((2, 10))
    exact = stats.binomtest(20, 60).pvalue
    assert rates_pvalue(even * [[2], [4]], even) == pytest.approx(exact, rel=0.35)
    generator = np.random.default_rng(0)
    for bout, rate in (1, 0.3), (1, 5), (6, 2):
        counts = bout * generator.poisson(rate * even * [[1], [3]], (1000, 2, 10))
        assert np.mean([rates_pvalue(each, even * [[1], [3]]) <= 0.05 for each in counts]) < 0.07


def test_latencies_to_the_nearest_event(search):
    result = search()
    onsets = result.motifs[0].onsets
    locked = result.latencies((onsets - 0.2 * pq.s)[::-1].rescale(pq.ms))
    np.testing.assert_allclose(locked.latencies.magnitude, 0.2)
    assert locked.events.tolist() == list(range(30))[::-1] and locked.pvalue < 1e-6
    assert "median 200 ms" in repr(locked)
    later = result.latencies(onsets, position=150 * pq.ms)
    np.testing.assert_allclose(later.latencies.magnitude, 0.15, atol=0.01)
    assert result.latencies(np.random.default_rng(0).uniform(0, 45, 30) * pq.s).pvalue > 0.05


def test_events_stay_within_their_trials(in_trials):
    motif = in_trials.motifs[0]
    found = in_trials.latencies([0.1, 0.2] * pq.s, trials=[1, 3])
    expected = np.select([motif.trials == 1, motif.trials == 3], [0.1, 0.2], np.nan)
    np.testing.assert_allclose(found.latencies.magnitude, motif.onsets.magnitude - expected)
    with pytest.raises(ValueError, match="give trials="):
        in_trials.latencies([0.1] * pq.s)


def test_bouts_and_common_changes_of_rate_are_no_locking():
    generator, pvalues = np.random.default_rng(0), []
    for _ in range(400):
        events, bouts = np.sort(100 * generator.beta(2, 5, (2, 60)))
        times = (bouts[:, None] + [0, 0.02, 0.05]).ravel()
        pvalues.append(locking_pvalue(times, events, 100))
    assert np.mean(np.array(pvalues) <= 0.05) < 0.07


def test_position_foretells_what_follows_it_and_nothing_else(search):
    result, times = search(), np.arange(0, 45, 0.01)
    onsets = result.motifs[0].onsets.magnitude
    since = times - onsets[(onsets.searchsorted(times) - 1).clip(0)]
    noise = np.random.default_rng(0).normal(size=len(times))
    wave = np.sin(2 * np.pi * since / 0.3)
    assert result.predict(times * pq.s, wave + noise * wave[since < 0.3].std()).r2 == pytest.approx(
        0.5, abs=0.08
    )
    assert result.predict(times * pq.s, noise).r2 < 0.01
    assert result.predict(times * pq.s, onsets.searchsorted(times)).r2 < 0.02
    angles = result.predict(times * pq.s, (300 + 1000 * since) % 360, period=360)
    assert angles.error < 5 < 50 < angles.chance_error
    assert np.isnan(angles.values[since > 0.4]).all()


def test_bad_arguments_are_named(search):
    result = search()
    with pytest.raises(TypeError, match="events"):
        result.latencies([1.0, 2.0])
    with pytest.raises(ValueError, match="the events span"):
        result.latencies([1000, 2000] * pq.s)
    with pytest.raises(ValueError, match="position must lie in the motif"):
        result.latencies([1] * pq.s, position=2 * pq.s)
    with pytest.raises(ValueError, match="motif must be an int from 0 to 0"):
        result.latencies([1] * pq.s, 3)
    with pytest.raises(ValueError, match="values has the shape"):
        result.predict([1, 2] * pq.s, [1, 2, 3])
    with pytest.raises(ValueError, match="holding out needs two"):
        result.predict([1000, 2000] * pq.s, [1, 2])
