import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import uhiscale
from tests.support import NORTH, WEST, array, blocks, cli, read, study, tif, vector
from tests.thermal.products import CLEAR, CLOUD, FILL, level_2_counts, product
from uhiscale.api.thermal import open_temperature
from uhiscale.lcz.legend import LCZ_BAND
from uhiscale.raster.arrays import attributes_of
from uhiscale.study.runner import plan_file
from uhiscale.study.shortcuts.lst import lst_steps

pytestmark = pytest.mark.filterwarnings("ignore:For ")
NAN = np.nan


def steps(folder, **settings):
    scenes = {"do": "landsat", "paths": str(folder)}
    return {"scenes": scenes, "lst": {"do": "lst", "scenes": "scenes", **settings}}


def test_composites_change_holes_and_uncertainty(tmp_path, client):
    for day, celsius in (
        ("1999-12-20", 20),
        ("2000-01-20", 22),
        ("2010-01-04", 23),
        ("2020-01-04", 25),
        ("2020-07-01", 40),
    ):
        counts = level_2_counts([celsius] * 4) * [1, 1, 1, 0]
        product(tmp_path / "in", day, level=2, ST_B10=counts, ST_QA=[150, 200, 201, 300])
    product(tmp_path / "in", "2020-02-05", level=2, ST_B10=[44_000] * 4, ST_QA=1, QA_PIXEL=CLOUD)
    zones = vector(
        tmp_path / "zones.gpkg", [shapely.box(WEST, NORTH - 30, WEST + 120, NORTH)], name=["=all"]
    )
    settings = {"months": "Dec, Jan, Feb", "statistic": ["mean", "max"], "max_uncertainty": 2}
    own = steps(tmp_path / "in", trend=True, difference=[2000, 2020], **settings)
    own["island"] = {"do": "heat-island", "temperature": "lst", "zones": str(zones)}
    output = uhiscale.run(study(tmp_path, own), client=client)

    with rasterio.open(output / "lst.tif") as file:
        assert file.descriptions[:3] == ("mean 2000", "max 2000", "mean 2010")
        assert set(file.units) == {"°C"}
        np.testing.assert_allclose(file.read()[:, 0, 0], [21, 22, 23, 23, 25, 25], atol=0.002)
    assert read(output / "lst/count.tif").tolist() == [[2, 2, 0, 0]]
    np.testing.assert_allclose(read(output / "lst/difference.tif"), [[4, 4, NAN, NAN]], atol=0.005)
    np.testing.assert_allclose(read(output / "lst/trend.tif"), [[2, 2, NAN, NAN]], atol=0.005)
    assert pd.read_csv(output / "lst/scenes.csv").too_uncertain.tolist() == [1] * 4
    assert pd.read_csv(output / "island/districts.csv").valid_share.tolist() == [0.5] * 3
    report = (output / "report.html").read_text()
    assert "The limit of 2 K masked 4 of 12 clear cells." in report
    assert (
        "The surface averages 21.0 °C (2000), 23.0 °C (2010) and 25.0 °C (2020). "
        "Its mean difference, 2020 minus 2000, is +4.00 K."
    ) in report
    assert "20200205_20240101_02_T1 is wholly under cloud" in report


def test_the_synthetic_city_from_scenes_to_exposed_people(city, tmp_path, client):
    like = uhiscale.open_raster(city / "truth.tif")
    people = tif(tmp_path / "people.tif", np.full(like.shape, 2, np.uint8), like.odc.geobox)
    halves = tif(
        tmp_path / "halves.tif", np.indices(like.shape, np.int16)[1] // 550, like.odc.geobox
    )
    (tmp_path / "weather.csv").write_text("date,air temperature,humidity\n2019-04-26,26,50\n")
    options = {"months": "4", "weather": str(tmp_path / "weather.csv"), "zones": str(halves)}
    options |= {"cover": str(city / "truth.tif"), "rural": "D", "urban": "1,2,3", "water": "G"}
    own = lst_steps(
        [str(city / "scenes")], tmp_path / "out", {**options, "population": str(people)}
    )
    output = uhiscale.run(study(tmp_path, own), client=client)

    expected = open_temperature(city / "scenes", months=4, air_temperature=26, humidity=50)[0]
    np.testing.assert_array_equal(read(output / "lst.tif"), expected)
    assert expected.isnull().mean() > 0.05
    truth, levels = like.values, read(output / "island.tif")
    gap = np.nanmean(expected.values[truth <= 3]) - np.nanmean(expected.values[truth == 14])
    assert pd.read_csv(output / "island/intensity.csv").intensity_k[0] == pytest.approx(
        gap, abs=1e-3
    )
    assert gap > 2
    districts = pd.read_csv(output / "island/districts.csv")
    assert districts.people.tolist() == [1100**2] * 2
    assert districts.people_exposed.sum() == 2 * np.sum(levels >= 4)
    areas = pd.read_csv(output / "island/levels.csv").area_km2
    np.testing.assert_allclose(areas, np.bincount(levels.ravel())[1:] * 0.0009)


