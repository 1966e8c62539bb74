"""The frame of each spike, where a microscope visits the neurons in turn.

Each neuron has its own phase within a frame. Spikes that are close in time show the differences
between those phases, whatever pauses, drift or jitter the clock of the frames has.
"""

import numpy as np

from asset.core.ranges import offsets
from asset.core.spike_times import SpikeTimes
from asset.spikes.frame_steps import Runs

#: Each spike is compared with those that come this many spikes later.
_LAGS = 1, 2, 5, 13, 34
_MOST_SPIKES, _ROUNDS, _CUTS = 200_000, 30, 128
#: Times that are this share of a frame apart are plainly not the same.
_APART = 0.25


def _phases(spikes: SpikeTimes, frame: float) -> np.ndarray:
    """Each neuron's, in frames from 0 up to 1, relative to the busiest."""
    from scipy.sparse import coo_array

    count = len(spikes.times)
    firsts = [np.arange(0, count - lag, 1 + count // _MOST_SPIKES) for lag in _LAGS]
    early = np.concatenate(firsts)
    late = np.concatenate([each + lag for each, lag in zip(firsts, _LAGS, strict=True)])
    apart = (spikes.times[late] - spikes.times[early]) / frame
    # The further apart two spikes are, the likelier is a pause between them.
    turns = np.exp(2j * np.pi * apart) / (1 + (apart / 4) ** 2)
    places = spikes.neurons[late], spikes.neurons[early]
    pairs = coo_array((turns, places), (spikes.n_neurons,) * 2).tocsr()
    pairs = pairs + pairs.conj().T
    busiest = np.argmax(spikes.counts)
    pointers = (np.arange(spikes.n_neurons) == busiest).astype(complex)
    for _ in range(_ROUNDS):
        pointers = pairs @ pointers + 1e-9 * pointers
        pointers /= np.abs(pointers).clip(1e-300)
    return np.angle(pointers / pointers[busiest]) / (2 * np.pi) % 1


def _means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


def _numbers(places: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """Whole frames for places that cluster a frame apart. No frame is in two trials."""
    places = places + 4 * trials
    order = np.argsort(places, kind="stable")
    clusters = offsets(np.diff(places[order]) > _APART)
    numbers = np.empty(len(places), np.int64)
    numbers[order] = offsets(np.rint(np.diff(_means(places[order], clusters))))[clusters]
    return numbers


def _first_phase(phases: np.ndarray, numbers: np.ndarray) -> float:
    """Frames begin where that parts the fewest spikes. Both arrays have a value for each spike."""
    cuts = (np.arange(_CUTS) + 0.5) / _CUTS
    distinct = np.unique(phases)
    gaps = np.diff(distinct, append=distinct[0] + 1)
    if gaps.max() > 1 - _APART:  # all neurons are seen at once
        return float(distinct[gaps.argmax()] + gaps.max() / 2) % 1
    phases, numbers = phases[:_MOST_SPIKES], numbers[:_MOST_SPIKES]
    numbers = offsets(np.diff(np.sort(numbers)).clip(0, 2))[numbers.argsort().argsort()]
    sizes = (np.bincount(numbers + (phases >= cut)) for cut in cuts)
    return float(cuts[np.argmax([each @ each for each in sizes])])


def _steadied(times: np.ndarray, trials: np.ndarray, frame: float) -> np.ndarray:
    """The times of frames without their jitter, between pauses and where the rate holds."""
    gaps = np.diff(times) / frame
    counts = np.rint(gaps)
    is_whole = (np.diff(trials) == 0) & (counts > 0) & (np.abs(gaps - counts) < _APART)
    if not is_whole.any():
        return times
    runs = Runs.of(times, counts, is_whole)
    fitted = runs.fitted(runs.best_step())
    return np.where(runs.means(np.abs(fitted - times) > _APART * frame) == 0, fitted, times)


def times_of_frames(spikes: SpikeTimes, trials: np.ndarray, frame: float) -> np.ndarray:
    """For each spike, the middle of the scan that saw it. They ascend within each trial."""
    phases = _phases(spikes, frame)[spikes.neurons]
    numbers = _numbers(spikes.times / frame - phases, trials)
    first = _first_phase(phases, numbers)
    frames = np.unique(numbers + (phases >= first), return_inverse=True)[1]
    delays = (phases - first) % 1
    middles = _means(spikes.times - (delays - delays.mean()) * frame, frames)
    trial_of_frame = np.empty(len(middles), np.int64)
    trial_of_frame[frames] = trials
    times = _steadied(middles, trial_of_frame, frame)[frames]
    # Jitter can carry a spike past one of the next frame. The spikes must keep their order.
    return times[np.lexsort((times, trials))]
