"""The change a year between two visits, with its error, from the plots that were measured at both."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...text import DataError, Text, say
from .classes import ALL, Split, choose_splits
from .cruise import Cruise
from .estimates import Estimation, estimate_table, named_apart
from .facts import SomePlots
from .ledger import Component, Ledger, keep_ledger
from .quantities import Quantities, question_slips
from .revisits import Revisits
from .sample import Sampled, read_sample
from .settings import InventorySettings
from .tree_variables import TreeVariables
from .variables import Quantity, Variable

NET = "net"


@dataclass(frozen=True, kw_only=True)
class ChangeFacts:
    quantities: list[Quantity]  # the leading one first
    splits: list[str]
    plots: int
    years: np.ndarray  # between the visits: the least, the mean and the most
    unpaired: SomePlots
    warnings: list[Text]


@dataclass(frozen=True, kw_only=True)
class Change:
    table: pd.DataFrame
    facts: ChangeFacts


def estimate_change(
    cruise: Cruise, revisits: Revisits, trees: TreeVariables | None, quantities: Quantities, settings: InventorySettings
) -> Change | None:
    """A slip stops the run. The stock stands without the change, so anything else in its way is remarked on."""
    ledger = keep_ledger(cruise, trees.trees, revisits, trees.classes, settings.keep_wild) if trees else None
    paired = revisits.is_paired & ~ledger.unknown if ledger else revisits.is_paired
    leading = (quantities.lead.name, "basal_area")
    amounts = sorted(quantities.variables.values(), key=lambda each: [each.name != name for name in leading])
    changes = [_annual(each, revisits, ledger, paired) for each in amounts if each.is_amount]
    if not settings.keep_wild:
        later = quantities.variables
        earlier = [
            replace(each, of_plots=later[each.name].of_plots - each.of_plots * revisits.years) for each in changes
        ]
        question_slips(cruise, earlier, say("at its earlier visit"))
    errors = trees.errors(ledger.entries) if trees and ledger else {}
    shared = {cause: [each for each in sources if not each.is_local] for cause, sources in errors.items()}
    samples: dict[bytes, Sampled] = {}
    estimations = []
    for change in changes:
        known = np.isfinite(change.of_plots)
        if not known.any():
            message = "No annual change is given for {name}, which the earlier visits lack."
            cruise.book.account.remark(say(message, name=change.name))
            continue
        try:
            samples[known.tobytes()] = samples.get(known.tobytes()) or read_sample(cruise, known, settings)
        except DataError as fault:
            message = "No annual change is given for {name}. Among the plots that have it at both visits: {fault}"
            cruise.book.account.remark(say(message, name=change.name, fault=fault.text))
            continue
        quantity = Quantity(name=change.name, numerator=change)
        sample = samples[known.tobytes()]
        estimations.append(
            Estimation(quantity=quantity, sample=sample, errors=shared, confidence=settings.confidence, is_change=True)
        )
    if not estimations:
        return None

    splits = named_apart(choose_splits(cruise, ledger.classed_as if ledger else None, sample.strata, settings))
    years = revisits.years[paired & ~revisits.always_empty]
    facts = ChangeFacts(
        quantities=[each.quantity for each in estimations],
        splits=[each.name for each in splits],
        plots=int(paired.sum()),
        years=np.array([years.min(), years.mean(), years.max()]),
        unpaired=SomePlots.of(cruise, cruise.measured & ~paired),
        warnings=[*(ledger.findings if ledger else []), *_lacking(cruise, estimations, paired)],
    )
    return Change(table=_table(estimations, splits, ledger), facts=facts)


def _annual(variable: Variable, revisits: Revisits, ledger: Ledger | None, paired: np.ndarray) -> Variable:
    """Blank on a plot that lacks the value at either visit."""
    if ledger is None or variable.on is None:
        return Variable(name=variable.name, unit=variable.unit, of_plots=revisits.annual_change(variable.of_plots))
    change = variable.on(ledger.entries)
    assert change.of_trees is not None
    return replace(
        change,
        of_plots=np.where(paired, change.of_plots, np.nan),
        of_trees=np.nan_to_num(change.of_trees),
        responses={cause: np.nan_to_num(response) for cause, response in change.responses.items()},
    )


def _lacking(cruise: Cruise, estimations: list[Estimation], paired: np.ndarray) -> list[Text]:
    message = "Left out of the change in {name}, which they lack at one visit: {count:,} plots ({names})."
    lacking = {each.quantity.name: paired & ~each.quantity.has_value for each in estimations}
    return [
        say(message, name=name, count=int(which.sum()), names=cruise.names(which))
        for name, which in lacking.items()
        if which.any()
    ]


def _table(estimations: list[Estimation], splits: list[Split], ledger: Ledger | None) -> pd.DataFrame:
    if ledger is None or ledger.components is None:
        table = estimate_table(estimations, splits, ledger.entries if ledger else None)
        table.insert(2, "component", NET)
        return table
    names = [each.name.lower() for each in Component]
    components = Split(name="component", labels=names, codes=ledger.components, is_of_trees=True)
    table = estimate_table(estimations, [components, *splits], ledger.entries)
    is_nil = (table.variable == "stems") & (table.component == names[Component.SURVIVOR_GROWTH])
    return table.assign(component=table.component.replace(ALL, NET))[~is_nil].reset_index(drop=True)
