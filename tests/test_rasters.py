import shutil
import subprocess

import numpy as np
import pytest
import rasterio
from geo import cells, raster
from hypothesis import given
from hypothesis import strategies as st
from rasterio import warp
from rasterio.windows import Window
from scipy.ndimage import gaussian_filter

from sylvametry import DataError
from sylvametry.rasters.grid import cut, place
from sylvametry.rasters.landsat import parse_metadata, reflectance_scaling
from sylvametry.rasters.predictors import Predictors
from sylvametry.rasters.quality import clear_codes
from sylvametry.settings.imagery import Imagery

SIX = "blue,green,red,nir,swir1,swir2"


def layers(side=10**6, **options):
    """Every predictor as an image, read in blocks of the given side."""
    predictors = Predictors.open(Imagery(**options), [], True)
    whole = predictors.grid.whole
    images = np.full((len(predictors.names), whole.height, whole.width), np.nan)
    for window in cut(whole, side, side):
        block = predictors.read(window)
        for rows, out in block.chunks(block.valid):
            images[:, *place(window, whole)][:, rows] = np.where(
                block.valid[rows], out.reshape(len(out), -1, window.width), np.nan
            )
    return dict(zip(predictors.names, images, strict=True))


def hills(side=90):
    return (2000 + 3000 * gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), 4)).astype("float32")


@pytest.mark.skipif(not shutil.which("gdaldem"), reason="GDAL's programs are not installed")
def test_slope_and_aspect_agree_with_gdaldem(tmp_path):
    dem = raster(tmp_path / "dem.tif", hills())
    ours = layers(dem=dem)
    for name, tolerance in (("slope", 1e-3), ("aspect", 0.05)):
        subprocess.run(["gdaldem", name, "-q", dem, tmp_path / "out.tif"], check=True)
        assert np.abs((cells(tmp_path / "out.tif") - ours[name] + 180) % 360 - 180).max() < tolerance


def test_blocks_leave_no_seams_even_with_a_dem_in_degrees(tmp_path):
    base = raster(tmp_path / "base.tif", hills(50))
    dem = raster(tmp_path / "dem.tif", hills(), "EPSG:4326", 1 / 3600, (98.997, 27.126))
    whole, pieces = layers(raster=[base], dem=dem), layers(17, raster=[base], dem=dem)
    assert np.isfinite(whole["slope"]).all()
    np.testing.assert_allclose(pieces["slope"], whole["slope"], atol=0.01)


@pytest.mark.parametrize(
    ("crs", "cell", "corner"),
    [("EPSG:32647", 30, (5e5, 3e6)), ("EPSG:4326", 3e-4, (99, 55)), ("EPSG:3857", 50, (11020629, 7361866))],
)
def test_a_plane_has_one_slope_and_cells_their_true_area(tmp_path, crs, cell, corner):
    x, y = np.meshgrid(corner[0] + cell * (np.arange(20) + 0.5), corner[1] - cell * (np.arange(20) + 0.5))
    east, north = np.reshape(warp.transform(crs, "EPSG:32647", x.ravel(), y.ravel()), (2, 20, 20))
    dem = raster(tmp_path / "dem.tif", 0.06 * (east - east.min()) + 0.08 * (north - north.min()), crs, cell, corner)
    found = layers(dem=dem)
    assert found["slope"] == pytest.approx(5.71, abs=0.02)
    assert found["aspect"] == pytest.approx(216.87, abs=0.2)
    area = Predictors.open(Imagery(dem=dem), [], False).grid.cell_hectares(Window(0, 0, 20, 20)).mean()
    assert area == pytest.approx(np.diff(east).mean() * -np.diff(north, axis=0).mean() / 1e4, rel=2e-3)


def test_flat_ground_stays_mapped(tmp_path):
    found = layers(dem=raster(tmp_path / "dem.tif", np.full((5, 5), 100, "int16")))
    assert (found["slope"] == 0).all()
    assert (found["aspect"] == -1).all()


def test_bands_are_scaled_before_ratios_and_never_wrap(tmp_path):
    stack = np.full((6, 1, 3), 12000, "uint16")
    stack[2], stack[3] = [9000, 20000, 7273], [20000, 9000, 7272]
    found = layers(scene=[raster(tmp_path / "s.tif", stack)], bands=SIX, scale=0.0000275, offset=-0.2)
    assert found["ndvi"][0] == pytest.approx([0.761, -0.761, 0], abs=1e-3)
    assert np.isfinite(list(found.values())).all()


def test_the_papers_predictors_by_hand(tmp_path):
    b2, b3, b4, b5, b6, b7 = bands = np.random.default_rng(0).uniform(0.02, 0.4, (6, 4, 4))
    found = layers(scene=[raster(tmp_path / "s.tif", bands, names=[f"SR_B{n}" for n in range(2, 8)])])
    expected = [
        *bands,
        b5 * b4 / b7,
        b5 / b3,
        b7 / b4,
        (b5 + b6 - b3) / (b5 + b6 + b3),
        (b5 + b6 + b4) / (b2 + b3 + b7),
        (b2 - b7) / b5,
        (b5 - b4) / (b5 + b4),
        b5 / b4,
        b5 - b4,
    ]
    np.testing.assert_allclose(list(found.values())[:15], expected, atol=1e-5)


