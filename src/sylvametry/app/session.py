"""One browser tab: its uploads, its run and its results. Tabs share nothing."""

import asyncio
import shutil
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from shiny import Inputs, Outputs, Session, reactive, render, req, ui
from starlette.responses import FileResponse

from ..demo.run import write_inputs
from ..jobs.common.model import Model
from ..jobs.running import export_file
from ..settings.declaration import Kind
from ..text import DataError, say, translate
from ..work import Cancelled, Monitor
from . import views
from .fields import FILE_KINDS, TASKS
from .request import Finished, Request, Understanding, main_files, parsed


class Tab:
    def __init__(self, input: Inputs, session: Session) -> None:
        self.input = input
        self.session = session
        self.scratch = tempfile.TemporaryDirectory(prefix="sylvametry-", ignore_cleanup_errors=True)
        self.numbers = count()
        self.uploads: reactive.Value[dict[str, list[Path]]] = reactive.value({})
        self.done: reactive.Value[Finished | None] = reactive.value(None)
        self.monitor = Monitor()
        self.progress = ("", 0, 0)
        self.listed: dict[str, list[str]] = {}

    def t(self, text: Any) -> Any:
        with reactive.isolate():
            return translate(text, self.language, Request(self.input.task(), None, self.language).label)

    @property
    def language(self) -> str:
        return "zh" if self.input.language() == "zh" else "en"

    def new_folder(self) -> Path:
        (folder := Path(self.scratch.name, str(next(self.numbers)))).mkdir()
        return folder

    def close(self) -> None:
        self.monitor.cancel()
        self.scratch.cleanup()

    def request(self) -> tuple[Request, DataError | None]:
        """The form as it stands. A file setting only ever comes from an upload, never from typed text."""
        task = self.input.task()
        uploads = self.uploads()
        fault = None
        request = Request(task, next(iter(uploads.get("table", [])), None), self.language)
        for each in TASKS[task].fields:
            name = f"{task}_{each.name}"
            try:
                value = uploads.get(name) if each.kind in FILE_KINDS else parsed(each, self.input[name]())
            except DataError as error:
                value = None
                fault = error
            if ticked := [Path(word) for word in each.words if word in self.input[f"{name}_words"]()]:
                value = ticked if each.kind is Kind.FILE else [*(value or []), *ticked]
            if value is not None:
                request.settings[each.name] = value[0] if each.kind is Kind.FILE else value
        return request, fault

    async def tell(self, **state: Any) -> None:
        await self.session.send_custom_message("sylvametry", {name: self.t(value) for name, value in state.items()})

    async def complain(self, request: Request, error: DataError | None) -> None:
        await self.tell(field=request.field_of(error) if error else "", message=error.text if error else "")


def server(input: Inputs, output: Outputs, session: Session) -> None:
    tab = Tab(input, session)
    session.on_ended(tab.close)
    _take_files(tab)
    _show_table(tab)
    _run(tab)
    _offer_results(tab)
    _try_one(tab)


def _take_files(tab: Tab) -> None:
    def watch(name: str) -> None:
        @reactive.effect
        @reactive.event(tab.input[name])
        def _() -> None:
            (folder := tab.new_folder() / name.rpartition("_")[2]).mkdir()
            files = [
                Path(shutil.move(each["datapath"], folder / (Path(each["name"]).name.strip(".") or "file")))
                for each in tab.input[name]()
            ]
            kept = {
                field: paths
                for field, paths in tab.uploads().items()
                if name != "table" or "simulated" not in paths[0].parts
            }
            tab.uploads.set(kept | {name: main_files(files)})
            ui.update_navset("tab", "table")

    for name in [
        "table",
        *(f"{task}_{each.name}" for task in TASKS for each in TASKS[task].fields if each.kind in FILE_KINDS),
    ]:
        watch(name)

    @reactive.effect
    @reactive.event(tab.input.demo)
    def _() -> None:
        task = tab.input.task()
        table, settings = write_inputs(task, tab.new_folder() / "simulated")
        files = {
            f"{task}_{each.name}": settings[each.name]
            for each in TASKS[task].fields
            if each.kind in FILE_KINDS and each.name in settings
        }
        tab.uploads.set({"table": [table]} | {name: [Path(given)] for name, given in files.items()})
        ui.update_navset("tab", "table")

    @reactive.effect
    async def _() -> None:
        await tab.tell(files={name: ", ".join(path.name for path in paths) for name, paths in tab.uploads().items()})


def _show_table(tab: Tab) -> None:
    @reactive.extended_task
    async def understanding(request: Request, fault: DataError | None) -> tuple[Request, Understanding]:
        found = await asyncio.to_thread(request.understand)
        return request, Understanding(found.book, fault or found.error)

    @reactive.effect
    def _() -> None:
        understanding(*tab.request())

    @reactive.effect
    async def _() -> None:
        request, found = understanding.result()
        await tab.complain(request, found.error)
        names = list(found.book.columns) if found.book else None
        if names is None or names == tab.listed.get(request.task):
            return
        tab.listed[request.task] = names
        offered = {**{column: column for column in names}, "none": tab.t(say("none"))}
        for each in TASKS[request.task].fields:
            name = f"{request.task}_{each.name}"
            chosen = request.settings.get(each.name)
            if each.kind is Kind.COLUMN:
                ui.update_select(
                    name,
                    choices={"": tab.t(say("automatic")), **offered},
                    selected=chosen if chosen in offered else "",
                )
            elif each.kind is Kind.COLUMNS:
                ui.update_selectize(
                    name, choices=offered, selected=[column for column in chosen or [] if column in offered]
                )

    @render.ui
    def preview() -> Any:
        request, found = understanding.result()
        if found.book:
            return views.preview(found.book, tab.t)
        return views.empty(
            tab.t(
                say("Choose a model and its rasters, then run.")
                if request.task == "map"
                else say("Drop a table on the left, or load a simulated example.")
            )
        )

    @render.text
    def command() -> str:
        return tab.request()[0].command()


