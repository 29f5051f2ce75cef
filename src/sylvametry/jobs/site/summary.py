"""The site job's statistics, its table of heights by age and class, and the stability of the index."""

import numpy as np
import pandas as pd

from ...fieldbook.keys import repeated
from ...text import say
from ...validation.explain import background
from ..common.guides import round_ages
from ..common.result import Findings
from .curves import curves_of
from .model import SiteModel, Stands

WIDTHS, CLASSES_WANTED, MOST_CLASSES = (0.5, 1, 2, 3, 4, 5, 10, 20, 50, 100, 200, 500), 7, 30


def class_width(model: SiteModel, X: np.ndarray, height: np.ndarray) -> float:
    step = len(X) // 1000 + 1
    X, height = X[::step], height[::step]
    index = model.project(curves_of(model.outcomes[0].form, X), height, X[:, 0], np.full(len(X), model.common_age))
    span = np.ptp(np.nanquantile(index, [0.02, 0.98])) if np.isfinite(index).any() else 0
    return float(next((width for width in WIDTHS if span / width <= CLASSES_WANTED), WIDTHS[-1]))


def add(found: Findings, model: SiteModel, stands: Stands, rows: np.ndarray, heights: np.ndarray) -> None:
    """A plot counts once, however often it was measured."""
    added, unit, X = found.rows.added, model.unit, stands.X
    plot = stands.plot.codes
    own = pd.Series(added[f"site_index_{unit}"])
    common = pd.Series(added.get(f"site_index_common_{unit}", own))
    once = ~repeated(np.where(common.notna(), plot, -1))
    own, common = own[once], common[once]
    source, classes = np.asarray(added["index_source"])[once], pd.Series(added["site_class"])[once]
    found.views["measured"] = X[rows, 0], heights
    if common.isna().all():
        found.answer.insert(0, say("No site index can be given at age {age:g}.", age=model.common_age))
        return
    message = (
        "At age {age:g}, the site index of {count:,} plots averages {mean:.1f} {unit}, from {low:.1f} to {high:.1f}."
    )
    lines = [
        say(
            message,
            age=model.common_age,
            count=common.count(),
            mean=common.mean(),
            unit=unit,
            low=common.min(),
            high=common.max(),
        )
    ]
    indices = {say("at age {age:g}", age=model.common_age): common}
    if "common_age" in added:
        base = pd.Series(added["base_age"])
        message = (
            "Each plot also has an index at its own base age ({low:.3g} to {high:.3g} years). Rank plots only at "
            "the common age."
        )
        lines.append(say(message, low=base.min(), high=base.max()))
        indices[say("at each plot's own base age")] = own
    if bare := int((source == "site factors alone").sum()):
        lines.append(say("{count:,} of them are rated from site factors alone, which is less sure.", count=bare))
    found.answer[:0] = lines
    statistics = [
        {
            "plots": v.count(),
            "min": v.min(),
            "max": v.max(),
            "mean": v.mean(),
            "median": v.median(),
            "sd": v.std(),
        }
        for v in indices.values()
    ]
    found.tables["site_summary"] = pd.concat(
        [pd.Series(list(indices), dtype=object, name="index"), pd.DataFrame(statistics)], axis=1
    )
    found.views["classes"] = classes.value_counts().sort_index()

    steps = np.unique(np.round(classes.dropna() / model.class_width))
    centres = (np.arange(steps[0], steps[-1] + 1) if np.ptp(steps) < MOST_CLASSES else steps) * model.class_width
    span = (model.inputs[0].low, model.inputs[0].high)
    first, last = (
        max(min(span[0], model.common_age), model.reach[0]),
        min(max(span[1], model.common_age), model.reach[1]),
    )
    ages = np.union1d(round_ages(first, last, 20), model.common_age)
    table = _family(model, X, centres, ages)
    found.tables["site_table"] = pd.DataFrame(
        {"age": ages, **{f"class_{centre:g}": row for centre, row in zip(centres, table, strict=True)}}
    )
    fine = np.linspace(first, last, 60)
    found.views["family"] = fine, dict(zip(centres, _family(model, X, centres, fine), strict=True))
    if stands.plot:
        _add_stability(found, model, stands, pd.Series(added[f"visit_index_{unit}"]))


def _family(model: SiteModel, X: np.ndarray, centres: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Height by class and age. Without remeasurements, every class has the mean shape over the plots' sites."""
    sites = background(X[np.lexsort(np.nan_to_num(X).T)], model.seed)
    curves = curves_of(model.outcomes[0].form, sites)

    def mean_curve(age: np.ndarray) -> np.ndarray:
        distinct, which = np.unique(age, return_inverse=True)
        return np.array([curves(np.full(len(sites), each)).mean() for each in distinct])[which]

    height, to = np.repeat(centres, len(ages)), np.tile(ages, len(centres))
    return model.project(mean_curve, height, np.full(len(to), model.common_age), to).reshape(len(centres), len(ages))


def _add_stability(found: Findings, model: SiteModel, stands: Stands, index: pd.Series) -> None:
    book, age, plot = stands.book, stands.X[:, 0], stands.plot.codes
    rows = (
        pd.DataFrame({"key": plot, "age": age, "index": index, "row": np.arange(len(age))})[plot >= 0]
        .dropna()
        .sort_values("age")
    )
    each = rows.groupby("key").agg(
        row=("row", "min"),
        visits=("index", "size"),
        mean=("index", "mean"),
        sd=("index", "std"),
        min=("index", "min"),
        max=("index", "max"),
    )
    each = each[each.visits > 1].sort_values("row")
    if each.empty:
        return
    names = {name: [book[name].cell(row) for row in each.row] for name in stands.plot.columns}
    found.tables["stability"] = pd.concat(
        [pd.DataFrame(names), each.drop(columns="row").reset_index(drop=True)], axis=1
    )
    found.views["tracks"] = [
        (part.age, part["index"]) for _, part in rows[rows.key.isin(each.index[:: len(each) // 40 + 1])].groupby("key")
    ]
    message = (
        "From single visits, a plot's index varies by {within:.2f} {unit} (standard deviation), against {between:.2f} "
        "{unit} between plots."
    )
    found.answer.append(say(message, within=np.sqrt((each.sd**2).mean()), between=each["mean"].std(), unit=model.unit))
