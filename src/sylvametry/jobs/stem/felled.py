"""A table with one row to each felled tree: its sizes, its other inputs, and the targets that can be trusted."""

from dataclasses import dataclass, replace

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.dimensions import BREAST_HEIGHT
from ...fieldbook.keys import Key, median_by
from ...fieldbook.living import stem_states
from ...fieldbook.measurements import find_sizes
from ...fieldbook.samples import Samples, read_samples
from ...fieldbook.sizes import Sizes
from ...fieldbook.status_words import State
from ...fieldbook.vocabulary import header
from ...modelling.inputs import Input, read_inputs
from ...tables import limits
from ...tables.units import convert
from ...text import DataError, Text, listed, say, sentences
from ...validation.folds import FEWEST_GROUPS
from ...validation.wild import NORMAL_MAD
from ..common.study import Study, make_study
from ..equations.equation import metric_unit, mistakable_units
from ..equations.forms import Layout
from ..equations.plausibility import ADDED_HEIGHT, BARE_UNITS, implausible
from ..equations.sizes import measured_sizes
from .settings import StemSettings

# A tree is wild if its target, over what its size gives, is this far from that of the trees of about its diameter.
WILD_DEVIATIONS = 6
WILD_FACTOR = 2.0
SAPLING_DBH = 5.0  # cm. The diameter of a thinner tree is taken near its top, and says less of its volume,
SAPLING_FACTOR = 5.0  # so it must be this far off.
# More trees than these with far too little are no slips. They are hollow or cull, and belong in the mean.
FEW_SLIPS = 3
SLIP_SHARE = 0.005
NEIGHBOURS = 15  # trees to a class of diameters, or more where that would make over so many classes:
MOST_CLASSES = 40


@dataclass(frozen=True, kw_only=True)
class Felled:
    study: Study
    layout: Layout
    is_by_species: bool
    quantities: list[str]  # each target's name in an inventory


def read_felled(book: Fieldbook, settings: StemSettings, summed: list[str]) -> Felled:
    """`summed` names the columns that were made from sections."""
    targets = _targets(book, settings, summed)
    sizes, others = _choose_inputs(book, settings, targets)
    dbh, height = measured_sizes(sizes)
    book.account.note(height <= BREAST_HEIGHT, say("excluded: not above breast height"))
    is_sized = np.isfinite(dbh) & (height > BREAST_HEIGHT if sizes.height_column else True)
    is_sized &= _is_sound(book, settings, sizes, [*targets, *others])
    values = {name: _read_target(book, name, sizes, np.where(is_sized, dbh, np.nan), height) for name in targets}
    cautions = [] if settings.keep_wild else _leave_out_wild(book, values, dbh, height, summed)
    training = np.logical_or.reduce([np.isfinite(y) for y in values.values()])

    classes = book.named(settings.categorical, "categorical")
    species = book.find(settings.species, "species", "species")
    described = [Input.describe(book, name, name in [*classes, species], training, limits.CLASSES) for name in others]
    described = [each for each in described if np.isfinite(each.low) or _refuse_blank(each, settings)]
    first = next((each for each in sorted(described, key=lambda each: each.name != species) if each.classes), None)
    described.sort(key=lambda each: each is not first)
    measured = [dbh, height] if sizes.height_column else [dbh]
    inputs = [each.trained_on(size[training]) for each, size in zip(_size_inputs(sizes), measured, strict=True)]
    X = np.column_stack([*measured, read_inputs(described, book)])
    for each, size in zip(inputs, measured, strict=True):
        book.account.note(each.outside(size), say("{name} is outside the training range", name=each.name))
    study = make_study(book, settings, _samples(book, settings, training), [*inputs, *described], X, values, cautions)
    return Felled(
        study=study,
        layout=Layout(has_height=bool(sizes.height_column), species=len(first.classes) if first else 0),
        is_by_species=first is not None and first.name == species,
        quantities=_quantities(book, targets),
    )


