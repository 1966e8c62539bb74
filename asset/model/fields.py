"""Each neuron's rate along a motif, fitted to the spikes on given paths.

At the position ``x`` neuron ``k`` fires at ``gain(x) * rate[k]``, plus its peaks. The gain is that
of the background, which all neurons share.
"""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from asset.core.jit import jit
from asset.core.ranges import offsets, weighted_quantile
from asset.core.threads import spans, thread_map
from asset.model import peaks as columns
from asset.model.activity import Activity
from asset.model.paths import Paths

#: Each fold of time is decoded with the fields of the others, so noise cannot feed itself.
FOLDS = 5
#: A peak is timed if its rise and its fall were seen: so many widths on either side.
_FLANK = 1.9
#: A position is seen if paths spend this share of the time there that they do at the commonest.
_SEEN = 0.1
#: Where peaks are strong, a weak one is more likely chance. So beyond the cost of choosing it, a
#: peak must bring this share of the usual deviance less so many nats, but at most the third.
_MARGIN_SHARE, _MARGIN_OFFSET, _MOST_MARGIN = 0.3, 2.3, 3.5
#: A deviance understates how rare a few spikes are. So the margin may fall below a nat by this over
#: the number of paths.
_DISCRETE = 4.4
#: One outside the motif would move every onset. It must bring so many more, and twice that in all.
_OUTSIDE = 1.5
#: No peak is narrower than this many cells, frames or seconds.
_LEAST_CELLS, _LEAST_FRAMES, _LEAST_WIDTH = 0.6, 0.3, 0.0006
#: Of that cost, a peak must also gain this share on held-out spikes.
_HELD_OUT_SHARE = 0.3
_CELLS_PER_TASK = 40_000


class Folds(NamedTuple):
    """Stretches of time, each with one path, that take turns."""

    cuts: np.ndarray
    n_folds: int

    @classmethod
    def of(cls, paths: Paths) -> Self:
        times = paths.ends(paths.times)
        return cls(np.sort(times[1:, 0] + times[:-1, 1]) / 2, min(len(paths), FOLDS))

    def at(self, times: np.ndarray) -> np.ndarray:
        return self.cuts.searchsorted(times) % self.n_folds


