"""Figures follow occurrences that pause, turn, play a part, go round or cross a gap."""

from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

from asset import plot
from asset.core.ranges import offsets
from asset.plot.style import COLORS
from asset.significance.null import Null
from tests.plot.drawn import key, markers, row_names, shaded, spikes_drawn
from tests.plot.made import poisson, untested
from tests.replays import matched
from tests.walks import ACROSS, DELAYS, LINE, PART, PAUSING, RING, SECONDS, TRIALS, arrivals, walked

CASES = [(LINE, 0, None), (RING, 1, None), (ACROSS, 0, TRIALS)]


@pytest.mark.parametrize(("paths", "period", "trials"), CASES)
def test_aligned_spikes_lie_at_their_delays(paths, period, trials):
    x, rows = spikes_drawn(plot.aligned(walked(paths, period, trials))).T
    assert len(x) == sum(len(arrivals(knots, period)) for knots in paths)
    np.testing.assert_allclose(x, DELAYS[np.rint(rows).astype(int)], atol=1e-6)


@pytest.mark.parametrize(("paths", "period", "trials"), CASES)
def test_a_zoom_expects_each_member_whenever_the_path_passes_it(paths, period, trials):
    result = walked(paths, period, trials)
    for number, knots in enumerate(paths):
        ax, expected = plot.zoom(result, 0, number), arrivals(knots, period)
        (line,) = [each.get_xydata() for each in ax.lines if each.get_alpha()]
        np.testing.assert_allclose(line[~np.isnan(line[:, 0])], expected)
        assert np.nanmax(np.abs(np.diff(line[:, 1]))) == 1  # broken at the seam of a cycle
        np.testing.assert_allclose(spikes_drawn(ax, COLORS[0]), expected)


def test_a_zoom_says_which_part_was_played():
    titles = [plot.zoom(walked(), 0, k).get_title("left").replace("\n", " ") for k in (1, 3)]
    assert "positions" not in titles[0] and "positions 350 ms to 750 ms" in titles[1]


@pytest.mark.parametrize(("paths", "period", "trials"), CASES)
def test_a_steady_rate_is_the_same_at_every_position(paths, period, trials):
    noise = [np.arange(0.0001, SECONDS, 0.001)] * 2 + [[]] * 10
    rates = plot.occurrences(walked(paths, period, trials, noise)).images[0].get_array()
    assert not np.ma.is_masked(rates)
    np.testing.assert_allclose(rates[:2], 1000, rtol=0.1)


def test_what_was_not_played_has_no_rate():
    ax = plot.occurrences(walked([PART]))
    image = ax.images[0]
    edges = np.linspace(*image.get_extent()[:2], image.get_array().shape[1] + 1)
    assert (image.get_array().mask == (edges[1:] < 0.35) | (edges[:-1] > 0.75)).all()
    assert "not observed" in key(ax)


def test_a_pause_does_not_draw_the_held_out_peaks_to_itself():
    paths = [np.add(PAUSING, [4 * k - 3, 0]).tolist() for k in range(7)]
    result = walked(paths, noise=[np.arange(k / 30, SECONDS, 0.37) for k in range(12)])
    assert row_names(plot.aligned(result, order="held-out")) == list(map(str, range(10)))


def test_an_occurrence_is_drawn_on_both_sides_of_a_gap():
    result = walked(ACROSS, trials=TRIALS)
    ax = plot.raster(result, occurrences=[0], context=0.1 * pq.s)
    assert len(spikes_drawn(ax, COLORS[0])) == 10
    (gaps,) = [each for each in ax.collections if each.get_hatch()]
    np.testing.assert_allclose(
        [p.get_extents().intervalx for p in gaps.get_paths()], [[0.52, 0.58]]
    )
    np.testing.assert_allclose(shaded(plot.raster(result, window=[1.6, 3] * pq.s)), [[1, 2]])
    np.testing.assert_allclose(shaded(plot.raster(result, window=[0, 3] * pq.s)), [[1, 2]])


@pytest.mark.parametrize(("paths", "period"), [(LINE, 0), (RING, 1)])
def test_each_field_is_drawn_over_its_own_peak(paths, period):
    result = walked(paths, period)
    ax, rates = plot.fields(result), result.motifs[0].fields.magnitude
    image = ax.images[0]
    np.testing.assert_allclose(image.get_array(), rates / np.arange(1, 11)[:, None], atol=1e-6)
    edges = np.linspace(*image.get_extent()[:2], rates.shape[1] + 1)
    np.testing.assert_allclose(edges[rates.argmax(axis=1)] + 0.01, DELAYS, atol=1e-9)
    np.testing.assert_allclose(markers(ax, "o"), np.c_[DELAYS, range(10)])


def test_each_path_is_a_line_through_its_knots():
    forward, backward = (line.get_xydata() for line in plot.paths(walked()).lines)
    lines = [*np.split(forward, np.flatnonzero(np.isnan(forward[:, 0]))), backward]
    for line, knots in zip(lines, LINE, strict=True):
        drawn = np.unique(line[~np.isnan(line[:, 0])].round(9), axis=0)
        np.testing.assert_allclose(drawn, np.subtract(knots, [knots[0][0], 0]), atol=1e-8)
    times, positions = plot.paths(walked(RING, 1), occurrences=0).lines[0].get_data()
    assert np.isnan(times).sum() == 3 and np.nanmax(positions) <= 1  # broken at each seam


def test_what_has_no_fields_says_so(warped):
    assert "0 occurrences" in plot.fields(matched("scan"), 1).texts[0].get_text()
    with pytest.raises(TypeError, match="an SSE has no fields"):
        plot.fields(warped, warped.sses[0])
    with pytest.raises(ValueError, match="alpha=None"):
        plot.fields(untested(poisson(3, 1, 2), 2))


@pytest.mark.parametrize(
    ("test", "words"),
    [("hidden", "lean the same way"), ("held_out", "lean forward"), ("momentum", "keep their")],
)
def test_the_evidence_is_that_of_the_best_template(test, words):
    null = Null(
        tests=np.array(["hidden", test]),
        pvalues=np.array([0.005, 0.001]),
        motifs=np.array([0, 0]),
        lean_indptr=offsets([2, 3]),
        leans=np.array([1.0, 1, 2, -1, 2]),
        order_pvalues=np.array([0.001]),
        step_pvalues=np.array([0.01]),
    )
    title = plot.scores(replace(walked(), null=null)).get_title("left").replace("\n", " ")
    assert f"2 of 3 blocks {words}" in title
    assert title.endswith("p = 0.001; for three steps or more p = 0.01")
