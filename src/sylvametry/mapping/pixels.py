"""A model bound to a set of rasters: from a chunk of predictors to values, and whether to trust them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..fieldbook.book import open_fieldbook
from ..fieldbook.classes import aspect_code
from ..fieldbook.vocabulary import header, roles
from ..jobs.common.table_model import TableModel
from ..jobs.site.curves import curves_of
from ..jobs.site.model import SiteModel
from ..learners.coding import Circle, Coded, Coding, Dummies, Number
from ..learners.forms import Network
from ..modelling.domain import MARGIN
from ..modelling.inputs import Input
from ..rasters import derived
from ..rasters.predictors import Block, Predictors, lacking
from ..rasters.scenes import KINDS
from ..tables.units import convert
from ..tables.words import key, split_names
from ..text import DataError, Setting, listed, say
from . import _kernels

F = np.float32
Filler = Callable[[np.ndarray], np.ndarray]  # from the chunk so far to one more row of it


@dataclass
class PixelModel:
    """A chunk holds the rasters' predictors, then any rows that the model needs made from them."""

    model: TableModel
    layers: list[str]
    derived_count: int  # of the layers, before those of plain rasters
    class_layers: dict[int, Filler] = field(default_factory=dict)  # from a raster's codes to the model's classes
    fillers: list[Filler] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)  # of each input
    made: dict[tuple[int, float | str], int] = field(default_factory=dict)

    def bind(self, constants: str | None, units: dict[str, str]) -> "PixelModel":
        fixed = dict(pair.partition("=")[::2] for pair in split_names(constants))
        if isinstance(self.model, SiteModel):
            fixed[self.model.inputs[0].name] = f"{self.model.inputs[0].usual}"
        if stray := [name for name in fixed if _match(name, [each.name for each in self.model.inputs]) is None]:
            raise DataError(
                say(
                    "{setting}: there is no column {name!r}; found {found}.",
                    setting=Setting("set"),
                    name=stray[0],
                    found=listed(self.model.columns(), 40),
                )
            )
        places = [(_match(each.name, list(fixed)), _match(each.name, self.layers)) for each in self.model.inputs]
        if missing := [
            each.name for each, found in zip(self.model.inputs, places, strict=True) if found == (None, None)
        ]:
            raise lacking(missing, self.layers)
        for each, (constant, layer) in zip(self.model.inputs, places, strict=True):
            self.rows.append(
                self._constant(each, list(fixed.values())[constant])
                if constant is not None
                else self._layer(each, layer or 0, units)
            )

        form, domain = self.model.outcomes[0].form, self.model.domain
        assert domain is not None
        rows, terms = self._linear(domain.coding, clipped=False) or ([], np.zeros((4, 0)))
        used = domain.weights > 0
        terms[3] *= domain.weights
        plots = domain.plots[:, used]
        near = np.column_stack([2 * plots, domain.reach**2 * (1 + 1e-5) + 1e-6 - (plots**2).sum(axis=1)])
        self.near = (
            np.array(rows)[used],
            terms[:, used].astype(F, "C"),
            _padded(np.resize(near, (-(-len(near) // _kernels.GROUP) * _kernels.GROUP, near.shape[1]))),
        )
        self.limits = np.tile(np.array([[-np.inf], [np.inf]], F), max(self.rows) + 1)
        for row, each in zip(self.rows, self.model.inputs, strict=True):
            if each.kind != "aspect":
                margin = MARGIN * (each.high - each.low) + 1e-6 * abs(each.high)
                self.limits[:, row] = each.low - margin, each.high + margin
        self.fast = None
        if (
            isinstance(form, Coded)
            and isinstance(form.form, Network)
            and not form.form.logistic_output
            and not isinstance(self.model, SiteModel)
        ):
            linear = self._linear(form.coding, clipped=True)
            self.fast = linear and (np.array(linear[0]), linear[1].astype(F), *_as_tanh(form.form))
        return self

    def _row(self, filler: Filler) -> int:
        self.fillers.append(filler)
        return len(self.layers) + len(self.fillers) - 1

    def _constant(self, each: Input, text: str) -> int:
        book = open_fieldbook(pd.DataFrame({each.name: [text]}))
        book.units[each.name] = each.unit
        value = each.values(book, each.name)[0]
        if np.isnan(value):
            raise DataError(say("{@set}: the model does not know {name} = {value!r}.", name=each.name, value=text))
        return self._row(lambda X: value)

    def _layer(self, each: Input, layer: int, units: dict[str, str]) -> int:
        unit = units.get(self.layers[layer]) or header(self.layers[layer]).unit
        if each.kind == "class":
            codes = pd.to_numeric(pd.Series(each.classes), errors="coerce").fillna(np.inf).to_numpy(float)
            order = np.argsort(codes)
            from_degrees = each.role == "aspect" and unit == "deg"

            def index(values: np.ndarray) -> np.ndarray:
                values = aspect_code(values) if from_degrees else values
                place = order[np.searchsorted(codes[order].astype(values.dtype), values).clip(max=len(order) - 1)]
                return np.where(codes[place].astype(values.dtype) == values, place, np.nan)

            if layer < self.derived_count:
                return self._row(lambda X: index(X[layer]))
            self.class_layers[layer - self.derived_count] = index
            return layer
        if each.kind == "number" and unit and each.unit and unit != each.unit:
            return self._row(lambda X: convert(X[layer], unit, each.unit, each.name))
        return layer

    def _linear(self, coding: Coding, clipped: bool) -> tuple[list[int], np.ndarray] | None:
        """A coding as rows of the chunk, each with its low, high, centre and scale; None if it is not linear."""
        rows, terms = [], []
        for row, term in zip(self.rows, coding.terms, strict=True):
            if isinstance(term, Number) and len(term.knots) <= 2:
                low, high = term.knots[[0, -1]]
                scale = (term.values[-1] - term.values[0]) / (high - low or 1)
                rows += [row] * term.width
                terms += [
                    [
                        *((low, high) if clipped else (-1e30, 1e30)),
                        low - term.values[0] / (scale or 1),
                        scale,
                    ],
                    [0, 0, 0, 0],
                ][: term.width]
            elif isinstance(term, Circle | Dummies):
                for i, name in enumerate(term.classes.tolist() if isinstance(term, Dummies) else ["north", "east"]):
                    if (row, name) not in self.made:
                        self.made[row, name] = self._row(
                            _wave(row, i) if isinstance(term, Circle) else _dummy(row, term, i)
                        )
                    rows.append(self.made[row, name])
                    terms.append([-1, 1, 0, 1])
            else:
                return None
        return rows, np.array(terms, float).T.copy()

    def read_classes(self, block: Block) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Turn a block's codes into the model's classes, before a chunk's float32 can round them.

        Returns the pixels with an unseen class, and those that are left with no input, as `predict` finds them.
        """
        if not (self.class_layers and block.layers):
            return None, None
        for layer, index in self.class_layers.items():
            block.layers[layer] = index(block.layers[layer])
        unseen = [np.isnan(block.layers[layer]) for layer in self.class_layers]
        return np.logical_or.reduce(unseen), np.logical_and.reduce(unseen) if len(unseen) == len(self.rows) else None

    def inputs(self, X: np.ndarray) -> np.ndarray:
        for i, filler in enumerate(self.fillers, len(self.layers)):
            X[i] = filler(X)
        return X

    def __call__(self, X: np.ndarray, wanted: np.ndarray, out: np.ndarray, trusted: np.ndarray) -> None:
        """Write the wanted pixels' values, in the model's unit, to `out`, and 1 or 0 to `trusted`."""
        X, outcome = self.inputs(X), self.model.outcomes[0]
        trusted[:] = wanted
        _kernels.applicable(X, self.limits, *self.near, trusted)
        if self.fast:
            _kernels.network(X, *self.fast, out)
        else:
            table = X[self.rows][:, wanted].T.astype(float)
            if isinstance(self.model, SiteModel):
                out[wanted] = curves_of(outcome.form, table)(np.full(len(table), self.model.common_age))
            else:
                out[wanted] = outcome.form.predict(table)
        np.clip(out, outcome.floor, outcome.ceiling, out=out)

    def check_scaling(self, predictors: Predictors, sample: np.ndarray) -> None:
        """Refuse imagery whose numbers cannot mean what the model's did."""
        assert self.model.domain is not None
        then, now = self.model.domain.imagery, predictors.kind
        if then and now and then != now and not ("stack" in (then, now) and "unscaled" not in (then, now)):
            raise DataError(
                say(
                    "The model was fitted to {then}, but this imagery holds {now}.",
                    then=KINDS[then],
                    now=KINDS[now],
                )
            )
        if not len(sample):
            return
        bands, others = [], []
        for row, each in zip(self.rows, self.model.inputs, strict=True):
            if row >= len(self.layers) or each.kind != "number" or each.role in derived.TERRAIN:
                continue
            low, middle, high = np.quantile(sample[:, row], [0.05, 0.5, 0.95])
            if low <= each.high and high >= each.low:
                continue
            # Six bands that shift together betray an offset. One layer alone must be off several times over.
            if predictors.scenes and row < 6:
                bands.append((each, middle))
            elif row >= self.derived_count and middle and not 0.25 < abs(each.usual / middle) < 4:
                others.append((each, middle))
        for each, middle in (bands if len(bands) > 1 else []) + others:
            message = (
                "This imagery is scaled unlike the model's: {name} was about {then:.4g} on the plots, and is about "
                "{now:.4g} here."
            )
            raise DataError(say(message, name=each.name, then=each.usual, now=middle))


def _match(name: str, names: list[str]) -> int | None:
    role = header(name).role
    tests: list[Callable[[str], str | None]] = [key, lambda text: header(text).stem]
    if role in roles("mapped"):
        tests.append(lambda text: header(text).role)
    return next((i for test in tests for i, other in enumerate(names) if test(other) == test(name)), None)


def _wave(row: int, which: int) -> Filler:
    return lambda X: (np.cos, np.sin)[which](X[row] * F(np.pi / 180)) * (X[row] >= 0)


def _dummy(row: int, term: Dummies, i: int) -> Filler:
    return lambda X: np.where(np.isin(X[row], term.classes), X[row] == term.classes[i], term.shares[i])


def _padded(weights: np.ndarray) -> np.ndarray:
    return np.pad(weights, ((0, 0), (0, -weights.shape[1] % _kernels.DEPTH))).astype(F)


def _as_tanh(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's weights and output weights: tanh units, some idle ones, then the linear path."""
    gain, v = (0.5 if network.logistic else 1.0), network.scale * network.output_weights
    units = gain * np.column_stack([network.weights.T, network.biases])
    linear = np.append(
        network.scale * network.skip,
        network.shift + network.scale * network.output_bias + (1 - gain) * v.sum(),
    )
    idle = np.zeros((-(len(units) + 1) % _kernels.GROUP, len(linear)))
    return _padded(np.vstack([units, idle, linear])), np.append(gain * v, np.zeros(len(idle) + 1)).astype(F)
