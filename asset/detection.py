"""The whole analysis in one call."""

import concurrent.futures
import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import quantities as pq

from asset.core.checks import level, pair, random_seed, whole_number
from asset.core.floats import default_float_errors
from asset.core.settings import JointFilter, PixelTest
from asset.core.wording import warn
from asset.learning.scales import DURATIONS, LIMITS, scales_within
from asset.results.history import library_versions, with_history
from asset.results.result import Result
from asset.search.candidates import MOST_PIXELS, Scan
from asset.search.footprint import Allowance, Footprint, binning_within
from asset.search.motifs import MotifSearch
from asset.search.searcher import Searcher
from asset.search.sses import SSETest
from asset.search.task_bytes import scale_bound
from asset.spikes.binning import BinnedSpikes, bin_spikes
from asset.spikes.frames import without_scan_order
from asset.spikes.grid import bin_by_default
from asset.spikes.rates import half_width
from asset.spikes.units import duration
from asset.steps.clustering import check_cluster_settings

DEFAULT_THRESHOLDS = (0.99, 0.99999)
MAX_SURROGATES = 1_000_000


@with_history
@default_float_errors
def detect(
    spikes: Any,
    *,
    durations: Any = None,
    bin_size: pq.Quantity | None = None,
    time_scale: pq.Quantity | None = None,
    alpha: float | None = 0.05,
    rng: Any = None,
    # The part of the data
    trials: Any = None,
    t_start: pq.Quantity | None = None,
    t_stop: pq.Quantity | None = None,
    # Running, which changes no result
    backend: str = "auto",
    max_memory: int | str | None = None,
    executor: concurrent.futures.Executor | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool = True,
    # The pair search alone
    max_lag: pq.Quantity | None = None,
    n_surrogates: int | None = None,
    kernel_width: pq.Quantity | None = None,
    filter_shape: tuple[int, int] = (7, 2),
    n_largest: int = 5,
    thresholds: tuple[float, float] | None = None,
    max_distance: float = 5.5,
    min_neighbors: int = 3,
    stretch: float = 5.0,
) -> Result:
    """Find the sequences that repeat in a recording, when they occur, and how surely.

    It needs no setting. Frequent sequences are learnt from the whole recording. Rare, dense ones
    are found by the *pair search*, which is ASSET as published. The options from ``max_lag`` on,
    under "Other Parameters", belong to the pair search alone.

    Parameters
    ----------
    spikes
        One recording: a list of spike trains (Neo trains or Quantity arrays), a mapping from ids
        to trains, a :class:`Recording`, a tuple ``(times, ids)`` of flat arrays, a SpikeInterface
        sorting, or a pynapple ``TsGroup`` or ``TsdFrame``. Or trials, on any clocks and of any
        lengths: a list of lists of trains, Neo segments or a Neo block. For a matrix of neurons by
        frames, see :meth:`Recording.from_frames`.
    durations : pair of Quantity, optional
        The shortest and the longest sequence to look for; by default 15 ms and 20 s. A narrower
        range is quicker and gives smaller p-values.
    bin_size : Quantity, optional
        Spikes in one bin are synchronous: no finer order is sought. By default the pair search has
        bins of 5 ms, or of one frame where spikes come in frames, as in imaging.
    time_scale : Quantity, optional
        If given, only order that is finer than this counts. By default sequences of any precision
        do, and SSEs are scored within 25 ms, but at least 5 bins.
    alpha : float or None
        The chance of reporting anything in data without a sequence. None runs only the pair search,
        untested: it returns every candidate SSE, as the steps of :class:`ASSET` do, and no motifs.
    rng : int or numpy.random.Generator, optional
        The same seed gives the same result on every backend and executor.
    trials : Quantity of shape (n, 2), optional
        The start and stop of each trial of one recording. Nothing outside them is used.
    t_start, t_stop : Quantity, optional
        The part of the recording, or of each trial's clock, to search.
    backend : str
        ``'auto'``, ``'cpu'``, ``'cuda'`` or ``'opencl'``, optionally with a device: ``'cuda:1'``.
    max_memory : int or str, optional
        A bound on what the search allocates, such as ``'2G'``. One that needs more is refused.
    executor : concurrent.futures.Executor, optional
        Runs the blocks of the search, for example on a cluster.
    checkpoint : path, optional
        A file of finished blocks, from which the same call resumes after an interruption.
    progress : bool
        Whether long work shows a progress bar.

    Other Parameters
    ----------------
    max_lag : Quantity, optional
        The pair search compares only times at most this far apart, so that its cost is linear in
        the length. Frequent sequences are found whatever it is.
    n_surrogates : int, optional
        How many shifted copies of the data the SSEs are set against, 1 by default. Each costs one
        more pair search, and steadies their p-values.
    kernel_width : Quantity, optional
        The window of the rate estimate. By default 200 ms, but at least 40 bins; with automatic
        thresholds, narrower where rates swing so quickly that too many pixels would pass.
    filter_shape : (int, int)
        The length and width, in bins, of the diagonal neighbourhood of the joint test.
    n_largest : int
        How many of the neighbourhood's largest probabilities the joint test takes.
    thresholds : (float, float), optional
        What ``pmat`` and ``jmat`` must exceed at a pixel, or pair of bins; with ``alpha=None`` by
        default ``(0.99, 0.99999)``. Otherwise they only pick the candidates for the test, and are
        by default as lax as the number of passing pixels allows; ``Result.settings`` has them.
    max_distance : float
        The radius, in bins, within which masked pixels are clustered.
    min_neighbors : int
        The masked pixels within that radius that make a cluster.
    stretch : float
        How much farther a step across the diagonal counts than one along it.

    Returns
    -------
    Result
        With ``.motifs`` and ``.sses``.

    Examples
    --------
    >>> import asset
    >>> spikes, planted = asset.simulate.plant(asset.simulate.background(rng=0), repeats=4, rng=1)
    >>> result = asset.detect(spikes, rng=0)
    >>> [len(motif.onsets) for motif in result.motifs]
    [4]
    """
    joint = JointFilter.checked(filter_shape, n_largest)
    clustering = check_cluster_settings(max_distance, min_neighbors, stretch)
    if n_surrogates is not None:
        n_surrogates = whole_number(n_surrogates, "n_surrogates", 1, MAX_SURROGATES)
    alpha = None if alpha is None else level(alpha)
    pairs = _PairOptions(joint, clustering, thresholds, kernel_width, max_lag, n_surrogates)
    options = _Options(_check_durations(durations), bin_size, time_scale, alpha, pairs)
    seed = random_seed(rng, draw=alpha is not None)

    window = {"trials": trials, "t_start": t_start, "t_stop": t_stop}
    spikes, binned = _bin(spikes, options, window, Allowance.of(max_memory))
    # What is refused here must not leave a checkpoint, which would refuse the corrected call.
    settings, first = options.settings(binned.bin_size), binned.first_columns(max_lag)
    with Searcher(backend, max_memory, executor, checkpoint, progress) as searcher:
        automatic = [alpha is not None and value is None for value in (thresholds, kernel_width)]
        seed = searcher.identify(binned.raster, settings | {"automatic": automatic}, seed)
        if alpha is not None:
            return _search_and_test(searcher, spikes, binned, options, alpha, seed)
        searcher.admit(Footprint.of(spikes, None, binned))
        scan = Scan(searcher, pairs.pixel_test(binned.bin_size), clustering, first)
        searcher.expect(scan.pairs(binned.raster))
        return Result(binned, settings, None, library_versions(), scan.clusters(binned.raster))


