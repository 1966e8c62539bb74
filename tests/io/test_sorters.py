"""Klusters, ALF, SONATA, and what SpikeInterface and pynapple save."""

import pickle

import numpy as np
import pytest
import quantities as pq

import asset
from asset.spikes.binning import bin_spikes


@pytest.fixture
def no_unpickling(monkeypatch):
    """Call it once the files are written."""
    return lambda: monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))


def test_klusters(tmp_path, refusal, as_lists):
    (tmp_path / "rat.day1.res.2").write_text("1000\n2000\n3000\n4000\n5000\n")
    (path := tmp_path / "rat.day1.clu.2").write_text("4\n2\n0\n5\n1\n2\n")
    assert "sampling_rate=" in refusal(path)
    (tmp_path / "rat.day1.xml").write_text(
        "<parameters><acquisitionSystem><samplingRate>2000</samplingRate></acquisitionSystem>"
        "</parameters>"
    )
    assert as_lists(asset.read_spikes(path)) == {2: [0.5, 2.5], 5: [1.5]}
    assert list(asset.read_spikes(tmp_path / "rat.day1.res.2", include_noise=True)) == [0, 1, 2, 5]
    (tmp_path / "rat.day1.fet.10").write_text("2\n-7 500\n")
    (tmp_path / "rat.day1.clu.10").write_text("1\n2\n")
    assert as_lists(asset.read_spikes(tmp_path)) == {
        "2/2": [0.5, 2.5],
        "2/5": [1.5],
        "10/2": [0.25],
    }
    path.write_text("2\n0\n5\n1\n2\n")
    assert "5 spikes, but rat.day1.clu.2 has 4" in refusal(path)


def write_alf(folder, part="", clusters=(4, 0, 4), times=(0.25, 0.5, 0.75)):
    folder.mkdir(parents=True, exist_ok=True)
    if times:
        np.save(folder / f"spikes.times{part}.npy", times)
    np.save(folder / f"spikes.clusters{part}.npy", np.array(clusters, "u4"))
    return folder


def test_alf(tmp_path, refusal, as_lists):
    first = write_alf(tmp_path / "alf" / "probe00" / "pykilosort")
    for path in (tmp_path, first, first / "spikes.times.npy"):
        assert as_lists(asset.read_spikes(path)) == {0: [0.5], 4: [0.25, 0.75]}
    second = write_alf(tmp_path / "alf" / "probe01" / "pykilosort", ".7c3f")
    assert len(asset.read_spikes(second)) == 2
    assert "probe01" in refusal(tmp_path)
    (first / "spikes.clusters.npy").unlink()
    assert "0 files named spikes.clusters.npy" in refusal(first)


def test_alfs_newest_revision_of_each_file_counts(tmp_path, as_lists):
    first = write_alf(tmp_path / "alf" / "probe00" / "pykilosort")
    (first / "cluster_group.tsv").write_text("cluster_id\tgroup\n4\tnoise\n")
    older = write_alf(first / "#2021-05-06#", clusters=[1, 1, 2], times=[1.0, 1.5, 2.0])
    write_alf(first / "#2022-01-31#", clusters=[4, 5, 5], times=None)
    for path in (tmp_path, first):
        assert as_lists(asset.read_spikes(path)) == {4: [1], 5: [1.5, 2]}
    with pytest.warns(UserWarning, match="later revision '#2022-01-31#'"):
        assert list(asset.read_spikes(older)) == [1, 2]
    with pytest.warns(UserWarning, match="later revision"):
        assert list(asset.read_spikes(first / "spikes.times.npy")) == [0]


def test_alfs_probes_at_unequal_depths_are_asked_about(tmp_path, refusal):
    shallow = write_alf(tmp_path / "alf" / "probe00")
    write_alf(tmp_path / "alf" / "probe01" / "pykilosort" / "#2022-01-31#")
    assert all(name in refusal(tmp_path) for name in ("probe00", "probe01"))
    write_alf(shallow / "pykilosort", clusters=[7, 7, 7])
    assert "one of its own files" in refusal(shallow)
    assert list(asset.read_spikes(shallow / "spikes.times.npy")) == [0, 4]


