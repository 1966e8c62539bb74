"""Whether the neurons' fields differ between two groups of occurrences.

Each neuron's excess is compared at the places where both groups together have a field, and the
occurrences are shuffled between the groups. Nothing that is chosen here knows the groups.
"""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from asset.backends.cpu.simd import aligned_zeros, if_greater, item, load, sqrt, store
from asset.core.jit import inline, jit
from asset.core.ranges import offsets, owners
from asset.core.threads import check_stopped, spans, thread_map
from asset.inference.alignment import Alignment
from asset.inference.excess import Excess, GaussianKernel, standard_excess
from asset.inference.trains import Coverage, Trains

_SHUFFLES = 4999
SMALLEST_PVALUE = 1 / (_SHUFFLES + 1)
#: A place is compared if both groups together have so many standard errors of excess there.
_LEAST_SCORE, _MOST_PLACES = 1.5, 48
#: Each group's variance leans on that of both as on so many occurrences.
_COMMON_VARIANCE = 4
#: A rate that changes by more than this factor excuses no more.
_MOST_SCALE = 3.0
#: A neuron's change of rate leans on that of all neurons as on so many spikes.
_COMMON_RATE = 10
_NEARLY_ALL = 0.9
_NEURONS_PER_TASK, _SHUFFLES_AT_ONCE = 16, 250
#: The places in one vector, and as many tables of subsets as stay in the cache.
_LANES, _BYTES_AT_ONCE = 16, 8


class Changes(NamedTuple):
    #: That nothing changed, and that each of the given neurons did not.
    pvalue: float
    pvalues: np.ndarray


class _Places(NamedTuple):
    """Where one neuron is compared, best first."""

    #: By occurrence and place.
    excess: np.ndarray
    is_crossed: np.ndarray
    #: Of the second group's rate to the first's, outside these places.
    rate_ratio: float


def _rate_ratios(counts: np.ndarray, exposures: np.ndarray, usual: float) -> np.ndarray:
    """Of the second column to the first."""
    leaning = exposures * [1, usual]
    rates = (counts + 2 * _COMMON_RATE * leaning / leaning.sum(axis=1)[:, None]) / exposures
    return rates[:, 1] / rates[:, 0]


def _places(
    coverage: Coverage, trains: Trains, is_second: np.ndarray, usual_ratio: float
) -> list[_Places]:
    kernels = GaussianKernel.all_of(coverage, 2)
    rooms, sizes = list(map(Excess.room_for, kernels)), [len(k.gaussians.cells) for k in kernels]

    def joined(arrays: Iterable[np.ndarray]) -> np.ndarray:
        """The places of all kernels, without their padding."""
        return np.hstack([each[..., :size] for each, size in zip(arrays, sizes, strict=True)])

    weights = joined(kernel.gaussians.weights for kernel in kernels)
    shares, is_seen = joined(kernel.shares for kernel in kernels), coverage.seconds > 0
    # Neither a field that is cut short nor the length of an occurrence may pass for a change.
    is_crossed = is_seen @ weights > _NEARLY_ALL * weights.sum(axis=0)
    factors = joined(kernel.scales > 0 for kernel in kernels) * is_crossed / (1 - shares).clip(0.3)
    counts, found = trains.counts(trains.owners, len(shares)), []
    is_far = np.empty((trains.n_neurons, coverage.line.size), bool)
    for neuron in range(trains.n_neurons):
        check_stopped()
        for kernel, room in zip(kernels, rooms, strict=True):
            standard_excess(trains, neuron, kernel, room)
        scores = joined(room.totals / room.spreads for room in rooms)
        chosen = np.argsort(-scores, kind="stable")[:_MOST_PLACES]
        chosen = chosen[scores[chosen] >= min(_LEAST_SCORE, scores.max())]
        own, excess = weights.take(chosen, 1), -counts[neuron, :, None] * shares.take(chosen, 1)
        _add_spikes(trains, neuron, own, excess)
        is_far[neuron] = own.max(axis=1) < 0.3
        found.append((excess * factors[:, chosen], is_crossed[:, chosen]))
    far = trains.counts(is_second[trains.owners], 2, is_far[owners(trains.indptr), trains.cells])
    exposures = (is_far @ coverage.exposures().T + 1e-12) @ np.column_stack([~is_second, is_second])
    ratios = _rate_ratios(far, exposures, usual_ratio)
    return [_Places(*each, ratio) for each, ratio in zip(found, ratios, strict=True)]


