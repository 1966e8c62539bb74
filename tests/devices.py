"""Each library that holds arrays on a device, used as its users do."""

import contextlib
import gc
import importlib
import threading

import numpy as np

from asset.backends.errors import DeviceMemoryError
from tests.conftest import available, missing

# Passes over a buffer that keep a stream of any GPU busy for many times the length of a call.
BALLAST_BYTES, PASSES = 1 << 29, 400


def imported(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        missing("cuda", error)


def refuse_buffers_above(most, driver, monkeypatch):
    """Returns a list that the refused sizes are added to."""
    driver.trim(0)
    allocate, refused = driver.device.allocate, []

    def scarce(size):
        if size > most:
            refused.append(size)
            raise DeviceMemoryError("full")
        return allocate(size)

    monkeypatch.setattr(driver.device, "allocate", scarce)
    return refused


class Library:
    api = "cuda"
    has_negative_strides = True

    def __init__(self):
        available(self.api)

    def view(self, values, cut):
        return cut(self.put(values))

    def get(self, array):
        assert type(array) is self.kind
        return array.get()

    def close(self):
        pass


class Cupy(Library):
    def __init__(self):
        super().__init__()
        self.cupy = imported("cupy")
        self.kind, self.put = self.cupy.ndarray, self.cupy.asarray

    @contextlib.contextmanager
    def late(self, values):
        """An array of invalid values, to which a busy side stream will copy ``values``."""
        cupy, source = self.cupy, self.cupy.asarray(values)
        target, ballast = cupy.full_like(source, -1), cupy.zeros(BALLAST_BYTES // 8)
        ballast += 1
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            for _ in range(PASSES):
                ballast += 1
            target[...] = source
            assert not stream.done
            yield target


class Exported:
    """Nothing but the CUDA Array Interface, and read-only."""

    def __init__(self, array, **changes):
        self.array, interface = array, array.__cuda_array_interface__
        changes["data"] = interface["data"][0], True
        self.__cuda_array_interface__ = interface | changes


class Interface(Cupy):
    def __init__(self):
        super().__init__()
        self.put = lambda values: Exported(self.cupy.asarray(values))

    def view(self, values, cut):
        return Exported(cut(self.cupy.asarray(values)))

    def get(self, array):
        return self.cupy.asarray(array).get()

    @contextlib.contextmanager
    def late(self, values):
        with super().late(values) as target:
            exported = Exported(target)
            with self.cupy.cuda.Stream.null:  # only the interface tells of the side stream
                yield exported


class Torch(Library):
    has_negative_strides = False

    def __init__(self):
        super().__init__()
        self.torch = imported("torch")

    def put(self, values):
        return self.torch.tensor(values, device="cuda")

    def get(self, array):
        assert type(array) is self.torch.Tensor and array.is_cuda
        return array.cpu().numpy()

    @contextlib.contextmanager
    def late(self, values):
        torch, source = self.torch, self.put(values)
        target, ballast = torch.full_like(source, -1), source.new_zeros(BALLAST_BYTES // 8)
        ballast += 1
        torch.cuda.synchronize()
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            for _ in range(PASSES):
                ballast += 1
            target.copy_(source)
            assert not stream.query()
            yield target


class Pycuda(Library):
    """In a context of its own, as after ``import pycuda.autoinit``."""

    def __init__(self):
        super().__init__()
        self.driver, gpuarray = imported("pycuda.driver"), imported("pycuda.gpuarray")
        self.kind, self.put = gpuarray.GPUArray, gpuarray.to_gpu
        self.context = self.driver.Device(0).make_context()

    def close(self):
        # A caught error holds the test's arrays in a cycle, which only this thread may free.
        gc.collect()
        self.context.pop()

    @contextlib.contextmanager
    def late(self, values):
        driver, source = self.driver, self.put(values)
        target, ballast = self.put(np.full_like(values, -1)), driver.mem_alloc(BALLAST_BYTES)
        self.context.synchronize()
        stream = driver.Stream(flags=1)
        for _ in range(PASSES):
            driver.memset_d8_async(ballast, 1, BALLAST_BYTES, stream)
        driver.memcpy_dtod_async(target.gpudata, source.gpudata, source.nbytes, stream)
        assert not stream.is_done()
        yield target


class Pyopencl(Library):
    api = "opencl"

    def __init__(self):
        super().__init__()
        import pyopencl.array

        self.cl, self.kind = pyopencl, pyopencl.array.Array
        self.queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))

    def put(self, values, **options):
        return self.cl.array.to_device(self.queue, np.asarray(values), **options)

    def get(self, array):
        assert array.queue == self.queue
        return super().get(array)

    @contextlib.contextmanager
    def late(self, values, by_event=False):
        """The copy waits on the array's own queue, or on another that only an event names."""
        cl, source, target = self.cl, self.put(values), self.put(np.full_like(values, -1))
        gate = cl.UserEvent(self.queue.context)
        queue = cl.CommandQueue(self.queue.context) if by_event else self.queue
        copied = cl.enqueue_copy(queue, target.data, source.data, wait_for=[gate])
        if by_event:
            target.add_event(copied)
        opening = threading.Timer(0.2, gate.set_status, [cl.command_execution_status.COMPLETE])
        opening.start()
        try:
            yield target
        finally:
            opening.join()


LIBRARIES = {
    "opencl": Pyopencl,
    "cuda-cupy": Cupy,
    "cuda-torch": Torch,
    "cuda-interface": Interface,
    "cuda-pycuda": Pycuda,
}
