"""Warnings about spikes that can be analysed, but probably not as the user meant."""

import inspect
import os
import warnings
from pathlib import Path

import numpy as np

from asset.spikes.trains import SpikeSet
from asset.spikes.windows import Window

#: Trials with fewer spikes could be equal by chance.
_LEAST_SPIKES_OF_A_COPY = 10


def warn(message: str) -> None:
    """A warning that points to the user's own line."""
    package, frame, level = str(Path(__file__).parents[1]), inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def warn_of_binning(windows: list[Window], bin_size: float) -> None:
    """Of spikes that fall into no whole bin, and of times that are coarser than the bins."""
    if n_lost := sum(window.n_lost for window in windows):
        spikes = "1 spike lies" if n_lost == 1 else f"{n_lost} spikes lie"
        warn(f"{spikes} past the last whole bin, or before the first, and will be left out")
    if (blur := max(window.source.blur for window in windows)) > bin_size / 2:
        warn(
            f"the float type of the spike times resolves only {blur:.2g} s at their largest, too "
            f"little for bins of {bin_size:g} s: keep them as float64 or as whole samples"
        )


def warn_of_windows_beside_spikes(spikes: SpikeSet, windows: list[Window]) -> None:
    """Where nothing says when the spikes were recorded, such windows hint at another clock."""
    if spikes.stops is not None or spikes.offsets is not None or not len(spikes.times):
        return
    first, last = float(spikes.times.min()), float(spikes.times.max())
    count = sum(one.n_bins > 0 and (one.start > last or one.stop < first) for one in windows)
    if count:
        which = "the window" if len(windows) == 1 else f"{count} of the {len(windows)} trials"
        warn(
            f"the spikes run from {first:.12g} s to {last:.12g} s, wholly outside {which}: "
            "check that the clock and the unit are the same"
        )


def warn_of_copies(trials: list[SpikeSet]) -> None:
    """A trial that is given twice repeats every spike."""
    seen: dict[int, int] = {}
    for number, trial in enumerate(trials):
        if len(trial.times) < _LEAST_SPIKES_OF_A_COPY:
            continue
        earlier = seen.setdefault(hash((trial.times.tobytes(), trial.neurons.tobytes())), number)
        if earlier != number and np.array_equal(trial.times, trials[earlier].times):
            warn(f"trials {earlier} and {number} hold the same spikes, which will seem to repeat")
            return