def test_quality_codes():
    assert list(clear_codes("qa_pixel")[[21824, 21952, 23888, 1, 21762, 22280, 55052]]) == [
        True,
        True,
        False,
        False,
        False,
        False,
        False,
    ]
    assert list(clear_codes("bqa")[[2720, 1, 2724, 2800, 2976, 3744]]) == [True, False, False, False, False, False]


def test_scenes_mosaic_across_utm_zones(tmp_path):
    (x,), (y,) = warp.transform("EPSG:32647", "EPSG:32648", [797_200], [3_000_000])
    first = np.full((6, 40, 40), 0.1, "float32")
    first[:, 20, 38] = np.nan
    scenes = [
        raster(tmp_path / "a.tif", first, corner=(796_300, 3_000_000)),
        raster(tmp_path / "b.tif", first[:, :30, :30] * 2, "EPSG:32648", corner=(x, y)),
    ]
    red = layers(scene=scenes, bands=SIX)["red"]
    assert [(red == np.float32(0.1)).sum(), (red == np.float32(0.2)).sum()] == [
        1599,
        pytest.approx(900 - 10 * 30, abs=40),
    ]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["GROUP", "SENSOR_ID", "PROCESSING_LEVEL", "SUN_ELEVATION", "REFLECTANCE_MULT_BAND_2", ""]),
            st.text(max_size=6) | st.sampled_from(["OLI", "L2SP", "nan", "inf", "-5", "0", "40"]),
        ),
        max_size=6,
    )
)
def test_damaged_metadata_is_refused_or_gives_finite_scaling(pairs):
    sound = [(f"REFLECTANCE_{part}_BAND_{n}", "0.1") for part in ("MULT", "ADD") for n in range(1, 8)]
    text = "\n".join(
        f"{name} = {value}" for name, value in [*pairs, *sound, ("SENSOR_ID", "TM"), ("SUN_ELEVATION", 30)]
    )
    try:
        scaling = reflectance_scaling(parse_metadata(text), "x")[1]
    except DataError:
        return
    assert np.isfinite(scaling).all()


def test_level_2_scene(data):
    folder = data / "scenes/l8_c2l2_colombia"
    red, stored = layers(scene=[folder])["red"], cells(next(folder.glob("*_B4.TIF")))
    assert 21_000 < np.isfinite(red).sum() <= 21_334
    assert np.nanmax(np.abs(red - (stored.data * 2.75e-5 - 0.2))) < 1e-6


def test_level_1_scenes(data):
    folder = data / "scenes/l8_c1l1_marburg"
    found, sun = (
        layers(scene=[folder], dem=folder / "DEM.TIF"),
        float(parse_metadata(next(folder.glob("*MTL.txt")).read_text())["SUN_ELEVATION"]),
    )
    np.testing.assert_allclose(
        found["nir"], (cells(next(folder.glob("*_B5.TIF"))) * 2e-5 - 0.1) / np.sin(np.radians(sun)), atol=1e-6
    )
    assert 0.02 < np.nanmedian(layers(scene=[next((data / "scenes/l9_c2l1_tar").iterdir())])["blue"]) < 0.3


def test_real_stacks(data):
    scenes = data / "scenes"
    foster = layers(
        scene=[scenes / "landsat_sr_foster/Landsat_BAP_2008.tif"],
        bands="B1,B2,B3,B4,B5,B7",
        dem=scenes / "landsat_sr_foster/DEM.tif",
    )
    assert (
        np.ma.corrcoef(
            np.ma.masked_invalid(foster["slope"]).ravel(),
            cells(scenes / "landsat_sr_foster/DEM_slope.tif").ravel(),
        )[0, 1]
        > 0.8
    )
    alps = layers(
        scene=[next(scenes.glob("s2_l2a_barbellino/*BOA*"))],
        bands="B1,B2,B3,B4,B5,B6,B7,B8,B9,B11,B12",
        scale=1e-4,
    )
    wales = layers(
        scene=[next(scenes.glob("s2_aberystwyth/sen2*"))],
        bands="B2,B3,B4,B5,B6,B7,B8,B8A,B11,B12",
        dem=scenes / "s2_aberystwyth/AberSRTM_4326.tif",
    )
    assert all(0 < np.nanmedian(found["ndvi"]) < 1 for found in (foster, alps, wales))
    assert np.isfinite(wales["slope"]).mean() > 0.95


def test_unnamed_and_missing_bands_are_refused(land, tmp_path):
    with pytest.raises(DataError, match="`bands`"):
        layers(scene=[raster(tmp_path / "s.tif", np.ones((6, 2, 2)))])
    shutil.copytree(land[0] / "scene", tmp_path / "scene", ignore=shutil.ignore_patterns("*B6*"))
    with pytest.raises(DataError, match=r"lacks .*SR_B6"):
        layers(scene=[tmp_path / "scene"])


def test_map_is_tiled_and_compressed_with_true_overviews(volumes):
    with (
        rasterio.open(volumes[1] / "map.tif") as data,
        rasterio.open(volumes[1] / "map.tif", overview_level=0) as overview,
    ):
        assert (data.profile["tiled"], data.compression.name, data.overviews(1)) == (True, "deflate", [2, 4])
        np.testing.assert_array_equal(overview.read(), data.read()[:, ::2, ::2])
