"""The joint stages on arrays that are on a device, against the same calls on NumPy arrays."""

import contextlib
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import quantities as pq
from numpy.testing import assert_array_equal

import asset
from asset.backends.arrays import located
from asset.backends.gpu import resident
from asset.backends.gpu.driver import Lane
from tests import devices, reference
from tests.conftest import available
from tests.processes import run_python
from tests.steps.test_joint import peaked

FILTER = (5, 2), 3
PMAT = peaked((47, 47))
U = np.sort(peaked((6, 7, 3), 1))


def opened(name):
    return contextlib.closing(devices.LIBRARIES[name]())


@pytest.fixture(scope="module", params=devices.LIBRARIES)
def module_library(request):
    library = devices.LIBRARIES[request.param]()
    library.close()
    return library


@pytest.fixture
def library(module_library):
    if isinstance(module_library, devices.Pycuda):
        module_library.context.push()
    with contextlib.closing(module_library):
        yield module_library


@pytest.fixture(scope="module")
def opencl():
    return devices.Pyopencl()


def joint(pmat, **options):
    return asset.joint_probability_matrix(pmat, *FILTER, **options)


def neighbors(pmat, **options):
    return asset.largest_neighbors(pmat, *FILTER, **options)


def assert_as_on_host(library, function, array, values, *args, **options):
    got = library.get(function(array, *args, **options))
    expected = function(values, *args, backend=library.api, **options)
    assert_array_equal(got, expected, strict=True)
    assert got.tobytes() == expected.tobytes()


def message_of(function, *args, **options):
    with pytest.raises(ValueError) as caught:
        function(*args, **options)
    return str(caught.value)


def test_the_stages_match_the_reference(library):
    pmat = peaked((9, 14))
    expected = reference.joint_matrix(pmat, *FILTER)
    np.testing.assert_allclose(library.get(joint(library.put(pmat))), expected, 0, 1e-12)
    u = neighbors(library.put(pmat))
    assert_array_equal(library.get(u), reference.largest_neighbors(pmat, *FILTER))
    chances = asset.joint_survival(u, asset.neighbor_counts(pmat.shape, FILTER[0]))
    uncapped = reference.joint_matrix(pmat, *FILTER, min_p_value=0)
    np.testing.assert_allclose(1 - library.get(chances), uncapped, 0, 1e-12)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("tile_bytes", [resident.TILE_BYTES, 9000])
def test_every_bit_is_as_from_the_host(library, monkeypatch, symmetric, tile_bytes):
    monkeypatch.setattr(resident, "TILE_BYTES", tile_bytes)
    monkeypatch.setattr(resident, "PASS_ITEMS", tile_bytes // 9)
    pmat = np.where(PMAT == 0, -0.0, PMAT)
    given = library.put(pmat), pmat
    assert_as_on_host(library, neighbors, *given, symmetric=symmetric)
    u = neighbors(pmat, symmetric=symmetric, backend=library.api)
    for precision in "double", "float":
        assert_as_on_host(library, joint, *given, symmetric=symmetric, precision=precision)
        assert_as_on_host(library, asset.joint_survival, library.put(u), u, 19, precision=precision)


def test_a_matrix_with_no_pixel_to_fill_is_zero(library):
    joint(library.put(PMAT[:4, :4].copy()))  # leaves other values in a pool's memory
    assert not library.get(joint(library.put(PMAT[:4, :4].copy()), symmetric=True)).any()


def test_views(library):
    cuts = [lambda a: a.T, lambda a: a[3:, 5:40], lambda a: a[1::3, ::2].T, lambda a: a[7:8]]
    cuts += [lambda a: a[::-1, 40:2:-3]] * library.has_negative_strides
    for cut in cuts:
        assert_as_on_host(library, joint, library.view(PMAT, cut), cut(PMAT))
    for cut in lambda a: a[1::2, 2:6], lambda a: a[:, 3], lambda a: a[2, 3]:
        assert_as_on_host(library, asset.joint_survival, library.view(U, cut), cut(U), 9)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.int8, np.uint8, bool])
