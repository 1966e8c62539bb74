"""The columns of a text table."""

import csv
import functools
import io
import itertools
import re
import warnings
from typing import Any

import numpy as np

from asset.core.extras import require
from asset.io import spelling
from asset.io.columns import is_id
from asset.io.errors import ReadError, one_line
from asset.io.layout import COMMENT, HEAD_LINES, WHITESPACE, KeyTest, Layout, find_layout
from asset.io.options import Options
from asset.io.table import MISSING, Cells, Labels, Table, as_integers, whole

_BARE = re.compile(r"\s*[+-]?\d+\s*")
_PADDED = spelling.TRUTH | dict.fromkeys(map(str.lower, spelling.NO_VALUE), np.nan)


def _body(text: str, layout: Layout) -> bytes:
    """An empty line, then the rows. pandas would cut a first row that is too wide, unasked."""
    body = "\n" + text.split("\n", layout.skipped)[-1]
    # Lines are emptied, not removed, so that messages give the right line.
    if layout.header and layout.header + "\n" in body:
        body = re.sub(f"(?m)\n{re.escape(layout.header)}$", "\n", body)
    if any(mark in body for mark in "#%/`"):
        body = re.sub(f"(?m)\n{COMMENT.pattern}$", "\n", body)
    return body.encode()


def _no_time(cell: str) -> str:
    return f"{cell.strip()[:40]!r} for a time" if cell.strip() else "no time"


