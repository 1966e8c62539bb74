"""Optional libraries, with the command that installs them."""

import importlib
from types import ModuleType


def require_package(module: str, package: str, purpose: str) -> ModuleType:
    """Import ``module``, or say how to install the package that holds it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f'{purpose} needs {error.name or module}. Install it with: pip install "{package}"',
            name=error.name,
        ) from None


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, or say how to install the extra of ours that holds it."""
    return require_package(module, f"asset-sse[{extra}]", purpose)
