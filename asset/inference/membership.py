"""Whether a neuron's spikes keep a place in a motif.

If they do not, its excess at one place of an occurrence is like that at any other place of the same
occurrence, whatever its rate and its bursts there. The sum over the occurrences then has a known
distribution, whose tail is taken at the saddle point (Daniels 1954).
"""

import math
from typing import NamedTuple

import numpy as np

from asset.inference.trains import AlignedTrain, GaussianKernel

_NEWTON_STEPS = 12


class Peak(NamedTuple):
    """Where a neuron's excess is least likely to be chance."""

    #: Corrected for all places and kernels.
    pvalue: float
    place: float
    #: The index of the kernel.
    kernel: int
    #: The place that all other occurrences choose, for each.
    held_out_places: np.ndarray


def _log_tail(values: np.ndarray, is_possible: np.ndarray, total: float) -> float:
    """Of the chance that one possible value from each row sums to ``total`` or more."""
    tops = np.where(is_possible, values, -np.inf).max(axis=1)
    below, gap = np.where(is_possible, values - tops[:, None], 0), total - tops.sum()
    sizes, tilt, best = is_possible.sum(axis=1), 0.0, (0.0, 0.0)
    largest_step = 4 / max(float(np.ptp(below, axis=1).mean()), 1e-300)
    for _ in range(_NEWTON_STEPS):
        weights = np.exp(tilt * below) * is_possible
        norms, moments = weights.sum(axis=1), weights * below
        means = moments.sum(axis=1) / norms
        variance = max(float(((moments * below).sum(axis=1) / norms - means**2).sum()), 1e-300)
        # Any tilt gives Chernoff's bound, so the steps need not converge.
        bound = float(np.log(norms / sizes).sum()) - tilt * gap
        best = min(best, (bound, tilt * math.sqrt(2 * math.pi * variance)))
        if abs(gap - means.sum()) < 0.05 * math.sqrt(variance):
            break
        tilt = max(tilt + min((gap - means.sum()) / variance, largest_step + tilt), tilt / 2)
    return best[0] - math.log(max(best[1], 1))


def standard_excess(train: AlignedTrain, kernel: GaussianKernel) -> tuple[np.ndarray, np.ndarray]:
    """The excess with one variance at all places of an occurrence, and the spread of its sums."""
    values = train.excess(kernel, by_bursts=True) / np.sqrt(kernel.shares + 1e-12)
    variances = ((values**2).sum(axis=1) / kernel.is_passed.sum(axis=1).clip(1)) @ kernel.is_passed
    # Without a floor, a place that few occurrences pass would win.
    return values, np.sqrt(variances + 0.1 * variances.max() + 1e-300)


def strongest_peak(train: AlignedTrain) -> Peak:
    kernels, log_pvalue, found = train.coverage.kernels, 0.0, []
    for number, kernel in enumerate(kernels):
        values, spreads = standard_excess(train, kernel)
        totals = values.sum(axis=0)
        best = int((totals / spreads).argmax())
        if totals[best] > spreads[best]:
            rows = np.flatnonzero(kernel.is_passed[:, best] & values.any(axis=1))
            n_tests = len(kernels) * np.count_nonzero(kernel.is_passed.any(axis=0))
            tail = _log_tail(values[rows], kernel.is_passed[rows], totals[best])
            log_pvalue = min(log_pvalue, tail + math.log(n_tests))
        others = kernel.places[((totals - values) / spreads).argmax(axis=1)]
        # The field itself adds to the spread, so kernels are compared by counts alone.
        strength = totals[best] / math.sqrt(
            train.sums(train.weights) @ kernel.is_passed[:, best] + 1
        )
        found.append((strength, float(kernel.places[best]), number, others))
    return Peak(math.exp(log_pvalue), *max(found, key=lambda each: each[0])[1:])
