"""The tests of one template's matches."""

from typing import Any

import numpy as np

from asset.core.wording import counted, pvalue_statement
from asset.plot import keys, style
from asset.results import Matches


def _events(ax: Any, result: Matches, tested: np.ndarray, color: str) -> None:
    """Without an order, the p-values would keep to the diagonal or below it."""
    rows = tested[np.argsort(result.pvalues[tested], kind="stable")]
    expected, pvalues = np.arange(1, len(rows) + 1) / (len(rows) + 1), result.pvalues[rows]
    ax.plot([1, expected[0]], [1, expected[0]], color=style.GREY, linewidth=1, label="chance")
    for is_found, label in (True, "occurrences"), (False, "other events"):
        if (own := result.found[rows] == is_found).any():
            look = {"color": color} if is_found else {"mfc": "none", "mec": style.DARK}
            ax.plot(expected[own], pvalues[own], "o", ms=4, label=label, **look)
    if floor := result.smallest_pvalue:
        label = f"floor of the shuffles: {pvalue_statement(floor, floor)}"
        ax.axhline(floor, color=style.DARK, ls=":", lw=1, label=label)
    ax.set(xscale="log", xlabel="The p that chance would give at this rank", ylabel="Event's p")
    style.log_axis(ax.xaxis)
    ax.invert_xaxis()


def _scan(ax: Any, result: Matches, tested: np.ndarray, color: str) -> None:
    speeds, qvalues = result.speeds[tested], result.qvalues[tested]
    for way, marker, face, label in (1, ">", color, "forward"), (-1, "<", "white", "backward"):
        if (own := way * speeds > 0).any():
            ax.plot(way * speeds[own], qvalues[own], marker, color=color, mfc=face, label=label)
    alpha = result.settings["alpha"]
    ax.axhline(alpha, color=style.DARK, ls=":", lw=1, label=f"alpha = {alpha:g}")
    low, high = result.settings["speeds"]
    ax.set(xscale="log", xlim=(low / 1.1, high * 1.1), ylabel="q-value")
    ax.set_xlabel("Speed, as a factor on the template's")
    ticks = [float(f"{speed:.2g}") for speed in np.unique(np.geomspace(low, high, 5))]
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set_xticks([], minor=True)


def match_tests(ax: Any, result: Matches, number: int) -> None:
    """What was learnt from has no p-value, so it is only counted."""
    own, has_events = result.templates == number, result.events is not None
    tested = np.flatnonzero(own & ~np.isnan(result.pvalues))
    title = f"Motif {number}: {counted(int(result.found[tested].sum()), 'occurrence')}"
    title += f" in {counted(len(tested), 'tested event')}" * has_events
    if n_learnt := (own & result.learnt & result.found).sum():
        title += f", besides {n_learnt:,} learnt from"
    if not len(tested):
        style.say(ax, title)
        return
    (_events if has_events else _scan)(ax, result, tested, style.color_of(number))
    ax.set_yscale("log")
    style.log_axis(ax.yaxis)
    ax.invert_yaxis()
    keys.heading(ax, title, keys.labelled(ax))
