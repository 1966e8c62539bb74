"""Shuffles in which the visits of a bump come in another order.

Each shuffle draws the visits anew, from their chances given the spikes. The likeliest visits would
not do: they make an assembly of every chance cluster, and so give the shuffles more than the data
have. Whole visits trade their times, so assemblies of neighbours survive, and so does the rate of
the population.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from asset.core.draws import uniform
from asset.core.jit import inline, jit
from asset.core.spike_times import SpikeTimes
from asset.significance.bump import Beliefs, Bump, Train

#: One bump fits assemblies that overlap in time only roughly, and its shuffles of them come out a
#: little tame. So the lead of a path in them is raised by this share, as far as it is of visits.
ALLOWANCE = 0.18


@jit
def _number_groups(gaps: np.ndarray, span: float, groups: np.ndarray) -> None:
    """Each group ends with its trial, or at the longest gap after one to two ``span``."""
    first = count = 0
    while first < len(gaps):
        last, stop, longest, since = first, first, -1.0, 0.0
        while since <= 2 * span:
            last += 1
            gap = gaps[last] if last < len(gaps) else np.inf
            since += gap
            if gap >= longest and since >= span:
                stop, longest = last, gap
        for k in range(first, stop):
            groups[k] = count
        first, count = stop, count + 1


@inline
def _join_visits(
    beliefs: Beliefs, priors: np.ndarray, seed: np.uint64, is_joined: np.ndarray
) -> None:
    """Draw the places backwards, and mark each spike that is in the visit of the one before."""
    stays, presences, places, absences, totals = beliefs
    place = -1
    for k in range(len(stays) - 1, -1, -1):
        is_joined[k] = False
        if k + 1 < len(stays):
            stay, presence = stays[k + 1], presences[k + 1]
            kept = stay * (absences[k] if place < 0 else places[k, place])
            renewed = (1 - stay) * (1 - presence if place < 0 else presence * priors[place])
            if uniform(seed, 2 * k) * (kept + renewed * totals[k]) < kept:
                is_joined[k + 1] = place >= 0
                continue
        left, place = uniform(seed, 2 * k + 1) * totals[k] - absences[k], -1
        while left >= 0 and place + 1 < len(priors):
            place += 1
            left -= places[k, place]


@inline
def _permute(values: np.ndarray, slots: np.ndarray, count: int, seed: np.uint64) -> None:
    """Those in the first so many ``slots`` (Fisher and Yates)."""
    for k in range(1, count):
        mine, other = slots[k], slots[int(uniform(seed, slots[k]) * (k + 1))]
        values[mine], values[other] = values[other], values[mine]


@inline
def _trade(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    is_joined: np.ndarray,
    seeds: np.ndarray,
    scratch: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """A visit takes its own gaps along, and those between visits stay. A lone spike is a visit."""
    (times, members, groups, in_surge), (new_times, new_members, in_visit) = spikes, out
    firsts, order, slots, count = scratch[0], scratch[1], scratch[2], 0
    for k in range(len(times)):
        firsts[count], order[count] = k, count
        count += not is_joined[k]
    firsts[count], high = len(times), 0
    while high < count:
        low = high
        while high < count and groups[firsts[high]] == groups[firsts[low]]:
            high += 1
        for kind in range(2):
            n_slots = 0
            for visit in range(low, high):
                slots[n_slots] = visit
                n_slots += in_surge[(firsts[visit] + firsts[visit + 1]) // 2] == kind
            _permute(order, slots, n_slots, seeds[0])
        k, delay = firsts[low], 0.0
        for slot in range(low, high):
            first, stop = firsts[order[slot]], firsts[order[slot] + 1]
            for own in range(first, stop):
                new_times[k] = times[firsts[slot]] + delay + (times[own] - times[first])
                new_members[k], slots[own - first] = members[own], k
                in_visit[k], k = stop - first > 1, k + 1
            _permute(new_members, slots, stop - first, seeds[1])
            delay = new_times[k - 1] - times[firsts[slot + 1] - 1]


@jit
def _shuffle(
    spikes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    bump: tuple[Beliefs, np.ndarray],
    seeds: np.ndarray,
    scratch: np.ndarray,
    out: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    for copy in range(len(seeds)):
        _join_visits(bump[0], bump[1], seeds[copy, 2], scratch[3])
        _trade(spikes, scratch[3], seeds[copy], scratch, (out[0][copy], out[1][copy], out[2][copy]))


@dataclass(frozen=True, eq=False)
class Shuffler:
    """Visits trade with those nearby, in a surge or outside it, and members within their visit."""

    #: With the members as their neurons.
    spikes: SpikeTimes
    in_surge: np.ndarray
    beliefs: Beliefs
    priors: np.ndarray
    #: By span, the group of each spike.
    groups: np.ndarray

    @classmethod
    def of(cls, spikes: SpikeTimes, train: Train, bump: Bump, spans: list[float]) -> Self:
        """What is nearby lies within one to two of the ``spans``, of which a shuffle takes one."""
        groups = np.empty((len(spans), len(train.gaps)), np.int32)
        for span, row in zip(spans, groups, strict=True):
            _number_groups(train.gaps, span, row)
        # Rounding must carry no spike out of its trial.
        lows, highs = (
            np.repeat(edges, np.diff(spikes.firsts_in(spikes.trial_edges)))
            for edges in (spikes.trial_edges[:-1], spikes.trial_edges[1:])
        )
        spikes = replace(spikes, times=spikes.times.clip(lows + 1e-8, highs - 1e-8))
        return cls(spikes, train.in_surge, bump.beliefs(train), bump.priors, groups)

    def copies(
        self, count: int, span: int, generator: np.random.Generator
    ) -> tuple[SpikeTimes, np.ndarray]:
        """So many shuffles laid end to end, within the span that has this index.

        Also whether each of their spikes shares its visit with another.
        """
        spikes, shape = self.spikes, (count, len(self.spikes.times))
        times, members, in_visit = (np.empty(shape, kind) for kind in (float, np.int32, bool))
        _shuffle(
            (spikes.times, spikes.neurons, self.groups[span], self.in_surge),
            (self.beliefs, self.priors),
            generator.integers(2**64, size=(count, 3), dtype=np.uint64),
            np.empty((4, shape[1] + 1), np.int32),
            (times, members, in_visit),
        )
        starts = spikes.length * np.arange(count)[:, None]
        edges = np.append(spikes.trial_edges[:-1] + starts, count * spikes.length)
        times += starts
        spikes = replace(spikes, times=times.ravel(), neurons=members.ravel(), trial_edges=edges)
        return spikes, in_visit.ravel()


def with_allowance(leads: np.ndarray, spikes: np.ndarray, in_visit: np.ndarray) -> np.ndarray:
    """Of paths in shuffles. ``spikes`` has rows of each one's first spike and its stop."""
    counts = np.append(0, np.cumsum(in_visit, dtype=np.int32))[spikes]
    shares = np.diff(counts)[:, 0] / np.diff(spikes)[:, 0].clip(1)
    return leads + ALLOWANCE * shares * leads.clip(0)
