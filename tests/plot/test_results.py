from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

import asset
from asset import plot, simulate
from asset.core.wording import pvalue_statement
from asset.plot.style import COLORS
from tests.plot.drawn import markers, shaded, spikes_drawn
from tests.plot.made import nothing_found
from tests.replays import matched
from tests.saved_results import VERSION_1, VERSION_2

ONSETS = [0.2, 1.25, 2.3, 3.5]


@pytest.fixture(scope="module")
def planted():
    background = simulate.background("poisson", 60, 5 * pq.Hz, 4 * pq.s, rng=0)
    named = {f"$\\bad_{unit}$": train for unit, train in background.items()}
    return simulate.plant(asset.Recording(named, t_stop=4 * pq.s), onsets=ONSETS * pq.s, rng=1)


@pytest.fixture(scope="module")
def result(planted):
    return asset.detect(planted[0], rng=0, backend="cpu")


@pytest.fixture(scope="module")
def in_trials(planted):
    trials = [[0, 0.75], [1, 1.5], [2.25, 3], [3.25, 4]] * pq.s
    return asset.detect(planted[0], trials=trials, rng=0, backend="cpu")


@pytest.fixture(scope="module")
def laps():
    kind = simulate.SequenceKind(20, 5 * pq.s, 200 * pq.ms, 0.9, 20, 1.3, 0.1, 4, True)
    background = simulate.background("poisson", 25, 0.3 * pq.Hz, 450 * pq.s, rng=0)
    spikes, _ = simulate.plant_sequence(background, kind, rng=1)
    return asset.detect(spikes, durations=[2, 10] * pq.s, max_lag=1 * pq.s, rng=0, backend="cpu")


def test_raster_shows_each_spike_once_and_colours_the_planted_ones(result, planted, pyplot):
    ax = pyplot.subplots(figsize=(9, 8))[1]
    assert plot.raster(result, window=[0, 4] * pq.s, ax=ax) is ax
    ax.figure.canvas.draw()  # the names would be broken formulas
    assert len(spikes_drawn(ax)) == sum(map(len, planted[0].values()))
    names = [label.get_text() for label in ax.get_yticklabels()]
    coloured = {(names[round(row)], round(x / 0.005)) for x, row in spikes_drawn(ax, COLORS[0])}
    truth = zip(planted[1].neurons, planted[1].delays.magnitude, strict=True)
    expected = {(name, round((t + delay) / 0.005)) for name, delay in truth for t in ONSETS}
    assert expected <= coloured
    assert len(coloured) < 1.2 * len(expected)


@pytest.mark.parametrize("name", ["warped", "laps"])
def test_each_occurrence_has_its_own_spikes_length_and_direction(name, request):
    result = request.getfixturevalue(name)
    (motif,), ax = result.motifs, plot.raster(result, window=[0, 450] * pq.s)
    own = zip(motif.spike_times.magnitude, motif.spike_members, strict=True)
    assert set(map(tuple, spikes_drawn(ax, COLORS[0]))) == set(own)
    bounds = np.transpose([motif.onsets.magnitude, motif.stops.magnitude])
    np.testing.assert_allclose(shaded(ax), bounds)
    assert (motif.speeds < 0).any()
    np.testing.assert_allclose(markers(ax, "<")[:, 0], bounds[motif.speeds < 0].mean(axis=1))
    np.testing.assert_allclose(markers(ax, ">")[:, 0], bounds[motif.speeds > 0].mean(axis=1))


def test_excerpts_are_as_long_as_their_occurrences(warped):
    (motif,), ax = warped.motifs, plot.raster(warped, context=20 * pq.ms)
    chosen = np.linspace(0, 29, 10).astype(int)
    starts, stops = shaded(ax).T
    np.testing.assert_allclose(stops - starts, (motif.stops - motif.onsets).magnitude[chosen])
    assert (starts[0], ax.get_xlim()[1] - stops[-1]) == pytest.approx((0.02, 0.02))
    is_shown = np.isin(motif.spike_occurrences, chosen)
    shifts = (starts - motif.onsets.magnitude[chosen])[
        chosen.searchsorted(motif.spike_occurrences[is_shown])
    ]
    expected = motif.spike_times.magnitude[is_shown] + shifts
    np.testing.assert_allclose(np.sort(spikes_drawn(ax, COLORS[0])[:, 0]), np.sort(expected))


def test_trials_on_their_own_clocks_lie_end_to_end(warped):
    result = replace(warped, spikes=replace(warped.spikes, shared_clock=False))
    (motif,), ax = result.motifs, plot.raster(result, window=[0, 28] * pq.s)
    pauses = 2 * motif.trials
    np.testing.assert_allclose(shaded(ax)[:, 0], motif.onsets.magnitude - pauses)
    expected = motif.spike_times.magnitude - pauses[motif.spike_occurrences]
    np.testing.assert_allclose(np.sort(spikes_drawn(ax, COLORS[0])[:, 0]), np.sort(expected))


