"""What a raster or a vector file is taken to be, and what is asked. All the files are simulated."""

from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from geo import NORTH, WEST, raster
from hypothesis import given
from hypothesis import strategies as st
from test_rasters import SIX, layers

from sylvametry import DataError, fit_volume, map_rasters
from sylvametry.mapping.region import Region
from sylvametry.rasters.bands import band_places
from sylvametry.rasters.quality import NAMES
from sylvametry.rasters.write import round_off
from sylvametry.settings.imagery import Imagery


def landsat_7(folder, imaged, corner=(WEST, NORTH), saturation=None):
    """A Level-2 product that is clear wherever it is imaged."""
    folder.mkdir()
    lines = ['PROCESSING_LEVEL = "L2SP"', 'SENSOR_ID = "ETM"']
    for band in (1, 2, 3, 4, 5, 7):
        values = np.random.default_rng(band).integers(9000, 20_000, imaged.shape) * imaged
        raster(folder / f"LE07_SR_B{band}.TIF", values.astype("uint16"), corner=corner, nodata=0)
        lines += [f"REFLECTANCE_MULT_BAND_{band} = 2.75e-05", f"REFLECTANCE_ADD_BAND_{band} = -0.2"]
    raster(folder / "LE07_QA_PIXEL.TIF", np.where(imaged, 5440, 1).astype("uint16"), corner=corner)
    if saturation is not None:
        raster(folder / "LE07_QA_RADSAT.TIF", saturation.astype("uint16"), corner=corner)
    (folder / "LE07_MTL.txt").write_text("\n".join(lines))
    return folder


