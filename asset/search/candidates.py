"""The candidate SSEs of a raster, and keeping their number within bounds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from asset.core.raster import Raster, bounds_by_bin
from asset.core.settings import PixelTest
from asset.search.blocks import Region
from asset.search.searcher import Counter, Searcher, count_pairs, in_order
from asset.significance.decoys import shifted
from asset.steps.clustering import cluster_pixels
from asset.steps.clusters import Clusters
from asset.steps.noise import without_noise

# The automatic settings of the significance test, from lax to strict: the half-width of the rate
# kernel in bins (None leaves it), and the two thresholds. Where rates swing quickly, a narrow
# kernel rejects far more background than strict thresholds do, for the same loss of sequences.
_ANY_KERNEL = (
    (None, 0.95, 0.999),
    (None, 0.99, 0.9999),
    (5, 0.95, 0.999),
    (None, 0.99, 0.999999),
    (5, 0.99, 0.9999),
    (None, 0.99, 1 - 1e-10),
    (5, 0.99, 0.999999),
    (3, 0.99, 0.9999),
)
_GIVEN_KERNEL = (_ANY_KERNEL[0], *((None, 0.99, 1 - 10.0**-digits) for digits in range(4, 14, 2)))
#: With automatic thresholds, a scan should not mask many more pixels than this.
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

    def clusters(self, raster: Raster) -> Clusters:
        return self.cluster(raster, self.searcher.masked(raster, self.test, self.first))

    def cluster(self, raster: Raster, masked: list[np.ndarray]) -> Clusters:
        """The clusters of what :meth:`Searcher.masked` gives."""
        rows, cols = in_order(without_noise(masked, *self.clustering))
        labels = cluster_pixels(rows, cols, *self.clustering, raster.trial_edges)
        return Clusters.from_labels(rows, cols, labels)

    def region(self, raster: Raster) -> Region:
        return Region.of(raster, self.test, self.first)

    def thinned_out(self, raster: Raster, any_kernel: bool) -> tuple["Scan", float]:
        """With the laxest settings that are cheap enough, and about how many pixels pass them."""
        tests = [
            PixelTest(self.test.joint, half_width or self.test.half_width, *thresholds)
            for half_width, *thresholds in (_ANY_KERNEL if any_kernel else _GIVEN_KERNEL)
        ]
        pairs = self.pairs(raster)
        # Scoring this many pixels takes about as long as the scan itself.
        wanted = max(20_000, 2 * math.sqrt(pairs))
        if pairs <= 10 * wanted:
            return replace(self, test=tests[0]), 0.0
        # The data and both kinds of decoy have an equal say, so the choice favours none of them.
        sources = raster, shifted(raster, np.random.default_rng(0))
        sizes = (24, 96) if pairs > 1e9 else (24,)
        samples = [[_sample(source, size) for source in sources] for size in sizes]

        def estimate(count: Counter, test: PixelTest) -> float:
            for both in samples:
                found = max(count(sample, test) for sample in both)
                if found >= 1000:
                    break
            return found * pairs / max(count_pairs(both[0], test), 1)

        def estimates(count: Counter) -> list[float]:
            pixels = [estimate(count, tests[0])]
            while pixels[-1] > wanted and len(pixels) < len(tests):
                pixels.append(estimate(count, tests[len(pixels)]))
            return pixels

        pixels = self.searcher.count_samples(self.region(raster), estimates)
        # Where none is cheap enough, what passes even the best has to be paid for anyway.
        enough = max(wanted, min(pixels), min(2 * min(pixels), MOST_PIXELS))
        chosen = next(k for k, count in enumerate(pixels) if count <= enough)
        return replace(self, test=tests[chosen]), pixels[chosen]


def _sample(raster: Raster, n_pieces: int) -> Raster:
    """Evenly spread pieces of the raster as trials, every other one reversed."""
    if raster.n_bins <= n_pieces * _PIECE_BINS:
        return raster
    # Steps of the golden ratio cannot fall in step with trials or a stimulus.
    slot, pieces = raster.n_bins // n_pieces, np.arange(n_pieces)
    starts = slot * pieces + (pieces * 0.6180339887 % 1 * (slot - _PIECE_BINS)).astype(np.int64)
    bins = starts[:, None] + np.arange(_PIECE_BINS)
    edges = np.union1d(np.searchsorted(bins.ravel(), raster.trial_edges), _PIECE_BINS * pieces)
    # Half of the pairs then run the same way, as in the data, and half opposite ways.
    first, stop = bounds_by_bin(edges)
    places = np.arange(bins.size)
    places = np.where(places // _PIECE_BINS % 2, first + stop - 1 - places, places)
    return raster.take(bins.ravel()[places], edges)
