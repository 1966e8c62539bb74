"""What a search takes for its bins and spikes, and refusing it before that is allocated."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from asset.core.memory import format_bytes, machine_bytes, parse_bytes
from asset.search.budget import BYTES_PER_PIXEL
from asset.search.strays import find_strays
from asset.search.task_bytes import Size, TaskBound
from asset.spikes.binning import BinnedSpikes, sizes_checked_by
from asset.spikes.frame_steps import SHORTEST_FRAME
from asset.spikes.grid import DEFAULT_BIN_SIZE


class _Bytes(NamedTuple):
    """From measured peaks of resident memory, which include what the allocator keeps back."""

    per_bin: int
    per_spike: int
    per_trial: int

    def of(self, size: Size) -> int:
        of_trials = self.per_trial * size.n_trials
        return self.per_bin * size.n_bins + self.per_spike * size.n_spikes + of_trials


# Binning and the pair search, less its masked pixels.
_SCANNING = _Bytes(56, 56, 0)
# Beside the time scales that are being searched.
_LEARNING = _Bytes(56, 120, 0)
# With the decoys, and the grids that motifs are described on.
_TESTING = _Bytes(240, 260, 8000)
# So many bins are refused, even where they fit, if this share of them is there for stray spikes.
# The pair search skips silence and only holds its bins, but the test works through them.
_MANY_BINS, _MANY_TESTED_BINS, _STRAY_SHARE = 10_000_000, 200_000, 0.99
# The room for masked pixels, whose number only a scan can tell: this many, and so many for each
# bin or spike, whichever are fewer. That is about twice what automatic thresholds aim at.
_FEW_PIXELS, _PIXELS_EACH = 40_000, 3


class Allowance(NamedTuple):
    """The bytes that ``max_memory`` grants."""

    #: For all that a search allocates.
    total: int
    #: Of that, for what can do with less: masked pixels, and time scales searched side by side.
    flexible: int
    #: How a message names the total.
    name: str

    @classmethod
    def of(cls, max_memory: int | str | None) -> Self:
        if max_memory is None:
            # The interpreter, the libraries and the caller's own spikes need room too.
            total = int(0.9 * machine_bytes())
            name = f"the {format_bytes(total)} that this process can spare"
            return cls(total, machine_bytes() // 2, name)
        total = parse_bytes(max_memory, "max_memory")
        return cls(total, total, f"max_memory={format_bytes(total)}")

    def beside(self, taken: float) -> int:
        """The flexible bytes that are left."""
        return int(min(self.flexible, self.total - taken))


@dataclass(frozen=True, eq=False)
class Footprint:
    """The size of one search."""

    #: As the user gave them, to name the cause of a refusal.
    spikes: Any
    #: None for a search without a test, which has no tasks.
    task: TaskBound | None
    size: Size

    @classmethod
    def of(cls, spikes: Any, task: TaskBound | None, binned: BinnedSpikes) -> Self:
        counts = binned.raster.n_bins, len(binned.unsorted.times), len(binned.trial_starts)
        return cls(spikes, task, Size(binned.bin_size, *counts))

    @property
    def _each(self) -> _Bytes:
        return _SCANNING if self.task is None else _TESTING

    @property
    def held(self) -> int:
        """The bytes that stay taken while time scales are searched."""
        return _LEARNING.of(self.size)

    @property
    def peak(self) -> int:
        """The most bytes at any other time, less the masked pixels."""
        return self._each.of(self.size)

    @property
    def n_pixels(self) -> int:
        """The masked pixels that :attr:`enough` has room for."""
        return _FEW_PIXELS + _PIXELS_EACH * min(self.size.n_bins, self.size.n_spikes)

    @property
    def enough(self) -> float:
        """The bytes with which no later stage refuses these bins and spikes."""
        size, pixels = self.size, BYTES_PER_PIXEL * self.n_pixels
        if self.task is None:
            return self.peak + pixels
        if size.bin_size == DEFAULT_BIN_SIZE:  # frames may yet turn out to be shorter
            n_frames = math.ceil(size.length / SHORTEST_FRAME) + size.n_trials
            size = size._replace(bin_size=SHORTEST_FRAME, n_bins=n_frames)
        return max(_TESTING.of(size) + pixels, _LEARNING.of(size) + self.task(size))

    def require(self, needed: float, allowance: Allowance) -> None:
        """Raise unless that many bytes are allowed, and spent on more than stray spikes."""
        size, fits = self.size, needed <= allowance.total
        many = _MANY_BINS if self.task is None else _MANY_TESTED_BINS
        if fits and size.n_bins <= max(many, size.n_spikes):
            return
        strays = find_strays(self.spikes, size.length)
        if fits and (strays is None or strays.share < _STRAY_SHARE):
            return
        amount = f"{size.n_spikes:,} spikes in {size.n_bins:,} bins ({size.length:.6g} s)"
        enough = format_bytes(max(needed, self.enough), math.ceil)
        excess = f"need up to {enough}, more than {allowance.name}"
        if strays is None or strays.share < 0.5:
            raise ValueError(
                f"{amount} {excess}. Search a part with t_start and t_stop, widen bin_size, or "
                f"allow that much memory, which has room for {self.n_pixels:,} masked pixels."
            )
        raise ValueError(
            f"{strays.description}. That makes {amount}, which "
            f"{'are nearly all empty' if fits else excess}. Remove what is stray, or leave it out "
            "with t_start and t_stop."
        )


@contextmanager
def binning_within(allowance: Allowance, spikes: Any, task: TaskBound | None) -> Iterator[Any]:
    """A context in which spikes that cannot be searched are refused instead of binned.

    It gives the spikes in a form that a refusal can read again.
    """
    spikes = list(spikes) if isinstance(spikes, Iterator) else spikes

    def check(bin_size: float, n_bins: int, n_spikes: int, n_trials: int) -> None:
        size = Size(bin_size, n_bins, n_spikes, n_trials)
        # Frames may yet widen the bins, so for now these count only as much as in a scan.
        each = _SCANNING if task is None else _SCANNING._replace(per_spike=_TESTING.per_spike)
        Footprint(spikes, task, size).require(each.of(size), allowance)

    with sizes_checked_by(check):
        yield spikes
