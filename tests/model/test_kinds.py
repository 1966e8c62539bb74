"""Each kind of sequence comes out as one motif, described as it was planted."""

import functools

import numpy as np
import pytest
import quantities as pq
from scipy import stats

from asset import simulate
from benchmarks import shapes
from tests.planted import assert_found, assert_onsets, background, cortex, detect, pairs_of

every_kind = pytest.mark.parametrize("kind", simulate.SEQUENCES)


def spikes_of(recording):
    return {(key, round(t, 7)) for key, train in recording.items() for t in train.magnitude}


@functools.cache
def found(kind):
    """The motif, the truth, and the spikes that were planted."""
    noise = cortex(120 if kind == "slow" else 60)
    spikes, planted = simulate.plant_sequence(noise, kind, rng=1)
    [motif] = assert_found(detect(spikes), planted)
    return motif, planted, spikes_of(spikes) - spikes_of(noise)


def way_of(motif, planted):
    """Where as many run backwards as forwards, either way may be the motif's own."""
    mine, theirs = pairs_of(motif, planted)
    is_even = np.sign(planted.speeds).sum() == 0
    return np.sign(motif.speeds[mine] @ planted.speeds[theirs]) if is_even else 1


@every_kind
def test_members(kind):
    motif, planted, _ = found(kind)
    _, mine, theirs = np.intersect1d(motif.neurons, planted.neurons, return_indices=True)
    delays = motif.delays.magnitude[mine], planted.delays.magnitude[theirs]
    assert way_of(motif, planted) * np.corrcoef(*delays)[0, 1] > 0.99
    assert motif.delays[0] == 0 and (np.diff(motif.delays) >= 0).all()
    assert motif.participation.mean() == pytest.approx(simulate.SEQUENCES[kind].chance, abs=0.1)
    assert motif.jitter.item() == pytest.approx(
        simulate.SEQUENCES[kind].jitter.simplified.item(), 0.3
    )


@every_kind
def test_onsets_stops_and_speeds(kind):
    motif, planted, _ = found(kind)
    mine, theirs = pairs_of(motif, planted)
    lengths = (planted.stops - planted.onsets).magnitude[theirs]
    for times, truth in (motif.onsets, planted.onsets), (motif.stops, planted.stops):
        assert np.quantile(np.abs(times[mine] - truth[theirs]).magnitude / lengths, 0.9) < 0.1
    ratios = way_of(motif, planted) * motif.speeds[mine] / planted.speeds[theirs]
    assert (ratios > 0).all()
    # The speed 1 is that of the median occurrence.
    assert np.median(np.abs(motif.speeds)) == pytest.approx(1, abs=0.1)
    assert np.quantile(np.abs(np.log(ratios / np.median(ratios))), 0.9) < 0.15
    assert (motif.scores > 0).all()
    assert motif.score == pytest.approx(motif.scores.sum())


@every_kind
def test_own_spikes(kind):
    motif, _, added = found(kind)
    members, times = np.array(motif.neurons)[motif.spike_members], motif.spike_times.magnitude
    own = {(key, round(t, 7)) for key, t in zip(members.tolist(), times, strict=True)}
    assert len(own) == len(times)
    assert len(own & added) > 0.9 * len(added)
    assert len(own & added) > 0.7 * len(own)
    slack = 5 * motif.jitter.item() / np.abs(motif.speeds)
    assert (times > (motif.onsets.magnitude - slack)[motif.spike_occurrences]).all()
    assert (times < (motif.stops.magnitude + slack)[motif.spike_occurrences]).all()


@pytest.mark.parametrize("kind", ["jittered", "very_warped", "both_ways"])
def test_amid_loose_assemblies(kind):
    noise = background(60, 2, "cortex_assemblies", n_neurons=60)
    spikes, planted = simulate.plant_sequence(noise, kind, rng=1)
    assert_found(detect(spikes, max_lag=1 * pq.s), planted)


@pytest.mark.parametrize(
    ("kind", "seconds", "hertz"),
    [
        (simulate.SequenceKind(20, 15 * pq.ms, 0.7 * pq.ms), 30, 2),
        (simulate.SequenceKind(20, 20 * pq.s, 0.8 * pq.s, 0.9, 20, spikes_each=4), 1300, 0.2),
    ],
    ids=["15 ms", "20 s"],
)
def test_the_ends_of_the_default_range(kind, seconds, hertz):
    spikes, planted = simulate.plant_sequence(cortex(seconds, 0, 30, hertz), kind, rng=0)
    assert_found(detect(spikes, max_lag=0.2 * pq.s), planted)


def test_a_sequence_that_follows_itself_without_a_pause():
    onsets = np.arange(0.5, 19, 0.2) * pq.s
    spikes, planted = simulate.plant_sequence(cortex(20), onsets=onsets, rng=0)
    assert_found(detect(spikes), planted)


def test_a_dense_motif_has_its_neurons_in_order_and_all_its_pairs():
    spikes, planted = simulate.plant(background(4), repeats=12, rng=1)
    result = detect({f"unit {key}": train for key, train in spikes.items()}, t_stop=4 * pq.s)
    (motif,) = result.motifs
    truth = dict(zip(planted.neurons, planted.delays.magnitude, strict=True))
    assert len(motif.neurons) == 35
    np.testing.assert_allclose(motif.delays.magnitude, [truth[int(k[5:])] for k in motif.neurons])
    assert (motif.participation == 1).all()
    assert_onsets(motif, planted.onsets)
    assert [sse.motif for sse in result.sses] == [0] * 66


@pytest.mark.parametrize("weakness", [{"link_size": 1, "n_links": 15}, {"drop": 0.5}])
def test_many_weak_repeats_are_significant_together(weakness):
    spikes, planted = simulate.plant(background(10), repeats=40, rng=1, **weakness)
    result = detect(spikes)
    [motif] = assert_found(result, planted)
    assert len(pairs_of(motif, planted)[0]) >= 36
    assert len(result.sses) < 0.05 * 780


def test_links_need_not_be_whole_bins_apart():
    spikes, planted = simulate.plant(background(3), repeats=10, rng=1)
    (motif,) = detect(spikes, bin_size=3 * pq.ms).motifs
    assert_onsets(motif, planted.onsets)


def test_the_order_in_which_network_bursts_begin():
    spikes, (planted,) = shapes.electrode_array()
    [motif] = detect(spikes, durations=[0.05, 0.6] * pq.s, max_lag=0.1 * pq.s).motifs
    known = dict(zip(planted.neurons, planted.delays.magnitude, strict=True))
    assert len(motif.neurons) >= 45
    assert stats.spearmanr([known[key] for key in motif.neurons], motif.delays).statistic > 0.8
