import geopandas
import numpy as np
import pytest
import shapely
import xarray as xr

import uhiscale
from tests.support import NORTH, WEST, grid, vector
from uhiscale.sources import vectors

NAN = np.nan


def box(left, top, right, bottom):
    """In metres east and south of the grid's corner."""
    return shapely.box(WEST + left, NORTH - bottom, WEST + right, NORTH - top)


def cells_of(on):
    rows, columns = np.indices(on.shape.yx)
    return shapely.box(*on.affine @ (columns, rows), *on.affine @ (columns + 1, rows + 1))


@pytest.mark.parametrize("suffix", [".gpkg", ".shp", ".geojson", ".parquet"])
def test_buildings_by_hand(tmp_path, suffix):
    footprints = [box(0, 0, 10, 10), box(20, 0, 50, 10), box(0, 30, 10, 40)]
    columns = {"Height": [10, NAN, NAN], "levels": [9, 10, NAN]}
    crs = "EPSG:4326" if suffix == ".geojson" else None
    path = vector(tmp_path / f"a{suffix}", footprints, to_crs=crs, **columns)
    layers = uhiscale.building_layers(path, grid(2, 2))
    np.testing.assert_allclose(layers.cover * 900, [[200, 200], [100, 0]], atol=1e-3)
    np.testing.assert_allclose(layers.height, [[20, 30], [NAN, 0]], atol=1e-4)
    np.testing.assert_array_equal(layers["count"], [[1, 1], [1, 0]])


def test_overlapping_ground_counts_once_under_the_tallest(tmp_path):
    tower, podium = box(0, 0, 10, 10), box(0, 0, 20, 20)
    path = vector(tmp_path / "a.gpkg", [tower, podium, podium], height=[100, 20, 20])
    layers = uhiscale.building_layers(path, grid(1, 1)).compute()
    assert (layers.cover.item(), layers.height.item()) == pytest.approx((4 / 9, 40))


def test_heights_as_typed_and_shapes_as_drawn(tmp_path):
    bow_tie = shapely.Polygon(
        [(WEST + x, NORTH - y) for x, y in ((120, 0), (150, 30), (150, 0), (120, 30))]
    )
    shapes = [*(box(30 * n, 0, 30 * n + 9, 9) for n in range(3)), None, bow_tie]
    shapes[0] = shapely.MultiPolygon([shapes[0], box(0, 20, 9, 29)])
    path = vector(tmp_path / "a.gpkg", shapes, height=["12,5", "7 m", "100 ft", "3", "unknown"])
    layers = uhiscale.building_layers(path, grid(1, 5))
    np.testing.assert_allclose(layers.height, [[12.5, 7, 30.48, 0, NAN]], rtol=1e-6)
    np.testing.assert_allclose(layers.cover, [[0.18, 0.09, 0.09, 0, 0.5]], rtol=1e-6)
    np.testing.assert_array_equal(layers["count"], [[1, 1, 1, 0, 1]])
    with pytest.raises(ValueError, match="thousands or decimals"):
        uhiscale.building_layers(
            vector(tmp_path / "b.gpkg", [bow_tie], height=["1,250"]), grid(1, 5)
        )


def test_ground_far_from_every_footprint_is_unknown(tmp_path):
    path = vector(tmp_path / "a.gpkg", [box(0, 0, 9, 9)])
    cover = uhiscale.building_layers(path, grid(1, 99)).cover
    assert cover[0, 30] == 0
    assert cover[0, 40:].isnull().all()
    assert uhiscale.building_layers(path, grid(1, 99), beyond="zero").cover.notnull().all()


def test_batches_and_chunks_lose_nothing(tmp_path, monkeypatch):
    corners = np.random.default_rng(0).permutation(np.mgrid[0:1190:17, 0:1190:17].reshape(2, -1).T)
    path = vector(
        tmp_path / "a.gpkg", box(*corners.T, *(corners.T + 13.3)), height=corners[:, 0] % 50 + 1
    )
    whole = uhiscale.building_layers(path, grid(600, 600, 2)).compute()
    monkeypatch.setattr(vectors, "_BATCH", 700)
    xr.testing.assert_equal(uhiscale.building_layers(path, grid(600, 600, 2)), whole)
    assert whole["count"].sum() == len(corners)
    assert whole.cover.sum(dtype=float) * 4 == pytest.approx(len(corners) * 13.3**2)


