import json

import numpy as np
import pandas as pd
import pytest
import shapely

import uhiscale
from tests.support import NORTH, WEST, grid, lcz_steps, read, study, tif, vector
from uhiscale.study.runner import plan_file

NAN = np.nan


def test_layers_of_every_kind_feed_one_another(tmp_path, client):
    tif(tmp_path / "base.tif", np.array([[1.5, 2.5], [3.5, 4.5]], np.float32))
    cover = np.kron([[21, 41], [24, 11]], np.ones((3, 3))).astype(np.uint8)
    cover[0, :3] = 41
    tif(tmp_path / "cover.tif", cover, grid(6, 6, 10))
    cell = shapely.box(WEST, NORTH - 30, WEST + 30, NORTH)
    vector(tmp_path / "blocks.gpkg", [cell], height=[12.5], name=["=1+1"])
    vector(
        tmp_path / "roads.gpkg", [shapely.LineString([(WEST, NORTH - 9), (WEST + 40, NORTH - 9)])]
    )
    steps = {
        "sum": {
            "do": "calculate",
            "formula": "base + tall_houses.height + roads + blocks",
            "save": True,
        },
        "base": {"do": "raster", "path": "base.tif"},
        "cover": {"do": "raster", "path": "cover.tif", "product": "nlcd-landcover"},
        "shares": {"do": "raster", "path": "cover.tif", "resampling": "fractions", "save": True},
        "built": {"do": "reclassify", "layer": "cover", "rules": {"21..25": 1, 11: None, 41: 0}},
        "near": {
            "do": "focal",
            "layer": "built",
            "stats": "fraction",
            "classes": 1,
            "size": "90m",
            "save": True,
        },
        "tall-houses": {"do": "buildings", "path": "blocks.gpkg", "save": True},
        "blocks": {"do": "polygons", "path": "blocks.gpkg", "field": "height"},
        "roads": {"do": "lines", "path": "roads.gpkg", "zones": "blocks.gpkg"},
    }
    output = uhiscale.run(study(tmp_path, steps), client=client)

    assert output == tmp_path / "study-results"
    assert {path.stem for path in output.glob("*.tif")} == {"sum", "shares", "near", "tall-houses"}
    np.testing.assert_allclose(read(output / "sum.tif"), [[56.5, NAN], [NAN, NAN]])
    np.testing.assert_allclose(read(output / "near.tif"), [[5 / 9, 5 / 9], [5 / 9, NAN]], rtol=1e-6)
    shares = uhiscale.open_raster(output / "shares.tif", band="share 41")
    np.testing.assert_allclose(shares, [[1 / 3, 1], [0, 0]], atol=1e-6)
    assert pd.read_csv(output / "roads/zones.csv").values.tolist() == [["'=1+1", 0.0009, 30]]


def test_a_formula_runs_over_each_day(town, tmp_path, client):
    steps = {
        "s": {"do": "landsat", "paths": str(town / "scenes")},
        "green": {"do": "calculate", "formula": "(s.nir - s.red) / (s.nir + s.red)", "save": True},
    }
    output = uhiscale.run(study(tmp_path, steps), client=client)
    expected = uhiscale.open_landsat(town / "scenes", indices=["ndvi"]).ndvi
    np.testing.assert_allclose(uhiscale.open_raster(output / "green.tif"), expected, atol=1e-6)


def test_the_lcz_step_inside_an_outline_and_a_step_after_it(town, tmp_path, client):
    centre = uhiscale.metric_grid(town / "truth.tif").extent.geom.centroid
    vector(tmp_path / "city.geojson", [centre.buffer(2500)], to_crs="EPSG:4326")
    steps = lcz_steps(town)
    steps["smooth"] = {
        "do": "focal",
        "layer": "lcz",
        "stats": "majority",
        "size": 150,
        "save": True,
    }
    output = uhiscale.run(study(tmp_path, steps, grid={"outline": "city.geojson"}), client=client)

    mapped, areas = uhiscale.open_raster(output / "lcz.tif"), pd.read_csv(output / "lcz/areas.csv")
    assert areas.area_km2.sum() == pytest.approx(np.pi * 2.5**2, rel=0.01)
    assert areas.cells.tolist() == [int((mapped == code).sum()) for code in areas["class"]]
    assert (mapped.x[0] - uhiscale.open_raster(town / "truth.tif").x[0]) % 30 == 0
    smooth = uhiscale.focal(mapped, "majority", 150).majority
    np.testing.assert_array_equal(uhiscale.open_raster(output / "smooth.tif"), smooth)
    matrix = pd.read_csv(output / "lcz/confusion.csv", index_col=0).values
    accuracy = pd.read_csv(output / "lcz/scores.csv", index_col=0)["mean"]["OA"]
    assert accuracy == pytest.approx(matrix.trace() / matrix.sum(), abs=0.03)
    record = json.loads((output / "provenance.json").read_text())["steps"]["lcz"]
    assert record["settings"]["seed"] == 0
    assert record["files"][0]["path"] == str(town / "training.kml")
    assert record["seconds"]["map"] > 0


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"resolution": "60m"}, grid(5, 5, 60)),
        ({"bounds": [WEST + 40, NORTH - 80, WEST + 90, NORTH]}, grid(3, 2, west=WEST + 30)),
        ({"bounds": [-98.9999, 30.3715, -98.999, 30.372]}, grid(3, 4, north=NORTH + 30)),
        ({"like": "other.tif"}, grid(4, 4, 25, WEST + 7)),
    ],
)
def test_grids(tmp_path, settings, expected):
    tif(tmp_path / "a.tif", np.ones((10, 10)))
    tif(tmp_path / "other.tif", np.ones((4, 4)), grid(4, 4, 25, WEST + 7))
    path = study(tmp_path, {"a": {"do": "raster", "path": "a.tif"}}, grid=settings)
    assert plan_file(path).area.grid == expected


def test_unusable_products_stop_a_study_unless_it_says_to_skip_them(town, tmp_path):
    (tmp_path / "LM50490251987214PAC00_B1.TIF").write_text("")
    step = {"do": "landsat", "paths": [str(town / "scenes"), "."]}
    with pytest.raises(ValueError, match=r"line 2: .*MSS"):
        plan_file(study(tmp_path, {"s": step}))
    [planned] = plan_file(study(tmp_path, {"s": {**step, "skip_unusable": True}})).steps
    assert "MSS" in planned.plan.findings.warnings[0]
