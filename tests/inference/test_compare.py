"""``asset.compare`` on sessions whose differences were planted."""

import numpy as np
import pytest
import quantities as pq

import asset
from asset.inference.orders import Warp, fit_warp, similarity
from benchmarks.comparing import QUICK, SLOT, Session

CHANGED = set(range(1, 30, 3))


def named(comparison, change):
    table = comparison.to_dataframe("neurons")
    return set(table.first_neuron[table.change == change])


def renamed(session, seed, names):
    trains = session.trains(np.random.default_rng(seed))
    return asset.detect({new: trains[old] * pq.s for old, new in names.items()}, rng=0, **QUICK)


@pytest.fixture
def axes():
    pytest.importorskip("matplotlib")
    from matplotlib.figure import Figure

    return Figure((8, 8)).subplots(1, 2)


@pytest.fixture(scope="module")
def replaced(search):
    return asset.compare(search(), search(1, replaced=10), rng=0)


def test_neurons_that_joined_and_left_are_named(replaced):
    (pair,) = replaced.to_dataframe().itertuples()
    assert pair.change_pvalue < 0.001 and pair.order_pvalue < 1e-6 and pair.similarity > 0.9
    for change, truth in ("left", CHANGED), ("joined", {30 + k for k in CHANGED}):
        assert len(named(replaced, change) & truth) >= 8
        assert len(named(replaced, change) - truth) <= 1
    assert f"{pair.n_left} neurons left: " in repr(replaced)


