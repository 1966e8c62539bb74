"""Stage by stage we equal Elephant, on input where none of its faults applies."""

import inspect

import numpy as np
import pytest
import quantities as pq

import asset
from tests.peers import import_without_mpi

neo = pytest.importorskip("neo")
elephant = import_without_mpi("elephant.asset.asset")

pytestmark = pytest.mark.filterwarnings("ignore:The 'copy' argument")

BIN, N_BINS, N_NEURONS = 5 * pq.ms, 40, 40


def trial(seed, start, *onsets):
    """At most one spike a bin, and a sequence of six links at each onset."""
    rng = np.random.default_rng(seed)
    fired = rng.random((N_NEURONS, N_BINS)) < 0.06
    fired[:, 1] = False
    for onset in onsets:
        fired[np.arange(30), onset + np.arange(30) // 5] = True
    times = (start + 5 * (np.flatnonzero(row) + rng.uniform(0.1, 0.9)) for row in fired)
    return [neo.SpikeTrain(one, units="ms", t_start=start, t_stop=start + 200) for one in times]


@pytest.fixture(params=["symmetric", "two trials"])
def both(request, monkeypatch):
    monkeypatch.setenv("ELEPHANT_USE_CUDA", "0")
    monkeypatch.setenv("ELEPHANT_USE_OPENCL", "0")
    symmetric = request.param == "symmetric"
    trains = [trial(0, 0, 6, 26)] if symmetric else [trial(1, 0, 10), trial(2, 300, 20)]
    return asset.ASSET(*trains, bin_size=BIN), elephant.ASSET(*trains, bin_size=BIN)


def supplied_pmat(analysis):
    values = np.random.default_rng(3).uniform(10, 25, (N_NEURONS, 72))
    rates = [neo.AnalogSignal(row, units="Hz", sampling_period=7.01 * pq.ms) for row in values]
    return analysis.probability_matrix_analytical(None, list(rates), list(rates))


def test_every_call_takes_elephants_arguments_in_order():
    methods = [name for name, _ in inspect.getmembers(elephant.ASSET, inspect.isfunction)]
    calls = [(asset.ASSET, elephant.ASSET, name) for name in methods if name[0] != "_"]
    calls += [(asset, elephant, name) for name in elephant.__all__]
    assert len(calls) == 18
    for ours, theirs, name in calls:
        expected = list(inspect.signature(getattr(theirs, name)).parameters)
        assert list(inspect.signature(getattr(ours, name)).parameters)[: len(expected)] == expected


def test_attributes(both):
    ours, theirs = both
    assert ours.is_symmetric() == theirs.is_symmetric()
    for name in (
        "x_edges",
        "y_edges",
        "bin_size",
        "t_start_i",
        "t_stop_i",
        "t_start_j",
        "t_stop_j",
    ):
        assert getattr(ours, name).units == getattr(theirs, name).units
        np.testing.assert_allclose(getattr(ours, name).magnitude, getattr(theirs, name).magnitude)


@pytest.mark.parametrize("normalization", [None, "intersection", "mean", "union"])
def test_intersection_matrix(both, normalization):
    ours, theirs = (one.intersection_matrix(normalization) for one in both)
    np.testing.assert_array_equal(ours, theirs, strict=True)


def test_probabilities_from_supplied_rates(both):
    np.testing.assert_allclose(*map(supplied_pmat, both), atol=1e-12)


def test_monte_carlo_agrees_within_sampling_error(both):
    np.random.seed(0)
    theirs = both[1].probability_matrix_montecarlo(15)[6:-6, 6:-6]
    ours = both[0].probability_matrix_montecarlo(2000, rng=0)[6:-6, 6:-6]
    assert abs((ours - theirs).mean()) < 0.01
    assert ((ours - theirs) ** 2).mean() < 1.5 * (ours * (1 - ours)).mean() / 15


def test_joint_matrix_masks_clusters_and_sses(both):
    ours, theirs = both
    pmat = supplied_pmat(ours).astype(np.float32).astype(float)  # as Elephant rounds it
    jmat, expected = (
        one.joint_probability_matrix(pmat, (5, 1), 3, 2**-17, "double") for one in both
    )
    np.testing.assert_allclose(jmat[5:-5, 5:-5], expected[5:-5, 5:-5], atol=1e-4)
    mask, expected = (one.mask_matrices([pmat, jmat], [0.8, 0.9]) for one in both)
    np.testing.assert_array_equal(mask, expected, strict=True)
    cmat, expected = (one.cluster_matrix_entries(mask, 7.3, 3, 5) for one in both)
    np.testing.assert_array_equal(cmat, expected, strict=True)
    for ids in (None, list(range(100, 100 + N_NEURONS))):
        sses = ours.extract_synchronous_events(cmat, ids)
        assert sses and sses == theirs.extract_synchronous_events(cmat, ids)


def test_viziphant_plots_our_sses():
    pytest.importorskip("matplotlib").use("Agg")
    viziphant = import_without_mpi("viziphant")
    analysis = asset.ASSET(trains := trial(0, 0, 6, 26), bin_size=BIN)
    cmat = np.zeros((N_BINS, N_BINS), np.int32)
    cmat[np.arange(26, 32), np.arange(6, 12)] = 1
    axes = viziphant.asset.plot_synchronous_events(
        trains, analysis.extract_synchronous_events(cmat)[1]
    )
    assert sum(len(dots.get_offsets()) for dots in axes.collections) == sum(map(len, trains))
    pytest.importorskip("matplotlib.pyplot").close(axes.figure)
