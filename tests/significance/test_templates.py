"""The whole test of one time scale, rebuilt naively from what its learner saw and returned."""

import itertools
import json
import math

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


def search(monkeypatch, *kinds, seconds=40, folds=()):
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
    tested = []
    for fold in None, *folds:
        share = SHARES.hidden if fold is None else SHARES.held_out
        one = scales.ScaleSearch(spikes, SCALE, fold, share, (0, 0))
        tested += one.run(cpu_backend().score_templates)
    return spikes, tested, calls


def plain(template):
    delays = template.delays - (template.delays[0] + template.delays[-1]) // 2
    return template.neurons, delays, template.paces() / UNIT_PACE


def assert_is_template(candidate, template, way):
    np.testing.assert_array_equal(candidate.neurons, template.neurons[::way])
    np.testing.assert_allclose(candidate.delays, way * template.delays[::way] * SCALE.precision)


def coins_of(spikes, hidden, edges):
    """A block that the learner saw as it was recorded has the coin 1."""
    blocks = map(slice, *np.transpose([*itertools.pairwise(spikes.times.searchsorted(edges))]))
    return np.array([1 if (hidden.times[b] == spikes.times[b]).all() else -1 for b in blocks])


def test_hidden_reversals(monkeypatch):
    kinds = simulate.SequenceKind(warp=1.3), simulate.SequenceKind(15, repeats=25)
    spikes, tested, [(hidden, learnt), *_] = search(monkeypatch, *kinds)
    edges = reference.block_edges(spikes.trial_edges, SCALE.block)
    coins = coins_of(spikes, hidden, edges)
    assert 0.25 < np.mean(coins < 0) < 0.75
    moved = reference.reverse_blocks(spikes.times, edges, coins)
    np.testing.assert_allclose(hidden.times, np.sort(moved))
    np.testing.assert_array_equal(hidden.neurons, spikes.neurons[np.argsort(moved)])

    tested = [each for each in tested if each.test == "hidden"]
    assert len(tested) >= 2
    unsigned, sizes = [], []
    for fit, grid, free, _ in learnt:
        left = grid.spikes.times, grid.spikes.neurons, spikes.trial_edges, edges, SCALE.precision
        unsigned.append(reference.leans(*left, plain(fit.template), len(fit.bins), free))
        sizes.append(abs(unsigned[-1]).sum() * math.sqrt(fit.gain - LEAST_GAIN))
    for found, each, leans, size in zip(tested, learnt, coins * unsigned, sizes, strict=True):
        way, share = int(np.sign(leans.sum())), SHARES.hidden * size / sum(sizes)
        np.testing.assert_allclose(found.leans, way * leans[leans != 0])
        assert_is_template(found.candidate, each.fit.template, way)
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


def naive_held_out(spikes, blocks, fit, spread, test):
    """The leans to flip, and the way that the template is turned."""
    times, neurons, edges = laid_end_to_end(spikes, blocks)
    extent = fit.template.extent * SCALE.precision
    length = max(
        extent / {"held_out": 6, "momentum": 3}[test], 4 * max(spread, 1) * SCALE.precision
    )
    pieces, count = reference.block_edges(edges, length), len(fit.bins) * max(extent / length, 1)
    arguments = SCALE.precision, plain(fit.template), math.ceil(count), spikes.n_neurons
    leans = reference.piece_leans(times, neurons, edges, pieces, *arguments)
    if test == "held_out":
        way = 1 if np.mean(fit.paces > 0) > 0.5 else -1
        return way * leans, way
    inner = [k for k in range(1, len(leans)) if not np.isclose(pieces[k], edges).any()]
    return np.array([leans[k - 1] * leans[k] for k in inner]), 1


@pytest.mark.parametrize(("test", "reversed_share"), [("held_out", 0), ("momentum", 0.5)])
def test_held_out_blocks(monkeypatch, test, reversed_share):
    kind = simulate.SequenceKind(repeats=60, reversed_share=reversed_share)
    spikes, tested, [_, *folds] = search(monkeypatch, kind, seconds=70, folds=(0, 1))
    blocks = list(itertools.pairwise(reference.block_edges(spikes.trial_edges, SCALE.block)))
    held_out, pvalues = [each for each in tested if each.test not in ("", "hidden")], []
    assert len(folds) == 2
    for fold, (seen, learnt) in enumerate(folds):
        np.testing.assert_allclose(seen.times, laid_end_to_end(spikes, blocks[1 - fold :: 2])[0])
        total = sum(each.fit.gain - LEAST_GAIN for each in learnt)
        assert held_out[0].test == test
        for fit, _, _, spread in learnt:
            found, share = held_out.pop(0), SHARES.held_out * (fit.gain - LEAST_GAIN) / total
            leans, way = naive_held_out(spikes, blocks[fold::2], fit, spread, found.test)
            np.testing.assert_allclose(found.leans, leans[leans != 0], rtol=1e-6)
            assert_is_template(found.candidate, fit.template, way)
            pvalues.append(min(reference.sign_flip_pvalue(leans) / share, 1))
            assert found.pvalue == pytest.approx(pvalues[-1], rel=1e-9, abs=0)
    assert not held_out
    assert min(pvalues) < 0.05
    hidden = min(each.pvalue for each in tested if each.test == "hidden")
    assert (hidden > 0.05) == (test == "momentum")


def test_a_tested_template_is_restored_from_plain_values(monkeypatch):
    _, [tested, *_], _ = search(monkeypatch, simulate.SequenceKind())
    restored = scales.TemplateTest.from_plain(json.loads(json.dumps(tested.to_plain())))
    np.testing.assert_equal(tuple(restored), tuple(tested))
    assert restored.pvalue == tested.pvalue


def test_both_tests_flip_blocks_on_one_beat_together(monkeypatch):
    monkeypatch.setattr(scales, "beat_of", lambda *args: 100.0)
    _, tested, _ = search(monkeypatch, simulate.SequenceKind(), folds=(0, 1))
    assert {each.test for each in tested} == {"hidden", "held_out"}
    assert {len(each.leans) for each in tested} == {1}
