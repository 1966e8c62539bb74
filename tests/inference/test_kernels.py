"""The compiled statistics of single neurons, against their definitions."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats

from asset.core.cycles import wrapped
from asset.core.ranges import offsets
from asset.core.spike_times import SpikeTimes
from asset.inference import changes, members, trains
from asset.inference.excess import Excess, GaussianKernel, standard_excess
from asset.inference.folds import _coincidences
from asset.inference.membership import _log_tail, strongest_peaks
from asset.inference.trains import Coverage, Trains
from asset.model.fields import Line

N_OCCURRENCES, CENTRE, WIDTH = 24, 0.05, 0.012


@pytest.fixture(params=[0, 1.0], ids=["line", "cycle"])
def fold(request):
    """Partial occurrences, and neurons with a field, with none, and without a spike."""
    rng, line = np.random.default_rng(0), Line.over(-0.2, 0.8, 0.007, request.param)
    seconds = rng.uniform(0.005, 0.009, (N_OCCURRENCES, line.size))
    seconds[::5, 50:] = seconds[7] = 0
    columns = []
    for n_own, n_other in (100, 150), (0, 40), (0, 0):
        positions = np.append(rng.normal(CENTRE, WIDTH, n_own), rng.uniform(-0.2, 0.8, n_other))
        positions = rng.permutation(positions % 1 if line.is_cycle else positions)
        owners = np.sort(rng.integers(N_OCCURRENCES, size=len(positions)))
        cells, weights = line.nearest(positions), rng.uniform(0.5, 1, len(owners)).astype("f4")
        is_kept = seconds[owners, cells] > 0
        columns.append([each[is_kept] for each in (owners, positions, cells, weights)])
    indptr = offsets([len(each[0]) for each in columns])
    spikes = Trains(indptr, *map(np.concatenate, zip(*columns, strict=True)))
    return Coverage(line, WIDTH, seconds, rng.uniform(0.8, 1.2, line.size)), spikes


def train(spikes, neuron):
    return [column[slice(*spikes.indptr[neuron : neuron + 2])] for column in spikes[1:]]


def lags(line, positions, centres):
    return wrapped(positions - centres, line.is_cycle * line.size * line.step)


def naive_excess(coverage, spikes, neuron, gaussians):
    line, (owners, _, cells, weights) = coverage.line, train(spikes, neuron)
    counts, exposures = np.zeros(coverage.seconds.shape), coverage.seconds * coverage.gains
    np.add.at(counts, (owners, cells), weights)
    distances = lags(line, line.positions[:, None], line.positions[gaussians.cells])
    heights = np.exp(-((distances / gaussians.width) ** 2) / 2)
    shares = exposures @ heights / exposures.sum(axis=1)[:, None].clip(1e-300)
    is_passed = coverage.seconds[:, gaussians.cells] > 0
    values = (counts @ heights - counts.sum(axis=1)[:, None] * shares) * is_passed
    values /= np.sqrt(shares + 1e-12)
    variances = ((values**2).sum(axis=1) / is_passed.sum(axis=1).clip(1)) @ is_passed
    return values, np.sqrt(variances + 0.1 * variances.max() + 1e-300)


def test_the_excess_is_that_of_dense_matrices(fold):
    coverage, spikes = fold
    for kernel in GaussianKernel.all_of(coverage):
        out, size = Excess.room_for(kernel), len(kernel.gaussians.cells)
        for neuron in range(3):
            values, spreads = naive_excess(coverage, spikes, neuron, kernel.gaussians)
            count, found = standard_excess(spikes, neuron, kernel, out), np.zeros(values.shape)
            found[out.occurrences[:count]] = out.values[:count, :size]
            np.testing.assert_allclose(found, values, atol=1e-11)
            np.testing.assert_allclose(out.totals[:size], values.sum(axis=0), atol=1e-11)
            np.testing.assert_allclose(out.spreads[:size], spreads)


def test_peaks_lie_where_the_excess_is_surest(fold):
    coverage, spikes = fold
    peaks = strongest_peaks(coverage, spikes)
    assert peaks.pvalues[0] < 1e-4 < 0.05 < peaks.pvalues[1] <= peaks.pvalues[2] == 1
    by_width = {each.gaussians.width: each.gaussians for each in GaussianKernel.all_of(coverage)}
    for neuron in range(2):
        gaussians = by_width[peaks.widths[neuron]]
        values, spreads = naive_excess(coverage, spikes, neuron, gaussians)
        assert peaks.cells[neuron] == gaussians.cells[(values.sum(axis=0) / spreads).argmax()]
        others = ((values.sum(axis=0) - values) / spreads).argmax(axis=1)
        assert np.array_equal(peaks.held_out_cells[neuron], gaussians.cells[others])


def test_the_tail_is_taken_at_the_saddle_point():
    rng = np.random.default_rng(0)
    values, total = np.where(rng.random((30, 24)) < 0.3, -np.inf, rng.normal(size=(30, 24))), 25

    def bound(tilt):
        sizes = np.isfinite(values).sum(axis=1)
        return (special.logsumexp(tilt * values, axis=1) - np.log(sizes)).sum() - tilt * total

    tilt = optimize.minimize_scalar(bound, bounds=(0.1, 5)).x
    variance = (bound(tilt + 1e-3) - 2 * bound(tilt) + bound(tilt - 1e-3)) / 1e-6
    expected = bound(tilt) - math.log(tilt * math.sqrt(2 * math.pi * variance))
    assert _log_tail(values.copy(), total) == pytest.approx(expected, abs=0.01)


def test_moments_are_those_of_the_spikes_less_those_of_chance(fold):
    (coverage, spikes), window = fold, 0.03
    line, exposures, passes = coverage.line, coverage.exposures(), coverage.passes()
    owners, positions, cells, _ = train(spikes, 0)
    own, grid = (lags(line, each, CENTRE) / window for each in (positions, line.positions))
    rate = (np.abs(own) > 2).sum() / exposures[:, np.abs(grid) > 2].sum()
    usual = passes[line.nearest(np.array(CENTRE))]
    evening = (usual + 1) / (passes.clip(usual / 3) + 1)
    found = members.moments(coverage, spikes, np.full(3, CENTRE), np.full(3, window))
    for power in range(3):
        seen = np.bincount(owners, np.exp(-(own**2) / 2) * evening[cells] * own**power, 24)
        chance = rate * exposures @ (np.exp(-(grid**2) / 2) * evening * grid**power)
        np.testing.assert_allclose(found[0, :, power], seen - chance, atol=1e-8)


def test_fields_are_measured_alike_in_tasks_of_any_size(fold, monkeypatch):
    together = members._measured(*fold)
    _, centre, error, _, width, _ = together[0]
    assert abs(centre - CENTRE) < 2 * error < WIDTH
    assert width == pytest.approx(WIDTH, rel=0.3)
    np.testing.assert_array_equal(together[2], [1, np.nan, np.nan, np.nan, np.nan, 0])
    monkeypatch.setattr(trains, "_CELLS_PER_TASK", 1)
    np.testing.assert_array_equal(members._measured(*fold), together)


@pytest.mark.parametrize("count", [0, 1, 2, 5, 40])
def test_the_chance_of_silence_is_that_of_a_sliding_stretch(count):
    places, starts = np.random.default_rng(0).uniform(1, 4, count), np.linspace(0, 3, 30_000)
    expected = ((places - starts[:, None]) % 3 > 0.1).all(axis=1).mean()
    assert members._chance_of_silence(places, 0.1, 3.0) == pytest.approx(expected, abs=1e-3)


def test_places_hold_the_excess_of_each_occurrence(fold):
    coverage, spikes = fold
    gaussians = GaussianKernel.all_of(coverage)[0].gaussians
    (owners, _, cells, _), sums = train(spikes, 1), np.zeros((24, gaussians.weights.shape[1]))
    changes._add_spikes(spikes, 1, gaussians.weights, sums)
    expected = (np.arange(24)[:, None] == owners) @ gaussians.weights[cells]
    np.testing.assert_allclose(sums, expected)


def test_shuffled_differences_are_those_of_welch():
    """So many occurrences hardly lean on the common variance."""
    rng = np.random.default_rng(0)
    groups = rng.random((37, 2003)) < 0.4
    crossed = [rng.random((2003, size)) < 0.8 for size in (1, 19, 3)]
    places = [changes._Places(rng.normal(size=each.shape) * each, each, 1.0) for each in crossed]
    null, observed = changes._largest_squares(np.packbits(groups, 1, "little"), places, 1.0)
    for found, (excess, is_crossed, _) in zip(null, places, strict=True):
        squares = [
            stats.ttest_ind(x[own & group], x[own & ~group], equal_var=False).statistic ** 2
            for group in groups
            for x, own in zip(excess.T, is_crossed.T, strict=True)
        ]
        expected = np.reshape(squares, (len(groups), -1)).max(axis=1)
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-5)
    np.testing.assert_allclose(observed, null[:, 0], rtol=1e-5)


@pytest.mark.parametrize("width", [0.003, 0.1, 2.0])
def test_coincidences_are_products_of_binned_counts(width):
    """In frames, whose spikes lie on the edges of bins."""
    rng, chosen = np.random.default_rng(0), np.array([7, 0, 3])
    times, neurons = np.sort(rng.integers(400, size=900)) / 20, rng.integers(9, size=900)
    counts = np.zeros((int(20 / width) + 1, 9))
    np.add.at(counts, ((times // width).astype(int), neurons), 1)
    spikes = SpikeTimes(times, neurons.astype(np.int32), 9, np.array([0, 20.0]))
    assert np.array_equal(_coincidences(spikes, chosen, width), counts[:, chosen].T @ counts)
