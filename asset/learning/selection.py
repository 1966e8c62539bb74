"""One motif for each sequence, out of the many candidates that show it."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from asset.core.threads import thread_map
from asset.learning.candidates import Candidate
from asset.learning.kinds import first_kind
from asset.learning.refit import ALIKE_WIDTHS, Draft, Fitted, Refitter, among
from asset.model.activity import Activity
from asset.model.description import own_spikes
from asset.model.motif import OTHER_SCALE, Motif

#: A candidate is fitted only if no motif so far holds this share of its evidence.
_HELD = 0.8
#: A candidate became the motif that holds this share of its evidence.
BECAME = 0.5
#: A fit that holds less than this share is no refit of what was tested, but something else.
_REFIT = 0.3
#: A motif must add this share of what its occurrences gain.
_ADDED = 0.25
#: Two motifs in step are one if that loses under these shares of their gain, and of the weaker's.
_LOST, _LOST_OF_WEAKER = 0.12, 0.4


def shares_held(candidate: Candidate, motifs: Sequence[Motif], activity: Activity) -> np.ndarray:
    """Of the spikes that its matches hold beyond chance, the share that each motif explains."""
    shares = np.zeros(len(motifs))
    sharing = [
        k for k, each in enumerate(motifs) if each.likelihood.count_shared(candidate.neurons)
    ]
    if not sharing:
        return shares
    paths, neurons = Draft.of(candidate, activity).paths, activity.spikes.neurons
    spikes, _, positions = paths.visits(activity.spikes)
    delays = np.full(len(activity.rates), np.inf)
    delays[candidate.neurons], reach = candidate.delays, 1.5 * candidate.spread
    spikes = spikes[np.abs(positions - delays[neurons[spikes]]) < reach]
    chance = activity.rates[candidate.neurons] * 2 * reach * len(paths)

    def excess(own: np.ndarray) -> float:
        counts = np.bincount(neurons[own], activity.weights[own], len(delays))
        return float((counts[candidate.neurons] - chance).clip(0).sum()) + 1e-9

    whole = excess(spikes)
    for number in sharing:
        shares[number] = 1 - excess(spikes[~motifs[number].explains(spikes)]) / whole
    return shares


def _enough_held(candidate: Candidate, motif: Motif) -> float:
    """A cycle has no ends that a candidate could extend, so less will do for one as loose."""
    is_alike = ALIKE_WIDTHS * candidate.spread > motif.fields.prior.width
    return BECAME if motif.fields.period and is_alike else _HELD


def _is_held(candidate: Candidate, motifs: Sequence[Motif], activity: Activity) -> bool:
    enough = [_enough_held(candidate, each) for each in motifs]
    return bool((shares_held(candidate, motifs, activity) > enough).any())


def _finer(candidate: Candidate, motifs: Sequence[Motif]) -> list[Motif]:
    """A fast sequence inside a slow one is no part of it."""
    return [each for each in motifs if OTHER_SCALE * each.fields.prior.width < candidate.spread]


def _others(motifs: Sequence[Motif]) -> list[tuple[Motif, list[Motif]]]:
    return [(each, [*motifs[:k], *motifs[k + 1 :]]) for k, each in enumerate(motifs)]


def _sharing(motifs: Sequence[Motif], fixed: Sequence[Motif]) -> list[Motif]:
    """Each with the occurrences that it wins from all others, and from the ``fixed``."""
    return [each.beside([*others, *fixed]) for each, others in _others(motifs)]


def _gains(motifs: Sequence[Motif]) -> list[float]:
    """Of each, on the occurrences that it wins."""
    won = (each.gains_beside(others) for each, others in _others(motifs))
    return [float(gains[is_kept].sum()) for gains, is_kept in won]


def _promise(motif: Motif) -> float:
    """A whole comes before its pieces, and before itself with what only tends to lie around it."""
    return motif.gain / math.sqrt(motif.paths.durations.sum())


def _is_worth_adding(motif: Motif, others: Sequence[Motif]) -> bool:
    rivals = [each for each in others if each.meets(motif)]
    with_it = _gains([*rivals, motif])
    return sum(with_it) - sum(_gains(rivals)) > _ADDED * with_it[-1]


def _is_turn_of(fit: Fitted, cycle: Fitted) -> bool:
    """Whether it is no more than some turns of a better cycle, which would lose those to it."""
    if fit.motif.gain >= cycle.motif.gain:
        return False
    members = np.unique(fit.motif.fields.timed.neurons)
    is_within = cycle.motif.likelihood.count_shared(members) >= _HELD * len(members)
    return is_within and cycle.shift_of(fit) is not None


def _is_done(fit: Fitted, fits: Sequence[Fitted]) -> bool:
    """Whether another turn would give it again, since no other has a claim on its members."""
    others = (each.motif.likelihood.neurons for each in fits if each is not fit)
    return fit.draft.is_fixed_point and not any(map(fit.motif.likelihood.count_shared, others))


def _worth_adding(offered: Sequence[Fitted], others: Sequence[Fitted]) -> list[Fitted]:
    taken = list[Fitted]()
    for fit in offered:
        if _is_worth_adding(fit.motif, [each.motif for each in (*others, *taken)]):
            taken.append(fit)
    return taken


class _Attempt(NamedTuple):
    """What a candidate became beside the pool, and each motif that was set against that."""

    fitted: list[Fitted]
    passed: list[Motif]


@dataclass(eq=False)
class Selection:
    """Candidates are fitted one by one. Then the held-out likelihood picks a set of the fits."""

    refitter: Refitter
    activity: Activity
    pool: list[Fitted] = field(default_factory=list)

    @property
    def motifs(self) -> list[Motif]:
        return [each.motif for each in self.pool]

    def add(self, candidate: Candidate, is_rare: bool = False) -> list[Fitted]:
        """What it becomes. Nothing if it does not hold, or if it is a motif already fitted.

        A rare one would be drowned by a frequent motif that shares a part of it, so it is kept from
        that one's occurrences. And it may be assemblies that followed each other by chance, so no
        one step may hold half of its evidence.
        """
        if _is_held(candidate, self.motifs, self.activity):
            return []
        fitted = self._attempt(candidate, is_rare).fitted
        self.pool += fitted
        return fitted

    def _attempt(self, candidate: Candidate, is_rare: bool = False) -> _Attempt:
        activity, motifs, passed = self.activity, self.motifs, list[Motif]()

        def is_known(motif: Motif) -> bool:
            passed.append(motif)
            return among(motifs)(motif)

        taken = [own_spikes(each, []).spikes for each in _finer(candidate, motifs)]
        left = activity.without(np.concatenate(taken)) if taken else activity
        draft = replace(Draft.of(candidate, left), rivals=motifs if is_rare else ())
        fitted = [
            Fitted(motif, replace(after, rivals=()))
            for motif, after in self.refitter.climb(draft, is_known)
            if not is_rare or motif.standing_share < 0.5
        ]
        shares = shares_held(candidate, [each.motif for each in fitted], activity)
        return _Attempt(list(itertools.compress(fitted, shares >= _REFIT)), passed)

    def add_all(
        self, candidates: Sequence[Candidate], at_once: int, advance: Callable[[int], None]
    ) -> None:
        """With the outcome of :meth:`add` for each in turn, however many are fitted at once.

        A fit is made again if one of the same batch would have had a bearing on it.
        """
        left = iter(candidates)
        while True:
            n_before, batch = len(self.pool), list[Candidate]()
            for candidate in left:
                if _is_held(candidate, self.motifs, self.activity):
                    advance(1)
                    continue
                batch.append(candidate)
                if len(batch) == at_once:
                    break
            if not batch:
                return
            for candidate, attempt in zip(batch, thread_map(self._attempt, batch), strict=True):
                newer = self.motifs[n_before:]
                if _finer(candidate, newer) or any(map(among(newer), attempt.passed)):
                    self.add(candidate)
                elif not _is_held(candidate, newer, self.activity):
                    self.pool += attempt.fitted
                advance(1)

    def _settled(
        self, fits: list[Fitted], n_turns: int, fixed: Sequence[Fitted] = ()
    ) -> list[Fitted]:
        """After turns in which each is fitted to the occurrences that it wins."""
        for turn in range(n_turns + 1):
            if turn:
                is_done = [_is_done(each, [*fits, *fixed]) for each in fits]
                drafts = [a.draft for a, b in zip(fits, is_done, strict=True) if not b]
                fits = [*itertools.compress(fits, is_done), *self.refitter.turn(drafts)]
            won = _sharing([each.motif for each in fits], [each.motif for each in fixed])
            fits = [a.with_motif(b) for a, b in zip(fits, won, strict=True) if len(b.paths) >= 2]
        return fits

    def _by_kind(self, fits: list[Fitted]) -> list[Fitted]:
        """With every motif split whose occurrences are of distinct kinds, which gain more apart."""
        whole, left = list[Fitted](), fits[::-1]
        while left:
            fit = left.pop()
            if (side := first_kind(fit.motif)) is not None:
                parts = [fit.with_motif(fit.motif.take(each)) for each in (side, ~side)]
                parts = self._settled(parts, 2, whole + left)
                are_parts = sum(len(each.motif.paths) < len(side) for each in parts) == 2
                gain = sum(each.motif.gain for each in parts)
                if are_parts and gain > fit.motif.gain:
                    left += parts
                    continue
            whole.append(fit)
        return whole

    def _merged(self, fits: list[Fitted]) -> list[Fitted]:
        """With every two as one that are in step and, refitted so, explain nearly as much."""
        kept = list[Fitted]()
        for place, fit in enumerate(fits):
            for number, other in enumerate(kept):
                if (draft := other.joined(fit)) is not None:
                    rest = [each for each in (*kept, *fits[place + 1 :]) if each is not other]
                    merged = self._settled(self.refitter.climb(draft, among(())), 0, rest)
                    weaker, gain = (each([other.motif.gain, fit.motif.gain]) for each in (min, sum))
                    if len(merged) == 1 and merged[0].motif.gain > gain - min(
                        _LOST * gain, _LOST_OF_WEAKER * weaker
                    ):
                        kept[number] = merged[0]
                        break
            else:
                kept.append(fit)
        return kept

    def _picked(self) -> list[Fitted]:
        """Those of the pool that add enough. Two that gain more apart replace their mixture."""
        pool = sorted(self.pool, key=lambda each: -_promise(each.motif))
        cycles = [each for each in pool if each.draft.period]
        pool = [fit for fit in pool if not any(_is_turn_of(fit, cycle) for cycle in cycles)]
        fits = _worth_adding(pool, [])
        passed_over = [each for each in pool if not any(each is fit for fit in fits)]
        for fit in fits[:]:
            others = [each for each in fits if each is not fit]
            parts = [each for each in passed_over if each.motif.meets(fit.motif)]
            parts = _worth_adding(parts, others) if len(parts) > 1 else []
            if (
                len(parts) > 1
                and (1 - _LOST) * sum(_gains([p.motif for p in parts])) > fit.motif.gain
            ):
                fits = others + parts
                passed_over = [each for each in passed_over if not any(each is p for p in parts)]
            elif not _is_worth_adding(fit.motif, [each.motif for each in others]):
                fits = others
        return fits

    def chosen(self) -> list[Fitted]:
        """Strongest first."""
        fits = self._settled(self._by_kind(self._merged(self._settled(self._picked(), 1))), 2)
        return sorted(fits, key=lambda each: -each.motif.scores.sum())
