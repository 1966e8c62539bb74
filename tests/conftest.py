import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    """The whole suite runs in two processes, unless ``-n`` says otherwise."""
    option = config.option
    is_open = getattr(option, "numprocesses", 0) is None and not hasattr(config, "workerinput")
    is_whole = not (option.file_or_dir or option.keyword or option.usepdb)
    # Some tests fill a GPU's memory, and so need it to themselves.
    if is_open and is_whole and not shutil.which("nvidia-smi"):
        # Neighbours mostly stay in one process, where they share results.
        option.numprocesses, option.dist = 2, "worksteal"
    return (yield)


def pytest_collection_finish():
    """NIX files collect garbage whenever they close, which need not sweep all the libraries."""
    gc.collect()
    gc.freeze()


def missing(name, reason):
    """Skip visibly for want of ``name``, or fail where ASSET_TEST_REQUIRE lists it."""
    if name in os.environ.get("ASSET_TEST_REQUIRE", "").split(","):
        pytest.fail(f"{name} is required: {reason}")
    pytest.skip(str(reason))


def available(name):
    from asset.backends.choice import open_backends
    from asset.backends.errors import BackendError

    try:
        open_backends(name)
    except BackendError as error:
        missing(name, error)
    return name


@pytest.fixture(params=["cpu", "opencl", "cuda"])
def backend(request):
    return available(request.param)


@pytest.fixture(params=["opencl", "cuda"])
def gpu_backend(request):
    return available(request.param)


@pytest.fixture(scope="session")
def data_folder():
    if not os.environ.get("ASSET_TEST_DATA"):
        pytest.skip("ASSET_TEST_DATA does not name the folder of real recordings")
    return Path(os.environ["ASSET_TEST_DATA"])
