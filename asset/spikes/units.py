"""From quantities to plain seconds, with the same answer in any unit and float type."""

import functools
import math
from fractions import Fraction
from typing import Any

import numpy as np
import quantities as pq


@functools.lru_cache(maxsize=256)
def _per_second(powers: tuple[tuple[Any, float], ...]) -> float | None:
    """How many of this unit make a second, or None where it is no unit of time."""
    unit = math.prod((base**power for base, power in powers), start=pq.Quantity(1.0))
    try:
        count = 1.0 / unit.rescale(pq.s).item()
    except ValueError:
        return None
    # Dividing by exactly 1000 rounds correctly; multiplying by the float 0.001 does not.
    return float(round(count)) if math.isclose(count, round(count), rel_tol=1e-14) else count


def per_second(quantity: Any, name: str) -> float:
    """What to divide the magnitude of ``quantity`` by to get seconds."""
    if not isinstance(quantity, pq.Quantity):
        raise TypeError(
            f"{name} must have a unit of time, but is a plain {type(quantity).__name__}: "
            "multiply it by one, such as quantities.s or quantities.ms"
        )
    # The public ``dimensionality`` makes a copy, which costs more than all else done per train.
    count = _per_second(tuple(quantity._dimensionality.items()))
    if count is None:
        raise ValueError(f"{name} must have a unit of time, not {quantity.dimensionality}")
    return count


def is_narrow(dtype: np.dtype) -> bool:
    """Whether this is a float type with fewer digits than float64."""
    return dtype.kind == "f" and dtype.itemsize < 8


@functools.lru_cache(maxsize=4096)
def _intended(value: float, dtype: np.dtype) -> float:
    """The round number that a narrow float stands for: 0.005 or 1/30, not 0.004999999888."""
    if math.isfinite(value):
        for simple in (float(f"{value:.6g}"), float(Fraction(value).limit_denominator(1000))):
            if math.isclose(simple, value, rel_tol=float(np.finfo(dtype).eps)):
                return simple
    return value


def seconds(quantity: Any, name: str) -> float:
    """One finite time in seconds; ``name`` is the argument that errors speak of."""
    count = per_second(quantity, name)
    if quantity.size != 1:
        raise ValueError(f"{name} must be a single time, not {quantity.size} of them")
    value = quantity.item()
    if is_narrow(quantity.dtype):
        value = _intended(value, quantity.dtype)
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {quantity}")
    return value / count


def optional_seconds(quantity: Any, name: str) -> float | None:
    """As :func:`seconds`, letting None through."""
    return None if quantity is None else seconds(quantity, name)


def duration(quantity: Any, name: str) -> float:
    """One positive time in seconds."""
    value = seconds(quantity, name)
    if value <= 0:
        raise ValueError(f"{name} must be positive, not {quantity}")
    return value


def seconds_array(quantity: Any, name: str) -> np.ndarray:
    """A few finite times, such as the bounds of trials, as float64 seconds."""
    count = per_second(quantity, name)
    given = np.asarray(quantity)
    values = given.astype(np.float64)
    if is_narrow(given.dtype):
        intended = [_intended(value, given.dtype) for value in given.ravel().tolist()]
        values = np.reshape(intended, given.shape)
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, but there is a NaN or an infinity")
    return values / count


def rounding(*times: float) -> float:
    """How far float64 arithmetic and changes of unit may have moved times of this size."""
    return 4 * math.ulp(1.0) * max(map(abs, times))


def same_time(first: float, second: float) -> bool:
    """Whether two times in seconds differ by rounding alone."""
    return abs(first - second) <= 1e-12 + rounding(first, second)
