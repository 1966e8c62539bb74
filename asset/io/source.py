"""What every reader returns."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from asset.core.ranges import offsets
from asset.spikes.record import SpikeRecord


@dataclass(frozen=True)
class Source:
    """A file's records, still unchecked: one, or one for each of its segments."""

    records: list[SpikeRecord]
    #: The segments' own names.
    names: list[Hashable] | None = None
    #: The units that some segments lack, and so did not observe.
    absent: frozenset[Hashable] = frozenset()
    #: Why it is not known which units are noise, where the file says that some are.
    hidden_noise: str | None = None


def side_by_side(groups: Mapping[str, SpikeRecord]) -> SpikeRecord:
    """Shanks, planes or populations on one clock. Of several, ids read ``"group/unit"``."""
    records = list(groups.values())
    if len(records) == 1:
        return records[0]
    firsts = offsets([len(record.ids) for record in records]).tolist()
    labels = [label for record in records for label in record.labels or ()]
    # One plane may have a frame more than another.
    observed = [
        own if len(own) or record.timing.observed is None else record.timing.observed
        for record in records
        for own in record.unit_observed or [np.empty((0, 2))] * len(record.ids)
    ]
    return SpikeRecord(
        [f"{name}/{unit}" for name, record in groups.items() for unit in record.ids],
        np.concatenate(
            [each.neurons + np.int32(first) for each, first in zip(records, firsts, strict=False)]
        ),
        np.concatenate([record.times for record in records]),
        timing=replace(records[0].timing, observed=None),
        labels=labels or None,
        unit_observed=observed,
    )
