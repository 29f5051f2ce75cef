"""Write the simulated tables, run each job on them, and set the answers against the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..jobs.registry import JOBS
from ..jobs.running import run
from ..tables.outputs import staged_folder
from ..tables.write import write_table
from ..text import Text, say
from . import forest, landscape, permanent, stems, wood
from .estate import EQUATIONS, Estate

COMMON_AGE = 30  # years, at which the simulated site index is known
PLOTS_PER_STRATUM = 20
HEIGHTS_PER_PLOT = 4
FELLED_STANDS = 40
FELLED_PER_STAND = 6
SIDE_TABLES = {name: f"simulated_{name}.csv" for name in ("plots", "strata", "equations")}
Check = Callable[[Any], Text]  # sets a job's result against the truth


@dataclass(frozen=True, kw_only=True)
class Example:
    simulate: Callable[[Path], Check]  # writes the table at that path, and any other input beside it
    settings: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # the settings that name those other inputs

    def settings_in(self, folder: Path) -> dict[str, Any]:
        return {**self.settings, **{name: str(folder / file) for name, file in self.files.items()}}


def _rmse(rows: pd.DataFrame, ours: str, true: str) -> Text:
    rmse = np.sqrt(np.mean((rows[ours] - rows[true]) ** 2))
    return say("Against the truth, {name} has an RMSE of {rmse:.3g}.", name=ours, rmse=rmse)


def _trees(table: Path) -> Check:
    write_table(forest.trees(), table)
    filled = "height_source == 'predicted'"
    return lambda result: _rmse(result.predictions.query(filled), "height_m_filled", "true_height_m")


def _sites(table: Path) -> Check:
    write_table(forest.stands(), table)
    return lambda result: _rmse(result.predictions, "site_index_common_m", "true_site_index_m")


def _yields(table: Path) -> Check:
    write_table(forest.stands(), table)
    return lambda result: _rmse(result.predictions, "volume_m3_ha_predicted", "true_volume_m3_ha")


def _growth(table: Path) -> Check:
    write_table(permanent.visits(), table)
    return lambda result: _rmse(result.predictions, "volume_m3_ha_predicted", "true_later_volume_m3_ha")


def _landscape(table: Path) -> Check:
    total = landscape.write_landscape(table.parent)
    return lambda result: say("The true total is {total:,.0f} m³.", total=total)


def _wood(table: Path) -> Check:
    def check(result: Any) -> Text:
        ranked = result.variables_picked.query("target == 'moe_mpa'").input
        message = "Stiffness truly depends on {truth}. The search ranked first: {found}."
        return say(message, truth=", ".join(wood.KEY_VARIABLES), found=", ".join(ranked[: len(wood.KEY_VARIABLES)]))

    write_table(wood.samples(), table)
    return check


def _stems(table: Path) -> Check:
    trees = stems.with_volumes(Estate.simulate())
    write_table(stems.felled(trees, FELLED_STANDS, FELLED_PER_STAND, np.random.default_rng(0)), table)
    return lambda result: _rmse(result.predictions, "volume_m3_predicted", "true_mean_volume_m3")


def _estate(table: Path) -> Check:
    estate = Estate.simulate()
    rng = np.random.default_rng(0)
    plots = estate.plots.groupby("stratum").sample(PLOTS_PER_STRATUM, random_state=rng).sort_values("plot")
    write_table(estate.cruise(plots, HEIGHTS_PER_PLOT, rng), table)
    side_tables = {"plots": plots[["plot", "stratum"]], "strata": estate.strata, "equations": EQUATIONS}
    for setting, frame in side_tables.items():
        write_table(frame, table.with_name(SIDE_TABLES[setting]))
    return lambda result: say("The true total is {total:,.0f} m³.", total=estate.volume)


EXAMPLES = {
    "height": Example(simulate=_trees),
    "site": Example(simulate=_sites, settings={"common_age": COMMON_AGE}),
    "yield": Example(simulate=_yields),
    "volume": Example(simulate=_landscape, files={"scene": "scene", "dem": "dem.tif", "zones": "districts.geojson"}),
    "wood": Example(simulate=_wood),
    "stem": Example(simulate=_stems),
    "growth": Example(simulate=_growth, settings={"years": permanent.YEARS_AHEAD}),
    "inventory": Example(simulate=_estate, files=SIDE_TABLES),
}


def _table(job: str, folder: Path) -> Path:
    return folder / f"simulated_{job}.csv"


def write_inputs(job: str, folder: Path) -> tuple[Path, dict[str, Any]]:
    """One job's simulated table, and the settings that go with it."""
    folder.mkdir(parents=True, exist_ok=True)
    EXAMPLES[job].simulate(_table(job, folder))
    return _table(job, folder), EXAMPLES[job].settings_in(folder)


def run_demo(out: Path, language: str) -> list[Text | str]:
    lines: list[Text | str] = [say("All of these data are simulated, so each answer can be set against the truth.")]
    simulated = out / "simulated"
    with staged_folder(simulated, job="demo") as stage:
        checks = {name: example.simulate(_table(name, stage)) for name, example in EXAMPLES.items()}
    for name, check in checks.items():
        job = JOBS[name]
        result = run(job, _table(name, simulated), job.settings(**EXAMPLES[name].settings_in(simulated)))
        result = replace(result, cautions=[say("These data are simulated."), *result.cautions])
        result.save(out / name, language=language)
        lines += ["", f"{name}: {out / name / 'report.html'}", result.summary().answer[0], check(result)]
    return lines
