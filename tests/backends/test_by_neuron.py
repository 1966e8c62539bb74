"""Evidence is put in order of neuron piece by piece."""

from types import SimpleNamespace

import numpy as np
import pytest

from asset.backends.cpu import by_neuron
from asset.core.ranges import offsets


@pytest.mark.parametrize("piece", [1, 37, 10**6])
def test_any_pieces_give_a_stable_sort(piece, monkeypatch):
    monkeypatch.setattr(by_neuron, "_ENTRIES_PER_PIECE", piece)
    fired = np.random.default_rng(0).random((200, 9)) < np.linspace(0.3, 0, 9)
    bins, neurons = np.nonzero(fired)
    found = by_neuron._sorted(
        SimpleNamespace(indptr=offsets(fired.sum(1)), neurons=neurons.astype("u2"), n_neurons=9)
    )
    order = np.argsort(neurons, kind="stable")
    for got, expected in zip(found, (offsets(fired.sum(0)), bins[order], order), strict=True):
        np.testing.assert_array_equal(got, expected)
