"""From a motif's fields to its paths in the recording, with the evidence of each spike on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from asset.backends import paths as kernel
from asset.backends.cpu.simd import item, put
from asset.backends.paths import CHUNK, FULL_WEIGHT, RATIO_STEPS, SCORE_STEPS, Decoding
from asset.core.bisection import first_at_least, first_from
from asset.core.jit import jit
from asset.core.ranges import expand, offsets, weighted_quantile
from asset.core.sums import group_sums
from asset.core.threads import spans, thread_map
from asset.model.activity import Activity
from asset.model.fields import Fields, Folds, Line
from asset.model.motion import Motion
from asset.model.paths import Paths
from asset.templates.template import member_numbers

#: A motif has at least so many positions, so that its speed is well defined.
_LEAST_SIZE = 24
#: No finer order is told apart, in seconds; nor more than so many steps along a motif.
FINEST_STEP, _MOST_SIZE = 0.0004, 2048
#: The multiples of its usual rate at which the background may fire. Peaks come on top of it.
_LEVELS = np.array([1, 1.8, 3.5, 8], np.float32)
#: The level is read off a window that holds at least so many spikes.
LEAST_COUNT = 16
#: Real activity is seldom the background's, and often a little like a motif. So an occurrence
#: must bring this share of what the fields promise, less three times the cost of entering.
RESEMBLANCE, _MOST_ENTRY = 0.35, 12
#: A piece of time has about so many bins, or so many of the motif's lengths if that is more.
_PIECE_BINS, _PIECE_LENGTHS = 4096, 3
_TASK_SPIKES, _TASK_CELLS = 100_000, 10_000_000


def step_of(activity: Activity, width: float, length: float) -> float:
    """The time between two positions of a motif, which is also that between two bins."""
    step = min(width, (length + 4 * width) / _LEAST_SIZE)
    return max(step, activity.spikes.frame / 2, FINEST_STEP, length / _MOST_SIZE)


class Evidence(NamedTuple):
    """The spikes on some paths: each one's index, path, position and log likelihood ratio."""

    spikes: np.ndarray
    owners: np.ndarray
    positions: np.ndarray
    ratios: np.ndarray

    def indptr(self, n_paths: int) -> np.ndarray:
        """Where each path's spikes start, and where the last one's end."""
        return self.owners.searchsorted(np.arange(n_paths + 1))

    def of_paths(self, chosen: np.ndarray) -> "Evidence":
        """For the paths that a mask chooses."""
        renumbered = self._replace(owners=(np.cumsum(chosen) - 1)[self.owners])
        is_kept = chosen[self.owners]
        return Evidence(*(column[is_kept] for column in renumbered))


@jit
def _choose_tables(
    times: np.ndarray,
    start: int,
    stop: int,
    reach: float,
    bounds: np.ndarray,
    folds: Folds,
    tables: np.ndarray,
) -> None:
    """By each spike's fold, and by how many ``bounds`` the count within ``reach`` of it exceeds."""
    spike, n, low, high = start, len(times), 0, 0
    while spike < stop:
        stretch = first_at_least(folds.cuts, 0, len(folds.cuts), times[spike])
        end = np.inf if stretch == len(folds.cuts) else folds.cuts[stretch]
        table = stretch % folds.n_folds * (len(bounds) + 1)
        low = first_at_least(times, low, n, times[spike] - reach)
        high = first_at_least(times, high, n, times[spike] + reach)
        while spike < stop and item(times, spike) <= end:
            low = first_from(times, low, item(times, spike) - reach)
            high = first_from(times, high, item(times, spike) + reach)
            level = 0
            for k in range(len(_LEVELS) - 1):
                level += high - low > item(bounds, k)
            put(tables, spike, table + level)
            spike += 1


@jit
def _bin(
    spikes: tuple[np.ndarray, ...],
    pieces: tuple[np.ndarray, np.ndarray, np.ndarray],
    step: float,
    n_rows: int,
    out: tuple[np.ndarray, ...],
) -> int:
    (times, neurons, weights, row_of, table_of), (starts, ranges, firsts) = spikes, pieces
    (indptr, rows, own_weights, totals, tables), count = out, 0
    for piece in range(len(starts)):
        for spike in range(ranges[piece, 0], ranges[piece, 1]):
            t = min(
                firsts[piece] + int((times[spike] - starts[piece]) / step), firsts[piece + 1] - 1
            )
            weight, row = int(weights[spike] * FULL_WEIGHT), row_of[neurons[spike]]
            rows[count], own_weights[count] = row, weight
            totals[t], tables[t] = totals[t] + weight, table_of[spike]
            indptr[t + 1] += row < n_rows
            count += row < n_rows
    for t in range(len(totals)):
        indptr[t + 1] += indptr[t]
    return count


