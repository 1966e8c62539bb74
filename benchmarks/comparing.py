"""The error rates and the power of membership and of ``compare``: the tables of doc/comparing.rst.

Run ``python -m benchmarks.comparing``, optionally with the names of sections. ``halves`` and
``presses`` need the recordings in ``ASSET_TEST_DATA``.
"""

import argparse
import time
from dataclasses import dataclass, replace

import numpy as np
import quantities as pq

import asset
from asset import simulate
from benchmarks import known, recordings

N_NEURONS, N_MEMBERS, LENGTH, SLOT = 100, 30, 0.3, 1.5
QUICK = {"max_lag": 0.1 * pq.s, "durations": (0.2, 0.4) * pq.s, "progress": False}


@dataclass(frozen=True)
class Session:
    """The first neurons are the members, evenly spread."""

    background: str = "cortex"
    hertz: float = 2.0
    count: int = 30
    jitter: float = 0.005
    chance: float = 0.7
    speed: float = 1.0
    warp: float = 1.0
    #: Each neuron keeps a share between these of all its spikes, the motif's too.
    kept: tuple[float, float] = 1.0, 1.0
    #: How many of every third member fire three widths later, or hand over to another neuron.
    moved: int = 0
    replaced: int = 0
    #: Whether ten others fire at 20 Hz, and each of ten more in an assembly with a member.
    has_decoys: bool = False

    @property
    def seconds(self) -> float:
        return SLOT * self.count

    def delays(self) -> dict[int, float]:
        delays = dict(enumerate(np.linspace(0, LENGTH, N_MEMBERS).tolist()))
        for neuron in range(1, 3 * self.moved, 3):
            delays[neuron] += 3 * self.jitter
        for neuron in range(1, 3 * self.replaced, 3):
            delays[N_MEMBERS + neuron] = delays.pop(neuron)
        return delays

    def trains(self, generator: np.random.Generator) -> list[np.ndarray]:
        rate, seconds = self.hertz * pq.Hz, self.seconds
        noise = simulate.background(self.background, N_NEURONS, rate, seconds * pq.s, rng=generator)
        trains = [[train.magnitude] for train in noise.values()]
        onsets = SLOT * np.arange(self.count) + generator.uniform(0.2, 0.8, self.count)
        speeds = self.speed * self.warp ** generator.uniform(-1, 1, self.count)

        def fire(neuron: int, times: np.ndarray, chance: float) -> None:
            times = times[generator.random(len(times)) < chance]
            trains[neuron].append(generator.normal(times, self.jitter))

        for neuron, delay in self.delays().items():
            fire(neuron, onsets + delay / speeds, self.chance)
        for k in range(10 * self.has_decoys):
            trains[70 + k].append(generator.uniform(0, seconds, generator.poisson(20 * seconds)))
            together = generator.uniform(0, seconds, generator.poisson(3 * seconds))
            for neuron in 3 * k, 80 + k:
                fire(neuron, together, 0.9)
        whole = [np.sort(np.concatenate(each)) for each in trains]
        thinned = [t[generator.random(len(t)) < generator.uniform(*self.kept)] for t in whole]
        return [t[(t >= 0) & (t < seconds)] for t in thinned]


def detected(trains: list[np.ndarray], seconds: float) -> asset.Result:
    spikes = asset.Recording(dict(enumerate(t * pq.s for t in trains)), 0 * pq.s, seconds * pq.s)
    return asset.detect(spikes, rng=0, **QUICK)


def compared(first: Session, second: Session, seed: int) -> asset.Comparison:
    """Even seeds search the sessions apart, and odd ones as two epochs of one recording."""
    generator = np.random.default_rng([1, seed])
    early, late = first.trains(generator), second.trains(generator)
    if seed % 2 == 0:
        return asset.compare(detected(early, first.seconds), detected(late, second.seconds), rng=0)
    joined = [np.append(a, b + first.seconds) for a, b in zip(early, late, strict=True)]
    edges = np.cumsum([0, first.seconds, second.seconds])
    return asset.compare(detected(joined, edges[-1]), epochs=[edges[:2], edges[1:]] * pq.s, rng=0)


def members(n_runs: int) -> None:
    sessions = {
        "Poisson, 0.2 Hz": Session("poisson", 0.2),
        "Poisson, 10 Hz": Session("poisson", 10),
        "cortex, 2 Hz": Session(),
        "cortex, 10 Hz": Session(hertz=10),
        "busy cells and assemblies": Session("cortex_assemblies", has_decoys=True),
        "speeds within 1.3": Session(warp=1.3),
        "jitter 20 ms": Session(jitter=0.02),
        "10 occurrences": Session(count=10),
    }
    print("data | runs | found | false | covered | width / jitter | participation | of others")
    for name, session in sessions.items():
        rows, truth = [], np.array(list(session.delays().values()))
        for seed in range(n_runs):
            result = detected(session.trains(np.random.default_rng([0, seed])), session.seconds)
            if not result.motifs:
                continue
            table = result.to_dataframe("membership").query("motif == 0")
            own, others = table[:N_MEMBERS], table[N_MEMBERS:]
            is_called = own.qvalue.to_numpy() <= 0.05
            called, true = own[is_called], truth[is_called]
            # The motif's clock has no origin of its own, nor a unit if the speeds vary.
            errors = called.delay_s - true
            errors -= np.polyval(np.polyfit(true, errors, int(session.warp > 1)), true)
            n_false = (others.qvalue <= 0.05).sum()
            covered = (errors.abs() <= called.delay_high_s - called.delay_s).mean()
            shares = own.participation.mean(), others.participation.mean()
            width = called.width_s.median() / session.jitter
            rows.append(
                [is_called.mean(), n_false / (n_false + len(true)), covered, width, *shares]
            )
        print(name, len(rows), *np.mean(rows, axis=0).round(3), sep=" | ", flush=True)


