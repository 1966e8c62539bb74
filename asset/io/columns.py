"""Which columns of a table hold the ids, the times and the trials."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from asset.io.clock import UNIT_NAMES
from asset.io.errors import ReadError, listing

#: A column's name, or its number counted from 0.
Column = str | int
ROW_FOR_EACH_SPIKE = (
    "A table with a column or a row for each unit must first be saved with a row for each spike"
)

_TIME_WORDS = {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp", "spiketime"}
_TIME_WORDS |= {"spiketimes", "zeit", "temps", "tiempo", "tempo"}
_SPIKE_WORDS = {"spike", "spikes", "spk", "event", "events", "firing", "in"}
_NUMBER_WORDS = {"id", "ids", "no", "nr", "num", "number", "index", "indices", "idx", "name"}
_NUMBER_WORDS |= {"names", "label", "labels"}
_UNIT_WORDS = {
    "unit",
    "neuron",
    "neurone",
    "cluster",
    "clu",
    "cell",
    "sender",
    "gid",
    "node",
    "roi",
}
_CHANNEL_WORDS = {"channel", "chan", "ch", "electrode", "tetrode", "shank", "probe"}
_TRIAL_WORDS = {"trial", "sweep", "repetition", "segment"}
_SESSION_WORDS = {"session", "block", "run", "recording", "file", "day", "condition", "stimulus"}
_SESSION_WORDS |= {"animal", "subject"}
_BARE_IDS = {"id", "ids", "i", "name", "label"}


def words(name: str) -> list[str]:
    """The lower-case words of a name such as ``spikeTime_ms`` or ``Time (ms)``."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name states."""
    if re.search(r"[(\[]\W*\d", name):  # "time (0.1 ms)" counts ticks, not milliseconds
        return None
    units = {UNIT_NAMES[word] for word in words(name) if word in UNIT_NAMES}
    return units.pop() if len(units) == 1 else None


def is_time(name: str) -> bool:
    """Whether a column of this name holds spike times."""
    rest = set(words(re.sub(r"[(\[].*", "", name))) - _SPIKE_WORDS
    if unit_in(name) == "samples":
        rest -= _NUMBER_WORDS
    return bool(rest or unit_in(name)) and all(w in _TIME_WORDS or w in UNIT_NAMES for w in rest)


def _names_one_of(name: str, kinds: set[str]) -> bool:
    rest = [word for word in words(name) if word not in _NUMBER_WORDS | _SPIKE_WORDS]
    forms = {kind + ending for kind in kinds for ending in ("", "s", "id", "ids")}
    return len(rest) == 1 and rest[0] in forms


def is_id(name: str) -> bool:
    """Whether a column of this name could hold the units' ids."""
    return name.strip().lower() in _BARE_IDS or _names_one_of(name, _UNIT_WORDS | _CHANNEL_WORDS)


def is_unit(name: str) -> bool:
    """Whether a column of this name can hold nothing but the units' ids."""
    return _names_one_of(name, _UNIT_WORDS)


def is_session(name: str) -> bool:
    """Whether a column of this name could tell apart spikes that lie on different clocks."""
    return _names_one_of(name, _SESSION_WORDS)


def find(names: Sequence[str], column: Column, option: str) -> int:
    """The position of the column that the caller chose."""
    if isinstance(column, str):
        for same in (str.strip, words):
            matches = [place for place, name in enumerate(names) if same(name) == same(column)]
            if len(matches) == 1:
                return matches[0]
    elif 0 <= column < len(names):
        return int(column)
    known = (
        f"its columns are {listing(names)}"
        if any(names)
        else f"it has {len(names)} unnamed columns, counted from 0"
    )
    raise ReadError(f"no single column matches {option}={column!r}: {known}")


@dataclass(frozen=True)
class Roles:
    """Positions of the columns to read."""

    time: int
    #: Several where only their combination tells units apart.
    ids: tuple[int, ...]
    trial: int | None = None
    #: Channel columns beside a unit column that was chosen by its name alone.
    channels: tuple[int, ...] = ()


@dataclass(frozen=True)
class ColumnChoice:
    """The caller's options about columns."""

    id_column: Column | Sequence[Column] | None = None
    time_column: Column | None = None
    #: False ignores a trial column; a name or number chooses one.
    trials: bool | Column = True

    def id_columns(self) -> list[Column]:
        """``id_column`` as a list, empty if not given."""
        if isinstance(self.id_column, list | tuple):
            return list(self.id_column)
        return [] if self.id_column is None else [cast(Column, self.id_column)]

    def named(self) -> list[str]:
        """The names among the columns that were chosen."""
        return [name for name in (self.time_column, *self.id_columns()) if isinstance(name, str)]

    def roles(self, names: Sequence[str], could_be_ids: Callable[[int], bool]) -> Roles:
        """Assign the columns. ``names`` are empty where the table has no header."""
        ids = tuple(find(names, column, "id_column") for column in self.id_columns())
        time = None if self.time_column is None else find(names, self.time_column, "time_column")
        trial = self._trial(names, {time, *ids})
        free = [place for place in range(len(names)) if place not in {time, trial, *ids}]
        if time is None:
            time = _only([p for p in free if is_time(names[p])], names, "times", "time_column")
        free = [place for place in free if place != time]
        channels: list[int] = []
        if not ids:
            units = [p for p in free if is_unit(names[p])]
            channels = [p for p in free if _names_one_of(names[p], _CHANNEL_WORDS)]
            bare = [p for p in free if is_id(names[p]) and p not in channels]
            found = _only(units or bare or channels, names, "ids", "id_column")
            ids = () if found is None else (found,)
        free = [place for place in free if place not in ids]
        if time is None and not ids and len(free) == 2:
            likely = [place for place in free if could_be_ids(place)]
            if len(likely) == 1:
                ids = (likely[0],)
                free.remove(likely[0])
        if len(free) == 1 and time is None and ids:
            time = free[0]
        elif len(free) == 1 and time is not None and not ids and could_be_ids(free[0]):
            ids = (free[0],)
        if time is None or not ids:
            raise ReadError(_undecided(names))
        for place in free:
            if names[place] and place in (time, *ids):
                what, option = ("times", "time") if place == time else ("ids", "id")
                warnings.warn(
                    f"Taking {names[place]!r} for the {what}; {option}_column= confirms it",
                    stacklevel=2,
                )
        if time in ids:
            raise ReadError("time_column= and id_column= name the same column")
        return Roles(time, ids, trial, tuple(place for place in channels if place not in ids))

    def _trial(self, names: Sequence[str], taken: set[int | None]) -> int | None:
        if not isinstance(self.trials, bool):
            return find(names, self.trials, "trials")
        found = [p for p, name in enumerate(names) if _names_one_of(name, _TRIAL_WORDS)]
        found = [place for place in found if place not in taken]
        return _only(found, names, "trials", "trials") if self.trials else None


def _only(places: list[int], names: Sequence[str], what: str, option: str) -> int | None:
    if len(places) > 1:
        rivals = listing(names[place] for place in places)
        raise ReadError(f"the {what} could be in any of {rivals}: choose with {option}=")
    return places[0] if places else None


def _undecided(names: Sequence[str]) -> str:
    if len(names) < 2:
        return "it needs two columns, one of ids and one of times, with a row for each spike"
    which = listing(names) if any(names) else f"its {len(names)} unnamed columns"
    return (
        f"cannot tell which of {which} hold the id and the time of each spike: give id_column= and "
        f"time_column={'' if any(names) else ', counted from 0'}. {ROW_FOR_EACH_SPIKE}"
    )
