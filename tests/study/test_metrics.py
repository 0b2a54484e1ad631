import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import uhiscale
from tests.support import NORTH, WEST, array, cli, grid, lcz_steps, study, tif, vector
from uhiscale.study.runner import plan_file

COVER = np.kron(np.random.default_rng(0).choice([0, 3, 7], (60, 550)), np.ones((2, 2))).astype("u1")


@pytest.fixture
def measure(tmp_path, client):
    tif(tmp_path / "cover.tif", COVER)

    def measure(top=None, path="cover.tif", **settings):
        steps = {"cover": {"do": "raster", "path": str(path)}}
        steps["m"] = {"do": "metrics", "cover": "cover", **settings}
        return uhiscale.run(study(tmp_path, steps, **(top or {})), client=client)

    return measure


def same(path, expected):
    pd.testing.assert_frame_equal(pd.read_csv(path), expected, check_dtype=False, atol=1e-9)


def test_the_whole_gives_the_functions_tables(measure, tmp_path):
    output, cover = measure(), uhiscale.open_raster(tmp_path / "cover.tif")
    for level in ("class", "landscape"):
        same(output / f"m/{level}.csv", uhiscale.landscape_metrics(cover, level=level))
    patches = pd.read_csv(output / "m/patches.csv").sort_values("patch", ignore_index=True)
    pd.testing.assert_frame_equal(patches, uhiscale.patch_metrics(cover), check_dtype=False)
    np.testing.assert_array_equal(uhiscale.open_raster(output / "m.tif"), COVER)
    assert "Shannon" in (output / "report.html").read_text()


def test_zones_give_tidy_tables_a_geopackage_and_a_map(measure, tmp_path):
    boxes = [
        shapely.box(WEST + left, NORTH - 900, WEST + left + 900, NORTH) for left in (0, 900, 1e5)
    ]
    path = vector(tmp_path / "zones.gpkg", boxes, to_crs="EPSG:4326", BoroName=["=a", "<b>", "far"])
    output = measure(zones=str(path), metrics="PLAND, SHDI, NP")
    table, mapped = (
        pd.read_csv(output / "m/class.csv"),
        geopandas.read_file(output / "m/zones.gpkg"),
    )
    assert list(table) == ["zone", "class", "PLAND", "NP"]
    assert table.zone.unique().tolist() == ["'=a", "<b>", "far"]
    assert mapped.PLAND_3[1] == pytest.approx(100 * np.mean(COVER[:30, 30:60] == 3))
    assert mapped.geometry[0].equals(geopandas.read_file(path).geometry[0])
    assert float(uhiscale.open_raster(output / "m.tif")[5, 40]) == pytest.approx(mapped.SHDI[1])
    assert "<td><b>" not in (output / "report.html").read_text()


def test_a_grid_gives_a_map_and_a_row_for_each_cell(measure, tmp_path):
    output = measure(grid="2km", metrics=["LPI", "SHEI", "ENN_MN"])
    expected = uhiscale.grid_metrics(
        uhiscale.open_raster(tmp_path / "cover.tif"), ["LPI", "SHEI"], 2000, "class"
    )
    np.testing.assert_array_equal(
        uhiscale.open_raster(output / "m.tif", band="LPI 3"), expected.LPI[1]
    )
    rows = pd.read_csv(output / "m/class.csv").set_index(["class", "y", "x"]).sort_index()
    np.testing.assert_allclose(rows.LPI, expected.LPI.to_series().sort_index(), rtol=1e-6)
    np.testing.assert_allclose(
        pd.read_csv(output / "m/landscape.csv").SHEI, expected.SHEI.values.ravel(), 1e-6
    )


def test_finer_cover_is_measured_in_its_own_cells_inside_the_outline(measure, tmp_path):
    vector(tmp_path / "city.gpkg", [shapely.box(WEST + 90, NORTH - 600, WEST + 990, NORTH)])
    output = measure({"grid": {"outline": "city.gpkg", "resolution": 200}}, patches=False)
    cut_out = uhiscale.open_raster(tmp_path / "cover.tif")[:20, 3:33]
    same(output / "m/landscape.csv", uhiscale.landscape_metrics(cut_out))
    assert not (output / "m/patches.csv").exists()


