"""Scanning the decoys that SSEs are tested against."""

from dataclasses import dataclass

import numpy as np

from asset.core.raster import Raster
from asset.search.candidates import Scan
from asset.significance import decoys
from asset.steps.clusters import Clusters
from asset.steps.sse_scores import SSEs


@dataclass(frozen=True, eq=False)
class SSETest:
    scan: Scan
    #: A score weighs a spike against those within this many bins either way.
    reach: int
    n_shifts: int
    seed: int

    def scored(self, raster: Raster, clusters: Clusters) -> SSEs:
        """The clusters that score at all, strongest first."""
        return SSEs.of(raster, clusters, self.reach, self.scan.test.joint.length)

    def pvalues(
        self, scores: np.ndarray, raster: Raster, level: float
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The p-value of each score against the raster's decoys, and the best of each family.

        A family is scanned only while some score has a p-value of at most ``level``.
        """
        pvalues, found = np.zeros(len(scores)), {}
        families = ("reversed", self._reversed, 1), ("shifted", self._shifted, self.n_shifts)
        for family, scores_of, n_scans in families:
            if not (pvalues <= level).any():
                break
            self.scan.searcher.expect(n_scans * self.scan.pairs(raster), f"{family} decoys")
            found[family] = decoys.best_scores(scores_of(raster))
            pvalues = np.maximum(pvalues, decoys.tail_pvalues(scores, found[family], n_scans))
        return pvalues, found

    def _reversed(self, raster: Raster) -> np.ndarray:
        scan, mirror = self.scan, decoys.Mirror.of(raster, self.scan.first)
        masked = scan.searcher.masked(mirror.raster, scan.test, mirror.first, mirror.limit)
        region = scan.region(raster)
        masked = [part[region.holds(mirror.sources[part[:, 0]], part[:, 1])] for part in masked]
        clusters = scan.cluster(mirror.raster, masked)
        return self.scored(mirror.raster, clusters).scores

    def _shifted(self, raster: Raster) -> np.ndarray:
        generator, best = np.random.default_rng(self.seed), []
        for _ in range(self.n_shifts):
            decoy = decoys.shifted(raster, generator)
            best.append(decoys.best_scores(self.scored(decoy, self.scan.clusters(decoy)).scores))
        return np.concatenate(best)
