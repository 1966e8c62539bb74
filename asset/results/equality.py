"""Equality of findings that hold arrays."""

from dataclasses import fields
from typing import Any

import numpy as np


def same_array(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == second.dtype.kind == "f")


def same_fields(first: Any, second: Any) -> bool:
    """Whether two dataclasses of one kind are equal, with NaN equal to NaN."""
    names = [each.name for each in fields(first) if each.compare]
    return all(
        same_array(np.asarray(mine), np.asarray(theirs))
        if isinstance(mine, np.ndarray) or isinstance(theirs, np.ndarray)
        else mine == theirs
        for mine, theirs in ((getattr(first, name), getattr(second, name)) for name in names)
    )
