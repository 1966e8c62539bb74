"""Which columns of a table hold the ids, the times and the trials."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from asset.core.wording import listing
from asset.io.clock import UNIT_NAMES
from asset.io.errors import ReadError
from asset.io.options import Column, Options

OTHER_LAYOUTS = (
    "Unless there is a row for each spike, give units_in= ('columns' or 'rows') for a column or "
    "a row for each unit, and threshold= if those hold amplitudes in frames"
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
_MEASURES = re.compile(r"amp|ampl|amps|amplitudes?|depths?|[uµμm]v|[uµμ]m")
_BARE_IDS = {"id", "ids", "i", "name", "label"}
# As pandas, R, MATLAB and spreadsheets name the columns that have no names.
_NUMBERED = re.compile(r"(|V|X|Var|Column ?)\d+")
_ONLY_TIME = {*_TIME_WORDS, *UNIT_NAMES, "in"}
_BOUND = re.compile(
    r"t?(?:(?P<start>start|begin|onset)|(?P<stop>stop|end|offset)|(?P<duration>duration))"
    r"(?:time)?s?"
)
# The last two are how ALF's intervals become columns.
_WHOLE_BOUNDS = {"from": "start", "to": "stop", "intervals 0": "start", "intervals 1": "stop"}


def words(name: str) -> list[str]:
    """The lower-case words of a name such as ``spikeTime_ms`` or ``Time (ms)``."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


def unit_in(name: str) -> str | None:
    """The unit of time that a column's name states."""
    # "time (0.1 ms)" and "time (tenths of ms)" count ticks, not milliseconds.
    brackets = [[w for w in words(part) if w != "in"] for part in re.findall(r"[(\[](.*)", name)]
    if re.search(r"\d", name) or any(UNIT_NAMES.keys() & part[1:] for part in brackets):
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


def is_channel(name: str) -> bool:
    """Whether a column of this name says where a spike was recorded."""
    return _names_one_of(name, _CHANNEL_WORDS)


def is_trial(name: str) -> bool:
    return _names_one_of(name, _TRIAL_WORDS)


def bound_of(name: str) -> tuple[str, tuple[str, ...]] | None:
    """Whether a column of this name holds a "start", "stop" or "duration", and of what."""
    rest = [w for w in words(re.sub(r"[(\[].*", "", name)) if w not in _ONLY_TIME]
    if edge := _WHOLE_BOUNDS.get(" ".join(rest)):
        return edge, ()
    found = [match for word in rest if (match := _BOUND.fullmatch(word))]
    if len(found) != 1:
        return None
    return str(found[0].lastgroup), tuple(word for word in rest if word != found[0][0])


def is_spike_flag(name: str) -> bool:
    """Whether a column of this name, if it holds counts, says which rows are spikes."""
    return set(words(name)) - {"is", "has"} in [
        {word} for word in _SPIKE_WORDS - {"in"} | {"fired", "spiked"}
    ]


def is_measurement(name: str) -> bool:
    """Whether a column of this name measures or counts the spikes, however few values it has."""
    parts = set(words(name))
    is_counter = (
        parts & _SPIKE_WORDS and parts & _NUMBER_WORDS and parts <= _SPIKE_WORDS | _NUMBER_WORDS
    )
    return bool(is_counter) or any(map(_MEASURES.fullmatch, parts))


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
    trials: tuple[int, ...]
    #: All the rest, but for those that the caller says to ignore.
    others: tuple[int, ...]


def chosen_columns(names: Sequence[str], options: Options, option: str) -> tuple[int, ...]:
    """The positions of those that an option lists."""
    return tuple(find(names, column, option) for column in getattr(options, option))


def trial_roles(
    names: Sequence[str], options: Options, taken: set[int | None]
) -> tuple[tuple[int, ...], list[int]]:
    """The columns of the trials, and those that are still free and not ignored."""
    taken = taken | set(chosen_columns(names, options, "ignore_columns"))
    trials = chosen_columns(names, options, "trials")
    named = [p for p, name in enumerate(names) if name and is_trial(name) and p not in taken]
    named = [] if trials else named
    if named and options.with_trials:
        only(named, names, "trials", "trials")
        trials = (named[0],)
    taken = {*taken, *trials, *named}
    return trials, [place for place in range(len(names)) if place not in taken]


def find_roles(
    names: Sequence[str], could_be_ids: Callable[[int], bool], options: Options
) -> Roles:
    """Assign the columns. ``names`` are empty where the table has no header."""
    ids, chosen = chosen_columns(names, options, "id_column"), options.time_column
    time = None if chosen is None else find(names, chosen, "time_column")
    trials, free = trial_roles(names, options, {time, *ids})
    if time is None:
        time = only([p for p in free if is_time(names[p])], names, "times", "time_column")
    free = [place for place in free if place != time]
    if not ids:
        units = [p for p in free if is_unit(names[p])]
        channels = [p for p in free if is_channel(names[p])]
        bare = [p for p in free if is_id(names[p]) and p not in channels]
        found = only(units or bare or channels, names, "ids", "id_column")
        ids = () if found is None else (found,)
    free = [place for place in free if place not in ids]
    # Only columns without names are told apart by what they hold.
    unnamed = [place for place in nameless(names) if place in free]
    if unnamed and len(unnamed) == (time is None) + (not ids):
        if not ids and len(likely := list(filter(could_be_ids, unnamed))) == 1:
            ids = (likely[0],)
        if ids and time is None:
            [time] = set(unnamed).difference(ids)
    if time is None or not ids:
        raise ReadError(_undecided(names, time is None, not ids))
    if time in ids:
        raise ReadError("time_column= and id_column= name the same column")
    return Roles(time, ids, trials, tuple(p for p in free if p not in (time, *ids)))


def nameless(names: Sequence[str]) -> list[int]:
    """All columns but an index, if there is no header or one that only counts, as "V1,V2" does."""
    if not any(names):
        return list(range(len(names)))
    named = [place for place, name in enumerate(names) if name]
    is_counting = all(_NUMBERED.fullmatch(names[place]) for place in named)
    return named if is_counting else []


def only(places: list[int], names: Sequence[str], what: str, option: str) -> int | None:
    """The one of these columns, if there is any."""
    if len(places) > 1:
        rivals = listing(names[place] for place in places)
        raise ReadError(f"the {what} could be in any of {rivals}: choose with {option}=")
    return places[0] if places else None


def described(names: Sequence[str]) -> str:
    """The columns, for a message that asks to choose among them."""
    if not any(names):
        return f"its {len(names)} unnamed columns, counted from 0,"
    if any(map(str.isdecimal, names)):  # a number in an option is a position, not such a name
        return listing(f"{name} (column {place})".strip() for place, name in enumerate(names))
    return listing(names)


def _undecided(names: Sequence[str], lacks_time: bool, lacks_ids: bool) -> str:
    if len(names) < 2:
        return "it needs two columns, one of ids and one of times, with a row for each spike"
    roles = ["id"] * lacks_ids + ["time"] * lacks_time
    return (
        f"cannot tell which of {described(names)} hold the {' and the '.join(roles)} of each "
        f"spike: give {' and '.join(role + '_column=' for role in roles)}. {OTHER_LAYOUTS}"
    )
