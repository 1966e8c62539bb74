import contextlib
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest
import quantities as pq

import asset
from asset.backends.cpu.backend import CpuBackend
from tests.processes import run_python
from tests.searches import detect, links_of, recording

SAVED = Path(__file__).with_name("checkpoint_format_1.sqlite")


@pytest.fixture
def searched(monkeypatch):
    """The blocks that the CPU has searched."""
    blocks, search = [], CpuBackend.search
    monkeypatch.setattr(
        CpuBackend, "search", lambda *args: (blocks.append(args[1]), search(*args))[1]
    )
    return blocks


def kill_at_statement(number, path, call):
    """Run ``call`` in a process that dies as SQLite starts that statement, commits included."""
    code = f"""
        import itertools, os, signal, sqlite3
        from asset.backends.cpu.backend import CpuBackend
        from tests.searches import detect

        def connect(*args, connect=sqlite3.connect, count=itertools.count(1), **options):
            database = connect(*args, **options)
            database.set_trace_callback(
                lambda text: next(count) == {number} and os.kill(os.getpid(), signal.SIGKILL)
            )
            return database

        sqlite3.connect, CpuBackend.block_operations = connect, 1
        detect(checkpoint={str(path)!r}, {call})
    """
    run_python(code, status=-signal.SIGKILL)


@pytest.mark.parametrize("statement", [1, 6, 14, 32, 37])
def test_a_killed_search_resumes(statement, tmp_path, searched):
    path = tmp_path / "search.checkpoint"
    kill_at_statement(statement, path, "")
    expected = links_of(detect())
    searched.clear()
    assert links_of(detect(checkpoint=path)) == expected
    assert 0 < len(searched) < 10  # the killed search had ten blocks
    searched.clear()
    assert links_of(detect(checkpoint=path)) == expected
    assert not searched


def test_another_backend_resumes(gpu_backend, tmp_path):
    kill_at_statement(32, tmp_path / "file", "")
    assert links_of(detect(checkpoint=tmp_path / "file", backend=gpu_backend)) == links_of(detect())


def test_surrogates_resume_with_the_seed_that_was_drawn(tmp_path):
    kill_at_statement(90, tmp_path / "file", "alpha=0.2")
    with contextlib.closing(sqlite3.connect(tmp_path / "file")) as database:
        [(seed,)] = database.execute("SELECT seed FROM search")
    resumed, whole = (
        detect(checkpoint=tmp_path / "file", alpha=0.2),
        detect(alpha=0.2, rng=int(seed)),
    )
    assert resumed.null.motif_scores.tolist() == whole.null.motif_scores.tolist()
    assert links_of(resumed) == links_of(whole)


def test_another_search_is_refused(tmp_path):
    path = tmp_path / "file"
    detect(checkpoint=path, rng=1)
    before = path.read_bytes()
    for changes, cause in [
        ({"spikes": list(recording().values())[1:]}, "spikes"),
        ({"thresholds": (0.9, 0.9999)}, "thresholds"),
        ({"bin_size": 4 * pq.ms}, "bin_size"),
        ({"rng": 2}, "rng"),
    ]:
        with pytest.raises(ValueError, match=f"with other {cause}"):
            detect(checkpoint=path, **changes)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"my only copy of the data" * 99])
def test_a_foreign_file_is_left_alone(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=r"file is not a.* checkpoint"):
        detect(checkpoint=tmp_path / "file")
    assert (tmp_path / "file").read_bytes() == content


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(OSError, match="absent"):
        detect(checkpoint=tmp_path / "absent" / "file")


def search_fixed_spikes(path):
    spikes = {
        neuron: [0.1025 + neuron // 5 * 0.005, 0.6025 + neuron // 5 * 0.005] * pq.s
        for neuron in range(35)
    }
    return detect(asset.Recording(spikes, 0 * pq.s, 1 * pq.s), checkpoint=path)


def test_format_1_opens(tmp_path, searched):
    [sse] = search_fixed_spikes(shutil.copy(SAVED, tmp_path)).sses
    assert list(sse.links) == [(120 + link, 20 + link) for link in range(7)]
    assert not searched


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    detect(checkpoint="~/search.sqlite")
    assert (tmp_path / "search.sqlite").stat().st_size
