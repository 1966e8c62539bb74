"""Fitting one motif by turns: fields to its paths, and paths to its fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from asset.backends.paths import Decoder
from asset.core.cycles import wrapped
from asset.core.threads import check_stopped, thread_map
from asset.learning import extent
from asset.learning.candidates import Candidate
from asset.model.activity import Activity
from asset.model.decoding import Evidence, Likelihood, PathSearch, step_of
from asset.model.fields import Fields, Folds, Line, Prior, fit_fields
from asset.model.motif import Motif, laps, occurrences
from asset.model.paths import Paths

#: Peaks are sought this share of a motif's length beyond its ends.
_AHEAD = 0.5
_MOST_TURNS = 16
#: A peak is broad beyond this multiple of the usual width.
_BROAD = 1.3
#: A first guess at what each of a member's first few spikes brings, in nats.
_SPIKE_DEVIANCE = 2.5
#: Fitting ends when a turn adds less than these shares to the gain and to the length.
_SETTLED_GAIN, _SETTLED_LENGTH = 0.02, 0.1
#: The sides of a lull are two motifs unless that loses this share of what the paths cost.
_APART = 0.4
#: Two motifs may be one if this share of their common members are in step, at widths within the
#: second factor.
_IN_STEP, ALIKE_WIDTHS = 0.6, 3
#: The sides of a lull had blurred each other if one narrows to this share alone.
_NARROWER = 0.75

#: Tells whether a motif is one that has been fitted already.
Recogniser = Callable[[Motif], bool]


def among(known: Sequence[Motif]) -> Recogniser:
    return lambda motif: any(each.holds(motif) for each in known)


@dataclass(frozen=True, eq=False)
class Draft:
    """All that a turn starts from."""

    #: What was tested.
    candidate: Candidate
    activity: Activity
    paths: Paths
    prior: Prior
    period: float = 0.0
    #: The positions at which it broke, and beyond which it may not grow again.
    bounds: tuple[float, float] = extent.UNBOUNDED
    #: Whether it is taken to be rigid, so that a broad peak is no blurred one.
    is_rigid: bool = False
    #: It is not fitted to the occurrences that these win.
    rivals: Sequence[Motif] = ()
    #: Whether the last turn gave the occurrences that it started from, and as many peaks.
    is_fixed_point: bool = False

    @classmethod
    def of(cls, candidate: Candidate, activity: Activity) -> Self:
        low, high = candidate.delays[[0, -1]].tolist()
        ends = np.array([low - 2 * candidate.spread, high + 2 * candidate.spread])
        paths = Paths.straight(candidate.middles, candidate.paces, ends)
        paths = paths.between(paths.times, *paths.bounds(activity.spikes))
        deviance = _SPIKE_DEVIANCE * min(len(paths), 6)
        return cls(
            candidate,
            activity,
            paths,
            Prior(candidate.spread, len(candidate.neurons), deviance, low, high),
        )

    def on_usual_clock(self) -> "Draft":
        """Forwards is the way that most paths run, and 1 their usual speed at each position."""
        paths, prior, period, bounds = self.paths, self.prior, self.period, np.array(self.bounds)
        ways = np.sign(paths.paces())
        if (ways.sum() or ways[0]) < 0:
            paths, bounds = paths.moved(lambda positions: period - positions), period - bounds[::-1]
            prior = prior._replace(low=period - prior.high, high=period - prior.low)
        low, high = (0, period) if period else (prior.low, max(prior.high, prior.low + prior.width))
        edges, times = extent.usual_clock(paths, low, high)
        pace = times[-1] / (high - low)
        bends = times - pace * (edges - low)

        def clock(positions: np.ndarray) -> np.ndarray:
            bend = np.interp(positions % period if period else positions, edges, bends)
            return pace * (positions - low) + bend

        first, last = clock(np.array([prior.low, prior.high])).tolist()
        prior = prior._replace(low=first, high=last, width=prior.width * pace)
        ends = self.bounds if period else tuple(clock(bounds).tolist())
        return replace(
            self, paths=paths.moved(clock), prior=prior, period=period * pace, bounds=ends
        )

    def looking_ahead(self) -> Paths:
        """Its paths, carried on beyond the ends of the motif that they reach."""
        (width, _, _, low, high), paths = self.prior, self.paths
        ahead, near = _AHEAD * (high - low) + 5 * width, 2 * width + (high - low) / 10
        ends, is_last = paths.ends(paths.positions), (paths.paces()[:, None] > 0) == [False, True]
        has_reached = np.where(is_last, ends > high - near, ends < low + near)
        targets = np.where(is_last, high + ahead, low - ahead)
        return paths.extended(self.activity.spikes, np.where(has_reached, targets, np.nan))

    def closed(self, period: float, seam: float) -> "Draft":
        paths = laps(self.paths.moved(lambda positions: positions - seam), period)
        return replace(
            self, paths=paths, prior=self.prior._replace(low=0, high=period), period=period
        )


class Fitted(NamedTuple):
    """A motif, and the draft of its next turn."""

    motif: Motif
    draft: Draft

    def with_motif(self, motif: Motif) -> "Fitted":
        """With some of its occurrences."""
        is_fixed = self.draft.is_fixed_point and len(motif.paths) == len(self.motif.paths)
        return Fitted(motif, replace(self.draft, paths=motif.paths, is_fixed_point=is_fixed))

    def with_fixed_ends(self) -> "Fitted":
        (width, _, _, low, high), (lower, upper) = self.draft.prior, self.draft.bounds
        bounds = max(lower, low - 2 * width), min(upper, high + 2 * width)
        return Fitted(self.motif, replace(self.draft, bounds=bounds))

    def shift_of(self, other: "Fitted") -> float | None:
        """What moves the other's positions onto these, if the members they share are in step."""
        mine, theirs = (each.motif.fields.timed.main() for each in (self, other))
        _, own, same = np.intersect1d(mine.neurons, theirs.neurons, return_indices=True)
        narrow, width = sorted(each.draft.prior.width for each in (self, other))
        if len(own) < 3 or width > ALIKE_WIDTHS * narrow:
            return None
        shifts = mine.centres[own] - theirs.centres[same]
        if period := self.draft.period:
            mean = np.angle(np.exp(2j * np.pi * shifts / period).sum()) * period / (2 * np.pi)
            shifts = mean + wrapped(shifts - mean, period)
        shift = float(np.median(shifts))
        is_in_step = np.abs(shifts - shift) < width + 0.1 * np.ptp(mine.centres[own])
        return shift if is_in_step.sum() >= max(3, _IN_STEP * len(own)) else None

    def joined(self, other: "Fitted") -> Draft | None:
        """With the other's paths as well, if the two are in step."""
        if self.draft.period or other.draft.period or (shift := self.shift_of(other)) is None:
            return None
        prior = self.draft.prior
        paths = self.draft.paths.with_those_of(other.draft.paths.moved(lambda x: x + shift))
        low, high = np.array(other.draft.prior[3:]) + shift
        prior = prior._replace(low=min(prior.low, low), high=max(prior.high, high))
        return replace(
            self.draft, paths=paths, prior=prior, bounds=extent.UNBOUNDED, is_rigid=False
        )

    def sides(self, stretches: list[tuple[float, float]]) -> list[Draft]:
        """Those of these parts that have three peaks."""
        draft, timed, sides = self.draft, self.motif.fields.timed, []
        first, last = (0.0, draft.period) if draft.period else draft.bounds
        for low, high in stretches:
            peaks = timed.take((timed.centres >= low) & (timed.centres < high))
            if len(peaks) >= 3:
                ends = float(peaks.centres.min()), float(peaks.centres.max())
                prior = Prior(peaks.width(), len(peaks), draft.prior.deviance, *ends)
                paths = draft.paths.between(draft.paths.positions, max(low, -1e9), min(high, 1e9))
                paths = paths.take(paths.sums(np.abs(paths.speeds)) > 0)
                bounds = max(low, first), min(high, last)
                side = replace(draft, paths=paths, prior=prior, period=0, is_rigid=False)
                sides.append(replace(side, bounds=bounds))
        return sides


