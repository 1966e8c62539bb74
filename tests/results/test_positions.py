"""Fields, spans and positions of occurrences that are paths."""

from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

import asset
from asset.results.knots import Knots
from tests.walks import ACROSS, DELAYS, LINE, RING, TRIALS, WHOLE, arrivals, walked


def on_own_clocks():
    """Trials 0 and 1 both have an occurrence from 1 s on, at the speeds 1 and 2."""
    result = walked([WHOLE, [(1, 0), (1.5, 1)]], trials=[[0, 5], [10, 15], [20, 25]])
    spikes = replace(result.spikes, shared_clock=False, trial_starts=np.zeros(3))
    table = replace(result.motif_table, trials=np.array([0, 1]))
    return replace(result, spikes=spikes, motif_table=table)


@pytest.mark.parametrize(("paths", "period"), [(LINE, 0), (RING, 1)])
def test_position_follows_the_knots(paths, period):
    times = np.random.default_rng(0).uniform(0, 20, 5000)
    expected = np.full(len(times), np.nan)
    for knots in map(np.transpose, paths):
        inside = (times >= knots[0, 0]) & (times <= knots[0, -1])
        expected[inside] = np.interp(times[inside], *knots)
    (motif,) = walked(paths, period).motifs
    found = motif.position(1000 * times.reshape(50, 100) * pq.ms)
    assert (found.shape, found.dimensionality.string) == ((50, 100), "s")
    expected = expected % period if period else expected
    np.testing.assert_allclose(found.magnitude.ravel(), expected, atol=1e-9)
    ends = np.transpose([motif.position(end).magnitude for end in (motif.onsets, motif.stops)])
    np.testing.assert_allclose(ends, motif.spans.magnitude)


def test_position_of_one_time_of_none_and_of_no_number():
    (motif,) = walked().motifs
    assert motif.position(5 * pq.s).item() == pytest.approx(0.45)
    assert motif.position([] * pq.s).shape == (0,)
    assert np.isnan(motif.position([np.nan, np.inf, -np.inf] * pq.s)).all()


def test_of_two_occurrences_that_overlap_the_later_counts():
    (motif,) = walked([[(2, 0), (3, 1)], [(0, 0), (10, 1)]]).motifs
    np.testing.assert_allclose(motif.position([1, 2.5, 4] * pq.s).magnitude, [0.1, 0.5, 0.4])


def test_an_occurrence_runs_on_into_the_next_trial():
    (motif,) = walked(ACROSS, trials=TRIALS).motifs
    for trials in None, [0, 1]:
        np.testing.assert_allclose(motif.position([1.2, 1.8] * pq.s, trials).magnitude, [0.2, 0.8])


def test_each_trial_has_its_own_clock():
    (motif,) = on_own_clocks().motifs
    found = motif.position([1.25, 1.25, 1.75, 1.25] * pq.s, [0, 1, 1, 2])
    np.testing.assert_allclose(found.magnitude, [0.25, 0.5, np.nan, np.nan])
    np.testing.assert_allclose(motif.position([1.25, 1.75] * pq.s, 0).magnitude, [0.25, 0.75])


@pytest.mark.parametrize(
    ("times", "trials", "cause"),
    [
        ([1, 2], 0, "times must have a unit of time"),
        ([1, 2] * pq.m, 0, "times must have a unit of time"),
        ([1, 2] * pq.s, None, "clock of its own: give trials="),
        ([1, 2] * pq.s, [0, 3], "no trial 3: they are 0 to 2"),
        ([1, 2] * pq.s, -1, "no trial -1"),
        ([1, 2] * pq.s, [0.0, 1.0], "whole numbers"),
        ([1, 2] * pq.s, [0, 1, 2], r"shape \(3,\), which does not fit"),
    ],
)
def test_bad_arguments(times, trials, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        on_own_clocks().motifs[0].position(times, trials)


def test_trials_need_trials():
    with pytest.raises(ValueError, match="this result has none"):
        walked().motifs[0].position(1 * pq.s, 0)


@pytest.mark.parametrize("period", [0, 1])
def test_passages_are_those_of_a_plain_walk(period):
    rng = np.random.default_rng(0)
    for _ in range(50):
        # Many knots lie on a delay or on the seam, and some steps are pauses or whole turns.
        steps = rng.choice([-1.3, -0.25, -0.1, 0, 0.05, 0.2, 1], 8)
        knots = np.c_[np.cumsum(rng.uniform(0.1, 1, 9)), np.cumsum([0.05, *steps]).round(9)]
        paths = Knots(np.array([0, 9]), *knots.T, period)
        _, members, times = paths.legs().passages(DELAYS)
        expected = arrivals(knots.tolist(), period)
        assert members.tolist() == [member for _, member in expected]
        np.testing.assert_allclose(times, [time for time, _ in expected])


def test_the_motif_and_the_tables_have_the_new_columns():
    line, ring = walked(), walked(RING, 1)
    (motif,) = line.motifs
    peaks = motif.field_times[motif.fields.argmax(axis=1)]
    np.testing.assert_allclose(peaks.rescale(pq.s).magnitude, DELAYS, atol=1e-9)
    np.testing.assert_allclose(motif.fields.rescale(pq.Hz).magnitude.max(axis=1), range(1, 11))
    assert (motif.period, ring.motifs[0].period) == (None, 1 * pq.s)
    assert "1 s (cycle)" in repr(ring) and "1 s (cycle)" in repr(ring.motifs)
    rows = line.columns("occurrences")
    assert rows["span_first_s"].tolist() == [knots[0][1] for knots in LINE]
    assert rows["span_last_s"].tolist() == [knots[-1][1] for knots in LINE]
    assert rows["stop_s"].tolist() == [knots[-1][0] for knots in LINE]
    assert line.columns("neurons")["width_s"].tolist() == motif.widths.magnitude.tolist()
    periods = [each.columns()["period_s"][0] for each in (line, ring)]
    np.testing.assert_array_equal(periods, [np.nan, 1])
    assert line.to_neo().array_annotations["span_last_s"].tolist() == rows["span_last_s"].tolist()


def test_paths_survive_saving_and_tell_motifs_apart(tmp_path):
    result = walked(RING, 1)
    result.save(tmp_path / "ring")
    assert asset.load(tmp_path / "ring").motifs == result.motifs
    table = replace(result.motif_table, knot_positions=result.motif_table.knot_positions + 1)
    assert replace(result, motif_table=table).motifs != result.motifs != walked(RING).motifs


@pytest.mark.parametrize("column", ["fields", "knot_times", "knot_indptr"])
def test_a_file_whose_columns_do_not_fit_is_refused(column, tmp_path):
    result = walked()
    table = replace(result.motif_table, **{column: getattr(result.motif_table, column)[:-1]})
    replace(result, motif_table=table).save(tmp_path / "file")
    with pytest.raises(ValueError, match=r"damaged.*do not fit"):
        asset.load(tmp_path / "file")
