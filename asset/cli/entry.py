"""Run a command, and turn whatever goes wrong into one line and an exit status."""

import argparse
import atexit
import gc
import importlib
import io
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from asset.cli import parser
from asset.cli.messages import describe, in_options, tell


def _run(arguments: argparse.Namespace) -> int:
    if arguments.command == "doctor":
        return int(importlib.import_module("asset.doctor").run(arguments.tune))
    notes: list[str] = []

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        notes.append(in_options(str(message)))
        tell(f"warning: {notes[-1]}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        importlib.import_module(f"asset.cli.{arguments.command}").run(arguments, notes)
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run ``asset``. Returns 0, or 1 after an error, 2 for a wrong command line, 130 on Ctrl-C."""
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        # The process is ours. Sweeping Numba's objects, on import and on exit, takes 0.25 s.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands = parser.build()
        arguments = commands.parse_args(words)
        if arguments.command is None:
            commands.print_help()
            return 0
        arguments.line = shlex.join(["asset", *words])
        status = _run(arguments)
        sys.stdout.flush()
        return status
    except parser.UsageError as error:
        tell(f"error: {error}")
        return 2
    except BrokenPipeError:
        # The reader has gone, as with "| head"; Python must not flush to it again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (Exception, KeyboardInterrupt) as error:
        if "--traceback" in words:
            raise
        is_interrupt = isinstance(error, KeyboardInterrupt)
        tell(("" if is_interrupt else "error: ") + in_options(describe(error)))
        return 130 if is_interrupt else 1
