"""The speed and the jitter of two groups of occurrences, and the ratios between them."""

import math
from typing import NamedTuple

import numpy as np

from asset.inference.alignment import Alignment
from asset.inference.members import WINDOW, Members, moments, student_quantile, width_under_window
from asset.inference.orders import LEAST_SHARED


class Estimate(NamedTuple):
    """A positive figure, with the variance of its logarithm."""

    value: float = np.nan
    variance: float = np.nan
    degrees: float = np.nan

    def times(self, other: "Estimate") -> "Estimate":
        """The product with an independent figure, with Satterthwaite's degrees of freedom."""
        variance = self.variance + other.variance
        parts = self.variance**2 / self.degrees + other.variance**2 / other.degrees
        return Estimate(self.value * other.value, variance, variance**2 / (parts + 1e-300))


def ratio(first: Estimate, second: Estimate) -> tuple[float, float, float]:
    """The second over the first, with Welch's interval."""
    value, variance, degrees = second.times(first._replace(value=1 / first.value))
    factor = math.exp(student_quantile(degrees) * math.sqrt(variance))
    return value, value / factor, value * factor


def speed(alignment: Alignment) -> Estimate:
    """The geometric mean over the occurrences."""
    logs = np.log(alignment.speeds[np.isfinite(alignment.speeds)])
    if len(logs) < 2:
        return Estimate()
    return Estimate(math.exp(logs.mean()), logs.var(ddof=1) / len(logs), len(logs) - 1)


def stretch(first: Members, second: Members, is_steady: np.ndarray) -> Estimate:
    """What is left of a change of speed in the delays: the span of the first over the second's."""
    early, late = first.delays[is_steady], second.delays[is_steady]
    if len(early) < LEAST_SHARED or not np.ptp(early + late):
        return Estimate(1.0, 0.0, np.inf)
    # Against the mean of both, whose error is independent of that of their difference.
    weights = 1 / (np.hypot(first.margins, second.margins)[is_steady] + 1e-9)
    weights = weights.clip(max=np.median(weights))
    (slope, _), covariance = np.polyfit((early + late) / 2, early - late, 1, w=weights, cov=True)
    return Estimate(math.exp(slope), covariance[0, 0], len(early) - 2)


def jitter(
    alignment: Alignment, neurons: np.ndarray, delays: np.ndarray, widths: np.ndarray
) -> Estimate:
    """The spread of these neurons' spikes about their own delays, in seconds as they passed.

    Each neuron counts in units of its entry in ``widths``, which both groups have in common.
    """
    if not len(neurons) or len(alignment.speeds) < 2:
        return Estimate()
    each = alignment.by_neuron(moments, neurons, delays, WINDOW * widths)
    masses, _, squares = np.sum(each, axis=0).T
    # Fitting a delay uses up one spike.
    mass, count, own = masses.sum() - len(neurons), len(masses), speed(alignment)
    if mass <= 0 or not 0 < (share := squares.sum() / mass) < 1:
        return Estimate()
    errors = (squares - masses * squares.sum() / masses.sum()) / mass / (2 * share * (1 - share))
    errors -= np.nan_to_num(np.log(alignment.speeds / own.value)) / count
    value = WINDOW * float(np.median(widths)) * width_under_window(share) / own.value
    return Estimate(value, errors @ errors * count / (count - 1), count - 1)
