import gc
import logging
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import asset
from asset.backends.choice import open_backends
from asset.backends.errors import DeviceMemoryError
from asset.backends.gpu import joint as stages
from asset.backends.gpu.device import Kernel
from asset.backends.gpu.driver import Driver, Lane, _log_lowering, block_size
from asset.backends.gpu.programs import joint_program
from asset.core.settings import JointFilter, PixelTest
from asset.search.searcher import Searcher
from tests.conftest import available
from tests.devices import refuse_buffers_above
from tests.rasters import firing, raster_of

PMAT = np.random.default_rng(0).random((130, 130))


def joint(backend, pmat=PMAT, d=5, **options):
    return asset.joint_probability_matrix(pmat, (11, 3), d, backend=backend, **options)


@pytest.fixture
def launches(gpu_backend, monkeypatch):
    """The block size of each kernel's latest launch."""
    device, sizes = open_backends(gpu_backend)[0].device, {}
    launch = device.launch

    def recording(queue, kernel, blocks, threads, args):
        sizes[kernel.name] = threads
        launch(queue, kernel, blocks, threads, args)

    monkeypatch.setattr(device, "launch", recording)
    return sizes


@pytest.mark.parametrize("limit", [1, 7, 48, 256, 640, 896, 1024, 4096])
def test_no_block_exceeds_the_limit(limit):
    kernel = Kernel("any", None, 81, limit, 32)
    assert 1 <= block_size(kernel, "device") <= limit
    assert block_size(kernel, "device", 1024) == min(limit, 1024)


def test_overrides_reach_their_stages_and_change_nothing(gpu_backend, launches):
    expected = joint(gpu_backend)
    automatic = dict(launches)
    np.testing.assert_array_equal(joint(gpu_backend, cuda_threads=np.int64(33)), expected)
    assert launches == automatic | {"order_statistics": 33}
    np.testing.assert_array_equal(joint(gpu_backend, cuda_threads=(1, 100)), expected)
    assert launches == {"order_statistics": 1, "neighbors": 100}


def test_a_count_above_the_register_limit_is_lowered(caplog):
    driver = open_backends(available("cuda"))[0].driver
    kernels = driver.kernels(joint_program(JointFilter(11, 3, 30), True))
    _log_lowering.cache_clear()
    with caplog.at_level(logging.WARNING, "asset"):
        jmat = joint("cuda", d=30, cuda_threads=(1024, 1024))
    np.testing.assert_array_equal(jmat, joint("cpu", d=30))
    for kernel in kernels["neighbors"], kernels["order_statistics"]:
        assert kernel.max_threads < 1024
        assert kernel.max_threads * kernel.registers <= 65536
        assert f"{kernel.name} on cuda:0 ({kernel.registers} registers) from 1024" in caplog.text


def test_a_failed_launch_is_described(gpu_backend, monkeypatch):
    monkeypatch.setattr("asset.backends.gpu.driver.block_size", lambda *args: 1 << 16)
    pattern = rf"kernel neighbors \(\w+ registers, 65536 threads\) failed on {gpu_backend}:0 \(.+\)"
    with pytest.raises(asset.BackendError, match=pattern):
        joint(gpu_backend)
    monkeypatch.undo()
    np.testing.assert_array_equal(joint(gpu_backend), joint("cpu"))


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("size", [800, 9000])
def test_tile_sizes_change_nothing(gpu_backend, monkeypatch, size, symmetric):
    monkeypatch.setattr(stages, "TRANSFER_BYTES", size)
    expected = joint("cpu", symmetric=symmetric)
    np.testing.assert_array_equal(joint(gpu_backend, symmetric=symmetric), expected)
    np.testing.assert_array_equal(
        asset.largest_neighbors(PMAT, (6, 2), 5, symmetric=symmetric, backend=gpu_backend),
        asset.largest_neighbors(PMAT, (6, 2), 5, symmetric=symmetric, backend="cpu"),
    )


def search(backend):
    with Searcher(backend, progress=False) as searcher:
        test = PixelTest(JointFilter(11, 3, 5), 16, 0.95, 0.999)
        return searcher.find(raster_of(firing(1500, 60, 0.03, 1)), test)


def test_a_job_larger_than_the_device(gpu_backend, monkeypatch):
    refused = refuse_buffers_above(100_000, open_backends(gpu_backend)[0].driver, monkeypatch)
    np.testing.assert_array_equal(joint(gpu_backend), joint("cpu"))
    np.testing.assert_array_equal(search(gpu_backend), search("cpu"))
    assert len(refused) > 2


def test_a_device_without_float64(gpu_backend, monkeypatch):
    monkeypatch.setattr(open_backends(gpu_backend)[0].device, "has_double", False)
    pmat = 1 - PMAT**2
    pmat[:9, :9] = -0.0
    np.testing.assert_allclose(1 - joint(gpu_backend, pmat), 1 - joint("cpu", pmat), 1e-3, 1e-14)
    np.testing.assert_array_equal(
        asset.largest_neighbors(pmat, (5, 2), 5, backend=gpu_backend),
        asset.largest_neighbors(pmat, (5, 2), 5, backend="cpu"),
    )


def test_the_neighbours_stay_on_the_device(gpu_backend, monkeypatch):
    downloaded, download = [], Lane.download

    def recording(lane, buffer, array):
        downloaded.append(array.nbytes)
        return download(lane, buffer, array)

    monkeypatch.setattr(Lane, "download", recording)
    joint(gpu_backend)
    assert sum(downloaded) == PMAT.nbytes


def test_blocks_take_turns_on_a_nearly_full_device(gpu_backend, monkeypatch):
    backend, held = open_backends(gpu_backend)[0], {}
    backend.driver.trim(0)
    allocate, release = backend.device.allocate, backend.device.release

    def capped(size):
        if sum(list(held.values())) + size > 600_000:
            raise DeviceMemoryError("full")
        buffer = allocate(size)
        held[id(buffer)] = size
        return buffer

    monkeypatch.setattr(backend.device, "allocate", capped)
    monkeypatch.setattr(backend.device, "release", lambda it: (held.pop(id(it)), release(it)))
    monkeypatch.setattr(backend, "block_operations", 1)
    np.testing.assert_array_equal(search(gpu_backend), search("cpu"))


@pytest.mark.parametrize("keeps_view", [False, True])
def test_a_driver_and_its_memory_are_freed_cleanly_in_another_thread(gpu_backend, keeps_view):
    driver = Driver(open_backends(gpu_backend)[0].device)
    driver.kernels(joint_program(JointFilter(11, 3, 5), True))
    with driver.lane() as lane:
        lane.buffer("any", 1000)
        views = [lane.pinned("any", (1000,), np.uint8)] * keeps_view
    garbage, freed = [views, driver], weakref.ref(lane)
    del driver, lane, views

    def collect():
        while garbage:
            garbage.pop()
            gc.collect()

    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(collect).result()
    assert freed() is None
    assert not caught
