import numpy as np
import pytest
import quantities as pq
from scipy import stats

import asset
from tests.replays import QUICK, TEMPLATES, detected, matched, trains

pytest.importorskip("pandas")


def first(table, *columns):
    return table[table.motif == 0][list(columns)].to_numpy().tolist()


def test_epochs_count_their_time_once_and_only_where_it_was_recorded():
    epochs = {"early": [[-5, 4], [2, 6]] * pq.s, "late": [6000, 99_000] * pq.ms}
    table = matched("trials").count(epochs | {"gap": [8, 10] * pq.s})
    assert first(table, "epoch", "count", "forward", "backward", "n_trials", "observed_s") == [
        ["early", 3, 2, 1, 2, 6],
        ["late", 3, 2, 1, 3, 12],
        ["gap", 0, 0, 0, 0, 0],
    ]
    np.testing.assert_array_equal(table.rate_hz, [0.5, 0.25, np.nan, 0, 0, np.nan])


def test_the_interval_of_a_rate_is_exact():
    some, none = matched("scan").count(confidence=0.9).itertuples()
    assert (some.count, none.count, none.rate_low_hz) == (6, 0, 0)
    assert stats.poisson.sf(5, 20 * some.rate_low_hz) == pytest.approx(0.05)
    assert stats.poisson.cdf(6, 20 * some.rate_high_hz) == pytest.approx(0.05)
    assert stats.poisson.cdf(0, 20 * none.rate_high_hz) == pytest.approx(0.05)


def test_events_give_a_share_of_those_within_the_data():
    table = matched("events").count([[0, 8], [8, 30]] * pq.s)
    assert first(table, "epoch", "count", "n_events") == [[0, 4, 4], [1, 2, 6]]
    for row in table.itertuples():
        interval = stats.binomtest(row.count, row.n_events).proportion_ci()
        assert (row.share_low, row.share_high) == pytest.approx(interval)
        assert row.share == row.count / row.n_events


def test_labels_pool_trials_and_lose_none_without_a_label():
    table = matched("trials").count(labels=["a", np.nan, "a", float("nan")])
    assert first(table, "count", "n_trials", "observed_s") == [[3, 2, 6], [3, 2, 12]]
    assert table.label.isna().tolist() == [False, True] * 2


def test_epochs_apply_to_each_clock_and_are_split_by_label():
    table = matched("own clocks").count({"start": [0, 4] * pq.s}, labels=["x", "y", "x"])
    assert first(table, "label", "count", "observed_s") == [["x", 3, 8], ["y", 0, 4]]


def test_an_occurrence_across_an_edge_counts_once():
    assert detected().count([[0, 0.305], [0.305, 1]] * pq.s)["count"].tolist() == [1, 3]


def test_what_was_learnt_from_is_told_apart():
    table = matched("learnt").count([[0, 9], [9, 20]] * pq.s)
    assert first(table, "count", "learnt") == [[4, 4], [2, 0]]


def test_the_intervals_of_other_libraries():
    neo, pynapple = pytest.importorskip("neo"), pytest.importorskip("pynapple")
    epoch = neo.Epoch([0, 4, 10] * pq.s, [2, 4, 2] * pq.s, labels=["run", "rest", "run"])
    assert first(matched("scan").count(epoch), "epoch", "count") == [["run", 2], ["rest", 2]]
    named = {"neo": epoch[:2], "nap": pynapple.IntervalSet([0, 10], [2, 12])}
    assert first(matched("scan").count(named), "count", "observed_s") == [[3, 6], [2, 4]]


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("scan", {"labels": ["a"]}, "labels need trials"),
        ("trials", {"labels": ["a"]}, "1 labels for 4 trials"),
        ("trials", {"labels": "abcd"}, "a label for each trial"),
        ("scan", {"epochs": [[50, 60]] * pq.s}, "no epoch lies within the data"),
        ("scan", {"epochs": {"rest": [[0, 1]]}}, "in 'rest'"),
        ("scan", {"epochs": {}}, "empty"),
        ("scan", {"confidence": 1}, "confidence"),
    ],
)
def test_bad_groups_are_named(kind, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        matched(kind).count(**arguments)


def test_candidates_are_not_passed_off_as_no_occurrences():
    untested = asset.detect(trains(), alpha=None, t_stop=1 * pq.s, **QUICK)
    for method in (untested.count, untested.to_neo):
        with pytest.raises(ValueError, match="alpha=None"):
            method()


def in_cut_trials(**options):
    """Of four trials with 2, 2, 1 and 1 occurrences, the first is split and the last dropped."""
    whole = trains()
    trials, observed = [[0, 4], [4, 8], [10, 12], [12, 20]] * pq.s, [[0, 2], [2.5, 12]] * pq.s
    with pytest.warns(UserWarning, match="leaves 4"):
        cut = asset.Recording(whole, trials=trials, observed=observed, **options)
    return asset.match(cut, TEMPLATES, alpha=0.01, **QUICK)


@pytest.mark.parametrize("ids", [None, [1, 2, 3, 4], "dcba"])
def test_labels_stay_with_trials_that_were_split_or_dropped(ids, tmp_path):
    in_cut_trials(trial_ids=ids).save(tmp_path / "a.asset")
    table = asset.load(tmp_path / "a.asset").count(labels=["tone", "blank", "tone", "late"])
    assert first(table, "label", "count", "observed_s") == [
        ["tone", 3, 5.5],
        ["blank", 2, 4],
        ["late", 0, 0],
    ]


def test_labels_that_fit_both_the_given_and_the_cut_trials_are_asked_about():
    result = in_cut_trials(trial_ids="abcd")
    with pytest.raises(ValueError, match="mapping from each trial_id"):
        result.count(labels=["early", "early", "late", "late"])
    table = result.count(labels={"a": "early", "b": "early", "c": "late"})
    assert first(table, "label", "count") == [["early", 4], ["late", 1]]
    with pytest.raises(ValueError, match="none for trial 'c'"):
        result.count(labels={"a": "early", "b": "early"})