def test_neurons_that_moved_are_named_with_their_shift(search):
    comparison = asset.compare(search(), search(1, moved=10), rng=0)
    moved = comparison.to_dataframe("neurons").query("change == 'moved'")
    assert len(CHANGED & set(moved.first_neuron)) >= max(8, len(moved) - 1)
    assert moved.shift_s.median() == pytest.approx(0.015, abs=0.002)
    assert comparison.columns()["jitter_ratio"][0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("other", [{"hertz": 6}, {"kept": (0.6, 0.6)}, {"count": 12}])
def test_rates_and_numbers_of_occurrences_are_no_change(search, other):
    comparison = asset.compare(search(), search(1, **other), rng=0)
    assert comparison.columns()["change_pvalue"][0] > 0.05
    assert set(comparison.columns("neurons")["change"]) == {"none"}


def test_speed_and_jitter_have_intervals(search):
    comparison = asset.compare(search(), search(1, speed=1.2, jitter=0.008), rng=0)
    (pair,) = comparison.to_dataframe().itertuples()
    assert 1.15 < pair.speed_ratio_low < 1.2 < pair.speed_ratio_high < 1.25
    assert 1.2 < pair.jitter_ratio_low < 1.6 < pair.jitter_ratio_high < 2
    assert pair.first_jitter_s == pytest.approx(0.005, rel=0.15)
    assert pair.n_moved == 0


def test_a_cell_that_was_not_recorded_is_unknown(search):
    names = {k: f"cell {99 - k}" for k in range(5, 100)}
    comparison = asset.compare(search(), renamed(Session("poisson"), 1, names), ids=names, rng=0)
    assert named(comparison, "unknown") >= set(range(5))
    assert not named(comparison, "left")
    table = comparison.to_dataframe("neurons").set_index("first_neuron")
    assert table.second_neuron[10] == "cell 89" and table.second_neuron.isna()[0]


def test_another_order_of_the_same_cells_has_no_partner(search, axes):
    ids = dict(enumerate(np.random.default_rng(0).permutation(30).tolist()))
    comparison = asset.compare(search(), search(1, count=12), ids=ids, rng=0)
    assert comparison.to_dataframe().empty and comparison.to_dataframe("neurons").empty
    assert comparison.unpaired == ({0: 30}, {0: 12})
    assert comparison.columns("similarities")["order_pvalue"][0] > 0.05
    assert (
        "No motifs were paired" in asset.plot.comparison(comparison, ax=axes)[0].texts[0].get_text()
    )


def test_labels_split_trials_with_clocks_of_their_own():
    generator, trials = np.random.default_rng(3), []
    kinds = {"tone": Session("poisson", count=5), "light": Session("poisson", count=5, moved=10)}
    labels = ["tone", "light"] * 6
    for label in labels:
        trials.append([train * pq.s for train in kinds[label].trains(generator)])
    result = asset.detect(trials, rng=0, **QUICK)
    comparison = asset.compare(result, labels=[*labels[:-1], None], rng=0)
    assert comparison.names == ("tone", "light")
    assert comparison.columns()["second_occurrences"].tolist() == [25]
    assert len(named(comparison, "moved") & CHANGED) >= 8


def test_epochs_split_one_result_and_a_seed_repeats(search):
    epochs = {"early": [0, 15 * SLOT] * pq.s, "late": [15 * SLOT, 99] * pq.s}
    first = asset.compare(search(), epochs=epochs)
    assert first.columns()["first_occurrences"].tolist() == [15]
    again = asset.compare(search(), epochs=epochs, rng=first.seed)
    assert again.to_dataframe("neurons").equals(first.to_dataframe("neurons"))


def test_the_figure_is_sorted_on_the_first(replaced, axes):
    asset.plot.comparison(replaced, ax=axes)
    first, second = (np.nan_to_num(ax.images[0].get_array().filled(0)) for ax in axes)
    count = len(first) - len(named(replaced, "joined"))
    names = np.array([int(label.get_text()) for label in axes[0].get_yticklabels()])
    assert np.corrcoef(names[names < 30], range(30))[0, 1] > 0.99
    assert np.corrcoef(first[names < 30].argmax(axis=1), range(30))[0, 1] > 0.99
    assert np.median(second[count:].max(axis=1)) == 1 > 2 * np.median(first[count:].max(axis=1))
    assert [text.get_text() for text in axes[1].get_legend().texts][:2] == ["joined", "left"]


def test_a_ring_is_the_same_after_any_turn():
    generator = np.random.default_rng(0)
    first = generator.uniform(0, 2, 15)
    second = (1.1 - 1.5 * first) % 3
    assert similarity(first, second, True, generator) == pytest.approx((-1, 1e-4))
    warp = fit_warp(first, second, 0.05, -1, (2, 3))
    np.testing.assert_allclose(warp(second) % 2, first)


def test_a_clock_follows_the_neurons_that_stayed():
    second = np.linspace(0, 1, 40)
    first = 2 * second + 0.3
    warp = fit_warp(first + 0.2 * (second > 0.7), second, 0.02, 1, (0, 0))
    np.testing.assert_allclose(warp(second), first, atol=1e-6)
    curved = second + 0.1 * np.sin(np.pi * second)
    errors = Warp().bent(curved, second, 0.05)(second) - curved
    assert np.abs(errors[4:-4]).max() < 0.01


def test_bad_arguments_are_named(search):
    result, thirds = search(), [[0, 15], [15, 30], [30, 45]] * pq.s
    for arguments, options, error, words in [
        ([result], {}, ValueError, "either a second result"),
        ([result, result], {"epochs": thirds}, ValueError, "either a second result"),
        ([result], {"epochs": thirds}, ValueError, "two groups, but there are 3"),
        ([result], {"epochs": [[0, 30], [15, 45]] * pq.s}, ValueError, "overlap"),
        ([result], {"epochs": thirds[:2], "ids": {}}, ValueError, "only one"),
        ([result, result], {"ids": {"a": "b"}}, ValueError, "no neuron in common"),
        ([result, result], {"ids": {0: 1, 2: 1}}, ValueError, "several neurons to 1"),
        ([result, result], {"ids": [1, 2]}, TypeError, "ids must map"),
        ([result, result.motifs[0]], {}, TypeError, "not be a Motif"),
    ]:
        with pytest.raises(error, match=words):
            asset.compare(*arguments, **options)


def test_two_cycles_are_compared_wherever_each_begins():
    def session(seed, period, turn, moved):
        generator = np.random.default_rng(seed)
        laps = period * np.arange(40)
        phases = (np.arange(24) / 24 + turn + 0.3 * np.isin(range(24), moved)) % 1
        trains = [generator.normal(laps + period * phase, 0.005) for phase in phases]
        trains = [each[generator.random(40) < 0.8] for each in trains]
        trains = [np.sort([*each, *generator.uniform(0, 40 * period, 15)]) for each in trains]
        return asset.detect([each.clip(0) * pq.s for each in trains], rng=0, **QUICK)

    first, second = session(0, 0.3, 0, []), session(1, 0.36, 0.4, [3, 12, 20])
    assert first.motifs[0].period and second.motifs[0].period
    assert first.motifs[0].participation.mean() == pytest.approx(0.8, abs=0.05)
    comparison = asset.compare(first, second, rng=0)
    assert named(comparison, "moved") == {3, 12, 20}
    assert comparison.columns()["speed_ratio"][0] == pytest.approx(0.3 / 0.36, rel=0.01)
