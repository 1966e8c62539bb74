"""The search masks exactly the pixels that the whole matrices do."""

import concurrent.futures
import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import asset
from asset.backends.axis import Axis, count_type
from asset.backends.choice import open_backends
from asset.backends.cpu import backend as cpu
from asset.backends.cpu.sieve import sum_types
from asset.backends.gpu import search as gpu
from asset.core.settings import JointFilter, PixelTest
from asset.search import budget, searcher
from asset.search.budget import TooManyPixels
from asset.search.searcher import Searcher
from asset.steps import matrices
from tests import reference
from tests.rasters import firing, raster_of

USUAL = PixelTest(JointFilter(11, 3, 5), 16, 0.95, 0.999)


def stepwise_mask(fired, test, edges=None):
    """Each pair of trials on its own."""
    trials = [
        slice(*pair) for pair in itertools.pairwise(edges or [0, len(fired)]) if pair[0] < pair[1]
    ]
    mask, joint = np.zeros((len(fired),) * 2, bool), test.joint
    for cols, rows in itertools.combinations_with_replacement(trials, 2):
        x, y = raster_of(fired[rows]), raster_of(fired[cols])
        pmat = matrices.probability_from_estimate(
            matrices.overlap_matrix(x, y), x, y, test.half_width
        )
        jmat = asset.joint_probability_matrix(
            pmat,
            (joint.length, joint.width),
            joint.n_largest,
            symmetric=rows == cols,
            backend="cpu",
        )
        mask[rows, cols] = (pmat > test.pmat_threshold) & (jmat > test.jmat_threshold)
    return mask


def check(fired, test, backend, edges=None, lag=None, **options):
    mask = stepwise_mask(fired, test, edges)
    first = None if lag is None else np.maximum(np.arange(len(fired)) - lag, 0)
    with Searcher(backend, progress=False, **options) as search:
        found = search.find(raster_of(fired, edges), test, first)
    expected = np.nonzero(mask if lag is None else np.triu(mask, -lag))
    np.testing.assert_array_equal(found, expected)
    return len(expected[0])


@pytest.mark.parametrize(
    ("n_neurons", "chance", "test"),
    [
        (80, 0.03, USUAL),
        (700, 0.02, USUAL),  # more than 255 neurons in a bin
        (300, 0.3, USUAL),
        (60, 0.6, PixelTest(USUAL.joint, 200, 0.6, 0.5)),  # window counts past a byte
        (60, 0.03, PixelTest(USUAL.joint, 10**9, 0, 0)),
        (80, 0.03, PixelTest(USUAL.joint, 16, 1 - 1e-10, 1 - 1e-14)),
        (80, 0.03, PixelTest(JointFilter(1, 0, 1), 5, 0.9, 0.99)),
        (80, 0.03, PixelTest(JointFilter(4, 3, 7), 5, 0.9, 0.99)),
        (80, 0.03, PixelTest(JointFilter(101, 6, 15), 30, 0.99, 0.9)),
    ],
)
def test_all_kinds_of_data_and_settings(backend, n_neurons, chance, test):
    assert check(firing(640, n_neurons, chance, 3, bursts=3), test, backend) > 10


@given(seed=st.integers(0, 10**6), data=st.data())
def check_any_cut(backend, monkeypatch, seed, data):
    n_bins = data.draw(st.integers(1, 900))
    edges = [0, *sorted(data.draw(st.lists(st.integers(0, n_bins), max_size=4))), n_bins]
    lag = data.draw(st.none() | st.integers(0, n_bins))
    monkeypatch.setattr(searcher, "MIN_BLOCK_SIDE", data.draw(st.integers(97, 900)))
    monkeypatch.setattr(gpu, "MAX_TILE_PIXELS", data.draw(st.integers(10**4, 10**6)))
    test = PixelTest(USUAL.joint, data.draw(st.integers(1, 50)), 0.9, 0.99)
    check(firing(n_bins, 50, 0.05, seed, bursts=seed % 3), test, backend, edges, lag)


def test_any_trials_lag_blocks_and_tiles(backend, monkeypatch):
    monkeypatch.setattr(open_backends(backend)[0], "block_operations", 1)
    monkeypatch.setattr(cpu, "PIECE_OPERATIONS", 1)
    check_any_cut(backend, monkeypatch)


@st.composite
def pixel_tests(draw):
    length = draw(st.sampled_from([1, 2, 3, 6, 7, 11, 16, 40, 101]))
    width = draw(st.integers(0, min(length - 1, 12)))
    n_largest = draw(st.integers(1, min(JointFilter(length, width, 1).size, 9)))
    return PixelTest(
        JointFilter(length, width, n_largest),
        draw(st.sampled_from([0, 2, 5, 20, 90])),
        draw(st.sampled_from([0, 0.5, 0.95, 0.99, 0.9999])),
        draw(st.sampled_from([0, 0.5, 0.999, 1 - 1e-6, 1 - 1e-12])),
    )


@settings(max_examples=60)
@given(seed=st.integers(0, 10**6), test=pixel_tests())
def check_any_silence(seed, test):
    rng = np.random.default_rng(seed)
    n_bins = rng.integers(1, 1500)
    fired = firing(n_bins, rng.integers(1, 50), rng.choice([0.002, 0.02, 0.1]), seed, seed % 3)
    fired[rng.random(n_bins) < rng.choice([0, 0.5, 0.9])] = False
    fired[slice(*np.sort(rng.integers(n_bins, size=2)))] &= seed % 4 > 0
    edges = [0, *np.sort(rng.integers(n_bins, size=rng.integers(4))), n_bins]
    check(fired, test, "cpu", edges, rng.choice([None, rng.integers(n_bins)]))


