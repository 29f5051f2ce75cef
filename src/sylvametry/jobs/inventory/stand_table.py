"""The stand and stock table: what a hectare holds, by species and diameter class."""

import numpy as np
import pandas as pd

from ...fieldbook.dimensions import basal_area
from ..common.plot_table import amount_column
from .classes import species_split
from .cruise import Cruise
from .tally import DiameterClasses, Tally
from .tree_variables import TreeVariables
from .variables import TREES, Variable


def column_of(variable: Variable) -> str:
    """Its name per hectare, as in `volume_m3_ha`."""
    return amount_column(variable.name, "" if variable.unit == TREES else variable.unit) + "_ha"


def stand_table(trees: TreeVariables, variables: list[Variable], weights: np.ndarray) -> pd.DataFrame:
    """Standing dead trees have columns of their own, so that every column adds up to its mean over the whole area."""
    cruise = trees.cruise
    classes = trees.classes
    live = trees.tally
    amounts = {column_of(each): each.of_trees for each in variables if each.of_trees is not None and each.is_amount}
    table = _summed(cruise, live, amounts, classes, weights)
    dead = Tally.of(trees.trees, trees.trees.standing_dead, cruise.measured, classes)
    if len(dead.rows):
        of_dead = {"dead_stems_ha": dead.per_ha, "dead_basal_area_m2_ha": dead.per_ha * basal_area(dead.dbh)}
        table = table.join(_summed(cruise, dead, of_dead, classes, weights), how="outer").fillna(0)
    species, limits = (table.index.get_level_values(level).to_numpy() for level in range(2))
    first = {
        "species": pd.array(np.array(species_split(cruise, live).labels, object)[species], "str"),
        "dbh_class": pd.array([classes.name(limit) for limit in limits], "str"),
        f"from_{classes.unit}": np.maximum(limits, 0),
        f"to_{classes.unit}": limits + classes.width,
    }
    return pd.DataFrame(first).join(table.reset_index(drop=True))


def _summed(
    cruise: Cruise, tally: Tally, per_hectare: dict[str, np.ndarray], classes: DiameterClasses, weights: np.ndarray
) -> pd.DataFrame:
    weighted = pd.DataFrame({name: weights[tally.plot] * values for name, values in per_hectare.items()})
    cells = [
        pd.Index(species_split(cruise, tally).codes, name="species"),
        pd.Index(classes.limits(tally.dbh), name="limit"),
    ]
    return weighted.groupby(cells).sum()
