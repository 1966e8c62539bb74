"""Reaching each occurrence."""

import functools

import numpy as np
import pytest
import quantities as pq

import asset
from asset import plot
from asset.plot.style import COLORS, GREY
from tests.plot.drawn import shaded, spikes_drawn
from tests.plot.made import laid, planted, poisson, untested
from tests.replays import matched
from tests.saved_results import VERSION_1, VERSION_2_MATCH
from tests.walks import PAUSING, walked


@functools.cache
def with_occurrences(count):
    motif = range(8), np.linspace(0, 0.07, 8), 1.0 + 2 * np.arange(count), 1
    return laid(untested(planted(poisson(12, 1, 2 * count), motif), 2 * count), motif)


def numbers(ax):
    return [int(text.get_text()) for text in ax.texts if text.get_text().isdigit()]


def title(ax):
    return ax.get_title("left").replace("\n", " ")


def test_up_to_twenty_are_all_drawn_and_numbered():
    assert numbers(plot.raster(with_occurrences(20))) == list(range(20))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (317, [317]),
        ([499, 3, -2], [499, 3, 498]),
        (slice(100, 112), list(range(100, 112))),
        (np.arange(500) % 200 == 7, [7, 207, 407]),
    ],
)
def test_any_among_five_hundred_can_be_chosen(given, expected):
    ax = plot.raster(with_occurrences(500), occurrences=given)
    assert numbers(ax) == expected
    assert [float(x.get_text()) for x in ax.get_xticklabels()] == [1 + 2 * k for k in expected]
    assert f"{len(expected)} of the 500 occurrences" in ax.get_xlabel()


def test_a_window_numbers_its_own_occurrences():
    assert numbers(plot.raster(with_occurrences(500), window=[600, 610] * pq.s)) == [
        *range(300, 305)
    ]


@pytest.mark.parametrize("count", [10, 20, 35, 500])
def test_labels_never_overlap(count):
    ax = plot.raster(with_occurrences(500), occurrences=slice(500 - count, 500))
    ax.figure.canvas.draw()
    for texts in ax.get_xticklabels(), [t for t in ax.texts if t.get_text().isdigit()]:
        boxes = np.array([text.get_window_extent().intervalx for text in texts])
        assert len(boxes) >= min(count, 20)
        assert (boxes[1:, 0] >= boxes[:-1, 1] - 0.5).all()


def test_a_zoom_has_the_spikes_time_speed_direction_and_members(warped):
    (motif,) = warped.motifs
    for number in np.flatnonzero(motif.speeds < 0)[0], motif.scores.argmin():
        ax, own = plot.zoom(warped, 0, number, context=1 * pq.s), motif.spike_occurrences == number
        expected = zip(motif.spike_times.magnitude[own], motif.spike_members[own], strict=True)
        assert set(map(tuple, spikes_drawn(ax, COLORS[0]))) == set(expected)
        bounds = [motif.onsets[number].item(), motif.stops[number].item()]
        np.testing.assert_allclose(shaded(ax), [bounds])
        np.testing.assert_allclose(ax.get_xlim(), np.add(bounds, [-1, 1]))
        speed, members = motif.speeds[number], set(motif.spike_members[own])
        assert f"occurrence {number}:" in title(ax)
        assert f"{'backward' if speed < 0 else 'forward'} at speed {abs(speed):.2g}," in title(ax)
        assert f"{len(members)} of 15 members" in title(ax)
        grey = {k for k, text in enumerate(ax.get_yticklabels()) if text.get_color() == GREY}
        assert grey == set(range(15)) - members
        (line,) = [each for each in ax.lines if each.get_alpha()]
        due = line.get_xdata()[np.argsort(line.get_ydata())]
        errors = motif.spike_times.magnitude[own] - due[motif.spike_members[own]]
        assert np.abs(errors).max() < 5 * motif.jitter.item()


def test_a_zoom_gives_the_onset_within_its_trial():
    assert "500 ms into its trial" in title(plot.zoom(walked([PAUSING], trials=[[0, 2], [3.5, 9]])))


def test_a_pvalue_at_its_floor_is_a_bound():
    assert title(plot.zoom(asset.load(VERSION_2_MATCH))).endswith("p ≤ 0.005")
    assert title(plot.zoom(matched("learnt"))).endswith("learnt from")
    for draw in plot.raster, plot.scores:
        assert title(draw(asset.load(VERSION_1))).endswith("p ≤ 0.05")


def test_both_occurrences_of_an_sse_can_be_reached(warped):
    sse = warped.sses[0]
    for number, onset in enumerate(sse.onsets.magnitude):
        ax = plot.zoom(warped, sse, number)
        assert shaded(ax)[0, 0] == pytest.approx(onset)
        linked = {(bins[1 - number], unit) for bins, units in sse.links.items() for unit in units}
        assert len(spikes_drawn(ax, COLORS[0])) == len(linked)


@pytest.mark.parametrize(
    ("draw", "options", "cause"),
    [
        (plot.zoom, {"occurrence": 30}, "no occurrence 30: Motif 0 has 30"),
        (plot.zoom, {"occurrence": [1, 2]}, "one index"),
        (plot.raster, {"occurrences": []}, "none of the 30"),
        (plot.raster, {"occurrences": [0.5]}, "indices, flags or a slice"),
        (plot.raster, {"occurrences": [True]}, "1 flags for 30"),
        (plot.raster, {"occurrences": 1, "trial": 0}, "excludes window and trial"),
        (plot.aligned, {"order": "best"}, "'motif' or 'held-out'"),
        (plot.aligned, {"order": "held-out", "occurrences": slice(None)}, "there is none"),
        (plot.overview, {"order": "held-out", "window": [0, 99] * pq.s}, "there is none"),
        (plot.overview, {"motifs": [0, 1]}, "no Motif 1"),
    ],
)
def test_bad_arguments_leave_no_figure(warped, draw, options, cause, pyplot):
    with pytest.raises((IndexError, TypeError, ValueError), match=cause):
        draw(warped, **options)
    assert not pyplot.get_fignums()
