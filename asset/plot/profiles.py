"""The fields of a motif's members."""

from typing import Any, Literal

import numpy as np

from asset.plot import keys, style
from asset.plot.alignments import align, head, position_label, say_nothing, shade_rows
from asset.plot.canvas import label_time
from asset.plot.ordering import is_held_out
from asset.plot.patterns import Pattern, choose_motif
from asset.results import Motif, Result

_SCALE = "Share of the neuron's peak rate"


def _over_peaks(rates: np.ndarray) -> np.ndarray:
    peaks = np.nan_to_num(rates).max(axis=1, keepdims=True)
    return rates / np.where(peaks > 0, peaks, 1)


def _fitted(ax: Any, result: Result, pattern: Pattern, number: int) -> Any:
    ax, table = style.plain_axes(ax, (6, 5)), result.motif_table
    rates = result.motifs[number].fields.magnitude
    unit, factor = style.time_unit(pattern.duration)
    start, step = table.field_starts[number], table.field_steps[number]
    ends = factor * (start + step * (np.array([0, rates.shape[1]]) - 0.5))
    height, dot = style.room(ax)[1], {"mfc": "white", "mec": style.DARK, "mew": 0.4}
    key = shade_rows(ax, _over_peaks(rates), pattern.color, ends, _SCALE)
    size = float(np.clip(0.6 * height / len(rates), 1, 4))
    rows = np.arange(len(rates))
    ax.plot(factor * pattern.delays, rows, "o", ms=size, scalex=False, scaley=False, **dot)
    style.label_rows(ax, [result.spikes.ids[neuron] for neuron in pattern.neurons], height)
    ax.set_ylabel(pattern.order_label)
    label_time(ax, result, position_label(pattern, unit))
    keys.heading(ax, pattern.title, {"delay": keys.mark("o", style.DARK, **dot)} | key)
    return ax


def _held_out(ax: Any, result: Result, pattern: Pattern) -> Any:
    alignment = align(ax, result, pattern, None, "held-out")
    ax, edges, rates = alignment.ax, alignment.edges, alignment.rates(result)
    # Over its own peak, a row of single spikes would be black and white.
    lags = (edges[:-1] - edges[:-1, None]) / np.diff(edges)[0]
    if pattern.paths.period:
        lags = np.minimum(np.abs(lags), len(lags) - np.abs(lags))
    kernel, is_seen = np.exp(-0.5 * np.minimum(lags**2, 100)), ~np.isnan(rates)
    smooth = np.where(is_seen, np.nan_to_num(rates) @ kernel / (is_seen @ kernel), np.nan)
    head(ax, pattern, shade_rows(ax, _over_peaks(smooth), pattern.color, ax.get_xlim(), _SCALE))
    return ax


def fields(
    result: Result,
    motif: int | Motif = 0,
    *,
    order: Literal["motif", "held-out"] = "motif",
    ax: Any = None,
) -> Any:
    """Draw each member's field along a motif, as a share of its own peak rate.

    Parameters
    ----------
    result : Result
        Of a search with significance, or of :func:`~asset.match`.
    motif : int or Motif
        By default the strongest.
    order : {'motif', 'held-out'}
        ``'motif'`` draws ``Motif.fields``, with a dot at each delay. They were fitted to the
        spikes, so the picture shows the model. ``'held-out'`` draws the rates in every second
        occurrence, smoothed over a column, and sorts the members by their peaks in the rest.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern, holds_out = choose_motif(result, motif, "fields"), is_held_out(order)
    if pattern is None or not len(pattern.onsets):
        return say_nothing(ax, result, pattern)
    if holds_out:
        return _held_out(ax, result, pattern)
    return _fitted(ax, result, pattern, pattern.number or 0)
