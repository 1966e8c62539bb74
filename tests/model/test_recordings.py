"""Public recordings whose sequences are known."""

import numpy as np
import pytest
import quantities as pq

from benchmarks import recordings
from tests.planted import detect


def test_songbird(data_folder):
    ids, times = np.loadtxt(data_folder / "songbird" / "songbird_spikes.txt").T
    counts = []
    for seed in range(9):
        result = detect((times * pq.s, ids), rng=seed)
        assert result.settings["bin_size"] == pytest.approx(1 / 30)
        [motif] = result.motifs
        assert motif.pvalue <= 0.001
        counts.append(len(motif.onsets))
    # Two of its 19 songs are cut short, and some seeds lose them.
    assert np.median(counts) >= 18
    assert 17 <= min(counts) <= max(counts) <= 20
    shifts = np.random.default_rng(0).integers(30, 636, 100)[ids.astype(int)]
    assert not detect(((np.round(30 * times) + shifts) % 667 / 30 * pq.s, ids)).motifs


@pytest.mark.usefixtures("data_folder")
def test_each_direction_on_the_linear_track_is_a_motif():
    track = recordings.linear_track()
    # The search of all pairs of bins would take most of the time, and has no part in the laps.
    motifs = detect(track.spikes, max_lag=1 * pq.s).motifs
    shares = [[recordings.laps_of(m, laps) / len(laps) for laps in track.laps] for m in motifs]
    (stray, left), (right, other_stray) = sorted(shares)
    assert min(left, right) >= 0.6
    assert max(stray, other_stray) <= 0.1
