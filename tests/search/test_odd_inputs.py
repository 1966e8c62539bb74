"""Data and settings at the edges of what a search is made for."""

import numpy as np
import pytest
import quantities as pq

import asset
from tests.planted import detect

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TIMES = np.sort(np.random.default_rng(0).uniform(0, 19, 100))


def recording(trains):
    return asset.Recording(dict(enumerate(t * pq.s for t in trains)), 0 * pq.s, 20 * pq.s)


@pytest.mark.parametrize("trains", [[TIMES], [[]] * 5, [[1.0], [2.0], []]])
def test_under_three_neurons_cannot_be_tested(trains):
    with pytest.warns(UserWarning, match="at least 3 neurons"):
        result = detect(recording(trains))
    assert (result.motifs, result.groups) == ([], [])


def test_identical_trains_are_an_assembly():
    result = detect(recording([TIMES] * 12))
    assert not result.motifs
    assert [(each.kind, len(each.neurons)) for each in result.groups] == [("assembly", 12)]


def test_held_out_blocks_without_a_spike_lean_no_way():
    result = detect(recording([np.array([1.0, 5.0]) + 0.005 * k for k in range(30)]))
    assert np.isfinite(result.null.leans).all()
    assert (result.null.pvalues[result.null.tests != "hidden"] == 1).any()


def test_a_thousand_short_trials_on_their_own_clocks():
    times = np.random.default_rng(0).normal(0.02 + 0.008 * np.arange(8), 0.002, (1000, 8))
    trials = [[[time] * pq.s for time in trial] for trial in times]
    [motif] = detect(trials, t_start=0 * pq.s, t_stop=0.1 * pq.s).motifs
    assert motif.neurons == list(range(8))
    assert motif.trials.tolist() == list(range(1000))
