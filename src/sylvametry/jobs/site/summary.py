"""The index's statistics, the table of heights by age and class, and the stability of the index."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from ...fieldbook.keys import repeated
from ...learners.forms import Form
from ...modelling.problem import Problem
from ...text import Text, say
from ...validation.explain import background
from ..common.guides import AGE, round_ages
from ..common.rows import Rows
from .curves import Family, curves_of, project
from .model import SiteModel
from .rating import SOURCE_NAMES, Source, Stands
from .reach import BULK

WIDTHS = (0.5, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500)  # round ones, for any unit of height
CLASSES_WANTED = 7  # at most, over the bulk of the plots
ROWS_FOR_WIDTH = 1000  # enough to choose among such round widths
MOST_CLASSES = 30  # Beyond this, the table leaves out the classes that no plot has.
TABLE_AGES = 20  # rows of the site table, at most
DRAWN_AGES = 60  # points of a curve, enough for it to look smooth
DRAWN_PLOTS = 40  # More lines would hide each other.


class ByAge(NamedTuple):
    age: np.ndarray
    height: np.ndarray


@dataclass(frozen=True, kw_only=True)
class SiteClasses:
    curves: dict[float, ByAge]  # by the height at the common age that names each class
    plots: pd.Series  # in each class
    bare_plots: int  # that were rated from site factors alone
    measured: ByAge  # the heights that the model was fitted to or tested on


class Description(TypedDict, total=False):
    """The fields of a `SiteResult` that describe the indices."""

    site_summary: pd.DataFrame
    site_table: pd.DataFrame
    classes: SiteClasses
    stability: pd.DataFrame
    tracks: list[ByAge]


def class_width(problem: Problem, form: Form, family: Family | None, common_age: float) -> float:
    step = len(problem.y) // ROWS_FOR_WIDTH + 1
    X = problem.X[::step]
    index = project(family, curves_of(form, X), problem.y[::step], X[:, AGE], np.full(len(X), common_age))
    span = np.ptp(np.nanquantile(index, BULK)) if np.isfinite(index).any() else 0
    return float(next((width for width in WIDTHS if span / width <= CLASSES_WANTED), max(WIDTHS)))


def describe(model: SiteModel, stands: Stands, rows: Rows, measured: np.ndarray) -> Description:
    """Nothing, if no plot has an index. `measured` are the rows whose heights were used."""
    plots = _one_row_per_plot(model, stands, rows)
    if plots.common.isna().all():
        return Description()
    indices = {say("at age {age:g}", age=model.common_age): plots.common}
    if "common_age" in rows.added:
        indices[say("at each plot's own base age")] = plots.own

    centres = _class_centres(plots.site_class, model.class_width)
    first, last = _age_span(model)
    tabled = _class_curves(model, stands, centres, np.union1d(round_ages(first, last, TABLE_AGES), model.common_age))
    classes = SiteClasses(
        curves=_class_curves(model, stands, centres, np.linspace(first, last, DRAWN_AGES)),
        plots=plots.site_class.value_counts().sort_index(),
        bare_plots=int((plots.source == SOURCE_NAMES[Source.SITE_FACTORS]).sum()),
        measured=ByAge(stands.age[measured], stands.height[measured]),
    )
    description = Description(site_summary=_statistics(indices), site_table=_site_table(tabled), classes=classes)
    if stands.plot:
        description.update(_stability(stands, np.asarray(rows.added[f"visit_index_{model.unit}"])))
    return description


def _one_row_per_plot(model: SiteModel, stands: Stands, rows: Rows) -> pd.DataFrame:
    """A plot counts once, however often it was measured."""
    added = rows.added
    own = added[f"site_index_{model.unit}"]
    common = added.get(f"site_index_common_{model.unit}", own)
    table = pd.DataFrame(
        {"own": own, "common": common, "site_class": added["site_class"], "source": added["index_source"]}
    )
    return table[~repeated(np.where(table.common.notna(), stands.plot.codes, -1))]


def _statistics(indices: dict[Text, pd.Series]) -> pd.DataFrame:
    rows = [
        {
            "plots": index.count(),
            "min": index.min(),
            "max": index.max(),
            "mean": index.mean(),
            "median": index.median(),
            "sd": index.std(),
        }
        for index in indices.values()
    ]
    return pd.concat([pd.Series(list(indices), dtype=object, name="index"), pd.DataFrame(rows)], axis=1)


def _class_centres(site_class: pd.Series, width: float) -> np.ndarray:
    steps = np.unique(np.round(site_class.dropna() / width))
    if np.ptp(steps) < MOST_CLASSES:
        steps = np.arange(steps.min(), steps.max() + 1)
    return steps * width


def _age_span(model: SiteModel) -> tuple[float, float]:
    """The ages that were measured and the common age, as far as the model reaches."""
    trained = model.inputs[AGE]
    youngest, oldest = model.reach
    first = min(trained.low, model.common_age)
    last = max(trained.high, model.common_age)
    return max(first, youngest), min(last, oldest)


def _class_curves(model: SiteModel, stands: Stands, centres: np.ndarray, ages: np.ndarray) -> dict[float, ByAge]:
    """Without remeasurements, every class has the mean shape over the plots' sites."""
    in_own_order = stands.X[np.lexsort(np.nan_to_num(stands.X).T)]
    sites = background(in_own_order, model.seed)
    curves = curves_of(model.outcome.form, sites)

    def mean_curve(age: np.ndarray) -> np.ndarray:
        distinct, which = np.unique(age, return_inverse=True)
        return np.array([curves(np.full(len(sites), each)).mean() for each in distinct])[which]

    index = np.repeat(centres, len(ages))
    to = np.tile(ages, len(centres))
    heights = project(model.family, mean_curve, index, np.full(len(to), model.common_age), to)
    by_class = heights.reshape(len(centres), len(ages))
    return {centre: ByAge(ages, own) for centre, own in zip(centres, by_class, strict=True)}


def _site_table(curves: dict[float, ByAge]) -> pd.DataFrame:
    columns = {f"class_{centre:g}": pd.Series(curve.height, curve.age) for centre, curve in curves.items()}
    return pd.DataFrame(columns).reset_index(names="age")


def _stability(stands: Stands, visit_index: np.ndarray) -> Description:
    """How each remeasured plot's index varies between its visits."""
    plot = stands.plot.codes
    visits = pd.DataFrame({"key": plot, "age": stands.age, "value": visit_index, "row": np.arange(len(plot))})
    visits = visits[plot >= 0].dropna().sort_values("age")
    plots = visits.groupby("key").agg(
        row=("row", "min"),
        visits=("value", "size"),
        mean=("value", "mean"),
        sd=("value", "std"),
        min=("value", "min"),
        max=("value", "max"),
    )
    plots = plots[plots.visits > 1].sort_values("row")
    if plots.empty:
        return Description()
    names = pd.DataFrame({name: [stands.book[name].cell(row) for row in plots.row] for name in stands.plot.columns})
    drawn = visits[visits.key.isin(plots.index[:: len(plots) // DRAWN_PLOTS + 1])]
    return Description(
        stability=pd.concat([names, plots.drop(columns="row").reset_index(drop=True)], axis=1),
        tracks=[ByAge(own.age.to_numpy(), own.value.to_numpy()) for _, own in drawn.groupby("key")],
    )
