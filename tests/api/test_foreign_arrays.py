"""Arrays that have been through xarray's arithmetic, or that rioxarray opened."""

import pickle
from unittest import mock

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from sklearn.linear_model import LinearRegression

import uhiscale
from tests.support import grid, nothing_computed, tif
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.windows import Window

CODES = np.random.default_rng(0).choice([11, 22, 41], (30, 30)).astype(np.uint8)
COARSE = grid(9, 9, 100)


@pytest.fixture
def cover(tmp_path):
    return uhiscale.open_raster(tif(tmp_path / "cover.tif", CODES), product="nlcd-landcover")


@pytest.mark.parametrize(
    "change", [lambda a: (a >= 22).astype("f4"), lambda a: a / 100, lambda a: a * 100]
)
def test_what_is_derived_from_classes_is_no_longer_classes(cover, tmp_path, change):
    with xr.set_options(keep_attrs=True):
        derived = change(cover)
    uhiscale.write_raster(derived, tmp_path / "a.tif")
    np.testing.assert_array_equal(uhiscale.open_raster(tmp_path / "a.tif"), derived)
    assert float(uhiscale.align(derived, COARSE).mean()) == pytest.approx(
        float(derived.mean()), 1e-5
    )


def test_a_value_outside_the_legend_is_never_written_as_another(cover, tmp_path):
    edited = cover.compute()
    edited[3, 3] = 300
    with pytest.raises(ValueError, match="holds 300"):
        uhiscale.write_raster(edited, tmp_path / "a.tif")


def test_classes_stay_classes(cover, tmp_path):
    with nothing_computed():
        lazy = uhiscale.align(cover, COARSE)
    years = xr.concat([cover, cover], "time").assign_coords(time=[2001, 2011])
    foreign = rioxarray.open_rasterio(tmp_path / "cover.tif", masked=True)
    for own in (cover.where(cover > 0), years, foreign, xr.Dataset({"a": cover})):
        aligned = uhiscale.align(own, COARSE)
        assert (aligned == lazy).all()


def test_a_files_scale_and_band_names_count(tmp_path):
    values = np.random.default_rng(0).integers(0, 3000, (2, 4, 4)).astype(np.int16)
    with rasterio.open(tif(tmp_path / "a.tif", values), "r+") as file:
        file.scales, file.descriptions = (0.01, 0.01), ("b", "a")
    model = LinearRegression().fit([[0, 0], [1, 0], [0, 1]], [0, 1, 0])
    uhiscale.save_model(model, tmp_path / "model.npz", ["a", "b"])
    stack = rioxarray.open_rasterio(tmp_path / "a.tif")
    predicted = uhiscale.predict(uhiscale.load_model(tmp_path / "model.npz"), stack)
    np.testing.assert_allclose(predicted, values[1] / 100, atol=1e-5)


def test_one_value_serves_for_a_list_and_wrong_types_are_named(town, cover):
    scenes = uhiscale.open_landsat(
        town / "scenes", bands="red", indices="ndvi", months=4, mask=None
    )
    assert (list(scenes), len(scenes.time)) == (["red", "ndvi"], 1)
    for wrong in (scenes, CODES):
        with pytest.raises(uhiscale.UhiscaleError, match="Expected an xarray DataArray"):
            uhiscale.focal(wrong, "mean", 90)
    with pytest.raises(uhiscale.UhiscaleError, match="does not overlap"):
        uhiscale.align(cover, grid(2, 2, west=600_000))


def test_heights_in_whole_metres_are_a_quantity(tmp_path):
    heights = np.arange(900).reshape(30, 30) % 25
    assert uhiscale.open_raster(tif(tmp_path / "a.tif", heights.astype("f4"))).kind == "quantity"


def test_an_opened_array_is_read_by_its_layer_until_it_is_changed(town, tmp_path):
    scenes, window = uhiscale.open_landsat(town / "scenes"), Window(3, 5, 20, 30)
    expected = ArrayLayer(scenes.compute()).read(window)
    with mock.patch("dask.array.compute", side_effect=AssertionError("a chunk was computed")):
        np.testing.assert_array_equal(ArrayLayer(scenes.copy(deep=True)).read(window), expected)
        np.testing.assert_array_equal(ArrayLayer(scenes).select([4]).read(window), expected[4:5])
    edited = scenes.red.copy()
    edited[:, 4, 6] = 7
    for changed in (edited, scenes.red.copy(data=scenes.nir.data), scenes.red[::-1], 2 * scenes):
        found, computed = (ArrayLayer(own).read(window) for own in (changed, changed.compute()))
        np.testing.assert_array_equal(found, computed)
    scenes[["red"]].to_zarr(tmp_path / "a.zarr", zarr_format=2)
    assert b"uhiscale.raster" not in pickle.dumps(scenes.compute())
    scenes.red[0].rio.to_raster(tmp_path / "a.tif")
