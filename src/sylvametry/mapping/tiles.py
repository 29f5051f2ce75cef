"""Large maps as tiles, on this machine or a Dask cluster. A finished tile is never made or counted twice."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from .. import __version__
from ..rasters.grid import cut, overlap
from ..rasters.write import TILE, Thinned, write_index
from ..settings.imagery import Map
from ..text import DataError, missing_extra, say
from ..work import monitor, one_thread
from .draw import APPLICABILITY, APPLICABILITY_BANDS, MAP, Drawn, draw, preview_step
from .mapper import Mapper
from .probes import Probes
from .tally import Tally

PREFIX = "tiles-"
FINGERPRINT_DIGITS = 16
NO_EFFECT_ON_TILES = ("scheduler", "tiles", "language")
WAIT_SECONDS = 10  # for a scheduler to answer


@dataclass(frozen=True)
class Tile:
    folder: Path
    window: Window

    def file(self, name: str, suffix: str = ".tif") -> Path:
        return self.folder / f"{name}-{self.window.row_off}-{self.window.col_off}{suffix}"

    @property
    def sums_file(self) -> Path:
        return self.file("sums", ".npz")

    @property
    def files(self) -> list[Path]:
        """In the order that they are put in place."""
        return [self.file(MAP), self.file(APPLICABILITY), self.sums_file]

    @property
    def is_finished(self) -> bool:
        return all(path.exists() for path in self.files)


def tile_folder(out: Path, mapper: Mapper, settings: Map, model_text: str) -> Path:
    """Its name changes with the model's text, the settings, and any input file or its sidecars."""
    files = sorted({file for path in mapper.region.files for file in _with_sidecars(path)})
    names = [each.name for each in fields(settings) if each.name not in NO_EFFECT_ON_TILES]
    described = {
        "version": __version__,
        "model": model_text,
        "settings": {name: getattr(settings, name) for name in names},
        "files": [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files],
    }
    fingerprint = hashlib.sha256(json.dumps(described, default=str).encode()).hexdigest()
    return out.resolve() / f"{PREFIX}{fingerprint[:FINGERPRINT_DIGITS]}"


def draw_tiles(mapper: Mapper, settings: Map, folder: Path, stage: Path) -> Drawn:
    """Make the tiles that `folder` lacks, and write the mosaic indexes to `stage`."""
    region = mapper.region
    grid = region.predictors.grid
    multiple = max(TILE, preview_step(region))
    side = settings.tile_size + -settings.tile_size % multiple
    tiles = [Tile(folder, window) for window in cut(grid.whole, side, side) if overlap(window, region.extent)]
    folder.mkdir(parents=True, exist_ok=True)
    _make_missing(mapper, tiles, settings.scheduler)
    drawn = _gathered(mapper, tiles)

    def index(name: str, dtype: str, bands: list[str]) -> None:
        sources = [(f"{folder.name}/{tile.file(name).name}", tile.window) for tile in tiles]
        write_index(stage / f"{name}.vrt", grid, dtype, bands, sources)

    index(MAP, "float32", mapper.band_names)
    index(APPLICABILITY, "uint8", APPLICABILITY_BANDS)
    return drawn


def remove_other_tiles(out: Path, kept: Path | None) -> None:
    """Once the new map is in place, nothing refers to the tiles of other runs, or to half-written ones."""
    for folder in out.glob(PREFIX + "[0-9a-f]" * FINGERPRINT_DIGITS):
        if not (kept and folder.samefile(kept)):
            shutil.rmtree(folder, ignore_errors=True)
    if kept:
        for path in kept.glob(".*"):
            path.unlink(missing_ok=True)


def _with_sidecars(path: Path) -> list[Path]:
    return [path, *(other for other in path.parent.iterdir() if other.name.startswith(f"{path.stem}."))]


def _make_missing(mapper: Mapper, tiles: list[Tile], scheduler: str | None) -> None:
    missing = [tile for tile in tiles if not tile.is_finished]
    finished = len(tiles) - len(missing)
    if finished:
        monitor().notice(say("Resuming: {done:,} of {count:,} tiles are finished.", done=finished, count=len(tiles)))
    made = _on_cluster(mapper, missing, scheduler) if scheduler else map(partial(_make, mapper), missing)
    for done, _ in enumerate(made, finished + 1):
        monitor().progress(say("Mapping"), done, len(tiles))


def _make(mapper: Mapper, tile: Tile) -> None:
    """Write under private names, then rename. The sums go last, and mark the tile as finished."""
    private = [path.with_name(f".{uuid.uuid4().hex}{path.suffix}") for path in tile.files]
    map_file, applicability_file, sums_file = private
    drawn = draw(mapper, tile.window, map_file, applicability_file)
    np.savez_compressed(
        sums_file,
        thinned_outputs=drawn.thinned_outputs,
        thinned_applicability=drawn.thinned_applicability,
        **vars(drawn.tally),
        **vars(drawn.probes),
    )
    for source, target in zip(private, tile.files, strict=True):
        os.replace(source, target)


def _gathered(mapper: Mapper, tiles: list[Tile]) -> Drawn:
    """The sums and the thinned cells of finished tiles, as those of one map."""
    grid = mapper.region.predictors.grid
    step = preview_step(mapper.region)
    outputs = Thinned(grid, len(mapper.output_names), "float32", step).cells
    applicability = Thinned(grid, 1, "uint8", step).cells
    tally = mapper.zero()
    probes = []
    for tile in tiles:
        top = tile.window.row_off // step
        left = tile.window.col_off // step
        with np.load(tile.sums_file) as saved:
            tally += Tally(**{each.name: saved[each.name] for each in fields(Tally)})
            probes.append(Probes(**{each.name: saved[each.name] for each in fields(Probes)}))
            for whole, part in ((outputs, saved["thinned_outputs"]), (applicability, saved["thinned_applicability"])):
                _, height, width = part.shape
                whole[:, top : top + height, left : left + width] = part
    return Drawn(
        tally=tally,
        thinned_outputs=outputs,
        thinned_applicability=applicability,
        probes=mapper.no_probes().joined(probes),
    )


def _on_cluster(mapper: Mapper, tiles: list[Tile], address: str) -> Iterator[None]:
    """If a worker dies, the scheduler hands its tile to another, which writes the same files."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise missing_extra("cluster") from error
    try:
        client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DataError(say("{@scheduler}: nothing answers at {address}.", address=address)) from error
    with client:
        if not client.nthreads():
            monitor().notice(say("Waiting for a worker to join the cluster."))
        # The mapper is a task's result, not scattered data, so that it can be made again if its worker dies.
        shared = client.submit(_same, mapper, pure=False)
        futures = [client.submit(_make_on_worker, shared, tile, pure=False) for tile in tiles]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _same(mapper: Mapper) -> Mapper:
    return mapper


def _make_on_worker(mapper: Mapper, tile: Tile) -> None:
    if not tile.folder.is_dir():
        message = "A worker cannot see {path}. The inputs and {@out} must be on storage that all workers share."
        raise DataError(say(message, path=str(tile.folder)))
    with one_thread():
        _make(mapper, tile)
