"""A simulated table for each job, for the page and the manual."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..tables.write import write_table
from . import forest, landscape, permanent, stems, wood
from .estate import EQUATIONS, Estate

COMMON_AGE = 30  # years, at which the simulated site index is known
PLOTS_PER_STRATUM = 20
HEIGHTS_PER_PLOT = 4
FELLED_STANDS = 40
FELLED_PER_STAND = 6
SIDE_TABLES = {name: f"simulated_{name}.csv" for name in ("plots", "strata", "equations")}


@dataclass(frozen=True, kw_only=True)
class Example:
    write: Callable[[Path], object]  # the table at that path, and any other input beside it
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # the settings that name those other inputs


def _felled(table: Path) -> None:
    trees = stems.with_volumes(Estate.simulate())
    write_table(stems.felled(trees, FELLED_STANDS, FELLED_PER_STAND, np.random.default_rng(0)), table)


def _cruise(table: Path) -> None:
    estate = Estate.simulate()
    rng = np.random.default_rng(0)
    plots = estate.plots.groupby("stratum").sample(PLOTS_PER_STRATUM, random_state=rng).sort_values("plot")
    write_table(estate.cruise(plots, HEIGHTS_PER_PLOT, rng), table)
    side_tables = {"plots": plots[["plot", "stratum"]], "strata": estate.strata, "equations": EQUATIONS}
    for setting, frame in side_tables.items():
        write_table(frame, table.with_name(SIDE_TABLES[setting]))


EXAMPLES = {
    "height": Example(write=lambda table: write_table(forest.trees(), table)),
    "site": Example(write=lambda table: write_table(forest.stands(), table), settings={"common_age": COMMON_AGE}),
    "yield": Example(write=lambda table: write_table(forest.stands(), table)),
    "volume": Example(
        write=lambda table: landscape.write_landscape(table.parent),
        files={"scene": "scene", "dem": "dem.tif", "zones": "districts.geojson"},
    ),
    "wood": Example(write=lambda table: write_table(wood.samples(), table)),
    "stem": Example(write=_felled),
    "growth": Example(
        write=lambda table: write_table(permanent.visits(), table), settings={"years": permanent.YEARS_AHEAD}
    ),
    "inventory": Example(write=_cruise, files=SIDE_TABLES),
}


def write_example(job: str, folder: Path) -> Path:
    """Returns the table's path."""
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / f"simulated_{job}.csv"
    EXAMPLES[job].write(table)
    return table
