"""The spikes, intervals and results that a command line names."""

import argparse
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from asset.cli.messages import tell
from asset.cli.parser import INTERVALS, READING, UsageError
from asset.core.wording import counted, listing
from asset.io import ReadError, read_spikes
from asset.io.clock import Clock
from asset.io.options import Options
from asset.io.reading import intervals_in
from asset.report.folder import RESULT
from asset.spikes.frame_steps import SHORTEST_FRAME
from asset.spikes.recording import Recording


def given(arguments: argparse.Namespace, names: Any) -> dict[str, Any]:
    """Those of these options that were given, as keyword arguments."""
    chosen = {name: value for name, value in vars(arguments).items() if name in names}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in chosen.items()}


def _tell_read(arguments: argparse.Namespace, what: str, columns: Mapping[str, list[Any]]) -> None:
    if arguments.no_progress:
        return
    roles = [
        f"{listing(names)} for {'nothing' if role == 'nothing' else 'the ' + role}"
        for role, names in columns.items()
    ]
    tell(f"read {what}" + f", taking {'; '.join(roles)}" * bool(roles))


def _lends_rate(arguments: argparse.Namespace, name: str) -> bool:
    """Whether ``--sampling-rate`` is also that of a table of intervals."""
    in_samples = getattr(arguments, f"{name}_unit", None) == "samples"
    return in_samples and getattr(arguments, f"{name}_rate") is None


def _in_own_options(text: str, name: str) -> str:
    """``time_unit=`` becomes ``--events-unit``, since ``--time-unit`` is that of the spikes."""

    def option(match: re.Match[str]) -> str:
        value = {"=True": " yes", "=False": " no"}.get(match[2] or "", " " * bool(match[3]))
        return f"--{name}-{INTERVALS[match[1]][0]}{value}"

    ending = r"(=True|=False|=)(?=([^\s,.;)])?)|(?= must)"
    return re.sub(rf"(?<![^\s(])({'|'.join(INTERVALS)})(?:{ending})", option, text)


def intervals(arguments: argparse.Namespace, name: str) -> dict[str, Any]:
    """The table of ``--trials`` or ``--events``, if any, as a keyword argument."""
    own = {key: getattr(arguments, f"{name}_{word}") for key, (word, _) in INTERVALS.items()}
    if (path := getattr(arguments, name)) is None:
        if unused := [key for key, value in own.items() if value is not None]:
            raise UsageError(f"--{name}-{INTERVALS[unused[0]][0]} needs --{name}")
        return {}
    shared, unit, rate = vars(arguments), own.pop("time_unit"), own.pop("sampling_rate")
    spikes_rate = shared.get("sampling_rate")
    own["decimal"] = own["decimal"] or shared.get("decimal")
    # Both files count the same frames of imaging, but samples may be those of another signal.
    frame_rate = spikes_rate if spikes_rate and spikes_rate * SHORTEST_FRAME <= 1 else None
    try:
        clock = Clock.checked(unit, spikes_rate if _lends_rate(arguments, name) else rate)
        options = Options(clock, **own)
        if "decimal" in shared:  # it may be for the spikes alone
            options.used.add("decimal")
        bounds = intervals_in(path, options, frame_rate)
    except ValueError as error:
        raise ReadError(_in_own_options(str(error), name)) from error
    _tell_read(arguments, counted(len(bounds), name.removesuffix("s")), options.taken)
    return {name: bounds}


def recording(arguments: argparse.Namespace) -> Recording:
    """With the file's own trials, unless others or none were asked for."""
    own_trials = arguments.trials_from
    if own_trials is None:
        own_trials = not (arguments.no_trials or arguments.trials)
    read = partial(read_spikes, arguments.file, trials=own_trials, **given(arguments, READING))
    try:
        spikes = read()
    except ValueError as error:
        if not any(_lends_rate(arguments, name) for name in ("trials", "events")):
            raise
        try:  # the rate may be for the intervals alone
            spikes = read(sampling_rate=None)
        except ValueError:
            raise error from error.__cause__
    summary = repr(spikes).removeprefix("<Recording: ").removesuffix(">")
    _tell_read(arguments, summary, spikes.columns_read)
    return spikes


def saved_result(name: str) -> Path:
    """The file itself, or the one in a folder of results."""
    path = Path(name)
    return path / RESULT if path.is_dir() else path
