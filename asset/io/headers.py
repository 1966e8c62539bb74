"""A first row of whole numbers, which may be a header although it looks like any other row."""

import numpy as np

from asset.io.clock import are_whole
from asset.io.errors import ReadError
from asset.io.options import Options
from asset.io.table import ArrayTable, Table
from asset.io.wide import is_raster, is_train

ASK_FOR_HEADER = (
    "its first row could be a header of numbers: give header=True if it is, or else header=False"
)


def refuse_hidden_header(table: Table, options: Options) -> None:
    """pandas names columns 0, 1, 2 and so on, and that row may also be a spike or a trial."""
    is_open = table.is_text and not any(table.names) and options.header is None
    if is_open and np.array_equal(table.first_row(), np.arange(len(table.names))):
        raise ReadError(ASK_FOR_HEADER)


def _are_ids(first: np.ndarray, rest: np.ndarray) -> bool | None:
    """Whether different whole numbers name the lines that follow them, or None if that is open."""
    is_count = bool((np.diff(first) == 1).all())
    if (is_count and len(first) > 2) or (len(first) > 3 and not are_whole(rest)):
        return True
    if is_raster(rest):
        return None if is_count else bool(first.max() > np.nanmax(rest))
    breaks_rise = ((rest[:, 0] < first) & (rest[:, 0] > 0)).any() and all(map(is_train, rest))
    return True if breaks_rise else None


def with_header(table: Table, options: Options, question: str | None = ASK_FOR_HEADER) -> Table:
    """A table with a column for each unit, named by its first row if that holds their ids.

    Where that is open, the error is ``question``. Without one, the row stays a row.
    """
    if any(table.names) or table.n_rows < 2 or options.header is False:
        return table
    first = table.first_row().astype(np.float64)
    is_whole = np.isfinite(first).all() and are_whole(first)
    if not options.header and not (is_whole and len(np.unique(first)) == len(first) > 1):
        return table
    rest = table.block(range(len(table.names)))[:, 1:]
    is_header = options.header or _are_ids(first, rest)
    if is_header is None and question:
        raise ReadError(question)
    if not is_header:
        return table
    rows, names = table.places()[0], [f"{number:.16g}" for number in first]
    places = rows[1:] - rows[0] - 1, np.arange(len(names))
    return ArrayTable(rest, names, table.stated, table.first_id, places)