def test_types(library, dtype):
    pmat = (PMAT**40 if np.dtype(dtype).kind == "f" else PMAT > 0.9).astype(dtype)
    assert_as_on_host(library, neighbors, library.put(pmat), pmat)


def test_every_float16_is_read_exactly(library):
    pmat = np.arange(0x3C01, dtype=np.uint16).view(np.float16)[None]
    u = asset.largest_neighbors(library.put(pmat), (1, 0), 1)
    assert_array_equal(library.get(u)[..., 0], pmat)


def test_counts_may_be_anywhere_and_are_broadcast(library):
    rng = np.random.default_rng(0)
    for shape in (), (7,), (6, 1), (6, 7):
        n = np.asarray(rng.integers(3, 99, shape))
        expected = asset.joint_survival(U, n, backend=library.api)
        for counts in n, library.put(n):
            assert_array_equal(library.get(asset.joint_survival(library.put(U), counts)), expected)
        assert_array_equal(asset.joint_survival(U, library.put(n), backend=library.api), expected)


def test_no_rows(library):
    assert library.get(asset.joint_survival(library.put(np.empty((0, 3))), 9)).shape == (0,)


@pytest.mark.parametrize(
    "flaw", [np.nan, np.inf, -1e-300, 1 + 2e-16, np.float32(1.1), np.float16("nan"), np.int8(-1)]
)
def test_bad_values_are_named_as_on_the_host(library, monkeypatch, flaw):
    monkeypatch.setattr(resident, "PASS_ITEMS", 500)
    pmat = PMAT.astype(type(flaw))
    pmat[20, 31] = pmat[21, 2] = flaw
    for cut in lambda a: a, lambda a: a.T:
        # The symmetric stages never read the first of the two.
        got = message_of(joint, library.view(pmat, cut), symmetric=True)
        assert got == message_of(joint, cut(pmat), symmetric=True)
        assert "must lie from 0 to 1" in got


def test_bad_shapes_and_rows_are_named_as_on_the_host(library, monkeypatch):
    monkeypatch.setattr(resident, "PASS_ITEMS", 10)
    for pmat in np.zeros(3), np.zeros((0, 3)), np.zeros((2, 3)), np.zeros((2, 2), np.complex64):
        given = library.put(pmat), pmat
        assert len({message_of(neighbors, each, symmetric=True) for each in given}) == 1
    falling, outside = U.copy(), U.copy()
    falling[4, 2], outside[5, 1, 2] = [0.1, 0.3, 0.2], 2
    cases = [(falling, 5), (outside, 5), (U, 2), (U, 0), (U, 20000), (U, 5.0), (U, [5, 5])]
    for u, n in [*cases, (np.zeros(65), 99)]:
        expected = message_of(asset.joint_survival, u, n)
        for counts in n, library.put(np.array(n)):
            assert message_of(asset.joint_survival, library.put(u), counts) == expected


def test_no_cycle_leaves_an_array_to_the_collector_of_another_thread(library):
    joint(library.put(PMAT))
    gc.disable()
    try:
        given = library.put(PMAT)
        arrays = [weakref.ref(each) for each in (given, joint(given))]
        with contextlib.suppress(ValueError):
            joint(given, backend="cpu")
        del given
        assert [each() for each in arrays] == [None, None]
    finally:
        gc.enable()


def test_the_backend_must_agree(library, monkeypatch):
    array, other = library.put(PMAT), {"cuda": "opencl", "opencl": "cuda"}[library.api]
    for backend in "cpu", other, f"{library.api}:7":
        with pytest.raises(ValueError, match=rf"pmat is on {library.api}:\d, but .* '{backend}'"):
            joint(array, backend=backend)
    with pytest.raises(ValueError, match="backend must be"):
        joint(array, backend="gpu")
    monkeypatch.setenv("ASSET_BACKEND", "cpu")
    for backend in "auto", library.api, located(array, "pmat").driver.device.name:
        assert_array_equal(library.get(joint(array, backend=backend)), joint(PMAT))


