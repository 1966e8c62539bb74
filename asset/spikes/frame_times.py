"""Times that lie on frames, restored from however they were rounded."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from asset.core.ranges import offsets
from asset.spikes.frame_steps import (
    LONGEST_FRAME,
    ON_FRAMES,
    SHORTEST_FRAME,
    Runs,
    are_varied,
    refined,
)
from asset.spikes.record import SpikeRecord
from asset.spikes.units import rounding

#: A time may be off by this share of a frame, as hundredths of a second are at 30 Hz.
_SLACK = 0.25
#: Times that differ by fewer seconds are those of one frame, and less than this is no rounding.
_SAME, _EXACT = 1e-6, 1e-10
#: Fewer frames with spikes could lie on a grid by chance or by design.
_LEAST_FRAMES = 30
#: Frames that follow one another without a break must be this many, with this many spikes each.
_LEAST_BUSY_FRAMES, _LEAST_PER_FRAME = 100, 1.5
#: The closest two spikes may be this many frames apart.
_SPARSEST = 200
_SAMPLE = 4096


def _shortest_gap(record: SpikeRecord) -> float:
    """Between different times of some spikes, which rules out most recordings at once."""
    gaps = np.diff(np.sort(record.times[:: 1 + len(record.times) // _SAMPLE]))
    gaps = gaps[gaps > _SAME + record.blur]
    trials = record.timing.trials
    n_breaks = 0 if trials is None else len(trials.bounds)  # each trial has its own phase
    return float(np.sort(gaps)[n_breaks]) if len(gaps) > n_breaks else np.inf


def _clocks(record: SpikeRecord, start: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Each spike's trial, and for each trial when its bins start and when its clock reads 0."""
    trials, starts = record.timing.trials, record.timing.starts
    if trials is None:
        first = start if start is not None else starts[1] if starts else 0.0
        return np.zeros(len(record.times), np.int64), np.array([[first, 0.0]])
    order = np.argsort(trials.bounds[:, 0])
    zeros = np.zeros(len(order)) if trials.offsets is None else trials.offsets
    firsts = np.maximum(trials.bounds[:, 0], zeros + (-np.inf if start is None else start))
    found = trials.bounds[order[1:], 0].searchsorted(record.times + SHORTEST_FRAME / 4)
    return found, np.column_stack([firsts, zeros])[order]


def _guesses(gaps: np.ndarray) -> Iterator[float]:
    """From coarse to fine, for ascending gaps."""
    shortest = float(gaps[len(gaps) // 500])
    yield float(gaps[gaps < 1.5 * shortest].mean())
    for parts in range(1, min(int(shortest / SHORTEST_FRAME) + 1, _SPARSEST) + 1):
        yield shortest / parts


def _step(gaps: np.ndarray, n_spikes: int) -> float | None:
    """The frame that the gaps between different times show."""
    gaps = np.sort(gaps)
    is_busy = _LEAST_BUSY_FRAMES <= len(gaps) + 1 <= n_spikes / _LEAST_PER_FRAME
    for guess in _guesses(gaps) if len(gaps) >= _LEAST_FRAMES else ():
        step = refined(gaps, guess, _SLACK) if guess <= LONGEST_FRAME else None
        if step is not None and step >= SHORTEST_FRAME * (1 - _SAME):
            # A steady beat with pauses of any length is no grid.
            longer = gaps[gaps > 1.5 * step] / step
            is_whole = np.abs(longer - np.rint(longer)) < _SLACK
            is_sparse = are_varied(gaps, step) and is_whole.mean() >= 0.9
            return step if is_busy or is_sparse else None
    return None


def _round_steps(step: float, bin_size: float | None) -> Iterator[float]:
    """What a step is most likely to be exactly: a part of the bin, or a round rate or time."""
    if bin_size is not None:
        yield bin_size / max(round(bin_size / step), 1)
        yield bin_size * max(round(step / bin_size), 1)
    for digits in range(7):
        yield 1 / (round(1 / step, digits) or 1)
        yield round(step, digits + 3)
    yield step


def _is_rounding(error: float, times: np.ndarray) -> bool:
    """Whether an error is that of a fast clock's samples, or of the decimals that times have."""
    if error < 1e-4:
        return True
    return np.allclose(times, times.round(int(-np.log10(error))), rtol=0, atol=_SAME)


def on_frames(
    records: list[SpikeRecord], bin_size: float | None, start: float | None
) -> tuple[list[SpikeRecord], float]:
    """The records with the exact times of their frames, and a frame's length, or 0 for no frames.

    ``start`` is the caller's ``t_start``. Each trial, and each run after a pause, has a phase.
    """
    stated = max(record.timing.frame for record in records)
    sizes = [len(record.times) for record in records]
    if not any(sizes) or min(map(_shortest_gap, records)) < SHORTEST_FRAME * (1 - _SLACK):
        return records, 0.0
    trials, origins = zip(*(_clocks(record, start) for record in records), strict=True)
    firsts = offsets([len(each) for each in origins])
    clocks = np.concatenate([each + first for each, first in zip(trials, firsts, strict=False)])
    given, blur = np.concatenate([each.times for each in records]), max(r.blur for r in records)
    order = np.lexsort((given, clocks))
    is_new = np.append(True, (np.diff(given[order]) > _SAME + blur) | (np.diff(clocks[order]) != 0))
    times, clocks = given[order][is_new], clocks[order][is_new]
    gaps, is_within = np.diff(times), np.diff(clocks) == 0
    step = stated if stated >= SHORTEST_FRAME else _step(gaps[is_within], len(given))
    if step is None:
        return records, 0.0
    counts = np.rint(gaps / step)
    is_whole = is_within & (counts > 0) & (np.abs(gaps / step - counts) < _SLACK)
    if np.count_nonzero(is_whole) < (ON_FRAMES - 0.1) * np.count_nonzero(is_within):
        return records, 0.0
    if not is_whole.any():
        return records, step
    runs = Runs.of(times, counts, is_whole)
    error, exact = runs.error(best := runs.best_step()), _EXACT + rounding(*times[[0, -1]])
    if not (
        stated >= SHORTEST_FRAME
        or len(times) < 0.9 * len(given)
        or _is_rounding(error - blur, times)
    ):
        return records, 0.0  # spikes that follow a beat, each with a jitter of its own
    if error > _SLACK * best:  # the microscope's clock wanders, which no rounding explains
        return records, best
    step = next(
        each for each in _round_steps(best, bin_size) if runs.error(each) <= 1.5 * error + exact
    )
    if error <= exact:
        return records, step
    restored = np.empty(len(given))
    frames = runs.restored(step, np.concatenate(origins)[clocks], 2.5 * error + blur)
    restored[order] = frames[np.cumsum(is_new) - 1]
    parts = zip(records, np.split(restored, offsets(sizes)[1:-1]), strict=True)
    return [replace(record, times=part, blur=0.0) for record, part in parts], step
