"""The report in a real browser, against the spikes that were put in."""

import functools
import itertools
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import quantities as pq

import asset
from asset.core.wording import pvalue_text
from asset.plot.style import GREY, speed_text
from asset.report import html_report, write_folder
from asset.results.result import named
from asset.spikes.binning import bin_spikes
from tests.conftest import missing
from tests.pages import needs_libraries, without_figures
from tests.plot.made import laid, planted, poisson, untested
from tests.replays import ONSETS, SPEEDS, matched, trains
from tests.searches import detect
from tests.walks import RING, walked

pytestmark = needs_libraries

BROWSERS = "chromium", "google-chrome", "chromium-browser"
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
DELAYS, STARTS = np.linspace(0, 0.1, 10), 0.3 + 0.6 * np.arange(500)
#: What a browser leaves of a screen of 1366 by 768 pixels.
LAPTOP = {"width": 1366, "height": 650}
RESET = """address => {
  const first = document.querySelector("#occurrences th");
  if (first.ariaSort !== "ascending") first.firstChild.click();
  history.replaceState(null, "", address);
  dispatchEvent(new Event("hashchange"));
}"""


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import Error, sync_playwright
    except ImportError as error:
        missing("browser", error)
    # A snap cannot read the temporary folder.
    paths = [path for path in map(shutil.which, BROWSERS) if path and "/snap/" not in path]
    if not paths:
        missing("browser", "neither Chromium nor Chrome is on the PATH")
    with sync_playwright() as playwright:
        try:
            launched = playwright.chromium.launch(executable_path=paths[0], args=OFFLINE)
        except Error as error:
            missing("browser", f"{paths[0]} does not start: {error.message.splitlines()[0]}")
        yield launched
        launched.close()


class Tab:
    """One for all tests, since a new one takes a second to compile the library."""

    def __init__(self, context, folder):
        self.page, self.path, self.content = context.new_page(), folder / "report.html", None
        # An address that differs only in its fragment would load nothing.
        self.visits = itertools.count()
        self.trouble = trouble = []
        context.on("console", lambda note: note.type == "error" and trouble.append(note.text))
        context.on("weberror", lambda failure: trouble.append(failure.error))
        own = self.path.as_uri(), "data:", "blob:"
        context.on("request", lambda each: each.url.startswith(own) or trouble.append(each.url))

    def show(self, content, address=""):
        self.page.set_viewport_size(LAPTOP)
        if content is self.content:
            self.page.evaluate(RESET, address or "#show-0-0")
            return self.page
        source = content if isinstance(content, str) else without_figures(content)
        self.path.write_text(source, "utf-8")
        self.page.goto(f"{self.path.as_uri()}?{next(self.visits)}{address}")
        self.page.wait_for_selector("#explorer[data-ready]")
        self.content = content
        return self.page


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    context = browser.new_context(offline=True)
    yield Tab(context, tmp_path_factory.mktemp("alone"))
    context.close()


@pytest.fixture
def show(tab):
    """Opens a result, or a page's source. No page may report an error or fetch anything."""
    tab.trouble.clear()
    yield tab.show
    assert tab.trouble == []


@functools.cache
def frequent():
    """Five minutes of 30 neurons at 10 Hz, and a motif of the first ten with 500 occurrences."""
    motif = np.arange(10), DELAYS, STARTS, 1.0
    spikes = planted(poisson(30, 10, 300), motif)
    return spikes, laid(untested(spikes, 300), motif, jitter=0.001)


@functools.cache
def two():
    """Two motifs take turns for a minute, with over 3,000 spikes each. The next trial has none."""
    delays = np.linspace(0, 0.1, 40)
    first = np.arange(40), delays, STARTS[:100], 1.0
    second = np.arange(40, 80), delays, STARTS[:100] + 0.3, 1.2549
    trains = planted([[65]] * 80, first, second)
    spikes = {key: np.sort(train) * pq.s for key, train in enumerate(trains)}
    recording = asset.Recording(spikes, trials=[[0.25, 61], [62, 70]] * pq.s)
    base = replace(untested(trains, 70), spikes=bin_spikes(recording, 5 * pq.ms))
    return laid(base, first, second, jitter=0.001)


