"""Cells, structs and tables, in the old format and in version 7.3."""

import subprocess
import sys

import numpy as np
import pytest
import quantities as pq

import asset
from asset.io.matlab import import_matio
from asset.spikes.binning import bin_spikes

pytest.importorskip("pandas")
matio = import_matio()

NONE = np.empty((0, 0))


def cell(*items):
    arrays = (np.array([i]) if isinstance(i, str) else np.atleast_2d(i) for i in items)
    return np.fromiter(arrays, object).reshape(1, -1)


def struct(**fields):
    """One element for each item of the fields."""
    columns = {name: cell(*items) for name, items in fields.items()}
    array = np.empty(next(iter(columns.values())).shape, [(name, object) for name in columns])
    for name, column in columns.items():
        array[name] = column
    return array


@pytest.fixture(params=["v7", "v7.3"])
def save(request, tmp_path):
    def saved(name="a.mat", **variables):
        matio.save_to_mat(str(tmp_path / name), variables, version=request.param)
        return tmp_path / name

    return saved


def test_struct_arrays_keep_names_and_labels(save, as_lists):
    units = struct(
        spike_times=[[0.5, 0.75], [0.25], [1.0], NONE],
        name=["t1a", "t1b", "t2a", "t3a"],
        quality=["good", "mua", "noise", "good"],
        waveform=[[1.0, 2, 3]] * 4,
    )
    recording = asset.read_spikes(save(units=units), time_unit="s")
    assert as_lists(recording) == {"t1a": [0.5, 0.75], "t1b": [0.25], "t3a": []}


def test_an_element_for_each_unit_and_trial(save, refusal):
    fields = {"times": [[0.1, 0.5], [0.2], [0.3], [0.4, 0.6]], "unit": [7.0, 9, 7, 9]}
    recording = asset.read_spikes(save(s=struct(**fields, trial=[2.0, 2, 5, 5])), time_unit="s")
    assert (list(recording), recording.trial_ids) == ([7, 9], [2, 5])
    path = save(s=struct(**fields, x=[2.0, 2, 5, 5]))
    assert "the same 'unit'" in refusal(path, time_unit="s")
    assert asset.read_spikes(path, time_unit="s", trials="x") == recording
    assert list(asset.read_spikes(path, time_unit="s", id_column=["x", "unit"]))[:2] == [
        "2/7",
        "2/9",
    ]
    assert list(asset.read_spikes(path, time_unit="s", ignore_columns="unit")) == [1, 2, 3, 4]


def test_signals_beside_a_table_are_passed_over_but_a_raster_is_not(save, refusal):
    table, signals = (
        np.array([[1, 0.5], [2, 0.25]]),
        np.random.default_rng(0).normal(size=(70, 300)),
    )
    assert len(asset.read_spikes(save(spks=table, lfp=signals), time_unit="s")) == 2
    assert "variable=" in refusal(save(spks=table, raster=signals > 1), time_unit="s")


def test_cellexplorer_is_in_seconds(save, as_lists):
    spikes = {
        "ts": cell([100.0, 150], [50.0]),
        "times": cell([0.5, 0.75], [0.25]),
        "amplitudes": cell([31.5, 40.25], [77.0]),
        "cluID": np.array([[2.0, 2]]),
        "UID": np.array([[4.0, 7]]),
    }
    path = save("rat.spikes.cellinfo.mat", spikes=spikes)
    assert as_lists(asset.read_spikes(path)) == {4: [0.5, 0.75], 7: [0.25]}