def test_thread_overrides_reach_their_stages(library, monkeypatch):
    sizes, launch = {}, Lane.launch

    def recording(lane, kernel, *args, threads=None):
        sizes[kernel.name] = threads
        launch(lane, kernel, *args, threads=threads)

    monkeypatch.setattr(Lane, "launch", recording)
    jmat = joint(library.put(PMAT), cuda_threads=(33, 100))
    asset.joint_survival(library.put(U), 9, cuda_threads=7)
    assert [sizes[name] for name in ("order_statistics", "neighbors", "survival")] == [33, 100, 7]
    assert_array_equal(library.get(jmat), joint(PMAT, backend=library.api))


def test_no_matrix_crosses_the_bus(library, monkeypatch):
    array, counts, moved = library.put(PMAT), library.put(np.full(PMAT.shape, 19)), []
    device = located(array, "pmat").driver.device
    for name in "upload", "download":
        copy = getattr(device, name)
        monkeypatch.setattr(
            device, name, lambda *a, copy=copy: moved.append(a[2].nbytes) or copy(*a)
        )
    joint(array)
    asset.joint_survival(neighbors(array), counts)
    assert 0 < sum(moved) < 500


def test_a_slow_producer_is_waited_for(library):
    # The first call compiles and allocates, which would wait by itself.
    expected = library.get(joint(library.put(PMAT)))
    with library.late(PMAT) as array:
        jmat = joint(array)
    assert_array_equal(library.get(jmat), expected)


def test_a_slow_producer_of_the_counts_is_waited_for(library):
    n = np.full(U.shape[:2], 9)
    u = library.put(U)
    expected = library.get(asset.joint_survival(u, library.put(n)))
    with library.late(n) as counts:
        chances = asset.joint_survival(u, counts)
    assert_array_equal(library.get(chances), expected)


def test_results_outlive_the_input_and_later_calls(library):
    array = library.put(PMAT)
    first = joint(array)
    driver = located(array, "pmat").driver
    assert_array_equal(asset.ASSET.mask_matrices([array], 0.5), PMAT > 0.5)
    del array
    driver.trim(0)
    gc.collect()
    second = joint(library.put(1 - PMAT))
    assert_array_equal(library.get(first), joint(PMAT, backend=library.api))
    assert_array_equal(library.get(second), joint(1 - PMAT, backend=library.api))


def test_tiles_shrink_on_a_full_device(library, monkeypatch):
    array = library.put(PMAT)
    refused = devices.refuse_buffers_above(20_000, located(array, "pmat").driver, monkeypatch)
    assert_as_on_host(library, joint, array, PMAT)
    assert refused


def test_the_later_steps_take_them(library):
    spikes = asset.simulate.background("poisson", 30, 40 * pq.Hz, 0.3 * pq.s, rng=0)
    analysis = asset.ASSET(spikes, bin_size=5 * pq.ms, backend="cpu")
    imat = analysis.intersection_matrix()
    pmat = analysis.probability_matrix_analytical(library.put(imat))
    assert_array_equal(pmat, analysis.probability_matrix_analytical(imat))
    jmat = analysis.joint_probability_matrix(library.put(pmat), *FILTER)
    expected = analysis.joint_probability_matrix(pmat, *FILTER)
    assert_array_equal(library.get(jmat), expected)
    mask = analysis.mask_matrices([library.view(pmat.T.copy(), lambda a: a.T), jmat], 0.6)
    assert_array_equal(mask, (pmat > 0.6) & (expected > 0.6))
    cmat = analysis.cluster_matrix_entries(library.put(mask), 3, 2, 2)
    assert_array_equal(cmat, analysis.cluster_matrix_entries(mask, 3, 2, 2))
    events = analysis.extract_synchronous_events(library.put(cmat))
    assert events and events == analysis.extract_synchronous_events(cmat)
    with pytest.raises(ValueError, match="but backend is 'cpu'"):
        analysis.joint_probability_matrix(library.put(pmat), *FILTER, backend="cpu")


def test_opencl_events_are_waited_for(opencl):
    expected = opencl.get(joint(opencl.put(PMAT)))
    with opencl.late(PMAT, by_event=True) as array:
        assert_array_equal(opencl.get(joint(array)), expected)


