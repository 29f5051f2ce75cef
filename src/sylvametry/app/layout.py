"""The page's fixed parts."""

from functools import partial
from pathlib import Path
from typing import Any

from shiny import ui
from starlette.requests import Request

from ..demo.run import EXAMPLES
from ..settings.declaration import Declared, Kind
from ..text import say, translate
from .fields import FILE_KINDS, TABLES, TASKS

STATIC = Path(__file__).with_name("static")
LANGUAGES = {"en": "English", "zh": "中文"}


def page(request: Request) -> Any:
    language = request.query_params.get("lang") or request.headers.get("accept-language", "")[:2]
    language = language if language in LANGUAGES else "en"
    t = partial(translate, language=language)

    def step(number: int, title: str) -> Any:
        return ui.h2(ui.span(number), t(title))

    def upload(name: str, label: Any, accept: str | None = None) -> Any:
        return ui.input_file(
            name,
            label,
            multiple=True,
            accept=accept.split(",") if accept else None,
            button_label=t(say("Browse")),
            placeholder=t(say("or drop a file here")),
            width="100%",
        )

    def control(task: str, each: Declared) -> Any:
        name = f"{task}_{each.name}"
        label = t(each.label)
        automatic = t(say("automatic"))
        if each.kind in FILE_KINDS:
            widget = upload(name, label)
            if each.words:
                choices = {word: t(text) for word, text in each.words.items()}
                widget = ui.div(widget, ui.input_checkbox_group(f"{name}_words", None, choices, width="100%"))
        elif each.kind is Kind.FLAG:
            widget = ui.input_checkbox(name, label)
        elif each.kind is Kind.COLUMNS:
            widget = ui.input_selectize(
                name, label, [], multiple=True, options={"placeholder": automatic}, width="100%"
            )
        elif each.kind in (Kind.COLUMN, Kind.CHOICE):
            choices = {"": automatic} if each.default is None else {}
            choices |= {value: t(text) for value, text in each.choices.items()}
            widget = ui.input_select(name, label, choices, selected=each.default, width="100%")
        else:
            example = t(each.hint) if each.default is None else str(each.default)
            widget = ui.input_text(name, label, placeholder=example, update_on="blur", width="100%")
        return ui.div(widget, ui.div(id=f"{name}_message", class_="message", role="alert"), class_="field")

    forms = [
        ui.panel_conditional(
            f"input.task === '{name}'",
            *(control(name, each) for each in task.main),
            ui.tags.details(ui.tags.summary(t(say("More settings"))), *(control(name, each) for each in task.more)),
        )
        for name, task in TASKS.items()
    ]
    choices = ui.div(
        step(1, say("Choose a job")),
        ui.input_radio_buttons(
            "task", None, {name: t(task.title) for name, task in TASKS.items()}, inline=True, width="100%"
        ),
        *(
            ui.panel_conditional(f"input.task === '{name}'", ui.p(t(task.about), class_="about"))
            for name, task in TASKS.items()
        ),
        step(2, say("Give it data, and check the settings")),
        ui.panel_conditional(
            "input.task !== 'map'",
            ui.div(
                upload("table", t(say("Table (CSV, Excel, dBase…)")), TABLES),
                ui.div(id="table_message", class_="message", role="alert"),
                class_="field",
            ),
        ),
        ui.panel_conditional(
            f"{list(EXAMPLES)}.includes(input.task)",
            ui.input_action_link("demo", t(say("Load a simulated example"))),
        ),
        *forms,
        class_="choices",
    )
    actions = ui.div(
        ui.input_action_button("run", t(say("Run")), class_="btn-primary"),
        ui.input_action_button("cancel", t(say("Cancel")), class_="btn-outline-secondary"),
        ui.div(ui.div(id="status", role="status"), ui.tags.progress(id="bar"), class_="state"),
        class_="actions",
    )
    tabs = ui.navset_underline(
        ui.nav_panel(t(say("Table")), ui.output_ui("preview"), value="table"),
        ui.nav_panel(t(say("Results")), ui.output_ui("results"), value="results"),
        ui.nav_panel(t(say("Try one")), ui.output_ui("trial_form"), ui.output_ui("trial"), value="trial"),
        id="tab",
    )
    links = [
        ui.a(name, href=f"?lang={code}", class_="current" if code == language else None)
        for code, name in LANGUAGES.items()
    ]
    return ui.page_bootstrap(
        ui.head_content(
            ui.tags.link(rel="stylesheet", href="static/page.css"),
            ui.tags.link(rel="icon", href="data:,"),
            ui.tags.script(src="static/page.js"),
        ),
        ui.tags.header(
            ui.h1("sylvametry"),
            ui.span(t(say("Runs on this computer. Your data never leave it."))),
            ui.tags.nav(*links),
        ),
        ui.div(ui.input_text("language", None, language), hidden=True),
        ui.tags.main(
            ui.tags.aside(choices, actions),
            ui.tags.section(
                tabs,
                ui.div(
                    ui.span(t(say("The same on the command line:"))),
                    ui.output_text("command", container=ui.code),
                    class_="command",
                ),
            ),
        ),
        title="sylvametry",
        lang="zh-Hans" if language == "zh" else "en",
    )
