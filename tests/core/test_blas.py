import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from asset.core.blas import one_blas_thread

BLAS = np.show_config("dicts")["Build Dependencies"]["blas"]["name"]


def counts():
    blas = [each for each in threadpool_info() if each["user_api"] == "blas"]
    # A wheel of NumPy brings its own, and so does SciPy's, which the package does not use.
    own = [each for each in blas if "numpy" in each["filepath"] or BLAS != "scipy-openblas"]
    return {each["num_threads"] for each in own}


@pytest.mark.skipif(BLAS == "accelerate", reason="Apple's BLAS has no threads to set")
def test_the_users_setting_returns_when_the_last_of_overlapping_uses_ends():
    with threadpool_limits(3, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {3}
