"""Real recordings with a known sequence: is the answer right, and the same for each seed?"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import known, recordings

Judge = Callable[[list[Any], Any], bool]


def _any(motifs: list[Any], truth: Any) -> bool:
    return bool(motifs)


def _passes(motifs: list[Any], truth: Any) -> bool:
    return len(motifs) == 1 and 23 <= len(motifs[0].onsets) <= 26


def _most_trials(motifs: list[Any], presses: np.ndarray) -> bool:
    return any(len(set(motif.trials)) >= 0.8 * len(presses) for motif in motifs)


def _orientations(motifs: list[Any], labels: np.ndarray) -> bool:
    """A motif for each, in nearly all of its trials and no other, and perhaps a shared one."""
    own = [labels[motif.trials] for motif in motifs if len(set(labels[motif.trials])) == 1]
    covered = {each[0] for each in own if len(each) >= 48}
    return len(own) == len(covered) == 4 and len(motifs) <= 5


def _runs(motifs: list[Any], places: np.ndarray) -> bool:
    kinds = set()
    for motif in motifs:
        frames = 20 * np.column_stack([motif.onsets.magnitude, motif.stops.magnitude])
        way = np.median(np.diff(places[frames.astype(int).clip(max=len(places) - 1)]))
        kinds.add((way > 0, np.isin(motif.trials, (2, 4)).mean() > 0.5))
    return len(motifs) == len(kinds) == 4


def _film(motifs: list[Any], truth: Any) -> bool:
    return len(motifs) == 1 and abs((motifs[0].period or motifs[0].duration).item() - 19.06) < 0.2


def _laps(motifs: list[Any], directions: list[np.ndarray]) -> bool:
    return all(
        any(recordings.laps_of(motif, laps) >= 0.8 * len(laps) for motif in motifs)
        for laps in directions
    )


#: For each recording: how to read it, what is right in words, and the judge of that.
RECORDINGS: dict[str, tuple[Callable[[], Any], str, Judge]] = {
    "reaching": (known.reaching, "an order in the movement", _any),
    "gratings": (
        known.gratings,
        "a motif for each orientation, in its trials alone",
        _orientations,
    ),
    "maps": (known.maps, "two directions in each of two maps", _runs),
    "movie, 12 repeats": (functools.partial(known.movie, 12), "one motif of 19.06 s", _film),
    "movie, 30 repeats": (functools.partial(known.movie, 30), "one motif of 19.06 s", _film),
    "head direction": (known.head_direction, "a ring", _any),
    "Achilles": (recordings.achilles, "a motif in 80 % of the upward laps", _laps),
    "linear track": (recordings.linear_track, "a motif in 80 % of each direction's laps", _laps),
    "striatum": (known.striatum, "one motif with 23 to 26 passes", _passes),
    **{
        f"taps, trials {first} to {first + 199}": (
            functools.partial(known.taps, first, first + 200),
            "a motif in 80 % of the trials",
            _most_trials,
        )
        for first in (0, 200, 400)
    },
}


@functools.cache
def spikes_and_truth(name: str) -> tuple[Any, Any]:
    return RECORDINGS[name][0]()[:2]


def outcome(name: str, motifs: list[Any]) -> dict[str, Any]:
    """Each seed's motifs are kept, with their members as the bits of a number."""
    members = [f"{sum(1 << int(k) for k in motif.neuron_indices):x}" for motif in motifs]
    best = min((motif.pvalue for motif in motifs), default=1.0)
    right = RECORDINGS[name][2](motifs, spikes_and_truth(name)[1])
    return {"right": right, "members": [members], "best": [float(f"{best:.2g}")]}


def agreement(runs: list[list[str]]) -> float:
    """The mean Jaccard index of each motif with its likest in every other run. NaN without any."""
    sets = [[int(each, 16) for each in run] for run in runs]
    indices = [
        max(
            ((mine & other).bit_count() / (mine | other).bit_count() for other in theirs), default=0
        )
        for run, theirs in itertools.permutations(sets, 2)
        for mine in run
    ]
    return float(np.mean(indices)) if indices else np.nan
