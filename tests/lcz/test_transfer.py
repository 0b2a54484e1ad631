import shutil

import numpy as np
import pytest

import uhiscale
from tests.support import cli, lcz_steps, read, study


@pytest.fixture(scope="module")
def scenes(town):
    return uhiscale.open_landsat(town / "scenes").compute()


@pytest.fixture(scope="module")
def trained(town, scenes):
    return uhiscale.classify_lcz({"scenes": scenes}, town / "training.kml", trees=20, repeats=0)


def test_other_dates_and_other_weather_give_the_same_map(scenes, trained):
    later = scenes.assign_coords(time=scenes.time + np.timedelta64(999, "D"))
    later = later.assign(thermal=later.thermal + 9, thermal2=later.thermal2 + 9)
    again = uhiscale.apply_lcz(trained.model, {"later": later})
    assert np.mean(again.lcz.fillna(0) == trained.maps.lcz.fillna(0)) > 0.999


def test_part_of_the_city_is_mapped_as_the_whole_was(scenes, trained):
    part = uhiscale.apply_lcz(trained.model, {"scenes": scenes.isel(x=slice(60), y=slice(60))})
    np.testing.assert_array_equal(part.lcz[:50, :50], trained.maps.lcz[:50, :50])


def test_layers_that_do_not_fit_are_refused(scenes, trained):
    for layers, like, message in (
        ({"scenes": scenes.isel(time=[0])}, None, "two dates or more"),
        ({"scenes": scenes.drop_vars("coastal")}, None, "scenes coastal"),
        ({"scenes": scenes.assign_coords(processing="surface")}, None, "holds surface ones"),
        ({"scenes": scenes, "more": scenes}, None, "takes the layers 'scenes'"),
        ({"scenes": scenes}, uhiscale.metric_grid(scenes, 100), "`resolution` to 30"),
    ):
        with pytest.raises(ValueError, match=message):
            uhiscale.apply_lcz(trained.model, layers, like)


def test_a_model_of_raw_counts_is_refused_for_reflectance(data, town, tmp_path):
    counts = uhiscale.open_landsat(data / "hong-kong/landsat_8", bands=["red", "nir"])
    labels = data / "hong-kong/lcz/hong_kong_lcz_GT.tif"
    model = uhiscale.classify_lcz({"scenes": counts}, labels, trees=1, repeats=0).model
    uhiscale.save_model(model, tmp_path / "model.npz")
    steps = {
        "city": {"do": "landsat", "paths": str(town / "scenes")},
        "lcz": {"do": "lcz-apply", "layers": ["city"], "model": "model.npz"},
    }
    with pytest.raises(ValueError, match="uncalibrated values, and 'city' holds top of atmosphere"):
        uhiscale.run(study(tmp_path, steps, grid={"resolution": 100}))


def test_dates_with_and_without_an_mtl_are_not_mixed(town, tmp_path):
    shutil.copytree(town / "scenes", tmp_path / "scenes")
    for metadata in min((tmp_path / "scenes").iterdir()).glob("*MTL*"):
        metadata.unlink()
    steps = lcz_steps(town)
    steps["scenes"]["paths"] = "scenes"
    with pytest.raises(ValueError, match="mixes raw counts with calibrated"):
        uhiscale.run(study(tmp_path, steps))
    mixed = uhiscale.open_landsat(tmp_path / "scenes")
    with pytest.raises(ValueError, match="mixes raw counts with calibrated"):
        uhiscale.classify_lcz({"scenes": mixed}, town / "training.kml")


def test_a_model_may_be_given_as_its_file(scenes, trained, tmp_path):
    uhiscale.save_model(trained.model, tmp_path / "model.npz")
    assert uhiscale.apply_lcz(tmp_path / "model.npz", {"scenes": scenes}).equals(trained.maps)


def test_the_command_maps_another_city_with_a_saved_model(city, trained, tmp_path):
    uhiscale.save_model(trained.model, tmp_path / "model.npz")
    said = cli("lcz", city / "scenes", "--model", tmp_path / "model.npz", "-o", tmp_path / "out")
    mapped, truth = read(tmp_path / "out/lcz.tif"), read(city / "truth.tif")
    assert "not scored" in said
    assert np.mean(mapped == truth) > 2 * np.bincount(truth.ravel()).max() / truth.size
    assert "either --training" in cli("lcz", city / "scenes", "-o", tmp_path / "out", ok=False)
