"""The cells that validate ``match``."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import quantities as pq

import asset
from benchmarks import known, recordings, replay, rival

#: For the template of 2 s, and for a lap of Achilles.
SIMULATED_SPEEDS, REAL_SPEEDS = (5, 30), (4, 50)
LEVELS = (0.01, 0.05, 0.2)
TEMPLATES = (
    "rate maps",
    "rate maps, cells shuffled",
    "peaks of the fields",
    "peaks of the fields, cells shuffled",
    "motif of the laps",
)
#: The number of templates, their members, and the share of them that a replay plays.
PARTS = {"all of 60": (1, 60, 1), "a third of 60": (1, 60, 1 / 3), "two orders of 40": (2, 40, 1)}
SLEEP = ("rem", "sws", "rem, cells shuffled", "sws, cells shuffled")


def _match(spikes: Any, template: Any, seed: int, **settings: Any) -> Any:
    return asset.match(spikes, template, rng=seed, progress=False, **settings)


def _without_order(
    spikes: Any, template: Any, events: np.ndarray, seed: int, **settings: Any
) -> dict:
    inside = _match(spikes, template, seed, events=events * pq.s, **settings)
    return {
        "reported": _match(spikes, template, seed, **settings).pvalue <= 0.05,
        "reported in events": inside.pvalue <= 0.05,
        "events": np.count_nonzero(~np.isnan(inside.pvalues)),
        **{f"at {level}": (inside.pvalues <= level).sum() for level in LEVELS},
    }


def simulated(kind: str, seed: int) -> dict[str, float]:
    """A scan and the events with 12 replays, and both with none."""
    generator = np.random.default_rng([2016, 14, seed])
    search = functools.partial(_match, template=replay.TEMPLATE, seed=seed, speeds=SIMULATED_SPEEDS)
    spikes, bursts, planted = replay.simulated_bursts(kind, 12, generator)
    found, inside = search(spikes), search(spikes, events=bursts * pq.s)
    middles = (found.onsets + found.stops).magnitude / 2
    which, true = np.nonzero(abs(middles[:, None] - planted.onsets.magnitude - 0.075) < 0.075)
    spikes, empty, _ = replay.simulated_bursts(kind, 0, generator)
    return {
        "f1": rival.times_f1(middles, planted),
        "f1 in events": rival.times_f1(bursts[inside.found].mean(axis=1), planted),
        "right": len(which),
        "direction": (found.speeds[which] * planted.speeds[true] > 0).sum(),
        "false share": 1 - len(which) / len(middles) if len(middles) else 0.0,
        **_without_order(spikes, replay.TEMPLATE, empty, seed, speeds=SIMULATED_SPEEDS),
    }


def background(make: Callable[[str, float, int], Any], name: str, seed: int) -> dict[str, float]:
    """Ten seconds without a sequence, and 25 of their neurons in a random order over 200 ms."""
    spikes = make(name, 10, seed)
    neurons = np.random.default_rng([2016, 7, seed]).permutation(len(spikes))[:25].tolist()
    template = dict(zip(neurons, np.linspace(0, 200, 25) * pq.ms, strict=True))
    return _without_order(spikes, template, np.arange(0.05, 9.6, 0.4)[:, None] + [0, 0.3], seed)


def parts(name: str, seed: int) -> dict[str, float]:
    generator, (count, size, share) = np.random.default_rng([2016, 8, seed]), PARTS[name]
    orders = np.array([generator.permutation(size) for _ in range(count)])
    spikes, templates, true, played = replay.planted_parts(orders, share, generator)
    found = _match(spikes, templates, seed)
    times = np.column_stack([found.onsets.magnitude, found.stops.magnitude])
    middles = times.mean(axis=1, keepdims=True)
    mine, theirs = np.nonzero((middles > true[:, 0]) & (middles < true[:, 1]))
    onset, stop = 1000 * np.median(np.abs(times[mine] - true[theirs]), axis=0)
    right = {"right": len(mine), "template": (found.templates[mine] == played[theirs]).sum()}
    return {
        "f1": 2 * len(set(theirs)) / (len(times) + len(true)),
        "onset": onset,
        "stop": stop,
    } | right


def sleep(name: str, seed: int) -> dict[str, float]:
    """The ring is the tuning curves of the running animal. The speed 1 is 90 degrees a second."""
    curves = known.head_direction_curves()
    if "shuffled" in name:
        ids = np.random.default_rng([2016, 9, seed]).permutation(list(curves)).tolist()
        curves = dict(zip(ids, curves.values(), strict=True))
    ring = asset.RateMaps(curves, duration=4 * pq.s, ring=True)
    found = _match(known.head_direction_asleep(name[:3]), ring, seed, speeds=(0.2, 30))
    counts = {"reported": found.pvalue <= 0.05, "sweeps": len(found.speeds)}
    return counts | {"degrees": 90 * float(np.abs(found.speeds).sum())}


@functools.cache
def _achilles() -> tuple[recordings.Track, np.ndarray, np.ndarray]:
    track = recordings.achilles()
    bursts = replay.population_bursts(track)
    return track, bursts, replay.decoded(track, bursts, np.random.default_rng(0))


def achilles(name: str, seed: int) -> dict[str, float]:
    """The motif is learnt with no position data, and chosen as the one that holds the laps."""
    track, bursts, directions = _achilles()
    if name == "motif of the laps":
        motifs = asset.detect(track.spikes, max_lag=1 * pq.s, rng=seed, progress=False).motifs
        template = max(motifs, key=lambda motif: recordings.laps_of(motif, track.laps[0]))
    else:
        if "shuffled" in name:
            ids = np.random.default_rng([2016, 5, seed]).permutation(list(track.fields)).tolist()
            track = track._replace(fields=dict(zip(ids, track.fields.values(), strict=True)))
        template = (replay.rate_maps if "maps" in name else replay.place_template)(track)
    found = _match(track.spikes, template, seed, speeds=REAL_SPEEDS, events=bursts * pq.s)
    both = (found.pvalues < 0.05) & (directions != 0)
    counts = {"bursts": len(bursts), "below": (found.pvalues < 0.05).sum()}
    counts["discoveries"] = (found.qvalues <= 0.05).sum()
    if name != "motif of the laps":
        counts["spearman"] = (replay.spearman(track, bursts) < 0.05).sum()
    if "shuffled" not in name:
        agreeing = (found.speeds * directions > 0)[both].sum()
        counts |= {"decoder": np.count_nonzero(directions), "both": both.sum(), "agree": agreeing}
    return counts
