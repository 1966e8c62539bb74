"""Small results of ``match`` whose truth is known."""

import functools
import warnings

import numpy as np
import quantities as pq

import asset
from asset import simulate

#: The second template occurs nowhere, and the data lack one member of the first.
ABSENT = "<b>=absent</b>"
DELAYS = np.cumsum([0, *[0.006, 0.014] * 10])
TEMPLATES = [
    dict(zip([*range(20), ABSENT], DELAYS * pq.s, strict=True)),
    dict(zip(range(20, 40), DELAYS[:20] * pq.s, strict=True)),
]
ONSETS = np.array([1.0, 3.0, 5.0, 7.0, 11.0, 13.0])
SPEEDS = np.array([1, 1, -1, 1, 1, -1])
#: One around each odd second; the last lies beyond the data.
EVENTS = (np.arange(1, 22, 2)[:, None] + [-0.02, 0.22]) * pq.s
TRIALS = [[0, 4], [4, 8], [10, 12], [12, 20]] * pq.s
QUICK = {"rng": 0, "backend": "cpu", "progress": False}


def trains(onsets=ONSETS, speeds=SPEEDS, seconds=20, seed=0):
    noise = simulate.background("poisson", 40, 1 * pq.Hz, seconds * pq.s, rng=seed)
    times = {key: train.magnitude for key, train in noise.items()}
    for k in range(20):
        times[k] = np.append(
            times[k], onsets + np.where(speeds > 0, DELAYS[k], DELAYS[19] - DELAYS[k])
        )
    spikes = {key: np.sort(each) * pq.s for key, each in times.items()}
    return asset.Recording(spikes, t_start=0 * pq.s, t_stop=seconds * pq.s)


@functools.cache
def matched(kind):
    """A scan of the whole, of trials, of trials with clocks of their own, or of events."""
    if kind == "own clocks":
        parts = [trains(ONSETS[:n], SPEEDS[:n], 8, n) for n in (3, 0, 1)]
        return asset.match(parts, TEMPLATES, alpha=0.01, **QUICK)
    if kind == "learnt":  # from the first 9 s
        motif = asset.match(trains(), TEMPLATES[0], t_stop=9 * pq.s, alpha=0.01, **QUICK)
        return asset.match(trains(), as_detected(motif), alpha=0.01, **QUICK)
    if kind == "nothing":
        return asset.match(trains(), TEMPLATES[1], trials=TRIALS, alpha=0.01, **QUICK)
    options = {
        "scan": {"alpha": 0.01},
        "trials": {"alpha": 0.01, "trials": TRIALS},
        "events": {"events": EVENTS, "n_shuffles": 199},
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "1 of the 11 events")
        return asset.match(trains(), TEMPLATES, **options[kind], **QUICK)


@functools.cache
def detected():
    noise = simulate.background(rate=5 * pq.Hz, rng=0)
    spikes, _ = simulate.plant(noise, 5, 3, onsets=[0.1, 0.3, 0.55, 0.8] * pq.s, neurons=range(15))
    return asset.detect(spikes, **QUICK)


KINDS = "scan", "trials", "own clocks", "events", "learnt", "nothing"


def with_both_templates():
    return as_detected(matched("scan"))


def as_detected(scan):
    """A result of ``detect`` that has the motifs of this match."""
    common = scan.spikes, detected().settings, scan.seed, scan.versions, scan.clusters
    return asset.Result(*common, motif_table=scan.motif_table)
