"""The search of one time scale: hide, learn, uncover, test. It needs nothing from any other."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from asset.backends.costs import Job, template_job
from asset.core.spike_times import SpikeTimes
from asset.learning.candidates import Candidate
from asset.learning.rounds import LEAST_GAIN, THOROUGH_EFFORT, Learnt, learn, without_assembly
from asset.learning.scales import MIDDLE, Scale
from asset.search.task_bytes import scale_bytes
from asset.significance import reversal
from asset.significance.beats import beat_of
from asset.significance.leans import leans, piece_leans
from asset.significance.shares import LEAST_BLOCKS
from asset.templates.grid import Grid
from asset.templates.template import Scorer

FOLDS = 2
#: Where members keep a beat, blocks less than this many beats apart are flipped together.
BEATS = 3
#: A template is tested for momentum if fewer than this share of its matches run one way.
ONE_WAY = 0.75
#: The held-out pieces to a template's length, and the spreads that one lasts at least.
PIECES, LEAST_SPREADS = {"held_out": 6, "momentum": 3}, 4


class TemplateTest(NamedTuple):
    """A template with its test."""

    candidate: Candidate
    precision: float
    gain: float
    #: As in ``Null.tests``. Empty for an assembly, which has no order to test.
    test: str
    #: What the test flipped the signs of, less zeros.
    leans: np.ndarray
    #: Of ``alpha``.
    share: float

    @property
    def pvalue(self) -> float:
        """Corrected for the whole search."""
        if not self.share:
            return 1.0
        sides = 2 if self.test == "hidden" else 1
        return min(sides * reversal.sign_flip_pvalue(self.leans) / self.share, 1.0)

    def to_plain(self) -> list[Any]:
        """As JSON holds it."""
        return [np.asarray(value).tolist() for value in (*self.candidate, *self[1:])]

    @classmethod
    def from_plain(cls, values: list[Any]) -> "TemplateTest":
        neurons, delays, spread, middles, paces, precision, gain, test, signed, share = values
        matches = np.array(middles, float), np.array(paces, float)
        candidate = Candidate(
            np.array(neurons, np.int32), np.array(delays, float), spread, *matches
        )
        return cls(candidate, precision, gain, test, np.array(signed, float), share)


def can_hide(scale: Scale, trial_edges: np.ndarray) -> bool:
    return len(reversal.block_edges(trial_edges, scale.block)) > LEAST_BLOCKS


def can_hold_out(scale: Scale, trial_edges: np.ndarray) -> bool:
    """One scale of each precision does."""
    return scale.width == MIDDLE[0] and can_hide(scale, trial_edges)


@dataclass(frozen=True, eq=False)
class ScaleSearch:
    """The outcome depends on these fields alone."""

    spikes: SpikeTimes
    scale: Scale
    #: Of the blocks, the fold that is held out. With None, they are reversed on hidden coins.
    fold: int | None
    #: Of ``alpha``.
    share: float
    seed: tuple[int, int]

    @property
    def n_bins(self) -> float:
        return self.spikes.length / self.scale.precision

    def describe(self) -> str:
        """All but the spikes."""
        return repr((*vars(self.scale).values(), self.fold, self.share, *self.seed))

    def job(self) -> Job:
        """Roughly the least that it asks of a backend."""
        effort = min(3 * len(self.spikes.times), THOROUGH_EFFORT)
        return template_job(5 * effort * self.n_bins, 5 * len(self.spikes.times), 100)

    def memory(self) -> float:
        """Roughly its peak, in bytes."""
        n_spikes, gaps = len(self.spikes.times), self.scale.width * len(self.spikes.trial_edges)
        return scale_bytes(n_spikes, self.n_bins, gaps)

    def run(self, scorer: Scorer) -> list[TemplateTest]:
        edges = reversal.block_edges(self.spikes.trial_edges, self.scale.block, self.spikes.frame)
        if self.fold is None:
            return _sharing(list(self._hidden(scorer, edges)), self.share)
        return _sharing(list(self._held_out(scorer, edges, self.fold)), self.share)

    def _learn(self, scorer: Scorer, spikes: SpikeTimes, stream: int) -> Iterator[Learnt]:
        scale, generator = self.scale, np.random.default_rng([*self.seed, stream])
        return learn(scorer, spikes, scale.precision, scale.width, scale.max_delay, generator)

    def _flipped(
        self, candidate: Candidate, signed: np.ndarray, edges: np.ndarray, test: str
    ) -> np.ndarray:
        """The leans to flip: pooled over a beat, unless they are less significant one by one.

        The beat is read off the data as recorded, so it may only ever raise the p-value.
        """
        length = max(candidate.length, 6 * self.scale.precision)
        beat = beat_of(self.spikes, candidate.neurons, candidate.middles, length)
        if beat and test == "momentum":
            return signed[:0]  # clocks have momentum without any sequence
        choices = [reversal.pooled(signed, edges, each) for each in sorted({0, BEATS * beat})]
        return max(choices, key=reversal.sign_flip_pvalue) if beat else choices[0]

    def _hidden(self, scorer: Scorer, edges: np.ndarray) -> Iterator[TemplateTest]:
        """Learn with blocks reversed on hidden coins, and ask whether the leans tell the coins."""
        coins = np.random.default_rng([*self.seed, 0]).choice([-1, 1], len(edges) - 1)
        hidden = reversal.reversed_blocks(self.spikes, edges, coins)
        for fit, grid, free, spread in self._learn(scorer, hidden, 1):
            found = Candidate.of(fit, grid, spread)
            blocks = edges[1:-1].searchsorted(found.middles, "right")
            mirrored = edges[blocks] + edges[blocks + 1] - found.middles
            middles = np.where(coins[blocks] < 0, mirrored, found.middles)
            found = found._replace(middles=middles, paces=found.paces * coins[blocks])
            if fit.is_synchronous(spread):
                yield TemplateTest(found, grid.precision, fit.gain, "", np.empty(0), 0)
                continue
            unsigned = leans(scorer, grid, free, edges, fit.template, len(fit.bins))
            signed = coins * unsigned
            if signed.sum() < 0:
                found, signed = found.backwards(), -signed
            flipped = self._flipped(found, signed, edges, "hidden")
            yield TemplateTest(
                found,
                grid.precision,
                fit.gain,
                "hidden",
                flipped,
                np.abs(unsigned).sum() * math.sqrt(fit.gain - LEAST_GAIN),
            )

    def _held_out(self, scorer: Scorer, edges: np.ndarray, fold: int) -> Iterator[TemplateTest]:
        """Learn on every other block, and test on the rest, cut into pieces of the template."""
        is_held_out = np.arange(len(edges) - 1) % FOLDS == fold
        seen, held_out = (
            reversal.only_blocks(self.spikes, edges, chosen)
            for chosen in (~is_held_out, is_held_out)
        )
        unseen = Grid.of(held_out, self.scale.precision, 0)
        moves = edges[:-1][~is_held_out] - seen.trial_edges[:-1]
        for fit, grid, _, spread in self._learn(scorer, seen, 2 + fold):
            if fit.is_synchronous(spread):
                unseen = without_assembly(scorer, unseen, fit, spread)
                continue
            found = Candidate.of(fit, grid, spread)
            found = found._replace(middles=found.middles + moves[grid.trial_of(fit.bins)])
            forward = np.average(fit.paces > 0, weights=(fit.scores - fit.scores.min() + 1) ** 2)
            test = "momentum" if 1 - ONE_WAY < forward < ONE_WAY else "held_out"
            length = max(
                found.length / PIECES[test], LEAST_SPREADS * max(found.spread, grid.precision)
            )
            pieces = reversal.block_edges(held_out.trial_edges, length, held_out.frame)
            count = math.ceil(len(fit.bins) * max(found.length / length, 1))
            signed = piece_leans(scorer, unseen, pieces, fit.template, count)
            if test == "momentum":
                is_joined = ~np.isin(pieces[1:-1], held_out.trial_edges)
                signed = np.append(signed[:-1] * signed[1:] * is_joined, 0)
            elif forward < 0.5:
                found, signed = found.backwards(), -signed
            flipped = self._flipped(found, signed, pieces, test)
            yield TemplateTest(
                found, grid.precision, fit.gain, test, flipped, fit.gain - LEAST_GAIN
            )


def _sharing(tested: list[TemplateTest], share: float) -> list[TemplateTest]:
    """The templates of one search divide its share by the sizes of their leans, not the signs."""
    total = sum(each.share for each in tested) or 1.0
    return [each._replace(share=float(share * each.share / total)) for each in tested]
