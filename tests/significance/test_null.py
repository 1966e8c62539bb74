"""One alpha covers all tests, and ``Result.null`` reproduces every p-value."""

import functools
import itertools

import numpy as np
import pytest
import quantities as pq

from asset import simulate
from asset.significance.shares import share_out
from tests import reference
from tests.planted import assert_found, background, cortex, detect, taking_turns


@pytest.mark.parametrize("counts", [(0, 0), (1, 0), (7, 0), (7, 2), (25, 16)])
def test_the_shares_use_up_alpha(counts):
    shares = share_out(*counts)
    assert list(shares) == pytest.approx(reference.shares(*counts))
    assert np.dot(shares, [*counts, 1]) == pytest.approx(1)


@functools.cache
def three_motifs(n_surrogates):
    """One for each test: against hidden reversals, of momentum, and against decoys."""
    spikes, onsets = cortex(60, n_neurons=90), taking_turns(2, 40, 58)
    spikes, one_way = simulate.plant_sequence(spikes, onsets=onsets[0], neurons=range(25), rng=0)
    spikes, both_ways = simulate.plant_sequence(
        spikes, "both_ways", onsets=onsets[1], neurons=range(25, 55), rng=0
    )
    spikes, rare = simulate.plant(spikes, onsets=[58, 59] * pq.s, neurons=range(55, 90))
    result = detect(spikes, n_surrogates=n_surrogates, durations=[15, 400] * pq.ms)
    assert_found(result, one_way, both_ways, rare)
    return result


def sse_pvalue(result, score):
    null, scans = result.null, {"reversed": 1, "shifted": result.settings["n_surrogates"]}
    assert set(null.families) == set(scans)
    tails = [
        reference.tail_pvalue(score, null.sse_scores[null.families == family], count)
        for family, count in scans.items()
    ]
    return max(tails) / null.sse_share.item()


@pytest.mark.parametrize("n_surrogates", [None, 3])
def test_every_pvalue_follows_from_the_null(n_surrogates):
    result = three_motifs(n_surrogates)
    null, pvalues = result.null, []
    for test, share, span in zip(
        null.tests, null.shares, itertools.pairwise(null.lean_indptr), strict=True
    ):
        sides = {"hidden": 2, "held_out": 1, "momentum": 1}[test]
        pvalues.append(min(sides * reference.sign_flip_pvalue(null.leans[slice(*span)]) / share, 1))
    np.testing.assert_allclose(null.pvalues, pvalues)
    assert set(null.tests[null.motifs >= 0]) - {"held_out"} == {"hidden", "momentum"}
    assert null.pvalues[null.motifs >= 0].max() <= 0.05

    of_sses = [sse_pvalue(result, sse.score) for sse in result.sses]
    np.testing.assert_allclose([sse.pvalue for sse in result.sses], of_sses, rtol=1e-6)
    assert max(of_sses) <= 0.05
    owners = np.append(null.motifs, [sse.motif for sse in result.sses])
    least = [np.append(pvalues, of_sses)[owners == number].min() for number in range(3)]
    np.testing.assert_allclose(null.order_pvalues, least, rtol=1e-6)
    larger = np.maximum(least, null.step_pvalues)
    np.testing.assert_allclose([motif.pvalue for motif in result.motifs], larger, rtol=1e-6)
    assert larger.max() <= 0.05


def test_all_that_was_tested_shares_one_alpha():
    null = three_motifs(None).null
    assert null.sse_share.tolist() == [0.25]
    assert 0 < null.shares[null.tests == "hidden"].sum() <= 0.5 + 1e-9
    assert 0 < null.shares[null.tests != "hidden"].sum() <= 0.25 + 1e-9


def test_a_recording_too_short_for_blocks_leaves_alpha_to_the_sses():
    result = detect(simulate.plant(background(), rng=1)[0])
    assert (len(result.null.tests), result.null.sse_share.item()) == (0, 1)
    [order], [steps] = result.null.order_pvalues, result.null.step_pvalues
    assert order == pytest.approx(sse_pvalue(result, result.sses[0].score))
    assert result.motifs[0].pvalue == max(order, steps)


def test_more_repeats_give_smaller_pvalues_without_a_floor():
    pvalues = []
    for repeats in 20, 50, 120:
        spikes, planted = simulate.plant_sequence(cortex(60), repeats=repeats, rng=0)
        [motif] = assert_found(detect(spikes, durations=[0.1, 0.2] * pq.s), planted)
        pvalues.append(motif.pvalue)
    assert pvalues[0] > pvalues[1] > pvalues[2] > 0
    assert pvalues[2] < 1e-20


@pytest.mark.parametrize(
    "spikes",
    [
        lambda: simulate.plant_sequence(cortex(30), repeats=17, rng=0)[0],
        lambda: simulate.plant(background(), 7, 4, rng=0)[0],
    ],
    ids=["template", "sse"],
)
def test_a_motif_is_reported_down_to_its_own_pvalue(spikes):
    pvalue = detect(spikes()).motifs[0].pvalue
    for factor in 1.01, 0.99:
        result = detect(spikes(), alpha=factor * pvalue)
        found = [motif.pvalue for motif in result.motifs]
        # Blocks are held out only once a template fails, so a stricter level may add that test.
        if "held_out" in result.null.tests[result.null.motifs >= 0]:
            assert found == [max(result.null.pvalues.min(), result.null.step_pvalues[0])]
            assert found[0] <= factor * pvalue
        else:
            assert found == [pvalue] * (factor > 1)