@pytest.mark.parametrize(
    ("on", "hectares"),
    [
        (grid(120, 1100, 0.0005, 8.5, 50.03, "EPSG:4326"), 132_000 * 35.848 * 55.615 / 1e4),
        (grid(120, 1100, 100, 2_060_000, 13_767_000, "EPSG:2278"), 132_000 * 30.48**2 / 1e4),
        (grid(120, 1100, 60, 1_000_000, 8_403_338, "EPSG:3857"), 132_000 * 30.075 * 30.025 / 1e4),
    ],
)
def test_degrees_feet_and_web_mercator_give_true_areas(measure, tmp_path, on, hectares):
    output = measure(
        path=tif(tmp_path / "other.tif", COVER, on), metrics=["TA", "PLAND"], patches=False
    )
    assert pd.read_csv(output / "m/landscape.csv").TA[0] == pytest.approx(hectares, rel=0.003)
    shares = [100 * np.mean(code == COVER) for code in (0, 3, 7)]
    np.testing.assert_allclose(pd.read_csv(output / "m/class.csv").PLAND, shares, atol=0.2)


def test_window_metrics_feed_a_model_and_measure_its_map(town, tmp_path, client):
    steps = lcz_steps(town, layers=["scenes", "pattern"])
    steps["dense"] = {"do": "reclassify", "layer": "sealed", "rules": {"..40": 0, "40..": 1}}
    steps["pattern"] = {
        "do": "metrics",
        "cover": "dense",
        "window": 330,
        "metrics": ["ED", "PLAND"],
    }
    steps["zones"] = {
        "do": "metrics",
        "cover": "lcz",
        "window": 330,
        "stride": 90,
        "shape": "round",
    }
    output = uhiscale.run(study(tmp_path, steps), client=client)
    assert "pattern PLAND 1" in uhiscale.load_model(output / "lcz/model.npz").layers
    lcz = uhiscale.open_raster(output / "lcz.tif")
    expected = uhiscale.window_metrics(lcz, "LPI", 330, shape="round", stride_m=90).LPI
    assert uhiscale.open_raster(output / "zones.tif", band="LPI").equals(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grid": 900, "window": 900}, "only one of"),
        ({"stride": 90}, "needs `window`"),
        ({"window": 900, "metrics": "GYRATE_MN"}, "not offered in moving windows"),
        ({"cover": "sealed"}, "continuous quantity"),
    ],
)
def test_faults_are_found_by_check(town, tmp_path, settings, message):
    steps = {
        "sealed": lcz_steps(town)["sealed"],
        "truth": {"do": "raster", "path": str(town / "truth.tif")},
    }
    with pytest.raises(ValueError, match=message):
        plan_file(study(tmp_path, {**steps, "m": {"do": "metrics", "cover": "truth", **settings}}))


def test_the_command_gives_fragstats_numbers(data, tmp_path):
    cli("metrics", data / "fragstats/landscape.tif", "--crs", "EPSG:32632", "-o", tmp_path)
    ours, theirs = (
        pd.read_csv(tmp_path / "metrics/class.csv"),
        pd.read_csv(data / "fragstats/landscape_class.csv"),
    )
    names = ["PLAND", "NP", "ED", "CLUMPY", "ENN_MN"]
    np.testing.assert_allclose(
        ours.set_index("class")[names], theirs.set_index("TYPE").sort_index()[names], atol=6e-5
    )


def test_cover_in_degrees_keeps_its_patches(data, measure):
    path = data / "lcz/lcz_zaragoza.tif"
    cells = uhiscale.open_raster(path).values
    found = pd.read_csv(measure(path=path, metrics="NP", patches=False) / "m/landscape.csv").NP[0]
    assert found == pytest.approx(uhiscale.landscape_metrics(array(cells), "NP").NP[0], rel=0.02)


def test_a_class_that_looks_like_fill_is_pointed_out(measure, tmp_path):
    padded = tif(tmp_path / "padded.tif", np.pad(COVER[:, :200] + 1, 70))
    assert (
        "Class 0 fills the corners"
        in (measure(path=padded, metrics="TA") / "report.html").read_text()
    )
