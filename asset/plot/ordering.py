"""The order of a motif's neurons, learnt again without the spikes that are drawn."""

from dataclasses import replace

import numpy as np

from asset.plot.patterns import Pattern
from asset.plot.pieces import Pieces, covered
from asset.spikes.binning import BinnedSpikes

_COLUMNS = 200


def is_held_out(order: str) -> bool:
    """From the user's argument."""
    if order not in ("motif", "held-out"):
        raise ValueError(f"order must be 'motif' or 'held-out', not {order!r}")
    return order == "held-out"


def _peak_times(
    spikes: BinnedSpikes, others: Pattern, hidden: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """When each member's rate peaks in these occurrences, and whether it fires at all.

    All spikes count but those in the ranges ``hidden``. The occurrences' own would not do: they
    were chosen for lying near delays that were fitted to every occurrence.
    """
    smoothing = max(others.jitter, others.duration / 50, spikes.bin_size / 2)
    edges = np.linspace(others.delays[0] - smoothing, others.delays[-1] + smoothing, _COLUMNS + 1)
    near = others.aligned(spikes, edges[0], edges[-1])
    kept = ~covered(hidden, near.indices)
    counts = near.histogram(len(others.neurons), edges, kept)
    # A pause would otherwise draw every peak to itself. A place seldom passed must not, either.
    seconds = others.time_spent(spikes, edges)
    rates = counts / seconds.clip(np.median(seconds[seconds > 0]) if seconds.any() else 1)
    middles = (edges[:-1] + edges[1:]) / 2
    # Cut off, since subnormal numbers make the product slow.
    kernel = np.exp(-0.5 * np.minimum(((middles - middles[:, None]) / smoothing) ** 2, 100))
    return middles[(rates @ kernel).argmax(axis=1)], counts.sum(axis=1) > 0


def held_out(spikes: BinnedSpikes, pattern: Pattern, drawn: np.ndarray, shown: Pieces) -> Pattern:
    """With the members sorted by their peaks in the occurrences that are not ``drawn``.

    No spike in the pieces ``shown`` has a part in that. Members that are silent elsewhere come
    last, and ties keep the order of the recording, never that of the motif.
    """
    others = pattern.take(np.setdiff1d(np.arange(len(pattern.onsets)), drawn))
    peaks, fires = _peak_times(spikes, others, shown.ranges(spikes))
    order = np.lexsort((pattern.neurons, peaks * fires, ~fires))
    # To colour only the spikes near the fitted delays would bring the fitted order back.
    inside = pattern.take(drawn).aligned(spikes, *pattern.extent)
    return replace(
        pattern,
        neurons=pattern.neurons[order],
        spikes=inside.indices,
        spike_occurrences=drawn[inside.occurrences],
        n_sorted_on=len(others.onsets),
    )


def check_others(patterns: list[Pattern]) -> None:
    """Raise unless some order could be learnt."""
    if patterns and not any(pattern.n_sorted_on for pattern in patterns):
        raise ValueError(
            "order='held-out' learns from the occurrences that are not drawn, and there is none: "
            "draw fewer occurrences, or a shorter window"
        )
