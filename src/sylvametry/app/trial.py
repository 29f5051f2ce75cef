"""Try one: a model's prediction for one tree or plot that is typed in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..fieldbook.book import open_fieldbook
from ..fieldbook.vocabulary import header
from ..jobs.common.model import Model
from ..jobs.common.settings import Predict
from ..modelling.inputs import Input
from ..report.names import CLASS_WORDS, SPOKEN_DIGITS, class_name, decimals, named, titled, unit_words
from ..tables.units import convert
from ..text import DataError, Text, in_words, say

ASPECT_CODES = {str(code): word for code, word in enumerate(CLASS_WORDS["aspect"], 1)}


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: str
    label: str
    value: str
    choices: Mapping[str, str]  # empty for a number
    is_number: bool
    is_optional: bool


@dataclass(frozen=True, kw_only=True)
class Card:
    name: str
    value: str
    unit: str
    interval: Text | str


def entries(model: Model, typed: Mapping[str, str]) -> list[Entry]:
    """What was not typed yet has its usual value."""
    return [
        Entry(
            name=each.name,
            label=titled(each.name, _unit(each)),
            value=typed.get(each.name, _usual(each)),
            choices=_choices(each),
            is_number=bool(each.unit) and not _choices(each),
            is_optional=not _usual(each),
        )
        for each in model.trial_inputs()
    ]


def _is_coded_aspect(each: Input) -> bool:
    return each.kind == "aspect" and each.unit == "code"


def _unit(each: Input) -> str | None:
    """The one in which training's table had it. Compass words, and classes of degrees, are chosen as codes."""
    if _is_coded_aspect(each) or (each.classes and each.role == "aspect" and each.unit):
        return "code"
    return each.unstated or each.unit


def _choices(each: Input) -> dict[str, str]:
    classes = ASPECT_CODES if _is_coded_aspect(each) else {name: class_name(each.name, name) for name in each.spellings}
    return {"": say("not given"), **classes} if classes else {}


def _usual(each: Input) -> str:
    if np.isnan(each.usual) or _is_coded_aspect(each):
        return ""
    if each.classes:
        return each.spellings[int(each.usual)]
    return f"{float(f'{convert(np.array(each.usual), each.unit, each.unstated):.4g}'):g}"


def predict_one(model: Model, given: list[Entry]) -> tuple[list[Card], list[Text]]:
    """A card for each prediction that has an interval, and the row's notes."""
    for each in given:
        if each.is_number and each.value.strip() and not re.fullmatch(r"\s*-?[\d.,]*\d\.?\s*", each.value):
            raise DataError(say("{setting} must be a number, not {value!r}.", setting=each.label, value=each.value))
    book = open_fieldbook(pd.DataFrame({each.name: [each.value] for each in given}))
    book.units |= {each.name: _unit(each) for each in model.trial_inputs()}
    added = model.apply(book, Predict()).added
    cards = []
    for name in [column.removesuffix("_lower") for column in added if column.endswith("_lower")]:
        value = added[name if name in added else f"{name}_predicted"][0]
        places = decimals(value, SPOKEN_DIGITS)
        low, high = (f"{added[f'{name}_{end}'][0]:,.{places}f}" for end in ("lower", "upper"))
        is_known = np.isfinite(value)
        card = Card(
            name=named(name),
            value=f"{value:,.{places}f}" if is_known else "–",
            unit=unit_words(model.unit_of(name) or header(name).unit) if is_known else "",
            interval=say("90% interval: {low} to {high}", low=low, high=high) if is_known else "",
        )
        cards.append(card)
    notes = list(book.account.notes)
    blank = [each.label for each in given if not (each.value.strip() or each.is_optional)]
    if blank and any(not card.interval for card in cards):
        notes = [say("Give a value for {names}.", names=in_words(blank))]
    return cards, notes
