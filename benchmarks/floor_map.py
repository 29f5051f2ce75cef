"""The least that `sylvametry map` could take: it reads the same files and writes two like its own, and does no more.

python floor_map.py FOLDER MAP_FOLDER OUT_FOLDER. One strip of a finished map is written over and over.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rasterio
from rasterio.windows import Window, subdivide

folder, finished, out = map(Path, sys.argv[1:])
sources = [*folder.glob("scene/*.TIF"), folder / "dem.tif"]


def read(window):
    for path in sources:
        with rasterio.open(path) as source:
            source.read(1, window=window)
    return window


with rasterio.open(finished / "map.tif") as volumes, rasterio.open(finished / "applicability.tif") as flags:
    strips = subdivide(Window(0, 0, volumes.width, volumes.height), height=256, width=volumes.width)
    values = [each.read(1, window=strips[0]) for each in (volumes, flags)]
    files = [
        rasterio.open(out / "floor_map.tif", "w", **volumes.profile, zlevel=1, predictor=2),
        rasterio.open(out / "floor_flags.tif", "w", **flags.profile, zlevel=1),
    ]
with ThreadPoolExecutor(2) as pool:
    for strip in pool.map(read, strips):
        for file, cells in zip(files, values, strict=True):
            file.write(cells[: strip.height], 1, window=strip)
for file in files:
    file.close()
