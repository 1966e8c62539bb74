"""seqNMF (Mackevicius, Bahle et al. 2019), PP-Seq (Williams et al. 2020), and data for both."""

import contextlib
import importlib
import importlib.util
import io
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import quantities as pq
from scipy import ndimage, signal

from asset import simulate

BIN, SECONDS = 0.02, 60
_BASE = simulate.SequenceKind(20, 300 * pq.ms, 2 * pq.ms, 1.0, 20, evenly_spaced=True)
#: What changes in the sequences, and the background's rate in hertz.
ROWS: dict[str, tuple[dict[str, Any], float]] = {
    "none": ({}, 1),
    "jitter 30 ms": ({"jitter": 30 * pq.ms}, 1),
    "stretched 1 to 3 times": ({"duration": 300 * 3**0.5 * pq.ms, "warp": 3**0.5}, 1),
    "half of the spikes missing": ({"chance": 0.5}, 1),
    "background 5 Hz": ({}, 5),
    "jitter 10 ms, half missing, speed ±30 %": (
        {"jitter": 10 * pq.ms, "chance": 0.5, "warp": 1.3},
        1,
    ),
    "70 % missing": ({"chance": 0.3}, 1),
    "background 10 Hz": ({}, 10),
    "50 ms long, jitter 1 ms, 5 times, 5 Hz": (
        {"duration": 50 * pq.ms, "jitter": 1 * pq.ms, "repeats": 5},
        5,
    ),
}


def two_sequences(row: str, generator: np.random.Generator) -> tuple[Any, list[simulate.Planted]]:
    """Disjoint ones, in a minute of 100 Poisson neurons."""
    changes, hertz = ROWS[row]
    kind, truths = replace(_BASE, **changes), []
    spikes = simulate.background("poisson", 100, hertz * pq.Hz, SECONDS * pq.s, rng=generator)
    count, longest = 2 * kind.repeats, kind.duration.simplified.item() * kind.warp
    onsets = np.arange(count) * SECONDS / count + generator.random(count) * (
        SECONDS / count - longest
    )
    onsets, neurons = generator.permutation(onsets), generator.permutation(100).tolist()
    for k in range(2):
        where = {"onsets": onsets[k::2] * pq.s, "neurons": neurons[20 * k : 20 * k + 20]}
        spikes, planted = simulate.plant_sequence(spikes, kind, rng=generator, **where)
        truths.append(planted)
    return spikes, truths


def times_f1(middles: np.ndarray, planted: simulate.Planted) -> float:
    """An occurrence is right if its middle lies in a planted one, or within 20 ms of its middle."""
    onsets, stops = planted.onsets.magnitude, planted.stops.magnitude
    is_right = abs(middles[:, None] - (onsets + stops) / 2) < np.maximum((stops - onsets) / 2, 0.02)
    return 2 * min(is_right.any(axis=0).sum(), is_right.any(axis=1).sum()) / sum(is_right.shape)


def members_f1(motif: Any, planted: simulate.Planted) -> float:
    shared = len(set(motif.neurons) & set(planted.neurons))
    return 2 * shared / (len(motif.neurons) + len(planted.neurons))


#: From counts of neurons by bins, a length in bins and a seed to the strengths of two factors.
Factoriser = Callable[[np.ndarray, int, int], np.ndarray]


def _seqnmf() -> Factoriser:
    # The package's own first file needs pkg_resources, which setuptools no longer has.
    if (spec := importlib.util.find_spec("seqnmf")) is None:
        raise ModuleNotFoundError("this comparison needs: pip install seqnmf==0.1.2")
    sys.modules.setdefault("seqnmf", importlib.util.module_from_spec(spec))
    seqnmf = importlib.import_module("seqnmf.seqnmf").seqnmf

    def factorise(counts: np.ndarray, length: int, seed: int) -> np.ndarray:
        np.random.seed(seed)  # it draws from the global generator
        return seqnmf(ndimage.gaussian_filter1d(counts, 1), K=2, L=length, Lambda=0.001)[1]

    return factorise


def _ppseq() -> Factoriser:
    """Installed from the repository ``lindermanlab/ppseq-pytorch``. The priors are its demo's."""
    import torch
    from ppseq.model import PPSeq

    torch.set_num_threads(1)

    def factorise(counts: np.ndarray, length: int, seed: int) -> np.ndarray:
        torch.manual_seed(seed)
        data, fits = torch.tensor(counts, dtype=torch.float32), []
        for _ in range(3):  # the likeliest of three starts
            model = PPSeq(2, len(counts), length, 1.5, 0.2, 1, 0.1, 1.2, 0.1, torch.device("cpu"))
            with contextlib.redirect_stdout(io.StringIO()):  # its progress bar
                fits.append(model.fit(data, num_iter=100))
        return max(fits, key=lambda fit: fit[0][-1])[1].numpy()

    return factorise


PEERS = {"seqNMF": _seqnmf, "PP-Seq": _ppseq}


def peer_f1(
    load: Callable[[], Factoriser], spikes: Any, truths: list[simulate.Planted], seed: int
) -> tuple[float, float]:
    """A peer's mean F1 and CPU seconds, told the number of sequences and the longest one's length.

    Each sequence gets the factor, the threshold and the shift that suit it best.
    """
    factorise, edges = load(), np.arange(0, SECONDS + BIN / 2, BIN)
    longest = max((each.stops - each.onsets).max().item() for each in truths)
    length, start = round(longest / BIN) + 7, time.process_time()
    counts = np.array([np.histogram(train.magnitude, edges)[0] for train in spikes.values()], float)
    loadings = factorise(counts, length, seed)
    seconds, candidates = time.process_time() - start, []
    for loading in loadings:
        peaks = signal.find_peaks(loading, distance=length // 2)[0]
        peaks = peaks[np.argsort(-loading[peaks])]
        shifts = range(-length // 2, length, 2)
        candidates += [(peaks[:n] + shift) * BIN for n in range(1, 60) for shift in shifts]
    scores = [max(times_f1(middles, each) for middles in candidates) for each in truths]
    return float(np.mean(scores)), seconds
