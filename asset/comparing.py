"""What changed in a motif between two sessions or conditions."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from asset.core.blas import one_blas_thread
from asset.core.checks import level, random_seed
from asset.core.floats import default_float_errors
from asset.inference.alignment import Alignment
from asset.inference.contrasts import Contrast
from asset.inference.members import Members
from asset.inference.orders import Warp, fit_warp, similarity
from asset.inference.pooling import Pool, is_elastic
from asset.results import Result
from asset.results.comparisons import Comparison, Likeness, Pair
from asset.results.result import check_result
from asset.results.sides import Side, shared_neurons, two_groups, whole


@default_float_errors
@one_blas_thread()
def compare(
    first: Result,
    second: Result | None = None,
    *,
    epochs: Any = None,
    labels: Any = None,
    ids: Mapping[Any, Any] | None = None,
    alpha: float = 0.05,
    rng: Any = None,
) -> Comparison:
    """Pair the motifs of two results or groups, and test what changed in each pair.

    :doc:`comparing` has the method and the tables.

    Parameters
    ----------
    first, second : Result
        Of :func:`detect` or :func:`match`. Without ``second``, two groups of the first's
        occurrences are compared.
    epochs, labels : optional
        Those two groups, as for :meth:`Result.count`, in the order in which they first appear.
        Trials with the label None are left out.
    ids : mapping, optional
        From ids of the first result to those of the same cells in the second. By default equal ids
        are one cell. A cell that only one of them has is unknown in the other, not silent.
    alpha : float
        The level at which motifs are paired, over all that could be, and the false discovery rate
        among the neurons that each pair names.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same shuffles.

    Returns
    -------
    Comparison
    """
    alpha, seed = level(alpha), random_seed(np.random.default_rng() if rng is None else rng) or 0
    sides = _sides(first, second, epochs, labels, ids)
    shared = shared_neurons(sides[0].result, sides[1].result, ids)
    generator = np.random.default_rng(seed)
    measured: tuple[list[_Measured], list[_Measured]] = [], []
    for motif in range(max(len(side.result.motifs) for side in sides)):
        for side, neurons, own in zip(sides, shared, measured, strict=True):
            if motif < len(side.result.motifs) and (members := side.members(motif)) is not None:
                own.append(_Measured(side, motif, neurons, members, members.qvalues <= alpha))
    candidates = [(a, b, _likeness(a, b, generator)) for a in measured[0] for b in measured[1]]
    pool = Pool(sides[0].result._statistics.activity, sides[1].result._statistics.activity, shared)
    pairs = [_pair(*each, pool, alpha, generator) for each in _partners(candidates, alpha)]
    unpaired = tuple(
        {
            motif: side.count(motif)
            for motif in range(len(side.result.motifs))
            if all(pair.likeness.motifs[k] != motif for pair in pairs)
        }
        for k, side in enumerate(sides)
    )
    names = sides[0].name, sides[1].name
    return Comparison(names, unpaired, alpha, seed, pairs, [each for _, _, each in candidates])


def _sides(first: Any, second: Any, epochs: Any, labels: Any, ids: Any) -> tuple[Side, Side]:
    for result in [first] if second is None else [first, second]:
        check_result(result)
        result._check_tested()
    if (second is None) == (epochs is None and labels is None):
        raise ValueError("give either a second result, or epochs or labels that split the first")
    if second is not None:
        return whole("first", first), whole("second", second)
    if ids is not None:
        raise ValueError("ids joins the cells of two results, but there is only one")
    return two_groups(first, epochs, labels)


class _Measured(NamedTuple):
    """A motif as one side shows it."""

    side: Side
    motif: int
    #: The side's indices of the neurons that both recorded.
    shared: np.ndarray
    members: Members
    is_member: np.ndarray

    @property
    def period(self) -> float:
        return float(self.side.result.motif_table.periods[self.motif])

    def ids(self, neurons: np.ndarray) -> list[Hashable]:
        return [self.side.result.spikes.ids[neuron] for neuron in neurons]

    def is_same(self, other: "_Measured") -> bool:
        return self.side.result is other.side.result and self.motif == other.motif


_Candidate = tuple[_Measured, _Measured, Likeness]


def _common_delays(first: _Measured, second: _Measured) -> tuple[np.ndarray, np.ndarray]:
    """As measured, for the listed delays of a match are those of its template."""
    is_common = first.is_member[first.shared] & second.is_member[second.shared]
    early, late = (each.members.delays[each.shared[is_common]] for each in (first, second))
    return early, late


def _likeness(first: _Measured, second: _Measured, generator: np.random.Generator) -> Likeness:
    delays = _common_delays(first, second)
    order = similarity(*delays, bool(first.period and second.period), generator)
    counts = first.side.count(first.motif), second.side.count(second.motif)
    return Likeness((first.motif, second.motif), counts, len(delays[0]), order)


def _partners(candidates: list[_Candidate], alpha: float) -> list[_Candidate]:
    """The surest first, each motif once. A motif needs no test to be paired with itself."""
    pvalues = np.array([likeness.similarity.pvalue for _, _, likeness in candidates])
    n_tests, chosen = np.count_nonzero(~np.isnan(pvalues)), list[_Candidate]()
    for k in np.argsort(pvalues, kind="stable"):
        first, second, _ = candidates[k]
        is_free = all(first is not a and second is not b for a, b, _ in chosen)
        if is_free and (pvalues[k] * n_tests <= alpha or first.is_same(second)):
            chosen.append(candidates[k])
    return sorted(chosen, key=lambda each: each[0].motif)


def _pair(
    first: _Measured,
    second: _Measured,
    likeness: Likeness,
    pool: Pool,
    alpha: float,
    generator: np.random.Generator,
) -> Pair:
    early, late = (each.side.outline(each.motif) for each in (first, second))
    periods = (first.period, second.period) if first.period and second.period else (0.0, 0.0)
    warp, sign = Warp(), np.sign(likeness.similarity.correlation)
    may_bend = not periods[0] and (is_elastic(early) or is_elastic(late))
    if not first.is_same(second):
        delays, width = _common_delays(first, second), early.width
        warp = fit_warp(*delays, width, sign, periods)
        warp = warp.bent(*delays, width) if may_bend else warp
    outline, is_second = pool.outline(early, late, warp, periods[0])
    alignment = Alignment.of(pool.activity, outline)
    contrast = (
        None if alignment is None else Contrast.of(alignment, is_second, may_bend, alpha, generator)
    )
    neurons = np.empty(0, np.int64) if contrast is None else contrast.neurons
    ids = list(zip(*(each.ids(each.shared[neurons]) for each in (first, second)), strict=True))
    mine, theirs = (
        each.ids(np.setdiff1d(np.flatnonzero(each.is_member), each.shared))
        for each in (first, second)
    )
    return Pair(likeness, contrast, ids, [(k, None) for k in mine] + [(None, k) for k in theirs])
