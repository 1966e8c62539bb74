"""A neuron's spikes under Gaussian kernels, beyond what chance would put there."""

import functools
from typing import NamedTuple, Self

import numpy as np

from asset.backends.cpu import simd
from asset.backends.cpu.simd import LANES, load, store
from asset.core.jit import jit
from asset.core.ranges import offsets
from asset.inference.trains import Coverage, Trains, end_of_occurrence, offsets_from
from asset.model.fields import Line
from asset.model.peaks import FARTHEST

#: Fields are sought with Gaussian kernels of these multiples of the motif's usual width,
#: of which none but the first is wider than the second share of all positions.
_KERNELS, _WIDEST = (1.2, 3.0, 7.5), 1 / 8


class Gaussians(NamedTuple):
    """At cells that lie about their width apart."""

    width: float
    cells: np.ndarray
    #: By cell and place. The places are padded to whole vectors.
    weights: np.ndarray
    #: The same without its zeros: where each cell's entries start, their places and their values.
    sparse: tuple[np.ndarray, np.ndarray, np.ndarray]


@functools.lru_cache(1)
def gaussians(line: Line, usual_width: float) -> list[Gaussians]:
    """From the narrowest on. All folds and groups of an alignment ask for the same."""
    found = list[Gaussians]()
    for width in max(usual_width, line.step) * np.array(_KERNELS):
        if not found or width <= _WIDEST * line.size * line.step:
            cells = np.arange(0, line.size, max(int(width / line.step), 1))
            lags = offsets_from(line, line.positions[:, None], line.positions[cells]) / width
            rows, places = np.nonzero(np.abs(lags) < FARTHEST)
            weights = np.zeros((line.size, len(cells) + -len(cells) % LANES))
            weights[rows, places] = values = np.exp(-(lags[rows, places] ** 2) / 2)
            sparse = offsets(np.bincount(rows)), places.astype(np.uint32), values
            found.append(Gaussians(width, cells, weights, sparse))
    return found


class GaussianKernel(NamedTuple):
    """Gaussians as the occurrences of one coverage passed them."""

    gaussians: Gaussians
    #: By occurrence and place: the share of the occurrence's exposure that lies under the kernel,
    #: and the factor that gives the excess one variance at all places, or 0 where it did not pass.
    shares: np.ndarray
    scales: np.ndarray
    #: How many places each occurrence passed.
    n_passed: np.ndarray

    @classmethod
    def all_of(cls, coverage: Coverage, most: int | None = None) -> list[Self]:
        exposures, kernels = coverage.exposures(), []
        exposures /= exposures.sum(axis=1, keepdims=True).clip(1e-300)
        for each in gaussians(coverage.line, coverage.width)[:most]:
            shares = exposures @ each.weights
            is_passed = np.zeros(shares.shape, bool)
            is_passed[:, : len(each.cells)] = coverage.seconds[:, each.cells] > 0
            scales = is_passed / np.sqrt(shares + 1e-12)
            kernels.append(cls(each, shares, scales, is_passed.sum(axis=1)))
        return kernels


class Excess(NamedTuple):
    """One neuron's, with one variance at all places of an occurrence."""

    #: A row for each occurrence in which it fired: its number, the weight of the spikes, and the
    #: excess at each place. The rows after those mean nothing.
    occurrences: np.ndarray
    masses: np.ndarray
    values: np.ndarray
    #: By place: the sum over the occurrences, and its spread.
    totals: np.ndarray
    spreads: np.ndarray

    @classmethod
    def room_for(cls, kernel: GaussianKernel) -> Self:
        n_rows, size = kernel.shares.shape
        rows = np.empty(n_rows, np.int64), np.empty(n_rows), np.empty((n_rows, size))
        return cls(*rows, *np.empty((2, size)))


@jit
def standard_excess(trains: Trains, neuron: int, kernel: GaussianKernel, out: Excess) -> int:
    """Returns the number of rows."""
    (indptr, places, heights), size = kernel.gaussians.sparse, len(out.totals)
    zero, n_rows, first = simd.splat(0.0, out.totals, LANES), 0, trains.indptr[neuron]
    for place in range(size):
        out.totals[place] = out.spreads[place] = 0
    while first < trains.indptr[neuron + 1]:
        occurrence, row, mass, squares = trains.owners[first], out.values[n_rows], 0.0, zero
        stop = end_of_occurrence(trains, neuron, first, occurrence)
        for at in range(0, size, LANES):
            store(row, at, zero)
        for spike in range(first, stop):
            cell, weight = trains.cells[spike], trains.weights[spike]
            for entry in range(indptr[cell], indptr[cell + 1]):
                row[places[np.uint64(entry)]] += weight * simd.item(heights, entry)
            mass += weight
        shares, scales = kernel.shares[occurrence], kernel.scales[occurrence]
        for at in range(0, size, LANES):
            value = (load(row, at, LANES) - mass * load(shares, at, LANES)) * load(
                scales, at, LANES
            )
            store(row, at, value)
            store(out.totals, at, load(out.totals, at, LANES) + value)
            squares = simd.fma(value, value, squares)
        variance = simd.lane_sum(squares) / max(kernel.n_passed[occurrence], 1)
        for at in range(0, size, LANES):
            added = simd.if_greater(load(scales, at, LANES), 0.0, variance, 0.0)
            store(out.spreads, at, load(out.spreads, at, LANES) + added)
        out.occurrences[n_rows], out.masses[n_rows] = occurrence, mass
        n_rows, first = n_rows + 1, stop
    # Without a floor, a place that few occurrences pass would win.
    floor = 1e-300
    for variance in out.spreads:
        floor = max(floor, 0.1 * variance)
    for at in range(0, size, LANES):
        store(out.spreads, at, simd.sqrt(load(out.spreads, at, LANES) + floor))
    return n_rows
