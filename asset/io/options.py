"""The caller's options, as every reader receives them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from asset.io.clock import Clock
from asset.io.columns import ColumnChoice
from asset.io.errors import ReadError, listing


@dataclass(frozen=True)
class Options:
    """See :func:`asset.read_spikes`."""

    clock: Clock = field(default_factory=Clock)
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    variable: str | None = None
    include_noise: bool = False
    labels: Sequence[str] | None = None
    units: Sequence[Any] | None = None
    decimal: str | None = None
    encoding: str | None = None
    format: str | None = None

    def wanted(self, labels: Sequence[str]) -> list[bool]:
        """For each unit's curation label, whether the unit is read."""
        found = [label.strip().lower() or "unsorted" for label in labels]
        if self.labels is None:
            keep = [self.include_noise or label != "noise" for label in found]
            if found and not any(keep):
                raise ReadError("every unit is labelled noise: include_noise= reads them")
            return keep
        asked = {label.strip().lower() for label in self.labels}
        if self.include_noise:
            asked.add("noise")
        if asked.isdisjoint(found):
            raise ReadError(
                f"no unit is labelled {listing(sorted(asked))}; "
                f"its labels are {listing(sorted(set(found)))}"
            )
        return [label in asked for label in found]

    def chosen_units(self, ids: Sequence[Any]) -> list[Any]:
        """Those of the file's ids that the caller asked for, matched as text."""
        if self.units is None:
            return list(ids)
        asked = {str(unit) for unit in self.units}
        if unknown := sorted(asked - {str(unit) for unit in ids}):
            raise ReadError(f"{listing(unknown)} is not among the units read: {listing(ids)}")
        return [unit for unit in ids if str(unit) in asked]

    def pick(self, names: Sequence[str], what: str) -> str:
        """The one of a file's several tables, variables or blocks to read."""
        if self.variable in names or (self.variable is None and len(names) == 1):
            return names[0] if self.variable is None else self.variable
        if not names:
            raise ReadError(f"it holds no {what}")
        problem = (
            f"more than one {what}" if self.variable is None else f"no {what} {self.variable!r}"
        )
        raise ReadError(f"it holds {problem}: choose among {listing(names)} with variable=")
