import bz2
import contextlib
import gzip
import lzma
import re
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest
import quantities as pq
from hypothesis import given, settings
from hypothesis import strategies as st

import asset
import asset.io
from asset.spikes.binning import bin_spikes

pytest.importorskip("pandas")

CLEAN = {1: [0.5, 1234.125], 2: [0.25]}
SAME_AS_CLEAN = {
    "clean": "unit,time_s\n1,0.5\n2,0.25\n1,1234.125\n",
    "windows": "\ufeffunit,time_s\r\n1,0.5\r\n2,0.25\r\n1,1234.125",
    "old mac": "unit,time_s\r1,0.5\r2,0.25\r1,1234.125\r",
    "whole first": "unit,time_ms\n1,500\n2,250\n1,1234125.0\n",
    "unsorted": "unit,time_s\n1,1234.125\n2,0.25\n1,0.5\n",
    "reversed": "Spike Time (s)\tNeuron ID\n0.5\t1\n0.25\t2\n1234.125\t1\n",
    "aligned": " CELL   TIME [S]\n  1    0.5\n  2    0.25 \n  1 1234.125\n",
    "european": "sep=;\nNeuron;Zeit in s\n1;0,5\n2;0,25\n1;1.234,125\n;\n",
    "spaces and commas": "unit time_s\n1 0,5\n2 0,25\n1 1234,125\n",
    "quoted commas": 'unit,time_s\n"1","0,5"\n"2","0,25"\n"1","1234,125"\n',
    "thousands": 'unit,time_s\n1,0.5\n2,0.25\n1,"1,234.125"\n',
    "title": "Rat 3, day 2\nExported,2024\n\nunit,time_s\n1,0.5\n\n2,0.25\n \n1,1234.125\n",
    "comments": "# times in s\n# by a script\n1,0.5\n# a pause\n2,0.25\n1,1234.125\n",
    "savetxt": "# id time_s\n1.000e+00,5.0e-01\n2.000e+00,2.5e-01\n1.000e+00,1.234125e+03\n",
    "pandas index": ",cluster_id,spikeTimesSec,amplitude\n0,1.0,0.5,3\n1,2.0,0.25,\n2,1,1234.125,4",
    "units row": "unit,time\n,ms\n1,500\n2,250\n1,1234125\n",
    "unit above": "Time unit,ms\nunit,time\n1,500\n2,250\n1,1234125\n",
    "rate above": "# Sampling rate: 8 kHz\nunit|sample\n1|4000\n2|2000\n1|9873000\n",
    "joined": "unit,time_s\n1,0.5\n2,0.25\nunit,time_s\n1,1234.125\n",
    "one channel each": "channel,unit,time_s\n7,1,0.5\n7,2,0.25\n7,1,1234.125\n",
}


@pytest.fixture
def write(tmp_path):
    def written(text, name="spikes.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return written


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_files_as_people_save_them(name, write, as_lists):
    assert as_lists(asset.read_spikes(write(SAME_AS_CLEAN[name]))) == CLEAN


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        ("unit,time\n1,0.5\n2,.25\n1,1234.125", "time_unit=", {"time_unit": pq.s}),
        ("unit,sample\n1,4\n2,2\n1,9873", "sampling_rate=", {"sampling_rate": 8 * pq.Hz}),
        ("500,1\n250,2\n1234125,1", "time_column=", {"time_column": 0, "time_unit": "ms"}),
        ("unit;time_ms\n1;500\n2;250\n1;1.234.125\n", None, {}),
        ("unit,cell,time_s\n1,5,.5\n2,5,.25\n1,5,1234.125", "id_column=", {"id_column": "unit"}),
    ],
)
def test_an_open_question_names_its_option(text, cause, options, write, refusal, as_lists):
    if cause:
        assert cause in refusal(write(text))
    assert as_lists(asset.read_spikes(write(text), **options)) == CLEAN


