"""The page's parts as HTML, by the ids of the elements that they fill. The templates escape every text."""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ..demo.examples import EXAMPLES
from ..fieldbook.account import Choice
from ..jobs.common.model import Model
from ..jobs.running import traced
from ..mapping.binding import match_name
from ..settings.declaration import Declared, Kind, names_of
from ..settings.tables import Grouping
from ..tables.units import symbol, units_like
from ..tables.words import split_pairs
from ..text import DataError, Text, in_words, say, translate
from . import trial
from .fields import FILE_KINDS, TASKS
from .messages import Message, by_label, message_of
from .reading import Understanding
from .words import WORDS
from .workspace import Desk, Workspace


class Export(NamedTuple):
    label: str
    suffix: str


LANGUAGES = {"en": "English", "zh": "中文"}
EXPORTS = {
    "xlsx": Export(say("Excel calculator"), ".xlsx"),
    "equation": Export(say("Equation"), ".txt"),
    "latex": Export("LaTeX", ".tex"),
    "python": Export("Python", ".py"),
    "r": Export("R", ".R"),
    "onnx": Export("ONNX", ".onnx"),
}
ROWS_SHOWN = 12
COLUMNS_SHOWN = 60
LONGEST_CELL = 60
# Of applying a model, the settings that are shown first where the model takes them.
FIRST_FOR_MODELS = ("dbh", "height", "species", "target", "to_age", "years")
OF_LAYERS = ("inputs", "categorical")  # With rasters, these choose among the layers.


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    return jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def shell(language: str) -> str:
    words = {name: translate(text, language) for name, text in WORDS.items()}
    return _templates().get_template("page.html").render(language=language, languages=LANGUAGES, words=words)


def state(workspace: Workspace, address: str, language: str) -> dict[str, Any]:
    desk = workspace.desk
    view = _View(desk=desk, language=language)
    form, panes = (view.macros(name) for name in ("form.html", "panes.html"))
    main, more = view.fields()
    finished = desk.finished
    parts = {
        "task": form.tasks(TASKS),
        "form": form.skeleton(TASKS[workspace.task], main, more, workspace.task in EXAMPLES),
        **{f"field_{each.name}": form.field(each) for each in [*main, *more]},
        "more_count": form.count(sum(each.name in desk.form.values or each.name in desk.form.files for each in more)),
        "model_inputs": form.model_inputs(),
        "actions": form.actions(workspace.running),
        "progress": form.progress(workspace.running),
        "tabs": panes.tabs(workspace.pane),
        "preview": panes.preview(),
        "stale": panes.stale(),
        "results": panes.results(finished, f"{address}/{workspace.task}"),
        **({"exports": panes.exports(f"{address}/{workspace.task}")} if finished and finished.export_remarks else {}),
        "trial_form": panes.trial_form(),
        "trial": panes.trial() if workspace.pane == "trial" else "",
        "command": panes.command(),
    }
    return {
        "version": workspace.version,
        "task": workspace.task,
        "pane": workspace.pane,
        "busy": bool(workspace.running) or desk.is_reading,
        "parts": {name: str(part).strip() for name, part in parts.items()},
    }


def _brief(text: str) -> str:
    return f"{float(text):.6g}" if re.fullmatch(r"-?\d{1,4}\.\d{7,}", text) else text[:LONGEST_CELL]


class Heading(NamedTuple):
    """Of a column in the preview."""

    name: str
    taken: Choice | None
    units: list[str]  # that it can be corrected to


