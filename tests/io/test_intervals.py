"""Tables of trials and events: only starts and stops become intervals."""

import datetime

import numpy as np
import pytest
import scipy.io

from asset.cli import inputs, main, parser
from asset.io import ReadError, read_trials

pd = pytest.importorskip("pandas")

STARTS = np.array([2.5, 6.25, 11.0, 19.5])
STOPS = STARTS + np.array([0.25, 0.5, 0.125, 1])
BOUNDS = np.column_stack([STARTS, STOPS])


def assert_read(path, **options):
    np.testing.assert_allclose(read_trials(path, **options).magnitude, BOUNDS)


def refusal(path, **options):
    with pytest.raises(ReadError) as caught:
        read_trials(path, **options)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value).removeprefix(f"{path}: ")


@pytest.fixture(params=["csv", "txt", "npy", "npz", "mat"])
def save(request, tmp_path):
    def saved(**columns):
        path, table = tmp_path / f"a.{request.param}", pd.DataFrame(columns)
        if request.param in ("csv", "txt"):
            table.to_csv(
                path, index=request.param == "csv", sep="," if request.param == "csv" else " "
            )
        elif request.param == "npy":
            np.save(path, np.rec.fromarrays([*map(np.array, columns.values())], names=[*columns]))
        elif request.param == "npz":
            np.savez(path, **columns)
        else:
            scipy.io.savemat(path, {"events": columns})
        return path

    return saved


@pytest.fixture
def write(tmp_path):
    def written(text, name="a.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    "columns",
    [
        {"Stop": STOPS, "Start": STARTS},
        {"from": STARTS, "to": STOPS},
        {"onset": STARTS, "duration": STOPS - STARTS},
        {"onset": STARTS, "duration_ms": 1000 * (STOPS - STARTS)},
        {"tStart": STARTS, "tEnd": STOPS, "duration": STOPS - STARTS},
        {"start_x": STOPS, "end_x": STOPS + 1, "starts": STARTS, "ends": STOPS},
        {"cue_onset": STARTS + 0.1, "lapStartTime": STARTS, "lapEndTime": STOPS},
        {"start_frame": [1, 3, 5, 7], "end_frame": [2, 4, 6, 8], "start_t": STARTS, "end_t": STOPS},
        {"intervals_0": STARTS, "intervals_1": STOPS, "intervals_bpod_0": STARTS - 1},
    ],
    ids=" ".join,
)
def test_named_bounds_in_every_format(columns, save):
    assert_read(save(**columns), time_unit="s")


def test_a_rate_chooses_the_bounds_in_frames(save):
    assert_read(
        save(start=STOPS, end=STOPS, start_frame=8 * STARTS, end_frame=8 * STOPS), sampling_rate=8
    )


def test_options_name_the_columns(save):
    path = save(a_start=STARTS, a_end=STOPS, b_start=STARTS + 1, b_end=STOPS + 1, ms=STOPS * 1000)
    assert "start_column=" in refusal(path, time_unit="s")
    assert_read(path, time_unit="s", start_column="a_start")
    assert_read(path, time_unit="s", stop_column="a_end")
    assert_read(path, time_unit="s", start_column="a_start", stop_column="ms")
    path = save(cue=STARTS, length=STOPS - STARTS)
    message = refusal(path, time_unit="s", start_column="cue")
    assert "duration_column=" in message and "start_column=" not in message
    assert_read(path, time_unit="s", start_column="cue", duration_column="length")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trial,time\n1,1.5\n2,2.5\n", "start_column="),
        ("trial time\n1 1.5\n2 2.5\n", "start_column="),
        ("1,2.5\n2,6.25\n3,11\n", "would overlap"),
        ("2.5,0.25\n6.25,0.5\n", "duration_column="),
        ("2.5,2.6,2.75\n6.25,6.5,6.75\n", "3 unnamed columns"),
        ("cue_onset,trial_end\n1,2\n", "start_column="),
        ("start_x,end_x\n10,80\n12,85\n", "would overlap"),
        ("0,1\n2.5,2.75\n", "header=True"),
        ("lap,start,stop\n1,1,2\n2,3,4\nTotal,4,6\n", "line 4 is a summary"),
        ("start,stop\n1,2\n3,4\n5,6\n9,12\n", "line 5 is the sum"),
        ("start,stop\n1,2\n4,3\n", "line 3 stops before it starts"),
        ("start,stop\n1,2\n4,NaN\n", "line 3 has 'NaN'"),
        ("start,stop\n", "no table"),
    ],
)
def test_what_is_no_table_of_intervals(text, cause, write):
    assert cause in refusal(write(text), time_unit="s")


