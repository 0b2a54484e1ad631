from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import uhiscale
from tests.support import array, chunks_of, nothing_computed, with_gaps

STATISTICS = ["mean", "std", "min", "max", "sum", "count", "gaussian"]


def slowly(values, radius, shape, reduce):
    down, across = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    inside = (down**2 + across**2 <= radius**2) | (shape == "square")
    weights = np.exp(-(down**2 + across**2) / (2 * ((2 * radius + 1) / 6) ** 2))
    padded = np.pad(values.astype(float), radius, constant_values=np.nan)
    result = np.full(values.shape, np.nan)
    for row, column in np.argwhere(~np.isnan(values)):
        window = padded[row : row + 2 * radius + 1, column : column + 2 * radius + 1]
        used = inside & ~np.isnan(window)
        result[row, column] = reduce(window[used], weights[used])
    return result


def reducer(name):
    if name == "gaussian":
        return lambda values, weights: np.average(values, weights=weights)
    return lambda values, _: getattr(np, name.replace("count", "size"))(values)


def test_by_hand():
    result = uhiscale.focal(array([[1, 2, 3], [4, 5, np.nan], [7, 8, 9]]), STATISTICS[:6], 90)
    centre = {name: float(own[1, 1]) for name, own in result.items()}
    expected = {"mean": 4.875, "std": 2.7128168, "min": 1, "max": 9, "sum": 39, "count": 8}
    assert centre == pytest.approx(expected)
    assert result["mean"][0, 0] == 3
    assert result.isel(y=1, x=2).to_dataarray().isnull().all()


@given(
    st.integers(1, 14), st.integers(1, 14), st.integers(0, 9), st.sampled_from(["square", "round"])
)
def test_against_a_slow_reference(height, width, radius, shape):
    values = with_gaps(radius, (height, width))
    result = uhiscale.focal(array(values), STATISTICS, 60 * radius + 30, shape=shape)
    for name in STATISTICS:
        expected = slowly(values, radius, shape, reducer(name))
        np.testing.assert_allclose(result[name], expected, rtol=1e-6, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("shape", ["square", "round"])
def test_a_raster_wider_than_a_strip(shape):
    values = with_gaps(0, (3, 1400))
    result = uhiscale.focal(array(values), ["std", "max"], 630, shape=shape)
    for name, own in result.items():
        np.testing.assert_allclose(own, slowly(values, 10, shape, reducer(name)), rtol=1e-5)


@given(chunks_of(23), chunks_of(31), st.integers(0, 30), st.sampled_from(["square", "round"]))
def test_chunks_never_change_a_bit(rows, columns, radius, shape):
    # Values of very different sizes make every sum depend on its order.
    values = with_gaps(1, (23, 31)) * 10.0 ** np.random.default_rng(2).integers(-9, 9, (23, 31))
    layer = array(values.astype(np.float32))

    def chained(source):
        once = uhiscale.focal(source, STATISTICS, 60 * radius + 30, shape=shape)
        return once.assign(twice=uhiscale.focal(once["mean"], "max", 150)["max"])

    xr.testing.assert_equal(chained(layer.chunk(y=rows, x=columns)).compute(), chained(layer))


@given(chunks_of(12), st.integers(0, 4), st.sampled_from(["square", "round"]))
def test_majority_and_fractions(rows, radius, shape):
    values = np.random.default_rng(radius).choice([0, 3, 17, np.nan], (12, 9))
    layer = array(values).chunk(y=rows)
    result = uhiscale.focal(layer, ["majority", "fraction"], 60 * radius + 30, shape=shape)

    assert result["class"].values.tolist() == [0, 3, 17]
    np.testing.assert_array_equal(
        result["majority"],
        slowly(values, radius, shape, lambda own, _: np.bincount(own.astype(int)).argmax()),
    )
    np.testing.assert_allclose(
        result["fraction"].sel({"class": 3}),
        slowly(values, radius, shape, lambda own, _: np.mean(own == 3)),
        rtol=1e-6,
    )


def test_a_flat_field_of_large_values_has_no_deviation():
    assert (uhiscale.focal(array(np.full((40, 40), 31234.567)), "std", 990)["std"] == 0).all()


@pytest.mark.parametrize(("size", "cells"), [(30, 1), (89, 3), ("900m", 31), ("0.99 km", 33)])
def test_the_side_is_the_nearest_odd_number_of_cells(size, cells):
    assert uhiscale.focal(array(np.ones((50, 50))), "count", size)["count"].max() == cells**2


def test_oblong_cells_bands_and_declared_nodata():
    layer = array([[[1] * 9] * 9, [[-9] * 9] * 9], cell=(10, 30)).assign_attrs(_FillValue=-9)
    counts = uhiscale.focal(layer, "count", 90)["count"]
    assert counts[0].max() == 27
    assert counts[1].isnull().all()


def test_it_is_lazy_and_leaves_its_input_alone():
    layer = array(with_gaps(0, (20, 20)))
    before = layer.copy()
    with nothing_computed():
        assert uhiscale.focal(layer.chunk(7), STATISTICS, 90)["std"].chunks
    assert uhiscale.focal(layer, STATISTICS, 90)["std"].rio.crs.to_epsg() == 32614
    xr.testing.assert_identical(layer, before)


def test_threads_do_not_disturb_each_other():
    layer = array(with_gaps(0, (300, 300)))
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: uhiscale.focal(layer, STATISTICS, 330), range(8)))
    for result in results[1:]:
        xr.testing.assert_equal(result, results[0])


@pytest.mark.parametrize(
    "place",
    [
        {"crs": "EPSG:4326", "cell": 0.001, "west": 8, "north": 50},
        {"crs": "EPSG:3857", "west": 900_000, "north": 6_400_000},
        {"crs": "EPSG:2278", "west": 2_060_000, "north": 13_767_000},
    ],
)
def test_degrees_web_mercator_and_feet_are_refused_with_the_remedy(place):
    with pytest.raises(ValueError, match="metric_grid"):
        uhiscale.focal(array(np.ones((5, 5)), **place), "mean", 90)


def test_bad_requests():
    layer = array(np.ones((5, 5)))
    with pytest.raises(ValueError, match="Did you mean 'mean'"):
        uhiscale.focal(layer, "meen", 90)
    with pytest.raises(ValueError, match="limit"):
        uhiscale.focal(layer, "mean", "900km")
    with pytest.raises(ValueError, match="no CRS"):
        uhiscale.focal(xr.DataArray(np.ones((5, 5)), dims=("y", "x")), "mean", 90)


def test_a_halo_may_be_wider_than_the_raster():
    layer = array(with_gaps(0, (3, 100)))
    tiled = uhiscale.focal(layer.chunk(y=1, x=7), STATISTICS, 630)
    xr.testing.assert_equal(tiled.compute(), uhiscale.focal(layer, STATISTICS, 630))
