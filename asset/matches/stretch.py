"""One template in some pieces of time: its paths there, and how strong those in shuffles are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from asset.backends.paths import Decoder
from asset.core.jit import jit
from asset.core.ranges import expand
from asset.core.spike_times import SpikeTimes
from asset.core.threads import check_stopped, spans
from asset.matches.bands import FAINT, Band
from asset.matches.overlaps import is_beaten, overlapping_pairs
from asset.matches.passes import passes_of
from asset.model.activity import Activity
from asset.model.decoding import Likelihood, PathSearch
from asset.model.motion import Motion
from asset.model.paths import Paths
from asset.significance import shuffles
from asset.significance.bump import Bump, Train
from asset.significance.surges import gaps_of, rate_gains
from asset.significance.visits import Shuffler, with_allowance

#: The strength of an event without a path. No path counts as weaker.
_WEAKEST = -FAINT
#: So many bins and spikes are decoded at once.
AT_ONCE = 150_000


class Tried(NamedTuple):
    band: Band
    likelihood: Likelihood
    motion: Motion


def evenly_weighted(spikes: SpikeTimes) -> Activity:
    return Activity(spikes, np.ones(len(spikes.times), np.float32), np.empty(0))


class Found(NamedTuple):
    """Paths that do not overlap, in the order of time. Positions are those of the template."""

    paths: Paths
    pieces: np.ndarray
    #: The log likelihood ratio less the cost of the path.
    gains: np.ndarray
    #: Its lead over the bump, and what its rate gains. In an event it is the excess of its lead.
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


@jit
def _best_spikes(ratios: np.ndarray, indptr: np.ndarray, out: np.ndarray) -> None:
    """The first and last of the run that gains most, in each group of spikes (Kadane)."""
    for k in range(len(out)):
        first, total, best = indptr[k], 0.0, -np.inf
        for spike in range(indptr[k], indptr[k + 1]):
            if total <= 0:
                first, total = spike, 0.0
            total += ratios[spike]
            if total > best:
                out[k, 0], out[k, 1], best = first, spike, total


def _played(paths: Paths, likelihood: Likelihood) -> Paths:
    """Without what a path runs on for nothing, to reach an end of the template."""
    evidence, ends = likelihood.evidence(paths), np.full((len(paths), 2), -1)
    _best_spikes(evidence.ratios, evidence.indptr(len(paths)), ends)
    times = np.append(likelihood.activity.spikes.times[evidence.spikes], 0)[ends]
    times += np.array([-0.5, 0.5]) * likelihood.line.step
    times = np.where(ends < 0, paths.ends(paths.times), times)
    return paths.between(paths.times, *times[paths.owners].T).in_motion()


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

    def paths(self, chosen: np.ndarray) -> Paths:
        """Of a mask's passes, without faint outer segments, which chance spikes draw out."""
        whole, likelihood = self.search.paths(self.states)[0], self.search.likelihood
        owners, own = expand(*whole.times.mean(axis=1).searchsorted(self.times[chosen].T))
        paths = Paths(owners, whole.times[own], whole.positions[own])
        apart = replace(paths, owners=np.arange(len(paths.owners)))
        scores = likelihood.scores(likelihood.evidence(apart), len(apart))
        scores, best = np.where(paths.speeds != 0, scores, -np.inf), np.full(len(paths), -np.inf)
        np.maximum.at(best, paths.owners, scores)
        paths = paths.trimmed(scores >= np.minimum(best, FAINT)[paths.owners])
        return _played(paths, likelihood).moved(lambda positions: positions * self.band.unit_speed)


def _column(decoded: Sequence[_Decoded], name: str) -> np.ndarray:
    return np.concatenate([getattr(each, name) for each in decoded])


