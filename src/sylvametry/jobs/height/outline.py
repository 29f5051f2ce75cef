"""What a tree list gives the height job: the model before any curve is fitted, and the trees that may shape one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...fieldbook.book import open_fieldbook
from ...fieldbook.stand_columns import spread_over_plots
from ...fieldbook.trees import TreeList
from ...fieldbook.vocabulary import roles
from ...modelling.inputs import Input
from ...tables import limits
from ...tables.table import Source
from ...tables.units import convert
from ...text import DataError, Setting, listed, say
from . import own_heights
from .model import HeightModel, stand_values
from .settings import HeightSettings
from .slips import Screen
from .trees import GIVEN, Trees

FEWEST_HEIGHTS = 5
MOST_STAND_CLASSES = 100


@dataclass(frozen=True, kw_only=True)
class Understood:
    tally: TreeList  # without its wild heights
    model: HeightModel  # with no curve yet
    trees: Trees
    rows: np.ndarray  # of those trees
    of_heights: list[int]  # the columns of `trees.stands` that were made from the measured heights

    @cached_property
    def known(self) -> np.ndarray:
        """The measured trees' places: in one order however the table was sorted, so the seed alone decides chance."""
        trees = self.trees
        known = np.flatnonzero(np.isfinite(trees.height))
        return known[np.lexsort([part[known] for part in (trees.height, trees.dbh, trees.species, trees.unit)])]

    @cached_property
    def measured(self) -> Trees:
        return self.trees.take(self.known)

    @cached_property
    def unmeasured(self) -> np.ndarray:
        """The places of the live trees that are to be filled."""
        return np.flatnonzero(self.tally.live[self.rows] & np.isnan(self.tally.height[self.rows]))


def outline(tally: TreeList, settings: HeightSettings, method: str) -> Understood:
    _require_heights(tally.sound)
    model = _bare_model(tally, settings, method)
    species = model.species_groups(tally)
    model.screen = Screen.fit(tally, species, len(model.group_names))
    tally = model.screen.cleared(tally, species)
    model.diameters = model.diameters.trained_on(tally.dbh[np.isfinite(tally.sound)])
    trees, rows = model.trees(tally)
    _require_heights(trees.height)

    measured = trees.take(np.flatnonzero(np.isfinite(trees.height)))
    of_heights = own_heights.made_from_heights(measured, model.given, tally.columns.height_unit)
    names = [model.given[column - GIVEN].name for column in of_heights]
    account = tally.book.account
    if names and np.median(np.bincount(measured.unit)) < own_heights.FEWEST_HEIGHTS:
        account.remark(
            say("{names} seems to be made from the measured heights, so it is not used.", names=listed(names))
        )
        account.choices = [each for each in account.choices if each.shown not in names]
        model = _without_inputs(model, of_heights)
        trees = replace(trees, stands=np.delete(trees.stands, of_heights, axis=1))
        of_heights = []
    elif names:
        message = (
            "{names} seems to be made from the measured heights. The default curve takes it only on plots with no "
            "heights, and the scores allow for each tree's own part in it."
        )
        account.remark(say(message, names=listed(names)))
    return Understood(tally=tally, model=model, trees=trees, rows=rows, of_heights=of_heights)


def _require_heights(heights: np.ndarray) -> None:
    if (count := np.isfinite(heights).sum()) < FEWEST_HEIGHTS:
        message = (
            "Only {count} sound trees have a diameter, a height and, where plots are named, a plot; a curve needs "
            "{least}."
        )
        raise DataError(say(message, count=count, least=FEWEST_HEIGHTS))


def _without_inputs(model: HeightModel, columns: list[int]) -> HeightModel:
    kept = [GIVEN + i for i in range(len(model.given)) if GIVEN + i not in columns]
    top = GIVEN + kept.index(model.top) if model.top in kept else None
    return replace(model, given=[model.given[column - GIVEN] for column in kept], top=top)


