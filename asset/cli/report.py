"""``asset report``: the tables and the report of a saved result."""

import argparse
from pathlib import Path

from asset.cli import output
from asset.report.folder import RESULT
from asset.results import load


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """Write what ``asset detect`` would have written."""
    path = Path(arguments.file)
    print(output.write(load(path / RESULT if path.is_dir() else path), arguments))
