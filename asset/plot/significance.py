"""The evidence behind a p-value: leans against sign flips, or scores against decoys."""

from typing import Any, NamedTuple

import numpy as np

from asset.core.wording import counted, pvalue_statement
from asset.plot import keys, style
from asset.plot.matches import match_tests
from asset.plot.patterns import look_up
from asset.results import SSE, Matches, Motif, Result
from asset.results.scope import score_needed
from asset.results.surrogates import SurrogateResult
from asset.significance.null import Null

_N_FLIPS = 200


class _Reading(NamedTuple):
    #: What the blocks with a positive lean do.
    positive: str
    blocks: str
    #: What a lean is.
    meaning: str


_HIDDEN = _Reading(
    "lean the same way",
    "Blocks of time that lean",
    "A block of time leans by how much better it fits the motif forward than backward.",
)
_HELD_OUT = "Held-out blocks of time that lean"
#: For each name in ``Null.tests``.
READINGS = {
    "hidden": _HIDDEN,
    "direction": _HIDDEN,
    "held_out": _Reading(
        "lean forward",
        _HELD_OUT,
        "A held-out block leans by how much better it fits the motif forward than backward.",
    ),
    "momentum": _Reading(
        "keep their direction",
        _HELD_OUT,
        "A held-out block counts for the motif if the activity in it goes on the way that it came, "
        "forward or backward.",
    ),
    "halves": _Reading(
        "have halves that agree",
        _HELD_OUT,
        "A held-out block counts for the motif if the motif's two halves run the same way in it.",
    ),
}


def deciding_test(result: Result, number: int) -> int | None:
    """The test in ``result.null`` that showed a motif's order. None if no template did."""
    null = result.null
    tests = np.flatnonzero((null.motifs == number) & (null.pvalues <= result.motifs[number].pvalue))
    return int(tests[null.pvalues[tests].argmin()]) if len(tests) else None


def _leans(ax: Any, result: Result, number: int, test: int) -> None:
    """The running sum of a template's leans, among those with random signs."""
    from matplotlib.collections import LineCollection

    null = result.null
    leans = null.leans[slice(*null.lean_indptr[test : test + 2])]
    steps, blocks = np.append(0, leans / np.linalg.norm(leans)), np.arange(len(leans) + 1)
    signs = np.random.default_rng(0).choice([-1, 1], (_N_FLIPS, len(steps)))
    walks = [np.column_stack([blocks, walk]) for walk in np.cumsum(signs * steps, axis=1)]
    flips = LineCollection(walks, colors=style.GREY, linewidths=0.5, alpha=0.4)
    flips.set_rasterized(signs.size > 4 * style.MOST_VECTORS)
    ax.add_collection(flips)
    (data,) = ax.plot(blocks, np.cumsum(steps), color=style.color_of(number), linewidth=2)
    positive, what, _ = READINGS[null.tests[test]]
    ax.set(xlim=(0, len(leans)), xlabel=f"{what}, in order", ylabel="Sum of leans (SD of the null)")
    ax.locator_params(axis="x", integer=True)
    key = {"data": data, f"null: {_N_FLIPS} sums with random signs": keys.line(style.GREY, lw=1)}
    counts = f"{(leans > 0).sum():,} of {len(leans):,} blocks {positive}"
    pvalue = pvalue_statement(null.pvalues[test], symbol="corrected p")
    if np.isfinite(of_steps := null.step_pvalues[number]):
        pvalue += f"; for three steps or more {pvalue_statement(of_steps)}"
    keys.heading(ax, f"Motif {number}: {counts}, {pvalue}", key)


def _spread(count: int) -> np.ndarray:
    """Heights that part a row's dots, the same at every call."""
    return 0.5 * ((np.arange(count) * (5**0.5 - 1) / 2 + 0.5) % 1 - 0.5)


