import numpy as np
import pytest

import uhiscale
from tests.support import cli, read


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
        ({"scenes": scenes, "more": scenes}, None, "takes the layers 'scenes'"),
        ({"scenes": scenes}, uhiscale.metric_grid(scenes, 100), "`resolution` to 30"),
    ):
        with pytest.raises(ValueError, match=message):
            uhiscale.apply_lcz(trained.model, layers, like)


def test_the_command_maps_another_city_with_a_saved_model(city, trained, tmp_path):
    uhiscale.save_model(trained.model, tmp_path / "model.npz")
    said = cli("lcz", city / "scenes", "--model", tmp_path / "model.npz", "-o", tmp_path / "out")
    mapped, truth = read(tmp_path / "out/lcz.tif"), read(city / "truth.tif")
    assert "not scored" in said
    assert np.mean(mapped == truth) > 2 * np.bincount(truth.ravel()).max() / truth.size
    assert "either --training" in cli("lcz", city / "scenes", "-o", tmp_path / "out", ok=False)
