"""One template in some pieces of time: its paths there, and how strong those in shuffles are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from asset.backends.paths import POSITION_SHIFT, Decoder
from asset.core.ranges import expand
from asset.core.spike_times import SpikeTimes
from asset.core.threads import check_stopped, spans
from asset.matches.bands import ENTRY_COST, SEGMENT_COST, Band
from asset.matches.overlaps import is_beaten, overlapping_pairs
from asset.matches.passes import VISIT_COST, jumping, passes_of, segments_of
from asset.model.activity import Activity
from asset.model.decoding import Likelihood, PathSearch
from asset.model.paths import Paths
from asset.significance import shuffles
from asset.significance.visits import Shuffler

#: The shuffles keep visits whole that gain so many nats. One that is missed makes them too tame.
_KEPT_VISIT_COST = 2.0
#: The strength of an event without a path.
_WEAKEST = -VISIT_COST
#: So many bins and spikes are decoded at once.
AT_ONCE = 150_000


class Found(NamedTuple):
    """Paths that do not overlap, in the order of time. Positions are those of the template."""

    paths: Paths
    pieces: np.ndarray
    #: The log likelihood ratio less the cost of the path.
    gains: np.ndarray
    #: That, less what the same fields gain in no order. In an event it is the excess.
    strengths: np.ndarray
    #: Of the band.
    widths: np.ndarray
    #: In an event, the p-value among its own shuffles.
    own_pvalues: np.ndarray
    #: The positive strengths of all shuffles.
    shuffled: np.ndarray

    def to_plain(self) -> list[Any]:
        """As JSON holds it."""
        paths = self.paths
        return [each.tolist() for each in (paths.owners, paths.times, paths.positions, *self[1:])]

    @classmethod
    def from_plain(cls, values: list[Any]) -> Self:
        owners, times, positions, pieces, *rest = values
        paths = Paths(
            np.array(owners, np.int64), *(np.reshape(v, (-1, 2)) for v in (times, positions))
        )
        return cls(paths, np.array(pieces, np.int64), *(np.array(each, float) for each in rest))

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> Self:
        parts = [cls.from_plain([[]] * (len(cls._fields) + 2)), *parts]
        columns = zip(*(part[1:] for part in parts), strict=True)
        return cls(_in_a_row([part.paths for part in parts]), *map(np.concatenate, columns))


def _in_a_row(parts: Sequence[Paths]) -> Paths:
    firsts = np.cumsum([0, *map(len, parts)])
    return Paths(
        np.concatenate([part.owners + first for part, first in zip(parts, firsts, strict=False)]),
        np.concatenate([part.times for part in parts]),
        np.concatenate([part.positions for part in parts]),
    )


class _Decoded(NamedTuple):
    """The passes of one band."""

    band: Band
    search: PathSearch
    states: np.ndarray
    pieces: np.ndarray
    #: Rows of each one's start and stop, and of the time that it claims: all of its event.
    times: np.ndarray
    bounds: np.ndarray
    gains: np.ndarray
    strengths: np.ndarray

    def paths(self) -> Paths:
        """Without the outer segments that would be no path alone, which chance spikes draw out."""
        whole, likelihood = self.search.paths(self.states)[0], self.search.likelihood
        owners, own = expand(*whole.times.mean(axis=1).searchsorted(self.times.T))
        paths = Paths(owners, whole.times[own], whole.positions[own])
        apart = replace(paths, owners=np.arange(len(paths.owners)))
        scores = likelihood.scores(likelihood.evidence(apart), len(apart))
        scores, best = np.where(paths.speeds != 0, scores, -np.inf), np.full(len(paths), -np.inf)
        np.maximum.at(best, paths.owners, scores)
        paths = paths.trimmed(scores >= np.minimum(best, ENTRY_COST + SEGMENT_COST)[paths.owners])
        return paths.moved(lambda positions: positions * self.band.unit_speed)


def _column(decoded: Sequence[_Decoded], name: str) -> np.ndarray:
    return np.concatenate([getattr(each, name) for each in decoded])


@dataclass(frozen=True, eq=False)
class Stretch:
    """The outcome depends on these fields alone."""

    #: The members' spikes, with the pieces as trials.
    activity: Activity
    #: Of each piece, its number among all and its start in the recording.
    numbers: np.ndarray
    starts: np.ndarray
    #: By range of speeds, each band with its likelihood.
    ranges: Sequence[Sequence[tuple[Band, Likelihood]]]
    #: Of the template, and of each neuron's bursts.
    length: float
    reaches: np.ndarray
    #: Whether the pieces are events, which hold one path each.
    are_events: bool
    n_shuffles: int
    seed: tuple[int, ...]

    @property
    def size(self) -> int:
        """The spikes, and the bins of the finest band."""
        step = min(bands[0][1].line.step for bands in self.ranges)
        return int(self.activity.spikes.length / step) + len(self.activity.weights) + 1

    def memory(self) -> float:
        """Roughly its peak, in bytes."""
        at_once = self.size * min(max(AT_ONCE // self.size, 1), self.n_shuffles)
        line, longest = self.ranges[-1][0][1].line, np.diff(self.activity.spikes.trial_edges).max()
        return 150 * len(self.ranges) * (at_once + self.size) + 4 * line.size * longest / line.step

    def _search(
        self, band: Band, likelihood: Likelihood, spikes: SpikeTimes, weights: np.ndarray
    ) -> PathSearch:
        activity, tables = Activity(spikes, weights, np.empty(0)), np.zeros(len(weights), np.uint8)
        pieces = np.column_stack([spikes.trial_edges[:-1], spikes.trial_edges[1:]])
        motion = band.motion(likelihood.line.size, self.are_events)
        return PathSearch(
            replace(likelihood, activity=activity, table_of=tables), motion, pieces, 0
        )

    def _decoded(
        self, number: int, spikes: SpikeTimes, weights: np.ndarray, decoder: Decoder
    ) -> list[_Decoded]:
        """For each band of this range."""
        searches = [self._search(*each, spikes, weights) for each in self.ranges[number]]
        jobs, decoded = [search.decoding() for search in searches], []
        for (band, _), search, job, states in zip(
            self.ranges[number], searches, jobs, decoder(jobs), strict=True
        ):
            (firsts, stops, gains), strengths = passes_of(job, states, jobs, decoder)
            pieces = job.pieces.searchsorted(firsts, "right") - 1
            bins, limits = np.column_stack([firsts, stops]), search.pieces[pieces]
            times = limits[:, :1] + (bins - job.pieces[pieces, None]) * search.likelihood.line.step
            times = np.minimum(times, limits[:, 1:])
            columns = pieces, times, limits if self.are_events else times, gains, strengths
            decoded.append(_Decoded(band, search, states, *columns))
        return decoded

    def _shuffler(self, coarse: _Decoded, decoder: Decoder) -> Shuffler:
        """A spike belongs to the visit that is going on if its field is there."""
        job, spikes = jumping(coarse.search.decoding(), _KEPT_VISIT_COST), self.activity.spikes
        (states,) = decoder([job])
        visits, visit_of = segments_of(job, states).runs, np.full(len(spikes.times), -1)
        which, inside = expand(job.indptr[visits.firsts], job.indptr[visits.stops])
        places = states[visits.firsts[which]] >> POSITION_SHIFT
        is_own = job.lifts[0, job.rows[inside], places] > job.norms[0, places]
        visit_of[inside[is_own]] = which[is_own]
        return Shuffler.of(spikes, visit_of, self.reaches, self.length / coarse.band.slowest)

    def _by_event(self, decoded: Sequence[_Decoded], count: int) -> np.ndarray:
        """The strength of each copy (rows) of each event."""
        strengths = np.full(count * len(self.numbers), _WEAKEST)
        np.maximum.at(strengths, _column(decoded, "pieces"), _column(decoded, "strengths"))
        return strengths.reshape(count, -1)

    def _shuffled(self, shufflers: Sequence[Shuffler], decoder: Decoder) -> list[np.ndarray]:
        """The strengths of the shuffles, some at a time."""
        generator, parts = np.random.default_rng(self.seed), []
        for first, stop in spans(self.n_shuffles, AT_ONCE // self.size):
            check_stopped()
            decoded = []
            for number, shuffler in enumerate(shufflers):
                spikes, sources = shuffler.copies(stop - first, generator)
                decoded += self._decoded(number, spikes, self.activity.weights[sources], decoder)
            if self.are_events:
                parts.append(self._by_event(decoded, stop - first))
            else:
                parts.append(_column(decoded, "strengths")[_strongest(decoded)])
        return parts

    def _paths(self, decoded: Sequence[_Decoded], chosen: np.ndarray) -> Paths:
        """In the order of ``chosen``, and on the clock of the recording."""
        paths = _in_a_row([each.paths() for each in decoded])
        owners, segments = expand(paths.indptr[chosen], paths.indptr[chosen + 1])
        shifts = (self.starts - self.activity.spikes.trial_edges[:-1])[_column(decoded, "pieces")]
        times = paths.times[segments] + shifts[chosen][owners, None]
        return Paths(owners, times, paths.positions[segments])

    def run(self, decoder: Decoder) -> Found:
        own = self.activity.spikes, self.activity.weights, decoder
        ranges = [self._decoded(number, *own) for number in range(len(self.ranges))]
        decoded = [each for bands in ranges for each in bands]
        parts = self._shuffled([self._shuffler(bands[-1], decoder) for bands in ranges], decoder)

        chosen = np.flatnonzero(_strongest(decoded))
        chosen = chosen[np.argsort(_column(decoded, "bounds")[chosen, 0], kind="stable")]
        pieces, gains, strengths = (
            _column(decoded, name)[chosen] for name in ("pieces", "gains", "strengths")
        )
        widths = np.concatenate([np.full(len(each.gains), each.band.width) for each in decoded])
        if self.are_events:
            table = np.vstack([self._by_event(decoded, 1), *parts])
            excesses, pvalues = shuffles.excesses(table), shuffles.own_pvalues(table)[pieces]
            strengths, shuffled = excesses[0, pieces], excesses[1:]
        else:
            pvalues, shuffled = np.ones(len(chosen)), np.concatenate(parts)
        columns = self.numbers[pieces], gains, strengths, widths[chosen], pvalues
        return Found(self._paths(decoded, chosen), *columns, shuffled[shuffled > 0])


def _strongest(decoded: Sequence[_Decoded]) -> np.ndarray:
    """Whether each pass is the strongest of those that overlap it."""
    pairs = overlapping_pairs(_column(decoded, "bounds"))
    return ~is_beaten(_column(decoded, "strengths"), *pairs)
