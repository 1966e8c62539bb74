"""A motif: its fields, its occurrences, and what they explain beside other motifs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from asset.backends.cpu.simd import item, put
from asset.core.cycles import wrapped
from asset.core.jit import jit
from asset.core.ranges import weighted_quantile
from asset.core.sums import group_sums
from asset.model.activity import Activity
from asset.model.decoding import Evidence, Likelihood, PathSearch
from asset.model.fields import Fields
from asset.model.paths import Paths

#: Two paths are one occurrence if the second takes up the first within this share of the motif,
#: after a silence of at most so many of its lengths.
_NEARLY, _LONGEST_SILENCE = 0.12, 1.5
#: An occurrence counts once: better ones of like motifs must leave it this share of its score.
_OWN = 0.55
#: A motif holds another if it has this share of its members and of its evidence.
_HELD = 0.85
#: A path's order is its score less what standing still could gain. It must reach this share of the
#: usual order, less so many nats; and this share of the latter score or of the cost of entering.
_USUAL_ORDER, _CHANCE_ORDER, _LEAST_ORDER = 0.3, 2.5, 1 / 6
#: Motifs whose peaks differ this much in width may run at once in the same neurons.
OTHER_SCALE = 8


@jit
def _intersect(first: np.ndarray, second: np.ndarray, places: np.ndarray) -> int:
    """Note in two rows where the common values lie, and give their number. Both ascend."""
    count = at = 0
    for k in range(len(first)):
        while at < len(second) and item(second, at) < item(first, k):
            at += 1
        if at < len(second) and item(second, at) == item(first, k):
            put(places, count, k)
            put(places, places.shape[1] + count, at)
            count += 1
    return count


@dataclass(frozen=True, eq=False)
class Motif:
    """Scores are held-out log likelihood ratios, in nats."""

    likelihood: Likelihood
    paths: Paths
    evidence: Evidence
    #: Of each occurrence: the score of its spikes, the cost of its path, and the score less that
    #: cost on the spikes that better occurrences of other motifs leave.
    scores: np.ndarray
    costs: np.ndarray
    gains: np.ndarray

    @property
    def fields(self) -> Fields:
        return self.likelihood.fields

    @cached_property
    def gain(self) -> float:
        return float(self.gains.sum())

    @cached_property
    def ranks(self) -> np.ndarray:
        """Of each occurrence. A whole beats its pieces, and itself with its surroundings."""
        return self.scores / np.sqrt(
            self.paths.sums(self.paths.durations * (self.paths.speeds != 0))
        )

    @property
    def is_inner_lap(self) -> np.ndarray:
        """Whether a cycle runs on into each occurrence and out of it, which pays for a weak one."""
        paths, period = self.paths, self.fields.period
        if not period or not len(paths):
            return np.zeros(len(paths), bool)
        times, is_whole = (
            paths.ends(paths.times),
            np.ptp(paths.ends(paths.positions), 1) > period / 2,
        )
        runs_on = times[1:, 0] - times[:-1, 1] < self.likelihood.line.step / 2
        return is_whole & np.append(False, runs_on) & np.append(runs_on, False)

    @cached_property
    def standing_share(self) -> float:
        """The share of its score that its occurrences could gain without moving."""
        standing = self.likelihood.standing_scores(self.evidence, len(self.paths))
        return float(standing.sum() / self.scores.sum())

    @cached_property
    def _explained(self) -> np.ndarray:
        """A bit for each spike of the recording."""
        is_explained = np.zeros(len(self.likelihood.activity.weights), bool)
        is_explained[self.evidence.spikes] = self.evidence.ratios > 0
        return np.packbits(is_explained, bitorder="little")

    def meets(self, other: "Motif") -> bool:
        """Whether the two share neurons and time."""
        if not other.likelihood.count_shared(self.likelihood.neurons):
            return False
        (starts, stops), (firsts, lasts) = (each.paths.times.T for each in (self, other))
        return bool((firsts.searchsorted(stops) > lasts.searchsorted(starts)).any())

    def explains(self, spikes: np.ndarray) -> np.ndarray:
        """Whether it finds each of these likelier than the background does."""
        return self._explained[spikes >> 3] >> (spikes & 7).astype(np.uint8) & 1 > 0

    def holds(self, other: "Motif") -> bool:
        """Whether it explains nearly all that the other does, and gains more."""
        if other.gain > self.gain:
            return False
        members = np.unique(other.fields.timed.neurons)
        if self.likelihood.count_shared(members) < _HELD * len(members):
            return False
        spikes, _, _, ratios = other.evidence
        values = other.likelihood.activity.weights[spikes] * ratios.clip(0)
        if values @ self.explains(spikes) <= _HELD * values.sum():
            return False
        return other._is_displaced(self, *other._shared_with(self))

    @cached_property
    def _additions(self) -> np.ndarray:
        """At each spike of the evidence, what share it adds to that neuron's rate and to all."""
        norms = self.likelihood.norms_at(self.evidence)
        return np.expm1([self.evidence.ratios + norms, norms])

    def _shared_with(self, other: "Motif") -> tuple[np.ndarray, np.ndarray]:
        """The places of the spikes that both have, in this evidence and in the other's."""
        spikes, theirs = self.evidence.spikes, other.evidence.spikes
        places = np.empty((2, len(spikes) + 1), np.int64)
        count = _intersect(spikes, theirs, places)
        return places[0, :count], places[1, :count]

    def _is_displaced(self, other: "Motif", mine: np.ndarray, theirs: np.ndarray) -> bool:
        """Whether it loses most of its score on these spikes once the other's rates are added.

        Then the two are rival accounts of one event. Else they are two things that run at once.
        """
        lifts, norms = np.log1p(self._additions[:, mine] / (1 + other._additions[:, theirs]))
        weights = self.likelihood.activity.weights[self.evidence.spikes[mine]]
        return bool(weights @ (lifts - norms) < _OWN * (weights @ self.evidence.ratios[mine]))

    def take(self, chosen: np.ndarray) -> "Motif":
        """The occurrences that a mask chooses."""
        if chosen.all():
            return self
        columns = (each[chosen] for each in (self.scores, self.costs, self.gains))
        parts = self.paths.take(chosen), self.evidence.of_paths(chosen)
        return Motif(self.likelihood, *parts, *columns)

    def left_by(self, others: Sequence["Motif"]) -> np.ndarray:
        """The share of each spike of the evidence that their better occurrences leave."""
        owners, left = self.evidence.owners, np.ones(len(self.evidence.owners), np.float32)
        for other in filter(self.meets, others):
            mine, theirs = self._shared_with(other)
            is_lost = other.ranks[other.evidence.owners[theirs]] >= self.ranks[owners[mine]]
            mine, theirs = mine[is_lost], theirs[is_lost]
            is_whole = self._is_displaced(other, mine, theirs)
            left[mine] *= 0 if is_whole else np.exp(-other.evidence.ratios[theirs].clip(0))
        return left

    def beside(self, others: Sequence["Motif"]) -> "Motif":
        """With the occurrences that still pay for their paths."""
        gains, is_kept = self.gains_beside(others)
        return replace(self, gains=gains).take(is_kept)

    def gains_beside(self, others: Sequence["Motif"]) -> tuple[np.ndarray, np.ndarray]:
        """Of each occurrence, and whether it is kept."""
        (spikes, _, positions, ratios), (_, _, _, low, high) = self.evidence, self.fields.prior
        values, shares = self.likelihood.activity.weights[spikes] * ratios, self.left_by(others)
        # Beyond its first and last peak, a motif may well reach into its neighbour.
        inner = values * ((positions >= low) & (positions <= high))
        indptr = self.evidence.indptr(len(self.costs))
        left, own, whole = (
            group_sums(each, indptr) for each in (values * shares, inner * (shares > 0), inner)
        )
        is_paid = (left > self.costs) | (self.is_inner_lap & (own == whole))
        return left - self.costs, is_paid & (own >= np.minimum(_OWN * whole, whole))


