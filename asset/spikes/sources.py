"""Every form that spikes come in, told apart without importing the libraries behind them."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import quantities as pq

from asset.core.ids import plain_ids
from asset.spikes.recording import Recording
from asset.spikes.trains import SpikeSet, flattened, from_flat, from_trains, read_intervals

# Of a Neo Segment, a Neo SpikeTrainList and a SpikeInterface sorting.
_TRIAL_ATTRIBUTES = ("spiketrains", "from_spike_time_array", "unit_ids")


def _from_sorting(sorting: Any, segment: int) -> SpikeSet:
    """One segment of a SpikeInterface sorting."""
    trains = [
        pq.Quantity(sorting.get_unit_spike_train(unit, segment, return_times=True), pq.s)
        for unit in sorting.unit_ids
    ]
    start, stops = float(sorting.get_start_time(segment)), None
    if sorting.has_recording():  # its end time is that of the last sample
        stop = float(sorting.get_end_time(segment)) + 1 / sorting.get_sampling_frequency()
        stops = (stop, stop)
    spikes = from_trains(trains, plain_ids(sorting.unit_ids))
    return replace(spikes, starts=(start, start), stops=stops)


def _from_group(group: Any) -> SpikeSet:
    """A pynapple TsGroup, whose times are always seconds. Several epochs are trials."""
    ids = plain_ids(group.keys())
    spikes = from_trains([pq.Quantity(group[key].t, pq.s) for key in ids], ids)
    epochs = read_intervals(group.time_support)
    start, stop = float(epochs[0, 0]), float(epochs[-1, 1])
    intervals = epochs if len(epochs) > 1 else None
    return replace(spikes, starts=(start, start), stops=(stop, stop), intervals=intervals)


def _is_flat_pair(spikes: Any) -> bool:
    return (
        isinstance(spikes, tuple)
        and len(spikes) == 2
        and isinstance(spikes[0], pq.Quantity)
        and not isinstance(spikes[1], pq.Quantity)
    )


def _is_trial(item: Any) -> bool:
    """Whether an item of a list holds trains, as opposed to being one."""
    if isinstance(item, np.ndarray):
        return item.dtype == object or (item.ndim > 1 and flattened(item).ndim > 1)
    if isinstance(item, list | tuple):
        return any(np.iterable(part) for part in item)
    return isinstance(item, Mapping) or any(hasattr(item, name) for name in _TRIAL_ATTRIBUTES)


def read_spike_sets(spikes: Any) -> tuple[list[SpikeSet], bool]:
    """One set of spikes for each clock in ``spikes``, and whether they came as trials."""
    if isinstance(spikes, Recording):
        return [spikes._spike_set()], False
    if hasattr(spikes, "get_unit_spike_train"):
        sets = [_from_sorting(spikes, segment) for segment in range(spikes.get_num_segments())]
        return sets, len(sets) > 1
    if isinstance(spikes, Mapping):
        if hasattr(spikes, "time_support"):
            return [_from_group(spikes)], False
        if any(map(_is_trial, spikes.values())):
            raise TypeError("a mapping must lead from ids to trains: give trials as a list")
        return [from_trains(list(spikes.values()), plain_ids(spikes))], False
    if hasattr(spikes, "get_trials_as_block"):  # Elephant's Trials
        spikes = spikes.get_trials_as_block()
    if hasattr(spikes, "segments"):  # a Neo Block
        segments = list(spikes.segments)
        return read_spike_sets(segments[0] if len(segments) == 1 else segments)
    if hasattr(spikes, "spiketrains"):  # a Neo Segment
        return [from_trains(list(spikes.spiketrains))], False
    if _is_flat_pair(spikes):
        return [from_flat(*spikes)], False
    if isinstance(spikes, pq.Quantity) and spikes.ndim < 2:
        raise ValueError("this is one array of times: give a list of trains, or (times, ids)")
    if isinstance(spikes, str | bytes) or not isinstance(spikes, Iterable):
        raise TypeError(
            "spikes must be a list of trains, a mapping from ids to times, a pair (times, ids) "
            f"or a list of trials, not a {type(spikes).__name__}; asset.read_spikes reads files"
        )
    items = list(spikes)
    if not any(map(_is_trial, items[:1])):
        return [from_trains(items)], False
    return align([one for item in items for one in read_spike_sets(item)[0]]), True


def align(sets: list[SpikeSet]) -> list[SpikeSet]:
    """The sets over one list of ids. A named neuron that a set lacks is silent in it."""
    if all(spikes.ids == sets[0].ids for spikes in sets):
        return sets
    ids: list[Hashable] = list(dict.fromkeys(key for spikes in sets for key in spikes.ids))
    if any(not spikes.named and len(spikes.ids) != len(ids) for spikes in sets):
        counts = sorted({len(spikes.ids) for spikes in sets} | {len(ids)})
        raise ValueError(
            "every list of trains must hold the same neurons in the same order, "
            f"but the number of neurons varies from {counts[0]} to {counts[-1]}"
        )
    index = {key: position for position, key in enumerate(ids)}
    tables = (np.array([index[key] for key in spikes.ids], np.int32) for spikes in sets)
    return [
        replace(spikes, ids=ids, neurons=table[spikes.neurons])
        for spikes, table in zip(sets, tables, strict=True)
    ]