@jit
def _look_up(
    spikes: np.ndarray,
    places: np.ndarray,
    keys: tuple[np.ndarray, np.ndarray, np.ndarray],
    lifts: np.ndarray,
    norms: np.ndarray,
    ratios: np.ndarray,
) -> None:
    (table_of, row_of, neurons), (_, n_rows, size) = keys, lifts.shape
    for k in range(len(spikes)):
        table, row = item(table_of, item(spikes, k)), item(row_of, item(neurons, item(spikes, k)))
        lift = item(lifts, (table * n_rows + row) * size + item(places, k))
        put(ratios, k, lift - item(norms, table * size + item(places, k)))


@jit
def _stand(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    tables: tuple[np.ndarray, np.ndarray],
    scratch: np.ndarray,
    scores: np.ndarray,
) -> None:
    """For each path, the best score of any run of its spikes at any one position (Kadane)."""
    (indptr, table_of, rows, weights), (lifts, norms) = spikes, tables
    runs, bests = scratch[0], scratch[1]
    for path in range(len(scores)):
        for x in range(len(runs)):
            runs[x] = bests[x] = 0
        others = np.float32(0)
        for spike in range(indptr[path], indptr[path + 1]):
            if rows[spike] == lifts.shape[1] - 1:
                others += weights[spike]
                continue
            lift, norm, weight = (
                lifts[table_of[spike], rows[spike]],
                norms[table_of[spike]],
                weights[spike],
            )
            for x in range(len(runs)):
                run = max(runs[x] - others * norm[x], np.float32(0)) + weight * (lift[x] - norm[x])
                runs[x], bests[x] = run, max(bests[x], run)
            others = np.float32(0)
        for x in range(len(runs)):
            scores[path] = max(scores[path], bests[x])


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The log ratio of a neuron's share of the spikes at a position to its share off the motif.

    It is the lift of that neuron less the norm, each by the fields of the other folds.
    """

    activity: Activity
    fields: Fields
    line: Line
    #: Those with a peak, ascending.
    neurons: np.ndarray
    #: Each neuron's row. The last is that of all neurons without a peak.
    row_of: np.ndarray
    #: Each spike's table: there is one for each fold and each level of the background.
    table_of: np.ndarray
    #: float32, by table, row and position.
    lifts: np.ndarray
    norms: np.ndarray
    #: By table and position, the mean ratio of a spike that does come from the motif.
    means: np.ndarray

    @classmethod
    def of(cls, activity: Activity, fields: Fields) -> Self:
        (width, _, _, low, high), timed = fields.prior, fields.timed
        step = step_of(activity, timed.width(0.3), fields.length)
        reaches = 2 * np.minimum(timed.widths, 1.25 * width)
        low, high = (timed.centres - reaches).min(), (timed.centres + reaches).max()
        seen = fields.line.positions
        line = Line.over(max(low, seen[0]), min(high, seen[-1]), step, fields.period, CHUNK)
        neurons = np.unique(fields.peaks.neurons)
        gains = np.interp(line.positions, seen, fields.gains)
        added = [fields.peaks.rates(line, k, 0.7 * line.step) for k in range(fields.folds.n_folds)]
        relative = (np.array(added) / gains).astype(np.float32)[:, None] / _LEVELS[:, None, None]
        relative = relative.reshape(-1, len(neurons), line.size)

        times, count = activity.spikes.times, activity.n_spikes
        window = max(line.size * line.step / 3, LEAST_COUNT * activity.spikes.length / count)
        levels = np.sqrt(_LEVELS[1:] * _LEVELS[:-1]) * gains.mean()
        rates = levels * activity.rates.sum() + added[0].sum(axis=0).mean()
        bounds = window * rates * count / activity.spikes.length / activity.rates.sum()
        table_of = np.empty(len(times), np.uint8)
        given = float(window / 2), bounds, fields.folds, table_of
        thread_map(
            lambda span: _choose_tables(times, *span, *given), spans(len(times), _TASK_SPIKES)
        )
        return cls.of_rates(activity, fields, line, neurons, relative, table_of)

    @classmethod
    def of_rates(
        cls,
        activity: Activity,
        fields: Fields,
        line: Line,
        neurons: np.ndarray,
        relative: np.ndarray,
        table_of: np.ndarray,
    ) -> Self:
        """``relative`` is what the motif adds to the usual rates, by table, row and position."""
        norms = np.log1p(relative.sum(axis=1) / np.float32(activity.rates.sum()))
        lifts = np.zeros((len(relative), len(neurons) + 1, line.size), np.float32)
        np.log1p(relative / activity.rates[neurons, None].astype(np.float32), lifts[:, :-1])

        own = (relative + activity.rates[neurons, None].astype(np.float32)) * lifts[:, :-1]
        means = own.sum(axis=1) / np.float32(activity.rates.sum()) / np.exp(norms) - norms
        row_of = member_numbers(neurons, len(activity.rates))
        return cls(activity, fields, line, neurons, row_of, table_of, lifts, norms, means)

    @property
    def n_rows(self) -> int:
        return len(self.neurons)

    def count_shared(self, neurons: np.ndarray) -> int:
        return int(np.count_nonzero(self.row_of[neurons] < self.n_rows))

    def _keys(self, spikes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.table_of[spikes], self.row_of[self.activity.spikes.neurons[spikes]]

    def evidence(self, paths: Paths) -> Evidence:
        is_moving = paths.speeds != 0
        spikes, segments, positions = paths.segments(is_moving).visits(self.activity.spikes)
        keys = self.table_of, self.row_of, self.activity.spikes.neurons
        places, ratios = self.line.nearest(positions), np.empty(len(spikes), np.float32)
        _look_up(spikes, places, keys, self.lifts, self.norms, ratios)
        return Evidence(spikes, paths.owners[is_moving][segments], positions, ratios)

    def norms_at(self, evidence: Evidence) -> np.ndarray:
        return self.norms[self.table_of[evidence.spikes], self.line.nearest(evidence.positions)]

    def scores(self, evidence: Evidence, n_paths: int) -> np.ndarray:
        values = self.activity.weights[evidence.spikes] * evidence.ratios
        return group_sums(values, evidence.indptr(n_paths))

    def standing_scores(self, evidence: Evidence, n_paths: int) -> np.ndarray:
        """The most that each path could gain without moving, as an assembly does."""
        indptr, scores = evidence.indptr(n_paths), np.zeros(n_paths)
        keys = *self._keys(evidence.spikes), self.activity.weights[evidence.spikes]

        def stand(span: tuple[int, int]) -> None:
            spikes, scratch = (indptr[span[0] :], *keys), np.empty((2, self.line.size), np.float32)
            _stand(spikes, (self.lifts, self.norms), scratch, scores[slice(*span)])

        cells = len(evidence.spikes) * self.line.size + 1
        thread_map(stand, spans(n_paths, _TASK_CELLS * n_paths // cells))
        return scores


@dataclass(frozen=True, eq=False)
class PathSearch:
    """What a backend is asked, and how to read its answer."""

    likelihood: Likelihood
    motion: Motion
    #: Rows of the start and the stop of each piece of time.
    pieces: np.ndarray
    #: The share of its mean ratio that each spike must bring before it counts for the motif.
    tilt: float

    @classmethod
    def of(cls, likelihood: Likelihood, paths: Paths) -> Self:
        """``paths`` are those so far."""
        line, edges = likelihood.line, likelihood.activity.spikes.trial_edges
        cuts = np.unique(np.append(edges, likelihood.fields.folds.cuts.clip(0, edges[-1])))
        starts, stops = cuts[:-1], cuts[1:]
        longest = max(_PIECE_BINS, _PIECE_LENGTHS * line.size) * line.step
        counts = np.ceil((stops - starts) / longest).astype(np.int64)
        which, places = expand(0 * counts, counts)
        lengths = ((stops - starts) / counts.clip(1))[which, None]
        pieces = starts[which, None] + (places[:, None] + [0, 1]) * lengths
        scores = likelihood.scores(likelihood.evidence(paths), len(paths)).clip(1)
        usual = weighted_quantile(scores, scores, 0.5)
        motion = Motion.of(paths, likelihood.fields, line, edges, usual)
        return cls(
            likelihood,
            motion,
            pieces,
            max(RESEMBLANCE - 3 * min(motion.entries.min(), _MOST_ENTRY) / usual, 0),
        )

    @cached_property
    def _firsts(self) -> np.ndarray:
        lengths = np.diff(self.pieces)[:, 0] / self.likelihood.line.step
        return offsets(np.ceil(lengths - 1e-6).astype(np.int64).clip(1))

    def decoding(self) -> Decoding:
        likelihood, motion, firsts = self.likelihood, self.motion, self._firsts
        spikes, n_rows = likelihood.activity.spikes, likelihood.n_rows
        ranges = spikes.times.searchsorted(self.pieces)
        indptr, bins = np.zeros(firsts[-1] + 1, np.int32), np.zeros((2, firsts[-1]), np.int32)
        rows, weights = np.empty((2, np.diff(ranges).sum() + 1), np.int32)
        count = _bin(
            (
                spikes.times,
                spikes.neurons,
                likelihood.activity.weights,
                likelihood.row_of,
                likelihood.table_of,
            ),
            (self.pieces[:, 0].copy(), ranges, firsts),
            *(likelihood.line.step, n_rows, (indptr, rows, weights, *bins)),
        )

        def whole(values: Any, steps: int = SCORE_STEPS) -> Any:
            return np.rint(values * steps).clip(max=kernel.MAX_SCORE).astype(np.int32)

        return Decoding(
            pieces=firsts.astype(np.int32),
            indptr=indptr,
            rows=rows[:count],
            weights=weights[:count],
            totals=bins[0],
            tables=bins[1],
            lifts=whole(likelihood.lifts, RATIO_STEPS),
            norms=whole(likelihood.norms + self.tilt * likelihood.means, RATIO_STEPS),
            entries=whole(motion.entries),
            exits=whole(motion.exits),
            speeds=whole(motion.speeds, 1 << kernel.SPEED_SHIFT),
            speed_costs=whole(motion.speed_costs),
            opening=int(whole(motion.opening)),
            change=int(whole(motion.change)),
            waiting=int(whole(motion.waiting)),
            is_cycle=likelihood.line.is_cycle,
        )

    def paths(self, states: np.ndarray) -> tuple[Paths, np.ndarray]:
        """The paths that a backend found, and the cost of each segment."""
        line, motion, is_on = self.likelihood.line, self.motion, states >= 0
        is_start = is_on & (states & kernel.STARTS_SEGMENT > 0)
        starts = np.flatnonzero(is_start)
        lasts = np.flatnonzero(is_on & np.append(is_start[1:] | ~is_on[1:], True))
        pieces = self._firsts.searchsorted(starts, "right") - 1
        bins = np.column_stack([starts, lasts + 1]) - self._firsts[pieces, None]
        enters, places = states[starts] & kernel.ENTERS > 0, states[starts] >> kernel.POSITION_SHIFT
        indices = states[starts] >> kernel.INDEX_SHIFT & kernel.MAX_SPEEDS - 1
        speeds, leaves = motion.speeds[indices], np.append(enters[1:], True)[: len(starts)]

        costs = np.where(enters, motion.entries[places], motion.change)
        costs = np.where(bins[:, 0] == 0, np.minimum(costs, motion.opening), costs)
        is_inside = lasts + 1 < self._firsts[pieces + 1]
        costs += leaves * is_inside * motion.exits[states[lasts] >> kernel.POSITION_SHIFT]

        times = np.minimum(self.pieces[pieces, :1] + bins * line.step, self.pieces[pieces, 1:])
        # A state is the straight line rounded to a position, at the middle of its bin.
        exact = speeds * (bins[:, 0] + 1)
        firsts = line.start + line.step * (places + exact - np.floor(exact + 0.5) - speeds / 2)
        positions = firsts[:, None] + speeds[:, None] * (times - times[:, :1])
        paths = Paths(np.cumsum(enters) - 1, times, positions)
        return paths, costs + motion.speed_costs[indices] + motion.waiting * (
            speeds == 0
        ) * np.diff(bins)[:, 0]
