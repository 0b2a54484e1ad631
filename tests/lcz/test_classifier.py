from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import xarray as xr

import uhiscale
from tests.support import NORTH, WEST, array, lcz_steps, read, study, tif, vector
from uhiscale.config.lcz import Training
from uhiscale.lcz.classifier import Trainer
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.tasks import Supervision, supervision
from uhiscale.study.runner import plan_file


def blocks(tmp_path, labels, side=6):
    """A square polygon for each label, in a row of squares."""
    left = WEST + 30 * side * np.arange(len(labels))
    squares = shapely.box(left, NORTH - 30 * side, left + 30 * side, NORTH)
    return vector(tmp_path / "areas.gpkg", squares, lcz=labels)


@pytest.mark.parametrize("model", ["extra-trees-20", "random-forest-20", "knn"])
def test_labels_random_by_polygon_score_at_chance_unless_split_as_in_the_paper(tmp_path, model):
    random = np.random.default_rng(0)
    # Each polygon has a look of its own, which any leak would let the forest recognise.
    looks = np.kron(random.normal(size=(3, 1, 150)), np.ones((6, 6)))
    layers = {"a": array(looks + random.normal(0, 0.01, looks.shape))}
    areas = blocks(tmp_path, random.integers(1, 5, 150))
    result = uhiscale.classify_lcz(
        layers, areas, model=model, neighbourhoods=[30], protocols="paper", repeats=3
    )
    assert result.scores["mean"]["OA"] < 0.4
    assert result.scores.paper["OA"] > 0.8


def test_a_class_with_few_polygons_is_named_mapped_and_not_scored(tmp_path):
    labels = [6, 6, 6, 14, 14, 14, 1]
    layers = {"a": array(np.kron([labels], np.ones((6, 6))))}
    with pytest.warns(UserWarning, match=r"LCZ 1 \(compact high-rise\) has 1 separate polygon\."):
        result = uhiscale.classify_lcz(
            layers, blocks(tmp_path, labels), trees=5, neighbourhoods=[], smoothing=0
        )
    np.testing.assert_array_equal(result.maps.lcz, layers["a"])
    assert result.classes.lcz.tolist() == ["6", "D"]
    with pytest.raises(ValueError, match="only LCZ 6"):
        uhiscale.classify_lcz(layers, blocks(tmp_path, [6] * 7))


def test_a_model_that_only_guesses_is_named(tmp_path):
    layers, labels = {"a": array(np.ones((6, 36)))}, [6, 6, 6, 14, 14, 14]
    with pytest.warns(UserWarning, match="no better than guessing"):
        uhiscale.classify_lcz(layers, blocks(tmp_path, labels), model="RF5", repeats=2)


def test_a_polygon_that_misses_the_middle_of_its_patch_is_used_and_judged_by_its_own_cells():
    # Each polygon is the top row of a patch. Below lies other ground, or none.
    labels = np.array([6, 14] * 4)
    values = np.kron([labels], np.ones((5, 5)))
    values[1:, :5], values[1:, -5:] = 14, np.nan
    layer, left = ArrayLayer(array(values)), 5 * np.arange(8)
    areas = SimpleNamespace(polygons=shapely.box(left, 0, left + 5, 1), labels=labels)
    trainer, recipe = (
        Trainer({"a": layer}, layer.grid, areas, 0.3, 0, {}),
        Training().recipe("paper-cnn"),
    )
    assert trainer.labelled(recipe).samples.areas.tolist() == list(range(8))
    assert not trainer.inspect(recipe)[0]["odd"].any()


def test_fine_classes_enter_as_shares():
    cover = array(np.kron(np.ones((4, 4)), [[1, 1, 2]] * 3), cell=10).assign_attrs(kind="classes")
    stack = uhiscale.lcz_features({"h": array(np.ones((4, 4))), "cover": cover}, neighbourhoods=[])
    assert stack.band.values.tolist() == ["h", "cover share 1", "cover share 2"]
    np.testing.assert_allclose(stack[2], 1 / 3)


def test_two_derivations_in_one_step_do_not_share_a_checkpoint(town, tmp_path):
    scenes = uhiscale.open_landsat(town / "scenes", bands=["thermal2", "red"]).compute()
    # As when Landsat 8 gives one date and Landsat 7 the others.
    scenes.attrs["absent"] = [f"thermal2 {day}" for day in scenes.time.dt.date.values[1:]]
    alone = uhiscale.lcz_features({"scenes": scenes}, model="knn")
    token = supervision.set(Supervision(checkpoints=tmp_path, is_local=True))
    try:
        uhiscale.lcz_features({"scenes": scenes})
        xr.testing.assert_equal(uhiscale.lcz_features({"scenes": scenes}, model="knn"), alone)
    finally:
        supervision.reset(token)


def test_clouded_cells_are_classified_from_the_other_seasons(city):
    scenes = uhiscale.open_landsat(city / "scenes", bands=["red", "nir", "swir1"]).compute()
    layers = {"scenes": scenes, "height": uhiscale.open_raster(city / "height.tif").compute()}
    maps = uhiscale.classify_lcz(layers, city / "training.kml", trees=20, repeats=0).maps
    views, right = scenes.red.count("time").values, maps.lcz.values == read(city / "truth.tif")
    np.testing.assert_array_equal(maps.lcz.notnull(), views > 0)
    assert right[views == 2].mean() > right[views == 3].mean() - 0.08
    assert (
        maps.confidence.values[right].mean() > maps.confidence.values[~right & (views > 0)].mean()
    )


def test_python_a_study_and_the_saved_model_give_one_map(town, tmp_path, client):
    output = uhiscale.run(study(tmp_path, lcz_steps(town)), client=client)
    scenes = uhiscale.open_landsat(town / "scenes", bands=["red", "nir"])
    sealed = uhiscale.open_raster(town / "impervious.tif", scenes, product="nlcd-impervious")
    layers = {"scenes": scenes, "sealed": sealed}
    direct = uhiscale.classify_lcz(layers, town / "training.kml", trees=12, cells_per_polygon=20)
    model = uhiscale.load_model(output / "lcz/model.npz")

    expected = uhiscale.open_raster(output / "lcz.tif")
    xr.testing.assert_equal(direct.maps.lcz, expected)
    xr.testing.assert_equal(uhiscale.predict(model, uhiscale.lcz_features(layers)), expected)
    xr.testing.assert_equal(uhiscale.apply_lcz(model, layers).lcz, expected)


def test_a_class_with_few_polygons_is_named_before_any_work(tmp_path):
    tif(tmp_path / "a.tif", np.random.default_rng(0).random((6, 42)))
    areas = str(blocks(tmp_path, [6, 6, 6, 14, 14, 14, 1]))
    steps = {"a": {"do": "raster", "path": "a.tif"}}
    steps["lcz"] = {"do": "lcz", "layers": "a", "training": areas}
    warnings = plan_file(study(tmp_path, steps)).steps[-1].plan.findings.warnings
    assert "LCZ 1 (compact high-rise) has 1 separate polygon" in " ".join(warnings)