def _run(tab: Tab) -> None:
    @reactive.extended_task
    async def job(request: Request, folder: Path) -> tuple[Request, Finished | Exception]:
        try:
            return request, await asyncio.to_thread(request.run, folder, tab.monitor)
        except (DataError, Cancelled, OSError, MemoryError) as error:
            return request, error

    @reactive.effect
    @reactive.event(tab.input.run)
    async def _() -> None:
        request, fault = tab.request()
        await tab.complain(request, fault)
        if not fault and job.status() != "running":
            tab.progress = (say("Reading"), 0, 0)
            tab.monitor = Monitor(
                lambda *state: setattr(tab, "progress", state),
                lambda text: setattr(tab, "progress", (text, 0, 0)),
            )
            job(request, tab.new_folder())

    @reactive.effect
    @reactive.event(tab.input.cancel)
    def _() -> None:
        tab.monitor.cancel()

    @reactive.effect
    async def _() -> None:
        if job.status() == "running":
            reactive.invalidate_later(0.2)
            label, done, total = tab.progress
            await tab.tell(running=True, status=label, share=done / total if done < total else None)
        elif job.status() == "error":
            await tab.tell(
                running=False,
                status=say("Something went wrong inside sylvametry. The terminal has the details."),
            )
            print(repr(job.error()))
        elif job.status() == "success":
            request, outcome = job.result()
            words = {Finished: say("Done."), Cancelled: say("Cancelled.")}
            await tab.tell(
                running=False,
                status=say("See the message above.")
                if isinstance(outcome, DataError)
                else words.get(type(outcome), str(outcome)),
            )
            if isinstance(outcome, DataError):
                await tab.complain(request, outcome)
            elif isinstance(outcome, Finished):
                tab.done.set(outcome)
                ui.update_navset("tab", "results")


def _offer_results(tab: Tab) -> None:
    def done() -> Finished:
        with reactive.isolate():
            finished = tab.done()
        assert finished is not None  # The buttons are only there once a run has finished.
        return finished

    def fitted() -> Model:
        model = done().model
        assert model is not None  # Nor are the model's there without one.
        return model

    def written(name: str, write: Callable[[Path], object]) -> str:
        write(path := tab.new_folder() / name)
        return str(path)

    @render.ui
    def results() -> Any:
        if (finished := tab.done()) is None:
            return views.empty(tab.t(say("Run a job, and its report will be here.")))
        report = tab.session.dynamic_route("report", lambda request: FileResponse(finished.folder / "report.html"))
        return views.results(finished, report, tab.t)

    @render.download_button(filename="sylvametry-results.zip")
    def download_all() -> str:
        return shutil.make_archive(str(tab.new_folder() / "sylvametry-results"), "zip", done().folder)

    @render.download_button(filename="predictions.csv")
    def download_predictions() -> str:
        return str(done().folder / "predictions.csv")

    @render.download_button(filename="results.xlsx")
    def download_workbook() -> str:
        return str(done().folder / "results.xlsx")

    @render.download_button(filename="model.json")
    def download_model() -> str:
        return written("model.json", fitted().save)

    @render.download_button
    def download_export() -> str:
        kind = tab.input.format()
        try:
            return written(f"model{views.EXPORTS[kind]}", lambda path: export_file(fitted(), kind, path))
        except DataError as error:
            why = tab.t(error.text)
            ui.notification_show(why, type="error", duration=None)
            return written("not-exported.txt", lambda path: path.write_text(why, encoding="utf-8"))


def _try_one(tab: Tab) -> None:
    @reactive.calc
    def model() -> Any:
        """The model just fitted or, for the tasks that take one, the model uploaded; and a prefix for its fields."""
        if files := tab.uploads().get(f"{tab.input.task()}_model"):
            try:
                return Request("predict", None, "en", {"model": files[0]}).model(), f"trial_{next(tab.numbers)}_"
            except DataError:
                return None
        finished = tab.done()
        return finished and finished.model and (finished.model, f"trial_{next(tab.numbers)}_")

    @render.ui
    def trial_form() -> Any:
        return (
            views.trial_form(model()[0], model()[1], tab.t)
            if model()
            else views.empty(tab.t(say("Run a job or choose a saved model, then try it on one tree or plot here.")))
        )

    @render.ui
    def trial() -> Any:
        fitted, prefix = req(model())
        values = [tab.input[f"{prefix}{number}"]() for number in range(len(fitted.trial_inputs()))]
        try:
            return views.trial(fitted, values, tab.t)
        except DataError as error:
            return ui.div(tab.t(error.text), class_="message")
