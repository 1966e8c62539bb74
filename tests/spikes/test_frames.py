import numpy as np
import pytest
import quantities as pq
import scipy.sparse

import asset
from asset import Recording
from asset.spikes.binning import bin_spikes
from asset.spikes.frames import without_scan_order
from asset.spikes.grid import bin_by_default


def raster(share, n_frames=3000, n_cells=30):
    active = np.random.default_rng(0).random((n_cells, n_frames)) < share
    active[0, 0] = True
    return active


def assert_bins_are_frames(binned, cells, frames):
    found = sorted(zip(binned.raster.neurons.tolist(), binned.raster.bins().tolist(), strict=True))
    assert [(binned.ids[cell], frame) for cell, frame in found] == sorted(
        zip(cells, frames, strict=True)
    )


@pytest.mark.parametrize("share", [0.0006, 0.01, 0.3])
@pytest.mark.parametrize("rate", [30, 15.49, 7.8125, 29.98765432])
@pytest.mark.parametrize("decimals", [3, 4, 6, 8, 16, "float32"])
def test_frames_stay_frames(decimals, rate, share):
    cells, frames = np.nonzero(raster(share))
    times = (
        (frames / rate).astype("f4") if decimals == "float32" else (frames / rate).round(decimals)
    )
    spikes = pq.Quantity(times, "s"), cells
    assert_bins_are_frames(bin_spikes(spikes, pq.s / rate), cells, frames)
    assert_bins_are_frames(bin_by_default(spikes, True), cells, frames)
    searched = without_scan_order(bin_by_default(spikes, False), True)[0]
    assert searched.bin_size == pytest.approx(1 / rate, rel=1e-5)
    assert_bins_are_frames(searched, cells, frames)


def test_hundredths_of_a_second_are_not_the_frames():
    cells, frames = np.nonzero(raster(0.05))
    assert_bins_are_frames(
        bin_by_default(((frames / 30).round(2) * pq.s, cells), True), cells, frames
    )


def test_frames_from_a_late_start_and_trials_with_phases_of_their_own():
    cells, frames = np.nonzero(raster(0.05))
    spikes = (3600.0123 + frames / 30).round(3) * pq.s, cells
    assert_bins_are_frames(bin_spikes(spikes, pq.s / 30, t_start=3600.0123 * pq.s), cells, frames)
    phases = np.random.default_rng(1).uniform(0, 1 / 30, 50)
    trials = [
        Recording.from_arrays((phase + frames[part] % 60 / 30).round(3) * pq.s, cells[part])
        for number, phase in enumerate(phases)
        for part in [frames // 60 == number]
    ]
    assert np.count_nonzero(bin_by_default(trials, True).raster.population()) == len(set(frames))


@pytest.mark.parametrize("step", [1 / 30_000, 1e-3])
@pytest.mark.parametrize("n_spikes", [5, 40, 5000])
def test_sampled_spikes_are_no_frames_and_stay_as_given(n_spikes, step):
    for seed in range(20):
        times = np.sort(np.random.default_rng(seed).integers(0, 600 / step, n_spikes)) * step
        binned = bin_by_default([times * pq.s], True)
        assert (binned.frame, binned.bin_size) == (0, 0.005)
        np.testing.assert_array_equal(binned.listed.times, times)


def test_spikes_that_follow_a_beat_keep_their_jitter():
    rng = np.random.default_rng(0)
    times = np.flatnonzero(rng.random(2000) < 0.2) / 40
    times += rng.uniform(0, 0.002, len(times))
    np.testing.assert_array_equal(bin_by_default([times * pq.s], True).listed.times, times)


def test_a_frame_that_a_trial_cuts_short_keeps_its_spikes():
    cells, frames = np.nonzero(raster(0.3, 300))
    binned = bin_by_default((frames / 30 * pq.s, cells), False, trials=[[0, 4.99]] * pq.s)
    assert len(without_scan_order(binned, True)[0].raster.neurons) == np.count_nonzero(frames < 150)


def test_the_songbird_is_searched_alike_however_it_was_rounded(data_folder):
    ids, times = np.loadtxt(data_folder / "songbird" / "songbird_spikes.txt").T
    expected = without_scan_order(bin_by_default((times * pq.s, ids), False), True)
    for decimals in range(3, 9):
        found = without_scan_order(bin_by_default((times.round(decimals) * pq.s, ids), False), True)
        np.testing.assert_array_equal(found[0].raster.indptr, expected[0].raster.indptr)
        np.testing.assert_allclose(found[1].times, expected[1].times, atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array, scipy.sparse.coo_matrix])
def test_a_matrix_with_its_frame_rate(form):
    active = raster(0.002, 400)
    recording = Recording.from_frames(form(active), 30 * pq.Hz, t_start=7.01 * pq.s)
    binned = bin_by_default(recording, True)
    assert (binned.bin_size, binned.raster.n_bins) == (pytest.approx(1 / 30), 400)
    assert_bins_are_frames(binned, *np.nonzero(active))
    turned = Recording.from_frames(form(active.T), 30, ids=range(30), t_start=7.01 * pq.s)
    assert turned == recording
    with pytest.raises(TypeError, match="from_frames"):
        asset.detect(form(active))


