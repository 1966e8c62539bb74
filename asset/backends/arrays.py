"""Arrays that other libraries hold on a device: where they lie, and when they may be read.

A call waits for the array's stream, works on its own, and returns once that has finished. This is
one of the ways that the CUDA Array Interface allows, and leaves results ready for any stream.
"""

import abc
import functools
import math
import sys
import weakref
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from asset.backends.choice import devices_of
from asset.backends.views import View

if TYPE_CHECKING:
    from asset.backends.gpu.device import Device
    from asset.backends.gpu.driver import Driver

_LARGEST_ITEM_BYTES = 8
# Each holds programs and buffers, and keeps its context alive.
_KEPT_CONTEXTS = 4


@functools.lru_cache(maxsize=_KEPT_CONTEXTS)
def _driver_in(context: Any, device: "Device") -> "Driver":
    """For a context that the user has made, and may destroy before the process ends."""
    from asset.backends.gpu.driver import Driver

    return Driver(device.within(context), owns_context=False)


class DeviceArray(abc.ABC):
    """A user's array, which this keeps alive. ``name`` is that of the argument."""

    view: View

    def __init__(self, array: Any, name: str) -> None:
        self.array, self.name = array, name

    @functools.cached_property
    def driver(self) -> "Driver":
        """That of the array's device and context."""
        if self.view.dtype.kind not in "fiub" or self.view.dtype.itemsize > _LARGEST_ITEM_BYTES:
            raise ValueError(
                f"{self.name} must hold real numbers of up to 64 bits, not {self.view.dtype}"
            )
        return self._find_driver()

    @abc.abstractmethod
    def _find_driver(self) -> "Driver": ...

    @abc.abstractmethod
    def empty(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        """A float64 array of the same kind and place, and its memory as a kernel's argument.

        A pool may hand out memory that queued work still uses, so :meth:`wait` after this.
        """

    @abc.abstractmethod
    def wait(self) -> None:
        """Return once the work that the library has queued for the array is done."""

    def to_host(self) -> np.ndarray:
        from asset.backends.gpu.resident import download

        if not self.view.size:
            return np.empty(self.view.shape, self.view.dtype)
        self.wait()
        return download(self.driver, self.view)


class CudaResult:
    """Float64 values on a GPU, which libraries wrap through the CUDA Array Interface."""

    def __init__(self, device: "Device", shape: tuple[int, ...]) -> None:
        address = 0
        if math.prod(shape):
            with device.active():
                memory = device.allocate(8 * math.prod(shape))
            weakref.finalize(self, self._release, device, memory)
            address = int(memory)
        self.shape, self.dtype = shape, np.dtype(np.float64)
        self.__cuda_array_interface__ = {
            "shape": shape,
            "typestr": self.dtype.str,
            "data": (address, False),
            "version": 3,
        }

    @staticmethod
    def _release(device: "Device", memory: Any) -> None:
        with device.active():
            device.release(memory)


class CudaArray(DeviceArray):
    """Any producer of the CUDA Array Interface."""

    _uses_primary_context = True

    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array, name)
        interface = array.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise ValueError(f"{name} has a mask; fill its masked entries first")
        self._address, self._stream = int(interface["data"][0]), interface.get("stream")
        self._version = interface["version"]
        offset, shape = self._address % _LARGEST_ITEM_BYTES, tuple(map(int, interface["shape"]))
        memory = np.uintp(self._address - offset)
        self.view = View.contiguous(memory, offset, shape, np.dtype(interface["typestr"]))
        if interface.get("strides") is not None:
            self.view = replace(self.view, strides=tuple(map(int, interface["strides"])))

    def _find_driver(self) -> "Driver":
        from asset.backends.gpu import cuda

        backends = devices_of("cuda")
        if not self.view.size:  # it has no address, and no kernel will run
            return backends[0].driver
        index, owner = cuda.locate(self._address)
        if index < 0:
            raise ValueError(f"{self.name} does not lie in memory that CUDA has allocated")
        current, primary = cuda.current_context(), backends[index].driver
        if current is not None and current.handle == owner:
            return _driver_in(current, primary.device)
        # The memory of a stream-ordered pool belongs to no context.
        if self._uses_primary_context and owner in (None, primary.device.context().handle):
            return primary
        raise ValueError(
            f"{self.name} belongs to a CUDA context that is not PyCUDA's current one in this "
            "thread; push that context first"
        )

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        return CudaResult(self.driver.device, shape)

    def empty(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        array = self._allocate(shape)
        return array, np.uintp(array.__cuda_array_interface__["data"][0])

    def _names_its_stream(self) -> bool:
        """Only from version 3 on does the lack of one mean that the array is ready."""
        return self._version >= 3

    def wait(self) -> None:
        from asset.backends.gpu import cuda

        with self.driver.device.active():
            if not self._names_its_stream():
                cuda.finish_context()
            elif self._stream is not None:
                cuda.finish_stream(self._stream)


class CupyArray(CudaArray):
    """The stream that CuPy exports is its current one, on which it also allocates."""

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        with self.array.device:
            return sys.modules["cupy"].empty(shape, np.float64)

    def wait(self) -> None:
        with self.array.device:
            sys.modules["cupy"].cuda.get_current_stream().synchronize()

    def to_host(self) -> np.ndarray:
        return self.array.get()


class TorchArray(CudaArray):
    """PyTorch exports no stream. Its operations and its DLPack export follow the current one."""

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        return self.array.new_empty(shape, dtype=sys.modules["torch"].float64)

    def wait(self) -> None:
        sys.modules["torch"].cuda.current_stream(self.array.device).synchronize()

    def to_host(self) -> np.ndarray:
        return self.array.cpu().numpy()


class PycudaArray(CudaArray):
    """It is used and made in the current context, and does not know which streams write to it."""

    _uses_primary_context = False

    def _allocate(self, shape: tuple[int, ...]) -> Any:
        return sys.modules["pycuda.gpuarray"].empty(shape, np.float64, self.array.allocator)

    def _names_its_stream(self) -> bool:
        return False


class OpenClArray(DeviceArray):
    """A ``pyopencl.array.Array``."""

    def __init__(self, array: Any, name: str) -> None:
        super().__init__(array, name)
        shape, strides = (tuple(map(int, sizes)) for sizes in (array.shape, array.strides))
        self.view = View(array.base_data, int(array.offset), shape, strides, array.dtype)

    def _find_driver(self) -> "Driver":
        from asset.backends.gpu import opencl

        context, queue = self.array.context, self.array.queue
        listed: list[Any] = [backend.device for backend in devices_of("opencl")]
        device = context.devices[0] if queue is None else queue.device
        return _driver_in(context, opencl.adapter_of(device, listed))

    def empty(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        cl, like = sys.modules["pyopencl"], self.array
        # An allocator that made a read-only buffer would make another.
        is_read_only = getattr(like.base_data, "flags", 0) & cl.mem_flags.READ_ONLY
        allocator = None if is_read_only else like.allocator
        array = cl.array.Array(like.queue or like.context, shape, np.float64, allocator=allocator)
        return array, array.base_data

    def wait(self) -> None:
        with self.driver.device.active():
            self.array.finish()
            # The events do not know of the user's own kernels.
            if self.array.queue is not None:
                self.array.queue.finish()

    def from_host(self, values: np.ndarray) -> Any:
        array, memory = self.empty(values.shape)
        self.wait()
        if values.size:
            with self.driver.lane() as lane:
                lane.device.upload(lane.queue, memory, values)
        return array


def _is_a(values: Any, module: str, name: str) -> bool:
    """No array can come from a library that has not been imported."""
    return isinstance(values, getattr(sys.modules.get(module), name, ()))


def _plain_tensor(tensor: Any, name: str) -> Any:
    """The same values without a gradient, in a form that NumPy and the interface can state."""
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        raise ValueError(f"{name} must be a dense tensor, not {tensor.layout}; use to_dense()")
    if tensor.device.type not in ("cpu", "cuda"):
        raise ValueError(f"{name} is on {tensor.device}, but tensors must be on the CPU or CUDA")
    tensor = tensor.detach().resolve_conj().resolve_neg()
    # float32 holds every value of bfloat16 and the 8-bit types, which NumPy lacks.
    is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
    return tensor.float() if is_narrow and tensor.dtype != torch.float16 else tensor


def located(values: Any, name: str) -> Any:
    """A :class:`DeviceArray` if ``values`` is on a device, and else what NumPy can convert."""
    if isinstance(values, np.ndarray):
        return values
    if _is_a(values, "torch", "Tensor"):
        tensor = _plain_tensor(values, name)
        return TorchArray(tensor, name) if tensor.is_cuda else tensor.numpy()
    if _is_a(values, "cupy", "ndarray"):
        return CupyArray(values, name)
    if _is_a(values, "pycuda.gpuarray", "GPUArray"):
        return PycudaArray(values, name)
    if _is_a(values, "pyopencl.array", "Array"):
        return OpenClArray(values, name)
    # JAX's and Numba's arrays convert themselves, and no array of theirs could be returned.
    if hasattr(values, "__cuda_array_interface__") and not hasattr(values, "__array__"):
        return CudaArray(values, name)
    return values


def on_host(values: Any, name: str) -> np.ndarray:
    """``values`` as a NumPy array, copied only if it is on a device."""
    found = located(values, name)
    return found.to_host() if isinstance(found, DeviceArray) else np.asarray(found)
