"""A motif's occurrences, aligned by their positions in it."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from asset.core.wording import counted
from asset.plot import keys, style
from asset.plot.canvas import label_time, rate_label, ticks
from asset.plot.ordering import check_others, held_out, is_held_out
from asset.plot.patterns import AlignedSpikes, Pattern, choose, nothing_found
from asset.results import SSE, Motif, Result

#: About the most columns that an aligned motif is cut into.
_MOST_COLUMNS = 40
_EDGE: dict[str, Any] = {"color": style.DARK, "linewidth": 0.8, "linestyle": ":"}


class AlignedAxes(NamedTuple):
    ax: Any
    #: With only the occurrences that are drawn.
    pattern: Pattern
    spikes: AlignedSpikes
    #: The positions between the columns.
    edges: np.ndarray
    #: From seconds to the unit of the x axis.
    factor: float

    def rates(self, result: Result) -> np.ndarray:
        """Of each member in each column; NaN where hardly any time was spent."""
        observed = self.pattern.time_spent(result.spikes, self.edges)
        observed[observed <= 0.02 * np.median(observed[observed > 0])] = np.nan
        return self.spikes.histogram(len(self.pattern.neurons), self.edges) / observed


def _column_edges(pattern: Pattern) -> np.ndarray:
    width = max(pattern.jitter / 2, pattern.duration / _MOST_COLUMNS)
    width = max(round(width / pattern.bin_size), 1) * pattern.bin_size
    if period := pattern.paths.period:
        count = max(round(period / width), 2)
        return (np.arange(count + 1) - 0.5) * period / count
    span = math.ceil(pattern.duration / width - 1e-6)
    margin = max(3, span // 2)
    # The first delay is the middle of a column, so that a crisp sequence falls on no edge.
    return pattern.delays[0] + (np.arange(-margin, span + margin + 1) - 0.5) * width


def position_label(pattern: Pattern, unit: str) -> str:
    return f"Position in the {'cycle' if pattern.paths.period else 'motif'} ({unit})"


def align(ax: Any, result: Result, pattern: Pattern, occurrences: Any, order: str) -> AlignedAxes:
    """Choose the occurrences and the order, and label the axes."""
    spikes, chosen = result.spikes, pattern.select(occurrences, is_held_out(order))
    edges = _column_edges(pattern)
    if is_held_out(order):
        # The margins of one occurrence may hold another, whose spikes are then drawn too.
        shown = pattern.take(chosen).around(spikes, *edges[[0, -1]])[1]
        pattern = held_out(spikes, pattern, chosen, shown)
        check_others([pattern])
    drawn, ax = pattern.take(chosen), style.plain_axes(ax, (6, 5))
    unit, factor = style.time_unit(pattern.duration)
    for edge in () if pattern.paths.period else pattern.extent:
        ax.axvline(factor * edge, **_EDGE)
    names = [spikes.ids[neuron] for neuron in pattern.neurons]
    style.label_rows(ax, names, style.room(ax)[1])
    label = position_label(pattern, unit)
    notes = [pattern.selection_text(chosen)] * (len(chosen) < len(pattern.onsets))
    if n_backward := (drawn.speeds < 0).sum():
        notes.append(f"{counted(int(n_backward), 'backward occurrence')} mirrored")
    label_time(ax, result, "\n".join([label, "; ".join(notes)]).strip())
    ax.set(xlim=factor * edges[[0, -1]], ylim=(len(names) - 0.5, -0.5), ylabel=pattern.order_label)
    return AlignedAxes(ax, drawn, drawn.aligned(spikes, *edges[[0, -1]]), edges, factor)


def head(ax: Any, pattern: Pattern, key: keys.Key) -> None:
    ends = {} if pattern.paths.period else {"start and end": keys.line(**_EDGE)}
    keys.heading(ax, pattern.title, key | ends)


def shade_rows(ax: Any, values: np.ndarray, color: str, ends: Any, label: str) -> keys.Key:
    """A row for each member between these x values, with a colour bar."""
    image = ax.imshow(
        values,
        style.shades(color),
        vmin=0,
        vmax=np.nan_to_num(values).max() or 1,
        aspect="auto",
        interpolation="nearest",
        extent=(*ends, len(values) - 0.5, -0.5),
    )
    ax.figure.colorbar(image, ax=ax, label=label, aspect=30)
    return {"not observed": keys.areas([style.LIGHT])} if np.isnan(values).any() else {}


def say_nothing(ax: Any, result: Result, pattern: Pattern | None) -> Any:
    message = nothing_found(result) if pattern is None else pattern.title
    return style.say(style.plain_axes(ax, (6, 5)), message)


def aligned(
    result: Result,
    motif: int | Motif | SSE = 0,
    *,
    occurrences: Any = None,
    order: Literal["motif", "held-out"] = "motif",
    ax: Any = None,
) -> Any:
    """Draw the spikes of a motif's occurrences, each at the position in it that had been reached.

    Each member has a band, with a line in it for each occurrence. All its spikes are drawn alike,
    whether the motif claims them or not. Dotted lines enclose the motif. A line is empty where its
    occurrence did not play, and has the spikes of every pass where it turned back or went round.

    Parameters
    ----------
    result : Result
    motif : int, Motif or SSE
        By default the strongest motif, or with ``alpha=None`` the first SSE.
    occurrences : int, slice, or sequence of int or bool, optional
        Only these, as they index ``Motif.onsets``.
    order : {'motif', 'held-out'}
        ``'motif'`` sorts the members by their delays. ``'held-out'`` sorts them by their peaks
        in the occurrences that are not drawn, and by default draws every second one.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose(result, motif)
    if pattern is None or not len(pattern.onsets):
        return say_nothing(ax, result, pattern)
    ax, drawn, near, edges, factor = align(ax, result, pattern, occurrences, order)
    n_members, count = len(drawn.neurons), len(drawn.onsets)
    band = style.room(ax)[1] / n_members
    if band > 4:
        stripes = np.arange(1, n_members, 2)
        ax.barh(stripes, factor * np.ptp(edges), 1, factor * edges[0], color="#F3F3F3", zorder=0)
    rows = near.members + 0.8 * ((near.occurrences + 0.5) / count - 0.5)
    width = float(np.clip(80 / math.sqrt(len(rows) + 1), 0.3, 2))
    size = max(0.8 * band / count, width), width
    ticks(ax, factor * near.positions, rows, drawn.color, size, len(rows) > style.MOST_VECTORS)
    head(ax, drawn, {"spike, on a line for each occurrence": keys.mark("s", drawn.color, ms=2)})
    return ax


def occurrences(
    result: Result,
    motif: int | Motif | SSE = 0,
    *,
    occurrences: Any = None,
    order: Literal["motif", "held-out"] = "motif",
    ax: Any = None,
) -> Any:
    """Draw the members' mean rates over a motif's occurrences, aligned as by :func:`aligned`.

    A rate is spikes over the time spent at a position, so no speed or pause changes it. A cell is
    at least a bin wide, and wider for a long or loose motif. The margins before and after the
    motif show what its neurons do otherwise.

    Parameters
    ----------
    result : Result
    motif, occurrences, order : optional
        As for :func:`aligned`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose(result, motif)
    if pattern is None or not len(pattern.onsets):
        return say_nothing(ax, result, pattern)
    alignment = align(ax, result, pattern, occurrences, order)
    ax, rates = alignment.ax, alignment.rates(result)
    key = shade_rows(ax, rates, pattern.color, ax.get_xlim(), rate_label(result))
    head(ax, pattern, key)
    return ax
