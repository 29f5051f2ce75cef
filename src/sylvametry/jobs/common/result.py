"""What a job hands back: its tables by name, its figures, its report, and its files."""

import os
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar

import pandas as pd

from ...fieldbook.book import Fieldbook
from ...modelling.assessment import Assessment
from ...report import page
from ...report.blocks import Section, Summary
from ...report.workbook import with_tables, write_workbook
from ...settings.methods import method_name
from ...tables.outputs import staged_folder
from ...tables.write import SHEET_ROWS, write_table
from ...text import Text, say
from ...work import monitor, warning_unwatched
from .job import Job
from .model import Model
from .rows import Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OwnModel = TypeVar("OwnModel", bound=Model, covariant=True)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """What a job found. Each of a job's fields that is a DataFrame is one of its `tables`, and is saved as a file."""

    job: ClassVar[Job]

    rows: Rows
    cautions: list[Text] = field(default_factory=list)  # what reading the data gave cause to warn of
    sources: list[Path] = field(default_factory=list)  # files read, besides the table

    def summary(self) -> Summary:
        """The findings in sentences."""
        raise NotImplementedError

    def sections(self) -> list[Section]:
        """The body of the report."""
        raise NotImplementedError

    @property
    def book(self) -> Fieldbook:
        return self.rows.book

    @property
    def rows_file(self) -> str:
        """The name under which the table's own rows are saved."""
        return "predictions"

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that this run has, by name. Each is an attribute too."""
        return self._frames()

    @property
    def warnings(self) -> list[Text]:
        return [*self.cautions, *self.summary().warnings]

    @property
    def notes(self) -> list[Text]:
        """Warnings, what was understood about the table, and the rows that were excluded or flagged, by reason."""
        return [*self.warnings, *self.book.account.remarks, *self.book.account.note_lines()]

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The report's matplotlib figures, by name."""
        return page.figures(self.sections())

    def __repr__(self) -> str:
        return "\n".join([*self.summary().answer, *self.warnings, *self.book.account.note_lines()])

    def _repr_html_(self) -> str:
        account = self.book.account
        return page.card(
            self.heading(), [*account.remarks, *account.note_lines()], [self.rows_file, *self.saved_tables()]
        )

    def report(self, language: str = "en") -> str:
        """The report, as one HTML document. `language` is "en" or "zh"."""
        return page.document(self.heading(), self.sections(), language)

    def save(self, folder: str | os.PathLike[str], *, language: str = "en", xlsx: bool = False) -> list[Path]:
        """Write every output. Those of this job's earlier run are replaced together, or not at all."""
        inputs = [path for path in (self.book.table.path, *self.sources) if path]
        with warning_unwatched(), staged_folder(Path(folder), inputs, job=self.job.name) as stage:
            write_table(self.rows.for_file(), stage / f"{self.rows_file}.csv", language)
            for name, table in self.saved_tables().items():
                write_table(table, stage / f"{name}.csv", language)
            if xlsx:
                _write_workbooks({self.rows_file: self.rows.for_sheet(), **self.saved_tables()}, stage, language)
            self.write_other_files(stage)
            heading = self.heading()
            sections = self.sections()
            write_workbook(stage / "results.xlsx", heading, self.sheets(sections), language)
            (stage / "report.html").write_text(page.document(heading, sections, language), encoding="utf-8")
            return sorted(Path(folder, path.name) for path in stage.iterdir())

    def sheets(self, sections: list[Section]) -> list[Section]:
        """What the workbook holds: the tables of the report's `sections`, with the user's own rows after the first."""
        first, *others = with_tables(sections)
        return [first, *self.more_sheets(), self.rows.sheet(), *others]

    def more_sheets(self) -> list[Section]:
        """The tables for people that the report leaves out."""
        return []

    def write_other_files(self, folder: Path) -> None:
        """Write whatever is neither a table nor the report."""

    def saved_tables(self) -> dict[str, pd.DataFrame]:
        """All that is saved as a table, but for the user's own rows."""
        return self._frames()

    def _frames(self) -> dict[str, pd.DataFrame]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, pd.DataFrame)}

    def _source(self) -> Text:
        path = self.book.table.path
        return say("{name} · {rows:,} rows", name=path.name if path else "DataFrame", rows=len(self.book))

    def heading(self) -> page.Heading:
        answer = self.summary().answer
        return page.Heading(title=self.job.title, source=self._source(), answer=answer, warnings=self.warnings)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Fitted(Result, Generic[OwnModel]):
    """The result of a job that fits a model."""

    model: OwnModel
    assessment: Assessment

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every input row and column, in order, with predictions, 90% intervals and notes."""
        return self.rows.frame()

    @property
    def scores(self) -> pd.DataFrame:
        """Each candidate's held-out scores, with the delivered one first."""
        return self.assessment.scores

    @property
    def held_out(self) -> pd.DataFrame:
        """Each scored row's position and fold, its observed value, and every candidate's held-out prediction."""
        return self.assessment.held_out

    def write_other_files(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.model.dumps(), encoding="utf-8")

    def saved_tables(self) -> dict[str, pd.DataFrame]:
        return {"scores": self.scores, **self.tables}

    def _source(self) -> Text:
        message = "{table} · method {method} · seed {seed}"
        return say(message, table=super()._source(), method=method_name(self.model.method), seed=self.model.seed)


def _write_workbooks(tables: dict[str, pd.DataFrame], folder: Path, language: str) -> None:
    for name, table in tables.items():
        if len(table) > SHEET_ROWS:
            message = "{name}.csv has {rows:,} rows, more than a sheet holds, so there is no {name}.xlsx."
            monitor().notice(say(message, name=name, rows=len(table)))
        else:
            write_table(table, folder / f"{name}.xlsx", language)


def paths(*sources: object) -> list[Path]:
    """Those of the settings that name files."""
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