@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        ("", "{1} {2}", {"time_unit": "s"}),
        ("0,1\n", "{1},{2}", {"time_unit": "s", "header": True}),
        (",0,1\n", "{0},{1},{2}", {"time_unit": "s"}),
        ("V1,V2\n", "{1},{2}", {"time_unit": "s"}),
        ("", "{0},{1},{2}", {"time_unit": "s", "start_column": 1, "stop_column": 2}),
        ("Rat 3\ntrial;Stop (s);Start (s)\n;s;s\n", "{0};{2};{1}", {}),
    ],
)
def test_text(head, row, options, write):
    rows = "".join(row.format(number, *pair) + "\n" for number, pair in enumerate(BOUNDS))
    assert_read(write(head + rows), **options)


def test_a_first_interval_from_0_to_1(write):
    for text, header in [("0,1\n2,3\n", False), ("0,1\n0,1\n2,3\n", True)]:
        found = read_trials(write(text), time_unit="s", header=header)
        assert found.magnitude.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("name", ["a.rip.evt", "a.evt.rip"])
def test_neuroscope(name, write):
    def lines(channel, shift=0):
        kinds = {"start": STARTS, "peak": STARTS + 0.1, "stop": STOPS}
        return "".join(
            f"{1000 * times[k] + shift:f}\tRipple {kind} {channel}\n"
            for k in range(4)
            for kind, times in kinds.items()
        )

    assert_read(write(lines(7), name))
    path = write(lines(7) + lines(9, 5), name)
    assert "start_column=" in refusal(path)
    assert_read(path, start_column="Ripple start 7")
    assert "5 starts, but 4 stops" in refusal(write(lines(7) + "30000\tRipple start 7\n", name))
    assert "line 1" in refusal(write("Tmu Code\n", name))


def test_matrices(tmp_path):
    for array in (BOUNDS, BOUNDS.T):
        np.save(tmp_path / "a.npy", array)
        assert_read(tmp_path / "a.npy", time_unit="s")
    assert "time_unit=" in refusal(tmp_path / "a.npy")
    np.save(tmp_path / "_ibl_trials.intervals.npy", BOUNDS)
    assert_read(tmp_path / "_ibl_trials.intervals.npy")
    np.save(tmp_path / "a.npy", STARTS)
    assert "shape (4,)" in refusal(tmp_path / "a.npy", time_unit="s")
    np.save(tmp_path / "a.npy", np.where(BOUNDS == 11, np.nan, BOUNDS))
    assert "row 3 has no time" in refusal(tmp_path / "a.npy", time_unit="s")


def test_matlabs_variables(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"laps": BOUNDS, "band": [150.0, 250.0]})
    assert_read(path, time_unit="s")
    scipy.io.savemat(path, {"laps": BOUNDS + 1, "rests": BOUNDS})
    assert "'laps', 'rests' with variable=" in refusal(path, time_unit="s")
    assert_read(path, time_unit="s", variable="rests")
    scipy.io.savemat(path, {"s": np.array([*map(tuple, BOUNDS)], [("start", "O"), ("stop", "O")])})
    assert_read(path, time_unit="s")
    ripples = {"timestamps": BOUNDS, "peaks": STARTS, "detectorinfo": {"restrict": BOUNDS * 9}}
    scipy.io.savemat(path := tmp_path / "rat.ripples.events.mat", {"ripples": ripples})
    assert_read(path)


