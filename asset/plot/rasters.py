"""The spikes, sorted by one motif, with its occurrences marked."""

import math
from typing import Any, Literal

import numpy as np
import quantities as pq

from asset.core.wording import counted, number_text, pvalue_statement, time_text
from asset.plot import keys, marks, style
from asset.plot.canvas import Canvas, label_time
from asset.plot.ordering import check_others, held_out, is_held_out
from asset.plot.patterns import Pattern, choose, nothing_found
from asset.plot.pieces import Pieces, Stretch, trial_text
from asset.results import SSE, Matches, Motif, Result
from asset.spikes import intervals
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import duration

#: In a window of more motif lengths than this, the order of firing cannot be seen.
_MOST_SPANS = 40
#: Up to this many occurrences are all cut out; of more, half as many.
_MOST_EXCERPTS = 20
#: In points: narrow axes hold fewer.
_NARROWEST_EXCERPT = 22


def _canvas(
    ax: Any, result: Result, pattern: Pattern, chosen: np.ndarray, pieces: Pieces, order: str
) -> Canvas:
    if is_held_out(order) and len(pattern.onsets):
        pattern = held_out(result.spikes, pattern, chosen, pieces)
        check_others([pattern])
    taken = 150 + 20 * result.spikes.has_trials  # excerpts name their trials on a further line
    canvas = Canvas(style.plain_axes(ax, (9, 6)), result, [pattern], taken=taken)
    canvas.name_rows(pattern.order_label)
    return canvas


def _onset_text(pattern: Pattern, time: float) -> str:
    """With enough digits for a quarter of the motif's length."""
    return f"{time:.{max(0, math.ceil(math.log10(4 / pattern.usual_length)))}f}"


def _has_speeds(pattern: Pattern) -> bool:
    """Speeds are measured, so those of a rigid motif are 1 only as they are written."""
    return any(style.speed_text(speed) != style.speed_text(1.0) for speed in pattern.speeds)


def _label_excerpts(canvas: Canvas, chosen: np.ndarray, places: np.ndarray) -> None:
    """Below each its onset, speed and trial: on end, and then fewer, where room is short."""
    ax, (pattern,) = canvas.ax, canvas.patterns
    lines = [[_onset_text(pattern, onset) for onset in pattern.onsets[chosen]]]
    if _has_speeds(pattern):
        lines.append([style.speed_text(speed) for speed in pattern.speeds[chosen]])
    if canvas.spikes.has_trials:
        lines.append([f"trial {trial}" for trial in pattern.trials[chosen]])

    def fits(texts: list[str]) -> bool:
        widest = max(style.text_width(text, style.small()) for text in texts)
        return len(style.spaced(ax, places, widest + 1)) == len(places)

    is_tight = not all(map(fits, lines))
    if (ids := canvas.spikes.trial_ids) is not None and not is_tight:
        names = [f"({style.short_name(ids[trial])})" for trial in pattern.trials[chosen]]
        lines += [names] * fits(names)
    labels = [(", " if is_tight else "\n").join(texts) for texts in zip(*lines, strict=True)]
    kept = style.spaced(ax, places, style.small() * is_tight)
    look = {"fontsize": style.small(), "rotation": 90 * is_tight, **style.AS_TEXT}
    ax.set_xticks(places[kept], [labels[k] for k in kept], **look)
    ax.tick_params(axis="x", length=0, pad=5)


def _excerpts(
    ax: Any, result: Result, pattern: Pattern, chosen: np.ndarray, margin: float | None, order: str
) -> Any:
    """The time around each occurrence, side by side, below a line for the whole recording."""
    spikes, count = result.spikes, len(chosen)
    margin = margin or _usual_margin(spikes, pattern.usual_length, max(0.25, 2 / count - 0.5))
    starts, stops = pattern.onsets[chosen] - margin, pattern.stops[chosen] + margin
    lengths = stops - starts
    rights = np.cumsum(lengths) + 0.06 * lengths.mean() * np.arange(count)
    lefts, shifts = rights - lengths, rights - stops
    whose, pieces = Pieces.across(spikes, pattern.trials[chosen], starts, stops, shifts)
    canvas = _canvas(ax, result, pattern, chosen, pieces, order)
    ax, middles = canvas.ax, (lefts + rights) / 2
    ax.set_xlim(0, rights[-1])
    canvas.draw(pieces, chosen[whose])
    canvas.shade((chosen, shifts))
    outside = intervals.common([np.c_[lefts, rights], intervals.complement(pieces.bounds.T)])
    canvas.blank(outside[np.diff(outside)[:, 0] > 1e-3 * margin])
    frames = {"fc": "none", "ec": style.GREY, "lw": 0.6, "clip_on": False}
    ax.broken_barh(np.c_[lefts, lengths], (-0.5, canvas.heights.sum()), **frames)
    ax.spines["bottom"].set_visible(False)
    _label_excerpts(canvas, chosen, middles)
    what = "Onset (s) and speed" if _has_speeds(pattern) else "Onset (s)"
    which = pattern.selection_text(chosen)
    label_time(ax, result, f"{what} of {which}, with {time_text(margin, 2)} before and after")
    key = canvas.key | marks.pointers(ax, pattern, chosen, shifts)
    marks.timeline(ax, spikes, pattern, chosen, middles, 19)
    keys.heading(ax, pattern.title, key, marks.OVER_TIMELINE)
    marks.scale_bar(ax)
    return ax


