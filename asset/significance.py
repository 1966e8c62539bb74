"""Which motifs and SSEs beat the best that surrogates offer."""

import math
import threading
import warnings
from dataclasses import dataclass

import numpy as np

from asset.core.raster import Raster
from asset.search.candidates import Scan
from asset.stats.activity import Activity
from asset.stats.motifs import Pattern, binomial_surprise, tabulate
from asset.stats.scoring import Candidates
from asset.stats.shuffles import FAMILIES
from asset.stats.tables import Clusters, MotifTable, Null, SSEScores

MAX_MOTIFS = 200
#: Enough to keep a GPU busy while the host makes and scores other surrogates.
_SURROGATES_IN_FLIGHT = 4
# Short surrogates are searched end to end as one raster, up to these sizes.
_BATCH_SPIKES, _BATCH_BINS, _BATCH_PAIRS = 500_000, 100_000, 4_000_000
_FIRST_BATCH = 8
#: Surrogates end early once a score at the level ``alpha`` would so rarely be beaten so often.
_HOPELESS = 0.05


def least_surrogates(alpha: float) -> int:
    """The fewest surrogates of each family with which a p-value can reach ``alpha``."""
    count = max(math.ceil(1 / alpha) - 2, 1)
    while 1 / (count + 1) > alpha:
        count += 1
    return count


