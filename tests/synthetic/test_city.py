import numpy as np
import pytest

import uhiscale
from tests.support import read
from uhiscale.api.drivers import distance_to
from uhiscale.raster.windows import Window
from uhiscale.synthetic.city import write_city
from uhiscale.synthetic.ground import City


def test_the_ground_follows_from_seed_and_position():
    whole, part = (
        City(300, 4).ground(own) for own in (Window(0, 0, 90, 90), Window(31, 7, 20, 50))
    )
    for everywhere, there in zip(whole, part, strict=True):
        np.testing.assert_allclose(everywhere[..., 31:51, 7:57], there, rtol=1e-6)
    assert np.mean(City(300, 5).ground(Window(0, 0, 90, 90)).lcz != whole.lcz) > 0.3


def test_it_has_clouds_and_classes_that_overlap_as_real_ones_do(city):
    scenes = uhiscale.open_landsat(city / "scenes").compute()
    assert (scenes.sizes["time"], len(scenes)) == (3, 9)
    assert 0.03 < scenes.red.isnull().mean() < 0.25
    layers = {"scenes": scenes, "height": uhiscale.open_raster(city / "height.tif")}
    result = uhiscale.classify_lcz(layers, city / "training.kml", trees=30, cells_per_polygon=30)
    assert 0.7 < result.scores["mean"]["OA"] < 0.96


def test_footprints_and_imperviousness_match_the_classes(town):
    truth = read(town / "truth.tif")
    heights = uhiscale.building_layers(town / "footprints.gpkg", town / "truth.tif").height.values
    assert heights[truth == 1].mean() > 2 * heights[truth == 6].mean() > 4
    sealed = uhiscale.open_raster(
        town / "impervious.tif", town / "truth.tif", product="nlcd-impervious"
    )
    assert np.nanmean(sealed.values[truth == 2]) > 70 > 10 > np.nanmean(sealed.values[truth == 11])


def test_it_never_writes_into_a_users_folder(tmp_path):
    (tmp_path / "training.kml").write_text("mine")
    with pytest.raises(ValueError, match="did not write"):
        write_city(tmp_path, 64)
    assert (tmp_path / "training.kml").read_text() == "mine"


def test_it_has_grown_fast_and_along_its_roads(town):
    first, last = (read(town / f"cover_{year}.tif") for year in (2005, 2019))
    np.testing.assert_array_equal(last == 1, read(town / "truth.tif") <= 10)
    assert 0.12 < np.mean(first != last) < 0.35
    to_road = distance_to(town / "roads.geojson", town / "truth.tif").values
    assert to_road[first == 1].mean() < 0.7 * to_road[(last == 1) & (first != 1)].mean()