def _summary(name: str, first: Session, second: Session, n_runs: int) -> None:
    rows, before, after = [], first.delays(), second.delays()
    truth = {k: "moved" for k in before.keys() & after.keys() if before[k] != after[k]}
    truth |= dict.fromkeys(before.keys() - after.keys(), "left")
    truth |= dict.fromkeys(after.keys() - before.keys(), "joined")
    ratios = {"speed": second.speed / first.speed, "jitter": second.jitter / first.jitter}
    for seed in range(n_runs):
        comparison = compared(first, second, seed)
        if not len(pairs := comparison.to_dataframe().dropna(subset="change_pvalue")):
            continue
        pair = pairs.iloc[0]
        named = comparison.to_dataframe("neurons").query(f"pair == {pair['pair']}")
        named = named[named.change != "none"]
        right = (named.first_neuron.map(truth) == named.change).sum() / max(len(truth), 1)
        false = (~named.first_neuron.isin(truth)).sum() / max(len(named), 1)
        covered = [
            pair[f"{k}_ratio_low"] <= v <= pair[f"{k}_ratio_high"] for k, v in ratios.items()
        ]
        estimates = pair.speed_ratio, pair.jitter_ratio
        rows.append([pair.change_pvalue <= 0.05, right, false, *estimates, *covered])
    print(name, len(rows), *np.nanmean(rows, axis=0).round(3), sep=" | ", flush=True)


_HEADING = "second session | pairs | changed | named | false | speed | jitter | both covered"


def unchanged(n_runs: int) -> None:
    usual = Session()
    print(_HEADING)
    for name, second in {
        "the same": usual,
        "background 6 Hz": replace(usual, hertz=6),
        "0.6 of all spikes": replace(usual, kept=(0.6, 0.6)),
        "0.5 to 1 of each neuron's": replace(usual, kept=(0.5, 1)),
        "10 occurrences": replace(usual, count=10),
        "1.2 times as fast": replace(usual, speed=1.2),
    }.items():
        _summary(name, usual, second, n_runs)


def changed(n_runs: int) -> None:
    usual = Session()
    print(_HEADING)
    for name, second in {
        "10 moved": replace(usual, moved=10),
        "10 replaced": replace(usual, replaced=10),
        "jitter 8 ms": replace(usual, jitter=0.008),
    }.items():
        _summary(name, usual, second, n_runs)


def _split(result: asset.Result, motif: int, is_second: np.ndarray) -> float:
    """The p-value of change between two groups of a motif's occurrences."""
    own = result.motifs[motif]
    middles = (own.onsets + own.stops).magnitude[:, None] / 2 + [-1e-3, 1e-3]
    epochs = {"one": middles[~is_second] * pq.s, "other": middles[is_second] * pq.s}
    pairs = asset.compare(result, epochs=epochs, rng=0).to_dataframe()
    return pairs.query(f"first_motif == second_motif == {motif}").change_pvalue.min()


def halves(n_runs: int) -> None:
    """Of each motif, up to three: odd against even occurrences, and random halves."""
    generator = np.random.default_rng(0)
    print("recording | p of odd against even | random halves | changed")
    for name, read in {
        "songbird": recordings.songbird,
        "linear track": lambda: recordings.linear_track().spikes,
        "Achilles": lambda: recordings.achilles().spikes,
        "maps": lambda: known.maps().spikes,
        "striatum": lambda: known.striatum().spikes,
        "taps, 200 trials": lambda: known.taps(0, 200).spikes,
    }.items():
        result = asset.detect(read(), rng=0, max_lag=0.1 * pq.s, progress=False)
        sides = [np.arange(len(motif.onsets)) % 2 == 1 for motif in result.motifs[:3]]
        odd = [_split(result, k, side) for k, side in enumerate(sides)]
        shuffled = np.array(
            [_split(result, 0, generator.permutation(side)) for side in sides[:1] * n_runs]
        )
        counts = np.isfinite(shuffled).sum(), (shuffled <= 0.05).sum()
        print(name, np.round(odd, 3), *counts, sep=" | ", flush=True)


def presses(_: int) -> None:
    """The time between the two positions at which the rat usually presses, against its interval."""
    spikes, times = known.taps()
    result = asset.detect(spikes, rng=0, max_lag=0.1 * pq.s, progress=False)
    usual = np.nanmedian(result.motifs[0].position(times * pq.s).magnitude, axis=0) * pq.s
    first, second = (result.latencies(times[:, k] * pq.s, position=usual[k]) for k in (0, 1))
    is_whole = (first.events >= 0) & (first.events == second.events)
    intervals = np.diff(times)[first.events[is_whole], 0]
    between = intervals + (second.latencies - first.latencies).magnitude[is_whole]
    print(result.motifs[0], usual, first, second, sep="\n")
    print(f"r = {np.corrcoef(intervals, between)[0, 1]:.2f} in {len(intervals)} occurrences")


SECTIONS = {each.__name__: each for each in (members, unchanged, changed, halves, presses)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS), help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=20, help="data sets for each row")
    arguments = parser.parse_args()
    for section in arguments.sections:
        start = time.perf_counter()
        SECTIONS[section](arguments.runs)
        print(f"{section} took {time.perf_counter() - start:.0f} s\n")
