"""Columns of any format, and records from the plain arrays that files hold."""

import abc
import functools
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np

from asset.core.ids import index_ids, repeated_indices
from asset.io.clock import Clock, are_whole
from asset.io.columns import unit_in
from asset.io.errors import ReadError
from asset.spikes.record import SpikeRecord, Timing

_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d*)?([eE][+-]?\d{1,2})?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|count):?", re.IGNORECASE)
MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|n/a|#[A-Z/0]+[!?]|#N/A", re.IGNORECASE)


def whole(label: str) -> int | None:
    """The whole number that ``label`` spells, such as 7 for ``7.0`` or ``7e0``."""
    if not _NUMBER.fullmatch(label):
        return None
    number = Decimal(label.replace(",", "."))
    return int(number) if number == int(number) else None


def as_integers(values: np.ndarray) -> np.ndarray | None:
    """The values as integers, or None unless all are exactly that."""
    if values.dtype.kind != "f":
        return values if values.dtype.kind in "iu" else None
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int64)
    is_exact = np.abs(values).max(initial=0) < 2**53
    return integers if is_exact and (integers == values).all() else None


def _natural(label: int | str) -> tuple[list[Any], str]:
    """Sorts ``unit2`` before ``unit10``."""
    parts: list[Any] = re.split(r"(\d{1,30})", label) if isinstance(label, str) else ["", label]
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(label)


def refuse_summary(codes: np.ndarray, texts: Sequence[str], row: Callable[[int], str]) -> None:
    """Raise if a single row says that it is the total of the others."""
    for code, text in enumerate(texts):
        if _SUMMARY.fullmatch(text) and (codes == code).sum() == 1:
            where = row(int(np.argmax(codes == code)))
            raise ReadError(f"{where} is a summary ({text!r}) of other rows: remove it")


@dataclass(frozen=True)
class Labels:
    """A column of ids: row ``k`` has ``names[codes[k]]``, and the names are sorted."""

    codes: np.ndarray
    names: list[Any]

    @classmethod
    def from_integers(cls, values: np.ndarray) -> Self:
        """From each row's number."""
        names, codes = index_ids(values, len(values))
        return cls(codes, names)

    @classmethod
    def from_codes(cls, codes: np.ndarray, texts: Sequence[str], row: Callable[[int], str]) -> Self:
        """From the distinct cells as written. They become ints if all of them are whole."""
        texts = [
            unicodedata.normalize("NFC", t.replace("\N{NO-BREAK SPACE}", " ").strip())
            for t in texts
        ]
        refuse_summary(codes, texts, row)
        for code, text in enumerate(texts):
            if MISSING.fullmatch(text):
                where = row(int(np.argmax(codes == code)))
                raise ReadError(f"{where} has {repr(text) if text else 'nothing'} for an id")
        numbers = [whole(text) for text in texts]
        values: Sequence[Any] = texts if None in numbers else numbers
        names = sorted(set(values), key=_natural)
        place = {name: code for code, name in enumerate(names)}
        return cls(np.array([place[value] for value in values], np.int32)[codes], names)

    def joined(self, other: "Labels") -> "Labels":
        """Ids such as ``"3/1"`` for unit 1 of channel 3."""
        width = len(other.names)
        pairs = Labels.from_integers(self.codes * np.int64(width) + other.codes)
        names = [f"{self.names[pair // width]}/{other.names[pair % width]}" for pair in pairs.names]
        return Labels(pairs.codes, names)


@dataclass(frozen=True)
class Cells:
    """A column of any content as float64, with NaN for a missing value."""

    values: np.ndarray
    #: For a column of text, what its values are the indices of.
    texts: list[str] | None = None

    @classmethod
    def of_texts(cls, codes: np.ndarray, texts: list[str]) -> Self:
        texts = [text.strip() for text in texts]
        # The same text may be listed twice, once with spaces around it.
        first = {text: code for code, text in reversed(list(enumerate(texts)))}
        values = [np.nan if MISSING.fullmatch(text) else first[text] for text in texts]
        return cls(np.array(values, np.float64)[codes], texts)


class Table(abc.ABC):
    """Columns of equal length: what text, NumPy and MATLAB become before they are interpreted."""

    #: Empty strings for unnamed columns.
    names: list[str]
    n_rows: int
    #: What the file says about its times outside the names of its columns.
    stated: Clock
    #: Whether a header of numbers would pass for a row.
    is_text: bool = False
    #: The number of the first unit, where only their order tells units apart.
    first_id: int = 0

    @abc.abstractmethod
    def could_be_ids(self, column: int) -> bool:
        """Whether the column holds names or whole numbers."""

    @abc.abstractmethod
    def labels(self, column: int) -> Labels: ...

    @abc.abstractmethod
    def numbers(self, column: int, padded: bool = False) -> np.ndarray:
        """Only a column that is ``padded`` may have empty cells, which become NaN."""

    @abc.abstractmethod
    def first_row(self) -> np.ndarray:
        """To see if it is a header. What is no whole number may be NaN."""

    @abc.abstractmethod
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The position of each row and of each column, counting those that have no values."""

    @abc.abstractmethod
    def cells(self, column: int, step: int = 1) -> Cells:
        """Every ``step``-th row, whatever it holds."""

    def row_name(self, row: int) -> str:
        """How a message points to a row."""
        return f"row {row + 1}"

    def block(self, columns: Sequence[int]) -> np.ndarray:
        """A row for each of these columns."""
        return np.array([self.numbers(column, padded=True) for column in columns])

    def no_unit(self, column: int, cell: object) -> str:
        """The end of a message about text where a unit's number should be."""
        name = self.names[column] or column
        return f"{str(cell)[:40]!r} in column {name!r}: if that is no unit, give ignore_columns="

    def joined(self, columns: Sequence[int]) -> Labels:
        return functools.reduce(Labels.joined, map(self.labels, columns))

    def clock(self, column: int) -> Clock:
        """What the file states about a column of times."""
        return replace(self.stated, unit=unit_in(self.names[column]) or self.stated.unit)


