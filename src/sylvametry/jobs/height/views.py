"""The numbers behind the height report's figures and tables."""

import numpy as np
import pandas as pd

from ...tables.units import convert
from ...text import say
from ...validation.scores import accuracy
from ..common.result import Findings
from .curves import EQUATIONS, EquationCurves, SpeciesCurves, heights
from .judging import Jury
from .model import HeightModel
from .trees import Trees

SPECIES_DRAWN, PLOTS_DRAWN, CURVES_PER_SPECIES = 9, 6, 7


def add(found: Findings, model: HeightModel, trees: Trees, rows: np.ndarray, scored: Trees) -> None:
    layout = model.layout

    def shown(dbh: np.ndarray) -> np.ndarray:
        return convert(dbh, "cm", layout.dbh_unit)

    known = np.isfinite(trees.height)
    counts = np.bincount(trees.species[known & (trees.species >= 0)], minlength=len(model.group_names))
    found.views["species"] = []
    for species in np.argsort(-counts, kind="stable")[:SPECIES_DRAWN]:
        mine = np.flatnonzero(known & (trees.species == species))
        if len(mine):
            lines = [(shown(d), convert(h, "m", layout.height_unit)) for d, h in _plot_curves(model, trees, mine)]
            points = shown(trees.dbh[mine]), convert(trees.height[mine], "m", layout.height_unit)
            found.views["species"].append((model.group_names[species], points, lines))

    value = np.asarray(found.rows.added[f"{layout.height}_predicted"])[rows]
    book, labels = found.rows.book, model.known.labels if model.known else []
    key = [book[name] for name in [*layout.plot, layout.visit] if name]
    fullest = np.argsort(-np.bincount(trees.unit[known], minlength=len(labels))[: len(labels)], kind="stable")
    found.views["plots"] = [
        (
            " / ".join(c.cell(rows[mine[0]]) for c in key),
            shown(trees.dbh[mine]),
            convert(trees.height[mine], "m", layout.height_unit),
            value[mine],
        )
        for unit in fullest[:PLOTS_DRAWN]
        if len(mine := np.flatnonzero(trees.unit == unit))
    ]

    found.held_out["dbh"] = shown(scored.dbh)
    by_species = found.held_out.groupby(scored.species)
    scores = [
        {
            "species": model.group_names[s],
            "heights": counts[s],
            **accuracy(part.observed.to_numpy(), part.predicted.to_numpy()),
        }
        for s, part in by_species
        if s >= 0 and len(model.group_names) > 1
    ]
    if scores:
        table = pd.DataFrame(scores).sort_values("heights", ascending=False, kind="stable", ignore_index=True)
        found.tables["species_scores"] = table[["species", "heights", "rmse", "mae", "bias", "r2"]]
    if isinstance(curves := model.curves[0], EquationCurves):
        parameters = pd.DataFrame(curves.parameters, columns=list("abc")[: curves.parameters.shape[1]])
        parameters.insert(0, "group", curve_names(model, curves))
        found.tables["parameters"] = parameters.assign(equation=f"H = 1.3 + {EQUATIONS[curves.equation].text}")


def _plot_curves(model: HeightModel, trees: Trees, mine: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """One species' calibrated curves on plots from short to tall, each over that plot's diameters."""
    plots = pd.DataFrame({"d": trees.dbh[mine], "h": trees.height[mine]}).groupby(trees.unit[mine])
    spans = plots.agg(low=("d", "min"), high=("d", "max"), top=("h", "max"), count=("d", "size"))
    spans = spans[spans["count"] >= spans["count"].quantile(0.75 if len(spans) > 50 else 0)].sort_values("top")
    spans = spans.iloc[np.unique(np.linspace(0.03, 0.97, CURVES_PER_SPECIES) * len(spans) // 1).astype(int)]
    own = np.flatnonzero(np.isin(trees.unit, spans.index) & np.isfinite(trees.height))
    grid = np.linspace(0.9 * spans.low, 1.1 * spans.high, 30).T
    extra = (
        grid.ravel(),
        np.full(grid.size, np.nan),
        np.full(grid.size, trees.species[mine[0]]),
        np.repeat(spans.index, 30),
    )
    given = trees.dbh, trees.height, trees.species, trees.unit
    dbh, height, species, unit = (np.append(a, b[own]) for a, b in zip(extra, given, strict=True))
    probe = Trees(dbh, height, species, unit, trees.stands).take(np.arange(len(dbh)))
    return list(zip(grid, heights(model.curves, probe)[0, : grid.size].reshape(grid.shape), strict=True))


def curve_names(model: HeightModel, curves: SpeciesCurves) -> list[str]:
    own = {curve: name for name, curve in zip(model.group_names, curves.which, strict=False)}
    return [*(own[curve] for curve in range(curves.which[-1])), say("all species")]


def paper_comparison(model: HeightModel, jury: Jury) -> pd.DataFrame:
    """The paper's tables 3 and 4: each model by species group, on its fitting plots and on the test plots."""
    fits, measured, folds = jury.fits.by_fold, jury.measured, jury.folds
    fitting, rows = measured.take(folds.training(0)), []
    tested = measured.take(np.flatnonzero(folds.scored))
    for name in [name for name in fits if name != "auto"]:
        sides = {"fit": (fitting, heights(fits[name][0], fitting)[0]), "test": (tested, jury.results[name].height)}
        for species in np.intersect1d(fitting.species, tested.species):
            row: dict[str, object] = {"group": model.group_names[species] or say("all species"), "candidate": name}
            for side, (trees, predicted) in sides.items():
                pair = convert(
                    np.array([trees.height, predicted])[:, trees.species == species],
                    "m",
                    model.layout.height_unit,
                )
                row |= {f"{side}_{score}": accuracy(*pair)[score] for score in ("r2", "mae", "rmse")}
            rows += [row] * bool(species >= 0)
    return pd.DataFrame(rows).sort_values("group", kind="stable", ignore_index=True) if rows else pd.DataFrame()
