"""The page's addresses. A tab reaches its workspace by a secret that only it holds."""

import secrets
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from ..jobs.running import export_file
from ..text import DataError, naming_settings, translate
from . import views
from .fields import TASKS
from .messages import by_label
from .outcome import Finished
from .uploads import Folder
from .workspace import Workspace

ALL_RESULTS = "sylvametry-results.zip"
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:"}


def _language(request: Request) -> str:
    language = request.query_params.get("lang") or request.headers.get("accept-language", "")[:2]
    return language if language in views.LANGUAGES else "en"


class Routes:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.workspaces: dict[str, Workspace] = {}

    def app(self) -> Starlette:
        routes = [
            Route("/", self.page),
            Route("/new", self.new, methods=["POST"]),
            Route("/w/{secret}/state", self.state),
            Route("/w/{secret}/{action}", self.act, methods=["POST"]),
            Route("/w/{secret}/upload/{batch}", self.upload, methods=["PUT"]),
            Route("/w/{secret}/{task}/export", self.export),
            Route("/w/{secret}/{task}/{name}", self.result),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
        return Starlette(routes=routes)

    def close(self) -> None:
        for workspace in self.workspaces.values():
            workspace.close()

    def _workspace(self, request: Request) -> Workspace:
        if workspace := self.workspaces.get(request.path_params["secret"]):
            return workspace
        raise HTTPException(410)

    def page(self, request: Request) -> Response:
        return HTMLResponse(views.shell(_language(request)), headers=POLICY)

    def new(self, request: Request) -> Response:
        secret = secrets.token_urlsafe()
        self.workspaces[secret] = Workspace(self.root)
        return JSONResponse({"secret": secret})

    def state(self, request: Request) -> Response:
        """The page's parts, unless it has seen this version of them."""
        workspace = self._workspace(request)
        with workspace.lock:
            if request.query_params.get("seen") == str(workspace.version) and not workspace.running:
                return JSONResponse(None)
            return JSONResponse(views.state(workspace, f"w/{request.path_params['secret']}", _language(request)))

    async def act(self, request: Request) -> Response:
        workspace = self._workspace(request)
        given = await request.json()
        action = request.path_params["action"]
        if given.get("value" if action == "task" else "task") not in TASKS:
            raise HTTPException(400)

        def act() -> Response:
            with workspace.lock:
                try:
                    workspace.act(action, given, _language(request))
                except LookupError as error:  # It came from a copy of the page that is out of date.
                    raise HTTPException(409) from error
                return self.state(request)

        return await run_in_threadpool(act)

    async def upload(self, request: Request) -> Response:
        workspace = self._workspace(request)
        name = request.query_params["name"]
        if name != Path(name).name or not name.strip("."):
            raise HTTPException(400)
        folder = workspace.arriving.setdefault(request.path_params["batch"], Folder(self.root))
        with (folder.path / name).open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
        return JSONResponse(None)

    def _finished(self, request: Request) -> Finished:
        desk = self._workspace(request).desks.get(request.path_params["task"])
        if desk is None or desk.finished is None:
            raise HTTPException(404)
        return desk.finished

    def result(self, request: Request) -> Response:
        finished = self._finished(request)
        name = request.path_params["name"]
        if name not in [*finished.names, ALL_RESULTS]:
            raise HTTPException(404)
        folder = finished.folder(_language(request))
        if name != ALL_RESULTS:
            return FileResponse(folder.path / name, filename=None if name == "report.html" else name)

        def pack(path: Path) -> Path:
            with zipfile.ZipFile(path / ALL_RESULTS, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for each in finished.names:
                    archive.write(folder.path / each, each)
            return path / ALL_RESULTS

        return self._made(pack)

    def export(self, request: Request) -> Response:
        finished = self._finished(request)
        language = _language(request)
        kind = request.query_params.get("format", "")
        if finished.model is None or kind not in views.EXPORTS:
            raise HTTPException(404)
        model = finished.model

        def write(folder: Path) -> Path:
            path = folder / f"model{views.EXPORTS[kind].suffix}"
            with naming_settings(by_label(finished.form, language)):
                try:
                    export_file(model, kind, path, request.query_params.get("plot") or None, language)
                except DataError as error:
                    path = folder / "not-exported.txt"
                    path.write_text(translate(error.text, language), encoding="utf-8")
            return path

        return self._made(write)

    def _made(self, make: Callable[[Path], Path]) -> Response:
        """A file that is made for one download. Its folder is referred to until it has been sent."""
        folder = Folder(self.root)
        path = make(folder.path)
        held: Any = BackgroundTask(lambda: folder)
        return FileResponse(path, filename=path.name, background=held)
