"""Spike times by id, with the window and trials they were recorded in."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import quantities as pq

from asset.core.ids import plain_ids
from asset.spikes import trains
from asset.spikes.units import optional_seconds, per_second, seconds_array

#: A population that is silent for this many seconds was probably not being recorded.
LATE_START = 1.0


def presumed_start(first_spike: float) -> float:
    """When a recording that states no start is taken to begin."""
    return 0.0 if 0 <= first_spike < LATE_START else first_spike


def split_by_index(values: np.ndarray, indices: np.ndarray, count: int) -> list[np.ndarray]:
    """For each index below ``count``, the values that have it, in their order."""
    # NumPy's stable sort of 16-bit keys is a radix sort.
    keys = indices.astype(np.uint16) if count <= 2**16 else indices
    ends = np.cumsum(np.bincount(indices, minlength=count))
    return np.split(values[np.argsort(keys, kind="stable")], ends)[:-1]


class Recording(Mapping[Hashable, pq.Quantity]):
    """A read-only mapping from unit ids to sorted spike times, on one clock.

    Parameters
    ----------
    times_by_id : mapping
        Each unit's spike times, as a Quantity array or Neo spike train. They are copied.
    t_start, t_stop : Quantity, optional
        When the recording began and ended. By default, what Neo trains state. Otherwise it
        runs through the last spike, from 0 if the first spike lies in the first second and
        from that spike's bin if not.
    trials : Quantity of shape (n, 2), optional
        The start and stop of each trial; also a list of pairs, a Neo ``Epoch`` or a pynapple
        ``IntervalSet``. :func:`asset.detect` then searches these intervals alone.
    trial_offsets : Quantity of shape (n,), optional
        For trials that were recorded on clocks of their own and laid end to end: what was added
        to the times of each. :func:`asset.detect` reports times on those clocks.
    open_ended : bool
        Whether the trials' true ends are unknown, and each stop is only the last spike. Each trial
        then runs through that spike's bin.

    Examples
    --------
    >>> import quantities as pq
    >>> from asset import Recording
    >>> recording = Recording({"a": [0.3, 0.1] * pq.s, "b": [0.2] * pq.s}, t_stop=1 * pq.s)
    >>> print(recording["a"])
    [0.1 0.3] s
    """

    def __init__(
        self,
        times_by_id: Mapping[Any, Any],
        t_start: pq.Quantity | None = None,
        t_stop: pq.Quantity | None = None,
        trials: Any = None,
        trial_offsets: pq.Quantity | None = None,
        *,
        open_ended: bool = False,
    ) -> None:
        if not isinstance(times_by_id, Mapping):
            raise TypeError(
                f"a Recording takes a mapping from ids to times, not a {type(times_by_id).__name__}"
            )
        self._trains = {key: _sorted_copy(key, train) for key, train in times_by_id.items()}
        self._start: float | None = optional_seconds(t_start, "t_start")
        self._stop: float | None = optional_seconds(t_stop, "t_stop")
        self._trials: np.ndarray | None = None if trials is None else trains.read_intervals(trials)
        self._offsets: np.ndarray | None = None
        self._open_ended: bool = open_ended
        given = list(times_by_id.values())
        if self._start is None:
            self._start = trains.agreed_bound(trains.stated_bounds(given, "t_start"), "t_start")
        if self._stop is None:
            self._stop = trains.agreed_bound(trains.stated_bounds(given, "t_stop"), "t_stop")
        if isinstance(times_by_id, Recording):
            self._start = times_by_id._start if t_start is None else self._start
            self._stop = times_by_id._stop if t_stop is None else self._stop
            if trials is None:
                self._trials, self._offsets = times_by_id._trials, times_by_id._offsets
                self._open_ended = times_by_id._open_ended
        if trial_offsets is not None:
            self._offsets = seconds_array(trial_offsets, "trial_offsets")
            if self._trials is None or self._offsets.shape != (len(self._trials),):
                raise ValueError("trial_offsets must hold one time for each trial")
        if self._start is not None and self._stop is not None and self._stop <= self._start:
            raise ValueError(f"t_stop ({self._stop} s) must come after t_start ({self._start} s)")

    @classmethod
    def from_arrays(
        cls,
        times: pq.Quantity,
        ids: Any,
        *,
        all_ids: Iterable[Hashable] | None = None,
        t_start: pq.Quantity | None = None,
        t_stop: pq.Quantity | None = None,
        trials: Any = None,
        trial_offsets: pq.Quantity | None = None,
    ) -> Self:
        """From each spike's time and id, in any order.

        Parameters
        ----------
        times : Quantity
            The time of each spike.
        ids : array_like
            The unit of each spike. Whole floats become ints.
        all_ids : iterable, optional
            Every unit in the order wanted, silent ones too. By default, the ids in ascending
            order.
        t_start, t_stop, trials, trial_offsets : optional
            As for :class:`Recording`.
        """
        values, _ = trains.check_train(times, "the spike times")
        names, neurons = trains.index_ids(ids, len(values))
        found = dict(zip(names, split_by_index(values, neurons, len(names)), strict=True))
        wanted = names if all_ids is None else plain_ids(all_ids)
        if len(set(wanted)) < len(wanted):
            raise ValueError("all_ids holds an id twice")
        if missing := found.keys() - set(wanted):
            raise ValueError(f"id {missing.pop()!r} has spikes but is not in all_ids")
        unit = getattr(times, "dimensionality", pq.s)
        by_id = {key: pq.Quantity(found.get(key, values[:0]), unit) for key in wanted}
        return cls(by_id, t_start, t_stop, trials, trial_offsets)

    @property
    def t_start(self) -> pq.Quantity:
        """When the recording began."""
        if self._start is not None:
            return self._start * pq.s
        return presumed_start(min(self._extremes(0), default=0.0)) * pq.s

    @property
    def t_stop(self) -> pq.Quantity:
        """When the recording ended; where that is not known, its last spike or trial did."""
        if self._stop is not None:
            return self._stop * pq.s
        return max(self._extremes(-1), default=self.t_start.item()) * pq.s

    @property
    def trials(self) -> pq.Quantity | None:
        """The start and stop of each trial, of shape ``(n, 2)``, or None."""
        return None if self._trials is None else self._trials * pq.s

    @property
    def trial_offsets(self) -> pq.Quantity | None:
        """What was added to each trial's own clock, or None."""
        return None if self._offsets is None else self._offsets * pq.s

    def _extremes(self, end: int) -> list[float]:
        """The first (0) or last (-1) time of each train, and the bounds of the trials."""
        times = [t.item(end) / per_second(t, "times") for t in self._trains.values() if len(t)]
        return times if self._trials is None else times + self._trials[:, end].tolist()

    def _spike_set(self) -> trains.SpikeSet:
        return replace(
            trains.from_trains(list(self._trains.values()), list(self._trains)),
            starts=None if self._start is None else (self._start, self._start),
            stops=None if self._stop is None else (self._stop, self._stop),
            intervals=self._trials,
            offsets=self._offsets,
            open_ended=self._open_ended,
        )

    def __getitem__(self, key: Hashable) -> pq.Quantity:
        return self._trains[key]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._trains)

    def __len__(self) -> int:
        return len(self._trains)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Recording):
            return NotImplemented
        if list(self) != list(other) or not self:
            return list(self) == list(other)
        mine, theirs = self._spike_set(), other._spike_set()
        return all(
            np.array_equal(getattr(mine, field), getattr(theirs, field))
            for field in (
                "neurons",
                "times",
                "starts",
                "stops",
                "intervals",
                "offsets",
                "open_ended",
            )
        )

    def __repr__(self) -> str:
        n_spikes = sum(map(len, self._trains.values()))
        in_trials = "" if self._trials is None else f", {len(self._trials):,} trials"
        return (
            f"<Recording: {len(self):,} units, {n_spikes:,} spikes, "
            f"{_brief(self.t_start)} to {_brief(self.t_stop)}{in_trials}>"
        )


def _brief(time: pq.Quantity) -> str:
    return f"{round(time.item(), 6):.13g} s"


def of_drawn_trains(seconds: list[np.ndarray], length: float) -> Recording:
    """Times lie from 0 up to ``length``, and would cost more to check than to draw."""
    recording, unit = Recording({}, 0 * pq.s, length * pq.s), pq.s.dimensionality
    for neuron, times in enumerate(map(np.sort, seconds)):
        times.flags.writeable = False
        recording._trains[neuron] = pq.Quantity(times, unit)
    return recording


def _sorted_copy(key: Hashable, train: Any) -> pq.Quantity:
    values, _ = trains.check_train(train, f"train {key!r}")
    values = values.copy() if (values[:-1] <= values[1:]).all() else np.sort(values)
    if len(values) and not (math.isfinite(values[0]) and math.isfinite(values[-1])):
        trains.refuse_non_finite(values, np.zeros(len(values), int), [key])
    values.flags.writeable = False
    return pq.Quantity(values, getattr(train, "dimensionality", pq.s))
