"""The outcome of comparing two sets of occurrences."""

import html
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from asset.core.extras import require
from asset.core.wording import counted, number_text, pvalue_statement
from asset.inference.changes import SMALLEST_PVALUE
from asset.inference.contrasts import LEAST_OCCURRENCES, Contrast
from asset.inference.orders import Similarity
from asset.inference.ratios import ratio
from asset.results.display import brief

CHANGES = "joined", "left", "moved", "reshaped"
_SIDES = "first", "second"
_ORDER_COLUMNS = (
    *("first_motif", "second_motif", "first_occurrences", "second_occurrences"),
    *("n_shared", "similarity", "order_pvalue"),
)
_COLUMNS = {
    "similarities": _ORDER_COLUMNS,
    "pairs": (
        *("pair", *_ORDER_COLUMNS, "change_pvalue"),
        *(f"n_{change}" for change in (*CHANGES, "unknown")),
        *(f"{name}_ratio{end}" for name in ("speed", "jitter") for end in ("", "_low", "_high")),
        *(f"{side}_jitter_s" for side in _SIDES),
    ),
    "neurons": (
        *("pair", "first_neuron", "second_neuron", "change", "qvalue"),
        *("shift_s", "shift_low_s", "shift_high_s"),
        *(f"{side}_{name}" for side in _SIDES for name in ("delay_s", "width_s", "participation")),
    ),
}
_AS_OBJECTS = "first_neuron", "second_neuron", "change"


class Likeness(NamedTuple):
    """A motif of the first side and one of the second."""

    motifs: tuple[int, int]
    #: Of their occurrences.
    counts: tuple[int, int]
    #: The neurons that are members of both.
    n_shared: int
    similarity: Similarity

    def row(self) -> tuple[Any, ...]:
        return *self.motifs, *self.counts, self.n_shared, *self.similarity


class Pair(NamedTuple):
    likeness: Likeness
    #: None if the two could not be fitted as one motif.
    contrast: Contrast | None
    #: The two ids of each neuron of the contrast, and of each member that one side did not record.
    ids: list[tuple[Hashable, Hashable]]
    unknown: list[tuple[Hashable, Hashable]]

    def named(self, change: str) -> list[Hashable]:
        """By the ids of the first side."""
        verdicts = np.empty(0) if self.contrast is None else self.contrast.verdicts
        return [ids[0] for ids, each in zip(self.ids, verdicts, strict=True) if each == change]

    def row(self) -> tuple[Any, ...]:
        counts = *(len(self.named(change)) for change in CHANGES), len(self.unknown)
        if (contrast := self.contrast) is None:
            return *self.likeness.row(), np.nan, *counts, *[np.nan] * 8
        ratios = *ratio(*contrast.speeds), *ratio(*contrast.jitters)
        jitters = (each.value for each in contrast.jitters)
        return *self.likeness.row(), contrast.pvalue, *counts, *ratios, *jitters

    def neuron_rows(self) -> list[tuple[Any, ...]]:
        unknown = [(*ids, "unknown", *[np.nan] * 10) for ids in self.unknown]
        if (contrast := self.contrast) is None:
            return unknown
        shifts, margins = contrast.shifts, contrast.margins
        columns = [contrast.verdicts.tolist(), contrast.qvalues]
        columns += [shifts, shifts - margins, shifts + margins]
        for each in contrast.members:
            has_field = np.where(np.isfinite(each.margins), 1, np.nan)
            columns += [each.delays * has_field, each.widths * has_field, each.participation]
        rows = zip(self.ids, zip(*columns, strict=True), strict=True)
        return [(*ids, *values) for ids, values in rows] + unknown


def _ratio_text(name: str, values: tuple[float, float, float]) -> str:
    value, low, high = (number_text(each) for each in values)
    return f"{name} {value} ({low} to {high})" if np.isfinite(values).all() else f"{name} unknown"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What :func:`asset.compare` found. It prints as sentences; :doc:`comparing` has its tables.

    Attributes
    ----------
    names : tuple of str
        Of the two sides: the names of the groups, or ``"first"`` and ``"second"``.
    unpaired : tuple of dict
        For each side, the motifs that have no partner, each with its number of occurrences there.
    alpha : float
        As given.
    seed : int
        Passing it as ``rng`` repeats the comparison exactly.
    """

    names: tuple[str, str]
    unpaired: tuple[dict[int, int], ...]
    alpha: float
    seed: int
    _pairs: list[Pair]
    _likenesses: list[Likeness]

    def columns(self, table: str = "pairs") -> dict[str, np.ndarray]:
        """The columns of :meth:`to_dataframe` as arrays, without pandas."""
        if table == "pairs":
            rows = [(k, *pair.row()) for k, pair in enumerate(self._pairs)]
        elif table == "neurons":
            rows = [(k, *row) for k, pair in enumerate(self._pairs) for row in pair.neuron_rows()]
        elif table == "similarities":
            rows = [each.row() for each in self._likenesses]
        else:
            raise ValueError(f"table must be one of {', '.join(_COLUMNS)}, not {table!r}")
        return {
            name: np.fromiter((row[k] for row in rows), object)
            if name in _AS_OBJECTS
            else np.array([row[k] for row in rows])
            for k, name in enumerate(_COLUMNS[table])
        }

    def to_dataframe(self, table: str = "pairs") -> Any:
        """A ``pandas.DataFrame``, with times in seconds.

        Parameters
        ----------
        table : str
            What a row is: one of the ``'pairs'`` of motifs, one of their ``'neurons'``, or any two
            motifs of the two sides (``'similarities'``).
        """
        pandas = require("pandas", "io", "to_dataframe")
        return pandas.DataFrame(self.columns(table))

    def _sentences(self, pair: Pair) -> list[str]:
        (motifs, counts, n_shared, order), contrast = pair.likeness, pair.contrast
        sides = (
            f"motif {motif} of {name} ({counted(count, 'occurrence')})"
            for motif, name, count in zip(motifs, self.names, counts, strict=True)
        )
        lines = [f"{' and '.join(sides)}."]
        if np.isfinite(order.pvalue):
            lines.append(
                f"Order of {n_shared} common members: similarity {order.correlation:.2f}, "
                f"{pvalue_statement(order.pvalue)}."
            )
        if contrast is None:
            return [*lines, "Not tested: too few occurrences fit the fields of both together."]
        verdict = "changed" if contrast.pvalue <= self.alpha else "show no significant change"
        lines.append(f"The fields {verdict}, {pvalue_statement(contrast.pvalue, SMALLEST_PVALUE)}.")
        for change in CHANGES:
            if ids := pair.named(change):
                lines.append(f"{counted(len(ids), 'neuron')} {change}: {brief(ids, 10)}")
        if pair.unknown:
            lines.append(f"{counted(len(pair.unknown), 'member')} recorded on one side only.")
        speed = _ratio_text("speed", ratio(*contrast.speeds))
        jitter = _ratio_text("jitter", ratio(*contrast.jitters))
        return [*lines, f"Ratios with 95 % intervals: {speed}, {jitter}."]

    def __repr__(self) -> str:
        lines = [f"Pair {k}: " + "\n  ".join(self._sentences(p)) for k, p in enumerate(self._pairs)]
        for name, motifs in zip(self.names, self.unpaired, strict=True):
            for motif, count in motifs.items():
                reason = "is too rare to compare" if count < LEAST_OCCURRENCES else "has no partner"
                lines.append(f"Motif {motif} of {name} ({counted(count, 'occurrence')}) {reason}.")
        return "\n".join(lines) or "There is no motif to compare."

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"
