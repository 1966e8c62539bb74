"""Optional libraries, with the command that installs them."""

import importlib
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import ``module``, or say how to install the extra that holds it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs {error.name or module}. "
            f'Install it with: pip install "asset-sse[{extra}]"',
            name=error.name,
        ) from None
