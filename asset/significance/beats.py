"""Whether neurons keep a beat of their own, as pacemakers and oscillators do.

Such neurons stay in one order for some cycles by inertia alone, so those are no separate repeats.
"""

import numpy as np

from asset.core.ranges import expand
from asset.core.spike_times import SpikeTimes

#: A beat that matters is at most this many template lengths long.
_LONGEST_BEAT = 3
#: Outside the matches it has this depth, and exceeds chance by this many standard deviations.
_LEAST_DEPTH, _LEAST_DEVIATIONS = 0.4, 4
#: An order that lasts for more cycles may leave more of a beat unexplained, up to twice its own.
_CYCLES, _MOST_UNEXPLAINED = 30, 2
_MOST_PAIRS, _MOST_OTHERS, _LAG_STEPS = 300_000, 20_000, 256

_PERIODS = np.geomspace(16, _LAG_STEPS / 1.5, 48)
_PHASES = (np.arange(_LAG_STEPS) + 0.5) / _PERIODS[:, None] - 1
#: The lags within half a cycle of each period, and a cosine that weighs them by their phase.
_CYCLE = np.abs(_PHASES) < 0.5
_WAVES = np.cos(2 * np.pi * _PHASES) * _CYCLE
_WAVES -= _WAVES.sum(axis=1, keepdims=True) / _PERIODS[:, None] * _CYCLE


def _own_lags(
    spikes: SpikeTimes, chosen: np.ndarray, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """For an even sample of the pairs of one neuron's spikes: where it starts, and its lag step."""
    chosen = chosen[np.argsort(spikes.neurons[chosen].astype(np.uint16), kind="stable")]
    # Each neuron gets a stretch of its own, so that it pairs with itself alone.
    keys = spikes.times[chosen] + (spikes.length + reach) * spikes.neurons[chosen]
    firsts, stops = np.arange(len(keys)), keys.searchsorted(keys + reach)
    sample = slice(None, None, int((stops - firsts).sum()) // _MOST_PAIRS + 1)
    which, later = expand(firsts[sample] + 1, np.maximum(stops, firsts + 1)[sample])
    earlier = firsts[sample][which]
    steps = np.minimum((keys[later] - keys[earlier]) * (_LAG_STEPS / reach), _LAG_STEPS - 1)
    return spikes.times[chosen[earlier]], steps.astype(np.int64)


def _period(steps: np.ndarray, explained: np.ndarray) -> float:
    """The period, in lag steps, of a beat in these lags that is stronger than ``explained``."""
    counts = np.bincount(steps, minlength=_LAG_STEPS)
    strengths = _WAVES @ counts
    deviations = strengths / np.sqrt(_WAVES**2 @ counts + 1)
    deviations *= strengths > np.maximum(_LEAST_DEPTH * (_CYCLE @ counts), explained)
    return float(_PERIODS[deviations.argmax()]) * bool(deviations.max() > _LEAST_DEVIATIONS)


def beat_of(spikes: SpikeTimes, members: np.ndarray, middles: np.ndarray, length: float) -> float:
    """The period that the members keep outside their matches, or that other neurons keep; or 0.

    The matches have these middles and about this length. All times are in seconds.
    """
    reach, is_member = 1.5 * _LONGEST_BEAT * length, np.zeros(spikes.n_neurons, bool)
    is_member[members] = True
    is_member, middles = is_member[spikes.neurons], np.sort(middles)
    times, steps = _own_lags(spikes, np.flatnonzero(is_member), reach)
    is_inside = middles.searchsorted(times + 0.7 * length) > middles.searchsorted(
        times - 0.7 * length
    )
    explained = _WAVES @ np.bincount(steps[is_inside], minlength=_LAG_STEPS)
    explained *= min(len(middles) / _CYCLES, _MOST_UNEXPLAINED)
    if not (period := _period(steps[~is_inside], explained)):
        # Among many neurons on one beat, the members may be the few that happened to stay in step.
        first = max(int(spikes.times.searchsorted(np.median(middles))) - _MOST_OTHERS // 2, 0)
        others = first + np.flatnonzero(~is_member[first : first + _MOST_OTHERS])
        period = _period(_own_lags(spikes, others, reach)[1], 0 * explained)
    return period * reach / _LAG_STEPS
