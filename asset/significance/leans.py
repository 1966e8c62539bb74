"""Whether each block of time fits a template better forwards or backwards."""

import math
from dataclasses import replace

import numpy as np

from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.grid import Grid
from asset.templates.template import Scorer, Template

#: Scores less than this share of the way from chance to a usual match count as equal.
FLOOR = 0.45


def _best_scores(
    scorer: Scorer, grid: Grid, free: np.ndarray, edges: np.ndarray, template: Template
) -> np.ndarray:
    """For each block (columns), the best score of its own free spikes forwards and backwards."""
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
    return best


def leans(
    scorer: Scorer,
    grid: Grid,
    free: np.ndarray,
    edges: np.ndarray,
    template: Template,
    n_matches: int,
) -> np.ndarray:
    """For each block, the best score of its own free spikes forwards, less that backwards."""
    best = _best_scores(scorer, grid, free, edges, template)
    # Blocks without an occurrence would only add noise.
    chance = grid.means[template.neurons].sum()
    usual = np.median(np.sort(best.max(axis=0))[-n_matches:])
    forward, backward = np.maximum(best, chance + FLOOR * (usual - chance))
    return forward - backward


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)


def piece_leans(
    scorer: Scorer, grid: Grid, edges: np.ndarray, template: Template, n_pieces: int
) -> np.ndarray:
    """The leans of blocks that are shorter than the template, of which so many may hold a piece.

    One such block tells little of whether it does. So its weight also grows with the members' share
    of the spikes around it, which is the same backwards.
    """
    spikes = grid.spikes
    if not len(spikes.times):
        return np.zeros(len(edges) - 1)
    best = _best_scores(scorer, grid, np.ones(len(spikes.times), bool), edges, template)
    is_member = np.isin(spikes.neurons, template.neurons)
    totals = np.append(0, np.cumsum(is_member - is_member.mean()))
    reach = np.array([[-0.5], [0.5]]) * template.extent * grid.precision
    first, stop = spikes.times.searchsorted((edges[1:] + edges[:-1]) / 2 + reach)
    excess = (totals[stop] - totals[first]) / np.sqrt(stop - first + 1)
    share = 1 - len(template.neurons) / spikes.n_neurons
    keys = _standardised(best.max(axis=0)) + _standardised(np.abs(best[0] - best[1]))
    keys += min(2 * share, 1) * _standardised(excess)
    least = np.sort(keys)[max(len(keys) - 2 * n_pieces - 1, len(keys) // 4)]
    return (best[0] - best[1]) * np.sqrt((keys - least).clip(0))
