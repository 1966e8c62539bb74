"""From one significant seed to a motif's neurons, delays and occurrences.

Nothing here touches a p-value, so the template may be fitted to the data as well as it can be.
"""

import math
from dataclasses import dataclass

import numpy as np

from asset.stats.activity import Activity
from asset.stats.evidence import N_SHARP
from asset.stats.tables import MotifTable, offsets
from asset.stats.templates import LEAST_COST, matches, seed_template

#: Occurrences are told from chance by rates over this many time scales, not one.
_WIDER = 6
_ROUNDS = 8
#: An occurrence has at least this share of the spikes of the fullest one.
_LEAST_HITS = 0.4
#: An occurrence with less than this share of the usual spikes may belong to another motif.
_LEAST_SHARE = 0.7
#: So may those beyond a step of this size in the ranking.
_LARGEST_STEP = 0.12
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


def _surprise(count: np.ndarray, total: np.ndarray | int, chance: np.ndarray) -> np.ndarray:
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


def _occurrences(activity: Activity, template: np.ndarray, reach: int, spare: int) -> np.ndarray:
    """The matches that beat chance and resemble the best ones, of which ``spare`` set no norm."""
    onsets, evidence = matches(activity, template, _WIDER * reach)
    ranks = np.arange(1, len(onsets) + 1)
    # A chance match does most harm among few occurrences, so there it must clear a margin too.
    costs = np.log(activity.raster.n_bins / ranks) + LEAST_COST * np.minimum(3 / ranks, 1)
    gains = np.cumsum(np.sort(evidence)[::-1] - costs)
    if len(gains) == 0:
        return onsets
    onsets = onsets[np.argsort(-evidence, kind="stable")[: gains.argmax() + 1]]
    counts = _hits(activity, template, onsets).sum(axis=1)
    onsets, counts = (values[counts >= _LEAST_HITS * counts.max()] for values in (onsets, counts))
    order = np.argsort(-counts, kind="stable")
    rest = counts[order[spare:]]
    usual = np.cumsum(rest)[:-1] / np.arange(1, len(rest))
    unlike = _surprise(rest[1:], len(template), (usual + 0.5) / (len(template) + 1)) < -5
    unlike &= (rest[1:] < _LEAST_SHARE * usual) | (-np.diff(rest) > _LARGEST_STEP * usual)
    return np.sort(onsets[order[: spare + 1 + unlike.argmax()]] if unlike.any() else onsets)


def _refit(activity: Activity, template: np.ndarray, onsets: np.ndarray, reach: int) -> np.ndarray:
    """The neurons that fire at one delay in these occurrences more than their rates explain."""
    n_neurons, span = activity.raster.n_neurons, template[-1, 1] + 1
    flank = _WIDER * reach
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

    sharp = _surprise(counts, recorded, chance)[:, 1:-1]
    chances = with_neighbors(chance * recorded) / np.maximum(with_neighbors(recorded), 1)
    loose = _surprise(with_neighbors(counts), with_neighbors(recorded), chances)
    within = slice(flank - 1 - reach, flank - 1 + span + reach)
    sharp, loose = sharp[:, within], loose[:, within]
    peaks = (sharp + loose).argmax(axis=1)
    strength = np.maximum(sharp, loose)[np.arange(n_neurons), peaks]
    excess = with_neighbors(counts - chance * recorded)[:, within][np.arange(n_neurons), peaks]
    part = excess / max(np.median(excess[is_member]), 1.0)
    # Few occurrences single out no neuron; many single out even those that seldom take part.
    stands_out = strength > math.log(sharp.size) + 2
    members = np.flatnonzero(np.where(stands_out, part > _LEAST_PART, is_member & (part > 0.6)))
    members = members[np.argsort(peaks[members], kind="stable")]
    return np.stack([members, peaks[members] - reach], axis=1)


def _is_rival(
    activity: Activity, template: np.ndarray, pair: np.ndarray, found: np.ndarray, reach: int
) -> bool:
    """Whether the best two further matches have much more in common than they have with a pair."""
    span = template[-1, 1] + 1
    others = found[np.abs(found[:, None] - pair).min(axis=1) >= span]
    if len(others) < 2:
        return False
    best = others[np.argsort(-_hits(activity, template, others).sum(axis=1), kind="stable")[:2]]

    def shared(first: int, second: int) -> int:
        run = np.array([first, first + span, second - first, N_SHARP])
        return len(seed_template(activity, run, reach)[0])

    across = max(shared(pair[0], best[0]), shared(pair[0], best[1]))
    return shared(*best) > 1.3 * across + 4


def describe(activity: Activity, seed: np.ndarray, reach: int) -> Pattern:
    """Grow a seed by turns: find the template's occurrences, then fit the template to them."""
    template, onsets = seed_template(activity, seed, reach)
    found = _occurrences(activity, template, reach, spare=2)
    if _is_rival(activity, template, onsets, found, reach):
        found = onsets
    for _ in range(_ROUNDS):
        if len(found) <= 2:
            break
        onsets = found
        fitted = _refit(activity, template, onsets, reach)
        if len(fitted) < max(3, len(template) // 3) or np.array_equal(fitted, template):
            break
        fitted[:, 1] -= fitted[0, 1]
        found = _occurrences(activity, fitted, reach, spare=0)
        if len(found) > 2:
            template, onsets = fitted, found
    order = np.lexsort(template.T)
    return Pattern(template[order], onsets, _hits(activity, template[order], onsets).mean(axis=0))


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
