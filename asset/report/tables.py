"""CSV tables in which no name can become a formula."""

import csv
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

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


def write_csv(columns: dict[str, np.ndarray], path: Path) -> None:
    """With a byte order mark, without which Excel garbles names that are not ASCII."""
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*(map(cell, c.tolist()) for c in columns.values()), strict=True))
