"""The published forms, fitted as is customary: by least squares on logarithms, for each species."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...learners.forms import NotEstimable
from ...learners.linear import LeastSquares, least_squares
from ...mensuration.stem_forms import STEM_FORMS, StemForm
from ...modelling.problem import Training
from ...text import say
from ...validation.scores import cluster_standard_error
from ..equations.forms import Allometry, Layout
from .onset import fitted_rows, sudden_onset

TREES_PER_COEFFICIENT = 5  # A species with fewer gets the equation of all species together,
FEWEST_TREES = 10  # as does one with fewer than this.
LETTERS = "abcde"


@dataclass(frozen=True, kw_only=True)
class LogFit:
    """One form on one set of trees."""

    rows: np.ndarray
    design: np.ndarray
    fitted: LeastSquares
    residuals: np.ndarray

    @classmethod
    def of(cls, form: StemForm, layout: Layout, data: Training, rows: np.ndarray) -> "LogFit":
        factor, terms = form.parts(data.X[rows, 0], layout.height(data.X[rows]))
        design = np.column_stack([np.ones(len(rows)), *terms[1:]])
        target = np.log(data.y[rows] / factor)
        fitted = least_squares(design[:, 1:], target)
        return cls(rows=rows, design=design, fitted=fitted, residuals=target - design @ fitted.coefficients)

    @property
    def deviation(self) -> float:
        return float(np.sqrt(self.residuals @ self.residuals / self.fitted.freedom))

    @property
    def correction(self) -> float:
        """For the bias of a logarithm (Baskerville 1972)."""
        return float(np.exp(self.deviation**2 / 2))

    def error_of_sum(self, data: Training) -> float:
        """The standard error of its sum over trees like its own, as a share of that sum."""
        observed = data.y[self.rows]
        errors = observed - self.correction * observed * np.exp(-self.residuals)
        groups = data.groups[self.rows]
        groups = groups if np.ptp(groups) else np.arange(len(groups))
        return cluster_standard_error(errors, groups) / observed.mean()

    def clustered_errors(self, groups: np.ndarray) -> np.ndarray:
        """Where only whole groups are independent (Liang and Zeger 1986), with Stata's factor for small samples."""
        used = np.isfinite(self.fitted.errors)
        design = self.design[:, used]
        scores = pd.DataFrame(design * self.residuals[:, None]).groupby(groups[self.rows]).sum().to_numpy()
        errors = np.full(len(used), np.nan)
        if len(scores) > 1:
            factor = len(scores) / (len(scores) - 1) * (len(design) - 1) / self.fitted.freedom
            errors[used] = np.sqrt(factor * np.sum((scores @ np.linalg.pinv(design.T @ design)) ** 2, axis=0))
        return errors


def log_fits(name: str, layout: Layout, data: Training) -> dict[int, LogFit]:
    """By species, for those with enough trees. That of all species is under the place after the last."""
    form = STEM_FORMS[name]
    if form.needs_height and not layout.has_height:
        raise NotEstimable(say("needs heights"))
    usable = fitted_rows(sudden_onset(data), data)
    species = layout.species_of(data.X)
    counts = np.bincount(species[usable], minlength=layout.species + 1)[:-1]
    enough = max(FEWEST_TREES, TREES_PER_COEFFICIENT * (len(form.terms) + 1))
    parts = {int(code): usable & (species == code) for code in np.flatnonzero(counts >= enough)}
    parts[layout.species] = usable
    return {code: LogFit.of(form, layout, data, np.flatnonzero(rows)) for code, rows in parts.items()}


def fit_classical(name: str, layout: Layout, data: Training) -> Allometry:
    fits = log_fits(name, layout, data)
    serving = [fits.get(code, fits[layout.species]) for code in range(layout.species + 1)]
    return Allometry(
        layout=layout,
        form=name,
        coefficients=np.array([each.fitted.coefficients for each in serving]),
        corrections=np.array([each.correction for each in serving]),
        effects=[],
        onset=sudden_onset(data),
    )


def coefficient_table(names: list[str], layout: Layout, data: Training, species: list[str]) -> pd.DataFrame:
    """A row for each coefficient. `species` ends with the name for all species together."""
    parts = [
        pd.DataFrame(
            {
                "candidate": name,
                "species": species[code],
                "trees": len(each.rows),
                "parameter": list(LETTERS[: each.design.shape[1]]),
                "term": ["1", *STEM_FORMS[name].terms],
                "coefficient": np.where(np.isnan(each.fitted.errors), np.nan, each.fitted.coefficients),
                "standard_error": each.fitted.errors,
                "clustered_standard_error": each.clustered_errors(data.groups),
                "residual_sd": each.deviation,
                "correction": each.correction,
            }
        )
        for name in names
        for code, each in log_fits(name, layout, data).items()
    ]
    return pd.concat(parts, ignore_index=True)
