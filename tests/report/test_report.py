import base64
import csv
import errno
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import quantities as pq

import asset
from asset import simulate
from asset.report import html_report, methods, write_folder
from asset.report.folder import FILES
from asset.report.tables import cell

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
    return asset.detect(spikes, rng=7, n_surrogates=19, max_lag=0.9 * pq.s, backend="cpu")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_the_page_is_self_contained_and_names_stay_text(result):
    pytest.importorskip("matplotlib")
    page = Page(html_report(result, title="<i>", command="<b>", notes=("<u>",)))
    assert not {"script", "link", "i", "b", "u"} & {tag for tag, _ in page.tags}
    assert all(name in page.text for name in [*NAMES, "<i>", "<b>", "<u>", methods(result)])
    sources = [attributes["src"] for _, attributes in page.tags if "src" in attributes]
    assert len(sources) == 4
    images = [base64.b64decode(source.split("data:image/svg+xml;base64,")[1]) for source in sources]
    assert {"$\\bad$", "罐"} <= set(ElementTree.fromstring(images[1]).itertext())


def test_methods_give_the_settings_used(result):
    for fact in ["40 neurons", "bins of 5 ms", "900 ms apart", "19 surrogates", "seed 7"]:
        assert fact in methods(result)
    untested = asset.detect(simulate.background(rng=0), alpha=None, backend="cpu")
    assert "not corrected" in methods(untested)


def test_tables_hold_the_result_and_no_formula(result, tmp_path):
    write_folder(result, tmp_path, report=False)
    assert asset.load(tmp_path / "result.asset") == result
    with (tmp_path / "neurons.csv").open(encoding="utf-8-sig", newline="") as file:
        names = {row["neuron"] for row in csv.DictReader(file)}
    assert {"'=1+1", "'-2", "'@a", "a;'=2", "罐", 'b,"c"', "7"} <= names
    assert (tmp_path / "occurrences.csv").read_text().split()[1:] == ["0,0.1", "0,0.4", "0,0.7"]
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
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "notes.txt"} - {"report.html"}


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
