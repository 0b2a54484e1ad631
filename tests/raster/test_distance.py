import dask.array as da
import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from tests.support import NORTH, UTM, WEST, array, grid, nothing_computed, vector
from uhiscale.api.drivers import distance, distance_to, terrain
from uhiscale.api.reading import open_raster
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.distance import Distance
from uhiscale.raster.windows import Window


@given(
    st.integers(0, 999),
    st.tuples(st.integers(2, 300), st.integers(2, 500)),
    st.sampled_from([0, 0.0002, 0.01, 0.6]),
    st.sampled_from([37, 64, 200]),
    st.sampled_from([(30, 30), (10, 25), (99.92, 99.95)]),
)
def test_any_blocks_give_scipys_distances(seed, shape, share, side, cell):
    random = np.random.default_rng(seed)
    mask = random.random(shape) < share
    mask.flat[random.integers(mask.size)] = True
    layer = Distance(ArrayLayer(array(mask, cell=cell), False), side=side)
    expected = ndimage.distance_transform_edt(~mask, cell[::-1])
    np.testing.assert_allclose(layer.read()[0], expected, rtol=2e-7)
    part = Window(1, 1, shape[0] - 1, shape[1] // 2)
    np.testing.assert_array_equal(layer.read(part)[0], layer.read()[0][part.slices()])


def test_houston_has_scipys_values(data):
    cover = open_raster(data / "nlcd/houston_landcover.tif")[:1300, :1500]
    expected = ndimage.distance_transform_edt(~cover.isin([11, 82]).values, 30)
    np.testing.assert_array_equal(distance(cover, [11, 82]), expected.astype(np.float32))


def test_missing_cells_are_no_target_and_have_no_distance():
    values = np.array([[np.nan, 0, 0, 0, 1], [0, 0, 0, 0, 0]])
    expected = [[np.nan, 90, 60, 30, 0], np.hypot([120, 90, 60, 30, 0], 30)]
    np.testing.assert_allclose(distance(array(values)), expected, rtol=1e-6)
    assert distance(array(values * 0)).isnull().all()


def test_it_is_lazy_and_summarises_once_however_often_it_is_computed():
    mask, reads = np.zeros((600, 1100), bool), []
    mask[3, 4] = True
    data = da.from_array(mask, (600, 1100)).map_blocks(lambda b: reads.append(1) or b, meta=mask)
    with nothing_computed():
        lazy = distance(array(mask).copy(data=data))
    np.testing.assert_array_equal(lazy, distance(array(mask)))
    first = len(reads)
    lazy.compute()
    assert len(reads) - first == first / 2


def test_degrees_are_refused():
    with pytest.raises(ValueError, match="metric_grid"):
        distance(array(np.ones((3, 3)), cell=0.01, west=7, north=52, crs="EPSG:4326"))


def test_distance_to_shapes_is_shapelys_also_beyond_the_grid(tmp_path):
    random, on = np.random.default_rng(0), grid(70, 90, cell=(30, 20))
    points = random.uniform(-900, 3500, (40, 2)) * (1, -1) + (WEST, NORTH)
    ring = shapely.Point(WEST + 900, NORTH - 700).buffer(400)
    shapes = [
        shapely.LineString(points[:4]),
        shapely.MultiPoint(points[4:]),
        ring - ring.centroid.buffer(150),
    ]
    x, y = on.affine @ tuple(np.indices((70, 90))[::-1] + 0.5)
    expected = shapely.distance(shapely.points(x, y), shapely.GeometryCollection(shapes))
    file = vector(tmp_path / "shapes.gpkg", shapes, to_crs=4326)
    np.testing.assert_allclose(distance_to(file, on), expected, atol=0.5)
    np.testing.assert_allclose(
        distance_to(geopandas.GeoSeries(shapes, crs=UTM), on), expected, atol=1e-3
    )
    with pytest.raises(ValueError, match="km from the grid"):
        distance_to(geopandas.GeoSeries([shapely.Point(0, 0)], crs=UTM), on)


@pytest.mark.parametrize(("east", "north", "aspect"), [(0, -1, 0), (-1, 0, 90), (1, 1, 225)])
def test_a_plane_has_one_slope_and_aspect_up_to_its_edges_and_holes(east, north, aspect):
    rows, columns = np.indices((6, 7))
    heights = 0.1 * (east * 30 * columns - north * 20 * rows)
    heights[2, 3] = np.nan
    plane = array(heights, cell=(30, 20))
    slope = np.degrees(np.arctan(0.1 * np.hypot(east, north)))
    for own in (plane, plane[::-1]):
        result = terrain(own, ["slope", "aspect", "eastness"])
        for name, value in (
            ("slope", slope),
            ("aspect", aspect),
            ("eastness", np.sin(np.radians(aspect))),
        ):
            np.testing.assert_allclose(result[name], own * 0 + value, atol=1e-3)


def test_horns_weights_level_ground_and_laziness():
    bump = array(np.array([[0, 0, 24.0], [0, 0, 0], [0, 0, 0]]))
    with nothing_computed():
        lazy = terrain(bump.chunk(2), feet=True)
    assert lazy.slope[1, 1] == pytest.approx(np.degrees(np.arctan(0.3048 * 0.1 * 2**0.5)))
    level = terrain(bump * 0, ["aspect", "northness"])
    assert level.aspect.isnull().all()
    assert (level.northness == 0).all()


def test_a_result_aligns_with_a_cropped_input():
    mask = array(np.eye(90), cell=(29.9871, 30.0173))[31:77, 13:71]
    assert (distance(mask) - mask).shape == mask.shape
