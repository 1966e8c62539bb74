"""The p-values of matches from those in shuffles, and the false discovery rate."""

import numpy as np

from asset.significance.decoys import tail_pvalues

#: An event's strength counts from that which this share of its shuffles exceed.
UPPER_SHARE = 0.1
#: Only the report's account of the method reads this.
MARGIN = 2
#: A scan needs no more shuffles if so many matches beat them all, or if no q-value is below this.
_CLEAR_MATCHES, _HOPELESS = 10, 0.5


def excesses(strengths: np.ndarray) -> np.ndarray:
    """Of events (columns) and their shuffles (the rows after the first), which are treated alike.

    In a large event chance reaches more than in a small one. What is left can be pooled.
    """
    level = np.sort(strengths, axis=0)[-1 - round(UPPER_SHARE * len(strengths))]
    return strengths - level


def own_pvalues(strengths: np.ndarray) -> np.ndarray:
    """Of each such event, among its own shuffles."""
    return (strengths >= strengths[0]).mean(axis=0)


def expected_by_chance(strengths: np.ndarray, shuffled: np.ndarray, count: int) -> np.ndarray:
    """How many matches of one of ``count`` shuffles are as strong.

    They are counted, and beyond the best they follow from the tail.
    """
    counts = len(shuffled) - np.sort(shuffled).searchsorted(strengths)
    counted = (counts + 1) / count
    beyond = np.minimum(tail_pvalues(strengths, shuffled, count), counted)
    return np.where(counts > 0, counted, beyond)


def is_in_doubt(strengths: np.ndarray, shuffled: np.ndarray, count: int) -> bool:
    """Whether more than these shuffles of a scan could change the verdict on its template."""
    if np.count_nonzero(strengths > shuffled.max(initial=0)) >= _CLEAR_MATCHES:
        return False
    return bool((qvalues(expected_by_chance(strengths, shuffled, count), 1) < _HOPELESS).any())


def event_pvalues(
    excess: np.ndarray, own: np.ndarray, shuffled: np.ndarray, n_shuffles: int
) -> np.ndarray:
    """``shuffled`` has the positive excesses of all these events' shuffles.

    Together they resolve the small p-values that a correction for many events needs.
    """
    pooled = expected_by_chance(excess, shuffled, max(n_shuffles * len(excess), 1))
    return np.where(excess > 0, pooled, own).clip(max=1)


def qvalues(pvalues: np.ndarray, n_tests: float) -> np.ndarray:
    """Benjamini and Hochberg's adjusted p-values, of ``n_tests``. NaN is no test, and stays."""
    order = np.argsort(pvalues, kind="stable")[: np.count_nonzero(~np.isnan(pvalues))]
    ratios = pvalues[order] * n_tests / np.arange(1, len(order) + 1)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[order] = np.minimum.accumulate(ratios[::-1])[::-1].clip(0, 1)
    return adjusted
