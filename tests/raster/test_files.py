import numpy as np
import pytest
import rasterio

import uhiscale
from tests.support import NORTH, WEST, grid, tif

NAN = np.nan


@pytest.mark.parametrize(
    ("dtype", "fill", "declared"),
    [
        ("float32", NAN, True),
        ("float32", -9999, True),
        ("float32", 3.4e38, True),
        ("float64", -1.7e308, True),
        ("uint32", 4294967295, True),
        ("uint8", 255, True),
        ("float32", -3.4028235e38, False),
        ("int16", -9999, False),
    ],
)
def test_every_nodata_convention_gives_the_same_cells(tmp_path, dtype, fill, declared):
    values = np.array([[0, fill], [2, 4]], dtype)
    path = tif(tmp_path / "a.tif", values, nodata=fill if declared else None)
    np.testing.assert_array_equal(uhiscale.open_raster(path), [[0, NAN], [2, 4]])
    assert uhiscale.open_raster(path, grid(1, 1, 60), kind="quantity") == 2


def test_masks_scales_and_named_bands(tmp_path):
    path = tif(tmp_path / "a.tif", np.array([[[1, 2]], [[3, 4]]], np.uint8))
    with rasterio.open(path, "r+") as file:
        file.write_mask(np.array([[True, False]]))
        file.scales, file.offsets, file.descriptions = (1, 0.5), (0, 10), ("low", "high")
    assert uhiscale.open_raster(path).band.values.tolist() == ["low", "high"]
    for band in ("HIGH", 2):
        np.testing.assert_array_equal(uhiscale.open_raster(path, band=band), [[11.5, NAN]])


@pytest.mark.parametrize(
    ("product", "values", "mean"),
    [("gmis", [[200, 255], [60, 0]], 20), ("nlcd-impervious", [[127, 250], [60, 0]], 30)],
)
def test_special_values_are_resolved_before_averaging(tmp_path, product, values, mean):
    path = tif(tmp_path / "a.tif", np.array(values, np.uint8), nodata=0)
    assert uhiscale.open_raster(path, grid(1, 1, 60), product=product) == mean


def test_nlcd_cover_loses_its_undeclared_fill(data):
    path = data / "nlcd/philadelphia_landcover_2021.tif"
    assert uhiscale.open_raster(path).min() == 11
    assert uhiscale.open_raster(path, product="nlcd-landcover").min() == 11


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("lcz/Shanghai.tif", "classes"),
        ("nlcd/houston_landcover.tif", "classes"),
        ("muenster/landcover_10m.tif", "classes"),
        ("nlcd/philadelphia_impervious_2023.tif", "quantity"),
        ("nlcd/philadelphia_treecanopy_2021.tif", "quantity"),
        ("heidelberg/hd_elevation_4326.tif", "quantity"),
        ("heidelberg/hd_ANBH_4326.tif", "quantity"),
    ],
)
def test_classes_are_told_from_quantities(data, file, kind):
    assert uhiscale.open_raster(data / file).attrs["kind"] == kind


def test_a_city_is_cut_from_a_continent_without_reading_the_rest(tmp_path):
    path, side = tmp_path / "continent.tif", 200_000
    whole = grid(side, side, west=WEST - 3_000_000, north=NORTH + 3_000_000)
    profile = {"width": side, "height": side, "count": 1, "dtype": "uint8", "nodata": 0}
    place = {"crs": whole.crs.wkt, "transform": whole.affine}
    with rasterio.open(path, "w", tiled=True, sparse_ok=True, **profile, **place) as file:
        file.write(np.full((1, 10, 10), 6, np.uint8), window=((100_000, 100_010),) * 2)
    assert uhiscale.open_raster(path, grid(50, 50, 15)).sum() == 6 * 400


def test_slices_of_a_lazy_raster(tmp_path):
    values = np.random.default_rng(0).random((2, 9, 1100), np.float32)
    lazy = uhiscale.open_raster(tif(tmp_path / "a.tif", values))
    for key in (np.s_[1, ::-2, 1000:1050:7], np.s_[:, 3, 4], np.s_[0, :0], np.s_[::-1, [1, 5]]):
        np.testing.assert_array_equal(lazy[key], values[key])


def test_a_file_with_no_crs_is_refused_until_one_is_stated(tmp_path):
    path = tif(tmp_path / "a.tif", np.ones((2, 2)), crs=None)
    with pytest.raises(ValueError, match=r"a\.tif has no CRS.*--crs"):
        uhiscale.open_raster(path)
    assert uhiscale.open_raster(path, crs="EPSG:32614").rio.crs.to_epsg() == 32614


def test_a_failed_read_is_not_missing_data(tmp_path):
    path = tif(tmp_path / "cut.tif", np.random.default_rng(0).random((300, 300)))
    path.write_bytes(path.read_bytes()[:300_000])
    with pytest.raises(ValueError, match=r"cut\.tif cannot be read"):
        uhiscale.open_raster(path).compute()


def test_a_raster_of_another_place_is_refused(tmp_path):
    with pytest.raises(ValueError, match="does not overlap"):
        uhiscale.open_raster(
            tif(tmp_path / "a.tif", np.ones((2, 2))), grid(2, 2, north=NORTH + 900)
        )
