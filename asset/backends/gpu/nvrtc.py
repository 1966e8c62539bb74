"""Compiling CUDA source with NVRTC, which needs neither a GPU nor a host compiler."""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

from asset.backends.errors import BackendError, Lack, UnavailableError


def _binding() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise UnavailableError(
            "CUDA",
            Lack.COMPILER,
            f"NVRTC did not load ({str(error).splitlines()[0]})",
            'Run: pip install "asset-sse[cuda]"',
        ) from error
    return nvrtc


def version() -> tuple[int, int]:
    """The compiler's major and minor version."""
    _, major, minor = _binding().nvrtcVersion()
    return major, minor


def require_architecture(architecture: int) -> None:
    """Raise unless the compiler can target this compute capability, such as 90."""
    _, supported = _binding().nvrtcGetSupportedArchs()
    if architecture not in supported:
        advice = (
            'Run: pip install "cuda-bindings<13" nvidia-cuda-nvrtc-cu12, or use backend="opencl".'
            if architecture < min(supported)
            else 'Run: pip install -U nvidia-cuda-nvrtc cuda-bindings, or use backend="opencl".'
        )
        detail = f"NVRTC {version()[0]}.{version()[1]} does not know sm_{architecture}"
        raise UnavailableError("CUDA", Lack.ARCHITECTURE, detail, advice)


def compile_cubin(source: str, architecture: int) -> bytes:
    """Machine code for one compute capability."""
    nvrtc = _binding()
    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"asset.cu", 0, [], [])
    try:
        (status,) = nvrtc.nvrtcCompileProgram(program, 1, [f"-arch=sm_{architecture}".encode()])
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            log = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1])
            nvrtc.nvrtcGetProgramLog(program, log)
            raise BackendError(f"NVRTC failed for sm_{architecture}: {log[:-1].decode()}")
        cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
        nvrtc.nvrtcGetCUBIN(program, cubin)
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def cached_cubin(source: str, architecture: int) -> bytes:
    """:func:`compile_cubin` through a cache on disk, where one can be written."""
    import platformdirs

    key = hashlib.sha256(f"{version()} {architecture} {source}".encode()).hexdigest()
    path = Path(platformdirs.user_cache_dir("asset-sse")) / f"{key}.cubin"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    cubin = compile_cubin(source, architecture)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / path.name
            draft.write_bytes(hashlib.sha256(cubin).digest() + cubin)
            os.replace(draft, path)
    return cubin
