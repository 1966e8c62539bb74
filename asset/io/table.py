"""From the columns of a table, whatever its format, to trains."""

import functools
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol, Self

import numpy as np
import quantities as pq

from asset.io.clock import Clock
from asset.io.columns import ROW_FOR_EACH_SPIKE, Roles, is_id, is_session, is_unit, unit_in
from asset.io.contents import Contents
from asset.io.errors import ReadError
from asset.io.intervals import any_overlap, end_to_end
from asset.io.options import Options
from asset.spikes.recording import split_by_index
from asset.spikes.trains import index_ids, wide_seconds

_NUMBER = re.compile(r"[+-]?\d{1,30}([.,]\d*)?([eE][+-]?\d{1,2})?")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average|count):?", re.IGNORECASE)
_MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|n/a|#[A-Z/0]+[!?]|#N/A", re.IGNORECASE)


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
        pairs = Labels.from_integers(self.codes * np.int64(width) + other.codes)
        names = [f"{self.names[pair // width]}/{other.names[pair % width]}" for pair in pairs.names]
        return Labels(pairs.codes, names)

    def is_split_by(self, other: "Labels") -> bool:
        """Whether any of these labels occurs with more than one of the other's."""
        return len(self.joined(other).names) > len(self.names)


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
        if (integers := as_integers(self.columns[column])) is not None:
            return Labels.from_integers(integers)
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


def _ids(table: Table, roles: Roles, is_chosen: bool) -> Labels:
    """Each row's unit, unless the column plainly holds something else."""
    ids = functools.reduce(Labels.joined, map(table.labels, roles.ids))
    name, n_rows = table.names[roles.ids[0]], len(ids.codes)
    is_guessed = any(table.names) and not is_chosen and not is_id(name)
    if n_rows >= (2 if is_guessed else 10) and len(ids.names) > 0.9 * n_rows and not is_unit(name):
        raise ReadError(
            f"column {repr(name) if name else roles.ids[0]} differs in nearly every row, so it "
            f"holds no ids of units. {ROW_FOR_EACH_SPIKE}"
        )
    for column in roles.channels:
        if ids.is_split_by(table.labels(column)):
            raise ReadError(
                f"the same {name!r} occurs with more than one {table.names[column]!r}: give "
                f"id_column= as {name!r} if that is one neuron, or as both columns if not"
            )
    return ids


def _warn_of_merged_sessions(table: Table, roles: Roles, times: np.ndarray, trial: Labels) -> None:
    """Sessions that each start their clock anew would be laid on top of one another."""
    for column, name in enumerate(table.names):
        if not is_session(name) or column in (roles.time, roles.trial, *roles.ids):
            continue
        try:
            session = table.labels(column)
        except ReadError:  # with gaps, it only annotates some spikes
            continue
        if trial.is_split_by(session) and any_overlap(_spans(times, session)):
            remedy = "give trials= as that column" if roles.trial is None else "number trials apart"
            warnings.warn(
                f"Spikes that differ in {name!r} overlap in time and are read as one clock; "
                f"if each has its own, {remedy}",
                stacklevel=2,
            )


def contents_of(table: Table, options: Options) -> Contents:
    """Find the table's columns of ids, times and trials, and read them."""
    roles = options.columns.roles(table.names, table.could_be_ids)
    times = seconds_in(table, roles.time, options.clock)
    if not len(times):
        raise ReadError("it holds no spikes")
    ids = _ids(table, roles, options.columns.id_column is not None)
    one_trial = Labels(np.zeros(len(times), np.int32), [0])
    trial = one_trial if roles.trial is None else table.labels(roles.trial)
    if options.columns.trials is True:
        _warn_of_merged_sessions(table, roles, times, trial)
    if roles.trial is None:
        return grouped(times, ids)
    # A table does not say when its trials begin and end, so the spikes must.
    times = wide_seconds(times, 1)
    spans = _spans(times, trial)
    if not any_overlap(spans):
        return grouped(times, ids, trials=spans * pq.s, open_ended=True)
    spans[:, 0] = min(spans.min(), 0)
    trials, offsets = end_to_end(spans)
    times = times + offsets[trial.codes]
    return grouped(times, ids, trials=trials * pq.s, trial_offsets=offsets * pq.s, open_ended=True)


def _spans(times: np.ndarray, groups: Labels) -> np.ndarray:
    """The interval that holds each group's spikes."""
    first, last = np.full(len(groups.names), np.inf), np.full(len(groups.names), -np.inf)
    np.minimum.at(first, groups.codes, times)
    np.maximum.at(last, groups.codes, times)
    return np.column_stack([first, np.nextafter(last, np.inf)])


def grouped(seconds: np.ndarray, ids: Labels, **window: Any) -> Contents:
    """A recording from each spike's time and id."""
    trains = split_by_index(seconds, ids.codes, len(ids.names))
    return Contents(dict(zip(ids.names, trains, strict=True)), **window)


def from_trains(trains: Mapping[Any, np.ndarray], clock: Clock, stated: Clock) -> Contents:
    """A recording from one array for each unit."""
    ends = np.cumsum([len(train) for train in trains.values()])
    seconds = clock.seconds(np.concatenate(list(trains.values())), stated)
    return Contents(dict(zip(trains, np.split(seconds, ends[:-1]), strict=True)))
