"""The raster side of the volume job: predictors for the plots, then the map and its totals."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ...fieldbook.areas import read_plot_areas
from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.design import Sample, read_design
from ...fieldbook.keys import Key, categorical
from ...fieldbook.occasions import choose_occasion
from ...fieldbook.samples import read_samples
from ...fieldbook.vocabulary import header, roles
from ...mapping.draw import Drawn, draw_whole
from ...mapping.mapper import DEM_UNITS, Mapper
from ...mapping.region import Region
from ...mapping.totals import DENSITIES, PER_PLOT, Sampled, total_up
from ...modelling.compare import Comparison
from ...modelling.inputs import Input, read_inputs
from ...rasters.areas import is_vector
from ...rasters.grid import parse_crs
from ...rasters.plots import Coordinates, Located, whole_pixels
from ...rasters.predictors import layer_names
from ...settings.declaration import refuse_unless
from ...tables.words import key, split_names
from ...text import DataError, Setting, listed, one_of, say
from ...validation.folds import ALL
from ..common.result import Findings, paths
from ..common.study import Study
from ..common.table_model import TableModel
from ..common.wild_rows import lone_targets
from .roll import Roll
from .settings import VolumeSettings

PROBES = 20_000
SMALL_VOLUME = 20  # A typical volume under this is as likely to be per plot as per hectare.


class Survey:
    def __init__(self, book: Fieldbook, settings: VolumeSettings, target: str, values: np.ndarray) -> None:
        """`values` are the target's, with NaN for any that it cannot have."""
        self.book = book
        self.settings = settings
        self.target = target
        self.values = values.copy()
        self.hectares = _plot_hectares(book, settings, target)
        coded = [name for name in layer_names(settings) if header(name).role in roles("classes")]
        self.region = Region.open(settings, [*split_names(settings.categorical), *coded], settings.tasseled_cap)
        predictors = self.region.predictors
        book.account.remarks += predictors.remarks
        self.names = self._layers(settings.inputs, "inputs") or predictors.names
        if target in predictors.names:
            raise DataError(say("{names} cannot be both a target and an input.", names=target))
        places = _places(book, settings)
        self.located = Located.find(places, settings, predictors.grid)
        book.account.remarks += self.located.remarks
        self.plot = read_samples(book, settings, ("plot",)).plot
        self.occasion = choose_occasion(book, self.plot, self._spots(places), np.isfinite(values), settings)
        self._add_predictors([*self._layers(settings.categorical, "categorical"), *coded])

    def _spots(self, places: Path | Coordinates) -> Key:
        """Which rows lie at one place. A message names such rows by their plot, or else by their coordinates."""
        codes = self.located.spots(self.region.predictors.grid)
        names = list(self.book.columns)[:1] if isinstance(places, Path) else list(places.names)
        return Key(self.plot.columns or names, categorical(codes, np.arange(codes.max() + 1).astype(str)))

    def _layers(self, given: str | None, setting: str) -> list[str]:
        names = self.region.predictors.names
        layers = {key(name): name for name in names}
        return [layers.get(key(name)) or one_of(name, names, setting) for name in split_names(given)]

    def _add_predictors(self, class_names: list[str]) -> None:
        """Give the table a column for each input, from the pixels under its plots."""
        book, predictors = self.book, self.region.predictors
        aspects = [name for name in predictors.names if header(name).role == "aspect"]
        circles = [predictors.names.index(name) for name in aspects if name not in class_names]
        values = self.located.values(predictors, circles, [predictors.names.index(name) for name in class_names])
        self.has_inputs = np.isfinite(values[:, 0])
        self.placed = np.isfinite(self.located.centres[0])
        self.on_image = self.has_inputs | predictors.grid.holds(*self.located.centres)
        book.account.note(~self.placed, say("no usable coordinates"))
        book.account.note(self.placed & ~self.on_image, say("off the image"))
        book.account.note(self.on_image & ~self.has_inputs, say("under cloud or without data"))
        self.units = dict.fromkeys(aspects, "deg") | (DEM_UNITS if predictors.dem else {})
        for name, column in zip(predictors.names, values.T, strict=True):
            if name in self.names:
                book.add(name, column, self.units.get(name))

    def settle_design(self, study: Study) -> None:
        """Once it is known which plots the model takes, and before it is fitted, find what each stands for."""
        book, area = self.book, self.region.area
        fitted = np.zeros(len(book), bool)
        fitted[study.problems[0].rows] = True
        self.roll = Roll(
            occasion=self.occasion,
            typed=np.isfinite(book.numbers(self.target)),
            possible=np.isfinite(self.values),
            wild=lone_targets(np.where(self.occasion.rows, self.values, np.nan)) & (not self.settings.keep_wild),
            placed=self.placed,
            on_image=self.on_image,
            has_inputs=self.has_inputs,
            fitted=fitted,
        )
        self.inside = area.at(*whole_pixels(self.located.centres)) >= 0 if area else self.on_image
        book.account.note(fitted & ~self.inside, say("outside the area: trains the model, but is not in the totals"))
        sample = Sample(drawn=self.occasion.rows, measured=self.roll.measured, wanted=fitted & self.inside)
        self.stated = read_design(book, sample, study.samples.held_out, self.target, self.settings)

    @property
    def weights(self) -> np.ndarray:
        """The share of the area that each row stands for."""
        return np.where(self.inside, self.stated.design.weights, 0)

    def pixels(self, inputs: list[Input]) -> np.ndarray:
        """A sample of the ground to be mapped, as the model's inputs."""
        sample = self.region.predictors.sample(self.region.extent, 5000)
        if not len(sample):
            return np.zeros((0, len(inputs)))
        book = open_fieldbook(pd.DataFrame(sample, columns=self.region.predictors.names))
        book.units |= self.units
        return read_inputs(inputs, book)

    def map(self, found: Findings, model: TableModel, comparison: Comparison) -> None:
        model.plot_hectares = self.hectares
        extent = self.region.extent
        mapper = Mapper(
            model, self.region, self.settings.intervals, None, min(PROBES / (extent.width * extent.height), 1)
        )
        found.scratch = tempfile.TemporaryDirectory(prefix="sylvametry-")
        try:
            drawn = draw_whole(mapper, Path(found.scratch.name))
            inside = self.inside
            if self.region.is_swaths:  # The blank corners of their files are no part of the area.
                swaths = self.region.swaths(drawn.tally.outlines)
                inside = self.has_inputs | (swaths.at(*whole_pixels(self.located.centres)) >= 0)
            mapped = total_up(mapper, drawn, self._sampled(comparison, drawn, inside))
        except BaseException:
            found.scratch.cleanup()
            raise
        found.tables["totals"] = mapped.totals
        found.views["mapped"] = mapped
        found.views["plots"] = self.located.centres
        found.answer[:0] = [*mapped.answer, *filter(None, [self.occasion.description, self.stated.description])]
        found.warnings += [*self.roll.left_out(self.book, self.plot, inside), *mapped.warnings]
        found.sources += [*self.region.files, *filter(Path.exists, paths(self.settings.strata))]

    def _sampled(self, comparison: Comparison, drawn: Drawn, inside: np.ndarray) -> Sampled:
        problem, zones, hectares = comparison.problem, self.region.zones, self.hectares or 1
        residuals = np.full(len(self.book), np.nan)
        residuals[problem.rows[problem.folds.scored]] = comparison.observed - comparison.predicted[comparison.method]
        probes = np.vstack([np.zeros((0, 1 + problem.X.shape[1])), *drawn.probes])
        fits = comparison.fits[comparison.method]
        at_probes = {fold: problem.bounded(form.predict(probes[:, 1:])) for fold, form in fits.items()}
        gaps = np.column_stack([at_probes[fold] - at_probes[ALL] for fold in range(problem.folds.run)])
        folds = np.full(len(self.book), -1)
        folds[problem.rows] = problem.folds.of_row
        return Sampled(
            design=self.stated.design,
            observed=self.values / hectares,
            residuals=residuals / hectares,
            mapped=inside & self.roll.fitted,
            unmapped=inside & self.roll.measured & ~self.roll.fitted,
            zones=zones.at(*whole_pixels(self.located.centres)) if zones else np.full(len(self.book), -1),
            folds=folds,
            gaps=gaps / hectares,
            gap_zones=probes[:, 0],
        )


