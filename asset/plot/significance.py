"""The observed scores against those of the surrogates."""

from typing import Any

import numpy as np

from asset.plot import style
from asset.results import Result
from asset.results.result import check_result

_MOST_NAMED = 6


def _spread(count: int) -> np.ndarray:
    """Heights that part a row's dots, the same at every call."""
    return 0.5 * ((np.arange(count) * (5**0.5 - 1) / 2 + 0.5) % 1 - 0.5)


def scores(result: Result, *, ax: Any = None) -> Any:
    """Draw the scores of the data's motifs above the best score of each surrogate.

    A motif is significant where it outscores nearly all the surrogates of every family. A
    surrogate with no candidate at all scores 0. The other candidates include further pairs of
    a significant motif's occurrences. The surrogates are those against which the first motif was
    tested; later motifs may have been tested after its spikes were taken out.

    Parameters
    ----------
    result : Result
        Of a search with significance, that is, with ``alpha`` not None.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(result)
    if not result.tested:
        raise ValueError("this result has no scores, because the search ran with alpha=None")
    ax, null = style.plain_axes(ax, (7, 3)), result.null
    if not len(null.families):
        return style.say(ax, "No candidate sequence, so no surrogates were needed")
    found = np.array([motif.score for motif in result.motifs])
    rest = null.observed_scores[~np.isin(null.observed_scores, found)]
    if len(rest):
        ax.plot(
            rest,
            0 * rest,
            "o",
            mfc="none",
            mec=style.DARK,
            ms=6,
            label="other candidates" if len(found) else "candidates",
        )
    for number, score in enumerate(found):
        label = f"Motif {number}" if number < _MOST_NAMED else None
        color = style.COLORS[number] if label else style.DARK
        ax.plot(score, 0, "D", color=color, ms=7, label=label, zorder=4 - number / len(found))
    names = ["data"]
    for family in dict.fromkeys(null.families.tolist()):
        best = null.motif_scores[null.families == family]
        ax.plot(best, len(names) + _spread(len(best)), "o", color=style.GREY, ms=4, mew=0)
        names.append(f"{family} ({len(best)})")
    highest = max(found.max(initial=1), rest.max(initial=1), null.motif_scores.max())
    if highest > 10 * max(null.motif_scores.max(), 10):
        ax.set_xscale("symlog", linthresh=10, subs=range(2, 10))
        ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.axhline(0.5, color=style.LIGHT, linewidth=1)
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Score of the motif; for a surrogate, of its best")
    ax.set_xlim(left=-0.02 * min(highest, 50))
    if len(found) + len(rest):
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
    verdict = f"{len(found) or 'no'} significant motif{'s' * (len(found) > 1)}"
    style.title(ax, f"Data against surrogates: {verdict}")
    return ax
