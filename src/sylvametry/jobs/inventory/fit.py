"""The inventory job: from what was measured to estimates for the whole area."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...fieldbook.book import Fieldbook
from ...fieldbook.vocabulary import roles
from ...tables.words import split_names
from ..common.plot_table import tree_list_columns
from ..common.result import paths
from ..equations.sources import files_read
from . import listings
from .change import estimate_change
from .classes import Split, choose_splits, stratum_split
from .cruise import Cruise, read_cruise
from .estimates import Estimation, estimate_table, named_apart
from .facts import Details, describe_design
from .planning import sample_size_table
from .quantities import Quantities, asks_for_heights, choose_quantities
from .result import InventoryResult
from .revisits import Revisits, find_revisits
from .sample import Sampled, read_sample
from .settings import InventorySettings
from .stand_table import stand_table
from .tally import DiameterClasses, Tally, live_tally
from .tree_variables import TreeVariables, read_equations
from .variables import Variable


@dataclass(frozen=True, kw_only=True)
class Understood:
    cruise: Cruise
    sample: Sampled  # of all the measured plots
    revisits: Revisits | None
    trees: TreeVariables | None
    own_amounts: dict[str, Variable]  # by their columns in a tree list
    splits: list[Split]


def wanted(settings: InventorySettings) -> list[str | None]:
    return [*tree_list_columns(settings), *roles("amounts"), *split_names(settings.target)]


def understand(book: Fieldbook, settings: InventorySettings) -> Understood:
    cruise = read_cruise(book, settings)
    sample = read_sample(cruise, cruise.measured, settings)
    revisits = find_revisits(cruise)
    trees = _tree_variables(cruise, revisits, settings)
    splits = named_apart(choose_splits(cruise, trees.tally if trees else None, sample.strata, settings))
    book.name_all_typos()
    cruise.pass_on_account()
    own = trees.own_amounts() if trees else {}
    return Understood(cruise=cruise, sample=sample, revisits=revisits, trees=trees, own_amounts=own, splits=splits)


def _tree_variables(cruise: Cruise, revisits: Revisits | None, settings: InventorySettings) -> TreeVariables | None:
    trees = cruise.trees
    if trees is None:
        return None
    classes = DiameterClasses.of(trees, settings)
    tally = live_tally(trees, cruise.measured, classes)
    valued = tally.rows
    if revisits:
        valued = Tally.of(trees, trees.live, cruise.measured | revisits.is_earlier, classes).rows
    equations = read_equations(trees, valued, settings)
    return TreeVariables(
        cruise=cruise,
        trees=trees,
        tally=tally,
        valued=valued,
        classes=classes,
        equations=equations,
        needs_heights=equations.needs("H", valued) or asks_for_heights(cruise.book, trees.columns.height, settings),
        settings=settings,
    )


def fit(book: Fieldbook, settings: InventorySettings) -> InventoryResult:
    read = understand(book, settings)
    cruise = read.cruise
    trees = read.trees
    tally = trees.tally if trees else None
    quantities = choose_quantities(cruise, trees, read.own_amounts, settings)
    variables = list(quantities.variables.values())
    estimations = _estimations(read, quantities, settings)
    lead = next(each for each in estimations if each.quantity is quantities.lead)
    by_stratum = [stratum_split(cruise, read.sample.strata)] if read.sample.strata else []
    summed = listings.plots_of_trees(trees, quantities.variables, settings.dominant_rule) if trees else None
    change = estimate_change(cruise, read.revisits, trees, quantities, settings) if read.revisits else None
    cruise.pass_on_account()
    return InventoryResult(
        rows=listings.tree_rows(trees) if trees else listings.plot_rows(cruise, quantities.variables),
        cautions=trees.filling.cautions if trees and trees.filling else [],
        sources=[*filter(Path.exists, paths(settings.plots, settings.strata)), *files_read(settings)],
        estimates=estimate_table(estimations, read.splits, tally),
        summed_plots=summed,
        stand_table=stand_table(trees, variables, read.sample.design.weights) if trees else None,
        sample_size=sample_size_table(cruise, estimations, settings.allowed_error),
        change=change.table if change else None,
        change_facts=change.facts if change else None,
        design=describe_design(cruise, lead, estimations, settings),
        details=Details(
            quantities=quantities.all,
            lead=quantities.lead,
            splits=[each.name for each in read.splits],
            by_stratum=estimate_table(estimations, by_stratum, tally) if by_stratum else None,
            classes=trees.classes if trees else None,
            equations=trees.uses() if trees else [],
            equation_remarks=trees.equations.remarks if trees else [],
            carbon=quantities.carbon,
            heights=trees.height_facts if trees else None,
            is_us=cruise.is_in_inches,
        ),
    )


def _estimations(read: Understood, quantities: Quantities, settings: InventorySettings) -> list[Estimation]:
    """A value that some plots lack has a sample of its own."""
    cruise = read.cruise
    samples = {cruise.measured.tobytes(): read.sample}
    errors = read.trees.errors(read.trees.tally) if read.trees else {}

    def sample_of(has_value: np.ndarray) -> Sampled:
        measured = cruise.measured & has_value
        if measured.tobytes() not in samples:
            samples[measured.tobytes()] = read_sample(cruise, measured, settings)
        return samples[measured.tobytes()]

    return [
        Estimation(quantity=each, sample=sample_of(each.has_value), errors=errors, confidence=settings.confidence)
        for each in quantities.all
    ]
