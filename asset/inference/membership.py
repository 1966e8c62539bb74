"""Whether a neuron's spikes keep a place in a motif.

If they do not, its excess at one place of an occurrence is like that at any other place of the same
occurrence, whatever its rate and its bursts there. The sum over the occurrences then has a known
distribution, whose tail is taken at the saddle point (Daniels 1954).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from asset.backends.cpu import simd
from asset.backends.cpu.simd import LANES, fma, if_greater, lane_sum, largest, load
from asset.core.jit import inline, jit
from asset.inference.excess import Excess, GaussianKernel, standard_excess
from asset.inference.trains import Coverage, Trains

_NEWTON_STEPS = 12
_TAYLOR_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


class StrongestPeaks(NamedTuple):
    """Where each neuron's excess is least likely to be chance."""

    #: Corrected for all places and kernels.
    pvalues: np.ndarray
    strengths: np.ndarray
    #: The cell and the width of the best kernel.
    cells: np.ndarray
    widths: np.ndarray
    #: By neuron and occurrence, the cell that all other occurrences choose.
    held_out_cells: np.ndarray


@inline
def _exp(vector: Any) -> Any:
    """Of lanes up to 0. The maths library takes one number at a time."""
    vector = if_greater(vector, -700.0, vector, -700.0)
    doublings = simd.floor(fma(vector, 1 / math.log(2), 0.5))
    rest, series = fma(doublings, -math.log(2), vector), vector * 0.0
    for coefficient in _TAYLOR_SERIES:
        series = fma(series, rest, coefficient)
    return series * simd.two_to(doublings)


@jit
def _log_tail(values: np.ndarray, total: float) -> float:
    """Of the chance that one value from each row sums to ``total`` or more.

    Rows are whole vectors, and are overwritten. Minus infinity is no value.
    """
    zero, gap, ranges, log_choices = simd.splat(0.0, values, LANES), total, 0.0, 0.0
    mean = variance = 0.0
    for row in values:
        tops = load(row, 0, LANES)
        for at in range(LANES, len(row), LANES):
            tops = if_greater(tops, load(row, at, LANES), tops, load(row, at, LANES))
        top, depths, counts, sums, squares = largest(tops), zero, zero, zero, zero
        for at in range(0, len(row), LANES):
            value = load(row, at, LANES)
            depth = if_greater(value, -np.inf, top - value, 0.0)
            simd.store(row, at, if_greater(value, -np.inf, depth, -1.0))
            depths = if_greater(depth, depths, depth, depths)
            counts = counts + if_greater(value, -np.inf, 1.0, 0.0)
            sums, squares = sums + depth, fma(depth, depth, squares)
        count = lane_sum(counts)
        gap, ranges, log_choices = gap - top, ranges + largest(depths), log_choices + np.log(count)
        mean -= lane_sum(sums) / count
        variance += lane_sum(squares) / count - (lane_sum(sums) / count) ** 2
    largest_step, tilt, best, spread = 4 / max(ranges / len(values), 1e-300), 0.0, 0.0, 0.0
    for _ in range(1, _NEWTON_STEPS):
        variance = max(variance, 1e-300)
        if abs(gap - mean) < 0.05 * math.sqrt(variance):
            break
        tilt = max(tilt + min((gap - mean) / variance, largest_step + tilt), tilt / 2)
        bound, mean, variance = -log_choices - tilt * gap, 0.0, 0.0
        for row in values:
            norms = sums = squares = zero
            for at in range(0, len(row), LANES):
                depth = load(row, at, LANES)
                weight = if_greater(0.0, depth, 0.0, _exp(depth * -tilt))
                norms, sums = norms + weight, fma(weight, depth, sums)
                squares = fma(weight * depth, depth, squares)
            norm = lane_sum(norms)
            bound, mean = bound + np.log(norm), mean - lane_sum(sums) / norm
            variance += lane_sum(squares) / norm - (lane_sum(sums) / norm) ** 2
        # Any tilt gives Chernoff's bound, so the steps need not converge.
        if bound < best:
            best, spread = bound, tilt * math.sqrt(2 * math.pi * max(variance, 1e-300))
    return best - math.log(max(spread, 1.0))


@inline
def _best_place(excess: Excess, n_places: int, without: int) -> int:
    """On all rows but one, or on all for -1."""
    best, most = 0, -np.inf
    for place in range(n_places):
        total = excess.totals[place] - (excess.values[without, place] if without >= 0 else 0.0)
        if total / excess.spreads[place] > most:
            best, most = place, total / excess.spreads[place]
    return best


@jit
def _try_kernel(
    trains: Trains,
    neurons: tuple[int, int],
    kernel: GaussianKernel,
    n_tests: int,
    excess: Excess,
    peaks: StrongestPeaks,
) -> None:
    """Enter it in ``peaks`` where it does better than the kernels before."""
    cells, values = kernel.gaussians.cells, excess.values
    for neuron in range(neurons[0], neurons[1]):
        n_rows, mass = standard_excess(trains, neuron, kernel, excess), 0.0
        best = _best_place(excess, len(cells), -1)
        for row in range(n_rows):
            mass += excess.masses[row] * (kernel.scales[excess.occurrences[row], best] > 0)
        # The field itself adds to the spread, so kernels are compared by counts alone.
        strength = excess.totals[best] / math.sqrt(mass + 1)
        if strength > peaks.strengths[neuron]:
            peaks.strengths[neuron], peaks.cells[neuron] = strength, cells[best]
            peaks.widths[neuron], held_out = kernel.gaussians.width, peaks.held_out_cells[neuron]
            for occurrence in range(len(held_out)):
                held_out[occurrence] = cells[best]
            for row in range(n_rows):
                held_out[excess.occurrences[row]] = cells[_best_place(excess, len(cells), row)]
        if excess.totals[best] > excess.spreads[best]:
            n_kept = 0
            for row in range(n_rows):
                scales = kernel.scales[excess.occurrences[row]]
                for at in range(0, len(scales), LANES):
                    value = load(values[row], at, LANES)
                    value = if_greater(load(scales, at, LANES), 0.0, value, -np.inf)
                    simd.store(values[n_kept], at, value)
                n_kept += scales[best] > 0
            pvalue = n_tests * math.exp(_log_tail(values[:n_kept], excess.totals[best]))
            peaks.pvalues[neuron] = min(peaks.pvalues[neuron], pvalue)


def strongest_peaks(coverage: Coverage, trains: Trains) -> StrongestPeaks:
    """The p-values are NaN if no occurrence passed anywhere."""
    kernels, count = GaussianKernel.all_of(coverage), trains.n_neurons
    n_tests = [len(kernels) * int(each.scales.any(axis=0).sum()) for each in kernels]
    peaks = StrongestPeaks(
        np.full(count, 1.0 if coverage.seconds.any() else np.nan),
        *(np.full(count, -np.inf), np.zeros(count, np.int32), np.zeros(count)),
        np.zeros((count, len(coverage.seconds)), np.int32),
    )

    def search(first: int, stop: int) -> None:
        for kernel, tests in zip(kernels, n_tests, strict=True):
            _try_kernel(trains, (first, stop), kernel, tests, Excess.room_for(kernel), peaks)

    trains.in_tasks(coverage, search)
    return peaks
