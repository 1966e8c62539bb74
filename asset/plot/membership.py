"""How sure each member's place in a motif is."""

from typing import Any

import numpy as np

from asset.inference.members import TAIL, Members
from asset.plot import keys, style
from asset.plot.alignments import position_label, say_nothing
from asset.plot.patterns import choose_motif
from asset.results import Motif, Result

#: The shares of the width for the bars of participation, and for the gap before them.
_BARS, _GAP = 0.2, 0.07
_UNKNOWN: dict[str, Any] = {"color": style.GREY, "linestyle": ":", "linewidth": 0.8}


def measured(result: Result, number: int) -> Members:
    """The members that a motif lists. Participation scatters below 0, which is no share to show."""
    found = result._statistics.listed_members(number)
    return found._replace(participation=found.participation.clip(0))


def _bars(ax: Any, shares: np.ndarray, colors: np.ndarray, thickness: float) -> None:
    beside = ax.inset_axes([1 - _BARS, 0, _BARS, 1])
    beside.hlines(range(len(shares)), 0, 100 * np.nan_to_num(shares), colors, lw=thickness)
    beside.hlines(np.flatnonzero(np.isnan(shares)), 0, 100, **_UNKNOWN)
    beside.set(xlim=(0, 100), xticks=[0, 100], ylim=ax.get_ylim(), yticks=[])
    beside.set_xlabel("Takes part\n(%)")
    beside.spines[["top", "right"]].set_visible(False)


def members(result: Result, motif: int | Motif = 0, *, ax: Any = None) -> Any:
    """Draw each member's delay with its 95 % interval, and how often it takes part.

    The numbers are those of the table ``"membership"`` (:doc:`comparing`), measured on paths that
    were decoded without that neuron. A member with p > 0.05, or with too few occurrences to tell,
    has a grey cross at the delay that the motif lists.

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
        The bars are in ``ax.child_axes[0]``.
    """
    pattern = choose_motif(result, motif, "test of members")
    if pattern is None or not len(pattern.onsets):
        return say_nothing(ax, result, pattern)
    found, ax = measured(result, pattern.number or 0), style.plain_axes(ax, (6, 5))
    unit, factor = style.time_unit(pattern.duration)
    rows, height = np.arange(len(pattern.neurons)), style.room(ax)[1]
    is_sure, size = found.pvalues <= 2 * TAIL, float(np.clip(0.7 * height / len(rows), 1, 4))
    places = factor * np.where(is_sure, found.delays, pattern.delays)
    ends = np.r_[places, 0, factor * pattern.duration]
    left, right = np.array([ends.min(), ends.max()]) + np.ptp(ends) * np.array([-0.08, 0.08])
    lows, highs = (places + factor * found.margins * [[-1], [1]]).clip(left, right)[:, is_sure]
    ax.hlines(rows[is_sure], lows, highs, pattern.color, lw=size / 3)
    key = {}
    for label, own, marker, color in (
        ("delay, with 95 % interval", is_sure, "o", pattern.color),
        ("not confirmed", ~is_sure, "x", style.GREY),
    ):
        if own.any():
            ax.plot(places[own], rows[own], marker, color=color, ms=size, mew=size / 4)
            key[label] = keys.mark(marker, color, ms=4)
    if np.isnan(found.participation).any():
        key["share unknown"] = keys.line(**_UNKNOWN)
    ticks = ax.xaxis.get_major_locator().tick_values(left, right)
    ax.set_xticks(ticks[(ticks >= left) & (ticks <= right)])
    ax.set(xlim=(left, left + (right - left) / (1 - _BARS - _GAP)), ylim=(len(rows) - 0.5, -0.5))
    ax.spines["bottom"].set_bounds(left, right)
    ax.set_xlabel(position_label(pattern, unit), x=(1 - _BARS - _GAP) / 2)
    ax.set_ylabel(pattern.order_label)
    style.label_rows(ax, [result.spikes.ids[neuron] for neuron in pattern.neurons], height)
    _bars(ax, found.participation, np.where(is_sure, pattern.color, style.GREY), size)
    words = f"{pattern.name}: {is_sure.sum():,} of {len(rows):,} neurons with p ≤ {2 * TAIL:g}"
    if np.isnan(found.pvalues).all():
        words = f"{pattern.name}: too few or too weak occurrences to test its neurons"
    keys.heading(ax, words, key)
    return ax
