"""MATLAB's cell arrays and struct arrays with a train in each element."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from asset.core.wording import listing
from asset.io import rows
from asset.io.clock import SAMPLES, Clock
from asset.io.columns import find, is_time, is_trial, is_unit, trial_roles, unit_in
from asset.io.errors import ReadError
from asset.io.options import Options
from asset.io.table import ArrayTable, Labels, from_plain_trains, is_vector
from asset.io.trials import with_trials
from asset.spikes.labels import curation_labels
from asset.spikes.record import SpikeRecord

# CellExplorer's UID is unique in a session, unlike the cluID beside it. FieldTrip has label.
_SESSION_ID, _OTHER_IDS = "uid", ("id", "ids", "name", "names", "label")


def _is_train(cell: Any) -> bool:
    is_numbers = isinstance(cell, np.ndarray) and cell.dtype.kind in "iuf"
    return is_numbers and (is_vector(cell) or not cell.size)


def _is_cell(array: Any) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == object and array.size > 0


def _leaves(cell: Any, path: tuple[int, ...] = ()) -> dict[tuple[int, ...], Any]:
    """What nested cells hold, by MATLAB's indices. A matrix of cells is a list of its rows."""
    if not _is_cell(cell):
        return {path: cell}
    parts = cell.flat if cell.size == max(cell.shape) else cell
    return {
        place: leaf
        for number, part in enumerate(parts, 1)
        for place, leaf in _leaves(part, (*path, number)).items()
    }


def holds_trains(array: Any, name: str) -> bool:
    """Whether this is a cell array of trains. One of single numbers is a property of each unit."""
    if not _is_cell(array):
        return False
    leaves = _leaves(array).values()
    return all(map(_is_train, leaves)) and max(leaf.size for leaf in leaves) > (not is_time(name))


def names_of_times(fields: Mapping[str, Any]) -> list[str]:
    """The fields that hold spike times by their name, or by their toolbox's documentation."""
    names = [name for name in fields if is_time(name) and holds_trains(fields[name], name)]
    for name, mark in [("times", "UID"), ("time", "trialtime")]:
        if name in names and mark in fields:
            return [name]
    return names


def unwrapped(array: Any) -> Any:
    """Cells that each hold a single value as one plain array. Anything else stays as it is."""
    if _is_cell(array) and all(getattr(cell, "size", 0) == 1 for cell in array.flat):
        return np.array([cell.item() for cell in array.flat])
    return array


def _per_cell(fields: Mapping[str, Any], n_cells: int) -> dict[str, np.ndarray]:
    """The fields with one value for each cell."""
    found = {}
    for name, array in fields.items():
        array = unwrapped(array)
        if is_vector(array) and array.size == n_cells and not is_time(name):
            found[name] = array.ravel()
    return found


def _ids(beside: ArrayTable, n_cells: int, options: Options) -> tuple[Labels, list[str]]:
    """The unit of each cell, and the fields that say so. Without any, they count from 1."""
    names = [name for name in beside.names if name not in options.ignore_columns]
    units = [name for name in names if name.lower() == _SESSION_ID] or list(filter(is_unit, names))
    if len(units) > 1 and not options.id_column:
        raise ReadError(f"the ids could be in any of {listing(units)}: choose with id_column=")
    if chosen := [find(beside.names, each, "id_column") for each in options.id_column or units]:
        return beside.joined(chosen), [beside.names[column] for column in chosen]
    for column, name in enumerate(beside.names):
        if name in names and name.lower() in _OTHER_IDS:
            is_distinct = len(np.unique(beside.columns[column])) == n_cells
            if is_distinct or any(map(is_trial, names)):
                return beside.labels(column), [name]
    return Labels.from_integers(np.arange(1, n_cells + 1)), []


def _trials_of_cells(
    beside: ArrayTable, ids: Labels, fields: list[str], options: Options
) -> Labels:
    """Where units recur among the cells, each cell must be another trial of its unit."""
    columns = trial_roles(beside.names, options, set())[0]
    if not columns or len(ids.joined(beside.joined(columns)).names) < len(ids.codes):
        raise ReadError(
            f"several of its trains have the same {listing(fields)}: give id_column= as all fields "
            "that tell units apart, trials= as the field that tells trials apart, or "
            f"ignore_columns= to number the trains; its fields are {listing(beside.names)}"
        )
    options.note(beside.names, trials=columns)
    return beside.joined(columns)


