"""Imagery, elevations and polygons as they are downloaded. The pixels are simulated."""

import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import rasterio
import shapely
from geo import NORTH, WEST, raster

from sylvametry import DataError, fit_volume
from sylvametry.demo import landscape
from sylvametry.rasters.bands import BANDS
from sylvametry.rasters.predictors import Predictors
from sylvametry.settings.imagery import Imagery

SIDE = 24
SENTINEL = {"B02": 10, "B03": 10, "B04": 10, "B08": 10, "B11": 20, "B12": 20}
OWN_METADATA = """<n1:Level-2A_User_Product xmlns:n1="urn:simulated">
<BOA_QUANTIFICATION_VALUE unit="none">10000</BOA_QUANTIFICATION_VALUE>{}</n1:Level-2A_User_Product>""".format(
    "".join(
        f'<BOA_ADD_OFFSET band_id="{i}">-1000</BOA_ADD_OFFSET><Spectral_Information bandId="{i}" physicalBand="B{n}"/>'
        for i, n in enumerate([1, 2, 3, 4, 5, 6, 7, 8, "8A", 9, 10, 11, 12])
    )
)


def layers(**settings):
    """Each predictor's cells, with NaN where there are none."""
    predictors = Predictors.open(Imagery(**settings), [], False)
    block = predictors.read(predictors.grid.whole)
    values = np.full((*block.valid.shape, len(predictors.names)), np.nan)
    values[block.valid] = block.pixels(block.valid)
    return dict(zip(predictors.names, np.moveaxis(values, 2, 0), strict=True))


