"""From the names in `target` and `ratio` to the quantities that are estimated."""

from dataclasses import dataclass, field, replace

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import header
from ...tables.table import no_column
from ...tables.words import key, split_names
from ...text import DataError, Text, listed, say
from ..common.wild_rows import lone_targets
from .carbon import DERIVED, CarbonFacts, carbon_variables
from .cruise import Cruise, plot_targets
from .plot_variables import plot_variable
from .settings import InventorySettings
from .tree_variables import TreeVariables
from .variables import USUAL_UNITS, Quantity, Variable, variable_name

CHECKED_FOR_SLIPS = ("basal_area", "volume", "biomass")  # One plot of saplings may well have the most stems by far.
# A tree is in doubt if it holds this share of all the basal area, and this many times as much as any other tree.
GIANT_SHARE = 0.05
GIANT_FACTOR = 5


@dataclass(frozen=True, kw_only=True)
class Quantities:
    all: list[Quantity]
    lead: Quantity  # the one that a report opens with
    variables: dict[str, Variable]
    carbon: CarbonFacts | None


def asks_for_heights(book: Fieldbook, height_column: str | None, settings: InventorySettings) -> bool:
    names = [
        *split_names(settings.target),
        *(part for ratio in split_names(settings.ratio) for part in ratio.split("/")),
    ]
    return any(_is_height(book, height_column, name.strip()) for name in names)


def _is_height(book: Fieldbook, height_column: str | None, name: str) -> bool:
    column = book.match(name)
    return column == height_column if column else key(name) == "height"


def choose_quantities(
    cruise: Cruise, trees: TreeVariables | None, own_amounts: dict[str, Variable], settings: InventorySettings
) -> Quantities:
    finder = _Finder(cruise, trees, settings)
    if trees:
        is_one = isinstance(settings.target, str) and settings.target in cruise.book.columns  # It may hold a comma.
        targets = [settings.target] if is_one else settings.target
        named = [] if cruise.book.is_none(settings.target) else split_names(targets)
        usual = finder.usual_of_trees(trees, own_amounts)
    else:
        named = plot_targets(cruise.book, settings)
        usual = []
        _remark_on_other_columns(cruise, named, settings)
    of_carbon = [name for name in named if name in DERIVED and not finder.find(name)]
    asked = [finder.need(name, "target") for name in named if name not in of_carbon]
    variables = {each.name: each for each in [*usual, *asked]}
    masses = [finder.need(name, "carbon_of") for name in split_names(settings.carbon_of)]
    derived, carbon_facts = carbon_variables(cruise.book, variables, masses, settings)
    finder.found |= {each.name: each for each in derived}
    asked += [finder.need(name, "target") for name in of_carbon]
    variables |= {each.name: each for each in derived}
    quantities = {name: finder.quantity(each) for name, each in variables.items()}
    ratios = [finder.ratio(text) for text in split_names(settings.ratio)]
    if not settings.keep_wild:
        question_slips(cruise, list(variables.values()), say("in this inventory"))
        if trees:
            _question_giant(trees, variables["basal_area"])
    amounts = [each.name for each in asked if each.is_amount]
    lumber = [name for name, each in variables.items() if each.unit == "bf"]
    order = [
        "volume",
        *(amounts if settings.target else []),
        *lumber,
        "biomass",
        "carbon",
        *(trees.amounts if trees else []),
        "basal_area",
        *quantities,
    ]
    lead = next(quantities[name] for name in order if name in quantities)
    return Quantities(all=[*quantities.values(), *ratios], lead=lead, variables=variables, carbon=carbon_facts)


