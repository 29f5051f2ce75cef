"""Forest biometrics with honest errors: tree heights, site index, yield, volume maps and wood properties."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Result, export_model, fit_height, fit_site, fit_volume, fit_wood, fit_yield, map_rasters
    from .jobs.model import Model, load
    from .learners.class_coefficients import ClassCoefficientEncoder
    from .learners.grnn import GRNNRegressor
    from .learners.network import NetworkRegressor
    from .learners.stepwise import StepwiseSelector
    from .text import DataError

__version__ = "0.1.0"
__all__ = [
    "ClassCoefficientEncoder",
    "DataError",
    "GRNNRegressor",
    "Model",
    "NetworkRegressor",
    "Result",
    "StepwiseSelector",
    "export_model",
    "fit_height",
    "fit_site",
    "fit_volume",
    "fit_wood",
    "fit_yield",
    "load",
    "map_rasters",
]

# Names load on first use, so that the command line starts at once. Those not listed here are in `api`.
_HOMES = {
    "ClassCoefficientEncoder": "learners.class_coefficients",
    "DataError": "text",
    "GRNNRegressor": "learners.grnn",
    "Model": "jobs.model",
    "NetworkRegressor": "learners.network",
    "StepwiseSelector": "learners.stepwise",
    "load": "jobs.model",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES.get(name, 'api')}", __name__), name)


def __dir__() -> list[str]:
    return list(__all__)
