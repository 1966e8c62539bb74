"""The whole test of one time scale, rebuilt naively from what its learner saw and returned."""

import itertools

import numpy as np
import pytest

from asset import simulate
from asset.backends.choice import cpu_backend
from asset.learning.rounds import LEAST_GAIN, learn
from asset.learning.scales import Scale
from asset.search import scales
from asset.significance.shares import Shares
from asset.templates.template import UNIT_PACE
from tests import reference
from tests.planted import cortex, spike_times

SCALE, SHARES = Scale(0.006, 40, 0.96, 250), Shares(0.02, 0.01, 0.25)


def search(monkeypatch, *kinds, seconds=40):
    """The spikes, what was tested, and for each call of the learner its input and its output."""
    spikes, calls = cortex(seconds), []
    for number, kind in enumerate(kinds):
        neurons = range(25 * number, 25 * number + kind.n_neurons)
        spikes, _ = simulate.plant_sequence(spikes, kind, neurons=neurons, rng=number)

    def watched(scorer, seen, *arguments):
        calls.append((seen, list(learn(scorer, seen, *arguments))))
        return calls[-1][1]

    monkeypatch.setattr(scales, "learn", watched)
    spikes = spike_times(spikes)
    tested = scales.ScaleSearch(spikes, SCALE, 0.05, SHARES, (0, 0)).run(
        cpu_backend().score_templates
    )
    return spikes, tested, calls


def naive_leans(times, neurons, trial_edges, edges, template, fit, free=None):
    delays = template.delays - (template.delays[0] + template.delays[-1]) // 2
    plain = template.neurons, delays, template.paces() / UNIT_PACE
    arguments = SCALE.precision, plain, len(fit.bins), free
    return reference.leans(times, neurons, trial_edges, edges, *arguments)


def naive_shares(learnt, share):
    gains = np.array([each.fit.gain - LEAST_GAIN for each in learnt])
    return share * gains / gains.sum()


def coins_of(spikes, hidden, edges):
    """A block that the learner saw as it was recorded has the coin 1."""
    blocks = map(slice, *np.transpose([*itertools.pairwise(spikes.times.searchsorted(edges))]))
    return np.array([1 if (hidden.times[b] == spikes.times[b]).all() else -1 for b in blocks])


def test_direction(monkeypatch):
    kinds = simulate.SequenceKind(warp=1.3), simulate.SequenceKind(15, repeats=25)
    spikes, tested, [(hidden, learnt), *_] = search(monkeypatch, *kinds)
    edges = reference.block_edges(spikes.trial_edges, SCALE.block)
    coins = coins_of(spikes, hidden, edges)
    assert 0.25 < np.mean(coins < 0) < 0.75
    moved = reference.reverse_blocks(spikes.times, edges, coins)
    np.testing.assert_allclose(hidden.times, np.sort(moved))
    np.testing.assert_array_equal(hidden.neurons, spikes.neurons[np.argsort(moved)])

    tested = [each for each in tested if each.test == "direction"]
    assert len(tested) >= 2
    shares = naive_shares(learnt, SHARES.direction)
    for found, (fit, grid, free), share in zip(tested, learnt, shares, strict=True):
        left = grid.spikes.times, grid.spikes.neurons, spikes.trial_edges
        leans = coins * naive_leans(*left, edges, fit.template, fit, free)
        way = np.sign(leans.sum())
        np.testing.assert_allclose(found.leans, way * leans[leans != 0])
        assert found.template.same_as(fit.template if way > 0 else fit.template.backwards())
        expected = min(2 * reference.sign_flip_pvalue(way * leans) / share, 1)
        assert found.pvalue == pytest.approx(expected, rel=1e-9, abs=0)
    assert tested[1].pvalue < 0.05


def laid_end_to_end(spikes, blocks):
    times, neurons, edges = [], [], [0]
    for start, stop in blocks:
        is_inside = (spikes.times >= start) & (spikes.times < stop)
        times.extend(spikes.times[is_inside] - start + edges[-1])
        neurons.extend(spikes.neurons[is_inside])
        edges.append(edges[-1] + stop - start)
    return np.array(times), np.array(neurons), np.array(edges)


def test_halves(monkeypatch):
    kind = simulate.SequenceKind(repeats=60, reversed_share=0.5)
    spikes, tested, [_, *folds] = search(monkeypatch, kind, seconds=70)
    blocks = list(itertools.pairwise(reference.block_edges(spikes.trial_edges, SCALE.block)))
    expected = []
    for fold, (seen, learnt) in enumerate(folds):
        np.testing.assert_allclose(seen.times, laid_end_to_end(spikes, blocks[1 - fold :: 2])[0])
        times, neurons, edges = laid_end_to_end(spikes, blocks[fold::2])
        for (fit, _, _), share in zip(learnt, naive_shares(learnt, SHARES.halves), strict=True):
            cut = np.argmax(np.cumsum(fit.deviances) >= fit.deviances.sum() / 2) + 1
            early, late = (
                naive_leans(times, neurons, edges, edges, fit.template.take(half), fit)
                for half in (slice(cut), slice(cut, None))
            )
            expected.append(min(reference.sign_flip_pvalue(early * late) / share, 1))
    assert len(folds) == 2
    assert [each.pvalue for each in tested if each.test == "halves"] == pytest.approx(expected)
    assert min(expected) < 0.05 < min(each.pvalue for each in tested if each.test == "direction")


def test_a_tested_template_is_restored_from_plain_values(monkeypatch):
    _, [tested, *_], _ = search(monkeypatch, simulate.SequenceKind())
    restored = scales.Tested.from_plain(tested.to_plain())
    assert restored.template.same_as(tested.template)
    assert restored.template.warp == tested.template.warp
    assert restored.pvalue == tested.pvalue


def test_both_tests_flip_blocks_on_one_beat_together(monkeypatch):
    monkeypatch.setattr(scales, "beat_of", lambda *args: 100.0)
    _, tested, _ = search(monkeypatch, simulate.SequenceKind())
    assert {each.test for each in tested} == {"direction", "halves"}
    assert {len(each.leans) for each in tested} == {1}
