"""The one score of a template, as every backend computes it.

A template gives each of its neurons a delay. Its score at the bin ``t`` and the pace ``p``, which
is one over the speed, is the sum of its neurons' evidence at the bins ``t + round(p * delay)``.
All of it is in whole numbers, so every backend gives the same.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

#: Evidence counts in this many steps to the natural logarithm's unit, up to ``MAX_EVIDENCE``.
STEPS_PER_NAT, MAX_EVIDENCE = 3, 15
#: A pace is a whole multiple of ``2 ** -PACE_SHIFT``.
PACE_SHIFT = 10
#: A peak is one int32. From the top: its score, the index of its pace, its bin within the span.
PACE_BITS, BIN_BITS = 7, 11
SCORE_SHIFT = PACE_BITS + BIN_BITS
MAX_PACES, MIN_SPAN, MAX_SPAN = 1 << PACE_BITS, 8, 1 << BIN_BITS
MAX_MEMBERS = 512
_ENTRY_ADDITIONS = 20


def shift(delay: Any, pace: Any) -> Any:
    """A delay at a pace, in whole bins."""
    return (delay * pace + (1 << PACE_SHIFT - 1)) >> PACE_SHIFT


def unpacked(peaks: Any, spans: Any, span: int) -> tuple[Any, Any, Any]:
    """The bin, the index of the pace and the score of peaks in these spans of ``span`` bins."""
    bins = spans * span + (peaks & MAX_SPAN - 1)
    return bins, peaks >> BIN_BITS & MAX_PACES - 1, peaks >> SCORE_SHIFT


class Evidence(NamedTuple):
    """By bin and neuron, how much a spike there speaks for a sequence. Zeros are left out."""

    #: int64; bin ``t`` holds the entries ``indptr[t]:indptr[t + 1]``.
    indptr: np.ndarray
    #: uint16.
    neurons: np.ndarray
    #: uint8.
    values: np.ndarray
    n_neurons: int

    @property
    def n_bins(self) -> int:
        return len(self.indptr) - 1


class Templates(NamedTuple):
    """Template ``k`` has the first ``sizes[k]`` entries of row ``k``. All are int32."""

    neurons: np.ndarray
    #: In bins from the template's middle.
    delays: np.ndarray
    sizes: np.ndarray

    @classmethod
    def empty(cls, count: int, most: int) -> Self:
        neurons, delays = np.empty((2, count, most), np.int32)
        return cls(neurons, delays, np.empty(count, np.int32))

    @classmethod
    def one(cls, neurons: np.ndarray, delays: np.ndarray) -> Self:
        rows = np.array([[neurons], [delays]], np.int32)
        return cls(rows[0], rows[1], np.array([len(neurons)], np.int32))

    def take(self, chosen: np.ndarray | slice) -> "Templates":
        return Templates(*(array[chosen] for array in self))


@dataclass(frozen=True, eq=False)
class Scoring:
    """The search for the peak of each template's score in each span of bins.

    Of equal scores, the last pace wins, and then the last bin.
    """

    evidence: Evidence
    templates: Templates
    #: int32.
    paces: np.ndarray
    #: A power of two from ``MIN_SPAN`` to ``MAX_SPAN``.
    span: int

    @property
    def n_spans(self) -> int:
        return -(-self.evidence.n_bins // self.span)

    @property
    def margin(self) -> int:
        """No template reads farther than this from the bin that it is scored at."""
        longest = int(np.abs(self.templates.delays).max(initial=0))
        return (longest * max(map(abs, self.paces.tolist())) >> PACE_SHIFT) + 1

    @cached_property
    def additions(self) -> float:
        return float(self.templates.sizes.sum()) * len(self.paces) * self.evidence.n_bins

    @property
    def sparse_additions(self) -> float:
        """As many as would take a core about as long, which skips zeros where that pays."""
        cells = self.evidence.n_bins * self.evidence.n_neurons
        return self.additions * min(_ENTRY_ADDITIONS * len(self.evidence.values) / cells, 1)

    def unpacked(self, peaks: Any, spans: Any) -> tuple[Any, Any, Any]:
        return unpacked(peaks, spans, self.span)

    def rows(self) -> np.ndarray:
        """For each neuron its row in a table of those that the templates use, or -1."""
        templates = self.templates
        is_used = np.zeros(self.evidence.n_neurons, bool)
        is_entry = np.arange(templates.neurons.shape[1]) < templates.sizes[:, None]
        is_used[templates.neurons[is_entry]] = True
        return np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)
