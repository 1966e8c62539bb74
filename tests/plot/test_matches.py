from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

from asset import load, plot
from asset.plot.style import GREY
from tests.plot.drawn import spikes_drawn
from tests.replays import EVENTS, KINDS, matched
from tests.saved_results import VERSION_2_MATCH

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def words(ax):
    ax.figure.canvas.draw()
    return " ".join([ax.get_title("left"), *(text.get_text() for text in ax.texts)])


def points(ax, label):
    (line,) = [line for line in ax.lines if line.get_label() == label]
    return line.get_ydata()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("draw", [plot.raster, plot.occurrences, plot.scores])
def test_each_template_is_drawn_with_its_count(draw, kind):
    result = matched(kind)
    for number, motif in enumerate(result.motifs):
        count = 2 if (kind, draw) == ("learnt", plot.scores) else len(motif.onsets)
        assert f" {count} occurrences" in words(draw(result, number))


def test_titles_tell_of_missing_members_and_of_what_was_learnt_from():
    assert "20 of 21 neurons" in words(plot.raster(matched("scan")))
    assert "4 of them learnt from" in words(plot.raster(matched("learnt")))


def test_what_was_learnt_from_is_grey():
    ax = plot.raster(matched("learnt"), window=[0, 20] * pq.s)
    grey = [line for line in ax.lines if line.get_marker() in "<>" and line.get_color() == GREY]
    assert sorted(np.concatenate([line.get_xdata() for line in grey]).round()) == [1, 3, 5, 7]
    colors = np.concatenate([c.get_facecolor() for c in plot.onsets(matched("learnt")).collections])
    assert (np.ptp(colors[:, :3], axis=1) == 0).sum() == 4


def test_onsets_name_only_templates_that_occur():
    texts = plot.onsets(matched("trials")).get_legend().texts
    assert [text.get_text() for text in texts] == ["Motif 0", "Motif 0, backward"]
    assert "No occurrence" in words(plot.onsets(matched("nothing")))


def test_events_are_marked_and_only_old_pvalues_stand_on_a_floor():
    result = matched("events")
    bars = plot.raster(result, window=[0, 4] * pq.s).collections[0].get_segments()
    np.testing.assert_allclose(np.array(bars)[:, :, 0], EVENTS.magnitude[:2])
    ax = plot.scores(result)
    assert sorted(points(ax, "occurrences")) == sorted(result.pvalues[result.found])
    assert not any("floor" in line.get_label() for line in ax.lines)
    ax = plot.scores(load(VERSION_2_MATCH))
    assert points(ax, "floor of the shuffles: p ≤ 0.005")[0] == 1 / 200


def test_events_can_be_seen_however_short_they_are():
    result = matched("events")
    ax = plot.overview(replace(result, event_bounds=result.event_bounds[:, :1] + [0, 1e-4]))
    ax.figure.canvas.draw()
    bars = np.array(ax.collections[0].get_segments())[..., 0]
    assert len(bars) == 10
    assert np.diff(bars).min() / 20 * ax.bbox.width >= 1  # in pixels
    assert ax.get_ylim()[0] > spikes_drawn(ax)[:, 1].max() + 0.5
