"""SSEs as ``{(i, j): {neuron, ...}}``: reading them off the spikes, and comparing them."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from asset.core.ids import sorted_ids
from asset.core.jit import jit
from asset.core.raster import Raster
from asset.stats.pixels import positive_pixels

Links = Mapping[tuple[int, int], set[Any]]


@jit
def _intersect(
    x: tuple[np.ndarray, np.ndarray],
    y: tuple[np.ndarray, np.ndarray],
    rows: np.ndarray,
    cols: np.ndarray,
    indptr: np.ndarray,
    shared: np.ndarray,
) -> None:
    """Fill ``indptr``, and as much of ``shared`` as there is room for."""
    (x_indptr, x_neurons), (y_indptr, y_neurons) = x, y
    count = 0
    for pixel in range(len(rows)):
        i, i_end = x_indptr[rows[pixel]], x_indptr[rows[pixel] + 1]
        j, j_end = y_indptr[cols[pixel]], y_indptr[cols[pixel] + 1]
        while i < i_end and j < j_end:
            mine, theirs = x_neurons[i], y_neurons[j]
            if mine == theirs:
                if count < len(shared):
                    shared[count] = mine
                count += 1
            i += mine <= theirs
            j += theirs <= mine
        indptr[pixel + 1] = count


def shared_neurons(
    x: Raster, y: Raster, rows: np.ndarray, cols: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The neurons in both bins of each pixel, as ``neurons[indptr[k]:indptr[k + 1]]``."""
    rows, cols = np.ascontiguousarray(rows, np.int64), np.ascontiguousarray(cols, np.int64)
    for bins, raster in ((rows, x), (cols, y)):
        if len(bins) != len(rows) or (
            len(bins) and not 0 <= bins.min() <= bins.max() < raster.n_bins
        ):
            raise ValueError("a pixel lies outside the matrix")
    indptr = np.zeros(len(rows) + 1, np.int64)
    arguments = (x.indptr, x.neurons), (y.indptr, y.neurons), rows, cols, indptr
    neurons = np.empty(8 * len(rows), np.int32)
    _intersect(*arguments, neurons)
    if indptr[-1] > len(neurons):
        neurons = np.empty(indptr[-1], np.int32)
        _intersect(*arguments, neurons)
    return indptr, neurons[: indptr[-1]]


def links_by_cluster(
    x: Raster,
    y: Raster,
    rows: np.ndarray,
    cols: np.ndarray,
    labels: np.ndarray,
    ids: Sequence[Hashable],
) -> dict[int, dict[tuple[int, int], set[Any]]]:
    """The SSE of each label, in ascending order, with ``ids`` in place of neuron indices."""
    order = np.argsort(labels, kind="stable")
    rows, cols = rows[order], cols[order]
    indptr, neurons = shared_neurons(x, y, rows, cols)
    names = np.fromiter(ids, object, len(ids))[neurons].tolist()
    events = (set(names[start:stop]) for start, stop in itertools.pairwise(indptr.tolist()))
    links = zip(zip(rows.tolist(), cols.tolist(), strict=True), events, strict=True)
    clusters, sizes = np.unique(labels, return_counts=True)
    return {
        int(cluster): dict(itertools.islice(links, size))
        for cluster, size in zip(clusters.tolist(), sizes.tolist(), strict=True)
    }


def events_of_clusters(
    cmat: np.ndarray, x: Raster, y: Raster, ids: Sequence[Hashable]
) -> dict[int, dict[tuple[int, int], set[Any]]]:
    """The SSEs of a cluster matrix. Where ``x is y``, those on the diagonal are no repeats."""
    rows, cols = positive_pixels(cmat)
    labels = cmat[rows, cols]
    if cmat.dtype.kind == "f" and (labels != np.floor(labels)).any():
        raise ValueError("cmat must hold the whole numbers that cluster_matrix_entries returns")
    if x is y:
        kept = ~np.isin(labels, labels[rows == cols])
        rows, cols, labels = rows[kept], cols[kept], labels[kept]
    return links_by_cluster(x, y, rows, cols, labels, ids)


def _is_linkwise(mode: str, name: str) -> bool:
    if mode not in ("linkwise", "pixelwise"):
        raise ValueError(f"{name} must be 'linkwise' or 'pixelwise', not {mode!r}")
    return mode == "linkwise"


