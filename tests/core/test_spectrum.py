"""The spectrum of a large matrix agrees with LAPACK's, which is never asked for it."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np
import pytest

from asset.core import spectrum as module
from asset.core.spectrum import spectrum
from asset.core.threads import work_until

N = 1300


def test_the_ends_and_the_quantiles_of_a_large_matrix(monkeypatch):
    rng = np.random.default_rng(1)
    counts = rng.standard_normal((2 * N, N))
    counts += 0.1 * rng.standard_normal((2 * N, 40)) @ rng.standard_normal((40, N))
    matrix = np.corrcoef(counts.T) - 0.01
    values, vectors = np.linalg.eigh(matrix)
    sizes, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda part: (sizes.append(len(part)), eigh(part))[1])
    found, ends = spectrum(matrix), np.arange(-40, 1)
    assert max(sizes) <= module._MOST_ROWS < N
    np.testing.assert_allclose(found.values[ends], values[ends], rtol=1e-6)
    np.testing.assert_allclose(np.abs((found.vectors[:, ends] * vectors[:, ends]).sum(axis=0)), 1)
    levels = [0.5, 0.9]
    np.testing.assert_allclose(found.quantiles(levels), np.quantile(values, levels), rtol=0.05)


@pytest.mark.parametrize("entry", [0, 1])
def test_a_matrix_of_low_rank(entry):
    found = spectrum(np.full((N, N), float(entry)))
    assert found.values[-1] == pytest.approx(entry * N)
    np.testing.assert_allclose(found.values[:-1], 0, atol=1e-9)


def test_a_thread_stops_after_the_step_in_hand(monkeypatch):
    stop, steps, qr = threading.Event(), [], np.linalg.qr
    monkeypatch.setattr(np.linalg, "qr", lambda block: (steps.append(stop.set()), qr(block))[1])
    with (
        ThreadPoolExecutor(1, initializer=work_until, initargs=[stop]) as pool,
        pytest.raises(CancelledError),
    ):
        pool.submit(spectrum, np.eye(N)).result()
    assert len(steps) == 2
