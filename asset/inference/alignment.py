"""Each neuron's spikes along a motif, on paths that were decoded without them.

A path bends towards the spikes that it was decoded from, so they seem more precise and more
reliable than they are. The neurons are therefore split into folds, and the occurrences are decoded
anew without each fold. The likelihood is the same if all paths and fields move together, so a refit
drifts, and its positions are put back on the clock of the given paths.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from asset.backends.choice import run_on
from asset.backends.costs import path_job
from asset.core.cycles import wrapped
from asset.core.ranges import expand, offsets
from asset.core.spike_times import SpikeTimes
from asset.core.threads import thread_map
from asset.inference.folds import folds_of_neurons
from asset.inference.trains import Coverage, Trains
from asset.model.activity import Activity
from asset.model.decoding import LEAST_COUNT, Likelihood, PathSearch, step_of
from asset.model.description import own_spikes
from asset.model.fields import Fields, Folds, Line, Prior, fit_fields, occupancy
from asset.model.motif import Motif, occurrences
from asset.model.paths import Paths

#: Spikes are followed beyond a motif's ends, for this share of its length and so many widths.
_MARGIN_SHARE, _MARGIN_WIDTHS = 0.3, 5
_MOST_CELLS = 1024
#: A first guess at the deviance of a peak, in nats.
_USUAL_DEVIANCE = 10.0
#: A refit that stretches a motif by more than this share has not merely drifted.
_MOST_STRETCH = 0.3


class Outline(NamedTuple):
    """A motif as a result gives it. Its paths are in order of time."""

    paths: Paths
    #: Of its members.
    delays: np.ndarray
    width: float
    #: 0 if it is no cycle.
    period: float


def _margin(prior: Prior) -> float:
    return _MARGIN_SHARE * (prior.high - prior.low) + _MARGIN_WIDTHS * prior.width


def _territories(paths: Paths) -> np.ndarray:
    """The times between which each path is nearer than any other."""
    return np.maximum.accumulate(np.concatenate([[-1], Folds.of(paths).cuts, [1e18]]))


def _with_margins(paths: Paths, spikes: SpikeTimes, own: Prior, whole: Prior) -> Paths:
    """Carried on beyond those ends of the motif that they reach, but not into one another."""
    near = 2 * own.width + (own.high - own.low) / 10
    ends, is_last = paths.ends(paths.positions), (paths.paces()[:, None] > 0) == [False, True]
    has_reached = np.where(is_last, ends > own.high - near, ends < own.low + near)
    targets = np.where(is_last, whole.high + _margin(whole), whole.low - _margin(whole))
    longer = paths.extended(spikes, np.where(has_reached, targets, np.nan))
    cuts = _territories(paths)
    return longer.between(longer.times, cuts[longer.owners], cuts[longer.owners + 1])


def _windows(paths: Paths, spikes: SpikeTimes, prior: Prior) -> np.ndarray:
    """Rows of the time around each path, cut at the edges of trials."""
    reaches, cuts = _margin(prior) * np.abs(paths.paces()), _territories(paths)
    bounds = paths.ends(paths.times) + reaches[:, None] * [-1, 1]
    trials = spikes.trial_of(paths.ends(paths.times) + np.array([1e-7, -1e-7]))
    bounds = bounds.clip(cuts[:-1, None], cuts[1:, None])
    bounds = bounds.clip(*spikes.trial_edges[trials + np.array([0, 1])].T[:, :, None])
    edges = np.unique(np.append(bounds, spikes.trial_edges))
    pieces = np.column_stack([edges[:-1], edges[1:]])
    is_inside = np.sort(bounds.ravel()).searchsorted(pieces.mean(axis=1)) % 2 == 1
    return pieces[is_inside & (np.diff(edges) > 1e-9)]


def _polished(motif: Motif) -> Paths:
    """Each path shifted and stretched to fit its spikes, as decoding knows only whole steps."""
    paths, peaks, own = motif.paths, motif.fields.timed, own_spikes(motif, [])
    if not len(own.spikes):
        return paths
    width, middles = motif.fields.prior.width, paths.ends(paths.positions).mean(axis=1)
    halves = np.abs(np.diff(paths.ends(paths.positions))[:, 0] / 2).clip(motif.fields.length / 4)
    positions = motif.evidence.positions[motif.evidence.spikes.searchsorted(own.spikes)]
    levers = (positions - own.errors - middles[own.owners]) / halves[own.owners]
    weights = motif.likelihood.activity.weights[own.spikes]
    weights = weights * (width / peaks.widths.clip(width)[own.peaks]) ** 2

    def sums(values: np.ndarray | float) -> np.ndarray:
        return np.bincount(own.owners, weights * values, len(paths))

    # The decoded path counts as one spike more, so that a few spikes cannot throw it far.
    total, cross, square = sums(1.0) + 1, sums(levers), sums(levers**2) + 1 / 3
    error, tilt = sums(own.errors), sums(own.errors * levers)
    determinants = total * square - cross**2
    shifts = ((square * error - cross * tilt) / determinants)[paths.owners, None]
    slopes = ((total * tilt - cross * error) / determinants / halves)[paths.owners, None]
    return paths.moved(lambda x: x - shifts - slopes * (x - middles[paths.owners, None]))


def _likelihood(
    activity: Activity, fields: Fields, windows: np.ndarray, is_out: np.ndarray
) -> Likelihood:
    """As if the neurons of a mask had not been recorded. It holds only in and near the windows."""
    # The background's level at a spike is read off the spikes within this reach, or a shorter one.
    spikes, line = activity.spikes, fields.line
    reach = line.size * line.step / 4 + LEAST_COUNT * spikes.length / spikes.counts[~is_out].sum()
    firsts, stops = spikes.times.searchsorted(np.sort((windows + np.array([-reach, reach])).T))
    near = expand(np.maximum(firsts, np.append(0, stops[:-1])), stops)[1]
    return Likelihood.of(activity.excerpt(near, is_out), fields)


def _decoded(likelihood: Likelihood, paths: Paths, windows: np.ndarray) -> Paths:
    """The motif's paths within these windows, of which ``paths`` tell the usual motion."""
    search = replace(PathSearch.of(likelihood, paths), pieces=windows)
    decodings = [search.decoding()]
    (states,) = run_on("auto", path_job(decodings), lambda each: each[0].decode_paths(decodings))
    return _polished(occurrences(search, states))


