"""The raster side of the volume job: predictors for the plots, then the map and its totals."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ...options import Volume
from ...rasters.plots import Located, whole_pixels
from ...tables.keys import key_of
from ...tables.table import Table, read_table, split_names
from ...tables.words import header, key
from ...text import DataError, Text, listed, one_of, say
from ...validation.folds import ALL
from ..findings import Findings
from ..inputs import CLASS_ROLES, Input, read_inputs
from ..mapping.draw import draw_whole
from ..mapping.mapper import DEM_UNITS, Mapper, Region
from ..mapping.totals import DENSITIES, PER_PLOT, Sampled, total_up
from ..plot_area import plot_hectares
from ..rows import Notes
from ..tabular.compare import Comparison
from ..tabular.model import TableModel
from ..tabular.study import Study

PROBES = 20_000
SMALL_VOLUME = 20  # A typical volume under this is as likely to be per plot as per hectare.


class Survey:
    def __init__(self, table: Table, options: Volume, target: str, notes: Notes) -> None:
        self.table, self.options = table, options
        self.hectares = _plot_hectares(table, options, target)
        self.region = Region.open(options, split_names(options.categorical), options.tasseled_cap)
        predictors = self.region.predictors
        table.remarks += predictors.remarks
        layers = {key(name): name for name in predictors.names}
        asked = {
            flag: [layers.get(key(n)) or one_of(n, predictors.names, flag) for n in split_names(given)]
            for flag, given in (("--inputs", options.inputs), ("--categorical", options.categorical))
        }
        self.names = asked["--inputs"] or predictors.names
        if clash := [name for name in predictors.names if name == target]:
            raise DataError(say("{names} cannot be both a target and an input.", names=listed(clash)))
        self.located = Located.find(table, options, predictors.grid)
        roles = [header(name).role for name in predictors.names]
        classes = [
            i for i, name in enumerate(predictors.names) if name in asked["--categorical"] or roles[i] in CLASS_ROLES
        ]
        values, imaged = self.located.values(
            predictors, [i for i, role in enumerate(roles) if role == "aspect" and i not in classes], classes
        )
        placed, blank = np.isfinite(self.located.centres[0]), np.isnan(values[:, 0])
        self._name(~placed, say("no usable coordinates"), notes)
        self._name(placed & ~imaged, say("off the image"), notes)
        self._name(imaged & blank, say("under cloud or without data"), notes)
        self.units = {name: "deg" for name, role in zip(predictors.names, roles, strict=True) if role == "aspect"} | (
            DEM_UNITS if predictors.dem else {}
        )
        table.extend({name: values[:, i] for i, name in enumerate(predictors.names) if name in self.names}, self.units)

    def _name(self, rows: np.ndarray, why: Text, notes: Notes) -> None:
        notes.add(rows, why)
        if rows.any():
            named = self.table.with_role("plot", "row")[:1]
            which = (
                [self.table[named[0]].texts[code] for code in self.table[named[0]].codes[rows]]
                if named
                else self.table.lines[rows]
            )
            self.table.remarks.append(say("Plots left out ({why}): {names}.", why=why, names=listed(which, 30)))

    def pixels(self, inputs: list[Input]) -> np.ndarray:
        """A sample of the ground to be mapped, as the model's inputs."""
        sample = self.region.predictors.sample(self.region.extent, 5000)
        if not len(sample):
            return np.zeros((0, len(inputs)))
        table = read_table(pd.DataFrame(sample, columns=self.region.predictors.names))
        table.units |= self.units
        return read_inputs(inputs, table, Notes(len(table)))

    def map(self, found: Findings, model: TableModel, study: Study, comparison: Comparison) -> None:
        model.plot_hectares = self.hectares
        extent, fits = self.region.extent, comparison.fits[comparison.method]
        plots = self._plots(found, study)
        mapper = Mapper(
            model, self.region, self.options.intervals, None, min(PROBES / (extent.width * extent.height), 1)
        )
        found.scratch = tempfile.TemporaryDirectory(prefix="sylvametry-")
        try:
            drawn = draw_whole(mapper, Path(found.scratch.name))
            probes = np.vstack([np.zeros((0, 1 + len(model.inputs))), *drawn.probes])
            at = {fold: comparison.problem.bounded(form.predict(probes[:, 1:])) for fold, form in fits.items()}
            final = at.pop(ALL)
            gaps = (np.average(list(at.values()), 0, np.bincount(comparison.problem.folds.of_row)) - final) / (
                self.hectares or 1
            )
            mapped = total_up(mapper, drawn, Sampled(*plots, gaps, probes[:, 0]))
        except BaseException:
            found.scratch.cleanup()
            raise
        found.tables["totals"], found.views["mapped"], found.views["plots"] = (
            mapped.totals,
            mapped,
            self.located.centres,
        )
        found.answer[:0] = mapped.answer
        found.warnings += mapped.warnings
        found.sources += self.region.files

    def _plots(self, found: Findings, study: Study) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The residuals, weights, clusters and zones of the plots inside the mask."""
        table, rows = self.table, found.held_out.row.to_numpy()
        pixels, (mask, zones) = (
            whole_pixels(self.located.centres[:, rows]),
            (self.region.mask, self.region.zones),
        )
        inside = mask.at(*pixels) >= 0 if mask else np.ones(len(rows), bool)
        found.rows.notes.add(
            np.bincount(rows[~inside], minlength=len(table)) > 0,
            say("outside the mask: trains the model, but is not in the totals"),
        )
        weights = np.ones(len(rows))
        if name := table.find(self.options.weights, "--weights", "weight"):
            table.chose(say("sampling weight"), name)
            weights = table.numbers(name)[rows]
            if not (weights[inside] > 0).all():
                raise DataError(say("--weights: {name!r} must be above zero for every plot.", name=name))
        clusters = key_of(table, study.key).codes[rows].astype(np.int64) if study.key else np.full(len(rows), -1)
        clusters = np.where(clusters < 0, clusters.max() + 1 + np.arange(len(rows)), clusters)
        residuals = (found.held_out.observed - found.held_out.predicted).to_numpy() / (self.hectares or 1)
        return (
            residuals[inside],
            weights[inside],
            clusters[inside],
            (zones.at(*pixels) if zones else np.full(len(rows), -1))[inside],
        )


def _plot_hectares(table: Table, options: Volume, target: str) -> float | None:
    """The plots' area if the target is per plot; None if it is per unit of area, or is no amount at all."""
    unit, per = table.units[target], options.per and one_of(options.per, ("ha", "plot"), "--per")
    if per == "ha" and unit not in DENSITIES:
        table.units[target] = f"{unit}/ha" if f"{unit}/ha" in DENSITIES else "ha"
    if per == "ha" or (per is None and unit and unit not in PER_PLOT):
        return None
    areas = plot_hectares(table, options.plot_area and str(options.plot_area))
    if per is None and unit is None:
        values = table.numbers(target)
        small = (
            header(target).role in ("volume", "biomass")
            and (values > 0).any()
            and np.median(values[values > 0]) < SMALL_VOLUME
        )
        if areas is not None or small:
            raise DataError(
                say(
                    "{name!r} gives no unit, and may be per hectare or per plot. Say which with --per ha or "
                    "--per plot.",
                    name=target,
                )
            )
        table.remarks.append(
            say(
                "{name!r} gives no unit, and is taken to be per hectare. If it is not, see --per.",
                name=target,
            )
        )
        return None
    if areas is None or np.ptp(areas[np.isfinite(areas)]) > 0.01 * np.nanmean(areas):
        raise DataError(
            say(
                "{name!r} is per plot, so totals need one plot area for all: give --plot-area, or a column "
                "that is per hectare.",
                name=target,
            )
        )
    return float(np.nanmean(areas))
