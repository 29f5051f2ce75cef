"""Apply one of the paper's three printed networks, for reproducing it. They are never a default."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...fieldbook.book import Fieldbook
from ...fieldbook.keys import Key
from ...fieldbook.vocabulary import roles
from ...learners.coding import Coded, Coding, Plain
from ...learners.forms import Form, Network
from ...mensuration.site_networks import HEIGHTS, NETWORKS, SITE_FACTORS, PrintedNetwork, Range
from ...modelling.assessment import Assessment, held_out_table
from ...modelling.inputs import Input, read_inputs
from ...modelling.outcome import UNBOUNDED, Outcome
from ...settings.declaration import refuse_unless
from ...tables.units import convert
from ...text import DataError, say
from ...validation.intervals import Interval
from ...validation.scores import score_table
from ..common.choose_columns import find_age
from ..common.result import paths
from ..common.study import FEWEST_ROWS
from . import summary
from .data import DominantHeight, SiteData
from .model import ANY_AGE, SiteModel
from .rating import rate
from .result import SiteResult
from .settings import SiteSettings

PRINTED = {f"published-{table}": network for table, network in NETWORKS.items()}
PAPERS_RMSE = 1.9449  # m, on the plots that it was fitted to
NORMAL_90 = 1.645  # standard deviations either side of the mean that hold 90% of a normal distribution
CLASS_WIDTH = 2.0  # m, unless the user gives one


def understand(book: Fieldbook, settings: SiteSettings) -> SiteData:
    refuse_unless(False, settings, ["categorical", "folds", "group"], say("a method that is fitted"))
    height = DominantHeight.read(book, book.find(settings.target, "target", *roles("site_targets")))
    inputs = _named_inputs(book, settings)
    X = read_inputs(inputs, book)
    return SiteData.read(book, settings, height=height, inputs=inputs, X=X, plot=Key.of(book, []))


def fit(book: Fieldbook, settings: SiteSettings) -> SiteResult:
    """Nothing is fitted, so any number of rows will do, and every measured height is held out."""
    data = understand(book, settings)
    stands = data.stands
    form = network_form(PRINTED[settings.method], data.unit)
    measured = np.flatnonzero(np.isfinite(stands.height) & (stands.age > 0))
    assessment = _assess(data, settings.method, measured, form.predict(stands.X[measured]).clip(0))
    outcome = _outcome(data, form, assessment)
    relative_error = NORMAL_90 * outcome.rmse / convert(np.array(HEIGHTS.middle), "m", data.unit)
    model = SiteModel(
        job="site",
        method=settings.method,
        seed=settings.seed,
        inputs=data.inputs,
        outcomes=[outcome],
        aged=True,
        family=None,
        plot=[],
        base_ages=stands.base_ages,
        common_age=data.common_age,
        class_width=settings.class_width or float(convert(np.array(CLASS_WIDTH), "m", data.unit).round()),
        drift_bounds=np.array([-relative_error, relative_error]),
        reach=np.array(ANY_AGE),
        headers=list(book.columns),
    )
    rows = rate(model, stands)
    return SiteResult(
        model=model,
        rows=rows,
        assessment=assessment,
        sources=paths(settings.base_ages),
        **summary.describe(model, stands, rows, measured),
    )


def network_inputs(printed: PrintedNetwork) -> list[Input]:
    """Under their usual names, with the ranges of the paper's table 1."""
    age = _number("age", "years", printed.ages)
    if not printed.takes_site_factors:
        return [age]
    return [
        age,
        _number("elevation", "m", SITE_FACTORS["elevation"]),
        _classes("aspect", "code"),
        _classes("slope_position", None),
        _number("slope", "deg", SITE_FACTORS["slope"]),
        _number("soil_depth", "cm", SITE_FACTORS["soil_depth"]),
        _number("humus_depth", "cm", SITE_FACTORS["humus_depth"]),
    ]


def _number(name: str, unit: str, span: Range) -> Input:
    return Input(name, "number", unit, low=span.low, high=span.high)


def _classes(name: str, unit: str | None) -> Input:
    """A class enters by its place among the codes."""
    first, last = SITE_FACTORS[name]
    codes = [str(code) for code in np.arange(first, last + 1)]
    return Input(name, "class", unit, classes=codes, spellings=codes, low=0, high=len(codes) - 1)


def network_form(printed: PrintedNetwork, unit: str) -> Form:
    """It gives heights in `unit`, and takes a blank input as the middle of its range."""
    ranges = [Range(each.low, each.high) for each in network_inputs(printed)]
    weights, biases = printed.hidden_layer(ranges)
    heights = Range(*convert(np.array(HEIGHTS), "m", unit))
    network = Network(
        weights=weights,
        biases=biases,
        output_weights=printed.output_weights,
        output_bias=printed.output_bias,
        skip=np.zeros(len(ranges)),
        scale=heights.half_width,
        shift=heights.middle,
    )
    return Coded(Coding([Plain(each.middle) for each in ranges]), network)


def _named_inputs(book: Fieldbook, settings: SiteSettings) -> list[Input]:
    """Under the table's names: all of them if the user gives them, and else the age's alone."""
    inputs = network_inputs(PRINTED[settings.method])
    names = book.named(settings.inputs, "inputs")
    if names and len(names) != len(inputs):
        message = "{@inputs} must name, in this order: {names}."
        raise DataError(say(message, names=", ".join(each.name for each in inputs)))
    if not names:
        _, *factors = inputs
        names = [*find_age(book, settings, settings.age, needed=True), *(each.name for each in factors)]
    return [replace(each, name=name) for each, name in zip(inputs, names, strict=True)]


def _assess(data: SiteData, method: str, measured: np.ndarray, predicted: np.ndarray) -> Assessment:
    observed = data.stands.height[measured]
    if len(measured):
        scores = score_table(data.target, observed, {method: predicted}, np.arange(len(measured)), method, {})
    else:
        note = say("no measured heights")
        scores = pd.DataFrame(
            [{"target": data.target, "candidate": method, "delivered": True, "rows": 0, "note": note}]
        )
    held_out = held_out_table(
        data.target,
        rows=measured,
        folds=np.zeros(len(measured), int),
        observed=observed,
        predicted={method: predicted},
        delivered=method,
    )
    return Assessment(scores=scores, held_out=held_out, folds=None, verdicts=[])


def _outcome(data: SiteData, form: Form, assessment: Assessment) -> Outcome:
    """Its error is that on the measured heights or, with too few, the paper's own."""
    held_out = assessment.held_out
    if len(held_out) >= FEWEST_ROWS:
        rmse = assessment.scores.rmse.item()
        interval = Interval.fit(held_out.observed.to_numpy(), held_out.predicted.to_numpy())
    else:
        rmse = float(convert(np.array(PAPERS_RMSE), "m", data.unit))
        interval = Interval(knots=np.zeros(1), scales=np.array([rmse]), low=-NORMAL_90, high=NORMAL_90)
    return Outcome(
        target=data.target, unit=data.unit, form=form, floor=0.0, ceiling=UNBOUNDED, interval=interval, rmse=rmse
    )
