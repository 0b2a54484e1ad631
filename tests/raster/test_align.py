import numpy as np
import pytest
import rasterio
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from odc.geo.geobox import GeoBox
from rasterio.warp import Resampling, reproject

import uhiscale
from tests.support import NORTH, UTM, WEST, array, chunks_of, grid, nothing_computed, tif, with_gaps
from uhiscale.raster import align as alignment
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.classes import with_legend
from uhiscale.raster.grid import transformed
from uhiscale.raster.windows import Window

NAN = np.nan


def test_by_hand():
    fine = array([[1, 2, 2, 2], [2, NAN, 0, 0], [NAN] * 4, [NAN, NAN, NAN, 5]])
    coarse = grid(2, 2, 60)
    np.testing.assert_allclose(uhiscale.align(fine, coarse), [[5 / 3, 1], [NAN, 5]])
    np.testing.assert_array_equal(uhiscale.align(fine, coarse, "majority"), [[2, 0], [NAN, 5]])
    shares = uhiscale.align(fine, coarse, "fractions").sel(band="share 2")
    np.testing.assert_allclose(shares, [[2 / 3, 0.5], [NAN, 0]])
    between = grid(1, 2, west=WEST + 7.5)
    np.testing.assert_allclose(uhiscale.align(array([[0.0, 8, 4]] * 2), between), [[2, 7]])


@given(st.integers(4, 14), st.integers(-4, 4), st.integers(-4, 4))
def test_averages_and_fractions_against_subdivided_cells(side, east, south):
    # Source cells are 3 m, so at 1 m every target cell is a whole block.
    values = np.random.default_rng(side).choice([0, 1, 4, NAN], (12, 12))
    metres = np.pad(np.kron(values, np.ones((3, 3))), 50, constant_values=NAN)
    blocks = metres[50 + south :, 50 + east :][: 3 * side, : 3 * side].reshape(3, side, 3, side)
    target = grid(3, 3, side, WEST + east, NORTH - south)
    with np.errstate(invalid="ignore"):
        valid = np.sum(~np.isnan(blocks), axis=(1, 3))
        mean, share = (np.nansum(own, axis=(1, 3)) / valid for own in (blocks, blocks == 4))
    source = array(values, cell=3)
    np.testing.assert_allclose(uhiscale.align(source, target, "average"), mean, atol=1e-6)
    np.testing.assert_allclose(uhiscale.align(source, target, "fractions")[2], share, atol=1e-6)


@pytest.mark.parametrize("method", ["nearest", "bilinear", "average", "majority", "fractions"])
@given(rows=chunks_of(45), columns=chunks_of(50), cell=st.sampled_from([20, 70]))
def test_a_warp_gives_the_same_cells_for_any_tiling(method, rows, columns, cell):
    source = ArrayLayer(array(np.round(with_gaps(0, (60, 60)) / 4)))
    around = source.grid.to_crs("EPSG:5070")
    target = GeoBox((45, 50), around.affine @ Affine.scale(cell / around.affine.a), around.crs)
    classes = method in ("majority", "fractions")
    layer = alignment.align(with_legend(source, target) if classes else source, target, method)
    tops, lefts = np.cumsum([0, *rows]), np.cumsum([0, *columns])
    tiles = [
        [
            layer.read(Window(top, left, height, width))
            for left, width in zip(lefts, columns, strict=False)
        ]
        for top, height in zip(tops, rows, strict=False)
    ]
    assert np.isfinite(layer.read()).mean() > 0.1
    np.testing.assert_array_equal(np.block(tiles), layer.read())


def test_a_small_budget_splits_the_reading_and_not_the_answer(monkeypatch):
    layer = alignment.align(ArrayLayer(array(with_gaps(0, (90, 90)))), grid(25, 25, 100))
    whole = layer.read()
    monkeypatch.setattr(alignment, "VALUE_BUDGET", 400)
    np.testing.assert_array_equal(layer.read(), whole)


