"""The one place that says how kernels are compiled."""

import hashlib
import re
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from .text import say
from .work import monitor

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_FAST = {"reassoc", "contract", "nsz", "arcp"}
_RELATIVE_IMPORT = re.compile(r"^from (?P<dots>\.+)(?P<module>[\w.]*) import (?P<names>\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, keep it on disk, and run it without the interpreter lock."""
    options = {"nogil": True, "fastmath": _FAST, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        # numba builds the kernels and constants of other files into this one, yet checks only this one's file
        # for changes. It names its cache files after the function, so the name carries a digest of them all.
        function.__qualname__ = f"{function.__name__}_{_digest(Path(function.__code__.co_filename))}"
        return numba.njit(cache=True, **options)(function)
    except (OSError, RuntimeError):  # The source cannot be read, or there is nowhere to write a cache.
        return numba.njit(**options)(function)


@cache
def _digest(module: Path) -> str:
    """Of a module's source, of this one's, and of every module of the package that they import, however deeply."""
    sources: dict[Path, str] = {}
    waiting = [module, Path(__file__)]
    while waiting:
        path = waiting.pop()
        if path not in sources:
            sources[path] = path.read_text(encoding="utf-8")
            waiting += _imported(path, sources[path])
    return hashlib.sha256("".join(sources.values()).encode()).hexdigest()[:12]


def _imported(path: Path, source: str) -> list[Path]:
    """The files that a module's top-level relative imports read."""
    files = []
    for found in _RELATIVE_IMPORT.finditer(source):
        home = path.parents[len(found["dots"]) - 1].joinpath(*found["module"].split("."))
        files += [home.with_suffix(".py"), home / "__init__.py"]
        files += [home / f"{name}.py" for name in re.findall(r"\w+", found["names"])]
    return [file for file in files if file.is_file()]


class _Announcer(event.Listener):
    """Say, once, why a first run pauses."""

    once = threading.Lock()

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""  # A user's own function may have none.
        ours = module.startswith(__package__)
        if ours and self.once.acquire(blocking=False):
            monitor().notice(say("Compiling numerical kernels for this machine; later runs skip this step."))

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
