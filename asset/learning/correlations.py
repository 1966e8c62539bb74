"""Seeds from correlations over the whole recording, for windows too crowded to show a sequence.

The members of a frequent sequence fire together, whatever its order. Among the group that does so
most, the cross-correlograms then peak at the differences of the members' delays.
"""

import numpy as np

from asset.backends.templates import Templates
from asset.core.jit import jit
from asset.core.spectrum import spectrum
from asset.core.threads import check_stopped, spans
from asset.templates.grid import Grid
from asset.templates.template import member_numbers

GROUP, MEMBERS = 64, 24
#: The bins of a correlogram, in those of the grid. Wider seeds are left to a coarser grid.
_STEP, _MOST_WIDTH = 2, 24
#: Counts are set against their mean over so many half windows, which takes out slow drifts.
_STRETCH = 16
_COUNTS_AT_ONCE = 500_000
_AXES, _ITERATIONS, _SEEDS = 4, 12, 8


def are_of_use(grid: Grid, width: int) -> bool:
    """Whether the windows are crowded, and enough to estimate the correlation of every pair."""
    n_neurons, n_windows = grid.spikes.n_neurons, grid.n_recorded / width
    n_active = len(np.flatnonzero(grid.spikes.counts))
    per_window = len(grid.positions) / n_windows
    is_crowded = per_window >= max(GROUP, n_neurons / 2)
    return width <= _MOST_WIDTH and is_crowded and n_active > MEMBERS and n_neurons <= n_windows / 2


