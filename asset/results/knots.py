"""Where in its motif an occurrence is at each time, and when it passes each position."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from asset.core.bisection import first_at_least
from asset.core.jit import jit
from asset.core.ranges import expand, offsets, owners
from asset.core.threads import spans, thread_map
from asset.model.table import MotifTable

#: Positions that agree to this many decimals are the same.
_DECIMALS = 9
#: A cycle is cut just before its first member, which a path then reaches from either side.
_SEAM = -1e-5
_LEGS_AT_ONCE, _TIMES_AT_ONCE = 10_000, 250_000


@jit
def _locate(
    knots: tuple[np.ndarray, np.ndarray, np.ndarray],
    by_onset: tuple[np.ndarray, ...],
    given: tuple[np.ndarray, np.ndarray],
    out: tuple[np.ndarray, np.ndarray],
) -> None:
    """Write the occurrence and the position at each given time that lies within one."""
    (indptr, knot_times, positions), (clocks, times) = knots, given
    clock_indptr, onsets, occurrences, lasting = by_onset
    for k in range(len(times)):
        time, first, stop = times[k], clock_indptr[clocks[k]], clock_indptr[clocks[k] + 1]
        begun = first_at_least(onsets, first, stop, time)
        while begun < stop and onsets[begun] == time:
            begun += 1
        if begun == first:
            continue
        for own in occurrences[begun - 1], lasting[begun - 1]:
            if time <= knot_times[indptr[own + 1] - 1]:
                later = first_at_least(knot_times, indptr[own], indptr[own + 1], time)
                earlier = max(later - 1, indptr[own])
                length = knot_times[later] - knot_times[earlier]
                share = (time - knot_times[earlier]) / length if length > 0 else 0.0
                out[0][k] = own
                out[1][k] = (1 - share) * positions[earlier] + share * positions[later]
                break


class Legs(NamedTuple):
    """Straight stretches of paths that take time, by occurrence and then by time. In seconds."""

    occurrences: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    #: The positions at those times; equal in a pause.
    firsts: np.ndarray
    lasts: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> "Legs":
        return Legs(*(column[chosen] for column in self))

    def moving(self) -> "Legs":
        return self.take(self.firsts != self.lasts)

    def positions_at(self, legs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """For each time, the position on that leg."""
        speeds = (self.lasts - self.firsts) / (self.stops - self.starts)
        return self.firsts[legs] + (times - self.starts[legs]) * speeds[legs]

    def _paces(self) -> np.ndarray:
        """Seconds for a unit of position, and 0 in a pause."""
        ways = self.lasts - self.firsts
        return (self.stops - self.starts) / np.where(ways == 0, np.inf, ways)

    def between(self, low: float, high: float) -> "Legs":
        """The parts that lie between these positions."""
        firsts, lasts, paces = (
            self.firsts.clip(low, high),
            self.lasts.clip(low, high),
            self._paces(),
        )
        starts = self.starts + (firsts - self.firsts) * paces
        stops = self.stops + (lasts - self.lasts) * paces
        is_inside = (firsts != lasts) | ((paces == 0) & (firsts == self.firsts))
        return Legs(self.occurrences, starts, stops, firsts, lasts).take(
            is_inside & (stops > starts)
        )

    def during(self, legs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> "Legs":
        """Of each of these legs, the part between these times."""
        ends = (self.positions_at(legs, times) for times in (starts, stops))
        return Legs(self.occurrences[legs], starts, stops, *ends)

    def time_spent(self, edges: np.ndarray) -> np.ndarray:
        """The seconds that all legs together spend between each two of these positions."""
        seconds, is_pause = np.zeros(len(edges) - 1), self.firsts == self.lasts
        paused = is_pause * (self.stops - self.starts)
        seconds += np.histogram(self.firsts, edges, weights=paused)[0]
        for first in range(0, len(self.starts), _LEGS_AT_ONCE):
            part = self.take(slice(first, first + _LEGS_AT_ONCE))
            passed = edges[:, None].clip(*np.sort([part.firsts, part.lasts], axis=0))
            seconds += (np.diff(passed, axis=0) * np.abs(part._paces())).sum(axis=1)
        return seconds

    def passages(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each arrival at one of these ascending positions: the occurrence, its index, the time.

        They come by occurrence and then in order of time.
        """
        legs, positions = self.moving(), positions.round(_DECIMALS)
        firsts, lasts = legs.firsts.round(_DECIMALS), legs.lasts.round(_DECIMALS)
        lows = positions.searchsorted(np.minimum(firsts, lasts))
        highs = positions.searchsorted(np.maximum(firsts, lasts), "right")
        which, places = expand(lows, highs)
        places = np.where((lasts < firsts)[which], (lows + highs - 1)[which] - places, places)
        # Where a leg goes on from the one before, that one has arrived already.
        goes_on = (np.diff(legs.occurrences, prepend=-1) == 0) & (firsts == np.roll(lasts, 1))
        is_new = ~goes_on[which] | (positions[places] != firsts[which])
        which, places = which[is_new], places[is_new]
        times = legs.starts[which] + (positions[places] - legs.firsts[which]) * legs._paces()[which]
        return legs.occurrences[which], places, times


