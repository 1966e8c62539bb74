"""The whole search with its test: time scales, pairs of bins, and the motifs that they show."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asset.core.blas import one_blas_thread
from asset.core.ranges import offsets
from asset.core.spike_times import SpikeTimes
from asset.learning.choice import Choice
from asset.learning.refit import Refitter
from asset.learning.scales import TOLERANCE, Scale
from asset.model.activity import Activity
from asset.model.description import described
from asset.model.table import GroupTable, MotifTable, joined
from asset.search.frequent import FrequentSearch
from asset.search.rare import RareSearch
from asset.search.sses import SSETest
from asset.search.verdicts import Verdicts
from asset.significance.null import Null, SSEScores
from asset.spikes.binning import BinnedSpikes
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
    #: Order that is looser than this does not count.
    time_scale: float
    alpha: float

    @one_blas_thread()
    def run(self, spikes: SpikeTimes, binned: BinnedSpikes) -> Findings:
        # Neurons that never fire must not count as choices that a template has.
        raster, active = binned.raster, np.flatnonzero(spikes.counts)
        if len(active) < spikes.n_neurons:
            places = np.cumsum(spikes.counts > 0, dtype=np.int32) - 1
            spikes = replace(spikes, neurons=places[spikes.neurons], n_neurons=len(active))
            raster = replace(raster, neurons=places[raster.neurons], n_neurons=max(len(active), 1))
        searcher, activity = self.pairs.scan.searcher, Activity.of(spikes, binned.gaps)
        choice = Choice(Refitter(searcher.decode_paths, TOLERANCE * self.durations[1]), activity)
        frequent = FrequentSearch(searcher, choice, self.scales, self.alpha, self.pairs.seed)
        learnt = frequent.run()
        tested = [each for each in learnt if each.test]
        pvalues = np.array([each.pvalue for each in tested])
        significant = np.flatnonzero(pvalues <= self.alpha)
        significant = significant[np.argsort([-tested[k].gain for k in significant], kind="stable")]
        fits, n_fitted = choice.chosen(), len(choice.pool)

        rare = RareSearch(self.pairs, raster, binned.bin_size, choice)
        known = [each.motif for each in fits]
        sses, sse_pvalues, null = rare.tested(known, self.alpha, frequent.shares.sses)
        from_sses = rare.fitted(sses, known)
        fits = choice.chosen() if len(choice.pool) > n_fitted else fits

        limits = self.durations[0] / TOLERANCE - binned.bin_size, TOLERANCE * self.durations[1]
        verdicts = Verdicts(activity, fits, self.alpha, limits, self.time_scale)
        fates = [verdicts.credit(tested[k].candidate, pvalues[k]) for k in significant]
        for number, candidate in from_sses.items():
            verdicts.credit(candidate, sse_pvalues[number])
        for each in sorted(learnt, key=lambda each: -each.gain):
            if not each.test:
                verdicts.list_assembly(each.candidate)

        motifs, of_sses = verdicts.motifs, rare.motif_of(sses, verdicts.motifs)
        kept = np.flatnonzero(of_sses >= 0)
        order_pvalues, step_pvalues = verdicts.pvalues()
        np.minimum.at(order_pvalues, of_sses[kept], sse_pvalues[kept])
        table = joined(
            [
                described(motif, motifs[:k] + motifs[k + 1 :], binned.trial_starts, binned.bin_size)
                for k, motif in enumerate(motifs)
            ]
        )
        became = np.array(
            [("", -1, -1)] * len(tested), [("fate", "U17"), ("motif", int), ("group", int)]
        )
        became[significant] = fates
        templates, groups = [each.candidate for each in tested], verdicts.groups.table()
        return Findings(
            sses.clusters.take(kept),
            SSEScores(sses.scores[kept], sse_pvalues[kept], of_sses[kept]),
            replace(
                table,
                pvalues=np.maximum(order_pvalues, step_pvalues),
                neurons=active[table.neurons],
            ),
            replace(
                null,
                tests=np.array([each.test for each in tested], np.str_),
                precisions=np.array([each.precision for each in tested]),
                shares=np.array([each.share for each in tested]),
                pvalues=pvalues,
                fates=became["fate"].copy(),
                motifs=became["motif"].copy(),
                groups=became["group"].copy(),
                template_indptr=offsets([len(each.neurons) for each in templates]),
                template_neurons=np.concatenate(
                    [active[:0], *(active[t.neurons] for t in templates)]
                ),
                template_delays=np.concatenate([[], *(t.delays - t.delays[0] for t in templates)]),
                lean_indptr=offsets([len(each.leans) for each in tested]),
                leans=np.concatenate([[], *(each.leans for each in tested)]),
                order_pvalues=order_pvalues,
                step_pvalues=step_pvalues,
            ),
            replace(groups, neurons=active[groups.neurons]),
        )