@jit
def _count(
    positions: np.ndarray, neurons: np.ndarray, step: int, first: int, counts: np.ndarray
) -> None:
    for spike in range(len(positions)):
        counts[int(positions[spike]) // step - first, neurons[spike]] += 1


def _count_correlations(grid: Grid, width: int) -> np.ndarray:
    """In windows that overlap by half."""
    n, half = grid.spikes.n_neurons, width // 2
    products, n_windows = np.zeros((n, n)), int(grid.positions[-1] / half / _STRETCH + 1) * _STRETCH
    for start, stop in spans(n_windows, (_COUNTS_AT_ONCE // (n * _STRETCH) + 1) * _STRETCH):
        check_stopped()
        own = slice(*grid.positions.searchsorted([half * start, half * (stop + 1)]))
        halves = np.zeros((stop + 1 - start, n), np.float32)
        _count(grid.positions[own], grid.spikes.neurons[own], half, start, halves)
        # The root keeps a burst from counting as many spikes.
        counts = np.sqrt(halves[1:] + halves[:-1]).reshape(-1, _STRETCH, n)
        counts = (counts - counts.mean(axis=1, keepdims=True)).reshape(-1, n)
        products += counts.T @ counts
    scales = np.sqrt(np.diag(products)) + 1e-9
    return products / np.outer(scales, scales)


def _without_population(correlations: np.ndarray) -> np.ndarray:
    """Less the diagonal, and the strong components that are spread over more than a group."""
    n = len(correlations)
    # The mean goes first, since a weak component would mix with a sequence's and take it along.
    rest = correlations - (correlations.sum() - np.trace(correlations)) / (n * n - n)
    components = spectrum(rest)
    (variances, axes, _), (middle, high) = components, components.quantiles([0.5, 0.9])
    is_strong = np.abs(variances - middle) > 2 * (high - middle)
    is_shared = is_strong & (np.square(axes**2).sum(axis=0) < 1 / GROUP)
    check_stopped()
    rest -= axes[:, is_shared] * (variances[is_shared] - middle) @ axes[:, is_shared].T
    scales = np.sqrt(np.abs(np.diag(rest))) + 1e-9
    rest /= np.outer(scales, scales)
    np.fill_diagonal(rest, 0)
    return rest


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """In each column, by how much the ``count`` largest exceed the rest, scaled to length 1."""
    excess = np.maximum(values - np.sort(values, axis=0)[-min(count + 1, len(values))], 0)
    return excess / (np.linalg.norm(excess, axis=0) + 1e-30)


def _group(correlations: np.ndarray) -> np.ndarray:
    """The neurons of the first sparse principal component, by the truncated power method."""
    correlations = _without_population(correlations)
    axes = spectrum(correlations).vectors[:, -_AXES:]
    images = np.hstack([axes, -axes])
    for _ in range(_ITERATIONS):
        check_stopped()
        loadings = _largest(images, 2 * MEMBERS)
        images = correlations @ loadings
    best = (loadings * images).sum(axis=0).argmax()
    return np.argsort(-images[:, best], kind="stable")[:GROUP]


@jit
def _count_pairs(
    positions: np.ndarray,
    neurons: np.ndarray,
    numbers: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    pairs: np.ndarray,
) -> None:
    """For each neuron (rows), the others before it, by falling lag. Each counts once in a bin."""
    (last_bins, fired), n, low, high = scratch, len(pairs), 0, 0
    for spike in range(len(positions)):
        k, t = numbers[neurons[spike]], int(positions[spike]) // _STEP
        if k == n or last_bins[k] == t:
            continue
        oldest = t * n + n - pairs.shape[1]
        while low < high and fired[low] < oldest:
            low += 1
        for earlier in range(np.uint64(low), np.uint64(high)):
            pairs[np.uint64(k), np.uint64(fired[earlier] - oldest)] += 1
        last_bins[k], fired[high], high = t, t * n + k, high + 1


def _correlograms(grid: Grid, group: np.ndarray, n_lags: int) -> np.ndarray:
    """For each lag, of either sign, how far each pair lies above its mean, in standard errors."""
    numbers, n = member_numbers(group, grid.spikes.n_neurons), len(group)
    counts = np.zeros((n, n_lags + 1, n), np.int64)
    scratch = np.full(n, -1), np.empty(grid.spikes.counts[group].sum(), np.int64)
    _count_pairs(grid.positions, grid.spikes.neurons, numbers, scratch, counts.reshape(n, -1))
    pairs = counts[:, ::-1].transpose(1, 0, 2)
    pairs = pairs + pairs.transpose(0, 2, 1)
    pairs[0] *= 2  # it stands for both signs
    # Jitter spreads a peak over three lags.
    pairs = pairs[:-1] + (pairs[1:] + pairs[np.abs(np.arange(n_lags) - 1)]) / 2
    means = pairs.mean(axis=0)
    scores = (pairs - means) / np.sqrt(means + 1) * (1 - np.eye(n))
    # Rhythms and bursts of the population give every pair one shape, though not equally much.
    shape = scores.sum(axis=(1, 2))
    shape /= np.linalg.norm(shape) + 1e-30
    return scores - np.multiply.outer(shape, np.tensordot(shape, scores, 1))


def _delays(correlograms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each neuron's delay and weight in the arrangements (columns) that fit best, best first.

    Each starts with another neuron at its beginning, and takes turns of the power method.
    """
    n_lags, n, _ = correlograms.shape
    places = np.arange(n_lags)
    table = correlograms[np.abs(places[:, None] - places)].transpose(0, 2, 1, 3)
    table, images = table.reshape(n_lags * n, -1).astype(np.float32), correlograms
    for _ in range(_ITERATIONS):
        delays, weights = images.argmax(axis=0), _largest(images.max(axis=0), MEMBERS)
        loadings = ((places[:, None, None] == delays) * weights).astype(np.float32)
        images = (table @ loadings.reshape(-1, n)).reshape(loadings.shape)
    order = np.argsort(-(loadings * images).sum(axis=(0, 1)), kind="stable")
    return delays[:, order], weights[:, order]


def seeds(grid: Grid, width: int) -> Templates:
    """A few templates of up to ``width`` bins, or a little more."""
    # Neurons whose spikes were all taken out or held out would be alike, and so form a group.
    active, n_lags = np.flatnonzero(grid.spikes.counts).astype(np.int32), width // _STEP + 3
    group = active[_group(_count_correlations(grid, width)[np.ix_(active, active)])]
    delays, weights = (each[:, :_SEEDS].T for each in _delays(_correlograms(grid, group, n_lags)))
    members = np.argsort(-weights, axis=1, kind="stable")[:, :MEMBERS]
    delays = _STEP * (np.take_along_axis(delays, members, axis=1) - n_lags // 2)
    return Templates(group[members], delays.astype(np.int32), np.full(_SEEDS, MEMBERS, np.int32))
