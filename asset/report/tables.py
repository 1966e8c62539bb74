"""CSV tables in which no name can become a formula."""

import csv
import io
import math
import re
from collections.abc import Sized
from pathlib import Path
from typing import IO, Any

import numpy as np

from asset.results import Result

_MOST_ROWS = 30_000
# Spreadsheets in many countries split at semicolons, so a cell can also start after one.
_FORMULA_START = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@])""")


def cell(value: Any) -> Any:
    """A value for a CSV file. Text that a spreadsheet would run gets a leading apostrophe."""
    if isinstance(value, float):
        # Thirteen digits hide rounding errors, but a Unix clock needs more for its microseconds.
        return "" if math.isnan(value) else f"{value:.{13 if abs(value) < 1e7 else 16}g}"
    if isinstance(value, int):
        return value
    text = " | ".join(map(str, value)) if isinstance(value, list) else str(value)
    return _FORMULA_START.sub(r"\1'", text)


def _write(columns: dict[str, np.ndarray], file: IO[bytes]) -> None:
    """With a byte order mark, without which Excel garbles names that are not ASCII."""
    text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
    writer = csv.writer(text)
    writer.writerow(columns)
    cells = (c.tolist() if c.dtype.kind == "i" else map(cell, c.tolist()) for c in columns.values())
    writer.writerows(zip(*cells, strict=True))
    text.detach()


def write_csv(columns: dict[str, np.ndarray], path: Path) -> None:
    with path.open("wb") as file:
        _write(columns, file)


def short_tables(result: Result) -> dict[str, bytes]:
    """The content of those files that are short enough for a page to carry."""
    table, contents = result.motif_table, {}
    long: dict[str, Sized] = {
        "motif_spikes": table.spikes,
        "occurrences": table.onsets,
        "sses": result.sses,
    }
    for name in result.TABLES:
        if len(long.get(name, ())) <= _MOST_ROWS:
            _write(result.columns(name), file := io.BytesIO())
            contents[f"{name}.csv"] = file.getvalue()
    return contents
