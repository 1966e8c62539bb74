"""From one seed to a motif's neurons, delays and occurrences."""

import math
from dataclasses import dataclass

import numpy as np

from asset.stats.activity import Activity
from asset.stats.evidence import N_SHARP
from asset.stats.tables import MotifTable, offsets
from asset.stats.templates import LEAST_COST, matches, pooled, seed_template

#: Occurrences are told from chance by rates over this many time scales, not one.
WIDER = 6
_ROUNDS, _FITTING_ROUNDS, _SEVERAL = 8, 3, 5
#: The two halves of a recording take turns, this many bins at a time.
_HALF_BINS = 331
#: An occurrence has at least this share of the spikes of the median one.
_LEAST_HITS = 0.45
#: An occurrence with less than this share of the usual spikes may belong to another motif.
_LEAST_SHARE = 0.7
#: So may those beyond a step of this size in the ranking.
_LARGEST_STEP = 0.1
#: A member fires at least this share as reliably as the usual one.
_LEAST_PART = 0.35


@dataclass(frozen=True, eq=False)
class Pattern:
    """A motif in bins and neuron indices."""

    #: Rows of ``(neuron, delay)``, in firing order.
    template: np.ndarray
    onsets: np.ndarray
    participation: np.ndarray

    @property
    def span(self) -> int:
        return int(self.template[-1, 1]) + 1


def binomial_surprise(count: np.ndarray, total: np.ndarray | int, chance: np.ndarray) -> np.ndarray:
    """The log likelihood ratio of ``count`` of ``total`` against ``chance``; negative if fewer."""
    chance = np.clip(chance, 1e-9, 1 - 1e-9)
    share = np.clip(count / np.maximum(total, 1), 1e-12, 1 - 1e-12)
    divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
    return np.sign(share - chance) * total * divergence


