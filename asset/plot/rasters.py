"""The spikes, sorted by a motif, with its occurrences marked."""

import math
from typing import Any

import numpy as np
import quantities as pq

from asset.core.checks import whole_number
from asset.plot import style
from asset.plot.patterns import Pattern, around, choose, nothing_found, spikes_in
from asset.results import SSE, Motif, Result
from asset.spikes.binning import BinnedSpikes
from asset.spikes.units import duration

#: Beyond this many, single spikes merge into a black field, so their density is drawn.
_MOST_TICKS = 30_000
_DENSITY_COLUMNS = 600
#: In a window of more motif lengths than this, the order of firing cannot be seen.
_MOST_SPANS = 40
_MOST_EXCERPTS = 10
#: More gaps between trials than this would hide the spikes.
_MOST_GAPS = 30


class _Canvas:
    """Axes with the motif's neurons on top, in firing order, and the others squeezed below."""

    def __init__(self, ax: Any, spikes: BinnedSpikes, pattern: Pattern | None) -> None:
        self.ax, self.spikes, self.pattern = ax, spikes, pattern
        everyone = np.arange(len(spikes.ids))
        members = everyone if pattern is None else np.array([*dict.fromkeys(pattern.neurons)])
        others = np.setdiff1d(everyone, members)
        self.n_members = len(members)
        squeeze = min(1, 0.5 * len(members) / max(len(others), 1))
        self.heights = np.r_[np.ones(len(members)), np.full(len(others), squeeze)]
        self.edges = np.r_[0, np.cumsum(self.heights)] - 0.5
        self.row = np.argsort(np.r_[members, others]).astype(np.int32)
        self.points_per_row = 0.95 * style.size_in_points(ax)[1] / self.heights.sum()
        rest = None
        if len(others):
            ax.axhline(len(members) - 0.5, color=style.DARK, linewidth=0.5)
            rest = (len(members) - 0.5 + self.edges[-1]) / 2, f"{len(others):,}\nothers"
        names = [spikes.ids[neuron] for neuron in members]
        style.label_rows(ax, names, len(names) * self.points_per_row, rest)
        ax.set_ylim(self.edges[-1], -0.5)
        ax.set_ylabel("Neuron" if pattern is None else "Neuron, in firing order")

    def in_pattern(self, bins: np.ndarray, neurons: np.ndarray) -> np.ndarray:
        """Which spikes come within a bin of where the pattern expects them."""
        if self.pattern is None:
            return np.zeros(len(bins), bool)
        expected = self.pattern.onsets[:, None, None] + self.pattern.delays + np.c_[[-1, 0, 1]]
        marked, width = np.isin(bins, expected), len(self.row)
        near = bins[marked] * width + neurons[marked]
        marked[marked] = np.isin(near, expected * width + self.pattern.neurons)
        return marked

    def draw(
        self, x: np.ndarray, bins: np.ndarray, neurons: np.ndarray, recorded: np.ndarray
    ) -> None:
        """Spikes at ``x``, within the axes' present limits; ``recorded`` is where the bins lie."""
        rows, marked = self.row[neurons], self.in_pattern(bins, neurons)
        if len(x) > _MOST_TICKS:
            self._density(x, rows, recorded)
        else:
            is_member = rows < self.n_members
            self._ticks(x[~is_member], rows[~is_member], style.GREY, 0.6)
            self._ticks(x[is_member & ~marked], rows[is_member & ~marked], style.DARK, 0.6)
        if self.pattern is not None:
            self._ticks(x[marked], rows[marked], self.pattern.color, 1.6)

    def _ticks(self, x: np.ndarray, rows: np.ndarray, color: str, width: float) -> None:
        if len(x):
            height = self.heights[rows[0]]
            self.ax.plot(
                x,
                self.edges[rows] + height / 2,
                "|",
                color=color,
                markersize=np.clip(0.9 * height * self.points_per_row, 1, 12),
                markeredgewidth=width,
                rasterized=len(x) > 5000,
            )

    def _density(self, x: np.ndarray, rows: np.ndarray, recorded: np.ndarray) -> None:
        left, right = self.ax.get_xlim()
        n_columns = min(_DENSITY_COLUMNS, max(round((right - left) / self.spikes.bin_size) // 4, 1))
        # Rows less than a point high are pooled, or most would fall between the pixels.
        levels = np.floor((self.edges[:-1] - self.edges[0]) * self.points_per_row)
        _, tops, band, sizes = np.unique(
            levels, return_index=True, return_inverse=True, return_counts=True
        )
        cells = ((x - left) * (n_columns / (right - left))).astype(np.int32).clip(0, n_columns - 1)
        cells += (band * n_columns).astype(np.int32)[rows]
        counts = np.bincount(cells, minlength=len(tops) * n_columns).reshape(-1, n_columns)
        lengths = np.histogram(recorded, n_columns, (left, right))[0] * self.spikes.bin_size
        rates = counts / np.outer(sizes, np.maximum(lengths, self.spikes.bin_size))
        image = self.ax.pcolorfast(
            np.linspace(left, right, n_columns + 1),
            self.edges[[*tops, -1]],
            rates,
            cmap="Greys",
            vmin=0,
            vmax=1.5 * np.quantile(rates[rates > 0], 0.99),
        )
        self.ax.figure.colorbar(image, ax=self.ax, label="Rate (Hz)", pad=0.01, aspect=40)

    def mark(self, starts: np.ndarray, width: float) -> None:
        """A shade over each occurrence, and a pointer above it."""
        assert self.pattern is not None
        color, top = self.pattern.color, self.n_members
        self.ax.broken_barh([(x, width) for x in starts], (-0.5, top), fc=color, alpha=0.12)
        above = {"transform": self.ax.get_xaxis_transform(), "clip_on": False}
        self.ax.plot(starts, np.full(len(starts), 1.015), "v", color=color, markersize=5, **above)


def _stretch(canvas: _Canvas, window: tuple[float, float] | None, trial: int | None) -> None:
    """An unbroken stretch of time: one clock, or else the trials end to end."""
    ax, spikes, pattern = canvas.ax, canvas.spikes, canvas.pattern
    edges, step = spikes.raster.trial_edges, spikes.bin_size
    is_crowded = window is None and len(spikes.trial_starts) > _MOST_GAPS
    on_clock = (spikes.shared_clock and not is_crowded) or trial is not None
    first, last = (0, edges[-1]) if trial is None else edges[trial : trial + 2]

    def place(bins: np.ndarray) -> np.ndarray:
        return spikes.locate(bins)[1] if on_clock else bins * step

    starts = spikes.trial_starts if on_clock else edges[:-1] * step
    bounds = np.column_stack([starts, starts + np.diff(edges) * step])
    bounds = bounds[np.argsort(starts)] if trial is None else bounds[[trial]]
    left, right = window or (bounds[0, 0], bounds[-1, 1])
    if left >= right or right <= bounds[0, 0] or left >= bounds[-1, 1]:
        raise ValueError(
            f"window must be a start and a later stop within {bounds[0, 0]:g} s to "
            f"{bounds[-1, 1]:g} s, not {left:g} s to {right:g} s"
        )
    ax.set_xlim(left, right)
    centres = place(np.arange(first, last)) + step / 2
    shown = np.flatnonzero((centres >= left) & (centres <= right))
    bins, neurons = spikes_in(spikes.raster, first + shown)
    canvas.draw(centres[bins - first], bins, neurons, centres[shown])
    gaps = bounds.ravel()[1:-1].reshape(-1, 2)
    gaps = gaps[(gaps[:, 1] > left) & (gaps[:, 0] < right)]
    if 0 < len(gaps) <= _MOST_GAPS:
        spans = [(start, stop - start) for start, stop in gaps]
        ax.broken_barh(spans, (-0.5, canvas.heights.sum()), fc=style.LIGHT, ec=style.GREY, lw=0.4)
    if pattern is not None:
        onsets = place(pattern.onsets[(pattern.onsets >= first) & (pattern.onsets < last)])
        canvas.mark(onsets[(onsets >= left) & (onsets <= right)], pattern.span * step)
    ax.ticklabel_format(axis="x", useOffset=False)
    where = "" if trial is None else f" in trial {trial}"
    ax.set_xlabel(f"Time{where} (s)" if on_clock else "Time, with the trials end to end (s)")


def _excerpts(canvas: _Canvas, pattern: Pattern, margin: int) -> None:
    """The time around each occurrence, side by side, below a line for the whole recording."""
    ax, spikes, step = canvas.ax, canvas.spikes, canvas.spikes.bin_size
    count = min(len(pattern.onsets), _MOST_EXCERPTS)
    onsets = np.sort(pattern.onsets)[np.linspace(0, len(pattern.onsets) - 1, count).astype(int)]
    length = (pattern.span + 2 * margin) * step
    lefts = 1.06 * length * np.arange(count)
    marks, total = lefts + margin * step, lefts[-1] + length
    ax.set_xlim(0, total)
    parts, outside = [], []
    for onset, mark, left in zip(onsets, marks, lefts, strict=True):
        shown = around(spikes.raster, onset, margin, pattern.span + margin)
        bins, neurons = spikes_in(spikes.raster, shown)
        x = mark + (shown - onset + 0.5) * step
        first, last = x[0] - step / 2, x[-1] + step / 2
        outside += [(left, first - left), (last, left + length - last)]
        parts.append((x[bins - shown[0]], bins, neurons, x))
    canvas.draw(*map(np.concatenate, zip(*parts, strict=True)))
    canvas.mark(marks, pattern.span * step)
    ax.spines["bottom"].set_visible(False)
    ax.broken_barh(outside, (-0.5, canvas.heights.sum()), fc=style.LIGHT)
    frames = [(left, length) for left in lefts]
    ax.broken_barh(frames, (-0.5, canvas.heights.sum()), fc="none", ec=style.GREY, lw=0.6)
    trials, times = spikes.locate(onsets)
    labels = [
        f"{time:.{max(2, -math.floor(math.log10(step) + 1e-9))}f}"
        + (f"\ntrial {trial}" if spikes.has_trials else "")
        for trial, time in zip(trials, times, strict=True)
    ]
    ax.set_xticks(marks, labels, fontsize=8)
    which = "each occurrence" if count == len(pattern.onsets) else f"{count} of the occurrences"
    ax.set_xlabel(f"Onset (s) of {which}; each frame spans {1000 * length:.4g} ms")
    _timeline(ax, spikes, pattern, onsets, marks / total)


def _timeline(
    ax: Any, spikes: BinnedSpikes, pattern: Pattern, shown: np.ndarray, marks: np.ndarray
) -> None:
    """Where in the recording the excerpts come from, and where the other occurrences lie."""
    n_bins, level = spikes.raster.n_bins, 1 + 24 / style.size_in_points(ax)[1]
    above = {"transform": ax.transAxes, "clip_on": False}
    ax.plot([0, 1], [level, level], color=style.DARK, linewidth=0.8, **above)
    for source, mark in zip(shown / n_bins, marks, strict=True):
        ax.plot([source, mark], [level, 1.02], color=style.GREY, linewidth=0.5, **above)
    places = pattern.onsets / n_bins
    ax.plot(places, np.full(len(places), level), "|", color=pattern.color, markersize=7, **above)
    searched = f"{n_bins * spikes.bin_size:,.4g} s"
    whole = f"all {len(spikes.trial_starts):,} trials" if spikes.has_trials else f"all {searched}"
    ax.annotate(whole, (1, level), (0, 5), "axes fraction", "offset points", ha="right", fontsize=8)


def raster(
    result: Result,
    motif: int | Motif | SSE = 0,
    *,
    window: Any = None,
    trial: int | None = None,
    context: pq.Quantity | None = None,
    ax: Any = None,
) -> Any:
    """Draw the spikes, sorted by a motif, with its occurrences marked.

    Spikes within a bin of their place in the motif are coloured. Where the recording is too long
    for the motif to be seen, up to ten evenly chosen occurrences are cut out and set side by
    side. A ``window`` with too many spikes to tell apart shows their rates. Time that was not
    searched is grey.

    Parameters
    ----------
    result : Result
    motif : int, Motif or SSE
        By default the strongest motif, or with ``alpha=None`` the first SSE. If nothing was
        found, the neurons keep their order.
    window : pair of Quantity, optional
        The start and stop of an unbroken stretch to show. Trials with clocks of their own are
        laid end to end from 0, unless ``trial`` chooses one.
    trial : int, optional
        Show this trial alone.
    context : Quantity, optional
        Cut out the occurrences, with this much time before and after each.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose(result, motif)
    spikes, unbroken = result.spikes, window is not None or trial is not None
    if context is not None and unbroken:
        raise ValueError("context cuts out the occurrences, so it excludes window and trial")
    if trial is not None:
        trial = whole_number(trial, "trial", 0, len(spikes.trial_starts) - 1)
        if not np.diff(spikes.raster.trial_edges)[trial]:
            raise ValueError(f"trial {trial} is shorter than one bin")
    window = None if window is None else style.window_seconds(window, "window")
    margin = None if context is None else math.ceil(duration(context, "context") / spikes.bin_size)
    ax = style.plain_axes(ax, (9, 6))
    canvas = _Canvas(ax, spikes, pattern)
    is_long = pattern is not None and spikes.raster.n_bins > _MOST_SPANS * pattern.span
    if pattern is not None and (margin or (is_long and not unbroken)):
        frames = min(len(pattern.onsets), _MOST_EXCERPTS)
        _excerpts(canvas, pattern, margin or max(2, round(pattern.span * max(0.5, 6 / frames))))
        style.title(ax, pattern.title, 34)
    else:
        _stretch(canvas, window, trial)
        style.title(ax, pattern.title if pattern else nothing_found(result), 12)
    return ax