@dataclass(frozen=True, eq=False)
class Peaks:
    """Gaussian peaks, by neuron. Positions are in seconds."""

    neurons: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    #: The weight of the spikes that it adds to an occurrence at the usual speed.
    masses: np.ndarray
    deviances: np.ndarray
    #: Whether it has a place in the order. The others only tell that the motif is on.
    is_timed: np.ndarray
    #: A column for each fold, fitted without it.
    fold_centres: np.ndarray
    fold_masses: np.ndarray

    def __len__(self) -> int:
        return len(self.neurons)

    def take(self, chosen: np.ndarray) -> "Peaks":
        return Peaks(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def main(self) -> "Peaks":
        """Each neuron's strongest."""
        order = np.lexsort((-self.deviances, self.neurons))
        return self.take(order[np.diff(self.neurons[order], prepend=-1) > 0])

    def width(self, quantile: float = 0.5) -> float:
        return weighted_quantile(self.widths, np.sqrt(self.deviances), quantile)

    def rates(self, line: "Line", fold: int | None = None, blur: float = 0.0) -> np.ndarray:
        """Of each neuron (rows, ascending) at each position. ``blur`` is the least width."""
        rows = np.cumsum(np.diff(self.neurons, prepend=-1) > 0) - 1
        centres, masses = self.centres, self.masses
        if fold is not None:
            centres, masses = self.fold_centres[:, fold], self.fold_masses[:, fold]
        table = np.column_stack([rows, centres - line.start, self.widths.clip(blur), masses])
        rates = np.zeros((rows[-1] + 1, line.size))
        columns.add_fields(table / line.step, rows, line.is_cycle, np.empty(line.size), rates)
        return rates


class Line(NamedTuple):
    """Evenly spaced positions."""

    start: float
    step: float
    size: int
    is_cycle: bool

    @classmethod
    def over(cls, low: float, high: float, step: float, period: float, multiple: int = 1) -> Self:
        """With about this step, and a whole multiple of positions. A cycle starts at 0."""
        size = math.ceil(((period or high - low + step) / step - 1e-9) / multiple) * multiple
        if period:
            return cls(period / size / 2, period / size, size, True)
        step = (high - low + step) / size
        return cls((low + high - (size - 1) * step) / 2, step, size, False)

    @property
    def positions(self) -> np.ndarray:
        return self.start + self.step * np.arange(self.size)

    def nearest(self, positions: np.ndarray) -> np.ndarray:
        places = np.rint((positions - self.start) / self.step).astype(np.int64)
        return places % self.size if self.is_cycle else places.clip(0, self.size - 1)

    def smoothed(self, values: np.ndarray, width: float) -> np.ndarray:
        """Along the last axis, by a Gaussian. Beyond the ends of a line lie zeros."""
        size = self.size * (1 if self.is_cycle else 2)
        kernel = np.exp(-2 * (np.pi * np.asarray(width) / self.step * np.fft.rfftfreq(size)) ** 2)
        return np.fft.irfft(np.fft.rfft(values, size) * kernel, size)[..., : self.size].clip(0)


class Prior(NamedTuple):
    """What the last fit showed of a motif."""

    width: float
    n_peaks: int
    deviance: float
    #: Its first and its last peak.
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Fields:
    peaks: Peaks
    folds: Folds
    #: The gain of the background on the line that was fitted.
    line: Line
    gains: np.ndarray
    #: How much more the peaks' counts vary than Poisson's. Evidence counts so much less.
    dispersion: float

    @cached_property
    def timed(self) -> Peaks:
        return self.peaks.take(self.peaks.is_timed)

    @property
    def period(self) -> float:
        """Of a cycle, or 0."""
        return self.line.size * self.line.step * self.line.is_cycle

    @cached_property
    def prior(self) -> Prior:
        timed = self.timed
        ends = float(timed.centres.min()), float(timed.centres.max())
        return Prior(timed.width(), len(self.peaks), float(np.median(timed.deviances)), *ends)

    @property
    def length(self) -> float:
        return self.period or self.prior.high - self.prior.low

    def within(self, low: float, high: float) -> "Fields":
        """With no timed peak outside these positions."""
        is_inside = (self.peaks.centres >= low) & (self.peaks.centres <= high)
        return replace(self, peaks=replace(self.peaks, is_timed=self.peaks.is_timed & is_inside))


@jit
def _add_times(
    cells: np.ndarray, paces: np.ndarray, folds: np.ndarray, is_cycle: bool, times: np.ndarray
) -> None:
    size = times.shape[1]
    for k in range(len(paces)):
        low, high = min(cells[k, 0], cells[k, 1]), max(cells[k, 0], cells[k, 1])
        for x in range(math.floor(low), math.floor(high) + 1):
            if is_cycle or 0 <= x < size:
                times[folds[k], x % size] += (min(high, x + 1) - max(low, x)) * paces[k]


def occupancy(paths: Paths, line: Line, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The time that each group of these segments, which all move, spends at each position."""
    times, cells = np.zeros((n_groups, line.size)), (paths.positions - line.start) / line.step + 0.5
    _add_times(cells, line.step / np.abs(paths.speeds), groups, line.is_cycle, times)
    return times


def _search(
    activity: Activity,
    spikes: tuple[np.ndarray, ...],
    exposures: np.ndarray,
    fold_times: np.ndarray,
    prior: tuple[float, float, float],
    is_cycle: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all neurons' peaks, and the weight that they leave unexplained in each cell."""

    def search(neurons: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        count, room = -1, (neurons[1] - neurons[0]) * (len(exposures) // 256 + 1)
        while count < 0:
            room *= 8
            out = np.empty((room, columns.N_COLUMNS + 2 * len(fold_times))), 0 * exposures
            given = spikes, np.arange(*neurons), (activity.rates, exposures), fold_times
            count = columns.find_peaks(*given, prior, is_cycle, out)
        return out[0][:count], out[1]

    parts = thread_map(search, spans(len(activity.rates), _CELLS_PER_TASK // len(exposures)))
    return np.concatenate([rows for rows, _ in parts]), np.sum([left for _, left in parts], axis=0)


def _beats_constant(rows: np.ndarray, counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each row, whether its neuron's peaks pay for themselves beside a higher constant rate."""
    neurons, counts = rows[:, columns.NEURON].astype(np.int64), np.maximum(counts, expected)
    net = np.bincount(neurons, rows[:, columns.DEVIANCE] - rows[:, columns.COST], len(counts))
    return (net > counts * np.log(counts / expected) - (counts - expected))[neurons]


def fit_fields(
    activity: Activity, paths: Paths, folds: Folds, line: Line, prior: Prior
) -> Fields | None:
    """From the spikes while the paths move. None without three timed peaks."""
    moving = paths.segments(paths.speeds != 0)
    own, visits = folds.at(moving.times.mean(axis=1)), moving.visits(activity.spikes)
    fold_times = occupancy(moving, line, own, folds.n_folds)
    neurons, cells = activity.spikes.neurons[visits.spikes], line.nearest(visits.positions)
    weights, order = (
        activity.weights[visits.spikes],
        np.argsort(neurons.astype(np.uint16), kind="stable"),
    )
    indptr = offsets(np.bincount(neurons, minlength=len(activity.rates)))
    spikes = indptr, own[visits.segments][order], cells[order], weights[order]

    times, margin = (
        fold_times.sum(axis=0),
        min(_MARGIN_SHARE * prior.deviance - _MARGIN_OFFSET, _MOST_MARGIN),
    )
    margin = max(margin, 1 - _DISCRETE / len(paths))
    cost = math.log(max(np.count_nonzero(np.diff(indptr)) / prior.n_peaks, 1)) + margin
    cost += math.log(min((prior.high - prior.low + 4 * prior.width) / (line.size * line.step), 1))
    narrowest = max(_LEAST_FRAMES * activity.spikes.frame, _LEAST_WIDTH)
    limits = max(_LEAST_CELLS, narrowest / line.step), prior.width / line.step, cost
    expected = line.smoothed(times * activity.rates.sum(), 2 * prior.width)

    def gains_of(counts: np.ndarray) -> np.ndarray:
        mean = (counts.sum() + 1) / (times.sum() * activity.rates.sum() + 1)
        return (line.smoothed(counts, 2 * prior.width) + mean) / (expected + 1)

    # At first the motif's own spikes count as background too.
    gains = gains_of(np.bincount(cells, weights, line.size))
    for _ in range(2):
        rows, left = _search(activity, spikes, gains * times, fold_times, limits, line.is_cycle)
        last_gains, gains = gains, gains_of(left)

    centres = line.start + line.step * rows[:, columns.CENTRE]
    widths, costs = line.step * rows[:, columns.WIDTH], rows[:, columns.COST]
    if line.is_cycle:
        # A motif that fills all time lowers the gain, and so neurons without a field exceed it.
        counts = np.bincount(neurons, weights, len(activity.rates))
        is_tuned = _beats_constant(rows, counts, activity.rates * (last_gains @ times))
        is_timed = is_tuned & (widths < line.size * line.step / 4)
    else:
        seen = line.positions[times >= np.clip(1.5 * line.step, _SEEN * times.max(), times.max())]
        is_timed = (centres - _FLANK * widths > seen[0]) & (centres + _FLANK * widths < seen[-1])
        is_outside = np.maximum(prior.low - centres, centres - prior.high) > 2 * prior.width
        costs = costs + (_OUTSIDE + max(_OUTSIDE - margin, 0)) * is_outside
    dispersion = max(float(np.median(rows[:, columns.DISPERSION])), 1) if len(rows) else 1.0
    costs = costs * dispersion
    fold_centres, fold_masses = np.split(line.step * rows[:, columns.N_COLUMNS :], 2, axis=1)
    masses, deviances = line.step * rows[:, columns.MASS], rows[:, columns.DEVIANCE]
    peaks = Peaks(
        *(rows[:, columns.NEURON].astype(np.int64), centres, widths, masses, deviances, is_timed),
        *(line.start + fold_centres, fold_masses),
    ).take((deviances >= costs) & (rows[:, columns.HELD_OUT] >= _HELD_OUT_SHARE * costs))
    return Fields(peaks, folds, line, gains, dispersion) if peaks.is_timed.sum() >= 3 else None
