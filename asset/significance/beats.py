"""Whether neurons keep a beat of their own, as pacemakers and oscillators do.

Such neurons stay in one order for some cycles by inertia alone, so those are no separate repeats.
"""

import numpy as np

from asset.core.jit import jit
from asset.core.spike_times import SpikeTimes

#: A beat that matters is at most this many template lengths long.
_LONGEST_BEAT = 3
#: Outside the matches it has this depth, and exceeds chance by this many standard deviations.
_LEAST_DEPTH, _LEAST_DEVIATIONS = 0.4, 4
#: An order that lasts for more cycles may leave more of a beat unexplained, up to twice its own.
_CYCLES, _MOST_UNEXPLAINED = 30, 2
_MOST_PAIRS, _MOST_OTHERS, _PILOT_SPIKES, _LAG_STEPS = 300_000, 20_000, 200, 256

_PERIODS = np.geomspace(16, _LAG_STEPS / 1.5, 48)
_PHASES = (np.arange(_LAG_STEPS) + 0.5) / _PERIODS[:, None] - 1
#: The lags within half a cycle of each period, and a cosine that weighs them by their phase.
_CYCLE = (np.abs(_PHASES) < 0.5).astype(float)
_WAVES = np.cos(2 * np.pi * _PHASES) * _CYCLE
_WAVES -= _WAVES.sum(axis=1, keepdims=True) / _PERIODS[:, None] * _CYCLE
_SQUARES = _WAVES**2


@jit
def _count_lags(
    times: np.ndarray,
    ranges: np.ndarray,
    matches: tuple[np.ndarray, np.ndarray],
    reach: float,
    stride: int,
    counts: np.ndarray,
) -> None:
    starts, stops = matches
    skipped = 0
    for train in range(ranges.shape[1]):
        spike, stop, match = ranges[0, train] + skipped, ranges[1, train], 0
        while spike < stop:
            time = times[spike]
            while match < len(stops) and stops[match] < time:
                match += 1
            side = np.uint64(match < len(starts) and starts[match] < time)
            for later in range(np.uint64(spike + 1), np.uint64(stop)):
                step = (times[later] - time) * (_LAG_STEPS / reach)
                if step >= _LAG_STEPS:
                    break
                counts[side, np.uint64(step)] += 1
            spike += stride
        skipped = spike - stop


def _own_lags(
    trains: np.ndarray, ranges: np.ndarray, matches: tuple[np.ndarray, np.ndarray], reach: float
) -> np.ndarray:
    """The lags in an even sample of the pairs within each range: outside the matches, and inside.

    A thin sample first tells how many pairs there are.
    """
    n_spikes, counts = int((ranges[1] - ranges[0]).sum()), np.zeros((2, 2, _LAG_STEPS), np.int64)
    thin = n_spikes // _PILOT_SPIKES + 1
    _count_lags(trains, ranges, matches, reach, thin, counts[0])
    stride = (n_spikes + thin * int(counts[0].sum())) // _MOST_PAIRS + 1
    _count_lags(trains, ranges, matches, reach, stride, counts[1])
    return counts[1]


def _period(counts: np.ndarray, explained: np.ndarray) -> float:
    """The period, in lag steps, of a beat in these lags that is stronger than ``explained``."""
    strengths = _WAVES @ counts
    deviations = strengths / np.sqrt(_SQUARES @ counts + 1)
    deviations *= strengths > np.maximum(_LEAST_DEPTH * (_CYCLE @ counts), explained)
    return float(_PERIODS[deviations.argmax()]) * bool(deviations.max() > _LEAST_DEVIATIONS)


def beat_of(spikes: SpikeTimes, members: np.ndarray, middles: np.ndarray, length: float) -> float:
    """The period that the members keep outside their matches, or that other neurons keep; or 0.

    The matches have these middles and about this length. All times are in seconds.
    """
    reach, (indptr, trains) = 1.5 * _LONGEST_BEAT * length, spikes.trains
    middles = np.sort(middles)
    matches = middles - 0.7 * length, middles + 0.7 * length
    ranges = np.array([indptr[members], indptr[members + 1]])
    outside, inside = _own_lags(trains, ranges, matches, reach)
    explained = _WAVES @ inside * min(len(middles) / _CYCLES, _MOST_UNEXPLAINED)
    if not (period := _period(outside, explained)):
        # Among many neurons on one beat, the members may be the few that happened to stay in step.
        first = max(int(spikes.times.searchsorted(np.median(middles))) - _MOST_OTHERS // 2, 0)
        indptr, trains = spikes.take(slice(first, first + _MOST_OTHERS)).trains
        ranges = np.delete(np.array([indptr[:-1], indptr[1:]]), members, axis=1).copy()
        period = _period(_own_lags(trains, ranges, matches, reach).sum(axis=0), 0 * explained)
    return period * reach / _LAG_STEPS
