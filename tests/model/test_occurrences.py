"""Parts, pauses, cycles, fields and groups, held against what was planted."""

import functools

import numpy as np
import pytest
import quantities as pq

import asset
from benchmarks.validation import varied
from tests.planted import assert_found, detect

N_NEURONS = 40


def laid(due, seconds, jitter=0.003, each=1):
    """Poisson spikes at 1 Hz. The first neurons also fire when they are due (rows), unless NaN."""
    rng = np.random.default_rng(0)
    trains = [rng.uniform(0, seconds, rng.poisson(seconds)) for _ in range(N_NEURONS)]
    for neuron, times in enumerate(due):
        added = rng.normal(np.repeat(times[np.isfinite(times)], each), jitter)
        trains[neuron] = np.append(trains[neuron], added[(added >= 0) & (added < seconds)])
    return asset.Recording(dict(enumerate(t * pq.s for t in trains)), 0 * pq.s, seconds * pq.s)


def irregular(count, interval):
    return (np.arange(count) + np.random.default_rng(1).uniform(0.1, 0.5, count)) * interval


def searched(spikes, shortest, longest, **settings):
    """The result, whose every motif is significant and whose every finding is accounted for."""
    result = detect(spikes, durations=[shortest, longest] * pq.s, max_lag=0.5 * pq.s, **settings)
    null = result.null
    assert all(motif.pvalue <= 0.05 for motif in result.motifs)
    np.testing.assert_array_equal(null.fates != "", null.pvalues <= 0.05)
    assert set(null.fates) <= {"", "motif", "group", "outside durations"}
    np.testing.assert_array_equal(null.motifs >= 0, null.fates == "motif")
    np.testing.assert_array_equal(null.groups >= 0, null.fates == "group")
    assert (null.motifs < len(result.motifs)).all()
    assert (null.groups < len(result.groups)).all()
    return result


def test_a_part_has_its_span_and_its_own_onset_and_stop():
    delays = 0.01 * np.arange(30)
    due = irregular(30, 1) + delays[:, None]
    due[15:, 3::10] = due[:15, 7::10] = np.nan
    [motif] = searched(laid(due, 30), 0.2, 0.4).motifs
    assert motif.neurons == list(range(30))
    ends = np.column_stack([np.nanmin(due, axis=0), np.nanmax(due, axis=0)])
    times = np.column_stack([motif.onsets.magnitude, motif.stops.magnitude])
    for errors in times - ends, motif.spans.magnitude - (ends - irregular(30, 1)[:, None]):
        # A chance spike of a later member may carry a part on for a few steps.
        assert np.abs(errors).max() < 0.05
        assert np.sum(np.abs(errors) > 0.025) <= 1


def test_most_laps_are_one_occurrence_across_their_pause():
    spikes, [laps] = varied.pauses(np.random.default_rng(0))
    [motif] = assert_found(searched(spikes, 2, 8), laps)
    found, true = (np.column_stack([e.onsets.magnitude, e.stops.magnitude]) for e in (motif, laps))
    assert np.mean(np.abs(found[:, None] - true).max(axis=2).min(axis=0) < 0.4) >= 0.8


def test_a_rare_pause_in_a_rigid_motif_counts_once():
    due = irregular(30, 1.5) + 0.01 * np.arange(30)[:, None]
    due[15:, ::5] += 0.2
    [motif] = searched(laid(due, 45), 0.2, 0.6).motifs
    np.testing.assert_allclose(motif.onsets.magnitude, due[0], atol=0.025)
    np.testing.assert_allclose(motif.stops.magnitude, due[-1], atol=0.025)
    for member in 5, 25:
        found = motif.position(due[member] * pq.s).magnitude
        np.testing.assert_allclose(found, 0.01 * member, atol=0.015)
    assert np.isnan(motif.position((due[0] - 0.1) * pq.s)).all()


def test_a_missing_frame_does_not_double_an_occurrence():
    rng, firsts = np.random.default_rng(0), np.rint(30 * irregular(25, 4)).astype(int)
    frames = (rng.random((N_NEURONS, 3000)) < 0.01).astype(float)
    frames[np.arange(30)[:, None], firsts + np.arange(30)[:, None]] = 1
    frames[:, firsts[::2] + rng.integers(10, 20, 13)] = np.nan
    [motif] = searched(asset.Recording.from_frames(frames, 30 * pq.Hz), 0.5, 2).motifs
    np.testing.assert_allclose(motif.onsets.magnitude, firsts / 30, atol=2 / 30)
    np.testing.assert_allclose(motif.stops.magnitude, firsts / 30 + 1, atol=2 / 30)


