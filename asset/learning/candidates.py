"""A rigid template with its matches in the data as recorded: what a test passes to the model."""

from typing import NamedTuple, Self

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.steps.sse_scores import N_SHARP, Runs
from asset.templates.grid import Grid
from asset.templates.template import UNIT_PACE, Fit


class Candidate(NamedTuple):
    """Times are seconds on the clock of the trials laid end to end."""

    neurons: np.ndarray
    #: From the middle, ascending.
    delays: np.ndarray
    #: The standard deviation of a member's spikes about its delay.
    spread: float
    #: Of each match. A negative pace runs backwards.
    middles: np.ndarray
    paces: np.ndarray

    @classmethod
    def of(cls, fit: Fit, grid: Grid, spread: float) -> Self:
        """``spread`` is in bins."""
        template, precision = fit.template, grid.precision
        matches = grid.times_of(fit.bins), fit.paces / UNIT_PACE
        return cls(template.neurons, template.delays * precision, spread * precision, *matches)

    @classmethod
    def of_run(cls, spikes: SpikeTimes, bin_size: float, run: Runs) -> Self | None:
        """Each neuron's first spike that both stretches of an SSE have, if there are enough."""
        start, stop, lag = (n * bin_size for n in (run.starts - 0.01, run.stops - 0.01, run.lags))
        slack = bin_size * (1.5 if run.models >= N_SHARP else 1) * 0.99
        early = slice(*spikes.times.searchsorted([start, stop]))
        late = slice(*spikes.times.searchsorted([start + lag - slack, stop + lag + slack]))
        errors = spikes.times[late] - lag - spikes.times[early, None]
        is_pair = (spikes.neurons[late] == spikes.neurons[early, None]) & (np.abs(errors) <= slack)
        rows, cols = np.nonzero(is_pair)
        neurons, firsts = np.unique(spikes.neurons[early][rows], return_index=True)
        if len(neurons) < 3:
            return None
        # The stretches need not be a whole number of bins apart.
        errors = errors[rows, cols][firsts]
        shift = float(np.median(errors))
        times = spikes.times[early][rows[firsts]] + (errors - shift) / 2
        order, middle = np.argsort(times, kind="stable"), (times.min() + times.max()) / 2
        spread = max(float(np.median(np.abs(errors - shift))), bin_size / 10, spikes.frame / 3)
        middles = middle + np.array([0, lag + shift])
        return cls(neurons[order], times[order] - middle, spread, middles, np.ones(2))

    @property
    def length(self) -> float:
        return float(self.delays[-1] - self.delays[0])

    def backwards(self) -> Self:
        return self._replace(
            neurons=self.neurons[::-1], delays=-self.delays[::-1], paces=-self.paces
        )
