"""The arrays of result files of each older format version, as the next version has them."""

from typing import Any

import numpy as np

from asset.core.ranges import expand, offsets, owners
from asset.core.raster import Raster
from asset.model.rigid_table import completed_as_rigid
from asset.model.table import GroupTable, MotifTable
from asset.results.archive import table_arrays
from asset.significance.null import Null
from asset.spikes.binning import BinnedSpikes


def from_version_1(
    arrays: dict[str, np.ndarray], raster: Raster, bin_size: float
) -> dict[str, np.ndarray]:
    """Version 1 kept bins alone, so each spike gets the start of its bin as its time."""
    edges, bins = raster.trial_edges, raster.bins()

    def locate(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        trials = edges[:-1].searchsorted(places, "right") - 1
        return trials, arrays["spikes/trial_starts"][trials] + (places - edges[trials]) * bin_size

    members, neurons, delays, occurrences, onsets = (
        arrays[f"motif_table/{name}"]
        for name in ("member_indptr", "neurons", "delays", "onset_indptr", "onsets")
    )
    trials, times = locate(onsets)
    # An occurrence's spikes were those within a bin of their delays.
    motifs = owners(occurrences)
    which, member = expand(members[motifs], members[motifs + 1])
    due, trial = onsets[which] + delays[member], trials[which]
    low, high = np.maximum(due - 1, edges[trial]), np.minimum(due + 2, edges[trial + 1])
    pair, spikes = expand(raster.indptr[np.minimum(low, high)], raster.indptr[high])
    is_own = raster.neurons[spikes] == neurons[member[pair]]
    owner, spikes = which[pair[is_own]], spikes[is_own]
    return (
        table_arrays("null", Null())
        | arrays
        | {
            "times/indptr": raster.indptr[edges],
            "times/times": locate(bins)[1],
            "times/neurons": raster.neurons,
            "motif_table/durations": (delays[members[1:] - 1] + 1) * bin_size,
            "motif_table/jitters": np.full(len(members) - 1, np.nan),
            "motif_table/delays": delays * bin_size,
            "motif_table/trials": trials,
            "motif_table/onsets": times,
            "motif_table/speeds": np.ones(len(onsets)),
            "motif_table/occurrence_scores": np.full(len(onsets), np.nan),
            "motif_table/spike_indptr": offsets(np.bincount(owner, minlength=len(onsets))),
            "motif_table/spikes": spikes[np.lexsort((spikes, owner))],
        }
    )


def from_version_2(
    arrays: dict[str, np.ndarray], spikes: BinnedSpikes, settings: dict[str, Any], matched: bool
) -> dict[str, np.ndarray]:
    """Version 2 had rigid motifs, and kept neither groups nor the templates that it tested."""
    names = [name for name in vars(MotifTable()) if f"motif_table/{name}" in arrays]
    table = MotifTable(**{name: arrays[f"motif_table/{name}"] for name in names})
    if len(table.scores):
        clocks = spikes.end_to_end(), spikes.trial_starts, spikes.bin_size
        table = completed_as_rigid(table, *clocks)
    alpha = settings["alpha"]
    if matched or alpha is None or "durations" in settings:
        # Only where surrogates were counted is this no copy of the scores of the SSEs.
        arrays = {name: array for name, array in arrays.items() if name != "null/motif_scores"}
    if matched:
        speeds, durations = (
            arrays["match_table/speeds"],
            table.durations[arrays["match_table/motifs"]],
        )
        firsts = np.where(np.isnan(speeds), np.nan, durations * (speeds < 0))
        spans = {
            "span_firsts": firsts,
            "span_lasts": durations - firsts,
            "log_odds": speeds * np.nan,
        }
        arrays = arrays | {f"match_table/{name}": column for name, column in spans.items()}
    motifs, is_significant = arrays["null/motifs"], arrays["null/pvalues"] <= (alpha or 0)
    pvalues = np.empty(0) if matched else table.pvalues
    return (
        table_arrays("null", Null())
        | arrays
        | table_arrays("motif_table", table)
        | table_arrays("group_table", GroupTable())
        | {
            "null/fates": np.select([motifs >= 0, is_significant], ["motif", "dropped"], ""),
            "null/groups": np.full(len(motifs), -1),
            "null/template_indptr": np.zeros(len(motifs) + 1, np.int64),
            "null/order_pvalues": pvalues,
            "null/step_pvalues": np.full(len(pvalues), np.nan),
        }
    )