@functools.cache
def cycle():
    """The motif of 30 neurons that fire in turn without rest, and when each turn begins."""
    turns = np.append(0, np.cumsum(np.random.default_rng(2).uniform(0.36, 0.44, 60)))
    due = turns[:-1] + np.diff(turns) * np.arange(30)[:, None] / 30
    [motif] = searched(laid(due, turns[-1], 0.008), 0.1, 1).motifs
    return motif, turns


def test_a_cycle_has_no_other_members():
    assert max(cycle()[0].neurons) < 30


def test_a_cycle_has_its_period_and_a_position_at_every_moment():
    motif, turns = cycle()
    assert set(range(30)) <= set(motif.neurons)
    assert motif.period.item() == pytest.approx(0.4, rel=0.05)
    assert abs(len(motif.onsets) - 60) <= 1
    times = np.linspace(0.5, turns[-1] - 0.5, 500)
    phases = np.interp(times, turns, np.arange(61)) - motif.neurons[0] / 30
    errors = (motif.position(times * pq.s) / motif.period).magnitude - phases
    assert np.mean(np.abs((errors + 0.5) % 1 - 0.5) < 0.05) > 0.95


def test_fields_are_the_planted_rates_in_hertz():
    delays, width = 0.02 * np.arange(20), 0.02
    spikes = laid(irregular(40, 1.5) + delays[:, None], 60, width, each=2)
    [motif] = searched(spikes, 0.2, 0.6).motifs
    assert motif.neurons == list(range(20))
    assert motif.fields.units == pq.Hz
    lags = motif.field_times.magnitude - delays[:, None]
    rates = 1 + 2 * np.exp(-0.5 * (lags / width) ** 2) / (width * np.sqrt(2 * np.pi))
    is_played = (lags[0] >= 0) & (lags[-1] <= 0)
    found, rates, lags = (each[:, is_played] for each in (motif.fields.magnitude, rates, lags))
    assert found.mean() == pytest.approx(rates.mean(), rel=0.05)
    assert found[np.abs(lags) > 4 * width].mean() == pytest.approx(1, rel=0.2)
    # Smoothing by half a width takes a tenth off a peak.
    assert found.max(axis=1).mean() == pytest.approx(0.9 * rates.max(), rel=0.1)
    assert np.corrcoef(found.ravel(), rates.ravel())[0, 1] > 0.95


def test_two_arms_after_one_stem_are_two_motifs():
    spikes, arms = varied.two_arms(np.random.default_rng(0))
    motifs = assert_found(searched(spikes, 0.1, 0.4), *arms)
    for motif, own, other in zip(motifs, arms, arms[::-1], strict=True):
        assert set(own.neurons[14:]) <= set(motif.neurons)
        assert not set(other.neurons[14:]) & set(motif.neurons)


@pytest.mark.parametrize(("lag", "kind"), [(0, "assembly"), (0.03, "lag")])
def test_one_or_two_steps_are_a_group_and_no_motif(lag, kind):
    due = irregular(60, 0.5) + lag * (np.arange(20)[:, None] >= 10)
    results = [searched(laid(due, 30), 0.015, 0.2, rng=seed) for seed in range(5)]
    for result in results:
        assert not result.motifs
        assert (result.groups[0].kind, sorted(result.groups[0].neurons)) == (kind, [*range(20)])
    # A template may pass at alpha by chance, and is then listed too.
    assert sum(len(result.groups) - 1 for result in results) <= 1


def test_unequal_decays_are_a_group_and_no_motif():
    result = searched(varied.unequal_decays(60, np.random.default_rng(0)), 0.05, 0.5)
    assert not result.motifs
    assert result.groups
    assert all(np.mean(np.array(each.neurons) < 60) > 0.9 for each in result.groups)


def test_a_sequence_outside_the_durations_does_not_vanish_without_a_word():
    spikes = laid(irregular(30, 1) + 0.01 * np.arange(30)[:, None], 30)
    result = searched(spikes, 1, 1)
    assert not result.motifs
    assert "outside durations" in result.null.fates
    assert "shorter or longer than the durations sought" in str(result)
