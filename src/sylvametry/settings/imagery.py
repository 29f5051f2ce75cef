"""Which rasters are read, where the plots lie on them, and how a map is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from ..text import say
from .declaration import AnyPath, Codes, Column, File, Files, Kind, Names, Pairs, Settings, setting
from .tables import Reading

RASTERS = ("scene", "dem", "raster", "mask", "zones")


@dataclass(frozen=True, kw_only=True)
class Imagery(Settings):
    scene: Files = setting(
        say("Landsat or Sentinel-2 scene, or band stack"),
        "A Landsat or Sentinel-2 folder, tar or zip, or a stack of bands. Give several to mosaic; the first clear "
        "pixel wins.",
        of=None,
    )
    dem: Files = setting(
        say("Elevation model (DEM), or its tiles"),
        "Elevations, in any coordinate system: a file, several tiles, or their folder or zip. Gives elevation, slope "
        "and aspect.",
        of=None,
    )
    raster: Annotated[AnyPath | Sequence[AnyPath] | Mapping[str, AnyPath] | None, Kind.FILES] = setting(
        say("Other rasters"), "Any other layer, as FILE or NAME=FILE. There may be several.", of=None
    )
    mask: File = setting(say("Area to map"), "Polygons or a raster of the area to map.", of=None)
    zones: File = setting(
        say("Zones to total"),
        "Polygons or a raster of zones to total. With no mask, they are the area to map.",
        of=None,
    )
    dem_unit: Literal["m", "ft"] | None = setting(
        say("Unit of the elevations"),
        "Unit of the elevations. Default: the one that the file states, else metres.",
        of="dem",
    )
    mask_layer: str | None = setting(
        say("Layer of the area"), "The mask's layer, in a GeoPackage that has several.", of="mask"
    )
    mask_where: Codes = setting(
        say("Filter of the area"),
        "Which of the mask to keep: FIELD=a,b for polygons, or values such as 1,2 for a raster.",
        hint="species=pine",
        of="mask",
    )
    zone_layer: str | None = setting(
        say("Layer of the zones"), "The zones' layer, in a GeoPackage that has several.", of="zones"
    )
    zone_field: str | None = setting(
        say("Attribute that names the zones"),
        "Attribute that names the zones. Default: the one that tells most polygons apart.",
        of="zones",
    )
    bands: Names = setting(
        say("Names of a stack's bands"),
        "Names of a stack's bands in order, such as blue,green,red,nir,swir1,swir2 or B2,B3,B4,B8,B11,B12.",
        hint="blue,green,red,nir,swir1,swir2",
        of="scene",
    )
    scale: float | None = setting(
        say("Scale of a stack"), "Factor that turns a stack's values into reflectance.", hint="0.0001", of="scene"
    )
    offset: float | None = setting(
        say("Offset of a stack"), "Added to a stack's values after the scale.", hint="0", of="scene"
    )
    qa: File = setting(say("Cloud layer of a stack"), "A stack's cloud layer; none to mask no clouds.", of="scene")
    qa_kind: Literal["scl", "qa_pixel", "bqa", "cfmask", "hls"] | None = setting(
        say("Kind of cloud layer"), "What the cloud layer is. Default: told from its name.", of="scene"
    )
    qa_clear: Codes = setting(
        say("Its values for clear ground"),
        "For a cloud layer of any other kind, its values for clear ground, such as 0,1.",
        hint="0,1",
        of="scene",
    )
    intervals: bool = setting(
        say("Add each pixel's interval"), "Add each pixel's 90% interval as two more bands.", default=False, of=None
    )
    exact: bool = setting(
        say("Work out the whole blend for each pixel"),
        "Work out the whole blend for each pixel of a large map, and not a quick stand-in. That is far slower.",
        default=False,
        of=None,
    )

    def paths(self, name: str) -> list[str]:
        """The files of `scene`, `dem` or `raster`, as the command line gives them."""
        given = getattr(self, name) or []
        if isinstance(given, Mapping):
            return [f"{layer}={path}" for layer, path in given.items()]
        return [str(path) for path in (given if isinstance(given, list) else [given])]


@dataclass(frozen=True, kw_only=True)
class PlotPlaces(Reading):
    crs: str | None = setting(
        say("Coordinate system of the plots"),
        "Coordinate system of the plots, such as EPSG:32647. Default: the rasters' own.",
        hint="EPSG:32647",
    )
    x: Column = setting(say("Easting or longitude"), "Column of eastings or longitudes.")
    y: Column = setting(say("Northing or latitude"), "Column of northings or latitudes.")
    radius: float | None = setting(
        say("Plot radius (m)"),
        "Plot radius in metres, to average the pixels within it. Default: the pixel under the plot.",
        least=0,
    )


@dataclass(frozen=True, kw_only=True)
class Map(Imagery):
    main = RASTERS

    set: Pairs = setting(
        say("Inputs with one value everywhere"),
        "Inputs that have one value everywhere, such as age=50.",
        hint="age=50",
        of="model",
    )
    language: Literal["en", "zh"] = setting(None, "Language of the report and of the messages.", default="en")
    tiles: bool = setting(None, "Write tiles and a mosaic index, so that an interrupted map resumes.", default=False)
    tile_size: int = setting(None, "Pixels along a tile's side.", default=4096, least=1)
    scheduler: str | None = setting(None, "Address of a Dask scheduler that makes the tiles.")
