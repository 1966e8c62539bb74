"""Curation labels, and the choice of units by them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from asset.core.wording import listing

UNSORTED, NOISE = "unsorted", "noise"
#: Threshold crossings that a sorting assigned to no unit.
HASH = "hash"
#: The verdicts on a region of an image.
ACCEPTED, REJECTED = "accepted", "rejected"
NOT_NEURONS = {NOISE, HASH, REJECTED, "artifact", "artefact"}
_NO_VERDICT = {"", "nan", "none", UNSORTED}
_NEURONS = {ACCEPTED, "good", "sua", "mua", "single", "multi", "neural", "non-soma"}
_VERDICTS = NOT_NEURONS | _NO_VERDICT | _NEURONS
# From the curator's to the sorter's.
_COLUMNS = ("quality", "group", "label", "kslabel")


def _plain(values: Iterable[Any]) -> list[str]:
    return [(v.decode() if isinstance(v, bytes) else str(v)).strip().lower() for v in values]


def _is_text(values: Any) -> bool:
    array = np.asarray(values)
    return array.ndim == 1 and array.dtype.kind in "OSUT"


def holds_labels(name: str, values: Iterable[Any]) -> bool:
    """Whether a column of text holds verdicts. ``group`` may as well name a unit's shank."""
    found = set(_plain(values)) - _NO_VERDICT
    if name.lower() in _COLUMNS:
        return bool(found if name.lower() != "group" else found & _VERDICTS)
    known = found & _VERDICTS
    if "label" in name.lower():
        return bool(known)
    # Beside no other verdict, "noise" could be a stimulus.
    return bool(known & _NEURONS) and (len(known) > 1 or known == found)


def curation_labels(columns: Mapping[str, Any], n_units: int) -> list[str]:
    """One label for each unit, from whichever of a source's columns hold any.

    The most authoritative column decides for all units, but any column can mark one as noise.
    """
    columns = {name: values for name, values in columns.items() if _is_text(values)}
    rank = {name: place for place, name in enumerate(_COLUMNS)}
    names = sorted(columns, key=lambda name: rank.get(name.lower(), rank["label"] + 0.5))
    found = [_plain(columns[name]) for name in names if holds_labels(name, columns[name])]
    found.sort(key=lambda column: _VERDICTS.isdisjoint(set(column) - _NO_VERDICT))
    labels = [
        next((label for label in row if label in NOT_NEURONS), row[0])
        for row in zip(*found, strict=True)
    ]
    return [UNSORTED if label in _NO_VERDICT else label for label in labels or [""] * n_units]


@dataclass(frozen=True)
class Selection:
    """Which units to keep. By default, all but those that are no neurons."""

    units: Sequence[Any] | None = None
    labels: Sequence[str] | None = None
    include_noise: bool = False
    #: How the caller can keep noise after all.
    remedy: str = "include_noise= reads them"

    def kept(self, ids: Sequence[Hashable], labels: Sequence[str] | None) -> np.ndarray:
        """Whether each unit is kept. Ids are matched as text."""
        keep = np.ones(len(ids), bool) if labels is None else self._by_label(labels)
        if self.units is None:
            return keep
        asked, names = {str(unit) for unit in self.units}, [str(unit) for unit in ids]
        if unknown := sorted(asked.difference(names)):
            raise ValueError(f"{listing(unknown)} is not among its units: {listing(ids)}")
        is_asked = np.array([name in asked for name in names], bool)
        if labels is not None and (is_asked & ~keep).any():
            unit = int(np.argmax(is_asked & ~keep))
            raise ValueError(
                f"unit {names[unit]} is labelled {labels[unit]!r}, and so left out: "
                "labels= or include_noise= reads it"
            )
        return is_asked

    def _by_label(self, labels: Sequence[str]) -> np.ndarray:
        present = set(labels)
        wanted = present - NOT_NEURONS if self.labels is None else set(_plain(self.labels))
        if unknown := sorted(wanted - present):
            raise ValueError(
                f"no unit is labelled {listing(unknown)}; its labels are {listing(sorted(present))}"
            )
        if self.include_noise:
            wanted |= NOT_NEURONS
        if self.labels is None and present and wanted.isdisjoint(present):
            raise ValueError(
                f"every unit is labelled {' or '.join(sorted(present))}: {self.remedy}"
            )
        return np.array([label in wanted for label in labels], bool)
