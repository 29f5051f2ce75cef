"""Forest biometrics with honest errors: tree heights, site index, yield, volume maps and wood properties."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import mensuration as mensuration
    from .api import *  # noqa: F403
    from .learners.class_coefficients import ClassCoefficientEncoder as ClassCoefficientEncoder
    from .learners.grnn import GRNNRegressor as GRNNRegressor
    from .learners.network import NetworkRegressor as NetworkRegressor
    from .learners.stepwise_selector import StepwiseSelector as StepwiseSelector

__version__ = "0.1.0"

# Names load on first use, so that the command line starts at once. All but these are in `api`.
_ESTIMATORS = {
    "ClassCoefficientEncoder": "class_coefficients",
    "GRNNRegressor": "grnn",
    "NetworkRegressor": "network",
    "StepwiseSelector": "stepwise_selector",
}


def __getattr__(name: str) -> Any:
    if name in _ESTIMATORS:
        return getattr(import_module(f".learners.{_ESTIMATORS[name]}", __name__), name)
    if name == "mensuration":
        return import_module(".mensuration", __name__)
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or name not in __dir__():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return [*import_module(".api", __name__).__all__, *_ESTIMATORS, "mensuration"]
