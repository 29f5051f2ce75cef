"""Put a run's files in place, all at once or not at all.

A run replaces only the files that its own job wrote and that nobody has changed since. Any other file in its
way is kept under another name, and an input is never touched.
"""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import locket

from ..text import DataError, say
from ..work import monitor
from .manifest import MANIFEST, Manifest, Written, checksum, read_manifest, write_manifest

LOCK = ".sylvametry.lock"
FOLDER_STAGE = ".sylvametry-new-"
FILE_STAGE = ".sylvametry-file-"
ASIDE = ".sylvametry-old"  # holds the earlier files during a swap
IN_THE_WAY = ".kept"  # within ASIDE: those of them that must outlive the swap
INCOMING = "incoming"  # within ASIDE: the record of the new files, made once all the earlier ones are out
POLL_SECONDS = 0.2  # how soon a run that waits for the folder notices that it was stopped


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    sources = list(inputs)
    for target in targets:
        if _among(target, sources):
            message = "{path} is an input, and an output would replace it. Choose another {@out}."
            raise DataError(say(message, path=str(target)))


def check_folder(folder: Path, inputs: Iterable[Path] = (), *, job: str) -> None:
    """Fail before the work, not after it."""
    sources = list(inputs)
    for name, written in read_manifest(folder / MANIFEST).items():
        if written.job == job and _among(folder / name, sources):
            message = (
                "{path} is an input, and belongs to the earlier results that this run would replace. Choose "
                "another {@out}."
            )
            raise DataError(say(message, path=str(folder / name)))
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise DataError(say("{@out}: {path} is not a folder that can be written to.", path=str(nearest)))


