"""The fields of a motif's members."""

from typing import Any

import numpy as np

from asset.plot import keys, style
from asset.plot.alignments import position_label
from asset.plot.canvas import label_time
from asset.plot.patterns import choose, nothing_found
from asset.results import Motif, Result


def fields(result: Result, motif: int | Motif = 0, *, ax: Any = None) -> Any:
    """Draw each member's field along a motif, as a share of its own peak rate.

    The rows are ``Motif.fields``, and a dot marks each delay. They were fitted to the spikes, so
    the picture shows the model, and is no test.

    Parameters
    ----------
    result : Result
        Of a search with significance, or of :func:`~asset.match`.
    motif : int or Motif
        By default the strongest.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose(result, motif)
    if not result.tested:
        raise ValueError("this result has no fields, because the search ran with alpha=None")
    if pattern is None:
        return style.say(style.plain_axes(ax, (6, 5)), nothing_found(result))
    if pattern.number is None:
        raise TypeError("an SSE has no fields: give its motif")
    ax, table = style.plain_axes(ax, (6, 5)), result.motif_table
    if not len(pattern.onsets):
        return style.say(ax, pattern.title)
    rates = result.motifs[pattern.number].fields.magnitude
    peaks = np.nan_to_num(rates).max(axis=1, keepdims=True)
    unit, factor = style.time_unit(pattern.duration)
    start, step = table.field_starts[pattern.number], table.field_steps[pattern.number]
    ends = factor * (start + step * (np.array([0, rates.shape[1]]) - 0.5))
    image = ax.imshow(
        rates / np.where(peaks > 0, peaks, 1),
        style.shades(pattern.color),
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(*ends, len(rates) - 0.5, -0.5),
    )
    height, dot = style.room(ax)[1], {"mfc": "white", "mec": style.DARK, "mew": 0.4}
    size = float(np.clip(0.6 * height / len(rates), 1, 4))
    rows = np.arange(len(rates))
    ax.plot(factor * pattern.delays, rows, "o", ms=size, scalex=False, scaley=False, **dot)
    style.label_rows(ax, [result.spikes.ids[neuron] for neuron in pattern.neurons], height)
    ax.set_ylabel(pattern.order_label)
    label_time(ax, result, position_label(pattern, unit))
    key = {"delay": keys.mark("o", style.DARK, **dot)}
    if np.isnan(rates).any():
        key["not observed"] = keys.areas([style.LIGHT])
    keys.heading(ax, pattern.title, key)
    ax.figure.colorbar(image, ax=ax, label="Share of the neuron's peak rate", aspect=30)
    return ax
