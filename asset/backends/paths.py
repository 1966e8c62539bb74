"""The likeliest paths through a motif, as every backend finds them (Viterbi 1967).

In each bin of time the activity is off the motif, or at one of its positions with one of a few
speeds. A path gains the log likelihood ratio of the bin's spikes at its position. It pays to enter,
to change its speed and to leave. A pause holds the position, at a cost for each bin, and gains
nothing: what stands still is no sequence. All of it is in whole numbers, so every backend gives the
same.

A path is a chain of segments, each of one speed. A segment does not move into its first bin: it
starts where the path enters, or where the last segment ended. A path may enter in the bin after
another has left. The gain of a bin is the sum of its members' weights times their lifts, less its
total weight times the norm.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

#: A spike's full weight, and the steps of a log ratio to the natural logarithm's unit.
FULL_WEIGHT, RATIO_STEPS = 16, 1024
#: The steps of a score or a cost to that unit.
SCORE_STEPS = FULL_WEIGHT * RATIO_STEPS
#: A speed is a whole multiple of ``2 ** -SPEED_SHIFT`` positions a bin, within ``CHUNK`` of 0.
SPEED_SHIFT, MAX_SPEEDS = 8, 32
#: The number of positions is a multiple of this.
CHUNK = 8
#: The score of being off. Scores are unsigned, and 0 is a position that does not exist.
OFF = 1 << 30
#: Every cost is from 0 to this, and every gain is within this of 0. Then a score lies within four
#: of them below ``OFF`` and two above. Beyond it a decoding ends, with states that mean nothing.
MAX_SCORE = OFF // 4 - 1
#: A state on the motif is one int32. From the top: its position, the index of its speed, and flags.
STARTS_SEGMENT, ENTERS, INDEX_SHIFT, POSITION_SHIFT = 1, 2, 2, 7


def move(speed: Any, t: Any) -> Any:
    """The positions that a path at this speed moves on its way into bin ``t`` of its piece."""
    phase, half = t & (1 << SPEED_SHIFT) - 1, 1 << SPEED_SHIFT - 1
    return (speed * (phase + 1) + half >> SPEED_SHIFT) - (speed * phase + half >> SPEED_SHIFT)


class Decoding(NamedTuple):
    """One motif in pieces of time, which are decoded apart. All arrays are int32.

    Ties are settled from the end of a piece backwards. Of equal scores, being off wins, then the
    first position to leave from, the shortest segment, the first speed, and entering.
    """

    #: Piece ``k`` has the bins ``pieces[k]:pieces[k + 1]``. Together they hold all bins.
    pieces: np.ndarray
    #: Bin ``t`` holds the members' spikes ``indptr[t]:indptr[t + 1]``, each with a row and weight.
    indptr: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    #: The weight of all spikes in each bin, and the table that they are scored by.
    totals: np.ndarray
    tables: np.ndarray
    #: By table, row and position, what a member's spike gains; and what any spike costs there.
    lifts: np.ndarray
    norms: np.ndarray
    #: By position, the costs of entering and of leaving. Leaving at the end of a piece is free.
    entries: np.ndarray
    exits: np.ndarray
    #: Each speed, of which the last alone is 0, and the cost of starting a segment with it.
    speeds: np.ndarray
    speed_costs: np.ndarray
    #: Entering in the first bin of a piece costs no more than this.
    opening: int
    #: The cost of a change of speed, which takes a bin without a move.
    change: int
    #: The cost of a bin in a pause.
    waiting: int
    #: Whether the first position follows the last.
    is_cycle: bool

    @property
    def longest(self) -> int:
        """The most bins in a piece."""
        return int((self.pieces[1:] - self.pieces[:-1]).max(initial=0))

    def operations_of(self, n_bins: Any, n_spikes: Any) -> Any:
        return (3.0 * len(self.speeds) * n_bins + n_spikes) * len(self.entries)

    @property
    def operations(self) -> float:
        return self.operations_of(len(self.totals), len(self.rows))


#: A backend's ``decode_paths``: for each decoding the state of each bin, or -1 off the motif.
Decoder = Callable[[Sequence[Decoding]], list[np.ndarray]]
