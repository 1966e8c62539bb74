import re
import sys
import types

import pytest

from asset import doctor
from asset.backends import choice
from asset.backends.errors import Lack, UnavailableError


def test_a_healthy_device_is_described_and_tuned(gpu_backend, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "GPU_APIS", [gpu_backend])
    monkeypatch.setattr("asset.backends.gpu.timing._MAX_PIXELS", 1 << 16)
    assert doctor.run(tune=True) == 0
    report = capsys.readouterr().out
    assert re.search(r"order_statistics +registers +\w+, threads \d+ \(limit \d+\)", report)
    assert re.search(r"best: cuda_threads=\(\d+, \d+\)", report)
    assert "bug report" in report


@pytest.mark.parametrize(
    ("lack", "status"),
    [
        (Lack.DEVICE, 0),
        (Lack.BINDING, 0),
        (Lack.DRIVER, 0),
        (Lack.START, 1),
        (Lack.COMPILER, 1),
        (Lack.ARCHITECTURE, 1),
    ],
)
def test_each_lack_is_told_apart(lack, status, monkeypatch, capsys):
    def lacking(api):
        raise UnavailableError(api, lack, "the detail", "the advice")

    monkeypatch.setattr(doctor, "devices_of", lacking)
    assert doctor.run() == status
    assert f"cuda: {lack.value}: the detail\n    next: the advice" in capsys.readouterr().out


def test_a_wrong_answer_is_reported(monkeypatch, capsys):
    monkeypatch.setattr(doctor, "GPU_APIS", [])
    monkeypatch.setattr(doctor, "joint_probability_matrix", lambda pmat, *args, **options: pmat)
    assert doctor.run() == 1
    assert "BROKEN: the joint matrix is wrong" in capsys.readouterr().out


def test_the_adapters_find_out_what_is_lacking(monkeypatch):
    def lack_of(api):
        with pytest.raises(UnavailableError) as caught:
            choice.devices_of(api)
        return caught.value.lack

    def fail(*args):
        raise OSError("absent")

    monkeypatch.setattr(choice, "_state", choice._State())
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    assert lack_of("opencl") is Lack.BINDING
    monkeypatch.setitem(
        sys.modules,
        "pyopencl",
        types.SimpleNamespace(__spec__="any", get_platforms=fail, Error=OSError),
    )
    assert lack_of("opencl") is Lack.DRIVER
    monkeypatch.setattr("ctypes.CDLL", fail)
    assert lack_of("cuda") is Lack.DEVICE
    monkeypatch.setattr("ctypes.CDLL", str)
    monkeypatch.setitem(sys.modules, "pycuda.driver", None)
    assert lack_of("cuda") is Lack.BINDING
