"""The whole search with its test: time scales, pairs of bins, and the motifs that they show."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asset.core.blas import one_blas_thread
from asset.core.ranges import offsets
from asset.core.raster import Raster
from asset.core.spike_times import SpikeTimes
from asset.learning.pairs import SSEs
from asset.learning.scales import Scale
from asset.learning.versions import Describer, Version
from asset.model.table import GroupTable, MotifTable
from asset.search.motifs import Assembler
from asset.search.scales import FOLDS, ScaleSearch, Tested, can_test_direction, can_test_halves
from asset.search.sses import SSETest
from asset.search.tabulation import tabulate
from asset.significance.decoys import best_scores
from asset.significance.null import Null, SSEScores
from asset.significance.shares import Shares, share_out
from asset.steps.clusters import Clusters


class Findings(NamedTuple):
    clusters: Clusters
    sse_scores: SSEScores
    motif_table: MotifTable
    null: Null
    group_table: GroupTable


@dataclass(frozen=True, eq=False)
class TestedSearch:
    """Its outcome depends on these fields and the spikes alone."""

    pairs: SSETest
    scales: list[Scale]
    durations: tuple[float, float]
    time_scale: float
    alpha: float

    @one_blas_thread()
    def run(
        self, spikes: SpikeTimes, raster: Raster, bin_size: float, trial_starts: np.ndarray
    ) -> Findings:
        # Neurons that never fire must not count as choices that a template has.
        active = np.flatnonzero(spikes.counts)
        if len(active) < spikes.n_neurons:
            places = np.cumsum(spikes.counts > 0, dtype=np.int32) - 1
            spikes = replace(spikes, neurons=places[spikes.neurons], n_neurons=len(active))
            raster = replace(raster, neurons=places[raster.neurons], n_neurons=max(len(active), 1))
        scorer = self.pairs.scan.searcher.scorer()
        assembler = Assembler(Describer(scorer, spikes, self.durations), bin_size, self.time_scale)

        shares, tested = self._test_templates(spikes)
        pvalues = np.array([each.pvalue for each in tested])
        significant = [each for each, p in zip(tested, pvalues, strict=True) if p <= self.alpha]
        described = assembler.describer.from_templates(
            [(t.template, t.precision) for t in significant]
        )
        described = [assembler.within_limits(version) for version in described]
        known = [version for version in dict.fromkeys(described) if version is not None]

        sses, sse_pvalues, null = self._test_sses(raster, assembler, known, shares.sses)
        kept = np.flatnonzero(sse_pvalues <= self.alpha)
        sses, sse_pvalues = sses.take(kept), sse_pvalues[kept]

        motifs, motif_of = assembler.motifs(known + assembler.from_sses(sses, known))
        of_templates, of_sses = np.full(len(tested), -1), assembler.motif_of(sses, motifs)
        of_templates[pvalues <= self.alpha] = [motif_of.get(version, -1) for version in described]
        least = np.ones(len(motifs) + 1)  # the last takes what belongs to no motif
        np.minimum.at(least, of_templates, pvalues)
        np.minimum.at(least, of_sses, sse_pvalues)
        table = tabulate(motifs, least[:-1].tolist(), spikes, trial_starts, bin_size)
        kept = np.flatnonzero(of_sses >= 0)
        return Findings(
            sses.clusters.take(kept),
            SSEScores(sses.scores[kept], sse_pvalues[kept], of_sses[kept]),
            replace(table, neurons=active[table.neurons]),
            replace(
                null,
                tests=np.array([each.test for each in tested], np.str_),
                precisions=np.array([each.precision for each in tested]),
                shares=np.array([each.share for each in tested]),
                pvalues=pvalues,
                fates=np.select(
                    [of_templates >= 0, pvalues <= self.alpha], ["motif", "dropped"], ""
                ),
                motifs=of_templates,
                groups=np.full(len(tested), -1),
                template_indptr=np.zeros(len(tested) + 1, np.int64),
                lean_indptr=offsets([len(each.leans) for each in tested]),
                leans=np.concatenate([[], *(each.leans for each in tested)]),
                order_pvalues=table.pvalues,
                step_pvalues=np.full(len(motifs), np.nan),
            ),
            GroupTable(),
        )

    def _test_templates(self, spikes: SpikeTimes) -> tuple[Shares, list[Tested]]:
        edges = spikes.trial_edges
        scales = [scale for scale in self.scales if can_test_direction(scale, edges)]
        shares = share_out(
            len(scales), FOLDS * sum(can_test_halves(each, edges) for each in scales)
        )
        searches = [
            ScaleSearch(spikes, scale, self.alpha, shares, (self.pairs.seed, number))
            for number, scale in enumerate(scales if len(spikes.times) else [])
        ]
        return shares, [
            t for part in self.pairs.scan.searcher.search_scales(searches) for t in part
        ]

    def _test_sses(
        self, raster: Raster, assembler: Assembler, known: list[Version], share: float
    ) -> tuple[SSEs, np.ndarray, Null]:
        """All candidates, their corrected p-values, and the decoys.

        Real sequences would raise the decoys. So these are made without the known motifs, and any
        SSE that is none of theirs is scored without them as well. The backward occurrences of the
        strongest such SSE are left out too.
        """
        scan, spikes = self.pairs.scan, assembler.describer.spikes
        scan.searcher.expect(scan.pairs(raster), "comparing pairs of bins")
        sses = self.pairs.scored(raster, scan.clusters(raster))
        taken = [own for motif in assembler.motifs(known)[0] for own in motif.spikes]
        rest = _without(raster, spikes, taken, assembler.bin_size)
        if taken:
            others = np.flatnonzero(~assembler.accounted_for(sses, known))
            sses = sses.rescored(others, rest, self.pairs.reach, scan.test.joint.length)
        others = np.flatnonzero(~assembler.accounted_for(sses, known))
        if len(others) and (backward := assembler.backward_spikes(sses, others[0])):
            rest = _without(raster, spikes, taken + backward, assembler.bin_size)
        pvalues, decoys = self.pairs.pvalues(sses.scores, rest, self.alpha * share)
        scores = np.concatenate([[], *decoys.values()])
        families = [family for family, best in decoys.items() for _ in best]
        return (
            sses,
            pvalues / share,
            Null(
                families=np.array(families, np.str_),
                sse_scores=scores,
                observed_scores=best_scores(sses.scores),
                sse_share=np.array([share]),
            ),
        )


def _without(
    raster: Raster, spikes: SpikeTimes, taken: list[np.ndarray], bin_size: float
) -> Raster:
    """The raster of these spikes, less those with the indices in ``taken``."""
    if not taken:
        return raster
    is_left = np.ones(len(spikes.times), bool)
    is_left[np.concatenate(taken)] = False
    left = spikes.take(is_left)
    bins = np.minimum(left.times / bin_size + 1e-6, raster.n_bins - 1)
    return Raster.from_spikes(left.neurons, bins, raster.n_neurons, raster.trial_edges)
