"""``asset detect``: from a file of spikes to a folder of results."""

import argparse
from pathlib import Path
from typing import Any

import asset
from asset.cli import executors, output
from asset.cli.messages import in_options, tell
from asset.cli.parser import READING, RUNNING, SEARCH, UsageError
from asset.io import ReadError, read_spikes, read_trials
from asset.report.folder import FILES


def _given(arguments: argparse.Namespace, names: Any) -> dict[str, Any]:
    chosen = {name: value for name, value in vars(arguments).items() if name in names}
    return {name: tuple(v) if isinstance(v, list) else v for name, v in chosen.items()}


def _trials(arguments: argparse.Namespace) -> dict[str, Any]:
    if arguments.trials is None:
        if arguments.trials_unit:
            raise UsageError("--trials-unit needs --trials")
        return {}
    rate = _given(arguments, ["sampling_rate"] if arguments.trials_unit == "samples" else [])
    options = _given(arguments, ["decimal"]) | rate
    try:
        return {"trials": read_trials(arguments.trials, time_unit=arguments.trials_unit, **options)}
    except ReadError as error:
        raise ReadError(str(error).replace("time_unit=", "--trials-unit")) from error


def _refuse_inputs_among_outputs(arguments: argparse.Namespace) -> None:
    outputs = {(Path(arguments.output) / name).resolve() for name in FILES}
    for path in filter(None, [arguments.file, arguments.trials]):
        if Path(path).resolve() in outputs:
            raise ValueError(f"{path} would be replaced by the result: choose another folder")


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """All that can fail quickly comes before the search."""
    _refuse_inputs_among_outputs(arguments)
    output.check(arguments)
    settings = _given(arguments, SEARCH | RUNNING) | _trials(arguments)
    own_trials = arguments.trials_from
    if own_trials is None:
        own_trials = not (arguments.no_trials or arguments.trials)
    recording = read_spikes(arguments.file, trials=own_trials, **_given(arguments, READING))
    if not arguments.no_progress:
        tell(f"read {repr(recording).removeprefix('<Recording: ').removesuffix('>')}")
    try:
        with executors.opened(settings.pop("executor", None)) as executor:
            progress = not arguments.no_progress
            result = asset.detect(recording, executor=executor, progress=progress, **settings)
    except KeyboardInterrupt as interrupt:
        if "checkpoint" in settings:
            interrupt.add_note("The same command resumes from the checkpoint")
        raise
    page = {"title": Path(arguments.file).resolve().name, "command": arguments.line}
    try:
        written = output.write(result, arguments, notes=tuple(notes), **page)
    finally:  # after the files, which a closed pipe must not prevent, yet even if they failed
        print(in_options(repr(result)))
    print(f"\n{written}")