def test_a_long_recording_is_cut_to_the_occurrences(result, in_trials):
    assert [label.get_text() for label in plot.raster(result).get_xticklabels()] == [
        f"{onset:.3f}" for onset in ONSETS
    ]
    assert plot.raster(in_trials).get_xticklabels()[2].get_text() == "2.300\ntrial 2"
    assert plot.raster(in_trials, trial=2).get_xlim() == pytest.approx((2.25, 3))


def test_many_spikes_become_rates_that_gaps_do_not_dilute(in_trials, monkeypatch):
    monkeypatch.setattr("asset.plot.canvas._MOST_TICKS", 10)
    monkeypatch.setattr("asset.plot.canvas._RATE_COLUMNS", 1)
    rates = plot.raster(in_trials, window=[0, 4] * pq.s).images[0].get_array()
    assert rates.sum() == pytest.approx(len(in_trials.spikes.listed.times) / 2.75)


def test_rows_thinner_than_a_pixel_show_their_mean_rate(monkeypatch):
    monkeypatch.setattr("asset.plot.canvas._RATE_COLUMNS", 1)
    spikes = simulate.background("poisson", 4000, [0, 20] * 2000 * pq.Hz, 1 * pq.s, rng=0)
    ax = plot.raster(asset.detect(spikes, alpha=None, thresholds=(1, 1), backend="cpu"))
    rates = ax.images[0].get_array()
    ax.figure.canvas.draw()
    assert len(rates) <= ax.bbox.height
    assert rates.min() > 4
    assert rates.mean() == pytest.approx(10, rel=0.03)


def test_a_window_holds_its_own_spikes_only(in_trials):
    times = in_trials.spikes.listed.times
    drawn = spikes_drawn(plot.raster(in_trials, window=[0.5, 2.5] * pq.s))[:, 0]
    np.testing.assert_allclose(np.sort(drawn), times[(times > 0.5) & (times < 2.5)])


def column_times(image):
    edges = np.linspace(*image.get_extent()[:2], image.get_array().shape[1] + 1)
    return (edges[:-1] + edges[1:]) / 2


def test_aligned_occurrences_peak_at_the_delays(result):
    image, motif = plot.occurrences(result).images[0], result.motifs[0]
    times = column_times(image)[image.get_array().argmax(axis=1)]
    np.testing.assert_allclose(times, 5 * motif.delay_bins, atol=1e-9)
    assert image.get_array().max(axis=1).min() == pytest.approx(1 / 0.005)


@pytest.mark.parametrize(("name", "unit"), [("warped", "ms"), ("laps", "s")])
def test_alignment_undoes_speed_and_direction(name, unit, request):
    result = request.getfixturevalue(name)
    (motif,), ax = result.motifs, plot.occurrences(result)
    times = column_times(ax.images[0])
    width = (np.diff(times)[0] * pq.Quantity(1, unit)).rescale(pq.s).item()
    counts = ax.images[0].get_array() * (width / np.abs(motif.speeds)).sum()
    errors = np.abs(times - motif.delays.rescale(unit).magnitude[:, None])
    is_near = errors < 3 * motif.jitter.rescale(unit).item() + np.diff(times)[0] / 2
    # Unless they were turned round, the backward occurrences' spikes would be missing here.
    assert ((counts * is_near).sum(axis=1) >= motif.participation * len(motif.onsets) - 0.5).all()
    assert f"({unit})" in ax.get_xlabel()


def test_onsets_set_backward_occurrences_apart(warped, laps):
    (motif,) = warped.motifs
    forward, backward = plot.onsets(warped).lines
    since = motif.onsets.magnitude - 16 * motif.trials
    np.testing.assert_allclose(backward.get_xdata(), since[motif.speeds < 0])
    assert (len(forward.get_xdata()), backward.get_label()) == (27, "Motif 0, backward")
    (motif,) = laps.motifs
    boxes = [path.get_extents() for path in plot.onsets(laps).collections[1].get_paths()]
    expected = np.transpose([motif.onsets.magnitude, motif.stops.magnitude])[motif.speeds < 0]
    np.testing.assert_allclose([box.intervalx for box in boxes], expected)
    assert {box.y0 for box in boxes} == {0}


def test_onsets_count_from_the_start_of_each_trial(in_trials):
    dots = plot.onsets(in_trials).lines[0].get_xydata()
    np.testing.assert_allclose(dots, [[0.2, 0], [0.25, 1], [0.05, 2], [0.25, 3]])


def test_trials_keep_their_own_clocks_and_labels():
    result = matched("own clocks")
    labelled = replace(result.spikes, trial_ids=[1, 2, "$_$"])
    labelled = replace(labelled, trial_starts=labelled.trial_starts + np.array([-2, 0, -1]))
    ax = plot.onsets(replace(result, spikes=labelled))
    dots = np.concatenate([line.get_xdata() for line in ax.lines])
    np.testing.assert_allclose(np.sort(dots), np.sort(result.motifs[0].onsets.magnitude))
    assert ax.get_xlim() == pytest.approx((-2, 8))
    result = replace(result, spikes=replace(result.spikes, trial_ids=labelled.trial_ids))
    zoomed, cut = plot.zoom(result, 0, -1), plot.raster(result)
    assert zoomed.get_xlabel() == "Time in trial 2 ($_$) (s)"
    assert cut.get_xticklabels()[0].get_text().endswith("trial 0\n(1)")
    for ax in zoomed, cut:
        ax.figure.canvas.draw()  # as a formula, the last label would raise


