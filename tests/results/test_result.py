import errno
import json
import os
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
import quantities as pq

import asset
from asset import simulate
from tests.saved_results import VERSION_1, VERSION_2, VERSION_2_MATCH

IDS = ["<b>&", ("shank", 2), 2.5, b"raw", "\x1b[31m", "ü", *range(24)]
TRIALS = [[0, 0.4], [0.5, 1]] * pq.s


def search(**settings):
    background = dict(
        zip(IDS, simulate.background(n_neurons=30, rate=2 * pq.Hz, rng=0).values(), strict=True)
    )
    recording = asset.Recording(background, 0 * pq.s, 1 * pq.s, TRIALS)
    spikes, _ = simulate.plant(recording, 6, 4, onsets=[0.1, 0.6, 0.8] * pq.s, neurons=IDS[:24])
    return asset.detect(spikes, rng=7, progress=False, **settings)


@pytest.fixture(scope="module")
def result():
    return search()


@pytest.fixture
def saved(result, tmp_path):
    result.save(tmp_path / "result.asset")
    return tmp_path / "result.asset"


@pytest.mark.parametrize("settings", [{}, {"alpha": None}, {"t_stop": 0.3 * pq.s}])
def test_everything_survives_saving_and_pickling(settings, tmp_path):
    result = search(**settings)
    result.save(str(tmp_path / "no suffix"))
    for copy in (asset.load(tmp_path / "no suffix"), pickle.loads(pickle.dumps(result))):
        assert copy == result
        assert (copy.sses, copy.motifs, repr(copy)) == (result.sses, result.motifs, repr(result))
        assert list(map(type, copy.spikes.ids)) == list(map(type, IDS))
    assert os.listdir(tmp_path) == ["no suffix"]


def test_a_file_of_version_1_still_loads():
    result = asset.load(VERSION_1)
    (motif,) = result.motifs
    assert motif.neurons == IDS[:24]
    assert motif.trials.tolist() == [0, 1, 1]
    np.testing.assert_allclose(motif.onsets.magnitude, [0.1, 0.6, 0.8])
    assert (result.seed, result.settings["filter_shape"], len(result.sses)) == (7, (7, 2), 3)


def test_version_1_gets_what_its_bins_imply():
    result = asset.load(VERSION_1)
    (motif,) = result.motifs
    assert (result.by_surrogates, result.smallest_pvalue) == (True, 0.05)
    assert "p cannot fall below 0.05" in repr(result)
    np.testing.assert_allclose(motif.stops.magnitude, [0.13, 0.63, 0.83])
    np.testing.assert_allclose(motif.delays.magnitude, np.arange(24) // 4 * 0.005)
    assert motif.speeds.tolist() == [1, 1, 1]
    assert np.isnan([*motif.scores, motif.jitter.item()]).all()
    due = motif.onsets[motif.spike_occurrences] + motif.delays[motif.spike_members]
    assert np.abs((motif.spike_times - due).magnitude).max() < 0.0051
    assert len(set(zip(motif.spike_occurrences, motif.spike_members, strict=True))) == 3 * 24
    assert (len(result.null.families), len(result.null.leans)) == (3 * 19, 0)


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2, VERSION_2_MATCH])
def test_a_file_of_any_version_can_be_saved_again(path, tmp_path):
    result = asset.load(path)
    result.save(tmp_path / "again.asset")
    copy = asset.load(tmp_path / "again.asset")
    assert copy == result
    assert (copy.motifs, copy.sses, repr(copy)) == (result.motifs, result.sses, repr(result))
    assert copy.by_surrogates == (path == VERSION_1)


def test_a_file_of_version_2_still_loads():
    result = asset.load(VERSION_2)
    (motif,) = result.motifs
    assert motif.neurons == IDS[:15]
    assert (len(motif.onsets), np.flatnonzero(motif.speeds < 0).tolist()) == (30, [8, 13, 27])
    assert (motif.onsets[0].item(), motif.stops[0].item()) == pytest.approx(
        (0.198592, 0.331644), abs=1e-6
    )
    assert (len(motif.spike_times), len(result.spikes.listed.times)) == (400, 674)
    assert motif.pvalue == result.null.pvalues.min() == pytest.approx(2.418e-4, rel=1e-3)
    assert (result.settings["durations"], result.smallest_pvalue) == ((0.015, 20), 0)


def test_the_format_keeps_its_keys_and_arrays(saved):
    with np.load(saved) as new, np.load(VERSION_2) as old:
        assert json.loads(new["header.json"]).keys() == json.loads(old["header.json"]).keys()
        assert set(old) - set(new) == {"null/motif_scores"}
        arrays = set(old) & set(new) - {"header.json"}
        assert {n: new[n].dtype.kind for n in arrays} == {n: old[n].dtype.kind for n in arrays}


