"""From a saved file to a result."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from asset.matches.table import MatchTable
from asset.model.table import MotifTable
from asset.results import archive
from asset.results.archive import table_from
from asset.results.history import History
from asset.results.matches import Matches
from asset.results.migration import from_version_1, from_version_2
from asset.results.result import ARRAY_TABLES, Result
from asset.results.saved_spikes import saved_raster, saved_spikes
from asset.results.surrogates import SurrogateNull, SurrogateResult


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
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in header["settings"].items()
        }
        raster = saved_raster(header, arrays)
        if header["version"] == 1:
            arrays = from_version_1(arrays, raster, settings["bin_size"])
        spikes = saved_spikes(header, arrays, raster)
        common = spikes, settings, header["seed"], header["versions"]
        matched = header.get("kind") == Matches.KIND
        if header["version"] <= 2:
            arrays = from_version_2(arrays, spikes, settings, matched)
        tables = {name: table_from(arrays, name, kind) for name, kind in ARRAY_TABLES.items()}
        _check_fit(tables["motif_table"])
        history = History.from_header(header.get("history", {}))
        if "null/motif_scores" in arrays:
            tables["null"] = table_from(arrays, "null", SurrogateNull)
            return SurrogateResult(*common, **tables, history=history)
        if not matched:
            return Result(*common, **tables, history=history)
        return Matches(
            *common,
            **tables,
            history=history,
            match_table=table_from(arrays, "match_table", MatchTable),
            missing=[list(map(archive.decode_id, each)) for each in header["missing"]],
            event_bounds=arrays["events/bounds"],
        )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged asset result ({error!r})") from None
