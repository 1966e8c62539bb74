import inspect
import signal
import subprocess
import sys

import numpy as np
import pytest
import quantities as pq

import asset
from asset import simulate
from asset.cli import main, parser
from asset.cli.messages import in_options
from tests.saved_results import VERSION_1

QUICK = ["--seed", "0", "--backend", "cpu", "--no-progress"]


def save(recording, path):
    rows = [(unit, time) for unit, train in recording.items() for time in train.magnitude]
    np.save(path, np.array(rows, [("unit", int), ("time_s", float)]))
    return str(path)


@pytest.fixture
def spikes(tmp_path):
    planted, _ = simulate.plant(simulate.background(rng=0), onsets=[0.1, 0.4, 0.7] * pq.s, rng=1)
    return save(planted, tmp_path / "spikes.npy")


@pytest.fixture
def detect(spikes, tmp_path):
    """Runs the command, and loads what it wrote."""

    def run(*options, file=spikes):
        out = tmp_path / "out"
        assert main(["detect", file, "-o", str(out), "--overwrite", "--no-report", *options]) == 0
        return asset.load(out / "result.asset")

    return run


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(asset, "detect", lambda *_, **__: pytest.fail("the search began"))


def test_every_setting_has_an_option():
    def keywords(function):
        parameters = inspect.signature(function).parameters.values()
        return {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}

    assert keywords(asset.detect) == {*parser.SEARCH, *parser.RUNNING, "trials", "progress"}
    assert keywords(asset.read_spikes) == {*parser.READING, "trials"}


def test_report_takes_the_folder_that_detect_wrote(detect, tmp_path):
    result = detect(*QUICK)
    assert main(["report", str(tmp_path / "out"), "-o", str(tmp_path / "b"), "--no-report"]) == 0
    assert asset.load(tmp_path / "b" / "result.asset") == result


def test_the_command_equals_the_call(detect, spikes, capsys):
    options = "--bin-size 1/200s --filter-shape 5 2 --n-largest 4 --thresholds 0.9 0.99999"
    options += " --max-distance 4 --min-neighbors 2 --stretch 3 --kernel-width 0.3s --max-lag 800ms"
    options += " --t-start 0.05s --t-stop 0.95s --alpha 0.1 --time-scale 30ms --max-memory 200M"
    options += " --durations 10ms 0.2s --n-surrogates 2"
    result = detect(*QUICK, *options.split())
    assert result == asset.detect(
        asset.read_spikes(spikes),
        **dict(bin_size=5 * pq.ms, filter_shape=(5, 2), n_largest=4, thresholds=(0.9, 0.99999)),
        **dict(max_distance=4, min_neighbors=2, stretch=3, kernel_width=0.3 * pq.s),
        **dict(max_lag=0.8 * pq.s, t_start=0.05 * pq.s, t_stop=0.95 * pq.s, alpha=0.1),
        **dict(time_scale=30 * pq.ms, rng=0, n_surrogates=2, backend="cpu"),
        durations=(10 * pq.ms, 0.2 * pq.s),
    )
    np.testing.assert_allclose(result.motifs[0].onsets.magnitude, [0.1, 0.4, 0.7])
    assert result.summary() in capsys.readouterr().out


@pytest.fixture
def loose(tmp_path):
    background = simulate.background("poisson", 30, 1 * pq.Hz, 30 * pq.s, rng=0)
    planted, truth = simulate.plant_sequence(background, "jittered", rng=1)
    return save(planted, tmp_path / "loose.npy"), truth.onsets.magnitude


def test_a_loose_sequence_needs_no_setting_and_durations_exclude_it(detect, loose):
    file, onsets = loose
    (motif,) = detect(*QUICK, file=file).motifs
    assert np.abs(motif.onsets.magnitude - onsets[:, None]).min(axis=1).max() < 0.02
    assert detect(*QUICK, "--durations", "2s", "5s", file=file).motifs == []


@pytest.mark.xfail(strict=True, reason="one weak occurrence is there by chance")
def test_a_loose_sequence_has_no_other_occurrence(detect, loose):
    file, onsets = loose
    assert len(detect(*QUICK, file=file).motifs[0].onsets) == len(onsets)


def test_report_takes_a_result_of_version_1(tmp_path):
    pytest.importorskip("matplotlib")
    assert main(["report", str(VERSION_1), "-o", str(tmp_path)]) == 0
    assert asset.load(tmp_path / "result.asset") == asset.load(VERSION_1)
    assert "19 surrogates" in (tmp_path / "report.html").read_text("utf-8")


def test_a_missing_executor_says_what_to_install(spikes, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "mpi4py.futures", None)
    assert main(["detect", spikes, "-o", str(tmp_path), "--no-report", "--executor", "mpi"]) == 1
    assert 'pip install "mpi4py"' in capsys.readouterr().err