def test_kowloon_against_an_overlay(data):
    path = data / "buildings/kowloon.parquet"
    frame = geopandas.read_parquet(path).to_crs("EPSG:32650")
    middle = frame.union_all().centroid
    on = grid(12, 12, 100, middle.x - 600, middle.y + 600, "EPSG:32650")
    expected = shapely.area(shapely.intersection(cells_of(on), frame.union_all())) / 100**2
    assert expected.mean() > 0.1
    np.testing.assert_allclose(uhiscale.building_layers(path, on).cover, expected, atol=1e-5)


def test_polygon_quantities_are_weighted_by_area_and_classes_taken_at_centres(tmp_path):
    blocks = [box(0, 0, 20, 30), box(20, 0, 50, 30)]
    columns = {"height": [3.5, 9.5], "use": ["shops", "homes"], "code": [0, 40]}
    path, on = vector(tmp_path / "a.gpkg", blocks, **columns), grid(1, 3)
    np.testing.assert_allclose(uhiscale.polygon_layer(path, on, "HEIGHT"), [[5.5, 9.5, NAN]])
    np.testing.assert_array_equal(uhiscale.polygon_layer(path, on, "code"), [[0, 40, NAN]])
    use = uhiscale.polygon_layer(path, on, "use")
    np.testing.assert_array_equal(use, [[2, 1, NAN]])
    assert use.attrs["flag_names"] == ["homes", "shops"]
    with pytest.raises(ValueError, match="Did you mean 'height'"):
        uhiscale.polygon_layer(path, on, "hieght")


def test_boroughs_in_feet_keep_their_area(data):
    path = data / "new-york/nyc_boroughs/nybb.shp"
    on = uhiscale.metric_grid(next(data.glob("new-york/*B6.TIF")))
    cells = uhiscale.polygon_layer(path, on, "BoroName").count()
    assert cells * 900 == pytest.approx(
        geopandas.read_file(path).to_crs(on.crs.wkt).area.sum(), 2e-3
    )


def test_line_lengths_by_cell_and_by_zone(tmp_path):
    road = shapely.LineString(
        [(WEST - 50, NORTH - 10), (WEST + 45, NORTH - 10), (WEST + 45, NORTH - 35)]
    )
    path = vector(tmp_path / "roads.gpkg", [road], to_crs="EPSG:4326")
    np.testing.assert_allclose(
        uhiscale.line_lengths(path, grid(2, 2)), [[30, 35], [0, 5]], atol=1e-4
    )
    zones = vector(
        tmp_path / "zones.gpkg",
        [box(-99, 0, 0, 99), box(0, 0, 99, 99), box(0, -9, 9, 0)],
        Name=["west", "east", "north"],
        letter=["W", "E", "N"],
    )
    table = uhiscale.zone_line_lengths(path, zones, grid(2, 2)).set_index("zone")
    assert table.length_m.to_dict() == pytest.approx({"west": 50, "east": 70, "north": 0})
    lettered = uhiscale.zone_line_lengths(path, zones, grid(2, 2), zone_field="letter")
    assert lettered.zone.tolist() == ["W", "E", "N"]


def test_bad_files_are_named(tmp_path):
    (tmp_path / "empty.gpkg").write_text("")
    far = vector(tmp_path / "far.gpkg", [box(9000, 0, 9009, 9)])
    mislabelled = vector(tmp_path / "metres.geojson", [box(0, 0, 9, 9)], crs="EPSG:4326")
    bare = vector(tmp_path / "bare.shp", [box(0, 0, 9, 9)])
    bare.with_suffix(".prj").unlink()
    for path, message in (
        (tmp_path / "empty.gpkg", "cannot be read"),
        (far, "no polygons on the grid"),
        (mislabelled, "says it is in degrees"),
        (bare, "has no CRS"),
    ):
        with pytest.raises(ValueError, match=f"{path.name}.*{message}"):
            uhiscale.building_layers(path, grid(2, 2))
    assert uhiscale.building_layers(bare, grid(2, 2), crs="EPSG:32614")["count"].sum() == 1
