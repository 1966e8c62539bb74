"""What is learnt at one time scale, and which beats it knows from sequences."""

import numpy as np
import pytest
import quantities as pq

from asset import simulate
from asset.backends.choice import cpu_backend
from asset.learning import seeds
from asset.learning.rounds import learn
from asset.significance.beats import beat_of
from tests.planted import background, cortex, detect, spike_times

MEMBERS = np.arange(10)


def test_a_sequence_is_learnt_once_however_many_seeds_lead_to_it(monkeypatch):
    once = seeds.finalists
    monkeypatch.setattr(
        seeds, "finalists", lambda *args: (x for x in once(*args) for _ in range(2))
    )
    spikes, planted = simulate.plant_sequence(cortex(40), rng=0)
    scorer, rng = cpu_backend().score_templates, np.random.default_rng(0)
    [(fit, *_)] = learn(scorer, spike_times(spikes), 0.006, 40, 250, rng)
    assert set(fit.template.neurons) == set(planted.neurons)


@pytest.mark.parametrize("seed", range(3))
def test_assemblies_that_happen_to_follow_each_other_are_no_motif(seed):
    spikes, rng = background(20, 1, rng=seed, n_neurons=50), np.random.default_rng(seed)
    for group in np.arange(50).reshape(5, 10).tolist():
        onsets = rng.uniform(0.1, 19.9, 100) * pq.s
        spikes, _ = simulate.plant(spikes, 1, 10, onsets=onsets, neurons=group)
    assert not detect(spikes, durations=[0.015, 0.2] * pq.s, max_lag=1 * pq.s).motifs


@pytest.mark.parametrize(
    ("of_members", "of_others", "period"),
    [("pacemakers", "poisson", 0.1), ("poisson", "pacemakers", 0.1), ("poisson", "bursts", 0)],
)
def test_the_beat_of_the_members_or_else_of_the_others(of_members, of_others, period):
    members, others = (background(20, 10, kind, n_neurons=30) for kind in (of_members, of_others))
    spikes = spike_times([(members if k in MEMBERS else others)[k] for k in range(30)])
    assert beat_of(spikes, MEMBERS, np.arange(1.0, 20, 2), 0.1) == pytest.approx(period, rel=0.1)


def test_a_sequence_that_comes_on_a_beat_is_not_that_beat():
    onsets = np.arange(0.5, 19, 0.2)
    spikes, _ = simulate.plant_sequence(cortex(20), onsets=onsets * pq.s, neurons=range(25), rng=0)
    assert beat_of(spike_times(spikes), np.arange(25), onsets + 0.075, 0.15) == 0


def test_fitting_several_motifs_at_once_changes_nothing(monkeypatch):
    spikes = cortex(40)
    for k, kind in enumerate(["jittered", "loose", "jittered"]):
        spikes, _ = simulate.plant_sequence(spikes, kind, repeats=25, rng=k)
    results = []
    for count in 1, 6:
        monkeypatch.setattr("asset.search.frequent.thread_count", lambda count=count: count)
        results.append(detect(spikes, max_lag=1 * pq.s))
    assert len(results[0].motifs) == 3
    assert results[0] == results[1]
