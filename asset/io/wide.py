"""Tables with a column for each unit: which columns those are, and those that hold spike times."""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from asset.io.clock import Clock
from asset.io.columns import find, is_time, only, trial_roles, unit_in
from asset.io.errors import ReadError
from asset.io.options import Options
from asset.io.table import Labels, Table, from_plain_trains
from asset.spikes.activity import are_counts
from asset.spikes.record import SpikeRecord

_UNIT_IN_NAME = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\s*$")


def is_raster(values: np.ndarray) -> bool:
    """Whether a matrix plainly holds events in frames, being counts and mostly 0."""
    return are_counts(values) and bool(np.count_nonzero(values > 0) <= values.size / 2)


def is_train(column: np.ndarray) -> bool:
    """Whether times rise until the padding begins."""
    times = unpadded(column)
    return bool((times[1:] > times[:-1]).all())


def unpadded(column: np.ndarray) -> np.ndarray:
    """Without the NaN, or the zeros that MATLAB fills in, after a unit's last spike."""
    filled = np.flatnonzero(~np.isnan(column) & (column != 0))
    return column[: filled[-1] + 1 if len(filled) else 0]


class Columns(NamedTuple):
    """The positions of a table's columns, by their role."""

    units: list[int]
    #: The times of frames.
    clock: int | None
    trials: tuple[int, ...]
    #: Those without a name under a header, as pandas and R save the labels of rows.
    unnamed: list[int]

    def note(self, table: Table, options: Options) -> None:
        """Say what was taken for what, unless the table is a bare matrix of units."""
        if any(table.names) or len(self.units) < len(table.names):
            rest = set(range(len(table.names))).difference(self.units, [self.clock], self.trials)
            taken = {"times": [self.clock], "trials": self.trials, "nothing": sorted(rest)}
            options.note(table.names, units=self.units, **taken)


def columns_of(table: Table, options: Options) -> Columns:
    """Every column that is not named for something else is a unit."""
    names, chosen = table.names, options.time_column
    clock = None if chosen is None else find(names, chosen, "time_column")
    trials, free = trial_roles(names, options, {clock})
    if not any(names):
        return Columns(free, clock, trials, [])
    clocks = [place for place in free if is_time(names[place])]
    if clock is None:
        clock = only(clocks, names, "times", "time_column")
    units = [place for place in free if names[place] and place not in clocks]
    return Columns(units, clock, trials, [place for place in free if not names[place]])


def numbers_among(places: np.ndarray, chosen: list[int]) -> np.ndarray:
    """These places, counted as if the others that have values were not there."""
    return places[chosen] - np.array(chosen) + np.arange(len(chosen))


def ids_of(table: Table, units: list[int]) -> list[Hashable]:
    """The names of the columns, without the unit of time, or else their numbers."""
    if not units:
        raise ReadError("it has no column for a unit")
    if not any(table.names):
        return (table.first_id + numbers_among(table.places()[1], units)).tolist()
    names = [table.names[place] for place in units]
    texts = [_UNIT_IN_NAME.sub("", name) if _unit(name) else name for name in names]
    labels = Labels.from_codes(np.arange(len(texts)), texts, lambda k: f"column {units[k]}")
    if len(labels.names) < len(texts):
        raise ReadError("two of its units have the same name")
    return [labels.names[code] for code in labels.codes]


def _unit(name: str) -> str | None:
    bracket = _UNIT_IN_NAME.search(name)
    return unit_in(bracket[0]) if bracket else None


def record_of(table: Table, options: Options) -> SpikeRecord:
    """From columns of spike times."""
    columns = columns_of(table, options)
    ids, trains = ids_of(table, columns.units), list(map(unpadded, table.block(columns.units)))
    if columns.trials or not all((np.diff(train) >= 0).all() for train in trains):
        raise ReadError(
            "its columns do not all hold rising spike times without gaps; if they are amplitudes "
            "in frames, give threshold="
        )
    units = {_unit(table.names[place]) for place in columns.units} - {None}
    if len(units) > 1:
        raise ReadError("its columns state different units of time")
    columns.note(table, options)
    stated = Clock(units.pop() if units else table.stated.unit, table.stated.rate)
    return from_plain_trains(trains, ids, options.clock, stated)
