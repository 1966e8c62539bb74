"""``asset report``: the tables and the report of a saved result."""

import argparse

from asset.report import write_folder
from asset.results import load


def run(arguments: argparse.Namespace, notes: list[str]) -> None:
    """Write what ``asset detect`` would have written."""
    files = write_folder(load(arguments.file), arguments.output, overwrite=arguments.overwrite)
    print(f"Wrote {', '.join(file.name for file in files)} to {arguments.output}")
