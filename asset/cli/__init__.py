"""The ``asset`` command."""

from asset.cli.entry import main

__all__ = ["main"]
