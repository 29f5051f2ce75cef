"""Forest biometrics with honest errors: tree heights, site index, yield, volume maps and wood properties."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Result, fit_height
    from .jobs.model import Model, load
    from .learners.network import NetworkRegressor
    from .text import DataError

__version__ = "0.1.0"
__all__ = ["DataError", "Model", "NetworkRegressor", "Result", "fit_height", "load"]

# Names load on first use, so that the command line starts at once.
_HOMES = {
    "DataError": "text",
    "Model": "jobs.model",
    "load": "jobs.model",
    "NetworkRegressor": "learners.network",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'api')}", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