def test_counts_thresholds_and_missing_frames():
    def times(matrix, **options):
        recording = Recording.from_frames(matrix, 1, units_in="rows", **options)
        return [each.magnitude.tolist() for each in recording.values()], recording

    assert times([[0, 2, 1]])[0] == [[1, 1, 2]]
    assert times([[0.2, 0.6], [0.6, 0.9]], threshold=[0.5, 0.8])[0] == [[1], [1]]
    recording = times([[1, np.nan, 0, 1], [0, np.nan, 1, 0]])[1]
    assert recording.trials.magnitude.tolist() == [[0, 1], [2, 4]]
    masked = np.ma.masked_equal([[1, 7, 0, 1], [0, 7, 1, 0]], 7)
    assert times(masked)[1] == times(list(masked))[1] == recording


@pytest.mark.parametrize(
    ("matrix", "options", "cause"),
    [
        (np.zeros((30, 40)), {}, "units_in="),
        (np.zeros((400, 3)), {}, "units_in="),
        (np.full((2, 40), 0.5), {}, "threshold="),
        (np.full((2, 40), 812), {}, "threshold="),
        (np.zeros((2, 40)), {"threshold": [1, 2, 3]}, "each of the 2"),
        (np.zeros((2, 40)), {"ids": "abc"}, "3 ids for 2"),
        (np.zeros((2, 40)), {"ids": "aa"}, "same id"),
        (np.zeros((2, 40)), {"frame_rate": None}, "frame_rate"),
        (np.zeros(40), {}, "shape"),
    ],
)
def test_what_is_not_plain_is_asked_about(matrix, options, cause):
    with pytest.raises(ValueError, match=cause):
        Recording.from_frames(matrix, **{"frame_rate": 30} | options)


def test_a_tsdframe_with_a_pause_and_rounded_times():
    nap = pytest.importorskip("pynapple")
    active, stamps = (
        raster(0.05, 600),
        (np.arange(600) / 30 + (np.arange(600) >= 300) * 7.01).round(4),
    )
    frames = nap.TsdFrame(stamps, active.T.astype(float), columns=[f"c{k}" for k in range(30)])
    binned = without_scan_order(bin_by_default(frames, False), True)[0]
    assert binned.raster.trial_edges.tolist() == [0, 300, 600]
    assert binned.ids[:2] == ["c0", "c1"]
    np.testing.assert_array_equal(binned.raster.population(), active.sum(axis=0))
    with pytest.raises(ValueError, match="threshold="):
        bin_by_default(frames * 0.7, False)
    assert Recording.from_frames(frames * 0.7, threshold=0.5) == Recording.from_frames(frames)


def scanned(pause=0.0, jitter=0.0, own_jitter=0.0, rate=30, share=0.01, seed=0):
    """Cells that fire together now and then, with each spike's frame in order of time."""
    rng = np.random.default_rng(seed)
    active = rng.random((40, 6000)) < share
    active[:, rng.integers(0, 6000, 60)] |= rng.random((40, 60)) < 0.7
    clock = 1 + np.arange(6000) / rate + np.repeat(np.cumsum(pause * rng.uniform(1, 2, 20)), 300)
    clock += rng.normal(0, jitter, 6000)
    cells, frames = np.nonzero(active)
    times = clock[frames] + rng.permutation(40)[cells] / 42 / rate
    times += rng.normal(0, own_jitter, len(times))
    return (times * pq.s, cells), frames[np.lexsort((cells, times))]


@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize(
    "clock",
    [
        {},
        {"pause": 1.0},
        {"pause": 0.02},
        {"jitter": 0.002},
        {"own_jitter": 0.002},
        {"pause": 5.0, "jitter": 0.002},
        {"pause": 1.0, "jitter": 0.002, "rate": 7.5},
    ],
    ids=str,
)
def test_a_scan_gives_one_time_to_each_frame_whatever_its_clock_does(clock, share):
    spikes, frames = scanned(**clock, share=share)
    binned = bin_by_default(spikes, False)
    _, found, frame = without_scan_order(binned, True)
    assert frame == pytest.approx(1 / clock.get("rate", 30), rel=0.01)
    assert (np.diff(found.times) >= 0).all()
    assert np.abs(found.times - binned.end_to_end().times).max() < 1.2 * frame
    # Where jitter mixes the spikes of two frames, they trade places.
    np.testing.assert_array_equal(np.diff(found.times) > 0, np.diff(np.sort(frames)) > 0)


@pytest.mark.parametrize("kind", ["jitter", "own_jitter"])
@pytest.mark.parametrize(("jitter", "rate"), [(0.004, 15), (0.004, 30), (0.002, 60)])
def test_frames_show_through_a_jitter_of_an_eighth_of_them(kind, jitter, rate):
    for seed in range(4):
        spikes, _ = scanned(pause=1.0, rate=rate, seed=seed, **{kind: jitter})
        frame = without_scan_order(bin_by_default(spikes, False), True)[2]
        assert frame == pytest.approx(1 / rate, rel=0.01)


@pytest.mark.parametrize("kind", ["poisson", "fast_rhythm", "phase_locked", "rhythm_bursts"])
def test_rhythms_are_no_frames(kind):
    spikes = asset.simulate.background(kind, 40, 3 * pq.Hz, 60 * pq.s, rng=0)
    assert without_scan_order(bin_by_default(spikes, False), True)[2] == 0


def test_a_response_to_a_steady_stimulus_is_no_scan():
    rng = np.random.default_rng(0)
    trains = [
        np.append(np.flatnonzero(rng.random(400) < 0.5) / 4 + cell / 200, rng.uniform(0, 100, 10))
        for cell in range(20)
    ]
    binned = bin_by_default([np.sort(train) * pq.s for train in trains], False)
    assert without_scan_order(binned, True)[2] == 0
