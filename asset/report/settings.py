"""The settings of a search: which were given, and the call that repeats it."""

from typing import Any

import numpy as np

from asset.core.wording import counted, span_text
from asset.results import Matches, Result

#: Settings that a result stores as seconds.
_TIMES = {"bin_size", "kernel_width", "max_lag", "time_scale", "durations"}
#: Those that follow from the data or from other settings, unless they are given.
_AUTOMATIC = {*_TIMES - {"durations"}, "thresholds", "rng"}


def setting_text(name: str, value: Any) -> str:
    """A setting's value, with its unit."""
    if value is None:
        return "none"
    if name in _TIMES:
        return span_text(np.min(value), np.max(value), 4)
    values = value if isinstance(value, tuple | list) else [value]
    texts = [f"{each:.15g}" if isinstance(each, float) else str(each) for each in values]
    return (" to " if name == "speeds" else ", ").join(texts)


def _origin(result: Result, name: str, value: Any) -> str:
    if name in (result.history.given or {}):
        return "given"
    is_fixed = value is None or (name == "thresholds" and not result.tested)
    return "automatic" if name in _AUTOMATIC and not is_fixed else "default"


def settings_table(result: Result) -> list[list[str]]:
    """The heading, then the rows. The last column is left out where a file does not say."""
    given = result.history.given
    # No call takes these. Of the precisions, only those in the methods had blocks enough.
    derived = ("bin_size", "resolutions") if isinstance(result, Matches) else ("precisions",)
    values = {
        name: value
        for name, value in (result.settings | {"rng": result.seed}).items()
        if name not in derived
    }
    extents = {"trials": counted(len(result.spikes.trial_starts), "trial")}
    if isinstance(result, Matches):
        extents["events"] = counted(len(result.event_bounds), "event")
    for name, source in (given or {}).items():
        values.setdefault(name, extents.get(name, source.replace("* pq.", "")))
    rows = [
        [name, value if isinstance(value, str) else setting_text(name, value)]
        + [_origin(result, name, value)] * (given is not None)
        for name, value in values.items()
    ]
    return [["Setting", "Value", "Origin"][: len(rows[0])], *rows]


def python_call(result: Result) -> str | None:
    """Automatic settings stay out of it, since giving them can change the search."""
    if result.history.given is None:
        return None
    given = result.history.given | ({} if result.seed is None else {"rng": str(result.seed)})
    data = ["spikes", "templates"] if isinstance(result, Matches) else ["spikes"]
    arguments = [*data, *(f"{name}={source}" for name, source in given.items())]
    return f"asset.{result.KIND}({', '.join(arguments)})"