def trace(page, name):
    return page.evaluate("name => raster.data.find(each => each.name === name)", name)


def ticks(page, *names):
    """The times of the spikes that are drawn in these layers."""
    return np.sort([x for name in names for x in (trace(page, name) or {"x": []})["x"][::3]])


def view(page):
    return page.evaluate("raster.layout.xaxis.range")


def between(spikes, start, stop):
    times = np.sort(np.concatenate(spikes))
    return times[(times >= start) & (times <= stop)]


def cells(page, table):
    return [row.split("\t") for row in page.locator(f"#{table} tbody tr").all_inner_texts()]


def columns(page, table):
    heading = page.locator(f"#{table} th").all_text_contents()
    return dict(zip(heading, map(list, zip(*cells(page, table), strict=True)), strict=True))


def place(page, plot, time, row):
    """The pixel of a point in a plot."""
    page.locator(f"#{plot}").scroll_into_view_if_needed()
    box = page.locator(f"#{plot} .nsewdrag").bounding_box()
    (left, right), (bottom, top) = page.evaluate(
        f"[{plot}.layout.xaxis.range, {plot}.layout.yaxis.range]"
    )
    across, down = (time - left) / (right - left), (row - top) / (bottom - top)
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def until(page, condition):
    """Playwright's own way to wait needs ``eval``, which the page forbids."""
    for _ in range(600):
        if page.evaluate(condition):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"this never held: {condition}")


def drag(page, plot, start, stop, row):
    page.mouse.move(*place(page, plot, start, row))
    page.mouse.down()
    page.mouse.move(*place(page, plot, stop, row), steps=2)
    page.mouse.up()
    until(page, f"Math.abs(raster.layout.xaxis.range[0] - {start}) < {(stop - start) / 5}")


def chosen(page):
    return page.input_value("#motif"), page.input_value("#number")


def go_to(page, number):
    page.fill("#number", str(number))
    page.press("#number", "Enter")


def test_every_occurrence_is_reached_with_its_spikes(show):
    spikes, result = frequent()
    page = show(result, "#show-0-499")
    assert page.inner_text("#chosen") == (
        "Occurrence 499: 299.700 s to 299.805 s, forward at speed 1, 10 of the 10 neurons"
    )
    go_to(page, 317)
    page.click("#next")
    assert page.url.endswith("#show-0-318")
    np.testing.assert_allclose(
        ticks(page, "members", "others"), between(spikes, *view(page)), atol=1e-4
    )
    own = [t[np.abs(t - STARTS[318] - d) < 0.002] for t, d in zip(spikes, DELAYS, strict=False)]
    np.testing.assert_allclose(ticks(page, "own"), np.sort(np.concatenate(own)), atol=1e-4)
    members = columns(page, "members")
    assert members["Neuron"] == list(map(str, range(10)))
    assert members["Spikes"] == [str(len(times)) for times in own]
    page.click("#occurrences th:has-text('Onset') button", click_count=2)
    page.click("#page-on")
    assert [int(row[0]) for row in cells(page, "occurrences")] == list(range(489, 479, -1))
    page.click("#occurrences tbody tr")
    assert page.input_value("#number") == "489"


def test_from_the_rates_of_the_whole_to_one_occurrence_by_mouse(show):
    page = show(frequent()[1])
    page.click("#whole")
    assert view(page) == pytest.approx([0, 300])
    rates = np.mean(trace(page, "rates")["z"], axis=1)
    np.testing.assert_allclose(rates, [10 + 500 / 300] * 10 + [10] * 20, rtol=0.01)
    drag(page, "raster", 120, 126, 5)
    until(page, "showing.innerText[0] === 'A'")
    assert view(page) == pytest.approx([120, 126], abs=0.6)
    page.mouse.move(*place(page, "raster", STARTS[207] + DELAYS[4], 4.2), steps=3)
    page.wait_for_selector("#raster .hovertext:has-text('Occurrence 207')")
    page.mouse.down()
    page.mouse.up()
    until(page, "number.value === '207'")
    assert view(page)[0] < STARTS[207] < view(page)[1] < STARTS[208]


