"""Which motifs and SSEs beat the best that surrogates offer."""

import math
import threading
import warnings
from dataclasses import dataclass

import numpy as np

from asset.core.raster import Raster
from asset.search.candidates import Scan
from asset.stats import motifs
from asset.stats.activity import Activity
from asset.stats.evidence import MARGIN, diagonal_runs, score_runs
from asset.stats.shuffles import FAMILIES
from asset.stats.tables import Clusters, MotifTable, Null, SSEScores
from asset.stats.templates import pooled_gains

MAX_MOTIFS = 200
#: Enough to keep a GPU busy while the host makes and scores other surrogates.
_SURROGATES_IN_FLIGHT = 4
# Short surrogates are searched end to end as one raster, up to these sizes.
_BATCH_SPIKES, _BATCH_BINS, _BATCH_PAIRS = 500_000, 100_000, 20_000_000
_FIRST_BATCH = 8


def _exceedances(null: Null, surrogate_scores: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """How many surrogates of each family (rows) reach each score."""
    ranked = (np.sort(surrogate_scores[null.families == family]) for family in FAMILIES)
    return np.array([len(values) - np.searchsorted(values, scores) for values in ranked])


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

    @property
    def _gap(self) -> int:
        return self.scan.test.joint.length

    def _pvalues(self, exceedances: np.ndarray, scores: np.ndarray) -> np.ndarray:
        # Where surrogates offer no candidate at all, beating them with next to nothing is no feat.
        return np.maximum((exceedances + 1) / (self.n_surrogates + 1), np.exp(-scores))

    def _seeds(
        self, activity: Activity, copies: int, evidence: np.ndarray, runs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The strongest runs of each data set, strongest first, and the scores of their motifs."""
        n_bins = activity.raster.n_bins // copies
        n_seeds = min(max(round(n_bins**0.35), 4), 32)
        order = np.flatnonzero(evidence > 0)
        order = order[np.lexsort((-evidence[order], runs[order, 0] // n_bins))]
        owner = runs[order, 0] // n_bins
        seeds = order[np.arange(len(order)) - np.searchsorted(owner, owner) < n_seeds]
        return seeds, evidence[seeds] + pooled_gains(activity, runs[seeds], n_bins, self.reach)

    def _best_scores(self, raster: Raster, copies: int) -> np.ndarray:
        """The score of the best motif (row 0) and of the best SSE (row 1) of each surrogate."""
        activity = Activity(raster)
        runs = diagonal_runs(self.scan.clusters(raster, copies), self._gap)[1]
        evidence, runs = score_runs(activity, runs, self.reach, self._gap)
        seeds, scores = self._seeds(activity, copies, evidence, runs)
        best, owner = np.zeros((2, copies)), runs[seeds, 0] // (raster.n_bins // copies)
        np.maximum.at(best[0], owner, scores)
        np.maximum.at(best[1], owner, evidence[seeds])
        return best

    def _batch_sizes(self, raster: Raster) -> list[int]:
        sizes = len(raster.neurons), raster.n_bins, self.scan.pairs(raster)
        limits = _BATCH_SPIKES, _BATCH_BINS, _BATCH_PAIRS
        most = max(min(limit // max(size, 1) for limit, size in zip(limits, sizes, strict=True)), 1)
        batches, done = [], 0
        while done < self.n_surrogates:
            batches.append(min(max(_FIRST_BATCH, 3 * done), most, self.n_surrogates - done))
            done += batches[-1]
        return batches

    def _draw_null(self, activity: Activity, observed: np.ndarray, stage: int) -> Null:
        """Search surrogates until all are done or no ``observed`` score can be significant.

        Batches are judged in their fixed order, so the outcome is the same however they ran.
        """
        sizes, names = self._batch_sizes(activity.raster), list(FAMILIES)
        done: dict[int, np.ndarray] = {}
        lock, settled = threading.Lock(), threading.Event()
        best, beaten, rounds = observed.max(initial=0), np.zeros(len(names), np.int64), 0

        def search(task: int) -> None:
            nonlocal rounds
            if settled.is_set():
                return
            copies, family = sizes[task // len(names)], FAMILIES[names[task % len(names)]]
            generator = np.random.default_rng([stage, task, self.seed])
            surrogates = family(activity.repeated(copies), 2 * self.reach + 1, generator)
            scores = self._best_scores(surrogates, copies)
            with lock:
                done[task] = scores
                while not settled.is_set():
                    tasks = range(rounds * len(names), (rounds + 1) * len(names))
                    if not all(task in done for task in tasks):
                        break
                    beaten[:] += [(done[task][0] >= best).sum() for task in tasks]
                    rounds += 1
                    if self._pvalues(beaten.max(), best) > self.alpha:
                        settled.set()

        # Without a sequence the first round mostly settles it, so nothing is started beyond it.
        tasks = range(len(sizes) * len(names))
        for part in (tasks[: len(names)], tasks[len(names) :]):
            self.scan.searcher.map(search, part, _SURROGATES_IN_FLIGHT)
        scores = np.concatenate([done[task] for task in tasks[: rounds * len(names)]], axis=1)
        families = np.repeat(np.tile(names, rounds), np.repeat(sizes[:rounds], len(names)))
        return Null(families, scores[0], scores[1], np.sort(observed)[::-1].copy())

    def run(self, raster: Raster) -> tuple[Clusters, SSEScores, MotifTable, Null]:
        """Take out the strongest motif and test what is left, until nothing is significant."""
        searcher, activity = self.scan.searcher, Activity(raster)
        pairs = self.scan.pairs(raster)
        planned = pairs * (1 + len(FAMILIES) * self.n_surrogates)
        searcher.expect(planned)
        clusters = self.scan.clusters(raster)
        owners, runs = diagonal_runs(clusters, self._gap)
        original, narrowed = score_runs(activity, runs, self.reach, self._gap)
        evidence, explained_by = original.copy(), np.full(len(runs), -1)
        seeds, scores = self._seeds(activity, 1, evidence, narrowed)
        null = first_null = self._draw_null(activity, scores, 0)
        patterns: list[motifs.Pattern] = []
        accepted: list[tuple[float, float]] = []
        drawn_after = 0
        while len(seeds):
            by_family = self._pvalues(_exceedances(null, null.motif_scores, scores), scores)
            pvalues = by_family.max(axis=0)
            if pvalues.min() > self.alpha:
                # What surrogates keep of a strong motif can outscore a weaker one.
                if drawn_after == len(patterns) or by_family.min() > self.alpha:
                    break
                drawn_after, planned = (
                    len(patterns),
                    planned + pairs * len(FAMILIES) * self.n_surrogates,
                )
                searcher.expect(planned)
                null = self._draw_null(activity, scores, drawn_after)
                continue
            if len(patterns) == MAX_MOTIFS:
                warnings.warn(f"only the first {MAX_MOTIFS} motifs are reported", stacklevel=3)
                break
            chosen = int(np.argmax(pvalues <= self.alpha))
            pattern = motifs.describe(activity, narrowed[seeds[chosen]], self.reach)
            activity = activity.without(motifs.spikes_of(activity, pattern, self.reach))
            touched = np.flatnonzero(self._touches(runs, pattern) & (explained_by < 0))
            left, narrowed[touched] = score_runs(activity, runs[touched], self.reach, self._gap)
            evidence[touched] = np.minimum(evidence[touched], left)
            evidence[seeds[chosen]] = 0
            is_explained = (evidence < original / 2) & (explained_by < 0)
            explained_by[is_explained], evidence[is_explained] = len(patterns), 0
            # All seeds that this motif explains were the same hypothesis: it gets their best.
            own = is_explained[seeds]
            patterns.append(pattern)
            accepted.append((scores[own].max(), pvalues[own].min()))
            seeds, scores = self._seeds(activity, 1, evidence, narrowed)
        motif_scores, motif_pvalues = np.array(accepted).reshape(-1, 2).T
        # A later motif was tested only because the earlier ones were significant.
        motif_pvalues = np.maximum.accumulate(motif_pvalues)
        order = np.argsort(-motif_scores, kind="stable")
        table = motifs.tabulate(
            [patterns[k] for k in order], motif_scores[order], motif_pvalues[order]
        )

        strongest = np.flatnonzero(explained_by >= 0)
        strongest = strongest[np.argsort(-original[strongest], kind="stable")]
        strongest = strongest[np.sort(np.unique(owners[strongest], return_index=True)[1])]
        exceedances = _exceedances(first_null, first_null.sse_scores, original[strongest])
        pvalues = np.maximum(
            self._pvalues(exceedances.max(axis=0), original[strongest]),
            motif_pvalues[explained_by[strongest]],
        )
        kept = strongest[pvalues <= self.alpha]
        tested = SSEScores(
            original[kept], pvalues[pvalues <= self.alpha], np.argsort(order)[explained_by[kept]]
        )
        return clusters.take(owners[kept]), tested, table, first_null

    def _touches(self, runs: np.ndarray, pattern: motifs.Pattern) -> np.ndarray:
        """Whether either end of each run lies near an occurrence."""
        margin = MARGIN + 2 * self.reach
        touches = np.zeros(len(runs), bool)
        for shift in (0, runs[:, 2]):
            low = np.searchsorted(pattern.onsets, runs[:, 0] + shift - pattern.span - margin)
            touches |= low < np.searchsorted(pattern.onsets, runs[:, 1] + shift + margin)
        return touches


def least_surrogates(alpha: float) -> int:
    """The fewest surrogates of each family with which a p-value can reach ``alpha``."""
    count = max(math.ceil(1 / alpha) - 2, 1)
    while 1 / (count + 1) > alpha:
        count += 1
    return count
