"""The stepwise class: the right value wherever Elephant has a fault."""

import logging

import numpy as np
import pytest
import quantities as pq
from scipy.stats import poisson

import asset
from asset import ASSET, Recording
from asset.spikes.surrogates import METHODS

neo = pytest.importorskip("neo")

MS, HZ = pq.ms, pq.Hz


def trains_of(times, start=0, stop=1000):
    return [neo.SpikeTrain(np.sort(one), units="ms", t_start=start, t_stop=stop) for one in times]


def background(seed, n_neurons=100, rate=15, stop=1000):
    rng = np.random.default_rng(seed)
    return [rng.uniform(0, stop, rng.poisson(rate * stop / 1000)) for _ in range(n_neurons)]


def planted(times, *onsets, n_links=7):
    """Link ``k`` is neurons ``5k`` to ``5k + 4``, in the k-th bin of 5 ms from each onset."""
    return [
        np.append(one, [onset + neuron // 5 * 5 + 2 for onset in onsets if neuron < 5 * n_links])
        for neuron, one in enumerate(times)
    ]


def sses_of(analysis, filter_shape=(5, 2), **options):
    pmat = analysis.probability_matrix_analytical(kernel_width=200 * MS)
    jmat = analysis.joint_probability_matrix(pmat, filter_shape, 5)
    mask = analysis.mask_matrices([pmat, jmat], [0.99, 0.99999])
    cmat = analysis.cluster_matrix_entries(mask, 3.5, 3, 5)
    return analysis.extract_synchronous_events(cmat, **options)


def holds_sequence(sse, row, col, n_links=7):
    links = (sse.get((row + k, col + k), set()) for k in range(n_links))
    return all(link >= set(range(5 * k, 5 * k + 5)) for k, link in enumerate(links))


def fired(times, n_bins):
    return np.array([np.histogram(one, np.arange(n_bins + 1) * 5)[0] > 0 for one in times])


def signal(values, period=5 * MS, start=0 * MS, units="Hz"):
    return neo.AnalogSignal(values, units=units, sampling_period=period, t_start=start)


def test_a_planted_sequence_is_found(backend):
    trains = trains_of(planted(background(0), 200, 700))
    (sse,) = sses_of(ASSET(trains, bin_size=5 * MS, backend=backend)).values()
    assert holds_sequence(sse, 140, 40)


def test_neurons_are_counted_not_spike_pairs():
    imat = ASSET(trains_of([[1, 2, 11, 12, 13]], stop=15), bin_size=5 * MS).intersection_matrix()
    assert imat.tolist() == [[1, 0, 1], [0, 0, 0], [1, 0, 1]]


def test_independent_trains_give_no_sses():
    analyses = (ASSET(trains_of(background(seed, rate=30)), bin_size=5 * MS) for seed in range(40))
    assert [sses_of(analysis) for analysis in analyses] == [{}] * 40


def test_a_neuron_that_fires_in_every_bin_has_an_expected_overlap_of_one():
    analysis = ASSET(trains_of([np.arange(1, 200, 5)], stop=200), bin_size=5 * MS)
    expected = np.where(np.eye(40), 0.5, np.exp(-1))
    np.testing.assert_allclose(analysis.probability_matrix_analytical(), expected, rtol=1e-12)


@pytest.mark.parametrize(("width", "reach"), [(10, 1), (15, 1), (20, 2), (35, 3), (1e15, 99)])
def test_the_rate_kernel_is_centred_and_unbiased(width, reach):
    times = background(1, 20, 60, 150)
    spikes = fired(times, 30).astype(float)
    q = np.array([spikes[:, max(t - reach, 0) : t + reach + 1].mean(axis=1) for t in range(30)])
    expected = np.where(np.eye(30), 0.5, poisson.cdf(spikes.T @ spikes - 1, q @ q.T))
    analysis = ASSET(trains_of(times, stop=150), bin_size=5 * MS)
    pmat = analysis.probability_matrix_analytical(kernel_width=width * MS)
    np.testing.assert_allclose(pmat, expected, atol=1e-12)


@pytest.mark.parametrize("width", [5, 2, 0, -10])
def test_a_rate_kernel_of_one_bin_or_less_is_refused(width):
    analysis = ASSET(trains_of([[1]]), bin_size=5 * MS)
    with pytest.raises(ValueError, match="kernel_width"):
        analysis.probability_matrix_analytical(kernel_width=width * MS)


@pytest.mark.parametrize(("onset_j", "stop_j"), [(300, 1000), (600, 1000), (300, 800)])
def test_different_trials_on_one_clock_are_not_symmetric(onset_j, stop_j):
    first = trains_of(planted(background(2), 300))
    second = trains_of(planted(background(3, stop=stop_j), onset_j), stop=stop_j)
    analysis = ASSET(first, second, bin_size=5 * MS)
    assert not analysis.is_symmetric()
    (sse,) = sses_of(analysis).values()
    assert holds_sequence(sse, 60, onset_j // 5)


def test_two_windows_of_one_list_are_not_symmetric():
    trains = trains_of(planted(background(4), 100, 600))
    analysis = ASSET(trains, bin_size=5 * MS, t_stop_i=0.5 * pq.s, t_start_j=500 * MS)
    assert not analysis.is_symmetric()
    assert (analysis.t_start_j, analysis.t_stop_j) == (500 * MS, 1000 * MS)
    np.testing.assert_allclose(analysis.y_edges.magnitude, np.arange(500, 1001, 5))
    (sse,) = sses_of(analysis).values()
    assert holds_sequence(sse, 20, 20)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_copy_in_other_units_is_symmetric(dtype):
    times = background(5, 10, stop=1100)
    copies = [neo.SpikeTrain((one / 1000).astype(dtype), units="s", t_stop=1.1) for one in times]
    assert ASSET(trains_of(times, stop=1100), copies, bin_size=5 * MS).is_symmetric()


@pytest.mark.parametrize("window", [(0, 1000), (0, 600), (400, 900), (300, 500), (200, 800)])
def test_windows_of_one_recording_must_not_overlap_in_part(window):
    trains, (start, stop) = trains_of(background(6, 10)), window * MS
    slices = [train.time_slice(start, stop) for train in trains]
    for other in (None, slices):
        with pytest.raises(ValueError, match="identical or disjoint"):
            ASSET(trains, other, 5 * MS, 200 * MS, start, 600 * MS, stop)


def test_a_sequence_at_the_start_of_a_trial_is_found():
    first, second = (trains_of(planted(background(seed), 0, n_links=5)) for seed in (7, 8))
    sses = sses_of(ASSET(first, second, bin_size=5 * MS), (11, 3))
    assert any(holds_sequence(sse, 0, 0, n_links=5) for sse in sses.values())


@pytest.fixture
def three():
    return ASSET(trains_of([[1, 11, 16], [2, 12], [6, 13, 17]], stop=20), bin_size=5 * MS)


def test_supplied_rates_are_read_rightly_in_every_form(three):
    rates = np.random.default_rng(0).uniform(5, 90, (4, 3))
    q = 1 - np.exp(-rates * 0.005)
    expected = np.where(np.eye(4), 0.5, poisson.cdf(three.intersection_matrix() - 1, q @ q.T))
    signals = [signal(column) for column in rates.T]
    given = list(signals)
    finer = signal(np.repeat(np.vstack([rates[:1] * 0, rates]), 50, 0), 1e-4 * pq.s, -5 * MS)
    forms = [signal(rates), [signal(rates / 1000, units="kHz")], rates.T * HZ, finer]
    for form in (given, dict(reversed(list(enumerate(signals)))), *forms):
        pmat = three.probability_matrix_analytical(firing_rates_x=form)
        np.testing.assert_allclose(pmat, expected, atol=1e-12)
    assert all(now is before for now, before in zip(given, signals, strict=True))
    np.testing.assert_array_equal(np.hstack([one.magnitude for one in given]), rates)


def test_one_axis_may_be_estimated_and_the_other_supplied():
    first, second = background(9, 8, 50, 100), background(10, 8, 50, 50)
    analysis = ASSET(trains_of(first, stop=100), trains_of(second, stop=50), bin_size=5 * MS)
    mean = fired(first, 20).mean(axis=1).sum() * (1 - np.exp(-0.2))
    pmat = analysis.probability_matrix_analytical(None, "estimate", [40] * 8 * HZ, 1 * pq.s)
    np.testing.assert_allclose(pmat, poisson.cdf(analysis.intersection_matrix() - 1, mean))


@pytest.mark.parametrize(
    ("rates", "cause"),
    [
        ([signal(np.ones(4))] * 2, "2 rates, but there are 3"),
        (signal(np.ones((4, 4))), "4 rates, but there are 3"),
        ([signal([1, -1, 1, 1])] * 3, "negative"),
        ([signal([1, np.nan, 1, 1])] * 3, "NaN"),
        ([signal(np.ones(3))] * 3, "too short"),
        ([signal(np.ones(9), start=5 * MS)] * 3, "too short"),
        ([signal(np.ones(4), units="mV")] * 3, "unit of rate"),
        (np.ones((3, 4)), "with a unit"),
        ("guess", "'estimate'"),
    ],
)
def test_bad_rates_are_refused(three, rates, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        three.probability_matrix_analytical(firing_rates_x=rates)


def both_pmats(analysis):
    return (
        analysis.probability_matrix_analytical,
        lambda imat: analysis.probability_matrix_montecarlo(20, imat, rng=0),
    )


@pytest.mark.parametrize("normalization", ["intersection", "mean", "union"])
def test_a_normalised_imat_is_refused(three, normalization):
    in_step = ASSET(trains_of([[1, 11]] * 2, stop=20), bin_size=5 * MS)
    for analysis in (three, in_step):
        for method in both_pmats(analysis):
            with pytest.raises(ValueError, match="without normalization"):
                method(analysis.intersection_matrix(normalization))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint64, np.int32, np.float32, np.float64])
def test_imat_is_read_in_any_type_and_layout_and_left_alone(three, dtype):
    imat = np.asfortranarray(three.intersection_matrix(), dtype)
    for method in both_pmats(three):
        np.testing.assert_array_equal(method(imat), method(None))
        with pytest.raises(ValueError, match="shape"):
            method(imat[1:])
    np.testing.assert_array_equal(imat, three.intersection_matrix())


@pytest.mark.parametrize(("tolerance", "row"), [(0.01, 3), ("default", 2), (None, 2)])
def test_one_binning_serves_every_step(tolerance, row):
    analysis = ASSET(trains_of([[1, 14.99]], stop=20), bin_size=5 * MS, bin_tolerance=tolerance)
    imat = analysis.intersection_matrix()
    assert np.argwhere(np.tril(imat, -1)).tolist() == [[row, 0]]
    assert np.argwhere(np.tril(analysis.probability_matrix_analytical(), -1)).tolist() == [[row, 0]]
    assert analysis.extract_synchronous_events(np.tril(imat, -1)) == {1: {(row, 0): {0}}}


def test_a_ratio_that_should_be_whole_is():
    trains = [neo.SpikeTrain([0.0, 0.3, 0.6], units="s", t_stop=0.7)]
    analysis = ASSET(trains, bin_size=100 * MS, t_stop_j=700 * MS)
    assert analysis.is_symmetric()
    assert np.diag(analysis.intersection_matrix()).tolist() == [1, 0, 0, 1, 0, 0, 1]


def test_no_spike_is_lost_silently():
    with pytest.raises(ValueError, match="NaN"):
        ASSET([[1, np.nan] * MS])
    with pytest.warns(UserWarning, match="^2 spikes") as caught:
        ASSET(trains_of([[1, 19], [20]], stop=20)).intersection_matrix()
    assert len(caught) == 1


def test_time_between_trials_is_pointed_out():
    with pytest.warns(UserWarning, match="0.2 s of the window lie outside"):
        ASSET(Recording({1: [0.1] * pq.s}, t_stop=1 * pq.s, trials=[[0, 0.4], [0.6, 1]] * pq.s))


@pytest.mark.parametrize("method", METHODS)
def test_monte_carlo_is_never_certain_and_singles_out_the_sequence(method):
    first = trains_of([one + 5000 for one in planted(background(11), 700)], 5000, 6000)
    analysis = ASSET(first, trains_of(planted(background(14), 200)), bin_size=5 * MS)
    pmat = analysis.probability_matrix_montecarlo(100, surrogate_method=method, rng=1)
    assert pmat.max() == 100 / 101
    assert np.median(pmat[np.arange(140, 147), np.arange(40, 47)]) > 0.95
    assert (pmat > 0.95).mean() < 0.05


def test_monte_carlo_converges_to_the_exact_chance():
    first, second = trains_of([[1]] * 3, stop=10), trains_of([[2]] * 3, stop=20)
    pmat = ASSET(first, second, 5 * MS).probability_matrix_montecarlo(
        5000, np.ones((2, 4)), "randomise_spikes", rng=2
    )
    np.testing.assert_allclose(pmat, (7 / 8) ** 3, atol=0.025)


def test_monte_carlo_repeats_for_a_seed_on_every_backend(backend):
    first, second = trains_of(background(12, 30)), trains_of(background(13, 30))
    for analysis in (ASSET(first, bin_size=5 * MS), ASSET(first, second, 5 * MS)):
        run = analysis.probability_matrix_montecarlo
        expected = run(30, rng=np.random.default_rng(4), backend="cpu")
        assert (np.diag(expected) == 0.5).all() == analysis.is_symmetric()
        np.testing.assert_array_equal(run(30, rng=4, backend=backend), expected)
        assert not np.array_equal(run(30, rng=5, backend=backend), expected)


@pytest.mark.parametrize("share", [0.001, 0.5])
@pytest.mark.parametrize("order", "CF")
def test_masks_equal_plain_comparisons(share, order):
    first, second = np.random.default_rng(0).random((2, 700, 900))
    first[::7] = np.nan
    mask = ASSET.mask_matrices([first, np.asarray(second, order=order)], [0.3, 1 - share])
    np.testing.assert_array_equal(mask, (first > 0.3) & (second > 1 - share))


@pytest.mark.parametrize("threshold", [0, np.int64(0), np.float32(0.25), np.array(0.25), [0, 0]])
def test_plain_numbers_serve_as_thresholds(threshold):
    mask = ASSET.mask_matrices([np.eye(3), np.ones((3, 3))], threshold)
    np.testing.assert_array_equal(mask, np.eye(3, dtype=bool))


def test_a_threshold_near_one_is_not_rounded():
    assert ASSET.mask_matrices([np.ones((1, 1), np.float32)], 1 - 1e-9).all()


def test_ids_are_kept_and_checked(three):
    cmat = np.zeros((4, 4), np.int32)
    cmat[2, 0], cmat[3, 2], cmat[1, 1], cmat[2, 1], cmat[3, 0] = 1, 1, 2, 2, -1
    assert three.extract_synchronous_events(cmat, ["a", ("b", 1), 2.5]) == {
        1: {(2, 0): {"a", ("b", 1)}, (3, 2): {"a", 2.5}}
    }
    for ids in (["a", "b"], ["a", "b", "a"]):
        with pytest.raises(ValueError, match="each of the 3 trains once"):
            three.extract_synchronous_events(cmat, ids)


def test_mappings_carry_their_ids_in_any_order():
    first, second = {"a": [1] * MS, "b": [6] * MS}, {"c": [1] * MS, "b": [2] * MS, "a": [7] * MS}
    analysis = ASSET(Recording(first), second, bin_size=5 * MS)
    sses = analysis.extract_synchronous_events(analysis.intersection_matrix())
    assert sses == {1: {(0, 1): {"a"}, (1, 0): {"b"}}}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: ASSET([]), "no spike trains"),
        (lambda _: ASSET([[1] * MS], bin_size=5), "bin_size must have a unit"),
        (lambda _: ASSET([[1] * MS], [[1] * MS] * 2), "number of neurons"),
        (lambda _: ASSET([[[1] * MS]] * 2), "2 trials"),
        (lambda _: ASSET([[1] * MS], bin_tolerance=-1), "bin_tolerance"),
        (lambda _: ASSET([[1] * MS], backend="abacus"), "backend"),
        (lambda _: ASSET([[0, 9000] * pq.s]).intersection_matrix(), "asset.detect"),
        (lambda _: ASSET([[0, 9000] * pq.s]).probability_matrix_analytical(), "asset.detect"),
        (lambda one: one.intersection_matrix("median"), "normalization"),
        (lambda one: one.probability_matrix_montecarlo(0), "n_surrogates"),
        (lambda one: one.probability_matrix_montecarlo(5, None, "guess"), "surrogate_method"),
        (lambda one: one.probability_matrix_analytical(-np.ones((4, 4))), "not negative"),
        (lambda one: one.mask_matrices([], 0.5), "no matrices"),
        (lambda one: one.mask_matrices([np.eye(2)], [0.5, 0.5]), "2 thresholds"),
        (lambda one: one.mask_matrices([np.eye(2), np.eye(3)], 0.5), "shape"),
        (lambda one: one.extract_synchronous_events(np.eye(3)), "cmat must have shape"),
    ],
)
def test_bad_input_names_its_cause(three, call, cause):
    with pytest.raises((ValueError, TypeError, MemoryError), match=cause):
        call(three)


def test_imports_written_for_elephant_work():
    from asset import asset as module
    from asset.asset import logger

    assert module.ASSET is asset.ASSET and logger is logging.getLogger("asset")
