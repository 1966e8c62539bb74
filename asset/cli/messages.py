"""Errors and warnings as single lines, in the words of the command line."""

import re
from collections.abc import Sequence

from asset.cli.parser import MATCHING, READING, RUNNING, SEARCH, flag
from asset.core.streams import StandardError

_WHOLE_PHRASES = {
    "trials=False": "--no-trials",
    "trials=": "--trials-from",
    "header=True": "--header yes",
    "header=False": "--header no",
    "report=False": "--no-report",
    "overwrite=True": "--overwrite",
    "reverse=": "--forward-only",
    "events=": "--events",
    "alpha=None": "--alpha none",
}
_NAMES = [*READING, *SEARCH, *RUNNING, *MATCHING]
# A name is an option before "=", or where its underscore shows it to be no ordinary word.
_KEYWORD = re.compile(
    rf"(?<![^\s(])(?:({'|'.join(_WHOLE_PHRASES)})|({'|'.join(_NAMES)})=|"
    rf"({'|'.join(name for name in _NAMES if '_' in name)})(?=[,.;)]?(?:\s|$)))"
)
_LIST = re.compile(r"(?<=\w=)\[([^\]]*)\]")


def in_options(text: str, typed: Sequence[str] = ()) -> str:
    """``give time_unit=`` becomes ``give --time-unit``. A path that was ``typed`` is left alone."""
    for word in typed:
        if word in text and in_options(word) != word:
            return word.join(in_options(part, typed) for part in text.split(word))

    def option(match: re.Match[str]) -> str:
        has_value = match[0].endswith("=") and re.match(r"[^\s,.;)]", text[match.end() :])
        name = _WHOLE_PHRASES[match[1]] if match[1] else flag(match[2] or match[3])
        return name + (" " if has_value else "")

    text = _LIST.sub(lambda match: match[1].replace(", ", ","), text)
    return _KEYWORD.sub(option, text)


def describe(error: BaseException) -> str:
    """The cause, and any notes that were added on the way."""
    if isinstance(error, KeyboardInterrupt):
        cause = str(error) or "interrupted"
    elif isinstance(error, OSError) and error.strerror:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    elif isinstance(error, MemoryError):
        cause = str(error) or "out of memory"
    elif isinstance(error, ValueError | TypeError | OSError | ImportError | RuntimeError):
        cause = str(error) or type(error).__name__
    else:
        cause = f"{type(error).__name__}: {error} (--traceback shows where)"
    return ". ".join([cause.rstrip("."), *getattr(error, "__notes__", ())])


def tell(text: str) -> None:
    """One line on standard error, with nothing in it that a terminal would act on."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
    StandardError().write(f"asset: {line}\n")