@pytest.mark.parametrize(
    ("file", "resolution", "method", "tolerance"),
    [
        ("heidelberg/hd_elevation_4326.tif", 15, "bilinear", 0.5),
        ("heidelberg/hd_elevation_4326.tif", 120, "average", 3),
        ("nlcd/san_antonio_impervious.tif", 30, "nearest", 0),
        ("lcz/lcz_zaragoza.tif", 100, "nearest", 0),
    ],
)
def test_real_rasters_in_degrees_and_feet_agree_with_gdal(
    data, file, resolution, method, tolerance
):
    target = uhiscale.metric_grid(data / file, resolution)
    ours = uhiscale.open_raster(data / file, target, resampling=method).values
    theirs = np.full(ours.shape, NAN, np.float32)
    with rasterio.open(data / file) as source:
        reproject(
            rasterio.band(source, 1),
            theirs,
            dst_transform=target.affine,
            dst_crs=target.crs.wkt,
            dst_nodata=NAN,
            resampling=Resampling[method],
        )
    # GDAL places cells only to an eighth of their size.
    assert np.isclose(ours, theirs, rtol=0, atol=tolerance, equal_nan=True).mean() > 0.93


def test_a_marker_lands_where_pyproj_puts_it(tmp_path):
    values = np.zeros((400, 400), np.float32)
    values[311, 97] = 1
    source = grid(400, 400, 0.0003, 8.5, 49.5, "EPSG:4326")
    path = tif(tmp_path / "a.tif", values, source)
    target = uhiscale.metric_grid(path, 5)
    found = uhiscale.open_raster(path, target, resampling="bilinear").fillna(0).compute()
    x, y = transformed(source.affine @ (97.5, 311.5), source.crs, target.crs)
    assert float((found * found.x).sum() / found.sum()) == pytest.approx(x, abs=0.5)
    assert float((found * found.y).sum() / found.sum()) == pytest.approx(y, abs=0.5)


def test_a_southern_scene_in_a_northern_zone_meets_the_southern_zone():
    marker = array(np.arange(9).reshape(3, 3), north=-3_000_000, crs="EPSG:32636")
    southern = grid(3, 3, north=7_000_000, crs="EPSG:32736")
    np.testing.assert_array_equal(uhiscale.align(marker, southern, "nearest"), marker)


def test_uncovered_cells_are_missing_and_class_0_is_kept(tmp_path):
    path = tif(tmp_path / "a.tif", np.array([[0, 7], [7, 0]], np.uint8))
    with nothing_computed():
        aligned = uhiscale.open_raster(path, grid(2, 6, (20, 30), WEST - 20))
    np.testing.assert_array_equal(aligned[0], [NAN, 0, 7, 7, NAN, NAN])


def test_classes_are_never_interpolated(tmp_path):
    path = tif(tmp_path / "a.tif", np.random.default_rng(0).choice([11, 90], (30, 30)).astype("u1"))
    for cell in (17, 50):
        values = uhiscale.open_raster(path, grid(9, 9, cell, WEST + 4, NORTH - 4))
        assert set(np.unique(values)) == {11, 90}
    with pytest.raises(ValueError, match="holds classes"):
        uhiscale.open_raster(path, grid(9, 9, 17), kind="classes", resampling="bilinear")


def test_rasters_upside_down_or_counted_to_360_degrees(tmp_path):
    values = np.arange(6, dtype=np.float32).reshape(2, 3) + 0.5
    upward = GeoBox((2, 3), Affine(30, 0, WEST, 0, 30, NORTH - 60), UTM)
    np.testing.assert_allclose(
        uhiscale.open_raster(tif(tmp_path / "up.tif", values[::-1], upward), grid(2, 3)), values
    )
    east = tif(tmp_path / "east.tif", values, grid(2, 3, 1, 259.5, 31, "EPSG:4326"))
    assert uhiscale.open_raster(east, grid(1, 1), resampling="nearest").values.item() == 1.5
