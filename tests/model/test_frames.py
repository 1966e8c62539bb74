"""Spikes that come in imaging frames."""

import numpy as np
import pytest
import quantities as pq

from asset import simulate
from tests.planted import assert_found, background, detect


def scanned(spikes):
    """As a microscope sees them that visits the neurons in turn, 30 times a second."""
    return {
        k: (np.unique(t.magnitude * 30 // 1) + k / len(spikes)) / 30 * pq.s
        for k, t in spikes.items()
    }


@pytest.mark.parametrize("settings", [{}, {"bin_size": 5 * pq.ms}])
def test_scan_order_is_no_sequence(settings):
    data = (background(20, 1, "scan_order", seed) for seed in range(4))
    assert not any(detect(spikes, **settings).motifs for spikes in data)


def test_a_sequence_is_found_through_the_scan_order():
    noise = background(120, 0.5, "cortex_assemblies", n_neurons=60)
    kind = simulate.SequenceKind(25, 1 * pq.s, 40 * pq.ms)
    spikes, planted = simulate.plant_sequence(noise, kind, rng=0)
    spikes = scanned(spikes)
    result = detect(spikes)
    [motif] = assert_found(result, planted)
    assert result.settings["bin_size"] == pytest.approx(1 / 30)
    for member, time in zip(motif.spike_members, motif.spike_times.magnitude, strict=True):
        assert np.abs(spikes[motif.neurons[member]].magnitude - time).min() < 1e-9


def test_the_default_bin_follows_frames():
    spikes = background(8, 2)
    frames = {key: np.floor(times.magnitude * 25) / 25 * pq.s for key, times in spikes.items()}
    assert detect(spikes, alpha=None).settings["bin_size"] == 0.005
    assert detect(frames, alpha=None).settings["bin_size"] == pytest.approx(0.04)
    rounded = {k: np.round(np.floor(t.magnitude * 30) / 30, 3) * pq.s for k, t in spikes.items()}
    assert detect(rounded, alpha=None).settings["bin_size"] == 1 / 30