def test_opencl_bytes_in_any_order_and_place(opencl):
    assert_as_on_host(opencl, joint, opencl.put(PMAT.astype(">f8")), PMAT)
    raw = opencl.put(np.frombuffer(b"abc" + PMAT.tobytes(), np.uint8))
    odd = opencl.kind(opencl.queue, PMAT.shape, np.float64, data=raw.data, offset=3)
    assert_as_on_host(opencl, joint, odd, PMAT)
    with pytest.raises(ValueError, match="real numbers, not"):
        joint(opencl.put(PMAT.astype("S8")))


def test_opencl_allocators_and_arrays_without_a_queue(opencl):
    from pyopencl import mem_flags, tools

    pool = tools.MemoryPool(tools.ImmediateAllocator(opencl.queue))
    array = opencl.put(PMAT, allocator=pool)
    jmat = joint(array.with_queue(None))
    assert pool.active_blocks == 2
    assert (jmat.queue, jmat.context) == (None, opencl.queue.context)
    assert_array_equal(jmat.get(opencl.queue), joint(PMAT, backend="opencl"))
    read_only = tools.ImmediateAllocator(opencl.queue, mem_flags.READ_ONLY)
    assert not joint(opencl.put(PMAT, allocator=read_only)).data.flags & mem_flags.READ_ONLY


def test_opencl_shared_virtual_memory_and_buffers_in_turns(opencl):
    from pyopencl import tools

    shared = tools.SVMAllocator(opencl.queue.context, queue=opencl.queue)
    for allocator in shared, None, shared, None:
        assert_as_on_host(opencl, joint, opencl.put(PMAT, allocator=allocator)[2:], PMAT[2:])


def test_opencl_counts_from_another_context(opencl):
    counts = devices.Pyopencl().put(np.full(7, 9))
    chances = opencl.get(asset.joint_survival(opencl.put(U), counts))
    assert_array_equal(chances, asset.joint_survival(U, 9, backend="opencl"))


def test_opencl_without_float64(opencl, monkeypatch):
    array = opencl.put(PMAT)[::-2].T
    monkeypatch.setattr(located(array, "pmat").driver.device, "has_double", False)
    monkeypatch.setattr(located(array, "pmat").driver, "_programs", {})
    for function in joint, neighbors:
        assert_as_on_host(opencl, function, array, PMAT[::-2].T)
    assert_as_on_host(opencl, asset.joint_survival, opencl.put(U), U, 9)


def test_opencl_result_too_large_for_the_device(opencl):
    one = opencl.put(np.zeros(1))
    huge = opencl.kind(opencl.queue, (10**6, 10**6), np.float64, data=one.data, strides=(0, 0))
    with pytest.raises(MemoryError, match=r"7\.3 TiB, but opencl:\d allows"):
        joint(huge)


def test_opencl_arrays_can_be_plotted(opencl):
    analysis = asset.ASSET([[1, 9] * pq.ms], t_stop_i=141 * pq.ms, t_stop_j=141 * pq.ms)
    given = opencl.put(PMAT), PMAT
    drawn = [asset.plot.matrices(analysis, pmat=each)[0].images[0].get_array() for each in given]
    assert_array_equal(*drawn)


@pytest.mark.parametrize("name", ["opencl", "cuda-cupy", "cuda-torch"])
def test_calls_from_several_threads(name):
    library = devices.LIBRARIES[name]()
    pmats = [peaked((40, 50), seed) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(joint, [library.put(pmat) for pmat in pmats]))
    for pmat, jmat in zip(pmats, results, strict=True):
        assert_array_equal(library.get(jmat), joint(pmat, backend=library.api))


