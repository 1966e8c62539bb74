"""Find the table in a text file: its separator, its header, and what the lines above it state."""

import bisect
import csv
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from asset.io import spelling
from asset.io.clock import UNIT_NAMES, Clock
from asset.io.columns import is_id, is_time, unit_in, words
from asset.io.errors import ReadError
from asset.io.options import Options
from asset.spikes.units import positive_hertz

#: Whether a name is that of a column which, beside one of times, the table is read for.
KeyTest = Callable[[str], object]
#: The table must begin within this many lines.
HEAD_LINES = 1000
WHITESPACE = " "
#: A comment mark counts only before a space, since ``#3`` may be an id and ``#N/A`` a lost time.
COMMENT = re.compile(r"[ \t]*(?:(?:#+|%+|//)(?:[ \t].*|[^\s,;|]*)|```.*)")
_ROW_OF_NUMBERS = re.compile(r"\d[\d\s.,;|]*")
_ANY_VALUE = re.compile(r"\d|\b(?:true|false)\b", re.IGNORECASE)
_TWO_CELLS = re.compile(r"\w[\"']*[\s,;|]+[\"'+\-.]*\w")
_UNIT = "|".join(sorted(UNIT_NAMES, key=len, reverse=True))
# A statement must begin its clause or name the spikes: "reaction time in ms" is not about them.
_SUBJECT = r"(?:(?:^|[,;:|(\t.])[^\w\n]*(?:all |the )?|\bspikes?[ _]?)"
_STATED_UNIT = re.compile(
    rf"{_SUBJECT}(?:time[ _]?units?[^\w\n]+|(?:times?|timestamps?) (?:are |is )?in )({_UNIT})\b"
    r"(?! *[*/x\N{MULTIPLICATION SIGN}] *\d)",
    re.I | re.M,
)
_STATED_RATE = re.compile(
    rf"{_SUBJECT}(?:sampl(?:e|ing)[ _]?(?:rate|frequency)|fs)"
    r"[\s\"',;:=]+(\d+(?:\.\d+)?) ?(k?)Hz\b",
    re.I | re.M,
)


@dataclass(frozen=True)
class Layout:
    """Where a text file's table lies."""

    separator: str
    #: Lines before the first row, which may be one without values.
    skipped: int
    #: One for each field of the widest row, empty if unnamed.
    names: list[str]
    #: As written, to recognise its repeats in files that were joined; not if a row could equal it.
    header: str | None
    stated: Clock
    #: The first rows of data, as cells.
    sample: list[list[str]]


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without empty ones at its end."""
    if separator == WHITESPACE:
        line = line.replace("\t", " ").strip()
    cells = [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_value(cell: str) -> bool:
    return spelling.is_number(cell) or cell.lower() in spelling.TRUTH


def _is_data(cells: list[str]) -> bool:
    return sum(map(bool, cells)) >= 2 and any(map(_is_value, cells))


def _header_cells(line: str, separator: str) -> list[str]:
    """Headers are often commented out, and then not always separated as the rows are."""
    line = re.sub(r"^\s*(#+|%+|//) *", "", line)
    for mark in (separator, "\t", ";", ","):
        if mark != WHITESPACE and len(cells := split(line, mark)) > 1:
            return cells
    return split(re.sub(r"\s+(?=[(\[])", "", line), WHITESPACE)


def _separator(lines: list[str]) -> str:
    for line in itertools.takewhile(lambda line: not _ROW_OF_NUMBERS.fullmatch(line), lines):
        for mark in "\t;|,":
            cells = [] if COMMENT.fullmatch(line) else split(line, mark)
            if any(map(is_time, cells)) and any(map(is_id, cells)) and line[0] != "#":
                return mark
    rows = [line for line in lines if _ANY_VALUE.search(line) and not COMMENT.fullmatch(line)]
    # Below the end of all columns but the longest, rows have a single cell.
    rows = list(itertools.islice(filter(_TWO_CELLS.search, reversed(rows)), 50)) or rows[-50:]
    counts = {mark: sum(_is_data(split(row, mark)) for row in rows) for mark in "\t;|, "}
    for mark in "\t;|":  # "0,5;;" has one cell, if other rows show the semicolon at work
        if counts[mark] and all(mark in row for row in rows):
            return mark
    usable = [mark for mark, count in counts.items() if count == max(counts.values())]
    if usable[-2:] != [",", WHITESPACE] or len(usable) > 2:
        return usable[0]

    # Commas and spaces also occur inside cells, as in "unit 1,0.5" and "1 0,5".
    def fit(mark: str) -> float:
        cells = [split(line, mark) for line in lines if line.strip()]
        shares = [sum(map(spelling.is_number, row)) / len(row) for row in cells if _is_data(row)]
        return sum(shares) + any(len(row) > 1 and any(map(is_time, row)) for row in cells)

    return max(usable, key=fit)


def _is_units_row(cells: list[str]) -> bool:
    found = [word for cell in cells for word in words(cell)]
    return any(word in UNIT_NAMES for word in found) and all(
        word in UNIT_NAMES or word in ("mv", "uv", "hz", "au", "none") for word in found
    )


def _named_header(
    lines: list[str], rows: list[list[str]], separator: str, asked: list[str], is_key: KeyTest
) -> int | None:
    """The line that names the columns, where its names are known ones."""
    data = [number for number, cells in enumerate(rows) if _is_data(cells)]
    best, best_score = None, 0
    for number in sorted(set(range(len(lines))).difference(data)):
        line = lines[number]
        cells = _header_cells(line, separator)
        if len(cells) < 2 or any(map(spelling.is_number, cells)) or _is_units_row(cells):
            continue
        following = bisect.bisect(data, number)
        width = len(rows[data[following]] if following < len(data) else cells)
        is_prose = separator not in line or separator == WHITESPACE or COMMENT.fullmatch(line)
        if (is_prose and len(cells) != width) or words(cells[0]) == ["time", "unit"]:
            continue
        score = any(map(is_time, cells)) + any(map(is_key, cells))
        score += 2 * any(words(cell) == words(name) for cell in cells for name in asked)
        if score > best_score:
            best, best_score = number, score
    return best


def _fits_above(line: str, row: str, separator: str) -> bool:
    """Whether a line of unknown names has one for each field, some of which may be empty."""
    names, cells = split(line, separator), split(row, separator)
    if separator == WHITESPACE:
        return len(names) == len(cells) > 2  # two words are as likely a title
    is_as_wide = line.count(separator) == row.count(separator)
    return len(names) == len(cells) or (len(names) > len(cells) and is_as_wide)


def _heads_its_columns(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row with numbers is plainly a header, as ``time,3,7`` and pandas' ``,0,1`` are."""
    if all(map(spelling.is_number, cells)):
        return False
    numbers = [spelling.parse(c, spelling.decimal_mark([c]) or ".") for c in cells]
    found = [number for number in numbers if number is not None]
    steps = {second - first for first, second in itertools.pairwise(found)}
    if not steps or not below or len(set(found)) < len(found):
        return False
    if min(steps) < 0 and not all(map(float.is_integer, found)):
        return False
    for place, cell in enumerate(cells):
        if numbers[place] is not None or (cell in spelling.NO_VALUE and (cell or place)):
            continue
        column = [row[place] for row in below if place < len(row) and row[place]]
        if not cell:  # an index has a label of its own for each row
            return len(set(column)) == len(below)
        is_count = len(found) > 2 and steps == {1}
        if is_count or is_id(cell) or all(map(spelling.is_number, column or [""])):
            return True
    return False


