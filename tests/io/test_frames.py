"""Tables of frames: each frame keeps its time, and no label becomes a neuron or a frame."""

import numpy as np
import pytest
import scipy.io

import asset
from tests.io.movie import ACTIVE, AMPLITUDES, CLOCK, N_FRAMES, NAMES, OPTIONS, RATE, seen, truth

pd = pytest.importorskip("pandas")

IDS = [31, 4, 15, 9, 26, 53]
CELLS = dict(zip(NAMES, AMPLITUDES, strict=True))


@pytest.fixture
def csv(tmp_path):
    def saved(content, index=False, **style):
        pd.DataFrame(content).to_csv(tmp_path / "a.csv", index=index, **style)
        return tmp_path / "a.csv"

    return saved


@pytest.fixture(params=["csv", "npy", "mat"])
def matrix(request, tmp_path):
    """Saves bare numbers, and gives the id of their first unit too."""

    def saved(values):
        path = tmp_path / f"a.{request.param}"
        if request.param == "mat":
            scipy.io.savemat(path, {"traces": values})
        else:
            np.save(path, values) if request.param == "npy" else np.savetxt(path, values, "%g", ",")
        return path, int(request.param == "mat")

    return saved


@pytest.mark.filterwarnings("ignore:No values in")
@pytest.mark.parametrize("gap", [slice(0, 7), slice(50, 90)], ids=["first", "middle"])
@pytest.mark.parametrize("units_in", ["columns", "rows"])
@pytest.mark.parametrize(
    "style",
    [
        {},
        {"index": True},
        {"header": False},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "header": False},
        {"sep": " ", "na_rep": "nan", "header": False},
        {"na_rep": "NaN"},
        {"lineterminator": "\n\n"},
    ],
    ids=str,
)
def test_frames_without_values_keep_their_time(gap, units_in, style, csv):
    values, active = AMPLITUDES.copy(), ACTIVE.copy()
    values[:, gap], active[:, gap] = np.nan, False
    table = pd.DataFrame(values.T, columns=NAMES)
    path = csv(table if units_in == "columns" else table.T, **style)
    recording = asset.read_spikes(path, units_in=units_in, **OPTIONS)
    assert list(seen(recording).values()) == list(truth(active=active).values())
    unobserved = (gap.stop - gap.start) / RATE
    assert np.diff(recording.observed.magnitude).sum() == pytest.approx(
        N_FRAMES / RATE - unobserved
    )


def test_a_row_of_bare_separators_is_told_of(csv):
    with pytest.warns(UserWarning, match="No values in 1 frame"):
        asset.read_spikes(csv(pd.DataFrame(CELLS).reindex(range(-1, N_FRAMES))), **OPTIONS)


def test_a_neuron_without_values_keeps_its_number(csv):
    values = AMPLITUDES.copy()
    values[2] = np.nan
    for content, units_in in [(values, "rows"), (values.T, "columns")]:
        found = seen(asset.read_spikes(csv(content, header=False), units_in=units_in, **OPTIONS))
        assert found == {unit: frames for unit, frames in truth().items() if unit != 2}


def test_an_index_with_gaps_is_asked_about(csv, refusal):
    path = csv(pd.DataFrame(CELLS).drop(range(40, 60)), index=True)
    assert "time_column=0" in refusal(path, **OPTIONS)
    active = ACTIVE & ~np.isin(np.arange(N_FRAMES), range(40, 60))
    assert seen(asset.read_spikes(path, time_column=0, **OPTIONS)) == truth(NAMES, active)
    assert asset.read_spikes(path, ignore_columns=0, **OPTIONS).t_stop.item() == pytest.approx(8.8)


@pytest.mark.parametrize("frames", [range(N_FRAMES), range(1, N_FRAMES + 1), CLOCK])
@pytest.mark.parametrize("ids", [IDS, NAMES, list(range(6))])
@pytest.mark.parametrize("corner", [None, "roi"])
def test_labels_on_both_axes(frames, ids, corner, csv):
    table = pd.DataFrame(AMPLITUDES, pd.Index(ids, name=corner), frames)
    assert seen(asset.read_spikes(csv(table, True), units_in="rows", **OPTIONS)) == truth(ids)
    assert seen(asset.read_spikes(csv(table.T, True), **OPTIONS)) == truth(ids)


@pytest.mark.parametrize("ids", [IDS, NAMES])
def test_ids_beside_rows_without_a_header(ids, csv):
    path = csv(pd.DataFrame(AMPLITUDES, ids), True, header=False)
    assert seen(asset.read_spikes(path, **OPTIONS)) == truth(ids)


def test_numbers_for_names_beside_a_named_clock(csv):
    path = csv({"time_s": CLOCK, **dict(zip(IDS, ACTIVE * 1, strict=True))})
    assert seen(asset.read_spikes(path)) == truth(IDS)


def test_truth_values(csv):
    path = csv(dict(zip(NAMES, ACTIVE, strict=True)))
    assert seen(asset.read_spikes(path, sampling_rate=RATE)) == truth(NAMES)


def test_whole_amplitudes_that_could_be_ids_are_asked_about(csv, refusal):
    values, options = (AMPLITUDES * 1000).round(), {"sampling_rate": RATE, "threshold": 1500}
    path = csv(values.T, header=False)
    assert "header=False" in refusal(path, units_in="columns", **options)
    assert seen(asset.read_spikes(path, units_in="columns", header=False, **options)) == truth()
    path = csv(pd.DataFrame(values, IDS), True, header=False)
    assert "id_column=0" in refusal(path, **options)
    assert seen(asset.read_spikes(path, units_in="rows", id_column=0, **options)) == truth(IDS)


