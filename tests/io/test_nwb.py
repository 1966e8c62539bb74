import datetime

import numpy as np
import pytest

import asset

pynwb = pytest.importorskip("pynwb")

TRAINS = {11: [0.5, 2.5], 4: [], 20: [1.25]}


@pytest.fixture
def write(tmp_path):
    def written(trains=TRAINS, trials=(), invalid=(), **columns):
        file = pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
        for name in columns.keys() - {"obs_intervals"}:
            file.add_unit_column(name, name)
        for row, (unit, times) in enumerate(trains.items()):
            file.add_unit(id=unit, spike_times=times, **{k: v[row] for k, v in columns.items()})
        for start, stop in trials:
            file.add_trial(float(start), float(stop))
        for start, stop in invalid:
            file.add_invalid_time_interval(float(start), float(stop))
        with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
            io.write(file)
        return tmp_path / "a.nwb"

    return written


def test_units_and_trials(write, as_lists, refusal):
    path = write(trials=[(0, 1), (2, 3)], quality=["good", "noise", "mua"], tag=["a", "b", "c"])
    recording = asset.read_spikes(path, include_noise=True)
    assert as_lists(recording) == TRAINS
    assert recording.trials.magnitude.tolist() == [[0, 1], [2, 3]]
    recording = asset.read_spikes(path, trials=False, id_column="tag")
    assert (list(recording), recording.trials) == (["a", "c"], None)
    assert "are in s" in refusal(path, time_unit="ms")
    assert "'trials'" in refusal(path, trials="laps")
    path.write_bytes(path.read_bytes()[:50_000])
    assert "cannot be read as NWB" in refusal(path)


def test_only_time_in_which_every_unit_was_observed_counts(write):
    path = write(obs_intervals=[[[0.0, 4.0]], [[0.0, 1.0], [2.0, 3.0]], [[0.25, 4.0]]])
    with pytest.warns(UserWarning, match="1.75 s of 4 s"):
        assert asset.read_spikes(path).trials.magnitude.tolist() == [[0.25, 1], [2, 3]]
    recording = asset.read_spikes(path, units=[11])
    assert (recording.t_start.item(), recording.t_stop.item(), recording.trials) == (0, 4, None)


def test_invalid_times_are_left_out(write):
    path = write(trials=[(0, 1), (1, 2), (2, 3)], invalid=[(0.75, 2)])
    with pytest.warns(UserWarning, match="leaves 2"):
        assert asset.read_spikes(path).trials.magnitude.tolist() == [[0, 0.75], [2, 3]]
    np.testing.assert_allclose(
        asset.read_spikes(path, trials=False).trials.magnitude, [[0, 0.75], [2, 2.5]]
    )


@pytest.mark.parametrize("start", [-0.5, 5000.0])
def test_invalid_times_keep_the_span_of_the_spikes(start, write):
    trains = {1: [start, start + 2.0]}
    recording = asset.read_spikes(write(trains, invalid=[(start + 1, start + 1.5)]))
    np.testing.assert_allclose(recording.trials.magnitude - start, [[0, 1], [1.5, 2]], atol=1e-5)
    beside = asset.read_spikes(write(trains, invalid=[(start + 5, start + 6)]))
    assert beside == asset.read_spikes(write(trains))


def test_a_file_without_units(write, refusal):
    assert "no units table" in refusal(write({}))


def test_macaque(data_folder):
    recording = asset.read_spikes(next((data_folder / "mc_maze").glob("*.nwb")))
    assert (len(recording), min(recording), max(recording)) == (107, 1011, 2861)
    assert sum(map(len, recording.values())) == 32897
    np.testing.assert_allclose(np.diff(recording.trials.magnitude), np.full((100, 1), 0.7))
