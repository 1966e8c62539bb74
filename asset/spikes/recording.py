"""Spike times by id, with the window and trials they were recorded in."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import quantities as pq

from asset.core.ids import index_ids, plain_ids, split_by_index
from asset.spikes import intervals, libraries, trains
from asset.spikes.activity import from_matrix
from asset.spikes.checking import checked, observed_only, presumed_start
from asset.spikes.labels import Selection
from asset.spikes.record import SpikeRecord, Timing, Trials
from asset.spikes.units import optional_seconds, per_second, positive_hertz, seconds_array

_EVERY_UNIT = Selection(include_noise=True)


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
    trial_ids : list, optional
        A label for each trial, which a result's tables give as ``trial_id``.
    observed : Quantity of shape (n, 2), optional
        The intervals outside which nothing was recorded. Trials, also those given to
        :func:`asset.detect`, are cut to them. Without trials, each interval is one.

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
        trial_ids: Iterable[Hashable] | None = None,
        observed: Any = None,
    ) -> None:
        if not isinstance(times_by_id, Mapping):
            raise TypeError(
                f"a Recording takes a mapping from ids to times, not a {type(times_by_id).__name__}"
            )
        self._trains = _sorted_copies(times_by_id)
        self._columns: Mapping[str, list[str | int]] = {}
        timing = _stated_timing(times_by_id, t_start, t_stop)
        own = timing.trials if trials is None else Trials(intervals.read_intervals(trials))
        n_trials = None if own is None else len(own.bounds)
        if own and trials is not None:
            own = replace(own, open_ended=open_ended)
        if trial_offsets is not None:
            offsets = seconds_array(trial_offsets, "trial_offsets")
            if own is None or offsets.shape != (n_trials,):
                raise ValueError("trial_offsets must hold one time for each trial")
            own = replace(own, offsets=offsets)
        if trial_ids is not None:
            if len(ids := plain_ids(trial_ids)) != n_trials or own is None:
                raise ValueError("trial_ids must hold one label for each trial")
            own = replace(own, ids=ids)
        if observed is not None:
            timing = replace(
                timing,
                observed=intervals.union(intervals.read_intervals(observed, "observed interval")),
            )
        self._timing: Timing = replace(timing, trials=own)
        if timing.observed is not None:
            ends = np.array(self._spike_extremes(0) + self._spike_extremes(-1))
            self._timing = observed_only(self._timing, ends)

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
        names, neurons = index_ids(ids, len(values))
        found = dict(zip(names, split_by_index(values, neurons, len(names)), strict=True))
        wanted = names if all_ids is None else plain_ids(all_ids)
        if len(set(wanted)) < len(wanted):
            raise ValueError("all_ids holds an id twice")
        if missing := found.keys() - set(wanted):
            raise ValueError(f"id {missing.pop()!r} has spikes but is not in all_ids")
        unit = getattr(times, "dimensionality", pq.s)
        by_id = {key: pq.Quantity(found.get(key, values[:0]), unit) for key in wanted}
        return cls(by_id, t_start, t_stop, trials, trial_offsets)

    @classmethod
    def from_frames(
        cls,
        activity: Any,
        frame_rate: float | pq.Quantity | None = None,
        *,
        units_in: str | None = None,
        threshold: Any = None,
        ids: Iterable[Hashable] | None = None,
        t_start: pq.Quantity | None = None,
    ) -> Self:
        """From a matrix of neurons by frames, as in imaging.

        Parameters
        ----------
        activity : array_like, sparse matrix or pynapple TsdFrame
            0 and 1, counts of spikes, or amplitudes. A frame in which any neuron is NaN or masked
            counts as not observed.
        frame_rate : float or Quantity
            Frames per second. A ``TsdFrame`` has its own times, ids and axes, and takes no option
            but ``threshold``.
        units_in : {"rows", "columns"}, optional
            Where the neurons are. It is needed unless the length of ``ids`` tells, or there are at
            least four times as many columns as rows; then they are in the rows.
        threshold : float or array_like, optional
            A value above this is one event; one for all neurons, or one for each. Amplitudes
            need it.
        ids : iterable, optional
            By default, the neurons are counted from 0.
        t_start : Quantity, optional
            The time of the first frame, by default 0.

        Examples
        --------
        >>> from asset import Recording
        >>> Recording.from_frames([[0, 1, 0, 0], [0, 0, 1, 1]], 2, units_in="rows")
        <Recording: 2 units, 3 spikes, 0 s to 2 s>
        """
        if libraries.is_tsdframe(activity):
            if any(option is not None for option in (frame_rate, units_in, ids, t_start)):
                raise ValueError("a TsdFrame has its own times, ids and axes: give only threshold")
            record = libraries.from_tsdframe(activity, threshold)
        else:
            rate = positive_hertz(frame_rate, "frame_rate")
            names = None if ids is None else plain_ids(ids)
            start = optional_seconds(t_start, "t_start") or 0.0
            record = from_matrix(activity, rate, units_in, threshold, names, start)
        return cls._of(checked([record], Selection(remedy="give its values alone"))[0])

    @classmethod
    def _of(cls, record: SpikeRecord, columns: Mapping[str, list[str | int]] | None = None) -> Self:
        """From a checked record, whose times it takes over."""
        recording, unit = cls({}), pq.s.dimensionality
        recording._timing, recording._columns = record.timing, columns or {}
        parts = split_by_index(record.times, record.neurons, len(record.ids))
        for key, times in zip(record.ids, parts, strict=True):
            recording._trains[key] = _read_only(
                times if _is_sorted(times) else np.sort(times), unit
            )
        return recording

    def _record(self) -> SpikeRecord:
        record = trains.from_trains(list(self._trains.values()), list(self._trains))
        return replace(record, timing=self._timing)

    @property
    def t_start(self) -> pq.Quantity:
        """When the recording began."""
        if self._timing.starts is not None:
            return self._timing.starts[1] * pq.s
        return presumed_start(min(self._extremes(0), default=0.0)) * pq.s

    @property
    def t_stop(self) -> pq.Quantity:
        """When the recording ended; where that is not known, its last spike or trial did."""
        if self._timing.stops is not None:
            return self._timing.stops[0] * pq.s
        return max(self._extremes(-1), default=self.t_start.item()) * pq.s

    @property
    def trials(self) -> pq.Quantity | None:
        """The start and stop of each trial, of shape ``(n, 2)``, or None."""
        trials = self._timing.trials
        return None if trials is None else trials.bounds * pq.s

    @property
    def trial_offsets(self) -> pq.Quantity | None:
        """What was added to each trial's own clock, or None."""
        trials = self._timing.trials
        return None if trials is None or trials.offsets is None else trials.offsets * pq.s

    @property
    def trial_ids(self) -> list[Hashable] | None:
        """The source's own label for each trial, or None."""
        trials = self._timing.trials
        return None if trials is None or trials.ids is None else list(trials.ids)

    @property
    def observed(self) -> pq.Quantity:
        """The intervals from ``t_start`` to ``t_stop`` in which all units were recorded."""
        window, observed = np.array([[self.t_start, self.t_stop]]), self._timing.observed
        return (window if observed is None else intervals.clip(window, observed)[0]) * pq.s

    @property
    def columns_read(self) -> dict[str, list[str | int]]:
        """Which columns of a table :func:`asset.read_spikes` took for what, by name or number.

        The keys are those that apply of ``"ids"``, ``"times"``, ``"units"``, ``"activity"``,
        ``"trials"``, ``"labels"`` and ``"nothing"``.
        """
        return {role: list(columns) for role, columns in self._columns.items()}

    def _spike_extremes(self, end: int) -> list[float]:
        """The first (0) or last (-1) time of each train."""
        return [t.item(end) / per_second(t, "times") for t in self._trains.values() if len(t)]

    def _extremes(self, end: int) -> list[float]:
        trials = self._timing.trials
        return self._spike_extremes(end) + (
            [] if trials is None else trials.bounds[:, end].tolist()
        )

    def _facts(self) -> list[Any]:
        """All that equal recordings share."""
        record, timing = self._record(), self._timing
        trials = timing.trials and (timing.trials.open_ended, self.trial_ids)
        windows = self.trials, self.trial_offsets, self.observed, timing.agreed
        return [record.neurons, record.times, timing.starts, timing.stops, *windows, str(trials)]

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
        return all(map(np.array_equal, self._facts(), other._facts()))

    def __repr__(self) -> str:
        n_spikes = sum(map(len, self._trains.values()))
        in_trials = "" if self.trials is None else f", {len(self.trials):,} trials"
        return (
            f"<Recording: {len(self):,} units, {n_spikes:,} spikes, "
            f"{_brief(self.t_start)} to {_brief(self.t_stop)}{in_trials}>"
        )


