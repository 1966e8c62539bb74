"""Occurrences counted by epoch or by a label of the trials."""

from collections.abc import Hashable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from asset.core.checks import probability
from asset.core.extras import require
from asset.core.ids import repeated_indices
from asset.inference.selectivity import N_BLOCKS, rates_pvalue
from asset.spikes.binning import BinnedSpikes
from asset.spikes.intervals import read_intervals


class Chances(NamedTuple):
    """What is counted: occurrences, or each template in each event whether it was found or not."""

    motifs: np.ndarray
    trials: np.ndarray
    #: On their trials' clocks.
    starts: np.ndarray
    stops: np.ndarray
    speeds: np.ndarray
    found: np.ndarray
    #: None where all were learnt from.
    learnt: np.ndarray | None = None
    are_events: bool = False


def _named_intervals(name: Hashable, given: Any) -> np.ndarray:
    try:
        is_plain = isinstance(given, np.ndarray | list | tuple) and not hasattr(given, "durations")
        is_pair = is_plain and np.shape(given) == (2,)
        return read_intervals([given] if is_pair else given, "epoch")
    except (TypeError, ValueError) as error:
        raise type(error)(f"in {name!r}: {error}") from None


def _epochs(given: Any) -> dict[Hashable, np.ndarray]:
    if isinstance(given, Mapping):
        if not given:
            raise ValueError("epochs is an empty mapping")
        return {name: _named_intervals(name, each) for name, each in given.items()}
    bounds = read_intervals(given, "epoch")
    if hasattr(given, "durations") and len(given.labels):  # a Neo Epoch
        return {name: bounds[given.labels == name] for name in dict.fromkeys(given.labels.tolist())}
    return dict(enumerate(bounds[:, None]))


def _labels_by_id(labels: Any, spikes: BinnedSpikes) -> np.ndarray:
    ids = spikes.trial_ids or range(len(spikes.trial_starts))
    if missing := [key for key in ids if key not in labels]:
        raise ValueError(f"labels has none for trial {missing[0]!r}")
    return np.fromiter((labels[key] for key in ids), object)


def _codes_of_parts(codes: np.ndarray, spikes: BinnedSpikes) -> np.ndarray:
    """From one for each trial as it was given, or for each that unobserved time left of those."""
    n_trials = len(spikes.trial_starts)
    sizes = spikes.trial_parts or [1] * n_trials
    owners = repeated_indices(sizes)
    readings = [codes[owners]] if len(codes) == len(sizes) else []
    if len(codes) == n_trials and not (readings and np.diff(codes)[np.diff(owners) == 0].any()):
        readings.append(codes)
    if not readings:
        raise ValueError(f"there are {len(codes)} labels for {len(sizes)} trials")
    if not np.array_equal(readings[0], readings[-1]):
        raise ValueError(
            "these labels fit both the trials as given and those that unobserved time left of "
            "them: give a mapping from each trial_id to its label"
        )
    return readings[0]


def _trials_by_label(labels: Any, spikes: BinnedSpikes, pandas: Any) -> list[tuple[Any, Any]]:
    if not spikes.has_trials:
        raise ValueError("labels need trials, and this result has none: give epochs")
    if isinstance(labels, str | Set) or not np.iterable(labels):
        raise TypeError(f"labels must list a label for each trial, not be {labels!r}")
    is_by_id = isinstance(labels, Mapping)
    listed = _labels_by_id(labels, spikes) if is_by_id else np.fromiter(labels, object)
    codes, names = pandas.factorize(listed, use_na_sentinel=False)
    codes = codes if is_by_id else _codes_of_parts(codes, spikes)
    return [(name, codes == code) for code, name in enumerate(names)]


