"""Leaving out noise changes no cluster."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asset.search.searcher import in_order
from asset.steps import noise
from asset.steps.clustering import cluster_pixels


def in_bands(pixels, n_bands, *clustering):
    parts = np.split(pixels, [0, len(pixels) // 3])
    with mock.patch.multiple(noise, _PIXELS_PER_BAND=1, _SAMPLES=9, thread_count=lambda: n_bands):
        return in_order(noise.without_noise(parts, *clustering))


def labelled(rows, cols, *settings):
    labels = cluster_pixels(rows, cols, *settings)
    return np.column_stack([rows, cols, labels])[labels > 0]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 2**32),
    density=st.sampled_from([0.01, 0.04, 0.1, 0.3]),
    max_distance=st.sampled_from([0.5, 1, 2**0.5, 3.5, 5.5, 11, 30]),
    min_neighbors=st.integers(1, 9),
    stretch=st.sampled_from([0.3, 1, 1.5, 5, 1e7]),
    n_bands=st.integers(1, 12),
    corner=st.sampled_from([(0, 0), (2 * 10**9, 0), (0, 2 * 10**9)]),
)
def test_clusters_stay_and_noise_goes(
    seed, density, max_distance, min_neighbors, stretch, n_bands, corner
):
    rng = np.random.default_rng(seed)
    pixels = (np.argwhere(rng.random((70, 57)) < density) + corner).astype(np.int32)
    clustering = max_distance, min_neighbors, stretch
    kept = in_bands(rng.permutation(np.ascontiguousarray(pixels)), n_bands, *clustering)
    for edges in np.array([0, 13, 30, 2**31]), None:
        expected = labelled(*pixels.T, *clustering, edges)
        np.testing.assert_array_equal(labelled(*kept, *clustering, edges), expected)
    if max_distance / min(stretch, 1) <= noise._LONGEST_RADIUS:
        assert len(kept[0]) == len(expected)


@pytest.mark.parametrize("n_bands", [1, 5])
def test_one_diagonal_is_shared_among_bands(n_bands):
    rows = np.flatnonzero(np.arange(1000) % 10 % 6 < 3).astype(np.int32)
    rows = np.append(rows, np.int32(2000))
    kept = in_bands(np.column_stack([rows, rows]), n_bands, 1.5, 3, 5)
    np.testing.assert_array_equal(kept, [rows[:-1], rows[:-1]])


def test_one_thread_takes_many_pixels_in_bands_that_ctrl_c_can_come_between(monkeypatch):
    pixels = np.argwhere(np.random.default_rng(0).random((2000, 100)) < 0.1).astype(np.int32)
    expected, sizes, keep = in_bands(pixels, 1, 3.5, 3, 5), [], noise._keep_near_cores
    monkeypatch.setattr(noise, "_MOST_BAND_PIXELS", 2000)
    monkeypatch.setattr(
        noise, "_keep_near_cores", lambda *a: (sizes.append(len(a[0])), keep(*a))[1]
    )
    with mock.patch.multiple(noise, _PIXELS_PER_BAND=1, thread_count=lambda: 1):
        np.testing.assert_array_equal(in_order(noise.without_noise([pixels], 3.5, 3, 5)), expected)
    assert max(sizes) < 3000
