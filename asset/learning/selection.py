"""One motif for each sequence, out of the versions of it that several time scales found."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from asset.learning.occurrences import Occurrences
from asset.learning.versions import Version
from asset.templates.template import count_in_step

#: Sequences whose lengths and spreads both differ by more than this factor may share spikes.
SCALE_FACTOR = 5.0
#: Versions with this share of the smaller one's members in step are one sequence.
_ALIKE_MEMBERS = 0.7
#: A version is a copy if others hold this share of its spikes, or less where lengths differ.
_COPIED_SHARE, _LEAST_COPIED_SHARE = 0.45, 0.3
#: A version is a piece of a longer one that holds this share of its spikes, with a spread of at
#: most this factor of its own, and that is worth nearly as much.
_PIECE_SHARE, _PIECE_SPREAD, _PIECE_WORTH = 0.85, 1.7, 0.9


def compete(first: Occurrences, second: Occurrences) -> bool:
    """Whether a spike can belong to only one of the two."""
    pairs = (first.length, second.length), (first.spread, second.spread)
    if any(max(pair) <= SCALE_FACTOR * min(pair) for pair in pairs):
        return True
    # A fast sequence that comes once in each slow one, with the same spikes, is a part of it.
    fast, slow = sorted([first, second], key=lambda each: each.length)
    return len(fast.middles) <= 2 * len(slow.middles)


def are_alike(first: Occurrences, second: Occurrences) -> bool:
    """Whether most members have the same delays in both, at some speed within the range."""
    both = (first.neurons, first.delays), (second.neurons, second.delays)
    shared = count_in_step(*both, 2 * max(first.spread, second.spread))
    return shared >= _ALIKE_MEMBERS * min(len(first.neurons), len(second.neurons))


def _table(relation: Callable[..., bool], items: Sequence[Occurrences]) -> np.ndarray:
    """A symmetric relation between every two."""
    table = np.eye(len(items), dtype=bool)
    for row, col in itertools.combinations(range(len(items)), 2):
        table[row, col] = table[col, row] = relation(items[row], items[col])
    return table


def _held_shares(versions: Sequence[Version], rivals: np.ndarray) -> np.ndarray:
    """The share of each version's spikes (rows) that each of its rivals holds too."""
    sizes = np.array([len(version.spikes) for version in versions])
    spikes = np.concatenate([version.spikes for version in versions])
    is_held, shares = np.zeros(spikes.max() + 1, bool), np.empty(rivals.shape)
    for col, version in enumerate(versions):
        is_held[version.spikes] = True
        shares[:, col] = np.add.reduceat(is_held[spikes], np.cumsum(sizes) - sizes, dtype=int)
        is_held[version.spikes] = False
    return shares / sizes[:, None] * rivals


def is_copy(version: Version, others: Sequence[Version]) -> bool:
    return any(
        compete(version.occurrences, other.occurrences)
        and np.isin(version.spikes, other.spikes).mean() >= _COPIED_SHARE
        for other in others
    )


def _best_set(
    order: list[int], worths: np.ndarray, held: np.ndarray, clashes: np.ndarray
) -> list[int]:
    """Versions that do not clash and are worth much together: greedy, then by exchanges."""

    def greedy(ranking: list[int]) -> tuple[float, list[int]]:
        total, chosen = 0.0, list[int]()
        shares, is_barred = np.zeros(len(worths)), np.zeros(len(worths), bool)
        for k in ranking:
            if not is_barred[k] and shares[k] < _COPIED_SHARE:
                total += worths[k] * (1 - shares[k] / _COPIED_SHARE)
                chosen.append(k)
                shares += held[:, k]
                is_barred |= clashes[k]
        return total, chosen

    total, chosen = greedy(order)
    while True:
        rest = [k for k in order if k not in chosen]
        rankings = [[k, *chosen, *rest] for k in rest]
        rankings += [[*(other for other in chosen if other != k), *rest, k] for k in chosen]
        better, choice = max(map(greedy, rankings), default=(0, []))
        if better <= total * (1 + 1e-9):
            return chosen
        total, chosen = better, choice


def select(versions: Sequence[Version]) -> np.ndarray:
    """For each version, the one that stands for it.

    The best version alone might be a whole round trip, where its two directions explain more.
    """
    if not versions:
        return np.empty(0, np.int64)
    found = [version.occurrences for version in versions]
    held, alike = _held_shares(versions, _table(compete, found)), _table(are_alike, found)
    worths = np.array([version.worth for version in versions])
    lengths, spreads = np.array([[each.length + 1e-9, each.spread] for each in found]).T
    ratios = lengths / lengths[:, None]
    # A short sequence can make up only a part of a long one that contains it.
    is_part = held >= np.maximum(_COPIED_SHARE * np.minimum(ratios, 1), _LEAST_COPIED_SHARE)
    is_piece = (held >= _PIECE_SHARE) & (ratios > 1.2) & (worths >= _PIECE_WORTH * worths[:, None])
    is_piece &= spreads <= _PIECE_SPREAD * spreads[:, None]
    order = [k for k in np.argsort(-worths, kind="stable").tolist() if not is_piece[k].any()]
    chosen = np.array(_best_set(order, worths, held, is_part | is_part.T | alike))
    stand_ins = chosen[(held + held.T + alike)[:, chosen].argmax(axis=1)]
    stand_ins[chosen] = chosen
    return stand_ins


def share_spikes(sequences: Sequence[Occurrences], n_spikes: int) -> list[Occurrences]:
    """Give each spike to the likeliest occurrence that claims it, and drop those left with few."""
    rivals = np.packbits(_table(compete, sequences), axis=1)
    flags = np.packbits(np.eye(len(sequences), dtype=bool), axis=1)
    owners = np.zeros((n_spikes, flags.shape[1]), np.uint8)
    claims = [(-odds, m, k) for m, each in enumerate(sequences) for k, odds in enumerate(each.odds)]
    kept: list[list[int]] = [[] for _ in sequences]
    shared = [each.take(np.arange(len(each.odds))) for each in sequences]
    for _, motif, number in sorted(claims):
        spikes = sequences[motif].spikes[number]
        free = spikes[~(owners[spikes] & rivals[motif]).any(axis=1)]
        if len(free) > len(spikes) / 2:
            owners[free] |= flags[motif]
            shared[motif].spikes[number] = free
            kept[motif].append(number)
    return [
        each.take(np.array(sorted(own), np.int64)) for each, own in zip(shared, kept, strict=True)
    ]
