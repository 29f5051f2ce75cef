"""The default curve's normal equations, with the plot effects integrated out."""

import numpy as np

from ...jit import kernel

# The variables of the cross products are the derivatives by the curve's three parameters, and then the residual.
PARAMETERS = 3
RESIDUAL = 3
VARIABLES = 4
# The rows of the covariance.
LEVEL = 0
CROSS = 1
SLOPE = 2


@kernel
def accumulate(
    sums: np.ndarray,
    covariance: np.ndarray,
    starts: np.ndarray,
    offset: np.ndarray,
    width: np.ndarray,
    terms: np.ndarray,
    normal: np.ndarray,
    right: np.ndarray,
) -> None:
    """Add each visit to the lower triangle of `normal`, and to the `right` side.

    `sums` are each cell's cross products, net of its own effect, and `covariance` is that of each visit's effects.
    A visit's cells begin at its entry in `starts`. A cell's species has `width` terms, from `offset` in the vector.
    Block 0 of a visit is the shared coefficients, which all its cells inform; block t is its t-th species.
    """
    total = np.zeros((VARIABLES, VARIABLES))
    for visit in range(len(terms)):
        x = terms[visit]
        before = starts[visit] - 1
        cells = starts[visit + 1] - starts[visit]
        for k in range(VARIABLES):
            for m in range(VARIABLES):
                total[k, m] = 0.0
                for t in range(1, cells + 1):
                    total[k, m] += sums[before + t, k, m]
        for t in range(cells + 1):
            row_sums = sums[before + t] if t else total
            rows = width[before + t] if t else len(x)
            top = offset[before + t] if t else 0
            for u in range(cells + 1):
                left = offset[before + u] if u else 0
                if left > top:
                    continue
                column_sums = sums[before + u] if u else total
                columns = width[before + u] if u else len(x)
                for k in range(PARAMETERS):
                    through_level = (
                        row_sums[k, 0] * covariance[LEVEL, visit] + row_sums[k, 1] * covariance[CROSS, visit]
                    )
                    through_slope = (
                        row_sums[k, 0] * covariance[CROSS, visit] + row_sums[k, 1] * covariance[SLOPE, visit]
                    )
                    for m in range(VARIABLES):
                        direct = row_sums[k, m] if u == 0 or u == t else 0.0
                        value = direct - through_level * column_sums[0, m] - through_slope * column_sums[1, m]
                        for i in range(rows):
                            weight = value * x[i]
                            if m == RESIDUAL and u == 0:
                                right[top + k * rows + i] += weight
                            elif m < RESIDUAL and (u != t or m <= k):
                                line = normal[top + k * rows + i, left + m * columns :]
                                for j in range(columns):
                                    line[j] += weight * x[j]
