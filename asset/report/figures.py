"""The figures of a report, each as an SVG file with its caption."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import quantities as pq

from asset import plot
from asset.core.wording import time_text
from asset.plot.significance import READINGS, deciding_test
from asset.report.excerpts import trials_on_axis
from asset.results import Matches, Result
from asset.results.surrogates import SurrogateResult

FOLDER = "figures"
#: Every name that a figure's file can have, or had in an earlier release.
FILE_NAME = re.compile(
    r"(spikes|overview|stretch|onsets|null|sse-0-raster"
    r"|motif-\d+-(raster|aligned|rates|fields|members|paths|evidence))\.svg"
)
#: A figure takes a tenth of a second or more, so only this many motifs get figures of their own.
MOST_DRAWN = 4
#: In inches. The page's style has a class for each.
_WIDE, _MEDIUM, _HALF = 9.0, 6.7, 4.5
#: In points.
_SMALLEST_FONT = 8
#: In a stretch of this many occurrences' lengths, the order of firing can still be seen.
_STRETCH = 20
#: With fewer occurrences, half of them tell too little of the order.
_LEAST_TO_HOLD_OUT = 8


class Figure(NamedTuple):
    #: Relative to the page.
    file: str
    title: str
    caption: str
    #: In points.
    width: float
    svg: bytes


class Figures(NamedTuple):
    """By their places on the page."""

    overview: list[Figure]
    motifs: dict[int, list[Figure]]
    significance: list[Figure]

    def every(self) -> list[Figure]:
        """The most telling come first."""
        of_motifs = (figure for own in self.motifs.values() for figure in own)
        return [*self.overview, *self.significance, *of_motifs]


def _keep_legible(ax: Any) -> None:
    """On a small screen, every second name at a legible size says more than all in a tiny one."""
    tiny = [label for label in ax.get_yticklabels() if label.get_fontsize() < _SMALLEST_FONT]
    for place, label in enumerate(tiny):
        label.set(fontsize=_SMALLEST_FONT, visible=place % 2 == 0)


def _figure(
    name: str, title: str, caption: str, size: tuple[float, float], draw: Callable[..., Any]
) -> Figure:
    import matplotlib.figure
    import matplotlib.layout_engine
    import matplotlib.style

    content = io.BytesIO()
    with matplotlib.style.context("default"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        layout = matplotlib.layout_engine.ConstrainedLayoutEngine()
        drawing = matplotlib.figure.Figure(size, layout=layout)
        _keep_legible(draw(ax=drawing.subplots()))
        # Left to do the layout, saving would draw everything twice.
        layout.execute(drawing)
        drawing.set_layout_engine(None)
        plot.save(drawing, content, format="svg", dpi=200)
    return Figure(f"{FOLDER}/{name}.svg", title, caption, 72 * size[0], content.getvalue())


def _whole(result: Result) -> pq.Quantity:
    """As a window, without which many trials would leave the clock of the other figures."""
    trials = trials_on_axis(result.spikes)
    return np.array([trials.min(), trials.max()]) * pq.s


def _busiest_stretch(result: Result) -> np.ndarray | None:
    """None if the whole recording is hardly longer, or no stretch holds several occurrences."""
    table, spikes = result.motif_table, result.spikes
    lengths = table.stops - table.onsets
    width, starts = float(f"{_STRETCH * np.median(lengths):.2g}"), trials_on_axis(spikes)[:, 0]
    middles = np.sort(table.onsets + lengths / 2 + (starts - spikes.trial_starts)[table.trials])
    stops = middles.searchsorted(middles + 0.85 * width)
    first = int((stops - np.arange(len(middles))).argmax())
    if spikes.trial_edges[-1] < 5 * width or stops[first] - first < 3:
        return None
    start = (middles[first] + middles[stops[first] - 1] - width) / 2
    earliest, latest = _whole(result).magnitude
    return np.clip(start, earliest, latest - width) + np.array([0, width])


def _overview(result: Result) -> Iterator[Figure]:
    caption = (
        "Neurons are sorted by motif and then by delay; one that is in several motifs has one row. "
        "Where the spikes outside the occurrences are too many to tell apart, their rates are "
        "drawn in grey."
    )
    occurring = np.flatnonzero(np.diff(result.motif_table.onset_indptr)).tolist()
    draw = partial(plot.overview, result, occurring, window=_whole(result))
    if (window := _busiest_stretch(result)) is not None:
        title = f"The {time_text(np.ptp(window), 2)} with the most occurrences"
        yield _figure("stretch", title, caption, (_WIDE, 5.3), partial(draw, window=window * pq.s))
        caption = "With the same rows and colours."
    yield _figure("overview", "The whole recording", caption, (_WIDE, 5.3), draw)
    if result.spikes.has_trials:
        caption = "Each mark is the onset of an occurrence in its trial, and its line ends with it."
        caption += " Time counts from the start of each trial here." * result.spikes.shared_clock
        yield _figure("onsets", "Trial by trial", caption, (_WIDE, 4), partial(plot.onsets, result))


def _raster(result: Result, number: int) -> Figure:
    caption = "The sequence's neurons are on top, in firing order, and all others below."
    name = f"{'motif' if result.tested else 'sse'}-{number}-raster"
    title = "Occurrences among the spikes" if result.tested else "The first candidate"
    return _figure(name, title, caption, (_WIDE, 5.8), partial(plot.raster, result, number))


def _fields(result: Result, number: int) -> Figure:
    title, draw = "Fields", partial(plot.fields, result, number)
    caption = "Each neuron's rate along the motif, over its own peak. "
    if isinstance(result, Matches):
        caption += (
            "The order is the template's. The occurrences were chosen because they fit it, so "
            "this is no test."
        )
    elif len(result.motifs[number].onsets) >= _LEAST_TO_HOLD_OUT:
        title, draw = "Fields, in a held-out order", partial(draw, order="held-out")
        caption += (
            "Sorting on the data shown makes even noise look ordered, so every second occurrence "
            "is drawn, with the neurons sorted on the rest. This is no test, since the neurons and "
            "occurrences were chosen on all data."
        )
    else:
        caption += (
            "There are too few occurrences to sort on some and draw the others. All were chosen "
            "because they fit the motif, so this is no test."
        )
    return _figure(f"motif-{number}-fields", title, caption, (_HALF, 5.2), draw)


#: For each function of ``plot`` that needs no choice: a title, a caption and a height.
_PLAIN = {
    "aligned": (
        "Aligned occurrences",
        "Every spike of its neurons, at the position in the motif that the occurrence had reached.",
        5.2,
    ),
    "members": (
        "Members",
        "Each neuron's strongest field, on paths that were decoded without it, and the share of "
        "the occurrences in which it fires there above chance. A cross is a neuron whose field was "
        "not confirmed so. Its p is not corrected for the number of neurons.",
        4.8,
    ),
    "paths": (
        "Paths",
        "A line for each occurrence. A steeper one is faster, a level stretch is a pause, and a "
        "line that does not span the motif plays only a part.",
        4.8,
    ),
}


def _evidence_caption(result: Result, number: int) -> str | None:
    """None where the motif has no test of its own to show."""
    if isinstance(result, Matches):
        if np.isnan(result.pvalues[result.templates == number]).all():
            return None
        if result.events is None:
            return "Each occurrence's q-value and speed. Other matches are not kept."
        return (
            "The events' p-values against those of chance. Without an order they would keep to "
            "the grey line, or below it."
        )
    if (test := deciding_test(result, number)) is None:
        return None
    meaning = READINGS[result.null.tests[test]].meaning
    return (
        f"{meaning} Without a sequence each sign is as likely as the other, and the sum wanders "
        "like the grey lines."
    )


def _of_motif(result: Result, number: int) -> Iterator[Figure]:
    if len(result.motifs[number].onsets):
        yield _raster(result, number)
        yield _fields(result, number)
        for name, (title, words, height) in _PLAIN.items():
            draw = partial(getattr(plot, name), result, number)
            yield _figure(f"motif-{number}-{name}", title, words, (_HALF, height), draw)
    if caption := _evidence_caption(result, number):
        draw = partial(plot.scores, result, number)
        yield _figure(f"motif-{number}-evidence", "The evidence", caption, (_MEDIUM, 3), draw)


def _null(result: Result) -> Iterator[Figure]:
    """The test that all motifs share."""
    draw = partial(plot.scores, result, *result.sses[:1])
    if isinstance(result, SurrogateResult) and len(result.null.families):
        yield _figure("null", *result.FIGURE, (_MEDIUM, 3), draw)
    # Motifs without any SSE owe nothing to the decoys.
    elif len(result.sses if result.motifs else result.null.observed_scores):
        caption = (
            "Decoys come from the same search against a reversed copy of the data, and in copies "
            "with each neuron shifted in time. An SSE is significant where it lies far beyond "
            "both families; the second is left out once nothing can be."
        )
        yield _figure("null", "SSEs against decoys", caption, (_MEDIUM, 3), draw)


def draw_figures(result: Result) -> Figures:
    counts = np.diff(result.motif_table.onset_indptr)
    if counts.any():
        overview = list(_overview(result))
    elif not result.tested and len(result.sses):
        overview = [_raster(result, 0)]
    else:
        caption = "Where they are too many to tell apart, their rates are drawn."
        draw = partial(plot.overview, result, [], window=_whole(result))
        overview = [_figure("spikes", "The spikes that were searched", caption, (_WIDE, 4), draw)]
    # Templates come in the order given, and not strongest first.
    ranked = np.argsort(-counts * isinstance(result, Matches), kind="stable")
    motifs = {k: list(_of_motif(result, k)) for k in sorted(ranked[:MOST_DRAWN].tolist())}
    motifs = {number: own for number, own in motifs.items() if own}
    return Figures(overview, motifs, list(_null(result)) if result.tested else [])