def _flat(name: str, fields: Mapping[str, Any], options: Options, stated: Clock) -> SpikeRecord:
    """A train in each cell. Cells of the same sizes beside them are further columns of a table."""
    trains = [cell.ravel() for cell in fields[name].flat]
    properties, sizes = _per_cell(fields, len(trains)), list(map(len, trains))
    beside = ArrayTable(list(properties.values()), list(properties))
    ids, id_fields = _ids(beside, len(trains), options)
    options.note([name, *id_fields], ids=range(1, 1 + len(id_fields)), times=[0])
    record = from_plain_trains(trains, [ids.names[k] for k in ids.codes], options.clock, stated)
    if len(ids.names) < len(trains):
        return _by_trial(record, ids, _trials_of_cells(beside, ids, id_fields, options), properties)
    columns = {
        key: np.concatenate([cell.ravel() for cell in array.flat])
        for key, array in fields.items()
        if key != name
        and not is_time(key)
        and _is_cell(array)
        and all(map(_is_train, array.flat))
        and [cell.size for cell in array.flat] == sizes
    }
    if columns:
        bounds = fields.get("trialtime") if any(map(is_trial, columns)) else None
        table = ArrayTable(list(columns.values()), list(columns))
        record = rows.with_columns(record, table, options, bounds)
    return replace(record, labels=curation_labels(properties, len(trains)))


def _by_trial(
    record: SpikeRecord, units: Labels, trials: Labels, properties: Mapping[str, np.ndarray]
) -> SpikeRecord:
    """From a record whose trains are each one trial of one unit."""
    firsts = np.unique(units.codes, return_index=True)[1]
    labels = curation_labels({key: v[firsts] for key, v in properties.items()}, len(firsts))
    by_unit = replace(record, ids=units.names, neurons=units.codes[record.neurons], labels=labels)
    return with_trials(by_unit, Labels(trials.codes[record.neurons], trials.names))


def _nested(name: str, fields: Mapping[str, Any], options: Options, stated: Clock) -> SpikeRecord:
    """Units by tetrode, with their indices for ids, or units by trials."""
    leaves = _leaves(fields[name])
    filled = [path for path, leaf in leaves.items() if leaf.size]
    if len({len(path) for path in filled}) > 1:
        raise ReadError(f"the trains of {name!r} lie at different depths of its cells")
    leaves = {path: leaf for path, leaf in leaves.items() if len(path) == len(filled[0])}
    paths = np.array(list(leaves))
    levels = [level for level, indices in enumerate(paths.T) if indices.max() > 1] or [0]
    paths = paths[:, levels]
    if len(levels) > 2:
        raise ReadError(
            "its cells are nested too deeply to be one recording: choose one by its index, "
            "as in variable='spikes{2}'"
        )
    trains = [leaf.ravel() for leaf in leaves.values()]
    if len(levels) == 2 and options.units_in:
        unit, trial = paths.T if options.units_in == "rows" else paths.T[::-1]
        record = from_plain_trains(trains, list(range(len(trains))), options.clock, stated)
        return _by_trial(record, Labels.from_integers(unit), Labels.from_integers(trial), {})
    if len(levels) == 2 and len(paths) == paths.max(axis=0).prod() and options.with_trials:
        raise ReadError(
            f"its {paths[-1, 0]} by {paths[-1, 1]} cells may be units by trials: give units_in= "
            "('rows' for the first index, 'columns' for the second), or trials=False if each is "
            "a unit"
        )
    ids = {
        place: "/".join(map(str, path)) if len(path) > 1 else path[0]
        for place, path in enumerate(paths.tolist())
        if len(trains[place])
    }
    trains = [trains[place] for place in ids]
    return from_plain_trains(trains, list(ids.values()), options.clock, stated)


def read(
    name: str, fields: Mapping[str, Any], options: Options, stated: Clock | None
) -> SpikeRecord:
    """The trains in the field ``name`` of a struct, with what its other fields say of them."""
    if name == "time" and "trialtime" in fields:  # FieldTrip's
        stated = Clock("s")
    elif name == "timestamp" and "label" in fields:
        stated = Clock(SAMPLES, is_convention=True)
    elif stated is None or name != "times":
        stated = Clock(unit_in(name) if is_time(name) else None)
    array = fields[name]
    is_flat = array.size == max(array.shape) and not any(map(_is_cell, array.flat))
    return (_flat if is_flat else _nested)(name, fields, options, stated)
