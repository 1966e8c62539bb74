"""Seeded rasters for the tests of the layers below spike trains."""

import numpy as np

from asset.core.raster import Raster


def raster_of(fired, trial_edges=None):
    bins, neurons = np.nonzero(fired)
    return Raster.from_spikes(neurons, bins, fired.shape[1], trial_edges or [0, len(fired)])


def firing(n_bins, n_neurons, chance, seed, bursts=0):
    """Boolean, bins by neurons, with stretches that repeat and bins in which most neurons fire."""
    rng = np.random.default_rng(seed)
    fired = rng.random((n_bins, n_neurons)) < chance
    pattern = rng.random((min(8, n_bins), n_neurons)) < 0.12
    for start in [0, n_bins - len(pattern), *rng.integers(n_bins - len(pattern) + 1, size=4)]:
        fired[start : start + len(pattern)] |= pattern
    for start in rng.integers(n_bins, size=bursts):
        fired[start : start + 3] |= rng.random(n_neurons) < 0.95
    return fired
