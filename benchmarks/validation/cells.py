"""The cells of the validation. Each is a function from a seed to counts that add up over seeds."""

import contextlib
import functools
import io
import os
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import quantities as pq
from scipy import stats

import asset
from asset import simulate
from asset.significance.reversal import sign_flip_pvalue
from benchmarks import defaults, peer, recordings, replay, rival
from benchmarks.validation import matches, steadiness, varied
from benchmarks.validation.fresh import FRESH, WITHOUT_ORDER, recording_of
from benchmarks.validation.unseen import UNSEEN
from benchmarks.workloads import CLUSTERING, KERNEL_WIDTH, SMALL, THRESHOLDS, real_recordings

#: Numbers add up over the seeds, and lists are joined.
Counts = dict[str, Any]
#: A background's name in the tables, and its kind and rate.
BACKGROUNDS = {kind: (kind, 15) for kind in simulate.BACKGROUNDS}
#: A sequence that is planted between frames is nothing that a microscope could give.
FRAMED = ("scan_order", "calcium", "calcium_tails")
UNFRAMED = [name for name in BACKGROUNDS if name not in FRAMED]
#: The backgrounds that hold no sequence.
NULLS = {name: BACKGROUNDS[name] for name in WITHOUT_ORDER}
#: At these, raw p-values are counted.
RAW_LEVELS = (0.01, 0.05, 0.5)
OTHER_RATES = {f"poisson, {hertz} Hz": ("poisson", hertz) for hertz in (5, 30, 60)}
#: In hertz, of recordings of two minutes and of longer ones.
MINUTES_RATE, LONG_RATE = 5, 2
FOR_ELEPHANT = [
    "poisson",
    "unequal_rates",
    "gamma",
    "bursts",
    "rate_steps",
    "rhythm",
    "rhythm_bursts",
    "synchrony",
]
CURVES = {
    "jitter": (0, 1.5, 3, 4.5, 6, 8),
    "drop": (0, 0.1, 0.2, 0.3, 0.4, 0.5),
    "link_size": (1, 2, 3, 4, 5, 7),
    "rate": (2, 15, 22, 30, 45, 60),
}
CURVE_REPEATS = (2, 5)
#: An onset is right if it lies this near to a planted one, in seconds.
NEAR = 0.025