def test_stripes_are_unmapped_and_the_blank_corners_are_not(tmp_path):
    row, column = np.mgrid[:300, :300]
    swath = (np.abs(0.97 * (column - 150) + 0.22 * (row - 150)) < 115) & (
        np.abs(0.97 * (row - 150) - 0.22 * (column - 150)) < 115
    )
    stripes = (row - column // 4) % 9 < 2
    scene = landsat_7(tmp_path / "striped", swath & ~stripes)
    rng = np.random.default_rng(0)
    down, across = np.append(rng.integers(80, 220, (2, 40)), [[0], [0]], axis=1)
    plots = pd.DataFrame({"x": WEST + 30 * across + 15, "y": NORTH - 30 * down - 15, "volume_m3_ha": down + 0.5})
    result = fit_volume(plots, scene=scene, inputs="nir", method="regression")
    whole = result.totals.iloc[0]
    assert whole.area_ha == pytest.approx((swath & ~stripes).sum() * 0.09)
    assert whole.unmapped_ha == pytest.approx((swath & stripes).sum() * 0.09, rel=0.02)
    assert f"(under cloud or without data): {stripes[down, across][:-1].sum()} (" in repr(result)
    assert "(outside the area): 1 (40)" in repr(result)

    def mapped(*scenes, **settings):
        return map_rasters(result.model, tmp_path / "out", scene=scenes, **settings).iloc[0]

    assert mapped(scene, tiles=True, tile_size=256).unmapped_ha == pytest.approx(whole.unmapped_ha)
    # The ground between two scenes is no gap in either.
    apart = landsat_7(tmp_path / "apart", swath, (WEST + 12_000, NORTH))
    assert mapped(scene, apart).unmapped_ha == pytest.approx(whole.unmapped_ha)
    assert mapped(scene, landsat_7(tmp_path / "filler", swath)).unmapped_ha == 0


def test_saturated_pixels_are_masked(tmp_path):
    # Bits for bands 1, 6 (thermal, which is not used) and 7.
    scene = landsat_7(tmp_path / "scene", np.ones((1, 4), bool), saturation=np.array([[0, 1, 1 << 5, 1 << 6]]))
    assert list(np.isfinite(layers(scene=[scene])["red"][0])) == [True, False, True, False]
    stack = np.full((6, 1, 2), 90, "uint8")
    stack[3, 0, 1] = 255
    assert list(np.isfinite(layers(scene=[raster(tmp_path / "s.tif", stack)], bands=SIX)["red"][0])) == [True, False]


def test_a_cloud_layer_is_known_by_its_name_or_asked_about(tmp_path):
    stack = raster(tmp_path / "s.tif", np.full((6, 1, 5), 0.1, "float32"))

    def clear(name, names=None, **settings):
        qa = raster(tmp_path / name, np.array([[0, 1, 2, 3, 4]], "uint8"), names=names)
        return list(np.flatnonzero(np.isfinite(layers(scene=[stack], bands=SIX, qa=qa, **settings)["red"])))

    for name in ("clouds.tif", "fmask.tif", "LC08_pixel_qa.tif", "cfmask_conf.tif", "muscle.tif"):
        with pytest.raises(DataError, match=r"holds 0, 1, 2, 3, 4.*qa_clear=0 if"):
            clear(name)
    assert clear("clouds.tif", qa_clear="0,1") == clear("LT05_cfmask.tif") == clear("c.tif", qa_kind="cfmask") == [0, 1]
    assert clear("T32_SCL_20m.tif") == clear("clouds.tif", ["SCL"]) == [2, 4]
    assert clear("x_QA_PIXEL.tif") == clear("clouds.tif", qa_clear=0) == [0]


@pytest.mark.parametrize(
    ("names", "file", "places"),
    [
        ("B1,B2,B3,B4,B5,B7", "s.tif", [0, 1, 2, 3, 4, 5]),
        ("B2,B3,B4,B5,B6,B7", "s.tif", [0, 1, 2, 3, 4, 5]),
        ("SR_B1,SR_B2,SR_B3,SR_B4,SR_B5,SR_B6,SR_B7", "s.tif", [1, 2, 3, 4, 5, 6]),
        ("SR_B1,SR_B2,SR_B3,SR_B4,SR_B5,ST_B6,SR_B7", "s.tif", [0, 1, 2, 3, 4, 6]),
        ("B1,B2,B3,B4,B5,B6,B7,B10,B11", "s.tif", [1, 2, 3, 4, 5, 6]),
        ("B1,B2,B3,B4,B5,B6,B7", "LT05_L1TP.tif", [0, 1, 2, 3, 4, 6]),
        ("B1,B2,B3,B4,B5,B6,B7", "LC08_L1TP.tif", [1, 2, 3, 4, 5, 6]),
        ("B02,B03,B04,B05,B06,B07,B08,B8A,B11,B12", "s.tif", [0, 1, 2, 6, 8, 9]),
        ("B2,B3,B4,B5,B6,B7,B8", "s.tif", None),
        ("B2,B3,B4,B5,B6,B7", "S2A_red_edge.tif", None),
    ],
)
def test_band_numbers_count_once_the_sensor_is_known(names, file, places):
    assert band_places(names.split(","), file) == places


def test_seven_numbered_bands_are_asked_about(tmp_path):
    bands = np.arange(1, 8, dtype="float32").reshape(7, 1, 1) / 10
    stack = raster(tmp_path / "s.tif", bands, names=[f"B{n}" for n in range(1, 8)])
    with pytest.raises(DataError) as asked:
        layers(scene=[stack])
    advice = [setting.value for setting in asked.value.text.settings]
    assert [layers(scene=[stack], bands=each)["swir1"].item() for each in advice] == pytest.approx([0.6, 0.5])


def test_a_dem_in_feet(tmp_path):
    feet = np.tile(1000 + 10.0 * np.arange(5), (5, 1))  # a rise of one in ten, on cells of 100 feet

    def terrain(dem, **settings):
        found = layers(dem=dem, **settings)
        return found["slope"][2, 2], found["elevation"][2, 0]

    right = pytest.approx((5.71, 304.8), abs=0.01)
    state_plane = raster(tmp_path / "a.tif", feet, "EPSG:2264", 100, (2_000_000, 700_000))
    with pytest.raises(DataError, match="dem_unit='ft'"):
        terrain(state_plane)
    assert terrain(state_plane, dem_unit="ft") == right
    assert terrain(raster(tmp_path / "b.tif", feet, "EPSG:2264+6360", 100, (2_000_000, 700_000))) == right
    with rasterio.open(raster(tmp_path / "c.tif", feet, cell=30.48), "r+") as data:
        data.units = ["ft"]
    assert terrain(tmp_path / "c.tif") == right


def add_layer(path, name, shapes, /, **fields):
    columns = [np.array(values, object if isinstance(values[0], str) else None) for values in fields.values()]
    kind = shapes[0].geom_type
    pyogrio.raw.write(
        path, shapely.to_wkb(shapes), columns, [*fields], layer=name, geometry_type=kind, crs="EPSG:32647"
    )
    return path


STRIPS = [shapely.box(WEST + 60 * i, NORTH - 60, WEST + 60 * i + 60, NORTH) for i in range(3)]


def region(folder, **settings):
    return Region.open(Imagery(raster=raster(folder / "r.tif", np.ones((2, 6))), **settings), [], False)


def test_a_geopackages_layer_is_evident_or_asked_for(tmp_path):
    file = add_layer(tmp_path / "forest.gpkg", "plots", shapely.centroid(STRIPS), name=[*"xyz"])
    add_layer(file, "stands", STRIPS, name=[*"abc"])
    assert region(tmp_path, zones=file).zones.names == [*"abc"]
    add_layer(file, "reserve", STRIPS[:1], name=["r"])
    with pytest.raises(DataError, match=r"several layers.*sheet="):
        fit_volume(file)
    for setting, layer in (("zones", "zone_layer"), ("mask", "mask_layer")):
        with pytest.raises(DataError, match=f"several layers.*{layer}="):
            region(tmp_path, **{setting: file})
    found = region(tmp_path, zones=file, zone_layer="reserve", mask=file, mask_layer="stands", mask_where="name=b")
    assert (found.zones.names, found.mask.extent.col_off) == (["r"], 2)


@pytest.mark.parametrize(
    ("fields", "names", "said"),
    [
        ({"owner": ["state"] * 3, "kind": [*"aab"], "code": [7, 8, 9]}, ["7", "8", "9"], "'code'"),
        ({"OBJECTID": [1, 2, 3], "AREA": [4, 5, 6], "unit": [7, 8, 9]}, ["7", "8", "9"], "'unit'"),
        ({"code": [1, 2, 3], "name": [*"abc"]}, [*"abc"], "'name'"),
        ({"code": [533421101001.0, 533421101002.0, np.nan]}, ["533421101001", "533421101002", "(unnamed)"], "'code'"),
        ({"owner": ["state"] * 3, "Shape_Leng": [0.5, 0.6, 0.7]}, ["1", "2", "3"], "numbered in order"),
    ],
)
def test_zones_are_named_by_what_tells_them_apart(tmp_path, fields, names, said):
    found = region(tmp_path, zones=add_layer(tmp_path / "z.gpkg", "z", STRIPS, **fields))
    assert (found.zones.names, said in found.predictors.remarks[-1]) == (names, True)


@given(st.floats(-(2.0**60), 2.0**60, width=32, allow_subnormal=False))
def test_values_are_rounded_to_eleven_binary_digits(value):
    values = np.array([value], "float32")
    round_off(values)
    assert np.frexp(values[0])[0] * 2**11 % 1 == 0
    assert abs(float(values[0]) - value) <= 2**-11 * abs(value)


def test_a_map_and_its_overviews_use_only_deflate(volumes):
    for name, predictor in (("map", "2"), ("applicability", None)):
        for level in ({}, {"overview_level": 0}):
            with rasterio.open(volumes[1] / f"{name}.tif", **level) as data:
                layout = data.tags(ns="IMAGE_STRUCTURE")
            assert (layout["COMPRESSION"], layout.get("PREDICTOR")) == ("DEFLATE", predictor)


def test_a_stacks_own_cloud_band_is_used(tmp_path):
    values = np.full((7, 4, 4), 1000, "uint16")
    values[6] = [4, 4, 9, 3]
    stack = raster(tmp_path / "stack.tif", values, names=[*SIX.split(","), "SCL"])
    for settings in ({}, {"qa": stack}):
        assert np.isfinite(layers(scene=stack, **settings)["nir"][0]).tolist() == [True, True, False, False]
    assert np.isfinite(layers(scene=stack, qa="none")["nir"]).all()


def test_a_blank_date_does_not_matter_and_a_mistyped_filter_is_named(tmp_path):
    dates = np.array(["2020-01-01", "NaT"], "datetime64[D]")
    shapes = shapely.to_wkb(STRIPS[:2])
    file = tmp_path / "stands.gpkg"
    columns = [np.array(["pine", "oak"], object), dates]
    pyogrio.raw.write(file, shapes, columns, ["species", "felled"], geometry_type="Polygon", crs="EPSG:32647")
    assert len(region(tmp_path, mask=file, mask_where="species=pine,oak").mask.shapes) == 2
    with pytest.raises(DataError, match="no polygon has species=oka"):
        region(tmp_path, mask=file, mask_where="species=pine,oka")


def test_the_command_line_takes_every_kind_of_cloud_layer_that_is_advised():
    choices, _ = get_args(get_type_hints(Imagery)["qa_kind"])
    assert set(get_args(choices)) == set(NAMES)
