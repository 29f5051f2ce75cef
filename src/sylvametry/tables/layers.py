"""Vector files, zipped or not, and which of a file's layers is meant."""

from pathlib import Path

from ..text import DataError, Setting, listed, one_of, say
from .packages import Member, is_zip, members

SHAPE_FILES = {".shp", ".gpkg", ".geojson", ".fgb", ".kml"}
VECTORS = {*SHAPE_FILES, ".json"}


def is_vector(path: object) -> bool:
    if not isinstance(path, str | Path):
        return False
    path = Path(path)
    return bool(_zipped(path)) if is_zip(path) and path.is_file() else path.suffix.lower() in VECTORS


def _zipped(path: Path) -> list[Member]:
    return [each for each in members(path.resolve()) if each.inner.suffix.lower() in SHAPE_FILES]


def vector_address(path: Path) -> str:
    """As GDAL opens it. The shapefiles of one folder in a zip are the layers of one file."""
    if not is_zip(path):
        return str(path)
    found = _zipped(path)
    shapefiles = [each for each in found if each.inner.suffix.lower() == ".shp"]
    folders = {str(each.inner.parent) for each in shapefiles}
    entries = {each.entry.lower() for each in members(path)}
    if lacking := [f"{each.inner.stem}.shx" for each in shapefiles if f"{each.entry[:-3].lower()}shx" not in entries]:
        raise DataError(say("{name} lacks {files}.", name=path.name, files=listed(lacking)))
    if len(folders) == 1:
        return Member(path.resolve(), folders.pop()).address
    if len(found) > 1:
        message = "{name} holds several files ({files}). Unpack it, and give the one that is meant."
        raise DataError(say(message, name=path.name, files=listed(each.inner for each in found)))
    return found[0].address


def layer_files(path: Path, layer: str | None) -> dict[str, Member]:
    """The files of a shapefile, by their suffixes in lower case."""
    if is_zip(path):
        own = [each for each in members(path) if each.inner.stem == layer]
    else:
        own = [Member(path.parent, each.name) for each in path.parent.iterdir() if each.stem == path.stem]
    return {each.inner.suffix.lower(): each for each in own}


def choose_layer(path: Path, given: str | None, setting: str, polygons: bool = False) -> str | None:
    """The layer that was named, or else the only one with shapes: with polygons, if those are wanted."""
    import pyogrio

    layers = dict(pyogrio.list_layers(vector_address(path)).tolist())
    if given is not None:
        return one_of(given, layers, setting)
    shaped = [name for name, shape in layers.items() if shape]
    areal = [name for name in shaped if not any(word in layers[name] for word in ("Point", "LineString"))]
    fitting = (polygons and areal) or shaped or list(layers)
    if len(fitting) > 1:
        message = "{name} holds several layers ({layers}). Say which with {setting}."
        advice = Setting(setting, next((name for name in fitting if "Point" in (layers[name] or "")), fitting[0]))
        raise DataError(say(message, name=path.name, layers=listed(fitting, 20), setting=advice))
    return next(iter(fitting), None)