def _bare_model(tally: TreeList, settings: HeightSettings, method: str) -> HeightModel:
    book, layout, visits = tally.book, tally.columns, tally.visits
    training = np.isfinite(tally.sound)
    species = Input.describe(book, layout.species, True, training, limits.SPECIES) if layout.species else None
    species = species if species and species.classes else None
    group_of, names = _species_groups(species, settings.species_groups)
    given, top = _stand_inputs(tally, settings, training)
    counted = (visits.codes >= 0) & (tally.dbh > 0)
    weights = None if tally.count is None else np.nan_to_num(tally.count[counted])
    counts = np.bincount(visits.codes[counted], weights, minlength=1) if visits.key else np.ones(1)
    return HeightModel(
        job="height",
        method=method,
        seed=settings.seed,
        layout=layout,
        species=species,
        group_of=group_of,
        group_names=names,
        given=given,
        top=top,
        diameters=Input(layout.dbh, "number", "cm").trained_on(tally.dbh[training]),
        # A handful of trees says little about a plot of the kind that holds a hundred.
        fewest_trees=int(np.clip(np.median(counts) // 4, 3, 10)),
        curves=[],
        bounds=np.zeros((2, 2)),
        known=None,
    )


def _species_groups(species: Input | None, source: Source | None) -> tuple[np.ndarray, list[str]]:
    if species is None:
        return np.zeros(0, int), [""]
    names = species.spellings
    if source is not None:
        listing = open_fieldbook(source, wanted=["species", "group"])
        first = listing.find(None, "species_groups", "species") or listing.column(species.name, "species_groups")
        second = listing.find(None, "species_groups", "species_group") or listing.column("group", "species_groups")
        spelled = [*listing[second].spellings(), None]
        pairs = {
            (name, spelled[code])
            for name, code in zip(listing[first].labels, listing[second].labels.codes, strict=True)
        }
        if len(lookup := dict(pairs)) < len(pairs):
            twice = sorted({name for name, group in pairs if lookup[name] != group})
            raise DataError(
                say(
                    "{setting}: {names} is listed more than once.",
                    setting=Setting("species_groups"),
                    names=listed(twice),
                )
            )
        names = [lookup.get(label) or name for label, name in zip(species.classes, names, strict=True)]
    codes, distinct = pd.factorize(np.array(names, object))
    return codes, list(distinct)


def _stand_inputs(tally: TreeList, settings: HeightSettings, training: np.ndarray) -> tuple[list[Input], int | None]:
    book, layout, visits = tally.book, tally.columns, tally.visits

    def of_plots(name: str) -> bool:
        return not visits.key or spread_over_plots(book, name, visits)

    top = book.find(settings.dominant_height, "dominant_height", "dominant_height")
    classes = book.named(settings.categorical, "categorical")
    asked = [*book.named(settings.inputs, "inputs"), *classes]
    asked += [top] if top and settings.dominant_height else []
    for name in asked:
        if name in (layout.height, layout.dbh) or not of_plots(name):
            raise DataError(say("{@inputs}: {name!r} varies within plots, so it is not a stand column.", name=name))
    wanted = roles("height_inputs") if settings.inputs is None and visits.key else []
    customary = [name for role in wanted for name in book.with_role(role)[:1]]
    customary = [top, *customary] if top and not book.is_none(settings.inputs) else customary
    given = []
    for name in dict.fromkeys([*customary, *asked]):
        is_usable = book[name].numeric and not book[name].ambiguous and name not in tally.factor_columns
        if name not in asked and not (is_usable and of_plots(name)):
            continue
        each = Input.describe(book, name, name in classes or book.role(name) == "aspect", training)
        limits.within(len(each.classes), MOST_STAND_CLASSES, say("classes in {name!r}", name=name))
        values = stand_values(each, book, name)[training]
        if name in asked or np.isfinite(values).sum() >= (0.25 if name == top else 0.8) * max(len(values), 1):
            given.append(each.trained_on(values))
            if name == top:  # In metres, as the paper's equations take it.
                unit = book.units[name] or layout.height_unit
                given[-1] = replace(each, unit="m", unstated=unit).trained_on(convert(values, unit, "m", name))
    return given, next((GIVEN + i for i, each in enumerate(given) if each.name == top), None)
