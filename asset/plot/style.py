"""What the figures share: axes, colours, and labels that stay text."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.core.wording import number_text, pvalue_text
from asset.spikes.units import seconds

# Six of Okabe and Ito's colours and four of Tol's, which stay apart under colour blindness. Some
# then look grey, so coloured spikes are also wider.
COLORS = (
    *("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#225522", "#DDCC77"),
)
DARK, MID, GREY, LIGHT = "#333333", "#707070", "#9A9A9A", "#E8E8E8"
#: A layer with more marks is a picture within a vector file.
MOST_VECTORS = 5000
#: For users' text: a name such as "$x$" is no formula.
AS_TEXT = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 16
_SMALLEST_FONT = 5.5


def color_of(number: int) -> str:
    """The colour that a motif has in every figure."""
    return COLORS[number % len(COLORS)]


def shades(color: str) -> Any:
    """A colour map from white through this colour to black, with grey for NaN."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("motif", ["white", color, "k"]).with_extremes(
        bad=LIGHT
    )


def time_unit(duration: float) -> tuple[str, int]:
    """The unit for an axis this many seconds long, and how many of it make a second."""
    return ("ms", 1000) if duration < 1 else ("s", 1)


def font_size() -> float:
    """Of the user's style, in points."""
    import matplotlib

    return float(matplotlib.rcParams["font.size"])


def small() -> float:
    """The size of minor labels, in points."""
    return max(0.8 * font_size(), _SMALLEST_FONT)


def new_axes(size: tuple[float, float], columns: int = 1) -> Any:
    """One row of axes in a new figure."""
    pyplot = require("matplotlib.pyplot", "plot", "Plotting")
    return pyplot.subplots(1, columns, figsize=size, layout="constrained")[1]


def plain_axes(ax: Any, size: tuple[float, float]) -> Any:
    """``ax``, or new axes of this size, without the frame's top and right."""
    ax = new_axes(size) if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_in_points(ax: Any) -> tuple[float, float]:
    """The width and height of the axes, as laid out so far."""
    width, height = ax.bbox.size * 72 / ax.figure.dpi
    return float(width), float(height)


def room(ax: Any, taken: float = 80) -> tuple[float, float]:
    """The size that the axes will have, in points, with labels that take this much height."""
    width, height = size_in_points(ax)
    if ax.figure.get_constrained_layout() and ax.get_subplotspec() is not None:
        # Until the figure is laid out, axes fill 0.77 of their cell each way.
        scale = 0.5 + font_size() / 20
        return max(width / 0.77 - 60 * scale, width / 2), max(
            height / 0.77 - taken * scale, height / 2
        )
    return width, height


def lifted(ax: Any, transform: Any, points: float) -> Any:
    """The transform, moved up by this many points."""
    from matplotlib.transforms import ScaledTranslation

    return transform + ScaledTranslation(0, points / 72, ax.figure.dpi_scale_trans)


def window_seconds(window: Any, name: str) -> tuple[float, float]:
    """A pair of times in seconds."""
    try:
        start, stop = window
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a pair (start, stop), not {window!r}") from None
    return seconds(start, name), seconds(stop, name)


def text_width(text: str, size: float) -> float:
    """Roughly, in points: to measure each label would take longer than to draw the figure."""
    return size * sum(0.34 if letter in " .,:;ilftr" else 0.63 for letter in text)


def spaced(ax: Any, places: np.ndarray, gap: float) -> list[int]:
    """From the left, those of these x values that lie ``gap`` points apart."""
    least = gap * np.ptp(ax.get_xlim()) / room(ax)[0]
    kept: list[int] = []
    for k in np.argsort(places, kind="stable").tolist():
        if not kept or places[k] - places[kept[-1]] >= least:
            kept.append(k)
    return kept


