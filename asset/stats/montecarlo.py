"""The probability matrix by counting over surrogates."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from asset.core.threads import spans
from asset.stats.matrices import count_smaller

# Bounds the memory of a batch, and the time that Ctrl-C may have to wait for it.
_SPIKES_PER_BATCH = 2**21
_SURROGATES_PER_BATCH = 1024


class SurrogateSource(Protocol):
    """Draws the bins of a fixed list of spikes, one row for each seed."""

    @property
    def neurons(self) -> np.ndarray: ...

    def draw(self, seeds: np.ndarray) -> np.ndarray: ...


def surrogate_batches(
    x: SurrogateSource, y: SurrogateSource | None, n_surrogates: int, rng: np.random.Generator
) -> Iterator[Any]:
    """The batches that ``count_smaller`` takes. Their size changes no surrogate."""
    from tqdm import tqdm

    n_spikes = 1 + len(x.neurons) + (0 if y is None else len(y.neurons))
    size = min(_SPIKES_PER_BATCH // n_spikes, _SURROGATES_PER_BATCH)
    with tqdm(total=n_surrogates, unit="surrogate", delay=2, leave=False, disable=None) as bar:
        for start, stop in spans(n_surrogates, size):
            seeds_x, seeds_y = rng.integers(2**64, size=(stop - start, 2), dtype=np.uint64).T
            yield (x.neurons, x.draw(seeds_x)), None if y is None else (y.neurons, y.draw(seeds_y))
            bar.update(stop - start)


def probability_from_surrogates(
    imat: np.ndarray,
    x: SurrogateSource,
    y: SurrogateSource | None,
    n_neurons: int,
    n_surrogates: int,
    rng: np.random.Generator,
    backend: str,
) -> np.ndarray:
    """The share of data sets with an overlap below ``imat``; ``y`` is None if symmetric.

    The observed data count as one of them, so the share is at most ``B / (B + 1)``.
    """
    batches = surrogate_batches(x, y, n_surrogates, rng)
    pmat = count_smaller(imat, batches, n_neurons, n_surrogates, y is None, backend)
    pmat /= n_surrogates + 1
    return pmat
