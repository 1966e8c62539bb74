"""The one host driver: compiled programs, block sizes, queues and their buffers."""

import contextlib
import functools
import logging
import math
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from asset.backends.errors import BackendError, DeviceMemoryError
from asset.backends.gpu.device import Device, Kernel
from asset.backends.gpu.programs import Program

logger = logging.getLogger("asset")
Value = TypeVar("Value")

# About 0.3 s on the slowest units, those that run float64 at 1/64 of their speed.
OPERATIONS_PER_UNIT = 1e9
_SMALLER_SHARES = [4.0**-step for step in range(1, 9)]
_KEPT_BYTES = 64 << 20


@functools.lru_cache(maxsize=64)
def _log_lowering(name: str, device: str, registers: int | None, asked: int, limit: int) -> None:
    message = "lowered kernel %s on %s (%s registers) from %d threads to its limit of %d"
    logger.warning(message, name, device, registers or "unreported", asked, limit)


def block_size(kernel: Kernel, device: str, requested: int | None = None) -> int:
    """The threads of a block, never more than the kernel's registers and the device allow."""
    if requested is not None:
        if requested > kernel.max_threads:
            _log_lowering(kernel.name, device, kernel.registers, requested, kernel.max_threads)
        return min(requested, kernel.max_threads)
    # Registers are granted to four warps at a time: blocks of that size waste none.
    usual = 256 if kernel.max_threads >= 1024 else 128
    threads = min(usual, kernel.max_threads)
    return threads - threads % kernel.warp or threads


