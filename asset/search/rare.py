"""The search for rare sequences: SSEs, their decoys, and the motifs that they are pairs of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asset.core.ranges import owners
from asset.core.raster import Raster
from asset.core.spike_times import SpikeTimes
from asset.learning.candidates import Candidate
from asset.learning.refit import Draft, among
from asset.learning.selection import Selection
from asset.model.description import own_spikes
from asset.model.motif import Motif
from asset.search.sses import SSETest
from asset.significance.decoys import best_scores
from asset.significance.null import Null
from asset.steps.sse_scores import SSEs

#: The SSEs are given up after so many in a row have become no motif.
_MOST_FRUITLESS = 10
#: An SSE needs no fit of its own if a motif's members are this share of its links, and it belongs
#: to no motif whose members are less than the second share.
_ACCOUNTED_FOR, _LEAST_HELD = 2 / 3, 1 / 3
#: A motif that is so many times as long and as loose as an SSE is something else.
_OTHER_SCALE = 5
#: Assemblies seldom follow each other, both ways, for so many widths and this share of a score.
_MANY_WIDTHS, _FULL_SHARE = 10, 0.65
#: In a row of assemblies, one step holds more than this share of the score.
_ONE_STEP = 1 / 3


@dataclass(frozen=True, eq=False)
class RareSearch:
    test: SSETest
    raster: Raster
    bin_size: float
    selection: Selection

    @property
    def _spikes(self) -> SpikeTimes:
        return self.selection.activity.spikes

    def _held(self, sses: SSEs, motif: Motif) -> np.ndarray:
        """The share of members in the links of each SSE that joins two of its occurrences."""
        (indptr, neurons), runs, fields = sses.links, sses.runs, motif.fields
        is_member = np.isin(neurons, fields.timed.neurons)
        shares = np.bincount(owners(indptr), is_member, len(indptr) - 1) / np.diff(indptr).clip(1)
        lengths = (runs.stops - runs.starts) * self.bin_size
        is_tight = fields.prior.width <= _OTHER_SCALE * self.bin_size
        shares *= is_tight | (fields.length <= _OTHER_SCALE * lengths)
        starts, stops = (motif.paths.ends(motif.paths.times) + np.array([-2, 2]) * self.bin_size).T
        for lags in (0, runs.lags):
            first = (runs.starts + lags) * self.bin_size
            shares *= starts.searchsorted(first + lengths) > stops.searchsorted(first)
        return shares

    def motif_of(
        self, sses: SSEs, motifs: Sequence[Motif], least: float = _LEAST_HELD
    ) -> np.ndarray:
        """For each SSE the motif that holds most of it, or -1."""
        shares = [np.full(len(sses.scores), least - 1e-9), *(self._held(sses, m) for m in motifs)]
        return np.argmax(shares, axis=0) - 1

    def candidate(self, sses: SSEs, number: int) -> Candidate | None:
        return Candidate.of_run(self._spikes, self.bin_size, sses.runs.take(number))

    def _backward_spikes(self, sses: SSEs, number: int, known: list[Motif]) -> list[np.ndarray]:
        """The spikes of each full backward occurrence of this SSE, if it has many steps."""
        refitter, taken = self.selection.refitter, []
        if (candidate := self.candidate(sses, number)) is not None:
            for motif, _ in refitter.climb(
                Draft.of(candidate, self.selection.activity), among(known)
            ):
                middles, ways = (
                    motif.paths.ends(motif.paths.times).mean(axis=1),
                    motif.paths.paces(),
                )
                own = np.abs(middles - candidate.middles[0]).argmin()
                is_copy = (motif.scores >= _FULL_SHARE * motif.scores[own]) & (ways * ways[own] < 0)
                is_long = motif.fields.length >= _MANY_WIDTHS * motif.fields.prior.width
                if is_copy.any() and is_long and motif.standing_share < _ONE_STEP:
                    taken.append(own_spikes(motif.take(is_copy), []).spikes)
        return taken

    def _without(self, taken: list[np.ndarray]) -> Raster:
        """The raster less the spikes with these indices."""
        if not taken:
            return self.raster
        raster, is_left = self.raster, np.ones(len(self._spikes.times), bool)
        is_left[np.concatenate(taken)] = False
        left = self._spikes.take(is_left)
        bins = np.minimum(left.times / self.bin_size + 1e-6, raster.n_bins - 1)
        return Raster.from_spikes(left.neurons, bins, raster.n_neurons, raster.trial_edges)

    def tested(
        self, known: list[Motif], alpha: float, share: float
    ) -> tuple[SSEs, np.ndarray, Null]:
        """The significant SSEs, their corrected p-values, and the decoys.

        Real sequences would raise the decoys. So these are made without the known motifs, and any
        SSE that is none of theirs is scored without them as well. The backward occurrences of the
        strongest such SSE are left out too.
        """
        scan = self.test.scan
        scan.searcher.expect(scan.pairs(self.raster), "comparing pairs of bins")
        sses = self.test.scored(self.raster, scan.clusters(self.raster))
        taken = [own_spikes(motif, []).spikes for motif in known]
        rest = self._without(taken)
        if taken:
            others = np.flatnonzero(self.motif_of(sses, known, _ACCOUNTED_FOR) < 0)
            sses = sses.rescored(others, rest, self.test.reach, scan.test.joint.length)
        others = np.flatnonzero(self.motif_of(sses, known, _ACCOUNTED_FOR) < 0)
        if len(others) and (backward := self._backward_spikes(sses, others[0], known)):
            rest = self._without(taken + backward)
        pvalues, decoys = self.test.pvalues(sses.scores, rest, alpha * share)
        null = Null(
            families=np.array([family for family, best in decoys.items() for _ in best], np.str_),
            sse_scores=np.concatenate([[], *decoys.values()]),
            observed_scores=best_scores(sses.scores),
            sse_share=np.array([share]),
        )
        kept = np.flatnonzero(pvalues / share <= alpha)
        return sses.take(kept), pvalues[kept] / share, null

    def fitted(self, sses: SSEs, known: list[Motif]) -> dict[int, Candidate]:
        """Fit the SSEs that no motif so far accounts for, and give those by number."""
        is_open, n_fruitless = self.motif_of(sses, known, _ACCOUNTED_FOR) < 0, 0
        candidates = {}
        while is_open.any() and n_fruitless < _MOST_FRUITLESS:
            first = int(is_open.argmax())
            is_open[first], n_fruitless = False, n_fruitless + 1
            if (candidate := self.candidate(sses, first)) is not None:
                candidates[first] = candidate
                if motifs := [each.motif for each in self.selection.add(candidate, is_rare=True)]:
                    is_open &= self.motif_of(sses, motifs, _ACCOUNTED_FOR) < 0
                    n_fruitless = 0
        return candidates
