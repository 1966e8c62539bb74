"""The search of one time scale: hide, learn, uncover, test. It needs nothing from any other."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from asset.backends.costs import Job, template_job
from asset.core.spike_times import SpikeTimes
from asset.learning.rounds import LEAST_GAIN, THOROUGH_EFFORT, Learnt, learn
from asset.learning.scales import MIDDLE, Scale
from asset.significance import reversal
from asset.significance.beats import beat_of
from asset.significance.leans import leans
from asset.significance.shares import LEAST_BLOCKS, Shares
from asset.templates.grid import Grid
from asset.templates.template import Fit, Scorer, Template

FOLDS = 2
#: Where members keep a beat, blocks less than this many beats apart are flipped together.
BEATS = 3


class Tested(NamedTuple):
    """A template with its test."""

    template: Template
    precision: float
    gain: float
    #: ``"direction"`` or ``"halves"``.
    test: str
    #: What the test flipped the signs of, less zeros.
    leans: np.ndarray
    #: Of ``alpha``.
    share: float

    @property
    def pvalue(self) -> float:
        """Corrected for the whole search."""
        sides = 2 if self.test == "direction" else 1
        return min(sides * reversal.sign_flip_pvalue(self.leans) / self.share, 1.0)

    def to_plain(self) -> list[Any]:
        """As JSON holds it."""
        values = [*vars(self.template).values(), *self[1:]]
        return [np.asarray(value).tolist() for value in values]

    @classmethod
    def from_plain(cls, values: list[Any]) -> "Tested":
        neurons, delays, warp, max_delay, precision, gain, test, signed, share = values
        template = Template(
            np.array(neurons, np.int32), np.array(delays, np.int32), warp, max_delay
        )
        return cls(template, precision, gain, test, np.array(signed, np.float64), share)


def can_test_direction(scale: Scale, trial_edges: np.ndarray) -> bool:
    return len(reversal.block_edges(trial_edges, scale.block)) > LEAST_BLOCKS


def can_test_halves(scale: Scale, trial_edges: np.ndarray) -> bool:
    """One scale of each precision does, where each fold has enough blocks."""
    n_blocks = len(reversal.block_edges(trial_edges, scale.block)) - 1
    return scale.width == MIDDLE[0] and n_blocks >= FOLDS * LEAST_BLOCKS


@dataclass(frozen=True, eq=False)
class ScaleSearch:
    """The outcome depends on these fields alone."""

    spikes: SpikeTimes
    scale: Scale
    alpha: float
    shares: Shares
    seed: tuple[int, int]

    @property
    def n_bins(self) -> float:
        return self.spikes.length / self.scale.precision

    def describe(self) -> str:
        """All but the spikes."""
        return repr((*vars(self.scale).values(), self.alpha, *self.shares, *self.seed))

    def job(self) -> Job:
        """Roughly the least that it asks of a backend."""
        effort = min(3 * len(self.spikes.times), THOROUGH_EFFORT)
        return template_job(5 * effort * self.n_bins, 5 * len(self.spikes.times), 100)

    def memory(self) -> float:
        """Roughly its peak, in bytes."""
        n_spikes, gaps = len(self.spikes.times), self.scale.width * len(self.spikes.trial_edges)
        # The seeds and their scores grow with the data only until the effort is spent.
        seeds = min(4e6 + 1000 * n_spikes + 30 * self.n_bins, 5e7)
        return 160 * n_spikes + 32 * (self.n_bins + gaps) + seeds

    def run(self, scorer: Scorer) -> list[Tested]:
        tested = self._test_direction(scorer)
        # A test that is left out reports nothing, so it may be left out for any reason.
        if can_test_halves(self.scale, self.spikes.trial_edges) and any(
            each.gain > 0 and each.pvalue > self.alpha for each in tested
        ):
            for fold in range(FOLDS):
                tested += self._test_halves(scorer, fold)
        return tested

    def _learn(self, scorer: Scorer, spikes: SpikeTimes, stream: int) -> Iterator[Learnt]:
        scale, generator = self.scale, np.random.default_rng([*self.seed, stream])
        return learn(scorer, spikes, scale.precision, scale.width, scale.max_delay, generator)

    def _memory(self, spikes: SpikeTimes, template: Template, middles: np.ndarray) -> float:
        """Blocks that lean less than this long apart are not independent."""
        length = max(template.extent, 6) * self.scale.precision
        return BEATS * beat_of(spikes, template.neurons, middles, length)

    def _test_direction(self, scorer: Scorer) -> list[Tested]:
        """Learn with blocks reversed on hidden coins, and ask whether the leans tell the coins."""
        edges = reversal.block_edges(self.spikes.trial_edges, self.scale.block)
        coins = np.random.default_rng([*self.seed, 0]).choice([-1, 1], len(edges) - 1)
        hidden, found = reversal.reversed_blocks(self.spikes, edges, coins), []
        for fit, grid, free in self._learn(scorer, hidden, 1):
            own = leans(scorer, grid, free, edges, fit.template, len(fit.bins))
            middles = reversal.reversed_times(grid.times_of(fit.bins), edges, coins)
            own = reversal.pooled(
                coins * own, edges, self._memory(self.spikes, fit.template, middles)
            )
            if own.sum() < 0:
                found.append((fit.template.backwards(), fit.gain, -own))
            else:
                found.append((fit.template, fit.gain, own))
        return self._tested(found, "direction", self.shares.direction)

    def _test_halves(self, scorer: Scorer, fold: int) -> list[Tested]:
        """Learn on every other block, and ask of the rest whether two halves run the same way."""
        edges = reversal.block_edges(self.spikes.trial_edges, self.scale.block)
        is_held_out = np.arange(len(edges) - 1) % FOLDS == fold
        seen = reversal.only_blocks(self.spikes, edges, ~is_held_out)
        held_out = reversal.only_blocks(self.spikes, edges, is_held_out)
        edges, free = held_out.trial_edges, np.ones(len(held_out.times), bool)
        unseen, found = Grid.of(held_out, self.scale.precision, 0), []
        for fit, grid, _ in self._learn(scorer, seen, 2 + fold):
            early, late = (
                leans(scorer, unseen, free, edges, half, len(fit.bins)) for half in _halves(fit)
            )
            memory = self._memory(seen, fit.template, grid.times_of(fit.bins))
            found.append((fit.template, fit.gain, reversal.pooled(early * late, edges, memory)))
        return self._tested(found, "halves", self.shares.halves)

    def _tested(
        self, found: list[tuple[Template, float, np.ndarray]], test: str, share: float
    ) -> list[Tested]:
        """The templates of one search divide its share by how much they gained in learning."""
        total = sum(gain - LEAST_GAIN for _, gain, _ in found)
        return [
            Tested(
                template,
                self.scale.precision,
                gain,
                test,
                values,
                share * (gain - LEAST_GAIN) / total,
            )
            for template, gain, values in found
        ]


def _halves(fit: Fit) -> tuple[Template, Template]:
    totals = np.cumsum(fit.deviances)
    cut = min(int(totals.searchsorted(totals[-1] / 2)) + 1, len(totals) - 1)
    return fit.template.take(slice(cut)), fit.template.take(slice(cut, None))
