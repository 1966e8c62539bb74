"""Matches as flat arrays, and the motifs that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from asset.core.columns import no_flags, no_floats, no_ints
from asset.core.ranges import expand, offsets
from asset.core.threads import thread_map
from asset.matches.bands import Band
from asset.matches.plan import Plan
from asset.matches.verdicts import Tests, Verdict
from asset.model.decoding import Likelihood
from asset.model.description import occurrence_table, own_spikes, played, with_members
from asset.model.motif import Motif, laps, occurrence_numbers, scored
from asset.model.paths import Paths
from asset.model.table import MotifTable, joined

#: A path is set between the speeds that were tried by at most this share of its speed.
_MOST_CORRECTION = 0.25


@dataclass(frozen=True, eq=False)
class MatchTable:
    """One row for each match, or for each template in each event."""

    motifs: np.ndarray = no_ints()
    #: -1 without events.
    events: np.ndarray = no_ints()
    #: -1 for an event in no trial.
    trials: np.ndarray = no_ints()
    onsets: np.ndarray = no_floats()
    stops: np.ndarray = no_floats()
    speeds: np.ndarray = no_floats()
    scores: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    qvalues: np.ndarray = no_floats()
    #: Whether it is one of its motif's occurrences.
    found: np.ndarray = no_flags()
    #: Whether the template was learnt from these very spikes.
    learnt: np.ndarray = no_flags()
    #: The template's positions at the onset and at the stop.
    span_firsts: np.ndarray = no_floats()
    span_lasts: np.ndarray = no_floats()
    #: Against the best rival; NaN without one.
    log_odds: np.ndarray = no_floats()


def _motif(likelihood: Likelihood, paths: Paths) -> Motif:
    return scored(likelihood, paths, np.zeros(len(paths)))


def _between_speeds(likelihood: Likelihood, paths: Paths) -> Paths:
    """Each segment on the line through its own spikes, whose speed need not have been tried."""
    is_moving, times = paths.speeds != 0, likelihood.activity.spikes.times
    middles, reach = paths.times.mean(axis=1), _MOST_CORRECTION * np.abs(paths.speeds)
    own = own_spikes(_motif(likelihood, paths), [])
    segments = paths.times[:, 0].searchsorted(times[own.spikes], "right") - 1
    since, total = times[own.spikes] - middles[segments], partial(np.bincount, segments)
    count, first, second, level, trend = (
        total(each, len(middles))
        for each in (np.ones(len(since)), since, since**2, own.errors, own.errors * since)
    )
    # A little weight at either end, with no error, steadies a segment that has few spikes.
    weight, spread = count + 0.5, second + paths.durations**2 / 8
    slopes = ((weight * trend - first * level) / (weight * spread - first**2)).clip(-reach, reach)
    errors = ((level - slopes * first) / weight)[:, None]
    errors = errors + slopes[:, None] * (paths.times - middles[:, None])
    return replace(paths, positions=paths.positions - errors * is_moving[:, None])


def _occurrences(plan: Plan, paths: Paths, band: Band, speed: float) -> Paths:
    """The paths of a scan as :func:`detect` counts them: joined across gaps, and cut into laps."""
    fields, at_speed = plan.template.fields(band.width, speed), paths.moved(lambda x: x / speed)
    numbers = occurrence_numbers(at_speed, plan.activity, fields, band.width / speed)
    paths = replace(paths, owners=numbers[paths.owners])
    return laps(paths, plan.template.period) if plan.template.period else paths


def _best_parts(parts: Paths, wholes: Paths, tests: Tests) -> Tests:
    """For each of ``wholes``, the test of the best of the ``parts`` that it overlaps."""
    (starts, stops), (firsts, lasts) = (each.ends(each.times).T for each in (parts, wholes))
    ranges = zip(stops.searchsorted(firsts + 1e-9), starts.searchsorted(lasts), strict=True)
    # NaN is the least here, so an occurrence is learnt if any part is.
    best = [low + tests.pvalues[low : max(high, low + 1)].argmin() for low, high in ranges]
    return tests.take(np.array(best, np.int64))


def _reordered(table: MotifTable, order: np.ndarray) -> MotifTable:
    """One motif's occurrences in this order."""
    names = [
        "trials",
        "onsets",
        "stops",
        "span_firsts",
        "span_lasts",
        "speeds",
        "occurrence_scores",
    ]
    columns = {name: getattr(table, name)[order] for name in names}
    for group, names in ("knot", ["knot_times", "knot_positions"]), ("spike", ["spikes"]):
        indptr = getattr(table, f"{group}_indptr")
        _, indices = expand(indptr[order], indptr[order + 1])
        columns |= {name: getattr(table, name)[indices] for name in names}
        columns[f"{group}_indptr"] = offsets(np.diff(indptr)[order])
    return replace(table, **columns)


