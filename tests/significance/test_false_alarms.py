"""How often anything is reported where there is no sequence."""

import collections
import re

import numpy as np
import pytest
import quantities as pq
from scipy import stats

from asset import simulate
from benchmarks.validation import fresh
from tests.planted import background, detect

#: The backgrounds whose neurons peak in an order, and so hold a sequence.
ORDERED = ("evoked", "phase_locked")


def is_reported(spikes, **settings):
    result = detect(spikes, **settings)
    return bool(result.motifs or len(result.sses))


def test_at_most_alpha_on_the_backgrounds():
    """The rate is far below alpha, so it is held to twice the measured 0.2 %."""
    rate, count, total = 0.004, 0, 0
    kinds = [(k, kind) for k, kind in enumerate(simulate.BACKGROUNDS) if kind not in ORDERED]
    # The first data are so short that only SSEs are tested. The second have templates too.
    for seconds, hertz, n_neurons, n_seeds in (1, 15, 100, 50), (8, 4, 30, 10):
        reported = collections.Counter(
            kind
            for number, kind in kinds
            for seed in range(100 * number, 100 * number + n_seeds)
            if is_reported(background(seconds, hertz, kind, seed, n_neurons), rng=seed)
        )
        assert reported.total() <= stats.binom.ppf(0.999, n_seeds * len(kinds), rate), reported
        assert max(reported.values(), default=0) <= stats.binom.ppf(0.99, n_seeds, 0.03), reported
        count, total = count + n_seeds * len(kinds), total + reported.total()
    limit = stats.binom.ppf(0.99, count, rate)
    assert stats.binom.cdf(limit, count, 4 * rate) < 0.05, "four times the rate must fail"
    assert total <= limit


@pytest.mark.parametrize("jitter", [0, 2])
def test_one_synchronous_event_is_no_sequence(jitter):
    spikes, _ = simulate.plant(background(3), 1, 25, 30, jitter=jitter * pq.ms, rng=1)
    assert not is_reported(spikes)


@pytest.mark.parametrize("n_bursting", [1, 12])
def test_bursting_is_no_sequence(n_bursting):
    bursts = np.add.outer(np.arange(0.101, 2.9, 0.23), np.arange(8) * 0.005).ravel() * pq.s
    spikes = dict(background(3, 2)) | {100 + k: bursts for k in range(n_bursting)}
    assert not is_reported(spikes, t_stop=3 * pq.s)


def test_a_lag_between_two_groups_is_no_sequence():
    spikes, _ = simulate.plant(
        background(30, 2, n_neurons=40),
        2,
        10,
        60,
        link_interval=30 * pq.ms,
        jitter=3 * pq.ms,
        rng=1,
    )
    assert not is_reported(spikes)


def test_a_sharp_onset_of_the_rates_is_no_sequence():
    assert not is_reported(background(60, 5, "sharp_onsets", 0, 40), max_lag=1 * pq.s)


@pytest.mark.parametrize(
    ("kind", "seconds", "hertz", "n_neurons"),
    [
        ("evoked", 60, 5, 40),
        ("evoked", 120, 2, 100),
        ("phase_locked", 60, 5, 40),
        ("phase_locked", 120, 2, 100),
    ],
)
def test_rates_that_peak_in_an_order_are_a_sequence(kind, seconds, hertz, n_neurons):
    [motif] = detect(background(seconds, hertz, kind, 0, n_neurons), max_lag=1 * pq.s).motifs
    assert len(motif.neurons) >= 0.9 * n_neurons


@pytest.mark.parametrize(("kind", "milliseconds"), [("evoked", 500), ("phase_locked", 125)])
def test_the_summary_names_their_rhythm(kind, milliseconds):
    result = detect(background(60, 5, kind, 0, 40), max_lag=1 * pq.s)
    [every] = re.findall(r"Motif 0 runs as a rhythm, every (\d+) ms", result.summary())
    assert int(every) == pytest.approx(milliseconds, rel=0.05)


def test_evoked_trials_hold_a_sequence_that_is_locked_to_their_start():
    trials = 0.5 * (np.arange(120)[:, None] + [0, 1]) * pq.s
    result = detect(background(60, 5, "evoked", 0, 40), trials=trials, max_lag=1 * pq.s)
    assert len(result.motifs) == 1
    assert "Motif 0 is locked to the trials' start." in result.summary()


def test_clocks_that_stay_in_step_for_some_blocks_are_no_sequence():
    data = (background(10, 10, "pacemakers", seed, 40) for seed in range(8))
    assert sum(is_reported(spikes, max_lag=0.1 * pq.s) for spikes in data) <= 1


def test_loose_assemblies_are_seldom_reported():
    data = (background(6, 10, "loose_synchrony", seed) for seed in range(8))
    assert sum(map(is_reported, data)) <= 1


def test_slow_stereotyped_bursts_are_seldom_reported():
    reported = 0
    for seed in range(10):
        events = background(3, 2, "synchrony", seed).values()
        spikes = [np.add.outer(t.magnitude, 0.018 * np.arange(4)).ravel() * pq.s for t in events]
        reported += is_reported(spikes, t_stop=3.1 * pq.s)
    assert reported <= 2


def test_clocks_have_momentum_but_no_sequence():
    data = (
        background(120, 5, "pacemakers", np.random.default_rng([2016, 0, seed])) for seed in (1, 2)
    )
    settings = {"max_lag": 0.1 * pq.s}
    results = [detect(spikes, rng=seed, **settings) for seed, spikes in enumerate(data, 1)]
    assert any("momentum" in result.null.tests for result in results)
    assert not any(result.motifs for result in results)


def test_two_groups_on_drifting_rhythms_are_two_steps():
    trains = fresh.two_rhythms(120, np.random.default_rng([2016, 0, 2]))
    result = detect(fresh.recording_of(trains, 120), rng=2, max_lag=0.1 * pq.s)
    assert not result.motifs
    assert "lag" in [group.kind for group in result.groups]


def test_an_assembly_of_split_units_is_no_sequence():
    trains = fresh.sorting_errors(120, np.random.default_rng([2016, 0, 1]))
    result = detect(fresh.recording_of(trains, 120), rng=1, max_lag=0.1 * pq.s)
    assert not result.motifs
    assert "lag" in [group.kind for group in result.groups]