def _targets(book: Fieldbook, settings: StemSettings, summed: list[str]) -> list[str]:
    if settings.target is not None and (named := book.named(settings.target, "target")):
        return named
    customary = [name for role in BARE_UNITS for name in book.with_role(role)[:1] if name not in summed]
    found = [*summed, *(name for name in customary if not summed or book.role(name) != "volume")]
    if not found:
        message = (
            "No column of volumes or masses, and none of diameters along the stem; found {found}. Name the one with "
            "{@target}, or the other with {@section_diameter} and {@section_height}. Each diameter needs a row."
        )
        raise DataError(say(message, found=listed(book.columns, 40)))
    return found


def _choose_inputs(book: Fieldbook, settings: StemSettings, targets: list[str]) -> tuple[Sizes, list[str]]:
    """The sizes, and the names of the other inputs."""
    classes = book.named(settings.categorical, "categorical")
    species = book.find(settings.species, "species", "species")
    if settings.inputs is None:
        sizes = find_sizes(book, settings, needs_height=False)
        if sizes.height_column is None and settings.height is None:
            book.account.remark(say("No column has heights, so the equations are of diameter alone; see {@height}."))
        others = [name for name in (species, *classes) if name]
    else:
        named = book.named(settings.inputs, "inputs")
        height = settings.height or next((name for name in named if book.role(name) == "height"), "none")
        sizes = find_sizes(book, replace(settings, height=height), needs_height=False)
        if stray := [name for name in classes if name not in named]:
            raise DataError(say("{@categorical} names {names}, which {@inputs} does not.", names=listed(stray)))
        others = [*named, *([species] if species and settings.species else [])]
    own = [sizes.dbh_column, sizes.height_column]
    if leaks := [name for name in targets if name in [*own, *others]]:
        raise DataError(say("{names} cannot be both a target and an input.", names=listed(leaks)))
    limits.within(len(others), limits.INPUTS, say("inputs"))
    return sizes, [name for name in dict.fromkeys(others) if name not in own]


def _is_sound(book: Fieldbook, settings: StemSettings, sizes: Sizes, taken: list[str]) -> np.ndarray:
    """Neither dead nor broken. Here a tree that was cut is one of the sample."""
    states = stem_states(book, settings, [name for name in (sizes.dbh_column, sizes.height_column) if name], taken)
    book.account.note(states >= State.DEAD, say("excluded: dead; the prediction is for a sound tree"))
    book.account.note(states == State.BROKEN, say("excluded: broken top; the prediction is for a sound tree"))
    return (states < State.DEAD) & (states != State.BROKEN)


def _refuse_blank(each: Input, settings: StemSettings) -> bool:
    """A customary column that is empty is passed over."""
    if settings.inputs is None and settings.categorical is None:
        return False
    message = "Input {name!r} is blank in every row that has a target. Leave it out of {@inputs}."
    raise DataError(say(message, name=each.name))


def _size_inputs(sizes: Sizes) -> list[Input]:
    """A model that was fitted to girths takes diameters."""
    name = f"dbh_{sizes.dbh_unit}" if sizes.is_girth else sizes.dbh_column
    inputs = [Input(name, "number", "cm", unstated=sizes.dbh_unit)]
    if sizes.height_column:
        inputs.append(Input(sizes.height_column, "number", "m", unstated=sizes.height_unit))
    return inputs


