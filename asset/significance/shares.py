"""How one ``alpha`` is shared among all tests, before any spike is looked at."""

from typing import NamedTuple

#: Fewer blocks cannot give a p-value that survives the correction.
LEAST_BLOCKS = 11
#: The weights of the hidden reversals, of the held-out blocks, and of the SSEs.
WEIGHTS = (0.5, 0.25, 0.25)


class Shares(NamedTuple):
    """Of ``alpha``: for each search with hidden coins, each one on half the time, and all SSEs."""

    hidden: float
    held_out: float
    sses: float


def share_out(n_hidden: int, n_held_out: int) -> Shares:
    """A kind of test that the recording is too short for leaves its share to the others."""
    counts = n_hidden, n_held_out, 1
    total = sum(weight for weight, count in zip(WEIGHTS, counts, strict=True) if count)
    return Shares(
        *(w / total / count if count else 0.0 for w, count in zip(WEIGHTS, counts, strict=True))
    )