def test_sonata(tmp_path, refusal, as_lists):
    h5py = pytest.importorskip("h5py")
    with h5py.File(path := tmp_path / "spikes.h5", "w") as file:
        file["spikes/v1/timestamps"], file["spikes/v1/node_ids"] = [250.0, 500], [3, 0]
        file["spikes/lgn/timestamps"], file["spikes/lgn/node_ids"] = [0.75], [0]
        file["spikes/lgn/timestamps"].attrs["units"] = "s"
    assert as_lists(asset.read_spikes(path)) == {"lgn/0": [0.75], "v1/0": [0.5], "v1/3": [0.25]}
    assert as_lists(asset.read_spikes(path, variable="v1")) == {0: [0.5], 3: [0.25]}
    assert "'lgn', 'v1'" in refusal(path, variable="v2")
    with h5py.File(path, "w") as file:
        file["spikes/timestamps"], file["spikes/gids"] = [250.0], [9]
    assert as_lists(asset.read_spikes(path)) == {9: [0.25]}


@pytest.mark.parametrize("n_segments", [1, 2])
@pytest.mark.parametrize("kind", ["numpy_folder", "zarr", "npz"])
def test_saved_by_spikeinterface(kind, n_segments, tmp_path, no_unpickling):
    core = pytest.importorskip("spikeinterface.core")
    frames = {"b": np.array([30, 450]), "a": np.array([149]), "c": np.array([], int)}
    sorting = core.NumpySorting.from_unit_dict([frames] * n_segments, 30_000)
    path = tmp_path / f"sorting.{kind}"
    if kind == "npz":
        core.NpzSortingExtractor.write_sorting(sorting, path)
    else:
        sorting.set_property("quality", ["good", "noise", "good"])
        sorting.save(folder=path, format=kind)
        if kind == "numpy_folder":
            np.save(path / "properties" / "notes.npy", np.array([{}, {}, {}]))
    no_unpickling()
    read, expected = (bin_spikes(each, 5 * pq.ms) for each in (asset.read_spikes(path), sorting))
    assert read.ids == expected.ids == (["b", "a", "c"] if kind == "npz" else ["b", "c"])
    for name in ("indptr", "neurons", "trial_edges"):
        np.testing.assert_array_equal(getattr(read.raster, name), getattr(expected.raster, name))


def test_the_sorting_of_an_analyzer(tmp_path):
    core = pytest.importorskip("spikeinterface.core")
    recording, sorting = core.generate_ground_truth_recording([1.0], num_units=3, seed=0)
    core.create_sorting_analyzer(
        sorting, recording, format="binary_folder", folder=tmp_path / "a", sparse=False
    )
    for unit, times in asset.read_spikes(tmp_path / "a").items():
        np.testing.assert_allclose(times.magnitude, sorting.get_unit_spike_train(unit) / 25_000)


def test_saved_by_pynapple(tmp_path, no_unpickling, as_lists, refusal):
    nap = pytest.importorskip("pynapple")
    epochs = nap.IntervalSet([0, 2], [1, 3])
    trains = {4: nap.Ts([0.25, 2.5]), 8: nap.Ts([0.5, 0.75]), 9: nap.Ts([])}
    nap.TsGroup(trains, epochs, metadata={"area": list("abc")}).save(tmp_path / "group.npz")
    nap.TsdFrame(np.arange(4) / 2, np.eye(4)[:, :2], columns=[7, 3]).save(tmp_path / "frames.npz")
    trains[4].save(tmp_path / "train.npz")
    no_unpickling()
    recording = asset.read_spikes(tmp_path / "group.npz")
    assert as_lists(recording) == {4: [0.25, 2.5], 8: [0.5, 0.75], 9: []}
    assert recording.observed.magnitude.tolist() == [[0, 1], [2, 3]]
    recording = asset.read_spikes(tmp_path / "frames.npz")
    assert (as_lists(recording), recording.t_stop.item()) == ({7: [0], 3: [0.5]}, 2)
    assert "a pynapple Ts," in refusal(tmp_path / "train.npz")


@pytest.mark.parametrize("form", [list, np.array])
def test_noise_in_pynapples_pickled_labels_is_not_read_in_silence(
    form, tmp_path, no_unpickling, refusal
):
    nap = pytest.importorskip("pynapple")
    trains = {4: nap.Ts([0.25, 2.5]), 8: nap.Ts([0.5, 0.75])}
    nap.TsGroup(trains, metadata={"label": form(["good", "Noise"])}).save(tmp_path / "a.npz")
    nap.TsGroup(trains, metadata={"noise_level": [0.5, 2.0]}).save(tmp_path / "b.npz")
    no_unpickling()
    assert "load it with pynapple" in refusal(tmp_path / "a.npz")
    assert list(asset.read_spikes(tmp_path / "a.npz", units=[4])) == [4]
    assert list(asset.read_spikes(tmp_path / "a.npz", include_noise=True)) == [4, 8]
    assert list(asset.read_spikes(tmp_path / "b.npz")) == [4, 8]
