"""The CPU backend: cuts each job into pieces and runs the kernels on all cores."""

from collections.abc import Sequence

import numpy as np

from asset.backends import tiling
from asset.backends.axis import Axis, count_type, spikes_per_sum
from asset.backends.base import Block, FilterCall, KernelOptions, Watcher
from asset.backends.costs import (
    candidate_operations,
    core_pair_operations,
    filter_operations,
    order_operations,
    useful_threads,
)
from asset.backends.cpu.joint import filter_tile
from asset.backends.cpu.order import new_scratch
from asset.backends.cpu.paths import decode_paths
from asset.backends.cpu.route import Route, Side
from asset.backends.cpu.search import SPAN, Criteria, Ring, Workspace, ring_places, search_runs
from asset.backends.cpu.sieve import sieve_for
from asset.backends.cpu.simd import aligned_zeros
from asset.backends.cpu.surrogates import count_reaching
from asset.backends.cpu.survival import survival_rows
from asset.backends.cpu.templates import score_templates
from asset.backends.cpu.walk import STRIP
from asset.backends.paths import Decoding
from asset.backends.templates import Scoring
from asset.core.settings import JointFilter, PixelTest
from asset.core.threads import spans, thread_count, thread_map

# A piece takes a few milliseconds: long beside a thread's wake-up, short beside Ctrl-C.
PIECE_OPERATIONS = 4e7
TILE_HEIGHT, TILE_WIDTH = 64, 1024
# Staging a value and first touching the memory of a result.
_VALUE_OPERATIONS = 100


def new_table(x: Axis, y: Axis) -> np.ndarray:
    """Room for the table of one strip, with one more neuron that never fires."""
    return aligned_zeros((2, y.n_neurons + 1, STRIP), count_type(x, y))


