"""The files in one field of a form, and which of them belong together."""

import filecmp
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from ..rasters import landsat, sentinel
from ..text import DataError, say

SIDECARS = {".shx", ".dbf", ".prj", ".cpg", ".xml", ".tfw", ".ovr", ".qix", ".sbn", ".sbx", ".qmd", ".hdr"}


class Folder:
    """One that is removed once nothing refers to it, so a run keeps its files whatever becomes of the form."""

    def __init__(self, root: Path) -> None:
        self.path = Path(tempfile.mkdtemp(dir=root))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Files:
    """They never change. Adding or removing one gives new `Files` in a new folder."""

    folder: Folder
    typed: Mapping[str, str]  # each file's name, in order, with its path as a command would give it
    are_scenes: bool = False
    is_example: bool = False
    awaits_table: bool = False  # It was handed over by another job, and no table has been chosen since.
    layers: Mapping[str, str] = field(default_factory=dict)  # the names that the user gave to rasters

    @property
    def groups(self) -> dict[str, list[str]]:
        """The files to name on a command line, each with what goes with it: a shapefile's parts, a scene's bands."""
        names = list(self.typed)
        groups: dict[str, list[str]] = {}
        for name in names:
            main = (self.are_scenes and _scene_of(name, names)) or _owner_of(name, names)
            groups.setdefault(main, []).append(name)
        return groups

    def paths(self, for_command: bool = False) -> list[str]:
        """As the setting takes them."""
        paths = {name: self.typed[name] if for_command else str(self.folder.path / name) for name in self.groups}
        return [f"{self.layers[name]}={path}" if self.layers.get(name) else path for name, path in paths.items()]

    def joined(self, new: "Files") -> "Files":
        """The new ones come last. `new` is a fresh upload, whose folder is used."""
        for names in new.groups.values():
            if any(self._has_another(name, new.folder) for name in names):
                new = new._numbered(names, taken={*self.typed, *new.typed})
        kept = [name for name in self.typed if name not in new.typed]
        _link(kept, self.folder, new.folder)
        return replace(new, typed={**{name: self.typed[name] for name in kept}, **new.typed}, layers=self.layers)

    def _has_another(self, name: str, folder: Folder) -> bool:
        return name in self.typed and not filecmp.cmp(self.folder.path / name, folder.path / name, shallow=False)

    def _numbered(self, names: list[str], taken: set[str]) -> "Files":
        """With these renamed, as `dem.tif` is to `dem (2).tif`."""
        if self.are_scenes and _scene_of(names[0], names):  # Their names say what they are.
            raise DataError(say("Another file called {name} is here already. Give each scene as a zip.", name=names[0]))
        stem = min((Path(name).stem for name in names), key=len)
        tries = ({name: f"{stem} ({number}){name.removeprefix(stem)}" for name in names} for number in count(2))
        renamed = next(each for each in tries if taken.isdisjoint(each.values()))
        typed = dict(self.typed)
        for old, new in renamed.items():
            (self.folder.path / old).rename(self.folder.path / new)
            typed[new] = typed.pop(old).removesuffix(old) + new
        return replace(self, typed=typed)

    def without(self, main: str) -> "Files | None":
        gone = self.groups.get(main, [])
        typed = {name: path for name, path in self.typed.items() if name not in gone}
        if not typed:
            return None
        folder = Folder(self.folder.path.parent)
        _link(list(typed), self.folder, folder)
        layers = {name: layer for name, layer in self.layers.items() if name in typed}
        return replace(self, folder=folder, typed=typed, layers=layers)


def _link(names: list[str], source: Folder, target: Folder) -> None:
    for name in names:
        os.link(source.path / name, target.path / name)


def _owner_of(name: str, names: list[str]) -> str:
    """The file that a sidecar describes, or else the file itself."""
    if Path(name).suffix.lower() not in SIDECARS:
        return name
    mains = [other for other in names if Path(other).suffix.lower() not in SIDECARS]
    if name.lower().endswith(".dbf"):  # Alone, it is a table.
        mains = [other for other in mains if other.lower().endswith(".shp")]
    elif not mains:
        mains = [other for other in names if other.lower().endswith(".dbf")]
    return next((other for other in mains if name.startswith(f"{Path(other).stem}.")), name)


def _scene_of(name: str, names: list[str]) -> str | None:
    """The file that stands for a scene's loose files: its metadata or, while that is missing, its first band."""
    stack = name.replace("_SCL_", "_BOA_")
    if stack != name and stack in names:
        return stack
    if sentinel.IMAGE.search(name) or name.upper().startswith("MTD_"):
        metadata = [other for other in names if other.upper() == sentinel.METADATA]
        return next(iter(metadata or filter(sentinel.IMAGE.search, names)), None)
    products = {
        other.upper().removesuffix(landsat.METADATA): other
        for other in names
        if other.upper().endswith(landsat.METADATA)
    }
    for found in filter(None, map(landsat.BAND_FILE.fullmatch, names)):
        products.setdefault(found["product"].upper(), found.string)
    return next((main for product, main in products.items() if name.upper().startswith(f"{product}_")), None)
