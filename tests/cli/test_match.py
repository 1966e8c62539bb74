import csv
import inspect
import shutil

import numpy as np
import pytest
import quantities as pq

import asset
from asset.cli import main, parser
from asset.report import write_folder
from tests.replays import EVENTS, QUICK, detected, matched, trains, with_both_templates


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    rows = [(unit, time) for unit, train in trains(seed=1).items() for time in train.magnitude]
    np.save(folder / "spikes.npy", np.array(rows, [("unit", int), ("time_s", float)]))
    np.savetxt(folder / "events.txt", 1000 * EVENTS.magnitude, "%.0f")
    write_folder(with_both_templates(), folder / "laps", report=False)
    return folder


@pytest.fixture(autouse=True)
def files(inputs, tmp_path, monkeypatch):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run(options, output="out"):
    common = "match spikes.npy --seed 0 --backend cpu --no-progress"
    return main(f"{common} -o {output} {options}".split())


def test_every_setting_has_an_option():
    parameters = inspect.signature(asset.match).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords == {
        *parser.MATCHING,
        *parser.RUNNING,
        "reverse",
        "events",
        "trials",
        "progress",
    }


def test_the_command_equals_the_call(tmp_path, capsys):
    options = "--motifs laps --motif 1,0 --speeds 0.8 1.5 --forward-only --alpha 0.02 --t-stop 15s"
    assert run(f"{options} --events events.txt --events-unit ms --shuffles 99") == 0
    result = asset.load("out/result.asset")
    assert result == asset.match(
        asset.read_spikes("spikes.npy"),
        with_both_templates().motifs[::-1],
        **dict(speeds=(0.8, 1.5), reverse=False, alpha=0.02, t_stop=15 * pq.s, n_shuffles=99),
        events=np.loadtxt("events.txt") * pq.ms,
        **QUICK,
    )
    with open("out/matches.csv", encoding="utf-8-sig") as file:
        assert [row["found"] == "True" for row in csv.DictReader(file)] == result.found.tolist()
    printed = capsys.readouterr()
    assert (
        "Of 7 events tested for 2 templates" in printed.out and "4 are significant" in printed.out
    )
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert all("motif 0 is its motif 1" in text for text in (printed.err, page))
    assert main(["report", "out", "-o", "again", "--no-report"]) == 0
    assert asset.load("again/result.asset") == result


def test_the_result_of_a_match_gives_no_motifs(capsys):
    matched("scan").save("matches.asset")
    assert run("--motifs matches.asset --motif 0") == 1
    assert "do not know the spikes that they were learnt from" in capsys.readouterr().err


@pytest.mark.parametrize("motifs", ["laps", "laps/result.asset", "link.asset"])
def test_the_motifs_are_never_replaced(motifs, tmp_path, capsys):
    (tmp_path / "link.asset").symlink_to("laps/result.asset")
    assert run(f"--motifs {motifs} --overwrite", output="laps") == 1
    assert "would be replaced" in capsys.readouterr().err
    assert asset.load("laps/result.asset") == with_both_templates()


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("", 2, "--motifs"),
        ("--motifs absent", 1, "absent: No such file"),
        ("--motifs laps --motif 2", 1, "there is no motif 2: the result has 2 motifs"),
        ("--motifs laps --motif 0,0", 2, "different numbers"),
        ("--motifs laps --motif first", 2, "different numbers"),
        ("--motifs laps --events-unit s", 2, "--events-unit needs --events"),
        ("--motifs laps --events events.txt", 1, "--events-unit"),
        ("--motifs laps --events events.txt --events-unit s", 1, "no event lies within"),
        ("--motifs laps --speeds -2 2", 1, "--forward-only sets the direction"),
        ("--motifs laps --shuffles 1", 1, "--n-shuffles must be"),
    ],
)
def test_errors_name_their_cause(options, status, message, tmp_path, capsys):
    assert run(options) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_folder_never_mixes_two_results(tmp_path):
    for result in (detected(), matched("events")):
        written = write_folder(result, "laps", report=False, overwrite=True)
        assert {path.stem for path in written} == {"result", *result.TABLES}
        assert {path.name for path in (tmp_path / "laps").iterdir()} == {p.name for p in written}
