"""A search with the options that say where it runs."""

import argparse
from collections.abc import Callable
from typing import Any

from asset.cli import executors, output
from asset.results import Result


def run(
    search: Callable[..., Result], settings: dict[str, Any], arguments: argparse.Namespace
) -> Result:
    if "checkpoint" in settings:
        output.make_room_for(settings["checkpoint"], arguments)
    try:
        with executors.opened(settings.pop("executor", None)) as executor:
            return search(executor=executor, progress=not arguments.no_progress, **settings)
    except KeyboardInterrupt as interrupt:
        if "checkpoint" in settings:
            interrupt.add_note("The same command resumes from the checkpoint")
        raise
