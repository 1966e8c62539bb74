"""Whether each block of time fits a template better forwards or backwards."""

import math
from dataclasses import replace

import numpy as np

from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.template import Scorer, Template

#: Scores less than this share of the way from chance to a usual match count as equal.
FLOOR = 0.45


def leans(
    scorer: Scorer,
    grid: Grid,
    free: np.ndarray,
    edges: np.ndarray,
    template: Template,
    n_matches: int,
) -> np.ndarray:
    """For each block, the best score of its own free spikes forwards, less that backwards."""
    template = template.centred()
    is_member = np.zeros(grid.spikes.n_neurons, bool)
    is_member[template.neurons] = True
    used = np.flatnonzero(free & is_member[grid.spikes.neurons])
    # So far apart that no score, and no span, reaches two blocks.
    gap = math.ceil((template.warp + 1) * (template.extent + 2) + 2 * KERNEL_RADIUS) + 16
    spikes = replace(grid.spikes.take(used), trial_edges=edges)
    blocks = Grid.of(spikes, grid.precision, gap, grid.weights[used])
    best = np.zeros((2, len(edges) - 1))
    for way, paces in zip(best, (template.paces(), -template.paces()), strict=True):
        scoring = template.scoring(blocks, paces)
        (peaks,) = scorer(scoring)
        bins, _, scores = scoring.unpacked(peaks, np.arange(len(peaks)))
        way[:] = np.maximum.reduceat(
            scores, np.append(0, bins.searchsorted(blocks.borders, "right"))
        )
    # Blocks without an occurrence would only add noise.
    chance = grid.means[template.neurons].sum()
    usual = np.median(np.sort(best.max(axis=0))[-n_matches:])
    forward, backward = np.maximum(best, chance + FLOOR * (usual - chance))
    return forward - backward
