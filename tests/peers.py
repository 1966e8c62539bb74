"""Importing the libraries that the tests compare with."""

import sys

import pytest


def import_without_mpi(name):
    """Import Elephant or Viziphant, or skip.

    Where mpi4py is installed they start MPI on import, which fails on a machine without an MPI
    library and elsewhere would break the ``mpiexec`` that other tests launch.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "mpi4py", None)
        return pytest.importorskip(name)
