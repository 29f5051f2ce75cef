"""Write the simulated tables, run each job on them, and set the answers against the truth."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import api, options
from ..tables.outputs import check_folder
from ..tables.write import write_table
from ..text import Text, say
from . import forest, landscape, wood

BASE_AGE = 30


def write_inputs(job: str, folder: Path) -> tuple[Path, dict[str, Any], float]:
    """One job's simulated table, the settings that go with it, and for a map its true total."""
    path = folder / f"simulated_{job}.csv"
    folder.mkdir(parents=True, exist_ok=True)
    if job == "volume":
        total = landscape.write_landscape(folder)
        return (
            path,
            {
                "scene": [str(folder / "scene")],
                "dem": str(folder / "dem.tif"),
                "zones": str(folder / "districts.geojson"),
            },
            total,
        )
    write_table(forest.trees() if job == "height" else wood.samples() if job == "wood" else forest.stands(), path)
    return path, {"common_age": BASE_AGE} if job == "site" else {}, np.nan


def run_demo(out: Path, language: str) -> list[Text | str]:
    lines: list[Text | str] = [say("All of these data are simulated, so each answer can be set against the truth.")]
    check_folder(out)
    for job in options.JOBS:
        path, settings, total = write_inputs(job, out / "simulated")
        result = api.run(job, path, options.JOBS[job](**settings))
        result.found.warnings.insert(0, say("These data are simulated."))
        result.save(out / job, language=language)
        lines += [
            "",
            f"{job}: {out / job / 'report.html'}",
            result.found.answer[0],
            _against_truth(job, result, total),
        ]
    return lines


def _against_truth(job: str, result: api.Result, total: float) -> Text:
    if job == "volume":
        return say("The true total is {total:,.0f} m³.", total=total)
    if job == "wood":
        picks = result.tables["variables_picked"].query("target == 'moe_mpa'")
        message = "Stiffness truly depends on {truth}. The search ranked first: {found}."
        return say(
            message,
            truth=", ".join(wood.KEY_VARIABLES),
            found=", ".join(picks.input[: len(wood.KEY_VARIABLES)]),
        )
    ours, true = {
        "height": ("height_m_filled", "true_height_m"),
        "site": ("site_index_common_m", "true_site_index_m"),
        "yield": ("volume_m3_ha_predicted", "true_volume_m3_ha"),
    }[job]
    rows = result.predictions
    rows = rows[rows.height_source == "predicted"] if job == "height" else rows
    return say(
        "Against the truth, {name} has an RMSE of {rmse:.3g}.",
        name=ours,
        rmse=np.sqrt(np.mean((rows[ours] - rows[true]) ** 2)),
    )