class ArrayTable(Table):
    """A table of NumPy arrays, or of the rows of one."""

    def __init__(
        self,
        columns: Sequence[np.ndarray] | np.ndarray,
        names: Sequence[str] | None = None,
        stated: Clock | None = None,
        first_id: int = 0,
        places: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.columns, self.n_rows = columns, len(columns[0]) if len(columns) else 0
        self._places = places
        self.names = [""] * len(columns) if names is None else list(names)
        self.stated, self.first_id = stated or Clock(), first_id

    def could_be_ids(self, column: int) -> bool:
        values = self.columns[column]
        return are_whole(values[:1000]) and are_whole(values)

    def labels(self, column: int) -> Labels:
        if (integers := as_integers(self.columns[column])) is not None:
            return Labels.from_integers(integers)
        distinct, codes = np.unique(self.columns[column], return_inverse=True)
        return Labels.from_codes(codes, as_text(distinct), self.row_name)

    def numbers(self, column: int, padded: bool = False) -> np.ndarray:
        values = self.columns[column]
        if padded and (values.dtype.kind not in "biuf" or values.ndim > 1):
            raise ReadError(f"it has {self.no_unit(column, values[0])}")
        return values

    def first_row(self) -> np.ndarray:
        return np.asarray(self.columns)[:, 0]

    def places(self) -> tuple[np.ndarray, np.ndarray]:
        return self._places or (np.arange(self.n_rows), np.arange(len(self.names)))

    def block(self, columns: Sequence[int]) -> np.ndarray:
        if not isinstance(self.columns, np.ndarray):
            return super().block(columns)
        return self.columns if len(columns) == len(self.names) else self.columns[list(columns)]

    def cells(self, column: int, step: int = 1) -> Cells:
        values = self.columns[column][::step]
        if values.ndim > 1:  # a waveform
            return Cells(np.full(len(values), np.nan))
        if values.dtype.kind in "biuf":
            return Cells(values.astype(np.float64))
        distinct, codes = np.unique(values, return_inverse=True)
        return Cells.of_texts(codes, as_text(distinct))


def is_vector(array: Any) -> bool:
    """Whether this is one row or column of numbers or of text."""
    is_plain = isinstance(array, np.ndarray) and array.dtype.kind in "biufUS"
    return is_plain and array.ndim >= 1 and array.size == max(array.shape)


def as_text(values: Any) -> list[str]:
    """Each value as a string, bytes among them."""
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def from_labels(seconds: np.ndarray, ids: Labels, frame: float = 0.0) -> SpikeRecord:
    """From each spike's time and id."""
    return SpikeRecord(ids.names, ids.codes, seconds, timing=Timing(frame=frame))


def from_clusters(seconds: np.ndarray, clusters: np.ndarray) -> SpikeRecord:
    """From each spike's time and the number of its unit."""
    if (numbers := as_integers(clusters)) is None:
        raise ReadError("its clusters are not whole numbers")
    return from_labels(seconds, Labels.from_integers(numbers))


def from_ids(
    seconds: np.ndarray, ids: np.ndarray, all_ids: np.ndarray | None, frame: float = 0.0
) -> SpikeRecord:
    """From each spike's time and id, and the list of all units, which has the silent ones too."""
    found, codes = index_ids(ids, len(seconds))
    names = found if all_ids is None else all_ids.tolist()
    places = {name: place for place, name in enumerate(names)}
    if not places.keys() >= set(found):
        raise ReadError("it has spikes of units that it does not list")
    neurons = np.array([places[name] for name in found], np.int32)[codes]
    return from_labels(seconds, Labels(neurons, names), frame)


def from_plain_trains(
    trains: Sequence[np.ndarray], ids: list[Hashable], clock: Clock, stated: Clock
) -> SpikeRecord:
    """From one array for each unit, in the file's unit of time."""
    # An empty train is of type double, whatever the others are.
    seconds = clock.seconds(np.concatenate([t for t in trains if len(t)] or trains), stated)
    neurons = repeated_indices(list(map(len, trains)))
    return from_labels(seconds, Labels(neurons, ids), clock.frame(stated))