def zipped(path, files, base, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for file in files:
            archive.write(file, file.relative_to(base))
            archive.writestr(f"__MACOSX/._{file.name}", "not a file of this kind")
    return path


def write_safe(folder, metadata, offset, resolutions=SENTINEL):
    """Gives the true reflectances at the finest resolution, with NaN under the cloud."""
    rng = np.random.default_rng(0)
    finest = min(resolutions.values())
    true = []
    for band, metres in {**resolutions, "SCL": 20}.items():
        side = SIDE * 10 // metres
        stored = rng.integers(100, 4000, (side, side)) + offset
        if band == "SCL":
            stored = np.full((side, side), 4)
            stored[:2] = 9
        path = folder / "GRANULE/L2A_T47RMH/IMG_DATA" / f"R{metres}m" / f"T47RMH_20230821T221941_{band}_{metres}m.jp2"
        path.parent.mkdir(parents=True, exist_ok=True)
        transform = rasterio.Affine(metres, 0, WEST, 0, -metres, NORTH)
        lossless = {"QUALITY": 100, "REVERSIBLE": True}
        with rasterio.open(
            path, "w", "JP2OpenJPEG", side, side, 1, "EPSG:32647", transform, "uint16", **lossless
        ) as out:
            out.write(stored.astype("uint16"), 1)
        true.append(np.kron((stored - offset) / 1e4, np.ones((metres // finest,) * 2)))
    (folder / "MTD_MSIL2A.xml").write_text(metadata, encoding="utf-8")
    true = np.array(true[:6])
    true[:, : 40 // finest] = np.nan
    return true


def assert_reflectance(scene, true):
    found = layers(scene=scene)
    np.testing.assert_allclose([found[band] for band in BANDS], true, atol=1e-6)


@pytest.mark.parametrize(("baseline", "offset"), [("N0509", 1000), ("N0214", 0)])
def test_the_offset_comes_from_real_sentinel_metadata(data, tmp_path, baseline, offset):
    (metadata,) = (data / "scenes" / "s2_metadata").glob(f"*{baseline}*/*.xml")
    assert_reflectance(tmp_path, write_safe(tmp_path, metadata.read_text(encoding="utf-8"), offset))


def test_a_safe_folder_its_zip_and_its_metadata_file_are_one_scene(tmp_path):
    safe = tmp_path / "S2A_MSIL2A_SIMULATED.SAFE"
    true = write_safe(safe, OWN_METADATA, 1000)
    archive = zipped(tmp_path / "下载 (1).SAFE.ZIP", [path for path in safe.rglob("*") if path.is_file()], tmp_path)
    for given in (safe, archive, safe / "MTD_MSIL2A.xml"):
        assert_reflectance(given, true)
    with pytest.raises(DataError, match="is one band of a scene"):
        layers(scene=next(safe.rglob("*B04*jp2")))
    (safe / "MTD_MSIL2A.xml").rename(safe / "other.xml")
    with pytest.raises(DataError, match=r"MTD_MSIL2A\.xml is missing"):
        layers(scene=safe)
    (safe / "other.xml").rename(safe / "MTD_MSIL1C.xml")
    with pytest.raises(DataError, match="Level-1C"):
        layers(scene=safe)


def test_b8a_stands_in_for_b8(tmp_path):
    names = ["B02", "B03", "B04", "B8A", "B11", "B12"]
    true = write_safe(tmp_path / "safe", OWN_METADATA, 1000, dict.fromkeys(names, 20))
    assert_reflectance(tmp_path / "safe", true)
    assert_reflectance(raster(tmp_path / "stack.tif", true[::-1], names=names[::-1]), true)
    assert_reflectance(raster(tmp_path / "both.tif", [true[0], *true], names=["B8A", *SENTINEL]), true)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    landscape.write_landscape(folder, side=60, plots=40)
    return folder


def test_a_zipped_landsat_scene_is_its_folder(small, tmp_path):
    archive = zipped(tmp_path / "scene.zip", list((small / "scene").iterdir()), small)
    np.testing.assert_equal(layers(scene=archive), layers(scene=small / "scene"))
    archive.write_bytes(archive.read_bytes()[:2000])
    with pytest.raises(DataError, match=r"scene\.zip cannot be read"):
        layers(scene=archive)


@pytest.mark.parametrize(
    ("metadata", "rename", "said"),
    [
        (None, "_SR_B", r"The MTL file is missing .* LC08_L2SP_SIMULATED_MTL\.txt"),
        (
            'SPACECRAFT_ID = "Landsat5"\nSENSOR_ID = "TM"\nLMAX_BAND1 = 193',
            "_B",
            "before the Collections.*Collection 2",
        ),
        ('SPACECRAFT_ID = "LANDSAT_8"\nREFLECTANCE_MULT_BAND_2 = 2e-5', "_B", "before the Collections.*Collection 2"),
        ('COLLECTION_NUMBER = 01\nSENSOR_ID = "TM"', "_sr_band", "from Collection 1 or before.*Collection 2"),
        (None, "_sr_band", "from Collection 1 or before"),
        ('COLLECTION_NUMBER = 02\nSENSOR_ID = "MSS"', "_B", "from the MSS"),
    ],
)
def test_a_landsat_product_that_cannot_be_used_is_named(small, tmp_path, metadata, rename, said):
    for band in (small / "scene").glob("*_SR_B*"):
        shutil.copy(band, tmp_path / band.name.replace("_SR_B", rename))
    if metadata:
        (tmp_path / f"{landscape.PRODUCT}_MTL.txt").write_text(metadata)
    with pytest.raises(DataError, match=said):
        layers(scene=tmp_path)


@pytest.mark.parametrize("with_scene", [False, True])
def test_dem_tiles_give_the_whole_files_slopes_across_their_seams(small, tmp_path, with_scene):
    heights = np.cumsum(np.random.default_rng(0).normal(0, 5, (80, 80)), axis=1).astype("int16") + 900
    heights[10, 10] = -32768
    west, north = landscape.WEST - 137, landscape.NORTH + 111

    def write(name, top, left, side):
        part = heights[top : top + side, left : left + side]
        return raster(tmp_path / name, part, cell=25, corner=(west + 25 * left, north - 25 * top), nodata=-32768)

    (tmp_path / "tiles").mkdir()
    tiles = [write(f"tiles/{top}_{left}_dem.tif", top, left, 41) for top in (40, 0) for left in (0, 40)]
    counts = raster(tmp_path / "tiles" / "0_0_num.tif", np.ones((41, 41), "int16"), cell=25, corner=(west, north))
    scene = {"scene": small / "scene"} if with_scene else {}
    whole = layers(dem=write("whole.tif", 0, 0, 80), **scene)
    for given in (tiles, tmp_path / "tiles", zipped(tmp_path / "tiles.zip", [counts, *tiles], tmp_path)):
        found = layers(dem=given, **scene)
        for name in ("elevation", "slope"):
            np.testing.assert_allclose(found[name], whole[name], atol=1e-3)


@pytest.mark.skipif(not shutil.which("gdalwarp"), reason="GDAL's programs are not installed")
def test_dem_tiles_may_differ_in_their_coordinate_systems(small, tmp_path):
    plane = np.add.outer(np.arange(80.0), 2 * np.arange(80.0)) + 500
    west, north = landscape.WEST - 300, landscape.NORTH + 300
    left = raster(tmp_path / "left.tif", plane[:, :40], corner=(west, north))
    right = raster(tmp_path / "right.tif", plane[:, 35:], corner=(west + 35 * 30, north))
    warp = ["gdalwarp", "-q", "-t_srs", "EPSG:4326", "-r", "bilinear", "-dstnodata", "-9999"]
    subprocess.run([*warp, right, tmp_path / "degrees.tif"], check=True)
    found = layers(scene=small / "scene", qa="none", dem=[left, tmp_path / "degrees.tif"])
    np.testing.assert_allclose(found["elevation"], plane[10:70, 10:70], atol=0.3)


def test_zipped_shapefiles_are_zones_and_plots(small, tmp_path):
    plots = pd.read_csv(small / "simulated_volume.csv")
    halves = shapely.from_wkb(pyogrio.raw.read(small / "districts.geojson")[2])
    (tmp_path / "gis").mkdir()

    def write(name, shapes, column, values, **more):
        path = tmp_path / "gis" / f"{name}.shp"
        kind = shapes[0].geom_type
        pyogrio.raw.write(
            path, shapely.to_wkb(shapes), [values], [column], crs=landscape.CRS, geometry_type=kind, **more
        )
        path.with_suffix(".cpg").unlink()
        return zipped(tmp_path / f"{name}.zip", list(path.parent.glob(f"{name}.*")), tmp_path)

    names = np.array(["西山林场第一林班", "东山林场第二林班"], object)
    zones = write("zones", halves, "name", names, encoding="GBK")
    points = write("plots", shapely.points(plots.x, plots.y), "vol_m3_ha", plots.volume_m3_ha.to_numpy())
    settings = {"scene": small / "scene", "method": "regression"}
    found = fit_volume(points, zones=zones, **settings).totals
    expected = fit_volume(plots.drop(columns="plot"), zones=small / "districts.geojson", **settings).totals
    assert sorted(found.zone[1:]) == sorted(names)
    np.testing.assert_allclose(sorted(found.total), sorted(expected.total))


def test_a_folder_of_tiles_may_hold_zips_but_no_hillshade(small, tmp_path):
    zipped(tmp_path / "tile.zip", [small / "dem.tif"], small)
    np.testing.assert_equal(layers(dem=tmp_path), layers(dem=small / "dem.tif"))
    shutil.copy(small / "dem.tif", tmp_path)
    raster(tmp_path / "aspect.tif", np.full((60, 60), 180.0), corner=(landscape.WEST, landscape.NORTH))
    with pytest.raises(DataError, match=r"aspect\.tif and dem\.tif cover the same ground"):
        layers(dem=tmp_path)


def test_a_tiles_undeclared_collar_hides_nothing(tmp_path):
    plane = np.add.outer(np.arange(40.0), np.arange(40.0)) + 500
    collared = raster(tmp_path / "a.tif", np.where(plane < 520, -32768, plane).astype("int16"))
    np.testing.assert_allclose(layers(dem=[collared, raster(tmp_path / "b.tif", plane)])["elevation"], plane)


@pytest.mark.parametrize(("code", "dtype"), [(-9999, "int16"), (-32768, "int16"), (65535, "uint16")])
def test_undeclared_nodata_is_not_resampled_into_its_neighbours(tmp_path, code, dtype):
    heights = np.full((20, 20), 2000, dtype)
    heights[:, :5] = code
    dem = raster(tmp_path / "dem.tif", heights, corner=(WEST + 1, NORTH))
    elevation = layers(raster=raster(tmp_path / "cover.tif", np.ones((20, 20))), dem=dem)["elevation"]
    assert np.isnan(elevation[:, :5]).all()
    np.testing.assert_allclose(elevation[:, 5:], 2000)


def test_a_small_void_in_a_large_dem_is_found(tmp_path):
    heights = np.full((900, 900), 2000, "int16")
    heights[210, 210] = -32768
    dem = raster(tmp_path / "dem.tif", heights, corner=(WEST + 1, NORTH))
    elevation = layers(raster=raster(tmp_path / "cover.tif", np.ones((220, 220))), dem=dem)["elevation"]
    assert np.nanmin(elevation) == pytest.approx(2000)
