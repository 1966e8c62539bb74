"""One neuron's spikes along a motif, occurrence by occurrence, and what chance would put there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asset.core.cycles import wrapped
from asset.model.fields import Line

#: Fields are sought with Gaussian kernels of these multiples of the motif's usual width,
#: of which none but the first is wider than the second share of all positions.
_KERNELS, _WIDEST = (1.2, 3.0, 7.5), 1 / 8
_NEARLY_ALL = 0.9


def offsets_from(line: Line, positions: np.ndarray, centres: np.ndarray | float) -> np.ndarray:
    """How far positions lie after centres; in a cycle, the shorter way round."""
    return wrapped(positions - centres, line.size * line.step * line.is_cycle)


class GaussianKernel(NamedTuple):
    """A Gaussian at places that lie about its width apart."""

    width: float
    places: np.ndarray
    #: By cell and place.
    weights: np.ndarray
    #: By occurrence and place: the share of the occurrence's exposure that lies under the kernel,
    #: and whether it passed there at all.
    shares: np.ndarray
    is_passed: np.ndarray
    #: Whether it passed nearly all that lies under the kernel.
    is_crossed: np.ndarray


@dataclass(frozen=True, eq=False)
class Coverage:
    """Where some paths went."""

    line: Line
    #: Of the usual field.
    width: float
    #: The time that each occurrence moved through each cell of the line.
    seconds: np.ndarray
    #: Of the background in each cell, which all neurons share.
    gains: np.ndarray

    @property
    def length(self) -> float:
        return self.line.size * self.line.step

    @cached_property
    def exposures(self) -> np.ndarray:
        """By occurrence and cell, the spikes of a neuron of 1 Hz that has no field."""
        return self.seconds * self.gains

    @cached_property
    def totals(self) -> np.ndarray:
        """The exposure of each cell."""
        return self.exposures.sum(axis=0)

    @cached_property
    def passes(self) -> np.ndarray:
        """How many occurrences passed each cell."""
        return np.count_nonzero(self.seconds, axis=0)

    @cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(np.pad(self.exposures, ((0, 0), (1, 0))), axis=1)

    def exposure_until(self, owners: np.ndarray, positions: np.ndarray | float) -> np.ndarray:
        """Of each of these occurrences, from the start of the line."""
        line = self.line
        cells = np.clip((positions - line.start) / line.step + 0.5, 0, line.size)
        whole = np.minimum(cells.astype(np.int64), line.size - 1)
        return self._cumulative[owners, whole] + (cells - whole) * self.exposures[owners, whole]

    @cached_property
    def kernels(self) -> list[GaussianKernel]:
        line, kernels = self.line, list[GaussianKernel]()
        shares = self.exposures / self._cumulative[:, -1:].clip(1e-300)
        for width in max(self.width, line.step) * np.array(_KERNELS):
            if not kernels or width <= _WIDEST * self.length:
                cells = np.arange(0, line.size, max(int(width / line.step), 1))
                lags = offsets_from(line, line.positions[:, None], line.positions[cells])
                weights = np.exp(-((lags / width).clip(-9, 9) ** 2) / 2)
                is_seen, places = self.seconds > 0, line.positions[cells]
                is_crossed = is_seen @ weights > _NEARLY_ALL * weights.sum(axis=0)
                kernels.append(
                    GaussianKernel(
                        width, places, weights, shares @ weights, is_seen[:, cells], is_crossed
                    )
                )
        return kernels


class AlignedTrain(NamedTuple):
    coverage: Coverage
    #: Of each spike: its occurrence, ascending, its position, and its share of its burst.
    owners: np.ndarray
    positions: np.ndarray
    weights: np.ndarray

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """Over the spikes of each occurrence."""
        return np.bincount(self.owners, values, len(self.coverage.seconds))

    def excess(self, kernel: GaussianKernel, by_bursts: bool = False) -> np.ndarray:
        """By occurrence and place, the spikes under the kernel beyond their share, or 0."""
        from scipy import sparse

        weights = self.weights if by_bursts else np.ones(len(self.owners))
        indptr = self.owners.searchsorted(np.arange(len(kernel.shares) + 1))
        counts = sparse.csr_array(
            (weights, self.coverage.line.nearest(self.positions), indptr),
            self.coverage.seconds.shape,
        )
        expected = self.sums(weights)[:, None] * kernel.shares
        return (counts @ kernel.weights - expected) * kernel.is_passed
