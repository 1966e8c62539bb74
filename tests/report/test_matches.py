import dataclasses
from html import escape

import pytest

import asset
from asset.report import html_report, methods
from asset.report.findings import motif_table
from tests.pages import Page, needs_libraries, without_figures
from tests.replays import ABSENT, QUICK, TEMPLATES, matched, trains
from tests.saved_results import VERSION_2_MATCH

pytestmark = needs_libraries


def test_the_page_of_events_tells_what_could_not_be_tested():
    page = html_report(matched("events"))
    assert f"the data lack: {escape(ABSENT)}" in page
    assert ABSENT not in page
    for phrase in ("not tested: 1 event", "Motif 1</h2>\n<p>No occurrence"):
        assert phrase in page
    assert not [word for word in ("SSE", "decoy", "nan") if word in Page(page).words]


@pytest.mark.parametrize("kind", ["trials", "own clocks"])
def test_trials_get_a_figure_of_their_own(kind):
    assert {"Trial by trial", "The evidence"} < Page(html_report(matched(kind))).figures.keys()


def test_too_few_shuffles_are_pointed_out():
    result = asset.load(VERSION_2_MATCH)
    strict = dataclasses.replace(result, settings=result.settings | {"alpha": 0.001})
    assert "199 shuffles are too few" in without_figures(strict)


def test_what_was_learnt_from_is_pointed_out():
    page = without_figures(matched("learnt"))
    assert "(4 occurrences) fits by construction" in page
    assert "had been learnt (4) were left out of every test" in page


def test_the_first_table_counts_only_what_was_tested():
    row = dict(zip(*motif_table(matched("learnt")), strict=True))
    assert (row["Significant"], row["Backward"], row["Not tested"]) == ("2", "1", "4")
    row = dict(zip(*motif_table(matched("events"))[:2], strict=True))
    assert (row["Significant"], row["Backward"]) == ("6", "2") and "Not tested" not in row


def test_the_first_table_has_the_speeds_as_the_console_has():
    template = {key: 10 * delay for key, delay in TEMPLATES[0].items()}
    result = asset.match(trains(), [template, TEMPLATES[1]], speeds=(5, 20), alpha=0.01, **QUICK)
    heading, *rows = motif_table(result)
    speed, none = (dict(zip(heading, row, strict=True)) for row in rows)
    assert float(speed["Median speed"]) == pytest.approx(10, rel=0.1)
    assert none["Median speed"] == ""
    assert repr(result).splitlines()[2].split()[6] == speed["Median speed"]
    assert "is in these counts, and not in p" in repr(matched("learnt"))


def test_a_page_without_occurrences_has_no_empty_figure():
    page = Page(html_report(matched("nothing")))
    assert "at speeds from 0.5 to 2" in page.text
    assert list(page.figures) == ["The spikes that were searched"]


def test_the_methods_describe_the_test_that_ran():
    scan, events = methods(matched("scan")), methods(matched("events"))
    for phrase in ("2 given templates", "0.5 to 2 times", "leaving out 1 member", "seed 0"):
        assert phrase in scan
        assert phrase in events
    for phrase in ("whole recording was scanned", "held at 0.01"):
        assert (phrase in scan, phrase in events) == (True, False)
    for phrase in ("11 given events (240 ms long)", "with 199 shuffles", "Benjamini"):
        assert (phrase in scan, phrase in events) == (False, True)
    short = events.split("\n\n")[0]
    assert len(short.split()) < 200 and "Of 11 given events" in short and "held at 0.05" in short
    assert "matched whole and at one speed" in methods(asset.load(VERSION_2_MATCH))
