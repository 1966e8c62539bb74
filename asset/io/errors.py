"""How reading fails: one line that names the file and the cause."""

import contextlib
from collections.abc import Iterable, Iterator


class ReadError(ValueError):
    """A file is damaged, foreign, or ambiguous without a further option."""


def one_line(error: BaseException) -> str:
    """The error's message without line breaks."""
    return " ".join(str(error).split()) or type(error).__name__


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(str(item)[:40]) for item in items]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "") or "none"


@contextlib.contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Around another library's parser, which may raise anything for a damaged file."""
    try:
        yield
    except (ReadError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = one_line(error)[:200]
        raise ReadError(
            f"cannot be read as {kind}; it is cut short or foreign ({cause})"
        ) from error


@contextlib.contextmanager
def naming(path: object) -> Iterator[None]:
    """Put the file's name before the message of each complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ReadError(f"{path}: {one_line(error)}") from error.__cause__
