"""How much the spikes near each bin speak for their neurons' part in a sequence."""

import math

import numpy as np

from asset.backends.templates import MAX_EVIDENCE, STEPS_PER_NAT, Evidence
from asset.core.jit import jit
from asset.core.ranges import offsets
from asset.core.threads import thread_map
from asset.templates.rates import SPIKES_PER_PIECE

#: A spike counts within this many standard deviations of where it is due.
KERNEL_RADIUS = 2.5
_KERNEL_STEPS = 32
_KERNEL = np.exp(-0.5 * ((np.arange(82) + 0.5) / _KERNEL_STEPS) ** 2) / math.sqrt(2 * math.pi)
_RATIO_STEPS = 16
_RATIOS = (np.arange(_RATIO_STEPS * math.exp(MAX_EVIDENCE / STEPS_PER_NAT)) + 0.5) / _RATIO_STEPS
_EVIDENCE = np.rint(STEPS_PER_NAT * np.log1p(_RATIOS)).astype(np.uint8)


@jit
def _fill(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray],
    tables: tuple[np.ndarray, np.ndarray],
    first: int,
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray],
    moments: np.ndarray,
    ratios: np.ndarray,
) -> int:
    (positions, fired, weights), (kernel, levels) = spikes, tables
    ends, neurons, values = evidence
    low = high = count = 0
    for t in range(first, first + len(ends)):
        while high < len(positions) and positions[high] < t + KERNEL_RADIUS:
            high += 1
        while low < high and positions[low] <= t - KERNEL_RADIUS:
            low += 1
        for spike in range(low, high):
            step = np.uint64(abs(positions[np.uint64(spike)] - t) * _KERNEL_STEPS)
            ratios[np.uint32(fired[np.uint64(spike)])] += kernel[step] * weights[np.uint64(spike)]
        for spike in range(low, high):
            k = np.uint32(fired[np.uint64(spike)])
            value = levels[np.uint64(min(ratios[k] * _RATIO_STEPS, len(levels) - 1))]
            ratios[k] = 0
            neurons[np.uint64(count)], values[np.uint64(count)] = k, value
            count += value > 0
        ends[t - first] = count
    for entry in range(count):
        moments[neurons[entry], 0] += values[entry]
        moments[neurons[entry], 1] += np.float64(values[entry]) * values[entry]
    return count


def evidence_of(
    positions: np.ndarray, fired: np.ndarray, weights: np.ndarray, shape: tuple[int, int]
) -> tuple[Evidence, np.ndarray]:
    """For so many bins and neurons, with the sums of each neuron's values and of their squares."""
    (n_bins, n_neurons), inner = shape, positions[SPIKES_PER_PIECE::SPIKES_PER_PIECE]
    edges = np.concatenate([[0], inner, [n_bins]]).astype(np.int64)
    lows, highs = positions.searchsorted([edges[:-1] - KERNEL_RADIUS, edges[1:] + KERNEL_RADIUS])
    # Each piece of the bins gets all the room that it could need, and the gaps are closed later.
    rooms = offsets(
        np.minimum(int(2 * KERNEL_RADIUS) * (highs - lows), np.diff(edges) * n_neurons) + 1
    )
    indptr, moments = np.zeros(n_bins + 1, np.int64), np.zeros((len(lows), n_neurons, 2))
    neurons, values = np.empty(rooms[-1], np.uint16), np.empty(rooms[-1], np.uint8)

    def fill(k: int) -> int:
        spikes = tuple(each[lows[k] : highs[k]] for each in (positions, fired, weights))
        out = indptr[edges[k] + 1 : edges[k + 1] + 1], neurons[rooms[k] :], values[rooms[k] :]
        return _fill(spikes, (_KERNEL, _EVIDENCE), edges[k], out, moments[k], np.zeros(n_neurons))

    starts = offsets(thread_map(fill, range(len(lows))))
    for k in range(1, len(lows)):
        indptr[edges[k] + 1 : edges[k + 1] + 1] += starts[k]
        for column in neurons, values:
            column[starts[k] : starts[k + 1]] = column[rooms[k] :][: starts[k + 1] - starts[k]]
    evidence = Evidence(indptr, neurons[: starts[-1]], values[: starts[-1]], n_neurons)
    return evidence, moments.sum(axis=0)


@jit
def _copy_even_bins(given: tuple[np.ndarray, ...], out: tuple[np.ndarray, ...]) -> None:
    (indptr, neurons, values), (starts, own_neurons, own_values) = given, out
    for t in range(len(starts) - 1):
        count = np.uint64(starts[t])
        for entry in range(np.uint64(indptr[2 * t]), np.uint64(indptr[2 * t + 1])):
            own_neurons[count], own_values[count] = neurons[entry], values[entry]
            count += np.uint64(1)


def in_even_bins(evidence: Evidence) -> Evidence:
    """Every other bin. A spike's evidence is five bins wide, so none is lost altogether."""
    indptr = offsets(evidence.indptr[1::2] - evidence.indptr[:-1:2])
    out = indptr, np.empty(indptr[-1], np.uint16), np.empty(indptr[-1], np.uint8)
    _copy_even_bins(evidence[:3], out)
    return Evidence(*out, evidence.n_neurons)