def test_a_saved_lcz_map_gives_emissivity_and_the_reference_with_no_settings(tmp_path, client):
    cover = array(np.repeat([[2.0, 14, 17]], 12, axis=0)).assign_attrs(attributes_of(LCZ_BAND))
    uhiscale.write_raster(cover, tmp_path / "lcz.tif")
    scenes = product(tmp_path / "in", satellite=5, B6=np.repeat([[160, 150, 140]], 12, axis=0))
    options = dict.fromkeys(("cover", "emissivity"), str(tmp_path / "lcz.tif"))
    options |= {"class_emissivity": "14=0.97", "periods": "then=2019..2020", "mask": "none"}
    own = lst_steps([str(scenes)], tmp_path / "out", options)
    output = uhiscale.run(study(tmp_path, own), client=client)
    values = (0.973, 0.97, 0.99)
    expected = [
        float(open_temperature(scenes, emissivity=e)[0, 0, n]) for n, e in enumerate(values)
    ]
    np.testing.assert_allclose(read(output / "lst.tif")[0], expected, atol=1e-4)
    found = pd.read_csv(output / "island/intensity.csv")
    assert found.intensity_k[0] == pytest.approx(expected[0] - expected[1], abs=1e-4)
    assert lst_steps([str(scenes)], tmp_path, {"mask": None})["scenes"]["mask"] is None


def test_an_lcz_map_from_elsewhere_is_recoded_or_refused(tmp_path, client):
    cover = tif(tmp_path / "zones.tif", np.repeat([[2, 104, 107]], 12, axis=0).astype(np.uint8))
    warmth = tif(tmp_path / "warmth.tif", np.repeat([[35.5, 30.5, 20.5]], 12, axis=0))
    options = {"cover": str(cover), "ring": "90m", "water": "G"}
    own = lst_steps([str(warmth)], tmp_path / "out", options)
    report = (uhiscale.run(study(tmp_path, own), client=client) / "report.html").read_text()
    assert "The city is 5.0 K warmer than its rural reference. Of the ground with a" in report
    assert "Zhang, Liu and Wen" in report
    own["island_lcz"] = {"do": "raster", "path": str(cover)}
    with pytest.raises(ValueError, match=r"`water` is 17, .* only the classes 2, 104, 107"):
        plan_file(study(tmp_path, own), None, None)


@pytest.mark.parametrize(("later", "is_doubted"), [("2020-08-20", False), ("2020-04-01", True)])
def test_change_between_unlike_seasons_is_doubted(tmp_path, later, is_doubted):
    for day in ("2010-06-20", later):
        product(tmp_path / "in", day, level=2, ST_B10=44_000)
    own = steps(tmp_path / "in", difference=[2010, 2020])
    warnings = plan_file(study(tmp_path, own), None, None).steps[-1].plan.findings.warnings
    assert any("2010 and 2020 are from different seasons" in own for own in warnings) == is_doubted


def test_a_raster_with_a_described_band_is_dated_by_its_file(tmp_path):
    with rasterio.open(tif(tmp_path / "lst_2019-07-01.tif", [[30.5]]), "r+") as file:
        file.descriptions = ["LST"]
    own = {"a": {"do": "raster", "path": file.name}}
    own["lst"] = {"do": "lst", "scenes": "a", "by": "year"}
    planned = plan_file(study(tmp_path, own), None, None)
    assert planned.steps[-1].plan.layer.bands[0].name == "mean 2019"
    assert open_temperature(file.name).time.dt.year == 2019