@dataclass
class _Finder:
    cruise: Cruise
    trees: TreeVariables | None
    settings: InventorySettings
    found: dict[str, Variable] = field(default_factory=dict)  # by column, or by the name of one that is worked out

    def usual_of_trees(self, trees: TreeVariables, own_amounts: dict[str, Variable]) -> list[Variable]:
        self.found |= {"stems": trees.stems(), "basal_area": trees.basal_area()}
        self.found |= {name: trees.by_equations(name) for name in trees.amounts}
        self.found |= own_amounts
        return list(self.found.values())

    def need(self, name: str, setting: str) -> Variable:
        if (variable := self.find(name)) is None:
            raise no_column(name, setting, {**self.cruise.book.columns, **self.cruise.plots.columns})
        return variable

    def find(self, name: str) -> Variable | None:
        known = {each.name: each for each in self.found.values()}
        is_column = name in self.cruise.book.columns and name not in USUAL_UNITS
        if not is_column and (usual := known.get(name) or known.get(name.strip().lower().replace(" ", "_"))):
            return usual
        column = self.cruise.book.match(name) or self.cruise.plots.match(name) or self._by_role(name)
        if column and column not in self.found:
            self.found[column] = self._read(column)
        return self.found[column] if column else None

    def _by_role(self, name: str) -> str | None:
        """`dbh` finds the column `DAP`, and `volume` the column `蓄积`."""
        role = header(name).role
        return next(iter(self.cruise.book.with_role(role)), None) if role and key(role) == key(name) else None

    def _read(self, column: str) -> Variable:
        trees = self.trees
        is_of_plots = self.cruise.is_of_plots(column)
        book = self.cruise.plots if is_of_plots else self.cruise.book
        name = variable_name(book, column, [each.name for each in self.found.values()])
        if trees is None or is_of_plots:
            return plot_variable(self.cruise, column, name, self.settings)
        if column == trees.trees.columns.dbh:
            return trees.diameter("dbh" if trees.trees.columns.girth else name)
        return trees.height(name) if column == trees.trees.columns.height else trees.column(column, name)

    def quantity(self, variable: Variable) -> Quantity:
        """What has no total gets its mean: over the trees, or over the plots that have it."""
        if variable.is_amount:
            return Quantity(name=variable.name, numerator=variable)
        if variable.of_trees is not None:
            return Quantity(name=variable.name, numerator=variable, denominator=self.found["stems"])
        has_value = Variable(name="", unit="", of_plots=np.isfinite(variable.of_plots).astype(float))
        numerator = replace(variable, of_plots=np.nan_to_num(variable.of_plots))
        return Quantity(name=variable.name, numerator=numerator, denominator=has_value)

    def ratio(self, text: str) -> Quantity:
        """A header may have a stroke in it too, as `volume (m3/ha)` does."""
        cuts = [place for place, mark in enumerate(text) if mark == "/"]
        if not cuts:
            raise DataError(say("{@ratio} takes two names, as in volume/forest_share; not {value!r}.", value=text))
        outside_brackets = [place for place in cuts if text[:place].count("(") == text[:place].count(")")] or cuts
        cut = next((place for place in outside_brackets if self._has_both(text, place)), outside_brackets[0])
        numerator = self.need(text[:cut].strip(), "ratio")
        denominator = self.need(text[cut + 1 :].strip(), "ratio")
        is_mean_of_trees = numerator.of_trees is not None and denominator.name == "stems"
        for variable in [denominator] if is_mean_of_trees else [numerator, denominator]:
            if not variable.is_amount:
                message = "{@ratio}: {name!r} has no total. Name it in {@target} for its mean."
                raise DataError(say(message, name=variable.name))
        return Quantity(name=text, numerator=numerator, denominator=denominator)

    def _has_both(self, text: str, cut: int) -> bool:
        return bool(self.find(text[:cut].strip()) and self.find(text[cut + 1 :].strip()))


def question_slips(cruise: Cruise, variables: list[Variable], when: Text) -> None:
    """One misplaced decimal point would be most of the total."""
    for variable in [each for each in variables if each.name in CHECKED_FOR_SLIPS]:
        values = np.where(cruise.measured & (variable.of_plots > 0), variable.of_plots, np.nan)
        if not np.isfinite(values).any():
            continue
        wild = lone_targets(values) & (values > np.nanmedian(values))
        if wild.any():
            message = (
                "Plot {names} has {value:,.4g} {unit}/ha {when}, and no other has over {next:,.4g}. Correct it or, if "
                "it is right, pass {@keep_wild}."
            )
            most = np.nanmax(values[~wild])
            slip = values[wild].max()
            names = cruise.names(wild)
            raise DataError(say(message, names=names, value=slip, unit=variable.unit, when=when, next=most))


def _question_giant(trees: TreeVariables, basal_area: Variable) -> None:
    assert basal_area.of_trees is not None
    single = basal_area.of_trees / (1 if trees.trees.count is None else trees.trees.count[trees.tally.rows])
    if len(single) < 1 / GIANT_SHARE:
        return
    second, first = np.argpartition(single, -2)[-2:]
    share = single[first] / basal_area.of_trees.sum()
    if share > GIANT_SHARE and single[first] > GIANT_FACTOR * single[second]:
        message = (
            "The tree in row {rows} alone has {share:.0%} of all the basal area. Correct its diameter or, if that is "
            "right, pass {@keep_wild}."
        )
        raise DataError(say(message, rows=trees.trees.book.account.row_numbers(trees.tally.rows[[first]]), share=share))


def _remark_on_other_columns(cruise: Cruise, named: list[str], settings: InventorySettings) -> None:
    book = cruise.book
    others = [name for name in book.columns if name not in named and not book.role(name) and book[name].numeric]
    if others and settings.target is None:
        book.account.remark(say("Not estimated: {names}. Name any with {@target}.", names=listed(others, 20)))
