"""Every candidate on the same held-out plots, and the projection that is delivered of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...learners.forms import Form, NotEstimable
from ...modelling.compare import Comparison, compare_candidates
from ...modelling.inputs import Input
from ...modelling.problem import Problem, folds_for
from ...text import DataError, say
from ...validation.folds import ALL, Folds, cross_fit
from ...work import parallel_map
from ..common.settings import GADA_FORMS
from .classical import GadaCurves, Increments
from .clutter import Clutter
from .curves import Curves, fit_curve
from .dynamics import Learning
from .projection import Projection, kept_sound, sizes_and_spans
from .remeasured import Remeasured
from .settings import CLUTTER, CORRECTIONS, CURVES, LINEAR_INCREMENT, MEAN_INCREMENT, GrowthSettings
from .spread import Spread
from .starts import Pairs, Projector, Starts

MEMBERS = (CURVES, *CORRECTIONS)
PLAIN = (MEAN_INCREMENT, CLUTTER, *GADA_FORMS)  # Two steps of these agree with one, so they may stand in for the blend.


@dataclass(frozen=True, kw_only=True)
class Contest:
    data: Remeasured
    folds: Folds  # of the pairs
    final: Mapping[str, Projector]  # fitted to all of them
    comparisons: list[Comparison]  # one for each target
    scored: list[np.ndarray]  # for each target, the places among the pairs of those that were held out

    @classmethod
    def run(cls, data: Remeasured, settings: GrowthSettings) -> "Contest":
        folds = folds_for(data.pairs.groups, settings)
        candidates = _candidates(data, folds, settings)
        fits = cross_fit(candidates, folds, list(candidates))
        fits.require(CURVES)
        projected = {
            name: {fold: _Projected(each, fits.by_fold[CURVES][fold]) for fold, each in enumerate(by_fold)}
            for name, by_fold in fits.by_fold.items()
        }
        comparisons = []
        scored = []
        for column in range(data.targets):
            rows = np.flatnonzero(data.pairs.have_both(column))
            problem = _problem(data, column, rows, folds.of(rows), settings.seed)
            of_target = {
                name: partial(_of_target, projected, fits.dropped, name, problem, column) for name in candidates
            }
            members = {name: of_target.pop(name) for name in MEMBERS}
            method = _method_for(settings.method, of_target)
            comparisons.append(compare_candidates(problem, method, of_target, members, settings.candidates, PLAIN))
            scored.append(rows[problem.folds.scored])
        if settings.method not in [each.method for each in comparisons]:
            why = comparisons[0].dropped[settings.method]
            raise DataError(
                say("{@method:{method}} cannot be fitted: it {reason}.", method=settings.method, reason=why)
            )
        return cls(data=data, folds=folds, final=fits.final, comparisons=comparisons, scored=scored)

    def projection(self) -> Projection:
        shares = [each.weights if each.method == "auto" else {each.method: 1.0} for each in self.comparisons]
        names = [name for name in self.final if any(each.get(name) for each in shares)]
        curves = self.final[CURVES]
        assert isinstance(curves, Curves)
        pairs = self.data.pairs
        return Projection(
            curves=curves,
            projectors=[self.final[name] for name in names],
            weights=np.array([[each.get(name, 0.0) for each in shares] for name in names]),
            spreads=[self._spread(curves, column) for column in range(self.data.targets)],
            times=np.array([pairs.earlier.time.min(), pairs.later.time.max()]),
            horizon=float(pairs.years.max()),
        )

    def _spread(self, curves: Curves, column: int) -> Spread:
        found = self.comparisons[column]
        pairs = self.data.pairs[self.scored[column]]
        sizes, spans = sizes_and_spans(curves, pairs.earlier, pairs.later.time[:, None])
        return Spread.fit(found.observed - found.predicted[found.method], sizes[:, 0, column], spans[:, 0])


def _candidates(data: Remeasured, folds: Folds, settings: GrowthSettings) -> dict[str, Callable[[int], Projector]]:
    def training(fold: int) -> Pairs:
        return data.pairs[folds.training(fold)]

    def prepare(fold: int) -> Learning:
        pairs = training(fold)
        curves = Curves([fit_curve(pairs, j, data.is_aged, rises) for j, rises in enumerate(data.is_rising)])
        return Learning.of(pairs, curves, [each.code for each in data.site_inputs], settings.seed)

    def corrected(name: str, fold: int) -> Projector:
        return learning[fold].fit(name)

    def gada(name: str, fold: int) -> Projector:
        if not data.is_aged:
            raise NotEstimable(say("needs ages"))
        return GadaCurves.fit(name, training(fold), data.targets)

    def clutter(fold: int) -> Projector:
        if data.clutter_columns is None or not data.is_aged:
            raise NotEstimable(say("needs ages, dominant heights, basal areas and volumes"))
        places = data.places[folds.training(fold)]
        rows = np.union1d(places.earlier, places.later)
        return Clutter.fit(data.visits[rows], training(fold), data.clutter_columns, settings.base_age or data.base_age)

    every = [ALL, *range(folds.run)]
    learning = dict(zip(every, parallel_map(prepare, every), strict=True))
    return {
        **{name: partial(corrected, name) for name in CORRECTIONS},
        CURVES: lambda fold: learning[fold].curves,
        CLUTTER: clutter,
        **{name: partial(gada, name) for name in GADA_FORMS},
        MEAN_INCREMENT: lambda fold: Increments.mean(training(fold), data.is_aged),
        LINEAR_INCREMENT: lambda fold: Increments.linear(training(fold), data.is_aged),
    }


def _problem(data: Remeasured, column: int, rows: np.ndarray, folds: Folds, seed: int) -> Problem:
    """A row for each pair: the earlier visit's time, the years to the later one, and the earlier state and site."""
    pairs = data.pairs[rows]
    times = [Input("age" if data.is_aged else "year", "number"), Input("years", "number")]
    return Problem(
        target=data.state_inputs[column].name,
        rows=data.places.later[rows],
        X=np.column_stack([pairs.earlier.time, pairs.years, pairs.earlier.state, pairs.earlier.site]),
        y=pairs.later.state[:, column],
        inputs=[*times, *data.state_inputs, *data.site_inputs],
        folds=folds,
        seed=seed,
    )


