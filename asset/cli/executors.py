"""The executors that ``--executor`` names."""

import contextlib
import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

from asset.core.extras import require_package


@contextlib.contextmanager
def opened(choice: tuple[str, str] | None) -> Iterator[Executor | None]:
    """The executor, shut down on leaving without waiting for work that has not begun."""
    if choice is None:
        yield None
        return
    kind, detail = choice
    if kind == "dask":
        with require_package("distributed", "dask[distributed]", "--executor dask").Client(
            detail
        ) as client:
            yield client.get_executor()
        return
    executor: Executor
    if kind == "mpi":
        executor = require_package("mpi4py.futures", "mpi4py", "--executor mpi").MPIPoolExecutor()
    elif kind == "threads":
        executor = ThreadPoolExecutor(int(detail))
    else:
        # A forked child cannot use the GPU, and Ctrl-C is the parent's to report.
        context = multiprocessing.get_context("spawn")
        quiet = signal.SIGINT, signal.SIG_IGN
        executor = ProcessPoolExecutor(int(detail), context, signal.signal, quiet)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)
