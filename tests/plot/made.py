"""Results whose spikes and motifs are set by hand, with no search."""

import functools
from dataclasses import replace

import numpy as np
import quantities as pq

import asset
from asset.spikes.binning import bin_spikes
from benchmarks.laid_motifs import laid_motif, with_motifs


@functools.cache
def _empty():
    noise = asset.simulate.background(n_neurons=10, rng=0)
    return asset.detect(noise, alpha=None, thresholds=(1, 1), backend="cpu")


@functools.cache
def nothing_found():
    """The one real search here."""
    return asset.detect(asset.simulate.background(n_neurons=10, rng=0), rng=0, backend="cpu")


def untested(trains, seconds, bin_size=0.005):
    named = trains.items() if isinstance(trains, dict) else enumerate(trains)
    spikes = {key: np.sort(train) * pq.s for key, train in named}
    recording = asset.Recording(spikes, t_start=0 * pq.s, t_stop=seconds * pq.s)
    settings = _empty().settings | {"bin_size": bin_size}
    return replace(_empty(), spikes=bin_spikes(recording, bin_size * pq.s), settings=settings)


def poisson(n_neurons, rate, seconds, seed=0):
    return list(np.random.default_rng(seed).uniform(0, seconds, (n_neurons, rate * seconds)))


def laid(result, *motifs, jitter=0.005):
    """Each motif is its neurons, delays, onsets and speeds."""
    tables = [
        laid_motif(
            result.spikes,
            (np.asarray(neurons), np.asarray(delays)),
            (np.zeros(len(onsets), int), onsets, speeds + np.zeros(len(onsets))),
            jitter,
        )
        for neurons, delays, onsets, speeds in motifs
    ]
    return with_motifs(result, tables)


def planted(trains, *motifs):
    trains = list(trains)
    for neurons, delays, onsets, speeds in motifs:
        for neuron, delay in zip(neurons, delays, strict=True):
            trains[neuron] = np.append(trains[neuron], onsets + delay / speeds)
    return trains
