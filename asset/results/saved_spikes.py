"""A result's spikes as its file holds them, and back."""

from typing import Any

import numpy as np

from asset.core.raster import Raster
from asset.results import archive
from asset.spikes.binning import BinnedSpikes
from asset.spikes.listing import SpikeList


def spike_arrays(spikes: BinnedSpikes) -> dict[str, np.ndarray]:
    return {
        "spikes/indptr": spikes.raster.indptr,
        "spikes/neurons": spikes.raster.neurons,
        "spikes/trial_edges": spikes.raster.trial_edges,
        "spikes/trial_starts": spikes.trial_starts,
    } | archive.table_arrays("times", spikes.listed)


def spike_header(spikes: BinnedSpikes) -> dict[str, Any]:
    """The ids are not yet encoded."""
    return {
        "ids": spikes.ids,
        "trial_ids": spikes.trial_ids,
        **({"trial_parts": spikes.trial_parts} if spikes.trial_parts else {}),
        "has_trials": bool(spikes.has_trials),
        "shared_clock": bool(spikes.shared_clock),
        "frame": float(spikes.frame),
    }


def saved_raster(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> Raster:
    """Rebuilt, not trusted: compiled code follows these indices without checking them."""
    indptr, neurons, edges = (
        arrays[f"spikes/{name}"] for name in ("indptr", "neurons", "trial_edges")
    )
    n_neurons = len(header["ids"])
    bins = Raster(indptr, neurons, n_neurons, edges).bins()
    if len(bins) != len(neurons) or edges[-1] != len(indptr) - 1:
        raise ValueError("its spikes do not fit their bins")
    return Raster.from_spikes(neurons, bins, n_neurons, edges)


def saved_spikes(
    header: dict[str, Any], arrays: dict[str, np.ndarray], raster: Raster
) -> BinnedSpikes:
    ids, starts = list(map(archive.decode_id, header["ids"])), arrays["spikes/trial_starts"]
    trial_ids = list(map(archive.decode_id, header.get("trial_ids") or ())) or None
    if trial_ids and len(trial_ids) != len(starts):
        raise ValueError("its trial_ids do not fit its trials")
    if (parts := header.get("trial_parts")) and (min(parts) < 0 or sum(parts) != len(starts)):
        raise ValueError("its trial_parts do not fit its trials")
    listed = archive.table_from(arrays, "times", SpikeList)
    clocks = starts, header["has_trials"], header["shared_clock"]
    details = trial_ids, float(header.get("frame", 0)), parts
    return BinnedSpikes(raster, ids, header["settings"]["bin_size"], *clocks, listed, *details)
