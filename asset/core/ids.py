"""The user's own names for neurons, which may be of any hashable type."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import numpy as np


def plain_ids(ids: Iterable[Any]) -> list[Hashable]:
    """The ids, with NumPy scalars as the Python values they equal."""
    return [key.item() if isinstance(key, np.generic) else key for key in ids]


def sorted_ids(ids: Collection[Any]) -> list[Any]:
    """In ascending order or, if they cannot be compared, by type and then as text."""
    try:
        return sorted(ids)
    except TypeError:
        return sorted(ids, key=lambda key: (type(key).__name__, str(key)))