def test_numpy_alone_reads_the_file(result, saved):
    with np.load(saved, allow_pickle=False) as file:
        assert json.loads(file["header.json"])["version"] == 3
        np.testing.assert_allclose(file["motif_table/onsets"], [0.1, 0.6, 0.8])
        own = file["times/times"][file["motif_table/spikes"]]
    assert own.tolist() == result.motifs[0].spike_times.magnitude.tolist()


def test_a_full_disk_leaves_the_old_file(result, saved, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(OSError, match=r"No space left.*result\.asset"):
        result.save(saved)
    assert saved.read_bytes() == before
    assert os.listdir(saved.parent) == [saved.name]


def test_ids_that_json_cannot_hold_are_refused(result, tmp_path):
    spikes = replace(result.spikes, ids=[object(), *IDS[1:]])
    with pytest.raises(TypeError, match="cannot be saved"):
        replace(result, spikes=spikes).save(tmp_path / "result")
    assert not os.listdir(tmp_path)


def test_a_truncated_or_damaged_file_is_named(saved):
    whole = saved.read_bytes()
    damaged = whole[:60] + bytes(20) + whole[80:]
    for content in (b"", b"id,time\n", whole[: len(whole) // 2], whole[:-5], damaged):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=r"result\.asset is truncated, damaged or not"):
            asset.load(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "format version 4.*upgrade"),
        ({"format": "other"}, "not an asset result"),
        ({"ids": [1]}, "damaged"),
    ],
)
def test_newer_foreign_and_inconsistent_files(saved, change, message):
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["header.json"] = json.dumps(json.loads(members["header.json"]) | change)
    with zipfile.ZipFile(saved, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match=message):
        asset.load(saved)


@pytest.mark.parametrize("alpha", [0.05, None])
def test_ids_stay_text_in_print_and_html(alpha):
    result = search(alpha=alpha)
    assert "<b>&" in repr(result)
    assert "\x1b" not in repr(result) + repr(result.motifs)
    assert "&lt;b&gt;&amp;" in result._repr_html_()
    assert "<b>" not in result._repr_html_()


def test_sses_behave_as_a_list(result):
    sses = result.sses
    assert list(sses) == [sses[0], sses[1], sses[-1]] == sses[:] == sses
    assert sses[::-1][0] == sses[2] != sses[0]
    with pytest.raises(IndexError):
        sses[3]


def test_tables_agree_with_the_objects(result):
    pytest.importorskip("pandas")
    (motif,) = result.motifs
    row = result.to_dataframe().iloc[0]
    assert (row.pvalue, row.n_occurrences, row.neurons) == (motif.pvalue, 3, motif.neurons)
    assert row.duration_s == pytest.approx(0.03)
    assert result.to_dataframe("occurrences").trial.tolist() == [0, 1, 1]
    assert result.to_dataframe("neurons").neuron.tolist() == motif.neurons
    for row, sse in zip(result.to_dataframe("sses").itertuples(), result.sses, strict=True):
        assert (row.neurons, row.n_links, row.pvalue) == (sse.neurons, len(sse.links), sse.pvalue)
        assert [row.first_onset_s, row.second_onset_s] == sse.onsets.magnitude.tolist()
    with pytest.raises(ValueError, match="table must be one of"):
        result.to_dataframe("links")


def test_tables_hold_each_occurrence_and_its_spikes():
    result = asset.load(VERSION_2)
    (motif,) = result.motifs
    occurrences, spikes = result.columns("occurrences"), result.columns("motif_spikes")
    pairs = [
        (occurrences["stop_s"], motif.stops.magnitude),
        (occurrences["speed"], motif.speeds),
        (occurrences["score"], motif.scores),
        (occurrences["n_spikes"], np.bincount(motif.spike_occurrences)),
        (spikes["occurrence"], motif.spike_occurrences),
        (spikes["trial"], motif.trials[motif.spike_occurrences]),
        (spikes["time_s"], motif.spike_times.magnitude),
    ]
    for column, attribute in pairs:
        np.testing.assert_array_equal(column, attribute)
    assert spikes["neuron"].tolist() == [motif.neurons[k] for k in motif.spike_members]


@pytest.mark.parametrize("table", asset.Result.TABLES)
def test_empty_tables_keep_their_columns(result, table):
    empty = search(t_stop=0.3 * pq.s).columns(table)
    assert list(empty) == list(result.columns(table))
    assert {len(column) for column in empty.values()} == {0}
