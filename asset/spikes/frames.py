"""Imaging frames, within which the order of spikes is the microscope's and not the neurons'."""

import math
from dataclasses import replace

import numpy as np

from asset.core.ranges import offsets
from asset.core.raster import Raster
from asset.core.spike_times import SpikeTimes
from asset.spikes.binning import BinnedSpikes
from asset.spikes.frame_steps import LONGEST_FRAME, ON_FRAMES, SHORTEST_FRAME, are_varied, refined
from asset.spikes.scanning import times_of_frames

#: With fewer intervals, a steady beat could pass for frames.
_LEAST_INTERVALS = 100
#: An interval may be off by this many seconds, but within these shares of a frame.
_JITTER, _LEAST_SLACK, _MOST_SLACK = 0.01, 0.15, 0.3
#: This share of the intervals is that close despite jitter. By chance it is 0.6 at the most.
_JITTERED_SHARE = 0.86
#: Intervals of up to this many frames seldom hold a pause.
_SHORT = 8.5
_MOST_SPIKES = 200_000


def _intervals(spikes: SpikeTimes) -> np.ndarray:
    """Those between each neuron's spikes within a trial, ascending, from the first spikes on."""
    times, neurons = spikes.times[:_MOST_SPIKES], spikes.neurons[:_MOST_SPIKES].astype(np.uint16)
    order = np.argsort(neurons, kind="stable")
    times, neurons = times[order], neurons[order]
    intervals = np.diff(times)[(np.diff(neurons) == 0) & (np.diff(spikes.trial_of(times)) == 0)]
    return np.sort(intervals[intervals > 1e-6])


def _guesses(intervals: np.ndarray) -> list[float]:
    """From coarse to fine."""
    shortest = jittered = intervals[len(intervals) // 500]
    for _ in range(10):  # from the edge of the first cluster to its middle
        jittered = intervals[: intervals.searchsorted(jittered + min(_JITTER, jittered / 2))].mean()
    shortest = intervals[(intervals >= 0.9 * shortest) & (intervals <= 1.1 * shortest)].mean()
    guesses = [each / parts for parts in range(1, 9) for each in (shortest, jittered)]
    # Neurons that fire together share one error, so even that middle can be off.
    short = intervals[: intervals.searchsorted(_SHORT * jittered)]
    nearby = jittered * np.linspace(0.8, 1.2, 81)
    fits = np.cos(2 * np.pi * short[:: 1 + len(short) // 2000] / nearby[:, None]).sum(axis=1)
    guesses.insert(2, nearby[fits.argmax()])
    # Events may keep some frames apart; the steps between their intervals then show the frame.
    steps = np.diff(intervals[: len(intervals) // 2])
    steps = steps[steps > SHORTEST_FRAME]
    guesses += [shortest / max(round(shortest / steps.min()), 1)] if len(steps) else []
    return [guess for guess in guesses if SHORTEST_FRAME <= guess <= LONGEST_FRAME]


def _slack(frame: float) -> float:
    """How many frames an interval may be off."""
    return min(max(_LEAST_SLACK, _JITTER / frame), _MOST_SLACK)


def frame_length(spikes: SpikeTimes) -> float | None:
    """The time of which each neuron's intervals are multiples, if there is one.

    Where the acquisition pauses, only the short intervals are.
    """
    intervals = _intervals(spikes)
    if len(intervals) < _LEAST_INTERVALS:
        return None
    reach = intervals[max(len(intervals) // 4, _LEAST_INTERVALS - 1)]
    for guess in _guesses(intervals):
        short = intervals[: intervals.searchsorted(max(reach, _SHORT * guess), "right")]
        # No neuron is seen twice in a frame. Where that holds, more intervals may be off.
        is_single = intervals.searchsorted(guess / 2) <= len(short) / 200
        share = _JITTERED_SHARE if is_single else ON_FRAMES
        for part, least in [(intervals, ON_FRAMES), (short, share)]:
            if (frame := refined(part, guess, _slack(guess), least)) and are_varied(part, frame):
                return frame
    return None


def without_scan_order(
    binned: BinnedSpikes, any_bin: bool
) -> tuple[BinnedSpikes, SpikeTimes, float]:
    """The spikes as they are searched, and the time within which they have no order, or 0.

    All spikes of a frame get one time, and with ``any_bin`` a bin becomes a frame. The listed
    spikes stay as they are.
    """
    spikes, bin_size = binned.end_to_end(), binned.bin_size
    own = frame_length(spikes) or 0.0
    # Sparse frames show only in all neurons together, and those of several planes in each alone.
    is_scanned = own > 1.5 * binned.frame
    frame = own if is_scanned else binned.frame
    if not frame:
        return binned, spikes, 0.0 if any_bin else bin_size
    if any_bin and not math.isclose(frame, bin_size, rel_tol=1e-6):
        bin_size = frame
    listed, trials = binned.listed, binned.listed.trials()
    lengths = np.diff(binned.trial_edges) / bin_size
    edges = offsets(np.ceil(lengths - 1e-6).astype(np.int64))
    if is_scanned:
        since = times_of_frames(spikes, trials, frame) - spikes.trial_edges[trials]
    else:
        since = listed.times - binned.trial_starts[trials]
    places = (since / bin_size).clip(0, np.diff(edges)[trials] - 1e-3) + edges[trials]
    raster = Raster.from_spikes(spikes.neurons, np.floor(places + 1e-4), spikes.n_neurons, edges)
    moved = replace(spikes, times=places * bin_size, trial_edges=edges * bin_size, frame=frame)
    return replace(binned, raster=raster, bin_size=bin_size), moved, max(frame, bin_size)
