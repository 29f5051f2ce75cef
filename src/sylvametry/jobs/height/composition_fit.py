"""Learn the plots' composition from what the curve leaves, and keep it as far as held-out plots bear it out."""

from dataclasses import replace

import numpy as np

from ...fieldbook.dimensions import BREAST_HEIGHT
from ...learners.shallow import Booster, ShallowTrees
from ...work import monitor
from .composition import Composition, cell_features
from .curves import StandCurve
from .effects import LEVEL, RESIDUAL, Cells, Linearised, LogCurve, calibrate, cross_products
from .trees import Trees

FEWEST_VISITS = 30  # with heights, for any composition to be learned
INNER_FOLDS = 5
MANY_CELLS = 5000  # From here on, one inner fold tells the share, and the trees are not grown again.
BOOSTED_TREES = 200
# The learning rate is FEW_CELLS_RATE up to FEW_CELLS, and beyond them grows with the root of the cells' count.
FEW_CELLS = 500
FEW_CELLS_RATE = 0.03
MOST_RATE = 0.4
LEAST_SHARE = 0.2  # of what was learned, that held-out plots must bear out. With less, it is mostly chance.


def with_composition(curve: StandCurve, trees: Trees, common: np.ndarray) -> StandCurve:
    """The `trees` all have heights. The variances become those of what is then left."""
    if trees.mix is None or trees.visits < FEWEST_VISITS or not (curve.stand.has_size and curve.variances.calibrates):
        return curve
    cells = curve.cells(trees)
    log_curve = curve.log_curve(trees, cells)
    columns = [*curve.stand.numbers, *curve.stand.classes]
    X = cell_features(trees, cells, common, columns)
    levels, weight = _own_levels(curve, log_curve, trees, cells)
    rate = float(np.clip(FEW_CELLS_RATE * np.sqrt(len(levels) / FEW_CELLS), FEW_CELLS_RATE, MOST_RATE))

    def grown(rows: np.ndarray) -> ShallowTrees:
        monitor().check()
        return Booster(X[rows], levels[rows], rate, weight[rows], np.random.default_rng(0)).grow(BOOSTED_TREES)

    fold = cells.visit % INNER_FOLDS
    is_large = len(levels) >= MANY_CELLS
    inner = [grown(fold != each) for each in range(1 if is_large else INNER_FOLDS)]
    is_held = fold < len(inner)
    held_out = np.zeros(len(levels))
    for each, fitted in enumerate(inner):
        held_out[fold == each] = fitted.form().predict(X[fold == each])
    weighted = weight * held_out
    slope = weighted @ levels / (weighted @ held_out or 1)  # of the levels on their held-out predictions
    share = min(slope, 1)
    if share < LEAST_SHARE:
        return curve

    above = np.where(is_held[cells.of_tree], trees.height - BREAST_HEIGHT, np.nan)
    raised = log_curve.raised(share * held_out[cells.of_tree])
    _, variances = calibrate(raised, above, cells, curve.variances, curve.species_variance(cells.species), learn=True)
    final = inner[0] if is_large else grown(is_held)
    return replace(
        curve, variances=variances, composition=Composition(common=common, columns=columns, trees=final.form(share))
    )


def _own_levels(curve: StandCurve, log_curve: LogCurve, trees: Trees, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's shift in level by its own heights alone, about the mean of all; and the inverse of its variance."""
    variances = curve.variances
    above = trees.height - BREAST_HEIGHT
    effects, _ = calibrate(log_curve, above, cells, variances, curve.species_variance(cells.species))
    at = Linearised.about(log_curve, effects.shifts(cells).take(cells.of_tree), above)
    sums = cross_products(cells, [at.fitted, at.working_residual], variances.weights(at, robust=True))
    levels = sums[LEVEL, RESIDUAL] / sums[LEVEL, LEVEL]
    weight = 1 / (1 / sums[LEVEL, LEVEL] + (variances.cell + variances.plot[LEVEL, LEVEL]) * cells.spread[cells.visit])
    return levels - np.average(levels, weights=weight), weight