def scored(likelihood: Likelihood, paths: Paths, costs: np.ndarray) -> Motif:
    evidence = likelihood.evidence(paths)
    scores = likelihood.scores(evidence, len(paths))
    return Motif(likelihood, paths, evidence, scores, costs, scores - costs)


def occurrence_numbers(paths: Paths, activity: Activity, fields: Fields, step: float) -> np.ndarray:
    """The occurrence of each path. One goes on after a silence, or after time that is missing."""
    times, positions = paths.ends(paths.times), paths.ends(paths.positions)
    trials = activity.spikes.trial_of(times + np.array([0.25, -0.25]) * step)
    missing = np.cumsum(np.minimum(activity.gaps, 2 * _LONGEST_SILENCE * fields.length))
    gaps = times[1:, 0] - times[:-1, 1] + missing[trials[1:, 0]] - missing[trials[:-1, 1]]
    paces = paths.paces()
    jumps, period = (positions[1:, 0] - positions[:-1, 1]) * np.sign(paces[:-1]), fields.period
    jumps = wrapped(jumps, period)
    tolerance, steady = max(_NEARLY * fields.length, 2 * step), gaps / np.abs(paces[:-1]).clip(1e-9)
    is_same = (jumps > -tolerance) & (jumps < np.minimum(steady, 2 * tolerance) + tolerance)
    is_same = (is_same | (np.abs(jumps - steady) < tolerance)) & (
        gaps < _LONGEST_SILENCE * fields.length
    )
    is_same &= (paces[1:] * paces[:-1] > 0) | (gaps < step)
    is_same &= (gaps < tolerance) | (not period)
    return np.append(0, np.cumsum(~is_same))[: len(paths)]


