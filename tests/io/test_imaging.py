"""What suite2p, CaImAn, Minian and Inscopix save, and NWB's regions of interest."""

import datetime

import numpy as np
import pytest
import scipy.io

import asset
from tests.io.movie import ACTIVE, AMPLITUDES, CLOCK, N_FRAMES, NAMES, OPTIONS, RATE, seen, truth

IS_CELL = np.array([0, 1, 1, 1, 0, 1])
CELLS = truth([1, 2, 3, 5], ACTIVE[IS_CELL > 0])


def verdicts(is_cell):
    return np.column_stack([is_cell, np.full(len(is_cell), 0.5)])


def write_plane(folder, activity=AMPLITUDES, is_cell=IS_CELL):
    folder.mkdir(parents=True, exist_ok=True)
    if activity is not None:
        np.save(folder / "spks.npy", activity.astype("f4"))
    np.save(folder / "iscell.npy", verdicts(is_cell))
    np.save(folder / "ops.npy", {"fs": RATE})
    return folder


def test_suite2p(tmp_path, refusal):
    plane = write_plane(tmp_path / "suite2p" / "plane0")
    assert "sampling_rate=" in refusal(tmp_path)
    assert "threshold=" in refusal(tmp_path, sampling_rate=RATE)
    assert seen(asset.read_spikes(plane / "spks.npy", **OPTIONS)) == CELLS
    assert seen(asset.read_spikes(tmp_path, include_noise=True, **OPTIONS)) == truth()
    write_plane(tmp_path / "suite2p" / "plane1", AMPLITUDES[:, :-1])
    recording = asset.read_spikes(tmp_path, **OPTIONS)
    assert list(recording)[3:5] == ["plane0/5", "plane1/1"]
    assert recording.t_stop.item() == pytest.approx((N_FRAMES - 1) / RATE)


@pytest.mark.parametrize("has_activity", [True, False])
def test_suite2ps_planes_and_their_combined_view(has_activity, tmp_path, refusal):
    def events(path, **options):
        return list(seen(asset.read_spikes(path, **OPTIONS, **options)).values())

    early = write_plane(tmp_path / "plane2", AMPLITUDES[:4], IS_CELL[:4])
    write_plane(tmp_path / "plane10", AMPLITUDES[4:], IS_CELL[4:])
    activity = AMPLITUDES if has_activity else None
    combined = write_plane(tmp_path / "combined", activity)
    assert events(tmp_path) == events(combined) == list(CELLS.values())
    write_plane(combined, activity, [1, 1, 0, 0, 0, 1])
    for path in (tmp_path, combined, early):
        assert "iscell differs between 'combined', 'planes'" in refusal(path, **OPTIONS)
    assert events(tmp_path, variable="planes") == list(CELLS.values())
    assert events(tmp_path, variable="combined") == [truth()[cell] for cell in (0, 1, 5)]
    assert events(early, variable="combined") == [truth()[cell] for cell in (0, 1)]


def test_suite2ps_matlab_file(tmp_path, refusal):
    content = {
        "spks": AMPLITUDES,
        "F": AMPLITUDES,
        "iscell": verdicts(IS_CELL),
        "ops": {"fs": RATE},
    }
    scipy.io.savemat(path := tmp_path / "Fall.mat", content)
    assert seen(asset.read_spikes(path, threshold=1.5)) == CELLS
    write_plane(tmp_path)
    assert seen(asset.read_spikes(path, threshold=1.5)) == CELLS
    write_plane(tmp_path, is_cell=[0, 1, 0, 0, 0, 0])
    assert "'Fall.mat', 'iscell.npy'" in refusal(path, threshold=1.5)
    assert list(asset.read_spikes(path, threshold=1.5, variable="iscell.npy")) == [1]
    assert seen(asset.read_spikes(path, threshold=1.5, variable="Fall.mat")) == CELLS


@pytest.fixture
def caiman(tmp_path):
    h5py = pytest.importorskip("h5py")

    def saved(**estimates):
        defaults = {"S": AMPLITUDES, "C": AMPLITUDES + 1, "F_dff": None, "idx_components": None}
        with h5py.File(tmp_path / "a.hdf5", "w") as file:
            file["params/data/fr"] = RATE
            for name, value in (defaults | estimates).items():
                file[f"estimates/{name}"] = "NoneType" if value is None else value
        return tmp_path / "a.hdf5"

    return saved


def test_caiman(caiman, refusal):
    assert seen(asset.read_spikes(caiman(), threshold=1.5)) == truth()
    assert "give threshold=" in refusal(caiman())
    assert seen(asset.read_spikes(caiman(idx_components=[1, 2, 3, 5]), threshold=1.5)) == CELLS
    curated = caiman(idx_components=[0, 1, 2], accepted_list=[3.0, 5.0], rejected_list=[0])
    assert seen(asset.read_spikes(curated, threshold=1.5)) == CELLS
    assert "other components" in refusal(caiman(idx_components=[6]), threshold=1.5)
    path = caiman(S=None)
    assert "variable='C'" in refusal(path, threshold=1.5)
    assert seen(asset.read_spikes(path, variable="C", threshold=2.5)) == truth()
    path.write_bytes(path.read_bytes()[:3000])
    assert "cut short" in refusal(path, threshold=1.5)


@pytest.fixture
def minian(tmp_path):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("zarr")

    def saved(folder="minian", step=1, **more):
        coords = {"unit_id": [2, 3, 5, 8, 13, 21], "frame": step * np.arange(N_FRAMES), **more}
        array = xarray.DataArray(AMPLITUDES, coords, ("unit_id", "frame"), "S")
        array.to_dataset().to_zarr(tmp_path / folder / "S.zarr", mode="w", zarr_format=2)
        return tmp_path / folder

    return saved


