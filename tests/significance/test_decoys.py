"""The decoys that SSEs are tested against."""

import numpy as np
import pytest
import quantities as pq
from hypothesis import given
from hypothesis import strategies as st

from asset import simulate
from asset.core.raster import Raster
from asset.significance import decoys
from benchmarks.validation import cells
from tests import reference
from tests.planted import assert_found, background, detect, f1_scores, taking_turns
from tests.rasters import firing, raster_of


def dense(raster):
    fired = np.zeros((raster.n_bins, raster.n_neurons), bool)
    fired[raster.bins(), raster.neurons] = True
    return fired


@given(st.sampled_from([0, 1, 19, 20, 21, 22, 500]), st.floats(0.1, 5), st.integers(1, 9))
def test_the_tail_against_numerical_integration(count, scale, n_scans):
    others = np.append(np.random.default_rng(count).exponential(scale, count), [0, 0])
    scores = scale * np.array([0, 0.5, 2, 5, 9, 20, 60])
    expected = [reference.tail_pvalue(score, others, n_scans) for score in scores]
    np.testing.assert_allclose(decoys.tail_pvalues(scores, others, n_scans), expected, rtol=1e-6)
    kept = decoys.best_scores(others)
    np.testing.assert_allclose(decoys.tail_pvalues(scores, kept, n_scans), expected, rtol=1e-6)


@pytest.mark.parametrize("scale", [0.2, 0.5])
def test_the_best_of_as_many_like_scores_is_seldom_significant(scale):
    scores = np.random.default_rng(0).exponential(scale, (4000, 2, 300))
    pvalues = [decoys.tail_pvalues(own.max(keepdims=True), other, 1)[0] for own, other in scores]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.05


def test_the_mirror_runs_backwards_within_pieces_of_each_trial():
    fired = firing(1100, 10, 0.1, 0)
    mirror = decoys.Mirror.of(raster_of(fired, [0, 100, 1100]), None)
    pieces = [piece[::-1] for piece in np.split(fired, [100, 600])]
    np.testing.assert_array_equal(dense(mirror.raster), np.vstack([fired, *pieces]))
    np.testing.assert_array_equal(dense(mirror.raster), fired[mirror.sources])
    assert mirror.raster.trial_edges.tolist() == [0, 100, 1100, 1200, 1700, 2200]


def test_each_neuron_is_shifted_as_a_whole_and_by_itself():
    fired = firing(300, 20, 0.1, 0)
    moved = dense(decoys.shifted(raster_of(fired), np.random.default_rng(0)))
    shifts = [
        [shift for shift in range(300) if (np.roll(before, shift) == after).all()]
        for before, after in zip(fired.T, moved.T, strict=True)
    ]
    assert len(np.unique(np.concatenate(shifts))) > 15
    assert all(len(own) == 1 for own in shifts)


@pytest.mark.parametrize("kind", ["poisson", "gamma", "bursts", "rhythm", "synchrony"])
def test_a_sequence_planted_twice_is_found(kind):
    n_found = 0
    for seed in range(20):
        spikes, planted = simulate.plant(background(1, 15, kind, seed), rng=100 + seed)
        result = detect(spikes, rng=seed)
        n_found += bool(result.motifs) and min(f1_scores(result.motifs[0], planted)) >= 0.8
    assert n_found >= 17


def test_a_loose_sequence_of_five_repeats_keeps_its_peaks():
    found = [cells.curve("jitter", 6, 5, seed)["found"] for seed in range(12)]
    assert sum(found) >= 7


@pytest.mark.parametrize(
    ("kind", "family", "other"),
    [("loose_synchrony", "reversed", "shifted"), ("pacemakers", "shifted", "reversed")],
)
def test_each_family_keeps_what_the_other_destroys(kind, family, other):
    """Reversal keeps assemblies, and shifts keep the order that regular neurons stay in."""
    spikes, _ = simulate.plant(background(2, 15, kind), 12, 5, rng=0)
    null = detect(spikes).null
    kept, destroyed = (null.sse_scores[null.families == name] for name in (family, other))
    assert kept.mean() > 1.3 * destroyed.mean()


def test_significant_sses_are_among_the_candidates():
    spikes, _ = simulate.plant(background(kind="bursts"), repeats=3, rng=1)
    result = detect(spikes)
    untested = detect(spikes, alpha=None, thresholds=result.settings["thresholds"])
    assert 3 <= len(result.sses) < len(untested.sses)
    assert all(sse.links in [other.links for other in untested.sses] for sse in result.sses)


def test_a_hopeless_test_scans_no_more_decoys():
    result = detect(background(2, 15, "bursts"), n_surrogates=10**6)
    assert set(result.null.families) == {"reversed"}


@pytest.mark.parametrize("reversed_share", [0, 0.5])
def test_a_strong_motif_does_not_hide_a_rare_one(reversed_share):
    # Its backward runs would repeat its forward ones in the reversed decoys.
    kind = simulate.SequenceKind(
        35, 35 * pq.ms, 0.5 * pq.ms, 1, reversed_share=reversed_share, evenly_spaced=True
    )
    onsets = taking_turns(1, 100, 24)[0]
    spikes, strong = simulate.plant_sequence(background(24, 2), kind, onsets=onsets, rng=1)
    spikes, rare = simulate.plant(spikes, 6, 4, onsets=[23.3, 23.7] * pq.s, rng=2)
    assert_found(detect(spikes, durations=[15, 100] * pq.ms), strong, rare)


def test_a_rare_sequence_is_not_hidden_by_its_own_reverse():
    spikes, forward = simulate.plant(background(2), onsets=[0.1, 0.9, 1.7] * pq.s, rng=1)
    spikes, _ = simulate.plant(spikes, onsets=[0.5, 1.3] * pq.s, neurons=forward.neurons[::-1])
    [motif] = detect(spikes).motifs
    assert np.sign(motif.speeds).tolist() == [1, -1, 1, -1, 1]


def test_two_known_motifs_that_coincide_twice_make_no_sse():
    spikes, truth = background(20, 1), []
    for number, onsets in enumerate(taking_turns(2, 30, 19)):
        onsets = np.append(onsets, [19, 19.5]) * pq.s
        spikes, planted = simulate.plant(spikes, onsets=onsets, neurons=range(number, 70, 2))
        truth.append(planted)
    result = detect(spikes)
    assert_found(result, *truth)
    assert len(result.sses) > 800
    assert all(sse.onsets[0] < 18.9 for sse in result.sses)


@pytest.mark.parametrize(("n_bins", "n_neurons"), [(1, 1), (300, 64), (70_000, 40_000)])
def test_rolling_and_taking_agree_with_binning_again(n_bins, n_neurons, monkeypatch):
    monkeypatch.setattr("asset.core.raster._SPIKES_PER_PIECE", 100)
    rng, edges = np.random.default_rng(0), [0, n_bins]
    neurons, bins = rng.integers([[n_neurons], [n_bins]], size=(2, 3000))
    raster = Raster.from_spikes(neurons, bins, n_neurons, edges)
    shifts = rng.integers(n_bins, size=n_neurons)
    for found, moved in [
        (raster.rolled(shifts), (bins + shifts[neurons]) % n_bins),
        (raster.take(np.arange(n_bins)[::-1], raster.trial_edges), n_bins - 1 - bins),
    ]:
        expected = Raster.from_spikes(neurons, moved, n_neurons, edges)
        np.testing.assert_array_equal(found.indptr, expected.indptr, strict=True)
        np.testing.assert_array_equal(found.neurons, expected.neurons, strict=True)
