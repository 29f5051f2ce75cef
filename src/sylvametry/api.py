"""The public functions. A job's own modules load only when it is run."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from .jobs import growth, height, site, stand_yield, stem, volume, wood
from .jobs import inventory as inventory_job
from .jobs.common.model import Model
from .jobs.common.result import Result
from .jobs.common.settings import Summing
from .jobs.loading import load
from .jobs.running import export_file, run
from .settings.imagery import Map
from .settings.keywords import takes
from .tables.table import Source
from .text import DataError, Text

if TYPE_CHECKING:
    from .jobs.growth.result import GrowthResult
    from .jobs.height.result import HeightResult
    from .jobs.inventory.result import InventoryResult
    from .jobs.site.result import SiteResult
    from .jobs.stand_yield.result import YieldResult
    from .jobs.stem.result import StemResult
    from .jobs.volume.result import VolumeResult
    from .jobs.wood.result import WoodResult

__all__ = [
    "DataError",
    "Model",
    "Result",
    "export_model",
    "fit_growth",
    "fit_height",
    "fit_site",
    "fit_stem",
    "fit_volume",
    "fit_wood",
    "fit_yield",
    "inventory",
    "load",
    "map_rasters",
    "plot_summary",
]


@takes(height.HeightSettings)
def fit_height(table: Source, settings: height.HeightSettings) -> "HeightResult":
    """Fill a tree list's missing heights, and sum it to plots. `table` is a DataFrame or a file."""
    return run(height.JOB, table, settings)


@takes(site.SiteSettings)
def fit_site(table: Source, settings: site.SiteSettings) -> "SiteResult":
    """Rate each plot's site index, and bare land from its site factors. `table` is a DataFrame or a file."""
    return run(site.JOB, table, settings)


@takes(stand_yield.YieldSettings)
def fit_yield(table: Source, settings: stand_yield.YieldSettings) -> "YieldResult":
    """Model stand yield from age and site factors, and make a yield table. `table` is a DataFrame or a file."""
    return run(stand_yield.JOB, table, settings)


@takes(growth.GrowthSettings)
def fit_growth(table: Source, settings: growth.GrowthSettings) -> "GrowthResult":
    """Learn growth from remeasured plots or stems, and project each. `table` is a DataFrame or a file."""
    return run(growth.JOB, table, settings)


@takes(volume.VolumeSettings)
def fit_volume(table: Source, settings: volume.VolumeSettings) -> "VolumeResult":
    """Model stock volume and, given rasters, map and total it. `table` is a DataFrame or a file."""
    return run(volume.JOB, table, settings)


@takes(wood.WoodSettings)
def fit_wood(table: Source, settings: wood.WoodSettings) -> "WoodResult":
    """Predict wood properties from anatomy, and rank the variables. `table` is a DataFrame or a file."""
    return run(wood.JOB, table, settings)


@takes(inventory_job.InventorySettings)
def inventory(table: Source, settings: inventory_job.InventorySettings) -> "InventoryResult":
    """Total a tree list or a table of plots, with errors and stand tables. `table` is a DataFrame or a file."""
    return run(inventory_job.JOB, table, settings)


@takes(stem.StemSettings)
def fit_stem(table: Source, settings: stem.StemSettings) -> "StemResult":
    """Fit equations of volume or mass to felled trees, or to their sections. `table` is a DataFrame or a file."""
    return run(stem.JOB, table, settings)


@takes(Summing)
def plot_summary(table: Source, settings: Summing) -> pd.DataFrame:
    """Sum a tree list to plots as `fit_height` does, but fit nothing. What needs an unmeasured height is blank."""
    from .jobs.plot_summary import summarise_alone

    return summarise_alone(table, settings)


@takes(Map)
def map_rasters(model: Model | str | os.PathLike[str], out: str | os.PathLike[str], settings: Map) -> pd.DataFrame:
    """Map a model, or a model file, over rasters into the folder `out`. Returns the totals."""
    from .jobs.map_model import map_model

    return map_model(model, Path(out), settings).totals


def export_model(
    model: Model | str | os.PathLike[str],
    format: str,
    out: str | os.PathLike[str],
    *,
    plot: str | None = None,
    language: str = "en",
) -> list[Text]:
    """Write a model as "equation", "latex", "xlsx", "python", "r" or "onnx". Returns what the file says of itself.

    Where a compact member stands in for the model, that member is saved beside it as `<name>.model.json`.
    """
    return export_file(model, format, Path(out), plot, language)