def _read_target(book: Fieldbook, name: str, sizes: Sizes, dbh: np.ndarray, height: np.ndarray) -> np.ndarray:
    role = book.role(name) or ""
    if book.units[name] is None and role in BARE_UNITS:
        book.units[name] = BARE_UNITS[role][sizes.dbh_unit == "in"]
    unit = book.units[name]
    book.account.chose(say("target"), name, unit)
    if unit and not metric_unit(unit):
        message = "{name!r} is in {unit}, and a target here is one tree's volume or mass."
        raise DataError(say(message, name=name, unit=unit))
    values = book.noted_numbers(name)
    book.account.note(values < 0, say("excluded: {name} is negative", name=name))
    values = np.where((values >= 0) & np.isfinite(dbh), values, np.nan)

    def fault(unit: str) -> Text | None:
        return implausible(convert(values, unit, metric_unit(unit)), metric_unit(unit), role, dbh, height)

    if unit and (found := fault(unit)):
        others = mistakable_units(unit)
        advice = book.units_advice({name: next((each for each in others if not fault(each)), "UNIT")})
        message = "With {name!r} in {unit}, {fault}. Give the right units, as in {advice}."
        doubt = say(message, name=name, unit=unit, fault=found, advice=advice)
        if sizes.is_girth:
            hint = say("If {name!r} holds diameters, pass {@dbh:{name}} instead.", name=sizes.dbh_column)
            doubt = sentences(doubt, hint)
        raise DataError(doubt)
    return values


def _leave_out_wild(
    book: Fieldbook, targets: dict[str, np.ndarray], dbh: np.ndarray, height: np.ndarray, summed: list[str]
) -> list[Text]:
    """Blank the slips, and name them. Where thin trees have none of a quantity, those next to them may have little."""
    warnings = []
    size = np.log(dbh**2 * (np.nan_to_num(height) + ADDED_HEIGHT))
    for name, y in targets.items():
        rows = np.flatnonzero(y > 0)
        rows = rows[np.argsort(dbh[rows], kind="stable")]
        if len(rows) < NEIGHBOURS // 2:
            continue
        count = int(np.clip(len(rows) // NEIGHBOURS, 1, MOST_CLASSES))
        classes = np.arange(len(rows)) * count // len(rows)
        ratio = np.log(y[rows]) - size[rows]
        departure = ratio - median_by(classes, ratio, count)[classes]
        scatter = NORMAL_MAD * np.maximum(median_by(classes, np.abs(departure), count), np.median(np.abs(departure)))
        factor = np.where(dbh[rows] < SAPLING_DBH, SAPLING_FACTOR, WILD_FACTOR)
        is_far = np.abs(departure) > np.maximum(WILD_DEVIATIONS * scatter[classes], np.log(factor))
        is_whole = book.role(name) in BARE_UNITS and (y == 0).sum() <= 1
        wild = (y == 0) & is_whole
        wild[rows[is_far & (departure < 0) & (is_whole | (classes > count // 2))]] = True
        wild &= wild.sum() <= max(FEW_SLIPS, SLIP_SHARE * len(rows))
        wild[rows[is_far & (departure > 0)]] = True
        if wild.any():
            book.account.note(wild, say("excluded: {name} does not fit the tree's size", name=name))
            message = "Left out, as {name} does not fit the tree's size: row {rows}. Check them, or pass {@keep_wild}."
            warnings.append(say(message, name=name, rows=book.account.row_numbers(wild)))
            from_the_same_cells = [other for other in summed if other in targets] if name in summed else [name]
            for each in from_the_same_cells:
                targets[each][wild] = np.nan
    return warnings


def _samples(book: Fieldbook, settings: StemSettings, training: np.ndarray) -> Samples:
    """Trees of one stand are alike in form, so stands are held out where there are enough, and else plots."""
    stands = book.with_role("stand")[:1]
    if not settings.group and stands and Key.of(book, stands).groups_among(training) >= FEWEST_GROUPS:
        settings = replace(settings, group=stands)
    return read_samples(book, settings, ("plot", "tree"))


def _quantities(book: Fieldbook, targets: list[str]) -> list[str]:
    """The first whole volume is `volume`, and the first whole mass `biomass`. The others go by their headers."""
    names: list[str] = []
    for target in targets:
        role = book.role(target) or ""
        unit = book.units[target]
        is_usual = role in BARE_UNITS and role not in names and metric_unit(unit) != "bf"
        bare = target.removesuffix(f"_{unit}") if header(target).unit else target
        is_taken = bare in [*names, *BARE_UNITS]
        own = target if is_taken else bare
        names.append(role if is_usual else own)
    return names
