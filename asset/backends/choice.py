"""From a ``backend=`` argument to the backends that do a job."""

import functools
import importlib
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from asset.backends.base import Backend
from asset.backends.costs import START_SECONDS, Job
from asset.backends.errors import BackendError, DeviceMemoryError, Lack, UnavailableError

if TYPE_CHECKING:
    from asset.backends.gpu.backend import GpuBackend

logger = logging.getLogger("asset")
Value = TypeVar("Value")

GPU_APIS = ("cuda", "opencl")


class _State:
    """What this process has learnt about its GPUs."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.opened: dict[str, list[GpuBackend]] = {}
        self.passed_over: set[str] = set()
        self.forked = False
        #: What a GPU saves on the jobs so far that it is quicker at, and on the others.
        self.savings = {True: 0.0, False: 0.0}

    def after_fork(self) -> None:
        # The parent's devices stay referenced: freeing them here would call into their drivers.
        self.lock, self.forked = threading.RLock(), bool(self.opened)


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _state.after_fork())


def check_backend(name: str) -> str:
    """A well-formed ``name``, with ``ASSET_BACKEND``, if set, in place of ``"auto"``."""
    source = "backend"
    if name == "auto" and os.environ.get("ASSET_BACKEND"):
        source, name = "ASSET_BACKEND", os.environ["ASSET_BACKEND"]
    if not isinstance(name, str) or not re.fullmatch(r"auto|cpu|(cuda|opencl)(:\d+)?", name):
        raise ValueError(
            f'{source} must be "auto", "cpu", "cuda" or "opencl", the last two optionally with '
            f'a device as in "cuda:1", not {name!r}'
        )
    return name


@functools.cache
def cpu_backend() -> Backend:
    from asset.backends.cpu.backend import CpuBackend

    return CpuBackend()


def devices_of(api: str) -> "list[GpuBackend]":
    """A backend for every device of ``"cuda"`` or ``"opencl"``."""
    from asset.backends.gpu.backend import GpuBackend

    with _state.lock:
        if _state.forked:
            advice = 'Start workers with the "spawn" method, or use backend="cpu".'
            raise UnavailableError(api, Lack.PROCESS, "its parent had opened a device", advice)
        if api not in _state.opened:
            devices = importlib.import_module(f"asset.backends.gpu.{api}").find_devices()
            _state.opened[api] = [GpuBackend(device) for device in devices]
        return _state.opened[api]


def open_backends(name: str) -> Sequence[Backend]:
    """The backends that a name other than ``"auto"`` stands for, at least one."""
    if name == "cpu":
        return [cpu_backend()]
    api, _, index = name.partition(":")
    backends = devices_of(api)
    if not index:
        # One device can be listed under two drivers, so only the first one's devices share work.
        return [each for each in backends if each.device.family == backends[0].device.family]
    if int(index) >= len(backends):
        listed = ", ".join(f"{each.name} ({each.device.model})" for each in backends)
        raise BackendError(f"there is no device {name}; found {listed}")
    return [backends[int(index)]]


def _apis_beating_the_cpu(job: Job) -> list[str]:
    """Start-up included, and the quickest to start first."""
    saving = job.cpu_seconds() - job.gpu_seconds()
    # Starting once the savings forgone would have paid for it costs at most twice the best plan.
    _state.savings[saving > 0] += saving
    expected = max(_state.savings[saving > 0], saving * job.repeats, key=abs)
    if "numba" not in sys.modules:
        expected += START_SECONDS["cpu"]
    starts = {api: 0 if api in _state.opened else START_SECONDS[api] for api in GPU_APIS}
    return [api for api in sorted(starts, key=starts.__getitem__) if expected > starts[api]]


def run_on(name: str, job: Job, work: Callable[[Sequence[Backend]], Value]) -> Value:
    """``work(backends)``. Only ``"auto"`` goes on to another backend when one fails."""
    name = check_backend(name)
    if name != "auto":
        return work(open_backends(name))
    for api in _apis_beating_the_cpu(job):
        if api in _state.passed_over or os.environ.get(f"ELEPHANT_USE_{api.upper()}") == "0":
            continue
        try:
            device = devices_of(api)[0].device
            if device.is_gpu and (device.has_double or not job.needs_double):
                return work(open_backends(api))
        except DeviceMemoryError as error:
            logger.warning("passing over %s for this call: %s", api, error)
        except BackendError as error:
            _state.passed_over.add(api)
            absent = isinstance(error, UnavailableError) and error.is_absent
            level = logging.INFO if absent else logging.WARNING
            logger.log(level, "passing over %s: %s", api, error)
    return work([cpu_backend()])
