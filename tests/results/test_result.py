import errno
import json
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import quantities as pq

import asset
from asset import simulate

IDS = ["<b>&", ("shank", 2), 2.5, b"raw", "\x1b[31m", "ü", *range(24)]
TRIALS = [[0, 0.4], [0.5, 1]] * pq.s
VERSION_1 = Path(__file__).with_name("version-1.asset")


def search(**settings):
    background = dict(
        zip(IDS, simulate.background(n_neurons=30, rate=2 * pq.Hz, rng=0).values(), strict=True)
    )
    recording = asset.Recording(background, 0 * pq.s, 1 * pq.s, TRIALS)
    spikes, _ = simulate.plant(recording, 6, 4, onsets=[0.1, 0.6, 0.8] * pq.s, neurons=IDS[:24])
    return asset.detect(spikes, rng=7, n_surrogates=19, progress=False, **settings)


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


def test_numpy_alone_reads_the_file(result, saved):
    with np.load(saved, allow_pickle=False) as file:
        assert json.loads(file["header.json"])["version"] == 1
        assert file["motif_table/onsets"].tolist() == [20, 100, 140]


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
        ({"version": 2}, "format version 2.*upgrade"),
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


@pytest.mark.parametrize("table", ["motifs", "occurrences", "neurons", "sses"])
def test_empty_tables_keep_their_columns(result, table):
    empty = search(t_stop=0.3 * pq.s).columns(table)
    assert list(empty) == list(result.columns(table))
    assert {len(column) for column in empty.values()} == {0}