@dataclass(frozen=True, eq=False)
class Stretch:
    """The outcome depends on these fields alone."""

    #: The first spikes of the members' bursts, with pieces as trials and members as neurons.
    spikes: SpikeTimes
    in_surge: np.ndarray
    #: Of each piece, its number among all and its start in the recording.
    numbers: np.ndarray
    starts: np.ndarray
    #: By range of speeds, and then from fine to coarse.
    ranges: Sequence[Sequence[Tried]]
    bump: Bump
    #: Of the template, and the members' usual spikes in a second.
    length: float
    rate: float
    #: Whether the pieces are events, which hold one path each.
    are_events: bool
    n_shuffles: int
    seed: tuple[int, ...]

    @cached_property
    def size(self) -> int:
        """The spikes, and the bins of the finest band."""
        step = min(bands[0].likelihood.line.step for bands in self.ranges)
        return int(self.spikes.length / step) + len(self.spikes.times) + 1

    def memory(self) -> float:
        """Roughly its peak, in bytes."""
        at_once = self.size * min(max(AT_ONCE // self.size, 1), self.n_shuffles)
        line, longest = self.ranges[-1][0].likelihood.line, np.diff(self.spikes.trial_edges).max()
        tables = line.size * longest / line.step + len(self.bump.priors) * len(self.in_surge)
        return 150 * len(self.ranges) * (at_once + self.size) + 4 * tables

    def _train(self, spikes: SpikeTimes) -> Train:
        """Of the data, or of their shuffles, whose surges are where the data's are."""
        return Train(spikes.neurons, gaps_of(spikes), np.resize(self.in_surge, len(spikes.times)))

    def _decoded(
        self, number: int, spikes: SpikeTimes, decoder: Decoder, in_visit: np.ndarray | None = None
    ) -> list[_Decoded]:
        """For each band of this range. ``in_visit`` comes with shuffles."""
        activity, train = evenly_weighted(spikes), self._train(spikes)
        tables = np.zeros(len(spikes.times), np.uint8)
        trials = np.column_stack([spikes.trial_edges[:-1], spikes.trial_edges[1:]])
        searches = [
            PathSearch(replace(likelihood, activity=activity, table_of=tables), motion, trials, 0)
            for _, likelihood, motion in self.ranges[number]
        ]
        jobs, decoded = [search.decoding() for search in searches], []
        for (band, *_), search, job, states in zip(
            self.ranges[number], searches, jobs, decoder(jobs), strict=True
        ):
            firsts, stops, gains, leads = passes_of(job, states, train, self.bump)
            pieces, step = job.pieces.searchsorted(firsts, "right") - 1, search.likelihood.line.step
            bins, limits = np.column_stack([firsts, stops]), trials[pieces]
            times = limits[:, :1] + (bins - job.pieces[pieces, None]) * step
            times = np.minimum(times, limits[:, 1:])
            own = job.indptr[bins]
            strengths = leads if in_visit is None else with_allowance(leads, own, in_visit)
            # An event is set against its own shuffles, which have its rate.
            if not self.are_events:
                strengths += rate_gains(np.diff(own)[:, 0], self.rate * step * (stops - firsts))
            columns = pieces, times, limits if self.are_events else times, gains, strengths
            decoded.append(_Decoded(band, search, states, *columns))
        return decoded

    def _by_event(self, decoded: Sequence[_Decoded], count: int) -> np.ndarray:
        """The strength of each copy (rows) of each event."""
        strengths = np.full(count * len(self.numbers), _WEAKEST)
        np.maximum.at(strengths, _column(decoded, "pieces"), _column(decoded, "strengths"))
        return strengths.reshape(count, -1)

    def _shuffled(self, decoder: Decoder) -> list[np.ndarray]:
        """The strengths of the shuffles, some at a time. Nearby is within the slowest pass."""
        passes = [self.length / bands[0].band.slowest for bands in self.ranges]
        shuffler = Shuffler.of(self.spikes, self._train(self.spikes), self.bump, passes)
        generator, parts = np.random.default_rng(self.seed), []
        for first, stop in spans(self.n_shuffles, AT_ONCE // self.size):
            check_stopped()
            decoded = []
            for number in range(len(self.ranges)):
                spikes, in_visit = shuffler.copies(stop - first, number, generator)
                decoded += self._decoded(number, spikes, decoder, in_visit)
            if self.are_events:
                parts.append(self._by_event(decoded, stop - first))
            else:
                parts.append(_column(decoded, "strengths")[_strongest(decoded)])
        return parts

    def _paths(self, decoded: Sequence[_Decoded], chosen: np.ndarray) -> Paths:
        """In the order of ``chosen``, and on the clock of the recording."""
        is_chosen = np.isin(np.arange(sum(len(each.gains) for each in decoded)), chosen)
        masks = np.split(is_chosen, np.cumsum([len(each.gains) for each in decoded])[:-1])
        paths = _in_a_row([each.paths(mask) for each, mask in zip(decoded, masks, strict=True)])
        ranks = np.cumsum(is_chosen)[chosen] - 1
        owners, segments = expand(paths.indptr[ranks], paths.indptr[ranks + 1])
        shifts = (self.starts - self.spikes.trial_edges[:-1])[_column(decoded, "pieces")]
        times = paths.times[segments] + shifts[chosen][owners, None]
        return Paths(owners, times, paths.positions[segments])

    def run(self, decoder: Decoder) -> Found:
        ranges = (self._decoded(k, self.spikes, decoder) for k in range(len(self.ranges)))
        decoded, parts = [each for bands in ranges for each in bands], self._shuffled(decoder)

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
