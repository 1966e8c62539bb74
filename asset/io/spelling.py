"""Numbers as people write them: with a decimal point or comma, and with thousands marks."""

import re
from collections.abc import Iterable

_SPACES = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
#: How programs write that a cell has no value.
NO_VALUE = ("", "nan", "-nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A")
TRUTH = {"true": 1.0, "false": 0.0}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"\s*[+\-\N{{MINUS SIGN}}]?(?:{digits})(?:[eE][+-]?\d+)?\s*")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {
    decimal: str.maketrans({decimal: ".", "\N{MINUS SIGN}": "-"} | dict.fromkeys(other + _SPACES))
    for decimal, other in [(".", ","), (",", ".")]
}


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(pattern.fullmatch(cell) for pattern in _PATTERNS.values())


def parse(cell: str, decimal: str) -> float | None:
    """The cell's value, or None if it is no number with this decimal mark."""
    return float(cell.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(cell) else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that can be read in only one way."""
    for cell in cells:
        marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None
