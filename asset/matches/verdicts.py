"""Which paths count as occurrences: their tests, and the competition between templates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asset.core.ranges import offsets, owners
from asset.matches.overlaps import is_beaten, meets_any, overlapping_pairs
from asset.matches.plan import Plan
from asset.matches.stretch import Found
from asset.significance import shuffles


class Tests(NamedTuple):
    """One row for each event, or in a scan for each path."""

    pvalues: np.ndarray
    qvalues: np.ndarray
    log_odds: np.ndarray
    found: np.ndarray
    learnt: np.ndarray

    def take(self, chosen: np.ndarray) -> "Tests":
        return Tests(*(column[chosen] for column in self))


class Verdict(NamedTuple):
    """Of one template."""

    plan: Plan
    found: Found
    tests: Tests
    #: Of the template as a whole.
    pvalue: float


def _rows(plan: Plan, found: Found, n_shuffles: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The bounds, the gains, and the p-values of events or else the counts expected by chance."""
    if plan.events is None:
        expected = shuffles.expected_by_chance(found.strengths, found.shuffled, n_shuffles)
        expected[found.strengths <= 0] = np.inf
        return found.paths.ends(found.paths.times), found.gains, expected
    gains, excess, own = np.zeros((3, len(plan.events))) + np.array([[0], [0], [1]])
    gains[found.pieces], excess[found.pieces] = found.gains, found.strengths
    own[found.pieces], pvalues = found.own_pvalues, np.full(len(gains), np.nan)
    tested = excess[plan.tested], own[plan.tested]
    pvalues[plan.tested] = shuffles.event_pvalues(*tested, found.shuffled, n_shuffles)
    return plan.events, gains, pvalues


def _rivals(plans: Sequence[Plan]) -> np.ndarray:
    """Whether two templates share most members of the smaller, and so cannot run at once."""
    members = np.zeros((len(plans), plans[0].activity.spikes.n_neurons), np.float32)
    for row, plan in zip(members, plans, strict=True):
        row[plan.template.neurons] = 1
    sizes = members.sum(axis=1)
    are_rivals = 2 * members @ members.T > np.minimum.outer(sizes, sizes)
    return are_rivals & ~np.eye(len(plans), dtype=bool)


def _competition(
    plans: Sequence[Plan], numbers: np.ndarray, bounds: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Whether a rival explains each row better, and the log odds against the best rival.

    A rival without a path there counts as chance.
    """
    are_rivals, (own, others) = _rivals(plans), overlapping_pairs(bounds)
    compete = are_rivals[numbers[own], numbers[others]]
    own, others, best = own[compete], others[compete], np.zeros(len(gains))
    np.maximum.at(best, own, gains[others])
    odds = np.where(are_rivals.sum(axis=1)[numbers] > 0, gains - best, np.nan)
    return is_beaten(gains, own, others), odds


def judged(
    plans: Sequence[Plan],
    found: Sequence[Found],
    sources: Sequence[np.ndarray],
    n_shuffles: Sequence[int],
    alpha: float,
) -> list[Verdict]:
    """``sources`` has the start and stop of each occurrence that a template was learnt from.

    Such a row is no test, but is an occurrence if it would pass one.
    """
    rows = [_rows(*each) for each in zip(plans, found, n_shuffles, strict=True)]
    learnt = np.concatenate(
        [meets_any(row[0], own) for row, own in zip(rows, sources, strict=True)]
    )
    edges, is_scan = offsets([len(row[0]) for row in rows]), plans[0].events is None
    (bounds, gains, values), numbers = map(np.concatenate, zip(*rows, strict=True)), owners(edges)
    loses, odds = _competition(plans, numbers, bounds, gains)
    odds[np.isnan(values)] = np.nan

    def qvalues(values: np.ndarray, n_templates: int) -> np.ndarray:
        return shuffles.qvalues(values, n_templates if is_scan else (~np.isnan(values)).sum())

    standing = np.where(loses & ~np.isnan(values), np.inf, values)
    fresh = np.where(learnt, np.nan, standing)
    corrected = qvalues(fresh, len(plans))
    is_found = np.where(learnt, qvalues(standing, len(plans)), corrected) <= alpha
    tests, verdicts = Tests(np.where(learnt, np.nan, values), corrected, odds, is_found, learnt), []
    for k, plan in enumerate(plans):
        own = tests.take(np.arange(*edges[k : k + 2]))
        if is_scan:
            fastest = max(band.fastest for band in plan.ranges[-1])
            places = max(plan.activity.spikes.length * fastest / plan.template.length, 1)
            own = own._replace(pvalues=np.minimum(own.pvalues / places, 1))
        # Simes's p-value, the least rate of false discoveries at which there is any. Unlike a
        # product of p-values, it holds if one other order repeats in all events.
        least = np.fmin.reduce(qvalues(fresh[numbers == k], 1), initial=1.0)
        verdicts.append(Verdict(plan, found[k], own, min(float(least) * len(plans), 1.0)))
    return verdicts
