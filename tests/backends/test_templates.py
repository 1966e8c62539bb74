"""The score of templates, on every backend, against the naive one."""

import weakref

import numpy as np
import pytest
import quantities as pq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import asset
from asset import simulate
from asset.backends.choice import open_backends
from asset.backends.cpu.by_neuron import by_neuron
from asset.backends.templates import (
    BIN_BITS,
    MAX_EVIDENCE,
    MAX_MEMBERS,
    MAX_PACES,
    MAX_SPAN,
    PACE_SHIFT,
    SCORE_SHIFT,
    Evidence,
    Scoring,
    Templates,
)
from tests import reference

ONE = 1 << PACE_SHIFT


def random_evidence(rng, n_bins, n_neurons, density):
    values = rng.integers(1, MAX_EVIDENCE + 1, (n_bins, n_neurons))
    return values * (rng.random(values.shape) < density)


def random_templates(rng, n_neurons, sizes, longest):
    """What lies beyond a template's size is filled too, and must not be read."""
    shape = len(sizes), max(sizes)
    neurons, delays = (
        rng.integers(n_neurons, size=shape),
        rng.integers(-longest, longest + 1, shape),
    )
    return Templates(*(np.array(each, np.int32) for each in (neurons, delays, sizes)))


def sparse(dense):
    bins, neurons = np.nonzero(dense)
    indptr = np.searchsorted(bins, np.arange(len(dense) + 1)).astype(np.int64)
    values = dense[bins, neurons].astype(np.uint8)
    return Evidence(indptr, neurons.astype(np.uint16), values, dense.shape[1])


def peaks_on(backend, evidence, templates, paces, span):
    evidence = evidence if isinstance(evidence, Evidence) else sparse(evidence)
    scoring = Scoring(evidence, templates, np.array(paces, np.int32), span)
    peaks = open_backends(backend)[0].score_templates(scoring)
    assert peaks.dtype == np.int32
    return np.stack([peaks >> SCORE_SHIFT, (peaks >> BIN_BITS) % MAX_PACES, peaks % MAX_SPAN], -1)


def assert_naive(backend, dense, templates, paces, span, evidence=None):
    expected = [
        reference.template_peaks(dense, neurons[:size], delays[:size], np.divide(paces, ONE), span)
        for neurons, delays, size in zip(*templates, strict=True)
    ]
    peaks = peaks_on(backend, evidence or dense, templates, paces, span)
    np.testing.assert_array_equal(peaks, expected)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    n_bins=st.integers(1, 700),
    n_neurons=st.integers(1, 40),
    density=st.sampled_from([0.003, 0.05, 0.5, 1]),
    sizes=st.lists(st.integers(1, 40), min_size=1, max_size=5),
    longest=st.sampled_from([0, 3, 40, 250]),
    paces=st.lists(st.integers(-2 * ONE, 2 * ONE), min_size=1, max_size=6),
    span=st.sampled_from(2 ** np.arange(3, BIN_BITS + 1)).map(int),
)
def test_any_shape(backend, seed, n_bins, n_neurons, density, sizes, longest, paces, span):
    rng = np.random.default_rng(seed)
    dense = random_evidence(rng, n_bins, n_neurons, density)
    assert_naive(backend, dense, random_templates(rng, n_neurons, sizes, longest), paces, span)


@pytest.mark.parametrize("span", [8, 32, 64, 128, 256, MAX_SPAN])
@pytest.mark.parametrize("n_bins", [1, 127, 128, 129, 2048, 2049])
def test_lengths_around_the_edges_of_chunks_and_spans(backend, n_bins, span):
    rng = np.random.default_rng(n_bins)
    dense, templates = random_evidence(rng, n_bins, 9, 0.2), random_templates(rng, 9, [7, 3], 20)
    assert_naive(backend, dense, templates, [ONE, -ONE, 700], span)


@pytest.mark.parametrize("span", [128, 512])
@pytest.mark.parametrize("density", [0.002, 0.1])
def test_whole_spans_with_ties_and_with_scores_that_outgrow_a_byte(backend, span, density):
    rng = np.random.default_rng(span)
    dense = random_evidence(rng, 4096, 50, density)
    dense[1500:1540], dense[3000:3050, :30] = MAX_EVIDENCE, MAX_EVIDENCE - 1
    templates = random_templates(rng, 50, [4, 16, 17, 18, 30, 96, 97, 2], 12)
    assert_naive(backend, dense, templates, [-ONE, 700, ONE], span)