@dataclass(frozen=True, eq=False)
class Refitter:
    decoder: Decoder
    #: No motif grows longer, in seconds.
    longest: float

    def _within_ends(self, draft: Draft, fields: Fields) -> tuple[Draft, Fields]:
        width, _, _, low, high = draft.prior
        spare = max(self.longest - (high - low), 0) / 2 + width
        fields = fields.within(low - spare, high + spare).within(*draft.bounds)
        if draft.is_rigid or len(fields.timed) < 3:
            return draft, fields
        # An end with broad peaks beyond it stays. Else it would creep, as each turn sharpens a few.
        (first, last), peaks = extent.sharp_ends(fields.timed), fields.peaks
        broad, half = peaks.centres[peaks.widths > _BROAD * width], _AHEAD * (high - low) / 2
        lower, upper = draft.bounds
        if first > low - half and (broad < first).any():
            lower = max(lower, first - 2 * width)
        if last < high + half and (broad > last).any():
            upper = min(upper, last + 2 * width)
        return replace(draft, bounds=(lower, upper)), fields.within(first, last)

    def _search(self, draft: Draft, width: float) -> tuple[Draft, PathSearch] | None:
        if len(draft.paths) < 2:
            return None
        draft = draft.on_usual_clock()
        activity, prior = draft.activity.changes_at(width or draft.prior.width), draft.prior
        paths = draft.paths if draft.period else draft.looking_ahead()
        cell = step_of(activity, prior.width, draft.period or prior.high - prior.low) / 2
        line = Line.over(paths.positions.min(), paths.positions.max(), cell, draft.period)
        if (fields := fit_fields(activity, paths, Folds.of(draft.paths), line, prior)) is None:
            return None
        if 0 < (period := extent.period_of(fields)) <= self.longest:
            return self._search(draft.closed(period, extent.seam_of(fields, period)), width)
        if not draft.period:
            draft, fields = self._within_ends(draft, fields)
        if len(fields.timed) < 3:
            return None
        search = PathSearch.of(Likelihood.of(activity, fields), draft.paths)
        # Whether a motif is rigid shows only if its paths are free not to be.
        is_on_trial = draft.is_rigid and draft.bounds == extent.UNBOUNDED
        return draft, replace(search, motion=search.motion.supple()) if is_on_trial else search

    def turn(self, drafts: Sequence[Draft], width: float = 0.0) -> list[Fitted]:
        """Of many motifs at once. Those that are left with under two occurrences are gone.

        The spikes are weighed for each motif's own width, unless one is given.
        """
        check_stopped()
        searches = [*filter(None, thread_map(lambda draft: self._search(draft, width), drafts))]
        decodings = thread_map(lambda pair: pair[1].decoding(), searches)
        states = self.decoder(decodings) if decodings else []
        motifs = thread_map(lambda k: occurrences(searches[k][1], states[k]), range(len(states)))
        fitted = []
        for (draft, _), decoded in zip(searches, motifs, strict=True):
            motif = decoded.beside(draft.rivals) if draft.rivals else decoded
            if len(motif.paths) >= 2:
                # Among few spikes the tightest peaks are chosen, and each that is lost raises the
                # cost of the rest. So their width and their number would shrink turn by turn.
                prior, kept = motif.fields.prior, (2 / len(motif.paths)) ** 1.5
                width = prior.width * max(draft.prior.width / prior.width, 1) ** kept
                n_peaks = prior.n_peaks * max(draft.prior.n_peaks / prior.n_peaks, 1) ** kept
                prior = prior._replace(width=width, n_peaks=int(n_peaks + 1e-9))
                is_fixed = prior.n_peaks == draft.prior.n_peaks and motif.paths.are_near(
                    draft.paths, 2 * width
                )
                after = replace(draft, paths=motif.paths, prior=prior, is_fixed_point=is_fixed)
                fitted.append(Fitted(motif, after))
        return fitted

    def _parts(self, whole: Fitted) -> list[Draft] | None:
        """None if it holds together. Two laps do not, with a rest between them."""
        motif = whole.motif
        if (stretches := extent.stretches(motif.paths, motif.fields)) != [extent.UNBOUNDED]:
            return whole.sides(stretches) or None
        if (
            extent.is_rigid(motif.paths, motif.scores)
            or (lull := extent.lull_of(motif.fields)) is None
        ):
            return None
        sides = whole.sides([(-np.inf, lull), (lull, np.inf)])
        if np.mean(np.diff(motif.paths.indptr) > 1) > 0.5:
            return sides or None
        for _ in range(3):
            fitted = self.turn(sides, whole.draft.prior.width)
            sides = [each.draft for each in fitted]
        if len(fitted) < 2:
            return None
        first, second = (each.motif for each in fitted)
        is_shared = np.isin(second.evidence.spikes, first.evidence.spikes)
        twice = second.likelihood.scores(
            Evidence(*(each[is_shared] for each in second.evidence)), len(second.paths)
        )
        apart = first.gain + second.gain - max(twice.sum(), 0)
        narrowest = min(first.fields.prior.width, second.fields.prior.width)
        if narrowest < _NARROWER * motif.fields.prior.width:
            return sides
        return sides if apart > motif.gain - _APART * motif.costs.sum() else None

    def _settled(self, draft: Draft, is_known: Recogniser) -> Fitted | None:
        """After turns until little changes. None if it turns into a motif that is known."""
        before = None
        for _ in range(_MOST_TURNS):
            if not (fitted := self.turn([draft])):
                return None
            (motif, draft), after = fitted[0], fitted[0]
            if draft.is_rigid and not extent.is_rigid(motif.paths, motif.scores):
                return before
            if before is not None:
                if is_known(motif):
                    return None
                has_gained = motif.gain > (1 + _SETTLED_GAIN) * before.motif.gain
                has_grown = motif.fields.length > (1 + _SETTLED_LENGTH) * before.motif.fields.length
                if not has_gained and not has_grown:
                    break
            before = after
        return after

    def _grown(self, fit: Fitted) -> Fitted:
        """Beyond the ends that broad peaks gave it, for as long as it stays rigid."""
        motif, draft = fit
        is_free = draft.period or draft.bounds == extent.UNBOUNDED
        if is_free or not extent.is_rigid(motif.paths, motif.scores):
            return fit
        grown = self._settled(replace(draft, bounds=extent.UNBOUNDED, is_rigid=True), among(()))
        return fit if grown is None or grown.motif.gain < motif.gain else grown

    def climb(self, draft: Draft, is_known: Recogniser, n_breaks: int = 2) -> list[Fitted]:
        """The motif that a draft leads to. Where that breaks, its sides go on."""
        if (fit := self._settled(draft, is_known)) is None:
            return []
        fit = self._grown(fit)
        if not n_breaks or (parts := self._parts(fit)) is None:
            return [fit.with_fixed_ends()]
        return [each for part in parts for each in self.climb(part, is_known, n_breaks - 1)]
