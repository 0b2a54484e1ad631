import numpy as np
import pandas as pd
import pytest
import shapely
import yaml

import uhiscale
from tests.support import array, cli, read, study, tif, vector
from uhiscale.api.drivers import distance_to
from uhiscale.api.landchange import land_change
from uhiscale.study.runner import plan_file
from uhiscale.study.templates import template

QUICK = {"members": ["glm", "rf"], "cells": 600}
NAMES = {1: "built", 2: "cropland", 3: "woodland", 4: "scrub", 5: "water"}


def opened(folder, **files):
    return {
        key: uhiscale.open_raster(folder / f"{name}.tif").compute() for key, name in files.items()
    }


@pytest.fixture(scope="module")
def covers(town):
    return {y: uhiscale.open_raster(town / f"cover_{y}.tif").compute() for y in (2005, 2012, 2019)}


def steps(town, **settings):
    maps = {
        f"y{y}": {"do": "raster", "path": str(town / f"cover_{y}.tif")} for y in (2005, 2012, 2019)
    }
    own = {"do": "land-change", "covers": {2005: "y2005", 2012: "y2012"}, "to": 2019, **QUICK}
    return {**maps, "future": {**own, **settings}}


def test_a_fast_growing_city_is_forecast_well_and_its_last_map_only_scores(town, covers):
    drivers = opened(town, elevation="elevation")
    scored = land_change(covers, 2019, drivers, **QUICK)
    with pytest.warns(UserWarning, match="code 9 in .* each counts as an error"):
        blind = land_change({**covers, 2019: covers[2019] * 0 + 9}, 2019, drivers, **QUICK)
    np.testing.assert_array_equal(scored.cover, blind.cover)
    merit = scored.validation.loc[1].figure_of_merit
    assert merit["model"] > merit["neighbourhood only"] > 2 * merit["random"]
    for year in (2015, 2019):
        cells = np.bincount(scored.in_year(year).values.astype(int).ravel())[1:]
        np.testing.assert_allclose(cells * 0.0009, scored.areas[str(year)])


def test_plum_island_beats_the_simple_rules(data):
    folder = data / "plum-island"
    maps = {y: opened(folder, own=f"lu_{y}")["own"] for y in (1985, 1991, 1999)}
    result = land_change(maps, 1999, opened(folder, slope="slope"), members="glm")
    merit = result.validation.loc[1].figure_of_merit
    assert merit["model"] > merit["neighbourhood only"] > merit["random"] > merit["no change"] == 0


def test_one_map_with_demand_and_suitability_of_ones_own(covers):
    start = covers[2012]
    east, built = start.copy(data=np.indices(start.shape)[1] ** 4.0), int((start == 1).sum())
    demand = pd.DataFrame({"year": [2020], "1": [built + 500]})
    result = land_change(
        {2012: start}, 2020, suitability={1: east}, demand=demand, demand_units="cells"
    )
    changed = np.nonzero(result.cover.values != start.values)
    assert len(changed[1]) == 500
    assert changed[1].mean() > 150


def test_with_one_map_classes_give_way_by_their_suitability():
    start = array(np.repeat([1, 2, 3], 300).reshape(30, 30))
    dry, demand = (start != 3).astype("float32"), {"2020": {"class 1": 400}}
    result = land_change(
        {2010: start}, 2020, suitability={1: dry}, demand=demand, demand_units="cells"
    )
    assert np.bincount(result.cover.values.astype(int).ravel()).tolist() == [0, 400, 200, 300]
    np.testing.assert_allclose(result.areas["2020"] / 0.0009, [400, 200, 300])


def test_the_areas_of_a_forecast_serve_as_its_demand(covers):
    past = {year: covers[year] for year in (2005, 2012)}
    areas = land_change(past, 2014, learn="nothing").areas
    again = land_change(past, 2014, learn="nothing", demand=areas).areas
    pd.testing.assert_frame_equal(again, areas)


