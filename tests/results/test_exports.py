import dataclasses
import datetime

import numpy as np
import pytest
import quantities as pq

import asset
from asset.model.table import joined
from tests.replays import ONSETS, QUICK, TEMPLATES, as_detected, detected, matched, trains

neo = pytest.importorskip("neo")
pynapple = pytest.importorskip("pynapple")
pynwb = pytest.importorskip("pynwb")


def new_nwb():
    return pynwb.NWBFile("test", "test", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))


def through_pynapple(result, folder, **options):
    result.to_pynapple(**options).save(folder / "found.npz")
    read = pynapple.load_file(folder / "found.npz")
    return read.start, read.end, read.metadata


def through_neo(result, folder, **options):
    block, segment = neo.Block(), neo.Segment()
    block.segments.append(segment)
    segment.epochs.append(result.to_neo(**options))
    with neo.NixIO(str(folder / "found.nix"), "ow") as file:
        file.write_block(block)
    with neo.NixIO(str(folder / "found.nix"), "ro") as file:
        (read,) = file.read_block().segments[0].epochs
    return read.times.magnitude, (read.times + read.durations).magnitude, read.array_annotations


def through_nwb(result, folder, **options):
    with pynwb.NWBHDF5IO(folder / "found.nwb", "w") as file:
        file.write(new_nwb())
    with pynwb.NWBHDF5IO(folder / "found.nwb", "r+") as file:
        nwbfile = file.read()
        result.to_nwb(nwbfile, **options)
        file.write(nwbfile)
    with pynwb.NWBHDF5IO(folder / "found.nwb") as file:
        read = file.read().intervals["sequences"].to_dataframe()
    return read.start_time, read.stop_time, read


@pytest.fixture(params=[through_pynapple, through_neo, through_nwb])
def round_trip(request, tmp_path):
    return lambda result, **options: request.param(result, tmp_path, **options)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("kind", ["detect", "trials", "events", "learnt"])
def test_every_column_comes_back(round_trip, kind):
    result = detected() if kind == "detect" else matched(kind)
    (starts, stops, read), columns = round_trip(result), result.columns("occurrences")
    assert len(starts) >= 4
    np.testing.assert_allclose([starts, stops], [columns["onset_s"], columns["stop_s"]], atol=1e-9)
    for name, column in columns.items():
        np.testing.assert_array_equal(read[name], column)


def test_a_motif_without_occurrences_is_empty(round_trip):
    assert len(round_trip(matched("scan"), motif=1)[0]) == 0


def test_clocks_of_their_own_need_offsets(round_trip):
    result = matched("own clocks")
    with pytest.raises(ValueError, match="clock of its own: give offsets="):
        round_trip(result)
    with pytest.raises(ValueError, match="each of the 3 trials"):
        round_trip(result, offsets=[0, 1] * pq.s)
    starts, _, read = round_trip(result, offsets=[2, 1, 0] * pq.min)
    np.testing.assert_allclose(starts, [1, 121, 123, 125], atol=0.02)
    assert list(read["trial"]) == [2, 0, 0, 0]


def test_one_trial_keeps_its_clock():
    epoch = matched("own clocks").to_neo(trial=2)
    np.testing.assert_allclose(epoch.times.magnitude, [1], atol=0.02)
    assert epoch.labels.tolist() == ["motif 0"]


def moved(onsets):
    """Four occurrences of 25 ms."""
    times = {"onsets": np.array(onsets), "stops": np.add(onsets, 0.025)}
    table = dataclasses.replace(detected().motif_table, **times)
    return dataclasses.replace(detected(), motif_table=table)


def test_pynapple_keeps_every_row_of_occurrences_that_overlap_or_touch():
    result = moved([0.1, 0.12, 0.5, 0.525])
    with pytest.warns(UserWarning, match="had to be shortened") as caught:
        intervals = result.to_pynapple()
    assert len(caught) == 1
    expected = [[0.1, 0.1225], [0.1225, 0.145], [0.5, 0.525], [0.525, 0.55]]
    np.testing.assert_allclose(intervals.values, expected, atol=2e-6)
    np.testing.assert_array_equal(intervals.metadata["stop_s"], result.motifs[0].stops.magnitude)
    with pytest.raises(ValueError, match="coincide"):
        moved([0.1, 0.1, 0.1, 0.5]).to_pynapple()


def test_pynapple_takes_motifs_that_overlap_one_at_a_time():
    once = asset.match(trains(), TEMPLATES[0], alpha=0.01, **QUICK)
    result = as_detected(dataclasses.replace(once, motif_table=joined([once.motif_table] * 2)))
    with pytest.raises(ValueError, match=r"motifs 0 and 1 overlap .* motif="):
        result.to_pynapple()
    np.testing.assert_allclose(result.to_pynapple(1).start, ONSETS, atol=0.02)
    assert result.to_neo().array_annotations["motif"].tolist() == [0, 1] * 6


def test_no_table_of_an_nwb_file_is_replaced():
    nwbfile = new_nwb()
    table = detected().to_nwb(nwbfile)
    for name in ("sequences", "trials"):
        with pytest.raises(ValueError, match="is taken"):
            matched("scan").to_nwb(nwbfile, name)
    assert dict(nwbfile.intervals) == {"sequences": table}
    with pytest.raises(TypeError, match="NWBFile, not a str"):
        detected().to_nwb("session.nwb")
