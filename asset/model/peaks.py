"""The Gaussian peaks that each neuron's spikes show along a motif, found one after the other.

Lengths are in cells. A neuron's count in a cell is taken as Poisson, with the mean that the
background gives it plus the time spent there times the rate of its peaks.
"""

import math

import numpy as np

from asset.backends.cpu.simd import item, put
from asset.core.jit import inline, jit

#: The columns of a peak. Its centre and then its mass without each fold follow.
NEURON, CENTRE, WIDTH, MASS, DEVIANCE, COST, HELD_OUT, DISPERSION, N_COLUMNS = range(9)
#: A peak reaches this many widths from its centre.
REACH = 3.5
#: Beyond so many widths, a Gaussian is lost in rounding.
FARTHEST = 9
#: The prior precision of the logarithm of a width, about the usual one.
_WIDTH_PRECISION = 3.0
#: Choosing a peak costs at least so many nats. A box may fall short of that by the second.
_LEAST_COST, _BOX_LOSS = 2.0, 1.5
_ROOT_2_PI = math.sqrt(2 * math.pi)


@inline
def _cell(x: int, size: int) -> np.uint64:
    """Wrapped, and unsigned so that indexing has nothing to check."""
    return np.uint64(x if 0 <= x < size else x % size)


@jit
def _shape(peak: np.ndarray, size: int, is_cycle: bool, shape: np.ndarray) -> tuple[int, int]:
    """Fill ``shape`` with the density from the first cell that it reaches, and give that range."""
    centre, width = peak[CENTRE], peak[WIDTH]
    reach = min(REACH * width, size / 2 - 1) if is_cycle else REACH * width
    low, high = math.ceil(centre - reach), math.floor(centre + reach) + 1
    if not is_cycle:
        low, high = max(low, 0), min(high, size)
    # Two products a cell take the place of an exponential.
    z = (low - centre) / width
    value, factor = math.exp(-z * z / 2) / width / _ROOT_2_PI, math.exp(-(z + 0.5 / width) / width)
    change = math.exp(-1 / width**2)
    for k in range(high - low):
        shape[k], value, factor = value, value * factor, factor * change
    return low, high