@pytest.mark.parametrize("span", [8, 512])
def test_work_cut_into_many_tiles_and_groups(backend, span, monkeypatch):
    monkeypatch.setattr("asset.backends.cpu.templates._TILE_BYTES", 1)
    monkeypatch.setattr("asset.backends.cpu.templates._PIECE_ADDITIONS", 1e4)
    monkeypatch.setattr("asset.backends.gpu.templates._TABLE_BYTES", 1 << 17)
    rng = np.random.default_rng(0)
    dense = random_evidence(rng, 20_001, 30, 0.1)
    templates = random_templates(rng, 30, [20, 1, 18, 5, 9], 40)
    assert_naive(backend, dense, templates, [ONE // 2, -2 * ONE], span)


def test_one_small_template_after_another_while_evidence_is_erased(backend, monkeypatch):
    monkeypatch.setattr("asset.backends.cpu.templates._TILE_BYTES", 1)
    rng = np.random.default_rng(0)
    dense = random_evidence(rng, 3000, 50, 0.1) * (np.arange(50) % 7 > 0)
    evidence = sparse(dense)
    for _ in range(20):
        templates = random_templates(rng, 50, [rng.integers(1, 12)], 30)
        assert_naive(backend, dense, templates, [ONE, -700], 8, evidence)
        dense = dense * (rng.random(dense.shape) < 0.95)
        bins = np.repeat(np.arange(len(dense)), np.diff(evidence.indptr))
        evidence = evidence._replace(values=dense[bins, evidence.neurons].astype(np.uint8))


def test_the_order_by_neuron_is_freed_with_its_evidence():
    evidence = sparse(random_evidence(np.random.default_rng(0), 100, 50, 0.1))
    cells = weakref.ref(by_neuron(evidence, 1).cells)
    assert cells().sum() == evidence.values.sum()
    del evidence
    assert cells() is None


@pytest.mark.parametrize("span", [8, MAX_SPAN])
def test_rare_and_busy_members_together_with_ever_longer_delays(backend, span, monkeypatch):
    monkeypatch.setattr("asset.backends.cpu.templates._TILE_BYTES", 1)
    monkeypatch.setattr("asset.backends.cpu.by_neuron._PER_PIECE", 1000)
    rng = np.random.default_rng(span)
    dense = random_evidence(rng, 9000, 60, np.geomspace(0.001, 1, 60))
    evidence = sparse(dense)
    assert 10 < np.count_nonzero(by_neuron(evidence, 1).rows) < 50
    for longest in 5, 400, 3000:
        templates = random_templates(rng, 60, [60, 3, 25], longest)
        assert_naive(backend, dense, templates, [-2 * ONE, 700, ONE], span, evidence)


def test_many_templates_over_a_few_of_many_neurons(backend):
    rng = np.random.default_rng(0)
    dense = random_evidence(rng, 150, 40_000, 0.05)
    templates = random_templates(rng, 40_000, rng.integers(1, 6, 300), 10)
    assert_naive(backend, dense, templates, [ONE], 64)


@pytest.mark.parametrize("size", [17, 18, 34, 35, MAX_MEMBERS])
def test_the_largest_evidence_does_not_overflow(backend, size):
    dense = np.full((MAX_SPAN, size), MAX_EVIDENCE)
    templates = Templates.one(np.arange(size), np.zeros(size))
    peaks = peaks_on(backend, dense, templates, [ONE] * MAX_PACES, MAX_SPAN)
    assert peaks.tolist() == [[[size * MAX_EVIDENCE, MAX_PACES - 1, MAX_SPAN - 1]]]


def test_a_backward_copy_at_half_the_speed_peaks_at_its_pace_and_middle(backend):
    dense, delays = np.zeros((200, 5), int), np.array([-9, -4, 0, 3, 10])
    dense[140 - 2 * delays, np.arange(5)] = [1, 2, 3, 4, 5]
    paces = [ONE, 2 * ONE, -2 * ONE, -ONE]
    peaks = peaks_on(backend, dense, Templates.one(np.arange(5), delays), paces, 256)
    assert peaks.tolist() == [[[15, 2, 140]]]


@pytest.mark.parametrize("pace", [ONE // 2, -ONE // 2, 3 * ONE // 2, -3 * ONE // 2, 0])
def test_half_bins_round_up(backend, pace):
    dense = random_evidence(np.random.default_rng(0), 90, 4, 1)
    assert_naive(backend, dense, Templates.one(np.arange(4), [-3, -1, 1, 5]), [pace], 8)


def test_without_evidence_or_members_the_last_pace_and_bin_win(backend):
    templates = random_templates(np.random.default_rng(0), 3, [0, 2], 4)
    peaks = peaks_on(backend, np.zeros((11, 3), int), templates, [ONE, -ONE], 8)
    assert peaks.tolist() == [[[0, 1, 7], [0, 1, 2]]] * 2


def frequent():
    noise = simulate.background("cortex", 40, 2 * pq.Hz, 30 * pq.s, rng=0)
    return simulate.plant_sequence(noise, "loose", repeats=25, rng=1)[0], [0.2, 0.4] * pq.s


def twice():
    return simulate.plant(simulate.background("bursts", rng=0), rng=1)[0], None


@pytest.mark.parametrize("planted", [frequent, twice])
def test_the_same_seed_gives_the_same_result_as_on_the_cpu(gpu_backend, planted, monkeypatch):
    monkeypatch.setattr("asset.backends.costs._LEAST_SENT_ADDITIONS", 0)
    spikes, durations = planted()
    on_cpu, on_gpu = (
        asset.detect(spikes, durations=durations, rng=0, backend=name, progress=False)
        for name in ("cpu", gpu_backend)
    )
    assert len(on_cpu.motifs) == 1
    assert on_gpu == on_cpu
    np.testing.assert_array_equal(on_gpu.null.leans, on_cpu.null.leans)