def test_cuda_tensors_with_gradients_and_of_other_forms():
    library = devices.Torch()
    torch, tensor = library.torch, library.put(PMAT)
    jmat = joint(tensor.clone().requires_grad_() * 1)
    assert not jmat.requires_grad
    assert_array_equal(library.get(jmat), joint(PMAT, backend="cuda"))
    narrow = tensor.to(torch.bfloat16)
    assert_as_on_host(library, joint, narrow, narrow.double().cpu().numpy())
    assert_as_on_host(library, joint, tensor[0].expand(9, -1), np.tile(PMAT[0], (9, 1)))
    lazily_negated = torch.complex(tensor, -tensor).conj().imag
    assert lazily_negated.is_neg()
    assert_as_on_host(library, joint, lazily_negated, PMAT)
    with pytest.raises(ValueError, match="dense"):
        joint(tensor.to_sparse())
    with pytest.raises(ValueError, match="is on meta"):
        joint(tensor.to("meta"))


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_a_tensor_on_the_host_gives_a_numpy_array(backend):
    torch = devices.imported("torch")
    jmat = joint(torch.tensor(PMAT, requires_grad=True), backend=available(backend))
    assert type(jmat) is np.ndarray
    assert_array_equal(jmat, joint(PMAT, backend=backend))
    chances = asset.joint_survival(torch.tensor(U), torch.tensor(9), backend=backend)
    assert_array_equal(chances, asset.joint_survival(U, 9, backend=backend))


def test_cuda_memory_of_a_stream_ordered_pool():
    library = devices.Cupy()
    with library.cupy.cuda.using_allocator(library.cupy.cuda.malloc_async):
        assert_as_on_host(library, joint, library.put(PMAT), PMAT)


def test_cuda_interface_before_streams():
    library = devices.Cupy()
    expected = joint(PMAT, backend="cuda")
    joint(devices.Exported(library.put(PMAT)))  # compiles
    with library.late(PMAT) as array:
        jmat = joint(devices.Exported(array, version=2, stream=None))
    assert_array_equal(library.cupy.asarray(jmat).get(), expected)


def test_cuda_arrays_of_jax_give_numpy_arrays():
    available("cuda")
    pytest.importorskip("jax")
    code = """
        import asset, jax.numpy as jnp
        jmat = asset.joint_probability_matrix(jnp.eye(9) / 2, (5, 2), 3, backend="cuda")
        print(type(jmat).__name__, jmat.sum())
    """
    printed = run_python(code, XLA_PYTHON_CLIENT_PREALLOCATE="false").split()
    assert printed == ["ndarray", str(joint(np.eye(9) / 2, backend="cuda").sum())]


def test_cuda_interfaces_that_cannot_be_read():
    array = devices.Cupy().put(PMAT)
    with pytest.raises(ValueError, match="has a mask"):
        joint(devices.Exported(array, mask=array > 0))
    on_the_host = devices.Exported(array)
    on_the_host.__cuda_array_interface__["data"] = PMAT.ctypes.data, False
    with pytest.raises(ValueError, match="memory that CUDA has allocated"):
        joint(on_the_host)


def test_cuda_context_must_be_current():
    with opened("cuda-pycuda") as first:
        array = first.put(PMAT)
        with opened("cuda-pycuda"), pytest.raises(ValueError, match="push that context"):
            joint(array)
        assert_as_on_host(first, joint, array, PMAT)
        assert first.driver.Context.get_current() == first.context


def test_cuda_indices_beyond_32_bits():
    library = devices.Cupy()
    pmat = library.cupy.zeros((66_000, 66_000), np.uint8)
    pmat[-1, -2] = 2
    corner = pmat[::1000, -50:][::-1]
    assert_as_on_host(library, joint, corner, corner.get())
    assert resident.first_outside(located(pmat, "").driver, located(pmat, "").view, 0, 1) == (
        pmat.size - 2
    )


@pytest.mark.parametrize("start", ["autoinit", "autoprimaryctx"])
def test_cuda_contexts_may_come_and_go(start):
    available("cuda")
    code = f"""
        import warnings, numpy as np, asset, pycuda.{start}
        from pycuda import driver, gpuarray
        warnings.simplefilter("error", UserWarning)
        def total():
            pmat = gpuarray.to_gpu(np.eye(9) * 0.9)
            return asset.joint_probability_matrix(pmat, (5, 2), 3).get().sum()
        sums = [total()]
        for _ in range(5):
            context = driver.Device(0).make_context()
            sums.append(total())
            context.pop()
            context.detach()
        print(*sums, total())
    """
    expected = joint(np.eye(9) * 0.9, backend="cuda").sum()
    assert [float(each) for each in run_python(code).split()] == [expected] * 7
