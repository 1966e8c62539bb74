"""Evidence by neuron holds every value at its bin, as runs or as a row."""

import numpy as np
import pytest

from asset.backends.cpu import by_neuron as module
from asset.backends.cpu.by_neuron import RUN, by_neuron
from tests.backends.test_templates import random_evidence, sparse


@pytest.mark.parametrize("piece", [1, 100, 10**6])
def test_any_pieces_give_all_of_the_evidence(piece, monkeypatch):
    monkeypatch.setattr(module, "_PER_PIECE", piece)
    dense = random_evidence(np.random.default_rng(0), 500, 60, np.geomspace(0.0005, 1, 60))
    indptr, starts, rows, cells = by_neuron(sparse(dense), 50)
    assert 10 < np.count_nonzero(rows) < 50
    for neuron, expected in enumerate(np.pad(dense.T, [(0, 0), (50, 50)])):
        found = cells[rows[neuron] - 50 :][:600] if rows[neuron] else np.zeros(600)
        for run in range(*indptr[neuron : neuron + 2]):
            found[50 + starts[run] :][:RUN] += cells[RUN * run :][:RUN]
        np.testing.assert_array_equal(found, expected)
