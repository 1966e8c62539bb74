"""The CUDA adapter, on PyCUDA."""

import contextlib
import ctypes
import functools
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from asset.backends.errors import BackendError, DeviceMemoryError, Lack, UnavailableError
from asset.backends.gpu import nvrtc
from asset.backends.gpu.device import Kernel

_POINTER_CONTEXT, _POINTER_DEVICE_ORDINAL = 1, 9


def _load_library() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")


_library = functools.cache(_load_library)


def _driver() -> Any:
    try:
        _load_library()
    except OSError as error:
        advice = "If this machine has an NVIDIA GPU, install its driver and check nvidia-smi."
        raise UnavailableError("CUDA", Lack.DEVICE, "no NVIDIA driver found", advice) from error
    try:
        import pycuda.driver
    except ImportError as error:
        advice = 'Run: pip install "asset-sse[cuda]" ([cuda12] for a V100, a GTX 10xx or a '
        advice += "driver for CUDA 12), or use conda-forge's pycuda."
        raise UnavailableError("CUDA", Lack.of_import(error), str(error), advice) from error
    return pycuda.driver


def find_devices() -> list["CudaDevice"]:
    """Every CUDA device, at least one. No context is made yet."""
    driver = _driver()
    try:
        driver.init()
        devices = [CudaDevice(driver, index) for index in range(driver.Device.count())]
        if not devices:
            raise driver.Error("no CUDA-capable device is listed")
    except driver.Error as error:
        advice = "Check nvidia-smi and CUDA_VISIBLE_DEVICES; after a fork, use spawn instead."
        lack = Lack.DEVICE if "no CUDA-capable device" in str(error) else Lack.START
        raise UnavailableError("CUDA", lack, str(error), advice) from error
    devices[0].compiler()  # say now if there is none
    return devices


def _call(name: str, *args: Any) -> None:
    """A function of the driver's C interface that PyCUDA does not wrap."""
    if status := getattr(_library(), name)(*args):
        text = ctypes.c_char_p()
        _library().cuGetErrorString(status, ctypes.byref(text))
        raise BackendError(f"{name} failed: {text.value.decode() if text.value else status}")


def locate(address: int) -> tuple[int, int | None]:
    """The index of the device that holds an address, negative for none, and its context."""
    context, index = ctypes.c_void_p(), ctypes.c_int(-1)
    wanted = (ctypes.c_int * 2)(_POINTER_CONTEXT, _POINTER_DEVICE_ORDINAL)
    answers = (ctypes.c_void_p * 2)(ctypes.addressof(context), ctypes.addressof(index))
    _call("cuPointerGetAttributes", 2, wanted, answers, ctypes.c_uint64(address))
    return index.value, context.value


def finish_stream(stream: int) -> None:
    """Wait for a stream of the CUDA Array Interface, whose 1 and 2 are the driver's own."""
    _call("cuStreamSynchronize", ctypes.c_void_p(stream))


def finish_context() -> None:
    """Wait for all streams of the current context."""
    _call("cuCtxSynchronize")


def current_context() -> Any:
    """PyCUDA's in this thread, or None."""
    import pycuda.driver

    return pycuda.driver.Context.get_current()


class CudaDevice:
    """See :class:`asset.backends.gpu.device.Device`."""

    is_gpu = has_double = True
    family: object = "cuda"

    def __init__(self, driver: Any, index: int, context: Any = None) -> None:
        self._driver, self._device = driver, driver.Device(index)
        self._index, self._context = index, context
        self._lock = threading.RLock()  # a collected result is freed wherever its thread is
        self.name, self.model = f"cuda:{index}", self._device.name()
        self.compute_units = self._device.multiprocessor_count
        self.memory_bytes = self.max_buffer_bytes = self._device.total_memory()

    def context(self) -> Any:
        # The primary context is the one that PyTorch and CuPy use too.
        with self._lock:
            self._context = self._context or self._device.retain_primary_context()
            return self._context

    def within(self, context: Any) -> "CudaDevice":
        return CudaDevice(self._driver, self._index, context)

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        try:
            context = self.context()
            context.push()
            try:
                yield
            finally:
                context.pop()
        except self._driver.MemoryError as error:
            raise DeviceMemoryError(f"{self.name} ({self.model}): {error}") from error
        except self._driver.Error as error:
            raise BackendError(f"{self.name} ({self.model}): {error}") from error

    def _architecture(self) -> int:
        major, minor = self._device.compute_capability()
        return 10 * major + minor

    def compiler(self) -> nvrtc.Compiler:
        return nvrtc.compiler_for(self._driver.get_driver_version() // 1000, self._architecture())

    def compile(self, source: str, names: tuple[str, ...]) -> dict[str, Kernel]:
        cubin = self.compiler().cached_cubin(source, self._architecture())
        module = self._driver.module_from_buffer(cubin)
        functions = {name: module.get_function(name) for name in names}
        # max_threads_per_block is the driver's own answer from the kernel's register use.
        return {
            name: Kernel(name, code, code.num_regs, code.max_threads_per_block, warp=32)
            for name, code in functions.items()
        }

    def new_queue(self) -> Any:
        return self._driver.Stream(flags=1)  # non-blocking: never waits for another library

    def allocate(self, size: int) -> Any:
        return self._driver.mem_alloc(size)

    def release(self, buffer: Any) -> None:
        buffer.free()

    def allocate_pinned(self, queue: Any, size: int) -> np.ndarray:
        array = self._driver.pagelocked_empty(size, np.uint8)
        # A view may outlive its lane, in a traceback for one, and be collected in a thread without
        # the context. There PyCUDA would warn, and leak the memory.
        weakref.finalize(array, self._release_pinned, array.base, os.getpid())
        return array

    def _release_pinned(self, memory: Any, process_id: int) -> None:
        if process_id == os.getpid():
            with contextlib.suppress(BackendError), self.active():
                memory.free()

    def zero(self, queue: Any, buffer: Any, size: int) -> None:
        self._driver.memset_d8_async(buffer, 0, size, queue)

    def upload(self, queue: Any, buffer: Any, array: np.ndarray) -> None:
        self._driver.memcpy_htod_async(buffer, array, queue)

    def download(self, queue: Any, buffer: Any, array: np.ndarray) -> None:
        self._driver.memcpy_dtoh_async(array, buffer, queue)
        queue.synchronize()

    def launch(self, queue: Any, kernel: Kernel, blocks: int, threads: int, args: list) -> None:
        kernel.handle(*args, grid=(blocks, 1, 1), block=(threads, 1, 1), stream=queue)

    def finish(self, queue: Any) -> None:
        queue.synchronize()