def _generator(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng([2016, purpose, seed])


def _background(name: str, seconds: float, seed: int) -> Any:
    if name in varied.IRREVERSIBLE:
        return varied.IRREVERSIBLE[name](seconds, _generator(seed, 0))
    if draw := (FRESH | UNSEEN).get(name):
        return recording_of(draw(seconds, _generator(seed, 0)), seconds)
    kind, hertz = (BACKGROUNDS | OTHER_RATES)[name]
    hertz = hertz if seconds <= 10 else MINUTES_RATE if seconds <= 120 else LONG_RATE
    return simulate.background(kind, 100, hertz * pq.Hz, seconds * pq.s, rng=_generator(seed, 0))


def _detect(spikes: Any, seed: int, **settings: Any) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(last whole bin|max_lag is set)")
        return asset.detect(spikes, rng=seed, progress=False, **settings)


def _thresholds_alone(spikes: Any) -> Any:
    settings = {"bin_size": SMALL.bin_size, "filter_shape": SMALL.filter_shape, **CLUSTERING}
    return _detect(spikes, 0, thresholds=THRESHOLDS, alpha=None, **settings).sses


def _elephant(recording: Any) -> list[dict]:
    import neo

    module = peer.load()
    os.environ["ELEPHANT_USE_OPENCL"] = "1"  # five times its CPU backend, even on a CPU
    trains = [neo.SpikeTrain(times, t_stop=recording.t_stop) for times in recording.values()]
    analysis = module.ASSET(trains, bin_size=SMALL.bin_size)
    pmat = analysis.probability_matrix_analytical(kernel_width=KERNEL_WIDTH)
    jmat = analysis.joint_probability_matrix(pmat, SMALL.filter_shape, SMALL.n_largest)
    mask = analysis.mask_matrices([pmat, jmat], list(THRESHOLDS))
    clusters = analysis.cluster_matrix_entries(mask, **CLUSTERING)
    return list(analysis.extract_synchronous_events(clusters).values())


def _holds_half(neurons: Any, planted: Any) -> bool:
    return 2 * len(set(neurons) & set(planted.neurons)) >= len(planted.neurons)


def _sse_found(sses: Any, planted: Any) -> bool:
    """Whether one SSE has half of the planted neurons between the two planted occurrences."""
    bins = (planted.onsets[:, None] + planted.delays[[0, -1]]) / SMALL.bin_size
    (col, last_col), (row, last_row) = np.asarray(bins.simplified).astype(int)
    for links in sses:
        inside = [
            link for (i, j), link in links.items() if row <= i <= last_row and col <= j <= last_col
        ]
        if _holds_half(set().union(*inside), planted):
            return True
    return False


def _recovered(result: Any, planted: Any) -> Counts:
    """Of the motif with half of the planted neurons: its right and wrong onsets."""
    right = wrong = 0
    # A recording's own motif may have half of the neurons too.
    for motif in sorted(result.motifs, key=lambda each: -rival.members_f1(each, planted)):
        if _holds_half(motif.neurons, planted):
            # Chance members may precede the planted ones, so these set the time.
            known = dict(zip(planted.neurons, planted.delays.magnitude, strict=True))
            pairs = zip(motif.neurons, motif.delays.magnitude, strict=True)
            lead = np.median([delay - known[key] for key, delay in pairs if key in known])
            is_near = abs(motif.onsets.magnitude[:, None] + lead - planted.onsets.magnitude) < NEAR
            right, wrong = int(is_near.any(axis=0).sum()), int((~is_near.any(axis=1)).sum())
            break
    is_exact = len(result.motifs) == 1 and right == len(planted.onsets) and not wrong
    return {"found": right >= 2, "exact": is_exact, "right": right, "wrong": wrong}


def null(name: str, seconds: float, seed: int) -> Counts:
    spikes = _background(name, seconds, seed)
    result = _detect(spikes, seed)
    counts: Counts = {"reported": bool(result.motifs or len(result.sses))}
    tests = result.null
    for test, leans in zip(
        tests.tests, np.split(tests.leans, tests.lean_indptr[1:-1]), strict=False
    ):
        pvalue = sign_flip_pvalue(leans) * (2 if test == "hidden" else 1)
        for key, level in (test, 2), *((f"{test} {level}", level) for level in RAW_LEVELS):
            counts[str(key)] = counts.get(key, 0) + (pvalue <= level)
    return counts | ({"thresholds": len(_thresholds_alone(spikes)) > 0} if seconds <= 10 else {})


def power(name: str, seconds: float, repeats: int, seed: int) -> Counts:
    background = _background(name, seconds, seed)
    spikes, planted = simulate.plant(background, repeats=repeats, rng=_generator(seed, 1))
    counts = _recovered(_detect(spikes, seed), planted)
    if seconds == 1:
        counts["thresholds"] = _sse_found((sse.links for sse in _thresholds_alone(spikes)), planted)
    return counts


def long_null(seconds: float, seed: int) -> Counts:
    """The backgrounds take turns."""
    return null(WITHOUT_ORDER[seed % len(NULLS)], seconds, 1000 + seed)


def long_power(seconds: float, repeats: int, seed: int) -> Counts:
    names = [name for name in UNFRAMED if name != "pacemakers" and name in NULLS]
    return power(names[seed % len(names)], seconds, repeats, 1000 + seed)


def _best_f1(result: Any, planted: Any) -> tuple[float, float]:
    """For times and for members, of the motif that does best."""

    def both(motif: Any) -> tuple[float, float]:
        members = rival.members_f1(motif, planted)
        return rival.times_f1((motif.onsets + motif.stops).magnitude / 2, planted), members

    return max(map(both, result.motifs), key=sum, default=(0, 0))


def kind(name: str, background: str, size: tuple[int, float, int | None], seed: int) -> Counts:
    n_neurons, seconds, repeats = size
    noise = simulate.background(
        background, n_neurons, 2 * pq.Hz, seconds * pq.s, rng=_generator(seed, 0)
    )
    spikes, planted = simulate.plant_sequence(noise, name, repeats=repeats, rng=_generator(seed, 1))
    result = _detect(spikes, seed)
    times, members = _best_f1(result, planted)
    found = min(times, members) >= 0.8
    return {
        "found": found,
        "exact": found and len(result.motifs) == 1,
        "times": times,
        "members": members,
    }


def varied_kind(name: str, seed: int) -> Counts:
    spikes, truths = varied.SEQUENCES[name](_generator(seed, 4))
    result = _detect(spikes, seed)
    scores = np.array([_best_f1(result, each) for each in truths], float)
    times, members = scores.mean(axis=0)
    exact = scores.min() >= 0.8 and len(result.motifs) == len(truths)
    return {"exact": exact, "times": times, "members": members}


def second_motif(seed: int) -> Counts:
    """One true sequence, in each background without one in turn."""
    names = [name for name in (*NULLS, *FRESH, *varied.IRREVERSIBLE) if name not in FRAMED]
    noise = _background(names[seed % len(names)], 60, 2000 + seed)
    spikes, planted = simulate.plant_sequence(noise, "crisp", rng=_generator(seed, 1))
    motifs = _detect(spikes, seed).motifs
    found = any(rival.members_f1(motif, planted) >= 0.8 for motif in motifs)
    return {"found": found, "reported": len(motifs) > 1}


def known_sequence(name: str, seed: int) -> Counts:
    return steadiness.outcome(name, _detect(steadiness.spikes_and_truth(name)[0], seed).motifs)


@functools.cache
def _load_kernels() -> None:
    """Neither side's time counts its loading."""
    defaults.warm_up("cpu")


def beside_peers(row: str, seed: int) -> Counts:
    _load_kernels()
    spikes, truths = rival.two_sequences(row, _generator(seed, 3))
    start = time.process_time()
    result = _detect(spikes, seed, backend="cpu")
    seconds, f1 = (
        time.process_time() - start,
        np.mean([_best_f1(result, each)[0] for each in truths]),
    )
    counts = {"f1": f1, "seconds": seconds}
    for name, run in rival.PEERS.items():
        counts[f"{name} f1"], counts[f"{name} seconds"] = rival.peer_f1(run, spikes, truths, seed)
    return counts


@functools.cache
def _track(name: str) -> recordings.Track:
    return getattr(recordings, name)()


def track(name: str, seconds: float | None, seed: int) -> Counts:
    """Each direction gets the motif that has most of its laps."""
    (spikes, directions, *_), peaks = _track(name), _track(name).peaks
    stop = spikes.t_stop if seconds is None else spikes.t_start + seconds * pq.s
    motifs, counts = _detect(spikes, seed, t_stop=None if seconds is None else stop).motifs, {}
    for way, laps in enumerate(directions):
        laps = laps[laps[:, 1] < stop.item()]
        counts[f"laps {way}"] = len(laps)
        if best := max(motifs, key=lambda motif: recordings.laps_of(motif, laps), default=None):
            found = recordings.laps_of(best, laps)
            counts |= {f"found {way}": found, f"others {way}": len(best.onsets) - found}
            counts[f"enough {way}"] = found >= (0.8 if peaks else 0.6) * len(laps)
            if peaks:
                fields = [peaks[neuron] for neuron in best.neurons]
                counts["order"] = stats.spearmanr(best.delays.magnitude, fields).statistic
    return counts | {"motifs": len(motifs)}


def curve(parameter: str, value: float, repeats: int, seed: int) -> Counts:
    rate = (value if parameter == "rate" else 15) * pq.Hz
    changes = {"jitter": {"jitter": value * pq.ms}, "rate": {}}.get(parameter, {parameter: value})
    background = simulate.background(rate=rate, rng=_generator(seed, 0))
    spikes, planted = simulate.plant(
        background, repeats=repeats, rng=_generator(seed, 1), **changes
    )
    result = _detect(spikes, seed)
    # With many spikes dropped, two repeats cannot share half of the neurons.
    times, span = planted.onsets.magnitude, planted.delays.magnitude[-1] + NEAR
    near = (abs(motif.onsets.magnitude[:, None] - times) < span for motif in result.motifs)
    return {"found": any(is_near.any(axis=0).sum() >= 2 for is_near in near)}


def elephant(name: str, seed: int) -> Counts:
    background = _background(name, 1, seed)
    spikes, planted = simulate.plant(background, rng=_generator(seed, 1))
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
        without, with_sequence = _elephant(background), _elephant(spikes)
    return {"reported": bool(without), "found": _sse_found(with_sequence, planted)}


@functools.cache
def _files() -> dict[str, Any]:
    return {name: recording for name, (recording, _) in real_recordings().items()}


def _scrambled(recording: Any, generator: np.random.Generator) -> Any:
    """Each neuron's train shifted round by whole frames."""
    trains = {key: train.rescale(pq.s).magnitude for key, train in recording.items()}
    frames = round(30 * recording.t_stop.item()) + 1
    for key, times in trains.items():
        trains[key] = (30 * times + generator.integers(30, frames - 30)) % frames / 30
    return asset.Recording({key: t * pq.s for key, t in trains.items()})


def real(name: str, treatment: str, seed: int) -> Counts:
    recording, generator = _files()[name], _generator(seed, 2)
    if treatment == "planted":
        spikes, planted = simulate.plant(recording, repeats=5, rng=generator)
        return _recovered(_detect(spikes, seed), planted)
    if treatment == "scrambled":
        recording = _scrambled(recording, generator)
    motifs = _detect(recording, seed).motifs
    if not motifs:
        return {"reported": False}
    sizes = {"neurons": len(motifs[0].neurons), "occurrences": len(motifs[0].onsets)}
    enough = {"eighteen": len(motifs[0].onsets) >= 18, "sure": motifs[0].pvalue <= 0.001}
    return {"reported": True, "motifs": len(motifs), **enough, **sizes}


@dataclass(frozen=True)
class Cell:
    seeds: int
    function: Callable[..., Counts]
    arguments: tuple


SECTIONS: dict[str, dict[str, Cell]] = {
    "known": {name: Cell(10, known_sequence, (name,)) for name in steadiness.RECORDINGS},
    "varied": {name: Cell(10, varied_kind, (name,)) for name in varied.SEQUENCES},
    "irreversible": {name: Cell(10, null, (name, 120)) for name in varied.IRREVERSIBLE},
    "second": {"crisp": Cell(36, second_motif, ())},
    "null-1s": {name: Cell(50, null, (name, 1)) for name in NULLS | OTHER_RATES},
    "null-10s": {name: Cell(20, null, (name, 10)) for name in NULLS | OTHER_RATES},
    "null-120s": {name: Cell(4, null, (name, 120)) for name in NULLS},
    "null-long": {
        "15 minutes": Cell(4, long_null, (900,)),
        "1 hour": Cell(1, long_null, (3600,)),
    },
    "fresh-10s": {name: Cell(20, null, (name, 10)) for name in FRESH},
    "fresh-120s": {name: Cell(4, null, (name, 120)) for name in FRESH},
    "unseen-10s": {name: Cell(20, null, (name, 10)) for name in UNSEEN},
    "unseen-120s": {name: Cell(8, null, (name, 120)) for name in UNSEEN},
    "kinds": {
        f"{name} {background}": Cell(3, kind, (name, background, (100, 120, None)))
        for name in simulate.SEQUENCES
        for background in ("cortex", "cortex_assemblies")
    },
    "kinds-long": {"jittered": Cell(2, kind, ("jittered", "cortex_assemblies", (300, 900, 100)))},
    "peers": {row: Cell(2, beside_peers, (row,)) for row in rival.ROWS},
    "tracks": {
        "linear track": Cell(2, track, ("linear_track", None)),
        "Achilles": Cell(2, track, ("achilles", None)),
        "Achilles, first 600 s": Cell(2, track, ("achilles", 600)),
    },
    "power-1s": {name: Cell(100, power, (name, 1, 2)) for name in UNFRAMED},
    "power-long": {
        "2 in 10 minutes": Cell(3, long_power, (600, 2)),
        "10 in 10 minutes": Cell(3, long_power, (600, 10)),
    },
    "curves": {
        f"{parameter} {value} {repeats}": Cell(20, curve, (parameter, value, repeats))
        for parameter, values in CURVES.items()
        for value in values
        for repeats in CURVE_REPEATS
    },
    "replay": {kind: Cell(20, matches.simulated, (kind,)) for kind in replay.BURSTS},
    "replay-parts": {name: Cell(10, matches.parts, (name,)) for name in matches.PARTS},
    "replay-null": {
        name: Cell(10, matches.background, (_background, name)) for name in [*BACKGROUNDS, *FRESH]
    },
    "replay-sleep": {name: Cell(5, matches.sleep, (name,)) for name in matches.SLEEP},
    "replay-achilles": {
        name: Cell(
            10 if "shuffled" in name else 1 if "motif" in name else 3, matches.achilles, (name,)
        )
        for name in matches.TEMPLATES
    },
    "elephant": {name: Cell(1, elephant, (name,)) for name in FOR_ELEPHANT},
    "real": {
        f"{name} {treatment}": Cell(seeds, real, (name, treatment))
        for name, treatment, seeds in (
            ("songbird", "unchanged", 50),
            ("songbird", "scrambled", 200),
            ("macaque", "planted", 3),
            ("Aplysia", "unchanged", 1),
            ("Aplysia", "planted", 3),
            ("Aplysia", "scrambled", 20),
        )
    },
}
Job = tuple[str, str, int]


def run_job(job: Job) -> tuple[Job, Counts]:
    section, name, seed = job
    cell = SECTIONS[section][name]
    return job, cell.function(*cell.arguments, seed)