def _line(prior: Prior, period: float, activity: Activity) -> Line:
    low, high = prior.low - _margin(prior), prior.high + _margin(prior)
    step = step_of(activity, prior.width, period or prior.high - prior.low) / 2
    return Line.over(low, high, max(step, (period or high - low) / _MOST_CELLS), period)


def _fitted(activity: Activity, paths: Paths, prior: Prior, period: float) -> Fields | None:
    if len(paths) < 2:
        return None
    longer = paths if period else _with_margins(paths, activity.spikes, prior, prior)
    fields = fit_fields(activity, longer, Folds.of(paths), _line(prior, period, activity), prior)
    if fields is not None and not period:
        fields = fields.within(prior.low - 2 * prior.width, prior.high + 2 * prior.width)
    return fields if fields is not None and len(fields.timed) >= 3 else None


def _drift(given: np.ndarray, found: np.ndarray, period: float) -> tuple[float, float]:
    """The factor and then the shift that take positions that were found to those given.

    It is the line through the medians of the early and the late half, which stray paths leave
    alone. A cycle keeps its period.
    """
    errors = given - found
    if not len(errors):
        return 1.0, 0.0
    if period:
        return 1.0, float(np.median(wrapped(errors, period)))
    is_late, slope = given + found > np.median(given + found), 0.0
    if is_late.any():
        rise, run = (np.median(x[is_late]) - np.median(x[~is_late]) for x in (errors, found))
        slope = float(rise / run) if abs(rise) < _MOST_STRETCH * run else 0.0
    return 1 + slope, float(np.median(errors - slope * found))


