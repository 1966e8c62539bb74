"""Occurrences as paths through a motif: straight segments of position against time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from asset.backends.cpu.simd import item, put
from asset.core.jit import jit
from asset.core.ranges import expand, offsets
from asset.core.spike_times import SpikeTimes


class Visits(NamedTuple):
    """The spikes during paths: the index, the segment and the position of each."""

    spikes: np.ndarray
    segments: np.ndarray
    positions: np.ndarray


@jit
def _visit(times: np.ndarray, ranges: np.ndarray, starts: np.ndarray, out: Visits) -> None:
    """``starts`` has a row each for the segments' first times, first positions and speeds."""
    at = 0
    for segment in range(len(ranges)):
        time, position, speed = starts[0, segment], starts[1, segment], starts[2, segment]
        for spike in range(ranges[segment, 0], ranges[segment, 1]):
            put(out.spikes, at, spike)
            put(out.segments, at, segment)
            put(out.positions, at, position + (item(times, spike) - time) * speed)
            at += 1


@dataclass(frozen=True, eq=False)
class Paths:
    """Segments by path and then by time, each within one trial.

    Times are seconds on the clock of the trials laid end to end. Positions are seconds at the usual
    speed, and are not wrapped in a cycle. A path may skip time between two segments.
    """

    #: The path of each segment, counted from 0.
    owners: np.ndarray
    #: Rows of each segment's start and stop, and of its positions then.
    times: np.ndarray
    positions: np.ndarray

    @classmethod
    def straight(cls, middles: np.ndarray, paces: np.ndarray, ends: np.ndarray) -> Self:
        """Between the positions ``ends``, passing 0 at the ``middles``."""
        order = np.argsort(middles, kind="stable")
        positions = np.where(paces[order, None] > 0, ends, ends[::-1])
        times = middles[order, None] + positions * paces[order, None]
        return cls(np.arange(len(order)), times, positions)

    def __len__(self) -> int:
        return int(self.owners[-1]) + 1 if len(self.owners) else 0

    @cached_property
    def indptr(self) -> np.ndarray:
        return offsets(np.bincount(self.owners))

    @cached_property
    def durations(self) -> np.ndarray:
        """Of each segment."""
        return self.times[:, 1] - self.times[:, 0]

    @cached_property
    def speeds(self) -> np.ndarray:
        """Of each segment."""
        return (self.positions[:, 1] - self.positions[:, 0]) / self.durations

    def ends(self, column: np.ndarray) -> np.ndarray:
        """Of ``times`` or ``positions``, rows of each path's first and last."""
        return np.column_stack([column[self.indptr[:-1], 0], column[self.indptr[1:] - 1, 1]])

    def are_near(self, other: "Paths", seconds: float) -> bool:
        """Whether they are as many, and start and stop within this time of the others."""
        mine, theirs = self.ends(self.times), other.ends(other.times)
        return len(mine) == len(theirs) and bool((np.abs(mine - theirs) < seconds).all())

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Over the segments of each path."""
        return np.bincount(self.owners, values, len(self))

    def segments(self, chosen: np.ndarray) -> Self:
        """Those that a mask chooses. Paths that are left with none go."""
        owners = np.cumsum(np.diff(self.owners[chosen], prepend=-1) > 0) - 1
        return type(self)(owners, self.times[chosen], self.positions[chosen])

    def take(self, chosen: np.ndarray) -> Self:
        """The paths that a mask chooses."""
        return self.segments(chosen[self.owners])

    def trimmed(self, chosen: np.ndarray) -> Self:
        """Each path from the first to the last of its segments that a mask chooses."""
        counts = np.append(0, np.cumsum(chosen))
        before, after = counts[self.indptr[self.owners]], counts[self.indptr[self.owners + 1]]
        return self.segments((counts[1:] > before) & (counts[:-1] < after))

    def in_motion(self) -> Self:
        """Without the pauses before each path's first move and after its last."""
        return self.trimmed(self.speeds != 0)

    def with_those_of(self, other: "Paths") -> "Paths":
        """The paths of both, in the order in which they start."""
        starts = np.concatenate([each.ends(each.times)[:, 0] for each in (self, other)])
        ranks = np.argsort(np.argsort(starts, kind="stable"))
        owners = ranks[np.append(self.owners, other.owners + len(self))]
        order = np.argsort(owners, kind="stable")
        columns = (self.times, other.times), (self.positions, other.positions)
        return Paths(owners[order], *(np.concatenate(each)[order] for each in columns))

    def moved(self, to: Callable[[np.ndarray], np.ndarray]) -> Self:
        return replace(self, positions=to(self.positions))

    def _parts(self, which: np.ndarray, shares: np.ndarray) -> Self:
        """Of each of these segments, the part between two shares of its length."""
        times, positions = (
            each[which, :1] + shares * np.diff(each[which]) for each in (self.times, self.positions)
        )
        return type(self)(self.owners[which], times, positions).segments(times[:, 1] > times[:, 0])

    def between(self, column: np.ndarray, lows: ArrayLike, highs: ArrayLike) -> Self:
        """What lies between these bounds of ``times`` or ``positions``: one, or one a segment."""
        changes = column[:, 1] - column[:, 0]
        shares = (np.array([lows, highs]).reshape(2, -1) - column[:, 0]) / (changes + 1e-200)
        return self._parts(np.arange(len(column)), np.sort(shares.clip(0, 1).T))

    def in_pieces(self, longest: float) -> Self:
        """With no segment that moves farther than this."""
        counts = (np.abs(self.speeds) * self.durations / longest).astype(np.int64) + 1
        which, places = expand(0 * counts, counts)
        return self._parts(which, (places[:, None] + [0, 1]) / counts[which, None])

    def bounds(self, spikes: SpikeTimes) -> np.ndarray:
        """The start and the stop of each segment's trial, as two rows."""
        trials = spikes.trial_of(self.times.mean(axis=1))
        return spikes.trial_edges[np.array([trials, trials + 1])]

    def extended(self, spikes: SpikeTimes, targets: np.ndarray) -> Self:
        """Each path carried on, within its trial, until its ends reach rows of two positions.

        It keeps its mean speed. An end stays if its target is NaN or lies behind it.
        """
        edges, paces = np.column_stack([self.indptr[:-1], self.indptr[1:] - 1]), self.paces()
        times, positions = self.ends(self.times), self.ends(self.positions)
        paces = np.abs(paces)[:, None] * np.where(self.speeds[edges] < 0, -1, 1)
        lows, highs = self.bounds(spikes)[:, edges]
        reached = (times + np.nan_to_num(targets - positions) * paces).clip(lows, highs)
        points = positions + (reached - times) / paces
        new = [
            [
                np.column_stack([far[:, 0], near[:, 0]]),
                own,
                np.column_stack([near[:, 1], far[:, 1]]),
            ]
            for far, near, own in (
                (reached, times, self.times),
                (points, positions, self.positions),
            )
        ]
        owners = np.concatenate([np.arange(len(self)), self.owners, np.arange(len(self))])
        order = np.argsort(owners, kind="stable")
        whole = type(self)(owners[order], *(np.concatenate(parts)[order] for parts in new))
        return whole.segments(whole.durations > 1e-12)

    def paces(self) -> np.ndarray:
        """One over each path's mean speed while it moves, negative if it moves more backwards."""
        travels = self.speeds * self.durations
        paces = self.sums(self.durations * (travels != 0)) / self.sums(np.abs(travels)).clip(1e-300)
        return np.where(self.sums(travels) < 0, -paces, paces)

    def visits(self, spikes: SpikeTimes) -> Visits:
        ranges = spikes.times.searchsorted(self.times)
        count = int((ranges[:, 1] - ranges[:, 0]).sum())
        indices, segments = np.empty((2, count), np.int64)
        starts = np.array([self.times[:, 0], self.positions[:, 0], self.speeds])
        _visit(spikes.times, ranges, starts, visits := Visits(indices, segments, np.empty(count)))
        return visits