def _places(book: Fieldbook, settings: VolumeSettings) -> Path | Coordinates:
    """The file of the plots' shapes, or else their coordinates."""
    path = book.table.path
    if path and is_vector(path) and not settings.x:
        return path
    names = book.coordinates(settings.x, settings.y, bool(settings.crs) and parse_crs(settings.crs).is_geographic)
    if names is None:
        message = "No columns for the coordinates; found {found}. Name them with {@x} and {@y}."
        raise DataError(say(message, found=listed(book.columns, 40)))
    book.account.chose(say("coordinates"), list(names))
    across, along = names
    return Coordinates(names, book.numbers(across), book.numbers(along), book.role(across) == "longitude")


def _plot_hectares(book: Fieldbook, settings: VolumeSettings, target: str) -> float | None:
    """The plots' area if the target is per plot; None if it is per unit of area, or is no amount at all."""
    unit, per = book.units[target], settings.per and one_of(settings.per, ("ha", "plot"), "per")
    if per == "ha" and unit not in DENSITIES:
        book.units[target] = f"{unit}/ha" if f"{unit}/ha" in DENSITIES else "ha"
    if per == "ha" or (per is None and unit and unit not in PER_PLOT):
        refuse_unless(False, settings, ["plot_area"], Setting("per", "plot"))
        return None
    plots = read_plot_areas(book, settings.plot_area)
    areas = plots.hectares if plots else None
    if per is None and unit is None:
        values = book.numbers(target)
        small = (
            book.role(target) in roles("yield_targets")
            and (values > 0).any()
            and np.median(values[values > 0]) < SMALL_VOLUME
        )
        if areas is not None or small:
            raise DataError(
                say(
                    "{name!r} gives no unit, and may be per hectare or per plot. Say which with {@per:ha} or "
                    "{@per:plot}.",
                    name=target,
                )
            )
        book.account.remark(
            say(
                "{name!r} gives no unit, and is taken to be per hectare. If it is not, see {@per}.",
                name=target,
            )
        )
        return None
    if areas is None or np.ptp(areas[np.isfinite(areas)]) > 0.01 * np.nanmean(areas):
        raise DataError(
            say(
                "{name!r} is per plot, so totals need one plot area for all: give {@plot_area}, or a column "
                "that is per hectare.",
                name=target,
            )
        )
    return float(np.nanmean(areas))
