"""The search for given templates with its test, at every time or in given events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asset.backends.choice import cpu_backend, run_on
from asset.backends.costs import template_job
from asset.core.spike_times import SpikeTimes
from asset.core.threads import thread_map
from asset.matches import scan
from asset.matches.bands import Band, Query
from asset.matches.events import Events, EventSearch, Sought, Test
from asset.matches.grids import Pool
from asset.matches.peaks import Peaks
from asset.matches.table import Judged
from asset.search.searcher import Searcher
from asset.significance import shuffles
from asset.templates.template import Scorer

#: The default shuffles of a whole recording, and the most of one event.
SCAN_SHUFFLES, EVENT_SHUFFLES = 40, 9999
#: The check for assemblies only vetoes, and is the same for any smaller ``alpha``.
VETO_LEVEL, VETO_SHUFFLES = 0.05, 199


def _overlapping(bounds: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    (starts, stops), (firsts, lasts) = bounds, np.sort(intervals, axis=0).T
    return firsts.searchsorted(stops) > lasts.searchsorted(starts, "right")


@dataclass(frozen=True, eq=False)
class MatchSearch:
    searcher: Searcher
    backend: str
    spikes: SpikeTimes
    queries: Sequence[Query]
    bands: Sequence[Band]
    #: For each query, the start and stop of each occurrence here that it was learnt from.
    sources: Sequence[np.ndarray]
    alpha: float
    n_shuffles: int
    seed: int

    def _discoveries(
        self, values: list[np.ndarray], learnt: list[np.ndarray], n_tests: int | None, level: float
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each query's q-values, and which of its matches are occurrences.

        What a template was learnt from is no test, but is an occurrence if it would pass one.
        """
        every, is_learnt = np.concatenate(values), np.concatenate(learnt)
        tested, untested = (
            shuffles.qvalues(each, n_tests or int((~np.isnan(each)).sum()))
            for each in (np.where(is_learnt, np.nan, every), every)
        )
        found = np.where(is_learnt, untested, tested) <= level
        cuts = np.cumsum([len(each) for each in values])[:-1]
        return list(zip(np.split(tested, cuts), np.split(found, cuts), strict=True))

    def _bands(self, number: int) -> list[Band]:
        return [band for band in self.bands if band.query == number]

    def _gpu_for(self, additions: float, n_entries: int) -> Scorer | None:
        job = template_job(additions, n_entries, 8)
        on_cpu = run_on(self.backend, job, lambda backends: backends[0] is cpu_backend())
        return None if on_cpu else self.searcher.score_templates

    def _in_events(
        self, pool: Pool, sought: list[Sought], test: Test
    ) -> list[tuple[Peaks, np.ndarray]]:
        data = self._gpu_for, pool, self.queries, self.bands
        advance = self.searcher.begin(
            sum(len(each.is_tried) for each in sought), "shuffling events"
        )
        search = EventSearch(*data, test, self.seed, advance)
        return thread_map(lambda k: search.best_matches(k, sought[k]), range(len(sought)))

    def _scanned(self, pool: Pool) -> tuple[list[Peaks], list[np.ndarray]]:
        """Each query's peaks, and for each how many as strong a decoy is expected to have."""
        orders = []
        for number, query in enumerate(self.queries):
            generator = np.random.default_rng([self.seed, number])
            decoys = shuffles.decoy_places(query.places, self.n_shuffles, generator)
            orders.append(np.vstack([query.places, decoys]))
        advance = self.searcher.begin(sum(map(scan.effort, self.bands)), "matching")
        data = self._gpu_for, pool, self.queries, self.bands
        found = scan.scan(*data, orders, advance)
        return [peaks for peaks, _ in found], [
            shuffles.expected_by_chance(peaks.strengths, decoys, self.n_shuffles)
            for peaks, decoys in found
        ]

    def _are_assemblies(self, pool: Pool, candidates: list[Peaks]) -> list[np.ndarray]:
        """Whether groups of members in a random order explain each candidate, which decoys miss."""
        sought = []
        for k, (query, peaks) in enumerate(zip(self.queries, candidates, strict=True)):
            limits = self.spikes.trial_edges[[peaks.trials, peaks.trials + 1]]
            starts, stops = peaks.bounds(query.length, 2 * peaks.precisions).clip(*limits)
            is_tried = [
                (peaks.precisions == band.precision) & (peaks.speeds[:, None] == band.speeds).any(1)
                for band in self._bands(k)
            ]
            sought.append(Sought(Events(starts, stops, peaks.trials), np.column_stack(is_tried)))
        tested = self._in_events(pool, sought, Test(VETO_SHUFFLES, singly=False))
        pvalues = np.concatenate([each for _, each in tested])
        passes = shuffles.qvalues(pvalues, len(pvalues)) <= max(self.alpha, VETO_LEVEL)
        return np.split(~passes, np.cumsum([len(each) for _, each in tested])[:-1])

    def everywhere(self) -> list[Judged]:
        pool = Pool.of(self.spikes, self.queries, self.bands)
        (matches, expected), n_queries = self._scanned(pool), len(self.queries)
        learnt = [
            _overlapping(peaks.bounds(query.length), sources)
            for query, peaks, sources in zip(self.queries, matches, self.sources, strict=True)
        ]
        candidates = self._discoveries(expected, learnt, n_queries, max(self.alpha, VETO_LEVEL))
        chosen = [np.flatnonzero(found) for _, found in candidates]
        vetoes = self._are_assemblies(pool, list(map(Peaks.take, matches, chosen)))
        for counts, own, is_vetoed in zip(expected, chosen, vetoes, strict=True):
            counts[own[is_vetoed]] = np.inf
        judged, edges = [], self.spikes.trial_edges
        for k, (qvalues, found) in enumerate(
            self._discoveries(expected, learnt, n_queries, self.alpha)
        ):
            query, peaks = self.queries[k], matches[k].take(found)
            fastest = max(band.speeds.max() for band in self._bands(k))
            places = max(self.spikes.length * fastest / query.length, 1)
            pvalues = np.where(learnt[k], np.nan, np.minimum(expected[k] / places, 1))[found]
            # Simes's p-value: the least rate of false discoveries at which there is any.
            overall = shuffles.qvalues(expected[k][~learnt[k]], n_queries).min(initial=1)
            bounds = np.column_stack([edges[peaks.trials], edges[peaks.trials + 1]])
            tests = pvalues, qvalues[found], found[found], learnt[k][found], float(overall)
            judged.append(Judged(query, peaks, np.full(len(pvalues), -1), bounds, *tests))
        return judged

    def within(self, events: Events) -> list[Judged]:
        numbers, n_queries = np.arange(len(events.starts)), len(self.queries)
        shapes = [(len(numbers), len(self._bands(k))) for k in range(n_queries)]
        sought = [Sought(events, np.ones(shape, bool)) for shape in shapes]
        judged, bounds = [], np.column_stack([events.starts, events.stops])
        pool = Pool.of(self.spikes, self.queries, self.bands, bounds.T)
        test = Test(self.n_shuffles, singly=True)
        peaks, pvalues = zip(*self._in_events(pool, sought, test), strict=True)
        learnt = [_overlapping(bounds.T, sources) for sources in self.sources]
        for k, (qvalues, found) in enumerate(
            self._discoveries(list(pvalues), learnt, None, self.alpha)
        ):
            tested = np.where(learnt[k], np.nan, pvalues[k])
            overall = min(shuffles.combined_pvalue(tested[~np.isnan(tested)]) * n_queries, 1.0)
            tests = tested, qvalues, found, learnt[k], overall
            judged.append(Judged(self.queries[k], peaks[k], numbers, bounds, *tests))
        return judged
