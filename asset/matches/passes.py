"""What decoded paths gain, and what the same fields gain if they are visited in no order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asset.backends.paths import (
    ENTERS,
    INDEX_SHIFT,
    MAX_SPEEDS,
    POSITION_SHIFT,
    SCORE_STEPS,
    STARTS_SEGMENT,
    Decoder,
    Decoding,
)
from asset.core.jit import jit
from asset.core.ranges import expand, offsets


class Passes(NamedTuple):
    """The paths that move, in the order of time."""

    pieces: np.ndarray
    #: Of each one's moves, the first bin and the one after the last.
    firsts: np.ndarray
    stops: np.ndarray
    #: The log likelihood ratio of its spikes less the cost of its segments, in nats.
    gains: np.ndarray


@jit
def _add_up(job: Decoding, states: np.ndarray, out: np.ndarray) -> int:
    count, is_new, pause = 0, True, len(job.speeds) - 1
    for t in range(len(states)):
        state = states[t]
        if state < 0:
            continue
        x, index = state >> POSITION_SHIFT, state >> INDEX_SHIFT & MAX_SPEEDS - 1
        is_new = is_new or state & ENTERS > 0
        if index == pause:
            if not is_new:
                out[count - 1, 2] -= job.waiting
            continue
        if is_new:
            out[count, 0], out[count, 2], count, is_new = t, 0, count + 1, False
        gain = -job.norms[job.tables[t], x] * job.totals[t]
        for spike in range(job.indptr[t], job.indptr[t + 1]):
            gain += job.lifts[job.tables[t], job.rows[spike], x] * job.weights[spike]
        gain -= job.speed_costs[index] * (state & STARTS_SEGMENT)
        out[count - 1, 1], out[count - 1, 2] = t + 1, out[count - 1, 2] + gain
    return count


def passes_of(job: Decoding, states: np.ndarray) -> Passes:
    """The cost of entering is left out, since it only sets which paths are worth a look."""
    out = np.empty((len(states), 3), np.int64)
    firsts, stops, gains = out[: _add_up(job, states, out)].T.copy()
    return Passes(job.pieces.searchsorted(firsts, "right") - 1, firsts, stops, gains / SCORE_STEPS)


def _during(job: Decoding, passes: Passes) -> Decoding:
    """With the bins of each pass as a piece."""
    _, bins = expand(passes.firsts, passes.stops)
    _, spikes = expand(job.indptr[passes.firsts], job.indptr[passes.stops])
    return job._replace(
        pieces=offsets(passes.stops - passes.firsts).astype(np.int32),
        indptr=offsets(job.indptr[bins + 1] - job.indptr[bins]).astype(np.int32),
        rows=job.rows[spikes],
        weights=job.weights[spikes],
        totals=job.totals[bins],
        tables=job.tables[bins],
    )


def jumping(job: Decoding, cost: float) -> Decoding:
    """For a bump that stands at one place after another, and pays so many nats for each visit.

    The least speed that there is stands still for all purposes, and unlike a pause it gains.
    """
    free, steps = np.zeros_like(job.exits), round(cost * SCORE_STEPS)
    speeds, costs = np.array([1, 0], np.int32), np.array([steps, 0], np.int32)
    return job._replace(
        entries=free, exits=free, speeds=speeds, speed_costs=costs, opening=0, change=0, waiting=1
    )


def jumping_gains(
    job: Decoding, passes: Passes, widths: Sequence[Decoding], cost: float, decoder: Decoder
) -> np.ndarray:
    """The most that visits gain during each pass, with the fields of any of ``widths``."""
    best = np.zeros(len(passes.gains))
    if not len(best):
        return best
    part = _during(job, passes)
    jobs = [
        jumping(part._replace(lifts=each.lifts, norms=each.norms, exits=each.exits), cost)
        for each in widths
    ]
    for visits in map(passes_of, jobs, decoder(jobs)):
        best = np.maximum(best, np.bincount(visits.pieces, visits.gains, len(best)))
    return best
