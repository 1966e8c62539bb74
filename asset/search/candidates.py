"""The candidate SSEs of a raster, and keeping their number within bounds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from asset.core.raster import Raster
from asset.core.settings import PixelTest
from asset.search.searcher import Searcher, count_pairs
from asset.stats.activity import Activity
from asset.stats.clustering import cluster_pixels
from asset.stats.tables import Clusters, offsets

#: The automatic thresholds of the significance test, from lax to strict.
THRESHOLD_LADDER = (
    (0.95, 0.999),
    (0.99, 0.9999),
    (0.99, 1 - 1e-6),
    (0.99, 1 - 1e-8),
    (0.99, 1 - 1e-10),
    (0.99, 1 - 1e-12),
    (0.999, 1 - 1e-14),
)
#: With automatic thresholds, no scan should mask more pixels than this.
MOST_PIXELS = 5_000_000
_PIECE_BINS = 96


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

    def thinned_out(self, raster: Raster) -> tuple["Scan", float]:
        """With the laxest thresholds that are cheap enough, and the pixels they should mask."""
        pairs = self.pairs(raster)
        # Scoring this many pixels takes about as long as the scan itself.
        wanted = max(20_000, 2 * math.sqrt(pairs))
        if pairs <= 10 * wanted:
            return self._at(THRESHOLD_LADDER[0]), 0.0
        sample = _sample(raster, 24 if pairs < 1e9 else 96)
        scale = pairs / max(count_pairs(sample, self.test), 1)
        chosen = None
        for scan in map(self._at, reversed(THRESHOLD_LADDER)):
            pixels = scale * len(self.searcher.find(sample, scan.test)[0])
            if chosen is None:  # what passes even the strictest has to be paid for anyway
                wanted = max(wanted, min(2 * pixels, MOST_PIXELS))
            if pixels > wanted:
                return chosen or (scan, pixels)
            chosen = scan, pixels
        return scan, pixels

    def _at(self, thresholds: tuple[float, float]) -> "Scan":
        return replace(self, test=PixelTest(self.test.joint, self.test.half_width, *thresholds))


def _sample(raster: Raster, n_pieces: int) -> Raster:
    """Evenly spread pieces of the raster, as trials."""
    if raster.n_bins <= n_pieces * _PIECE_BINS:
        return raster
    # Steps of the golden ratio cannot fall in step with trials or a stimulus.
    slot, pieces = raster.n_bins // n_pieces, np.arange(n_pieces)
    starts = slot * pieces + (pieces * 0.6180339887 % 1 * (slot - _PIECE_BINS)).astype(np.int64)
    bins = (starts[:, None] + np.arange(_PIECE_BINS)).ravel()
    neurons = raster.neurons[Activity(raster).around(bins, bins + 1)[1]]
    edges = np.union1d(np.searchsorted(bins, raster.trial_edges), _PIECE_BINS * pieces)
    return Raster(offsets(raster.population()[bins]), neurons, raster.n_neurons, edges)
