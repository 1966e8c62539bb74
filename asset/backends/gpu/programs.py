"""Assembling the source of each program from the files in ``kernels``."""

import functools
from dataclasses import dataclass
from importlib import resources

import numpy as np

from asset.backends import levels, paths, templates
from asset.backends.base import SURROGATE_LANES
from asset.backends.tiling import reading_plan
from asset.core.settings import JointFilter

#: In the search, a team of threads walks a strip, each thread on its own columns.
TEAM, COLUMNS = 32, 16
STRIP = TEAM * COLUMNS
#: Rows whose levels are stored together.
STACK = 2


@dataclass(frozen=True)
class Program:
    """Files, the constants that they are compiled with, and the kernels to take from them."""

    files: tuple[str, ...]
    constants: tuple[tuple[str, object], ...]
    kernels: tuple[str, ...]

    def source(self) -> str:
        folder = resources.files("asset.backends.gpu") / "kernels"
        lines = [f"#define {name} {value}" for name, value in self.constants]
        lines += [(folder / name).read_text("utf-8") for name in ("prelude.h", *self.files)]
        return "\n".join(lines)


def _filter_constants(joint: JointFilter, double: bool) -> dict[str, object]:
    return {
        "D": joint.n_largest,
        "DOUBLE": int(double),
        "LENGTH": joint.length,
        "WIDTH": joint.width,
    }


@functools.lru_cache(maxsize=32)
def joint_program(joint: JointFilter, double: bool, key: str = "real") -> Program:
    """``key`` is the C type in which the first stage compares values."""
    offsets, runs = reading_plan(joint.length, joint.width)
    lists = {"PLAN_ROWS": offsets[:, 0], "PLAN_COLS": offsets[:, 1], "PLAN_RUNS": runs}
    constants = _filter_constants(joint, double) | {"KEY": key}
    constants |= {name: ",".join(map(str, values)) for name, values in lists.items()}
    kernels = ("neighbors", "order_statistics")
    return Program(("order.h", "joint.cl"), tuple(constants.items()), kernels)


def survival_program(d: int, double: bool) -> Program:
    return Program(("order.h", "survival.cl"), (("D", d), ("DOUBLE", int(double))), ("survival",))


def _c_type(dtype: np.dtype) -> str:
    """The kernels take float16 as its bits."""
    if dtype.kind == "f":
        return {2: "ushort", 4: "float", 8: "double"}[dtype.itemsize]
    if dtype.kind == "i":
        return {1: "signed char", 2: "short", 4: "int", 8: "int64"}[dtype.itemsize]
    return {1: "uchar", 2: "ushort", 4: "uint", 8: "uint64"}[dtype.itemsize]


@functools.lru_cache(maxsize=32)
def resident_program(item: np.dtype, aligned: bool, key: type, double: bool) -> Program:
    """For an array of ``item`` and tiles of ``key``. Without float64 it can only copy items."""
    constants = {
        "DOUBLE": int(double),
        "ITEM": _c_type(item if double else np.dtype(f"u{item.itemsize}")),
        "HALF": int(item.type is np.float16),
        "ALIGNED_ITEMS": int(aligned),
        "SWAPPED": int(not item.isnative),
        "KEY": _c_type(np.dtype(key)),
    }
    kernels = ("gather", *("find_outside", "find_disorder", "stage", "place", "clear") * double)
    return Program(("resident.cl",), tuple(constants.items()), kernels)


def search_program(joint: JointFilter, double: bool, count_bits: int) -> Program:
    constants = _filter_constants(joint, double) | {
        "COUNT_BITS": count_bits,
        "TEAM": TEAM,
        "COLUMNS": COLUMNS,
        "STACK": STACK,
        "MEAN_SHIFT": levels.MEAN_SHIFT,
        "MEAN_OFFSET": levels.MEAN_OFFSET,
        "MEAN_DISCOUNT": f"{levels.MEAN_DISCOUNT}f",
    }
    kernels = ("tabulate", "scan", "screen", *(["verify"] if double else []))
    files = ("order.h", "poisson.h", "walk.h", "search.cl")
    return Program(files, tuple(constants.items()), kernels)


def template_program() -> Program:
    constants = (
        ("DOUBLE", 0),
        ("MAX_EVIDENCE", templates.MAX_EVIDENCE),
        ("BIN_BITS", templates.BIN_BITS),
        ("SCORE_SHIFT", templates.SCORE_SHIFT),
    )
    return Program(("templates.cl",), constants, ("tabulate_evidence", "score_templates"))


def path_program(shared_cells: int) -> Program:
    """With so many scores of a piece in shared memory, or none."""
    names = "CHUNK", "MAX_SPEEDS", "SPEED_SHIFT", "OFF"
    names_of_state = "STARTS_SEGMENT", "ENTERS", "INDEX_SHIFT", "POSITION_SHIFT"
    constants = {name: getattr(paths, name) for name in (*names, *names_of_state)}
    constants["SHARED_CELLS"] = shared_cells
    constants |= {"DOUBLE": 0, "DECODING_FIELDS": ",".join(paths.Decoding._fields[1:])}
    kernels = ("tabulate_gains", "advance_paths", "trace_paths")
    return Program(("paths.cl",), tuple(constants.items()), kernels)


def surrogate_program() -> Program:
    constants = (("DOUBLE", 0), ("LANES", SURROGATE_LANES))
    return Program(("surrogates.cl",), constants, ("count_reaching",))