def test_fieldtrips_trials_keep_their_bounds_and_clocks(save, refusal):
    spike = {
        "label": cell("x", "y"),
        "timestamp": cell([900.0, 9000], [8000.0]),
        "time": cell([-0.25, 0.5], [0.25]),
        "trial": cell([1.0, 3], [3.0]),
        "trialtime": np.array([[-0.5, 1], [-0.5, 1], [0, 1]]),
    }
    binned = bin_spikes(asset.read_spikes(path := save(spike=spike)), 0.25 * pq.s)
    trials, times = binned.locate(binned.raster.bins())
    assert (binned.ids, binned.trial_ids) == (["x", "y"], [1, 2, 3])
    assert binned.raster.trial_edges.tolist() == [0, 6, 12, 16]
    assert (trials.tolist(), times.tolist()) == ([0, 2, 2], [-0.25, 0.25, 0.5])
    assert "need their trials" in refusal(path, trials=False)
    assert "outside the time" in refusal(
        save(spike=spike | {"trialtime": np.array([[0.0, 1]] * 3)})
    )
    path = save(spike={name: spike[name] for name in ("label", "timestamp")})
    assert "sampling_rate=" in refusal(path)
    assert asset.read_spikes(path, sampling_rate=1000)["y"].item() == 8


def test_cells_nested_by_tetrode(save, as_lists, refusal):
    first, second = struct(time=[[0.5, 0.75]], rate=[2.0]), struct(time=[[0.25]], rate=[1.0])
    epoch = cell(cell(first, NONE, second), NONE, cell(second))
    expected = {"1/1": [0.5, 0.75], "1/3": [0.25], "3/1": [0.25]}
    assert as_lists(asset.read_spikes(save(spikes=cell(epoch)), time_unit="s")) == expected
    path = save(spikes=cell(epoch, epoch))
    assert "variable='spikes{2}'" in refusal(path, time_unit="s")
    assert as_lists(asset.read_spikes(path, time_unit="s", variable="spikes{2}")) == expected


def test_units_by_trials_are_asked_about(save, refusal):
    path = save(times=np.vstack([cell([0.1, 0.5], [0.2], NONE), cell([0.3], [0.4, 0.6], [0.3])]))
    assert "2 by 3 cells" in refusal(path, time_unit="s")
    for units_in, shape in [("rows", (2, 3)), ("columns", (3, 2))]:
        recording = asset.read_spikes(path, time_unit="s", units_in=units_in)
        assert (len(recording), len(recording.trial_offsets)) == shape
    assert len(asset.read_spikes(path, time_unit="s", trials=False)) == 5


def test_tables_and_strings(save, as_lists):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame({"unit": ["a", "b", "a"], "time_ms": [500.0, 250, 750]})
    assert as_lists(asset.read_spikes(save(T=table))) == {"a": [0.5, 0.75], "b": [0.25]}
    names = np.array([["a", "b"]], np.dtypes.StringDType())
    variables = {"times": cell([0.5], [0.25]), "names": names}
    assert list(asset.read_spikes(save(**variables), time_unit="s")) == ["a", "b"]
    assert list(asset.read_spikes(save(inner=variables), time_unit="s")) == ["a", "b"]


def test_the_users_pandas_keeps_its_options(save):
    import pandas as pd

    path = save(T=pd.DataFrame({"unit": ["a", "b"], "time_s": [0.5, 0.25]}))
    script = (
        "import sys, asset, pandas as pd; pd.options.future.infer_string = False; "
        "print(*asset.read_spikes(sys.argv[1]), pd.options.future.infer_string)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path]).split() == [
        b"a",
        b"b",
        b"False",
    ]


@pytest.mark.parametrize("option", [{"time_column": "t"}, {"trials": "lap"}, {"units_in": "rows"}])
def test_options_for_tables_do_not_apply_to_cells(option, save, refusal):
    path = save(times=cell([0.5, 0.75], [0.25]))
    assert f"{next(iter(option))}= does not apply" in refusal(path, time_unit="s", **option)


def test_linear_track(data_folder):
    recording = asset.read_spikes(data_folder / "linear_track" / "spikes.mat", time_unit="s")
    assert (len(recording), len(recording["1/1"]), len(recording["4/10"])) == (31, 1748, 7959)
    assert recording.t_start > 4390 * pq.s
