import re

import numpy as np
import pandas as pd
import pytest
import shapely
import yaml

import uhiscale
from tests.support import cli, read, study, vector
from uhiscale.study.templates import template


def steps_of(name, town):
    return yaml.safe_load(template(name).replace("city/", f"{town}/"))["steps"]


def test_the_perth_study(town, tmp_path, client):
    steps = steps_of("perth", town)
    steps["model"] |= {"trees": 8, "cells": 4000}
    output = uhiscale.run(study(tmp_path, steps), client=client)
    importance = pd.read_csv(output / "model/importance.csv", index_col=0).rmse_rise_k
    assert importance["trees"] > 10 * importance["roads"]
    change = pd.read_csv(output / "planting/districts.csv", index_col=0).mean_change_k
    assert change["north-west"] < -0.3 < -0.05 < change["south-east"]
    observed, predicted, residual = (
        read(output / own) for own in ("lst.tif", "model.tif", "model/residual.tif")
    )
    assert np.isnan(observed).any()
    assert np.isfinite(predicted).all()
    np.testing.assert_array_equal(residual, observed - predicted)


def test_a_small_park_is_reported_where_it_is_felt(town, tmp_path, client):
    steps = steps_of("city", town)
    steps = {name: steps[name] for name in ("scenes", "cover_2019", "lst", "model", "planting")}
    steps["model"] |= {"model": "linear", "cells": 2000, "neighbourhoods": [90]}
    cover = uhiscale.open_raster(town / "cover_2019.tif")
    row, column = np.argwhere(cover.values == 1)[2000]
    park = shapely.Point(cover.x[column], cover.y[row]).buffer(60)
    where = vector(tmp_path / "park.gpkg", [park], crs=cover.odc.crs.to_wkt())

    def headline(becomes):
        steps["planting"]["edits"] = {"where": str(where), "becomes": becomes}
        output = uhiscale.run(study(tmp_path, steps), client=client)
        return (output / "report.html").read_text(), (output / "model.tif").stat().st_mtime_ns

    (woods, written), (lake, kept) = headline("Woodland"), headline("water")
    assert re.search(r"The scenario cools \d+\.\d ha by \d\.\d K", woods)
    assert (woods != lake, kept) == (True, written)


def test_a_forecast_of_an_observed_year_learns_from_the_year_it_starts_in(town, tmp_path, client):
    steps = steps_of("city", town)
    steps = {name: steps[name] for name in ("cover_2012", "cover_2019", "model", "heat_2030")}
    steps = {
        "scenes": {"do": "landsat", "paths": [f"{town}/past_scenes", f"{town}/scenes"]},
        "lst": {"do": "lst", "scenes": "scenes", "by": "year"},
        "cover_2030": {
            "do": "land-change",
            "covers": {2005: "cover_2019", 2012: "cover_2012"},
            "to": 2019,
            "members": ["glm"],
        },
        **steps,
    }
    steps["model"] |= {"cover": "cover_2012", "model": "linear", "cells": 2000}
    with pytest.raises(ValueError, match="`period: 2012`"):
        uhiscale.run(study(tmp_path, steps), client=client)
    steps["model"]["period"] = 2012
    levels = pd.read_csv(
        uhiscale.run(study(tmp_path, steps), client=client) / "heat_2030/levels.csv"
    )
    assert levels.period.unique().tolist() == ["2012", "2018", "2019 observed", "2019"]


def test_the_meihekou_study(town, tmp_path, client):
    steps = steps_of("meihekou", town)
    steps["model"] |= {"grid": "600m", "trees": 30}
    steps["models"] |= {"repeats": 3, "trees": 30}
    steps["cover_2030"] |= {"runs": 2, "members": ["glm"]}
    output = uhiscale.run(study(tmp_path, steps), client=client)
    scores = (
        pd.read_csv(output / "models/scores.csv")
        .set_index(["protocol", "cells", "model"])
        .rmse.sort_index()
    )
    assert (scores["blocks", "training"] < scores["blocks", "test"]).all()
    levels = pd.read_csv(output / "heat_2030/levels.csv")
    assert levels.period.unique().tolist() == [2012, 2019, 2030]
    assert levels.groupby("level").from_celsius.nunique().max() == 1
    latest = uhiscale.open_raster(output / "lst.tif", band=2).values
    change = read(output / "heat_2030/change.tif")
    np.testing.assert_array_equal(read(output / "heat_2030.tif"), latest + change)
    assert np.nanmean(change) > 0 < np.nanmax(read(output / "heat_2030/spread.tif"))
    assert "under the weather of the reference period" in (output / "report.html").read_text()


@pytest.mark.parametrize(
    ("step", "settings", "message"),
    [
        ("model", {"cover": "cover_2012"}, "must be the `cover` of 'model'"),
        ("model", {"layers": ["lst"]}, "cannot be a predictor"),
        ("model", {"grid": "2km", "window": "1km"}, "a `grid` or a `window`"),
        ("model", {"grid": "2km"}, "has only 16 cells"),
        ("model", {"cover": "sealed"}, "not land cover"),
        ("model", {"cover": None, "shares": ["elevation"]}, "no share of the ground"),
        ("planting", {"model": "lst"}, "must be a `heat-model` step"),
        ("planting", {"edits": {"add": {"forest": 5}}}, "no class 'forest'"),
        ("heat_2030", {"cover": "cover_2019"}, "must be a `land-change` step"),
    ],
)
def test_a_fault_is_named_before_any_work(town, tmp_path, step, settings, message):
    steps = steps_of("city", town)
    steps["elevation"] = steps_of("perth", town)["elevation"]
    steps[step] |= settings
    with pytest.raises(ValueError, match=message):
        uhiscale.run(study(tmp_path, steps))
    assert not (tmp_path / "study-results").exists()


def test_muenster_by_command(data, tmp_path):
    temperature, cover = (
        data / f"muenster/{own}.tif" for own in ("lst_summer_mean", "landcover_10m")
    )
    cli("heat-model", temperature, "--cover", cover, "--scenario", cover, "-o", tmp_path)
    assert 0.9 < pd.read_csv(tmp_path / "heat-model/scores.csv").rmse[0] < 1.2
    assert np.isfinite(read(tmp_path / "heat-model.tif")).mean() > 0.999
    assert np.nanmax(np.abs(read(tmp_path / "scenario.tif"))) == 0


def test_a_coarse_map_is_blank_beyond_the_outline(town, tmp_path, client):
    steps = steps_of("city", town)
    steps = {name: steps[name] for name in ("scenes", "cover_2019", "lst", "model")}
    steps["model"] |= {"model": "linear", "grid": "600m", "metrics": "PLAND"}
    cover = uhiscale.open_raster(town / "cover_2019.tif")
    disc = shapely.Point(cover.x[104], cover.y[104]).buffer(3000)
    outline = vector(tmp_path / "disc.gpkg", [disc], crs=cover.odc.crs.to_wkt())
    output = uhiscale.run(study(tmp_path, steps, grid={"outline": str(outline)}), client=client)
    predicted = read(output / "model.tif").squeeze()
    assert np.isnan(predicted[[0, 0, -1, -1], [0, -1, 0, -1]]).all()
    assert np.isfinite(predicted[1:-2, 5]).all()
