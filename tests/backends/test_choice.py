import logging
import sys
from types import SimpleNamespace

import pytest

from asset import BackendError
from asset.backends import choice
from asset.backends.costs import Job
from asset.backends.errors import DeviceMemoryError

TINY, MEDIUM, HUGE = Job(1e4, 1e3), Job(3e8, 1e3), Job(1e14, 1e3)


@pytest.fixture(autouse=True)
def machine(monkeypatch):
    """A started CPU, and a GPU under each API, not yet started."""
    choice.cpu_backend()
    for name in "ASSET_BACKEND", "ELEPHANT_USE_CUDA", "ELEPHANT_USE_OPENCL":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(choice, "_state", choice._State())
    devices = {}
    for api in choice.GPU_APIS:
        devices[api] = [
            SimpleNamespace(
                name=f"{api}:{n}",
                model="any",
                family=api,
                is_gpu=True,
                has_double=True,
                compute_units=1,
            )
            for n in range(2)
        ]
        monkeypatch.setattr(f"asset.backends.gpu.{api}.find_devices", devices[api].copy)
    return devices


def chosen(name, job, broken=()):
    def work(backends):
        if backends[0].name in broken:
            raise BackendError("it broke")
        return [backend.name for backend in backends]

    return choice.run_on(name, job, work)


def test_auto_goes_by_the_size_of_the_job():
    assert chosen("auto", TINY) == ["cpu"]
    assert not choice._state.opened
    assert chosen("auto", HUGE) == ["cuda:0", "cuda:1"]
    assert chosen("auto", TINY) == ["cpu"]


def test_many_medium_jobs_repay_the_start():
    names = [chosen("auto", MEDIUM)[0] for _ in range(2000)]
    assert (names[0], names[-1]) == ("cpu", "cuda:0")


def test_loading_numba_counts_against_the_cpu(monkeypatch):
    monkeypatch.delitem(sys.modules, "numba")
    assert chosen("auto", TINY, broken=["cuda:0"]) == ["cpu"]
    assert "opencl" not in choice._state.opened
    monkeypatch.setattr(choice, "_state", choice._State())
    names = [chosen("auto", TINY)[0] for _ in range(5000)]
    assert (names[0], names[-1]) == ("cuda:0", "cpu")


def test_auto_passes_over_a_broken_backend_with_one_reason(caplog):
    with caplog.at_level(logging.INFO, "asset"):
        for _ in range(3):
            assert chosen("auto", HUGE, broken=["cuda:0"])[0] == "opencl:0"
    assert caplog.messages == ["passing over cuda: it broke"]


def test_a_named_backend_never_falls_back():
    with pytest.raises(BackendError, match="it broke"):
        chosen("cuda", HUGE, broken=["cuda:0"])
    with pytest.raises(BackendError, match=r"no device cuda:2; found cuda:0"):
        chosen("cuda:2", TINY)
    assert chosen("opencl:1", TINY) == ["opencl:1"]


def test_the_environment(monkeypatch, machine):
    monkeypatch.setenv("ELEPHANT_USE_CUDA", "0")
    assert chosen("auto", HUGE)[0] == "opencl:0"
    machine["opencl"][0].is_gpu = False
    assert chosen("auto", HUGE) == ["cpu"]
    monkeypatch.setenv("ASSET_BACKEND", "cuda:1")
    assert (chosen("auto", TINY), chosen("cpu", HUGE)) == (["cuda:1"], ["cpu"])
    monkeypatch.setenv("ASSET_BACKEND", "fast")
    with pytest.raises(ValueError, match="ASSET_BACKEND"):
        chosen("auto", TINY)


def test_auto_never_lowers_the_accuracy(machine):
    for device in machine["cuda"] + machine["opencl"]:
        device.has_double = False
    assert chosen("auto", HUGE)[0] == "cuda:0"
    assert chosen("auto", Job(1e14, 1e3, needs_double=True)) == ["cpu"]


def test_a_full_gpu_is_tried_again_later():
    def full(backends):
        if backends[0].name != "cpu":
            raise DeviceMemoryError("full")
        return "done"

    assert choice.run_on("auto", HUGE, full) == "done"
    assert chosen("auto", HUGE)[0] == "cuda:0"