@dataclass(frozen=True, eq=False)
class SignificanceTest:
    """The test of one data set. Its outcome depends on these fields and the raster alone."""

    scan: Scan
    #: The time scale of the null hypothesis, in bins either way.
    reach: int
    alpha: float
    #: Of each family.
    n_surrogates: int
    seed: int

    def run(self, raster: Raster) -> tuple[Clusters, SSEScores, MotifTable, Null]:
        """The significant SSEs and motifs, strongest first, and the null that they beat."""
        self._announce(raster, n_nulls=1)
        clusters = self.scan.clusters(raster)
        candidates = self._candidates(raster, clusters)
        patterns, scores, pvalues, null = self._step_down(candidates)
        order = np.argsort(-scores, kind="stable")
        table = tabulate([patterns[k] for k in order], scores[order], pvalues[order])
        # An SSE counts only inside a significant motif, so one error rate covers both.
        runs = candidates.explained_sses()
        evidence, motifs = candidates.evidence[runs], candidates.explained_by[runs]
        own = self._by_family(null.families, null.sse_scores, evidence).max(axis=0)
        joint = np.maximum(own, pvalues[motifs])
        kept = joint <= self.alpha
        sses = SSEScores(evidence[kept], joint[kept], np.argsort(order)[motifs[kept]])
        return clusters.take(candidates.owners[runs[kept]]), sses, table, null

    def _step_down(
        self, candidates: Candidates
    ) -> tuple[list[Pattern], np.ndarray, np.ndarray, Null]:
        """Take out a significant motif and test what is left, until nothing is significant."""
        seeds, scores = candidates.seeds()
        nulls = {0: self._draw_null(candidates.activity, scores, 0)}
        patterns: list[Pattern] = []
        accepted: list[tuple[float, float]] = []
        while len(seeds):
            null = nulls[max(nulls)]
            by_family = self._by_family(null.families, null.motif_scores, scores)
            pvalues = by_family.max(axis=0)
            if pvalues.min() > self.alpha:
                if len(patterns) in nulls or by_family.min() > self.alpha:
                    break
                # What some surrogates keep of a strong motif can outscore a weaker one.
                self._announce(candidates.activity.raster, len(nulls) + 1)
                nulls[len(patterns)] = self._draw_null(candidates.activity, scores, len(patterns))
                continue
            if len(patterns) == MAX_MOTIFS:
                warnings.warn(f"only the first {MAX_MOTIFS} motifs are reported", stacklevel=4)
                break
            # The strongest pair, not the highest score: that may be what two motifs have in common.
            number = len(patterns)
            patterns.append(candidates.take_out(seeds[np.argmax(pvalues <= self.alpha)], number))
            is_own = candidates.explained_by[seeds] == number
            accepted.append((scores[is_own].max(), pvalues[is_own].min()))
            seeds, scores = candidates.seeds()
        scores, pvalues = np.array(accepted).reshape(-1, 2).T
        # A later motif was tested only because the earlier ones were significant.
        return patterns, scores, np.maximum.accumulate(pvalues), nulls[0]

    def _draw_null(self, activity: Activity, observed: np.ndarray, stage: int) -> Null:
        """Search surrogates until all are done or no ``observed`` score can be significant.

        A round is one batch of each family. Rounds are judged in their fixed order, so the
        outcome is the same however they ran.
        """
        sizes, makers = self._batch_sizes(activity.raster), list(FAMILIES.values())
        done: dict[tuple[int, int], np.ndarray] = {}
        judged: list[np.ndarray] = []
        lock, settled = threading.Lock(), threading.Event()
        best, beaten = observed.max(initial=0), np.zeros(len(makers), np.int64)

        def search(task: tuple[int, int]) -> None:
            if settled.is_set():
                return
            copies, generator = sizes[task[0]], np.random.default_rng([stage, *task, self.seed])
            raster = makers[task[1]](activity.repeated(copies), 2 * self.reach + 1, generator)
            scores = self._candidates(
                raster, self.scan.clusters(raster, copies), copies
            ).best_scores()
            with lock:
                done[task] = scores
                while not settled.is_set():
                    keys = [(len(judged), family) for family in range(len(makers))]
                    if not all(key in done for key in keys):
                        break
                    judged.append(np.concatenate([done[key] for key in keys], axis=1))
                    beaten[:] += [(done[key][0] >= best).sum() for key in keys]
                    if self._is_lost(best, int(beaten.max()), sum(sizes[: len(judged)])):
                        settled.set()

        # Without a sequence the first round mostly settles it, so nothing is started beyond it.
        tasks = [(number, family) for number in range(len(sizes)) for family in range(len(makers))]
        for part in (tasks[: len(makers)], tasks[len(makers) :]):
            self.scan.searcher.map(search, part, _SURROGATES_IN_FLIGHT)
        names = np.tile(list(FAMILIES), len(judged))
        families = np.repeat(names, np.repeat(sizes[: len(judged)], len(makers)))
        motif_scores, sse_scores = np.concatenate(judged, axis=1)
        return Null(families, motif_scores, sse_scores, -np.sort(-observed))

    def _is_lost(self, score: float, beaten: int, tried: int) -> bool:
        """Whether to give a score up, which can only lower the chance of a false report."""
        if self._pvalues(np.array(beaten), np.array(score)) > self.alpha:
            return True
        # Chernoff's bound on the binomial tail.
        surprise = binomial_surprise(np.array(beaten), tried, np.array(self.alpha))
        return beaten > 1 and bool(surprise > -math.log(_HOPELESS))

    def _batch_sizes(self, raster: Raster) -> list[int]:
        most = min(
            _BATCH_SPIKES // max(len(raster.neurons), 1),
            _BATCH_BINS // raster.n_bins,
            _BATCH_PAIRS // max(self.scan.pairs(raster), 1),
        )
        batches, done = [], 0
        while done < self.n_surrogates:
            batches.append(min(max(_FIRST_BATCH, 3 * done), max(most, 1), self.n_surrogates - done))
            done += batches[-1]
        return batches

    def _candidates(self, raster: Raster, clusters: Clusters, copies: int = 1) -> Candidates:
        return Candidates(
            Activity(raster), clusters, self.reach, self.scan.test.joint.length, copies
        )

    def _announce(self, raster: Raster, n_nulls: int) -> None:
        scans = 1 + n_nulls * len(FAMILIES) * self.n_surrogates
        self.scan.searcher.expect(scans * self.scan.pairs(raster))

    def _pvalues(self, exceedances: np.ndarray, scores: np.ndarray) -> np.ndarray:
        # Where surrogates offer no candidate at all, beating them with next to nothing is no feat.
        return np.maximum((exceedances + 1) / (self.n_surrogates + 1), np.exp(-scores))

    def _by_family(self, families: np.ndarray, null: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The p-value of each score against each family (rows); surrogates not run win."""
        lower = [np.searchsorted(np.sort(null[families == name]), scores) for name in FAMILIES]
        return self._pvalues(self.n_surrogates - np.array(lower), scores)