def test_properties_beside_rows_are_no_frames(csv, refusal):
    path = csv(pd.DataFrame(AMPLITUDES).add_prefix("f").assign(cell=IDS, depth=120.0))
    assert "'depth' among its columns" in refusal(path, units_in="rows", **OPTIONS)
    recording = asset.read_spikes(path, units_in="rows", ignore_columns="depth", **OPTIONS)
    assert seen(recording) == truth(IDS)
    assert recording.columns_read == {"ids": ["cell"], "nothing": ["depth"]}


@pytest.mark.parametrize(
    "column",
    [np.arange(N_FRAMES) * 33, np.arange(N_FRAMES) % 60, np.arange(N_FRAMES) // 120, 3, "quiet"],
    ids=["clock", "restarting", "laps", "constant", "text"],
)
def test_a_label_of_unknown_name_is_asked_about(column, csv, refusal):
    path = csv({**CELLS, "x": column})
    assert "'x'" in refusal(path, **OPTIONS) and "ignore_columns=" in refusal(path, **OPTIONS)
    recording = asset.read_spikes(path, ignore_columns="x", **OPTIONS)
    assert seen(recording) == truth(NAMES)
    assert recording.columns_read == {"units": NAMES, "nothing": ["x"]}


def test_of_two_clocks_one_is_chosen_and_neither_is_a_neuron(csv, refusal):
    path = csv({"frame": np.arange(N_FRAMES), "time_s": CLOCK, **CELLS})
    assert "time_column=" in refusal(path, threshold=1.5)
    assert seen(asset.read_spikes(path, time_column="time_s", threshold=1.5)) == truth(NAMES)
    assert seen(asset.read_spikes(path, time_column="frame", **OPTIONS)) == truth(NAMES)


@pytest.mark.parametrize("units_in", ["rows", "columns"])
def test_a_clock_within_a_bare_matrix(units_in, matrix, refusal):
    def saved(*lines):
        values = np.vstack(lines)
        return matrix(values if units_in == "rows" else values.T)

    path, first = saved(CLOCK, AMPLITUDES)
    expected = truth(range(first, first + 6))
    assert seen(asset.read_spikes(path, units_in=units_in, **OPTIONS)) == expected
    path, _ = saved(AMPLITUDES, CLOCK)
    assert "time_column=6" in refusal(path, units_in=units_in, **OPTIONS)
    options = {"time_column": 6, "time_unit": "s", "threshold": 1.5}
    assert seen(asset.read_spikes(path, units_in=units_in, **options)) == expected


@pytest.mark.parametrize(
    "clock", [{"time_s": CLOCK.round(3)}, {"time_s": CLOCK % 2.4}, {}], ids=str
)
@pytest.mark.parametrize("name", ["trial", "lap"])
def test_a_column_of_trials(clock, name, csv):
    path = csv({name: np.repeat([7, 3, 5, 9], 60), **clock, **CELLS})
    options = {"threshold": 1.5} if clock else dict(OPTIONS)
    recording = asset.read_spikes(path, trials=name == "trial" or name, **options)
    assert (list(recording), recording.trial_ids) == (NAMES, [7, 3, 5, 9])
    np.testing.assert_allclose(np.diff(recording.trials.magnitude), 2.4)
    starts, times = recording.trials.magnitude[:, 0], recording["ca"].magnitude
    trials = starts.searchsorted(times + 1e-9) - 1
    frames = 60 * trials + np.rint((times - starts[trials]) * RATE)
    assert frames.tolist() == truth()[0]
    assert (recording.trial_offsets is None) == (not clock or clock["time_s"][-1] > 3)


def test_a_long_table_with_an_index(csv):
    cells, frames = np.indices(ACTIVE.shape).reshape(2, -1)
    path = csv({"unit_id": np.array(IDS)[cells], "frame": frames, "S": AMPLITUDES.ravel()}, True)
    recording = asset.read_spikes(path, time_column="frame", **OPTIONS)
    assert (seen(recording), recording.columns_read["activity"]) == (truth(IDS), ["S"])


def test_a_frame_that_lost_its_label_is_not_dropped(csv, refusal):
    frames = ["" if frame == 9 else frame for frame in range(N_FRAMES)]
    path = csv(pd.DataFrame(AMPLITUDES, NAMES, frames), True)
    assert "labels the frames" in refusal(path, units_in="rows", **OPTIONS)


def test_named_columns_in_numpy_and_matlab(tmp_path):
    columns = {"time_s": CLOCK, "trial": np.arange(N_FRAMES) // 60, **CELLS}
    np.savez(tmp_path / "a.npz", **columns)
    np.save(tmp_path / "a.npy", pd.DataFrame(columns).to_records(index=False))
    scipy.io.savemat(tmp_path / "a.mat", {"session": columns})
    for name in ("a.npz", "a.npy", "a.mat"):
        recording = asset.read_spikes(tmp_path / name, threshold=1.5)
        assert (seen(recording), recording.trial_ids) == (truth(NAMES), [0, 1, 2, 3])


@pytest.mark.parametrize("options", [{}, {"id_column": 0, "units_in": "rows"}])
def test_ids_within_a_bare_matrix(options, matrix):
    path, _ = matrix(np.column_stack([IDS, AMPLITUDES]))
    assert seen(asset.read_spikes(path, **OPTIONS, **options)) == truth(IDS)
