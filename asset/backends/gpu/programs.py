"""Assembling the source of each program from the files in ``kernels``."""

import functools
from dataclasses import dataclass
from importlib import resources

from asset.backends import levels
from asset.backends.base import SURROGATE_LANES
from asset.core.settings import JointFilter

#: In the search, a team of threads walks a strip, each thread on its own columns.
TEAM, COLUMNS = 32, 8
STRIP = TEAM * COLUMNS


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


@functools.cache
def joint_program(d: int, double: bool, key: str = "real") -> Program:
    """``key`` is the C type in which the first stage compares values."""
    constants = {"D": d, "DOUBLE": int(double), "KEY": key}
    kernels = ("neighbors", "order_statistics", "survival")
    return Program(("order.h", "joint.cl"), tuple(constants.items()), kernels)


def search_program(joint: JointFilter, double: bool, count_bits: int) -> Program:
    constants = {
        "D": joint.n_largest,
        "DOUBLE": int(double),
        "LENGTH": joint.length,
        "WIDTH": joint.width,
        "COUNT_BITS": count_bits,
        "TEAM": TEAM,
        "COLUMNS": COLUMNS,
        "MEAN_SHIFT": levels.MEAN_SHIFT,
        "MEAN_OFFSET": levels.MEAN_OFFSET,
        "MEAN_DISCOUNT": f"{levels.MEAN_DISCOUNT}f",
    }
    kernels = ("tabulate", "scan", "screen", *(["verify"] if double else []))
    files = ("order.h", "poisson.h", "walk.h", "search.cl")
    return Program(files, tuple(constants.items()), kernels)


def surrogate_program() -> Program:
    constants = (("DOUBLE", 0), ("LANES", SURROGATE_LANES))
    return Program(("surrogates.cl",), constants, ("count_reaching",))