@pytest.mark.parametrize("piece_operations", [cpu.PIECE_OPERATIONS, 1e4])
def test_any_filter_and_silence_on_the_cpu(monkeypatch, piece_operations):
    monkeypatch.setattr(cpu, "PIECE_OPERATIONS", piece_operations)
    check_any_silence()


@pytest.mark.parametrize(
    ("n_neurons", "chance", "half_width", "types"),
    [
        (60, 0.5, 16, (np.uint8, np.uint8, np.uint16)),
        (900, 0.3, 16, (np.uint8, np.uint16, np.uint32)),
        (6, 0.4, 100, (np.uint16, np.uint8, np.uint16)),
        (60, 0.6, 200, (np.uint16, np.uint16, np.uint32)),
    ],
)
def test_every_width_of_the_cpus_sums(n_neurons, chance, half_width, types):
    fired = firing(600, n_neurons, chance, 9)
    fired[np.random.default_rng(9).random(600) < 0.1] = False
    axis = Axis.of(raster_of(fired), half_width)
    assert (count_type(axis, axis), *sum_types(axis, axis)) == types
    assert check(fired, PixelTest(USUAL.joint, half_width, 0.6, 1e-3), "cpu") > 10


def test_a_few_spikes_far_apart(backend):
    fired = firing(3000, 12, 0.003, 10)
    fired[400:1900] = False
    assert check(fired, PixelTest(JointFilter(7, 2, 5), 5, 0.95, 0.9), backend) > 10


def test_sparse_bursts_against_the_naive_reference(backend):
    fired = firing(130, 20, 0.02, 11, bursts=1)
    pmat = reference.probability_matrix(fired, fired, 5)
    expected = [
        pixel
        for pixel in reference.filled_pixels(pmat.shape, (7, 2), True)
        if pmat[pixel] > 0.95 and reference.joint_pixel(pmat, pixel, (7, 2), 5) > 0.999
    ]
    with Searcher(backend, progress=False) as search:
        found = search.find(raster_of(fired), PixelTest(JointFilter(7, 2, 5), 5, 0.95, 0.999))
    assert list(zip(*found, strict=True)) == expected and len(expected) > 10


def test_thresholds_that_tie_with_a_pixel(backend):
    fired = firing(300, 80, 0.03, 4)
    x = raster_of(fired)
    pmat = matrices.probability_from_estimate(matrices.overlap_matrix(x, x), x, x, 16)
    jmat = asset.joint_probability_matrix(pmat, (11, 3), 5, symmetric=True, backend="cpu")
    for pixel in np.argwhere((pmat > 0.9) & (jmat > 0.99))[::9]:
        values = np.array([pmat[*pixel], jmat[*pixel]])
        below = np.nextafter(values, 0)
        kept = check(fired, PixelTest(USUAL.joint, 16, *below), backend)
        assert check(fired, PixelTest(USUAL.joint, 16, values[0], below[1]), backend) < kept
        assert check(fired, PixelTest(USUAL.joint, 16, below[0], values[1]), backend) < kept


def test_a_full_buffer_is_retried(backend, monkeypatch):
    monkeypatch.setattr(cpu, "PIECE_OPERATIONS", 1e4)
    monkeypatch.setattr(gpu, "SURVIVOR_CAPACITY", 7)
    assert check(firing(400, 80, 0.03, 5), USUAL, backend) > 50


@pytest.mark.parametrize("max_memory", ["100K", "2G", 10**6])
def test_the_memory_budget_changes_nothing(backend, max_memory):
    assert check(firing(700, 80, 0.03, 6), USUAL, backend, max_memory=max_memory) > 50


def test_an_executor_may_answer_equal_blocks_with_one_array():
    """As Dask does, if its workers are threads of this process."""
    answers, calls = {}, []

    class Remembering(concurrent.futures.Executor):
        def submit(self, function, *args):
            calls.append(pickle.dumps(args))
            future = concurrent.futures.Future()
            future.set_result(answers.setdefault(calls[-1], function(*args)))
            return future

    fired = np.tile(firing(128, 60, 0.03, 1), (20, 1))
    assert check(fired, USUAL, "cpu", executor=Remembering()) > 50
    assert len(answers) < len(calls)


def test_a_device_without_float64_is_exact_too(gpu_backend, monkeypatch):
    monkeypatch.setattr(open_backends(gpu_backend)[0].device, "has_double", False)
    assert check(firing(900, 80, 0.03, 7, bursts=2), USUAL, gpu_backend, [0, 333, 900]) > 50


def test_nearly_everything_passing_stops_early(backend):
    raster = raster_of(firing(200_000, 40, 0.3, 8))
    with (
        Searcher(backend, "300M", progress=False) as search,
        pytest.raises(TooManyPixels, match=r"of all.*Raise thresholds"),
    ):
        search.find(raster, PixelTest(USUAL.joint, 16, 0, 0))


def test_more_pixels_than_the_budget_are_refused(backend):
    with pytest.raises(TooManyPixels, match="max_memory"):
        check(firing(300, 40, 0.3, 8), PixelTest(USUAL.joint, 16, 0, 0), backend, max_memory="100K")


def test_a_gpu_needs_no_cpu_kernel_for_pixels_that_fit(gpu_backend, monkeypatch):
    monkeypatch.delattr(cpu.CpuBackend, "search")
    monkeypatch.setattr(budget, "_FORETELL_AFTER", 10)
    with Searcher(gpu_backend, "20M", progress=False) as search:
        assert len(search.find(raster_of(firing(2000, 80, 0.03, 6)), USUAL)[0]) > 50
