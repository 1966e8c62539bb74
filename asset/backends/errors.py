"""What can go wrong with a backend."""

import enum


class BackendError(RuntimeError):
    """A backend cannot be used here, or one of its kernels failed."""


class DeviceMemoryError(BackendError):
    """The device has too little free memory for a buffer."""


class Lack(enum.Enum):
    """Why a backend cannot be opened."""

    DEVICE = "no GPU"
    BINDING = "no Python binding"
    DRIVER = "no driver"
    COMPILER = "no compiler"
    ARCHITECTURE = "the compiler cannot target this GPU"
    PROCESS = "the process was forked"
    START = "installed, but it does not start"

    @classmethod
    def of_import(cls, error: ImportError) -> "Lack":
        return cls.BINDING if isinstance(error, ModuleNotFoundError) else cls.START


class UnavailableError(BackendError):
    """Something that a backend needs is missing."""

    def __init__(self, api: str, lack: Lack, detail: str, advice: str) -> None:
        super().__init__(api, lack, detail, advice)
        self.api, self.lack, self.detail, self.advice = api, lack, detail, advice

    @property
    def is_absent(self) -> bool:
        """Whether the machine simply does not have it, as opposed to having it broken."""
        return self.lack in (Lack.DEVICE, Lack.BINDING, Lack.DRIVER)

    def __str__(self) -> str:
        return f"{self.api} is unavailable, {self.lack.value}: {self.detail}. {self.advice}"
