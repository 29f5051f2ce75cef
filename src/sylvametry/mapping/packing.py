"""A network and an area of applicability, in the form that the kernels take."""

from dataclasses import dataclass, replace
from typing import TypeGuard, cast

import numpy as np

from ..learners.coding import Circle, Coded, Coding, Dummies, Number
from ..learners.forms import Form, Network
from ..learners.shallow import ShallowTrees
from ..modelling.domain import MARGIN
from ..modelling.outcome import UNBOUNDED
from ._kernels import DEPTH, GROUP, F, Neighbourhoods, Scaling, TanhNetwork
from .binding import Binding, Filler
from .predictor import Predictor

# Slack for single precision, so that a pixel exactly at a limit is within it.
DISTANCE_SLACK = 1e-5  # of the squared threshold
ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True)
class _Term:
    """One coded input. By default it is a row that is coded already, and lies within ±1."""

    row: int
    low: float = -1.0
    high: float = 1.0
    centre: float = 0.0
    scale: float = 1.0
    code: float = np.nan  # of the class, for a dummy


def is_network(form: Form) -> TypeGuard[Coded]:
    return isinstance(form, Coded) and isinstance(form.form, Network) and not form.form.logistic_output


def pack_network(form: Form, trees: ShallowTrees, binding: Binding) -> TanhNetwork | None:
    """None for a form that the kernel cannot work out."""
    if not is_network(form):
        return None
    terms = _linear_terms(form.coding, binding, clipped=True)
    if terms is None:
        return None
    network = cast(Network, form.form)
    gain = 0.5 if network.logistic else 1.0  # logistic(x) = (1 + tanh(x / 2)) / 2
    output_weights = network.scale * network.output_weights
    units = gain * np.column_stack([network.weights.T, network.biases])
    intercept = network.shift + network.scale * network.output_bias + (1 - gain) * output_weights.sum()
    linear_unit = np.append(network.scale * network.skip, intercept)
    idle_units = np.zeros((-(len(units) + 1) % GROUP, len(linear_unit)))
    return TanhNetwork(
        scaling=_scaling(terms),
        weights=_padded(np.vstack([units, idle_units, linear_unit])),
        output_weights=np.append(gain * output_weights, np.zeros(len(idle_units) + 1)).astype(F),
        trees=ShallowTrees(trees.inputs.astype(np.uint32), trees.thresholds.astype(F), trees.leaves.astype(F)),
    )


def pack_domain(predictor: Predictor, binding: Binding) -> Neighbourhoods:
    domain = predictor.domain
    terms = _linear_terms(domain.coding, binding, clipped=False)
    assert terms is not None, "a domain's inputs are only standardised"
    weighted = [
        replace(term, scale=term.scale * weight)
        for term, weight in zip(terms, domain.weights, strict=True)
        if weight > 0
    ]
    plots = domain.plots[:, domain.weights > 0]
    squared_threshold = domain.threshold**2 * (1 + DISTANCE_SLACK) + ROUNDING
    expanded = np.column_stack([2 * plots, squared_threshold - (plots**2).sum(axis=1)])
    in_whole_groups = np.resize(expanded, (len(plots) + -len(plots) % GROUP, expanded.shape[1]))

    least = np.full(max(binding.rows) + 1, -np.inf, F)
    most = np.full(len(least), np.inf, F)
    for row, each in zip(binding.rows, predictor.inputs, strict=True):
        # An aspect has no ends, and a predictor answers for its own constants.
        if each.kind != "aspect" and each.name not in predictor.constants:
            margin = MARGIN * (each.high - each.low) + ROUNDING * abs(each.high)
            least[row] = each.low - margin
            most[row] = each.high + margin
    return Neighbourhoods(scaling=_scaling(weighted), plots=_padded(in_whole_groups), least=least, most=most)


def _linear_terms(coding: Coding, binding: Binding, clipped: bool) -> list[_Term] | None:
    """A coding as rows of the chunk, each shifted and scaled; None if it is not that simple."""
    terms = []
    for row, term in zip(binding.rows, coding.terms, strict=True):
        if isinstance(term, Number) and len(term.knots) <= 2:
            terms.append(_straight_line(row, term, clipped))
            if term.marks_blanks:  # A mapped pixel has no blanks.
                terms.append(_Term(row=row, low=0, high=0, scale=0))
        elif isinstance(term, Circle):
            terms += [_Term(row=binding.shared_row((row, wave), _wave(row, wave))) for wave in (np.cos, np.sin)]
        elif isinstance(term, Dummies):
            known = row
            if len(term.classes) < binding.class_counts[row]:
                known = binding.shared_row((row, *term.classes), _known_classes(row, term))
            terms += [
                _Term(row=known, code=code, centre=share) for code, share in zip(term.classes, term.shares, strict=True)
            ]
        else:
            return None
    return terms


def _straight_line(row: int, term: Number, clipped: bool) -> _Term:
    low, high = term.knots[[0, -1]]
    scale = (term.values[-1] - term.values[0]) / (high - low or 1)
    centre = low - term.values[0] / (scale or 1)
    if not clipped:
        low, high = -UNBOUNDED, UNBOUNDED
    return _Term(row=row, low=low, high=high, centre=centre, scale=scale)


def _wave(row: int, wave: np.ufunc) -> Filler:
    """Northness or eastness, which is 0 on flat ground."""
    return lambda chunk: wave(chunk[row] * F(np.pi / 180)) * (chunk[row] >= 0)


def _known_classes(row: int, term: Dummies) -> Filler:
    """A class that has no dummy is coded as a blank is."""
    return lambda chunk: np.where(np.isin(chunk[row], term.classes), chunk[row], np.nan)


def _scaling(terms: list[_Term]) -> Scaling:
    return Scaling(
        rows=np.array([term.row for term in terms], np.int64),
        low=np.array([term.low for term in terms], F),
        high=np.array([term.high for term in terms], F),
        centre=np.array([term.centre for term in terms], F),
        scale=np.array([term.scale for term in terms], F),
        code=np.array([term.code for term in terms], F),
    )


def _padded(weights: np.ndarray) -> np.ndarray:
    return np.pad(weights, ((0, 0), (0, -weights.shape[1] % DEPTH))).astype(F)
