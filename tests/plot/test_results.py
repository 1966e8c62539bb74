import numpy as np
import pytest
import quantities as pq

import asset
from asset import plot, simulate
from asset.plot.style import COLORS

ONSETS = [0.2, 1.25, 2.3, 3.5]


@pytest.fixture(scope="module")
def planted():
    background = simulate.background("poisson", 60, 5 * pq.Hz, 4 * pq.s, rng=0)
    named = {f"$\\bad_{unit}$": train for unit, train in background.items()}
    return simulate.plant(asset.Recording(named, t_stop=4 * pq.s), onsets=ONSETS * pq.s, rng=1)


@pytest.fixture(scope="module")
def result(planted):
    return asset.detect(planted[0], rng=0, n_surrogates=19, backend="cpu")


@pytest.fixture(scope="module")
def in_trials(planted):
    trials = [[0, 0.75], [1, 1.5], [2.25, 3], [3.25, 4]] * pq.s
    return asset.detect(planted[0], trials=trials, rng=0, n_surrogates=19, backend="cpu")


def spikes_drawn(ax, color=None):
    lines = [line for line in ax.lines if line.get_marker() == "|" and line.get_clip_on()]
    return np.concatenate(
        [line.get_xydata() for line in lines if color in (None, line.get_color())]
    )


def test_raster_shows_each_spike_once_and_colours_the_planted_ones(result, planted, pyplot):
    ax = pyplot.subplots(figsize=(9, 8))[1]
    assert plot.raster(result, window=[0, 4] * pq.s, ax=ax) is ax
    ax.figure.canvas.draw()  # the names would be broken formulas
    assert len(spikes_drawn(ax)) == len(result.spikes.raster.neurons)
    names = [label.get_text() for label in ax.get_yticklabels()]
    coloured = {(names[round(row)], int(x / 0.005)) for x, row in spikes_drawn(ax, COLORS[0])}
    truth = zip(planted[1].neurons, planted[1].delays.magnitude, strict=True)
    expected = {(name, round((t + delay) / 0.005)) for name, delay in truth for t in ONSETS}
    assert expected <= coloured
    assert len(coloured) < 1.2 * len(expected)


def test_a_long_recording_is_cut_to_the_occurrences(result, in_trials):
    assert [label.get_text() for label in plot.raster(result).get_xticklabels()] == [
        f"{onset:.3f}" for onset in ONSETS
    ]
    assert plot.raster(in_trials).get_xticklabels()[2].get_text() == "2.300\ntrial 2"
    assert plot.raster(in_trials, trial=2).get_xlim() == pytest.approx((2.25, 3))


def test_many_spikes_become_rates_that_gaps_do_not_dilute(in_trials, monkeypatch):
    monkeypatch.setattr("asset.plot.rasters._MOST_TICKS", 10)
    monkeypatch.setattr("asset.plot.rasters._DENSITY_COLUMNS", 1)
    rates = plot.raster(in_trials, window=[0, 4] * pq.s).images[0].get_array()
    assert rates.sum() == pytest.approx(len(in_trials.spikes.raster.neurons) / 2.75)


def test_rows_thinner_than_a_pixel_show_their_mean_rate(monkeypatch):
    monkeypatch.setattr("asset.plot.rasters._DENSITY_COLUMNS", 1)
    spikes = simulate.background("poisson", 4000, [0, 20] * 2000 * pq.Hz, 1 * pq.s, rng=0)
    ax = plot.raster(asset.detect(spikes, alpha=None, thresholds=(1, 1), backend="cpu"))
    rates = ax.images[0].get_array()
    ax.figure.canvas.draw()
    assert len(rates) <= ax.bbox.height
    assert rates.min() > 4
    assert rates.mean() == pytest.approx(9.5, rel=0.03)  # a bin holds one spike at most


def test_a_window_holds_its_own_spikes_only(in_trials):
    times = in_trials.spikes.locate(in_trials.spikes.raster.bins())[1] + 0.0025
    drawn = spikes_drawn(plot.raster(in_trials, window=[0.5, 2.5] * pq.s))[:, 0]
    np.testing.assert_allclose(np.sort(drawn), times[(times > 0.5) & (times < 2.5)])


def test_aligned_occurrences_peak_at_the_delays(result):
    image, motif = plot.occurrences(result).images[0], result.motifs[0]
    times = image.get_extent()[0] + 5 * image.get_array().argmax(axis=1)
    np.testing.assert_allclose(times, motif.delays.rescale("ms").magnitude)
    assert image.get_array().max() == 4


def test_onsets_count_from_the_start_of_each_trial(in_trials):
    dots = plot.onsets(in_trials).lines[0].get_xydata()
    np.testing.assert_allclose(dots, [[0.2, 0], [0.25, 1], [0.05, 2], [0.25, 3]])


def test_scores_show_every_surrogate_and_the_motif(result):
    dots = np.concatenate([line.get_xydata() for line in plot.scores(result).lines[:-1]])
    assert sorted(dots[dots[:, 1] > 0.5, 0]) == sorted(result.null.motif_scores)
    assert result.motifs[0].score in dots[dots[:, 1] == 0, 0]


def test_untested_results_show_an_sse(planted):
    result = asset.detect(planted[0], alpha=None, backend="cpu")
    assert "SSE 0" in plot.raster(result).get_title("left")
    assert plot.occurrences(result, result.sses[0]).images[0].get_array().max() == 2
    with pytest.raises(ValueError, match="alpha=None"):
        plot.scores(result)


@pytest.mark.parametrize("draw", [plot.raster, plot.occurrences, plot.onsets, plot.scores])
def test_nothing_found_is_said(draw):
    quiet = asset.detect(simulate.background(n_neurons=10, rng=0), rng=0, backend="cpu")
    ax = draw(quiet)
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