def test_members_have_the_uncertainty_of_the_membership_table(show):
    result = frequent()[1]
    shown, found = columns(show(result), "members"), result.columns("membership")
    centres, margins = np.array([text.split(" ± ") for text in shown["Field at (ms)"]], float).T
    np.testing.assert_allclose(centres, 1000 * found["delay_s"][:10], atol=0.051)
    np.testing.assert_allclose(centres + margins, 1000 * found["delay_high_s"][:10], atol=0.11)
    assert shown["p"] == list(map(pvalue_text, found["pvalue"][:10]))
    assert shown["Takes part"] == [f"{share:.0%}" for share in found["participation"][:10]]


def test_the_caption_and_the_neurons_follow_the_view(show):
    page = show(two(), "#show-0-3")
    page.click("#farther")
    assert chosen(page) == ("0", "3")
    drag(page, "raster", STARTS[3] + 0.25, STARTS[3] + 0.4, 20)
    assert chosen(page) == ("1", "3")
    assert columns(page, "members")["Neuron"][0] == "40"
    drag(page, "timeline", STARTS[50] - 1.7, STARTS[50] + 2.4, 0.5)
    assert page.inner_text("#chosen").startswith("Occurrence 50: 30.600 s")
    assert page.inner_text("#members-title").endswith("occurrence 50")
    assert page.inner_text("#occurrences [aria-current] a") == "50"
    drag(page, "timeline", 63, 68, 0.5)
    assert page.inner_text("#chosen") == "No occurrence of Motif 1 in view"
    assert "Spikes" not in columns(page, "members")
    assert page.is_disabled("#next")
    page.click("#previous")
    assert chosen(page) == ("1", "99")


def test_any_coloured_spike_or_mark_leads_to_its_occurrence(show):
    page = show(two())
    for plot, time, row, expected in (
        ("raster", STARTS[60] + 0.05, 20, ("0", "60")),
        ("raster", STARTS[30] + 0.34, 50, ("1", "30")),
        ("timeline", STARTS[70] + 0.05, 0.4, ("0", "70")),
    ):
        page.click("#whole")
        assert len(ticks(page, "own")) > 3000
        page.mouse.click(*place(page, plot, time, row))
        assert chosen(page) == expected
        assert view(page)[0] < time < view(page)[1] < time + 1


def test_the_timeline_has_all_motifs_and_another_keeps_the_view(show):
    page = show(two(), "#show-0-40")
    marks = page.evaluate("timeline.data.map(each => [each.name, each.x.length / 3])")
    assert marks[1:3] == [["Motif 0", 100], ["Motif 1", 100]]
    page.click("#farther")
    before = view(page)
    page.select_option("#motif", "1")
    assert view(page) == before
    assert chosen(page) in [("1", "39"), ("1", "40")]


def test_speeds_are_rounded_once_and_onsets_are_given_in_their_trial(show):
    page = show(two(), "#show-1-2")
    assert "1.800 s to 1.884 s, 1.550 s into trial 0, forward at speed 1.3," in page.inner_text(
        "#chosen"
    )
    table = columns(page, "occurrences")
    assert (table["In trial (s)"][0], table["Speed"][0]) == ("0.350", speed_text(1.2549)[:-1])


