"""What every reader returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import quantities as pq


@dataclass(frozen=True)
class Contents:
    """The arguments of :class:`asset.Recording`, with None for what the file does not state."""

    #: In seconds.
    trains: Mapping[Any, np.ndarray]
    t_start: pq.Quantity | None = None
    t_stop: pq.Quantity | None = None
    trials: pq.Quantity | None = None
    trial_offsets: pq.Quantity | None = None
    open_ended: bool = False
