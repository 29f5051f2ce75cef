"""The page's changing parts: the table as understood, the results, and the form for one tree or plot."""

import re
from collections.abc import Callable
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
from shiny import ui

from ..fieldbook.book import Fieldbook, open_fieldbook
from ..fieldbook.vocabulary import header
from ..jobs.common.model import Model
from ..jobs.common.settings import Predict
from ..modelling.inputs import Input
from ..tables.units import convert, units_like
from ..text import say
from .request import Finished

Translate = Callable[[Any], Any]
ROWS_SHOWN, COLUMNS_SHOWN = 12, 60
EXPORTS = {"xlsx": ".xlsx", "equation": ".txt", "latex": ".tex", "python": ".py", "r": ".R", "onnx": ".onnx"}


def empty(text: str) -> Any:
    return ui.div(text, class_="empty")


def _brief(text: str) -> str:
    return f"{float(text):.6g}" if re.fullmatch(r"-?\d{1,4}\.\d{7,}", text) else text[:60]


def preview(book: Fieldbook, t: Translate) -> Any:
    """The columns in use come first, each with what it was taken for and a unit that can be corrected."""
    taken = {name: choice for choice in reversed(book.account.choices) for name in choice.columns}
    names = sorted(book.columns, key=lambda name: name not in taken)[:COLUMNS_SHOWN]

    def heading(name: str) -> Any:
        if name not in taken:
            return ui.tags.th(name, class_="unused")
        purpose, unit = taken[name].purpose, taken[name].unit
        choices = ["deg", "code"] if unit == "code" else units_like(unit) if unit else []
        units = [ui.tags.option(each, selected=each == unit) for each in choices]
        picker = ui.tags.select(*units, class_="unit", data_column=name, aria_label=t(say("Unit"))) if units else None
        return ui.tags.th(name, ui.div(ui.span(t(purpose), class_="role"), picker))

    rows = [
        ui.tags.tr(
            *(ui.tags.td(_brief(book[name].cell(row)), class_=None if name in taken else "unused") for name in names)
        )
        for row in range(min(len(book), ROWS_SHOWN))
    ]
    summary = say(
        "{name}: {rows:,} rows and {columns} columns. Columns in grey are not used.",
        name=book.table.path.name if book.table.path else "",
        rows=len(book),
        columns=len(book.columns),
    )
    return ui.div(
        ui.p(t(summary), class_="summary"),
        ui.div(ui.tags.table(ui.tags.tr(*map(heading, names)), *rows), class_="sheet"),
        *(ui.p(t(remark), class_="remark") for remark in [*book.account.remarks, *book.account.note_lines()]),
    )


def results(done: Finished, report: str, t: Translate) -> Any:
    labels = {
        "xlsx": say("Workbook"),
        "equation": say("Equation"),
        "latex": "LaTeX",
        "python": "Python",
        "r": "R",
        "onnx": "ONNX",
    }
    buttons = [ui.download_button("download_all", t(say("All results")), class_="btn-primary")]
    if (done.folder / "predictions.csv").exists():
        buttons.append(ui.download_button("download_predictions", t(say("Predictions"))))
    if (done.folder / "results.xlsx").exists():
        buttons.append(ui.download_button("download_workbook", t(say("Workbook"))))
    if done.model:
        formats = ui.input_select("format", None, {name: t(label) for name, label in labels.items()}, width="130px")
        buttons.append(ui.download_button("download_model", t(say("Model"))))
        buttons.append(ui.div(formats, ui.download_button("download_export", t(say("Export"))), class_="export"))
    shown = (
        ui.tags.iframe(src=report, sandbox="", title=t(say("Results")))
        if (done.folder / "report.html").exists()
        else None
    )
    return ui.div(
        ui.div(ui.span(t(say("Download:"))), *buttons, class_="downloads"),
        *(ui.p(t(line)) for line in done.answer),
        shown,
        class_="results",
    )


def _unit(each: Input) -> str | None:
    return "deg" if each.kind == "aspect" else each.unstated or each.unit


def trial_form(model: Model, prefix: str, t: Translate) -> Any:
    def control(number: int, each: Input) -> Any:
        if each.classes:
            return ui.input_select(
                f"{prefix}{number}",
                each.name,
                each.spellings,
                selected=each.spellings[int(np.nan_to_num(each.usual))],
            )
        usual = convert(np.array(each.usual), each.unit, each.unstated)
        label = each.name + (f" ({_unit(each)})" if _unit(each) not in (None, header(each.name).unit) else "")
        return ui.input_text(
            f"{prefix}{number}",
            label,
            f"{float(f'{usual:.4g}'):g}" if np.isfinite(usual) else "",
            placeholder=t(say("optional")),
        )

    return ui.div(
        ui.p(t(say("Change a value, and the prediction follows.")), class_="summary"),
        ui.div(*starmap(control, enumerate(model.trial_inputs())), class_="trial-form"),
    )


def trial(model: Model, values: list[str], t: Translate) -> Any:
    inputs = model.trial_inputs()
    book = open_fieldbook(pd.DataFrame({each.name: [value] for each, value in zip(inputs, values, strict=True)}))
    book.units |= {each.name: _unit(each) for each in inputs if not each.classes}
    rows = model.apply(book, Predict())
    cards = []
    for lower in [name for name in rows.added if name.endswith("_lower")]:
        name = lower.removesuffix("_lower")
        value, low, high = (
            rows.added[column][0]
            for column in (name if name in rows.added else f"{name}_predicted", lower, f"{name}_upper")
        )
        digits = int(np.clip(2 - np.floor(np.log10(abs(value))), 0, 6)) if abs(value) > 0 else 1
        interval = say("90% interval: {low} to {high}", low=f"{low:,.{digits}f}", high=f"{high:,.{digits}f}")
        cards.append(
            ui.div(
                ui.div(name),
                ui.strong(f"{value:,.{digits}f}" if value == value else "–"),
                ui.div(t(interval) if value == value else ""),
                class_="prediction",
            )
        )
    return ui.div(
        ui.div(*cards, class_="predictions"), *(ui.p(t(note), class_="remark") for note in book.account.notes)
    )
