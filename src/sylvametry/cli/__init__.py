"""The command line: arguments to one job call. Heavy imports wait until a command runs."""

import gc
import os
import signal
import sys

STOPPED = 130, "Stopped. Earlier results are unchanged."


def main() -> None:
    """Exit with 0 on success, 2 for bad input, 1 if the system refuses, and 130 if interrupted."""
    interruption = _Interruption()
    try:
        interruption.listen()
        _tune_process()
        status, message = run(sys.argv[1:])
        interruption.stop_listening()
    except BaseException as error:
        # An import that is interrupted may raise an error of its own in place of KeyboardInterrupt.
        if not (interruption.happened or isinstance(error, KeyboardInterrupt)):
            raise
        status, message = STOPPED
    _leave(status, message)


class _Interruption:
    """Ctrl-C or a polite kill, wherever it lands."""

    happened = False

    def listen(self) -> None:
        sys.unraisablehook = self._unraisable
        signal.signal(signal.SIGTERM, self._interrupt)
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:  # as it is for a run in the background
            signal.signal(signal.SIGINT, self._interrupt)

    def stop_listening(self) -> None:
        """The work is over, and the process is about to end."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)

    def _interrupt(self, number: int, frame: object) -> None:
        self.happened = True
        raise KeyboardInterrupt

    def _unraisable(self, event: "sys.UnraisableHookArgs") -> None:
        """In a finaliser or a callback from C, Python would print the interruption and carry on."""
        if self.happened:
            _leave(*STOPPED)
        sys.__unraisablehook__(event)


def _tune_process() -> None:
    # The jobs spread their own work; idle BLAS threads would only spin against it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing the numerical libraries makes a million objects, and none of them is garbage.
    gc.set_threshold(500_000, 50, 50)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]


def _leave(status: int, message: str) -> None:
    if message:
        print(f"sylvametry: {message}", file=sys.stderr)
    sys.stdout.flush()
    if (status, message) == STOPPED:
        os._exit(status)  # A worker may be deep in a library call, and its result is not wanted.
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> tuple[int, str]:
    """One command's exit status and message. It imports late, so that `main` is already listening for Ctrl-C."""
    from cyclopts import CycloptsError

    from ..text import DataError, say, translate
    from .commands import app

    language = "zh" if "--language zh" in " ".join(arguments).replace("=", " ") else "en"
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
    except DataError as error:
        return 2, translate(error.text, language)
    except CycloptsError as error:
        message = "The command cannot be read: {reason}"
        return 2, str(error) if language == "en" else translate(say(message, reason=str(error)), language)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        reason = f"{error.strerror or error}{where}"
        return 1, translate(say("{reason}. Earlier results are unchanged.", reason=reason), language)
    except MemoryError:
        return 1, translate(say("This machine ran out of memory. Earlier results are unchanged."), language)
    except KeyboardInterrupt:
        return STOPPED
    return 0, ""
