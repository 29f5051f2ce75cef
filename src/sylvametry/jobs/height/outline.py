"""What a tree list gives the height job: the model before any curve is fitted, and the trees that may shape one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ...fieldbook.book import open_fieldbook
from ...fieldbook.stand_columns import spread_over_plots
from ...fieldbook.trees import TreeList
from ...fieldbook.vocabulary import roles
from ...learners.coding import commonest
from ...modelling.inputs import Input
from ...tables import limits
from ...tables.table import Source
from ...tables.units import convert
from ...text import DataError, Setting, listed, say
from . import own_heights
from .composition import MOST_SPECIES
from .model import HeightModel, stand_values
from .selection import Selection
from .settings import HeightSettings
from .slips import Screen
from .trees import GIVEN, Trees

FEWEST_HEIGHTS = 5
MOST_STAND_CLASSES = 100
# A customary column is taken if this share of the measured trees have it. Dominant height is worth more blanks.
LEAST_KNOWN = 0.8
LEAST_KNOWN_TOP = 0.25
# A handful of trees says little about a plot of the kind that holds a hundred. For diameter statistics of its own, a
# plot needs this share of the usual count, within these bounds.
USUAL_COUNT_SHARE = 0.25
FEWEST_TREES_BOUNDS = (3, 10)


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
        return known[np.lexsort([part[known] for part in (trees.height, trees.dbh, trees.species, trees.visit)])]

    @cached_property
    def measured(self) -> Trees:
        return self.trees.take(self.known)

    @cached_property
    def unmeasured(self) -> np.ndarray:
        """The places of the live trees that are to be filled."""
        return np.flatnonzero(self.tally.live[self.rows] & np.isnan(self.tally.height[self.rows]))

    @cached_property
    def groups(self) -> np.ndarray:
        """Each measured tree's cluster, or else its plot: what shares errors."""
        return self.tally.held_out.codes_or_one[self.rows[self.known]]

    @cached_property
    def selection(self) -> Selection:
        return Selection.of(self.trees, self.known, self.unmeasured)


def outline(tally: TreeList, settings: HeightSettings) -> Understood:
    _require_heights(tally.sound)
    model = _bare_model(tally, settings)
    species = model.species_groups(tally)
    screen = Screen.fit(tally, species, len(model.group_names))
    tally = screen.cleared(tally, species)
    is_measured = np.isfinite(tally.sound)
    counts = np.bincount(species[is_measured & (species >= 0)], minlength=1)
    model = replace(
        model,
        screen=screen,
        diameters=model.diameters.trained_on(tally.dbh[is_measured]),
        common_species=commonest(counts, MOST_SPECIES),
        mixes_per_hectare=tally.per_ha is not None,
    )
    trees, rows = model.trees(tally)
    _require_heights(trees.height)
    return _with_columns_of_heights(Understood(tally=tally, model=model, trees=trees, rows=rows, of_heights=[]))


def _with_columns_of_heights(read: Understood) -> Understood:
    """Mark the stand columns that were made from the measured heights; or drop them, if a plot has only one."""
    model = read.model
    measured = read.trees.take(np.flatnonzero(np.isfinite(read.trees.height)))
    columns = own_heights.made_from_heights(measured, model.given, model.layout.height_unit)
    if not columns:
        return read
    names = [model.given[column - GIVEN].name for column in columns]
    account = read.tally.book.account
    if np.median(measured.height_counts()) >= own_heights.FEWEST_HEIGHTS:
        message = (
            "{names} seems to be made from the measured heights. The default curve takes it only on plots with no "
            "heights, and the scores allow for each tree's own part in it."
        )
        account.remark(say(message, names=listed(names)))
        return replace(read, of_heights=columns)
    account.remark(say("{names} seems to be made from the measured heights, so it is not used.", names=listed(names)))
    account.choices = [each for each in account.choices if each.shown not in names]
    trees = replace(read.trees, stands=np.delete(read.trees.stands, columns, axis=1))
    return replace(read, model=_without_inputs(model, columns), trees=trees)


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


def _bare_model(tally: TreeList, settings: HeightSettings) -> HeightModel:
    layout = tally.columns
    training = np.isfinite(tally.sound)
    species = Input.describe(tally.book, layout.species, True, training, limits.SPECIES) if layout.species else None
    if species and not species.classes:
        species = None
    group_of, group_names = _species_groups(species, settings.species_groups)
    given, top = _stand_inputs(tally, settings, training)
    return HeightModel(
        job="height",
        method=settings.method,
        seed=settings.seed,
        layout=layout,
        species=species,
        group_of=group_of,
        group_names=group_names,
        given=given,
        top=top,
        diameters=Input(layout.dbh, "number", "cm").trained_on(tally.dbh[training]),
        fewest_trees=_fewest_trees(tally),
        curves=[],
        bounds=np.zeros((2, 2)),
        known=None,
    )