def test_on_a_laptop_the_plot_its_controls_and_the_rows_are_all_in_sight(show):
    def is_in_sight(selector):
        box = page.locator(selector).first.bounding_box()
        return box["y"] >= -1 and box["y"] + box["height"] <= page.viewport_size["height"] + 1

    page, parts = show(two(), "#show-0-0"), ["#motif", "#timeline", "#raster .xtitle", "#closer"]
    page.click("#occurrences tbody tr:last-child")
    assert all(map(is_in_sight, [*parts, "#occurrences [aria-current]", "#members tbody tr"]))
    page.set_viewport_size({"width": 900, "height": 650})
    page.click("#occurrences tbody tr:nth-child(9)")
    assert all(map(is_in_sight, parts))


def test_a_page_that_lacks_spikes_says_where(show, monkeypatch):
    monkeypatch.setattr("asset.report.page._SPIKE_ROOM", 70_000)
    spikes, result = frequent()
    page = show(without_figures(result))
    assert "of the 95,000 spikes" in page.inner_text("#explorer")
    said = set()
    for number in range(100, 500, 111):
        go_to(page, number)
        drawn, given = ticks(page, "members", "others"), between(spikes, *view(page))
        is_whole = page.inner_text("#showing").startswith("All")
        assert len(drawn) == len(given) if is_whole else trace(page, "absent")
        assert len(ticks(page, "own")) >= 10
        said.add(is_whole)
    assert False in said
    page.click("#whole")
    assert np.mean(trace(page, "rates")["z"][10:]) == pytest.approx(10, rel=0.01)


def test_members_are_expected_whenever_the_path_passes_them(show):
    def due(number):
        go_to(page, number)
        return columns(page, "members")["Expected at"]

    page = show(walked())
    assert due(1)[4:6] == ["400 ms", "2.48 s"]  # on both sides of a pause
    path = np.array([trace(page, "paths")[axis][1:] for axis in "xy"], float).T
    for point in (4.4, 4.5), (4.45, 5), (6.45, 5), (6.475, 5.5):
        assert np.isclose(path, point).all(axis=1).any()
    assert due(2)[2:8] == [
        "200 ms",
        "300 ms, 1 s",
        "400 ms, 900 ms",
        "500 ms, 800 ms",
        "600 ms, 700 ms",
        "",
    ]
    assert [bool(text) for text in due(3)] == [4 <= member <= 7 for member in range(10)]
    assert "positions 0.350 s to 0.750 s" in page.inner_text("#chosen")
    page = show(walked(RING, 1))
    assert due(0)[0] == "250 ms, 1.25 s, 2.25 s"
    assert due(1)[0] == "300 ms, 2.3 s"


def test_matches_have_their_directions_and_tests(show):
    page = show(matched("events"))
    table = columns(page, "occurrences")
    assert table["Direction"] == np.where(SPEEDS > 0, "forward", "backward").tolist()
    np.testing.assert_allclose(np.array(table["Onset (s)"], float), ONSETS, atol=0.02)
    result = matched("events")
    pvalues = result.pvalues[result.found & (result.templates == 0)]
    np.testing.assert_allclose(np.array(table["p"], float), pvalues, rtol=0.05)
    assert pvalues.max() <= 0.005
    go_to(page, 2)  # it runs backward, from the last neuron at 0 to the first at 186 ms
    assert page.inner_text("#chosen").endswith(f"p = {table['p'][2]}, q = {table['q'][2]}")
    due = columns(page, "members")["Expected at"]
    assert (float(due[0].removesuffix(" ms")), due[-1]) == (pytest.approx(186, rel=0.1), "0 s")
    page.click(".cards a[href='#show-1-0']")
    page.wait_for_selector("#chosen:text-is('No occurrence')")


def test_what_was_learnt_from_does_not_pass_for_a_finding(show):
    page = show(matched("learnt"), "#show-0-2")
    assert [text == "not tested" for text in columns(page, "occurrences")["p"]] == list(ONSETS < 9)
    assert page.inner_text("#chosen").endswith("learnt from, so not tested")
    assert trace(page, "shades")["fillcolor"].upper().startswith(GREY)
    assert trace(page, "untested") and not trace(page, "own")
    assert page.text_content("#raster .annotation-text").endswith("not tested")


