"""``asset detect``: from a file of spikes to a folder of results."""

import argparse
import functools

import asset
from asset.cli import inputs, output, running
from asset.cli.parser import RUNNING, SEARCH


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """All that can fail quickly comes before the search."""
    output.check(arguments, arguments.file, arguments.trials)
    settings = inputs.given(arguments, SEARCH | RUNNING) | inputs.intervals(arguments, "trials")
    search = functools.partial(asset.detect, inputs.recording(arguments))
    output.deliver(running.run(search, settings, arguments), arguments, notes)
