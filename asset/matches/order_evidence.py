"""How much of its score a peak owes to the order of the template's members."""

import numpy as np

from asset.backends import templates
from asset.backends.cpu.templates import shift
from asset.backends.templates import Evidence
from asset.core.jit import jit
from asset.core.threads import spans, thread_map
from asset.learning.turns import deviance

#: Peaks times their members: about ten milliseconds.
_MEMBERS_PER_PIECE = 1_000_000


@jit
def _permutation_moments(
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray],
    delays: np.ndarray,
    peaks: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: tuple[np.ndarray, ...],
    moments: np.ndarray,
) -> None:
    (indptr, members, values), (rows, bins, paces), size = evidence, peaks, delays.shape[1]
    (n_due, due, fired, columns), n_bins = scratch, len(indptr) - 1
    for peak in range(len(bins)):
        middle, row, pace = bins[peak], rows[peak], paces[peak]
        first, last = n_bins, -1
        for member in range(size):
            due[member] = t = middle + shift(delays[row, member], pace)
            first, last = t if t < first else first, t if t > last else last
            fired[member] = columns[member] = 0
        start, stop = first if first > 0 else 0, last + 1 if last < n_bins else n_bins
        for entry in range(np.uint64(indptr[start]), np.uint64(indptr[stop])):
            fired[members[entry]] = 1
        for place in range(last + 1 - first):
            n_due[place] = 0
        count = 0
        for member in range(size):
            n_due[np.uint64(due[member] - first)] += fired[member]
            count += fired[member]
        # The mean and variance of a sum over a random permutation, from the table of each fired
        # member's evidence at each fired member's delay. A bin is as many rows as are due in it.
        score = total = squares = row_squares = column_squares = np.int64(0)
        for t in range(start, stop):
            n_rows, row_sum = n_due[np.uint64(t - first)], np.int64(0)
            begin, end = np.uint64(indptr[t]), np.uint64(indptr[t + 1 if n_rows else t])
            for entry in range(begin, end):
                owner, value = members[entry], np.int64(values[entry])
                score += value * (due[owner] == t)
                row_sum, squares = row_sum + value, squares + n_rows * value * value
                columns[owner] += n_rows * value
            total, row_squares = total + n_rows * row_sum, row_squares + n_rows * row_sum * row_sum
        for member in range(size):
            column_squares += columns[member] * columns[member]
        mean = total / count
        spread = squares - (row_squares + column_squares) / count + mean * mean
        moments[0, peak], moments[1, peak] = score, mean
        moments[2, peak] = spread / (count - 1) if count > 1 else 0.0


def order_evidence(
    evidence: Evidence, delays: np.ndarray, peaks: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> np.ndarray:
    """How far each peak's score lies above that of the members that fired, in a random order.

    A peak is a row of ``delays``, a bin and a pace. The evidence is of the members alone.
    """
    reach = templates.shift(int(np.abs(delays).max()), int(np.abs(peaks[2]).max(initial=0))) + 2
    strengths, n_members = np.zeros(len(peaks[0])), delays.shape[1]

    def judge(piece: tuple[int, int]) -> None:
        own, moments = slice(*piece), np.empty((3, piece[1] - piece[0]))
        scratch = np.empty(2 * reach, np.int64), *np.empty((3, n_members), np.int64)
        _permutation_moments(evidence[:3], delays, tuple(a[own] for a in peaks), scratch, moments)
        varies = moments[2] > 1e-6
        strengths[own][varies] = deviance(*moments.compress(varies, axis=1))

    thread_map(judge, spans(len(strengths), _MEMBERS_PER_PIECE // n_members))
    return strengths