@dataclass
class _Projected:
    """One fold's projector on the rows of a problem. It projects all targets at once, so it keeps its answers."""

    projector: Projector
    curves: Projector  # the same fold's `Curves`
    answers: dict[bytes, np.ndarray] = field(default_factory=dict)

    def of(self, X: np.ndarray) -> np.ndarray:
        assert isinstance(self.curves, Curves)
        if (key := X.tobytes()) not in self.answers:
            time, years, state, site = np.split(X, [1, 2, 2 + len(self.curves.curves)], axis=1)
            starts = Starts(time=time[:, 0], state=state, site=site)
            to = time + years
            self.answers[key] = kept_sound(self.projector.paths(starts, to), self.curves, starts, to)
        return self.answers[key][:, 0]


@dataclass
class _OneTarget(Form):
    projected: _Projected | None  # None for the fit to all pairs, which predicts no row of a problem
    column: int

    def predict(self, X: np.ndarray) -> np.ndarray:
        assert self.projected is not None
        return self.projected.of(X)[:, self.column]


def _of_target(
    projected: Mapping[str, Mapping[int, _Projected]],
    dropped: Mapping[str, str],
    name: str,
    problem: Problem,
    column: int,
    fold: int,
) -> Form:
    if name in dropped:
        raise NotEstimable(say("{reason}", reason=dropped[name]))
    form = _OneTarget(projected[name].get(fold), column)
    if fold != ALL and np.isnan(form.predict(problem.X[problem.folds.held(fold)])).any():
        raise NotEstimable(say("cannot project this target for every plot"))
    return form


def _method_for(method: str, classical: Mapping[str, Callable[[int], Form]]) -> str:
    """A published form that has no equation for a target leaves it to the curves."""
    try:
        if method in classical:
            classical[method](0)
    except NotEstimable:
        return CURVES
    return method
