"""What a motif's occurrences look like, and when they come."""

from typing import Any

import numpy as np

from asset.plot import style
from asset.plot.patterns import around, choose, nothing_found, spikes_in
from asset.results import SSE, Motif, Result
from asset.results.result import check_result


def occurrences(result: Result, motif: int | Motif | SSE = 0, *, ax: Any = None) -> Any:
    """Draw a motif's occurrences, aligned to their onsets.

    Each cell shows in how many of the occurrences that neuron fired at that time. The margins
    before and after the motif show what its neurons do otherwise.

    Parameters
    ----------
    result : Result
    motif : int, Motif or SSE
        By default the strongest motif, or with ``alpha=None`` the first SSE.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    pattern = choose(result, motif)
    ax = style.plain_axes(ax, (6, 5))
    if pattern is None:
        return style.say(ax, nothing_found(result))
    from matplotlib.colors import LinearSegmentedColormap
    from matplotlib.ticker import MaxNLocator

    spikes, total = result.spikes, len(pattern.onsets)
    margin = max(3, pattern.span)
    counts = np.zeros((len(spikes.ids), pattern.span + 2 * margin), np.int64)
    for onset in pattern.onsets:
        shown = around(spikes.raster, onset, margin, pattern.span + margin)
        bins, neurons = spikes_in(spikes.raster, shown)
        counts[neurons, bins - onset + margin] += 1
    members, step = list(dict.fromkeys(pattern.neurons)), 1000 * spikes.bin_size
    stops = [
        (0, "white"),
        (0.5, style.GREY if total == 2 else pattern.color),
        (1, pattern.color if total == 2 else "black"),
    ]
    image = ax.imshow(
        counts[members],
        LinearSegmentedColormap.from_list("motif", stops, min(total + 1, 256)),
        vmin=-0.5,
        vmax=total + 0.5,
        aspect="auto",
        interpolation="nearest",
        extent=(-margin * step, (pattern.span + margin) * step, len(members) - 0.5, -0.5),
    )
    for edge in (0, pattern.span * step):
        ax.axvline(edge, color=style.DARK, linewidth=0.6, linestyle=":")
    style.label_rows(ax, [spikes.ids[k] for k in members], style.size_in_points(ax)[1])
    ax.set(xlabel="Time from onset (ms)", ylabel="Neuron, in firing order")
    style.title(ax, pattern.title)
    ticks = MaxNLocator(6, integer=True)
    ax.figure.colorbar(image, ax=ax, label="Occurrences with a spike", ticks=ticks, aspect=30)
    return ax


def onsets(result: Result, *, ax: Any = None) -> Any:
    """Draw when the motifs occur: a row for each motif or, with trials, for each trial.

    With trials, the six strongest motifs are shown, and time past a trial's end is grey.

    Parameters
    ----------
    result : Result
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(result)
    spikes, motifs = result.spikes, result.motifs
    ax = style.plain_axes(ax, (7, 4 if spikes.has_trials else min(1.4 + 0.25 * len(motifs), 6)))
    if not motifs:
        return style.say(ax, nothing_found(result) if result.tested else "Not tested: no motifs")
    lengths = np.diff(spikes.raster.trial_edges) * spikes.bin_size
    if spikes.has_trials:
        rows = np.arange(len(lengths) + 1) - 0.5
        unrecorded = {"step": "post", "color": style.LIGHT, "linewidth": 0}
        ax.fill_betweenx(rows, np.r_[lengths, 0], lengths.max(), **unrecorded)
        for number, (motif, color) in enumerate(zip(motifs, style.COLORS, strict=False)):
            since = motif.onsets.magnitude - spikes.trial_starts[motif.trials]
            look = {"color": color, "markersize": 4, "label": f"Motif {number}"}
            ax.plot(since, motif.trials, "os^Dv*"[number], **look)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handletextpad=0)
        ax.set(xlim=(0, lengths.max()), ylim=(rows[-1], -0.5), ylabel="Trial")
        ax.set_xlabel("Onset, from the start of the trial (s)")
    else:
        for number, motif in enumerate(motifs):
            color = style.COLORS[number % len(style.COLORS)]
            ax.vlines(motif.onsets.magnitude, number - 0.35, number + 0.35, color)
        start = spikes.trial_starts[0]
        ax.set(xlim=(start, start + lengths[0]), ylim=(len(motifs) - 0.5, -0.5), ylabel="Motif")
        ax.set_xlabel("Onset (s)")
    ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    return ax