def test_demo_and_report_write_tables_without_matplotlib(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    first, second = tmp_path / "first", tmp_path / "second"
    assert main(["demo", "-o", str(first), "--no-report", "--backend", "cpu"]) == 0
    assert main(["report", str(first / "result.asset"), "-o", str(second), "--no-report"]) == 0
    assert (first / "motifs.csv").read_bytes() == (second / "motifs.csv").read_bytes()


@pytest.mark.parametrize("executor", ["threads:2", "processes:1"])
def test_executors_change_nothing(executor, detect):
    options = "--alpha", "none", "--backend", "cpu"
    assert len((alone := detect(*options)).sses)
    assert detect(*options, "--executor", executor) == alone


def test_dask_by_its_address(detect):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        result = detect("--alpha", "none", "--executor", f"dask:{cluster.scheduler_address}")
    assert result == detect("--alpha", "none")


def test_trials_from_a_table(detect, tmp_path):
    pytest.importorskip("pandas")
    (tmp_path / "trials.csv").write_text("start,stop\n0,300\n350,900\n")
    result = detect(*QUICK, "--trials", str(tmp_path / "trials.csv"), "--trials-unit", "ms")
    assert result.motifs[0].trials.tolist() == [0, 1, 1]


def test_finding_nothing_is_a_statement_and_a_report(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    file = save(simulate.background(n_neurons=10, rng=0), tmp_path / "quiet.npy")
    assert main(["detect", file, "-o", str(tmp_path / "a"), *QUICK]) == 0
    assert "No significant sequence" in capsys.readouterr().out
    assert main(["report", str(tmp_path / "a" / "result.asset"), "-o", str(tmp_path / "b")]) == 0
    for folder in "ab":
        assert "No significant sequence" in (tmp_path / folder / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (["--bin-size", "5"], 2, "with its unit"),
        (["--bin-size", "0ms"], 1, "--bin-size must be positive"),
        (["--durations", "1s"], 2, "expected 2 arguments"),
        (["--durations", "1", "2"], 2, "with its unit"),
        (["--durations", "2s", "1s"], 1, "a shortest and a longest time"),
        (["--n-largest", "0"], 1, "--n-largest must be"),
        (["--time-unit", "ms"], 1, "but --time-unit says ms"),
        (["--trials", "absent.csv"], 1, "absent.csv: No such file"),
        (["--executor", "slurm"], 2, "processes:N"),
        (["--backend", "tpu"], 1, "tpu"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(options, status, cause, spikes, tmp_path, capsys):
    words = ["detect", spikes, "-o", str(tmp_path / "out"), "--no-report", "--no-progress"]
    assert main(words + options) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_obstacles_are_found_before_the_search(spikes, tmp_path, no_search, monkeypatch, capsys):
    def complaint(file, *options):
        assert main(["detect", file, *options]) == 1
        return capsys.readouterr().err

    mine = tmp_path / "neurons.csv"
    mine.write_text("mine")
    assert "--overwrite" in complaint(spikes, "-o", str(tmp_path), "--no-report")
    assert "not a folder" in complaint(spikes, "-o", str(mine / "out"), "--no-report")
    assert "would be replaced" in complaint(str(mine), "-o", str(tmp_path), "--overwrite")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install "asset-sse[plot]"' in complaint(spikes, "-o", str(tmp_path / "new"))
    assert mine.read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c(tmp_path):
    file = save(simulate.background(duration=600 * pq.s, rng=0), tmp_path / "long.npy")
    words = ["detect", file, "-o", str(tmp_path / "out"), "--no-report", "--backend", "cpu"]
    with subprocess.Popen(
        [sys.executable, "-m", "asset", *words],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        seen = b""
        while b"%" not in seen and process.poll() is None:  # the progress bar
            seen += process.stderr.read1()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read().decode()
    assert process.returncode == 130
    assert rest.endswith("asset: interrupted\n")
    assert "Traceback" not in rest
    assert not (tmp_path / "out").exists()


def links_in(text):
    """The number of neurons at each delay that the demo prints."""
    lines = [line.split() for line in text.splitlines() if " ms   neurons " in line]
    return {int(words[0]): len(words[3:]) for words in lines}


def test_the_demo_needs_no_extra():
    absent = ["matplotlib", "pandas", "neo", "pynwb", "h5py", "pyopencl", "pycuda"]
    script = f"import sys, runpy; sys.modules.update(dict.fromkeys({absent})); "
    script += "runpy.run_module('asset', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "occurs at 0.150, 0.450, 0.800 s" in done.stdout
    assert list(links_in(done.stdout)) == [5 * k for k in range(7)]
    assert "Recovered 35 of the 35" in done.stdout


@pytest.mark.xfail(strict=True, reason="one neuron joins a link by chance")
def test_the_demo_has_no_other_member(capsys):
    assert main(["demo", "--backend", "cpu"]) == 0
    assert list(links_in(capsys.readouterr().out).values()) == [5] * 7


def test_version_and_doctor(capsys, monkeypatch):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"asset {asset.__version__}\n"
    monkeypatch.setattr("asset.doctor.run", lambda tune: 3 + tune)
    assert (main(["doctor"]), main(["doctor", "--tune"])) == (3, 4)


def test_keywords_become_options_but_paths_do_not():
    text = "a/bin_size.csv: give time_unit= or format='text', or raise max_memory. trials=False"
    expected = "a/bin_size.csv: give --time-unit or --format 'text', or raise --max-memory. "
    assert in_options(text) == expected + "--no-trials"


def test_a_path_that_looks_like_a_setting_is_named_as_typed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "alpha=0.01").mkdir()
    (tmp_path / "alpha=0.01" / "motifs.csv").touch()
    assert main(["demo", "-o", "alpha=0.01", "--no-report"]) == 1
    message = capsys.readouterr().err
    assert message.startswith("asset: error: alpha=0.01")
    assert message.endswith("replace it with --overwrite\n")
