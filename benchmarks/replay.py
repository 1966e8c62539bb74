"""Replay: simulated bursts, those of a real recording, and the field's usual tests of them."""

import numpy as np
import quantities as pq
from scipy import ndimage, special, stats

import asset
from asset import simulate
from benchmarks.recordings import Track

#: The template is this many members, evenly spread over this many seconds.
MEMBERS, SECONDS = 30, 2.0
TEMPLATE = dict(enumerate(np.linspace(0, SECONDS, MEMBERS) * pq.s))
#: What the cells do in a burst without order.
BURSTS = (
    "single spikes",
    "cells that burst",
    "assemblies",
    "assemblies of neighbours",
    "loose assemblies of neighbours",
    "pairs of neighbours",
    "a rival order",
    "a bump that jumps",
)


def _jumping_bump(
    starts: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The times and cells of 22 spikes in each burst. The bump stays for 20 to 50 ms at a place."""
    since = generator.random((len(starts), 22)) * 0.15
    stays = (since / generator.uniform(0.02, 0.05, (len(starts), 1))).astype(int)
    places = np.take_along_axis(generator.uniform(0, MEMBERS - 1, (len(starts), 8)), stays, 1)
    return starts[:, None] + since, np.rint(generator.normal(places, 1.5))


def simulated_bursts(
    kind: str, n_replays: int, generator: np.random.Generator
) -> tuple[asset.Recording, np.ndarray, simulate.Planted | None]:
    """Five minutes of 100 cells at 1 Hz, with 150 bursts of 150 ms. Some replay the template.

    Returns the spikes, the bursts in seconds, and the replays.
    """
    starts = 2 * np.arange(150) + 0.2 + 1.4 * generator.random(150)
    is_replay = generator.permutation(150) < n_replays
    places = generator.permutation(100) if kind == "assemblies" else np.arange(100)
    shares = generator.beta(3, 3, (100, 1)) if kind == "cells that burst" else 0.5
    is_active = generator.random((100, 150)) < shares
    since = generator.beta(2, 2, (100, 150)) * 0.15
    if "assemblies" in kind or "pairs" in kind:
        groups = places // (2 if "pairs" in kind else 6)
        is_active = (generator.random((groups.max() + 1, 150)) < 0.6)[groups] & (
            generator.random((100, 150)) < 0.85
        )
        since = (generator.random((groups.max() + 1, 150)) * 0.15)[groups]
        since += generator.normal(0, 0.008 if "loose" in kind else 0.003, since.shape)
    if kind == "a rival order":
        since[:MEMBERS] = generator.permutation(np.linspace(0, 0.15, MEMBERS))[:, None]
        since[:MEMBERS] += generator.normal(0, 0.005, (MEMBERS, 150))
    is_active[:MEMBERS, is_replay] = False
    bump = _jumping_bump(starts[~is_replay], generator) if kind == "a bump that jumps" else None
    noise = simulate.background("poisson", 100, 1 * pq.Hz, 300 * pq.s, rng=generator)
    trains = {}
    for cell, train in noise.items():
        times = (starts + since[cell])[is_active[cell]]
        if bump is not None and cell < MEMBERS:
            times = bump[0][bump[1] == cell]
        if kind == "cells that burst":
            times = np.add.outer(times, 0.005 * np.arange(1 + cell % 4)).ravel()
        trains[cell] = np.sort(np.append(train.magnitude, times)) * pq.s
    spikes, planted = asset.Recording(trains, t_start=0 * pq.s, t_stop=300 * pq.s), None
    if n_replays:
        replay = simulate.SequenceKind(
            MEMBERS, 150 * pq.ms, 5 * pq.ms, 0.6, reversed_share=0.5, evenly_spaced=True
        )
        where = {"onsets": starts[is_replay] * pq.s, "neurons": list(TEMPLATE)}
        spikes, planted = simulate.plant_sequence(spikes, replay, rng=generator, **where)
    return spikes, np.column_stack([starts - 0.01, starts + 0.17]), planted


def planted_parts(
    orders: np.ndarray, share: float, generator: np.random.Generator, seconds: float = 120
) -> tuple[asset.Recording, list[dict], np.ndarray, np.ndarray]:
    """Every 2 s, a random part of one of these orders of cells, among 100 cells at 2 Hz.

    Members are 8 ms apart, and fire with a chance of 0.8 and a jitter of 5 ms. Returns the spikes,
    the templates, and each replay's start and stop and its template.
    """
    (count, size), starts = orders.shape, np.arange(0.5, seconds - 1, 2.0)
    starts, n_played = starts + generator.random(len(starts)), round(share * size)
    which = generator.integers(count, size=len(starts))
    firsts = generator.integers(size - n_played + 1, size=(len(starts), 1))
    cells = orders[which[:, None], firsts + np.arange(n_played)]
    times = generator.normal(starts[:, None] + 0.008 * np.arange(n_played), 0.005)
    fires = generator.random(times.shape) < 0.8
    noise = simulate.background("poisson", 100, 2 * pq.Hz, seconds * pq.s, rng=generator)
    trains = {
        cell: np.sort(np.append(train.magnitude, times[fires & (cells == cell)])) * pq.s
        for cell, train in noise.items()
    }
    templates = [
        dict(zip(row, 8 * np.arange(size) * pq.ms, strict=True)) for row in orders.tolist()
    ]
    spikes = asset.Recording(trains, t_start=0 * pq.s, t_stop=seconds * pq.s)
    return spikes, templates, starts[:, None] + [0, 0.008 * (n_played - 1)], which


def flat(spikes: asset.Recording) -> tuple[np.ndarray, np.ndarray]:
    """The times in seconds, ascending, and their ids."""
    times = np.concatenate([train.magnitude for train in spikes.values()])
    ids, order = np.repeat(list(spikes), list(map(len, spikes.values()))), np.argsort(times)
    return times[order], ids[order]


def population_bursts(track: Track) -> np.ndarray:
    """Outside the laps: 80 to 600 ms above the mean rate, with 8 cells and a peak of 2.5 sigma.

    The rate is smoothed over 12 ms. Smoothed over 700 ms it must be under 1.1 times its mean, which
    leaves out the time in which the animal runs.
    """
    (times, ids), laps = flat(track.spikes), np.concatenate(track.laps)
    edges = np.arange(times[0], times[-1], 0.002)
    counts = np.histogram(times, edges)[0] * 1.0
    rate, slow = (
        stats.zscore(ndimage.gaussian_filter1d(counts, 6)),
        ndimage.gaussian_filter1d(counts, 350),
    )
    runs = np.flatnonzero(np.diff(rate > 0, prepend=False, append=False)).reshape(-1, 2)
    is_calm = slow[runs.sum(axis=1) // 2] < 1.1 * counts.mean()
    bursts = edges[runs[is_calm & (np.maximum.reduceat(rate, runs[:, 0]) > 2.5)]]
    lengths = bursts[:, 1] - bursts[:, 0]
    in_laps = ((bursts[:, :1] < laps[:, 1]) & (bursts[:, 1:] > laps[:, 0])).any(axis=1)
    n_cells = np.array([len(set(ids[first:stop])) for first, stop in times.searchsorted(bursts)])
    return bursts[(lengths >= 0.08) & (lengths <= 0.6) & ~in_laps & (n_cells >= 8)]


def place_template(track: Track) -> dict[int, pq.Quantity]:
    """When each field's peak is passed in a lap of the median length at an even speed."""
    step = np.median(np.diff(track.laps[0])) / len(track.fields[1])
    return {key: peak * step * pq.s for key, peak in track.peaks.items()}


def rate_maps(track: Track) -> asset.RateMaps:
    return asset.RateMaps(track.fields, duration=np.median(np.diff(track.laps[0])) * pq.s)


def spearman(track: Track, bursts: np.ndarray) -> np.ndarray:
    """Each burst's p-value for the correlation of median spike times with the fields' peaks."""
    (times, ids), peaks, pvalues = flat(track.spikes), track.peaks, []
    for own in (slice(*bounds) for bounds in times.searchsorted(bursts)):
        cells = np.unique(ids[own])
        medians = [np.median(times[own][ids[own] == cell]) for cell in cells]
        pvalues.append(stats.spearmanr(medians, [peaks[cell] for cell in cells]).pvalue)
    return np.array(pvalues)


def _correlations(posteriors: np.ndarray) -> np.ndarray:
    """Of time (second last axis) with place (last), weighted by the posterior."""
    weights = posteriors / posteriors.sum(axis=(-2, -1), keepdims=True)
    axes = np.indices(posteriors.shape[-2:])
    time, place = (each - (weights * each).sum(axis=(-2, -1), keepdims=True) for each in axes)
    moments = [
        (weights * a * b).sum(axis=(-2, -1))
        for a, b in [(time, place), (time, time), (place, place)]
    ]
    return moments[0] / np.sqrt(moments[1] * moments[2] + 1e-12)


def decoded(track: Track, bursts: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """A Bayesian decoder's direction for each burst, or 0 where it sees no replay at p < 0.05.

    It has bins of 20 ms, and must beat both shuffled bins and bins rotated in space.
    """
    (times, ids), rates = flat(track.spikes), np.array(list(track.fields.values())) + 0.01
    directions, n_places = [], rates.shape[1]
    for start, stop in bursts:
        edges = np.arange(start, stop + 0.01, 0.02), np.arange(len(rates) + 1) + 0.5
        own = slice(*times.searchsorted([start, stop]))
        counts = np.histogram2d(times[own], ids[own], edges)[0]
        posterior = special.softmax(counts @ np.log(rates) - 0.02 * rates.sum(axis=0), axis=1)
        posterior *= counts.any(axis=1, keepdims=True)
        bins = np.tile(np.arange(len(counts)), (500, 1))
        turns = generator.integers(n_places, size=(*bins.shape, 1)) + np.arange(n_places)
        nulls = (
            posterior[generator.permuted(bins, axis=1)],
            posterior[bins[..., None], turns % n_places],
        )
        observed = _correlations(posterior)
        worst = max(np.mean(abs(_correlations(null)) >= abs(observed)) for null in nulls)
        directions.append(np.sign(observed) * (worst < 0.05))
    return np.array(directions)
