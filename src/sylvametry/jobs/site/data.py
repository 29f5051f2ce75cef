"""What the site job reads from a table."""

from dataclasses import dataclass

import numpy as np

from ...fieldbook.ages import check_base_age
from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.sizes import stand_heights
from ...fieldbook.vocabulary import roles
from ...modelling.inputs import Input
from ...text import say
from ..common.choose_columns import choose_inputs, find_age, one_target
from ..common.guides import AGE
from ..common.study import Study, set_up
from .base_age import BaseAges, species_ages
from .rating import Stands
from .settings import SiteSettings
from .visits import series_of


@dataclass(frozen=True, kw_only=True)
class DominantHeight:
    name: str
    unit: str
    values: np.ndarray

    @classmethod
    def read(cls, book: Fieldbook, column: str | None) -> "DominantHeight":
        """With no column, all are blank."""
        name = column or "dominant_height_m"
        unit = book.units.get(name) or "m"
        book.account.chose(say("dominant height"), column, unit)
        values = stand_heights(book, name, unit) if column else np.full(len(book), np.nan)
        return cls(name=name, unit=unit, values=values)


@dataclass(frozen=True, kw_only=True)
class SiteData:
    target: str
    unit: str
    inputs: list[Input]
    stands: Stands
    common_age: float

    @classmethod
    def read(
        cls,
        book: Fieldbook,
        settings: SiteSettings,
        *,
        height: DominantHeight,
        inputs: list[Input],
        X: np.ndarray,
        plot: Key,
    ) -> "SiteData":
        """Add the base ages to what has been read."""
        base_ages = BaseAges.find(book, settings, species_ages(settings.base_ages))
        base_age = base_ages.read(book)
        base_ages.check(book, inputs[AGE].name, base_age)
        if settings.common_age:
            check_base_age(book, inputs[AGE].name, settings.common_age, "common_age")
        return cls(
            target=height.name,
            unit=height.unit,
            inputs=inputs,
            stands=Stands(book=book, X=X, height=height.values, plot=plot, base_age=base_age, base_ages=base_ages),
            common_age=float(settings.common_age or base_ages.fixed or np.round(np.nanmedian(base_age))),
        )


@dataclass(frozen=True, kw_only=True)
class SiteStudy:
    """The data of a method that is fitted."""

    data: SiteData
    study: Study


def read_study(book: Fieldbook, settings: SiteSettings, folds: int) -> SiteStudy:
    """`folds` is their number unless the user gives one."""
    height = DominantHeight.read(book, one_target(book, settings, say("dominant height"), *roles("site_targets")))
    age = find_age(book, settings, settings.age, needed=True)
    study = set_up(
        book,
        settings,
        targets=[height.name],
        Y=height.values[:, None].copy(),
        names=choose_inputs(book, settings, [height.name], roles("site_inputs"), age),
        held_out=("plot", "tree", "stand"),
        folds=folds,
        aged=True,
        needs_age=True,
    )
    (problem,) = study.problems
    sound = np.full(len(book), np.nan)  # A height that is too wild to train on does not rate its plot either.
    sound[problem.rows] = height.values[problem.rows]
    plot = series_of(book, study.samples.subject, study.X[:, AGE], sound, is_named=bool(settings.plot))
    trained = DominantHeight(name=height.name, unit=height.unit, values=sound)
    data = SiteData.read(book, settings, height=trained, inputs=study.inputs, X=study.X, plot=plot)
    return SiteStudy(data=data, study=study)
