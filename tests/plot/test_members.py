"""The members are drawn as the table of membership has them."""

import numpy as np

from asset import plot
from tests.plot.drawn import key, markers
from tests.plot.made import laid, planted, poisson, untested

DELAYS, ONSETS = np.linspace(0, 0.2, 12), 0.5 + np.arange(30)


def test_a_listed_neuron_without_a_field_is_set_apart():
    real = np.delete(np.arange(12), 5)
    trains = planted(poisson(14, 3, 31), (real, DELAYS[real], ONSETS, 1))
    result = laid(untested(trains, 31), (range(12), DELAYS, ONSETS, 1))
    ax, table = plot.members(result), result.columns("membership")
    np.testing.assert_allclose(markers(ax, "o"), np.c_[1000 * table["delay_s"][real], real])
    np.testing.assert_allclose(markers(ax, "x"), [[1000 * DELAYS[5], 5]])
    bounds = 1000 * np.c_[table["delay_low_s"], table["delay_high_s"]][real]
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], bounds)
    bars = np.array(ax.child_axes[0].collections[0].get_segments())[:, 1, 0]
    np.testing.assert_allclose(bars, 100 * table["participation"][:12].clip(0))
    assert "11 of 12 neurons" in ax.get_title("left")


def test_one_occurrence_confirms_no_member():
    motif = range(12), DELAYS, ONSETS[:1], 1
    ax = plot.members(laid(untested(planted(poisson(14, 3, 2), motif), 2), motif))
    assert key(ax) == ["not confirmed", "share unknown"]
    assert "too few" in ax.get_title("left")