def _strips(block: Block, y: Side, joint: JointFilter) -> np.ndarray:
    """The start and stop of the columns that each strip tests. Silent stretches have none."""
    (col, stop), strips = block.columns(), []
    while y.ranks[col] < y.ranks[stop]:
        col = int(y.bins[y.ranks[col]])
        beyond = y.ranks[max(col - joint.reach, 0)] + STRIP
        right = col - joint.reach + SPAN
        if beyond < len(y.bins):
            right = min(right, int(y.bins[beyond]))
        strips.append((col, min(right - (joint.length - 1) // 2, stop)))
        col = strips[-1][1]
    return np.array(strips, np.int32).reshape(-1, 2)


def _runs_covering(block: Block, strips: np.ndarray, height: int) -> np.ndarray:
    starts, stops = block.rows_meeting(*strips.T)
    runs = [
        (*cols, *rows)
        for cols, start, stop in zip(strips.tolist(), starts.tolist(), stops.tolist(), strict=True)
        for rows in spans(stop, height, start)
    ]
    return np.array(runs, np.int64).reshape(-1, 4)


def _runs_through(pixels: np.ndarray, strips: np.ndarray, gap: int, height: int) -> np.ndarray:
    """Short runs that hold all of ``pixels``; those at most ``gap`` rows apart share one."""
    owners = strips[:, 1].searchsorted(pixels[:, 1], "right")
    order = np.lexsort((pixels[:, 0], owners))
    owners, rows = owners[order], pixels[order, 0].astype(np.int64)
    breaks = (np.diff(owners) > 0) | (np.diff(rows) > gap) | (np.diff(rows // height) > 0)
    starts = np.flatnonzero(np.concatenate([[True], breaks]))
    lasts = np.append(starts[1:], len(rows)) - 1
    return np.column_stack([strips[owners[starts]], rows[starts], rows[lasts] + 1])


class CpuBackend:
    """See :class:`asset.backends.base.Backend`."""

    name = "cpu"
    concurrent_blocks = 2
    block_operations = 100 * PIECE_OPERATIONS * thread_count()

    def __init__(self) -> None:
        self._path_scratch: list = []

    def _filter(self, call: FilterCall, chain: bool) -> None:
        pmat, joint, lag, _, out = call
        plan, runs = tiling.reading_plan(joint.length, joint.width)
        shape = joint.length, joint.width, joint.n_largest

        def fill(tile: tiling.Tile) -> None:
            keys = np.empty(tile.staged_shape(joint))
            tiling.stage(pmat, tile, joint, int(chain), keys)
            bounds = tile.row, tile.row_stop, tile.col, tile.col_stop
            settings = lag, *shape, joint.smallest_tail, chain
            filter_tile(keys, plan, runs, bounds, *settings, new_scratch(joint.n_largest), out)

        each = filter_operations(joint) + _VALUE_OPERATIONS * out.shape[2]
        filled = tiling.filled_pixels(pmat.shape, lag)
        workers = useful_threads(filled * each)
        pixels = int(min(4 * PIECE_OPERATIONS / each, pmat.size / workers))
        width = min(TILE_WIDTH, pmat.shape[1], max(pixels // TILE_HEIGHT, 64))
        height = max(min(pixels, TILE_HEIGHT * TILE_WIDTH) // width, TILE_HEIGHT)
        thread_map(fill, tiling.tiles(pmat.shape, lag, height, width), workers)

    def largest_neighbors(self, call: FilterCall) -> None:
        self._filter(call, chain=False)

    def joint_matrix(self, call: FilterCall) -> None:
        self._filter(call._replace(out=call.out[:, :, None]), chain=True)

    def survival(
        self, u: np.ndarray, n: np.ndarray, options: KernelOptions, out: np.ndarray
    ) -> None:
        def fill(span: tuple[int, int]) -> None:
            rows = slice(*span)
            values = np.require(u[rows], np.float64, ["C", "W"])
            survival_rows(values, np.require(n[rows], np.int32, ["C", "W"]), out[rows])

        thread_map(fill, spans(len(u), int(PIECE_OPERATIONS / order_operations(u.shape[1]))))

    def count_reaching(
        self, bits_x: np.ndarray, bits_y: np.ndarray, pixels: np.ndarray, out: np.ndarray
    ) -> None:
        def add(span: tuple[int, int]) -> None:
            count_reaching(bits_x, bits_y, pixels[slice(*span)], out[slice(*span)])

        thread_map(add, spans(len(pixels), int(PIECE_OPERATIONS / 4 / bits_x[:, 0].size)))

    def search(
        self,
        block: Block,
        test: PixelTest,
        memory: int,
        watch: Watcher,
        among: np.ndarray | None = None,
    ) -> np.ndarray:
        """``among`` narrows the work to the surroundings of pixels that include all masked ones."""
        joint = test.joint
        x = Axis.of(block.x, test.half_width)
        y = x if block.y is block.x else Axis.of(block.y, test.half_width)
        rows = Side.of(x, joint.length)
        cols = rows if y is x else Side.of(y, joint.length)
        active_x = rows.without_silence(x)
        active_y = active_x if y is x else cols.without_silence(y)
        axes = active_x, active_y, rows, cols, Route.of(active_x, spikes_per_sum(x, y))
        sieve, places = sieve_for(test, x, y), ring_places(rows, joint)
        thresholds = test.pmat_threshold, test.jmat_threshold
        criteria = Criteria(joint.length, joint.width, joint.smallest_tail, *thresholds)

        strips = _strips(block, cols, joint)
        each = core_pair_operations(block.x, joint)
        total = each * int((block.stop - block.first)[block.row : block.row_stop].sum())
        piece_rows = min(4 * PIECE_OPERATIONS, total / useful_threads(total)) / each / STRIP
        piece_rows = max(int(piece_rows), 256)
        if among is None:
            runs = _runs_covering(block, strips, piece_rows)
        else:
            runs = _runs_through(among, strips, joint.length, piece_rows)
        allowance = max(int(4 * PIECE_OPERATIONS / candidate_operations(joint)), 1)

        def search_piece(piece: np.ndarray) -> np.ndarray:
            found, ring = [np.empty((0, 2), np.int32)], Ring.of(joint, x, y, places)
            scratch = new_table(x, y), ring, Workspace.of(joint, sieve)
            pixels = np.empty((allowance + len(ring.sifted), 2), np.int32)
            while len(piece):
                job = block.first, block.stop, piece, criteria, sieve
                count = search_runs(*axes, *job, *scratch, allowance, pixels)
                found.append(pixels[:count].copy())
                watch(count)
                piece = piece[piece[:, 2] < piece[:, 3]]
            return np.concatenate(found)

        pieces = np.cumsum(runs[:, 3] - runs[:, 2] + joint.length) // piece_rows
        cuts = np.flatnonzero(np.diff(pieces)) + 1
        return np.concatenate(thread_map(search_piece, np.split(runs, cuts)))

    def score_templates(self, scoring: Scoring) -> np.ndarray:
        return score_templates(scoring)

    def decode_paths(self, decodings: Sequence[Decoding]) -> list[np.ndarray]:
        return decode_paths(decodings, self._path_scratch)

    def trim(self) -> None:
        self._path_scratch.clear()
