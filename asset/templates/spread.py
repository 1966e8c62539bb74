"""How far the members' spikes lie from their delays."""

import math
from dataclasses import replace

import numpy as np

from asset.backends.cpu.simd import item, put
from asset.core.jit import jit
from asset.templates.grid import Grid
from asset.templates.template import Aligned, Fit, spikes_near

_PARTS_OF_BIN, _GOLDEN = 4, (5**0.5 - 1) / 2
#: More matches than this tell nothing new about the spread.
_MOST_MATCHES = 300
#: So many widths are tried. A bell is flat beyond the second number of them.
_WIDTHS, _FLAT = 32, 8


@jit
def _likeliest_width(
    near: Aligned, members: np.ndarray, counts: np.ndarray, frame: float, scratch: np.ndarray
) -> float:
    """In parts of a bin. ``scratch`` has a row for the profile of the distances, and for a bell."""
    size, total = scratch.shape[1], 1e-300
    for x in range(size):
        put(scratch, x, 0.0)
    for k in range(len(near.errors)):
        # A spike of a frame may have been anywhere in it.
        phase = item(near.indices, k) * _GOLDEN
        x = int(abs(item(near.errors, k) + (phase - int(phase) - 0.5) * frame) * _PARTS_OF_BIN)
        if x < size:
            rarity = 1 / math.sqrt(item(counts, item(members, item(near.members, k))))
            put(scratch, x, item(scratch, x) + rarity)
            total += rarity
    best, likeliest = -np.inf, 1.0
    for number in range(_WIDTHS):
        width = (size / 2) ** (number / (_WIDTHS - 1))
        stop, tail, mean = min(int(_FLAT * width + 0.5), size), total, 0.0
        for x in range(stop):
            put(scratch, size + x, math.exp(-0.5 * ((x + 0.5) / width) ** 2))
            tail, mean = tail - item(scratch, x), mean + item(scratch, size + x) / size
        share = 0.3
        for _ in range(6):  # expectation-maximisation of the Gaussian's share
            own = 0.0
            for x in range(stop):
                bell = share / mean * item(scratch, size + x)
                own += item(scratch, x) * bell / (bell + 1 - share)
            share = min(own / total, 0.999)
        likelihood = tail * math.log(1 - share)
        for x in range(stop):
            if item(scratch, x):
                density = share / mean * item(scratch, size + x) + 1 - share
                likelihood += item(scratch, x) * math.log(density)
        if likelihood > best:
            best, likeliest = likelihood, width
    return likeliest


def spread_of(grid: Grid, fit: Fit) -> float:
    """The standard deviation, in bins, of the members' spikes about their delays.

    It is that of the Gaussian which, on a constant floor, makes their distances likeliest.
    """
    stride = -(-len(fit.bins) // _MOST_MATCHES)
    reach = 1.2 * max(fit.template.extent, 12)
    some = replace(fit, bins=fit.bins[::stride], paces=fit.paces[::stride])
    given = fit.template.neurons, grid.spikes.counts, grid.spikes.frame / grid.precision
    scratch = np.empty((2, int(reach * _PARTS_OF_BIN)))
    return _likeliest_width(spikes_near(grid, some, reach), *given, scratch) / _PARTS_OF_BIN