def _are_inside(times: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    starts, stops = np.sort(intervals, axis=0).T
    return starts.searchsorted(times, "right") > stops.searchsorted(times, "right")


def _time_inside(starts: np.ndarray, stops: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Time that several of the intervals cover counts once."""
    edges = np.unique(intervals)
    covered = np.append(0, np.cumsum(np.diff(edges) * _are_inside(edges[:-1], intervals)))
    return np.interp(stops, edges, covered) - np.interp(starts, edges, covered)


def _rates(counts: np.ndarray, seconds: float, tail: float) -> dict[str, Any]:
    """With Garwood's interval."""
    from scipy.special import gammaincinv

    low = np.where(counts > 0, gammaincinv(counts.clip(1), tail), 0)
    rates = np.array([counts, low, gammaincinv(counts + 1, 1 - tail)]) / (seconds or np.nan)
    names = "rate_hz", "rate_low_hz", "rate_high_hz"
    return {"observed_s": seconds} | dict(zip(names, rates, strict=True))


def _shares(counts: np.ndarray, totals: np.ndarray, tail: float) -> dict[str, Any]:
    """With Clopper and Pearson's interval."""
    from scipy.special import betaincinv

    misses = totals - counts
    low = np.where(counts > 0, betaincinv(counts.clip(1), misses + 1, tail), 0)
    high = np.where(misses > 0, betaincinv(counts + 1, misses.clip(1), 1 - tail), 1)
    shares = np.where(totals > 0, [counts / totals.clip(1), low, high], np.nan)
    names = "share", "share_low", "share_high"
    return {"n_events": totals} | dict(zip(names, shares, strict=True))


class Grouping(NamedTuple):
    """The trials with one label, within one epoch."""

    epoch: Hashable
    label: Any
    intervals: np.ndarray
    #: The recorded time of each trial that lies in it.
    seconds: np.ndarray
    #: Whether each of the chances does.
    is_inside: np.ndarray


def _trial_bounds(spikes: BinnedSpikes) -> tuple[np.ndarray, np.ndarray]:
    return spikes.trial_starts, spikes.trial_starts + np.diff(spikes.trial_edges)


def _middles(spikes: BinnedSpikes, chances: Chances) -> np.ndarray:
    """What a trial's edge cuts short goes by the part that was observed."""
    starts, stops = (each[chances.trials] for each in _trial_bounds(spikes))
    middles = np.clip([chances.starts, chances.stops], starts, stops).mean(axis=0)
    return np.minimum(middles, np.nextafter(stops, -np.inf))


def groups_of(spikes: BinnedSpikes, chances: Chances, epochs: Any, labels: Any) -> list[Grouping]:
    """By epoch and then by label."""
    (starts, stops), middles = _trial_bounds(spikes), _middles(spikes, chances)
    whole = {None: np.array([[starts.min(), stops.max()]])}
    labelled = [(None, np.ones(len(starts), bool))]
    if labels is not None:
        labelled = _trials_by_label(labels, spikes, require("pandas", "io", "Grouping by labels"))
    groups = []
    for epoch, intervals in (whole if epochs is None else _epochs(epochs)).items():
        times = _time_inside(starts, stops, intervals).round(9)
        in_epoch = _are_inside(middles, intervals) & (chances.trials >= 0)
        groups += [
            Grouping(epoch, label, intervals, times * trials, in_epoch & trials[chances.trials])
            for label, trials in labelled
        ]
    if not any(group.seconds.any() for group in groups):
        raise ValueError(
            f"no epoch lies within the data, which span {starts.min():g} to {stops.max():g} s"
        )
    return groups


def _blocks(
    spikes: BinnedSpikes, chances: Chances, group: Grouping, n_motifs: int
) -> tuple[np.ndarray, np.ndarray]:
    """By motif and equal block of the group's time: the occurrences, and the seconds or events."""
    trials, middles = chances.trials[group.is_inside], _middles(spikes, chances)[group.is_inside]
    since = _time_inside(spikes.trial_starts[trials], middles, group.intervals)
    since += (np.cumsum(group.seconds) - group.seconds)[trials]
    length = group.seconds.sum() / N_BLOCKS
    blocks = np.minimum(since // (length or 1), N_BLOCKS - 1).astype(np.int64)
    cells = chances.motifs[group.is_inside] * N_BLOCKS + blocks
    counts, events = (
        np.bincount(cells, each, n_motifs * N_BLOCKS).reshape(-1, N_BLOCKS)
        for each in (chances.found[group.is_inside], None)
    )
    return counts, events if chances.are_events else np.full(counts.shape, length)


def _pvalues(
    spikes: BinnedSpikes, chances: Chances, groups: list[Grouping], n_motifs: int
) -> np.ndarray:
    """For each motif, that its groups do not differ."""
    union = np.concatenate([group.intervals for group in groups])
    twice = sum(group.seconds for group in groups) - _time_inside(*_trial_bounds(spikes), union)
    if twice.max() > 1e-6:
        return np.full(n_motifs, np.nan)
    blocks = np.array([_blocks(spikes, chances, group, n_motifs) for group in groups])
    return np.array([rates_pvalue(blocks[:, 0, k], blocks[:, 1, k]) for k in range(n_motifs)])


def count_table(
    spikes: BinnedSpikes, chances: Chances, n_motifs: int, epochs: Any, labels: Any, level: float
) -> Any:
    """The table of :meth:`asset.Result.count`."""
    pandas = require("pandas", "io", "count")
    if not 0 < probability(level, "confidence") < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95, not be {level}")
    tail, groups = (1 - level) / 2, groups_of(spikes, chances, epochs, labels)
    tests = {"pvalue": _pvalues(spikes, chances, groups, n_motifs)} if len(groups) > 1 else {}

    def tally(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(chances.motifs[chosen], minlength=n_motifs)

    parts = []
    for epoch, label, _, seconds, inside in groups:
        found = inside & chances.found
        counts, backward = tally(found), tally(found & (chances.speeds < 0))
        part: dict[str, Any] = {"motif": np.arange(n_motifs)}
        part |= {} if epochs is None else {"epoch": [epoch] * n_motifs}
        part |= {} if labels is None else {"label": [label] * n_motifs}
        part |= {"count": counts, "forward": counts - backward, "backward": backward}
        part |= {} if chances.learnt is None else {"learnt": tally(found & chances.learnt)}
        part |= {"n_trials": np.count_nonzero(seconds)} if spikes.has_trials else {}
        part |= _rates(counts, seconds.sum(), tail)
        part |= _shares(counts, tally(inside), tail) if chances.are_events else {}
        parts.append(pandas.DataFrame(part | tests))
    return pandas.concat(parts).sort_values("motif", kind="stable", ignore_index=True)
