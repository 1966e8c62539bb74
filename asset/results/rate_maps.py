"""Rates over position as a template."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import quantities as pq

from asset.spikes import units

_LEAST_PLACES = 4


def _columns(curves: Any) -> tuple[list[Hashable], list[Any], np.ndarray | None]:
    """The ids, the rates of each, and the positions if they are told."""
    if isinstance(curves, Mapping):
        return list(curves), list(curves.values()), None
    if hasattr(curves, "dims") and hasattr(curves, "coords"):
        if len(curves.dims) != 2:
            raise ValueError(
                f"curves must run over units and one position, not over {curves.dims}: "
                "linearise the track"
            )
        curves = (curves if curves.dims[1] == "unit" else curves.T).to_pandas()
    if not hasattr(curves, "columns"):
        raise TypeError(
            "curves must be a mapping from ids to rates, a DataFrame of positions by ids or a "
            f"DataArray of units by positions, not a {type(curves).__name__}"
        )
    return curves.columns.tolist(), list(curves.to_numpy().T), np.asarray(curves.index)


@dataclass(frozen=True, eq=False, init=False)
class RateMaps:
    """Tuning curves over a track or a ring, as a template for :func:`match`.

    Only the shape of each curve counts, so rates may change between the states.

    Parameters
    ----------
    curves
        Rates at evenly spaced positions: what pynapple's ``compute_tuning_curves`` gives, a
        ``DataFrame`` with a row for each position and a column for each id, or a mapping from ids
        to arrays. NaN is a place that was not visited. A neuron with a flat curve is left out.
    duration : Quantity
        How long a pass over all positions takes at the speed 1, such as a usual lap.
    ring : bool
        Whether the first position follows the last, as in head direction.

    Examples
    --------
    >>> import asset, numpy as np, quantities as pq
    >>> places = np.arange(0, 200, 5)
    >>> curves = {cell: np.exp(-((places - 10 * cell) / 10) ** 2) for cell in range(2, 19)}
    >>> maps = asset.RateMaps(curves, duration=4 * pq.s)
    >>> maps.place([0, 0.1] * pq.s).tolist()  # the first peak lies at the fifth position
    [4.0, 5.0]
    """

    ids: list[Hashable]
    #: By id and position.
    rates: np.ndarray
    #: Those of ``curves``, or else counted from 0.
    positions: np.ndarray
    duration: pq.Quantity
    ring: bool

    def __init__(self, curves: Any, *, duration: pq.Quantity, ring: bool = False) -> None:
        ids, columns, positions = _columns(curves)
        if not isinstance(ring, bool | np.bool_):
            raise TypeError(f"ring must be True or False, not {ring!r}")
        shapes = {np.shape(column) for column in columns}
        if len(shapes) != 1 or np.ndim(columns[0]) != 1 or len(columns[0]) < _LEAST_PLACES:
            raise ValueError(
                f"curves must all have the same {_LEAST_PLACES} or more positions, but their "
                f"shapes are {sorted(shapes)}"
            )
        rates = np.array([np.asarray(column, float) for column in columns])
        if len(wrong := np.flatnonzero(((rates < 0) | np.isinf(rates)).any(axis=1))):
            raise ValueError(f"the curve of {ids[wrong[0]]!r} has a negative or infinite rate")
        positions = np.arange(rates.shape[1]) if positions is None else positions
        steps = np.diff(positions) if positions.dtype.kind in "iuf" else np.zeros(1)
        if not steps[0] or not np.allclose(steps, steps[0], rtol=1e-3, atol=0):
            raise ValueError("the positions of curves must be evenly spaced numbers")
        is_tuned = np.fmax.reduce(rates, axis=1) > np.fmin.reduce(rates, axis=1)
        if not is_tuned.any():
            raise ValueError("all curves are flat")
        rates = rates[is_tuned]
        vars(self).update(
            ids=[key for key, kept in zip(ids, is_tuned, strict=True) if kept],
            rates=np.where(np.isnan(rates), np.nanmean(rates, axis=1, keepdims=True), rates),
            positions=positions,
            duration=units.duration(duration, "duration") * pq.s,
            ring=bool(ring),
        )

    def place(self, positions: pq.Quantity) -> np.ndarray:
        """Positions of a match, such as its ``spans``, in the unit of the curves.

        They count from the first peak of any curve, whether or not the data have that neuron.
        """
        seconds = np.asarray(positions, float) / units.per_second(positions, "positions")
        size = len(self.positions)
        steps = self.rates.argmax(axis=1).min() + seconds / self.duration.item() * size
        step = self.positions[1] - self.positions[0]
        return np.round(self.positions[0] + step * (steps % size if self.ring else steps), 9)
