"""The whole search with its test: time scales, pairs of bins, and the motifs that they show."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asset.core.blas import one_blas_thread
from asset.core.ranges import offsets
from asset.core.raster import Raster
from asset.core.spike_times import SpikeTimes
from asset.learning.refit import Refitter
from asset.learning.scales import TOLERANCE, Scale
from asset.learning.selection import Selection
from asset.model.activity import Activity
from asset.model.description import described
from asset.model.table import GroupTable, MotifTable, joined
from asset.search.frequent import FrequentSearch
from asset.search.motif_filter import Fate, MotifFilter
from asset.search.rare import RareSearch
from asset.search.scales import TemplateTest
from asset.search.sses import SSETest
from asset.significance.null import Null, SSEScores
from asset.spikes.binning import BinnedSpikes
from asset.steps.clusters import Clusters


class Findings(NamedTuple):
    clusters: Clusters
    sse_scores: SSEScores
    motif_table: MotifTable
    null: Null
    group_table: GroupTable


def _without_silent_neurons(spikes: SpikeTimes, raster: Raster) -> tuple[SpikeTimes, Raster]:
    """They must not count as choices that a template has."""
    if (n_active := int(np.count_nonzero(spikes.counts))) == spikes.n_neurons:
        return spikes, raster
    places = np.cumsum(spikes.counts > 0, dtype=np.int32) - 1
    return (
        replace(spikes, neurons=places[spikes.neurons], n_neurons=n_active),
        replace(raster, neurons=places[raster.neurons], n_neurons=max(n_active, 1)),
    )


def _with_templates(
    null: Null, tested: list[TemplateTest], fates: dict[int, Fate], active: np.ndarray
) -> Null:
    """``fates`` are those of the significant ones, and ``active`` the neurons that fire."""
    became = np.array(
        [fates.get(k, ("", -1, -1)) for k in range(len(tested))],
        [("fate", "U17"), ("motif", int), ("group", int)],
    )
    templates = [each.candidate for each in tested]
    return replace(
        null,
        tests=np.array([each.test for each in tested], np.str_),
        precisions=np.array([each.precision for each in tested]),
        shares=np.array([each.share for each in tested]),
        pvalues=np.array([each.pvalue for each in tested]),
        fates=became["fate"].copy(),
        motifs=became["motif"].copy(),
        groups=became["group"].copy(),
        template_indptr=offsets([len(each.neurons) for each in templates]),
        template_neurons=np.concatenate([active[:0], *(active[t.neurons] for t in templates)]),
        template_delays=np.concatenate([[], *(t.delays - t.delays[0] for t in templates)]),
        lean_indptr=offsets([len(each.leans) for each in tested]),
        leans=np.concatenate([[], *(each.leans for each in tested)]),
    )


@dataclass(frozen=True, eq=False)
class MotifSearch:
    """Its outcome depends on these fields and the spikes alone."""

    pairs: SSETest
    scales: list[Scale]
    durations: tuple[float, float]
    #: Order that is looser than this does not count.
    time_scale: float
    alpha: float

    @one_blas_thread()
    def run(self, spikes: SpikeTimes, binned: BinnedSpikes) -> Findings:
        active = np.flatnonzero(spikes.counts)
        spikes, raster = _without_silent_neurons(spikes, binned.raster)
        searcher, activity = self.pairs.scan.searcher, Activity.of(spikes, binned.gaps)
        selection = Selection(
            Refitter(searcher.decode_paths, TOLERANCE * self.durations[1]), activity
        )
        frequent = FrequentSearch(searcher, selection, self.scales, self.alpha, self.pairs.seed)
        learnt = frequent.run()
        tested = [each for each in learnt if each.test]
        pvalues = np.array([each.pvalue for each in tested])
        significant = np.flatnonzero(pvalues <= self.alpha)
        significant = significant[np.argsort([-tested[k].gain for k in significant], kind="stable")]
        fits, n_fitted = selection.chosen(), len(selection.pool)

        rare = RareSearch(self.pairs, raster, binned.bin_size, selection)
        known = [each.motif for each in fits]
        sses, sse_pvalues, null = rare.tested(known, self.alpha, frequent.shares.sses)
        from_sses = rare.fitted(sses, known)
        fits = selection.chosen() if len(selection.pool) > n_fitted else fits

        limits = self.durations[0] / TOLERANCE - binned.bin_size, TOLERANCE * self.durations[1]
        filtered = MotifFilter(activity, fits, self.alpha, limits, self.time_scale)
        fates = [filtered.credit(tested[k].candidate, pvalues[k]) for k in significant]
        for number, candidate in from_sses.items():
            filtered.credit(candidate, sse_pvalues[number])
        assemblies = sorted((each for each in learnt if not each.test), key=lambda each: -each.gain)
        filtered.list_assemblies([each.candidate for each in assemblies], frequent.fits_at_once)

        motifs, of_sses = filtered.motifs, rare.motif_of(sses, filtered.motifs)
        kept = np.flatnonzero(of_sses >= 0)
        order_pvalues, step_pvalues = filtered.pvalues()
        np.minimum.at(order_pvalues, of_sses[kept], sse_pvalues[kept])
        table = joined(
            [
                described(motif, motifs[:k] + motifs[k + 1 :], binned.trial_starts, binned.bin_size)
                for k, motif in enumerate(motifs)
            ]
        )
        groups = filtered.groups.table()
        null = _with_templates(null, tested, dict(zip(significant, fates, strict=True)), active)
        return Findings(
            sses.clusters.take(kept),
            SSEScores(sses.scores[kept], sse_pvalues[kept], of_sses[kept]),
            replace(
                table,
                pvalues=np.maximum(order_pvalues, step_pvalues),
                neurons=active[table.neurons],
            ),
            replace(null, order_pvalues=order_pvalues, step_pvalues=step_pvalues),
            replace(groups, neurons=active[groups.neurons]),
        )
