"""Which layer or constant gives each of a predictor's inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..fieldbook.book import open_fieldbook
from ..fieldbook.classes import aspect_code
from ..fieldbook.vocabulary import header, roles
from ..modelling.inputs import Input
from ..rasters.predictors import Block, Predictors, lacking
from ..tables.table import matching, no_column
from ..tables.units import convert
from ..tables.words import key
from ..text import DataError, say
from .predictor import Predictor

DEM_UNITS = {"elevation": "m", "slope": "deg", "aspect": "deg"}
Filler = Callable[[np.ndarray], np.ndarray | float]  # from the chunk so far to one more row of it
Recoder = Callable[[np.ndarray], np.ndarray]  # from a raster's codes to places among an input's classes, or NaN


@dataclass(frozen=True, kw_only=True)
class UnseenClasses:
    """Masks of a block's pixels."""

    some: np.ndarray  # A class layer holds a class that no plot has.
    every: np.ndarray | None  # So does every input, which leaves nothing to predict from. None if that cannot be.


class Binding:
    """The rows of a chunk of pixels: the rasters' layers, then any that the predictor needs made from them.

    `fixed` has the user's values, as a table's cell would, for inputs that are the same everywhere.
    """

    def __init__(self, predictor: Predictor, layers: Predictors, fixed: Mapping[str, Any]) -> None:
        self.layers = layers
        self.fillers: list[Filler] = []
        self._named_rows: dict[object, int] = {}
        self._class_layers: dict[int, Recoder] = {}  # by place among the plain rasters' layers
        self._constant_rows: list[int] = []
        _check_names(predictor, layers.names, list(fixed))
        self.rows = [self._input_row(each, predictor.constants, fixed) for each in predictor.inputs]
        self.class_counts = {row: len(each.classes) for row, each in zip(self.rows, predictor.inputs, strict=True)}

    @property
    def varies(self) -> np.ndarray:
        """For each input, whether it comes from a layer."""
        return ~np.isin(self.rows, self._constant_rows)

    def shared_row(self, name: object, filler: Filler) -> int:
        """A further row of the chunk, which is made once however many ask for it by this name."""
        if name not in self._named_rows:
            self._named_rows[name] = self._new_row(filler)
        return self._named_rows[name]

    def fill(self, chunk: np.ndarray) -> None:
        """Work out the rows that follow the layers."""
        for row, filler in enumerate(self.fillers, len(self.layers.names)):
            chunk[row] = filler(chunk)

    def recode_classes(self, block: Block) -> UnseenClasses | None:
        """Turn a block's codes into the predictor's classes, before a chunk's float32 can round them."""
        if not (self._class_layers and block.layers):
            return None
        for layer, recode in self._class_layers.items():
            block.layers[layer] = recode(block.layers[layer])
        unseen = [np.isnan(block.layers[layer]) for layer in self._class_layers]
        every = np.logical_and.reduce(unseen) if len(unseen) == len(self.rows) else None
        return UnseenClasses(some=np.logical_or.reduce(unseen), every=every)

    def _new_row(self, filler: Filler) -> int:
        self.fillers.append(filler)
        return len(self.layers.names) + len(self.fillers) - 1

    def _input_row(self, each: Input, constants: Mapping[str, float], fixed: Mapping[str, Any]) -> int:
        name = match_name(each.name, list(fixed))
        if each.name in constants:
            own = constants[each.name]
            if name is not None and _read_value(each, str(fixed[name])) != own:
                raise DataError(say("{@set}: this model is mapped only at {name} = {value:g}.", name=name, value=own))
            return self._constant_row(own)
        if name is not None:
            return self._constant_row(_read_value(each, str(fixed[name])))
        name = match_name(each.name, self.layers.names)
        assert name is not None
        return self._layer_row(each, name)

    def _constant_row(self, value: float) -> int:
        self._constant_rows.append(self._new_row(lambda chunk: value))
        return self._constant_rows[-1]

    def _layer_row(self, each: Input, name: str) -> int:
        layer = self.layers.names.index(name)
        unit = (DEM_UNITS.get(name) if self.layers.dem else None) or header(name).unit
        if each.kind == "class":
            recode = _recoder(each, from_degrees=each.role == "aspect" and unit == "deg")
            if layer < self.layers.derived_count:
                return self._new_row(lambda chunk: recode(chunk[layer]))
            self._class_layers[layer - self.layers.derived_count] = recode
        elif each.kind == "number" and unit and each.unit and unit != each.unit:
            return self._new_row(lambda chunk: convert(chunk[layer], unit, each.unit, each.name))
        return layer


def _check_names(predictor: Predictor, layers: list[str], fixed: list[str]) -> None:
    """Each fixed value must be an input's, and each input must have a source."""
    inputs = [each.name for each in predictor.inputs]
    for name in fixed:
        if match_name(name, inputs) is None:
            raise no_column(name, "set", inputs)
    needed = [name for name in inputs if name not in predictor.constants]
    if missing := [name for name in needed if match_name(name, [*fixed, *layers]) is None]:
        raise lacking(missing, layers)


def match_name(name: str, others: Sequence[str]) -> str | None:
    """The first that is the same name; else the same but for its unit; else one for the same quantity."""
    forms: list[Callable[[str], str | None]] = [key, lambda text: header(text).stem]
    if header(name).role in roles("mapped"):
        forms.append(lambda text: header(text).role)
    return next(iter(matching(name, others, forms)), None)


def _read_value(each: Input, text: str) -> float:
    book = open_fieldbook(pd.DataFrame({each.name: [text]}))
    book.units[each.name] = each.unit
    value = each.values(book, each.name)[0]
    if np.isnan(value):
        raise DataError(say("{@set}: the model does not know {name} = {value!r}.", name=each.name, value=text))
    return value


def _recoder(each: Input, from_degrees: bool) -> Recoder:
    codes = pd.to_numeric(pd.Series(each.classes), errors="coerce").fillna(np.inf).to_numpy(float)
    order = np.argsort(codes)

    def recode(values: np.ndarray) -> np.ndarray:
        if from_degrees:
            values = aspect_code(values)
        known = codes.astype(values.dtype)
        place = order[np.searchsorted(known[order], values).clip(max=len(order) - 1)]
        return np.where(known[place] == values, place, np.nan)

    return recode
