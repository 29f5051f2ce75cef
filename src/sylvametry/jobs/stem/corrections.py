"""The blend's members as corrections to the pooled form.

Each learns a multiplier, which is then read off at the nodes of a grid. There it can be made to keep the equation
rising, and to stay level beyond the felled trees, whatever kind of learner it came from.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...learners.coding import NUMBER
from ...learners.forms import Blend, Form
from ...learners.members import Member
from ...learners.sample import Sample
from ...mensuration.stem_forms import LEAST_HEIGHT
from ...modelling.problem import Training
from ..equations.forms import Allometry, Corrected, Grid
from .onset import LEAST_SHARE

NODES = 32  # along each side, which puts them 5 to 15% of a diameter apart
LEAST_SPAN = 0.1  # of a side, in the logarithm, even where all trees are of one size
FEWEST_FOR_SHEET = 20  # trees of a species. The rarer ones share the correction of all species together.
MOST_SHEETS = 20
BAND_NODES = 2  # The heights that were seen at a diameter are those within so many nodes of it.
LEAST_WEIGHT = 0.1  # of the mean. Trees count by their size, but saplings have a form of their own to be learned.
LEAST_MULTIPLIER = 0.02
UNDONE_SHARE = 0.9  # A correction may take away this much of the form's own rise, and no more.


@dataclass(frozen=True, kw_only=True)
class Correcting:
    """What the members of one fold share."""

    data: Training
    plain: Corrected  # the pooled form, with multipliers of 1
    sample: Sample
    nodes: np.ndarray  # what a member is asked, in the order of the multipliers

    @classmethod
    def of(cls, allometry: Allometry, data: Training, seed: int) -> "Correcting":
        size = allometry.predict(data.X)
        rows = allometry.onset.share(data.X[:, 0]) >= LEAST_SHARE
        layout = allometry.layout
        log_dbh = np.log(data.X[rows, 0])
        log_height = np.log(np.maximum(layout.height(data.X[rows]), LEAST_HEIGHT))
        species = layout.species_of(data.X[rows])
        grid = Grid(
            log_dbh=_nodes(log_dbh, NODES),
            log_height=_nodes(log_height, NODES if layout.has_height else 2),
            sheet_of_species=_sheets(*layout.abundance(data.X[rows])),
        )
        sheets = int(grid.sheet_of_species.max()) + 1
        sheet = grid.sheet_of_species[species]
        weight = np.maximum(size[rows], LEAST_WEIGHT * size[rows].mean())
        features = _features(log_dbh, log_height, sheet)
        kinds = [NUMBER, NUMBER, NUMBER, sheets]
        return cls(
            data=data,
            plain=Corrected(allometry=allometry, grid=grid, multipliers=np.ones((sheets, NODES, len(grid.log_height)))),
            sample=Sample.prepare(features, data.y[rows] / size[rows], weight, data.groups[rows], kinds, seed),
            nodes=np.concatenate([_asked(grid, log_dbh, log_height, sheet, each) for each in range(sheets)]),
        )

    def fit(self, member: Member) -> Corrected:
        """Scaled so that its sum over the training trees is theirs."""
        learned = member(self.sample).predict(self.nodes).reshape(self.plain.multipliers.shape)
        learned = np.maximum(learned, LEAST_MULTIPLIER)
        if len(learned) > 1:
            learned[-1] = self._of_any_species(learned)
        form = replace(self.plain, multipliers=_rising(learned, self.plain))
        ratio = self.data.y.sum() / form.predict(self.data.X).sum()
        return replace(form, multipliers=ratio * form.multipliers)

    def _of_any_species(self, learned: np.ndarray) -> np.ndarray:
        """The mean of the sheets. That of the rare species counts by its trees, until they would make one species."""
        rare = np.count_nonzero(self.sample.X[:, -1] == len(learned) - 1)
        return np.average(learned, axis=0, weights=[*np.ones(len(learned) - 1), rare / FEWEST_FOR_SHEET])


def as_one(form: Form) -> Form:
    """A blend of corrections to one form is that form with the blend of their multipliers."""
    if not isinstance(form, Blend):
        return form
    members = [each for each in form.members if isinstance(each, Corrected)]
    return replace(members[0], multipliers=np.tensordot(form.weights, [each.multipliers for each in members], 1))


def _nodes(values: np.ndarray, count: int) -> np.ndarray:
    return np.linspace(values.min(), max(values.max(), values.min() + LEAST_SPAN), count)


def _sheets(counts: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Each species' sheet. The last is for the rare ones and for any other."""
    return np.minimum(rank, min(int(np.count_nonzero(counts >= FEWEST_FOR_SHEET)), MOST_SHEETS))


def _features(log_dbh: np.ndarray, log_height: np.ndarray, sheet: np.ndarray) -> np.ndarray:
    """With the slenderness, which says most about a stem's form."""
    return np.column_stack([log_dbh, log_height, log_height - log_dbh, sheet])


def _asked(grid: Grid, log_dbh: np.ndarray, log_height: np.ndarray, sheets: np.ndarray, sheet: int) -> np.ndarray:
    """A sheet's nodes, each moved to the nearest size that its felled trees have."""
    own = (sheets == sheet) | (sheet == grid.sheet_of_species.max())
    log_dbh = log_dbh[own]
    log_height = log_height[own]
    reach = BAND_NODES * (grid.log_dbh[1] - grid.log_dbh[0])
    parts = []
    for node in grid.log_dbh.clip(log_dbh.min(), log_dbh.max()):
        distance = np.abs(log_dbh - node)
        near = log_height[distance <= distance.min() + reach]
        heights = grid.log_height.clip(near.min(), near.max())
        parts.append(_features(np.full(len(heights), node), heights, np.full(len(heights), sheet)))
    return np.concatenate(parts)


def _rising(multipliers: np.ndarray, plain: Corrected) -> np.ndarray:
    """The multipliers, changed where they fall faster than the form rises.

    Between two nodes a step apart, the product rises if the multiplier falls by a factor of under 1 + exponent × step.
    With that much added, the table must rise along both sides. It is given the mean of the nearest such table above
    it and the nearest below.
    """
    grid = plain.grid
    exponents = plain.allometry.coefficients[:, 1:].min(axis=0)
    of_height = exponents[1] if len(exponents) > 1 else 0.0
    across, up = (
        np.arange(len(nodes)) * np.log1p(UNDONE_SHARE * exponent * (nodes[1] - nodes[0]))
        for nodes, exponent in ((grid.log_dbh, exponents[0]), (grid.log_height, of_height))
    )
    allowance = across[:, None] + up
    table = np.log(multipliers) + allowance
    above = np.maximum.accumulate(np.maximum.accumulate(table, axis=1), axis=2)
    below = np.minimum.accumulate(np.minimum.accumulate(table[:, ::-1, ::-1], axis=1), axis=2)[:, ::-1, ::-1]
    return np.exp((above + below) / 2 - allowance)
