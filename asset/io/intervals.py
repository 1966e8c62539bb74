"""Starts and stops: which columns of a table hold them, and whether they can be intervals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asset.core.wording import listing
from asset.io.clock import SAMPLES, Clock
from asset.io.columns import bound_of, described, find, nameless, unit_in
from asset.io.errors import ReadError
from asset.io.headers import refuse_hidden_header
from asset.io.options import Options
from asset.io.table import Table, refuse_summary
from asset.spikes.intervals import any_overlap
from asset.spikes.trains import wide_seconds

_CHOOSE = "give start_column=, and stop_column= or duration_column="


class _Pair(NamedTuple):
    start: int
    end: int
    #: "stop" or "duration".
    kind: str
    #: Whether the caller or their names say so, so that their values need not.
    is_plain: bool


def _chosen(names: list[str], options: Options) -> dict[int, str]:
    given = {kind: getattr(options, f"{kind}_column") for kind in ("start", "stop", "duration")}
    given = {kind: column for kind, column in given.items() if column is not None}
    if given.keys() >= {"stop", "duration"}:
        raise ReadError("stop_column= and duration_column= exclude each other")
    chosen = {find(names, column, f"{kind}_column"): kind for kind, column in given.items()}
    if len(chosen) < len(given):
        raise ReadError("the same column was given for both bounds")
    return chosen


def _named_pairs(names: list[str], options: Options) -> list[_Pair]:
    """A start and an end belong together if the rest of their names is the same."""
    bounds = {place: bound for place, name in enumerate(names) if (bound := bound_of(name))}
    pairs = [
        _Pair(start, end, kind, not subject)
        for start, (first, subject) in bounds.items()
        for end, (kind, other) in bounds.items()
        if first == "start" != kind
        and subject == other
        and (kind == "stop" or ("stop", subject) not in bounds.values())
    ]
    for place, kind in _chosen(names, options).items():
        pairs = [p for p in pairs if (place, kind) in [(p.start, "start"), (p.end, p.kind)]]
    pairs = [pair for pair in pairs if pair.is_plain and pair.kind == "stop"] or pairs
    # The same bounds may be there both as times and as numbers of frames.
    in_samples = bool(options.clock.rate) or options.clock.unit == SAMPLES
    alike = [p for p in pairs if all((unit_in(names[c]) == SAMPLES) == in_samples for c in p[:2])]
    return alike or pairs


def _pair(names: list[str], options: Options) -> _Pair:
    chosen = {kind: place for place, kind in _chosen(names, options).items()}
    if len(chosen) == 2:
        start = chosen.pop("start")
        [(kind, end)] = chosen.items()
        return _Pair(start, end, kind, True)
    pairs = _named_pairs(names, options)
    if len(pairs) == 1:
        return pairs[0]._replace(is_plain=True) if chosen else pairs[0]
    if len(unnamed := nameless(names)) == 2 and not chosen:
        return _Pair(unnamed[0], unnamed[1], "stop", False)
    rivals = listing(dict.fromkeys(names[column] for pair in pairs for column in pair[:2]))
    remedy = _CHOOSE
    if chosen:
        remedy = (
            "give stop_column= or duration_column=" if "start" in chosen else "give start_column="
        )
    raise ReadError(
        f"cannot tell which of {rivals if pairs else described(names)} hold the starts and the "
        f"stops: {remedy}"
    )


def _seconds(table: Table, pair: _Pair, options: Options, frame_rate: float | None) -> np.ndarray:
    clocks = [table.clock(column) for column in pair[:2]]
    both = []
    for column, stated in zip(pair[:2], clocks, strict=True):
        # What the caller says is for the column that states no unit.
        is_for_other = stated.unit not in (None, SAMPLES) and any(not c.unit for c in clocks)
        if stated.unit == SAMPLES and not (stated.rate or options.clock.rate):
            stated = replace(stated, rate=frame_rate)
        clock = Clock() if is_for_other else options.clock
        both.append(wide_seconds(clock.seconds(table.numbers(column), stated, are_spikes=False), 1))
    if both[0].shape != both[1].shape or both[0].ndim > 1:
        raise ReadError(f"it has {both[0].size} starts, but {both[1].size} {pair.kind}s")
    return np.column_stack(both)


def _refuse_totals(table: Table, values: np.ndarray, pair: _Pair) -> None:
    for column in set(range(len(table.names))).difference(pair[:2]):
        if (cells := table.cells(column)).texts is not None:
            refuse_summary(cells.values, cells.texts, table.row_name)
    if len(values) > 3 and np.allclose(values[-1], values[:-1].sum(axis=0), rtol=1e-6, atol=0):
        raise ReadError(f"{table.row_name(len(values) - 1)} is the sum of those above: remove it")


def bounds_of(table: Table, options: Options, frame_rate: float | None = None) -> np.ndarray:
    """The start and stop of each row in seconds. ``frame_rate`` serves where no other is known."""
    refuse_hidden_header(table, options)
    names = table.names
    pair = _pair(names, options)
    bounds = _seconds(table, pair, options, frame_rate)
    if not len(bounds):
        raise ReadError("it holds no intervals")
    if not (is_finite := np.isfinite(bounds).all(axis=1)).all():
        raise ReadError(f"{table.row_name(int(np.argmin(is_finite)))} has no time")
    _refuse_totals(table, bounds, pair)
    if pair.kind == "duration":
        bounds[:, 1] += bounds[:, 0]
    is_backward = bounds[:, 1] < bounds[:, 0]
    cause = "its rows would overlap" if any_overlap(bounds + np.array([1e-6, 0])) else None
    if is_backward.any():
        cause = f"{table.row_name(int(np.argmax(is_backward)))} stops before it starts"
    if cause and not pair.is_plain:
        start, end = (names[column] or column for column in pair[:2])
        raise ReadError(
            f"with column {start!r} for the starts and {end!r} for the {pair.kind}s, {cause}: "
            f"{_CHOOSE}"
        )
    if is_backward.any():
        raise ReadError(cause)
    options.note(names, **{"starts": [pair.start], f"{pair.kind}s": [pair.end]})
    return bounds