@pytest.mark.parametrize(("decimal", "time"), [(",", 1.234), (".", 1234.0)])
def test_one_comma_before_three_digits_is_ambiguous(decimal, time, write, refusal, as_lists):
    path = write("unit\ttime_s\n1\t1,234\n")
    assert "'1,234' in line 2" in refusal(path)
    assert as_lists(asset.read_spikes(path, decimal=decimal)) == {1: [time]}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("unit;time_ms\n1;500\n2;1.250\n", {}, "decimal="),
        ("unit\ttime_ms\n1\t500\n2\t1.250\n", {}, "decimal="),
        ("unit,time_s\na,0.5\nb,1\nTotal,1.5\n", {}, "line 4 is a summary"),
        ("\t0.5\n1\t0.7\n", {"time_unit": "s"}, "line 1 has nothing for an id"),
        ("unit,time_s\n", {}, "no table"),
        ("Dear reader,\nthis is a letter.\n", {}, "no table"),
        ("unit,time_s\n1,0.5\n\n2", {}, "line 4 has no time"),
        ("unit,time_s\n1,\n2,0.5\n", {}, "line 2 has no time"),
        ("unit,time_s\n1,0.5\n2,NaN\n", {}, "line 3 has 'NaN'"),
        ("time_s,unit\n0.5,1\n#N/A,2\n", {}, "line 3 has '#N/A'"),
        ("unit,time_s\n1,0.5\n,0.7\n", {}, "line 3 has nothing for an id"),
        ("unit,time_s\n1,0,5\n2,0,25\n", {}, "line 2 has more fields"),
        ("unit;time_s\n1;0.5\n2;0,25\n", {}, "but the decimal mark is"),
        ('unit,time_s\n1,0.5\n"2,0.7\n', {}, "quotation mark"),
        ("Session,3\n1,0.5\n", {"time_unit": "s"}, "line 1 has 'Session'"),
        ("0.1,0.2\n0.3,0.4\n", {"time_unit": "s"}, "cannot tell"),
        ("unit,time_ms\n1,5\n", {"time_unit": "s"}, "are in ms"),
        ("unit,time\n1,0.5\n", {"sampling_rate": 30000}, "not whole"),
        ("unit,time_s\n1,0.5\n", {"time_column": "t"}, "'unit', 'time_s'"),
        ("unit,time_s\n1,0.5\n", {"labels": "good"}, "does not apply"),
        ("unit,time_s\n1,0.5\n", {"units": [2]}, "'2' is not among"),
    ],
)
def test_refusals_name_the_cause(text, options, cause, write, refusal):
    assert cause in refusal(write(text), **options)


@pytest.mark.parametrize(
    ("row", "cause"),
    [("3,inf", "'inf'"), ("3,", "no time"), ("3,1,5", "more"), ("3,1,5,7", "more")],
)
def test_damage_far_down_a_long_file(row, cause, write, refusal):
    rows = "".join(f"{n % 7},{n / 8}\n" for n in range(3000))
    message = refusal(write(f"A title\nunit,time_s\n{rows}{row}\n"))
    assert "line 3003 " in message
    assert cause in message


@pytest.mark.parametrize(("row", "cause"), [("3,1,,7", "more"), ("3,x", "'x'"), (",1", "an id")])
def test_damage_where_pandas_begins_a_chunk(row, cause, write, refusal):
    message = refusal(write("unit,time_s\n" + "1,0.5\n" * (2**18 - 1) + f"{row}\n1,0.5\n"))
    assert f"line {2**18 + 1} " in message
    assert cause in message