def _usual_margin(spikes: BinnedSpikes, length: float, share: float) -> float:
    return float(f"{max(2 * spikes.bin_size, share * length):.2g}")


def _unbroken(ax: Any, result: Result, pattern: Pattern, stretch: Stretch, order: str) -> Any:
    chosen, shifts = pattern.within(result.spikes, stretch.pieces)
    canvas = _canvas(ax, result, pattern, chosen, stretch.pieces, order)
    canvas.draw_stretch(stretch)
    canvas.shade((chosen, shifts))
    key = canvas.key | marks.pointers(canvas.ax, pattern, chosen, shifts)
    keys.heading(canvas.ax, pattern.title, key, marks.OVER_POINTERS)
    return canvas.ax


def raster(
    result: Result,
    motif: int | Motif | SSE = 0,
    *,
    occurrences: Any = None,
    window: Any = None,
    trial: int | None = None,
    context: pq.Quantity | None = None,
    order: Literal["motif", "held-out"] = "motif",
    ax: Any = None,
) -> Any:
    """Draw the spikes, sorted by a motif, with its occurrences marked and numbered.

    Each occurrence is shaded from its onset to its stop, and its own spikes are coloured. The
    pointer above it faces left, and is open, if it runs backwards. Where the recording is too long
    for the motif to be seen, the occurrences are cut out and set side by side: all of up to 20,
    or else ten evenly chosen ones, and fewer in narrow axes. Over 30,000 spikes are drawn as rates.
    Time that was not searched is hatched. Of :class:`~asset.Matches`, events are bars along the
    bottom, and what the template was learnt from has a grey pointer.

    Parameters
    ----------
    result : Result
    motif : int, Motif or SSE
        By default the strongest motif, or with ``alpha=None`` the first SSE. If nothing was
        found, the neurons keep their order.
    occurrences : int, slice, or sequence of int or bool, optional
        Cut out these, as they index ``Motif.onsets``, in the order given.
    window : pair of Quantity, optional
        The start and stop of an unbroken stretch to show. Trials with clocks of their own are
        laid end to end from 0, unless ``trial`` chooses one.
    trial : int, optional
        Show this trial alone.
    context : Quantity, optional
        Cut out the occurrences, with this much time before and after each.
    order : {'motif', 'held-out'}
        ``'motif'`` sorts the members by their delays. ``'held-out'`` sorts them by their peaks
        in the occurrences that are not drawn, and colours all their spikes within those that are.
        By default it draws from every second occurrence.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern, spikes, holds_out = choose(result, motif), result.spikes, is_held_out(order)
    is_unbroken = window is not None or trial is not None
    for name, value in ("context", context), ("occurrences", occurrences):
        if value is not None and is_unbroken:
            raise ValueError(f"{name} cuts out the occurrences, so it excludes window and trial")
    margin = None if context is None else duration(context, "context")
    if pattern is None:
        if occurrences is not None:
            raise IndexError("the result has no occurrence to choose")
        stretch = Stretch.of(spikes, window, trial)
        canvas = Canvas(style.plain_axes(ax, (9, 6)), result, [])
        canvas.name_rows()
        canvas.draw_stretch(stretch)
        keys.heading(canvas.ax, nothing_found(result), canvas.key)
        return canvas.ax
    chosen = pattern.select(occurrences, holds_out)
    is_long = spikes.trial_edges[-1] > _MOST_SPANS * pattern.usual_length
    is_cut = margin or occurrences is not None or ((is_long or holds_out) and not is_unbroken)
    if not is_cut or not len(chosen):
        return _unbroken(ax, result, pattern, Stretch.of(spikes, window, trial), order)
    most = _MOST_EXCERPTS
    if ax is not None:
        most = int(np.clip(style.room(ax)[0] // _NARROWEST_EXCERPT, 6, most))
    if occurrences is None and len(chosen) > most:
        chosen = chosen[np.linspace(0, len(chosen) - 1, most // 2).astype(int)]
    return _excerpts(ax, result, pattern, chosen, margin, order)


def _description(result: Result, pattern: Pattern, number: int, n_fired: int) -> str:
    speed, (onset, stop) = pattern.speeds[number], (pattern.onsets[number], pattern.stops[number])
    parts = [
        f"{pattern.name}, occurrence {number}: {time_text(stop - onset)} from "
        f"{_onset_text(pattern, onset)} s",
        f"{'forward' if speed > 0 else 'backward'} at speed {number_text(abs(speed), 2)}",
        f"{n_fired:,} of {counted(len(pattern.neurons), 'member')}",
    ]
    if pattern.number is not None and not pattern.is_whole[number]:
        first, last = map(time_text, result.motifs[pattern.number].spans.magnitude[number])
        parts.insert(2, f"positions {first} to {last}")
    if result.spikes.has_trials and result.spikes.shared_clock:
        since = onset - result.spikes.trial_starts[pattern.trials[number]]
        parts.insert(1, f"{time_text(since)} into its trial")
    if pattern.learnt[number]:
        parts.append("learnt from")
    elif isinstance(result, Matches):
        row = np.flatnonzero(result.found & (result.templates == pattern.number))[number]
        parts.append(pvalue_statement(result.pvalues[row], result.smallest_pvalue, "uncorrected p"))
    return ", ".join(parts)


def _expected(pattern: Pattern, chosen: np.ndarray) -> np.ndarray:
    """The times at which members are due, and their rows, with NaN where the line skips rows."""
    _, members, times = pattern.paths.take(chosen).legs().passages(pattern.delays)
    skips = np.flatnonzero(np.abs(np.diff(members)) > 1) + 1
    return np.insert(np.array([times, members]), skips, np.nan, axis=1)


def zoom(
    result: Result,
    motif: int | Motif | SSE = 0,
    occurrence: int = 0,
    *,
    context: pq.Quantity | None = None,
    order: Literal["motif", "held-out"] = "motif",
    ax: Any = None,
) -> Any:
    """Draw one occurrence on the recording's own clock, below its place in the whole recording.

    The title gives its time, direction and speed, and counts the members that take part. The
    names of those that do not are grey. A line joins the times at which its path passes them.

    Parameters
    ----------
    result : Result
    motif : int, Motif or SSE
        By default the strongest motif, or with ``alpha=None`` the first SSE.
    occurrence : int
        Its index into ``Motif.onsets``, which is its number in the figures and tables.
    context : Quantity, optional
        The time to show before and after it. By default half its length.
    order : {'motif', 'held-out'}
        As for :func:`raster`. ``'held-out'`` draws no line.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern, spikes = choose(result, motif), result.spikes
    if pattern is None:
        return style.say(style.plain_axes(ax, (7, 3)), nothing_found(result))
    if np.ndim(occurrence) or not np.issubdtype(np.asarray(occurrence).dtype, np.integer):
        raise TypeError(f"occurrence must be one index, not {occurrence!r}: raster draws several")
    chosen = pattern.select(occurrence)
    number = int(chosen[0])
    onset, stop, trial = pattern.onsets[number], pattern.stops[number], pattern.trials[number]
    margin = _usual_margin(spikes, stop - onset, 0.5)
    margin = margin if context is None else duration(context, "context")
    limits = onset - margin, stop + margin
    whose, pieces = Pieces.across(spikes, pattern.trials[chosen], *limits)
    size = 7, float(np.clip(3.3 + 0.13 * len(pattern.neurons), 4.3, 11))
    canvas = _canvas(style.plain_axes(ax, size), result, pattern, chosen, pieces, order)
    ax, where = canvas.ax, f" in {trial_text(spikes, trial)}" * spikes.has_trials
    canvas.draw_stretch(Stretch(pieces, limits, f"Time{where} (s)"), chosen[whose])
    canvas.shade((chosen, np.zeros(1)))
    ax.locator_params(
        axis="x", nbins=int(np.clip(style.room(ax)[0] // (7 * style.font_size()), 2, 6))
    )
    if not is_held_out(order):
        ax.plot(*_expected(pattern, chosen), color=pattern.color, lw=0.7, alpha=0.6, zorder=1)
        canvas.key["expected time"] = keys.line(pattern.color, lw=0.7, alpha=0.6)
    fired = np.unique(spikes.listed.neurons[pattern.spikes[pattern.spike_occurrences == number]])
    for row, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
        if row < canvas.n_members - 0.5 and canvas.neurons[round(row)] not in fired:
            label.set_color(style.GREY)
    if len(fired) < canvas.n_members:
        ax.yaxis.label.set_text(f"{ax.get_ylabel()}\n(grey: takes no part)")
    marks.timeline(ax, spikes, pattern, chosen.repeat(2), limits, 0)
    words = _description(result, pattern, number, len(fired))
    keys.heading(ax, words, canvas.key, marks.OVER_TIMELINE)
    return ax
