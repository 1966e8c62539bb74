"""The unit of a file's times: from the file or from the caller, never from a guess."""

import math
import numbers
import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import quantities as pq

from asset.io.errors import ReadError
from asset.spikes.trains import wide_seconds

SAMPLES = "samples"
_SPELLINGS = {
    "s": "s sec secs second seconds",
    "ms": "ms msec msecs millisecond milliseconds millis",
    "us": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec usecs microsecond microseconds",
    "ns": "ns nsec nanosecond nanoseconds",
    "min": "min mins minute minutes",
    SAMPLES: "sample samples frame frames tick ticks step steps",
}
#: Each way to write a unit, in lower case, with its standard name.
UNIT_NAMES = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}


def _unit_name(time_unit: Any) -> str:
    name = time_unit
    if isinstance(time_unit, pq.Quantity) and time_unit.size == 1 and time_unit.magnitude == 1:
        name = time_unit.dimensionality.string
    if not isinstance(name, str) or name.strip().lower() not in UNIT_NAMES:
        raise ValueError(f"time_unit must be one of {', '.join(_SPELLINGS)}, not {time_unit!r}")
    return UNIT_NAMES[name.strip().lower()]


def hertz(rate: Any, name: str) -> float:
    """``rate``, a frequency or a plain number of hertz, as a positive float."""
    value = rate
    if isinstance(rate, pq.Quantity) and rate.size == 1:
        is_frequency = not (rate.units * pq.s).simplified.dimensionality
        value = rate.rescale("Hz").item() if is_frequency else None
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 < float(value) < math.inf
    ):
        raise ValueError(f"{name} must be a positive frequency, not {rate!r}")
    return float(value)


@dataclass(frozen=True)
class Clock:
    """What one party, the caller or the file, says about the times."""

    unit: str | None = None
    #: Samples per second.
    rate: float | None = None

    @classmethod
    def checked(cls, time_unit: Any, sampling_rate: Any) -> Self:
        """From the caller's options."""
        clock = cls(
            None if time_unit is None else _unit_name(time_unit),
            None if sampling_rate is None else hertz(sampling_rate, "sampling_rate"),
        )
        if clock.rate and clock.unit not in (None, SAMPLES):
            raise ValueError(f"sampling_rate= is for times in samples, not in {clock.unit}")
        return clock

    def ticks_per_second(self, stated: "Clock") -> float:
        """Reconcile the caller's options with what the file states."""
        if self.unit and stated.unit and self.unit != stated.unit:
            raise ReadError(f"its times are in {stated.unit}, but time_unit= says {self.unit}")
        unit = self.unit or stated.unit or (SAMPLES if self.rate else None)
        if unit is None:
            raise ReadError(
                "it does not state the unit of its times: give time_unit= (s, ms, us, samples), "
                "and sampling_rate= for samples"
            )
        if unit != SAMPLES:
            if self.rate:
                raise ReadError(f"its times are in {unit}, so sampling_rate= does not apply")
            return _TICKS_PER_SECOND[unit]
        if self.rate and stated.rate and self.rate != stated.rate:
            warnings.warn(
                f"Using the given sampling rate, {self.rate} Hz; the file says {stated.rate} Hz",
                stacklevel=2,
            )
        rate = self.rate or stated.rate
        if rate is None:
            raise ReadError("its times are in samples, but it states no rate: give sampling_rate=")
        return rate

    def seconds(self, values: np.ndarray, stated: "Clock") -> np.ndarray:
        """The file's ``values`` in seconds.

        Seconds in float32 stay so, since binning then allows for their rounding.
        """
        if values.dtype.kind not in "iuf":
            raise ReadError(f"its times are of type {values.dtype}, not numbers")
        ticks = self.ticks_per_second(stated)
        if values.dtype.kind == "f":
            if not np.isfinite(values).all():
                place = int(np.argmin(np.isfinite(values)))
                raise ReadError(f"the time of spike {place + 1} is {values.flat[place]}")
            is_assumed = not self.unit and (stated.unit or SAMPLES) == SAMPLES
            if is_assumed and (values != np.rint(values)).any():
                raise ReadError(
                    "its times are not whole numbers of samples: give time_unit= "
                    "(samples, if they do count samples)"
                )
        return values if ticks == 1 and values.dtype.kind == "f" else wide_seconds(values, ticks)


#: What most formats state.
IN_SECONDS = Clock("s")
