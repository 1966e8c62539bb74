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

#: What a visit costs the bump that a path is set against, in nats.
VISIT_COST = 3.5
#: A pass ends once it has lost so many nats of its lead over that bump.
_DEEPEST_DIP = 8.0


class Runs(NamedTuple):
    """Stretches of bins on paths, in the order of time."""

    #: The first bin of each, and the one after its last.
    firsts: np.ndarray
    stops: np.ndarray
    #: The log likelihood ratio of its spikes less the cost of its segments, in nats.
    gains: np.ndarray


class Segments(NamedTuple):
    runs: Runs
    #: The packed state in the first bin of each.
    states: np.ndarray
    #: What each bin of the decoding gains, in the steps of a score.
    bin_gains: np.ndarray


@jit
def _add_up(job: Decoding, states: np.ndarray, gains: np.ndarray, out: np.ndarray) -> int:
    count, pause = 0, len(job.speeds) - 1
    for t in range(len(states)):
        state = states[t]
        if state < 0:
            continue
        x, index = state >> POSITION_SHIFT, state >> INDEX_SHIFT & MAX_SPEEDS - 1
        gain = -job.waiting
        if index != pause:
            gain = -job.norms[job.tables[t], x] * job.totals[t]
            for spike in range(job.indptr[t], job.indptr[t + 1]):
                gain += job.lifts[job.tables[t], job.rows[spike], x] * job.weights[spike]
        if state & STARTS_SEGMENT:
            out[count, 0], out[count, 2] = t, 0
            count, gain = count + 1, gain - job.speed_costs[index]
        gains[t], out[count - 1, 1], out[count - 1, 2] = gain, t + 1, out[count - 1, 2] + gain
    return count


def segments_of(job: Decoding, states: np.ndarray) -> Segments:
    """The cost of entering is left out, since it only sets which paths are worth a look."""
    out, gains = np.empty((len(states), 3), np.int64), np.zeros(len(states), np.int32)
    firsts, stops, totals = out[: _add_up(job, states, gains, out)].T.copy()
    return Segments(Runs(firsts, stops, totals / SCORE_STEPS), states[firsts], gains)


def _during(job: Decoding, firsts: np.ndarray, stops: np.ndarray) -> Decoding:
    """With these ranges of bins as its pieces."""
    _, bins = expand(firsts, stops)
    _, spikes = expand(job.indptr[firsts], job.indptr[stops])
    return job._replace(
        pieces=offsets(stops - firsts).astype(np.int32),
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


def _jumping_gains(
    job: Decoding, segments: Segments, widths: Sequence[Decoding], decoder: Decoder
) -> np.ndarray:
    """What the likeliest visits gain during each segment, with the best fields of ``widths``."""
    (firsts, stops, _), enters = segments.runs, segments.states & ENTERS > 0
    part = _during(job, firsts[enters], stops[np.roll(enters, -1)])
    jobs = [
        jumping(part._replace(lifts=each.lifts, norms=each.norms, exits=each.exits), VISIT_COST)
        for each in widths
    ]
    starts = offsets(stops - firsts)[:-1]
    gains = [
        np.add.reduceat(segments_of(*each).bin_gains, starts, dtype=np.int64)
        for each in zip(jobs, decoder(jobs), strict=True)
    ]
    return np.max(gains, axis=0) / SCORE_STEPS


@jit
def _best_runs(values: np.ndarray, enters: np.ndarray, moves: np.ndarray, out: np.ndarray) -> int:
    """The first and last segment of each run that adds up to a peak, from one move to another."""
    count, total, peak, first = 0, 0.0, 0.0, 0
    is_open = False
    for k in range(len(values)):
        is_open = is_open and not enters[k] and total > max(peak - _DEEPEST_DIP, 0)
        if not is_open and moves[k]:
            is_open, first, total, peak, count = True, k, 0.0, -np.inf, count + 1
        total += values[k]
        if is_open and moves[k] and total > peak:
            out[count - 1, 0], out[count - 1, 1], peak = first, k, total
    return count


def passes_of(
    job: Decoding, states: np.ndarray, widths: Sequence[Decoding], decoder: Decoder
) -> tuple[Runs, np.ndarray]:
    """The parts of the paths in which moving beats jumping most, and by how much: the strengths.

    A bump that is always somewhere, as in head direction, has one long path with sweeps in it.
    """
    segments = segments_of(job, states)
    (firsts, stops, gains), first_states = segments.runs, segments.states
    if not len(gains):
        return segments.runs, gains
    values = gains - _jumping_gains(job, segments, widths, decoder)
    moves = first_states >> INDEX_SHIFT & MAX_SPEEDS - 1 < len(job.speeds) - 1
    # Silence costs a path nothing, so it may run back between two occurrences for no spike at all.
    is_idle = moves & (gains <= 0)
    enters = (first_states & ENTERS > 0) | is_idle | np.roll(is_idle, 1)
    out = np.empty((len(gains), 2), np.int64)
    lows, highs = out[: _best_runs(values, enters, moves, out)].T
    gains, values = (np.append(0, np.cumsum(each)) for each in (gains, values))
    runs = Runs(firsts[lows], stops[highs], gains[highs + 1] - gains[lows])
    return runs, np.round(values[highs + 1] - values[lows], 6)
