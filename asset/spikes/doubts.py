"""Warnings about spikes that can be analysed, but probably not as the user meant."""

import numpy as np

from asset.core.wording import warn
from asset.spikes.record import SpikeRecord
from asset.spikes.windows import Window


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


def warn_of_windows_beside_spikes(spikes: SpikeRecord, windows: list[Window]) -> None:
    """Where nothing says when the spikes were recorded, such windows hint at another clock."""
    stops, trials = spikes.timing.stops, spikes.timing.trials
    if stops or (trials and trials.offsets is not None) or not len(spikes.times):
        return
    first, last = float(spikes.times.min()), float(spikes.times.max())
    count = sum(one.n_bins > 0 and (one.start > last or one.stop < first) for one in windows)
    if count:
        which = "the window" if len(windows) == 1 else f"{count} of the {len(windows)} trials"
        warn(
            f"the spikes run from {first:.12g} s to {last:.12g} s, wholly outside {which}: "
            "check that the clock and the unit are the same"
        )


def warn_of_events_outside(is_inside: np.ndarray) -> None:
    """Events that hold no observed time hint at another clock."""
    if count := np.count_nonzero(~is_inside):
        warn(
            f"{count} of the {len(is_inside)} events lie outside the data or have no length, and "
            "are not tested: check that the clock and the unit are the same"
        )
