"""The one place that says how kernels are compiled."""

import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from .text import say
from .work import monitor

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_FAST = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, keep it on disk, and run it without the interpreter lock."""
    options = {"nogil": True, "fastmath": _FAST, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(**options)(function)


class _Announcer(event.Listener):
    """Say, once, why a first run pauses."""

    once = threading.Lock()

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith(__package__)
        if ours and self.once.acquire(blocking=False):
            monitor().notice(say("Compiling numerical kernels for this machine; later runs skip this step."))

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
