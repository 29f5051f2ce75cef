"""A simulated Landsat 8 Level-2 download, with its DEM, districts and field plots."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from scipy.ndimage import gaussian_filter

PRODUCT = "LC08_L2SP_SIMULATED"
CRS = "EPSG:32647"
WEST, NORTH = 560_000, 3_090_000
CELL = 30  # m
MEAN_ELEVATION = 3200
# Reflectance of bare ground and of closed forest, in bands 2 to 7.
BARE = (0.07, 0.10, 0.11, 0.24, 0.27, 0.19)
FOREST = (0.015, 0.035, 0.02, 0.30, 0.10, 0.04)
# Landsat's codes in QA_PIXEL.
CLEAR = 21824
CLOUD = 22280


@dataclass(frozen=True, kw_only=True)
class Truth:
    area_ha: float
    total: float  # m³
    total_under_clear_sky: float
    plots: pd.DataFrame


def write_raster(path: Path, values: np.ndarray, nodata: float | None = None) -> None:
    profile = {
        "count": 1,
        "dtype": values.dtype,
        "crs": CRS,
        "nodata": nodata,
        "tiled": True,
        "compress": "deflate",
        "predictor": 2,
    }
    transform = rasterio.Affine(CELL, 0, WEST, 0, -CELL, NORTH)
    with rasterio.open(path, "w", "GTiff", values.shape[1], values.shape[0], transform=transform, **profile) as out:
        out.write(values, 1)


def write_landscape(folder: Path, side: int = 300, plots: int = 120, seed: int = 0) -> Truth:
    """Write scene/, dem.tif, districts.geojson and simulated_volume.csv."""
    rng = np.random.default_rng(seed)

    def field(smoothness: float) -> np.ndarray:
        values = gaussian_filter(rng.standard_normal((side, side), np.float32), smoothness, truncate=3)
        return values / values.std()

    relief = field(18)
    elevation = (MEAN_ELEVATION + 250 * relief).astype(np.int16)
    expected = 330 / (1 + np.exp(-1.1 * field(5) + 0.5 * relief))
    volume = expected * np.exp(0.15 * field(0.5))
    cover = 1 - np.exp(-expected / 130)
    clear = field(10) < 1.9
    (folder / "scene").mkdir(parents=True, exist_ok=True)
    lines = [
        "GROUP = LANDSAT_METADATA_FILE",
        'ORIGIN = "Simulated"',
        'PROCESSING_LEVEL = "L2SP"',
        'SENSOR_ID = "OLI_TIRS"',
    ]
    for band, bare, forest in zip(range(2, 8), BARE, FOREST, strict=True):
        reflectance = np.where(clear, (bare + (forest - bare) * cover) * np.exp(0.1 * field(0.7)), 0.6)
        write_raster(
            folder / "scene" / f"{PRODUCT}_SR_B{band}.TIF",
            ((reflectance + 0.2) / 2.75e-5).astype(np.uint16),
            0,
        )
        lines += [f"REFLECTANCE_MULT_BAND_{band} = 2.75e-05", f"REFLECTANCE_ADD_BAND_{band} = -0.2"]
    write_raster(folder / "scene" / f"{PRODUCT}_QA_PIXEL.TIF", np.where(clear, CLEAR, CLOUD).astype(np.uint16))
    (folder / "scene" / f"{PRODUCT}_MTL.txt").write_text("\n".join([*lines, "END_GROUP = LANDSAT_METADATA_FILE\n"]))
    write_raster(folder / "dem.tif", elevation, -32768)

    south = NORTH - side * CELL
    half = side * CELL // 2
    rings = {
        name: [[x, south], [x + half, south], [x + half, NORTH], [x, NORTH], [x, south]]
        for name, x in (("West", WEST), ("East", WEST + half))
    }
    features = [
        {
            "type": "Feature",
            "properties": {"district": name},
            "geometry": {"type": "Polygon", "coordinates": [ring]},
        }
        for name, ring in rings.items()
    ]
    districts = {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": CRS}},
        "features": features,
    }
    (folder / "districts.geojson").write_text(json.dumps(districts))
    row, column = rng.integers(side, size=(2, plots))
    table = {"plot": np.arange(plots) + 1, "x": WEST + (column + 0.5) * CELL, "y": NORTH - (row + 0.5) * CELL}
    measured = pd.DataFrame(table | {"volume_m3_ha": volume[row, column].astype(float).round(1)})
    measured.to_csv(folder / "simulated_volume.csv", index=False)
    pixel_ha = CELL**2 / 10_000
    return Truth(
        area_ha=side**2 * pixel_ha,
        total=float(volume.sum(dtype=float) * pixel_ha),
        total_under_clear_sky=float(volume[clear].sum(dtype=float) * pixel_ha),
        plots=measured.assign(elevation_m=elevation[row, column]),
    )
