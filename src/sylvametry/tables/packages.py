"""Files that are delivered together, in a folder, a zip or a tar. GDAL reads them where they are."""

import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..text import DataError, say
from . import limits


def unreadable(path: Path, error: Exception) -> DataError:
    reason = str(error.__cause__ or error).strip()[:300]
    return DataError(
        say("{name} cannot be read; it may be damaged or cut short ({reason}).", name=path.name, reason=reason)
    )


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def is_package(path: Path) -> bool:
    return path.is_dir() or is_zip(path) or bool(re.search(r"\.(tar|tar\.gz|tgz)$", path.name, re.IGNORECASE))


def archives_in(path: Path) -> list[Path]:
    """Those of a folder of downloads."""
    return [each for each in sorted(path.iterdir()) if each.is_file() and is_package(each)] if path.is_dir() else []


@dataclass(frozen=True)
class Member:
    package: Path
    entry: str  # its path within the package, as that spells it

    @property
    def inner(self) -> PurePosixPath:
        return PurePosixPath(self.entry.replace("\\", "/"))

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def file(self) -> Path:
        """The file on disk that holds it."""
        return self.package / self.entry if self.package.is_dir() else self.package

    @property
    def address(self) -> str:
        """As GDAL opens it."""
        if self.package.is_dir():
            return str(self.file)
        system = "vsizip" if is_zip(self.package) else "vsitar"
        return f"/{system}/{{{self.package.as_posix()}}}/{self.inner}".removesuffix("/.")

    def read(self, most: int) -> bytes:
        """Its first bytes."""
        with _reading(self.package):
            if self.package.is_dir():
                with self.file.open("rb") as file:
                    return file.read(min(most, self.file.stat().st_size))
            if is_zip(self.package):
                with zipfile.ZipFile(self.package) as zipped, zipped.open(self.entry) as part:
                    limits.unpacked_within(min(most, zipped.getinfo(self.entry).file_size), self.package.stat().st_size)
                    return part.read(most)
            with tarfile.open(self.package) as tar:
                stream = tar.extractfile(self.entry)
                return stream.read(most) if stream else b""


def members(package: Path) -> list[Member]:
    """Its files in order, without the twins that macOS adds."""
    with _reading(package):
        if package.is_dir():
            entries = [path.relative_to(package).as_posix() for path in package.rglob("*") if path.is_file()]
        elif is_zip(package):
            with zipfile.ZipFile(package) as zipped:
                entries = [each.filename for each in zipped.infolist() if not each.is_dir()]
        else:
            with tarfile.open(package) as tar:
                entries = [each.name for each in tar if each.isfile()]
    found = [Member(package, entry) for entry in sorted(entries)]
    return [each for each in found if not each.name.startswith("._")]


@contextmanager
def _reading(package: Path) -> Iterator[None]:
    try:
        yield
    # A zip with a password, or with a rare kind of compression, gives a RuntimeError.
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise unreadable(package, error) from error
