"""``match`` beside ``replay_trajectory_classification``: ``python -m benchmarks.replay_peer``.

Both get the same events. The classifier is fitted to the true fields at the true speed, and calls
an event a replay if its state "continuous" becomes likelier than 0.8 (its authors' threshold).
"""

import logging
import time
from typing import Any

import numpy as np
import quantities as pq

import asset
from benchmarks import replay

BIN, THRESHOLD, SEEDS = 0.002, 0.8, 2


def _fitted(n_cells: int, spacing: float, chance: float, generator: np.random.Generator) -> Any:
    """On 200 passes with a jitter of 5 ms. A position counts cells."""
    import replay_trajectory_classification as peer

    places = np.tile(np.arange(-1, n_cells, BIN / spacing), 200)
    lags = (places[:, None] - np.arange(n_cells)) * spacing / 0.005
    rates = 2 + chance * np.exp(-(lags**2) / 2) / (0.005 * np.sqrt(2 * np.pi))
    walk, anywhere = peer.RandomWalk(movement_var=(2 * BIN / spacing) ** 2), peer.Uniform()
    classifier = peer.SortedSpikesClassifier(
        environments=peer.Environment(place_bin_size=0.5),
        continuous_transition_types=[
            [walk, anywhere, peer.Identity()],
            [anywhere, anywhere, anywhere],
            [walk, anywhere, peer.Identity()],
        ],
        sorted_spikes_algorithm="spiking_likelihood_kde",
        sorted_spikes_algorithm_params={"position_std": 0.3, "use_diffusion": False},
    )
    return classifier.fit(places, (generator.random(rates.shape) < rates * BIN).astype(float))


def _continuous(classifier: Any, spikes: Any, n_cells: int, events: np.ndarray) -> np.ndarray:
    (times, ids), chances = replay.flat(spikes), []
    for start, stop in events:
        own, edges = slice(*times.searchsorted([start, stop])), np.arange(start, stop, BIN)
        counts = np.histogram2d(times[own], ids[own], [edges, np.arange(n_cells + 1) - 0.5])[0]
        posterior = classifier.predict(counts.clip(0, 1)).acausal_posterior
        chances.append(float(posterior.sum("position").isel(state=0).max()))
    return np.array(chances)


def _f1(found: np.ndarray, truth: np.ndarray) -> float:
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def _row(name: str, seed: int) -> list[float]:
    generator = np.random.default_rng([2016, 6, seed])
    if name in replay.BURSTS:
        spikes, events, planted = replay.simulated_bursts(name, 12, generator)
        truth = np.isclose(events[:, :1] + 0.01, planted.onsets.magnitude).any(axis=1)
        template, speeds, cells = replay.TEMPLATE, (5, 30), (30, 0.15 / 29, 0.6)
    else:
        spikes, (template,), true, _ = replay.planted_parts(np.arange(60)[None], 1 / 3, generator)
        events = np.vstack([true, true + 0.4]) + np.array([-0.02, 0.02])
        truth, speeds, cells = np.arange(len(events)) < len(true), (0.5, 2), (60, 0.008, 0.8)
    classifier, start = _fitted(*cells, generator), time.perf_counter()
    chances, middle = _continuous(classifier, spikes, cells[0], events), time.perf_counter()
    settings = {"speeds": speeds, "events": events * pq.s, "rng": seed, "progress": False}
    found, stop = asset.match(spikes, template, **settings).found, time.perf_counter()
    best = max(_f1(chances >= each, truth) for each in chances)
    return [_f1(found, truth), _f1(chances > THRESHOLD, truth), best, stop - middle, middle - start]


def main() -> None:
    logging.disable(logging.INFO)
    _row(replay.BURSTS[0], SEEDS)  # both compile
    print("row: F1, the peer's, the peer's at its best threshold, seconds, the peer's")
    for name in replay.BURSTS[0], replay.BURSTS[4], "a third of 60":
        print(f"{name}:", np.mean([_row(name, seed) for seed in range(SEEDS)], axis=0).round(2))


if __name__ == "__main__":
    main()