def _fewest_trees(tally: TreeList) -> int:
    visits = tally.visits
    counted = (visits.codes >= 0) & (tally.dbh > 0)
    weights = None if tally.count is None else np.nan_to_num(tally.count[counted])
    counts = np.bincount(visits.codes[counted], weights, minlength=1) if visits.key else np.ones(1)
    return int(np.clip(USUAL_COUNT_SHARE * np.median(counts), *FEWEST_TREES_BOUNDS))


def _species_groups(species: Input | None, source: Source | None) -> tuple[np.ndarray, list[str]]:
    """Each species' group, and the groups' names. A species that is in none is a group of its own."""
    if species is None:
        return np.zeros(0, int), [""]
    groups = {} if source is None else _listed_groups(source, species.name)
    names = [groups.get(label) or name for label, name in zip(species.classes, species.spellings, strict=True)]
    codes, distinct = pd.factorize(np.array(names, object))
    return codes, list(distinct)


def _listed_groups(source: Source, species_column: str) -> dict[str, str | None]:
    listing = open_fieldbook(source, wanted=["species", "group"])
    species = listing.find(None, "species_groups", "species") or listing.column(species_column, "species_groups")
    group = listing.find(None, "species_groups", "species_group") or listing.column("group", "species_groups")
    spelled = [*listing[group].spellings(), None]
    codes = listing[group].labels.codes
    pairs = {(label, spelled[code]) for label, code in zip(listing[species].labels, codes, strict=True)}
    groups = dict(pairs)
    if twice := sorted({label for label, name in pairs if groups[label] != name}):
        message = "{setting}: {names} is listed more than once."
        raise DataError(say(message, setting=Setting("species_groups"), names=listed(twice)))
    return groups


def _stand_inputs(tally: TreeList, settings: HeightSettings, training: np.ndarray) -> tuple[list[Input], int | None]:
    """The stand columns, and where dominant height will be among the columns of `Trees.stands`."""
    book = tally.book
    top = book.find(settings.dominant_height, "dominant_height", "dominant_height")
    classes = book.named(settings.categorical, "categorical")
    asked = [*book.named(settings.inputs, "inputs"), *classes]
    if top and settings.dominant_height:
        asked.append(top)
    for name in asked:
        if name in (tally.columns.height, tally.columns.dbh) or not _is_of_plots(tally, name):
            raise DataError(say("{@inputs}: {name!r} varies within plots, so it is not a stand column.", name=name))
    given = []
    for name in dict.fromkeys([*_customary(tally, settings, top), *asked]):
        if name not in asked and not _is_usable(tally, name):
            continue
        each = Input.describe(book, name, name in classes or book.role(name) == "aspect", training)
        limits.within(len(each.classes), MOST_STAND_CLASSES, say("classes in {name!r}", name=name))
        values = stand_values(each, book, name)[training]
        least_known = LEAST_KNOWN_TOP if name == top else LEAST_KNOWN
        if name not in asked and np.isfinite(values).sum() < least_known * len(values):
            continue
        if name == top:  # In metres, as the paper's equations take it.
            unit = book.units[name] or tally.columns.height_unit
            each = replace(each, unit="m", unstated=unit)
            values = convert(values, unit, "m", name)
        given.append(each.trained_on(values))
    return given, next((GIVEN + i for i, each in enumerate(given) if each.name == top), None)


def _customary(tally: TreeList, settings: HeightSettings, top: str | None) -> list[str]:
    """The columns that are taken without being asked for."""
    book = tally.book
    names = [top] if top and not book.is_none(settings.inputs) else []
    if settings.inputs is None and tally.visits.key:
        names += [name for role in roles("height_inputs") for name in book.with_role(role)[:1]]
    return names


def _is_usable(tally: TreeList, name: str) -> bool:
    column = tally.book[name]
    return column.numeric and not column.ambiguous and name not in tally.factor_columns and _is_of_plots(tally, name)


def _is_of_plots(tally: TreeList, name: str) -> bool:
    return not tally.visits.key or spread_over_plots(tally.book, name, tally.visits)