def synchronous_events_intersection(
    sse1: Links, sse2: Links, intersection: str = "linkwise"
) -> dict[tuple[int, int], set[Any]]:
    """The part of one SSE that is also in another.

    Parameters
    ----------
    sse1, sse2 : dict
        SSEs, as ``{(i, j): {neuron, ...}}``.
    intersection : {'linkwise', 'pixelwise'}
        ``'linkwise'`` keeps the neurons that both have at a pixel, and drops pixels left empty.
        ``'pixelwise'`` keeps the whole links of ``sse1`` at the pixels that both have.

    Returns
    -------
    dict
        A new SSE, which shares no set with the arguments.

    Examples
    --------
    >>> from asset import synchronous_events_intersection
    >>> synchronous_events_intersection({(5, 1): {1, 2}, (6, 2): {3}}, {(5, 1): {2}, (6, 2): {4}})
    {(5, 1): {2}}
    """
    if not _is_linkwise(intersection, "intersection"):
        return {pixel: set(link) for pixel, link in sse1.items() if pixel in sse2}
    return {
        pixel: common
        for pixel, link in sse1.items()
        if (other := sse2.get(pixel)) and (common := link.intersection(other))
    }


def synchronous_events_difference(
    sse1: Links, sse2: Links, difference: str = "linkwise"
) -> dict[tuple[int, int], set[Any]]:
    """The part of one SSE that is not in another.

    Parameters
    ----------
    sse1, sse2 : dict
        SSEs, as ``{(i, j): {neuron, ...}}``.
    difference : {'linkwise', 'pixelwise'}
        ``'linkwise'`` takes the neurons of ``sse2`` out of each link of ``sse1``, and drops
        pixels that this empties. ``'pixelwise'`` drops every pixel that ``sse2`` has.

    Returns
    -------
    dict
        A new SSE, which shares no set with the arguments.
    """
    if not _is_linkwise(difference, "difference"):
        return {pixel: set(link) for pixel, link in sse1.items() if pixel not in sse2}
    return {
        pixel: rest
        for pixel, link in sse1.items()
        if (rest := link.difference(sse2.get(pixel, ()))) or pixel not in sse2
    }


def _within(sse1: Links, sse2: Links) -> bool:
    return all(link.issubset(sse2.get(pixel, ())) for pixel, link in sse1.items())


def synchronous_events_identical(sse1: Links, sse2: Links) -> bool:
    """Whether two SSEs have the same neurons at the same pixels. Empty links do not count."""
    return sse1 == sse2 or (_within(sse1, sse2) and _within(sse2, sse1))


def synchronous_events_no_overlap(sse1: Links, sse2: Links) -> bool:
    """Whether two SSEs share no neuron at any pixel. Two empty SSEs are identical instead."""
    if not any(sse1.values()) and not any(sse2.values()):
        return False
    return all(link.isdisjoint(sse2.get(pixel, ())) for pixel, link in sse1.items())


def synchronous_events_contained_in(sse1: Links, sse2: Links) -> bool:
    """Whether ``sse2`` holds every link of ``sse1`` and something more."""
    return _within(sse1, sse2) and not _within(sse2, sse1)


def synchronous_events_contains_all(sse1: Links, sse2: Links) -> bool:
    """Whether ``sse1`` holds every link of ``sse2`` and something more."""
    return synchronous_events_contained_in(sse2, sse1)


def synchronous_events_overlap(sse1: Links, sse2: Links) -> bool:
    """Whether two SSEs share a neuron at some pixel, and each has something the other lacks."""
    return not (
        _within(sse1, sse2) or _within(sse2, sse1) or synchronous_events_no_overlap(sse1, sse2)
    )


def get_neurons_in_sse(sse: Links) -> list[Any]:
    """The ids of all neurons in an SSE, in ascending order.

    Ids that cannot be compared with each other are ordered by type, then as text.
    """
    return sorted_ids(set().union(*sse.values()))


def get_sse_start_and_end_time_bins(sse: Links) -> tuple[list[int], list[int]]:
    """The first and the last bins of an SSE's two occurrences.

    Returns
    -------
    start, end : list of int
        ``[i, j]`` with the least, and with the greatest, row and column of any pixel.
    """
    if not sse:
        raise ValueError("an empty SSE has no start or end")
    rows, cols = [row for row, _ in sse], [col for _, col in sse]
    return [int(min(rows)), int(min(cols))], [int(max(rows)), int(max(cols))]