@contextmanager
def staged_file(path: Path, inputs: Iterable[Path] = (), *, job: str | None = None) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once it is whole.

    With a `job`, what was at `path` is kept unless that job wrote it as it is. With none, it is replaced.
    """
    refuse_inputs([path], inputs)
    if path.is_dir():
        raise DataError(say("{@out}: {path} is a folder; name a file.", path=str(path)))
    path.parent.mkdir(parents=True, exist_ok=True)
    with _scratch(path.parent, FILE_STAGE) as stage:
        yield stage / path.name
        if job is None:
            (stage / path.name).replace(path)
            return
        with _locked(path.parent), _uninterrupted():
            _settle(path.parent)
            _place_file(path, stage, job)


@contextmanager
def staged_folder(
    folder: Path, inputs: Iterable[Path] = (), *, job: str, afterwards: Callable[[], None] = lambda: None
) -> Iterator[Path]:
    """Yield a scratch folder whose files then replace those of the job's last run.

    Other runs wait for the folder until these files are in place and `afterwards` has returned.
    """
    sources = list(inputs)
    check_folder(folder, sources, job=job)
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder) as is_alone:
        _settle(folder)
        for left_over in folder.glob(f"{FOLDER_STAGE}*") if is_alone else []:
            shutil.rmtree(left_over, ignore_errors=True)
        with _scratch(folder, FOLDER_STAGE) as stage:
            yield stage
            refuse_inputs([folder / path.name for path in stage.iterdir()], sources)
            _swap(folder, stage, job)
        afterwards()


def _place_file(path: Path, stage: Path, job: str) -> None:
    new = stage / path.name
    manifest = read_manifest(path.parent / MANIFEST)
    earlier = manifest.get(path.name, Written())
    manifest[path.name] = Written(job=job, sha256=checksum(new))
    if os.path.lexists(path) and not (earlier.job == job and earlier.is_intact(path)):
        _keep([path], path.parent)
    new.replace(path)
    # In a shared folder the record may be another user's. Without it, the next run merely keeps this file.
    with suppress(OSError):
        write_manifest(manifest, stage / MANIFEST)
        (stage / MANIFEST).replace(path.parent / MANIFEST)


def _swap(folder: Path, stage: Path, job: str) -> None:
    """Move the old files out and then the new ones in, so that two runs of a job never stand side by side."""
    incoming: Manifest = {path.name: Written(job=job, sha256=checksum(path)) for path in sorted(stage.iterdir())}
    earlier = read_manifest(folder / MANIFEST)
    others = {name: each for name, each in earlier.items() if each.job != job and (folder / name).exists()}
    replaced = [name for name, each in earlier.items() if each.job == job and each.is_intact(folder / name)]
    in_the_way = [name for name in incoming if name not in replaced and os.path.lexists(folder / name)]
    write_manifest(others | incoming, stage / MANIFEST)

    aside = folder / ASIDE
    with _uninterrupted():
        try:
            (aside / IN_THE_WAY).mkdir(parents=True)
            for name in in_the_way:
                (folder / name).rename(aside / IN_THE_WAY / name)
            for name in replaced:
                (folder / name).rename(aside / name)
            if (folder / MANIFEST).exists():
                (folder / MANIFEST).rename(aside / MANIFEST)
            write_manifest(incoming, aside / INCOMING)
            for name in [*incoming, MANIFEST]:
                (stage / name).rename(folder / name)
        finally:  # On Windows, a file that is open in Excel cannot be moved, and the swap is undone.
            _settle(folder)


def _settle(folder: Path) -> None:
    """Clear up after a swap, or undo one that did not finish. The new manifest is the last file in."""
    aside = folder / ASIDE
    if not aside.is_dir():
        return
    if (aside / INCOMING).exists() and (folder / MANIFEST).exists():
        _keep(sorted((aside / IN_THE_WAY).glob("*")), folder)
        for path in list(aside.iterdir()):
            if path.name != INCOMING:  # It goes last, as it marks the swap as finished.
                _remove(path)
    else:
        _undo(folder, aside)
    shutil.rmtree(aside)


def _undo(folder: Path, aside: Path) -> None:
    """Take the new files out and put the earlier ones back. The user may have worked in the folder since."""
    for name, written in read_manifest(aside / INCOMING).items():
        if written.is_intact(folder / name):
            _remove(folder / name)
        elif os.path.lexists(folder / name):
            _keep([folder / name], folder)
    (aside / INCOMING).unlink(missing_ok=True)
    for path in [*(aside / IN_THE_WAY).glob("*"), *aside.iterdir()]:
        if path.name == IN_THE_WAY:
            continue
        if os.path.lexists(folder / path.name):
            _keep([path], folder)
        else:
            path.rename(folder / path.name)


def _keep(paths: list[Path], folder: Path) -> None:
    """Move files to `kept-N-<name>` in the folder. They share one N, so that a model stays with its report."""
    for number in count(1):
        spares = [folder / f"kept-{number}-{path.name}" for path in paths]
        if not any(map(os.path.lexists, spares)):
            break
    for path, spare in zip(paths, spares, strict=True):
        path.rename(spare)
        message = "{name} is not an unchanged output of this job, and is kept as {spare}."
        monitor().notice(say(message, name=path.name, spare=spare.name))


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


@contextmanager
def _scratch(folder: Path, prefix: str) -> Iterator[Path]:
    """Not `tempfile`'s: its folders are private, and on Windows a file keeps those rights when it is moved out."""
    scratch = folder / f"{prefix}{uuid.uuid4().hex[:8]}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Wait until no other run is writing to the folder, and yield whether that is certain.

    The system frees the lock of a run that was killed.
    """
    lock = locket.lock_file(folder.resolve() / LOCK, timeout=POLL_SECONDS)
    is_held = _acquire(lock, folder)
    try:
        yield is_held
    finally:
        if is_held:
            lock.release()


def _acquire(lock: Any, folder: Path) -> bool:
    has_waited = False
    while True:
        try:
            lock.acquire()
        except locket.LockError:
            if not has_waited:
                monitor().notice(say("Waiting for another run that is writing to {folder}.", folder=str(folder)))
            has_waited = True
            monitor().check()
        except OSError:  # Some network drives have no locks, which is no reason to lose a finished fit.
            return False
        else:
            return True


def _among(path: Path, others: list[Path]) -> bool:
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and a polite kill until the block is done."""
    held: list[int] = []
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = [signal.signal(number, lambda number, frame: held.append(number)) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