def _brief(time: pq.Quantity) -> str:
    return f"{round(time.item(), 6):.13g} s"


def of_drawn_trains(seconds: list[np.ndarray], length: float) -> Recording:
    """Times lie from 0 up to ``length``, and would cost more to check than to draw."""
    recording, unit = Recording({}, 0 * pq.s, length * pq.s), pq.s.dimensionality
    for neuron, times in enumerate(seconds):
        recording._trains[neuron] = _read_only(np.sort(times), unit)
    return recording


def _read_only(times: np.ndarray, unit: Any) -> pq.Quantity:
    times.flags.writeable = False
    return pq.Quantity(times, unit)


def _is_sorted(times: np.ndarray) -> bool:
    return bool((times[:-1] <= times[1:]).all())


def _sorted_copies(given: Mapping[Any, Any]) -> dict[Hashable, pq.Quantity]:
    """Each in its own unit and type. Only trains out of order or not finite can fail the check."""
    copies, is_doubtful = {}, False
    for key, train in given.items():
        times, _ = trains.check_train(train, f"train {key!r}")
        is_sorted = _is_sorted(times)
        is_doubtful |= not is_sorted or (
            len(times) > 0 and not all(map(math.isfinite, (times[0], times[-1])))
        )
        times = times.copy() if is_sorted else np.sort(times)
        copies[key] = _read_only(times, getattr(train, "dimensionality", pq.s))
    if is_doubtful:
        checked([trains.from_trains(list(given.values()), list(given))], _EVERY_UNIT)
    return copies


def _stated_timing(given: Mapping[Any, Any], t_start: Any, t_stop: Any) -> Timing:
    """The caller's window, or else that of the recording or the Neo trains that were given."""
    timing = given._timing if isinstance(given, Recording) else Timing()
    windows = trains.stated_windows(list(given.values()))
    ends = [timing.starts, timing.stops]
    for end, (bound, name) in enumerate([(t_start, "t_start"), (t_stop, "t_stop")]):
        time = optional_seconds(bound, name)
        if time is None and windows is not None:
            time = trains.agreed_bound(trains.extremes(windows[:, end]), name)
        ends[end] = ends[end] if time is None else (time, time)
    starts, stops = ends
    if starts and stops and stops[1] <= starts[0]:
        raise ValueError(f"t_stop ({stops[1]} s) must come after t_start ({starts[0]} s)")
    return replace(timing, starts=starts, stops=stops)
