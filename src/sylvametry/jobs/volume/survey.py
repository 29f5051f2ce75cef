"""Plots as a sample of the mapped area: what each stands for, and the map and totals that they give."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.design import Sample, read_design
from ...mapping.estimates import Sampled
from ...mapping.fitted_map import FittedMap, draw_unsaved
from ...mapping.mapper import NO_ZONE, Mapper
from ...mapping.predictor import Predictor
from ...mapping.probes import Probes
from ...mapping.totals import Mapped, total_up
from ...modelling.compare import Comparison
from ...modelling.problem import Problem
from ...sampling.design import Design
from ...text import Text, say
from ...work import parallel_map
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
class TargetSample:
    """The plots that have one target. Each array has a value to each row of the table."""

    values: np.ndarray  # with NaN for any that the target cannot have
    roll: Roll
    design: Design
    description: Text | None  # of the design


@dataclass(frozen=True, kw_only=True)
class Survey:
    book: Fieldbook
    placed: Placed
    inside: np.ndarray  # the rows that lie in the area that is totalled
    samples: dict[str, TargetSample]

    @classmethod
    def of(cls, placed: Placed, study: Study, values: np.ndarray, settings: VolumeSettings) -> "Survey":
        """Once it is known which plots the model takes, and before it is fitted, find what each stands for."""
        book = study.book
        area = placed.region.area
        inside = placed.codes_in(area) >= 0 if area else placed.on_image

        def sample(problem: Problem, own: np.ndarray) -> TargetSample:
            roll = _roll(book, placed, problem, own, settings.keep_wild)
            book.account.note(
                roll.fitted & ~inside, say("outside the area: trains the model, but is not in the totals")
            )
            drawn = Sample(drawn=placed.occasion.rows, measured=roll.measured, wanted=roll.fitted & inside)
            stated = read_design(book, drawn, problem.target, settings)
            design = make_design(book, stated, study.samples.held_out, keep_wild=settings.keep_wild)
            return TargetSample(values=own, roll=roll, design=design, description=stated.description)

        samples = {each.target: sample(each, own) for each, own in zip(study.problems, values.T, strict=True)}
        return cls(book=book, placed=placed, inside=inside, samples=samples)

    def weights(self, target: str) -> np.ndarray:
        """In proportion to the area that each row stands for."""
        return np.where(self.inside, self.samples[target].design.weights, 0)

    def map(self, predictor: Predictor, comparisons: list[Comparison], settings: VolumeSettings) -> Surveyed:
        placed = self.placed
        region = placed.region
        mapper = Mapper(predictor=predictor, region=region, intervals=settings.intervals, probe_count=PROBES)
        mapper = mapper if settings.exact else mapper.quickened()
        fitted_map, drawn = draw_unsaved(mapper)
        inside = self.inside
        if region.is_swaths:  # The blank corners of their files are no part of the area.
            inside = placed.has_inputs | (placed.codes_in(region.swaths(drawn.tally.outlines)) >= 0)
        sampled = {
            each.problem.target: self._sampled(each, drawn.probes, place, inside)
            for place, each in enumerate(comparisons)
        }
        descriptions = [placed.occasion.description, *(each.description for each in self.samples.values())]
        return Surveyed(
            map=fitted_map,
            mapped=total_up(mapper, drawn, sampled),
            plot_points=np.array(region.predictors.grid.points(*placed.centres)),
            basis=[text for text in dict.fromkeys(descriptions) if text],
            left_out=self._left_out(inside),
            files=[*region.files, *filter(Path.exists, paths(settings.strata))],
        )

    def _left_out(self, inside: np.ndarray) -> list[Text]:
        """What holds for every target is said once."""
        lines = {name: each.roll.left_out(self.book, self.placed.plot, inside) for name, each in self.samples.items()}
        shared = [line for line in next(iter(lines.values())) if all(line in own for own in lines.values())]
        own = [
            say("{name}: {text}", name=name, text=line) for name in lines for line in lines[name] if line not in shared
        ]
        return [*shared, *own]

    def _sampled(self, comparison: Comparison, probes: Probes, place: int, inside: np.ndarray) -> Sampled:
        """Of the output at `place`."""
        problem = comparison.problem
        sample = self.samples[problem.target]
        zones = self.placed.region.zones
        hectares = self.placed.plot_hectares or 1
        residuals = np.full(len(self.book), np.nan)
        residuals[problem.rows[problem.folds.scored]] = comparison.observed - comparison.predicted[comparison.method]
        folds = np.full(len(self.book), -1)
        folds[problem.rows] = problem.folds.of_row
        fits = comparison.fits[comparison.method]
        by_fold = parallel_map(
            lambda fold: problem.bounded(fits[fold].predict(probes.inputs)), range(problem.folds.run)
        )
        return Sampled(
            design=sample.design,
            observed=sample.values / hectares,
            residuals=residuals / hectares,
            mapped=inside & sample.roll.fitted,
            unmapped=inside & sample.roll.measured & ~sample.roll.fitted,
            parts=self.placed.codes_in(zones) - NO_ZONE if zones else np.zeros(len(self.book), int),
            folds=folds,
            plot_hectares=self.placed.ground_hectares,
            gaps=(np.column_stack(by_fold) - probes.outputs[:, [place]]) / hectares,
            gap_parts=probes.zones - NO_ZONE,
        )


def _roll(book: Fieldbook, placed: Placed, problem: Problem, values: np.ndarray, keep_wild: bool) -> Roll:
    fitted = np.zeros(len(book), bool)
    fitted[problem.rows] = True
    return Roll(
        occasion=placed.occasion,
        typed=np.isfinite(book.numbers(problem.target)),
        possible=np.isfinite(values),
        wild=np.zeros(len(book), bool) if keep_wild else lone_targets(np.where(placed.occasion.rows, values, np.nan)),
        placed=placed.has_position,
        on_image=placed.on_image,
        has_inputs=placed.has_inputs,
        fitted=fitted,
    )
