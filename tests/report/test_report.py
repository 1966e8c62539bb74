import csv
import errno
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import quantities as pq

import asset
from asset import simulate
from asset.report import html_report, methods, write_folder
from asset.report.figures import draw_figures
from asset.report.findings import explained
from asset.report.folder import FILES
from asset.report.settings import settings_table
from asset.report.tables import cell
from asset.spikes.binning import bin_spikes
from benchmarks.laid_motifs import with_motifs
from tests.pages import Page, needs_libraries
from tests.plot.made import laid, nothing_found, planted, poisson, untested
from tests.saved_results import VERSION_1, VERSION_2
from tests.searches import loose_recording
from tests.walks import PAUSING, walked

NAMES = ["=1+1", "<script>x</script>", "$\\bad$", "-2", "@a", "a;=2", "罐", 'b,"c"', "\x1b[0m"]


@pytest.fixture(scope="module")
def result():
    ids = [*NAMES, *range(31)]
    trains = dict(
        zip(ids, simulate.background("poisson", 40, 3 * pq.Hz, rng=0).values(), strict=True)
    )
    spikes, _ = simulate.plant(
        asset.Recording(trains, t_stop=1 * pq.s), onsets=[0.1, 0.4, 0.7] * pq.s, neurons=ids[:35]
    )
    return asset.detect(spikes, rng=7, n_surrogates=2, max_lag=0.9 * pq.s, backend="cpu")


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@needs_libraries
def test_the_page_is_self_contained_and_names_stay_text(result):
    page = Page(html_report(result, title="<em>", command="<s>", notes=("<u>",)))
    assert not {"em", "s", "u"} & {tag for tag, _ in page.tags}
    assert all(text in page.text for text in [*NAMES[:5], "<em>", "<s>", "<u>"])
    assert all(paragraph in page.text for paragraph in methods(result).split("\n\n"))
    assert [each for each in page.addresses if not each.startswith(("data:", "#"))] == []
    assert {"$\\bad$", "罐"} <= set(page.figures["Aligned occurrences"].itertext()) | set(
        page.figures["The whole recording"].itertext()
    )


@needs_libraries
def test_the_page_needs_no_file_beside_it_and_figures_keep_their_text(result, tmp_path):
    *files, report = write_folder(result, tmp_path)
    assert {*files, report} == {path for path in tmp_path.rglob("*") if path.is_file()}
    page = Page(report.read_text("utf-8"))
    assert [each for each in page.addresses if not each.startswith(("data:", "#"))] == []
    given = {attributes["download"] for _, attributes in page.tags if "download" in attributes}
    assert {path.name for path in files} - given == {"result.asset"}
    assert "result.asset" in page.text
    drawings = [ElementTree.parse(path).getroot() for path in files if path.suffix == ".svg"]
    assert len(drawings) == len(page.figures) == 7
    assert all(len(each.findall(".//{*}text")) > 5 for each in drawings)


@needs_libraries
def test_a_long_recording_also_shows_its_busiest_stretch():
    motif = np.arange(5), np.linspace(0, 0.095, 5), np.array([3, 20, 41, 41.5, 42, 55]), 1.0
    page = Page(html_report(laid(untested(planted(poisson(8, 1, 60), motif), 60), motif)))
    texts = set(page.figures["The 2 s with the most occurrences"].itertext())
    assert {"1 motif, 3 of 6 occurrences", "41.50"} <= texts


@needs_libraries
def test_figures_and_tables_that_do_not_fit_are_only_named(result, tmp_path, monkeypatch):
    monkeypatch.setattr("asset.report.page._PAGE_BYTES", 0)
    monkeypatch.setattr("asset.report.tables._MOST_ROWS", 10)
    page = Page(write_folder(result, tmp_path)[-1].read_text("utf-8"))
    assert not page.figures
    assert "figures/overview.svg" in page.text and "motif_spikes.csv" in page.text
    given = [attributes["download"] for _, attributes in page.tags if "download" in attributes]
    assert "occurrences.csv" in given and "motif_spikes.csv" not in given


