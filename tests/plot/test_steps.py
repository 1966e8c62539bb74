import numpy as np
import pytest
import quantities as pq

import asset
from asset import plot, simulate


@pytest.fixture(scope="module")
def analysis():
    rows, columns = (simulate.background(n_neurons=2, duration=6 * pq.s, rng=n) for n in (0, 1))
    return asset.ASSET(rows, columns, bin_size=5 * pq.ms, t_start_j=2 * pq.s)


@pytest.mark.parametrize("window", [None, [4.9, 5.1] * pq.s])
def test_one_tiny_p_value_stays_visible_at_its_times(analysis, window):
    jmat = np.zeros((1200, 800))
    jmat[1001, 101] = 1 - 1e-12
    (ax,) = plot.matrices(analysis, jmat=jmat, window_i=window)
    shown, (left, right, bottom, top) = ax.images[0].get_array(), ax.images[0].get_extent()
    row, column = np.unravel_index(shown.argmax(), shown.shape)
    assert shown.max() == pytest.approx(12, abs=0.01)
    assert top + (row + 0.5) / shown.shape[0] * (bottom - top) == pytest.approx(5.005, abs=0.02)
    assert left + (column + 0.5) / shown.shape[1] * (right - left) == pytest.approx(2.505, abs=0.02)
    ax.figure.canvas.draw()
    assert shown.shape[0] <= ax.bbox.height
    assert shown.shape[1] <= ax.bbox.width


@pytest.mark.parametrize(("rows", "shift"), [([0, 50], -2), ([20, 70], 2)])
def test_the_diagonal_is_blank_in_any_window(rows, shift):
    analysis = asset.ASSET(simulate.background(rng=0), bin_size=5 * pq.ms)
    imat = np.ones((200, 200))
    (ax,) = plot.matrices(analysis, imat, window_i=rows * pq.ms, window_j=[10, 60] * pq.ms)
    np.testing.assert_array_equal(ax.images[0].get_array(), 1 - np.eye(10, k=shift))
    assert imat.all()


def test_each_matrix_takes_one_of_the_given_axes(analysis, pyplot):
    axes, imat = pyplot.subplots(1, 3)[1], analysis.intersection_matrix()
    cmat = np.zeros(imat.shape, np.int32)
    cmat[5, 5], cmat[9, 9] = 2, -1
    plot.matrices(analysis, imat, mask=cmat != 0, cmat=cmat, ax=axes)
    assert [ax.get_title().split()[0] for ax in axes] == ["Intersection", "Mask", "Clusters"]
    assert [text.get_text() for text in axes[2].texts] == ["2"]
    with pytest.raises(ValueError, match="1 axes"):
        plot.matrices(analysis, imat, ax=axes)
    with pytest.raises(ValueError, match="pmat has shape"):
        plot.matrices(analysis, pmat=imat.T)
