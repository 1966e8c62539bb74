"""Whether the neurons' fields differ between two groups of occurrences.

Each neuron's excess is compared at the places where both groups together have a field, and the
occurrences are shuffled between the groups. Nothing that is chosen here knows the groups.
"""

from typing import Any, NamedTuple

import numpy as np

from asset.inference.alignment import Alignment
from asset.inference.membership import standard_excess
from asset.inference.trains import AlignedTrain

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


class Changes(NamedTuple):
    #: That nothing changed, and that each of the given neurons did not.
    pvalue: float
    pvalues: np.ndarray


def _places(train: AlignedTrain) -> tuple[np.ndarray, ...]:
    """The excess by occurrence and place, best first; where it was passed; the cells far away."""
    kernels = train.coverage.kernels[:2]
    scores = np.concatenate(
        [
            values.sum(axis=0) / spreads
            for values, spreads in (standard_excess(train, k) for k in kernels)
        ]
    )
    chosen = np.argsort(-scores, kind="stable")[:_MOST_PLACES]
    chosen = chosen[scores[chosen] >= min(_LEAST_SCORE, scores.max())]
    # Neither a field that is cut short nor the length of an occurrence may pass for a change.
    columns = [
        (train.excess(k) * k.is_crossed / (1 - k.shares).clip(0.3), k.is_crossed, k.weights)
        for k in kernels
    ]
    excess, is_passed, weights = (np.hstack(each)[:, chosen] for each in zip(*columns, strict=True))
    return excess, is_passed, weights.max(axis=1) < 0.3


def _differences(
    groups: np.ndarray, excess: np.ndarray, is_passed: np.ndarray, scale: float = 1.0
) -> np.ndarray:
    """Welch's t of the second group against ``scale`` times the first, by grouping and place."""
    columns = np.hstack([is_passed, excess, excess**2]).astype(np.float32)
    whole, second = columns.sum(axis=0), groups @ columns
    count, total, square = np.split(whole, 3)
    common = (square - total**2 / count.clip(1)).clip(0) / (count - 1).clip(1) + np.float32(1e-9)
    means, variances, is_known = [], [], np.ones(1, bool)
    for sums, factor in (whole - second, scale), (second, 1):
        count, total, square = np.split(sums, 3, axis=1)
        is_known, count = is_known & (count > 1.5), count.clip(1)
        scatter = (square - total**2 / count).clip(0) + _COMMON_VARIANCE * common
        means.append(factor * total / count)
        variances.append(factor**2 * scatter / (count - 1 + _COMMON_VARIANCE) / count)
    return is_known * (means[1] - means[0]) / np.sqrt(variances[0] + variances[1])


def _rate_ratio(
    train: AlignedTrain, is_far: np.ndarray, is_second: np.ndarray, usual: float
) -> float:
    """Of the second group to the first, outside the neuron's fields."""
    counts = train.sums(is_far[train.coverage.line.nearest(train.positions)])
    exposures = train.coverage.exposures @ is_far + 1e-12
    count, exposure = (np.bincount(is_second, each, 2) for each in (counts, exposures))
    leaning = exposure * [1, usual]
    rates = (count + 2 * _COMMON_RATE * leaning / leaning.sum()) / exposure
    return float(rates[1] / rates[0])


def _common_scale(places: list[tuple[np.ndarray, ...]], is_second: np.ndarray) -> float:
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


def changes(
    alignment: Alignment, is_second: np.ndarray, neurons: np.ndarray, generator: np.random.Generator
) -> Changes:
    """A field that only grew or shrank with the neuron's rate, or with all fields, has not changed.

    So the true grouping counts only the difference that none of these scalings would remove.
    """
    shuffled = generator.permuted(np.tile(is_second, (_SHUFFLES, 1)), axis=1)
    groups = np.vstack([is_second, shuffled]).astype(np.float32)
    seconds = np.mean([each.seconds.sum(axis=1) for each in alignment.coverages], axis=0)
    rates = (np.bincount(is_second[alignment.owners], minlength=2) + 1) / (
        np.bincount(is_second, seconds, 2) + 1e-12
    )
    trains = [alignment.train(neuron) for neuron in neurons]
    places = [_places(train) for train in trains]
    common = _common_scale(places, is_second)
    null, observed = np.zeros((len(neurons), len(groups))), np.zeros(len(neurons))
    for row, (train, (excess, is_passed, is_far)) in enumerate(zip(trains, places, strict=True)):
        null[row] = (_differences(groups, excess, is_passed) ** 2).max(axis=1)
        own_scale = _rate_ratio(train, is_far, is_second, rates[1] / rates[0])
        scales = np.clip([1, common, own_scale], 1 / _MOST_SCALE, _MOST_SCALE)
        most, least = (
            _differences(groups[:1], excess, is_passed, each)
            for each in (scales.min(), scales.max())
        )
        observed[row] = min((np.clip(0, least, most) ** 2).max(), null[row, 0])
    # Many small changes show in the sum, and a single one in the largest.
    pairs = [
        (join(null, axis=0, initial=0), join(observed, initial=0)) for join in (np.sum, np.max)
    ]
    best = np.minimum(*(_shares_as_high(each, each) for each, _ in pairs))
    own = min(_shares_as_high(*pair) for pair in pairs)
    pvalues = [_shares_as_high(*pair) for pair in zip(null, observed, strict=True)]
    return Changes(float(np.mean(best <= own)), np.array(pvalues, float))
