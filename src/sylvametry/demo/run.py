"""Take one simulated forest from its tree list to a map, and set each answer against the truth."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..jobs.registry import JOBS
from ..jobs.running import run
from ..tables.outputs import staged_folder
from ..tables.write import write_table
from ..text import Setting, Text, as_flag, say
from . import landscape, tallies, wood
from .examples import COMMON_AGE, EXAMPLES, write_example
from .permanent import YEARS_AHEAD


@dataclass(frozen=True)
class Step:
    job: str
    table: Path
    settings: Mapping[str, Any]
    check: Callable[[Any], Text]  # sets the job's result against the truth

    def command(self, out: Path) -> str:
        flags = [as_flag(Setting(name, str(value))) for name, value in {**self.settings, "out": out}.items()]
        return " ".join(["sylvametry", self.job, shlex.quote(str(self.table)), *flags])


def write_inputs(folder: Path) -> tuple[landscape.Truth, pd.DataFrame]:
    """The forest's files, and every job's own example. Returns the truth of the whole and of each plot."""
    for job in EXAMPLES.keys() - {"volume"}:
        write_example(job, folder)
    truth = landscape.write_landscape(folder)
    trees, plots = tallies.tree_list(truth.plots, YEARS_AHEAD)
    write_table(trees, folder / "simulated_trees.csv")
    return truth, plots.set_index("plot")


def _rmse(name: str, errors: pd.Series) -> Text:
    return say("Against the truth, {name} has an RMSE of {rmse:.3g}.", name=name, rmse=np.sqrt((errors**2).mean()))


def _steps(out: Path, truth: landscape.Truth, true_plots: pd.DataFrame) -> list[Step]:
    given = out / "simulated"
    trees = given / "simulated_trees.csv"
    plots = out / "inventory" / "plots.csv"
    imagery = {name: given / file for name, file in EXAMPLES["volume"].files.items()}

    def against(ours: str, true: str) -> Callable[[Any], Text]:
        def check(result: Any) -> Text:
            rows = result.predictions
            known = rows[true] if true in rows else rows["plot"].astype(int).map(true_plots[true])
            return _rmse(ours, rows[ours] - known)

        return check

    def total(volume: float) -> Callable[[Any], Text]:
        return lambda result: say("The true total is {total:,.0f} m³.", total=volume)

    return [
        Step("stem", given / "simulated_stem.csv", {}, against("volume_m3_predicted", "true_mean_volume_m3")),
        Step("height", trees, {}, against("height_m_predicted", "true_height_m")),
        Step("inventory", trees, {"area": f"{truth.area_ha:g}ha", "equations": out / "stem"}, total(truth.total)),
        Step("site", plots, {"base_age": COMMON_AGE}, against("site_index_m", "site_index")),
        Step("yield", plots, {}, lambda result: result.summary().answer[1]),
        Step("growth", plots, {"years": YEARS_AHEAD}, against("volume_m3_ha_predicted", "later_volume")),
        Step("volume", plots, imagery, total(truth.total_under_clear_sky)),
        Step("wood", given / "simulated_wood.csv", {}, _ranking),
    ]


def _ranking(result: Any) -> Text:
    ranked = result.variables_picked.query("target == 'moe_mpa'").input
    message = "Stiffness truly depends on {truth}. The search ranked first: {found}."
    return say(message, truth=", ".join(wood.KEY_VARIABLES), found=", ".join(ranked[: len(wood.KEY_VARIABLES)]))


def run_demo(out: Path, language: str) -> list[Text | str]:
    lines: list[Text | str] = [say("All of these data are simulated, so each answer can be set against the truth.")]
    with staged_folder(out / "simulated", job="demo") as stage:
        truths = write_inputs(stage)
    for step in _steps(out, *truths):
        job = JOBS[step.job]
        folder = out / step.job
        result = run(job, step.table, job.settings(**step.settings))
        result = replace(result, cautions=[say("These data are simulated."), *result.cautions])
        result.save(folder, language=language)
        lines += ["", f"$ {step.command(folder)}", result.summary().answer[0], step.check(result)]
    return [
        *lines,
        "",
        say("Each folder has a report.html. Start with {path}.", path=str(out / "inventory/report.html")),
    ]