@dataclass(frozen=True, eq=False)
class _PairOptions:
    """Of the pair search alone. The defaults of those that are None follow the bin size."""

    joint: JointFilter
    clustering: tuple[float, int, float]
    thresholds: tuple[float, float] | None
    kernel_width: pq.Quantity | None
    max_lag: pq.Quantity | None
    n_surrogates: int | None

    def kernel_seconds(self, bin_size: float) -> float:
        if self.kernel_width is None:
            return max(0.2, 40 * bin_size)
        return duration(self.kernel_width, "kernel_width")

    def pixel_test(self, bin_size: float) -> PixelTest:
        reach = half_width(self.kernel_seconds(bin_size), bin_size)
        thresholds = DEFAULT_THRESHOLDS if self.thresholds is None else self.thresholds
        return PixelTest.checked(self.joint, reach, thresholds)

    def settings(self, bin_size: float) -> dict[str, Any]:
        test = self.pixel_test(bin_size)
        return {
            "filter_shape": (self.joint.length, self.joint.width),
            "n_largest": self.joint.n_largest,
            "thresholds": (test.pmat_threshold, test.jmat_threshold),
            **dict(zip(("max_distance", "min_neighbors", "stretch"), self.clustering, strict=True)),
            "kernel_width": self.kernel_seconds(bin_size),
            "max_lag": None if self.max_lag is None else duration(self.max_lag, "max_lag"),
        }


@dataclass(frozen=True, eq=False)
class _Options:
    """Those that bear on what is found."""

    durations: tuple[float, float]
    bin_size: pq.Quantity | None
    time_scale: pq.Quantity | None
    alpha: float | None
    pairs: _PairOptions

    def settings(self, bin_size: float) -> dict[str, Any]:
        """In seconds. A checkpoint knows its search by them, so their names must stay."""
        of_pairs, reach = self.pairs.settings(bin_size), _reach(self.time_scale, bin_size)
        return {
            "bin_size": bin_size,
            **of_pairs,
            "alpha": self.alpha,
            "n_surrogates": None if self.alpha is None else self.pairs.n_surrogates,
            "time_scale": None if self.alpha is None else reach * bin_size,
        }


