"""``asset report``: the tables and the report of a saved result."""

import argparse

from asset.cli import output
from asset.results import load


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """Write what ``asset detect`` would have written."""
    print(output.write(load(arguments.file), arguments))