def log_axis(axis: Any) -> None:
    """Label a logarithmic axis of probabilities in plain text, which stays editable."""
    from matplotlib.ticker import NullFormatter

    axis.set_major_formatter(lambda value, _: pvalue_text(value))
    axis.set_minor_formatter(NullFormatter())


def speed_text(speed: float) -> str:
    """Such as ``1.2`` and a times sign, with a minus sign if it runs backwards."""
    return (
        "\N{MINUS SIGN}" * bool(speed < 0) + number_text(abs(speed), 2) + "\N{MULTIPLICATION SIGN}"
    )


def _broken(parts: list[str], size: float, width: float) -> str:
    """The parts, with as many on each line as fit into this many points."""
    lines = [""]
    for part in parts:
        if lines[-1] and text_width(lines[-1] + part.rstrip(), size) > width:
            lines.append("")
        lines[-1] += part
    return "\n".join(map(str.rstrip, lines))


def _words(text: str) -> list[str]:
    """With their spaces. A number stays with its unit, and a p-value in one piece."""
    return re.split(r"(?<=[^\d=≤<] )(?![=≤<])", text)


def overhang(ax: Any) -> float:
    """How much further than usual long names and a y label's further lines push the axes right."""
    names = [
        text_width(line, label.get_fontsize())
        for label in ax.get_yticklabels()
        for line in label.get_text().split("\n")
    ]
    lines = 1.2 * font_size() * ax.get_ylabel().count("\n")
    return max(max(names, default=0) - 2.5 * font_size(), 0) + lines


def title(ax: Any, text: str, pad: float | None = None) -> None:
    """Broken where it is wider than the axes, after commas if that is enough."""
    size, width = ax.title.get_fontsize(), 0.97 * room(ax)[0] - overhang(ax)
    parts: list[str] = []
    for part in re.split("(?<=[,;] )", text):
        parts += _words(part) if text_width(part, size) > width else [part]
    # At a fixed height: to find one, Matplotlib would measure every label at each drawing.
    ax.set_title(_broken(parts, size, width), loc="left", y=1, pad=pad, **AS_TEXT)


def fit_labels(ax: Any) -> None:
    """Break the labels of both axes where they are too long."""
    width, height = room(ax)
    # Layouts make no room beside an x label, while a y label may reach past the title.
    for label, length in (ax.xaxis.label, 0.9 * width), (ax.yaxis.label, 1.2 * height):
        size, lines = label.get_fontsize(), label.get_text().split("\n")
        label.set_text("\n".join(_broken(_words(line), size, length) for line in lines))


def say(ax: Any, message: str) -> Any:
    """A statement in place of a plot that has nothing to show."""
    ax.text(0.5, 0.5, message, ha="center", va="center", color=DARK, transform=ax.transAxes)
    ax.set_axis_off()
    return ax


def short_name(name: Any) -> str:
    """A user's name for something, on one short line."""
    text = str(name) if str(name).isprintable() else repr(str(name))
    half = _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[: half - 1]}…{text[-half:]}"


def label_rows(ax: Any, names: Sequence[Any], height: float, last: Any = None) -> None:
    """Name the rows 0, 1, ... that fill ``height`` points, as many as stay legible.

    ``last`` is one more position and label.
    """
    usual = max(0.9 * font_size(), _SMALLEST_FONT)
    is_roomy = height >= _SMALLEST_FONT * len(names)
    step = 1 if is_roomy else math.ceil(1.25 * usual * len(names) / height)
    ticks = [(row, short_name(names[row])) for row in range(0, len(names), step)]
    size = min(usual, step * height / len(names))
    if last:
        gap = 1.7 * small() * len(names) / height
        ticks = [*(tick for tick in ticks if last[0] - tick[0] >= gap), last]
    ax.set_yticks(*zip(*ticks, strict=True), fontsize=size, **AS_TEXT)
    ax.tick_params(axis="y", length=0)
    if last:
        ax.get_yticklabels()[-1].set_fontsize(small())