@jit
def _best_box(
    sums: np.ndarray, n_sums: int, size: int, least: int, floor: float
) -> tuple[float, int, int]:
    """The deviance, start and length of the run of cells whose count is most above its mean.

    ``sums`` has the running counts and means. Deviances below ``floor`` are not told apart.
    """
    best, start, length, box, row = floor - 1e-9, 0, least, least, sums.shape[1]
    while box <= size:
        x, step, stop = 0, max(box // 4, 1), min(size, n_sums + 1 - box)
        while x < stop:
            count = item(sums, x + box) - item(sums, x)
            mean = item(sums, row + x + box) - item(sums, row + x) + 1e-9
            excess = count - mean
            # This bound on the deviance spares nearly all logarithms.
            if excess * abs(excess) > 2 * best * mean and count > 1.05:
                deviance = count * math.log(count / mean) - excess
                if deviance > best:
                    best, start, length = deviance, x, box
            x += step
        box += max(box // 2, 1)
    return best, start, length


@jit
def _polish(
    peak: np.ndarray,
    cells: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    widths: tuple[float, float],
    is_cycle: bool,
) -> None:
    """Fisher's scoring of the mass, the centre and the width, beside the other ``means``."""
    counts, means, times, shape = cells
    size, (least, usual) = len(counts), widths
    for _ in range(6):
        low, high = _shape(peak, size, is_cycle, shape)
        u0 = u1 = u2 = 0.0
        i0 = i1 = i2 = 1e-9
        for x in range(low, high):
            cell, z = _cell(x, size), (x - peak[CENTRE]) / peak[WIDTH]
            own = peak[MASS] * shape[np.uint64(x - low)] * times[cell]
            share = own / (own + means[cell] + 1e-12)
            error, information, bend = counts[cell] * share - own, own * share, z * z - 1
            u0, u1, u2 = u0 + error, u1 + error * z, u2 + error * bend
            i0, i1, i2 = i0 + information, i1 + information * z * z, i2 + information * bend * bend
        # The 1 makes up for the centre, which was fitted to the same spikes.
        u2 += 1 + _WIDTH_PRECISION * math.log(usual / peak[WIDTH])
        growth = min(max(u2 / (i2 + _WIDTH_PRECISION), -0.4), 0.4)
        move, rise = min(max(u1 / i1, -0.7), 0.7), min(max(u0 / i0, -0.5), 1.0)
        peak[MASS] *= 1 + rise
        peak[CENTRE] += move * peak[WIDTH]
        peak[CENTRE] = peak[CENTRE] % size if is_cycle else min(max(peak[CENTRE], 0), size - 1)
        peak[WIDTH] = min(max(peak[WIDTH] * math.exp(growth), least), size)
        if abs(growth) + abs(move) + abs(rise) < 0.05:
            break


@jit
def _add(
    peak: np.ndarray,
    cells: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    sign: float,
    is_cycle: bool,
) -> float:
    """Add the peak to the means or take it out, and give the change of the log likelihood."""
    counts, means, times, shape = cells
    low, high = _shape(peak, len(counts), is_cycle, shape)
    gain = 0.0
    for x in range(low, high):
        cell = _cell(x, len(counts))
        own = sign * peak[MASS] * shape[np.uint64(x - low)] * times[cell]
        if counts[cell] and sign > 0:
            gain += counts[cell] * math.log1p(own / (means[cell] + 1e-12))
        gain -= own
        means[cell] = max(means[cell] + own, 0.0)
    return gain


@jit
def _hold_out(
    peak: np.ndarray,
    cells: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    folds: tuple[np.ndarray, np.ndarray],
    is_cycle: bool,
) -> None:
    """The centre and mass by one step of scoring without each fold, and their gain in it."""
    (counts, means, times, shape), (fold_counts, fold_times) = cells, folds
    size, n_folds, width = len(counts), len(fold_counts), peak[WIDTH]
    low, high = _shape(peak, size, is_cycle, shape)
    peak[HELD_OUT] = peak[DISPERSION] = 0
    for fold in range(n_folds):
        u0 = u1 = 0.0
        i0 = i1 = information = 1e-9
        for x in range(low, high):
            cell, z = _cell(x, size), (x - peak[CENTRE]) / width
            rate = peak[MASS] * shape[np.uint64(x - low)]
            share = rate * times[cell] / (rate * times[cell] + means[cell] + 1e-12)
            own = rate * (times[cell] - fold_times[fold, cell])
            error = (counts[cell] - fold_counts[fold, cell]) * share - own
            u0, u1 = u0 + error, u1 + error * z
            i0, i1 = i0 + own * share, i1 + own * share * z * z
            information += rate * fold_times[fold, cell] * share
        peak[DISPERSION] += u0 * u0 / (information + 0.5) / (n_folds - 1)
        # Where the other folds never came, nothing is known.
        left = max(1 + u0 / i0, 0.0) if i0 > 1e-3 else 0.0
        centre = peak[CENTRE] + min(max(u1 / i1, -1.5), 1.5) * width
        peak[N_COLUMNS + fold], peak[N_COLUMNS + n_folds + fold] = centre, left * peak[MASS]
        moved = (centre - peak[CENTRE]) / width
        factor = math.exp(moved * ((low - peak[CENTRE]) / width - moved / 2))
        change = math.exp(moved / width)
        for x in range(low, high):
            cell = _cell(x, size)
            rate, factor = left * peak[MASS] * shape[np.uint64(x - low)] * factor, factor * change
            if fold_counts[fold, cell]:
                ratio = rate * times[cell] / (means[cell] + 1e-12)
                peak[HELD_OUT] += fold_counts[fold, cell] * math.log1p(ratio)
            peak[HELD_OUT] -= rate * fold_times[fold, cell]


@jit
def find_peaks(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    neurons: np.ndarray,
    background: tuple[np.ndarray, np.ndarray],
    fold_times: np.ndarray,
    prior: tuple[float, float, float],
    is_cycle: bool,
    out: tuple[np.ndarray, np.ndarray],
) -> int:
    """Fill rows with the peaks that pay for being chosen, and give their number, or -1 if too many.

    ``spikes`` are an ``indptr`` by neuron, and each one's fold, cell and weight. A neuron's mean
    without a peak is its rate times the cell's exposure. ``prior`` is the least and the usual width
    and the cost of choosing a neuron. What the peaks leave of each cell's spikes is added up.
    """
    (indptr, folds, places, weights), (rates, exposures), (peaks, unexplained) = (
        spikes,
        background,
        out,
    )
    (n_folds, size), n_peaks = fold_times.shape, 0
    room = np.zeros((n_folds + 8, 2 * size + 1))
    fold_counts, sums = room[:n_folds], room[n_folds : n_folds + 2]
    counts, means, times, shape = room[-4, :size], room[-3, :size], room[-2, :size], room[-1]
    for fold in range(n_folds):
        for x in range(size):
            times[x] += fold_times[fold, x]
    cells, widths = (counts, means, times, shape), prior[:2]
    floor = max(prior[2], _LEAST_COST) - _BOX_LOSS
    for neuron in neurons:
        for spike in range(indptr[neuron], indptr[neuron + 1]):
            fold_counts[folds[spike], places[spike]] += weights[spike]
            counts[places[spike]] += weights[spike]
        for x in range(size):
            means[x] = rates[neuron] * exposures[x]
        first, n_sums = n_peaks, 2 * size if is_cycle else size
        while indptr[neuron + 1] - indptr[neuron] > 1:
            count = mean = 0.0
            for x in range(n_sums):
                cell = x - size * (x >= size)
                count, mean = count + item(counts, cell), mean + item(means, cell)
                put(sums, x + 1, count)
                put(sums, sums.shape[1] + x + 1, mean)
            least = max(int(2 * widths[0] + 0.5), int(widths[1]))
            deviance, start, box = _best_box(sums, n_sums, size, least, floor)
            if deviance < max(prior[2] + math.log(size / box), _LEAST_COST) - _BOX_LOSS:
                break
            if n_peaks == len(peaks):
                return -1
            peak, time = peaks[n_peaks], 1e-12
            for x in range(start, start + box):
                time += times[_cell(x, size)]
            excess = sums[0, start + box] - sums[0, start] - sums[1, start + box] + sums[1, start]
            peak[NEURON], peak[CENTRE] = neuron, start + (box - 1) / 2
            peak[WIDTH], peak[MASS] = max(box / 3, widths[0]), excess * box / time
            _polish(peak, cells, widths, is_cycle)
            peak[DEVIANCE] = _add(peak, cells, 1.0, is_cycle)
            peak[COST] = max(prior[2] + math.log(size / (_ROOT_2_PI * peak[WIDTH])), _LEAST_COST)
            if peak[DEVIANCE] < peak[COST]:
                _add(peak, cells, -1.0, is_cycle)
                break
            n_peaks += 1
        for k in range(first, n_peaks):
            _add(peaks[k], cells, -1.0, is_cycle)
            if n_peaks - first > 1:
                _polish(peaks[k], cells, widths, is_cycle)
            _hold_out(peaks[k], cells, (fold_counts, fold_times), is_cycle)
            peaks[k, DEVIANCE] = _add(peaks[k], cells, 1.0, is_cycle)
        for spike in range(indptr[neuron], indptr[neuron + 1]):
            x = places[spike]
            unexplained[x] += weights[spike] * min(
                rates[neuron] * exposures[x] / (means[x] + 1e-300), 1
            )
            fold_counts[folds[spike], x] = counts[x] = 0
    return n_peaks


@jit
def add_fields(
    peaks: np.ndarray, rows: np.ndarray, is_cycle: bool, shape: np.ndarray, fields: np.ndarray
) -> None:
    """Add each peak's rate to its row of ``fields``."""
    size = fields.shape[1]
    for k in range(len(peaks)):
        low, high = _shape(peaks[k], size, is_cycle, shape)
        for x in range(low, high):
            fields[rows[k], _cell(x, size)] += peaks[k, MASS] * shape[np.uint64(x - low)]
