"""The path of each occurrence through its motif."""

from typing import Any

import numpy as np

from asset.plot import keys, style
from asset.plot.alignments import position_label, say_nothing
from asset.plot.patterns import LEARNT, Pattern, choose_motif
from asset.results import Motif, Result


def _lines(pattern: Pattern, is_chosen: np.ndarray) -> np.ndarray:
    """Times after the onsets, and positions, with NaN between occurrences and at a cycle's seam."""
    legs = pattern.paths.legs()
    legs = legs.take(is_chosen[legs.occurrences])
    times = np.column_stack([legs.starts, legs.stops]) - pattern.onsets[legs.occurrences, None]
    points = np.array([times, np.column_stack([legs.firsts, legs.lasts])]).reshape(2, -1)
    is_new = (np.diff(legs.occurrences) > 0) | ~np.isclose(legs.firsts[1:], legs.lasts[:-1])
    return np.insert(points, 2 * np.flatnonzero(is_new) + 2, np.nan, axis=1)


def paths(
    result: Result, motif: int | Motif = 0, *, occurrences: Any = None, ax: Any = None
) -> Any:
    """Draw where in a motif each occurrence is, against the time since its onset.

    A steeper line is a faster occurrence, and a level stretch is a pause. As in a raster, the
    motif starts at the top, so a line that rises runs backwards.

    Parameters
    ----------
    result : Result
        Of a search with significance, or of :func:`~asset.match`.
    motif : int or Motif
        By default the strongest.
    occurrences : int, slice, or sequence of int or bool, optional
        Only these, as they index ``Motif.onsets``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose_motif(result, motif, "paths")
    if pattern is None or not len(pattern.onsets):
        return say_nothing(ax, result, pattern)
    chosen = pattern.select(occurrences)
    drawn, ax, key = pattern.take(chosen), style.plain_axes(ax, (6, 4)), {}
    time_unit, across = style.time_unit(drawn.usual_length)
    unit, down = style.time_unit(pattern.duration)
    kinds = {
        "forward": (~drawn.learnt & (drawn.speeds > 0), pattern.color, "-"),
        "backward": (~drawn.learnt & (drawn.speeds < 0), style.DARK, "--"),
        LEARNT: (drawn.learnt, style.GREY, "-"),
    }
    width = float(np.clip(4 / np.sqrt(len(chosen)), 0.3, 1.2))
    for label, (own, color, dashes) in kinds.items():
        if own.any():
            times, positions = _lines(drawn, own)
            look = {"color": color, "ls": dashes, "rasterized": len(times) > style.MOST_VECTORS}
            ax.plot(across * times, down * positions, lw=width, **look)
            key[label] = keys.line(color, ls=dashes, lw=1.2)
    low, high = ax.get_ylim()
    ax.set_ylim(max(high, down * (pattern.paths.period or pattern.duration)), min(low, 0))
    note = f"\n{pattern.selection_text(chosen)}" * (len(chosen) < len(pattern.onsets))
    ax.set(xlabel=f"Time from the onset ({time_unit}){note}", ylabel=position_label(pattern, unit))
    keys.heading(ax, pattern.title, key)
    return ax
