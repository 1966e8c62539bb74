"""Axes with a row for each neuron, and the layers of spikes in them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from asset.core.ranges import expand, offsets
from asset.core.wording import time_text
from asset.plot import keys, style
from asset.plot.patterns import Pattern, keeps_only_bins
from asset.plot.pieces import MOST_GAPS, Pieces, Stretch
from asset.results import Matches, Result

#: Beyond this many, single spikes merge into a black field, so their rate is drawn.
_MOST_TICKS = 30_000
_RATE_COLUMNS = 600
#: Of a dense layer, one tick is drawn in each square of this size, in points: a dot at 300 dpi.
_GRAIN = 0.24
#: In points. Nothing narrower can be seen.
_HAIRLINE = 0.8
#: The height of the bars of events, in points.
_EVENTS = 6
_EVENT_COLOR = "#5E3C99"


def ticks(
    ax: Any, x: np.ndarray, y: np.ndarray, color: str, size: tuple[float, float], is_dense: bool
) -> None:
    """Spikes, within the axes' present limits. ``size`` is a height and a width in points."""
    if len(x) > _MOST_TICKS:
        across, up = (ax.transData.transform(np.c_[x, y]) * 72 / ax.figure.dpi // _GRAIN).T
        _, kept = np.unique(across * (np.ptp(up) + 1) + up, return_index=True)
        x, y = x[kept], y[kept]
    if len(x):
        look = {"markersize": np.clip(size[0], 1, 12), "markeredgewidth": size[1]}
        ax.plot(x, y, "|", color=color, rasterized=is_dense, **look)


def rate_label(result: Result) -> str:
    return "Bins with a spike (1/s)" if keeps_only_bins(result) else "Rate (Hz)"


def label_time(ax: Any, result: Result, label: str) -> None:
    """Name the x axis, and say so if its ticks are not the spikes themselves."""
    if keeps_only_bins(result):
        size = time_text(result.spikes.bin_size)
        label += f"\nThis result kept only which bins of {size} hold a spike"
    ax.set_xlabel(label, **style.AS_TEXT)


class Canvas:
    """A block of rows for each pattern, from the top, and the other neurons squeezed below.

    A neuron may have a row in several blocks. ``headroom`` is a share of the axes' height that is
    left free above them, and ``taken`` about how many points the labels need above and below it.
    """

    def __init__(
        self,
        ax: Any,
        result: Result,
        patterns: Sequence[Pattern],
        blocks: Sequence[np.ndarray] | None = None,
        headroom: float = 0.0,
        taken: float = 80,
    ) -> None:
        self.ax, self.result, self.spikes, self.patterns = ax, result, result.spikes, patterns
        everyone = np.arange(len(self.spikes.ids))
        blocks = [pattern.neurons for pattern in patterns] if blocks is None else blocks
        members = np.concatenate(blocks) if patterns else everyone
        others = np.setdiff1d(everyone, members)
        self.neurons, self.n_members = np.r_[members, others], len(members)
        self.block_edges = offsets([len(block) for block in blocks])
        squeeze = min(1, 0.5 * len(members) / max(len(others), 1))
        self.heights = np.r_[np.ones(len(members)), np.full(len(others), squeeze)]
        self.edges = np.r_[0, np.cumsum(self.heights)] - 0.5
        #: What the marks that were drawn so far mean.
        self.key: keys.Key = {}
        whole = self.heights.sum() / (1 - headroom)
        self.points_per_row = style.room(ax, taken)[1] / whole
        # The events have a strip of their own, since among spikes they would pass for some.
        has_events = isinstance(result, Matches) and len(result.event_bounds) > 0
        bottom = self.edges[-1] + has_events * (_EVENTS + 2) / self.points_per_row
        ax.set_ylim(bottom, self.edges[-1] - whole)
        ax.spines["left"].set_bounds(bottom, -0.5)

    @property
    def _seconds_per_point(self) -> float:
        return float(np.ptp(self.ax.get_xlim()) / style.room(self.ax)[0])

    def name_rows(self, label: str = "Neuron") -> None:
        """By the neurons' ids, as many as stay legible."""
        rest, n_others = None, len(self.neurons) - self.n_members
        if n_others:
            self.ax.axhline(self.n_members - 0.5, color=style.DARK, linewidth=0.5)
            words = f"others\n({n_others:,})" if n_others > 1 else "1 other"
            rest = (self.n_members - 0.5 + self.edges[-1]) / 2, words
        names = [self.spikes.ids[neuron] for neuron in self.neurons[: self.n_members]]
        style.label_rows(self.ax, names, len(names) * self.points_per_row, rest)
        self.ax.set_ylabel(label, y=self.heights.sum() / np.ptp(self.ax.get_ylim()) / 2)

    def draw(self, pieces: Pieces, occurrences: np.ndarray | None = None) -> None:
        """The spikes of these pieces of time, which lie within the axes' present limits.

        ``occurrences`` has for each piece the only one of the first pattern to be coloured.
        """
        ranges = pieces.ranges(self.spikes)
        is_dense = np.diff(ranges, axis=0).sum() > _MOST_TICKS
        if is_dense:
            self._rates(pieces, ranges)
        x, rows, owners = self._placed(pieces, ranges, is_dense, occurrences)
        shade = style.MID if len(self.patterns) > 1 else style.DARK
        if not is_dense:
            layers = np.where(owners < 0, rows < self.n_members, -1)
            thin = float(np.clip(30 / np.sqrt(len(x) + 1), 0.6, 0.9))
            self._ticks(x, rows, layers, [style.GREY, shade], thin)
        width = float(np.clip(70 / np.sqrt((owners >= 0).sum() + 1), 0.4, 1.4))
        colors = [pattern.color for pattern in self.patterns]
        self._ticks(x, rows, owners, colors, width)
        if (owners >= 0).any():
            self.key[self.patterns[0].spike_label] = keys.ticks(colors, 1.4)
            if not is_dense:
                self.key["other spike"] = keys.ticks([shade], 0.8)
        if isinstance(self.result, Matches) and len(self.result.event_bounds):
            self._events(pieces, self.result.event_bounds)

    def _placed(
        self, pieces: Pieces, ranges: np.ndarray, only_own: bool, occurrences: np.ndarray | None
    ) -> tuple[np.ndarray, ...]:
        """For each tick: its x, its row, and the pattern whose colour it has, or -1."""
        listed = self.spikes.listed
        owner_of = np.full(len(listed.times), -1, np.int16)
        for k, pattern in reversed(list(enumerate(self.patterns))):
            owner_of[pattern.spikes] = k
        if only_own:
            own = np.flatnonzero(owner_of >= 0)
            piece, places = expand(*own.searchsorted(ranges))
            indices = own[places]
        else:
            piece, indices = expand(*ranges)
        by_neuron = np.argsort(self.neurons, kind="stable")
        indptr, neurons = offsets(np.bincount(self.neurons)), listed.neurons[indices]
        which, places = expand(indptr[neurons], indptr[neurons + 1])
        rows, indices = by_neuron[places], indices[which]
        owners, piece = owner_of[indices], piece[which]
        if occurrences is not None:
            pattern, count = self.patterns[0], len(owner_of)
            pairs = pattern.spike_occurrences * count + pattern.spikes
            owners[~np.isin(occurrences[piece] * count + indices, pairs)] = -1
        # Of a neuron's several rows, only that in the motif's own block gets its colour.
        is_foreign = self.block_edges.searchsorted(rows, "right") - 1 != owners
        owners[is_foreign & (np.diff(indptr)[neurons[which]] > 1)] = -1
        return listed.times[indices] + pieces.shifts[piece], rows, owners

    def _ticks(
        self, x: np.ndarray, rows: np.ndarray, layers: np.ndarray, colors: list[str], width: float
    ) -> None:
        """``layers`` has the index of each tick's colour, or -1 to leave it out."""
        is_dense = bool((layers >= 0).sum() > style.MOST_VECTORS)
        for layer in np.unique(layers[layers >= 0]):
            chosen = np.flatnonzero(layers == layer)
            height = self.heights[rows[chosen[0]]]
            y, size = self.edges[rows[chosen]] + height / 2, 0.9 * height * self.points_per_row
            ticks(self.ax, x[chosen], y, colors[layer], (size, width), is_dense)

    def _counts(self, pieces: Pieces, ranges: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The spikes of each neuron in each column."""
        listed, n_neurons = self.spikes.listed, len(self.spikes.ids)
        counts = np.zeros((len(columns) - 1, n_neurons), np.int32)
        for first, last, shift in zip(*ranges, pieces.shifts, strict=True):
            cuts = first + listed.times[first:last].searchsorted(columns[1:-1] - shift)
            cuts = np.r_[first, cuts, last]
            for column in np.flatnonzero(np.diff(cuts)):
                inside = listed.neurons[cuts[column] : cuts[column + 1]]
                counts[column] += np.bincount(inside, minlength=n_neurons)
        return counts.T

    def _rates(self, pieces: Pieces, ranges: np.ndarray) -> None:
        from matplotlib.colors import LinearSegmentedColormap

        left, right = self.ax.get_xlim()
        # Narrower columns would beat against the frames of imaging data, or against bins.
        n_columns = min(_RATE_COLUMNS, max(round((right - left) / self.spikes.bin_size) // 4, 1))
        columns = np.linspace(left, right, n_columns + 1)
        # Rows less than a point high are pooled, or most would fall between the pixels.
        levels = np.floor((self.edges[:-1] - self.edges[0]) * self.points_per_row)
        _, tops, sizes = np.unique(levels, return_index=True, return_counts=True)
        counts = np.add.reduceat(self._counts(pieces, ranges, columns)[self.neurons], tops)
        lengths = np.diff(columns[:, None].clip(*pieces.bounds).sum(axis=1))
        lengths[lengths < 0.02 * lengths.max()] = np.nan
        rates = counts / np.outer(sizes, lengths)
        # No darker than this beneath coloured spikes, which would otherwise drown.
        shades = ["white", style.MID if self.patterns else "black"]
        image = self.ax.pcolorfast(
            columns,
            self.edges[[*tops, -1]],
            rates,
            cmap=LinearSegmentedColormap.from_list("rates", shades),
            vmin=0,
            vmax=1.5 * np.quantile(rates[rates > 0], 0.99),
        )
        bar = {"label": rate_label(self.result), "pad": 0.025, "aspect": 40}
        is_cut = np.nanmax(rates) > image.norm.vmax
        self.ax.figure.colorbar(image, ax=self.ax, extend="max" if is_cut else "neither", **bar)

    def _events(self, pieces: Pieces, events: np.ndarray) -> None:
        parts = [events[:0]]
        for _, start, stop, shift in zip(*pieces, strict=True):
            inside = events[(events[:, 1] > start) & (events[:, 0] < stop)]
            parts.append(inside.clip(start, stop) + shift)
        starts, stops = np.concatenate(parts).T
        if len(starts):
            lacking = (_HAIRLINE * self._seconds_per_point - (stops - starts)).clip(0) / 2
            starts, stops = starts - lacking, stops + lacking
            below = {"transform": style.lifted(self.ax, self.ax.get_xaxis_transform(), _EVENTS / 2)}
            self.ax.hlines(0 * starts, starts, stops, _EVENT_COLOR, linewidth=_EVENTS, **below)
            self.key["event"] = keys.line(_EVENT_COLOR, lw=4, solid_capstyle="butt")

    def blank(self, spans: np.ndarray, outline: float = 0.0) -> None:
        """Hatch time that was not searched: a row of ``spans`` is a start and a stop."""
        bars = np.c_[spans[:, 0], spans[:, 1] - spans[:, 0]]
        look = {"ec": "#C8C8C8", "hatch": "/////", "lw": outline}
        self.ax.broken_barh(bars, (-0.5, self.heights.sum()), fc="white", **look)
        if (bars[:, 1] > 1e-3 * np.ptp(self.ax.get_xlim())).any():
            self.key["not searched"] = keys.areas(["white"], **look)
        elif len(bars) and outline:
            self.key["edge of a trial"] = keys.ticks(["#C8C8C8"], outline)

    def draw_stretch(self, stretch: Stretch, occurrences: np.ndarray | None = None) -> None:
        """Its spikes, its gaps and its axis of time."""
        self.ax.set_xlim(stretch.limits)
        self.draw(stretch.pieces, occurrences)
        if len(gaps := stretch.gaps):
            self.blank(gaps, 0.6 * (len(gaps) <= MOST_GAPS))
        self.ax.ticklabel_format(axis="x", style="plain", useOffset=False)
        label_time(self.ax, self.result, stretch.label)

    def shade(self, *shown: tuple[np.ndarray, np.ndarray], above: Any = None) -> None:
        """For each pattern, over its block: these occurrences, with these shifts to the x axis.

        They also fill the height of the axes ``above``, to be read against what those show.
        """
        count = sum(len(chosen) for chosen, _ in shown)
        is_dense = count > style.MOST_VECTORS
        colors = [pattern.color for pattern in self.patterns]
        # Thousands of shades that are too thin to be seen would take most of the time.
        thinnest = is_dense * _GRAIN * self._seconds_per_point
        for block, (chosen, shifts) in enumerate(shown):
            pattern, (top, bottom) = self.patterns[block], self.block_edges[block : block + 2]
            spans = np.c_[pattern.onsets[chosen] + shifts, (pattern.stops - pattern.onsets)[chosen]]
            spans = spans[spans[:, 1] >= thinnest]
            look = {"fc": pattern.color, "lw": 0, "rasterized": is_dense}
            if (spans[:, 1] >= _GRAIN * self._seconds_per_point).any():
                self.key = {"occurrence": keys.areas(colors, alpha=0.18, lw=0)} | self.key
            if len(spans):
                self.ax.broken_barh(spans, (top - 0.5, bottom - top), alpha=0.12, **look)
            if len(spans) and above is not None:
                upright = above.get_xaxis_transform()
                above.broken_barh(spans, (0, 1), alpha=0.18, transform=upright, **look)