def _stated(preamble: list[str]) -> Clock:
    text = "\n".join(preamble)
    units = {UNIT_NAMES[word.lower()] for word in _STATED_UNIT.findall(text)}
    # "30.000 Hz" is thirty to some and thirty thousand to others.
    rates = {
        positive_hertz(float(number) * (1000 if kilo else 1), "the sampling rate")
        for number, kilo in _STATED_RATE.findall(text)
        if spelling.parse(number, ",") in (None, float(number))
    }
    return Clock(units.pop() if len(units) == 1 else None, rates.pop() if len(rates) == 1 else None)


def _unknown_header(
    lines: list[str], rows: list[list[str]], first: int, separator: str
) -> tuple[int | None, int]:
    """The line of unknown names above the first full row, if any, and the first row of all."""
    full = lines[first]
    # A lone number is a damaged spike or the index of an empty frame, not a title.
    while (
        first
        and rows[first - 1]
        and all(spelling.is_number(c) or c in spelling.NO_VALUE for c in rows[first - 1])
    ):
        first -= 1
    above = [n for n in range(first) if any(map(words, rows[n])) and not _is_units_row(rows[n])]
    fits = above and _fits_above(lines[above[-1]], full, separator)
    return above[-1] if fits and not any(map(spelling.is_number, rows[above[-1]])) else None, first


def find_layout(lines: list[str], options: Options, is_key: KeyTest) -> Layout:
    """From a file's first lines."""
    separator = _separator(lines)
    rows = [[] if COMMENT.fullmatch(line) else split(line, separator) for line in lines]
    header = _named_header(lines, rows, separator, options.column_names(), is_key)
    start = 0 if header is None else header + 1
    # Below a header, only a row of units is no spike: any other is one, if perhaps damaged.
    begins = _is_data if header is None else lambda cells: cells and not _is_units_row(cells)
    first = next((n for n in range(start, len(rows)) if begins(rows[n])), None)
    if first is None:
        raise ReadError("it holds no table with rows of numbers")
    if header is None:
        header, first = _unknown_header(lines, rows, first, separator)
    below, is_header = [cells for cells in rows[first + 1 :] if cells], options.header
    if header is None and is_header is None:
        is_header = _heads_its_columns(rows[first], below)
    if header is None and is_header and below:
        header, first = first, first + 1
    # Rows without values may be frames, which keep their place in time.
    while first and not rows[first - 1] and not COMMENT.fullmatch(lines[first - 1]):
        first -= 1
    names = [] if header is None else _header_cells(lines[header], separator)
    if header is not None:
        for cells in rows[header + 1 : first]:
            for place, cell in enumerate(cells[: len(names)]):
                if unit_in(cell) not in (None, unit_in(names[place])) and not is_id(names[place]):
                    names[place] += f" ({cell})"
    sample = [cells for cells in rows[first:] if cells]
    return Layout(
        separator,
        first,
        names + [""] * (max(map(len, sample)) - len(names)),
        None if header is None or all(map(spelling.is_number, names)) else lines[header],
        _stated([line for n, line in enumerate(lines[:first]) if n != header]),
        sample,
    )
