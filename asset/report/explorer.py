"""What the page's script needs to show every occurrence among the spikes."""

import base64
import itertools
import json
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asset.core.wording import counted, number_text, pvalue_text, time_text
from asset.plot.membership import measured
from asset.plot.patterns import Pattern, choose
from asset.plot.style import time_unit
from asset.report.excerpts import MARGIN, Excerpts, Timeline, choose_excerpts
from asset.results import Matches, Result
from asset.results.display import brief
from asset.spikes import intervals

#: Of untested candidates, which may be a million, the page holds this many.
MOST_SSES = 50
#: The step of the spike times in a page, in seconds, unless it lasts for days.
_TICK = 1e-4
_DECIMALS = 6
#: About what a spike takes once it is packed.
_SPIKE_BYTES = 3


class Explorer(NamedTuple):
    #: As JSON holds it. Users' text is compressed with the rest, so no markup can hide in it.
    data: dict[str, Any]
    #: What is left out, or nothing.
    omission: str


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _packed(values: np.ndarray) -> dict[str, Any]:
    """Whole numbers below 2 ** 32: all lowest bytes, then the next, which compresses well."""
    planes = values.astype("<u4").reshape(-1, 1).view(np.uint8).T
    width = max(-(-int(values.max(initial=0)).bit_length() // 8), 1)
    packer = zlib.compressobj(strategy=zlib.Z_RLE)  # noise has no repeats worth a search
    content = packer.compress(planes[:width].tobytes()) + packer.flush()
    return {"length": values.size, "bytes": encoded(content)}


def _numbers(values: Any) -> list[Any]:
    return np.round(values, _DECIMALS).tolist()


def _column(name: str, values: Any, shown: Any = 0) -> dict[str, Any]:
    """Sorted by ``values``. ``shown`` is their number of decimals, or a text for each."""
    key = "decimals" if isinstance(shown, int) else "texts"
    return {"name": name, "values": _numbers(values), key: shown}


def _tests(result: Matches, number: int) -> list[dict[str, Any]]:
    own = np.flatnonzero((result.templates == number) & result.found)
    columns = []
    for name, values, floor in (
        ("p", result.pvalues, result.smallest_pvalue),
        ("q", result.qvalues, 0),
    ):
        known = np.nan_to_num(values[own], nan=2)
        texts = ["not tested" if each > 1 else pvalue_text(each, floor) for each in known]
        columns.append(_column(name, np.log(known.clip(1e-300)), texts))
    events = [] if result.events is None else [_column("Event", result.match_table.events[own])]
    return columns + events


def _motion(result: Result, number: int, pattern: Pattern) -> list[dict[str, Any]]:
    ways, speeds = np.where(pattern.speeds < 0, "backward", "forward"), np.abs(pattern.speeds)
    return [
        _column("Direction", np.sign(pattern.speeds), ways.tolist()),
        _column("Speed", speeds, [number_text(each, 2) for each in speeds.tolist()]),
        *(_tests(result, number) if isinstance(result, Matches) else []),
    ]


def _columns(result: Result, number: int, pattern: Pattern, sizes: Any) -> list[dict[str, Any]]:
    """The table of one pattern's occurrences."""
    columns, spikes = [_column("No.", np.arange(len(sizes)))], result.spikes
    decimals = 3 if pattern.usual_length > 0.02 else 4
    if spikes.has_trials:
        ids = spikes.trial_ids
        texts = [f"{k} ({brief([ids[k]])})" if ids else str(k) for k in pattern.trials]
        columns.append(_column("Trial", pattern.trials, texts))
    if spikes.has_trials and spikes.shared_clock:
        since = pattern.onsets - spikes.trial_starts[pattern.trials]
        columns.append(_column("In trial (s)", since, decimals))
    columns += [
        _column("Onset (s)", pattern.onsets, decimals),
        _column("Stop (s)", pattern.stops, decimals),
    ]
    if result.tested:
        columns += _motion(result, number, pattern)
        if not np.isnan(scores := result.motifs[number].scores).any():
            columns.append(_column("Score", scores, 1))
        if not pattern.is_whole.all():
            firsts, lasts = result.motifs[number].spans.magnitude.T
            columns += [_column("From (s)", firsts, decimals), _column("To (s)", lasts, decimals)]
    return [*columns, _column("Spikes", sizes)]


def _certainty(result: Result, number: int, pattern: Pattern) -> dict[str, list[str]]:
    """The columns of the table of members that no one occurrence changes."""
    unit, factor = time_unit(pattern.duration)
    decimals = 1 + (unit == "s" and pattern.duration < 10)

    def texts(times: np.ndarray) -> list[str]:
        return [f"{each:z.{decimals}f}" for each in factor * times]

    columns = {f"Delay ({unit})": texts(pattern.delays)}
    if not result.tested or np.isnan((found := measured(result, number)).pvalues).all():
        return columns
    fields = zip(texts(found.delays), texts(found.margins), np.isfinite(found.margins), strict=True)
    return columns | {
        f"Field at ({unit})": [f"{at} ± {by}" if is_sure else "" for at, by, is_sure in fields],
        "p": ["" if np.isnan(each) else pvalue_text(each) for each in found.pvalues],
        "Takes part": ["" if np.isnan(each) else f"{each:.0%}" for each in found.participation],
    }


def _grouped(result: Result, number: int) -> tuple[Pattern, np.ndarray]:
    """A pattern with its spikes in the order of its occurrences, and how many each has."""
    pattern = choose(result, number)
    assert pattern is not None
    # The links of an SSE may name one spike twice.
    keys = np.sort(pattern.spike_occurrences.astype(np.int64) << 32 | pattern.spikes)
    owners, spikes = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32)
    sizes = np.bincount(owners, minlength=len(pattern.onsets))
    return replace(pattern, spikes=spikes, spike_occurrences=owners), sizes


def _legs(pattern: Pattern) -> list[list[float]]:
    """For each occurrence, four numbers a move: two times after the onset, and the positions."""
    legs = pattern.paths.legs().moving()
    onsets = pattern.onsets[legs.occurrences]
    rows = np.column_stack([legs.starts - onsets, legs.stops - onsets, legs.firsts, legs.lasts])
    flat = _numbers(rows.ravel())
    edges = 4 * legs.occurrences.searchsorted(np.arange(len(pattern.onsets) + 1))
    return [flat[first:stop] for first, stop in itertools.pairwise(edges.tolist())]


def _described(result: Result, number: int, pattern: Pattern, sizes: Any) -> dict[str, Any]:
    return {
        "name": f"{'Motif' if result.tested else 'SSE'} {number}",
        "color": pattern.color,
        "neurons": pattern.neurons.tolist(),
        "delays": _numbers(pattern.delays),
        "legs": _legs(pattern),
        "certainty": _certainty(result, number, pattern),
        "untested": np.flatnonzero(pattern.learnt).tolist(),
        "trials": pattern.trials.tolist(),
        "columns": _columns(result, number, pattern, sizes),
    }


def _spikes(line: Timeline, patterns: list[Pattern], is_kept: np.ndarray, tick: float) -> Any:
    kept = np.flatnonzero(is_kept)
    ticks = np.rint((line.times[kept] - line.bounds[0]).clip(0) / tick).astype(np.int64)
    own = kept.searchsorted(np.concatenate([kept[:0], *map(line.own, patterns)]))
    return {
        "steps": _packed(np.diff(ticks, prepend=0)),
        "neurons": _packed(line.neurons[kept]),
        "own": _packed(np.diff(own, prepend=0) % 2**32),
    }


def _omission(line: Timeline, patterns: list[Pattern], excerpts: Excerpts) -> str:
    if excerpts.is_kept.all():
        return ""
    n_kept, n_all = np.count_nonzero(excerpts.is_kept), sum(len(each.onsets) for each in patterns)
    first = time_text(excerpts.complete[0, 1] - line.bounds[0], 2)
    text = (
        f"To stay small, this page holds {n_kept:,} of the {counted(len(line.times), 'spike')}: "
        f"those of the first {first}"
    )
    if n_all:
        windows = [line.around(each) for each in patterns]
        n_whole = intervals.covers(excerpts.complete, np.concatenate(windows)).sum()
        n_members = sum(map(np.sum, map(intervals.covers, excerpts.members_complete, windows)))
        text += f", every occurrence's own, and all others around {n_whole:,} of the "
        text += counted(n_all, "occurrence")
        if n_members > n_whole:
            text += f"; around {n_members - n_whole:,} more, those of the motif's neurons"
    return f"{text}. Elsewhere it shows rates. The saved result has every spike."


def explorer(result: Result, room: int) -> Explorer:
    """With as many spikes as fit into about ``room`` bytes."""
    count = len(result.motifs) if result.tested else min(len(result.sses), MOST_SSES)
    grouped, line = [_grouped(result, k) for k in range(count)], Timeline.of(result.spikes)
    patterns, tick = [each for each, _ in grouped], max(_TICK, np.ptp(line.bounds) / 4e9)
    about = {
        "names": [brief([key]) for key in result.spikes.ids],
        "bounds": line.bounds,
        "tick": tick,
        "margin": MARGIN,
        "ownClocks": not result.spikes.shared_clock,
        "trials": _numbers(line.trials),
        "shifts": _numbers(line.shifts),
        "events": _numbers(result.event_bounds) if isinstance(result, Matches) else [],
        "motifs": [_described(result, k, *each) for k, each in enumerate(grouped)],
    }
    most, counts = room // _SPIKE_BYTES, None
    for _ in range(3):
        excerpts = choose_excerpts(line, patterns, max(most, 0))
        if counts is None and not excerpts.is_kept.all():
            counts = _packed(line.counts())
        complete = [_numbers(each) for each in (excerpts.complete, *excerpts.members_complete)]
        text = json.dumps(about | {"complete": complete}, separators=(",", ":"), allow_nan=False)
        data = _spikes(line, patterns, excerpts.is_kept, tick)
        data |= {"counts": counts, "about": encoded(zlib.compress(text.encode(), 3))}
        if (excess := len(json.dumps(data)) - room) <= 0:
            break
        most = min(most, int(np.count_nonzero(excerpts.is_kept))) - excess // 2 - most // 50
    return Explorer(data, _omission(line, patterns, excerpts))
