"""The paper's plan for covering every class with few plots, solved as a set cover."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..common.study import Study

if TYPE_CHECKING:
    from scipy.sparse import csc_array

MOST_PATTERNS = 3000  # distinct combinations of classes to choose among
# Within these, of classes and of patterns × factors, integer programming takes seconds at most.
MOST_CLASSES_SOLVED = 100
MOST_CELLS_SOLVED = 21_000
MOST_NODES = 200  # of the solver's search. Unlike a limit on time, this gives the same plan on every run.


def plot_plan(study: Study) -> pd.DataFrame | None:
    """Every row counts here, measured or not: the plan says which plots to go and measure."""
    factors = [each.name for each in study.inputs if each.kind == "class"]
    if not factors:
        return None
    book = study.book
    key = study.samples.plot.columns or study.samples.held_out.columns
    codes = np.column_stack([book[name].labels.codes for name in factors]).astype(float)
    # Sorted, so that the table's own order cannot choose among equal plans.
    order = np.lexsort([*codes.T, *(book[name].labels.codes for name in key)])
    rows = np.sort(order[covering_rows(codes[order])])
    cells = {name: [book[name].cell(row) for row in rows] for name in [*key, *factors]}
    return pd.DataFrame(cells if key else {"row": book.table.lines[rows], **cells})


def covering_rows(classes: np.ndarray) -> np.ndarray:
    """Few rows in which every class of every column appears: the very fewest, unless the problem is large."""
    codes = np.nan_to_num(classes, nan=-1).astype(int)
    rows = _rows_to_choose_from(codes)
    incidence = _incidence(codes[rows])
    is_small = 0 < incidence.shape[0] <= MOST_CLASSES_SOLVED and incidence.nnz <= MOST_CELLS_SOLVED
    return rows[_exact_cover(incidence) if is_small else _greedy_cover(incidence)]


def _rows_to_choose_from(codes: np.ndarray) -> np.ndarray:
    """One row of each combination of classes or, where there are too many, a few rows of each class."""
    rows = pd.DataFrame(codes).drop_duplicates().index.to_numpy()
    if len(rows) <= MOST_PATTERNS:
        return rows
    class_count = (codes.max(axis=0) + 1).sum()
    per_class = max(MOST_PATTERNS // class_count, 1)
    return np.unique(np.concatenate([pd.Series(rows).groupby(column[rows]).head(per_class) for column in codes.T]))


def _incidence(codes: np.ndarray) -> "csc_array":
    """A sparse matrix of all the columns' classes by the rows, with 1 where the row is of the class."""
    from scipy.sparse import csc_array

    row, column = np.nonzero(codes >= 0)
    classes, class_of_cell = np.unique(column * (codes.max() + 1) + codes[row, column], return_inverse=True)
    return csc_array((np.ones(len(row)), (class_of_cell, row)), shape=(len(classes), len(codes)))


def _exact_cover(incidence: "csc_array") -> np.ndarray:
    """Whether each row is taken, by integer programming."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    solution = milp(
        np.ones(incidence.shape[1]),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(incidence, lb=1),
        options={"node_limit": MOST_NODES},
    )
    return solution.x.round() == 1


def _greedy_cover(incidence: "csc_array") -> np.ndarray:
    """Take the row that adds most classes, with rare ones counting for more; then drop the rows that are spare."""

    def classes_of(row: np.intp) -> np.ndarray:
        return incidence.indices[incidence.indptr[row] : incidence.indptr[row + 1]]

    need = 1 / incidence.sum(axis=1)
    taken = np.zeros(incidence.shape[1], bool)
    while need.any():
        best = (incidence.T @ need).argmax()
        taken[best] = True
        need[classes_of(best)] = 0
    times_covered = incidence @ taken
    for row in np.flatnonzero(taken):
        if (times_covered[classes_of(row)] > 1).all():
            taken[row] = False
            times_covered[classes_of(row)] -= 1
    return taken
