"""Values as they are typed. Heavy imports wait until one is needed, to keep ``--help`` quick."""

import argparse
import re
from typing import Any

_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_TIME_UNITS = {"us": "us", "µs": "us", "ms": "ms", "s": "s", "min": "min", "h": "h"}


def time(text: str) -> Any:
    """``5ms``, ``0.2 s`` or ``1/30s`` as a Quantity."""
    match = re.fullmatch(rf"\s*({_NUMBER})(?:/({_NUMBER}))?\s*(\w+)\s*", text)
    if match is None or match[3] not in _TIME_UNITS or float(match[2] or 1) == 0:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time with its unit, such as 5ms, 2s, 1/30s or 10min"
        )
    import quantities as pq

    return pq.Quantity(float(match[1]) / float(match[2] or 1), _TIME_UNITS[match[3]])


def rate(text: str) -> float:
    """``30000``, ``30000Hz`` or ``30kHz`` in hertz."""
    match = re.fullmatch(rf"\s*({_NUMBER})\s*(k?hz)?\s*", text.lower())
    if match is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not a rate such as 30000 or 30kHz")
    return float(match[1]) * (1000 if match[2] == "khz" else 1)


def alpha(text: str) -> float | None:
    """A number, or ``none``."""
    if text.lower() != "none" and not re.fullmatch(_NUMBER, text):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number such as 0.05 nor none")
    return None if text.lower() == "none" else float(text)


def yes_or_no(text: str) -> bool:
    """``yes`` or ``no``."""
    if text.lower() not in ("yes", "no"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither yes nor no")
    return text.lower() == "yes"


def column(text: str) -> str | int:
    """A column's number, or else its name."""
    return int(text) if text.isdecimal() else text


def items(text: str) -> list[str]:
    """A list with commas between its items."""
    return [item.strip() for item in text.split(",") if item.strip()]


def indices(text: str) -> list[int]:
    """Different numbers from 0, with commas between them."""
    found = [int(item) for item in items(text) if item.isdecimal()]
    if not found or len(set(found)) < len(items(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no list of different numbers such as 0,2")
    return found


def columns(text: str) -> str | int | list[str | int]:
    """One column, or several with commas between them."""
    found = [column(item) for item in items(text)]
    return found[0] if len(found) == 1 else found


def executor(text: str) -> tuple[str, str]:
    """The kind of executor, and what follows its colon."""
    if not re.fullmatch(r"(processes|threads):[1-9]\d{0,2}|dask:.+|mpi", text):
        raise argparse.ArgumentTypeError(
            f"{text!r} is none of processes:N, threads:N, dask:ADDRESS and mpi"
        )
    kind, _, detail = text.partition(":")
    return kind, detail
