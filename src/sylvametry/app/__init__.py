"""The local page: clicks to one job call. It holds no statistics."""

import socket
import tempfile
import threading
import webbrowser
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from ..jobs.registry import JOBS
from ..text import DataError, missing_extra, say

LOOPBACK = "127.0.0.1"
WARMED = ("learners.network_training", "learners.boosting", "report.figure")


def serve(port: int = 0, browser: bool = True) -> None:
    try:
        import uvicorn

        from .guard import OwnPageOnly
        from .routes import Routes
    except ImportError as error:
        raise missing_extra("app") from error

    for module in WARMED:  # Now, so that the first run starts at once.
        import_module(f"..{module}", __name__)
    for job in JOBS.values():
        import_module(f"{job.package}.fit")
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise DataError(say("{@port}: {port} cannot be used. Leave it out to get a free one.", port=port)) from error
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
    print(f"sylvametry is at {address} (Ctrl-C stops it)", flush=True)
    if browser:
        threading.Timer(0.3, webbrowser.open, [address]).start()
    with tempfile.TemporaryDirectory(prefix="sylvametry-", ignore_cleanup_errors=True) as root:
        routes = Routes(Path(root))
        config = uvicorn.Config(OwnPageOnly(routes.app()), log_level="warning", ws="none", timeout_graceful_shutdown=1)
        with suppress(KeyboardInterrupt):  # the usual way to close it
            uvicorn.Server(config).run([listener])
        routes.close()
