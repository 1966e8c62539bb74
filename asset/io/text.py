"""CSV, TSV and other text tables."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.io import spelling
from asset.io.contents import Contents
from asset.io.errors import ReadError, one_line
from asset.io.layout import COMMENT, HEAD_LINES, WHITESPACE, Layout, find_layout
from asset.io.options import Options
from asset.io.table import Labels, contents_of, whole

_NOT_TEXT = "it is not {} text: if it is text at all, give encoding= (such as utf-16 or cp1252)"


def read_text(path: Path, encoding: str | None) -> str:
    """The file's text, with every kind of line end as a newline."""
    try:
        text = path.read_text(encoding or "utf-8-sig")
    except UnicodeError:
        raise ReadError(_NOT_TEXT.format(encoding or "UTF-8")) from None
    except LookupError:
        raise ReadError(f"encoding={encoding!r} is not a known encoding") from None
    if "\0" in text:
        raise ReadError(_NOT_TEXT.format(encoding or "UTF-8"))
    if not text or text.isspace():
        raise ReadError("it is empty")
    return text


class TextTable:
    """A :class:`asset.io.table.Table` parsed by pandas, once the layout is known."""

    def __init__(self, text: str, options: Options) -> None:
        self._pandas = require("pandas", "io", "Reading text")
        head = text.split("\n", HEAD_LINES)[:HEAD_LINES]
        try:
            self._layout: Layout = find_layout(head, options.columns.named())
        except csv.Error as error:
            raise ReadError(f"it is not a table of spikes ({error})") from None
        self._body = self._without_comments(text.split("\n", self._layout.skipped)[-1]).encode()
        self._decimal = options.decimal
        # Columns of measurements are parsed as numbers at once, the others as text.
        self._marks = {
            field: mark
            for field in range(len(self._layout.names))
            if (mark := self._mark_if_measured(field))
        }
        self._frame = self._parse()
        filled = {field: self._filled(field) for field in self._frame}
        self._rows = np.flatnonzero(np.any(list(filled.values()), axis=0))
        self._fields = self._fields_in_use(filled)
        self.names = [self._layout.names[field] for field in self._fields]
        self.stated = self._layout.stated

    def _without_comments(self, body: str) -> str:
        """Lines are emptied, not removed, so that messages give the right line."""
        if self._layout.header and self._layout.header + "\n" in body:
            body = re.sub(f"(?m)^{re.escape(self._layout.header)}$", "", body)
        if any(mark in body for mark in ("#", "%", "//", "```")):
            body = COMMENT.sub("", body)
        return body

    def _sample(self, field: int) -> list[str]:
        return [row[field] for row in self._layout.sample if field < len(row) and row[field]]

    def _mark_if_measured(self, field: int) -> str | None:
        cells = self._sample(field)
        if len(set(cells)) < HEAD_LINES // 2 or not all(map(spelling.is_number, cells)):
            return None
        is_whole = all(cell.isdigit() for cell in cells)
        return self._decimal or spelling.decimal_mark(cells) or ("whole" if is_whole else None)

    def _parse(self, as_text: int | None = None) -> Any:
        separator = self._layout.separator
        fields = range(len(self._layout.names) + 1)  # one spare, for a separator that ends rows
        decimal = "," if "," in self._marks.values() and separator != "," else "."
        texts = [field for field in fields[:-1] if field not in self._marks or field == as_text]
        # Before 3.1, pandas' default parser could miss the nearest float.
        version = tuple(map(int, self._pandas.__version__.split(".")[:2]))
        exact = {"float_precision": "round_trip"} if version < (3, 1) else {}
        try:
            # pandas would cut a first row that is too wide without an error, so that is empty.
            frame = self._pandas.read_csv(
                io.BytesIO(b"\n" + self._body),
                sep=r"\s+" if separator == WHITESPACE else separator,
                names=fields,
                index_col=False,
                dtype=dict.fromkeys(texts, object) | {fields[-1]: "category"},
                decimal=decimal,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                **exact,
            )
        except self._pandas.errors.ParserError as error:
            raise ReadError(self._explain(one_line(error))) from None
        self._parsed_with = decimal
        # Not left to read_csv, which would take "1.10" and "1.1" for one category.
        return frame.astype(dict.fromkeys(texts, "category"))

    def _explain(self, complaint: str) -> str:
        if match := re.search(r"in line (\d+), saw", complaint):
            return (
                f"line {int(match[1]) - 1 + self._layout.skipped} has more fields than the others"
            )
        return f"it is cut short or has an unclosed quotation mark ({complaint})"

    def _filled(self, field: int) -> np.ndarray:
        column = self._frame[field]
        if column.dtype != "category":
            return column.notna().to_numpy()
        has_text = [bool(str(cell).strip()) for cell in column.cat.categories]
        return np.array([*has_text, False])[column.cat.codes.to_numpy()]

    def _fields_in_use(self, filled: dict[int, np.ndarray]) -> list[int]:
        names = self._layout.names
        width = max((place + 1 for place, name in enumerate(names) if name), default=len(names))
        for field in range(width, len(filled)):
            if filled[field].any():
                line = int(np.argmax(filled[field])) + self._layout.skipped
                raise ReadError(
                    f"line {line} has more fields than the {'header' if any(names) else 'others'}; "
                    "a name or number that contains the separator must be in quotes"
                )
        return [field for field in range(width) if names[field] or filled[field].any()]

    def _line(self, row: int) -> str:
        return f"line {self._rows[row] + self._layout.skipped}"

    def _cells(self, field: int) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells of a column, as they are written."""
        if self._frame[field].dtype != "category":
            self._frame = self._parse(as_text=field)
        column = self._frame[field].cat
        codes, cells = column.codes.to_numpy()[self._rows], [*map(str, column.categories), ""]
        used = np.zeros(len(cells), bool)
        used[codes] = True
        return (np.cumsum(used) - 1)[codes], [cells[code] for code in np.flatnonzero(used)]

    def could_be_ids(self, column: int) -> bool:
        field = self._fields[column]
        numbers = [cell for cell in self._sample(field) if spelling.is_number(cell)]
        if any(whole(cell) is None for cell in numbers):
            return False
        cells = [cell.strip() for cell in self._cells(field)[1]]
        return all(whole(cell) is not None for cell in cells if spelling.is_number(cell))

    def labels(self, column: int) -> Labels:
        codes, cells = self._cells(self._fields[column])
        labels = Labels.from_codes(codes, cells, self._line)
        is_number = np.array([spelling.is_number(cell) for cell in cells])
        if not any(self.names) and is_number.any() and not is_number.all():
            # Without a header, a note such as "Session,3" looks like a spike.
            row = int(np.argmin(is_number[codes]))
            raise ReadError(
                f"{self._line(row)} has {cells[codes[row]]!r} among ids that are numbers: "
                "put '# ' before a line that is no spike, or give the table a header"
            )
        return labels

    def numbers(self, column: int) -> np.ndarray:
        field = self._fields[column]
        parsed, mark = self._frame[field], self._marks.get(field)
        if parsed.dtype.kind in "iuf":
            values = parsed.to_numpy()[self._rows]
            is_whole = mark == "whole" and self._layout.separator != ";"
            if (mark == self._parsed_with or is_whole) and np.isfinite(values).all():
                return values
        codes, cells = self._cells(field)
        mark = self._decimal or spelling.decimal_mark(cells) or self._usual_mark(codes, cells)
        values = np.array([spelling.parse(cell, mark) for cell in cells], np.float64)[codes]
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            cell = cells[codes[row]].strip()
            cause = f"{cell[:40]!r} for a time" if cell else "no time"
            if spelling.is_number(cell) and spelling.parse(cell, mark) is None:
                cause += f", but the decimal mark is {mark!r}"
            raise ReadError(f"{self._line(row)} has {cause}")
        return values

    def _usual_mark(self, codes: np.ndarray, cells: list[str]) -> str:
        """Where no cell settles it, a point is decimal, unless semicolons hint at Europe."""
        doubtful = ",." if self._layout.separator == ";" else ","
        for code, cell in enumerate(cells):
            if spelling.is_number(cell) and any(mark in cell for mark in doubtful):
                raise ReadError(
                    f"{cell.strip()!r} in {self._line(int(np.argmax(codes == code)))} could have "
                    "a decimal mark or a thousands mark: give decimal= ('.' or ',')"
                )
        return "."


def read(path: Path, options: Options) -> Contents:
    """A table with a row for each spike."""
    return contents_of(TextTable(read_text(path, options.encoding), options), options)