def _bin(
    spikes: Any, options: _Options, window: dict[str, Any], allowance: Allowance
) -> tuple[Any, BinnedSpikes]:
    """The spikes in a form that can be read again, and their bins."""
    given, is_tested = options.bin_size, options.alpha is not None
    task = scale_bound(options.durations) if is_tested else None
    with binning_within(allowance, spikes, task) as spikes:
        if given is None:
            return spikes, bin_by_default(spikes, not is_tested, **window)
        return spikes, bin_spikes(spikes, given, **window)


def _search_and_test(
    searcher: Searcher,
    spikes: Any,
    binned: BinnedSpikes,
    options: _Options,
    alpha: float,
    seed: int,
) -> Result:
    # Frames that show only now may widen the bins, and so change the defaults.
    binned, times, resolution = without_scan_order(binned, options.bin_size is None)
    width, pairs = binned.bin_size, options.pairs
    settings, n_surrogates = options.settings(width), pairs.n_surrogates or 1
    searcher.admit(Footprint.of(spikes, scale_bound(options.durations), binned))

    first = binned.first_columns(pairs.max_lag)
    scan = Scan(searcher, pairs.pixel_test(width), pairs.clustering, first)
    _warn_if_untestable(scan, binned)
    if pairs.thresholds is None:
        scan, settings = _choose_thresholds(scan, binned, settings, pairs.kernel_width is None)
    sse_test = SSETest(scan, _reach(options.time_scale, width), n_surrogates, seed)

    scales = scales_within(options.durations, resolution, np.diff(times.trial_edges).max())
    loosest = math.inf if options.time_scale is None else settings["time_scale"]
    scales = [scale for scale in scales if 2 * scale.precision <= loosest]
    settings |= {"n_surrogates": n_surrogates, "durations": options.durations}
    settings["precisions"] = (scales[0].precision, scales[-1].precision) if scales else None

    found = MotifSearch(sse_test, scales, options.durations, loosest, alpha).run(times, binned)
    return Result(binned, settings, seed, library_versions(), *found)


def _check_durations(durations: Any) -> tuple[float, float]:
    if durations is None:
        return DURATIONS
    shortest, longest = (
        duration(each, "durations") for each in pair(durations, "durations", "(shortest, longest)")
    )
    if not LIMITS[0] <= shortest <= longest <= LIMITS[1]:
        raise ValueError(
            f"durations must be a shortest and a longest time, from {LIMITS[0]:g} s to "
            f"{LIMITS[1]:g} s, not {shortest:g} s and {longest:g} s"
        )
    return shortest, longest


def _reach(time_scale: Any, bin_size: float) -> int:
    """``time_scale`` in whole bins."""
    if time_scale is None:
        return max(round(0.025 / bin_size), 5)
    reach = round(duration(time_scale, "time_scale") / bin_size)
    if not 2 <= reach <= 1000:
        raise ValueError(f"time_scale must span from 2 to 1,000 bins, but {time_scale} is {reach}")
    return reach


def _warn_if_untestable(scan: Scan, binned: BinnedSpikes) -> None:
    """Finding nothing should not read as evidence where nothing could have been found."""
    n_active = np.count_nonzero(np.bincount(binned.raster.neurons))
    if not scan.pairs(binned.raster):
        reason = (
            f"no two bins are the filter's length ({scan.test.joint.length} bins) apart: use more "
            "data, a smaller bin_size or a longer max_lag"
        )
    elif n_active < 3:
        reason = f"a sequence needs at least 3 neurons that fire, and these data have {n_active}"
    else:
        return
    warn(f"nothing could be tested, since {reason}")


def _choose_thresholds(
    given: Scan, binned: BinnedSpikes, settings: dict[str, Any], any_kernel: bool
) -> tuple[Scan, dict[str, Any]]:
    """And at need the kernel and the lag, so that few enough pixels pass."""
    scan, pixels = given.thinned_out(binned.raster, any_kernel)
    settings = settings | {"thresholds": (scan.test.pmat_threshold, scan.test.jmat_threshold)}
    if scan.test.half_width != given.test.half_width:
        settings["kernel_width"] = (2 * scan.test.half_width + 1) * binned.bin_size
    if pixels <= 2 * MOST_PIXELS:
        return scan, settings
    columns = scan.pairs(binned.raster) / binned.raster.n_bins * MOST_PIXELS / pixels
    lag = max(math.ceil(columns), 4 * scan.test.joint.length) * binned.bin_size
    warn(
        f"about {pixels:.0e} pixels pass even the strictest thresholds, so max_lag is set "
        f"to {lag:.4g} s: a rare sequence is found only if it repeats within that time. "
        "Give thresholds= to search every lag."
    )
    return replace(scan, first=binned.first_columns(lag * pq.s)), settings | {"max_lag": lag}