@dataclass(frozen=True, eq=False)
class Knots:
    """The knots of one motif's occurrences, as in :class:`MotifTable`."""

    indptr: np.ndarray
    times: np.ndarray
    positions: np.ndarray
    #: 0 if the motif is no cycle.
    period: float = 0.0

    @classmethod
    def of(cls, table: MotifTable, motif: int) -> Self:
        first, stop = table.onset_indptr[motif : motif + 2]
        indptr = table.knot_indptr[first : stop + 1]
        knots, period = slice(indptr[0], indptr[-1]), float(table.periods[motif])
        return cls(indptr - indptr[0], table.knot_times[knots], table.knot_positions[knots], period)

    @classmethod
    def straight(cls, onsets: np.ndarray, duration: float) -> Self:
        """Whole and forward, at the speed 1."""
        positions = np.tile([0, duration], len(onsets))
        return cls(2 * np.arange(len(onsets) + 1), onsets.repeat(2) + positions, positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Knots) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def take(self, chosen: np.ndarray) -> Self:
        firsts, stops = self.indptr[chosen], self.indptr[chosen + 1]
        knots = expand(firsts, stops)[1]
        times, positions = self.times[knots], self.positions[knots]
        return replace(self, indptr=offsets(stops - firsts), times=times, positions=positions)

    def locate(
        self, own_clocks: np.ndarray, clocks: np.ndarray, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The occurrence and the position at each time: -1 and NaN outside the occurrences.

        Those and the times each have the number of a clock. Of two occurrences that overlap, the
        one that began later counts.
        """
        onsets, stops = self.times[self.indptr[:-1]], self.times[self.indptr[1:] - 1]
        order = np.lexsort((onsets, own_clocks))
        # Complex numbers compare by their real parts first, so each clock starts anew.
        keys = (own_clocks + 1j * stops)[order]
        is_latest = keys == np.maximum.accumulate(keys)
        lasting = order[np.maximum.accumulate(np.arange(len(keys)) * is_latest)]
        clock_indptr = own_clocks[order].searchsorted(np.arange(clocks.max(initial=0) + 2))
        knots = self.indptr, self.times, self.positions
        by_onset = clock_indptr, onsets[order], order, lasting
        running, found = np.full(len(times), -1), np.full(len(times), np.nan)

        def locate(span: tuple[int, int]) -> None:
            own = slice(*span)
            _locate(knots, by_onset, (clocks[own], times[own]), (running[own], found[own]))

        thread_map(locate, spans(len(times), _TIMES_AT_ONCE))
        if self.period:
            np.remainder(found, self.period, found, where=running >= 0)
        return running, found

    def legs(self, seam: float = _SEAM) -> Legs:
        """In a cycle they are cut at the position ``seam``, and lie within a period after it."""
        occurrences = owners(self.indptr)
        ends = self.times[:-1], self.times[1:], self.positions[:-1], self.positions[1:]
        legs = Legs(occurrences[1:], *ends)
        legs = legs.take((np.diff(occurrences) == 0) & (legs.stops > legs.starts))
        if not self.period:
            return legs
        turns = ((np.sort([legs.firsts, legs.lasts], axis=0) - seam) / self.period).round(_DECIMALS)
        lows = np.floor(turns[0]).astype(np.int64)
        highs = np.maximum(np.ceil(turns[1]).astype(np.int64), lows + 1)
        which, laps = expand(lows, highs)
        legs = legs.take(which)
        shifts = self.period * np.where(
            legs.lasts < legs.firsts, (lows + highs - 1)[which] - laps, laps
        )
        firsts, lasts = ((each - shifts).round(_DECIMALS) for each in (legs.firsts, legs.lasts))
        return legs._replace(firsts=firsts, lasts=lasts).between(seam, seam + self.period)

    def with_margins(
        self, speeds: np.ndarray, ends: tuple[float, float], limits: tuple[float, float]
    ) -> Legs:
        """The legs between the positions ``limits``, with the time before and after.

        A path that enters or leaves beyond one of the positions ``ends`` is continued to the limit
        at its speed, in place of any wait there. One that plays a part is not, nor is a cycle.
        """
        legs = self.legs(limits[0])
        if self.period:
            return legs.between(*limits)
        moving, is_kept, margins = legs.moving(), np.ones(len(legs.starts), bool), []
        for sign in -1, 1:  # back in time from the first move, and on from the last
            is_outermost = np.diff(moving.occurrences, prepend=-1, append=-1) != 0
            outer = moving.take(is_outermost[1:] if sign > 0 else is_outermost[:-1])
            times, places = (outer.stops, outer.lasts) if sign > 0 else (outer.starts, outer.firsts)
            is_upward = sign * (outer.lasts - outer.firsts) > 0
            goals = np.where(is_upward, places.clip(limits[1]), places.clip(None, limits[0]))
            later = times + sign * np.abs((goals - places) / speeds[outer.occurrences])
            is_end = np.where(is_upward, places >= ends[1], places <= ends[0])
            margin = Legs(outer.occurrences, *(times, later)[::sign], *(places, goals)[::sign])
            margins.append(margin.take(is_end & (later != times)))
            cuts = np.full(len(speeds), sign * np.inf)
            cuts[outer.occurrences[is_end]] = times[is_end]
            is_kept &= (
                sign * (legs.stops if sign > 0 else legs.starts) <= sign * cuts[legs.occurrences]
            )
        parts = zip(margins[0], legs.take(is_kept), margins[1], strict=True)
        whole = Legs(*map(np.concatenate, parts))
        return whole.take(np.argsort(whole.occurrences, kind="stable")).between(*limits)
