"""What a backend does, and the plain data that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from asset.backends.paths import Decoding
from asset.backends.templates import Scoring
from asset.core.settings import JointFilter, PixelTest

if TYPE_CHECKING:  # it loads Numba, which the joint stages on a GPU do without
    from asset.core.raster import Raster

#: Surrogates whose bits lie side by side, to be compared at once.
SURROGATE_LANES = 16


@dataclass(frozen=True)
class KernelOptions:
    """Requests that only GPUs act on. ``None`` leaves a block size to the backend."""

    order_threads: int | None = None
    neighbor_threads: int | None = None
    float32: bool = False


class FilterCall(NamedTuple):
    """A pass of the filter, which fills ``out[row, col]`` wherever ``row - col >= lag``."""

    pmat: np.ndarray
    joint: JointFilter
    lag: int
    options: KernelOptions
    out: np.ndarray


@dataclass(frozen=True, eq=False)
class Block:
    """A part of a search that needs no other data. Indices count from its own rasters.

    In each row from ``row`` up to ``row_stop``, the columns from ``first[row]`` up to
    ``stop[row]`` are tested. Both arrays are int32, cover every bin of ``x`` and never decrease.
    """

    x: "Raster"
    y: "Raster"
    row: int
    row_stop: int
    first: np.ndarray
    stop: np.ndarray

    def columns(self) -> tuple[int, int]:
        """The start and stop of all tested columns."""
        return int(self.first[self.row]), int(self.stop[self.row_stop - 1])

    def rows_meeting(self, col: np.ndarray, col_stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each span of columns, the start and stop of the rows that may test any of it."""
        start = np.maximum(self.stop.searchsorted(col, "right"), self.row)
        return start, np.minimum(self.first.searchsorted(col_stop), self.row_stop)


#: Told how many more pixels were found, many times a second. It ends a search by raising.
Watcher = Callable[[int], None]


class Backend(Protocol):
    """One processor. Arguments are checked, outputs are zeroed, and calls may be concurrent."""

    #: The ``backend=`` argument that selects exactly this processor.
    name: str
    #: The blocks that it should be given at once, and the operations that one should take.
    concurrent_blocks: int
    block_operations: float

    def largest_neighbors(self, call: FilterCall) -> None:
        """Give each pixel its largest neighbours, in ascending order."""

    def joint_matrix(self, call: FilterCall) -> None:
        """Give each pixel its joint probability."""

    def survival(
        self, u: np.ndarray, n: np.ndarray, options: KernelOptions, out: np.ndarray
    ) -> None:
        """Fill ``out`` with ``S`` of each row of ``u``."""

    def count_reaching(
        self, bits_x: np.ndarray, bits_y: np.ndarray, pixels: np.ndarray, out: np.ndarray
    ) -> None:
        """For each ``(row, col, overlap)``, add how many packed surrogates reach that overlap."""

    def search(self, block: Block, test: PixelTest, memory: int, watch: Watcher) -> np.ndarray:
        """The masked pixels as int32 ``(row, col)`` in any order. Tiles fit ``memory``."""

    def score_templates(self, scoring: Scoring) -> np.ndarray:
        """The packed int32 peak of each template (rows) in each span of bins."""

    def decode_paths(self, decodings: Sequence[Decoding]) -> list[np.ndarray]:
        """For each decoding, the packed int32 state of each bin, or -1 off the motif."""

    def trim(self) -> None:
        """Give back the large buffers that were kept between calls."""
