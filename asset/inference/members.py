"""Each neuron's field in a motif: whether it has one, where, how wide, and how often it fires.

Errors come from the spread between occurrences, so the spikes within one need not be independent.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from asset.core.jit import inline, jit
from asset.core.sorting import sort_in_place
from asset.core.threads import check_stopped
from asset.inference.alignment import Alignment
from asset.inference.membership import StrongestPeaks, strongest_peaks
from asset.inference.trains import Coverage, Trains, end_of_occurrence, offsets_from
from asset.model.fields import Line
from asset.model.peaks import FARTHEST
from asset.significance.shuffles import qvalues

#: The chance that an interval misses, on each side.
TAIL = 0.025
#: Moments are taken under a Gaussian of this many widths, and a field reaches the second many.
WINDOW, _REACH = 1.7, 2.5
_STEPS = 6


def student_quantile(degrees: Any) -> Any:
    """How many standard errors an interval reaches."""
    from scipy.special import stdtrit

    return stdtrit(np.maximum(degrees, 1), 1 - TAIL)


class _Exposure(NamedTuple):
    """A coverage as the kernels read it."""

    line: Line
    #: By occurrence and cell: in the cell, and before it.
    within: np.ndarray
    before: np.ndarray
    #: One row, for all occurrences together.
    totals: np.ndarray
    passes: np.ndarray

    @classmethod
    def of(cls, coverage: Coverage) -> Self:
        within = coverage.exposures()
        before = np.zeros((len(within), coverage.line.size + 1))
        np.cumsum(within, axis=1, out=before[:, 1:])
        return cls(coverage.line, within, before, within.sum(axis=0)[None], coverage.passes())


@inline
def _nearest(line: Line, position: float) -> int:
    cell = int(np.rint((position - line.start) / line.step))
    return cell % line.size if line.is_cycle else min(max(cell, 0), line.size - 1)


@inline
def _add_powers(sums: np.ndarray, row: int, weight: float, lag: float) -> None:
    sums[row, 0] += weight
    sums[row, 1] += weight * lag
    sums[row, 2] += weight * lag * lag


@inline
def _window_weight(lag: float, passes: int, passes_at_centre: int) -> float:
    # Or the flank that more occurrences pass would pull the centre.
    evening = (passes_at_centre + 1) / (max(passes, passes_at_centre / 3) + 1)
    return math.exp(-lag * lag / 2) * evening


@jit
def _add_moments(
    exposure: _Exposure, trains: Trains, neuron: int, centre: float, window: float, sums: np.ndarray
) -> None:
    """Add the excess spikes under a Gaussian times 1, their lag, and its square.

    ``sums`` has a row for each occurrence, or one for all. Lags are in units of ``window``.
    """
    line, passes, last = exposure.line, exposure.passes, len(sums) - 1
    reach, usual = min(2.0, line.size * line.step / 4 / window), passes[_nearest(line, centre)]
    n_far, far = 0, 0.0
    for spike in range(trains.indptr[neuron], trains.indptr[neuron + 1]):
        lag = offsets_from(line, trains.positions[spike], centre) / window
        n_far += abs(lag) > reach
        if abs(lag) < FARTHEST:
            weight = _window_weight(lag, passes[trains.cells[spike]], usual)
            _add_powers(sums, min(trains.owners[spike], last), weight, lag)
    for cell in range(line.size):
        lag = offsets_from(line, line.start + line.step * cell, centre) / window
        far += exposure.totals[0, cell] * (abs(lag) > reach)
    rows = exposure.within if last else exposure.totals
    for cell in range(line.size):
        lag = offsets_from(line, line.start + line.step * cell, centre) / window
        if abs(lag) < FARTHEST:
            chance = n_far / (far + 1e-9) * _window_weight(lag, passes[cell], usual)
            for row in range(len(rows)):
                _add_powers(sums, row, -chance * rows[row, cell], lag)


def moments(
    coverage: Coverage, trains: Trains, centres: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """Those of :func:`_add_moments`, by neuron and occurrence."""
    exposure, sums = _Exposure.of(coverage), np.zeros((len(centres), len(coverage.seconds), 3))
    for neuron, own in enumerate(sums):
        check_stopped()
        _add_moments(exposure, trains, neuron, centres[neuron], windows[neuron], own)
    return sums


@inline
def width_under_window(mean_square: float) -> float:
    """Of a Gaussian field whose lags have this mean square under the window, in its units."""
    share = min(max(mean_square, 0.01), 0.8)
    return math.sqrt(share / (1 - share))


@inline
def _shape(
    exposure: _Exposure, trains: Trains, neuron: int, centre: float, guess: float, sums: np.ndarray
) -> tuple[float, float, float, float]:
    """The centre, its standard error, the degrees of freedom of that, and the width."""
    width = guess
    for step in range(_STEPS):
        # A window that followed the width all the way would run off with the noise.
        window, mass, lag, square = WINDOW * math.sqrt(width * guess), 0.0, 0.0, 0.0
        each = sums[: len(sums) if step == _STEPS - 1 else 1]
        for row in range(len(each)):
            each[row, 0] = each[row, 1] = each[row, 2] = 0
        _add_moments(exposure, trains, neuron, centre, window, each)
        for row in range(len(each)):
            mass, lag, square = mass + each[row, 0], lag + each[row, 1], square + each[row, 2]
        if mass <= 1:
            return centre, np.inf, 1.0, guess
        slope = max(mass - square, 0.2 * mass)
        centre += window * min(max(lag / slope, -0.5), 0.5)
        width = window * width_under_window((square - lag**2 / mass) / max(mass - 1, mass / 2))
    scatter = sizes = squares = 0.0
    for row in range(len(sums)):
        scatter += (sums[row, 1] - sums[row, 0] * lag / mass) ** 2
        sizes, squares = sizes + abs(sums[row, 0]), squares + sums[row, 0] ** 2
    count, line = sizes**2 / squares, exposure.line
    error = window * math.sqrt(scatter * count / max(count - 1, 1e-9)) / slope
    return centre % (line.size * line.step) if line.is_cycle else centre, error, count - 1, width


@inline
def _exposure_until(exposure: _Exposure, occurrence: int, position: float) -> float:
    line = exposure.line
    cells = min(max((position - line.start) / line.step + 0.5, 0.0), line.size)
    cell = min(int(cells), line.size - 1)
    part: float = (cells - cell) * exposure.within[occurrence, cell]
    return part + exposure.before[occurrence, cell]


@inline
def _chance_of_silence(places: np.ndarray, size: float, ring: float) -> float:
    """That a stretch of this size, anywhere on a ring, holds none of these places."""
    if not len(places):
        return 1.0
    sort_in_place(places)
    free, previous = 0.0, places[-1] - ring
    for place in places:
        free, previous = free + max(place - previous - size, 0.0), place
    return free / max(ring, 1e-300)


@inline
def _participation(
    exposure: _Exposure,
    trains: Trains,
    neuron: int,
    centres: np.ndarray,
    reach: float,
    outside: np.ndarray,
) -> float:
    """One less the share of silent fields over that of equal stretches elsewhere.

    If a neuron takes part with the chance ``p``, its field is silent ``1 - p`` times as often as
    its background alone would leave it. Each occurrence has its own centre.
    """
    line, n_silent, expected, end = exposure.line, 0, 0.0, trains.indptr[neuron]
    for occurrence in range(len(centres)):
        first, end = end, end_of_occurrence(trains, neuron, end, occurrence)
        low, high = centres[occurrence] - reach, centres[occurrence] + reach
        if line.is_cycle:
            low, high = low % (line.size * line.step), high % (line.size * line.step)
        start = _exposure_until(exposure, occurrence, low)
        stop = _exposure_until(exposure, occurrence, high)
        total = max(exposure.before[occurrence, line.size], 1e-300)
        size, count = stop - start + total * (stop < start), 0
        if total < 2 * size or not exposure.within[occurrence, _nearest(line, centres[occurrence])]:
            continue
        for spike in range(first, end):
            since = _exposure_until(exposure, occurrence, trains.positions[spike]) - start
            outside[count] = since % total
            count += outside[count] >= size
        n_silent += count == end - first
        # The rest of an occurrence is closed into a ring.
        expected += _chance_of_silence(outside[:count], size, total - size)
    # Where chance hardly leaves a field silent, it hides whether the neuron took part.
    return 1 - n_silent / expected if expected >= 1 else np.nan


@jit
def _measure(
    exposure: _Exposure,
    trains: Trains,
    neurons: tuple[int, int],
    peaks: StrongestPeaks,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
    out: np.ndarray,
) -> None:
    """Rows of the centre, its error and degrees of freedom, the width and the participation."""
    line, (sums, centres, outside) = exposure.line, scratch
    for neuron in range(neurons[0], neurons[1]):
        if trains.indptr[neuron] == trains.indptr[neuron + 1]:
            out[neuron, 4] = 0
            continue
        place, kernel = line.start + line.step * peaks.cells[neuron], peaks.widths[neuron]
        centre, error, degrees, width = _shape(exposure, trains, neuron, place, kernel / 1.2, sums)
        is_sure = peaks.pvalues[neuron] <= 2 * TAIL
        # Without a field it is best where it chanced to fire, so each occurrence asks the others.
        for occurrence in range(len(centres)):
            place = line.start + line.step * peaks.held_out_cells[neuron, occurrence]
            agrees = abs(offsets_from(line, place, centre)) < 1.5 * kernel
            centres[occurrence] = centre if agrees and is_sure else place
        reach = min(_REACH * max(width, math.sqrt(width * kernel)), line.size * line.step / 5)
        # Where no field is certain, none of its places is ruled out.
        out[neuron, 0], out[neuron, 1] = centre, error if is_sure else np.inf
        out[neuron, 2], out[neuron, 3] = degrees, width
        out[neuron, 4] = _participation(exposure, trains, neuron, centres, reach, outside)


def _measured(coverage: Coverage, trains: Trains) -> np.ndarray:
    """Rows of the p-value and what :func:`_measure` gives."""
    peaks, exposure = strongest_peaks(coverage, trains), _Exposure.of(coverage)
    out, n_occurrences = np.full((trains.n_neurons, 5), np.nan), len(coverage.seconds)

    def measure(first: int, stop: int) -> None:
        n_spikes = trains.indptr[stop] - trains.indptr[first]
        scratch = np.empty((n_occurrences, 3)), np.empty(n_occurrences), np.empty(n_spikes)
        _measure(exposure, trains, (first, stop), peaks, scratch, out)

    if exposure.passes.any():
        trains.in_tasks(coverage, measure)
    return np.column_stack([peaks.pvalues, out])


def _qvalues(pvalues: np.ndarray) -> np.ndarray:
    return qvalues(pvalues, int(np.isfinite(pvalues).sum()))


def member_qvalues(alignment: Alignment) -> np.ndarray:
    """Those of :class:`Members`, without the rest."""
    everyone = np.arange(alignment.n_neurons)
    pvalues = alignment.by_neuron(lambda *fold: strongest_peaks(*fold).pvalues, everyone)
    return _qvalues(np.array(pvalues))


class Members(NamedTuple):
    """An entry for each neuron. All is NaN where the others alone show no occurrence."""

    pvalues: np.ndarray
    qvalues: np.ndarray
    delays: np.ndarray
    #: How far the interval of the delay reaches on either side.
    margins: np.ndarray
    widths: np.ndarray
    participation: np.ndarray

    @classmethod
    def of(cls, alignment: Alignment | None, neurons: np.ndarray) -> Self:
        """Of the neurons with these indices."""
        rows = np.full((len(neurons), 6), np.nan)
        if alignment is not None and len(neurons):
            rows[:] = alignment.by_neuron(_measured, neurons)
        pvalues, delays, errors, degrees, widths, shares = rows.T
        margins = errors * student_quantile(degrees)
        return cls(pvalues, _qvalues(pvalues), delays, margins, widths, shares)

    def take(self, chosen: np.ndarray) -> "Members":
        return Members(*(column[chosen] for column in self))
