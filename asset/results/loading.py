"""From a saved file to a result."""

import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.raster import Raster
from asset.matches.table import MatchTable
from asset.model.table import MotifTable
from asset.results import archive
from asset.results.history import History
from asset.results.matches import Matches
from asset.results.migration import from_version_1, from_version_2
from asset.results.result import ARRAY_TABLES, Result
from asset.results.surrogates import SurrogateNull, SurrogateResult
from asset.spikes.binning import BinnedSpikes
from asset.spikes.listing import SpikeList


def _table(arrays: dict[str, np.ndarray], name: str, kind: Any) -> Any:
    return kind(*(arrays[f"{name}/{column.name}"] for column in fields(kind)))


def _check_fit(table: MotifTable) -> None:
    n_members, n_rates = np.diff(table.member_indptr), np.diff(table.field_indptr)
    if table.field_indptr[-1] != len(table.fields) or (n_rates % n_members.clip(1)).any():
        raise ValueError("its fields do not fit their members")
    n_knots = np.diff(table.knot_indptr)
    sizes = {table.knot_indptr[-1], len(table.knot_times), len(table.knot_positions)}
    if len(n_knots) != len(table.onsets) or (n_knots < 2).any() or len(sizes) > 1:
        raise ValueError("its knots do not fit their occurrences")


def load(path: str | os.PathLike[str]) -> Result:
    """Read a file written by :meth:`Result.save`. Nothing in it is ever run as code.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, of another kind, or of a newer format version.
    """
    header, arrays = archive.read(Path(path).expanduser())
    try:
        ids = [archive.decode_id(value) for value in header["ids"]]
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in header["settings"].items()
        }
        indptr, neurons, edges, starts = (
            arrays[f"spikes/{name}"]
            for name in ("indptr", "neurons", "trial_edges", "trial_starts")
        )
        # Rebuilt, not trusted: compiled code follows these indices without checking them.
        bins = Raster(indptr, neurons, len(ids), edges).bins()
        if len(bins) != len(neurons) or edges[-1] != len(indptr) - 1:
            raise ValueError("its spikes do not fit their bins")
        raster = Raster.from_spikes(neurons, bins, len(ids), edges)
        if header["version"] == 1:
            arrays = from_version_1(arrays, raster, settings["bin_size"])
        listed = _table(arrays, "times", SpikeList)
        clocks = starts, header["has_trials"], header["shared_clock"]
        trial_ids = list(map(archive.decode_id, header.get("trial_ids") or ())) or None
        if trial_ids and len(trial_ids) != len(starts):
            raise ValueError("its trial_ids do not fit its trials")
        if (parts := header.get("trial_parts")) and (min(parts) < 0 or sum(parts) != len(starts)):
            raise ValueError("its trial_parts do not fit its trials")
        details = trial_ids, float(header.get("frame", 0)), parts
        spikes = BinnedSpikes(raster, ids, settings["bin_size"], *clocks, listed, *details)
        common = spikes, settings, header["seed"], header["versions"]
        matched = header.get("kind") == Matches.KIND
        if header["version"] <= 2:
            arrays = from_version_2(arrays, spikes, settings, matched)
        tables = {name: _table(arrays, name, kind) for name, kind in ARRAY_TABLES.items()}
        _check_fit(tables["motif_table"])
        history = History.from_header(header.get("history", {}))
        if "null/motif_scores" in arrays:
            tables["null"] = _table(arrays, "null", SurrogateNull)
            return SurrogateResult(*common, **tables, history=history)
        if not matched:
            return Result(*common, **tables, history=history)
        return Matches(
            *common,
            **tables,
            history=history,
            match_table=_table(arrays, "match_table", MatchTable),
            missing=[list(map(archive.decode_id, each)) for each in header["missing"]],
            event_bounds=arrays["events/bounds"],
        )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged asset result ({error!r})") from None
