"""What can go wrong with a backend."""


class BackendError(RuntimeError):
    """A backend cannot be used here, or one of its kernels failed."""
