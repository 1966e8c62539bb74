"""The compiled score of an SSE against the formula written out."""

import math

import numpy as np
import pytest

from asset.core.spike_times import SpikeTimes
from asset.learning.candidates import Candidate
from asset.steps.clusters import Clusters
from asset.steps.sse_scores import LINK_CHANCE, MARGIN, Runs, diagonal_runs, score_runs
from tests import reference
from tests.rasters import raster_of

REACH, GAP = 5, 7
NEURONS, DELAYS = np.arange(24), np.arange(24) // 4


def with_sequence(fired, onsets):
    for onset in onsets:
        fired[onset + DELAYS, NEURONS] = True
    return fired


def scored(fired, start, stop, lag, edges=None):
    run = Runs(*np.array([[start], [stop], [lag], [0]]))
    scores, runs = score_runs(raster_of(fired, edges), run, REACH, GAP)
    return scores[0], runs.take(0)


@pytest.mark.parametrize("burst", [1, 3])
@pytest.mark.parametrize("jitter", [0, 1])
@pytest.mark.parametrize("density", [0, 0.02, 0.1])
def test_a_pair_scores_the_mean_of_its_two_readings(density, jitter, burst):
    rng = np.random.default_rng(0)
    fired = with_sequence(rng.random((200, 60)) < density, 20 + np.arange(burst))
    for step in range(burst):
        fired[110 + step + DELAYS + rng.integers(-jitter, jitter + 1, 24), NEURONS] = True
    bins = np.arange(20 - MARGIN, 26 + MARGIN)
    there = reference.pair_score(fired, bins, 90, REACH, GAP)
    back = reference.pair_score(fired, bins + 90, -90, REACH, GAP)
    assert there > 0.5
    assert scored(fired, 20, 26, 90)[0] == pytest.approx((there + back) / 2)


def test_a_clean_pair_scores_its_links_less_the_best_two():
    score, run = scored(with_sequence(np.zeros((100, 24), bool), [10, 60]), 12, 14, 50)
    link = 1 - LINK_CHANCE + LINK_CHANCE * (0.15 + 0.85 * 6) ** 4
    assert score == pytest.approx(4 * math.log(link))
    assert (run.starts, run.stops, run.lags) == (10, 16, 50)


def test_no_run_crosses_the_edge_of_a_trial():
    fired = with_sequence(np.zeros((100, 24), bool), [10, 60])
    _, run = scored(fired, 10, 14, 50, [0, 64, 100])
    assert (run.starts, run.stops) == (10, 14)


@pytest.mark.parametrize("steps", [[0], [0, 1], [0, 1, 2, 3, 4, 5], [0, 4, 8, 12, 16]])
def test_one_group_of_neurons_scores_nothing_however_it_repeats(steps):
    fired = np.zeros((120, 1210), bool)
    fired[np.arange(1200) // 10, 10 + np.arange(1200)] = True  # others, which never repeat
    fired[np.add.outer([10, 70], steps).ravel(), :10] = True
    assert scored(fired, 10, 11 + steps[-1], 60)[0] < 1


def test_the_template_of_a_pair_has_the_neurons_that_both_stretches_share():
    fired = with_sequence(np.zeros((100, 26), bool), [10, 60])
    fired[12, 24] = fired[[11, 65], 25] = True
    bins, neurons = np.nonzero(fired)
    spikes = SpikeTimes((bins + 0.5) * 0.005, neurons.astype(np.int32), 26, np.array([0, 0.5]))
    candidate = Candidate.of_run(spikes, 0.005, Runs(10, 16, 50, 0))
    assert candidate.neurons.tolist() == NEURONS.tolist()
    np.testing.assert_allclose(candidate.delays, 0.005 * (DELAYS - 2.5))
    np.testing.assert_allclose(candidate.middles, [0.065, 0.315])


def test_runs_break_between_diagonals_clusters_and_at_gaps():
    rows, cols = np.array([[20, 21, 21, 40, 50], [0, 0, 1, 20, 30]])
    owners, runs = diagonal_runs(Clusters(np.array([0, 4, 5]), rows, cols), GAP)
    assert owners.tolist() == [0, 0, 0, 1]
    assert np.transpose(runs[:3]).tolist() == [[0, 2, 20], [20, 21, 20], [0, 1, 21], [30, 31, 20]]
