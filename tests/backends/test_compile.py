"""Every CUDA kernel compiles, which takes no GPU."""

import types
from unittest import mock

import numpy as np
import pytest

from asset.backends.errors import BackendError, Lack, UnavailableError
from asset.backends.gpu import cuda, nvrtc, programs
from asset.core.settings import JointFilter
from tests.conftest import missing

PROGRAMS = [
    programs.joint_program(JointFilter(11, 3, 5), True),
    programs.joint_program(JointFilter(31, 7, 30), True),
    programs.joint_program(JointFilter(11, 3, 5), False),
    programs.joint_program(JointFilter(3, 1, 1), False, "int64"),
    programs.survival_program(5, True),
    programs.survival_program(5, False),
    programs.resident_program(np.dtype(np.float64), True, np.float32, True),
    programs.resident_program(np.dtype(">f2"), False, np.float64, True),
    programs.resident_program(np.dtype(np.int8), True, np.int32, True),
    programs.search_program(JointFilter(11, 3, 5), True, 8),
    programs.search_program(JointFilter(31, 7, 12), False, 16),
    programs.surrogate_program(),
    programs.template_program(),
    programs.path_program(0),
    programs.path_program(7680),
]


def compiler_for(driver, architecture):
    try:
        return nvrtc.compiler_for(driver, architecture)
    except UnavailableError as error:
        missing("nvrtc12" if driver == 12 else "nvrtc", error)


@pytest.mark.parametrize(("driver", "architecture"), [(12, 61), (12, 70), (13, 75), (13, 90)])
@pytest.mark.parametrize("program", PROGRAMS)
def test_kernels_compile(program, driver, architecture):
    cubin = compiler_for(driver, architecture).cubin(program.source(), architecture)
    assert all(f".text.{name}".encode() in cubin for name in program.kernels)


def test_errors_carry_the_compilers_log():
    with pytest.raises(BackendError, match="nonsense"):
        compiler_for(13, 90).cubin("nonsense x;", 90)


@pytest.mark.parametrize(
    ("driver", "architecture", "major"), [(13, 70, 12), (12, 61, 12), (12, 90, 12), (13, 110, 13)]
)
def test_a_device_gets_the_compiler_that_suits_it(
    driver, architecture, major, monkeypatch, tmp_path
):
    assert [compiler_for(*each).version[0] for each in [(13, 110), (12, 70)]] == [13, 12]
    binding = mock.Mock(Error=OSError, get_driver_version=lambda: 1000 * driver + 20)
    binding.Device.count.return_value = 1
    binding.Device().compute_capability.return_value = divmod(architecture, 10)
    monkeypatch.setattr(cuda, "_driver", lambda: binding)
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path))
    [device], program = cuda.find_devices(), programs.surrogate_program()
    assert device.compiler().version[0] == major
    assert tuple(device.compile(program.source(), program.kernels)) == program.kernels
    binding.module_from_buffer.assert_called_once_with(
        device.compiler().cubin(program.source(), architecture)
    )


@pytest.mark.parametrize(
    ("driver", "architecture", "advice"),
    [
        (13, 70, '"asset-sse[cuda12]"'),
        (12, 90, '"asset-sse[cuda12]"'),
        (13, 990, "pip install -U nvidia-cuda-nvrtc"),
        (11, 70, "Update the driver"),
        (13, 35, 'Use backend="opencl"'),
    ],
)
def test_the_advice_where_only_cuda_13_is_installed(driver, architecture, advice, monkeypatch):
    only = types.SimpleNamespace(version=(13, 0), architectures=[75, 90])
    monkeypatch.setattr(nvrtc, "_installed", lambda failures: [only])
    with pytest.raises(UnavailableError) as caught:
        nvrtc.compiler_for(driver, architecture)
    assert advice in caught.value.advice
    assert caught.value.lack is Lack.ARCHITECTURE


def test_no_compiler_at_all(monkeypatch):
    for name in "_default", "from_wheel":
        monkeypatch.setattr(nvrtc, name, mock.Mock(side_effect=OSError("absent")))
    with pytest.raises(UnavailableError, match=r"absent.*asset-sse\[cuda12\]") as caught:
        nvrtc.compiler_for(13, 70)
    assert caught.value.lack is Lack.COMPILER


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    compiler, source = compiler_for(13, 90), programs.surrogate_program().source()
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(tmp_path))
    cubin = compiler.cached_cubin(source, 90)
    [stored] = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:100])
    assert compiler.cached_cubin(source, 90) == cubin
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda name: str(stored / "below a file"))
    assert compiler.cached_cubin(source, 90) == cubin
