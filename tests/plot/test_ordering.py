"""The order that is learnt without the spikes drawn."""

import numpy as np
import pytest
import quantities as pq
from scipy.ndimage import gaussian_filter1d
from scipy.stats import spearmanr

from asset import plot
from asset.plot.style import COLORS
from tests.plot.drawn import row_names, spikes_drawn
from tests.plot.made import laid, planted, poisson, untested

ONSETS, N_NEURONS, SECONDS = 1.0 + 2 * np.arange(6), 40, 12
DELAYS = np.linspace(0, 0.3, N_NEURONS)
#: Each draws the last three occurrences.
DRAWINGS = {
    "raster": lambda *a, **k: plot.raster(*a, occurrences=[3, 4, 5], **k),
    "window": lambda *a, **k: plot.raster(*a, window=[6, 12] * pq.s, **k),
    "overview": lambda *a, **k: plot.overview(*a, window=[6, 12] * pq.s, **k),
    "aligned": lambda *a, **k: plot.aligned(*a, occurrences=[3, 4, 5], **k),
    "occurrences": lambda *a, **k: plot.occurrences(*a, occurrences=[3, 4, 5], **k),
}


def peaks(trains, onsets):
    lags = [np.subtract.outer(train, onsets).ravel() for train in trains]
    counts = np.array([np.histogram(each, 300, (0, 0.3))[0] for each in lags], float)
    return gaussian_filter1d(counts, 6, mode="constant").argmax(axis=1) / 1000


def fitted_to_noise(seed):
    trains = poisson(N_NEURONS, 20, SECONDS, seed)
    delays = peaks(trains, ONSETS)
    order = np.argsort(delays)
    return trains, laid(untested(trains, SECONDS), (order, delays[order], ONSETS, 1))


@pytest.fixture
def rows(pyplot):
    def drawn(name, result, order):
        ax = DRAWINGS[name](result, order=order, ax=pyplot.subplots(figsize=(6, 9))[1])
        pyplot.close(ax.figure)
        return [int(each) for each in row_names(ax)]

    return drawn


def test_noise_looks_ordered_by_the_motif_and_not_by_other_occurrences(rows):
    correlations = {"motif": [], "held-out": []}
    for seed in range(12):
        trains, result = fitted_to_noise(seed)
        orders = result.motifs[0].neurons, rows("aligned", result, "held-out")
        for order, found in zip(orders, correlations.values(), strict=True):
            shown = peaks(trains, ONSETS[3:])[order]
            found.append(spearmanr(np.arange(N_NEURONS), shown).statistic)
    standard_error = (12 * (N_NEURONS - 1)) ** -0.5
    assert rows("aligned", result, "motif") == orders[0]
    assert np.mean(correlations["motif"]) > 6 * standard_error
    assert abs(np.mean(correlations["held-out"])) < 2.5 * standard_error


def test_the_colours_do_not_bring_the_fitted_order_back():
    trains, result = fitted_to_noise(0)
    x = spikes_drawn(DRAWINGS["overview"](result, order="held-out"), COLORS[0])[:, 0]
    lags = np.subtract.outer(np.ravel(trains), ONSETS[3:])
    first, last = result.motifs[0].delays.magnitude[[0, -1]] + [-0.0025, 0.0025]
    assert len(x) == ((lags > first) & (lags < last)).sum()


@pytest.mark.parametrize("name", DRAWINGS)
def test_the_order_owes_nothing_to_the_spikes_drawn_or_to_the_motifs_order(name, rows):
    early, orders = poisson(N_NEURONS, 2, 6), []  # so sparse that some are silent
    for seed in 1, 2:
        late = np.add(poisson(N_NEURONS, 20, 6, seed), 6)
        members = np.random.default_rng(seed).permutation(N_NEURONS)
        result = laid(untested(np.hstack([early, late]), SECONDS), (members, DELAYS, ONSETS, 1))
        orders.append(rows(name, result, "held-out"))
    assert orders[0] == orders[1]
    assert sorted(orders[0]) == list(range(N_NEURONS))


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_real_sequence_keeps_its_order_at_any_speed(name, rows):
    members = np.random.default_rng(0).permutation(N_NEURONS)
    motif = members, DELAYS, ONSETS, np.array([0.5, 1, 2, 1, 1, 1])
    result = laid(untested(planted(poisson(N_NEURONS, 1, SECONDS), motif), SECONDS), motif)
    assert rows(name, result, "held-out") == members.tolist()


def test_defaults_leave_occurrences_to_learn_from(warped):
    assert "sorted on 15 other occurrences" in plot.aligned(warped, order="held-out").get_ylabel()
    assert "sorted on 15 other occurrences" in plot.raster(warped, order="held-out").get_ylabel()
    assert "sorted on 29 other occurrences" in plot.zoom(warped, order="held-out").get_ylabel()
    assert "sorted on 15 other occurrences" in plot.fields(warped, order="held-out").get_ylabel()
    assert plot.overview(warped, order="held-out").get_xlim() == pytest.approx((15, 30), abs=1.1)


def test_held_out_fields_are_of_the_occurrences_that_did_not_sort_them():
    """The neurons fire in one order in the even occurrences, and in its reverse in the odd ones."""
    neurons, delays = np.arange(8), np.linspace(0, 0.3, 8)
    parts = (neurons, delays, ONSETS[::2], 1), (neurons[::-1], delays, ONSETS[1::2], 1)
    trains = planted([[]] * 8, *parts, ([0], [0.001], ONSETS[::2], 1))
    result = laid(untested(trains, SECONDS), (neurons, delays, ONSETS, 1))
    ax = plot.fields(result, order="held-out")
    assert row_names(ax) == list("76543210")
    shares = ax.images[0].get_array()
    np.testing.assert_allclose(shares.max(axis=1), 1)
    assert (np.diff(shares.argmax(axis=1)) < 0).all()
