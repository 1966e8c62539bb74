"""The one plain record that every source of spikes gives, whether a file or an object."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Trials:
    """The trials on one clock. All times here are float64 seconds."""

    #: The start and stop of each, as (n, 2).
    bounds: np.ndarray
    #: What was added to each trial's own clock to lay the trials on this one.
    offsets: np.ndarray | None = None
    #: Whether each stop is only the trial's last spike.
    open_ended: bool = False
    #: The source's own label for each, if it has any.
    ids: list[Hashable] | None = None
    #: Where unobserved time cut the trials as given: how many of these each of them became.
    parts: list[int] | None = None


@dataclass(frozen=True, eq=False)
class Timing:
    """What a source says about when it was recorded, with None for what it leaves open."""

    #: The earliest and the latest start that the trains state; likewise their stops.
    starts: tuple[float, float] | None = None
    stops: tuple[float, float] | None = None
    #: Sorted intervals, outside which there are no data. The first and last may be endless.
    observed: np.ndarray | None = None
    trials: Trials | None = None
    #: Where a trial's trains state different windows: the part of each that they agree on.
    agreed: np.ndarray | None = None
    #: The time between samples or frames, or 0.
    frame: float = 0.0

    @classmethod
    def between(cls, start: float, stop: float) -> "Timing":
        return cls((start, start), (stop, stop))


@dataclass(frozen=True, eq=False)
class SpikeRecord:
    """The spikes of one clock, in the order of their source."""

    ids: list[Hashable]
    #: Each spike's index into ``ids``; int32 for binning.
    neurons: np.ndarray
    #: Seconds. For binning they are float64, and those that came in a narrow float type are at
    #: the top of their range.
    times: np.ndarray
    #: The largest error of any time, from its float type.
    blur: float = 0.0
    timing: Timing = field(default_factory=Timing)
    #: False where the ids are only positions in a list.
    named: bool = True
    #: False for plain arrays, which may hold their spikes in any order.
    is_ordered: bool = True
    #: Each unit's curation label, or None for a source that knows no curation.
    labels: list[str] | None = None
    #: The start and stop that each unit states, or NaN. The check folds them into ``timing``.
    unit_windows: np.ndarray | None = None
    #: The intervals in which each unit was observed, if it states any. Likewise folded.
    unit_observed: list[np.ndarray] | None = None