@needs_libraries
def test_with_many_trials_the_overview_keeps_the_recordings_clock():
    starts, trains = 100 + 2.0 * np.arange(40), poisson(5, 1, 180)
    recording = asset.Recording(
        {key: np.sort(train) * pq.s for key, train in enumerate(trains)},
        trials=np.c_[starts, starts + 1] * pq.s,
    )
    result = with_motifs(
        replace(untested(trains, 180), spikes=bin_spikes(recording, 5 * pq.ms)), []
    )
    (figure,) = draw_figures(result).every()
    assert {"Time (s)", "170"} <= set(ElementTree.fromstring(figure.svg).itertext())


def test_what_was_explained():
    """The occurrences last 7.075 s, and each neuron has one further spike."""
    result = walked(noise=[[25]] * 12)
    n_own = len(result.motifs[0].spike_times)
    assert explained(result) == (
        f"The occurrences fill 24 % of the time, and {100 * n_own / (n_own + 12):.0f} % of all "
        "spikes are their own. Held-out spikes are predicted better by 0.25 bits per spike."
    )
    late = walked([PAUSING], trials=[[0, 2], [3.5, 9]])
    assert "1 of the 2 trials, and the middle half of them begin 500 ms after" in explained(late, 0)


@needs_libraries
def test_an_empty_result_says_on_the_page_what_it_says_in_the_console():
    empty = nothing_found()
    text = Page(html_report(empty)).text
    assert all(item in text for items in empty.scope().values() for item in items)
    assert "as sparse, jittered and warped" in text


def test_the_call_in_the_methods_repeats_the_search():
    spikes, _ = simulate.plant(simulate.background(rng=0), repeats=4, rng=1)
    first = asset.detect(spikes, max_lag=800 * pq.ms, t_stop=0.9 * pq.s, backend="cpu")
    call = methods(first).split("The call ")[1].removesuffix(" repeats the analysis.")
    assert eval(call, {"asset": asset, "pq": pq, "spikes": spikes}) == first


def test_methods_give_the_settings_used(result):
    for fact in ["40 neurons", "bins of 5 ms", "900 ms apart", "in 2 copies", "seed 7"]:
        assert fact in methods(result)
    untested = asset.detect(simulate.background(rng=0), alpha=None, backend="cpu")
    assert "not corrected" in methods(untested)


@pytest.fixture(scope="module")
def loose():
    return asset.detect(loose_recording(), max_lag=1 * pq.s, rng=0, backend="cpu")


def test_the_first_paragraph_can_stand_alone(result, loose):
    short, *rest = methods(loose).split("\n\n")
    assert len(short.split()) < 220 < len(" ".join(rest).split())
    for fact in "30 neurons", "seed 0", "null hypothesis", "sign-flip", "0.05", "hidden Markov":
        assert fact in short
    assert not re.search(r"\b(race|coins?|lean|seeds|decoys)\b", short)
    assert not re.search(r"\b(race|coins?|64 neurons)\b", methods(loose))
    assert "sign-flip" not in methods(result)


def test_methods_describe_the_tests_that_ran(result, loose):
    long = methods(loose)
    rigid, old = (methods(asset.load(path)) for path in (VERSION_2, VERSION_1))
    for fact in "Sequences of 15 ms to 20 s", "reversed at random", "decoys", "Bonferroni":
        assert fact in long
        assert fact in rigid
        assert fact not in old
    for fact in "held-out blocks", "hidden Markov", "z-tests", "correlogram":
        assert fact in long
        assert fact not in rigid + old
    assert "19 surrogates" in old
    assert " surrogate" not in long + methods(result)
    assert "reversed at random" not in methods(result)  # one second has too few blocks


def test_methods_claim_no_more_than_the_data_allowed(result):
    long = asset.load(VERSION_2)
    reach = float(re.search(r"loose sequences only up to about ([\d.]+) s", methods(long))[1])
    assert 1 < reach <= long.spikes.trial_edges[-1] / 11
    assert "too short to test any other than dense" in methods(result)
    assert "precisions" not in [row[0] for row in settings_table(long)]


