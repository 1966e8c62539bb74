"""How paths start, move and end. Each cost is minus the logarithm of a chance, in nats.

The chances are the shares among the paths so far. So a rigid sequence makes every other path dear,
and loses little power to the freedom that it does not use.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from asset.backends.paths import MAX_SPEEDS, SPEED_SHIFT
from asset.model.fields import Fields, Line
from asset.model.paths import Paths

#: The speeds lie within this factor of 1. Those within the second are always tried, coarsely.
FASTEST, _USUAL = 2**1.5, 2.0
#: The mean of a pause, in lengths of the motif.
_USUAL_PAUSE = 0.3
#: What has not been seen counts as so many paths or segments.
_UNSEEN = 0.5
#: So many neighbouring places to start, change or stop are about as good as the best one.
_ALIKE = 2.5
#: The fields are never quite right, which shows the more spikes there are. So a change of speed,
#: and an end inside the motif, cost at least this share of the usual score.
_SHARE_OF_SCORE = 0.06


def _speeds(paths: Paths, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The speeds to try, the usual one first, and how often each was used."""
    used = paths.speeds[paths.speeds != 0]
    # Between two speeds, the ends of a path move by about a position.
    fine = 2 ** round(math.log2(min(max(size / 12, 2), 16)))
    while True:
        coarse, most = max(fine // 2, 1), round(fine * math.log2(FASTEST))
        levels = np.arange(-most, most + 1)
        near = np.rint(fine * np.log2(np.abs(used))).clip(-most, most).astype(np.int64) + most
        counts = np.bincount(near + (used < 0) * len(levels), minlength=2 * len(levels))
        counts = counts.reshape(2, -1).astype(float)
        distances = np.abs(levels[:, None] - levels)
        counts = counts @ (0.8 * (distances == 0) + 0.1 * (distances == 1))
        is_coarse = (levels % coarse == 0) & (
            (np.abs(levels) <= fine * math.log2(_USUAL)) | (counts @ (distances <= coarse) > 0.5)
        )
        is_kept = is_coarse | (counts > min(0.15, 0.1 * counts.max()))
        if is_kept.sum() < MAX_SPEEDS:
            break
        fine //= 2
    unseen = is_coarse * np.exp(-np.abs(levels) / fine)
    counts += 2 * _UNSEEN * unseen / unseen.sum()
    order = np.argsort(-counts[is_kept], kind="stable")
    speeds = np.append(np.outer([1, -1], 2.0 ** (levels / fine))[is_kept][order], 0)
    counts = np.append(counts[is_kept][order], np.count_nonzero(paths.speeds == 0) + _UNSEEN)
    return np.rint(speeds * (1 << SPEED_SHIFT)) / (1 << SPEED_SHIFT), counts


class Motion(NamedTuple):
    """As in :class:`asset.backends.paths.Decoding`."""

    entries: np.ndarray
    exits: np.ndarray
    speeds: np.ndarray
    speed_costs: np.ndarray
    opening: float
    change: float
    waiting: float

    def supple(self) -> "Motion":
        """With changes of speed at well under half of their cost."""
        return self._replace(change=self.change / 3, speed_costs=self.speed_costs / 2)

    @classmethod
    def of(
        cls, paths: Paths, fields: Fields, line: Line, trial_edges: np.ndarray, score: float
    ) -> Self:
        """From the paths so far, and their usual score."""
        speeds, counts = _speeds(paths, line.size)
        (width, _, _, low, high), times = fields.prior, paths.ends(paths.times)
        n_on, n_bins = paths.durations.sum() / line.step, trial_edges[-1] / line.step
        # An end at the edge of a trial, or between two laps of a cycle, was not the path's choice.
        after = trial_edges.searchsorted(times - line.step).clip(max=len(trial_edges) - 1)
        is_free = trial_edges[after] > times + line.step
        is_apart = times[1:, 0] - times[:-1, 1] > line.step
        is_free[1:, 0] &= is_apart
        is_free[:-1, 1] &= is_apart
        ends = paths.ends(paths.positions)[is_free]
        ends = ends % fields.period if line.is_cycle else ends
        is_inner = np.minimum(ends - low, high - ends) > 2 * width
        inner = (is_inner.sum() + 2 * _UNSEEN) / (len(ends) + 4 * _UNSEEN)
        is_end = np.minimum(line.positions - low, high - line.positions) < -width
        is_end[[0, -1]] = True
        chances = np.maximum(inner * _ALIKE / line.size, is_end * (1 - inner))
        least = _SHARE_OF_SCORE * score
        exits = np.where(
            is_end & (not line.is_cycle), -np.log(chances), np.maximum(-np.log(chances), least)
        )
        off = max(n_bins - n_on, 0.05 * n_bins)
        entries = math.log(max(off / (is_free[:, 0].sum() + _UNSEEN) / _ALIKE, line.size)) + exits
        n_changes = len(paths.owners) - len(paths)
        change = math.log(max(n_on / (n_changes + _UNSEEN) / _ALIKE, math.e))
        change = max(change, least)
        opening = math.log(line.size * n_bins / n_on)
        scale, speed_costs = fields.dispersion, np.log(counts.sum() / counts)
        return cls(
            entries=scale * entries,
            exits=scale * exits,
            speeds=speeds,
            speed_costs=scale * speed_costs,
            opening=scale * opening,
            change=scale * change,
            waiting=scale / (_USUAL_PAUSE * line.size),
        )
