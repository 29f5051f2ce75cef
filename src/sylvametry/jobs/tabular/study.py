"""From a table and the user's settings to arrays, groups and folds."""

from dataclasses import dataclass

import numpy as np

from ...learners.coding import NUMBER
from ...learners.linear import correlation_p
from ...options import Tabular
from ...tables import limits
from ...tables.keys import find_key, key_of
from ...tables.table import Source, Table, read_table, split_names
from ...tables.units import convert
from ...tables.words import header
from ...text import DataError, Text, listed, say
from ...validation.folds import Folds
from ...work import monitor
from ..findings import folds_for
from ..inputs import Input, read_inputs, read_numbers
from ..rows import Notes
from .model import UNBOUNDED

SITE_ROLES = (
    "elevation",
    "slope",
    "slope_class",
    "aspect",
    "slope_position",
    "landform",
    "soil_type",
    "soil_depth",
    "humus_depth",
    "latitude",
    "longitude",
    "site_factor",
)
MANY_PER_ROLE = ("band", "site_factor", "anatomy", "position", "wood_property")
FEWEST_ROWS = 6


@dataclass
class Problem:
    """One target's training rows, in an order that does not depend on the table's."""

    target: str
    rows: np.ndarray
    X: np.ndarray
    y: np.ndarray
    kinds: list[int]
    folds: Folds
    seed: int
    aged: bool
    ceiling: float = UNBOUNDED
    screen: float | None = None  # the p-value under which a number's correlation with the target keeps it in

    @property
    def floor(self) -> float:
        return 0.0 if self.y.min() >= 0 else -UNBOUNDED

    def bounded(self, values: np.ndarray) -> np.ndarray:
        return values.clip(self.floor, self.ceiling)

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """The inputs of some training rows. One that fails the screen is made constant, so no model uses it."""
        X = self.X[rows]
        if self.screen is not None:
            numbers = np.flatnonzero(np.array(self.kinds) == NUMBER)
            p = correlation_p(X[:, numbers], self.y[rows])
            X[:, numbers[(p > self.screen) & (p > p.min(initial=1))]] = 0
        return X

    def part(self, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The inputs, targets and groups that a fold is fitted to."""
        rows = self.folds.training(fold)
        return self.inputs(rows), self.y[rows], self.folds.groups[rows]


@dataclass
class Study:
    table: Table
    notes: Notes
    inputs: list[Input]
    X: np.ndarray
    key: list[str]
    folds: Folds
    problems: list[Problem]


def open_table(source: Source, options: Tabular, roles: tuple[str, ...]) -> Table:
    return read_table(source, options, [*roles, *split_names(options.target), *split_names(options.inputs)])


def one_target(table: Table, options: Tabular, purpose: Text, *roles: str) -> str:
    named = table.named(options.target, "--target")
    if len(named) > 1:
        raise DataError(say("--target takes one column here, not {names}.", names=listed(named)))
    return named[0] if named else table.need(None, "--target", purpose, *roles)


def find_age(table: Table, options: Tabular, given: str | None) -> list[str]:
    """The age column, if there is one among the inputs."""
    if given is not None or options.inputs is None:
        return [name] if (name := table.find(given, "--age", "age")) else []
    named = [] if options.inputs == "none" else table.named(options.inputs, "--inputs")
    return [name for name in table.with_role("age") if name in named][:1]


def customary(table: Table, roles: tuple[str, ...]) -> list[str]:
    return [name for role in roles for name in table.with_role(role)[: None if role in MANY_PER_ROLE else 1]]


def choose_inputs(
    table: Table, options: Tabular, targets: list[str], roles: tuple[str, ...], first: list[str]
) -> list[str]:
    """The inputs that the user named or, failing that, only columns whose headers are known to be inputs."""
    classes = table.named(options.categorical, "--categorical")
    if options.inputs is not None:
        names = [] if options.inputs == "none" else table.named(options.inputs, "--inputs")
        if stray := [name for name in classes if name not in [*names, *first]]:
            raise DataError(say("--categorical names {names}, which --inputs does not.", names=listed(stray)))
    else:
        names = [
            name
            for name in dict.fromkeys([*customary(table, roles), *classes])
            if name not in targets and any(table[name].texts)
        ]
        if unused := [name for name in table.columns if name not in [*names, *targets, *first]]:
            table.remarks.append(
                say("Not used as inputs: {names}. Choose others with --inputs.", names=listed(unused, 30))
            )
    names = list(dict.fromkeys([*first, *names]))
    if leaks := [name for name in names if name in targets]:
        raise DataError(say("{names} cannot be both a target and an input.", names=listed(leaks)))
    if not names:
        message = "No column has a customary name for an input; found {found}. Name the inputs with --inputs."
        raise DataError(say(message, found=listed(table.columns, 40)))
    return names


def read_targets(table: Table, targets: list[str], notes: Notes) -> np.ndarray:
    """A column per target. A few negative values are slips; many make it a signed quantity, such as a change."""
    Y = np.column_stack([read_numbers(table, name, notes) for name in targets])
    for y, name in zip(Y.T, targets, strict=True):
        table.chose(say("target"), name, table.units[name])
        if header(name).role in ("volume", "biomass", "basal_area") or (y < 0).sum() <= max(
            0.05 * np.isfinite(y).sum(), 1
        ):
            notes.add(y < 0, say("excluded: {name} is negative", name=name))
            y[y < 0] = np.nan
    return Y


def set_up(
    table: Table,
    options: Tabular,
    notes: Notes,
    targets: list[str],
    Y: np.ndarray,
    names: list[str],
    group_roles: tuple[str, ...],
    folds: int,
    aged: bool = False,
    every: bool = False,
    needs_age: bool = False,
) -> Study:
    limits.within(len(names), limits.INPUTS, say("inputs"))
    if aged:
        age = table.numbers(names[0])
        Y[(age <= 0) | (np.isnan(age) & needs_age)] = np.nan
    labelled, classes = np.isfinite(Y).any(axis=1), table.named(options.categorical, "--categorical")
    _need_rows(targets, Y)
    inputs = [
        Input.describe(table, name, name in classes and not (aged and name == names[0]), labelled) for name in names
    ]
    if aged:
        # Growth is reckoned in years.
        years = convert(age, inputs[0].unit, "years", names[0])
        inputs[0] = Input(names[0], "number", "years", unstated=inputs[0].unit).trained_on(years[labelled])
    for each in inputs:
        if np.isnan(each.low):
            raise DataError(
                say(
                    "Input {name!r} is blank in every row that has a target. Leave it out of --inputs.",
                    name=each.name,
                )
            )
    X = read_inputs(inputs, table, notes)
    Y[np.isnan(X).all(axis=1)] = np.nan
    _need_rows(targets, Y)

    key, rows = find_key(table, options.group, *group_roles), np.flatnonzero(np.isfinite(Y).any(axis=1))
    table.chose(say("held out whole"), " + ".join(key) or None)
    groups = key_of(table, key).codes[rows].astype(np.int64) if key else np.full(len(rows), -1)
    values = np.nan_to_num(np.column_stack([Y[rows], X[rows]]), nan=-np.inf)
    order = np.lexsort([*values.T, groups])
    rows, groups, values = rows[order], groups[order], values[order]
    # A row with no group stands alone, but for its exact copies.
    alone = groups.max() + np.cumsum(np.append(True, (values[1:] != values[:-1]).any(axis=1)))
    cut = folds_for(np.where(groups < 0, alone, groups), options, folds, every)
    kinds, problems = [each.code for each in inputs], []
    for target, y in zip(targets, Y[rows].T, strict=True):
        has = np.flatnonzero(np.isfinite(y))
        own = (
            cut.of(has)
            if len(np.unique(cut.of_row[has])) > min(2, cut.count - 1)
            else folds_for(cut.groups[has], options, folds, every)
        )
        problems.append(Problem(target, rows[has], X[rows[has]], y[has], kinds, own, options.seed, aged))
    table.name_typos()
    monitor().understood(table)
    return Study(table, notes, inputs, X, key, cut, problems)


def _need_rows(targets: list[str], Y: np.ndarray) -> None:
    for target, count in zip(targets, np.isfinite(Y).sum(axis=0), strict=True):
        if count < FEWEST_ROWS:
            message = "Only {count} rows can be trained on for {target!r}; at least {least} are needed."
            raise DataError(say(message, count=int(count), target=target, least=FEWEST_ROWS))
