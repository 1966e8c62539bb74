"""Different sequences stay apart, and each comes out once."""

import numpy as np
import pytest
import quantities as pq

from asset import simulate
from benchmarks import rival, shapes
from tests.planted import (
    assert_found,
    assert_onsets,
    background,
    cortex,
    detect,
    taking_turns,
)

FIRST = list(range(35))


def in_turns(spikes, orders, repeats, seconds):
    truth = []
    for neurons, onsets in zip(orders, taking_turns(len(orders), repeats, seconds), strict=True):
        spikes, planted = simulate.plant_sequence(
            spikes, onsets=onsets, neurons=neurons, rng=len(truth)
        )
        truth.append(planted)
    return spikes, truth


def dense_pair(second, repeats):
    times = np.random.default_rng(0).permutation(np.linspace(0.1, 3.8, sum(repeats))) * pq.s
    spikes, one = simulate.plant(background(4), neurons=FIRST, onsets=times[: repeats[0]])
    spikes, other = simulate.plant(spikes, neurons=second, onsets=times[repeats[0] :])
    return detect(spikes), one, other


@pytest.mark.parametrize(
    ("second", "repeats"),
    [
        (FIRST[:15] + list(range(50, 70)), (2, 2)),
        (FIRST[:20] + list(range(50, 65)), (3, 12)),
        ([k if k % 5 < 3 else k + 40 for k in FIRST], (6, 6)),
    ],
)
def test_two_dense_sequences_that_share_neurons(second, repeats):
    result, *truth = dense_pair(second, repeats)
    for motif, planted in zip(assert_found(result, *truth), truth, strict=True):
        assert_onsets(motif, planted.onsets)
        assert len(set(motif.neurons) & set(planted.neurons)) >= 33


@pytest.mark.parametrize("repeats", [(6, 6), (2, 25)])
def test_a_sequence_and_its_reverse_are_one_motif(repeats):
    result, one, other = dense_pair(FIRST[::-1], repeats)
    [motif] = result.motifs
    onsets = np.append(one.onsets, other.onsets)
    assert_onsets(motif, onsets)
    # Forwards is the way that most occurrences run, or else the first.
    forward = max(one, other, key=lambda each: (len(each.onsets), -each.onsets[0].item()))
    assert (motif.speeds > 0).tolist() == np.isin(
        np.sort(onsets), forward.onsets.magnitude
    ).tolist()
    assert set(motif.neurons[:5]) == set(forward.neurons[:5])


def test_near_copies_are_one_motif():
    result, one, other = dense_pair([k if k % 18 else k + 40 for k in FIRST], (6, 6))
    [motif] = result.motifs
    assert_onsets(motif, np.append(one.onsets, other.onsets))


def test_orders_that_always_differ_in_a_seventh_of_their_members_are_two():
    assert_found(*dense_pair([k if k % 7 else k + 40 for k in FIRST], (6, 6)))


@pytest.mark.parametrize(
    "second",
    [[*range(12), *range(30, 43)], np.random.default_rng(0).permutation(25).tolist()],
    ids=["half the neurons", "all neurons in another order"],
)
def test_two_loose_sequences_that_share(second):
    spikes, truth = in_turns(cortex(60), [range(25), second], 30, 60)
    assert_found(detect(spikes, max_lag=1 * pq.s), *truth)


def test_many_sequences_at_one_time_scale():
    orders = [np.random.default_rng(k).permutation(100)[:25].tolist() for k in range(6)]
    spikes, truth = in_turns(cortex(90, n_neurons=100, hertz=1), orders, 25, 90)
    assert_found(detect(spikes, durations=[0.1, 0.2] * pq.s, max_lag=1 * pq.s), *truth)


def test_two_running_directions_that_alternate():
    rng = np.random.default_rng(0)
    lap = simulate.SequenceKind(
        30, 3 * pq.s, 0.2 * pq.s, 0.9, warp=1.3, spikes_each=4, evenly_spaced=True
    )
    out = (20 * np.arange(20) + 3 * rng.random(20)) * pq.s
    back = out + (6 + 5 * rng.random(20)) * pq.s
    # Half of the cells have their field in both directions.
    cells = [k if k % 2 else k + 30 for k in range(30)][::-1]
    spikes = cortex(410, n_neurons=60, hertz=0.5)
    spikes, up = simulate.plant_sequence(spikes, lap, onsets=out, neurons=range(30), rng=rng)
    spikes, down = simulate.plant_sequence(spikes, lap, onsets=back, neurons=cells, rng=rng)
    motifs = assert_found(detect(spikes, max_lag=1 * pq.s), up, down)
    assert all((motif.speeds > 0).all() for motif in motifs)


def one_inside_the_other(seed, same_neurons):
    rng = np.random.default_rng(seed)
    spikes, slow = simulate.plant_sequence(cortex(160, seed, hertz=1), "slow", repeats=20, rng=rng)
    onsets = slow.onsets.magnitude[:, None] + [0.3, 1.1] + 0.2 * rng.random((20, 2))
    neurons = rng.permutation(slow.neurons).tolist() if same_neurons else None
    spikes, fast = simulate.plant_sequence(spikes, onsets=onsets * pq.s, neurons=neurons, rng=rng)
    return detect(spikes, max_lag=1 * pq.s), slow, fast


def test_a_fast_sequence_inside_a_slow_one():
    assert_found(*one_inside_the_other(0, same_neurons=False))


@pytest.mark.parametrize("seed", range(3))
def test_a_fast_sequence_of_the_same_neurons_inside_a_slow_one(seed):
    assert_found(*one_inside_the_other(seed, same_neurons=True))


def test_a_sequence_keeps_its_occurrences_during_a_response_of_the_same_neurons():
    spikes, (planted,) = shapes.short_trials(0.3)
    result = detect(spikes, max_lag=0.1 * pq.s)
    response, sequence = sorted(result.motifs, key=lambda motif: -len(motif.onsets))
    assert len(response.onsets) > 270
    assert rival.members_f1(sequence, planted) >= 0.9
    assert rival.times_f1((sequence.onsets + sequence.stops).magnitude / 2, planted) >= 0.95


def test_later_scales_do_not_learn_a_sure_motif_again():
    spikes, planted = simulate.plant_sequence(background(60, 2), "crisp", repeats=60, rng=0)
    result = detect(spikes, max_lag=0.1 * pq.s)
    assert_found(result, planted)
    precisions = result.null.precisions[result.null.fates == "motif"]
    assert len(precisions) == len(set(precisions)) > 1
