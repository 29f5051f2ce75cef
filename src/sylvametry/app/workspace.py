"""One browser tab's work: a form for each task, the run, and the results. It outlasts the page that shows it."""

import shutil
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from ..demo.examples import EXAMPLES, write_example
from ..jobs.common.model import Model
from ..text import DataError, Text, say
from ..work import Cancelled, Monitor, watched
from .fields import TASKS
from .form import EXAMPLE_FOLDER, Form
from .outcome import Finished, run_form
from .reading import Understanding, understand
from .uploads import Files, Folder

WENT_WRONG = say("Something went wrong inside sylvametry. The terminal has the details.")


@dataclass(frozen=True)
class Stop:
    """Why a form gave no result."""

    form: Form
    status: Text | str
    error: DataError | None = None


@dataclass
class Desk:
    """All that belongs to one task."""

    form: Form
    understood: Understanding | None = None  # of this form, or while that is being read, of an earlier one
    finished: Finished | None = None
    stop: Stop | None = None
    earlier: Form | None = None  # as it was before another table cleared its settings
    tried: dict[str, str] = field(default_factory=dict)
    export_plot: str = ""  # whose calibrated curves a height model's export has

    @property
    def is_reading(self) -> bool:
        return self.understood is None or self.understood.form != self.form

    @property
    def current_stop(self) -> Stop | None:
        return self.stop if self.stop and self.stop.form == self.form else None

    @property
    def is_stale(self) -> bool:
        return self.finished is not None and self.finished.form != self.form

    @property
    def model(self) -> Model | None:
        """The one to try: the saved model that the task takes, or else the one that it fitted."""
        source = self.understood if "model" in self.form.fields else self.finished
        return source.model if source else None


@dataclass
class Running:
    monitor: Monitor
    label: str
    share: float | None = None


class Workspace:
    """Hold `lock` to read or change it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = threading.RLock()
        self.version = 0  # rises with every change
        self.task = next(iter(TASKS))
        self.pane = "table"
        self.desks = {name: Desk(Form(name), Understanding(form=Form(name))) for name in TASKS}
        self.running: Running | None = None
        self.arriving: dict[str, Folder] = {}  # the files of each upload that is under way
        self._reader = ThreadPoolExecutor(1)

    @property
    def desk(self) -> Desk:
        return self.desks[self.task]

    def close(self) -> None:
        self.cancel()
        self._reader.shutdown(wait=False, cancel_futures=True)

    def choose(self, task: str) -> None:
        self.task = task
        self.pane = "results" if self.desk.finished else "table"

    def change(self, form: Form) -> None:
        desk = self.desks[form.task]
        old = desk.form
        is_new_table = old.files.get("table") != form.files.get("table")
        if is_new_table and form.lacks(old):
            desk.earlier = old
        desk.form = form
        desk.stop = None
        if is_new_table or old.files.get("model") != form.files.get("model"):
            desk.understood = None
            desk.tried = {}
        if old.files != form.files:
            self.pane = "table"
        self._reader.submit(self._read, desk, form)

    def _read(self, desk: Desk, form: Form) -> None:
        if desk.form is not form:  # It has changed again since.
            return
        try:
            found = understand(form)
        except Exception:
            traceback.print_exc()
            found = Understanding(form=form, error=DataError(WENT_WRONG))
        with self.lock:
            if desk.form is form:
                desk.understood = found
                self.version += 1

    def take_upload(self, name: str, batch: str, names: list[str]) -> None:
        folder = self.arriving.pop(batch)
        desk = self.desk
        files = Files(folder, {each: each for each in names if (folder.path / each).is_file()}, name == "scene")
        try:
            self.change(desk.form.with_upload(name, files))
        except DataError as error:
            desk.stop = Stop(desk.form, "", error)

    def load_example(self) -> None:
        folder = Folder(self.root)
        table = write_example(self.task, folder.path)
        example = EXAMPLES[self.task]
        files = {
            name: Files(folder, {file: f"{EXAMPLE_FOLDER}/{file}"}, is_example=True)
            for name, file in {"table": table.name, **example.files}.items()
        }
        self.change(Form(self.task, {name: str(value) for name, value in example.settings.items()}, files))
        self.desk.earlier = None

    def feed(self, place: int, language: str) -> None:
        """Hand one of the results to another task, and turn to that."""
        finished = self.desk.finished
        assert finished is not None
        feed = finished.feeds[place]
        folder = Folder(self.root)
        shutil.copyfile(finished.folder(language).path / feed.file, folder.path / feed.file)
        files = Files(folder, {feed.file: f"{finished.form.out}/{feed.file}"}, awaits_table=feed.setting != "table")
        self.task = feed.job
        self.change(self.desk.form.with_upload(feed.setting, files))

    def start(self, language: str) -> None:
        if self.running:
            return
        running = Running(Monitor(), say("Reading"))

        def progress(label: str, done: int = 0, total: int = 0) -> None:
            running.label = label
            running.share = done / total if done < total else None

        running.monitor = Monitor(progress=progress, notice=progress)
        self.running = running
        self.desk.stop = None
        threading.Thread(target=self._run, args=(self.desk, self.desk.form, running, language), daemon=True).start()

    def cancel(self) -> None:
        if self.running:
            self.running.monitor.cancel()

    def _run(self, desk: Desk, form: Form, running: Running, language: str) -> None:
        finished = None
        stop = None
        try:
            with watched(running.monitor):
                finished = run_form(form, self.root, language)
        except DataError as error:
            stop = Stop(form, say("It did not run. See the message above."), error)
        except Cancelled:
            stop = Stop(form, say("Cancelled."))
        except (OSError, MemoryError) as error:
            stop = Stop(form, str(error) or say("This machine ran out of memory. Earlier results are unchanged."))
        except Exception:
            traceback.print_exc()
            stop = Stop(form, WENT_WRONG)
        with self.lock:
            self.running = None
            desk.stop = stop
            if finished:
                desk.finished = finished
                desk.export_plot = ""
                desk.tried = {}
                self.pane = "results" if desk is self.desk else self.pane
            self.version += 1

    def act(self, action: str, given: dict, language: str) -> None:
        """One click or entry. It is for the task that the page showed."""
        self.version += 1
        if action == "task":
            self.choose(given["value"])
            return
        self.task = given["task"]
        form = self.desk.form
        match action:
            case "set":
                for name, value in given["values"].items():
                    form = form.with_value(name, value)
                self.change(form)
            case "pair":
                self.change(form.with_pair(given["name"], given["key"], given["value"]))
            case "upload":
                self.take_upload(given["name"], given["batch"], given["files"])
            case "remove":
                self.change(form.without_file(given["name"], given["key"]))
            case "layer":
                self.change(form.with_layer_name(given["name"], given["key"], given["value"]))
            case "restore":
                self.change(form.with_settings_of(self.desk.earlier or form))
                self.desk.earlier = None
            case "export_plot":
                self.desk.export_plot = given["value"].strip()
            case "example":
                self.load_example()
            case "feed":
                self.feed(int(given["value"]), language)
            case "try":
                self.desk.tried[given["key"]] = given["value"]
            case "pane":
                self.pane = given["value"]
            case "run":
                self.start(language)
            case "cancel":
                self.cancel()
