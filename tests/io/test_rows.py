"""What the further columns of a table mean, in each format that has tables."""

import numpy as np
import pytest
import quantities as pq
import scipy.io

import asset
from asset.spikes.binning import bin_spikes

pd = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
N = 3000
TIMES, UNITS = np.sort(RNG.uniform(0, 30, N)), RNG.integers(0, 20, N)


@pytest.fixture(params=["csv", "npz", "mat"])
def save(request, tmp_path):
    def saved(order=slice(None), **columns):
        columns = {name: np.asarray(values)[order] for name, values in columns.items()}
        path = tmp_path / f"a.{request.param}"
        if request.param == "csv":
            pd.DataFrame(columns).to_csv(path, index=False)
        elif request.param == "npz":
            np.savez(path, **columns)
        else:
            as_cells = {k: v.astype(object) for k, v in columns.items() if v.dtype.kind == "U"}
            scipy.io.savemat(path, columns | as_cells)
        return path

    return saved


def count(recording):
    return sum(map(len, recording.values()))


@pytest.mark.parametrize("by_group", [False, True])
@pytest.mark.parametrize("names", [range(4), ["CA1", "CA3", "V1", "M1"], [0.25, 0.5, 1, 2]])
def test_units_numbered_within_groups(names, by_group, save, refusal):
    order = np.argsort(UNITS, kind="stable") if by_group else slice(None)
    path = save(order, ort=np.array(names)[UNITS // 5], unit=UNITS % 5, time_s=TIMES)
    assert "id_column=['ort', 'unit']" in refusal(path)
    assert "ignore_columns='ort'" in refusal(path, id_column="unit")
    assert len(asset.read_spikes(path, id_column=["ort", "unit"])) == 20
    assert (
        len(asset.read_spikes(path, ignore_columns="ort", id_column="unit", time_column="time_s"))
        == 5
    )


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("length", [10, 0.5])
def test_clocks_under_any_name(length, shuffled, save, refusal):
    order = RNG.permutation(N) if shuffled else slice(None)
    path = save(order, runde=TIMES // length + 1, unit=UNITS, time_s=TIMES % length)
    assert "trials='runde'" in refusal(path)
    assert asset.read_spikes(path, trials="runde").trial_ids == list(range(1, int(30 / length) + 1))


def test_trials_numbered_within_sessions(save, refusal):
    path = save(day=TIMES // 15, trial=TIMES % 15 // 5, unit=UNITS, time_s=TIMES % 5)
    assert "trials=['day', 'trial']" in refusal(path)
    recording = asset.read_spikes(path, trials=["day", "trial"])
    assert recording.trial_ids == ["0/0", "0/1", "0/2", "1/0", "1/1", "1/2"]


def test_a_clock_that_restarts_without_a_column(save, refusal):
    assert "clock restarts" in refusal(save(unit=UNITS, time_s=TIMES % 10))


@pytest.mark.parametrize(
    "column",
    [
        {"x": RNG.normal(size=N)},
        {"x": RNG.normal(120, 25, N).round()},
        {"x": 40 * UNITS + 20 * RNG.integers(0, 3, N)},
        {"depth_um": RNG.choice([100, 200], N)},
        {"area": np.array(["CA1", "V1"])[UNITS % 2]},
        {"state": np.array(["wake", "sleep"])[(TIMES // 5 % 2).astype(int)]},
        {"video": (TIMES * 30).astype(int)},
        {"row": np.arange(N)},
        {"nth": pd.Series(UNITS).groupby(UNITS).cumcount()},
        {"isi": RNG.exponential(200, N).round()},
        {"spike_no": pd.Series(UNITS).groupby([UNITS, TIMES // 1]).cumcount()},
    ],
)
def test_columns_that_only_describe_the_spikes_pass(column, save):
    recording = asset.read_spikes(save(unit=UNITS, time_s=TIMES, **column))
    assert (len(recording), count(recording), recording.trials) == (20, N, None)


def test_a_property_of_each_trial_passes(save):
    path = save(side=TIMES // 0.1 % 2, trial=TIMES // 0.1, unit=UNITS, time_s=TIMES % 0.1)
    assert count(asset.read_spikes(path)) == N


def test_a_column_of_labels_is_honoured(save):
    path = save(unit=UNITS, time_s=TIMES, verdict=np.array(["noise", "good", "mua"])[UNITS % 3])
    assert list(asset.read_spikes(path)) == [unit for unit in range(20) if unit % 3]
    assert list(asset.read_spikes(path, labels="good")) == list(range(1, 20, 3))


@pytest.mark.parametrize("kind", [int, bool])
def test_rows_that_say_they_are_no_spike(kind, save):
    flags = (UNITS > 0) & (RNG.random(N) < 0.5)
    recording = asset.read_spikes(save(unit=UNITS, time_s=TIMES, is_spike=flags.astype(kind)))
    assert (count(recording), len(recording[0])) == (flags.sum(), 0)


def test_rows_that_count_spikes(save):
    counts = RNG.poisson(0.5, N)
    assert count(asset.read_spikes(save(unit=UNITS, time_s=TIMES, spikes=counts))) == counts.sum()


def test_a_row_for_each_unit_and_frame(save, refusal):
    values = RNG.exponential(size=(6, 90)) * (RNG.random((6, 90)) < 0.2)
    cells, frames = np.indices(values.shape).reshape(2, -1)
    expected = asset.Recording.from_frames(values > 0.5, 30)
    path = save(roi=cells, frame=frames, aktiv=(values.ravel() > 0.5).astype(int), plane=cells % 2)
    recording = asset.read_spikes(path, sampling_rate=30)
    assert all(np.array_equal(recording[cell], expected[cell]) for cell in range(6))
    assert recording.t_stop.item() == pytest.approx(3)
    path = save(roi=cells, frame=frames, dff=values.ravel())
    assert "column 'dff': its values" in refusal(path, sampling_rate=30)
    assert count(asset.read_spikes(path, sampling_rate=30, threshold=0.5)) == count(expected)


@pytest.mark.parametrize("own_clocks", [False, True])
def test_trials_that_overlap_by_50_ms(own_clocks, save):
    trial, row = np.nonzero(np.abs(TIMES - 5 * np.arange(6)[:, None] - 2.525) < 2.525)
    path = save(trial=trial + 11, unit=UNITS[row], time_s=TIMES[row] - 5 * trial * own_clocks)
    with pytest.raises(ValueError, match=r"trials 1\d and 1\d overlap"):
        bin_spikes(asset.read_spikes(path), 5 * pq.ms)


def test_trials_that_start_late_hold_no_silence(save):
    recording = asset.read_spikes(save(trial=TIMES // 3, unit=UNITS, time_s=60 + TIMES % 3))
    np.testing.assert_allclose(bin_spikes(recording, 5 * pq.ms).trial_starts, 60, atol=0.01)


@pytest.mark.parametrize(
    "option", [{"threshold": 0}, {"include_noise": True}, {"labels": "good"}], ids=str
)
def test_an_option_that_does_not_apply(option, save, refusal):
    assert f"{next(iter(option))}= does not apply" in refusal(
        save(unit=UNITS, time_s=TIMES), **option
    )


@pytest.mark.parametrize(
    ("name", "words"),
    [("verdict", ["noise", "good", "drifts"]), ("model_label", ["noise", "soma", "axon"])],
)
def test_an_unknown_word_does_not_hide_the_noise_beside_it(name, words, save):
    recording = asset.read_spikes(
        save(unit=UNITS, time_s=TIMES, **{name: np.array(words)[UNITS % 3]})
    )
    assert list(recording) == [unit for unit in range(20) if unit % 3]
    assert recording.columns_read["labels"] == [name]
