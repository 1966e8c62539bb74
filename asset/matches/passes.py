"""What decoded paths gain, and what the same fields gain if they are visited in no order."""

from typing import NamedTuple

import numpy as np

from asset.backends.cpu.simd import item, largest, load, splat
from asset.backends.paths import (
    CHUNK,
    ENTERS,
    INDEX_SHIFT,
    MAX_SPEEDS,
    POSITION_SHIFT,
    RATIO_STEPS,
    SCORE_STEPS,
    STARTS_SEGMENT,
    Decoding,
)
from asset.core.jit import jit
from asset.core.ranges import expand, offsets
from asset.significance.bump import Bump, Train

#: Only the report's account of the method reads this.
VISIT_COST = 3.5
#: A pass ends once it has lost so many nats of its lead over the bump.
_DEEPEST_DIP = 8.0


class Passes(NamedTuple):
    """Stretches of bins on paths, in the order of time."""

    #: The first bin of each, and the one after its last.
    firsts: np.ndarray
    stops: np.ndarray
    #: In nats, the log likelihood ratio of its spikes less the cost of its path.
    gains: np.ndarray
    #: That, less what the same fields gain without a sweep.
    leads: np.ndarray


@jit
def _add_up(job: Decoding, states: np.ndarray, out: np.ndarray) -> int:
    """Rows of each segment's first bin, its stop, and its gain less the cost of changing to it."""
    count, pause = 0, len(job.speeds) - 1
    for t in range(len(states)):
        state = states[t]
        if state < 0:
            continue
        x, index = state >> POSITION_SHIFT, state >> INDEX_SHIFT & MAX_SPEEDS - 1
        gain = -job.waiting
        if index != pause:
            gain = -job.norms[0, x] * job.totals[t]
            for spike in range(job.indptr[t], job.indptr[t + 1]):
                gain += job.lifts[0, job.rows[spike], x] * job.weights[spike]
        if state & STARTS_SEGMENT:
            out[count, 0], out[count, 2] = t, -job.speed_costs[index] - job.change
            count += 1
        out[count - 1, 1], out[count - 1, 2] = t + 1, out[count - 1, 2] + gain
    return count


@jit
def _stand(ratios: np.ndarray, members: np.ndarray, indptr: np.ndarray, out: np.ndarray) -> None:
    """For each group of spikes, the most that all of them gain at any one place."""
    size = ratios.shape[1]
    for k in range(len(out)):
        for x in range(0, size, CHUNK):
            total = splat(np.float32(0), ratios, CHUNK)
            for spike in range(indptr[k], indptr[k + 1]):
                total = total + load(ratios, item(members, spike) * size + x, CHUNK)
            out[k] = max(out[k], largest(total))


def _without_sweep(
    job: Decoding, firsts: np.ndarray, stops: np.ndarray, train: Train, bump: Bump
) -> np.ndarray:
    """What these segments gain by the bump's visits or by standing still, whichever is more.

    Both have the fields of the path, so that nothing but its motion is compared.
    """
    ratios = ((job.lifts[0] - job.norms[0]) / RATIO_STEPS).astype(np.float32)
    starts, ends = job.indptr[firsts], job.indptr[stops]
    (owners, spikes), standing = expand(starts, ends), np.full(len(firsts), -np.inf)
    train = train.take(spikes)
    _stand(ratios, train.members, offsets(ends - starts), standing)
    jumping = np.bincount(owners, bump.with_fields(np.exp(ratios)).gains(train), len(firsts))
    return np.maximum(jumping, standing)


@jit
def _best_runs(
    values: np.ndarray,
    costs: tuple[np.ndarray, np.ndarray],
    flags: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
) -> int:
    """The first and last segment of each run that adds up to a peak, from one move to another.

    ``costs`` are those of beginning and of ending with each segment.
    """
    (entries, exits), (enters, moves) = costs, flags
    count, total, peak, first = 0, 0.0, 0.0, 0
    is_open = False
    for k in range(len(values)):
        is_open = is_open and not enters[k] and total > max(peak - _DEEPEST_DIP, -entries[k])
        if not is_open and moves[k]:
            is_open, first, total, peak, count = True, k, -entries[k], -np.inf, count + 1
        total += values[k]
        if is_open and moves[k] and total - exits[k] > peak:
            out[count - 1, 0], out[count - 1, 1], peak = first, k, total - exits[k]
    return count


def passes_of(job: Decoding, states: np.ndarray, train: Train, bump: Bump) -> Passes:
    """The parts of the paths in which sweeping beats the bump most.

    A bump that is always somewhere, as in head direction, has one long path with sweeps in it.
    """
    out = np.empty((len(states), 3), np.int64)
    firsts, stops, totals = out[: _add_up(job, states, out)].T.copy()
    gains, first_states = totals / SCORE_STEPS, states[firsts]
    leads = gains - _without_sweep(job, firsts, stops, train, bump)
    moves = first_states >> INDEX_SHIFT & MAX_SPEEDS - 1 < len(job.speeds) - 1
    # Silence costs a path nothing, so it may run back between two occurrences for no spike at all.
    is_idle = moves & (gains <= 0)
    enters = (first_states & ENTERS > 0) | is_idle | np.roll(is_idle, 1)
    entries = (job.entries[first_states >> POSITION_SHIFT] - job.change) / SCORE_STEPS
    exits = job.exits[states[stops - 1] >> POSITION_SHIFT] / SCORE_STEPS
    lows, highs = out[: _best_runs(leads, (entries, exits), (enters, moves), out), :2].T
    gains, leads = (
        np.round(sums[highs + 1] - sums[lows] - entries[lows] - exits[highs], 6)
        for sums in (np.append(0, np.cumsum(each)) for each in (gains, leads))
    )
    return Passes(firsts[lows], stops[highs], gains, leads)