def _score_rows(
    ax: Any, null: Null, found: np.ndarray, motifs: np.ndarray, rivals: np.ndarray, row_name: str
) -> None:
    """A row for the data, whose significant scores belong to ``motifs``, and each family's.

    ``row_name`` is formatted with the ``family`` and the ``count`` of its ``rivals``.
    """
    rest = null.observed_scores[~np.isin(null.observed_scores, found)]
    if len(rest):
        label = "other candidates" if len(found) else "candidates"
        ax.plot(rest, _spread(len(rest)), "o", mfc="none", mec=style.DARK, ms=6, label=label)
    groups = np.minimum(motifs, len(style.COLORS))
    for number in np.unique(groups)[::-1]:
        is_named, own = number < len(style.COLORS), found[groups == number]
        color = style.COLORS[number] if is_named else style.DARK
        look = {"label": f"Motif {number}" if is_named else "later motifs", "color": color}
        ax.plot(own, _spread(len(own)), "D", ms=6, rasterized=len(own) > style.MOST_VECTORS, **look)
    names = ["data"]
    for family in dict.fromkeys(null.families.tolist()):
        best = rivals[null.families == family]
        ax.plot(best, len(names) + _spread(len(best)), "o", color=style.GREY, ms=4, mew=0)
        names.append(row_name.format(family=family, count=len(best)))
    by_chance = rivals.max(initial=1)
    highest = max(found.max(initial=1), rest.max(initial=1), by_chance)
    if highest > 10 * max(by_chance, 10):
        ax.set_xscale("symlog", linthresh=10, subs=range(2, 10))
        ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.axhline(0.5, color=style.LIGHT, linewidth=1)
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlim(left=-0.02 * min(highest, 50))


def _head(ax: Any, title: str) -> None:
    """The strongest motif is drawn last, so as to lie on top, and named first."""
    keys.heading(ax, title, dict(reversed(keys.labelled(ax).items())))


def _verdict(count: int, noun: str) -> str:
    return f"{f'{count:,}' if count else 'no'} significant {noun}{'s' * (count > 1)}"


def _pvalue(result: Result, number: int | None) -> str:
    if number is None:
        return ""
    pvalue = pvalue_statement(result.motifs[number].pvalue, result.smallest_pvalue or 0)
    return f"; for motif {number} {pvalue}"


def _decoys(ax: Any, result: Result, number: int | None) -> None:
    null = result.null
    if len(null.observed_scores) and np.isfinite(least := score_needed(result)):
        label = f"needed at alpha = {result.settings['alpha']:g}"
        ax.plot([least] * 2, [-0.5, 0.5], color=style.DARK, ls=":", lw=1, label=label)
    found = result.sse_scores
    _score_rows(ax, null, found.scores, found.motifs, null.sse_scores, "{family}\ndecoys")
    ax.set_xlabel("Score of an SSE (log evidence); only the best are shown")
    words = f"Data against decoys: {_verdict(len(result.sses), 'SSE')}{_pvalue(result, number)}"
    if not result.motifs and len(null.pvalues):
        best = pvalue_statement(null.pvalues.min(), symbol="corrected p")
        words += f"; the best of {counted(len(null.pvalues), 'learnt template')} has {best}"
    _head(ax, words)


def _surrogates(ax: Any, result: SurrogateResult, number: int | None) -> None:
    null, found = result.null, result.motif_table.scores
    _score_rows(ax, null, found, np.arange(len(found)), null.motif_scores, "{family} ({count})")
    ax.set_xlabel("Score of the motif; for a surrogate, of its best")
    verdict = _verdict(len(result.motifs), "motif")
    _head(ax, f"Data against surrogates: {verdict}{_pvalue(result, number)}")


def scores(result: Result, motif: int | Motif | SSE = 0, *, ax: Any = None) -> Any:
    """Draw the evidence that gave a motif its p-value.

    Where that came from a template, its leans are summed block by block, beside the same sums
    with random signs. Where it came from an SSE, the scores of all SSEs stand above those of the
    best decoys, with the score that it takes to beat those. A result of format version 1 shows its
    motifs above each surrogate's best.

    Of :class:`~asset.Matches` in events, the events' p-values are drawn against those of chance.
    Of a scan, each occurrence's q-value is drawn against its speed.

    Parameters
    ----------
    result : Result
        Of a search with significance, that is, with ``alpha`` not None.
    motif : int, Motif or SSE
        By default the strongest motif. For an SSE, or if nothing was found, the decoys are drawn.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    _, number = look_up(result, motif)
    if not result.tested:
        raise ValueError("this result has no scores, because the search ran with alpha=None")
    ax, null = style.plain_axes(ax, (7, 3)), result.null
    if isinstance(result, Matches):
        match_tests(ax, result, number or 0)
    elif number is not None and (test := deciding_test(result, number)) is not None:
        _leans(ax, result, number, test)
    elif not len(null.families) + len(null.observed_scores):
        style.say(ax, "No significant sequence, and no candidate SSE")
    elif isinstance(result, SurrogateResult):
        _surrogates(ax, result, number)
    else:
        _decoys(ax, result, number)
    return ax