def test_a_trial_is_shown_on_its_own_clock(show):
    page = show(matched("own clocks"), "#show-0-3")
    assert "in trial 2" in page.inner_text("#chosen")
    spikes = [each.magnitude for each in trains(ONSETS[:1], SPEEDS[:1], 8, 1).values()]
    np.testing.assert_allclose(
        ticks(page, "members", "others"), between(spikes, *view(page)), atol=1e-4
    )
    assert view(page)[0] < ONSETS[0] < view(page)[1]


def test_candidates_and_a_result_without_any(show):
    result = detect()
    page = show(result, "#show-1-1")
    onsets = [float(row[1]) for row in cells(page, "occurrences")]
    assert onsets == pytest.approx(result.sses[1].onsets.magnitude)
    assert [row[0] for row in cells(page, "members")] == list(map(str, result.sses[1].neurons))
    page = show(untested(poisson(5, 3, 10), 10))
    assert len(ticks(page, "members")) == 150
    assert page.is_hidden("#chooser")


def test_names_stay_text(show):
    names = ["<b>x</b>", "</script><u>", "<a href=#>a</a>", "&lt;", "$x$", "%{x}", "{{ 7*7 }}"]
    motif = np.arange(7), DELAYS[:7], STARTS[:3], 1.0
    spikes = dict(zip(names, planted(poisson(7, 1, 2), motif), strict=True))
    result = laid(untested(spikes, 2), motif)
    result = replace(result, spikes=replace(result.spikes, has_trials=True, trial_ids=["<u>"]))
    page = show(named(result, "</title><u>.nwb", "<u>", ["<!--<script>"]))
    assert page.title() == page.inner_text("h1") == "Sequences in </title><u>.nwb"
    assert [row[0] for row in cells(page, "members")] == names
    assert page.locator("#raster .ytick").all_text_contents() == names
    assert cells(page, "occurrences")[0][1] == "0 (<u>)"
    page.mouse.move(*place(page, "raster", STARTS[0] + DELAYS[2], 2.1), steps=3)
    assert names[2] in page.locator("#raster .hovertext").text_content()
    assert page.locator("u, #raster a").count() == 0


def test_a_narrow_window_and_the_files_that_it_gives(show, tmp_path):
    noise = asset.simulate.background("poisson", 60, 2 * pq.Hz, 2 * pq.s, rng=0)
    motif = np.arange(40), np.linspace(0, 0.1, 40), STARTS[:3], 1.0
    spikes = planted([each.magnitude for each in noise.values()], motif)
    result = laid(untested(spikes, 2), motif)
    page = show(html_report(result, title="long" * 30))
    for width in 580, 400:
        page.set_viewport_size({"width": width, "height": 800})
        until(page, f"document.documentElement.scrollWidth <= {width}")
        assert page.evaluate(
            "[...document.querySelectorAll('.cards, .cards td')]"
            ".every(each => each.scrollWidth <= each.clientWidth)"
        )
    figures = page.locator("figure").all()
    assert len(figures) == 6
    for figure in figures:
        with page.expect_download() as download:
            figure.locator("a").click()
        drawing = ElementTree.parse(download.value.path()).getroot()
        scale = figure.locator("img").bounding_box()["width"] / float(drawing.get("width")[:-2])
        styles = [text.get("style") for text in drawing.findall(".//{*}text")]
        assert min(float(style.split("px")[0].split()[-1]) for style in styles) * scale >= 9
    with page.expect_download() as download:
        page.click("a:text('occurrences.csv')")
    write_folder(result, tmp_path, report=False)
    assert download.value.path().read_bytes() == (tmp_path / "occurrences.csv").read_bytes()
    with page.expect_download() as download:
        page.click("#save")
    assert "Time (s)" in ElementTree.parse(download.value.path()).getroot().itertext()
