import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import quantities as pq

from asset import plot
from benchmarks.laid_motifs import with_random_motifs
from tests.plot.made import laid, poisson, untested
from tests.replays import matched

DRAWINGS = [plot.overview, plot.raster, plot.zoom, plot.aligned, plot.occurrences, plot.onsets]


def written(ax, kind):
    plot.save(ax, file := io.BytesIO(), format=kind, dpi=100)
    return file.getvalue()


def texts(svg):
    """Each text that is one editable string: a formula would be in pieces."""
    elements = list(ElementTree.fromstring(svg).iterfind(".//{*}text"))
    assert not any(len(element) for element in elements)
    return [element.text for element in elements]


@pytest.mark.parametrize("draw", [*DRAWINGS, plot.scores])
def test_text_stays_text_and_the_settings_stay_as_they_were(draw, pyplot):
    result = matched("events")
    before = dict(pyplot.rcParams)
    ax = draw(result)
    svg, pdf = written(ax, "svg"), written(ax, "pdf")
    assert ax.get_ylabel() in texts(svg)
    assert (b"<image" in svg) == (draw is plot.occurrences)
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert dict(pyplot.rcParams) == before


def test_users_text_is_no_formula():
    names = ["$a_1$", r"$\bad$", "<b>&", "神経"]
    trains = dict(zip(names, poisson(4, 5, 10), strict=True))
    result = laid(untested(trains, 10), (range(4), np.arange(4) / 10, np.array([2.0, 5]), 1))
    ax = plot.overview(result, trace=([0, 9] * pq.s, [0, 1]), trace_label="$ won $")
    assert {*names, "$ won $"} <= set(texts(written(ax, "svg")))


@pytest.fixture(scope="module")
def many():
    return with_random_motifs(untested(poisson(100, 5, 600), 600), 50, 10, 200)


@pytest.mark.parametrize("draw", [*DRAWINGS, plot.paths])
def test_many_motifs_make_a_small_file_with_plain_numbers(draw, many):
    svg = written(draw(many), "svg")
    assert len(svg) < 1_000_000
    assert not [text for text in texts(svg) if re.search(r"\de[+-]?\d|\.\d{5}", text)]


def test_a_path_gives_the_format_and_a_subfigure_its_whole_figure(warped, pyplot, tmp_path):
    left, right = pyplot.figure(figsize=(12, 4)).subfigures(1, 2)
    plot.scores(warped, ax=right.subplots())
    plot.save(plot.onsets(warped, ax=left.subplots()), tmp_path / "both.SVG")
    assert {"Trial", "data"} <= set(texts((tmp_path / "both.SVG").read_bytes()))
    with pytest.raises(ValueError, match="suffix"):
        plot.save(left, tmp_path / "both")
    with pytest.raises(TypeError, match="figure or its axes"):
        plot.save(warped, tmp_path / "result.svg")