@jit
def _add_spikes(trains: Trains, neuron: int, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add the row of each spike's cell to that of its occurrence."""
    for spike in range(trains.indptr[neuron], trains.indptr[neuron + 1]):
        row, total = weights[trains.cells[spike]], sums[trains.owners[spike]]
        for place in range(len(row)):
            total[place] += row[place]


@jit
def _add_subsets(groups: np.ndarray, rows: np.ndarray, table: np.ndarray, sums: np.ndarray) -> None:
    """Add to each row of ``sums`` the rows that its bits in ``groups`` choose.

    Eight rows have only 256 subsets, so each byte takes one look at a table.
    """
    size = 3 * _LANES
    for first in range(0, groups.shape[1], len(table)):
        n_bytes = min(len(table), groups.shape[1] - first)
        for byte in range(n_bytes):
            subsets = table[byte]
            for bit in range(8):
                row = min(8 * (first + byte) + bit, len(rows) - 1)
                for at in range(0, size << bit, _LANES):
                    added = load(rows, row * size + at % size, _LANES)
                    store(subsets, (size << bit) + at, load(subsets, at, _LANES) + added)
        for group in range(len(groups)):
            for at in range(0, size, _LANES):
                total = load(sums, group * size + at, _LANES)
                for byte in range(n_bytes):
                    subset = 256 * byte + item(groups, group * groups.shape[1] + first + byte)
                    total = total + load(table, subset * size + at, _LANES)
                store(sums, group * size + at, total)


@inline
def _three_vectors(sums: np.ndarray, row: int) -> tuple[Any, Any, Any]:
    at = 3 * _LANES * row
    return (
        load(sums, at, _LANES),
        load(sums, at + _LANES, _LANES),
        load(sums, at + 2 * _LANES, _LANES),
    )


@inline
def _scatter(count: Any, total: Any, square: Any) -> Any:
    scatter = square - total * total / count
    return if_greater(scatter, 0, scatter, 0)


@inline
def _at_least_one(count: Any) -> Any:
    return if_greater(count, 1, count, 1)


@inline
def _mean_and_variance(count: Any, total: Any, square: Any, common: Any) -> tuple[Any, Any]:
    scatter = _scatter(count, total, square) + _COMMON_VARIANCE * common
    return total / count, scatter / (count - 1 + _COMMON_VARIANCE) / count


@jit
def _differences(
    whole: np.ndarray, second: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    """Welch's t of the second group against ``scales`` times the first, by grouping and place.

    ``whole`` and each row of ``second`` hold the counts, the sums and the sums of squares.
    """
    (count, total, square), scale = _three_vectors(whole, 0), load(scales, 0, _LANES)
    common = _scatter(_at_least_one(count), total, square) / _at_least_one(count - 1) + 1e-9
    for row in range(len(out)):
        own = _three_vectors(second, row)
        n_first, n_second = _at_least_one(count - own[0]), _at_least_one(own[0])
        early = _mean_and_variance(n_first, total - own[1], square - own[2], common)
        late = _mean_and_variance(n_second, own[1], own[2], common)
        t = (late[0] - scale * early[0]) / sqrt(scale * scale * early[1] + late[1])
        store(out, _LANES * row, if_greater(n_first, 1.5, if_greater(n_second, 1.5, t, 0), 0))


def _largest_squares(
    groups: np.ndarray, places: list[_Places], common_scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Of each neuron's t: in every grouping, and in the true one beyond what scalings remove."""
    excess = np.hstack([each.excess for each in places])
    is_crossed = np.hstack([each.is_crossed for each in places])
    rows = owners(offsets([each.excess.shape[1] for each in places]))
    scales = np.array([(1, common_scale, each.rate_ratio) for each in places])[rows]
    scales = np.sort(scales.clip(1 / _MOST_SCALE, _MOST_SCALE).astype(np.float32))
    columns = np.stack([is_crossed, excess, excess**2], axis=1, dtype=np.float32)
    table = aligned_zeros((_BYTES_AT_ONCE, 256, 3, _LANES), np.float32)
    second = aligned_zeros((len(groups), 3, _LANES), np.float32)
    t, extremes = (np.empty((size, _LANES), np.float32) for size in (len(groups), 2))
    null, observed = np.zeros((len(places), len(groups)), np.float32), np.zeros(len(places))
    for first in range(0, len(rows), _LANES):
        check_stopped()
        # The last vector is filled up with copies of the last place.
        own = np.arange(first, first + _LANES).clip(max=len(rows) - 1)
        block, second[:] = columns.take(own, 2), 0
        whole = block.sum(axis=0, dtype=float).astype(np.float32)
        _add_subsets(groups, block, table, second)
        _differences(whole, second, np.ones(_LANES, np.float32), t)
        for row, squares in zip(rows[own], np.square(t, t).T.copy(), strict=True):
            np.maximum(null[row], squares, out=null[row])
        _differences(whole, second, scales[own, -1], extremes[:1])
        _differences(whole, second, scales[own, 0], extremes[1:])
        np.maximum.at(observed, rows[own], np.clip(0, *extremes) ** 2)
    return null, np.minimum(observed, null[:, 0])


def _common_scale(places: list[_Places], is_second: np.ndarray) -> float:
    """The median over the neurons of the second group's excess over the first's, at their best."""
    first, second = (
        np.array(
            [excess[own, 0].sum() / max(passed[own, 0].sum(), 1) for excess, passed, _ in places]
        )
        for own in (~is_second, is_second)
    )
    # As angles, ratios stay in order where a field is gone.
    return float(np.tan(np.median(np.arctan2(second.clip(0), first.clip(0))))) if places else 1.0


def _shares_as_high(null: np.ndarray, values: Any) -> Any:
    """Of the groupings in ``null``, of which the true one is the first. Rounding breaks no tie."""
    return 1 - np.sort(null).searchsorted(values * (1 - 1e-4) - 1e-9) / len(null)


def _groupings(is_second: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """The true one and its shuffles, with a bit for each occurrence."""
    shuffled = (
        generator.permuted(np.tile(is_second, (stop - first, 1)), axis=1)
        for first, stop in spans(_SHUFFLES, _SHUFFLES_AT_ONCE)
    )
    return np.vstack([np.packbits(each, -1, "little") for each in chain([is_second], shuffled)])


def changes(
    alignment: Alignment, is_second: np.ndarray, neurons: np.ndarray, generator: np.random.Generator
) -> Changes:
    """A field that only grew or shrank with the neuron's rate, or with all fields, has not changed.

    So the true grouping counts only the difference that none of these scalings would remove.
    """
    groups = _groupings(is_second, generator)
    seconds = np.mean([each.seconds.sum(axis=1) for each in alignment.coverages], axis=0)
    rates = (np.bincount(is_second[alignment.owners], minlength=2) + 1) / (
        np.bincount(is_second, seconds, 2) + 1e-12
    )
    choose = partial(_places, is_second=is_second, usual_ratio=rates[1] / rates[0])
    places = alignment.by_neuron(choose, neurons)
    common = _common_scale(places, is_second)
    null, observed = np.zeros((len(neurons), len(groups)), np.float32), np.zeros(len(neurons))

    def test(span: tuple[int, int]) -> None:
        own = slice(*span)
        null[own], observed[own] = _largest_squares(groups, places[own], common)

    thread_map(test, spans(len(neurons), _NEURONS_PER_TASK))
    # Many small changes show in the sum, and a single one in the largest.
    pairs = [
        (null.sum(axis=0, dtype=float), observed.sum()),
        (null.max(axis=0, initial=0).astype(float), observed.max(initial=0)),
    ]
    best = np.minimum(*(_shares_as_high(each, each) for each, _ in pairs))
    own = min(_shares_as_high(*pair) for pair in pairs)
    pvalues = [_shares_as_high(*pair) for pair in zip(null, observed, strict=True)]
    return Changes(float(np.mean(best <= own)), np.array(pvalues, float))
