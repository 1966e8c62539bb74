"""The outcome of seeking given templates."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import quantities as pq

from asset.core.wording import counted, pvalue_text, time_text
from asset.matches.table import MatchTable
from asset.results import archive
from asset.results.counts import Chances
from asset.results.display import ROWS_SHOWN, Table, brief, median_speed
from asset.results.result import MOTIF_TABLES, Result
from asset.results.scope import Scope, match_scope
from asset.results.tables import trial_columns


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Result):
    """What :func:`asset.match` found. It is a :class:`Result` with a motif for each template.

    The arrays have one entry for each match, by template and then by time. With ``events`` they
    have one for each template in each event, in the order given. An event in which fewer than
    four members fired is not tested and has NaN. One that holds no path has p = 1, and NaN for
    what describes a path.

    Attributes
    ----------
    motifs : list of Motif
        Each template, in the order given, with the members that the data have. Its occurrences
        are the matches that are ``found``, and its ``pvalue`` says whether it occurs more than
        chance at all, corrected for the number of templates.
    missing : list of list
        For each template, the ids of the members that the data lack.
    events : Quantity of shape (n, 2), or None
        The events as given.
    """

    KIND: ClassVar[str] = "match"
    TABLES: ClassVar[tuple[str, ...]] = (*MOTIF_TABLES, "matches")

    match_table: MatchTable = field(default_factory=MatchTable)
    missing: list[list[Hashable]] = field(default_factory=list)
    event_bounds: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def events(self) -> pq.Quantity | None:
        return self.event_bounds * pq.s if len(self.event_bounds) else None

    @property
    def templates(self) -> np.ndarray:
        """The index of each match's template in ``motifs``."""
        return self.match_table.motifs

    @property
    def trials(self) -> np.ndarray | None:
        """The trial of each match, counted from 0; -1 for an event in none. None without trials."""
        return self.match_table.trials if self.spikes.has_trials else None

    @property
    def onsets(self) -> pq.Quantity:
        """When what was played starts."""
        return self.match_table.onsets * pq.s

    @property
    def stops(self) -> pq.Quantity:
        """When it ends."""
        return self.match_table.stops * pq.s

    @property
    def spans(self) -> pq.Quantity:
        """Rows of the template's position at the onset and at the stop, as in ``Motif.spans``."""
        return np.column_stack([self.match_table.span_firsts, self.match_table.span_lasts]) * pq.s

    @property
    def log_odds(self) -> np.ndarray:
        """The natural logarithm of the odds against the best rival template there.

        Rivals share most of their members. NaN for a template that has none.
        """
        return self.match_table.log_odds

    @property
    def speeds(self) -> np.ndarray:
        """1 is the template's pace, and a negative speed runs backwards."""
        return self.match_table.speeds

    @property
    def scores(self) -> np.ndarray:
        """The log likelihood ratio of each match, as in ``Motif.scores``."""
        return self.match_table.scores

    @property
    def pvalues(self) -> np.ndarray:
        """Each match's own p-value. NaN where it is ``learnt``."""
        return self.match_table.pvalues

    @property
    def qvalues(self) -> np.ndarray:
        """The p-values corrected for the false discovery rate, over all templates."""
        return self.match_table.qvalues

    @property
    def found(self) -> np.ndarray:
        """Whether each counts as an occurrence. Without events, all do."""
        return self.match_table.found

    @property
    def learnt(self) -> np.ndarray:
        """Whether each overlaps an occurrence that its template was learnt from: no test."""
        return self.match_table.learnt

    @property
    def pvalue(self) -> float:
        """Whether any template occurs more than chance, apart from where it was learnt."""
        return float(self.motif_table.pvalues.min())

    @property
    def is_rigid(self) -> bool:
        """Whether it comes from release 0.2, which matched whole templates at one speed.

        :meta private:
        """
        return "resolutions" not in self.settings

    @property
    def smallest_pvalue(self) -> float:
        """The floor under each event's p-value: 0, except in results of release 0.2."""
        has_floor = self.is_rigid and self.events is not None
        return 1 / (self.settings["n_shuffles"] + 1) if has_floor else 0.0

    @property
    def null_hypothesis(self) -> str:
        if self.is_rigid:
            return (
                "The members that fire together, each with its own spikes and bursts, come in no "
                "order that is related to the template's."
            )
        return (
            "The template's places are visited in no order: members fire alone, in bursts, or "
            "together with those of neighbouring fields, as far as the data show such assemblies."
        )

    def summary(self) -> str:
        """How many events were tested and how many are significant, and what was left out."""
        rows, templates = self.match_table, counted(len(self.motifs), "template")
        is_fresh = rows.found & ~rows.learnt
        if self.events is None:
            speeds, n_learnt = rows.speeds[is_fresh], int(rows.learnt.sum())
            text = f"{counted(len(speeds), 'occurrence')} of {templates} {self._where()}"
            notes = [f"{counted(n_learnt, 'more was', 'more were')} learnt from, and no test."]
            notes *= n_learnt > 0
        else:
            # An event that holds several templates has the direction of the best.
            best = np.flatnonzero(is_fresh)[np.argsort(-rows.scores[is_fresh], kind="stable")]
            speeds = rows.speeds[best[np.unique(rows.events[best], return_index=True)[1]]]
            tested = set(rows.events[~np.isnan(rows.pvalues)].tolist())
            learnt, outside = (
                set(rows.events[own].tolist()) - tested for own in (rows.learnt, rows.trials < 0)
            )
            text = (
                f"Of {counted(len(tested), 'event')} tested for {templates} {self._where()}, "
                f"{counted(len(speeds), 'is', 'are')} significant"
            )
            reasons = {
                "learnt from": len(learnt),
                "outside the data": len(outside),
                "with too few members that fired": len(self.event_bounds)
                - len(tested | learnt | outside),
            }
            left = ", ".join(f"{count:,} {why}" for why, count in reasons.items() if count)
            notes = [f"Events that are no test: {left}."] * bool(left)
        ways = f" ({(speeds > 0).sum():,} forwards, {(speeds < 0).sum():,} backwards)"
        rate = f"at a false discovery rate of {self.settings['alpha']:g}"
        return " ".join([f"{text}{ways * bool(len(speeds))}, {rate}.", *notes])

    def scope(self) -> Scope:
        return {} if self.found.any() else match_scope(self)

    def _overview(self) -> tuple[Table, str]:
        heading = ["motif", "p", "occurrences", "backward", "duration", "median speed"]
        table = [[*heading, "neurons", "missing"]]
        for k, motif in enumerate(self.motifs[:ROWS_SHOWN]):
            counts = len(motif.speeds), (motif.speeds < 0).sum()
            row = k, pvalue_text(motif.pvalue), *counts, time_text(motif.duration.item())
            more = median_speed(motif.speeds), len(motif.neurons), brief(self.missing[k])
            table.append([*map(str, (*row, *more))])
        rest = len(self.motifs) - ROWS_SHOWN
        notes = [f"... and {rest:,} more."] * (rest > 0)
        notes += ["What a motif was learnt from is in these counts, and not in p."] * bool(
            self.learnt.any()
        )
        return table, " ".join(notes)

    def columns(self, table: str | None = None) -> dict[str, np.ndarray]:
        """The columns of :meth:`to_dataframe`. The default table, ``"matches"``, has the arrays."""
        rows = self.match_table
        tests = {"pvalue": rows.pvalues, "qvalue": rows.qvalues, "learnt": rows.learnt}
        if not np.isnan(rows.log_odds).all():
            tests["log_odds"] = rows.log_odds
        if self.events is not None:
            tests["event"] = rows.events
        if table == "occurrences":
            return super().columns(table) | {name: v[rows.found] for name, v in tests.items()}
        if table == "motifs":
            missing = np.fromiter(self.missing, object, len(self.missing))
            return super().columns(table) | {"missing": missing}
        if table not in (None, "matches"):
            return super().columns(table)
        columns = {"motif": rows.motifs}
        if self.events is not None:
            starts, stops = self.event_bounds[rows.events].T
            columns |= {"event": tests.pop("event"), "event_start_s": starts, "event_stop_s": stops}
        columns |= trial_columns(self.spikes, rows.trials)
        columns |= {"onset_s": rows.onsets, "stop_s": rows.stops, "speed": rows.speeds}
        columns |= {"score": rows.scores} | tests | {"found": rows.found}
        return columns | {"span_first_s": rows.span_firsts, "span_last_s": rows.span_lasts}

    def _chances(self) -> Chances:
        rows, has_events = self.match_table, self.events is not None
        starts, stops = (
            self.event_bounds[rows.events].T if has_events else (rows.onsets, rows.stops)
        )
        tests = rows.found, rows.learnt, has_events
        return Chances(rows.motifs, rows.trials, starts, stops, rows.speeds, *tests)

    def _arrays(self) -> dict[str, np.ndarray]:
        rows = {f"match_table/{name}": array for name, array in vars(self.match_table).items()}
        return super()._arrays() | rows | {"events/bounds": self.event_bounds}

    def _header(self) -> dict[str, Any]:
        return super()._header() | {"missing": self.missing}

    def _encoded_header(self) -> dict[str, Any]:
        missing = [list(map(archive.encode_id, each)) for each in self.missing]
        return super()._encoded_header() | {"missing": missing}
