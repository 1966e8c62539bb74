"""The score of an SSE: how strongly one stretch of spikes repeats the order of another.

A neuron that fires ``c`` times within ``reach`` bins of bin ``t`` would fire in ``t`` itself with
the chance ``q = c * (the bin's share of all spikes in that window)``, were there no order. If it
keeps its place with the chance ``p`` instead, the likelihood ratio is ``1 - p + p * hit / q``.
The score is the logarithm of the product of these ratios, under the best of a few models. Which
neurons are active, and how fast the population fires, are conditioned on and earn nothing.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asset.core.jit import inline, jit
from asset.core.ranges import owners
from asset.core.raster import Raster
from asset.core.threads import spans, thread_map
from asset.steps.clusters import Clusters
from asset.steps.extraction import shared_neurons

#: The models: each of these ``p``, for spikes in the exact bin, then for a bin of jitter.
RELIABILITIES = (0.25, 0.5, 0.85)
N_SHARP = len(RELIABILITIES)
N_MODELS = 2 * N_SHARP
#: A diagonal is followed this many bins beyond its masked pixels, whose ends are often missed.
MARGIN = 3
#: The chance that a bin inside a sequence holds a link.
LINK_CHANCE = 0.75
_LONGEST_RUN = 512
_HUGE = 1e200
_RUNS_PER_PIECE = 2_000

#: A raster's ``indptr`` and ``neurons``, and the start and stop of each bin's trial.
Columns = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class Runs(NamedTuple):
    """Stretches of diagonals: the bins from a start to a stop, and those a lag later."""

    starts: np.ndarray
    stops: np.ndarray
    lags: np.ndarray
    #: The index of the model that fits best.
    models: np.ndarray

    def take(self, chosen: np.ndarray | slice | int) -> "Runs":
        return Runs(*(column[chosen] for column in self))


@inline
def _window_shares(columns: Columns, t: int, reach: int) -> tuple[int, int, float, float, float]:
    """The window around bin ``t``, and the shares of its spikes before, at and after ``t``."""
    indptr, _, first, stop = columns
    low, high = max(t - reach, first[t]), min(t + reach + 1, stop[t])
    unit = 1 / max(indptr[high] - indptr[low], 1)
    before = (indptr[t] - indptr[t - 1]) * unit if t > low else 0.0
    after = (indptr[t + 2] - indptr[t + 1]) * unit if t + 1 < high else 0.0
    return low, high, before, (indptr[t + 1] - indptr[t]) * unit, after


@inline
def _weigh(
    ratios: np.ndarray, link: int, count: int, before: float, at: float, after: float
) -> None:
    """Multiply one neuron into a link. The last three are the shares, or 0 where it is silent."""
    sharp = max(1 / (count * at), 1.0) if at else 0.0
    loose = 0.5 * sharp
    if before:
        loose += 0.25 * max(1 / (count * before), 1.0)
    if after:
        loose += 0.25 * max(1 / (count * after), 1.0)
    for model in range(N_SHARP):
        p = RELIABILITIES[model]
        ratios[link, model] *= 1 - p + p * sharp
        ratios[link, N_SHARP + model] *= 1 - p + p * loose


@inline
def _best_stretch(ratios: np.ndarray, n_links: int, model: int) -> tuple[float, int, int]:
    """The evidence, start and stop of the best run of links, less its best two in a row.

    One synchronous event, even one that straddles the edge of a bin, then counts for nothing.
    """
    best, best_start, best_stop = 0.0, 0, 0
    total, start, previous, event = 1.0, 0, 1.0, 1.0
    peak = 1.0
    for link in range(n_links):
        ratio = 1 - LINK_CHANCE + LINK_CHANCE * min(ratios[link, model], 1e30)
        event = max(event, ratio * max(previous, 1.0))
        total, previous = min(total * ratio, _HUGE), ratio
        if total <= 1:
            total, start, previous, event, peak = 1.0, link + 1, 1.0, 1.0, 1.0
        elif total > peak:
            peak = total
            if total / event > best:
                best, best_start, best_stop = total / event, start, link + 1
    return (math.log(best) if best > 1 else 0.0), best_start, best_stop


@jit
def _score_runs(
    columns: Columns,
    runs: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    reach: int,
    gap: int,
    scores: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    """Score each run and narrow it, in place, to its best part."""
    (indptr, neurons, first, stop), (starts, stops, lags, models) = columns, runs
    # ``seen`` is 1 + a bin in which the neuron fires, filed under the bin's last two bits.
    counts, last_hit, seen, ratios = scratch
    clock = 0
    for run in range(len(starts)):
        col, lag = starts[run], lags[run]
        begin = max(col - MARGIN, first[col], first[col + lag] - lag)
        end = min(stops[run] + MARGIN, stop[col], stop[col + lag] - lag, begin + len(ratios))
        tail = head = indptr[max(begin + lag - reach, first[begin + lag])]
        marked = max(begin + lag - 1, 0)
        clock += gap
        for link in range(end - begin):
            t = begin + link + lag
            low, high, before, at, after = _window_shares(columns, t, reach)
            for spike in range(head, indptr[high]):
                counts[neurons[spike]] += 1
            for spike in range(tail, indptr[low]):
                counts[neurons[spike]] -= 1
            tail, head = indptr[low], indptr[high]
            while marked < min(t + 2, high):
                for spike in range(indptr[marked], indptr[marked + 1]):
                    seen[marked & 3, neurons[spike]] = marked + 1
                marked += 1
            clock += 1
            for model in range(N_MODELS):
                ratios[link, model] = 1.0
            for spike in range(indptr[begin + link], indptr[begin + link + 1]):
                k = neurons[spike]
                if counts[k]:
                    hit_before = before if seen[(t - 1) & 3, k] == t else 0.0
                    hit_at = at if seen[t & 3, k] == t + 1 else 0.0
                    hit_after = after if seen[(t + 1) & 3, k] == t + 2 else 0.0
                    if clock - last_hit[k] > gap:
                        _weigh(ratios, link, counts[k], hit_before, hit_at, hit_after)
                    elif hit_before + hit_at + hit_after:
                        last_hit[k] = clock
            # A burst counts once: a neuron that has matched is skipped while it goes on matching.
            sharp, loose = ratios[link, 1], ratios[link, N_SHARP + 1]
            if max(sharp, loose) > 1:
                for spike in range(indptr[begin + link], indptr[begin + link + 1]):
                    k = neurons[spike]
                    is_near = seen[(t - 1) & 3, k] == t or seen[(t + 1) & 3, k] == t + 2
                    if seen[t & 3, k] == t + 1 or (is_near and loose > sharp):
                        last_hit[k] = clock
        for spike in range(tail, head):
            counts[neurons[spike]] = 0
        scores[run] = 0.0
        for model in range(N_MODELS):
            evidence, start, finish = _best_stretch(ratios, end - begin, model)
            if evidence > scores[run]:
                scores[run] = evidence
                starts[run], stops[run], models[run] = begin + start, begin + finish, model


def diagonal_runs(clusters: Clusters, gap: int) -> tuple[np.ndarray, Runs]:
    """The clusters' pixels as runs, and the cluster of each, ascending.

    A run breaks at a gap of more than ``gap`` bins, and before its two stretches overlap.
    """
    owner = owners(clusters.indptr)
    lags = clusters.rows - clusters.cols
    order = np.argsort(owner * (lags.max(initial=0) + 1) + lags, kind="stable")
    lags, cols = lags[order], clusters.cols[order]
    is_first = np.ones(len(cols) + 1, bool)
    is_first[1:-1] = (np.diff(owner) != 0) | (np.diff(lags) != 0) | (np.diff(cols) > gap)
    heads = np.flatnonzero(is_first)
    since_head = cols - np.repeat(cols[heads[:-1]], np.diff(heads))
    is_first[1:-1] |= np.diff(since_head // np.minimum(lags, _LONGEST_RUN)) > 0
    heads = np.flatnonzero(is_first)
    firsts, lasts = heads[:-1], heads[1:] - 1
    return owner[firsts], Runs(cols[firsts], cols[lasts] + 1, lags[firsts], 0 * firsts)


def score_runs(raster: Raster, runs: Runs, reach: int, gap: int) -> tuple[np.ndarray, Runs]:
    """The score of each run, and the runs narrowed to their best parts, with their models."""
    columns = raster.indptr, raster.neurons, *raster.trial_bounds()

    def one_way(given: Runs) -> tuple[np.ndarray, Runs]:
        scores, narrowed = np.empty(len(given.lags)), Runs(*map(np.copy, given))

        def score(part: slice) -> None:
            tallies = np.zeros((6, raster.n_neurons), np.int64)
            scratch = *tallies[:2], tallies[2:], np.empty((_LONGEST_RUN + 2 * MARGIN, N_MODELS))
            _score_runs(columns, tuple(narrowed.take(part)), reach, gap, scores[part], scratch)

        thread_map(score, [slice(*span) for span in spans(len(scores), _RUNS_PER_PIECE)])
        return scores, narrowed

    scores, best = one_way(runs)
    # Either stretch can be the model of the other; chance seldom favours both readings.
    promising = np.flatnonzero(scores > 0.5)
    starts, stops, lags, models = runs.take(promising)
    scores[promising] += one_way(Runs(starts + lags, stops + lags, -lags, models))[0]
    return scores / 2, best


@dataclass(frozen=True, eq=False)
class SSEs:
    """Clusters, strongest first, each with the score and the best part of its best run."""

    raster: Raster
    clusters: Clusters
    scores: np.ndarray
    runs: Runs

    @classmethod
    def of(cls, raster: Raster, clusters: Clusters, reach: int, gap: int) -> "SSEs":
        """Those that score at all."""
        owner, runs = diagonal_runs(clusters, gap)
        scores, runs = score_runs(raster, runs, reach, gap)
        ranked = np.flatnonzero(scores)
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        best = ranked[np.sort(np.unique(owner[ranked], return_index=True)[1])]
        return cls(raster, clusters.take(owner[best]), scores[best], runs.take(best))

    def take(self, chosen: np.ndarray) -> "SSEs":
        parts = self.clusters.take(chosen), self.scores[chosen], self.runs.take(chosen)
        return SSEs(self.raster, *parts)

    def rescored(self, chosen: np.ndarray, raster: Raster, reach: int, gap: int) -> "SSEs":
        """With the chosen ones scoring no more than they do on this other raster."""
        scores = self.scores.copy()
        lower = score_runs(raster, self.runs.take(chosen), reach, gap)[0]
        scores[chosen] = np.minimum(scores[chosen], lower)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return replace(self, scores=scores).take(order)

    @cached_property
    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """An ``indptr``, and the neurons of each SSE's links."""
        rows, cols = self.clusters.rows, self.clusters.cols
        indptr, neurons = shared_neurons(self.raster, self.raster, rows, cols)
        return indptr[self.clusters.indptr], neurons
