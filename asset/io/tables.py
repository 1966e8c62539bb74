"""Which of the three layouts of spikes a table has, whatever format it came from."""

import numpy as np

from asset.io import frames, rows, wide
from asset.io.columns import is_id
from asset.io.errors import ReadError
from asset.io.headers import with_header
from asset.io.options import Options
from asset.io.table import Table
from asset.spikes.activity import are_counts
from asset.spikes.record import SpikeRecord

#: A column is judged by this many rows at the most, spread over the table.
_SAMPLE = 10_000


def _sample(table: Table, column: int) -> np.ndarray | None:
    """Some of a column's numbers, but none that could be its header. None for text."""
    cells = table.cells(column, 1 + table.n_rows // _SAMPLE)
    return cells.values[table.is_text and not any(table.names) :] if cells.texts is None else None


def _is_plainly_wide(table: Table, options: Options) -> bool:
    """Whether the columns can be nothing but units, so that the caller need not say so."""
    if "id_column" in options.given or any(map(is_id, table.names)):
        return False
    if "threshold" in options.given and len(table.names) > 2:
        return True
    columns = wide.columns_of(table, options)
    if min(len(columns.units), table.n_rows) < (2 if any(table.names) else 3):
        return False
    samples = []
    for column in columns.units:
        values = _sample(table, column)
        if values is None or not (wide.is_train(values) or are_counts(values)):
            return False
        samples.append(values)
    if wide.is_raster(np.array(samples)):
        return len(samples) >= 3
    if columns.clock is not None or columns.trials or not all(map(wide.is_train, samples)):
        return False
    is_ragged = len({len(wide.unpadded(values)) for values in samples}) > 1
    # Otherwise one of them could count the spikes, or two be a start and a stop.
    is_counter = [len(values) > 1 and (np.diff(values) == 1).all() for values in samples]
    return is_ragged or (len(samples) >= 3 and table.n_rows >= 3 and not any(is_counter))


def _holds_frames(table: Table, options: Options) -> bool:
    """Whether the units' values are their activity in frames, as opposed to their spike times."""
    if (
        "threshold" in options.given
        or (columns := wide.columns_of(table, options)).clock is not None
    ):
        return True
    # The first column may be an index, or the units' ids.
    samples = [_sample(table, column) for column in columns.units[len(columns.units) > 2 :]]
    numbers = [values for values in samples if values is not None]
    return bool(numbers) and wide.is_raster(np.array(numbers))


def record_of(table: Table, options: Options) -> SpikeRecord:
    """From a row for each spike, from a column of times for each unit, or from frames."""
    units_in = options.given.get("units_in")
    if units_in is None and not _is_plainly_wide(table, options):
        return rows.record_of(table, options)
    if _holds_frames(table, options):
        return frames.record_of(table, options)
    if options.units_in == "rows":
        raise ReadError(
            "a row of times for each unit is read only from a NumPy or MATLAB matrix: save it in "
            "columns, or give threshold= if the rows hold amplitudes in frames"
        )
    return wide.record_of(with_header(table, options) if table.is_text else table, options)
