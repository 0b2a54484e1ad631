import numpy as np
import pandas as pd
import pytest
import shapely
from sklearn.naive_bayes import GaussianNB

import uhiscale
from tests.support import NORTH, WEST, array, read, study, tif, vector
from uhiscale.api.landcover import classify_cover
from uhiscale.landcover.labels import Classes

TRUTH = np.kron(np.random.default_rng(0).integers(3, size=(8, 8)), np.ones((10, 10), int))
NOISY = {"nir": array(TRUTH + np.random.default_rng(1).normal(0, 0.3, TRUTH.shape))}


def points(path, labels, offset=2, **settings):
    rows, columns = np.indices((8, 16)).reshape(2, -1) * [[10], [5]] + [[offset], [2]]
    spots = shapely.points(WEST + 30 * columns + 15, NORTH - 30 * rows - 15)
    return vector(path, spots, **settings, **{"class": np.array(labels)[TRUTH[rows, columns]]})


def test_class_0_is_pointed_out_and_is_background_if_it_has_no_name(tmp_path):
    samples = points(tmp_path / "a.gpkg", [0, 3, 17])
    with pytest.warns(UserWarning, match="have the class 0"):
        assert classify_cover(NOISY, samples, by_segment=False).cover.min() == 0
    with pytest.warns(UserWarning, match="with no class"):
        assert classify_cover(NOISY, samples, names={3: "a", 17: "b"}).cover.min() == 3


@pytest.mark.filterwarnings("ignore:.*the class 0")
def test_segments_beat_cells_on_noise_and_codes_survive(tmp_path):
    training, validation = (points(tmp_path / f"{n}.gpkg", [0, 3, 17], n) for n in (2, 7))
    objects, cells = (
        classify_cover(NOISY, training, validation=validation, scale=15, by_segment=own, leaves=3)
        for own in (True, False)
    )
    right = [np.mean(own.cover == np.array([0, 3, 17])[TRUTH]) for own in (objects, cells)]
    assert right[0] > 0.97 > 0.95 > right[1] > 0.8
    matrix = cells.confusion.set_index("reference").to_numpy()
    accuracy, chance = matrix.trace() / 128, matrix.sum(0) @ matrix.sum(1) / 128**2
    assert cells.scores.value[:2].tolist() == pytest.approx(
        [accuracy, (accuracy - chance) / (1 - chance)]
    )
    uhiscale.write_raster(objects.cover, tmp_path / "cover.tif")
    np.testing.assert_array_equal(uhiscale.open_raster(tmp_path / "cover.tif"), objects.cover)


def test_a_trees_rules_given_back_make_its_map(tmp_path):
    learnt = classify_cover(
        NOISY, points(tmp_path / "a.geojson", ["Water", "grass", "wood"], to_crs=4326)
    )
    assert learnt.cover.flag_names == ["grass", "Water", "wood"]
    rules = {
        name: " or ".join(f"({r})" for r in own) for name, own in learnt.rules.groupby("name").rule
    }
    assert np.mean(classify_cover(NOISY, rules=rules).cover == learnt.cover) > 0.995


def test_the_first_rule_wins_then_the_model(tmp_path):
    layers = {"nir": array(np.array([[0.0, 1, 2, np.nan]] * 2))}
    rules = {"low": "nir < 0.5", "middle": "nir < 1.5", "high": "otherwise"}
    names = {7: "low", 8: "middle", 9: "high"}
    ruled = classify_cover(layers, rules=rules, names=names, by_segment=False)
    np.testing.assert_array_equal(ruled.cover[0], [7, 8, 9, np.nan])
    both = classify_cover(
        NOISY, points(tmp_path / "a.gpkg", [1, 2, 3]), rules={9: "nir > 1.6 and area > 0"}
    )
    assert (
        np.mean(both.cover.values[TRUTH == 2] == 9)
        > 0.9
        < np.mean(both.cover.values[TRUTH == 0] == 1)
    )


@pytest.mark.parametrize("model", ["random-forest-20", GaussianNB()])
def test_other_models_and_a_raster_of_labels(tmp_path, model):
    labels = np.where((np.indices(TRUTH.shape) % 10 // 3 == 1).all(axis=0), TRUTH + 1, 0)
    result = classify_cover(
        NOISY, tif(tmp_path / "labels.tif", labels.astype("u1")), model=model, scale=15
    )
    assert np.mean(result.cover == TRUTH + 1) > 0.9
    assert result.scores.value[0] > 0.85


def test_no_segment_is_on_both_sides_so_labels_by_chance_score_by_chance(tmp_path):
    random = np.random.default_rng(2)
    field = np.kron(random.permutation(64).reshape(8, 8), np.ones((10, 10)))
    result = classify_cover(
        array(field), points(tmp_path / "a.gpkg", [1, 2, 3]), scale=3, shape=0, leaves=99
    )
    assert np.mean(result.cover == TRUTH + 1) > 0.95
    assert result.scores.value[0] < 0.65


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"training": None}, "needs `training`"),
        ({"validation": "a.gpkg"}, "none is independent"),
        ({"rules": {1: "nri > 1"}}, "no feature 'nri'"),
        ({"rules": {1: "otherwise"}}, "no rule or model can follow"),
        ({"names": {1: "a", 2: "b"}}, "class = '3', which is no class"),
        ({"weights": {"nir": 0}}, "not all 0"),
        ({"model": "cnn"}, "reads patches"),
        ({"shape": 1}, "`shape` from 0 to 0.9"),
    ],
)
def test_faults_are_named(tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(points(tmp_path / "a.gpkg", [1, 2, 3]).parent)
    with pytest.raises(ValueError, match=message):
        classify_cover(NOISY, **{"training": "a.gpkg", **settings})


def test_a_study_from_clouded_scenes_to_a_forecast(town, tmp_path, client):
    names = {1: "built", 2: "cropland", 3: "woodland", 4: "scrub", 5: "water"}
    samples = {own: str(town / f"cover_{own}.geojson") for own in ("training", "validation")}
    steps = {
        "scenes": {
            "do": "landsat",
            "paths": str(town / "scenes"),
            "bands": ["red", "nir", "swir1"],
        },
        "objects": {"do": "segments", "layers": "scenes"},
        "cover": {"do": "land-cover", "layers": "scenes", "names": names, **samples},
        "old": {"do": "raster", "path": str(town / "cover_2012.tif")},
        "next": {
            "do": "land-change",
            "covers": {2012: "old", 2019: "cover"},
            "to": 2021,
            "learn": "nothing",
        },
    }
    output = uhiscale.run(study(tmp_path, steps), client=client)
    cover = uhiscale.open_raster(output / "cover.tif", town / "truth.tif")
    right = np.mean(cover.values == read(town / "cover_2019.tif"))
    assert (
        0.65 < right == pytest.approx(pd.read_csv(output / "cover/scores.csv").value[0], abs=0.15)
    )
    assert cover.isnull().mean() < 0.03
    assert len(pd.read_csv(output / "objects/segments.csv")) == np.nanmax(
        read(output / "objects.tif")
    )
    assert "scenes_nir_" in (output / "report.html").read_text()
    assert pd.read_csv(output / "next/areas.csv").name.tolist() == list(names.values())


def test_a_named_class_leaves_numbered_ones_their_codes():
    classes = Classes()
    labels = [classes.parse(text) for text in ("water", "10", "2", "Bare")]
    assert [classes.categories(labels)[label].code for label in labels] == [12, 10, 2, 11]