def test_minian(minian, tmp_path, refusal, monkeypatch):
    folder, expected = minian(animal="m1"), truth([2, 3, 5, 8, 13, 21])
    minian("minian_intermediate", step=3)
    assert "sampling_rate=" in refusal(folder, threshold=1.5)
    monkeypatch.chdir(folder)
    for path in (tmp_path, folder, folder / "S.zarr", "."):
        assert seen(asset.read_spikes(path, **OPTIONS)) == expected
    thinned = asset.read_spikes(minian(step=2), sampling_rate=2 * RATE, threshold=1.5)
    assert (seen(thinned), thinned.trials) == (expected, None)


def test_minians_curator_discards_and_merges(minian):
    folder = minian(unit_labels=("unit_id", [-1, 3, 3, 8, -1, 21]))
    expected = truth([3, 8, 21], [ACTIVE[1] | ACTIVE[2], ACTIVE[3], ACTIVE[5]])
    assert seen(asset.read_spikes(folder, **OPTIONS)) == expected
    assert list(asset.read_spikes(folder, labels="rejected", **OPTIONS)) == [2, 13]


def test_inscopix(tmp_path, refusal):
    pytest.importorskip("pandas")

    def saved(*rows):
        path.write_text("".join(", ".join(map(str, row)) + "\n" for row in rows))
        return path

    path, values = tmp_path / "a.csv", np.column_stack([CLOCK, AMPLITUDES.T])
    statuses = ["rejected", "accepted", "undecided", "accepted", "rejected", "accepted"]
    saved([" ", *NAMES], ["Time(s)/Cell Status", *statuses], *values)
    assert "give threshold=" in refusal(path)
    kept = [name for name, is_cell in zip(NAMES, IS_CELL, strict=True) if is_cell]
    assert seen(asset.read_spikes(path, threshold=1.5)) == truth(kept, ACTIVE[IS_CELL > 0])
    assert list(asset.read_spikes(path, threshold=1.5, labels="accepted")) == ["cb", "cd", "cf"]
    assert seen(asset.read_spikes(saved(["Time (s)", *NAMES], *values), threshold=1.5)) == truth(
        NAMES
    )
    events = [(CLOCK[k], NAMES[n], AMPLITUDES[n, k]) for n, k in np.argwhere(ACTIVE)]
    assert seen(asset.read_spikes(saved(["Time (s)", "Cell Name", "Value"], *events))) == truth(
        NAMES
    )
    assert "export its traces" in refusal(path.rename(tmp_path / "a.isxd"))


@pytest.fixture
def nwb(tmp_path):
    pynwb = pytest.importorskip("pynwb")

    def saved(series, trials=(), **columns):
        """``series`` leads from "container/name" to its regions and further arguments."""
        file = pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
        plane = file.create_imaging_plane(
            name="plane",
            optical_channel=pynwb.ophys.OpticalChannel(
                name="green", description="test", emission_lambda=510.0
            ),
            description="test",
            device=file.create_device(name="scope"),
            excitation_lambda=920.0,
            indicator="test",
            location="test",
        )
        module = file.create_processing_module("ophys", "test")
        module.add(segmentation := pynwb.ophys.ImageSegmentation())
        table = segmentation.create_plane_segmentation("test", plane, "regions")
        for cell in range(6):
            table.add_roi(pixel_mask=[(cell, 0, 1.0)])
        for name, values in columns.items():
            table.add_column(name, name, values)
        for path, (rows, more) in series.items():
            container, name = path.split("/")
            if container not in module.data_interfaces:
                module.add(pynwb.ophys.Fluorescence(name=container))
            rois = table.create_roi_table_region("test", region=rows)
            arguments = {"data": AMPLITUDES[rows].T, "unit": "a.u."} | (
                more or {"rate": float(RATE)}
            )
            module[container].create_roi_response_series(name=name, rois=rois, **arguments)
        for start, stop in trials:
            file.add_trial(start, stop)
        with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as io:
            io.write(file)
        return tmp_path / "a.nwb"

    return saved


def test_nwb_as_suite2p_writes_it(nwb, refusal):
    other = {"data": np.zeros((N_FRAMES, 6)), "rate": float(RATE)}
    series = {
        "Neuropil/plane0": (list(range(6)), other),
        "Deconvolved/plane0": ([0, 1, 2], None),
        "Deconvolved/plane1": ([3, 4, 5], None),
    }
    path = nwb(series, [(0.0, 4.0), (5.0, 9.0)], iscell=verdicts(IS_CELL))
    message = refusal(path)
    assert "give threshold=" in message and "cut short" not in message
    recording = asset.read_spikes(path, threshold=1.5)
    assert list(recording) == ["plane0/1", "plane0/2", "plane1/3", "plane1/5"]
    assert list(seen(recording).values()) == list(CELLS.values())
    assert recording.trials.magnitude.tolist() == [[0, 4], [5, 9]]


def test_nwb_as_caiman_writes_it(nwb, refusal):
    scaled = {"data": 4 * AMPLITUDES.T, "conversion": 0.25, "timestamps": CLOCK}
    series = {"F/cells": (list(range(6)), scaled), "F/background": ([0], None)}
    flags = {"keep": np.arange(6) < 4, "accepted": np.arange(6) == 5, "rejected": np.arange(6) == 0}
    path = nwb(series, **flags)
    assert "'ophys/F/cells'" in refusal(path, threshold=1.5)
    assert seen(asset.read_spikes(path, threshold=1.5, variable="ophys/F/cells")) == CELLS
