"""Large maps as tiles, on this machine or a Dask cluster. A finished tile is never made or counted twice."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import asdict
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
from .draw import FILES, Drawn, draw, preview_step
from .mapper import Mapper, Tally

PREFIX = "tiles-"
WAIT_SECONDS = 10


def fingerprint(mapper: Mapper, settings: Map) -> str:
    """Changes with the model, the settings, and any input file or its sidecars."""
    files = sorted(
        {
            other
            for path in mapper.region.files
            for other in [path, *path.parent.iterdir()]
            if other.name.startswith(f"{path.stem}.")
        }
        | {*mapper.region.files}
    )
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    settings = {name: value for name, value in asdict(settings).items() if name not in ("scheduler", "tiles")}
    return hashlib.sha256(
        json.dumps([__version__, mapper.model.dumps(), settings, stamps], default=str).encode()
    ).hexdigest()[:16]


def _stem(window: Window) -> str:
    return f"{window.row_off}-{window.col_off}"


def make_tile(mapper: Mapper, window: Window, folder: Path) -> None:
    """Write under private names, then rename. The sums go last, and mark the tile as finished."""
    final = [
        folder / f"{name}-{_stem(window)}{suffix}"
        for name, suffix in zip((*FILES, "sums"), (".tif", ".tif", ".npz"), strict=True)
    ]
    private = [path.with_name(f".{uuid.uuid4().hex}{path.suffix}") for path in final]
    drawn = draw(mapper, window, private[:2])
    np.savez_compressed(private[2], preview=drawn.preview, **vars(drawn.tally))
    for source, target in zip(private, final, strict=True):
        os.replace(source, target)


def draw_tiles(mapper: Mapper, settings: Map, out: Path, stage: Path) -> tuple[Drawn, Path]:
    """Make the missing tiles under `out`, and write the mosaic indexes to `stage`. Returns the tiles' folder too."""
    grid, step = mapper.region.predictors.grid, preview_step(mapper)
    side = -(-settings.tile_size // max(TILE, step)) * max(TILE, step)
    folder = out.resolve() / f"{PREFIX}{fingerprint(mapper, settings)}"
    folder.mkdir(parents=True, exist_ok=True)
    windows = [window for window in cut(grid.whole, side, side) if overlap(window, mapper.region.extent)]
    names = (("sums", "npz"), *((name, "tif") for name in FILES))
    missing = [
        w for w in windows if not all((folder / f"{name}-{_stem(w)}.{suffix}").exists() for name, suffix in names)
    ]
    if len(missing) < len(windows):
        monitor().notice(
            say(
                "Resuming: {done:,} of {count:,} tiles are finished.",
                done=len(windows) - len(missing),
                count=len(windows),
            )
        )
    made = (
        _on_cluster(mapper, missing, folder, settings.scheduler)
        if settings.scheduler
        else map(partial(make_tile, mapper, folder=folder), missing)
    )
    for done, _ in enumerate(made, len(windows) - len(missing) + 1):
        monitor().progress(say("Mapping"), done, len(windows))

    preview = np.vstack([Thinned(grid, 1, dtype, step).cells for dtype in ("float32", "uint8")])
    tally = Tally()
    for window in windows:
        with np.load(folder / f"sums-{_stem(window)}.npz") as tile:
            tally += Tally(tile["sums"], int(tile["strays"]), tile["outlines"])
            part = tile["preview"]
        preview[:, window.row_off // step :, window.col_off // step :][:, : part.shape[1], : part.shape[2]] = part
    for name, dtype, bands in zip(FILES, ("float32", "uint8"), (mapper.descriptions, ["applicable"]), strict=True):
        write_index(
            stage / f"{name}.vrt",
            grid,
            dtype,
            bands,
            [(f"{folder.name}/{name}-{_stem(w)}.tif", w) for w in windows],
        )
    return Drawn(tally, preview), folder


def remove_other_tiles(out: Path, kept: Path | None) -> None:
    """Once the new map is in place, nothing refers to the tiles of other runs, or to half-written ones."""
    for folder in out.glob(PREFIX + "[0-9a-f]" * 16):
        if not (kept and folder.samefile(kept)):
            shutil.rmtree(folder, ignore_errors=True)
    for path in kept.glob(".*") if kept else []:
        path.unlink(missing_ok=True)


def _on_cluster(mapper: Mapper, windows: list[Window], folder: Path, address: str) -> Iterator[None]:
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
        futures = [
            client.submit(_make_on_worker, shared, tuple(window.flatten()), folder, pure=False) for window in windows
        ]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _same(mapper: Mapper) -> Mapper:
    return mapper


def _make_on_worker(mapper: Mapper, window: tuple[int, ...], folder: Path) -> None:
    if not folder.is_dir():
        raise DataError(
            say(
                "A worker cannot see {path}. The inputs and {@out} must be on storage that all workers share.",
                path=str(folder),
            )
        )
    with one_thread():
        make_tile(mapper, Window(*window), folder)
