"""From the columns of a table, whatever its format, to trains."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol, Self

import numpy as np
import quantities as pq

from asset.io.clock import Clock
from asset.io.columns import unit_in
from asset.io.contents import Contents
from asset.io.errors import ReadError
from asset.io.intervals import end_to_end
from asset.io.options import Options
from asset.spikes.recording import Recording

_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d*)?([eE][+-]?\d{1,2})?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|count):?", re.IGNORECASE)
_MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|n/a|#[A-Z/0]+[!?]|#N/A", re.IGNORECASE)


def whole(label: str) -> int | None:
    """The whole number that ``label`` spells, such as 7 for ``7.0`` or ``7e0``."""
    if not _NUMBER.fullmatch(label):
        return None
    number = Decimal(label.replace(",", "."))
    return int(number) if number == int(number) else None


def _natural(label: int | str) -> tuple[list[Any], str]:
    """Sorts ``unit2`` before ``unit10``."""
    parts: list[Any] = re.split(r"(\d{1,30})", label) if isinstance(label, str) else ["", label]
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], str(label)


@dataclass(frozen=True)
class Labels:
    """A column of ids: row ``k`` has ``names[codes[k]]``, and the names are sorted."""

    codes: np.ndarray
    names: list[Any]

    @classmethod
    def from_codes(cls, codes: np.ndarray, texts: Sequence[str], row: Callable[[int], str]) -> Self:
        """From the distinct cells as written. They become ints if all of them are whole."""
        texts = [
            unicodedata.normalize("NFC", t.replace("\N{NO-BREAK SPACE}", " ").strip())
            for t in texts
        ]
        for code, text in enumerate(texts):
            if _SUMMARY.fullmatch(text) and (codes == code).sum() == 1:
                where = row(int(np.argmax(codes == code)))
                raise ReadError(f"{where} is a summary ({text!r}), not a spike: remove it")
            if _MISSING.fullmatch(text):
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
        pairs, codes = np.unique(self.codes * np.int64(width) + other.codes, return_inverse=True)
        return Labels(codes, [f"{self.names[p // width]}/{other.names[p % width]}" for p in pairs])


class Table(Protocol):
    """Columns with a row for each spike."""

    #: Empty strings for unnamed columns.
    names: list[str]
    #: What the file says about its times outside the names of its columns.
    stated: Clock

    def could_be_ids(self, column: int) -> bool:
        """Whether the column holds names or whole numbers."""

    def labels(self, column: int) -> Labels: ...

    def numbers(self, column: int) -> np.ndarray: ...


class ArrayTable:
    """A :class:`Table` of NumPy arrays."""

    def __init__(self, columns: Sequence[np.ndarray], names: Sequence[str] | None = None) -> None:
        self.columns = columns
        self.names = [""] * len(columns) if names is None else list(names)
        self.stated = Clock()

    def could_be_ids(self, column: int) -> bool:
        values = self.columns[column]
        return values.dtype.kind != "f" or not (np.abs(values - np.rint(values)) > 0).any()

    def labels(self, column: int) -> Labels:
        distinct, codes = np.unique(self.columns[column], return_inverse=True)
        return Labels.from_codes(codes, as_text(distinct), lambda row: f"row {row + 1}")

    def numbers(self, column: int) -> np.ndarray:
        return self.columns[column]


def as_text(values: Any) -> list[str]:
    """Each value as a string, bytes among them."""
    return [value.decode() if isinstance(value, bytes) else str(value) for value in values]


def seconds_in(table: Table, column: int, clock: Clock) -> np.ndarray:
    """A column of times in seconds."""
    stated = Clock(unit_in(table.names[column]) or table.stated.unit, table.stated.rate)
    return clock.seconds(table.numbers(column), stated)


def contents_of(table: Table, options: Options) -> Contents:
    """Find the table's columns of ids, times and trials, and read them."""
    roles = options.columns.roles(table.names, table.could_be_ids)
    times = seconds_in(table, roles.time, options.clock)
    if not len(times):
        raise ReadError("it holds no spikes")
    ids = table.labels(roles.ids[0])
    for column in roles.ids[1:]:
        ids = ids.joined(table.labels(column))
    for column in roles.channels:
        if len(ids.joined(table.labels(column)).names) > len(ids.names):
            unit, channel = table.names[roles.ids[0]], table.names[column]
            raise ReadError(
                f"the same {unit!r} occurs with more than one {channel!r}: give id_column= as "
                f"{unit!r} if that is one neuron, or as both columns if not"
            )
    if roles.trial is None:
        return grouped(times, ids)
    trial = table.labels(roles.trial)
    trials, offsets = _trial_windows(times, trial)
    if offsets is None:
        return grouped(times, ids, trials=trials * pq.s)
    times = times + offsets[trial.codes]
    return grouped(times, ids, trials=trials * pq.s, trial_offsets=offsets * pq.s)


def _trial_windows(times: np.ndarray, trial: Labels) -> tuple[np.ndarray, np.ndarray | None]:
    """A table does not say when its trials begin and end, so the spikes must."""
    first, last = np.full(len(trial.names), np.inf), np.full(len(trial.names), -np.inf)
    np.minimum.at(first, trial.codes, times)
    np.maximum.at(last, trial.codes, times)
    last = np.nextafter(last, np.inf)
    order = np.argsort(first)
    if (last[order][:-1] <= first[order][1:]).all():
        return np.column_stack([first, last]), None
    return end_to_end(np.column_stack([np.full(len(last), min(first.min(), 0)), last]))


def grouped(seconds: np.ndarray, ids: Labels, **window: Any) -> Contents:
    """A recording from each spike's time and id."""
    by_code = Recording.from_arrays(pq.Quantity(seconds, "s"), ids.codes)
    return Contents(dict(zip(ids.names, by_code.values(), strict=True)), **window)


def from_trains(trains: Mapping[Any, np.ndarray], clock: Clock, stated: Clock) -> Contents:
    """A recording from one array for each unit."""
    ends = np.cumsum([len(train) for train in trains.values()])
    seconds = clock.seconds(np.concatenate(list(trains.values())), stated)
    return Contents(dict(zip(trains, np.split(seconds * pq.s, ends[:-1]), strict=True)))
