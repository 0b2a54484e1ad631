import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit

from tests.support import array
from uhiscale.api.landchange import suitability
from uhiscale.landchange import ensemble, members
from uhiscale.landchange.ensemble import MEMBERS, best_threshold, blends

RANDOM = np.random.default_rng(0)
HEIGHT, NOISE = RANDOM.random((2, 120, 150), np.float32)
SOIL = RANDOM.choice([3, 10, 40], HEIGHT.shape)
TRUTH = expit(1 - 30 * (HEIGHT - 0.6) ** 2 - 3 * (SOIL != 10))
COVER = array(1 + (RANDOM.random(HEIGHT.shape) < TRUTH))
DRIVERS = {"height": array(HEIGHT), "noise": array(NOISE), "soil": array(SOIL)}
QUICK = {"members": ["glm", "cta"], "cells": 400}


@pytest.fixture(scope="module")
def result():
    return suitability(COVER, DRIVERS, 2, cells=1200)


def test_every_model_finds_a_hump_and_a_class_and_the_map_has_true_probabilities(result):
    scores = result.scores.set_index("model")
    assert scores.index.tolist() == [*MEMBERS, "mean", "median", "weighted", "pca-median", "best"]
    assert scores.auc.min() > 0.82
    assert scores.tss.min() > 0.5
    assert set(scores.weight.dropna().index) == set(scores.choosing_auc[:8].nlargest(4).index)
    assert np.abs(result.maps.sel({"class": 2}) - TRUTH).mean() < 0.04
    assert 0 < np.abs(result.contrast).mean() < 0.15
    np.testing.assert_allclose(result.histograms.groupby("model").share.sum(), 1)
    importance = result.importance.set_index("driver").importance
    assert min(importance.height, importance.soil) > 0.25 > 0.03 > importance.noise


@pytest.mark.parametrize("name", ["glm", "gam", "fda", "mars", "gbm"])
def test_tables_and_arrays_give_scikit_learns_probabilities(name):
    values, labels = np.array([HEIGHT[:8].ravel(), NOISE[:8].ravel()]), COVER.values[:8].ravel() - 1
    expected = (
        members._estimator(name, 1).fit(values.T.astype(float), labels).predict_proba(values.T)
    )
    np.testing.assert_allclose(
        members.fit_member(name, values, labels, 1)(values), expected[:, 1], atol=0.03
    )


def test_the_worked_example_of_consensus():
    each = dict(zip(MEMBERS, np.array([[0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.9]]).T, strict=True))
    aucs = dict(zip(MEMBERS, [0.70, 0.72, 0.75, 0.78, 0.80, 0.82, 0.85, 0.90], strict=True))
    methods = blends(each, aucs)
    values = [methods[name](each).item() for name in ("mean", "median", "weighted", "best")]
    assert values == pytest.approx([0.49375, 0.45, 0.68160, 0.9], abs=1e-5)


def test_pca_keeps_the_half_that_agrees_and_a_threshold_parts_the_classes():
    each = {"a": NOISE[0], "b": HEIGHT[0], "c": NOISE[1], "d": HEIGHT[0] + NOISE[2] / 9}
    assert set(blends(each, dict.fromkeys(each, 0.5))["pca-median"].weights) == {"b", "d"}
    assert best_threshold(np.array([0, 0, 1, 0, 1, 1, 1]), np.arange(7) / 10) == 0.4


def test_the_cells_that_score_have_no_say_in_the_choice(monkeypatch):
    usual, case = suitability(COVER, DRIVERS, 2, **QUICK).scores, ensemble._case

    def flipped(*arguments):
        own = case(*arguments)
        own.problem.samples.labels[own.folds == 0] ^= 1
        return own

    monkeypatch.setattr(ensemble, "_case", flipped)
    other = suitability(COVER, DRIVERS, 2, **QUICK).scores
    chosen = ["choosing_auc", "threshold", "weight"]
    assert other[chosen].equals(usual[chosen])
    np.testing.assert_allclose(other.auc, 1 - usual.auc)


def test_blocks_see_through_what_flatters_a_random_split():
    fields = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(5, 200, 200)), (0, 3, 3))
    rows, columns = np.indices((200, 200), float)
    drivers = {"row": array(rows), "column": array(columns)}
    blocks, cells = (
        suitability(
            array(fields[0] > 0), drivers, 1, members="rf", cells=4000, split=split
        ).scores.auc[0]
        for split in ("blocks", "random")
    )
    assert blocks + 0.1 < cells


def test_each_zone_gets_its_own_models():
    is_east = np.indices(HEIGHT.shape)[1] >= 75
    zones = np.where(is_east, 8, 5)
    zones[:2, :2] = 9
    cover = array(1 + (np.where(is_east, NOISE, HEIGHT) > 0.5))
    with pytest.warns(UserWarning, match="Too few cells to fit and score: class 2 in 9"):
        table = suitability(cover, DRIVERS, 2, zones=array(zones), **QUICK).importance
    leading = table.loc[table.groupby("zone").importance.idxmax()].set_index("zone").driver
    assert (leading["5"], leading["8"], len(leading)) == ("height", "noise", 3)


def test_the_function_takes_the_steps_settings_also_as_numpy_numbers():
    names = {np.int64(1): "field", np.int64(2): "wood"}
    made = suitability(COVER, DRIVERS, "wood", names=names, seed=np.int64(3), **QUICK)
    assert set(made.scores.name) == {"wood"}


def test_a_transition_is_mapped_lazily_on_its_sources_also_where_a_driver_is_missing():
    before = array(np.where(NOISE < 0.3, 3, 1))
    height = array(np.where(NOISE > 0.99, np.nan, HEIGHT)).chunk(50)
    after = COVER.where(before == 1, 3)
    maps = suitability(after, {"height": height}, 2, before=before, sources=1, **QUICK).maps
    assert maps.chunks
    np.testing.assert_array_equal(maps[0].isnull(), before == 3)


def test_no_member_maps_more_than_a_chunk(monkeypatch):
    sizes, call = [], members._Additive.__call__
    monkeypatch.setattr(
        members._Additive, "__call__", lambda s, v: sizes.append(v.shape[1]) or call(s, v)
    )
    cover, height = (array(np.tile(own, (6, 5))) for own in (COVER.values, HEIGHT))
    maps = suitability(cover, {"height": height}, 2, members="glm", cells=200).maps
    assert maps.size > 2 * max(sizes) == 2 * 512**2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_auc": 0.99}, r"`min_auc` of 0.99: glm 0\.\d+, cta 0\.\d+"),
        (
            {"zones": array(np.indices(HEIGHT.shape).sum(axis=0) * 3 + (NOISE > 0.5))},
            "limit is 500",
        ),
        ({"classes": 7}, "no class '7'"),
        ({"members": "svm"}, "no members called 'svm'"),
        ({"drivers": {"void": array(HEIGHT * np.nan)}}, "driver void has no values"),
        ({"cover": array(1 + (NOISE < 0.0005))}, r"\d cells show the class 2"),
    ],
)
def test_what_cannot_be_modelled_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        suitability(**{"cover": COVER, "drivers": DRIVERS, "classes": 2, **QUICK, **settings})