def test_methods_name_sparse_frames_also_after_saving(tmp_path):
    activity = np.zeros((40, 400))
    activity[np.arange(40), np.random.default_rng(0).permutation(400)[:40]] = 1
    result = asset.detect(asset.Recording.from_frames(activity, 20), rng=0, backend="cpu")
    result.save(tmp_path / "file")
    assert "in frames of 50 ms" in methods(result)
    assert methods(asset.load(tmp_path / "file")) == methods(result)


@needs_libraries
@pytest.mark.parametrize(
    ("path", "said", "unsaid"),
    [
        (
            VERSION_1,
            ["cannot fall below 0.05", "≤ 0.05", "against surrogates", "only which bins"],
            ["decoy", "Jitter"],
        ),
        (
            VERSION_2,
            ["leans by", "held-out order", "15 ms to 20 s", "rigid templates"],
            ["cannot", "only which bins"],
        ),
    ],
)
def test_the_page_tells_the_test_of_its_version(path, said, unsaid):
    page = Page(html_report(asset.load(path)))
    assert [words for words in said + unsaid if words in page.text] == said
    assert "nan" not in page.words


def test_tables_leave_blank_what_version_1_lacks(tmp_path):
    write_folder(asset.load(VERSION_1), tmp_path, report=False)
    found = [
        (row["stop_s"], row["speed"], row["score"]) for row in rows(tmp_path / "occurrences.csv")
    ]
    assert found == [(stop, "1", "") for stop in ("0.13", "0.63", "0.83")]


def test_tables_hold_the_result_and_no_formula(result, tmp_path):
    write_folder(result, tmp_path, report=False)
    assert asset.load(tmp_path / "result.asset") == result
    for table in "neurons", "motif_spikes":
        names = {row["neuron"] for row in rows(tmp_path / f"{table}.csv")}
        assert {"'=1+1", "'-2", "'@a", "a;'=2", "罐", 'b,"c"', "7"} <= names
    assert [row["onset_s"] for row in rows(tmp_path / "occurrences.csv")] == ["0.1", "0.4", "0.7"]
    times = [float(row["time_s"]) for row in rows(tmp_path / "motif_spikes.csv")]
    assert times == pytest.approx(result.motifs[0].spike_times.magnitude, abs=1e-12)
    assert (cell(-2), cell(-0.5), cell(["+a", "b"]), cell(" =1")) == (-2, "-0.5", "'+a | b", "' =1")


def test_a_tilde_is_the_home_folder(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_folder(result, "~/out", report=False)
    result.save("~/copy.asset")
    assert asset.load("~/out/result.asset") == asset.load(tmp_path / "home" / "copy.asset")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.parametrize("call", [html_report, methods, lambda path: write_folder(path, path)])
def test_a_path_in_place_of_a_result_is_named(call, tmp_path):
    with pytest.raises(TypeError, match=r"must come from asset\.detect"):
        call(tmp_path)


def test_nothing_is_replaced_unasked(result, tmp_path):
    for name in ("report.html", "notes.txt"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite=True"):
        write_folder(result, tmp_path, report=False)
    assert contents(tmp_path) == {"report.html": b"mine", "notes.txt": b"mine"}
    write_folder(result, tmp_path, report=False, overwrite=True)
    tables = {f"{table}.csv" for table in result.TABLES}
    assert {path.name for path in tmp_path.iterdir()} == {"result.asset", *tables, "notes.txt"}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_keeps_the_old_files_and_the_new_search(
    failure, result, tmp_path, monkeypatch
):
    def half_written(columns, path):
        path.write_text("motif,")
        raise failure

    for name in FILES:
        (tmp_path / name).write_text("old")
    monkeypatch.setattr("asset.report.folder.write_csv", half_written)
    with pytest.raises(type(failure)) as caught:
        write_folder(result, tmp_path, report=False, overwrite=True)
    assert contents(tmp_path) == dict.fromkeys(FILES, b"old")
    (kept,) = tmp_path.glob("*/*")
    assert str(kept) in caught.value.__notes__[0]
    assert asset.load(kept) == result