def test_pynapples_intervals(tmp_path):
    pytest.importorskip("pynapple").IntervalSet(STARTS, STOPS).save(tmp_path / "a.npz")
    assert_read(tmp_path / "a.npz")


def test_nwb(tmp_path):
    pynwb = pytest.importorskip("pynwb")
    file = pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    ripples = pynwb.epoch.TimeIntervals(name="ripples", description="test")
    file.add_trial_column("go_time", "test")
    for start, stop in BOUNDS:
        ripples.add_interval(start, stop, tags=["a", "b"])
        file.add_trial(start - 1, stop, go_time=start)
    file.create_processing_module("ecephys", "test").add(ripples)
    with pynwb.NWBHDF5IO(path := tmp_path / "a.nwb", "w") as io:
        io.write(file)
    assert "'trials', 'ecephys/ripples' with variable=" in refusal(path)
    assert_read(path, variable="ecephys/ripples")
    assert_read(path, variable="trials", start_column="go_time", stop_column="stop_time")


@pytest.fixture
def command(write, tmp_path, monkeypatch):
    """The words of ``asset match`` for a small file of spikes."""
    monkeypatch.chdir(tmp_path)
    write("unit,time_s,depth\n1,0.5,30\n2,0.75,60\n", "spikes.csv")
    return lambda options: f"match spikes.csv --motifs absent -o out --no-report {options}".split()


@pytest.mark.parametrize("name", ["trials", "events"])
@pytest.mark.parametrize(
    ("head", "options"),
    [
        ("a,b", "--{0}-start a --{0}-stop b --{0}-rate 8"),
        ("0,1", "--{0}-header yes --{0}-unit samples --sampling-rate 8"),
        ("start_frame,stop_frame", "--sampling-rate 8"),
        ("start_frame,stop_frame", "--sampling-rate 30kHz --{0}-rate 8"),
    ],
)
def test_the_commands_options(name, head, options, command, write):
    write(head + "".join(f"\n{start:.0f},{stop:.0f}" for start, stop in 8 * BOUNDS))
    arguments = parser.build().parse_args(command(f"--{name} a.csv {options.format(name)}"))
    np.testing.assert_allclose(inputs.intervals(arguments, name)[name].magnitude, BOUNDS)


def test_the_command_says_what_it_took_and_lends_the_rate_to_samples(command, write, capsys):
    write("onset,duration\n10,5\n")
    options = "--events a.csv --events-unit samples --sampling-rate 1250"
    arguments = parser.build().parse_args(command(options))
    inputs.intervals(arguments, "events")
    assert inputs.recording(arguments)[1].item() == 0.5
    events, spikes = capsys.readouterr().err.splitlines()
    assert events.endswith("1 event, taking 'onset' for the starts; 'duration' for the durations")
    assert spikes.endswith("'unit' for the ids; 'time_s' for the times; 'depth' for nothing")


@pytest.mark.parametrize(
    ("text", "options", "remedy"),
    [
        ("start,stop\n1,2\n", "--time-unit s", "give --events-unit (s, ms"),
        ("start_sample,stop_sample\n1,2\n", "--sampling-rate 30kHz", "give --events-rate"),
        ("a,b\n1,2\n", "", "give --events-start, and --events-stop or --events-duration"),
        ("0,1\n2,3\n", "", "give --events-header yes if it is, or else --events-header no"),
        ("start,stop\n2,1\n", "--events-unit s", "line 2 stops before it starts"),
        ("start,stop\n1,2\n", "--events-unit mV", "--events-unit must be one of"),
        ("start_s,stop_s\n1,2\n", "--events-variable a", "--events-variable does not apply"),
    ],
)
def test_the_commands_errors_name_the_events_own_options(
    text, options, remedy, command, write, capsys
):
    write(text)
    assert main(command(f"--events a.csv {options}")) == 1
    message = capsys.readouterr().err
    assert remedy in message and "trial" not in message
