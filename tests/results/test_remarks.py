"""What a result says besides its motifs: groups, lost templates, bits, locking and rhythms."""

from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

import asset
from asset.model.table import MotifTable, joined
from asset.report import html_report, write_folder
from asset.significance.null import Null
from tests.pages import Page, needs_libraries
from tests.plot.made import poisson
from tests.replays import matched
from tests.walks import RING, SECONDS, walked, with_groups

TRIALS = [[k, k + 2.5] for k in range(0, 30, 3)]


def only_groups():
    result = with_groups(replace(walked(), motif_table=MotifTable()))
    spikes = replace(result.spikes, ids=[*range(11), "<i>=1"])
    null = Null(fates=np.array(["", "group", "outside durations", "group", "motif"]))
    return replace(result, spikes=spikes, null=null)


def test_groups_are_objects_rows_and_saved(tmp_path):
    result = only_groups()
    assembly, lag = result.groups
    assert (assembly.kind, assembly.neurons) == ("assembly", ["<i>=1", 10, 0])
    assert (lag.n_occurrences, lag.duration, lag.delays[-1]) == (7, 0.035 * pq.s, 0.03 * pq.s)
    assert "not tested" in repr(lag)
    columns = result.columns("groups")
    assert columns["kind"].tolist() == ["assembly", "lag"]
    assert columns["neurons"].tolist() == [assembly.neurons, lag.neurons]
    write_folder(result, tmp_path, report=False)
    assert "1,lag,7,4,0.035,1 | 2 | 3 | 4" in (tmp_path / "groups.csv").read_text("utf-8-sig")
    assert asset.load(tmp_path / "result.asset").groups == result.groups != [lag, assembly]
    with pytest.raises(ValueError, match="table must be one of"):
        matched("scan").columns("groups")


@pytest.mark.parametrize(
    "shown",
    [
        repr,
        lambda result: Page(result._repr_html_()).text,
        pytest.param(lambda result: Page(html_report(result)).text, marks=needs_libraries),
    ],
)
def test_no_sequence_does_not_read_as_no_structure(shown):
    text = shown(only_groups())
    for words in (
        "No significant sequence",
        "2 groups of neurons are listed apart",
        "(not tested)",
        "<i>=1, 10, 0",
        "Assembly: neurons that fire together",
        "3 significant templates became no motif: 2 listed among the groups; 1 shorter or longer",
    ):
        assert words in text
    assert "Unconfirmed" not in text


def test_nothing_is_said_of_what_there_is_not():
    text = repr(replace(walked(), null=Null(fates=np.array(["", "motif"]))))
    assert not [word for word in ("group", "became", "locked", "rhythm") if word in text]


def test_bits_are_given_in_all_and_for_each_motif():
    one = walked()
    tables = [one.motif_table, replace(one.motif_table, explained=np.array([0.0625]))]
    result = replace(one, motif_table=joined(tables))
    assert (result.explained.total, result.explained.motifs.tolist()) == (0.3125, [0.25, 0.0625])
    assert result.columns()["explained"].tolist() == [0.25, 0.0625]
    assert "0.31 in all" in repr(result) and "0.062 " in repr(result)
    assert only_groups().explained.total == 0


def summary(onsets, trials=None):
    paths = [[(onset, 0), (onset + 0.2, 1)] for onset in onsets]
    return walked(paths, trials=trials, noise=poisson(12, 2, SECONDS)).summary()


def test_onsets_at_one_latency_are_locked_to_the_trials():
    starts, rng = np.array(TRIALS)[:, 0], np.random.default_rng(0)
    locked = starts + rng.uniform(0.4, 0.6, 10)
    assert summary(locked, TRIALS).endswith("Motif 0 is locked to the trials' start.")
    assert "locked" in summary(np.sort([*locked, *starts[:4] + 2]), TRIALS)
    assert "locked" not in summary(np.sort([*locked, *starts + 2]), TRIALS)
    assert "locked" not in summary(starts + rng.uniform(0, 2.2, 10), TRIALS)
    assert "locked" not in summary(locked[:4], TRIALS)
    # Evenly spaced trials make no rhythm, and one long recording is no trial.
    assert "rhythm" not in summary(locked, TRIALS)
    assert "locked" not in summary(1 + 0.3 * np.arange(8))


def test_even_intervals_are_a_rhythm():
    rng = np.random.default_rng(0)
    even = 1 + 0.5 * np.arange(40) + 0.05 * (np.arange(40) % 4 == 0)
    assert summary(even).endswith("Motif 0 runs as a rhythm, every 500 ms.")
    assert "rhythm" not in summary(even[:10])
    assert "rhythm" not in summary(np.cumsum(0.2 + rng.exponential(0.4, 40)))


def test_a_cycle_is_a_rhythm_only_if_it_turns_steadily():
    assert walked([[(1, 0), (6, -20)]], 1).summary().endswith("as a rhythm, every 250 ms.")
    steps = np.random.default_rng(0).normal(0, 0.5, 200)
    wandering = np.c_[1 + np.arange(200) / 10, np.cumsum(steps)].tolist()
    assert "rhythm" not in walked([wandering], 1).summary() + walked(RING, 1).summary()
