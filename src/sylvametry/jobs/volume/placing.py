"""Put the plots on the rasters, and give the table a column for each input."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.windows import Window

from ...fieldbook.book import Fieldbook, open_fieldbook
from ...fieldbook.keys import Key, categorical
from ...fieldbook.occasions import Occasion, choose_occasion
from ...fieldbook.samples import read_samples
from ...fieldbook.vocabulary import header, roles
from ...mapping.binding import DEM_UNITS
from ...mapping.region import Region
from ...modelling.inputs import Input, read_inputs
from ...rasters.areas import Areas
from ...rasters.grid import M2_PER_HA, Grid, parse_crs
from ...rasters.plots import Coordinates, Located, whole_pixels
from ...rasters.predictors import Predictors, layer_names
from ...settings.declaration import Names
from ...tables.layers import is_vector
from ...tables.words import key, split_names
from ...text import DataError, listed, one_of, say
from .per_plot import plot_hectares
from .settings import VolumeSettings

USUAL_PLOT_HECTARES = 0.04  # taken where no size is given. It matters only for zones of a few hectares.


@dataclass(frozen=True, kw_only=True)
class Placed:
    """The table's rows on the rasters."""

    region: Region
    inputs: list[str]  # the layers to predict from
    plot_hectares: float | None  # where the target is per plot
    ground_hectares: float  # that a plot's value is of
    plot: Key
    occasion: Occasion
    centres: np.ndarray  # each row's column and row on the grid, with fractions
    has_position: np.ndarray
    on_image: np.ndarray
    has_inputs: np.ndarray

    def codes_in(self, areas: Areas) -> np.ndarray:
        """The polygon or zone that each row lies in, or −1."""
        return areas.at(*whole_pixels(self.centres))

    def sample_pixels(self, inputs: list[Input]) -> np.ndarray:
        """A sample of the ground to be mapped, as the model's inputs."""
        sample = self.region.sample()
        if not len(sample):
            return np.zeros((0, len(inputs)))
        book = open_fieldbook(pd.DataFrame(sample, columns=self.region.predictors.names))
        book.units |= _layer_units(self.region.predictors)
        return read_inputs(inputs, book)


def place_plots(book: Fieldbook, settings: VolumeSettings, targets: list[str], values: np.ndarray) -> Placed:
    """`values` are rows by targets, with NaN for any that a target cannot have."""
    hectares = plot_hectares(book, settings, targets)
    customary_classes = [name for name in layer_names(settings) if header(name).role in roles("classes")]
    region = Region.open(settings, [*split_names(settings.categorical), *customary_classes], settings.tasseled_cap)
    layers = region.predictors
    book.account.remarks += layers.remarks
    inputs = _named_layers(layers, settings.inputs, "inputs") or layers.names
    if leaks := [target for target in targets if target in layers.names]:
        raise DataError(say("{names} cannot be both a target and an input.", names=listed(leaks)))

    places = _places(book, settings)
    located = Located.find(places, settings, layers.grid)
    book.account.remarks += located.remarks
    plot = read_samples(book, settings, ("plot",)).plot
    spots = _spots(book, plot, places, located.spots(layers.grid))
    occasion = choose_occasion(book, plot, spots, np.isfinite(values).any(axis=1), settings)

    classes = [*_named_layers(layers, settings.categorical, "categorical"), *customary_classes]
    under_plots = _under_plots(layers, located, classes)
    has_position = np.isfinite(located.centres[0])
    has_inputs = np.isfinite(under_plots[:, 0])
    on_image = has_inputs | layers.grid.holds(*located.centres)
    book.account.note(~has_position, say("no usable coordinates"))
    book.account.note(has_position & ~on_image, say("off the image"))
    book.account.note(on_image & ~has_inputs, say("under cloud or without data"))
    units = _layer_units(layers)
    for name, column in zip(layers.names, under_plots.T, strict=True):
        if name in inputs:
            book.add(name, column, units.get(name))
    return Placed(
        region=region,
        inputs=inputs,
        plot_hectares=hectares,
        ground_hectares=_ground_hectares(layers.grid, hectares, settings.radius),
        plot=plot,
        occasion=occasion,
        centres=located.centres,
        has_position=has_position,
        on_image=on_image,
        has_inputs=has_inputs,
    )


def _ground_hectares(grid: Grid, stated: float | None, radius: float | None) -> float:
    """A plot is matched with at least one pixel."""
    plot = stated or (np.pi * radius**2 / M2_PER_HA if radius else USUAL_PLOT_HECTARES)
    return max(plot, grid.cell_hectares(Window(grid.width // 2, grid.height // 2, 1, 1)).item())


def _named_layers(layers: Predictors, given: Names, setting: str) -> list[str]:
    by_key = {key(name): name for name in layers.names}
    return [by_key.get(key(name)) or one_of(name, layers.names, setting) for name in split_names(given)]


def _aspects(layers: Predictors) -> list[str]:
    return [name for name in layers.names if header(name).role == "aspect"]


def _layer_units(layers: Predictors) -> dict[str, str]:
    return dict.fromkeys(_aspects(layers), "deg") | (DEM_UNITS if layers.dem else {})


def _under_plots(layers: Predictors, located: Located, classes: list[str]) -> np.ndarray:
    """Plots by layers."""
    circles = [layers.names.index(name) for name in _aspects(layers) if name not in classes]
    return located.values(layers, circles, [layers.names.index(name) for name in classes])


def _places(book: Fieldbook, settings: VolumeSettings) -> Path | Coordinates:
    """The file of the plots' shapes, or else their coordinates."""
    path = book.table.path
    if path and is_vector(path) and not settings.x:
        return path
    in_degrees = parse_crs(settings.crs).is_geographic if settings.crs else False
    names = book.coordinates(settings.x, settings.y, in_degrees)
    if names is None:
        message = "No columns for the coordinates; found {found}. Name them with {@x} and {@y}."
        raise DataError(say(message, found=listed(book.columns, 40)))
    book.account.chose(say("coordinates"), list(names))
    x, y = names
    return Coordinates(names=names, x=book.numbers(x), y=book.numbers(y), are_degrees=book.role(x) == "longitude")


def _spots(book: Fieldbook, plot: Key, places: Path | Coordinates, codes: np.ndarray) -> Key:
    """Which rows lie at one place. A message names such rows by their plot, or else by their coordinates."""
    names = list(book.columns)[:1] if isinstance(places, Path) else list(places.names)
    return Key(plot.columns or names, categorical(codes, np.arange(codes.max() + 1).astype(str)))
