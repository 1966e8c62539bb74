"""The outcome of one search."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import quantities as pq

from asset.core.checks import whole_number
from asset.core.extras import require
from asset.core.ranges import owners
from asset.model.table import GroupTable, MotifTable
from asset.results import archive, behaviour, exports, printing, tables
from asset.results.counts import Chances, count_table
from asset.results.display import Table, page_as_html, page_as_text
from asset.results.equality import same_array
from asset.results.groups import Group, build_groups, fates_text
from asset.results.history import History
from asset.results.member_statistics import MemberStatistics
from asset.results.motifs import Motif, build_motifs
from asset.results.saved_spikes import spike_arrays, spike_header
from asset.results.scope import Scope, detect_scope
from asset.results.sses import SSEList
from asset.significance.null import Null, SSEScores
from asset.spikes.binning import BinnedSpikes
from asset.steps.clusters import Clusters

ARRAY_TABLES: dict[str, Any] = {
    "clusters": Clusters,
    "sse_scores": SSEScores,
    "motif_table": MotifTable,
    "null": Null,
    "group_table": GroupTable,
}
MOTIF_TABLES = "motifs", "occurrences", "neurons", "motif_spikes"


class Explained(NamedTuple):
    """How much better held-out spikes are predicted, in bits per spike of the whole recording.

    It is NaN where it was not measured: for matches, and in results from before release 0.3.
    """

    #: The sum over the motifs.
    total: float
    #: What each motif adds.
    motifs: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What :func:`asset.detect` found, with all that is needed to plot and to repeat it.

    Attributes
    ----------
    motifs : list of Motif
        The significant motifs, strongest first. Empty with ``alpha=None``.
    groups : list of Group
        Assemblies, lags and unconfirmed orders that were learnt on the way. They are no sequences
        and were not tested, and the list need not be complete.
    sses : sequence of SSE
        The SSEs that are significant by themselves, strongest first. With ``alpha=None``, every
        candidate, in the order of the stepwise API.
    settings : dict
        The settings of the search, with automatic ones filled in. Times are floats, in seconds.
    seed : int or None
        Passing it as ``rng`` repeats the search exactly. None with ``alpha=None``.
    versions : dict
        The versions of this package, Python and the libraries that the search ran on.
    spikes : BinnedSpikes
        The data as searched: ``.raster``, ``.ids``, ``.bin_size`` and ``.trial_starts``.
        ``.listed`` has the ``.times`` and ``.neurons`` of the spikes themselves.
    null : Null
        All that the p-values were computed from. Empty with ``alpha=None``.
    history : History
        The recording's name, the command, the warnings and the settings that were given.
    """

    KIND: ClassVar[str] = "detect"
    #: What :meth:`to_dataframe` gives.
    TABLES: ClassVar[tuple[str, ...]] = (*MOTIF_TABLES, "groups", "sses")
    #: Whether its p-values count surrogates, as those saved in format version 1 do.
    by_surrogates: ClassVar[bool] = False

    spikes: BinnedSpikes
    settings: dict[str, Any]
    seed: int | None
    versions: dict[str, str]
    clusters: Clusters
    sse_scores: SSEScores = field(default_factory=SSEScores)
    motif_table: MotifTable = field(default_factory=MotifTable)
    null: Null = field(default_factory=Null)
    group_table: GroupTable = field(default_factory=GroupTable)
    history: History = field(default_factory=History, kw_only=True)

    @cached_property
    def sses(self) -> SSEList:
        return SSEList(self.spikes, self.clusters, self.sse_scores)

    @cached_property
    def _statistics(self) -> MemberStatistics:
        return MemberStatistics(self.spikes, self.motif_table)

    @cached_property
    def motifs(self) -> list[Motif]:
        return build_motifs(self._statistics, matched=self.KIND != Result.KIND)

    @cached_property
    def groups(self) -> list[Group]:
        return build_groups(self.spikes, self.group_table)

    @property
    def explained(self) -> Explained:
        """The held-out bits per spike: in all as ``.total``, and for each motif as ``.motifs``."""
        each = self.motif_table.explained
        return Explained(float(each.sum()) if self.tested else np.nan, each.copy())

    @property
    def tested(self) -> bool:
        """Whether significance was tested, that is, ``alpha`` was not None."""
        return self.settings["alpha"] is not None

    @property
    def smallest_pvalue(self) -> float | None:
        """The floor under every p-value: 0, except where surrogates were counted."""
        return 0.0 if self.tested else None

    @property
    def null_hypothesis(self) -> str | None:
        """What the p-values are tested against, as a sentence for a paper."""
        if not self.tested:
            return None
        return (
            "Spikes come in no repeating order: any stretch of the recording is as likely "
            "backwards as forwards, whatever the rates, bursts, common rhythms and groups of "
            "neurons that fire together, and no neuron's firing predicts the order of others."
        )

    def _where(self) -> str:
        return printing.where_text(self.spikes)

    def summary(self) -> str:
        """What was found and in what, and which motifs keep time with the trials or a rhythm."""
        return printing.summary_text(self)

    def scope(self) -> Scope:
        """If nothing was found: sentences on what was searched, what was not, and what to try."""
        return {} if len(self.motifs if self.tested else self.sses) else detect_scope(self)

    def _overview(self) -> tuple[Table, str]:
        """The first rows of the main table, and a note to go under it."""
        return printing.motif_overview(self) if self.tested else printing.sse_overview(self.sses)

    def _parts(self) -> list[str | Table]:
        """The paragraphs and tables that are printed above the scope."""
        parts: list[str | Table] = [self.summary(), *self._overview(), fates_text(self.null)]
        return [part for part in parts + printing.group_overview(self.groups) if part]

    def __repr__(self) -> str:
        return page_as_text(self._parts(), self.scope())

    def _repr_html_(self) -> str:
        return page_as_html(self._parts(), self.scope())

    def columns(self, table: str | None = None) -> dict[str, np.ndarray]:
        """The columns of :meth:`to_dataframe` as arrays, without pandas."""
        if table is None:
            table = "motifs" if self.tested else "sses"
        if table == "sses":
            scores = self.sse_scores if self.tested else None
            return tables.sse_columns(self.spikes, self.clusters, scores)
        if table == "groups" and table in self.TABLES:
            return tables.group_columns(self.spikes, self.group_table)
        if table == "neurons":
            return tables.neuron_columns(self._statistics)
        if table == "membership":
            return tables.membership_columns(self._statistics)
        makers = {
            "motifs": tables.motif_columns,
            "occurrences": tables.occurrence_columns,
            "motif_spikes": tables.spike_columns,
        }
        if table not in makers:
            names = ", ".join([*self.TABLES, "membership"])
            raise ValueError(f"table must be one of {names}, not {table!r}")
        return makers[table](self.spikes, self.motif_table)

    def to_dataframe(self, table: str | None = None) -> Any:
        """One of the result's tables as a ``pandas.DataFrame``, with times in seconds.

        Parameters
        ----------
        table : str, optional
            What a row is: a motif (``'motifs'``), one of its ``'occurrences'`` or ``'neurons'``,
            a spike of an occurrence (``'motif_spikes'``), or one of the ``'groups'`` or
            ``'sses'``. By default motifs, or SSEs with ``alpha=None``.
            :class:`Matches` have ``'matches'`` in place of the last two, and it is their default.
            ``'membership'`` tests every neuron of the recording in each motif: :doc:`comparing`.
        """
        pandas = require("pandas", "io", "to_dataframe")
        return pandas.DataFrame(self.columns(table)).infer_objects()

    def _check_tested(self) -> None:
        if not self.tested:
            raise ValueError("this result has no occurrences: the search ran with alpha=None")

    def _chances(self) -> Chances:
        table = self.motif_table
        motifs, found = owners(table.onset_indptr), np.ones(len(table.onsets), bool)
        return Chances(motifs, table.trials, table.onsets, table.stops, table.speeds, found)

    def count(self, epochs: Any = None, labels: Any = None, *, confidence: float = 0.95) -> Any:
        """Counts and rates of the occurrences: a ``pandas.DataFrame`` by motif and group.

        Compare groups within one result, never across searches, which each learn a template and
        set a threshold of their own. A motif fits best where it was learnt. So the counts of
        :func:`detect` are fair between groups that all went into the search, with a slight lean
        to the group that has most occurrences. Those of :func:`match` are fair between groups
        that had no part in the learning, whose ``learnt`` is 0. A count is of what was detected:
        it also falls where the members fire less.

        Parameters
        ----------
        epochs : optional
            A Quantity of shape (n, 2), a Neo epoch or a pynapple ``IntervalSet``: each interval is
            a group, but a Neo epoch is grouped by its labels. Or a mapping from each group's name
            to such intervals, or to one pair. An occurrence counts where its middle lies, or that
            of its event. With trials on clocks of their own, the epochs apply to each trial.
        labels : sequence or mapping, optional
            One for each trial as it was given, even if unobserved time has split or dropped it, or
            a mapping from each ``trial_id``. With ``epochs`` too, each epoch is split by label.
        confidence : float
            Of the intervals. They are exact for independent occurrences, and too narrow for
            those that come in bouts. They say nothing of other sessions or animals.

        Returns
        -------
        pandas.DataFrame
            With ``count``, ``forward``, ``backward``, the recorded time ``observed_s``, and
            ``rate_hz`` with its Poisson interval. Matches in events also have the ``share`` of
            the ``n_events``, with its binomial interval, which does not grow with their rate.
            ``pvalue`` is that all groups of the motif have one rate, or one share. It allows for
            bouts, and is NaN where groups overlap.
        """
        self._check_tested()
        chances = self._chances()
        return count_table(self.spikes, chances, len(self.motifs), epochs, labels, confidence)

    def _motif(self, motif: Any) -> Motif:
        self._check_tested()
        if not self.motifs:
            raise ValueError(f"this result has no motif: {self.summary()}")
        return self.motifs[whole_number(motif, "motif", 0, len(self.motifs) - 1)]

    def latencies(
        self,
        events: Any,
        motif: int = 0,
        *,
        position: pq.Quantity | None = None,
        trials: Any = None,
    ) -> behaviour.Latencies:
        """Each occurrence's time after the nearest event, and whether the motif is locked to them.

        Parameters
        ----------
        events : Quantity
            Times, such as of presses or sniffs. A Neo event or a pynapple ``Ts`` will do.
        motif : int
            By default the strongest.
        position : Quantity, optional
            Time each occurrence where it first passes this position, in place of its onset.
        trials : int or array of int, optional
            The trial of each event, as for :meth:`Motif.position`.
        """
        return behaviour.latencies(self.spikes, self._motif(motif), events, position, trials)

    def predict(
        self,
        times: Any,
        values: Any,
        motif: int = 0,
        *,
        period: float | None = None,
        trials: Any = None,
    ) -> behaviour.Prediction:
        """How well the position in a motif predicts behaviour, on held-out occurrences.

        Parameters
        ----------
        times : Quantity
            Of the samples.
        values : array
            One number for each, such as a place on a track. NaN is skipped.
        motif : int
            By default the strongest.
        period : float, optional
            Of values that are angles, such as 360.
        trials : int or array of int, optional
            The trial of each sample, as for :meth:`Motif.position`.
        """
        return behaviour.prediction(self._motif(motif), times, values, period, trials)

    def _intervals(self, motif: Any, trial: Any, offsets: Any) -> exports.Intervals:
        self._check_tested()
        columns = self.columns("occurrences")
        return exports.on_one_clock(self.spikes, columns, len(self.motifs), motif, trial, offsets)

    def _origin(self) -> str:
        package = f"asset-sse {self.versions.get('asset', '')}".strip()
        return f"From asset.{self.KIND} ({package}, seed {self.seed}): {self.summary()}"

    def to_pynapple(
        self, motif: int | None = None, *, trial: int | None = None, offsets: Any = None
    ) -> Any:
        """The occurrences as a pynapple ``IntervalSet``, with their columns as metadata.

        It cannot hold intervals that overlap or touch. Those of one motif are shortened, with a
        warning, and keep their ``onset_s`` and ``stop_s``. Those of two motifs are an error.

        Parameters
        ----------
        motif, trial : int, optional
            Only this motif's, or this trial's.
        offsets : Quantity, optional
            Added to the times of each trial. Trials with clocks of their own need it, or ``trial``.
        """
        return exports.interval_set(self._intervals(motif, trial, offsets))

    def to_neo(
        self, motif: int | None = None, *, trial: int | None = None, offsets: Any = None
    ) -> Any:
        """The occurrences as a ``neo.Epoch``, with their columns as array annotations.

        Parameters
        ----------
        motif, trial, offsets : optional
            As for :meth:`to_pynapple`.
        """
        return exports.epoch(self._intervals(motif, trial, offsets), "sequences", self._origin())

    def to_nwb(
        self,
        nwbfile: Any,
        name: str = "sequences",
        *,
        motif: int | None = None,
        offsets: Any = None,
    ) -> Any:
        """Add the occurrences to a ``pynwb.NWBFile`` as ``TimeIntervals``, and return that table.

        Parameters
        ----------
        nwbfile : pynwb.NWBFile
            Writing it is left to the caller.
        name : str
            Of the table in ``nwbfile.intervals``. One that is taken is an error.
        motif, offsets : optional
            As for :meth:`to_pynapple`.
        """
        intervals = self._intervals(motif, None, offsets)
        return exports.add_time_intervals(intervals, nwbfile, name, self._origin())

    def _arrays(self) -> dict[str, np.ndarray]:
        arrays = spike_arrays(self.spikes)
        for name in ARRAY_TABLES:
            arrays |= archive.table_arrays(name, getattr(self, name))
        return arrays

    def _header(self) -> dict[str, Any]:
        search = {"settings": self.settings, "seed": self.seed, "versions": self.versions}
        return {"kind": self.KIND} | search | spike_header(self.spikes)

    def _encoded_header(self) -> dict[str, Any]:
        header = self._header() | {"history": asdict(self.history)}
        for name in ("ids", "trial_ids"):
            header[name] = header[name] and list(map(archive.encode_id, header[name]))
        return header

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Result):
            return NotImplemented
        pairs = zip(self._arrays().values(), other._arrays().values(), strict=True)
        return self._header() == other._header() and all(same_array(*pair) for pair in pairs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything to one file, which :func:`asset.load` reads.

        A file already at ``path`` is replaced only once the new one is complete.
        """
        archive.write(Path(path).expanduser(), self._encoded_header(), self._arrays())


def check_result(result: Any) -> None:
    """Raise unless this is what ``detect`` or ``match`` returns."""
    if not isinstance(result, Result):
        raise TypeError(
            f"result must come from asset.detect or asset.match, not be a {type(result).__name__}"
        )


def named(
    result: Result, title: str | None, command: str | None, notes: Iterable[str] = ()
) -> Result:
    """With this name and command in its history where they are given, and with more warnings."""
    check_result(result)
    history = result.history.updated(title, command, notes)
    return result if history == result.history else replace(result, history=history)