def _nearby(
    activity: Activity, onsets: np.ndarray, before: int, after: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each spike near an onset and in its trial: its occurrence, index, neuron and delay."""
    indptr, neurons, first, stop = activity.columns
    low, high = np.maximum(onsets - before, first[onsets]), np.minimum(onsets + after, stop[onsets])
    occurrence, spikes = activity.around(low, high)
    bins = np.searchsorted(indptr, spikes, side="right") - 1
    return occurrence, spikes, neurons[spikes], bins - onsets[occurrence]


def _hits(activity: Activity, template: np.ndarray, onsets: np.ndarray) -> np.ndarray:
    """Whether each member (columns) fires within a bin of its delay in each occurrence (rows)."""
    entries = np.full(activity.raster.n_neurons, -1)
    entries[template[:, 0]] = np.arange(len(template))
    occurrence, _, neurons, delays = _nearby(activity, onsets, 1, template[-1, 1] + 2)
    entry = entries[neurons]
    is_hit = (entry >= 0) & (np.abs(delays - template[entry, 1]) <= 1)
    hits = np.zeros((len(onsets), len(template)), bool)
    hits[occurrence[is_hit], entry[is_hit]] = True
    return hits


def _ranked_matches(
    activity: Activity, template: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The matches, best first, and whether each beats chance."""
    onsets, evidence = matches(activity, template, WIDER * reach, strict=False)
    order, ranks = np.argsort(-evidence, kind="stable"), np.arange(1, len(onsets) + 1)
    # A chance match does most harm among few occurrences, so there it must clear a margin too.
    costs = np.log(activity.raster.n_bins / ranks) + LEAST_COST * np.minimum(3 / ranks, 1)
    gains = np.concatenate([[0], np.cumsum(evidence[order] - costs)])
    return onsets[order], ranks <= gains.argmax()


def _occurrences(
    activity: Activity, template: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The matches that beat chance and resemble the best ones, and those to fit a template to."""
    ranked, is_good = _ranked_matches(activity, template, reach)
    onsets = ranked[is_good]
    if len(onsets) <= 2:
        return np.sort(onsets), onsets
    counts = _hits(activity, template, onsets).sum(axis=1)
    order = np.argsort(-counts, kind="stable")
    order = order[counts[order] >= _LEAST_HITS * np.median(counts)]
    rest = counts[order[2:]]  # the template was read off the best two, so they set no norm
    usual = np.cumsum(rest)[:-1] / np.arange(1, len(rest))
    lack = -binomial_surprise(rest[1:], len(template), (usual + 0.5) / (len(template) + 1))
    unlike = (lack > 5) & (rest[1:] < _LEAST_SHARE * usual)
    # Another motif has at least two occurrences, so a step before the last one shows none.
    unlike[:-1] |= ((lack > 3) & (-np.diff(rest) > _LARGEST_STEP * usual))[:-1]
    found = np.sort(onsets[order[: 3 + unlike.argmax()] if unlike.any() else order])
    return found, found if len(found) < len(onsets) else _for_fitting(ranked, len(found))


def _for_fitting(ranked: np.ndarray, n_good: int) -> np.ndarray:
    """Where several matches beat chance, many of the next best are real as well."""
    return ranked[: 2 * n_good if n_good >= _SEVERAL else n_good]


def _refit(activity: Activity, template: np.ndarray, onsets: np.ndarray, reach: int) -> np.ndarray:
    """The neurons that fire at one delay in these occurrences more than their rates explain."""
    if len(onsets) <= 2:
        return template
    n_neurons, span = activity.raster.n_neurons, template[-1, 1] + 1
    flank = WIDER * reach
    _, _, neurons, delays = _nearby(activity, onsets, flank, span + flank)
    width = span + 2 * flank
    counts = np.bincount(neurons * width + delays + flank, minlength=n_neurons * width)
    counts = counts.reshape(n_neurons, width)
    first, stop = (bound[onsets] - onsets + flank for bound in activity.columns[2:])
    recorded = np.cumsum(np.bincount(np.maximum(first, 0), minlength=width))
    recorded -= np.cumsum(np.bincount(np.minimum(stop, width), minlength=width + 1))[:width]
    rates = (counts.sum(axis=1, keepdims=True) + 0.5) / recorded.sum()
    is_member = np.zeros(n_neurons, bool)
    is_member[template[:, 0]] = True
    # Neurons outside the motif show how much the whole population rises at each delay.
    others = counts[~is_member].sum(axis=0) / np.maximum(rates[~is_member].sum() * recorded, 1e-9)
    chance = rates * np.maximum(others, 1)

    def with_neighbors(values: np.ndarray) -> np.ndarray:
        return values[..., :-2] + values[..., 1:-1] + values[..., 2:]

    sharp = binomial_surprise(counts, recorded, chance)[:, 1:-1]
    chances = with_neighbors(chance * recorded) / np.maximum(with_neighbors(recorded), 1)
    loose = binomial_surprise(with_neighbors(counts), with_neighbors(recorded), chances)
    within = slice(flank - 1 - reach, flank - 1 + span + reach)
    sharp, loose = sharp[:, within], loose[:, within]
    peaks = (sharp + loose).argmax(axis=1)
    strength = np.maximum(sharp, loose)[np.arange(n_neurons), peaks]
    excess = with_neighbors(counts - chance * recorded)[:, within][np.arange(n_neurons), peaks]
    part = excess / max(np.median(excess[is_member]), 1.0)
    # Few occurrences single out no neuron; many single out even those that seldom take part.
    stands_out = strength > math.log(sharp.size) + (0 if len(onsets) >= _SEVERAL else 2)
    members = np.flatnonzero(np.where(stands_out, part > _LEAST_PART, is_member & (part > 0.6)))
    if len(members) < max(3, len(template) // 3):
        return template
    members = members[np.argsort(peaks[members], kind="stable")]
    return np.stack([members, peaks[members] - peaks[members[0]]], axis=1)


def _is_rival(
    activity: Activity, template: np.ndarray, pair: np.ndarray, found: np.ndarray
) -> bool:
    """Whether the best two further matches share much more with each other than with the pair."""
    span = template[-1, 1] + 1
    others = found[np.abs(found[:, None] - pair).min(axis=1) >= span]
    if len(others) < 2:
        return False
    best = others[np.argsort(-_hits(activity, template, others).sum(axis=1), kind="stable")[:2]]

    def shared(first: int, second: int) -> float:
        runs = np.array([[first, first + span, second - first, model] for model in (0, N_SHARP)])
        return sum(len(seed_template(activity, run)[0]) for run in runs) / 2

    return shared(*best) > 1.3 * (shared(pair[0], best[0]) + shared(pair[0], best[1])) / 2 + 4


def describe(activity: Activity, seed: np.ndarray, reach: int) -> Pattern:
    """Grow a seed by turns: find the template's occurrences, then fit the template to them."""
    template, onsets = seed_template(activity, seed)
    found, basis = _occurrences(activity, template, reach)
    if len(found) > 2 and not _is_rival(activity, template, onsets, found):
        onsets = found
        for _ in range(_ROUNDS):
            fitted = _refit(activity, template, basis, reach)
            if np.array_equal(fitted, template):
                break
            found, basis = _occurrences(activity, fitted, reach)
            if len(found) <= 2:
                break
            template, onsets = fitted, found
    template = template[np.lexsort(template.T)]
    return Pattern(template, onsets, _hits(activity, template, onsets).mean(axis=0))


def cross_fitted_gain(activity: Activity, seed: np.ndarray, reach: int) -> float:
    """What other occurrences add to a seed when each half of them teaches a template to the other.

    Two unreliable repeats share few of a motif's neurons, and the others hold the rest.
    """
    first_guess, pair = seed_template(activity, seed)
    first_matches = _ranked_matches(activity, first_guess, reach)
    if first_matches[1].sum() < _SEVERAL:
        return 0.0
    evidence = []
    for half in (0, 1):
        template, (ranked, is_good) = first_guess, first_matches
        for turn in range(_FITTING_ROUNDS):
            if turn:
                ranked, is_good = _ranked_matches(activity, template, reach)
            basis = _for_fitting(ranked, is_good.sum())
            template = _refit(activity, template, basis[basis // _HALF_BINS % 2 == half], reach)
        onsets, found = matches(activity, template, reach, strict=True)
        is_new = np.abs(onsets[:, None] - pair).min(axis=1) > template[-1, 1] + reach
        evidence.append(found[is_new & (onsets // _HALF_BINS % 2 != half)])
    return pooled(np.concatenate(evidence), activity.raster.n_bins)


def spikes_of(activity: Activity, pattern: Pattern, reach: int) -> np.ndarray:
    """The indices of the spikes that the members fire in and around the occurrences."""
    _, spikes, neurons, _ = _nearby(activity, pattern.onsets, reach, pattern.span + reach)
    return spikes[np.isin(neurons, pattern.template[:, 0])]


def tabulate(patterns: list[Pattern], scores: np.ndarray, pvalues: np.ndarray) -> MotifTable:
    """The patterns as flat arrays."""
    if not patterns:
        return MotifTable()
    neurons, delays = np.concatenate([pattern.template for pattern in patterns]).T.copy()
    return MotifTable(
        scores,
        pvalues,
        offsets([len(pattern.template) for pattern in patterns]),
        neurons,
        delays,
        np.concatenate([pattern.participation for pattern in patterns]),
        offsets([len(pattern.onsets) for pattern in patterns]),
        np.concatenate([pattern.onsets for pattern in patterns]),
    )
