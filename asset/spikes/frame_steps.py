"""The step of which many intervals are whole multiples, and times that follow such a step."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from asset.core.ranges import offsets

#: Frames last from this long to this long, in seconds. Faster clocks only sample spike times.
SHORTEST_FRAME, LONGEST_FRAME = 0.004, 1.1
#: This share of the intervals lies close to whole frames.
ON_FRAMES = 0.97
#: With fewer different intervals, a steady beat could pass for frames.
_LEAST_MULTIPLES = 5


def refined(
    intervals: np.ndarray, frame: float, slack: float, share: float = ON_FRAMES
) -> float | None:
    """The frame near this one that ascending intervals are multiples of, learnt from short to long.

    This ``share`` of them must be within ``slack`` frames of whole ones.
    """
    most = 4 * max(intervals[0] / frame, 1)
    while True:
        part = intervals[: intervals.searchsorted(most * frame)]
        counts = np.rint(part / frame)
        is_whole = (np.abs(part / frame - counts) < slack) & (counts > 0)
        if not is_whole.any() or (len(part) > 30 and is_whole.mean() < share - 0.1):
            return None
        frame = float(part[is_whole].sum() / counts[is_whole].sum())
        if len(part) == len(intervals):
            return frame if is_whole.mean() >= share else None
        most *= 3


def are_varied(intervals: np.ndarray, frame: float) -> bool:
    """Whether the intervals are more than a steady beat."""
    return len(np.unique(np.rint(intervals / frame))) >= _LEAST_MULTIPLES


@dataclass(frozen=True, eq=False)
class Runs:
    """Rising times of frames, in runs within which the gaps are whole frames."""

    times: np.ndarray
    #: Each time's run, and its frame's number less the mean of that run.
    runs: np.ndarray
    numbers: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, counts: np.ndarray, is_whole: np.ndarray) -> Self:
        """From the frames in each gap, and whether that gap lies within a run."""
        runs = cls(times, offsets(~is_whole), offsets(counts * is_whole))
        return replace(runs, numbers=runs.numbers - runs.means(runs.numbers))

    def means(self, values: np.ndarray) -> np.ndarray:
        return (np.bincount(self.runs, values) / np.bincount(self.runs))[self.runs]

    def fitted(self, step: float) -> np.ndarray:
        # Sums of large times would lose the digits that matter.
        firsts = self.times[self.runs.searchsorted(self.runs)]
        return firsts + self.means(self.times - firsts) + self.numbers * step

    def error(self, step: float) -> float:
        return float(np.abs(self.fitted(step) - self.times).max())

    def best_step(self) -> float:
        return float((self.times - self.fitted(0)) @ self.numbers / (self.numbers @ self.numbers))

    def restored(self, step: float, origins: np.ndarray, reach: float) -> np.ndarray:
        """A run within ``reach`` of whole frames since one of its origins lies exactly on them."""
        times = self.fitted(step)
        for origin in origins.T[::-1]:
            whole = origin + np.rint((self.times - origin) / step) * step
            times = np.where(self.means(np.abs(whole - self.times) > reach) == 0, whole, times)
        return times