def test_a_driver_that_covers_part_of_the_land_is_named(covers):
    north = covers[2012].copy(data=np.indices(covers[2012].shape)[0] / 3)[:52]
    north.attrs.clear()
    with pytest.warns(UserWarning, match=r"north has no value on 7\d% of the land"):
        uhiscale.suitability(covers[2012], {"north": north}, 2, members="glm,cta", block="300 m")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covers": {}}, "Their years are: none"),
        ({"drivers": array(np.eye(10))}, "drivers by name"),
        ({"demand": {1: 2}}, "by year and then by class"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"update_every": 0}, "`update_every` at least 1"),
        ({"to": 2020, "names": {0: "land", 1: "road"}}, "code 2 in 10 cells"),
    ],
)
def test_the_function_names_the_fault(settings, message):
    maps = {year: array(np.eye(10, dtype=int) * (1 + year // 2020)) for year in (2000, 2010, 2020)}
    with pytest.raises(uhiscale.UhiscaleError, match=message):
        land_change(**{"covers": maps, "to": 2030, **settings})


def test_a_rare_class_of_a_map_yet_to_be_made_stops_no_study(tmp_path, client):
    codes = np.repeat([1, 2], 800).reshape(40, 40).astype(np.uint8)
    codes[0, :3] = 3
    tif(tmp_path / "cover.tif", codes)
    tif(tmp_path / "height.tif", np.random.default_rng(0).random((40, 40), np.float32))
    own = {name: {"do": "raster", "path": f"{name}.tif"} for name in ("cover", "height")}
    own["cover"]["save"] = True
    own["fit"] = {"do": "suitability", "cover": "cover", "drivers": "height", "members": "glm"}
    own["fit"]["names"] = {1: "a", 2: "b", 3: "rare", 4: "absent"}
    report = (uhiscale.run(study(tmp_path, own), client=client) / "report.html").read_text()
    assert "The rare has no model" in report
    assert "B depends most on height" in report


def test_maps_that_do_not_differ_forecast_no_change_and_say_so():
    same = array(np.arange(100).reshape(10, 10) % 3)
    with pytest.warns(UserWarning, match="moves no cell"):
        result = land_change({2000: same, 2010: same}, 2020, runs=2)
    np.testing.assert_array_equal(result.cover, same)
    assert result.probability.max() == 0


def test_a_study_with_protection_seeds_and_validation_equals_the_function(
    town, covers, tmp_path, client
):
    west, south, _, north = covers[2012].rio.bounds()
    parks = vector(tmp_path / "parks.gpkg", [shapely.box(west, south, west + 1500, north)])
    settings = {
        "protected": str(parks),
        "forbidden": "woodland > cropland",
        "names": NAMES,
        "runs": 2,
    }
    own = steps(town, **settings, save_years=2015, covers={y: f"y{y}" for y in covers})
    own["again"] = {
        "do": "validate-change",
        "start": "y2012",
        "observed": "y2019",
        "simulated": "future",
    }
    output = uhiscale.run(study(tmp_path, own), client=client)
    future, start = read(output / "future.tif"), covers[2012].values
    expected = land_change(covers, 2019, **settings, **QUICK)
    np.testing.assert_array_equal(future, expected.cover)
    np.testing.assert_array_equal(read(output / "future/cover_2015.tif"), expected.in_year(2015))
    np.testing.assert_array_equal(read(output / "future/probability.tif"), expected.probability)
    assert set(np.unique(expected.probability)) == {0, 0.5, 1}
    np.testing.assert_array_equal(future[:, :50], start[:, :50])
    assert not np.any((start == 3) & (future == 2))
    assert pd.read_csv(output / "future/areas.csv").columns[2:].tolist() == [
        "2005",
        "2012",
        "2015",
        "2019",
    ]
    tables = [pd.read_csv(output / step / "validation.csv") for step in ("future", "again")]
    assert tables[0].hits[0] == tables[1].hits[0] == np.sum(read(output / "again.tif") == 1)


def test_a_step_can_freeze_cells_and_a_table_gives_the_demand(town, covers, tmp_path, client):
    (tmp_path / "demand.csv").write_text(
        f"year,1 (cells)\n2019,{int((covers[2012] == 1).sum()) + 900}\n"
    )
    own = steps(town, frozen="high", demand="demand.csv", learn="presence", drivers="dem")
    own["dem"] = {"do": "raster", "path": str(town / "elevation.tif"), "kind": "quantity"}
    own["high"] = {"do": "calculate", "formula": "dem > 60"}
    future, start = (
        read(uhiscale.run(study(tmp_path, own), client=client) / "future.tif"),
        covers[2012].values,
    )
    is_high = read(town / "elevation.tif") > 60
    assert (np.sum(future == 1) - np.sum(start == 1), is_high.any()) == (900, True)
    np.testing.assert_array_equal(future[is_high], start[is_high])


def test_the_jinjing_template_with_its_ensemble_driving_the_automaton(town, tmp_path, client):
    own = yaml.safe_load(template("jinjing").replace("city/", f"{town}/"))["steps"]
    own["suitability"] |= {"members": ["glm", "cta"], "cells": 300}
    own["forecast"] |= {"suitability": "suitability", **QUICK}
    output = uhiscale.run(study(tmp_path, own), client=client)
    assert pd.read_csv(output / "suitability/scores.csv").zone.nunique() == 5
    given = uhiscale.open_raster(output / "suitability.tif").sel(band="suitability 2")
    used = uhiscale.open_raster(output / "forecast/suitability.tif").sel(band="suitability 2")
    np.testing.assert_array_equal(given, used)
    assert "Importance of drivers" in (output / "report.html").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"to": 2010}, "must be from before 2010"),
        ({"covers": {2012: "y2012"}}, "two earlier years, or of one and a `demand`"),
        ({"areas": {2019: {1: None}}}, "class 1 in 2019 is blank"),
        ({"areas": {2019: {1: 30}}, "forbidden": "any > 1"}, "class 1 would lack"),
        ({"forbidden": "1-2"}, "no transition"),
        ({"names": {1: "built"}}, r"cover_2005\.tif has the code 2 in [\d,]+ cells"),
        ({"suitability": "y2019"}, "which class each suitability is for"),
        ({"protected": "mask.tif"}, r"mask\.tif has the codes 1 \([\d,]+ cells\), 2"),
        ({"learn": "presence"}, "takes `drivers`"),
        (
            {"covers": {2005: "y2005", 2012: "y2012", 2019: "y2019"}, "drivers": "y2019"},
            "may not teach",
        ),
    ],
)
def test_planning_finds_the_fault(town, covers, tmp_path, settings, message):
    tif(tmp_path / "mask.tif", np.eye(208, dtype=np.uint8) + 1, covers[2012].odc.geobox)
    with pytest.raises(ValueError, match=message):
        plan_file(study(tmp_path, steps(town, **settings)), None, None)


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("y2019", {"drivers": "near"}, "may not teach it by way of 'near'"),
        ("y2019", {"suitability": {1: "near"}}, "may not teach it by way of 'near'"),
        ("Y2012", {"drivers": "Near"}, "gives away the change since 2005"),
    ],
)
def test_no_step_carries_a_map_to_the_models_that_predict_it(
    town, tmp_path, source, settings, message
):
    own = steps(town, covers={year: f"y{year}" for year in (2005, 2012, 2019)}, **settings)
    own["far"] = {"do": "distance", "cover": source, "classes": 1}
    own["near"] = {"do": "calculate", "formula": "1 / (1 + far)"}
    with pytest.raises(ValueError, match=message):
        plan_file(study(tmp_path, own), None, None)
    own["far"]["cover"] = "y2005"
    plan_file(study(tmp_path, own), None, None)


