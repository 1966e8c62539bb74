"""One raster with all motifs."""

from typing import Any, Literal

import numpy as np
import quantities as pq

from asset.core.wording import counted
from asset.plot import keys, style, traces
from asset.plot.canvas import Canvas
from asset.plot.ordering import check_others, held_out, is_held_out
from asset.plot.patterns import Pattern, choose, nothing_found
from asset.plot.pieces import Stretch
from asset.results import SSE, Motif, Result
from asset.results.result import check_result

#: The shares of the height for a trace, and for the gap below it.
_TRACE, _GAP = 0.17, 0.03


def _patterns(result: Result, motifs: Any) -> list[Pattern]:
    if motifs is None:
        motifs = range(len(result.motifs))
    elif isinstance(motifs, Motif | SSE | str) or not np.iterable(motifs):
        motifs = [motifs]
    return [pattern for each in motifs if (pattern := choose(result, each)) is not None]


def _homes(result: Result, patterns: list[Pattern]) -> np.ndarray:
    """For each neuron, the first of the patterns in whose occurrences it most often takes part."""
    n_neurons = len(result.spikes.ids)
    homes, best = np.full(n_neurons, -1), np.full(n_neurons, -1.0)
    for k, pattern in enumerate(patterns):
        is_better = pattern.firing_shares > best[pattern.neurons]
        homes[pattern.neurons[is_better]] = k
        best[pattern.neurons[is_better]] = pattern.firing_shares[is_better]
    return homes


def _name_blocks(canvas: Canvas) -> None:
    """On the right, each motif's name by a bar in its colour, as many names as stay legible."""
    ax, edges, last = canvas.ax, canvas.block_edges - 0.5, -np.inf
    beside = {"transform": ax.get_yaxis_transform(), "clip_on": False}
    colors = [pattern.color for pattern in canvas.patterns]
    ax.vlines(np.full(len(colors), 1.006), edges[:-1], edges[1:], colors, lw=3, **beside)
    ax.hlines(edges[1:-1], 0, 1, style.GREY, lw=0.4, **beside)
    for pattern, top, bottom in zip(canvas.patterns, edges, edges[1:], strict=False):
        middle = (top + bottom) / 2
        if bottom > top and (middle - last) * canvas.points_per_row >= style.small():
            name = pattern.name + ", unsorted" * (pattern.n_sorted_on == 0)
            height = (bottom - top) * canvas.points_per_row
            is_tall = height > 1.2 * style.text_width(name, style.font_size())
            look = {"rotation": 90} if is_tall else {"fontsize": style.small()}
            ax.text(1.016, middle, name, va="center", **look, **beside)
            last = middle


def _second_half(result: Result) -> pq.Quantity:
    spikes = result.spikes
    if not spikes.shared_clock:
        return spikes.trial_edges[-1] * np.array([0.5, 1]) * pq.s
    starts = spikes.locate(np.arange(spikes.raster.n_bins))[1]
    return np.array([np.median(starts), starts.max() + spikes.bin_size]) * pq.s


def overview(
    result: Result,
    motifs: Any = None,
    *,
    window: Any = None,
    trial: int | None = None,
    trace: Any = None,
    trace_label: str | None = None,
    order: Literal["motif", "held-out"] = "motif",
    repeat_shared: bool = False,
    ax: Any = None,
) -> Any:
    """Draw one raster with all motifs, each in its colour, sorted by motif and then by delay.

    The occurrences are shaded over their motif's rows, and their own spikes are coloured, also
    those of a neuron whose row is with another motif. Over 30,000 spikes are drawn as rates,
    beneath the coloured ones.

    Parameters
    ----------
    result : Result
    motifs : sequence of int, Motif or SSE, optional
        Only these, from the top down.
    window, trial : optional
        As for :func:`raster`. By default all the time.
    trace : optional
        Behaviour to draw above the spikes, on their clock: a pair ``(times, values)`` whose times
        are a Quantity, a pynapple ``Tsd`` or ``TsdFrame``, or a Neo signal. Each column of values
        is a line. Trials with clocks of their own need a list with a trace for each. Its axes are
        ``ax.child_axes[0]``.
    trace_label : str, optional
        The label of its axis. By default its unit.
    order : {'motif', 'held-out'}
        ``'motif'`` sorts each motif's members by their delays. ``'held-out'`` sorts them by their
        peaks in the occurrences outside the window, and colours all their spikes within those
        inside. By default the window is then the second half of the recording.
    repeat_shared : bool
        Give a neuron a row in each of its motifs, and so draw its spikes more than once. By
        default it has one row, in the motif in whose occurrences it most often takes part.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(result)
    spikes, patterns, holds_out = result.spikes, _patterns(result, motifs), is_held_out(order)
    if holds_out and patterns and window is None and trial is None:
        window = _second_half(result)
    stretch, homes = Stretch.of(spikes, window, trial), _homes(result, patterns)
    behavior = None if trace is None else traces.on_axis(trace, spikes, stretch)
    shown = [pattern.within(spikes, stretch.pieces) for pattern in patterns]
    label = "Neuron, by motif and delay" if patterns else "Neuron"
    if holds_out and patterns:
        pairs = zip(patterns, shown, strict=True)
        patterns = [held_out(spikes, each, chosen, stretch.pieces) for each, (chosen, _) in pairs]
        check_others(patterns)
        label = "Neuron, sorted on occurrences not shown"
    blocks = [
        pattern.neurons[repeat_shared | (homes[pattern.neurons] == k)]
        for k, pattern in enumerate(patterns)
    ]
    ax, headroom = style.plain_axes(ax, (10, 6)), (_TRACE + _GAP) * (behavior is not None)
    canvas = Canvas(ax, result, patterns, blocks, headroom)
    canvas.name_rows(label)
    canvas.draw_stretch(stretch)
    above = None if behavior is None else traces.draw_trace(ax, behavior, trace_label, _TRACE)
    canvas.shade(*shown, above=above)
    if not patterns:
        words = "" if result.motifs else nothing_found(result, "Not tested: no motifs")
        keys.heading(ax, words, canvas.key)
        return ax
    _name_blocks(canvas)
    count, total = sum(len(chosen) for chosen, _ in shown), sum(len(p.onsets) for p in patterns)
    words = f"{count:,} of " * (count < total) + counted(total, "occurrence")
    words = f"{counted(len(patterns), 'motif' if result.tested else 'SSE')}, {words}"
    if n_learnt := sum(p.learnt[each[0]].sum() for p, each in zip(patterns, shown, strict=True)):
        words += f", {n_learnt:,} of them learnt from"
    if n_shared := (np.bincount(canvas.neurons) > 1).sum():
        words += f", {counted(n_shared, 'neuron')} drawn more than once"
    keys.heading(ax, words, canvas.key)
    return ax
