"""Rigid motifs, and so those of older files, get paths and fields."""

import numpy as np
import pytest
import quantities as pq

import asset
from tests.plot.made import laid, planted, poisson, untested
from tests.replays import DELAYS, ONSETS, QUICK, SPEEDS, matched
from tests.saved_results import VERSION_1, VERSION_2, VERSION_2_MATCH


def test_fields_are_rates_and_widths_are_spreads():
    onsets, delays = 1 + 2.0 * np.arange(400), np.array([0, 0.1, 0.2])
    speeds, spreads = np.tile([0.5, 2], 200), np.array([0.002, 0.004, 0.008])
    rng, trains = np.random.default_rng(0), poisson(3, 1, 802)
    for k in range(3):
        trains[k] = np.append(trains[k], onsets + rng.normal(delays[k], spreads[k], 400) / speeds)
    result = laid(untested(trains, 802), (range(3), delays, onsets, speeds), jitter=0.012)
    (motif,) = result.motifs
    times, rates = motif.field_times.magnitude, motif.fields.magnitude
    np.testing.assert_allclose(times[rates.argmax(axis=1)], delays, atol=0.0051)
    is_far = np.abs(times - delays[:, None]) > 0.03
    assert rates[is_far].mean() == pytest.approx(1, rel=0.2)
    # One spike for each occurrence, which spends step / speed at each position.
    extra = ((rates - 1) * ~is_far).sum(axis=1) * np.diff(times)[0] * np.mean(1 / speeds)
    np.testing.assert_allclose(extra, 1, rtol=0.05)
    assert (np.diff(motif.widths.magnitude) > 0).all()
    assert motif.widths[2].item() == pytest.approx(0.008, rel=0.15)


def test_positions_that_no_trial_reaches_have_no_rate():
    motif = range(3), np.array([0, 0.1, 0.2]), np.array([0.0]), 1
    (found,) = laid(untested(planted(poisson(3, 1, 2), motif), 2), motif).motifs
    assert (np.isnan(found.fields.magnitude) == (found.field_times.magnitude < -0.001)).all()


@pytest.mark.parametrize("load", [lambda: asset.load(VERSION_2_MATCH), lambda: matched("events")])
def test_a_match_passes_each_member_when_it_fires_in_either_direction(load):
    result = load()
    motif, absent = result.motifs
    np.testing.assert_allclose(motif.onsets.magnitude, ONSETS, atol=0.003)
    whole = np.array([0, motif.duration.item()])
    np.testing.assert_allclose(motif.spans.magnitude, [whole[::way] for way in SPEEDS])
    since = np.where(SPEEDS[:, None] > 0, DELAYS[1:20], DELAYS[19] - DELAYS[1:20])[:, :-1]
    due = motif.onsets.magnitude[:, None] + since / np.abs(motif.speeds)[:, None]
    np.testing.assert_allclose(motif.position(due * pq.s).magnitude - DELAYS[1:19], 0, atol=1e-9)
    peaks = motif.field_times.magnitude[motif.fields.argmax(axis=1)]
    np.testing.assert_allclose(peaks, DELAYS[:20], atol=0.0051)
    assert np.isnan(absent.fields).all() and np.isnan(absent.position(ONSETS * pq.s)).all()
    assert (len(result.events), len(result.missing[0]), result.groups) == (11, 1, [])


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2])
def test_an_older_result_is_whole_and_serves_as_a_template(path):
    result = asset.load(path)
    (motif,), null, spikes = result.motifs, result.null, result.spikes
    peaks = motif.field_times[motif.fields.argmax(axis=1)]
    assert np.abs((peaks - motif.delays).magnitude).max() <= 0.0051
    assert np.isnan(motif.widths).tolist() == [path == VERSION_1] * len(motif.neurons)
    assert motif.period is None and np.isnan(result.explained.total)
    assert null.order_pvalues.tolist() == [motif.pvalue] and np.isnan(null.step_pvalues).all()
    assert ((null.fates == "motif") == (null.motifs == 0)).all()
    assert ((null.fates == "") == (null.pvalues > 0.05)).all()
    assert len(null.groups) == len(null.template_indptr) - 1 == len(null.tests)
    assert hasattr(null, "motif_scores") == (path == VERSION_1)

    onsets = 1.0 + np.arange(8)
    sequence = motif.neuron_indices, motif.delays.magnitude, onsets, 1
    trains = planted(poisson(len(spikes.ids), 1, 10), sequence)
    other = {key: np.sort(train) * pq.s for key, train in zip(spikes.ids, trains, strict=True)}
    found = asset.match(other, result, alpha=0.01, **QUICK)
    np.testing.assert_allclose(found.onsets.magnitude, onsets, atol=0.005)
