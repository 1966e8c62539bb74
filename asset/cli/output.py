"""The folder that ``-o`` names, for every command that has one."""

import argparse
from pathlib import Path
from typing import Any

from asset.report.folder import check_folder, write_folder
from asset.results import Result


def check(arguments: argparse.Namespace) -> None:
    """Raise now whatever would stop :func:`write` later."""
    check_folder(Path(arguments.output), arguments.overwrite, not arguments.no_report)


def write(result: Result, arguments: argparse.Namespace, **page: Any) -> str:
    """Write the files, and return the line that says so."""
    options = {"report": not arguments.no_report, "overwrite": arguments.overwrite}
    files = write_folder(result, arguments.output, **options, **page)
    return f"Wrote {', '.join(file.name for file in files)} to {arguments.output}"
