"""The caller's options, as every reader receives them."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Generic, TypeVar

from asset.core.wording import listing
from asset.io.clock import Clock
from asset.io.errors import ReadError

#: A column's name, or its number counted from 0.
Column = str | int
T = TypeVar("T")


class _Option(Generic[T]):
    """An attribute that notes that it was looked at."""

    def __init__(self, default: T) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, options: "Options", owner: type) -> T:
        options.used.add(self._name)
        return options.given.get(self._name, self._default)


class Options:
    """See :func:`asset.read_spikes`. An option that no reader looks at does not apply."""

    id_column = _Option[Sequence[Column]](())
    time_column = _Option[Column | None](None)
    ignore_columns = _Option[Sequence[Column]](())
    start_column = _Option[Column | None](None)
    stop_column = _Option[Column | None](None)
    duration_column = _Option[Column | None](None)
    #: Columns, or one of NWB's tables.
    trials = _Option[Sequence[Column]](())
    variable = _Option[str | None](None)
    units_in = _Option[str | None](None)
    threshold = _Option[Any](None)
    header = _Option[bool | None](None)
    decimal = _Option[str | None](None)
    encoding = _Option[str | None](None)

    def __init__(
        self, clock: Clock, with_trials: bool = True, format: str | None = None, **options: Any
    ) -> None:
        self.clock, self.with_trials, self.format = clock, with_trials, format
        self.given = {name: value for name, value in options.items() if value is not None}
        self.used: set[str] = set()
        #: The columns that a reader took for each role.
        self.taken: dict[str, list[Column]] = {}
        if self.given.get("decimal", ".") not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.given['decimal']!r}")
        if not isinstance(self.given.get("header", True), bool):
            raise TypeError(f"header must be True or False, not {self.given['header']!r}")

    def column_names(self) -> list[str]:
        """The names among the columns of ids, times and bounds that were chosen."""
        roles = "time", "start", "stop", "duration"
        chosen = *(self.given.get(f"{r}_column") for r in roles), *self.given.get("id_column", ())
        return [name for name in chosen if isinstance(name, str)]

    def note(self, names: Sequence[str], **roles: Iterable[int | None]) -> None:
        """Keep, for the caller to see, which of a table's columns were taken for what."""
        for role, places in roles.items():
            if columns := [names[place] or place for place in places if place is not None]:
                self.taken[role] = self.taken.get(role, []) + columns

    def changed(self, **options: Any) -> "Options":
        """For the next step of a reader that has dealt with these. None takes one away."""
        other = copy.copy(self)
        other.given = {name: v for name, v in (self.given | options).items() if v is not None}
        return other

    def single(self, name: str) -> Any:
        """The one item of an option that may be a list for tables, or None."""
        items = getattr(self, name)
        if len(items) > 1:
            raise ReadError(f"{name}= takes a single name for this file")
        return items[0] if items else None

    def refuse_unused(self) -> None:
        if unused := [name for name in self.given if name not in self.used]:
            raise ReadError(f"{unused[0]}= does not apply to what it holds")

    def pick(self, names: Sequence[str], what: str) -> str:
        """The one of a file's several tables, variables or blocks to read."""
        if self.variable in names or (self.variable is None and len(names) == 1):
            return names[0] if self.variable is None else self.variable
        if not names:
            raise ReadError(f"it holds no {what}")
        problem = (
            f"more than one {what}" if self.variable is None else f"no {what} {self.variable!r}"
        )
        raise ReadError(f"it holds {problem}: choose among {listing(names)} with variable=")
