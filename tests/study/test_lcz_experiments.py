import html
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

import uhiscale
from tests.support import array, lcz_steps, read, study, tif
from uhiscale.errors import UhiscaleError
from uhiscale.lcz import timing
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.tasks import on_threads
from uhiscale.study.templates import template


@pytest.fixture(scope="module")
def austin(town, tmp_path_factory, client):
    """The template, with the paper's CNN only where it maps: it is slow to train."""
    folder = tmp_path_factory.mktemp("austin")
    (folder / "city").symlink_to(town)
    steps = yaml.safe_load(template("austin"))["steps"]
    steps["classifiers"]["models"] = ["knn-10", "RF10", "RF50", "GNB"]
    steps["layers"]["models"], steps["importance"]["models"] = ["RF25"], ["RF25", "cnn"]
    steps["network"]["repeats"] = 1
    return uhiscale.run(study(folder, steps), client=client)


def test_classifiers_meet_both_protocols_and_are_timed(austin):
    scores = pd.read_csv(austin / "classifiers/scores.csv").set_index(["protocol", "model"]).OA
    assert scores["paper", "random-forest-50"] > scores["polygons", "random-forest-50"] + 0.1
    times = pd.read_csv(austin / "classifiers/times.csv", index_col=0)
    assert list(times) == ["prepare", "train", "validate", "classify"]
    assert (times > 0).all(axis=None)
    maps = [read(austin / f"classifiers/{name}.tif").tobytes() for name in times.index]
    assert len(set(maps)) == 4


def test_each_step_leads_with_its_findings(austin):
    page = html.unescape((austin / "report.html").read_text())
    for step, first, second in (
        ("classifiers", "does best", "does worst"),
        ("layers", "the best set of layers is", "The set '"),
        ("importance", "random-forest-25 loses the most", "cnn loses the most"),
        ("forest", "overall accuracy is", "the largest zone is LCZ"),
        ("agreement", "give the same class", "differ most between LCZ"),
    ):
        sentences = re.findall("<p>(.*?)</p>", page.split(f'id="step-{step}"')[1])
        assert first in sentences[0]
        assert second in sentences[1]


def test_a_stage_is_timed_within_its_task(monkeypatch):
    """Its clock here moves only while the layer is read, or while the task is waited for."""
    clock, run_tasks = [0.0], timing.map_resumable

    class Slow(ArrayLayer):
        def read(self, window):
            clock[0] += window.cells

    def after_a_wait(*arguments):
        clock[0] += 1e6
        return run_tasks(*arguments)

    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(timing, "map_resumable", after_a_wait)
    with on_threads():
        assert timing.seconds_to_read("", Slow(array(np.ones((30, 50)))), 40) == 30 * 50


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": []}, "models"),
        ({"models": [object()]}, "models"),
        ({"sets": {"a": "height", "b": []}}, "'b' names no layer"),
        ({"sets": {"a": "hight"}}, "no layer 'hight'"),
    ],
)
def test_python_checks_models_and_sets_as_a_study_does(town, settings, message):
    layers = {"height": uhiscale.open_raster(town / "height.tif")}
    with pytest.raises(UhiscaleError, match=message):
        uhiscale.compare_lcz_models(layers, town / "training.kml", **settings)


def test_a_map_with_no_class_is_refused(tmp_path, client):
    blank = tif(tmp_path / "blank.tif", np.zeros((9, 9), np.uint8))
    with pytest.raises(UhiscaleError, match="No cell has a class"):
        uhiscale.run(study(tmp_path, {"a": {"do": "lcz-map", "path": blank.name}}), client=client)


def test_height_helps_and_is_important(austin):
    scores = pd.read_csv(austin / "layers/scores.csv", index_col="layers")["macro AUROC"]
    assert scores["with both"] > scores["Landsat"]
    table = pd.read_csv(austin / "importance/importance.csv").set_index(["model", "layer", "band"])
    for model in ("random-forest-25", "cnn"):
        loss = table.auroc_loss[model]
        assert loss["scenes", "all"] > loss["scenes", "blue"]
        assert loss["height", "all"] > 0
        assert len(loss) == 3 + 9


def test_the_papers_cnn_gives_one_cell_for_each_25(austin):
    fine, coarse = (uhiscale.open_raster(austin / f"{name}.tif") for name in ("forest", "network"))
    assert coarse.shape == (42, 42)
    assert coarse.x[0] == fine.x[2]
    assert pd.read_csv(austin / "agreement/agreement.csv", index_col=0).value.kappa > 0.1
    assert (austin / "network/network.keras").exists()


def test_a_set_of_layers_scores_as_it_does_alone(town):
    layers = {
        name: uhiscale.open_raster(town / f"{name}.tif") for name in ("height", "block_height")
    }
    settings = {"training": town / "training.kml", "trees": 5, "repeats": 2}
    among = uhiscale.compare_lcz_models(layers, sets={"own": ["height"]}, **settings)
    alone = uhiscale.compare_lcz_models({"height": layers["height"]}, **settings)
    np.testing.assert_array_equal(among.OA, alone.OA)


def test_a_searched_network_is_the_one_that_maps(town, tmp_path, client):
    steps = lcz_steps(town, model="ann", trials=2, epochs=1, repeats=0)
    output = uhiscale.run(study(tmp_path, steps), client=client)
    architecture = uhiscale.load_model(output / "lcz/model.npz").estimator.architecture
    assert architecture.widths != (57, 34, 48, 45, 32, 59, 57)
    assert architecture.describe().replace("'", "&#39;") in (output / "report.html").read_text()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"do": "lcz-classifiers", "models": ["knn", "svm"]}, "no model 'svm'"),
        ({"do": "lcz-importance", "repeats": 0}, "`repeats` and `held_out` above 0"),
        ({"do": "lcz-importance", "smoothing": "900km"}, "the limit is"),
    ],
)
def test_a_bad_experiment_is_refused_before_any_work(town, tmp_path, step, message):
    steps = lcz_steps(town)
    steps["lcz"] = {"layers": ["scenes"], "training": steps["lcz"]["training"], **step}
    with pytest.raises(ValueError, match=message):
        uhiscale.run(study(tmp_path, steps))
    assert not (tmp_path / "study-results").exists()
