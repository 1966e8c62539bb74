"""What was learnt on the way and became no motif."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import quantities as pq

from asset.core.wording import counted, time_text
from asset.model.table import GroupTable
from asset.results.display import Table, brief
from asset.results.equality import same_fields
from asset.significance.null import Null
from asset.spikes.binning import BinnedSpikes

HEADING = "Groups that are no sequence (not tested)"
#: What each kind of group is.
KINDS = {
    "assembly": "neurons that fire together",
    "lag": "one set of neurons that fires after another",
    "unconfirmed": "a significant template to which no motif could be fitted",
}
#: Why a significant template is no motif.
_FATES = {
    "group": "listed among the groups",
    "outside durations": "shorter or longer than the durations sought",
    "dropped": "dropped for a reason that this file does not keep",
}


@dataclass(frozen=True, eq=False, repr=False)
class Group:
    """Neurons whose firing is related, but in no sequence. It has no p-value, and may be chance.

    Attributes
    ----------
    kind : str
        ``"assembly"``: they fire together. ``"lag"``: some fire after the others, in two steps.
        ``"unconfirmed"``: a significant template to which no motif could be fitted.
    neurons : list
        The ids of its neurons.
    delays : Quantity
        When each of ``neurons`` typically fires.
    duration : Quantity
    n_occurrences : int
    """

    kind: str
    neurons: list[Hashable]
    delays: pq.Quantity
    duration: pq.Quantity
    n_occurrences: int

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Group) and same_fields(self, other)

    def __repr__(self) -> str:
        return (
            f"<Group ({self.kind}): {len(self.neurons)} neurons ({brief(self.neurons)}) in "
            f"{time_text(self.duration.item())}, {self.n_occurrences} occurrences, not tested>"
        )


def build_groups(spikes: BinnedSpikes, table: GroupTable) -> list[Group]:
    """The table's rows as objects."""
    members = map(slice, table.member_indptr, table.member_indptr[1:])
    rows = zip(table.kinds.tolist(), members, table.durations, table.counts.tolist(), strict=True)
    return [
        Group(
            kind=kind,
            neurons=[spikes.ids[neuron] for neuron in table.neurons[own]],
            delays=table.delays[own] * pq.s,
            duration=duration * pq.s,
            n_occurrences=count,
        )
        for kind, own, duration, count in rows
    ]


def group_rows(groups: Sequence[Group]) -> Table:
    """With the heading first; nothing without groups."""
    table = [["group", "kind", "occurrences", "duration", "neurons", "members"]]
    for number, group in enumerate(groups):
        sizes = group.n_occurrences, time_text(group.duration.item()), len(group.neurons)
        table.append([*map(str, (number, group.kind, *sizes)), brief(group.neurons)])
    return table if groups else []


def kinds_text(groups: Sequence[Group]) -> str:
    """What the kinds of these groups mean."""
    present = {group.kind for group in groups}
    return " ".join(f"{k.capitalize()}: {meaning}." for k, meaning in KINDS.items() if k in present)


def fates_text(null: Null) -> str:
    """A sentence on the significant templates that became no motif, if there are any."""
    counts = Counter(fate for fate in null.fates.tolist() if fate not in ("", "motif"))
    reasons = "; ".join(f"{n:,} {_FATES.get(fate, fate)}" for fate, n in sorted(counts.items()))
    lost = counted(counts.total(), "significant template")
    return f"{lost} became no motif: {reasons}." if counts else ""