def test_scores_show_the_leans_that_gave_the_pvalue(warped):
    null, ax = warped.null, plot.scores(warped)
    best = null.pvalues.argmin()
    leans = null.leans[null.lean_indptr[best] : null.lean_indptr[best + 1]]
    steps = np.diff(ax.lines[0].get_ydata())
    np.testing.assert_allclose(steps, leans / np.sqrt(leans @ leans))
    flips = np.diff(np.array(ax.collections[0].get_segments())[..., 1])
    np.testing.assert_allclose(np.abs(flips), np.broadcast_to(np.abs(steps), flips.shape))
    assert np.sign(flips).mean() == pytest.approx(0, abs=0.05)
    assert pvalue_statement(warped.motifs[0].pvalue) in ax.get_title("left")


def test_scores_show_every_sse_and_decoy(result, warped):
    for each, ax in (result, plot.scores(result)), (warped, plot.scores(warped, warped.sses[0])):
        dots = markers(ax, "o")
        assert sorted(dots[dots[:, 1] > 0.5, 0]) == sorted(each.null.sse_scores)
        assert sorted(markers(ax, "D")[:, 0]) == sorted(sse.score for sse in each.sses)
        assert "decoys" in ax.get_title("left")


@pytest.mark.parametrize("n_surrogates", [1, 3])
def test_the_score_needed_parts_the_significant_sses_from_the_others(planted, result, n_surrogates):
    if n_surrogates != result.settings["n_surrogates"]:
        result = asset.detect(planted[0], n_surrogates=n_surrogates, rng=0, backend="cpu")
    sse = min(result.sses, key=lambda each: each.score)
    ax = plot.scores(result, sse)
    (needed,) = {line.get_xdata()[0] for line in ax.lines if "needed" in line.get_label()}
    dots = markers(ax, "o")
    assert dots[dots[:, 1] < 0.5, 0].max(initial=0) < needed <= sse.score
    # At the level of its own p-value, an SSE is just significant.
    ax = plot.scores(replace(result, settings=result.settings | {"alpha": sse.pvalue}), sse)
    assert ax.lines[0].get_xdata()[0] == pytest.approx(sse.score, rel=0.003)


def test_a_result_of_version_1_is_drawn_whole():
    result = asset.load(VERSION_1)
    ax = plot.scores(result)
    dots = markers(ax, "o")
    assert sorted(dots[dots[:, 1] > 0.5, 0]) == sorted(result.null.motif_scores)
    assert markers(ax, "D").tolist() == [[result.motifs[0].score, 0]]
    assert "surrogates" in ax.get_title("left")
    ax = plot.raster(result)
    assert len(spikes_drawn(ax)) == len(result.spikes.raster.neurons)
    assert len(spikes_drawn(ax, COLORS[0])) == len(result.motifs[0].spike_times) >= 72
    np.testing.assert_allclose(plot.occurrences(result).images[0].get_array().max(axis=1), 200)
    assert len(plot.onsets(result).lines[0].get_xdata()) == 3


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2])
def test_an_sse_has_the_spikes_of_its_links(path):
    result = asset.load(path)
    sse, spikes = result.sses[0], result.spikes
    x, rows = spikes_drawn(plot.raster(result, sse, window=[0, 30] * pq.s), COLORS[0]).T
    bins = spikes.bins_at(spikes.trial_starts.searchsorted(x, "right") - 1, x)
    linked = {
        (place, unit) for pair, units in sse.links.items() for place in pair for unit in units
    }
    assert set(zip(bins, [sse.neurons[round(row)] for row in rows], strict=True)) == linked


def test_untested_results_show_an_sse(planted):
    result = asset.detect(planted[0], alpha=None, backend="cpu")
    assert "SSE 0" in plot.raster(result).get_title("left")
    rates = plot.occurrences(result, result.sses[0]).images[0].get_array()
    assert np.ma.median(rates.max(axis=1)) == pytest.approx(1 / 0.005)
    with pytest.raises(ValueError, match="alpha=None"):
        plot.scores(result)


@pytest.mark.parametrize(
    "draw",
    [
        plot.raster,
        plot.zoom,
        plot.overview,
        plot.aligned,
        plot.occurrences,
        plot.fields,
        plot.members,
        plot.paths,
        plot.onsets,
        plot.scores,
    ],
)
def test_nothing_found_is_said(draw):
    ax = draw(nothing_found())
    ax.figure.canvas.draw()
    words = " ".join([ax.get_title("left"), *(text.get_text() for text in ax.texts)])
    assert "no significant" in words.lower()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"motif": 9}, "no Motif 9"),
        ({"window": (0, 1)}, "unit of time"),
        ({"window": [5, 6] * pq.s}, "within 0 s to 4 s"),
        ({"trial": 1}, "trial must"),
    ],
)
def test_bad_arguments(result, options, cause):
    with pytest.raises((IndexError, TypeError, ValueError), match=cause):
        plot.raster(result, **options)
