"""The candidate SSEs of a raster, and keeping their number within bounds."""

from dataclasses import dataclass, replace

import numpy as np

from asset.core.raster import Raster
from asset.core.settings import PixelTest
from asset.search.searcher import Searcher, count_pairs
from asset.stats.activity import Activity
from asset.stats.clustering import cluster_pixels
from asset.stats.tables import Clusters, offsets

_SAMPLE_PIECES, _PIECE_BINS = 32, 96


@dataclass(frozen=True, eq=False)
class Scan:
    """All that turns a raster of one shape into clusters of masked pixels."""

    searcher: Searcher
    test: PixelTest
    #: ``max_distance``, ``min_neighbors`` and ``stretch``.
    clustering: tuple[float, int, float]
    #: The earliest column to test in each row, or None for all.
    first: np.ndarray | None

    def pairs(self, raster: Raster) -> int:
        return count_pairs(raster, self.test, self.first)

    def clusters(self, raster: Raster, copies: int = 1) -> Clusters:
        """The candidates; ``raster`` may be several data sets end to end, each searched alone."""
        first = self.first
        if copies > 1:
            n_bins = raster.n_bins // copies
            own = np.zeros(n_bins, np.int64) if first is None else first
            first = (n_bins * np.arange(copies)[:, None] + own).ravel()
        rows, cols = self.searcher.find(raster, self.test, first)
        labels = cluster_pixels(rows, cols, *self.clustering, raster.trial_edges)
        return Clusters.from_labels(rows, cols, labels)

    def with_jmat_threshold(self, threshold: float) -> "Scan":
        return replace(self, test=replace(self.test, jmat_threshold=threshold))

    def masked_share(self, raster: Raster) -> float:
        """The share of pixels masked between evenly spread pieces of the raster."""
        sample = _sample(raster)
        n_masked = len(self.searcher.find(sample, self.test)[0])
        return n_masked / max(count_pairs(sample, self.test), 1)


def _sample(raster: Raster) -> Raster:
    if raster.n_bins <= _SAMPLE_PIECES * _PIECE_BINS:
        return raster
    # Steps of the golden ratio cannot fall in step with trials or a stimulus.
    slot = raster.n_bins // _SAMPLE_PIECES
    pieces = np.arange(_SAMPLE_PIECES)
    starts = slot * pieces + (pieces * 0.6180339887 % 1 * (slot - _PIECE_BINS)).astype(np.int64)
    bins = (starts[:, None] + np.arange(_PIECE_BINS)).ravel()
    neurons = raster.neurons[Activity(raster).around(bins, bins + 1)[1]]
    edges = np.union1d(np.searchsorted(bins, raster.trial_edges), _PIECE_BINS * pieces)
    return Raster(offsets(raster.population()[bins]), neurons, raster.n_neurons, edges)
