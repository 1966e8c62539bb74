"""Which of the three layouts of spikes a table has, whatever format it came from."""

from typing import Literal

import numpy as np

from asset.io import frames, rows, wide
from asset.io.columns import is_id
from asset.io.errors import ReadError
from asset.io.headers import with_header
from asset.io.options import Options
from asset.io.table import Table
from asset.spikes.activity import are_counts
from asset.spikes.record import SpikeRecord

_Layout = Literal["spikes", "trains", "frames"]
#: A column is judged by this many rows at the most, spread over the table.
_SAMPLE = 10_000


def _sample(table: Table, column: int) -> np.ndarray | None:
    """Some of a column's numbers, but none that could be its header. None for text."""
    cells = table.cells(column, 1 + table.n_rows // _SAMPLE)
    return cells.values[table.is_text and not any(table.names) :] if cells.texts is None else None


def _plain_layout(table: Table, options: Options) -> _Layout:
    """A row for each spike, unless the columns can be nothing but units."""
    if "id_column" in options.given or any(map(is_id, table.names)):
        return "spikes"
    if "threshold" in options.given and len(table.names) > 2:
        return "frames"
    columns = wide.columns_of(table, options)
    if min(len(columns.units), table.n_rows) < (2 if any(table.names) else 3):
        return "spikes"
    samples = []
    for column in columns.units:
        values = _sample(table, column)
        if values is None or not (wide.is_train(values) or are_counts(values)):
            return "spikes"
        samples.append(values)
    if wide.is_raster(np.array(samples)):
        return "frames" if len(samples) >= 3 else "spikes"
    if columns.clock is not None or columns.trials or not all(map(wide.is_train, samples)):
        return "spikes"
    is_ragged = len({len(wide.unpadded(values)) for values in samples}) > 1
    # Otherwise one of them could count the spikes, or two be a start and a stop.
    is_counter = [len(values) > 1 and (np.diff(values) == 1).all() for values in samples]
    are_trains = is_ragged or (len(samples) >= 3 and table.n_rows >= 3 and not any(is_counter))
    return "trains" if are_trains else "spikes"


def _layout_of_units(table: Table, options: Options) -> _Layout:
    """Where the caller says that the columns or the rows are units."""
    if "threshold" in options.given:
        return "frames"
    columns = wide.columns_of(table, options)
    # The first column may be an index, or the units' ids.
    samples = [_sample(table, column) for column in columns.units[len(columns.units) > 2 :]]
    numbers = [values for values in samples if values is not None]
    is_raster = bool(numbers) and wide.is_raster(np.array(numbers))
    return "frames" if is_raster or columns.clock is not None else "trains"


def record_of(table: Table, options: Options) -> SpikeRecord:
    """From a row for each spike, from a column of times for each unit, or from frames."""
    layout = (_layout_of_units if "units_in" in options.given else _plain_layout)(table, options)
    if layout == "spikes":
        return rows.record_of(table, options)
    if layout == "frames":
        return frames.record_of(table, options)
    if options.units_in == "rows":
        raise ReadError(
            "a row of times for each unit is read only from a NumPy or MATLAB matrix: save it in "
            "columns, or give threshold= if the rows hold amplitudes in frames"
        )
    return wide.record_of(with_header(table, options) if table.is_text else table, options)