@dataclass(kw_only=True)
class _View:
    """What the templates ask of a desk."""

    desk: Desk
    language: str

    def macros(self, template: str) -> Any:
        names = {"view": self, "desk": self.desk, "form": self.desk.form, "Kind": Kind, "FILE_KINDS": FILE_KINDS}
        words = {name: self.t(text) for name, text in WORDS.items()}
        helpers = {"t": self.t, "words": words, "TASKS": TASKS, "EXPORTS": EXPORTS, "symbol": symbol}
        return _templates().get_template(template).make_module(names | helpers)

    def t(self, text: Any) -> Any:
        return translate(text, self.language, by_label(self.desk.form, self.language))

    @property
    def found(self) -> Understanding:
        return self.desk.understood or Understanding(form=self.desk.form)

    def fields(self) -> tuple[list[Declared], list[Declared]]:
        """The main ones, and the rest. A saved model has only those that it takes."""
        form = self.desk.form
        main = TASKS[form.task].main
        shown = list(form.fields.values())
        if form.task == "predict" and (model := self.found.model):
            taken = {*main, *model.settings, *names_of(Grouping), *form.values}
            shown = [each for each in shown if each.name in taken]
            main = [*main, *FIRST_FOR_MODELS]
        return [each for each in shown if each.name in main], [each for each in shown if each.name not in main]

    def options(self, each: Declared) -> list[str]:
        """The columns that a field offers."""
        found = self.found
        return found.layers if found.layers and each.name in OF_LAYERS else found.columns

    def pairs(self, name: str) -> dict[str, str]:
        return split_pairs(self.desk.form.values.get(name))

    @cached_property
    def message(self) -> Message | None:
        desk = self.desk
        stop = desk.current_stop
        error = stop.error if stop else None
        if error is None and not desk.is_reading:
            error = self.found.error
        if error is None:
            return None
        message = message_of(error, desk.form, self.found.columns, self.language)
        is_obvious = message.is_waiting and message.field in ("table", "model") and not stop
        return None if is_obvious else message

    @property
    def status(self) -> str:
        desk = self.desk
        if stop := desk.current_stop:
            return stop.status
        return say("Done.") if desk.finished and not desk.is_stale else ""

    @property
    def cleared(self) -> Text | None:
        form = self.desk.form
        earlier = self.desk.earlier or form
        names = [
            ", ".join(earlier.files[name].groups) if name in earlier.files else form.fields[name].label or name
            for name in form.lacks(earlier)
        ]
        return say("Cleared with the earlier table: {names}.", names=in_words(names)) if names else None

    def export_remarks(self) -> tuple[list[Text], bool]:
        """What an export would be, and whether it can be made."""
        finished = self.desk.finished
        assert finished is not None
        if not (self.desk.export_plot and finished.model):
            return finished.export_remarks, True
        try:
            return traced(finished.model, self.desk.export_plot)[0].about[1:], True
        except DataError as error:
            return [error.text], False

    def headings(self) -> list[Heading]:
        """The columns in use come first. A layer's unit is its file's, and cannot be corrected here."""
        book = self.found.book
        assert book is not None
        taken = {name: choice for choice in reversed(book.account.choices) for name in choice.columns}

        def heading(name: str) -> Heading:
            unit = taken[name].unit if name in taken and name not in book.added else None
            if unit and book.role(name) == "aspect":
                return Heading(name, taken[name], ["deg", "code"])
            return Heading(name, taken.get(name), units_like(unit) if unit else [])

        return [heading(name) for name in sorted(book.columns, key=lambda name: name not in taken)[:COLUMNS_SHOWN]]

    def rows(self, headings: list[Heading]) -> list[list[str]]:
        book = self.found.book
        assert book is not None
        return [[_brief(book[each.name].cell(row)) for each in headings] for row in range(min(len(book), ROWS_SHOWN))]

    @property
    def about_table(self) -> str:
        book = self.found.book
        assert book is not None
        assert book.table.path is not None
        message = "{name}: {rows:,} rows and {columns} columns. Columns in grey are not used."
        return say(message, name=book.table.path.name, rows=len(book), columns=len(book.columns))

    def map_inputs(self) -> dict[str, str | None]:
        """Each input that a map needs, with the layer that gives it."""
        model: Model | None = self.found.model
        try:
            predictor = model.predictor() if model and self.desk.form.task == "map" else None
        except DataError:
            return {}
        inputs = [each.name for each in predictor.inputs if each.name not in predictor.constants] if predictor else []
        return {name: match_name(name, self.found.layers) for name in inputs}

    def entries(self) -> list[trial.Entry]:
        model = self.desk.model
        return trial.entries(model, self.desk.tried) if model else []

    def tried(self) -> tuple[list[trial.Card], list[Any]]:
        model = self.desk.model
        try:
            return trial.predict_one(model, self.entries()) if model else ([], [])
        except DataError as error:
            return [], [error.text]
