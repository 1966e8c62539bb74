"""Motifs in data with trials."""

import numpy as np
import quantities as pq

from asset import simulate
from tests.planted import assert_onsets, background, cortex, detect


def test_occurrences_are_given_as_trial_and_time():
    trials = [background(0.4 + 0.1 * (k % 3), rng=k) for k in range(8)]
    for k, onset in ((1, 0.1), (4, 0.3), (6, 0.0)):
        trials[k], _ = simulate.plant(trials[k], neurons=range(35), onsets=[onset] * pq.s)
    result = detect(trials)
    (motif,) = result.motifs
    assert motif.trials.tolist() == [1, 4, 6]
    np.testing.assert_allclose(motif.onsets.magnitude, [0.1, 0.3, 0], atol=1e-9)
    assert sorted(sse.trials.tolist() for sse in result.sses) == [[1, 4], [1, 6], [4, 6]]


def test_a_loose_sequence_once_in_each_trial():
    kind = simulate.SequenceKind(evenly_spaced=True)
    trials, truth = zip(
        *(
            simulate.plant_sequence(cortex(1, k), kind, repeats=1, neurons=range(25), rng=k)
            for k in range(30)
        ),
        strict=True,
    )
    [motif] = detect(list(trials)).motifs
    # In one trial only 9 of the 25 members fire, which is too little to pay for a path.
    added = [
        sum(map(len, t.values())) - sum(map(len, cortex(1, k).values()))
        for k, t in enumerate(trials)
    ]
    assert {k for k in range(30) if added[k] >= 10} <= set(motif.trials.tolist())
    onsets = [truth[k].onsets.item() for k in motif.trials]
    np.testing.assert_allclose(motif.onsets.magnitude, onsets, atol=0.01)


def test_max_lag_reaches_across_trials_with_their_own_clocks():
    trials = [background(0.3, rng=k) for k in range(6)]
    for k in 2, 3:
        trials[k], _ = simulate.plant(trials[k], neurons=range(35), onsets=[0.1] * pq.s)
    assert [sse.trials.tolist() for sse in detect(trials, max_lag=0.4 * pq.s).sses] == [[2, 3]]
    assert not detect(trials, max_lag=0.2 * pq.s).motifs


def test_the_length_of_unrecorded_gaps_changes_nothing():
    spikes, _ = simulate.plant(background(2), onsets=[0.1, 0.7, 1.6] * pq.s, rng=1)
    results = []
    for gap in (0, 8):
        moved = {k: t + gap * np.floor(t.magnitude * 2) * pq.s for k, t in spikes.items()}
        intervals = np.add.outer(np.arange(4) * (0.5 + gap), [0, 0.5]) * pq.s
        results.append(detect(moved, trials=intervals))
    assert np.array_equal(results[0].null.sse_scores, results[1].null.sse_scores)
    assert results[0].motifs[0].score == results[1].motifs[0].score


def test_repeats_cut_by_the_ends_of_trials_count_to_their_motif():
    starts = 0.3 * np.arange(1, 31)
    onsets = starts + np.resize([0.0512, -0.0088, 0.1012, 0.1762, 0.0212], 30)
    spikes, planted = simulate.plant(background(10, 5), onsets=onsets * pq.s, rng=0)
    result = detect(spikes, trials=(starts[:, None] + [0, 0.2]) * pq.s)
    [motif] = result.motifs
    assert_onsets(motif, onsets)
    assert motif.trials.tolist() == list(range(30))
    assert set(motif.neurons) == set(planted.neurons)
    assert {sse.motif for sse in result.sses} == {0}
