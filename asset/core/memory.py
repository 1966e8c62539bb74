"""Memory budgets, and refusing what cannot fit before it is allocated."""

import functools
import math
import numbers
import os
import re
import sys
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from asset.core.limits import memory_limit

_PREFIXES = "KMGT"


@functools.cache
def machine_bytes() -> int:
    """The physical memory, or this process's limit where that is lower."""
    if sys.platform == "win32":
        import psutil

        physical = psutil.virtual_memory().total
    else:
        physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return int(min(physical, memory_limit()))


def parse_bytes(size: int | str, name: str) -> int:
    """A number of bytes from an int or from text such as ``"500M"`` or ``"2 GiB"``."""
    if isinstance(size, numbers.Real) and not isinstance(size, bool) and 0 < size < math.inf:
        return int(size)
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([KMGT])I?)?B?\s*", str(size).upper())
    if match is None or float(match[1]) == 0:
        raise ValueError(f'{name} must be a positive size such as "500M" or "2G", not {size!r}')
    return int(float(match[1]) * 1024 ** (_PREFIXES.index(match[2]) + 1 if match[2] else 0))


def format_bytes(count: float, rounded: Callable[[float], int] = round) -> str:
    """``count`` bytes for people to read, and for :func:`parse_bytes`."""
    power = min(max(int(math.log2(max(count, 1)) // 10), 1), len(_PREFIXES))
    return f"{rounded(10 * count / 1024**power) / 10:.1f} {_PREFIXES[power - 1]}iB"


def require_memory(shape: tuple[int, ...], dtype: DTypeLike, what: str) -> None:
    """Raise ``MemoryError`` unless an array of this shape fits in this process's memory."""
    needed = math.prod(int(side) for side in shape) * np.dtype(dtype).itemsize
    if needed > machine_bytes():
        raise MemoryError(
            f"{what} of shape {shape} needs {format_bytes(needed)}, but this process may use "
            f"{format_bytes(machine_bytes())}. Use wider bins or a shorter window, or "
            "asset.detect, which holds no matrix."
        )


def zeros(shape: tuple[int, ...], dtype: DTypeLike, what: str) -> np.ndarray:
    """``np.zeros``, refused at once where filling it would exhaust the machine."""
    require_memory(shape, dtype, what)
    return np.zeros(shape, dtype)
