"""The test by hidden reversals: blocks of time, their coins, and the sign-flip p-value."""

import numpy as np

from asset.core.jit import jit
from asset.core.ranges import expand
from asset.core.spike_times import SpikeTimes

#: The sign-flip test takes the blocks that lean most, with their leans rounded to so many levels.
MOST_BLOCKS, LEVELS = 500, 32


def block_edges(trial_edges: np.ndarray, length: float, frame: float = 0.0) -> np.ndarray:
    """Each trial cut into equal blocks of about this length, and of whole frames."""
    lengths = np.diff(trial_edges)
    counts = np.maximum(np.rint(lengths / max(length, frame * 2)), lengths > 0).astype(np.int64)
    trials, places = expand(0 * counts, counts)
    since = places * lengths[trials] / counts[trials]
    if frame:
        # A little early, so that rounding does not decide the block of a frame.
        since = np.maximum(np.rint(since / frame) - 1e-3, 0) * frame
    return np.append(trial_edges[trials] + since, trial_edges[-1])


@jit
def _reverse(
    given: tuple[np.ndarray, np.ndarray],
    edges: np.ndarray,
    lasts: np.ndarray,
    pivots: np.ndarray,
    firsts: np.ndarray,
    is_reversed: np.ndarray,
    moved: tuple[np.ndarray, np.ndarray],
) -> None:
    for block in range(len(is_reversed)):
        for spike in range(firsts[block], firsts[block + 1]):
            source = firsts[block] + firsts[block + 1] - 1 - spike if is_reversed[block] else spike
            time = given[0][source]
            if is_reversed[block]:
                time = pivots[block] - time
            # A spike on the edge of its block stays inside it.
            moved[0][spike] = min(max(time, edges[block]), lasts[block])
            moved[1][spike] = given[1][source]


def _pivots(spikes: SpikeTimes, edges: np.ndarray) -> np.ndarray:
    """Reversing a block takes each time from this. It keeps frames on their lattice.

    Spikes between the frames would tell the learner the coin.
    """
    if not spikes.frame:
        return edges[:-1] + edges[1:]
    firsts = spikes.firsts_in(edges)
    known = np.append(spikes.times, 0)[firsts[:-1]]
    frames = np.ceil((np.stack([edges[:-1], edges[1:]]) - known) / spikes.frame - 1e-6)
    return 2 * known + (frames.sum(axis=0) - 1) * spikes.frame


def reversed_blocks(spikes: SpikeTimes, edges: np.ndarray, coins: np.ndarray) -> SpikeTimes:
    """With time running backwards in each block whose coin is -1."""
    given, lasts = (spikes.times, spikes.neurons), np.nextafter(edges[1:], 0)
    moved = np.empty_like(spikes.times), np.empty_like(spikes.neurons)
    pivots = _pivots(spikes, edges)
    _reverse(given, edges, lasts, pivots, spikes.firsts_in(edges), coins < 0, moved)
    return spikes.rearranged(*moved)


def only_blocks(spikes: SpikeTimes, edges: np.ndarray, chosen: np.ndarray) -> SpikeTimes:
    """The chosen blocks as trials, laid end to end."""
    return spikes.within(edges[:-1][chosen], edges[1:][chosen])[0]


def pooled(leans: np.ndarray, edges: np.ndarray, memory: float) -> np.ndarray:
    """The leans that are not 0, summed over each run of blocks less than ``memory`` apart."""
    blocks = np.flatnonzero(leans)
    is_first = np.append(True, edges[blocks[1:]] - edges[blocks[:-1] + 1] >= memory)
    sums = np.bincount(np.cumsum(is_first[: len(blocks)]), leans[blocks]).astype(float)
    return sums[sums != 0]


@jit
def _flip(sizes: np.ndarray, chances: np.ndarray) -> None:
    """Add each size to the total with a chance of one half."""
    for size in sizes:
        for total in range(len(chances) - 1, -1, -1):
            chances[total] = (chances[total] + (chances[total - size] if total >= size else 0)) / 2


def sign_flip_pvalue(leans: np.ndarray) -> float:
    """The chance that the leans, each with a random sign, sum to as much as they do."""
    leans = leans[np.argsort(-np.abs(leans), kind="stable")[:MOST_BLOCKS]]
    if not leans.any():
        return 1.0
    sizes = np.ceil(np.abs(leans) * LEVELS / np.abs(leans).max()).astype(np.int64)
    # The distribution of the total size of the negative ones, as far as it was observed.
    chances = np.zeros(sizes[leans < 0].sum() + 1)
    chances[0] = 1
    _flip(sizes[sizes > 0], chances)
    return min(float(chances.sum()), 1.0)
