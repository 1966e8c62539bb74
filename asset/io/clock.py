"""The unit of a file's times: from the file or from the caller, never from a guess."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import quantities as pq

from asset.core.wording import warn
from asset.io.errors import ReadError
from asset.spikes.trains import wide_seconds
from asset.spikes.units import positive_hertz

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
#: Whether times can be seconds is judged by the first spikes, given enough gaps between them.
_SPIKES_JUDGED, _LEAST_GAPS = 50_000, 20
#: Spikes that are usually this many seconds apart, for this many seconds, are hardly real.
_LONGEST_USUAL_GAP, _LONG = 5.0, 1000.0


def _unit_name(time_unit: Any) -> str:
    name = time_unit
    if isinstance(time_unit, pq.Quantity) and time_unit.size == 1 and time_unit.magnitude == 1:
        name = time_unit.dimensionality.string
    if not isinstance(name, str) or name.strip().lower() not in UNIT_NAMES:
        raise ValueError(f"time_unit must be one of {', '.join(_SPELLINGS)}, not {time_unit!r}")
    return UNIT_NAMES[name.strip().lower()]


@dataclass(frozen=True)
class Clock:
    """What one party, the caller or the file, says about the times."""

    unit: str | None = None
    #: Samples per second.
    rate: float | None = None
    #: Whether only the format, and not the file, says so. The caller may then know better.
    is_convention: bool = False

    @classmethod
    def checked(cls, time_unit: Any, sampling_rate: Any) -> Self:
        """From the caller's options."""
        clock = cls(
            None if time_unit is None else _unit_name(time_unit),
            None if sampling_rate is None else positive_hertz(sampling_rate, "sampling_rate"),
        )
        if clock.rate and clock.unit not in (None, SAMPLES):
            raise ValueError(f"sampling_rate= is for times in samples, not in {clock.unit}")
        return clock

    def ticks_per_second(self, stated: "Clock") -> float:
        """Reconcile the caller's options with what the file states."""
        if stated.is_convention and (self.unit or self.rate):
            stated = Clock()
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
            warn(f"Using the given sampling rate, {self.rate} Hz; the file says {stated.rate} Hz")
        rate = self.rate or stated.rate
        if rate is None:
            raise ReadError("its times are in samples, but it states no rate: give sampling_rate=")
        return rate

    def frame(self, stated: "Clock") -> float:
        """The time between samples, for times that count them, or else 0."""
        is_samples = self.rate or (self.unit or stated.unit) == SAMPLES
        rate = self.rate or stated.rate
        return 1 / rate if is_samples and rate else 0.0

    def seconds(self, values: np.ndarray, stated: "Clock", are_spikes: bool = True) -> np.ndarray:
        """The file's ``values`` in seconds.

        Seconds in float32 stay so, since binning then allows for their rounding.
        """
        if values.dtype.kind not in "iuf":
            raise ReadError(f"its times are of type {values.dtype}, not numbers")
        ticks = self.ticks_per_second(stated)
        if are_spikes and stated == SECONDS_BY_CONVENTION and self == Clock():
            _refuse_unlike_seconds(values)
        is_assumed = not self.unit and (self.rate or stated.unit == SAMPLES)
        if is_assumed and not are_whole(values):
            raise ReadError(
                "its times are not whole numbers of samples: give time_unit= "
                "(samples, if they do count samples)"
            )
        return values if ticks == 1 and values.dtype.kind == "f" else wide_seconds(values, ticks)


#: What most formats state.
IN_SECONDS = Clock("s")
SECONDS_BY_CONVENTION = Clock("s", is_convention=True)


def are_whole(values: np.ndarray) -> bool:
    """Whether none has a fraction."""
    return values.dtype.kind != "f" or not (np.abs(values - np.rint(values)) > 0).any()


def _refuse_unlike_seconds(values: np.ndarray) -> None:
    """Converters often leave samples or milliseconds where a format prescribes seconds."""
    head = values[:_SPIKES_JUDGED].astype(np.float64)
    gaps = np.diff(head)
    if np.count_nonzero(gaps < 0) > len(gaps) / 4:  # in no order
        gaps = np.diff(np.sort(head))
    gaps = gaps[gaps > 0]
    is_long = len(gaps) >= 5 * _LEAST_GAPS and head.max() > _LONG
    if len(gaps) >= _LEAST_GAPS and are_whole(head):
        cause = "all are whole numbers"
    elif is_long and (usual := np.median(gaps)) > _LONGEST_USUAL_GAP:
        cause = f"spikes would usually be {usual:.3g} s apart"
    else:
        return
    raise ReadError(
        f"its times should be seconds, but {cause}: give time_unit= (s if they are, or ms), "
        "or sampling_rate= if they count samples"
    )
