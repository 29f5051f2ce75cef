"""A job, as the registry lists it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from ...settings.tables import Reading
from ...text import Text

if TYPE_CHECKING:
    from ...fieldbook.book import Fieldbook
    from .result import Result


class Steps(Protocol):
    """What a job's `fit.py` holds. Each function takes the job's own settings."""

    def wanted(self, settings: Any) -> Sequence[str | None]:
        """The roles and names of the columns that it looks for, which tell a file's sheet and header."""

    def understand(self, book: "Fieldbook", settings: Any) -> object:
        """Read the table and fit nothing. The book's account says what was found."""

    def fit(self, book: "Fieldbook", settings: Any) -> "Result":
        """Understand the table, and do the job."""


@dataclass(frozen=True)
class Feed:
    """A file of one job's results that another job takes."""

    file: str
    job: str
    setting: str = "table"
    needs: tuple[str, ...] = ()  # the roles of columns, of which the table must have one


PLOT_FEEDS = (
    Feed("plots.csv", "site", needs=("age",)),
    Feed("plots.csv", "yield", needs=("volume", "biomass", "basal_area")),
    Feed("plots.csv", "growth", needs=("year", "visit", "age")),
    Feed("plots.csv", "volume", needs=("x", "longitude")),
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Job:
    """All that a front end needs before a run. Nothing numerical is loaded for it, so `--help` is instant."""

    name: str  # of its command
    package: str
    title: Text
    purpose: str
    table: Text  # what it takes
    settings: type[Reading]
    always_writes: tuple[str, ...] = ("predictions.csv", "scores.csv", "model.json", "report.html", "results.xlsx")
    main_tables: Mapping[str, Text] = field(default_factory=dict)  # the files that most users want, with their titles
    feeds: tuple[Feed, ...] = ()
    model_module: str = "..common.table_model"  # from its package

    @property
    def steps(self) -> Steps:
        return import_module(f"{self.package}.fit")

    def load_model_parts(self) -> None:
        """Define the classes that its saved models hold."""
        import_module(self.model_module, self.package)