@dataclass(frozen=True, eq=False)
class Alignment:
    """Occurrences are numbered as the paths of the outline."""

    #: Of each fold of neurons, and the fold of each neuron.
    coverages: Sequence[Coverage]
    folds: np.ndarray
    #: The spikes on the paths, by neuron: each one's occurrence, position and weight.
    indptr: np.ndarray
    owners: np.ndarray
    positions: np.ndarray
    weights: np.ndarray
    #: Of each occurrence, in either direction and by all neurons. NaN if it was not found again.
    speeds: np.ndarray

    @classmethod
    def of(cls, activity: Activity, outline: Outline) -> Self | None:
        """None if the model cannot be fitted to these occurrences."""
        if len(outline.paths) < 2:
            return None
        # The model knows only speeds near 1, and a match may be replayed at many times that.
        pace = 2.0 ** round(math.log2(np.median(np.abs(outline.paths.paces()))))
        paths = outline.paths.moved(lambda positions: pace * positions)
        aligned = cls._near_usual_speed(
            activity,
            Outline(paths, pace * outline.delays, pace * outline.width, pace * outline.period),
        )
        return None if aligned is None else aligned._stretched(1 / pace)

    def _stretched(self, factor: float) -> Self:
        line = self.line._replace(start=factor * self.line.start, step=factor * self.line.step)
        coverages = [replace(each, line=line, width=factor * each.width) for each in self.coverages]
        positions, speeds = factor * self.positions, factor * self.speeds
        return replace(self, coverages=coverages, positions=positions, speeds=speeds)

    def _shifted(self, shift: float) -> Self:
        line = self.line
        if not line.is_cycle:
            line = line._replace(start=line.start + shift)
            coverages = [replace(each, line=line) for each in self.coverages]
            return replace(self, coverages=coverages, positions=self.positions + shift)
        # The cells of a cycle start at 0, so it turns by whole cells.
        cells = round(shift / line.step)
        coverages = [
            replace(each, seconds=np.roll(each.seconds, cells, 1), gains=np.roll(each.gains, cells))
            for each in self.coverages
        ]
        positions = (self.positions + cells * line.step) % (line.size * line.step)
        return replace(self, coverages=coverages, positions=positions)

    @classmethod
    def _near_usual_speed(cls, activity: Activity, outline: Outline) -> Self | None:
        paths, delays, width, period = outline
        ends = (0.0, period) if period else (float(delays.min()), float(delays.max()))
        prior = Prior(width, len(delays), _USUAL_DEVIANCE, *ends)
        seen, spikes = activity.changes_at(prior.width), activity.spikes
        if (fields := _fitted(seen, paths, prior, period)) is None:
            return None
        windows, cuts = _windows(paths, spikes, prior), _territories(paths)
        # The given paths may be those of a template that no longer fits, so one turn comes first.
        used, nobody = np.vstack([windows, paths.times]), np.zeros(spikes.n_neurons, bool)
        paths = _decoded(_likelihood(seen, fields, used, nobody), paths, windows)
        prior = fields.prior._replace(low=prior.low, high=prior.high)
        if (fields := _fitted(seen, paths, prior, period)) is None:
            return None
        prior, folds = prior._replace(width=fields.prior.width), folds_of_neurons(spikes, fields)
        line, n_occurrences = _line(prior, period, activity), len(outline.paths)
        gains = np.interp(line.positions, fields.line.positions, fields.gains)

        def moving(found: Paths) -> tuple[Paths, np.ndarray]:
            found = found.segments(found.speeds != 0)
            return found, cuts.searchsorted(found.times.mean(axis=1)) - 1

        def follow(fold: int) -> tuple[Coverage, tuple[np.ndarray, ...]]:
            found = paths.take(np.zeros(len(paths), bool))
            rest = replace(fields, peaks=fields.peaks.take(folds[fields.peaks.neurons] != fold))
            if len(rest.timed) >= 2 and rest.length:
                found = _decoded(_likelihood(seen, rest, windows, folds == fold), paths, windows)
                if len(found) and not period:
                    found = _with_margins(found, spikes, rest.prior, prior)
                    found = found.between(found.positions, *line.positions[[0, -1]])
            found, owners = moving(found)
            indices, segments, positions = found.visits(spikes)
            is_own = folds[spikes.neurons[indices]] == fold
            seconds = occupancy(found, line, owners, n_occurrences)
            return Coverage(line, prior.width, seconds, gains), (
                indices[is_own],
                owners[segments[is_own]],
                positions[is_own] % period if period else positions[is_own],
            )

        coverages, columns = zip(*thread_map(follow, range(folds.max() + 1)), strict=True)
        indices, owners, positions = map(np.concatenate, zip(*columns, strict=True))
        order = np.argsort(spikes.neurons[indices].astype(np.uint16), kind="stable")
        indptr = offsets(np.bincount(spikes.neurons[indices], minlength=spikes.n_neurons))
        whole, own = moving(paths)
        travels, seconds = (
            np.bincount(own, whole.durations * each, n_occurrences)
            for each in (np.abs(whole.speeds), 1)
        )
        aligned = cls(
            *(coverages, folds, indptr, owners[order], positions[order]),
            activity.weights[indices[order]],
            travels / np.where(seconds > 0, seconds, np.nan),
        )
        given = outline.paths.visits(spikes)
        _, before, after = np.intersect1d(given.spikes, indices, return_indices=True)
        factor, shift = _drift(given.positions[before], positions[after], period)
        return aligned._stretched(factor)._shifted(shift)

    @property
    def n_neurons(self) -> int:
        return len(self.folds)

    @property
    def line(self) -> Line:
        return self.coverages[0].line

    def by_neuron(
        self, measure: Callable[..., Iterable[Any]], neurons: np.ndarray, *columns: np.ndarray
    ) -> list[Any]:
        """A value for each of these neurons, measured a fold at a time on all cores.

        ``measure`` gets the fold's coverage, its trains, and their entries in ``columns``.
        """
        folds = self.folds[neurons]

        def measure_fold(fold: int) -> Iterable[tuple[int, Any]]:
            rows = np.flatnonzero(folds == fold)
            starts, stops = self.indptr[neurons[rows]], self.indptr[neurons[rows] + 1]
            own = expand(starts, stops)[1]
            positions = self.positions[own]
            spikes = self.owners[own], positions, self.line.nearest(positions), self.weights[own]
            trains = Trains(offsets(stops - starts), *spikes)
            values = measure(self.coverages[fold], trains, *(each[rows] for each in columns))
            return zip(rows.tolist(), values, strict=True)

        found = dict(itertools.chain(*thread_map(measure_fold, np.unique(folds))))
        return [found[row] for row in range(len(neurons))]

    def take(self, chosen: np.ndarray) -> "Alignment":
        """The occurrences that a mask chooses."""
        is_kept = chosen[self.owners]
        return Alignment(
            [replace(each, seconds=each.seconds[chosen]) for each in self.coverages],
            self.folds,
            offsets(is_kept)[self.indptr],
            (np.cumsum(chosen) - 1)[self.owners[is_kept]],
            *(self.positions[is_kept], self.weights[is_kept], self.speeds[chosen]),
        )