@pytest.mark.filterwarnings("error")
def test_one_late_name_keeps_all_ids_as_written(write):
    path = write("unit,time_s\n" + "007,0.5\n" * 2**18 + "mua,1\n")
    assert list(asset.read_spikes(path)) == ["007", "mua"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("unit;time_ms", "{0};{1}"),
        ("unit;time_ms", "n{0};{1},00"),
        ("unit,time_ms,depth", "{0}.0,{1}.000,1"),
        ("# times in ms", "{0}\t{1}.000"),
    ],
)
def test_plain_numbers_are_parsed_once_and_never_cell_by_cell(header, row, write, monkeypatch):
    import pandas as pd

    read_csv = Mock(wraps=pd.read_csv)
    monkeypatch.setattr(pd, "read_csv", read_csv)
    monkeypatch.setattr("asset.io.spelling.parse", lambda *_: pytest.fail("parsed cell by cell"))
    rows = "".join(row.format(n % 700, 250 + 250 * (n // 700)) + "\n" for n in range(2100))
    recording = asset.read_spikes(write(f"{header}\n{rows}\n"), id_column=0)
    assert [train.magnitude.tolist() for train in recording.values()] == [[0.25, 0.5, 0.75]] * 700
    assert read_csv.call_count == 1


def test_a_column_of_unknown_name_is_asked_about(write, refusal):
    path = write("Zelle,time_s,depth\n1,0.5,30\n")
    assert "give id_column=." in refusal(path)
    recording = asset.read_spikes(path, id_column="Zelle")
    assert list(recording) == [1]
    assert recording.columns_read == {"ids": ["Zelle"], "times": ["time_s"], "nothing": ["depth"]}


def test_the_numbers_that_pandas_puts_above_columns_are_no_spike(write, refusal, as_lists):
    path = write("0,1\n3.0,0.5\n4.0,0.25\n")
    assert "header=True" in refusal(path, time_unit="s")
    assert as_lists(asset.read_spikes(path, time_unit="s", header=True)) == {3: [0.5], 4: [0.25]}
    assert list(asset.read_spikes(path, time_unit="s", header=False)) == [0, 3, 4]


@pytest.mark.parametrize("header", ["", "a,b\n", "unit_1,unit_2\n", "1,2\n", ",time\n"])
@pytest.mark.parametrize("first", ["{}", "{}.5"])
@pytest.mark.parametrize("options", [{}, {"id_column": 0, "time_column": 1}])
def test_a_column_for_each_unit_is_never_misread(header, first, options, write, refusal):
    rows = "".join(f"{first.format(10 * n + 5)},{7.25 * n}\n" for n in range(12))
    assert "units_in=" in refusal(write(header + rows), time_unit="ms", **options)


def test_units_with_one_spike_each_are_read_under_their_name(write):
    rows = "".join(f"{n},0.5\n" for n in range(12))
    assert len(asset.read_spikes(write("neuron,time_s\n" + rows))) == 12


@pytest.mark.parametrize(
    "head",
    [
        "unit,time [0.1 ms]",
        "unit,time (x0.1 ms)",
        "unit,time (tenths of ms)",
        "# times in ms x 10\nunit,time",
        "# reaction time in ms\nunit,time",
        "# stimulus time unit: ms\nunit,time",
        "# video sampling rate: 30 Hz\nunit,sample",
    ],
)
def test_only_a_statement_about_the_spikes_gives_their_unit(head, write, refusal, as_lists):
    path = write(head + "\n1,5000\n")
    assert "sampling_rate=" in refusal(path)
    assert as_lists(asset.read_spikes(path, sampling_rate=10_000)) == {1: [0.5]}


@pytest.mark.parametrize("line", ["# Rat 3. All times are in ms", "Sorted spike times in ms"])
def test_a_statement_may_be_part_of_a_title(line, write, as_lists):
    assert as_lists(asset.read_spikes(write(line + "\nunit,time\n1,500\n"))) == {1: [0.5]}


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_tables(suffix, tmp_path, as_lists, refusal):
    path, content = tmp_path / f"a.csv.{suffix}", SAME_AS_CLEAN["windows"].encode()
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("a.csv", content)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(content))
    assert as_lists(asset.read_spikes(path)) == CLEAN
    path.write_bytes(path.read_bytes()[:-12])
    assert "cut short" in refusal(path)


@pytest.mark.parametrize("separator", ",;")
def test_axions_notes_and_table_of_wells_are_no_spikes(separator, write, as_lists):
    text = (
        'Investigator,"Doe, J.",Time (s),Electrode,Amplitude(mV)\r\n'
        "Recording Name,day 7,0.25,B2_14,0.021\r\n"
        "   Sampling Frequency,12.5 kHz,0.5,A1_11,0.034\r\n"
        "   Threshold,6,,,\r\n,,,,\r\n"
        "Well Information,,,,,\r\nWell,A1,A2,A3,B1,B2\r\nConcentration,1,2,3,4,5\r\n"
    )
    recording = asset.read_spikes(write(text.replace(",", separator)))
    assert as_lists(recording) == {"A1_11": [0.5], "B2_14": [0.25]}


def test_names_stay_as_written_in_natural_order(write):
    names = ["#1", "1.10", "=1+1", "NA", "a, b", "unit 2", "unit 10", "é"]
    rows = "".join(f'"{name}",0.5\n' for name in reversed(names))
    assert sorted(asset.read_spikes(write("unit,time_s\n" + rows))) == sorted(names)
    assert list(asset.read_spikes(write("unit,time_s\n1.10,1\n1.1,2\n"))) == ["1.1", "1.10"]
    assert list(asset.read_spikes(write("unit,time_s\na b,1\na\xa0b,2\n"))) == ["a b"]
    assert list(asset.read_spikes(write("unit,time_s\nu10,1\nu2,2\n"))) == ["u2", "u10"]
    assert list(asset.read_spikes(write(f"unit,time_s\n{2**53 + 1}.0,1\n"))) == [2**53 + 1]
    assert list(asset.read_spikes(write("unit,time_s\ntrue,1\nTRUE,2\n"))) == ["TRUE", "true"]
    assert list(asset.read_spikes(write(f"unit,time_s\n{2**63 + 1},1\n"))) == [2**63 + 1]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_asked_for(encoding, write, refusal, as_lists):
    path = write("unit,time (µs)\né,500000\n", encoding=encoding)
    assert "encoding=" in refusal(path)
    assert as_lists(asset.read_spikes(path, encoding=encoding)) == {"é": [0.5]}


def test_units_numbered_within_channels_are_not_merged(write, refusal, as_lists):
    path = write("Channel,Unit,Timestamp (s)\n3,1,0.5\n4,1,0.25\n")
    assert "both columns" in refusal(path)
    recording = asset.read_spikes(path, id_column=["channel", "unit"])
    assert as_lists(recording) == {"3/1": [0.5], "4/1": [0.25]}


def test_trials_with_their_own_clocks_are_not_superimposed(write, as_lists):
    path = write("trial,unit,time_s\n1,1,0.25\n1,2,0.5\n2,1,-0.25\n2,2,0.75\n")
    recording = asset.read_spikes(path)
    offset = recording.trial_offsets[1].item()
    assert as_lists(recording) == {1: [0.25, offset - 0.25], 2: [0.5, offset + 0.75]}
    assert recording.trials[0, 1] < recording.trials[1, 0]
    assert as_lists(asset.read_spikes(path, trials=False)) == {1: [-0.25, 0.25], 2: [0.5, 0.75]}


@pytest.mark.parametrize("gap", [0, 1.0005])
@pytest.mark.parametrize(("limits", "kept"), [({}, 7), ({"t_start": 0.5}, 5), ({"t_stop": 0.5}, 2)])
def test_trials_keep_their_last_spikes(gap, limits, kept, write):
    trials = [[0.1, 0.7, 1.0], [0.2, 0.8, 0.9013], [0.6]]
    rows = "".join(f"{n},1,{time + n * gap}\n" for n, times in enumerate(trials) for time in times)
    recording = asset.read_spikes(write("trial,unit,time_s\n" + rows))
    if gap and limits:  # on one clock, 0.5 s lies in the first trial
        kept = 6 if "t_start" in limits else 1
    binned = bin_spikes(recording, 5 * pq.ms, **{key: v * pq.s for key, v in limits.items()})
    assert len(binned.raster.neurons) == kept


def test_trials_on_one_clock_keep_it(write):
    recording = asset.read_spikes(write("trial,unit,time_s\n1,1,1\n1,2,2\n2,1,7\n2,2,9\n"))
    np.testing.assert_allclose(recording.trials.magnitude, [[1, 2], [7, 9]])
    assert recording.trial_offsets is None


@given(
    seed=st.integers(0, 2**32),
    n_spikes=st.sampled_from([2, 30, 1500]),
    separator=st.sampled_from([",", ";", "\t", " ", "|", ", "]),
    decimal=st.sampled_from(".,"),
    id_form=st.sampled_from(["{}", "{}.0", "n{}"]),
    above=st.sampled_from(["", "Spikes of day two\n\n", "# sorted by hand, twice\n"]),
    has_header=st.booleans(),
    step=st.sampled_from([1, -1]),
    line_end=st.sampled_from(["\n", "\r\n", "\n\n"]),
)
@settings(max_examples=80)
def test_any_style_gives_the_same_spikes(
    tmp_path_factory, seed, n_spikes, separator, decimal, id_form, above, has_header, step, line_end
):
    rng = np.random.default_rng(seed)
    ids, times = rng.integers(0, 12, n_spikes).tolist(), rng.uniform(0, 5000, n_spikes).tolist()
    named = id_form.startswith("n")
    # Without a header, "n1 0,5" could also be neuron "n1 0" at time 5.
    decimal = "." if "," in separator or (separator == " " and named) else decimal
    rows = [["Unit", "Time"]] * has_header
    rows += [
        [id_form.format(u), repr(t).replace(".", decimal)] for u, t in zip(ids, times, strict=True)
    ]
    path = tmp_path_factory.getbasetemp() / "style.txt"
    path.write_bytes((above + line_end.join(separator.join(row[::step]) for row in rows)).encode())
    expected = {}
    for time, unit in sorted(zip(times, ids, strict=True)):
        expected.setdefault(f"n{unit}" if named else unit, []).append(time)
    recording = asset.read_spikes(path, time_unit="s")
    assert {unit: train.magnitude.tolist() for unit, train in recording.items()} == expected


@given(st.lists(st.sampled_from([*'0127.,;\t \n\n"#-e', "unit", "time_s", "ms", "\n1,0.5\n"])))
@settings(max_examples=300)
def test_any_text_is_read_or_refused_by_name(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text("".join(pieces))
    with contextlib.suppress(asset.io.ReadError):
        recording = asset.read_spikes(path, time_unit="s")
        assert 0 < sum(map(len, recording.values())) <= len(re.findall(r"\d+", path.read_text()))


def test_songbird(data_folder):
    path = data_folder / "songbird" / "songbird_spikes.txt"
    recording, table = asset.read_spikes(path, time_unit="s"), np.loadtxt(path)
    assert (len(recording), sum(map(len, recording.values()))) == (74, 3336)
    for unit, times in recording.items():
        np.testing.assert_array_equal(times.magnitude, np.sort(table[table[:, 0] == unit, 1]))