class Lane:
    """A queue with its own named buffers, used by one thread at a time."""

    def __init__(self, device: Device) -> None:
        self.device, self.queue = device, device.new_queue()
        self._buffers: dict[str, tuple[int, Any]] = {}
        self._constants: dict[str, np.ndarray] = {}
        #: The launches not yet known to have succeeded.
        self.unfinished: dict[str, tuple[Kernel, int]] = {}

    def _drop(self, name: str) -> None:
        _, buffer = self._buffers.pop(name, (0, None))
        self._constants.pop(name, None)
        if buffer is not None and not isinstance(buffer, np.ndarray):
            self.device.release(buffer)

    def _sized(self, name: str, size: int, allocate: Callable[[int], Any]) -> Any:
        if self._buffers.get(name, (0,))[0] < max(size, 1):
            if size > self.device.max_buffer_bytes:
                raise DeviceMemoryError(f"{self.device.name} allows no buffer of {size} bytes")
            self.finish()
            self._drop(name)
            # Rounding up spares the tiles of one job from allocating again and again.
            step = 1 << max(size.bit_length() - 3, 10)
            size = min(size + step - size % step, self.device.max_buffer_bytes)
            self._buffers[name] = size, allocate(size)
        return self._buffers[name][1]

    def buffer(self, name: str, size: int) -> Any:
        """Device memory of at least ``size`` bytes, with any content."""
        return self._sized(name, int(size), self.device.allocate)

    def zeros(self, name: str, size: int) -> Any:
        buffer = self.buffer(name, size)
        self.device.zero(self.queue, buffer, int(size))
        return buffer

    def pinned(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """A page-locked host array, with any content."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        allocate = functools.partial(self.device.allocate_pinned, self.queue)
        return self._sized(f"host {name}", size, allocate)[:size].view(dtype).reshape(shape)

    def upload(self, name: str, array: np.ndarray) -> Any:
        buffer = self.buffer(name, array.nbytes)
        if array.size:
            self.device.upload(self.queue, buffer, np.ascontiguousarray(array))
        return buffer

    def constant(self, name: str, array: np.ndarray) -> Any:
        """:meth:`upload` an array that never changes, unless it is there already."""
        if name not in self._buffers or self._constants.get(name) is not array:
            self._constants.pop(name, None)
            self.upload(name, array)
            self._constants[name] = array
        return self._buffers[name][1]

    def holds(self, array: np.ndarray | None) -> bool:
        return any(array is constant for constant in [*self._constants.values()])

    def download(self, buffer: Any, array: np.ndarray) -> np.ndarray:
        if array.size:
            self.device.download(self.queue, buffer, array)
            self.unfinished.clear()
        return array

    def launch(self, kernel: Kernel, count: int, *args: Any, threads: int | None = None) -> None:
        """Run at least ``count`` threads. Python ints are passed as C ints."""
        threads = block_size(kernel, self.device.name, threads)
        self.unfinished[kernel.name] = kernel, threads
        values = [np.int32(arg) if isinstance(arg, int) else arg for arg in args]
        self.device.launch(self.queue, kernel, -(-count // threads), threads, values)

    def finish(self) -> None:
        self.device.finish(self.queue)
        self.unfinished.clear()

    def free(self, larger_than: int = 0) -> None:
        for name in [name for name, (size, _) in self._buffers.items() if size > larger_than]:
            self._drop(name)


def _close(device: Device, process_id: int, kept: tuple[Any, ...]) -> None:
    # The collector runs in any thread. PyCUDA frees cleanly only while the context is current, and
    # not in a forked child.
    if process_id == os.getpid() and any(kept):
        with contextlib.suppress(BackendError), device.active():
            for each in kept:
                each.clear()


class Driver:
    """A device with its compiled programs and idle lanes."""

    def __init__(self, device: Device, owns_context: bool = True) -> None:
        self.device = device
        self._programs: dict[Program, dict[str, Kernel]] = {}
        self._idle: list[Lane] = []
        self._lanes: list[Lane] = []
        self._compiling = threading.Lock()
        self._turns, self._working = threading.Condition(), 0
        # A user's context may have been destroyed by then, and making that current would crash.
        if owns_context:
            kept = self._idle, self._lanes, self._programs
            weakref.finalize(self, _close, device, os.getpid(), kept)

    @property
    def launch_operations(self) -> float:
        """The most that one launch may do, so that no display's watchdog ends it."""
        return OPERATIONS_PER_UNIT * self.device.compute_units

    def kernels(self, program: Program) -> dict[str, Kernel]:
        with self._compiling:
            if program not in self._programs:
                with self.device.active():
                    self._programs[program] = self.device.compile(program.source(), program.kernels)
            return self._programs[program]

    def _take_idle(self, holding: np.ndarray | None = None) -> Lane | None:
        for lane in self._idle[:] if holding is not None else ():
            if lane.holds(holding):
                with contextlib.suppress(ValueError):  # another thread has just taken it
                    self._idle.remove(lane)
                    return lane
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return None

    @contextlib.contextmanager
    def lane(self, holding: np.ndarray | None = None) -> Iterator[Lane]:
        """A lane for this thread, if possible one that has ``holding`` as a constant.

        A failure in it names the kernels that were running.
        """
        lane = self._take_idle(holding)
        try:
            with self.device.active():
                if lane is None:
                    lane = Lane(self.device)
                    self._lanes.append(lane)
                try:
                    yield lane
                except (KeyboardInterrupt, Exception):
                    # The next user of the lane must not meet a transfer still in flight.
                    self.device.finish(lane.queue)
                    raise
        except BackendError as error:
            if lane is None or not lane.unfinished:
                raise
            launches = " or ".join(
                f"kernel {kernel.name} ({kernel.registers or 'unreported'} registers, "
                f"{threads} threads)"
                for kernel, threads in lane.unfinished.values()
            )
            raise type(error)(f"{launches} failed on {error}") from error
        finally:
            if lane is not None:
                lane.unfinished.clear()
                self._idle.append(lane)

    def trim(self, larger_than: int = _KEPT_BYTES) -> None:
        """Free the large buffers of idle lanes."""
        lanes = list(iter(self._take_idle, None))
        try:
            for lane in lanes:
                with self.device.active():
                    lane.free(larger_than)
        finally:
            self._idle += lanes

    def shrinking(self, work: Callable[[float], Value]) -> Value:
        """``work(1)``; if the device is full, alone on ever smaller shares of its usual memory."""
        with self._turns:
            self._working += 1
        try:
            return work(1.0)
        except DeviceMemoryError as error:
            logger.info("%s; trying smaller tiles", error)
        finally:
            with self._turns:
                self._working -= 1
                self._turns.notify_all()
        with self._turns:
            self._turns.wait_for(lambda: not self._working)
            for share in _SMALLER_SHARES[:-1]:
                self.trim(0)
                with contextlib.suppress(DeviceMemoryError):
                    return work(share)
            self.trim(0)
            return work(_SMALLER_SHARES[-1])