@pytest.mark.parametrize(
    ("lst", "island", "message"),
    [
        ({"air_temperature": 298}, {}, "kelvin"),
        ({"method": "mono-window"}, {}, "holds surface temperature already"),
        ({"max_uncertainty": 2}, {}, "lacks ST_QA"),
        ({"trend": True}, {}, "3 or more dated periods"),
        ({"difference": [2020, 2021]}, {}, "no period '2021'"),
        ({"months": [1]}, {}, "No scene falls"),
        ({"emissivity": "cover"}, {}, "no step 'cover'"),
        ({}, {"temperature": "scenes"}, "Turn them into temperature"),
        ({}, {"cover": "lst"}, "needs classes"),
        ({}, {"population": "lst"}, "needs `zones`"),
        ({}, {"ring": "2km"}, "must leave out water"),
    ],
)
def test_faults_are_found_while_planning(tmp_path, lst, island, message):
    own = steps(product(tmp_path / "in", level=2, ST_B10=44_000, QA_PIXEL=CLEAR), **lst)
    own["island"] = {"do": "heat-island", "temperature": "lst", **island}
    with pytest.raises(ValueError, match=message):
        plan_file(study(tmp_path, own), None, None)


def test_new_yorks_boroughs_are_ranked_for_each_year(data, tmp_path, client):
    own = steps(data / "new-york", by="year")
    boroughs = str(data / "new-york/nyc_boroughs/nybb.shp")
    own["island"] = {"do": "heat-island", "temperature": "lst", "zones": boroughs}
    table = pd.read_csv(uhiscale.run(study(tmp_path, own), client=client) / "island/districts.csv")
    assert table.period.unique().tolist() == [1988, 1999, 2010]
    for _, year in table.groupby("period"):
        assert year["rank"].tolist() == [1, 2, 3, 4, 5]
        assert year["mean"].is_monotonic_decreasing
        assert set(year.zone[:2]) & {"Brooklyn", "Queens"}
    assert table.valid_share.min() > 0.99


def test_the_command_names_classes_and_doubts_a_change_between_few_days(data, tmp_path):
    folder, names = data / "muenster", ("1=sealed", "2=water", "4=field")
    options = [*("--cover", folder / "landcover_10m.tif", "--urban", "Sealed", "--rural", "field")]
    options += ["--water", "water", "--months", 6, "--difference", "2024,2025"]
    options += [word for own in names for word in ("--name", own)]
    assert "With only 1 and 2 days" in cli("lst", folder / "scenes", *options, "-o", tmp_path)
    assert "The rural reference is field." in (tmp_path / "report.html").read_text()
    assert pd.read_csv(tmp_path / "island/intensity.csv").intensity_k.between(1, 8).all()


def test_the_command_takes_the_mean_of_scenes_that_are_already_celsius(data, tmp_path):
    printed = cli("lst", data / "muenster", "-o", tmp_path, "--workers", 1, "--crs", "EPSG:32632")
    days = np.array([read(path) for path in (data / "muenster/scenes").iterdir()])
    expected = np.where(days > -9999, days, NAN).mean(axis=0)
    np.testing.assert_allclose(read(tmp_path / "lst.tif"), expected, atol=1e-4)
    assert "Days: 6. Method: ready." in printed


def test_the_study_of_the_manual_runs(town, tmp_path, client):
    shutil.copytree(town, tmp_path / "city")
    (tmp_path / "a.yaml").write_text(blocks("thermal.md", "yaml")[0])
    output = uhiscale.run(tmp_path / "a.yaml", client=client)
    assert pd.read_csv(output / "island/intensity.csv").intensity_k[0] > 1


def test_a_map_that_cloud_leaves_much_of_is_doubted_but_not_for_fill_or_holes(tmp_path, client):
    for day, quality in (
        ("2019-07-01", [CLEAR, CLOUD, CLOUD, CLOUD, FILL, CLEAR]),
        ("2019-07-17", [CLOUD, CLEAR, CLEAR, CLOUD, FILL, CLEAR]),
        ("2020-07-01", [CLEAR, CLEAR, FILL, FILL, FILL, CLEAR]),
    ):
        product(tmp_path / "in", day, level=2, ST_B10=[44_000] * 5 + [0], QA_PIXEL=quality)
    output = uhiscale.run(study(tmp_path, steps(tmp_path / "in", by="year")), client=client)
    assert "leave 25% (2019) of the ground under" in (output / "report.html").read_text()
