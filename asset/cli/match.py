"""``asset match``: from a file of spikes and a saved result to a folder of matches."""

import argparse
import functools

import asset
from asset.cli import inputs, output, running
from asset.cli.messages import tell
from asset.cli.parser import MATCHING, RUNNING
from asset.core.wording import counted
from asset.results import Motif, Result, load


def _chosen(result: Result, numbers: list[int], notes: list[str]) -> list[Motif]:
    if max(numbers) >= len(result.motifs):
        raise ValueError(
            f"there is no motif {max(numbers)}: the result has "
            f"{counted(len(result.motifs), 'motif')}, numbered from 0"
        )
    if moved := [f"motif {k} is its motif {n}" for k, n in enumerate(numbers) if k != n]:
        notes.append(f"The motifs taken from --motifs are numbered anew: {', '.join(moved)}.")
        tell(notes[-1])
    return [result.motifs[number] for number in numbers]


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """All that can fail quickly comes before the search."""
    saved = inputs.saved_result(arguments.motifs)
    output.check(arguments, saved, arguments.file, arguments.trials, arguments.events)
    settings = inputs.given(arguments, MATCHING | RUNNING)
    settings |= inputs.intervals(arguments, "trials") | inputs.intervals(arguments, "events")
    if arguments.forward_only:
        settings["reverse"] = False
    source = load(saved)
    templates = _chosen(source, arguments.motif, notes) if arguments.motif else source
    search = functools.partial(asset.match, inputs.recording(arguments), templates)
    output.deliver(running.run(search, settings, arguments), arguments, notes)
