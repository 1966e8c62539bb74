"""The fields of two motifs that were compared, side by side."""

from typing import Any

import numpy as np

from asset.core.checks import whole_number
from asset.core.wording import pvalue_statement
from asset.inference.changes import SMALLEST_PVALUE
from asset.plot import keys, style
from asset.results.comparisons import CHANGES, Comparison

_MARKS = dict(zip(CHANGES, zip("PXDo", style.COLORS[2:], strict=False), strict=True))


def comparison(comparison: Comparison, pair: int = 0, *, ax: Any = None) -> Any:
    """Draw both sets of fields, with the neurons sorted on held-out occurrences of the first.

    Half of the first side's occurrences give the order of the rows, and the other half are drawn.
    So the first panel is no sharper than the second by construction. Neurons that joined come
    last, unsorted. Each row is scaled to its peak rate in both panels.

    Parameters
    ----------
    comparison : Comparison
        Of :func:`~asset.compare`.
    pair : int
        A row of its table of pairs.
    ax : pair of matplotlib.axes.Axes, optional

    Returns
    -------
    numpy.ndarray
        The two axes.
    """
    if not isinstance(comparison, Comparison):
        kind = type(comparison).__name__
        raise TypeError(f"comparison must come from asset.compare, not be a {kind}")
    if ax is not None and np.shape(ax) != (2,):
        raise ValueError("ax must be a pair of axes, one for each side")
    pairs = comparison._pairs
    chosen = pairs[whole_number(pair, "pair", 0, len(pairs) - 1)] if pairs else None
    axes = style.new_axes((8, 5), 2) if ax is None else np.asarray(ax)
    if chosen is None or (contrast := chosen.contrast) is None or not len(contrast.neurons):
        style.say(axes[0], "This pair has no fields" if pairs else "No motifs were paired")
        axes[1].set_axis_off()
        return axes
    positions, *sides, places = contrast.fields
    order = np.argsort(np.where(contrast.verdicts == "joined", np.inf, places), kind="stable")
    peaks = np.nan_to_num(sides).max(axis=(0, 2))[order, None]
    seen = np.flatnonzero(np.isfinite(sides).any(axis=(0, 1)))
    unit, factor = style.time_unit(float(np.ptp(positions[seen])))
    edges = factor * (positions[seen[[0, -1]]] + np.array([-0.5, 0.5]) * np.diff(positions[:2]))
    for own, rates in zip(axes, sides, strict=True):
        image = own.imshow(
            rates[order, seen[0] : seen[-1] + 1] / np.where(peaks > 0, peaks, 1),
            style.shades(style.color_of(chosen.likeness.motifs[0])),
            vmin=0,
            vmax=1,
            aspect="auto",
            interpolation="nearest",
            extent=(*edges, len(order) - 0.5, -0.5),
        )
        style.plain_axes(own, (4, 5)).set_xlabel(f"Position in the motif ({unit})")
    height = style.room(axes[0])[1]
    style.label_rows(axes[0], [chosen.ids[row][0] for row in order], height)
    axes[0].set_ylabel("Neuron, sorted on other occurrences")
    axes[1].set_yticks([])
    key = _mark_changes(axes[1], contrast.verdicts[order], height)
    first, second = map(style.short_name, comparison.names)
    verdict = "changed" if contrast.pvalue <= comparison.alpha else "no change found"
    tested = pvalue_statement(contrast.pvalue, SMALLEST_PVALUE)
    keys.heading(axes[1], f"{second}: {verdict}, {tested}", key)
    shown = {"not observed": keys.areas([style.LIGHT])} if np.isnan(sides)[..., seen].any() else {}
    keys.heading(axes[0], f"{first}: held-out half", shown)
    axes[1].figure.colorbar(image, ax=axes[1], label="Share of the neuron's peak rate", aspect=30)
    return axes


def _mark_changes(ax: Any, verdicts: np.ndarray, height: float) -> keys.Key:
    """Left of the rows."""
    key, size = {}, float(np.clip(0.8 * height / len(verdicts), 2, 6))
    beside = {"transform": ax.get_yaxis_transform(), "clip_on": False, "scalex": False}
    for change, (marker, color) in _MARKS.items():
        if len(rows := np.flatnonzero(verdicts == change)):
            ax.plot(0 * rows - 0.04, rows, marker, color=color, ms=size, mew=0, **beside)
            key[change] = keys.mark(marker, color, mew=0)
    return key