def _tables(
    number: int, verdict: Verdict, clocks: np.ndarray, trials: np.ndarray | None, bin_size: float
) -> tuple[MotifTable, MatchTable]:
    plan, found, tests, pvalue = verdict
    template, spikes = plan.template, plan.activity.spikes
    is_found = tests.found if trials is None else tests.found[found.pieces]
    # All are described with the peaks that fit most of them, at their usual speed.
    finest, speed = plan.ranges[0][0], 1.0
    band = Band(finest.width, 1.0, np.array([finest.slowest, plan.ranges[-1][0].fastest]))
    if is_found.any():
        speed = float(np.median(1 / np.abs(found.paths.paces()[is_found])))
        band = Band(
            float(np.quantile(found.widths[is_found], 0.5, method="lower")), 1.0, np.array([speed])
        )
    likelihood, paths = band.likelihood(template, plan.activity), found.paths
    if trials is None:
        parts = paths.take(is_found)
        paths = _occurrences(plan, parts, band, speed) if len(parts) else parts
        tests = _best_parts(parts, paths, tests.take(is_found))
    paths, last = _between_speeds(likelihood, paths), float(template.delays[-1])

    def table_of(paths: Paths) -> MotifTable:
        paths = played(paths, spikes, last, template.period, 2 * finest.width)
        own = spikes.trial_of(paths.times.mean(axis=1))
        return occurrence_table(paths, clocks, own, last, template.period, bin_size)

    rows = np.arange(len(paths)) if trials is None else found.pieces
    every, motif = table_of(paths), _motif(likelihood, paths)
    columns = np.full((6, len(tests.found)), np.nan)
    played_columns = "onsets", "stops", "speeds", "scores", "span_firsts", "span_lasts"
    times, spans = (every.onsets, every.stops), (every.span_firsts, every.span_lasts)
    columns[:, rows] = *times, every.speeds, motif.scores, *spans
    matches = MatchTable(
        motifs=np.full(len(tests.found), number),
        events=np.full(len(rows), -1) if trials is None else np.arange(len(trials)),
        trials=every.trials if trials is None else trials,
        **dict(zip(played_columns, columns, strict=True)),
        **tests._asdict(),
    )

    # The occurrences come in the order of their rows, which for events is as they were given.
    motif = motif.take(tests.found[rows])
    own, peaks = own_spikes(motif, []), motif.fields.peaks
    members = peaks.take(peaks.neurons.searchsorted(template.neurons))
    # A path ends at a spike, and the fields need the silence beyond it too.
    margins = np.outer(np.sign(motif.paths.paces()), [-2 * band.width, 2 * band.width])
    wider = motif.paths.extended(spikes, motif.paths.ends(motif.paths.positions) + margins)
    table = with_members(table_of(motif.paths), motif, wider, members, own, likelihood.line)
    jitter = np.sqrt(np.mean(own.errors**2)) if len(own.errors) else template.width or np.nan
    table = replace(
        table,
        pvalues=np.array([pvalue]),
        jitters=np.array([jitter]),
        explained=np.full(1, np.nan),
        spikes=plan.indices[own.spikes],
    )
    return _reordered(table, np.argsort(rows[tests.found[rows]])), matches


def tabulate_matches(
    verdicts: Sequence[Verdict], clocks: np.ndarray, trials: np.ndarray | None, bin_size: float
) -> tuple[MotifTable, MatchTable]:
    """A motif for each template, with or without occurrences. ``trials`` are those of events."""
    pairs = thread_map(
        lambda k: _tables(k, verdicts[k], clocks, trials, bin_size), range(len(verdicts))
    )
    parts = (vars(rows).values() for rows in (MatchTable(), *(rows for _, rows in pairs)))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return joined([motif for motif, _ in pairs]), MatchTable(*columns)
