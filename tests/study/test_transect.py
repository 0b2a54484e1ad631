import shutil

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import uhiscale
from tests.support import NORTH, WEST, cli, read, study, vector
from tests.transect.rides import ride, saved
from uhiscale.api.transect import analyse_transect
from uhiscale.study.runner import plan_file
from uhiscale.study.templates import template
from uhiscale.synthetic import track


@pytest.fixture(scope="module")
def folder(town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("transect")
    shutil.copytree(town, folder / "city", ignore=shutil.ignore_patterns("scenes"))
    (folder / "template.yaml").write_text(template("transect"))
    return folder


@pytest.fixture(scope="module")
def output(folder, client):
    return uhiscale.run(folder / "template.yaml", client=client)


def test_the_template_recovers_what_the_synthetic_ride_was_made_from(output):
    points, runs, cooling, related = (
        pd.read_csv(output / f"transect/{name}.csv")
        for name in ("points", "runs", "cooling", "correlations")
    )
    assert (runs.no_fix[0], runs.impossible_speed[0], runs.stop[0]) == (3, 1, 31)
    assert len(pd.read_csv(output / "transect/flagged.csv")) == 35
    assert runs.points[0] == len(points)
    assert cooling.change_per_hour[0] == pytest.approx(track.COOLING_PER_HOUR, abs=0.02)
    assert abs(points.mean_wind_direction.mean() - track.WIND_FROM) < 25
    np.testing.assert_allclose(points.filter(regex=r"^cover_\d+$").sum(axis=1), 1, atol=1e-3)
    sealed = related[related.layer == "sealed"].set_index("variable").correlation
    assert sealed.air_temperature > 0.7
    assert sealed.surface_temperature > 0.7
    assert set(points.cluster) == {1, 2, 3, 4}
    shapes = geopandas.read_file(output / "transect/points.gpkg")
    assert list(shapes.columns[:-1]) == list(points.columns)
    np.testing.assert_allclose(shapes.geometry.x, points.longitude, atol=1e-6)
    assert 'href="transect/explorer.html"' in (output / "report.html").read_text()


def test_python_gives_the_steps_answer_on_the_same_grid(folder, output):
    city = folder / "city"
    settings = {
        "lag": 6,
        "station": city / "station.csv",
        "wind": city / "station.csv",
        "obukhov_length": 100,
    }
    result = analyse_transect(
        city / "ride.gpx",
        city / "truth.tif",
        loggers=city / "logger.csv",
        variables="air_temperature, surface_temperature",
        **settings,
    )
    stepped = pd.read_csv(output / "transect/points.csv")
    names = [*stepped.filter(regex=r"^cover_\d"), "cluster", "air_temperature_corrected"]
    np.testing.assert_allclose(result.points[names], stepped[names], atol=1e-9)
    gridded = result.on_grid(city / "truth.tif").air_temperature.values
    np.testing.assert_array_equal(gridded, read(output / "transect.tif"))
    assert np.nanmean(gridded) == pytest.approx(result.points.air_temperature.mean(), abs=0.1)
    assert np.isfinite(gridded[103:105, 103:106]).any()


def test_flagged_points_enter_no_statistic(town, tmp_path):
    frame = ride(temp=20 + np.arange(200) / 100)
    faulty = frame.copy()
    faulty.loc[:9, ["longitude", "latitude", "temp"]] = 0, 0, 45
    faulty.loc[199, ["time", "temp"]] = pd.Timestamp("2000-01-01"), 45
    clean, found = (
        analyse_transect(
            saved(own, tmp_path / "a.csv"),
            town / "truth.tif",
            variables=["air_temperature", "cover"],
            nodes=4,
        )
        for own in (frame[10:199], faulty)
    )
    assert found.flagged.flag.value_counts().to_dict() == {"no fix": 10, "clock jump": 1}
    for name in ("points", "by_class", "correlations", "clusters"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(clean, name))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cover": None}, "Give one of `cover`"),
        ({"cover": "sealed"}, "not land cover"),
        ({"variables": "air_temp"}, "Did you mean 'air_temperature'"),
        ({"sensors": {"humidty": {"height": 2}}}, "Did you mean 'humidity'"),
        ({"egg": [1, 50, 10, 30]}, "`egg` needs `wind`"),
        ({"wind": "city/logger.csv"}, "wind's direction"),
        ({"nodes": 100}, "2,500 nodes"),
        ({"cover": None, "cover_polygons": "city/footprints.gpkg"}, "--cover-field"),
    ],
)
def test_mistakes_are_found_while_planning(folder, settings, message):
    steps = {
        "zones": {"do": "raster", "path": "city/truth.tif"},
        "sealed": {"do": "raster", "path": "city/impervious.tif", "product": "nlcd-impervious"},
        "transect": {
            "do": "transect",
            "tracks": ["city/ride.gpx", "city/logger.csv"],
            "cover": "zones",
            **settings,
        },
    }
    with pytest.raises(uhiscale.UhiscaleError, match=message):
        plan_file(study(folder, steps))


@pytest.mark.parametrize(
    "times", [None, np.arange(200), [f"9:{n // 60:02}:{n % 60:02}" for n in range(200)]]
)
def test_a_track_needs_no_dates(town, tmp_path, times):
    file = saved(ride(temp=np.arange(200) / 10).assign(time=times), tmp_path / "a.csv")
    points = analyse_transect(file, town / "truth.tif", nodes=4).points
    assert points.air_temperature.max() == 19.9
    assert points.time.isna().all() if times is None else points.time.diff().mean().seconds == 1


def test_a_lone_track_needs_no_settings(town, tmp_path):
    file = saved(ride(temp=20 + np.arange(200) / 100), tmp_path / "a.csv")
    said = cli(
        "transect", file, "--cover", town / "truth.tif", "-o", tmp_path / "out", "--workers", 1
    )
    assert said.index("20.0 to 22.0 °C") < said.index("commonest cover") < said.index("clusters of")
    points = pd.read_csv(tmp_path / "out/transect/points.csv")
    assert (len(points), points.time[0], points.air_temperature[50]) == (
        200,
        "2023-06-12T20:30:00",
        20.5,
    )
    assert (points.cover_known == 1).all()


def test_dijons_loops_run_as_they_stand(data, tmp_path):
    files = [*data.glob("dijon/gps/*"), *data.glob("dijon/logger/*")]
    said = cli(
        "transect", *files, "--cover", data / "dijon/lcz_blocks.fgb", "-o", tmp_path, "--workers", 1
    )
    assert "26,34 is 26.34" in said
    points = pd.read_csv(tmp_path / "transect/points.csv")
    assert points.run.nunique() == 7
    assert points.air_temperature.agg(["min", "max"]).round(1).tolist() == [20.5, 23.4]
    table = pd.read_csv(tmp_path / "transect/by_class.csv").set_index(["variable", "class"])
    means = table["mean"].air_temperature
    assert means["LCZ 2 compact mid-rise"] > means["LCZ 9 sparsely built"] + 1


def test_points_mostly_off_the_cover_are_not_segmented_by_it(tmp_path):
    boxes = [shapely.box(WEST + own, NORTH - 1000, WEST + own + 250, NORTH) for own in (0, 250)]
    cover = vector(tmp_path / "a.gpkg", boxes, cover=["road", "lawn"])
    file = saved(ride(temp=20), tmp_path / "a.csv")
    points = analyse_transect(file, cover, variables=["cover"], nodes=4).points
    assert (points.cluster[points.cover_known.between(0.01, 0.49)] == 0).sum() > 5
    assert (points.cluster[points.cover_known > 0.51] > 0).all()
