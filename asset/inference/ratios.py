"""The speed and the jitter of two groups of occurrences, and the ratios between them."""

import math
from typing import NamedTuple

import numpy as np

from asset.inference.alignment import Alignment
from asset.inference.members import WINDOW, Members, moments, student_quantile, width_under_window


class Estimate(NamedTuple):
    """A positive figure, with the variance of its logarithm."""

    value: float = np.nan
    variance: float = np.nan
    degrees: float = np.nan


def ratio(first: Estimate, second: Estimate) -> tuple[float, float, float]:
    """The second over the first, with Welch's interval."""
    variance = first.variance + second.variance
    parts = first.variance**2 / first.degrees + second.variance**2 / second.degrees
    factor = math.exp(student_quantile(variance**2 / (parts + 1e-300)) * math.sqrt(variance))
    value = second.value / first.value
    return value, value / factor, value * factor


def speed(alignment: Alignment) -> Estimate:
    """The geometric mean over the occurrences."""
    logs = np.log(alignment.speeds[np.isfinite(alignment.speeds)])
    if len(logs) < 2:
        return Estimate()
    return Estimate(math.exp(logs.mean()), logs.var(ddof=1) / len(logs), len(logs) - 1)


def jitter(
    alignment: Alignment, members: Members, neurons: np.ndarray, widths: np.ndarray
) -> Estimate:
    """The spread of these neurons' spikes about their own delays, in seconds as they passed.

    Each neuron counts in units of its entry in ``widths``, which both groups have in common.
    """
    if not len(neurons) or len(alignment.speeds) < 2:
        return Estimate()
    masses, _, squares = sum(
        moments(alignment.trace(neuron), members.delays[neuron], WINDOW * width)
        for neuron, width in zip(neurons, widths, strict=True)
    )
    # Fitting a delay uses up one spike.
    mass, count, own = masses.sum() - len(neurons), len(masses), speed(alignment)
    if mass <= 0 or not 0 < (share := squares.sum() / mass) < 1:
        return Estimate()
    errors = (squares - masses * squares.sum() / masses.sum()) / mass / (2 * share * (1 - share))
    errors -= np.nan_to_num(np.log(alignment.speeds / own.value)) / count
    value = WINDOW * float(np.median(widths)) * width_under_window(share) / own.value
    return Estimate(value, errors @ errors * count / (count - 1), count - 1)