def test_the_command_on_worker_processes(town, covers, tmp_path):
    maps = [f"{year}={town}/cover_{year}.tif" for year in (2012, 2005)]
    assert "has no year" in cli("land-change", "a.tif", "--to", 2030, "-o", tmp_path, ok=False)
    options = "--driver", town / "roads.geojson", "--members", "rf", "--forbid", "3>2"
    options += tuple(f"--name={code}={name}" for code, name in NAMES.items())
    said = cli("land-change", *maps, "--to", 2022, *options, "--workers", 2, "-o", tmp_path)
    roads = {"roads": distance_to(town / "roads.geojson", covers[2012])}
    past = {year: covers[year] for year in (2005, 2012)}
    expected = land_change(past, 2022, roads, members="rf", forbidden="3>2")
    np.testing.assert_array_equal(read(tmp_path / "land-change.tif"), expected.cover)
    assert "From 2012 to 2022" in said
    assert "built +" in said


def test_the_command_takes_no_map_of_cover_as_a_driver(town, tmp_path):
    maps = [f"{year}={town}/cover_{year}.tif" for year in (2005, 2012, 2019)]
    options = "--to", 2019, "--driver", town / "cover_2019.tif", "-o", tmp_path
    assert "is no --driver" in cli("land-change", *maps, *options, ok=False)


def test_maps_that_number_their_classes_differently_are_refused():
    image = array(np.arange(100, dtype=np.float32).reshape(10, 10)).rename("nir")
    rules = {"water": "nir < 30", "woods": "otherwise"}
    before = uhiscale.classify_cover(image, rules=rules, by_segment=False)
    after = uhiscale.classify_cover(image, rules={"built": "nir > 90", **rules}, by_segment=False)
    with pytest.raises(ValueError, match="water has the code 1 in one legend and 2 in another"):
        land_change({2000: before.cover, 2010: after.cover}, 2020)
    with pytest.raises(ValueError, match="water has the code 2 in one legend and 1 in another"):
        land_change({2000: before.cover, 2010: before.cover}, 2020, names={1: "woods", 2: "water"})
