"""A column for each unit, and matrices of neurons by frames."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import asset

pd = pytest.importorskip("pandas")

TRAINS = [[0.5, 1.25, 2.0, 3.5], [0.25], [0.75, 1.5]]
ACTIVE = np.random.default_rng(0).random((8, 200)) < 0.1
AMPLITUDES = np.where(ACTIVE, 2.5, np.random.default_rng(1).random(ACTIVE.shape))


def padded(fill=np.nan):
    return np.array([train + [fill] * (4 - len(train)) for train in TRAINS])


def events(recording):
    return [np.rint(times.magnitude * 20).astype(int).tolist() for times in recording.values()]


EVENTS = [np.flatnonzero(row).tolist() for row in ACTIVE]


@pytest.mark.parametrize("names", [["a", "b", "sig003a"], [7, 12, 3], [0, 1, 2]])
@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"na_rep": "NA"}, {"index": True}]
)
def test_a_column_of_times_for_each_unit(names, style, tmp_path, as_lists):
    pd.DataFrame(padded().T, columns=names).to_csv(tmp_path / "a.csv", **{"index": False} | style)
    recording = asset.read_spikes(tmp_path / "a.csv", time_unit="s")
    assert as_lists(recording) == dict(zip(names, TRAINS, strict=True))


def test_columns_that_could_be_something_else_are_asked_about(tmp_path, refusal, as_lists):
    (path := tmp_path / "a.csv").write_text("a (ms),b (ms)\n250,500\n750,1000\n")
    assert "units_in=" in refusal(path)
    assert as_lists(asset.read_spikes(path, units_in="columns")) == {
        "a": [0.25, 0.75],
        "b": [0.5, 1],
    }
    path.write_text("a,b,silent\nms,ms,ms\n250,500,\n750,,\n")
    assert as_lists(asset.read_spikes(path)) == {"a": [0.25, 0.75], "b": [0.5], "silent": []}
    path.write_text("a,b\n-,-\n0.25,0.5\n0.75,\n")
    assert list(asset.read_spikes(path, time_unit="s")) == ["a", "b"]
    path.write_text("a b c\n0.1 0.2 0.3\n0.4     0.5\n")
    assert "which of its cells are empty" in refusal(path, time_unit="s")
    path.write_text("3,7,12\n1500,250,800\n1800,900,\n")
    assert "header=True" in refusal(path, time_unit="ms")
    assert list(asset.read_spikes(path, time_unit="ms", header=True)) == [3, 7, 12]
    assert as_lists(asset.read_spikes(path, time_unit="ms", header=False))[2] == [0.012, 0.8]
    path.write_text("a b c\n0.1 0.2 0.3\n0.4 nan 0.5\n")
    assert as_lists(asset.read_spikes(path, time_unit="s"))["b"] == [0.2]
    path.write_text("a,b\n0.5,0.2\n0.1,0.4\n")
    assert "rising" in refusal(path, time_unit="s", units_in="columns")


@pytest.mark.parametrize("fill", [np.nan, 0.0])
@pytest.mark.parametrize("turned", [False, True])
def test_padded_matrices_of_times(fill, turned, tmp_path, as_lists):
    scipy.io.savemat(tmp_path / "a.mat", {"st": padded(fill).T if turned else padded(fill)})
    assert as_lists(asset.read_spikes(tmp_path / "a.mat", time_unit="s")) == dict(
        enumerate(TRAINS, 1)
    )


@pytest.fixture(params=["npy", "mat", "sparse npz", "sparse mat"])
def save(request, tmp_path):
    def saved(matrix):
        path = tmp_path / f"a.{request.param[-3:]}"
        matrix = scipy.sparse.csc_array(matrix) if "sparse" in request.param else matrix
        if path.suffix == ".mat":
            scipy.io.savemat(path, {"S": matrix, "fps": 20})
        else:
            (np.save if path.suffix == ".npy" else scipy.sparse.save_npz)(path, matrix)
        return path

    return saved


@pytest.mark.parametrize("kind", [bool, float])
def test_neurons_by_frames(kind, save, refusal):
    path = save(ACTIVE.astype(kind))
    assert "sampling_rate=" in refusal(path)
    recording = asset.read_spikes(path, sampling_rate=20)
    assert (events(recording), recording.t_stop.item()) == (EVENTS, 10)
    assert min(recording) == (path.suffix == ".mat")


def test_axes_and_amplitudes_are_asked_about(save, refusal):
    assert "units_in=" in refusal(save(ACTIVE.T), sampling_rate=20)
    path = save(AMPLITUDES.T)
    assert "threshold=" in refusal(path, sampling_rate=20, units_in="columns")
    assert (
        events(asset.read_spikes(path, sampling_rate=20, units_in="columns", threshold=1)) == EVENTS
    )


def test_a_table_of_frames(tmp_path, refusal):
    table = pd.DataFrame(ACTIVE.T.astype(int)).add_prefix("C")
    table.to_csv(path := tmp_path / "a.csv")
    assert "sampling_rate=" in refusal(path)
    assert events(asset.read_spikes(path, sampling_rate=20)) == EVENTS
    table.assign(time_s=np.arange(200) / 20).to_csv(path, index=False)
    assert events(asset.read_spikes(path)) == EVENTS
    pd.DataFrame(AMPLITUDES.T).to_csv(path, index=False, header=False)
    assert (
        events(asset.read_spikes(path, sampling_rate=20, units_in="columns", threshold=1)) == EVENTS
    )


def test_text_with_a_row_of_frames_for_each_neuron(tmp_path, refusal):
    np.savetxt(path := tmp_path / "a.csv", ACTIVE, "%d", ",")
    assert events(asset.read_spikes(path, sampling_rate=20)) == EVENTS
    pd.DataFrame(ACTIVE.astype(int)).to_csv(path)
    assert "units_in=" in refusal(path, sampling_rate=20)
    assert events(asset.read_spikes(path, sampling_rate=20, units_in="rows")) == EVENTS
    path.write_text("0.1,0.4\n0.2,0.3\n")
    assert "save it in columns" in refusal(path, time_unit="s", units_in="rows")
