import numpy as np
import pytest
import quantities as pq
import scipy.io

import asset
from asset.spikes.binning import bin_spikes

IDS, TIMES = np.array([1.0, 2, 1]), np.array([0.5, 0.25, 0.75])
TABLE = np.column_stack([IDS, TIMES])
CLEAN = {1: [0.5, 0.75], 2: [0.25]}
CELLS = np.array([np.array([0.5, 0.75]), np.array([0.25])], object)


@pytest.mark.parametrize(
    "array",
    [
        TABLE,
        TABLE[:, ::-1],
        TABLE.T,
        TABLE.astype("f4"),
        np.rec.fromarrays([TIMES, IDS], names="t,id"),
    ],
)
def test_npy(array, tmp_path, as_lists, refusal):
    np.save(tmp_path / "a.npy", array)
    assert as_lists(asset.read_spikes(tmp_path / "a.npy", time_unit="s")) == CLEAN
    assert "time_unit=" in refusal(tmp_path / "a.npy")


def test_npz(tmp_path, as_lists):
    np.savez(tmp_path / "a.npz", senders=IDS, times_ms=TIMES * 1000, positions=np.ones((9, 2)))
    assert as_lists(asset.read_spikes(tmp_path / "a.npz")) == CLEAN


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"spks": TABLE, "note": "rat 3", "fs": 1.0}, {}),
        ({"a": TABLE + 1, "b": TABLE}, {"variable": "b"}),
        ({"spike_times": TIMES, "unit_ids": IDS}, {}),
        ({"sp": {"st": TIMES, "clu": IDS, "amp": TIMES}}, {"time_column": "st"}),
        ({"trains": CELLS}, {}),
        ({"units": np.array([(train,) for train in CELLS], [("times", object)])}, {}),
    ],
)
def test_mat(variables, options, tmp_path, as_lists):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert as_lists(asset.read_spikes(tmp_path / "a.mat", time_unit="s", **options)) == CLEAN


@pytest.mark.parametrize(
    ("units", "options"),
    [
        ({"times": CELLS, "cluID": [9, 4]}, {}),
        ({"times": CELLS, "ts": CELLS * 100, "cluID": [1, 2], "UID": [9, 4]}, {}),
        ({"times": CELLS, "cluID": [9, 4], "UID": [1, 2]}, {"id_column": "cluID"}),
        (np.array([*zip(CELLS, [9, 4], strict=True)], [("times", "O"), ("id", "O")]), {}),
    ],
)
def test_cells_keep_the_ids_beside_them(units, options, tmp_path, as_lists):
    scipy.io.savemat(tmp_path / "a.mat", {"units": units})
    recording = asset.read_spikes(tmp_path / "a.mat", time_unit="s", **options)
    assert as_lists(recording) == {9: [0.5, 0.75], 4: [0.25]}


@pytest.mark.parametrize(("name", "step"), [("time_ms", 0.1), ("time_s", 1e-4)])
def test_float32_times_on_bin_edges_stay_on_them(name, step, tmp_path):
    ticks = np.tile(np.arange(500), 2)
    columns = [np.repeat([0, 1], 500), 0 * ticks, (ticks * step).astype("f4")]
    np.save(tmp_path / "a.npy", np.rec.fromarrays(columns, names=["trial", "unit", name]))
    binned = bin_spikes(asset.read_spikes(tmp_path / "a.npy"), 0.1 * pq.ms)
    assert binned.raster.population().tolist() == [1] * 1000


def test_mat_version_7_3(tmp_path, as_lists):
    h5py = pytest.importorskip("h5py")
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["spks"] = TABLE.T
        trains = [file.create_dataset(f"#refs#/{n}", data=t[None]) for n, t in enumerate(CELLS)]
        file["trains"] = np.array([[train.ref] for train in trains], h5py.ref_dtype)
        for node in [file["spks"], *trains]:
            node.attrs["MATLAB_class"] = np.bytes_("double")
        file["trains"].attrs["MATLAB_class"] = np.bytes_("cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for variable in ("spks", "trains"):
        assert as_lists(asset.read_spikes(path, time_unit="s", variable=variable)) == CLEAN


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (CELLS, "pickled"),
        (TIMES, "shape (3,)"),
        (np.array([[1, 500], [2, 250], [1, 750]]), "time_column="),
        (np.array([[1, 0.5], [2, np.nan], [1, 2]]), "spike 2 is nan"),
        (np.array([[1, 0.5], [np.nan, 1], [1, 2]]), "row 2 has 'nan'"),
    ],
)
def test_refusals(array, cause, tmp_path, refusal):
    np.save(tmp_path / "a.npy", array)
    assert cause in refusal(tmp_path / "a.npy", time_unit="s")


def test_two_tables_need_a_choice(tmp_path, refusal):
    scipy.io.savemat(tmp_path / "a.mat", {"a": TABLE, "b": TABLE})
    assert "'a', 'b' with variable=" in refusal(tmp_path / "a.mat", time_unit="s")


@pytest.mark.parametrize("name", ["a.mat", "a.npy", "a.npz"])
def test_every_truncation_is_refused(name, tmp_path, refusal):
    scipy.io.savemat(tmp_path / "a.mat", {"spks": TABLE})
    np.save(tmp_path / "a.npy", TABLE)
    np.savez(tmp_path / "a.npz", TABLE)
    whole = (tmp_path / name).read_bytes()
    for length in range(0, len(whole), 7):
        (tmp_path / name).write_bytes(whole[:length])
        assert refusal(tmp_path / name, time_unit="s")


def test_aplysia(data_folder):
    recording = asset.read_spikes(data_folder / "aplysia" / "Jan1312da04spks.mat", time_unit="s")
    assert (len(recording), sum(map(len, recording.values()))) == (102, 12503)
    assert recording.t_stop.item() == 80
