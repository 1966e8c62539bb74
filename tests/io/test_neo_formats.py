import pickle
import struct

import pytest
import quantities as pq

import asset

neo = pytest.importorskip("neo")


def block(*segments):
    """Each segment is a start and the ms since then of each named train."""
    made = neo.Block()
    for start, trains in segments:
        made.segments.append(neo.Segment())
        for name, times in trains.items():
            times = [start + time for time in times]
            train = neo.SpikeTrain(times, start + 1000.0, "ms", t_start=start, name=name)
            made.segments[-1].spiketrains.append(train)
    return made


@pytest.fixture
def nix(tmp_path):
    pytest.importorskip("nixio")

    def written(content):
        with neo.io.NixIO(str(tmp_path / "a.nix"), "ow") as io:
            io.write_block(content)
        return tmp_path / "a.nix"

    return written


def test_nix_is_read_and_left_as_it_was(nix, as_lists, refusal):
    path = nix(block((0, {"b": [500.0], "a": [250.0]})))
    before = path.read_bytes()
    recording = asset.read_spikes(path)
    assert as_lists(recording) == {"b": [0.5], "a": [0.25]}
    assert (recording.t_stop.item(), recording.trials) == (1, None)
    assert path.read_bytes() == before
    path.write_bytes(before[:2000])
    assert "cannot be read as Nix" in refusal(path)


@pytest.mark.parametrize("second_start", [0, 5000])
def test_segments_are_trials_on_their_own_clocks(second_start, nix):
    from asset.spikes.binning import bin_spikes

    content = block((0, {"a": [250.0], "b": []}), (second_start, {"b": [500.0], "a": []}))
    binned = bin_spikes(asset.read_spikes(nix(content)), 10 * pq.ms)
    trials, times = binned.locate(binned.raster.bins())
    assert [binned.ids[neuron] for neuron in binned.raster.neurons] == ["a", "b"]
    assert trials.tolist() == [0, 1]
    assert times.tolist() == pytest.approx([0.25, second_start / 1000 + 0.5])


def test_neos_matlab_files(tmp_path, as_lists):
    neo.io.NeoMatlabIO(tmp_path / "a.mat").write_block(block((0, {"a": [250.0, 500.0]})))
    assert as_lists(asset.read_spikes(tmp_path / "a.mat")) == {"a": [0.25, 0.5]}


def test_klustakwik_gets_no_default_rate(tmp_path, refusal, as_lists):
    (tmp_path / "rat.fet.1").write_text("1\n7 1000\n8 2000\n9 3000\n")
    (tmp_path / "rat.clu.1").write_text("2\n2\n3\n2\n")
    assert "sampling_rate=" in refusal(tmp_path / "rat.clu.1")
    recording = asset.read_spikes(tmp_path / "rat.clu.1", sampling_rate=2000)
    assert list(as_lists(recording).values()) == [[0.5, 1.5], [1.0]]


def test_a_vendors_format_that_neo_reads_lazily(tmp_path, as_lists):
    header = struct.pack("<4si256sdiii260x", b"NEX1", 104, b"", 1000.0, 0, 2000, 1)
    neuron = struct.pack("<ii64sii128x", 0, 100, b"sig001a", 544 + 208, 2)
    (tmp_path / "a.nex").write_bytes(header + neuron + struct.pack("<2i", 500, 1250))
    assert as_lists(asset.read_spikes(tmp_path / "a.nex")) == {"sig001a": [0.5, 1.25]}


def test_pickles_are_refused(tmp_path, refusal):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(block((0, {"a": [1.0]}))))
    assert "can run code" in refusal(tmp_path / "a.pkl")
    assert "can run code" in refusal(tmp_path / "a.pkl", format="PickleIO")


@pytest.mark.parametrize(
    "suffix", ["nex", "plx", "nev", "smr", "h5", "pdf", "csv", "mat", "xlsx", "json"]
)
def test_foreign_files_get_one_line(suffix, tmp_path, refusal):
    (tmp_path / f"a.{suffix}").write_bytes(b"%PDF-1.7\n\xe2\xe3\xcf\xd3\n")
    assert refusal(tmp_path / f"a.{suffix}")
