"""Which equation serves each tree. None is ever chosen silently: where two could, the run stops."""

from itertools import pairwise

import numpy as np

from ...fieldbook.keys import per_row
from ...text import DataError, listed, say
from .equation import ROUNDING, Equation, Reach, Stems

MOST_SPECIES_NAMED = 20


def assign(equations: list[Equation], stems: Stems) -> np.ndarray:
    """Each tree's place among the equations of one quantity; -1 where none serves it."""
    labels = stems.book[stems.species_column].labels if stems.species_column else None
    names = [*labels.categories, ""] if labels is not None else [""]
    species = labels.codes[stems.rows] if labels is not None else np.full(len(stems.rows), -1)
    _question_strangers(equations, names, stems)
    reach = max(each.reach for each in equations)
    for_others = tuple(place for place, each in enumerate(equations) if each.reach == reach > Reach.NOT)
    naming: dict[str, tuple[int, ...]] = {}
    for place, each in enumerate(equations):
        for name in each.species:
            naming[name] = (*naming.get(name, ()), place)
    choices = [naming.get(name, for_others) for name in names]
    distinct = {choice: number for number, choice in enumerate(dict.fromkeys(choices))}
    choice_of_tree = np.array([distinct[choice] for choice in choices])[species]
    served = np.array([choice[0] if choice else -1 for choice in distinct])[choice_of_tree]
    for choice, number in distinct.items():
        if len(choice) > 1 and (own := choice_of_tree == number).any():
            served[own] = _by_diameter(equations, choice, stems.dbh[own])
    return served


def _by_diameter(equations: list[Equation], places: tuple[int, ...], dbh: np.ndarray) -> np.ndarray:
    """Several equations may share a species by ranges of diameter. Each holds its lower limit."""
    ordered = sorted(places, key=lambda place: equations[place].least_dbh)
    for first, second in pairwise(equations[place] for place in ordered):
        if first.most_dbh > second.least_dbh * (1 + ROUNDING):
            message = "Two equations give the {quantity} of the same trees: {first} and {second}. Leave one out."
            raise DataError(say(message, quantity=first.quantity, first=first.origin, second=second.origin))
    starts = [equations[place].least_dbh * (1 - ROUNDING) for place in ordered[1:]]
    return np.array(ordered)[np.searchsorted(starts, dbh, side="right")]


def _question_strangers(equations: list[Equation], names: list[str], stems: Stems) -> None:
    """If no tree is of any species that is named, they are likely to be spelled otherwise."""
    named = {name: spelled for each in equations for name, spelled in each.species.items()}
    if named and named.keys().isdisjoint(names):
        message = (
            "The equations of {quantity} are for {named}, but the trees are {found}. Spell them alike; or, if they do "
            "differ, give one equation whose species is *."
        )
        found = species_names(stems, np.ones(len(stems.rows), bool))
        raise DataError(say(message, quantity=equations[0].quantity, named=listed(named.values(), 10), found=found))


def is_named(equation: Equation, stems: Stems) -> np.ndarray:
    """The trees whose own species it names."""
    if stems.species_column is None:
        return np.zeros(len(stems.rows), bool)
    labels = stems.book[stems.species_column].labels
    return per_row(labels.categories.isin(equation.species), labels.codes[stems.rows], False)


def species_names(stems: Stems, which: np.ndarray) -> str:
    """The commonest first."""
    if stems.species_column is None:
        return say("trees with no species")
    column = stems.book[stems.species_column]
    codes = column.labels.codes[stems.rows[which]]
    counts = np.bincount(codes[codes >= 0])
    spelled = column.spellings()
    names = listed([spelled[code] for code in np.argsort(-counts, kind="stable") if counts[code]], MOST_SPECIES_NAMED)
    if (codes >= 0).all():
        return names
    return say("{names} and trees with no species", names=names) if names else say("trees with no species")
