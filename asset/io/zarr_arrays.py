"""Loading arrays from Zarr. A codec may be a pickle, which can run code, so those stay shut."""

from pathlib import Path
from typing import Any

import numpy as np

from asset.core.extras import require_package
from asset.io.errors import ReadError
from asset.io.npy import PICKLED


def open_group(folder: Path) -> Any:
    """For reading only."""
    return require_package("zarr", "zarr>=3", "Reading Zarr").open_group(folder, mode="r")


def values_of(array: Any) -> np.ndarray:
    """The whole array."""
    if "pickle" in str(array.metadata.to_dict()):
        raise ReadError(f"its array {array.basename!r} {PICKLED}")
    return array[:]
