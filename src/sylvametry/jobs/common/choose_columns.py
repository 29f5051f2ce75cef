"""Which columns of a table of plots are its targets and its inputs."""

import numpy as np

from ...fieldbook.ages import AGE, supply_ages
from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import mentions, roles
from ...tables.words import split_names
from ...text import DataError, Text, listed, say
from .settings import Tabular

RARE = 0.05  # of the rows. A real loss is commoner than this where it occurs at all.
MISSING_CODES = (-1, -9)


def named_columns(settings: Tabular) -> list[str]:
    return [*split_names(settings.target), *split_names(settings.inputs)]


def one_target(book: Fieldbook, settings: Tabular, purpose: Text, *wanted: str) -> str:
    named = book.named(settings.target, "target")
    if len(named) > 1:
        raise DataError(say("{@target} takes one column here, not {names}.", names=listed(named)))
    return named[0] if named else book.need(None, "target", purpose, *wanted)


def find_age(book: Fieldbook, settings: Tabular, given: str | None, needed: bool = False) -> list[str]:
    """The column of ages, if age is among the inputs. It may have been made from dates."""
    name = book.find(given, "age", "age")
    if given is None and settings.inputs is not None:
        asked = split_names(settings.inputs)
        listed_ages = [each for each in book.with_role("age") if each in map(book.match, asked)]
        if not (listed_ages or needed or AGE in asked):
            return []
        name = next(iter(listed_ages), name)
    name = None if book.is_none(given) else supply_ages(book, name)
    if name:
        return [name]
    return [book.need(given, "age", say("age"))] if needed else []


def customary(book: Fieldbook, wanted: list[str]) -> list[str]:
    several = roles("several_per_table")
    return [name for role in wanted for name in book.with_role(role)[: None if role in several else 1]]


def choose_inputs(
    book: Fieldbook, settings: Tabular, targets: list[str], wanted: list[str], first: list[str]
) -> list[str]:
    """The inputs that the user named or, failing that, only columns whose headers are known to be inputs."""
    classes = book.named(settings.categorical, "categorical")
    if settings.inputs is not None:
        names = book.named(settings.inputs, "inputs")
        if stray := [name for name in classes if name not in [*names, *first]]:
            raise DataError(say("{@categorical} names {names}, which {@inputs} does not.", names=listed(stray)))
    else:
        usual = dict.fromkeys([*customary(book, wanted), *classes])
        names = [name for name in usual if name not in targets and any(book[name].texts)]
        if unused := [name for name in book.columns if name not in [*names, *targets, *first]]:
            message = "Not used as inputs: {names}. Choose others with {@inputs}."
            book.account.remark(say(message, names=listed(unused, 30)))
    names = list(dict.fromkeys([*first, *names]))
    if leaks := [name for name in names if name in targets]:
        raise DataError(say("{names} cannot be both a target and an input.", names=listed(leaks)))
    if not names:
        message = "No column has a customary name for an input; found {found}. Name the inputs with {@inputs}."
        raise DataError(say(message, found=listed(book.columns, 40)))
    return names


def read_targets(book: Fieldbook, targets: list[str]) -> np.ndarray:
    """A column per target. A negative value is a loss, unless it is a rare one in what cannot be below zero."""
    Y = np.column_stack([book.noted_numbers(name) for name in targets])
    for y, name in zip(Y.T, targets, strict=True):
        book.account.chose(say("target"), name, book.units[name])
        negative = y < 0
        is_rare = negative.sum() <= max(RARE * np.isfinite(y).sum(), 1)
        is_code = len(np.unique(y[negative])) == 1 and y[negative][0] in MISSING_CODES
        if is_rare and (book.role(name) in roles("never_negative") or (is_code and not mentions(name, "change"))):
            book.account.note(negative, say("excluded: {name} is negative", name=name))
            y[negative] = np.nan
        elif negative.any():
            message = "{name} is below zero in {count:,} rows, so it is taken as a change, and they are kept."
            book.account.remark(say(message, name=name, count=int(negative.sum())))
    return Y