def _cut_at_pauses(motif: Motif) -> Paths:
    """Its paths, with two cut back to one position where the parts beyond it hold next to nothing.

    A rigid motif finds it cheaper to run on through a rare pause, and to start again after it.
    """
    paths, (spikes, owners, positions, ratios) = motif.paths, motif.evidence
    values, ways = motif.likelihood.activity.weights[spikes] * ratios, np.sign(paths.paces())
    times, ends = paths.ends(paths.times), paths.ends(paths.positions) * ways[:, None]
    is_pair = (times[1:, 0] - times[:-1, 1] < motif.fields.length) & (ways[1:] == ways[:-1])
    is_pair &= ends[:-1, 1] - ends[1:, 0] > _NEARLY * motif.fields.length
    indptr, far = motif.evidence.indptr(len(paths)), np.abs(paths.positions).max() + 1
    bounds = np.full(ends.shape, [-far, far])
    for k in np.flatnonzero(is_pair):
        own = indptr[k] + np.argsort(ways[k] * positions[indptr[k] : indptr[k + 2]])
        places = ways[k] * positions[own]
        # What the first path loses beyond each place, and the second up to it.
        losses = motif.scores[k] + np.cumsum(np.where(owners[own] == k, -1, 1) * values[own])
        low, high = max(*ends[k : k + 2, 0], bounds[k, 0]), ends[k : k + 2, 1].min()
        losses[(places <= low) | (places >= high)] = np.inf
        if losses.min() < motif.costs[k : k + 2].min() / 2:
            bounds[k, 1] = bounds[k + 1, 0] = places[losses.argmin()]
    if (np.abs(bounds) == far).all():
        return paths
    cut = paths.between(paths.positions, *(bounds * ways[:, None])[paths.owners].T)
    return cut if len(cut) == len(paths) else paths


def laps(paths: Paths, period: float) -> Paths:
    """The paths of a cycle, unwrapped, and cut where they cross 0 after half a turn or more."""
    jumps = np.rint((paths.positions[1:, 0] - paths.positions[:-1, 1]) / period)
    paths = paths.moved(lambda positions: positions - period * np.cumsum([0, *jumps])[:, None])
    turns = np.floor(paths.positions / period).astype(np.int64)
    counts = np.abs(turns[:, 1] - turns[:, 0]) + 1
    which = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(which)) - (np.cumsum(counts) - counts)[which]
    turn = turns[which, 0] + places * np.sign(turns[which, 1] - turns[which, 0])
    parts = Paths(paths.owners[which], paths.times[which], paths.positions[which])
    parts = parts.between(parts.positions, turn * period, (turn + 1) * period)
    turn = np.floor(parts.positions.mean(axis=1) / period)
    owners, count, previous, low, high = [], -1, (-1, 0.0), 0.0, 0.0
    for key, ends in zip(
        zip(parts.owners.tolist(), turn.tolist(), strict=True),
        parts.positions.tolist(),
        strict=True,
    ):
        if key[0] != previous[0] or (key[1] != previous[1] and high - low > period / 2):
            count, low, high = count + 1, ends[0], ends[0]
        previous, low, high = key, min(low, *ends), max(high, *ends)
        owners.append(count)
    cut = replace(parts, owners=np.array(owners, np.int64))
    middles = cut.sums(cut.positions.mean(axis=1) * cut.durations) / cut.sums(cut.durations)
    return cut.moved(lambda positions: positions - period * (middles // period)[cut.owners, None])


def occurrences(search: PathSearch, states: np.ndarray) -> Motif:
    """The decoded paths that move, each once."""
    likelihood, (paths, costs) = search.likelihood, search.paths(states)
    fields, step = likelihood.fields, likelihood.line.step
    moves = paths.sums(paths.speeds != 0) > 0
    found = scored(likelihood, paths.in_motion(), paths.sums(costs)[moves])

    def moving(motif: Motif, share: float) -> Motif:
        standing = likelihood.standing_scores(motif.evidence, len(motif.costs))
        order = (motif.scores - standing).clip(0)
        usual = weighted_quantile(order, order, 0.5) if order.any() else 0
        least = _LEAST_ORDER * np.minimum(standing, search.motion.entries.min())
        return motif.take((order > least.clip(share * usual - _CHANCE_ORDER)) | motif.is_inner_lap)

    # A part that may be joined to another need have only half as much.
    found = moving(found, _USUAL_ORDER / 2)
    if not len(found.paths):
        return found
    paths = found.paths if fields.period else _cut_at_pauses(found)
    numbers = occurrence_numbers(paths, likelihood.activity, fields, step)
    paths = replace(paths, owners=numbers[paths.owners])
    if not fields.period:
        return moving(scored(likelihood, paths, np.bincount(numbers, found.costs)), _USUAL_ORDER)
    paths = laps(paths, fields.period)
    # The laps share the cost of their path by their time.
    edges = found.paths.ends(found.paths.times).ravel()
    paid = np.repeat(np.append(0, np.cumsum(found.costs)), 2)[1:-1]
    costs = np.diff(np.interp(paths.ends(paths.times), edges + 1e-12 * np.arange(len(edges)), paid))
    return moving(scored(likelihood, paths, costs[:, 0]), _USUAL_ORDER)
