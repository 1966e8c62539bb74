"""Matrices of neurons by frames, as imaging gives them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from asset.core.ids import split_by_index
from asset.spikes.record import SpikeRecord, Timing

#: A matrix with this many times as many columns as rows is plainly one of neurons by frames.
_PLAINLY_WIDER = 4
#: Larger whole numbers are amplitudes, not counts of spikes in a frame.
_MOST_IN_A_FRAME = 20
#: Samples that are further apart than this many steps, and seconds, have a gap between them.
_GAP_STEPS, _GAP_SECONDS = 1.5, 1e-3
_SAMPLES_AT_ONCE = 2**22


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocoo")


def are_counts(values: np.ndarray) -> bool:
    """Whether these are numbers of events in frames, NaN aside."""
    if values.dtype.kind == "f" and (np.abs(values - np.rint(values)) > 0).any():
        return False
    return not ((values < 0) | (values > _MOST_IN_A_FRAME)).any()


def check_units_in(units_in: Any) -> None:
    if units_in not in (None, "rows", "columns"):
        raise ValueError(f"units_in must be 'rows' or 'columns', not {units_in!r}")


def event_counts(values: np.ndarray, threshold: Any) -> np.ndarray:
    """How many events each value stands for."""
    if threshold is not None:
        return (values > threshold).view(np.uint8)
    if not are_counts(values):
        raise ValueError(
            f"its values, from {np.nanmin(values):.3g} to {np.nanmax(values):.3g}, are amplitudes, "
            "not 0 and 1 or counts: give threshold=, above which a frame holds an event (0 takes "
            "every positive value)"
        )
    return np.nan_to_num(values).astype(np.uint8)


def sampled_stretches(times: np.ndarray, step: float) -> np.ndarray:
    """The intervals that samples at these times cover, each lasting until the next is due."""
    lasts = []
    for first in range(0, len(times), _SAMPLES_AT_ONCE):
        steps = np.diff(times[first : first + _SAMPLES_AT_ONCE + 1])
        if not (steps > -_GAP_SECONDS).all():
            raise ValueError("the times of its samples or frames do not rise: its clock restarts")
        lasts += (first + np.flatnonzero(steps > max(_GAP_STEPS * step, _GAP_SECONDS))).tolist()
    starts, stops = times[[0, *(last + 1 for last in lasts)]], times[[*lasts, -1]]
    return np.column_stack([starts, stops]).astype(np.float64) + np.array([0, step])


def frame_step(times: np.ndarray) -> float:
    """The time between frames, which a median alone would get wrong from rounded times."""
    steps = np.diff(times)
    if not len(steps) or not (steps > 0).all():
        raise ValueError("it needs at least two frames, at rising times")
    return float(steps[steps < _GAP_STEPS * np.median(steps)].mean())


def plain_axis(n_rows: int, n_columns: int) -> str:
    """Where the neurons are, if the shape alone shows it."""
    if n_columns < _PLAINLY_WIDER * n_rows:
        raise ValueError(
            f"either its {n_rows:,} rows or its {n_columns:,} columns could be the neurons: "
            "give units_in= ('rows' or 'columns')"
        )
    return "rows"


def _by_neuron(matrix: Any, units_in: str | None, n_ids: int | None) -> Any:
    """The matrix with a row for each neuron, and NaN for what is masked."""
    check_units_in(units_in)
    matrix = matrix if is_sparse(matrix) else np.ma.asarray(matrix, order="K")
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or 0 in matrix.shape:
        raise ValueError(
            f"activity must be a matrix of real numbers, not {matrix.dtype} of shape {matrix.shape}"
        )
    if np.ma.isMaskedArray(matrix):
        values = np.asarray(matrix.data)
        matrix = np.where(matrix.mask, np.float32("nan"), values) if matrix.mask.any() else values
    n_rows, n_columns = matrix.shape
    if units_in is None and (n_rows == n_ids) != (n_columns == n_ids):
        units_in = "rows" if n_rows == n_ids else "columns"
    return matrix.T if (units_in or plain_axis(n_rows, n_columns)) == "columns" else matrix


def _thresholds(threshold: Any, n_neurons: int) -> np.ndarray:
    levels = np.asarray(threshold)
    is_numbers = levels.dtype.kind in "iuf" and not np.isnan(levels).any()
    if not is_numbers or levels.shape not in ((), (n_neurons,)):
        raise ValueError(f"threshold must be a number, or one for each of the {n_neurons} neurons")
    return np.broadcast_to(levels, n_neurons)


def _entries(matrix: Any, levels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The neuron, frame and value of each entry that is NaN or may be an event."""
    if is_sparse(matrix):
        if levels is not None and (levels < 0).any():
            raise ValueError("threshold must not be negative for a sparse matrix")
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        return entries.row, entries.col, entries.data
    if levels is None:
        event_counts(matrix[:, :1000], None)  # amplitudes would all be listed first
    # One flat search of a mask is several times quicker than np.nonzero of a matrix.
    places = np.flatnonzero(matrix != 0 if levels is None else ~(matrix <= levels[:, None]))
    neurons, frames = np.divmod(places, matrix.shape[1])
    return neurons, frames, matrix[neurons, frames]


def from_activity(
    matrix: Any,
    frame_times: np.ndarray,
    step: float,
    ids: Sequence[Hashable] | None = None,
    threshold: Any = None,
) -> SpikeRecord:
    """From a row for each neuron. A frame in which a neuron is NaN was not observed."""
    n_neurons = matrix.shape[0]
    if ids is not None and len(ids) != n_neurons:
        raise ValueError(f"there are {len(ids)} ids for {n_neurons} neurons")
    levels = None if threshold is None else _thresholds(threshold, n_neurons)
    neurons, frames, values = _entries(matrix, levels)
    counts = event_counts(values, None if levels is None else levels[neurons])
    is_missing, own = np.isnan(values), None
    if is_missing.any():
        own = [np.empty((0, 2))] * n_neurons
        gaps = split_by_index(frames[is_missing], neurons[is_missing], n_neurons)
        for neuron, missing in enumerate(gaps):
            if len(missing) < len(frame_times):  # else it is silent, and limits no other neuron
                own[neuron] = sampled_stretches(np.delete(frame_times, missing), step)
    return SpikeRecord(
        list(range(n_neurons) if ids is None else ids),
        np.repeat(neurons.astype(np.int32), counts),
        np.repeat(frame_times[frames], counts),
        timing=Timing(observed=sampled_stretches(frame_times, step), frame=step),
        unit_observed=own,
    )


def from_matrix(
    matrix: Any,
    rate: float,
    units_in: str | None,
    threshold: Any,
    ids: Sequence[Hashable] | None = None,
    start: float = 0.0,
) -> SpikeRecord:
    """From frames at a steady rate, with the neurons along either axis."""
    matrix = _by_neuron(matrix, units_in, None if ids is None else len(ids))
    times = start + np.arange(matrix.shape[1]) / rate
    return from_activity(matrix, times, 1 / rate, ids, threshold)
