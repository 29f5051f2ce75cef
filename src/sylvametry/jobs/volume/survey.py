"""Plots as a sample of the mapped area: what each stands for, and the map and totals that they give."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.design import Sample, read_design
from ...mapping.fitted_map import FittedMap, draw_unsaved
from ...mapping.mapper import NO_ZONE, Mapper, Probes
from ...mapping.predictor import Predictor
from ...mapping.totals import Mapped, Sampled, total_up
from ...modelling.compare import Comparison
from ...sampling.design import Design
from ...text import Text, say
from ...validation.folds import ALL
from ..common.design import make_design
from ..common.result import paths
from ..common.study import Study
from ..common.wild_rows import lone_targets
from .placing import Placed
from .roll import Roll
from .settings import VolumeSettings

PROBES = 20_000  # random pixels at which the folds' models are compared with the one mapped


@dataclass(frozen=True, kw_only=True)
class Surveyed:
    """What mapping a fit found."""

    map: FittedMap
    mapped: Mapped
    plot_points: np.ndarray  # x and y, in the map's coordinates
    basis: list[Text]  # the visit and the design that the table was read to state
    left_out: list[Text]  # the plots that are not in the total
    files: list[Path]  # that were read


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Each array has a value to each row of the table."""

    book: Fieldbook
    placed: Placed
    values: np.ndarray  # of the target, with NaN for any that it cannot have
    roll: Roll
    inside: np.ndarray  # the area that is totalled
    design: Design
    basis: list[Text]

    @classmethod
    def of(cls, placed: Placed, study: Study, values: np.ndarray, settings: VolumeSettings) -> "Survey":
        """Once it is known which plots the model takes, and before it is fitted, find what each stands for."""
        book = study.book
        (problem,) = study.problems
        occasion = placed.occasion
        fitted = np.zeros(len(book), bool)
        fitted[problem.rows] = True
        wild = (
            np.zeros(len(book), bool) if settings.keep_wild else lone_targets(np.where(occasion.rows, values, np.nan))
        )
        roll = Roll(
            occasion=occasion,
            typed=np.isfinite(book.numbers(problem.target)),
            possible=np.isfinite(values),
            wild=wild,
            placed=placed.has_position,
            on_image=placed.on_image,
            has_inputs=placed.has_inputs,
            fitted=fitted,
        )
        area = placed.region.area
        inside = placed.codes_in(area) >= 0 if area else placed.on_image
        book.account.note(fitted & ~inside, say("outside the area: trains the model, but is not in the totals"))
        sample = Sample(drawn=occasion.rows, measured=roll.measured, wanted=fitted & inside)
        stated = read_design(book, sample, problem.target, settings)
        return cls(
            book=book,
            placed=placed,
            values=values,
            roll=roll,
            inside=inside,
            design=make_design(book, stated, study.samples.held_out, keep_wild=settings.keep_wild),
            basis=[text for text in (occasion.description, stated.description) if text],
        )

    @property
    def weights(self) -> np.ndarray:
        """In proportion to the area that each row stands for."""
        return np.where(self.inside, self.design.weights, 0)

    def map(self, predictor: Predictor, comparison: Comparison, settings: VolumeSettings) -> Surveyed:
        placed = self.placed
        region = placed.region
        probe_share = min(PROBES / (region.extent.width * region.extent.height), 1)
        mapper = Mapper(predictor=predictor, region=region, intervals=settings.intervals, probe_share=probe_share)
        fitted_map, drawn = draw_unsaved(mapper)
        inside = self.inside
        if region.is_swaths:  # The blank corners of their files are no part of the area.
            inside = placed.has_inputs | (placed.codes_in(region.swaths(drawn.tally.outlines)) >= 0)
        sampled = self._sampled(comparison, drawn.probes, inside)
        return Surveyed(
            map=fitted_map,
            mapped=total_up(mapper, drawn, {comparison.problem.target: sampled}),
            plot_points=np.array(region.predictors.grid.points(*placed.centres)),
            basis=self.basis,
            left_out=self.roll.left_out(self.book, placed.plot, inside),
            files=[*region.files, *filter(Path.exists, paths(settings.strata))],
        )

    def _sampled(self, comparison: Comparison, probes: list[Probes], inside: np.ndarray) -> Sampled:
        problem = comparison.problem
        zones = self.placed.region.zones
        hectares = self.placed.plot_hectares or 1
        residuals = np.full(len(self.book), np.nan)
        residuals[problem.rows[problem.folds.scored]] = comparison.observed - comparison.predicted[comparison.method]
        folds = np.full(len(self.book), -1)
        folds[problem.rows] = problem.folds.of_row
        pixels = np.vstack([np.zeros((0, len(problem.inputs))), *(each.inputs for each in probes)])
        return Sampled(
            design=self.design,
            observed=self.values / hectares,
            residuals=residuals / hectares,
            mapped=inside & self.roll.fitted,
            unmapped=inside & self.roll.measured & ~self.roll.fitted,
            zones=self.placed.codes_in(zones) if zones else np.full(len(self.book), NO_ZONE),
            folds=folds,
            gaps=_gaps(comparison, pixels) / hectares,
            gap_zones=np.concatenate([np.zeros(0, int), *(each.zones for each in probes)]),
        )


def _gaps(comparison: Comparison, pixels: np.ndarray) -> np.ndarray:
    """Pixels by folds: how far each fold's model lies above the one that is mapped."""
    problem = comparison.problem
    fits = comparison.fits[comparison.method]
    predicted = {fold: problem.bounded(form.predict(pixels)) for fold, form in fits.items()}
    return np.column_stack([predicted[fold] - predicted[ALL] for fold in range(problem.folds.run)])
