"""The jobs as Python functions, and their results as files."""

import os
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from . import options
from .jobs.findings import Findings
from .jobs.model import Model, load, model_file
from .jobs.rows import Rows
from .tables.outputs import staged_file, staged_folder
from .tables.table import Source
from .tables.write import write_table
from .text import Text

JOBS = {"height": "height.fit", "site": "site.fit", "yield": "stand_yield.fit", "volume": "volume.fit", "wood": "wood.fit"}


class Result:
    """What a fit found: `predictions`, `scores`, the `model`, and the job's other `tables`."""

    def __init__(self, found: Findings) -> None:
        self.found = found
        self.model: Model = found.model
        self.scores: pd.DataFrame = found.scores
        self.held_out: pd.DataFrame = found.held_out
        self.tables: dict[str, pd.DataFrame] = found.tables

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every input row and column, in order, with predictions, 90% intervals and notes."""
        return self.found.rows.frame()

    @property
    def notes(self) -> list[Text]:
        """Warnings, and what was understood about the table."""
        return [*self.found.warnings, *self.found.rows.table.remarks]

    def __repr__(self) -> str:
        return "\n".join([*self.found.answer, *self.found.warnings])

    def report(self, language: str = "en") -> str:
        """The report, as one HTML document. `language` is "en" or "zh"."""
        from .report.page import render

        return render(self.found, language)

    def save(self, folder: str | os.PathLike[str], *, language: str = "en", xlsx: bool = False) -> list[Path]:
        """Write every output. An earlier run's are replaced together, or not at all."""
        inputs = [path for path in (self.found.rows.table.path, *self.found.sources) if path]
        with staged_folder(Path(folder), inputs) as stage:
            for name, table in {"predictions": self.found.rows.for_file(), "scores": self.scores, **self.tables}.items():
                write_table(table, stage / f"{name}.csv")
                if xlsx:
                    write_table(self.predictions if name == "predictions" else table, stage / f"{name}.xlsx")
            (stage / "model.json").write_text(self.model.dumps(), encoding="utf-8")
            (stage / "report.html").write_text(self.report(language), encoding="utf-8")
            return sorted(Path(folder, path.name) for path in stage.iterdir())


def run(job: str, table: Source, settings: options.Fit) -> Result:
    """The one door to the jobs, for Python, the command line and the page."""
    return Result(getattr(import_module(f".jobs.{JOBS[job]}", __package__), f"fit_{job}")(table, settings))


def predict_file(model: Path, table: Path, out: Path, reading: options.Reading | None = None) -> Rows:
    """Apply a saved model to a table file, and write the rows to another."""
    fitted = load(model)
    with staged_file(out, [model_file(model), table]) as scratch:
        rows = fitted.apply(fitted.read(table, reading))
        write_table(rows.frame() if out.suffix.lower() == ".xlsx" else rows.for_file(), scratch)
    return rows


def fit_height(table: Source, **settings: Any) -> Result:
    """Fill a tree list's missing heights and sum it to plots. `options.Height` lists the settings."""
    return run("height", table, options.Height(**settings))


def _fit_tabular(job: str, table: Source, candidates: Mapping[str, Any] | None, settings: options.Tabular) -> Result:
    settings.candidates = dict(candidates or {})
    return run(job, table, settings)


def fit_site(table: Source, *, candidates: Mapping[str, Any] | None = None, **settings: Any) -> Result:
    """Rate each plot's site index. `options.Site` lists the settings; for `candidates` see `fit_yield`."""
    return _fit_tabular("site", table, candidates, options.Site(**settings))


def fit_yield(table: Source, *, candidates: Mapping[str, Any] | None = None, **settings: Any) -> Result:
    """Model stand yield from age and site factors. `options.Yield` lists the settings.

    `candidates` adds scikit-learn regressors to the comparison, by name.
    """
    return _fit_tabular("yield", table, candidates, options.Yield(**settings))


def fit_wood(table: Source, *, candidates: Mapping[str, Any] | None = None, **settings: Any) -> Result:
    """Predict wood properties from anatomy. `options.Wood` lists the settings; for `candidates` see `fit_yield`."""
    return _fit_tabular("wood", table, candidates, options.Wood(**settings))
