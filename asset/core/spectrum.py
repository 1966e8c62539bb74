"""The eigenvalues of a symmetric matrix, in steps between which Ctrl-C can act."""

from typing import NamedTuple

import numpy as np

from asset.core.threads import check_stopped, spans

# LAPACK cannot be interrupted. It takes about 0.2 s for this many rows, and grows with their cube.
_MOST_ROWS = 1024
_BLOCK, _N_BLOCKS = 32, 24


class Spectrum(NamedTuple):
    """Exact for a small matrix. Of a large one, only the pairs near either end are eigenpairs."""

    #: Ascending, each with a column of ``vectors``.
    values: np.ndarray
    vectors: np.ndarray
    #: How many eigenvalues each value stands for, up to a factor. None if it stands for itself.
    weights: np.ndarray | None

    def quantiles(self, levels: list[float]) -> np.ndarray:
        """Of all eigenvalues."""
        if self.weights is None:
            return np.quantile(self.values, levels)
        return np.quantile(self.values, levels, weights=self.weights, method="inverted_cdf")


def spectrum(matrix: np.ndarray) -> Spectrum:
    """By the block Lanczos method where it is large, whose random start gives the weights."""
    n = len(matrix)
    if n <= _MOST_ROWS:
        values, vectors = np.linalg.eigh(matrix)
        return Spectrum(values, vectors, None)
    basis, images = np.empty((2, _N_BLOCKS * _BLOCK, n))
    block, generator = np.zeros((_BLOCK, n)), np.random.default_rng(0)
    for start, stop in spans(len(basis), _BLOCK):
        check_stopped()
        # Noise is the start, and leads on where the matrix maps the basis into itself.
        block += (1e-10 * np.abs(block).max() or 1) * generator.standard_normal(block.shape)
        for _ in range(2):  # once would leave the rounding errors of what cancels
            block = np.linalg.qr((block - block @ basis[:start].T @ basis[:start]).T)[0].T
        basis[start:stop] = block
        images[start:stop] = block = block @ matrix
    values, mixes = np.linalg.eigh(basis @ images.T)
    return Spectrum(values, basis.T @ mixes, (mixes[:_BLOCK] ** 2).sum(axis=0))
