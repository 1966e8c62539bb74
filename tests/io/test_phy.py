import numpy as np
import pytest

import asset

ALL = {3: [0.5, 2.0], 7: [1.0], 12: [1.5]}


@pytest.fixture
def folder(tmp_path):
    """As Kilosort 2 writes it on Windows: columns, and a path that is no valid Python."""
    np.save(tmp_path / "spike_times.npy", np.array([[15000], [30000], [45000], [60000]], "u8"))
    np.save(tmp_path / "spike_templates.npy", np.array([[0], [1], [1], [0]], "u4"))
    np.save(tmp_path / "spike_clusters.npy", np.array([3, 7, 12, 3], "i4"))
    params = "dat_path = 'C:\\Users\\é.bin'\r\nsample_rate = 30000.  # Hz\r\n"
    (tmp_path / "params.py").write_bytes(params.encode("cp1252"))
    return tmp_path


def test_clusters_else_templates(folder, as_lists):
    assert as_lists(asset.read_spikes(folder)) == ALL
    assert as_lists(asset.read_spikes(folder / "params.py")) == ALL
    (folder / "spike_clusters.npy").unlink()
    assert as_lists(asset.read_spikes(folder)) == {0: [0.5, 2.0], 1: [1.0, 1.5]}


def test_the_curators_labels_decide(folder, refusal):
    (folder / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n3\tmua\n7\tgood\n12\tgood\n")
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\r\n3\tgood\r\n7\tNoise\r\n\r\n")
    assert list(asset.read_spikes(folder)) == [3, 12]
    assert list(asset.read_spikes(folder, include_noise=True)) == [3, 7, 12]
    assert list(asset.read_spikes(folder, labels="noise")) == [7]
    assert list(asset.read_spikes(folder, labels="good")) == [3]
    assert list(asset.read_spikes(folder, units=["12"])) == [12]
    assert "'good', 'noise'" in refusal(folder, labels="great")
    assert "unit 7 is labelled 'noise'" in refusal(folder, units=[7])


@pytest.mark.parametrize("name", ["cluster_KSLabel.tsv", "cluster_group.tsv"])
def test_the_sorters_labels_count_until_someone_curates(name, folder):
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tunsorted\n")
    (folder / name).write_text("cluster_id\tKSLabel\n3\tmua\n7\tgood\n12\tgood\n")
    assert list(asset.read_spikes(folder, labels="good")) == [7, 12]


def test_damage_matters_only_in_the_table_that_decides(folder, refusal):
    (folder / "cluster_info.tsv").write_text("cluster_id\tgroup\n3\tgood\n\tnoise\n")
    assert "cluster_info.tsv: '' is not the number" in refusal(folder)
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tnoise\n")
    assert list(asset.read_spikes(folder)) == [7, 12]


@pytest.mark.parametrize("names", [(40, 3), ("a", "b")])
def test_an_export_keeps_spikeinterfaces_ids(names, folder, as_lists):
    rows = "cluster_id\tsi_unit_id\n3\t{}\n7\t{}\n".format(*names)
    (folder / "cluster_si_unit_ids.tsv").write_text(rows)
    assert as_lists(asset.read_spikes(folder)) == dict(
        zip([*names, "phy12"], ALL.values(), strict=True)
    )


def test_params_are_never_run(folder, refusal, as_lists):
    marker = folder / "ran"
    (folder / "params.py").write_text(f"open({str(marker)!r}, 'w')\nsample_rate = 3 * 10000\n")
    assert "sampling_rate=" in refusal(folder)
    assert as_lists(asset.read_spikes(folder, sampling_rate=30000)) == ALL
    assert not marker.exists()


def test_a_calibrated_rate_replaces_the_stated_one(folder):
    with pytest.warns(UserWarning, match="30000"):
        assert asset.read_spikes(folder, sampling_rate=15000)[7].item() == 2


def test_damaged_folders(folder, refusal):
    (folder / "params.py").unlink()
    assert "sampling_rate=" in refusal(folder)
    np.save(folder / "spike_clusters.npy", np.arange(3))
    assert "4 spikes, but spike_clusters.npy has 3" in refusal(folder)
    times = folder / "spike_times.npy"
    times.write_bytes(times.read_bytes()[:-5])
    assert "spike_times.npy: cannot be read" in refusal(folder)


def test_agrees_with_spikeinterface(tmp_path):
    extractors = pytest.importorskip("spikeinterface.extractors")
    rng, folder = np.random.default_rng(0), tmp_path / "kilosort4"
    folder.mkdir()
    np.save(folder / "spike_times.npy", np.sort(rng.integers(0, 10**7, 5000)))
    np.save(folder / "spike_clusters.npy", rng.integers(0, 20, 5000, "i4"))
    (folder / "params.py").write_text("sample_rate = 29999.87\n")
    groups = "".join(f"{n}\t{'noise' if n % 3 else 'good'}\n" for n in range(20))
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n" + groups)
    theirs = extractors.read_phy(folder, exclude_cluster_groups="noise")
    ours = asset.read_spikes(tmp_path)
    assert list(ours) == list(theirs.unit_ids)
    for unit, times in ours.items():
        np.testing.assert_allclose(times.magnitude, theirs.get_unit_spike_train(unit) / 29999.87)


def test_a_classifiers_verdicts_count_where_no_curator_has_spoken(folder):
    (folder / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n3\tgood\n7\tgood\n12\tmua\n")
    (folder / "cluster_snr.tsv").write_text("cluster_id\tsnr\n3\t4.5\n")
    verdicts = "cluster_id\tbc_unitType\n3\tNON-SOMA MUA\n7\tNOISE\n12\tGOOD\n"
    (folder / "cluster_bc_unitType.tsv").write_text(verdicts)
    assert list(asset.read_spikes(folder)) == [3, 12]
    assert list(asset.read_spikes(folder, labels="good")) == [12]
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tgood\n")
    assert list(asset.read_spikes(folder)) == [3, 12]
    assert list(asset.read_spikes(folder, labels="good")) == [3]
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n7\tgood\n")
    assert list(asset.read_spikes(folder)) == [3, 7, 12]
