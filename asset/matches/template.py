"""A given template: where along it each member fires, in the neuron indices of the data."""

import math
from dataclasses import dataclass

import numpy as np

from asset.model.fields import Fields, Folds, Line, Peaks

#: Fewer members cannot come in an order that is rarer than one in twenty.
LEAST_MEMBERS = 4


@dataclass(frozen=True, eq=False)
class Template:
    """Positions are seconds at the speed 1, from the first delay."""

    neurons: np.ndarray
    #: Of each member's main peak, ascending.
    delays: np.ndarray
    #: The share of each member's field (rows, which sum to 1) at each of the ``positions``.
    shares: np.ndarray
    positions: np.ndarray
    #: The spikes that each member adds to a pass. Infinite where its field scales with its rate.
    masses: np.ndarray
    #: The usual standard deviation of a peak, or 0 if that is unknown.
    width: float = 0.0
    #: Of a cycle, or 0.
    period: float = 0.0

    @property
    def length(self) -> float:
        return self.period or float(self.delays[-1])

    def densities(self, positions: np.ndarray, width: float) -> np.ndarray:
        """Of each member's field at these positions, blurred to be at least about this wide."""
        blur, lags = self._blur(width), self.positions[:, None] - positions
        if self.period:
            lags = (lags + self.period / 2) % self.period - self.period / 2
        return self.shares @ np.exp(-0.5 * (lags / blur) ** 2) / (blur * math.sqrt(2 * math.pi))

    def _blur(self, width: float) -> float:
        return math.sqrt(max(width**2 - self.width**2, width**2 / 4))

    def fields(self, width: float, speed: float = 1.0) -> Fields:
        """The main peaks, blurred like that, when it runs at this speed."""
        order, ones = np.argsort(self.neurons), np.ones(len(self.neurons))
        centres = self.delays[order] / speed
        widths = ones * math.hypot(self.width, self._blur(width)) / speed
        in_folds = centres[:, None], ones[:, None]
        peaks = Peaks(self.neurons[order], centres, widths, ones, ones, ones > 0, *in_folds)
        line = Line.over(0, self.length / speed, width / speed, self.period / speed)
        return Fields(peaks, Folds(np.empty(0), 1), line, np.ones(line.size), 1.0)