class TextTable(Table):
    """A table parsed by pandas, once the layout is known.

    Columns that begin with numbers are parsed as numbers. One is parsed again, as text, only if
    its spelling turns out to matter.
    """

    is_text = True

    def __init__(self, text: str, options: Options, is_key: KeyTest = is_id) -> None:
        self._pandas = require("pandas", "io", "Reading text")
        head = [line[0] for line in itertools.islice(re.finditer("(?m)^.*", text), HEAD_LINES)]
        try:
            self._layout: Layout = find_layout(head, options, is_key)
        except csv.Error as error:
            raise ReadError(f"it is not a table ({error})") from None
        self._body = _body(text, self._layout)
        self._decimal = options.decimal
        fields = range(len(self._layout.names) + 1)  # one spare, for a separator that ends rows
        #: The decimal mark of each column of numbers, or None where its first rows leave it open.
        self._marks = {
            field: self._decimal or spelling.decimal_mark(cells)
            for field in fields
            if (cells := self._sample(field)) and all(map(spelling.is_number, cells))
        }
        has_commas = "," in self._marks.values() and self._layout.separator != ","
        self._parsed_with = "," if has_commas else "."
        self._columns = self._parse({f: "category" for f in fields if f not in self._marks})
        filled = {field: self._filled(field) for field in fields}
        self.stated = self._layout.stated
        self._use(self._fields_in_use(filled), filled)

    def _use(self, fields: list[int], filled: dict[int, np.ndarray]) -> None:
        self._fields, self._is_row = fields, np.any([filled[field] for field in fields], axis=0)
        self.names = [self._layout.names[field] for field in fields]
        self.n_rows = int(np.count_nonzero(self._is_row))

    def keep(self, columns: list[int]) -> None:
        """Drop the other columns, and the rows that only those fill."""
        fields = [self._fields[column] for column in columns]
        self._use(fields, {field: self._filled(field) for field in fields})

    def _sample(self, field: int) -> list[str]:
        cells = (row[field] for row in self._layout.sample if field < len(row))
        return [cell for cell in cells if cell not in spelling.NO_VALUE]

    def _parse(self, types: dict[int, Any]) -> dict[int, Any]:
        separator, errors = self._layout.separator, self._pandas.errors
        # Before 3.1, pandas' default parser could miss the nearest float, and it cut a row that
        # is too wide without an error where that began one of its chunks.
        version = tuple(map(int, self._pandas.__version__.split(".")[:2]))
        exact = {"float_precision": "round_trip", "low_memory": False} if version < (3, 1) else {}
        fields = range(len(self._layout.names) + 1)
        try:
            with warnings.catch_warnings(action="ignore", category=errors.DtypeWarning):
                frame = self._pandas.read_csv(
                    io.BytesIO(self._body),
                    sep=r"\s+" if separator == WHITESPACE else separator,
                    names=fields,
                    index_col=False,
                    dtype=types,
                    dtype_backend="numpy_nullable",  # integers stay so, despite empty rows
                    decimal=self._parsed_with,
                    keep_default_na=False,
                    na_values={f: [""] if f in types else spelling.NO_VALUE for f in fields},
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    **exact,
                )
        except errors.ParserError as error:
            raise ReadError(self._explain(one_line(error))) from None
        return {field: self._compact(column) for field, column in frame.items()}

    def _compact(self, column: Any) -> Any:
        """Numbers, or else categories. ``astype`` would spend most of its time sorting those."""
        if column.dtype.kind in "iuf" or column.dtype == "category":
            return column.array
        return self._pandas.Categorical.from_codes(*column.factorize())

    def _explain(self, complaint: str) -> str:
        if match := re.search(r"in line (\d+), saw", complaint):
            return (
                f"line {int(match[1]) - 1 + self._layout.skipped} has more fields than the others"
            )
        return f"it is cut short or has an unclosed quotation mark ({complaint})"

    def _filled(self, field: int) -> np.ndarray:
        column = self._columns[field]
        if column.dtype != "category":
            return ~column.isna()
        has_text = [bool(str(cell).strip()) for cell in column.categories.tolist()]
        return np.array([*has_text, False])[column.codes]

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

    def row_name(self, row: int) -> str:
        return f"line {self._rows[row] + self._layout.skipped}"

    @functools.cached_property
    def _lines(self) -> list[bytes]:
        return self._body.split(b"\n")

    def first_row(self) -> np.ndarray:
        cells = dict(enumerate(self._layout.sample[0]))
        return np.array([whole(cells.get(field, "")) for field in self._fields], np.float64)

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """A row without values still has its separators, which a blank line lacks."""
        is_place, mark = self._is_row.copy(), self._layout.separator.encode()
        for line in np.flatnonzero(~is_place[: self._rows[-1]])[1:]:
            text = self._lines[line]
            is_place[line] = max(text.count(mark) + 1, len(text.split())) >= len(self.names)
        columns = np.arange(len(self.names)) if any(self.names) else np.array(self._fields)
        return (np.cumsum(is_place) - 1)[self._rows], columns

    def _cells(self, field: int) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct cells of a column, as they are written."""
        column = self._columns[field]
        # Even among categories, pandas may have made numbers of some: 1.1 of "1.10".
        if column.dtype != "category" or column.categories.inferred_type != "string":
            column = self._columns[field] = self._parse({field: object})[field]
        codes, cells = column.codes[self._is_row], [*column.categories.tolist(), ""]
        used = np.zeros(len(cells), bool)
        used[codes] = True
        return (np.cumsum(used) - 1)[codes], list(itertools.compress(cells, used))

    def _parsed(self, field: int) -> np.ndarray | None:
        """The rows of a column that pandas read as numbers, with NaN for an empty cell."""
        column = self._columns[field]
        if column.dtype == "category":
            return None
        values = column[self._is_row]
        if values.isna().any():
            return values.to_numpy(float, na_value=np.nan)
        return values.to_numpy(values.dtype.numpy_dtype)

    def _integers(self, field: int) -> np.ndarray | None:
        values = self._parsed(field)
        return None if values is None else as_integers(values)

    def could_be_ids(self, column: int) -> bool:
        field = self._fields[column]
        numbers = [cell for cell in self._sample(field) if spelling.is_number(cell)]
        if any(whole(cell) is None for cell in numbers):
            return False
        if self._integers(field) is not None:
            return True
        cells = [cell.strip() for cell in self._cells(field)[1]]
        return all(whole(cell) is not None for cell in cells if spelling.is_number(cell))

    def labels(self, column: int) -> Labels:
        field = self._fields[column]
        if (integers := self._integers(field)) is not None:
            return Labels.from_integers(integers)
        codes, cells = self._cells(field)
        labels = Labels.from_codes(codes, cells, self.row_name)
        is_number = np.array([spelling.is_number(cell) for cell in cells])
        if not any(self.names) and is_number.any() and not is_number.all():
            # Without a header, a note such as "Session,3" looks like a spike.
            row = int(np.argmin(is_number[codes]))
            raise ReadError(
                f"{self.row_name(row)} has {cells[codes[row]]!r} among ids that are numbers: "
                "put '# ' before a line that is no spike, or give the table a header"
            )
        return labels

    @functools.cached_property
    def _rows(self) -> np.ndarray:
        return np.flatnonzero(self._is_row)

    def cells(self, column: int, step: int = 1) -> Cells:
        values = self._columns[self._fields[column]][self._rows[::step]]
        if values.dtype != "category":
            return Cells(values.to_numpy(float, na_value=np.nan))
        used, codes = np.unique(values.codes, return_inverse=True)
        texts = [""] * int(used[0] < 0) + list(map(str, values.categories[used[used >= 0]]))
        filled = [text for text in texts if not MISSING.fullmatch(text.strip()) and text != "NA"]
        if {text.strip().lower() for text in filled} <= spelling.TRUTH.keys():
            return Cells(
                np.array([spelling.TRUTH.get(text.strip().lower(), np.nan) for text in texts])[
                    codes
                ]
            )
        if not all(map(spelling.is_number, filled)):
            return Cells.of_texts(codes, texts)
        mark = self._decimal or spelling.decimal_mark(filled) or "."
        return Cells(np.array([spelling.parse(text, mark) for text in texts], np.float64)[codes])

    @functools.cached_property
    def _has_short_rows(self) -> bool:
        if self._layout.separator != WHITESPACE:
            return False
        doubtful = self._rows[~self._filled(self._fields[-1])[self._rows]]
        return any(len(self._lines[line].split()) < len(self.names) for line in doubtful)

    def numbers(self, column: int, padded: bool = False) -> np.ndarray:
        field = self._fields[column]
        if padded and self._has_short_rows:
            raise ReadError("spaces do not show which of its cells are empty: write NaN in those")
        values = self._parsed(field)
        # Either may show that points mark thousands, which only the spelling can settle.
        in_doubt = self._layout.separator == ";" or any(map(_BARE.fullmatch, self._sample(field)))
        mark = self._marks.get(field) or (None if in_doubt else ".")
        has_no_mark = self._columns[field].dtype.kind in "iu"
        if values is not None and (has_no_mark or mark == self._parsed_with):
            if np.isfinite(values).all() or (padded and not np.isinf(values).any()):
                return values
            if not np.isinf(values).any():
                row, (codes, cells) = int(np.argmax(np.isnan(values))), self._cells(field)
                raise ReadError(f"{self.row_name(row)} has {_no_time(cells[codes[row]])}")
        return self._spelled_numbers(column, padded)

    def _spelled_numbers(self, column: int, padded: bool) -> np.ndarray:
        """Cell by cell, for thousands marks, a doubtful decimal mark, or damage."""
        codes, cells = self._cells(self._fields[column])
        mark = self._decimal or spelling.decimal_mark(cells) or self._usual_mark(codes, cells)
        parsed = np.array([spelling.parse(cell, mark) for cell in cells], np.float64)
        is_sound = np.isfinite(parsed)
        for code in np.flatnonzero(~is_sound) if padded else ():
            word = cells[code].strip().lower()
            parsed[code], is_sound[code] = _PADDED.get(word, np.nan), word in _PADDED
        values = parsed[codes]
        if not is_sound.all():
            row = int(np.argmin(is_sound[codes]))
            cell = cells[codes[row]].strip()
            cause = self.no_unit(column, cell) if padded else _no_time(cell)
            if spelling.is_number(cell) and spelling.parse(cell, mark) is None:
                cause = f"{cell[:40]!r}, but the decimal mark is {mark!r}"
            raise ReadError(f"{self.row_name(row)} has {cause}")
        return values

    def _usual_mark(self, codes: np.ndarray, cells: list[str]) -> str:
        """Where no cell settles it, a point is decimal, unless something hints at Europe."""
        # Whoever writes 500 without decimals does not write one and a quarter as 1.250.
        is_padded = any("." in cell and cell.rstrip().endswith("0") for cell in cells)
        is_odd = is_padded and any(map(_BARE.fullmatch, cells))
        doubtful = ",." if self._layout.separator == ";" or is_odd else ","
        for code, cell in enumerate(cells):
            if spelling.is_number(cell) and any(mark in cell for mark in doubtful):
                raise ReadError(
                    f"{cell.strip()!r} in {self.row_name(int(np.argmax(codes == code)))} could "
                    "have a decimal mark or a thousands mark: give decimal= ('.' or ',')"
                )
        return "."
