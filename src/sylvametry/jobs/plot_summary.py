"""A tree list summed to plots, with nothing fitted."""

import pandas as pd

from ..fieldbook.book import open_fieldbook
from ..fieldbook.trees import read_trees
from ..tables.table import Source
from ..tables.units import convert
from .common.plot_table import check_dominant_rule, plot_table, tree_list_columns
from .common.settings import Summing
from .equations.tree_amounts import tree_amounts


def summarise_alone(table: Source, settings: Summing) -> pd.DataFrame:
    """The table of plots from the measured heights alone. What there is to say of it is in `attrs["notes"]`."""
    book = open_fieldbook(table, settings, tree_list_columns(settings))
    trees = read_trees(book, settings, for_curve=False)
    check_dominant_rule(trees, settings.dominant_rule)
    book.name_all_typos()
    height = convert(trees.height, trees.columns.height_unit, "m")
    amounts = tree_amounts(trees, height, settings)
    summed = plot_table(trees, height, amounts.all, settings.dominant_rule)
    account = book.account
    notes = [*amounts.warnings, *summed.warnings, *account.remarks, *summed.remarks, *account.note_lines()]
    summed.table.attrs["notes"] = notes
    return summed.table
