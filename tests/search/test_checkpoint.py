import contextlib
import json
import math
import shutil
from pathlib import Path

import pytest
import quantities as pq

import asset
from asset.backends.cpu.backend import CpuBackend
from asset.search.records import Records
from asset.search.scales import ScaleSearch
from tests import planted
from tests.processes import run_python
from tests.searches import detect, links_of, loose_recording, recording

SAVED = Path(__file__).with_name("checkpoint_format_1.sqlite")
#: Written by the release that tested against surrogates: the defaults, and ``rng=7``.
SAVED_TESTED = SAVED.with_name("checkpoint_format_1_tested.sqlite")
#: Written by release 0.2.0, with time scales: ``repeated_spikes``, ``DURATIONS``, ``rng=7``.
SAVED_SCALES = SAVED.with_name("checkpoint_release_0_2.checkpoint")
DURATIONS = [0.05, 0.1] * pq.s


@pytest.fixture
def searched(monkeypatch):
    """The blocks that the CPU has searched."""
    blocks, search = [], CpuBackend.search
    monkeypatch.setattr(
        CpuBackend, "search", lambda *args: (blocks.append(args[1]), search(*args))[1]
    )
    return blocks


def kill_at_record(number, path, call):
    """Run ``call`` in a process that dies once it has written part of that record."""
    code = f"""
        import itertools, os, threading
        from asset.backends.cpu.backend import CpuBackend
        from asset.search.records import Records
        from tests.searches import detect

        def add(records, *args, add=Records.add, count=itertools.count(1), turn=threading.Lock()):
            with turn:
                add(records, *args)
                if next(count) == {number}:
                    os.truncate({str(path)!r}, records.size - 9)
                    os._exit(9)

        Records.add, CpuBackend.block_operations = add, 1
        detect(checkpoint={str(path)!r}, {call})
    """
    run_python(code, status=9)


def stored(path):
    return contextlib.closing(Records(str(path)))


@pytest.mark.parametrize("record", [1, 2, 7])
def test_a_killed_search_resumes(record, tmp_path, searched):
    path = tmp_path / "search.checkpoint"
    kill_at_record(record, path, "")
    expected = links_of(detect())
    searched.clear()
    assert links_of(detect(checkpoint=path)) == expected
    assert 0 < len(searched) < 10  # the killed search had ten blocks
    searched.clear()
    assert links_of(detect(checkpoint=path)) == expected
    assert not searched


def test_another_backend_resumes(gpu_backend, tmp_path):
    kill_at_record(7, tmp_path / "file", "")
    assert links_of(detect(checkpoint=tmp_path / "file", backend=gpu_backend)) == links_of(detect())


def test_a_tested_search_resumes_with_the_seed_that_was_drawn(tmp_path):
    kill_at_record(25, tmp_path / "file", "alpha=0.2")
    with stored(tmp_path / "file") as records:
        seed = json.loads(records.get("search", ""))[-1]
    resumed, whole = (
        detect(checkpoint=tmp_path / "file", alpha=0.2),
        detect(alpha=0.2, rng=seed),
    )
    assert whole.motifs
    assert resumed == whole


def test_finished_time_scales_are_not_searched_again(tmp_path, monkeypatch, searched):
    spikes, path = loose_recording(), tmp_path / "file"
    started, run = [], ScaleSearch.run

    def interrupted(search, scorer):
        started.append(search.scale)
        if len(started) >= last:
            raise KeyboardInterrupt
        return run(search, scorer)

    monkeypatch.setattr(ScaleSearch, "run", interrupted)
    last = math.inf
    whole, every_scale = planted.detect(spikes), set(started)
    assert whole.motifs
    started.clear()
    last = 6
    with pytest.raises(KeyboardInterrupt):
        planted.detect(spikes, checkpoint=path)
    with stored(path) as records:
        n_finished = len(records.names("scales"))
    assert 0 < n_finished < len(every_scale)
    last = math.inf
    for n_left in len(every_scale) - n_finished, 0:
        started.clear()
        searched.clear()
        assert planted.detect(spikes, checkpoint=path) == whole
        assert len(started) == n_left
    assert not searched


def test_stored_time_scales_serve_only_the_same_spike_times_and_durations(tmp_path):
    spikes, path = loose_recording(), tmp_path / "file"
    planted.detect(spikes, checkpoint=path)
    # The bins are the same, so the pair search is.
    centred = {k: (t.magnitude // 0.005 + 0.5) * 0.005 * pq.s for k, t in spikes.items()}
    for data, settings in [
        (asset.Recording(centred, spikes.t_start, spikes.t_stop), {"bin_size": 5 * pq.ms}),
        (spikes, {"durations": [0.1, 0.2] * pq.s}),
    ]:
        assert planted.detect(data, checkpoint=path, **settings) == planted.detect(data, **settings)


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


def fixed_spikes():
    spikes = {
        neuron: [0.1025 + neuron // 5 * 0.005, 0.6025 + neuron // 5 * 0.005] * pq.s
        for neuron in range(35)
    }
    return asset.Recording(spikes, 0 * pq.s, 1 * pq.s)


def test_format_1_opens(tmp_path, searched):
    [sse] = detect(fixed_spikes(), checkpoint=shutil.copy(SAVED, tmp_path)).sses
    assert list(sse.links) == [(120 + link, 20 + link) for link in range(7)]
    assert not searched


def test_a_tested_search_of_format_1_resumes_with_its_seed_and_its_scan(tmp_path, searched):
    expected = planted.detect(fixed_spikes(), rng=7)
    n_blocks = len(searched)
    searched.clear()
    path = shutil.copy(SAVED_TESTED, tmp_path)
    assert planted.detect(fixed_spikes(), rng=None, checkpoint=path) == expected
    assert len(expected.motifs) == 1
    assert len(searched) == n_blocks - 1


def repeated_spikes():
    onsets = [0.5 * k + 0.005 * (k * k % 47) + 0.0025 for k in range(24)] * pq.s
    spikes = {neuron: onsets + 0.005 * neuron * pq.s for neuron in range(15)}
    return asset.Recording(spikes, 0 * pq.s, 12 * pq.s)


def test_release_0_2_resumes_with_its_seed_and_its_scan_but_not_its_templates(tmp_path, searched):
    expected = planted.detect(repeated_spikes(), durations=DURATIONS, rng=7)
    n_blocks = len(searched)
    searched.clear()
    path = shutil.copy(SAVED_SCALES, tmp_path)
    with stored(path) as records:
        assert records.names("scales")
    resumed = planted.detect(repeated_spikes(), durations=DURATIONS, rng=None, checkpoint=path)
    assert resumed == expected
    assert len(expected.motifs) == 1
    assert len(searched) < n_blocks


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    detect(checkpoint="~/search.checkpoint")
    assert (tmp_path / "search.checkpoint").stat().st_size
