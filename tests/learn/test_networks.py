import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import uhiscale
from tests.support import array
from uhiscale.learn.classified import classified
from uhiscale.learn.classifiers import Classifier
from uhiscale.learn.networks.architectures import ARCHITECTURES, build, load_keras
from uhiscale.learn.networks.search import search
from uhiscale.learn.samples import Samples
from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.layer import Band


def textures(count=400, seed=0):
    """Patches that are smooth (class 3) or rough (17), and alike in their mean."""
    labels = np.array([3, 17])[np.arange(count) % 2]
    values = np.random.default_rng(seed).normal(0, np.where(labels == 3, 1, 4), (2, 25, count))
    return Samples(values.astype(np.float32), labels, labels, np.ones(count), np.zeros((2, count)))


@pytest.fixture(scope="module")
def cnn():
    return replace(Classifier("cnn", epochs=4).fit(textures(), 1), layers=("a", "b"))


def test_the_papers_networks_are_as_described():
    ann, cnn = (build(ARCHITECTURES[kind], 29, 17).layers for kind in ("ann", "paper-cnn"))
    assert [layer.units for layer in ann[::2]] == [57, 34, 48, 45, 32, 59, 57, 17]
    assert {layer.rate for layer in (*ann[1::2], *cnn[2:12:3])} == {0.25}
    assert [layer.kernel.shape[:2] for layer in cnn[:12:3]] == [(5, 5)] * 4
    assert [layer.output.shape[1:] for layer in cnn[1:12:3]] == [(5, 5, 128)] * 4


def test_tensorflow_loads_in_silence_and_leaves_errors_audible():
    code = (
        "import sys; from uhiscale.learn.networks.architectures import ARCHITECTURES, build;"
        "model = build(ARCHITECTURES['ann'], 1, 2); import numpy;"
        "model.predict_on_batch(numpy.ones((1, 1))); sys.stderr.write('heard')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b"heard"


@pytest.mark.parametrize("package", ["keras", "tensorflow"])
def test_a_network_is_refused_without_either_package(monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ValueError, match="Networks need TensorFlow"):
        Classifier("cnn")


def test_the_cnn_learns_texture_and_repeats_from_a_seed(cnn):
    new = textures(seed=1)
    assert np.mean(cnn.classes[cnn.probabilities(new.values).argmax(axis=1)] == new.labels) > 0.95
    again = Classifier("cnn", epochs=4).fit(textures(), 1)
    for first, second in zip(cnn.estimator.weights, again.estimator.weights, strict=True):
        np.testing.assert_array_equal(first, second)


def test_over_any_tiles_each_cell_gets_the_answer_of_its_own_patch(cnn, tmp_path):
    values = np.random.default_rng(2).normal(0, 2.2, (2, 20, 150)).astype(np.float32)
    values[:, 3, 4] = values[0, 9, 9] = np.nan
    stack = array(values).assign_coords(band=["a", "b"])
    layer = classified(ArrayLayer(stack), cnn, Band("class"))
    whole = layer.read()
    for tile in layer.extent.tiles(37):
        np.testing.assert_array_equal(layer.read(tile), whole[:, *tile.slices()])

    padded = np.pad(values, ((0, 0), (2, 2), (2, 2)), constant_values=np.nan)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (5, 5), (1, 2))
    expected = cnn.probabilities(patches.reshape(2, -1, 25).swapaxes(1, 2)).max(axis=1)
    expected[3 * 150 + 4] = np.nan
    np.testing.assert_allclose(whole[1].ravel(), 100 * expected, atol=0.51)

    uhiscale.save_model(cnn, tmp_path / "model.npz")
    lazy = uhiscale.predict(uhiscale.load_model(tmp_path / "model.npz"), stack[::-1].chunk(40))
    np.testing.assert_array_equal(lazy, whole[0])


def test_the_keras_file_takes_unscaled_features(cnn, tmp_path):
    cnn.estimator.export(tmp_path / "network.keras", cnn.scaling)
    patches = textures(8).values
    theirs = load_keras().saving.load_model(tmp_path / "network.keras")(
        patches.T.reshape(8, 5, 5, 2)
    )
    np.testing.assert_allclose(np.squeeze(theirs), cnn.probabilities(patches), atol=1e-5)


def test_the_search_keeps_to_the_papers_space_and_finds_its_best():
    tried = []

    def score(_, candidates):
        tried.extend(candidates)
        return [sum(own.widths) for own in candidates]

    best = search(score, 40, seed=0)
    assert len(tried) == 40
    assert sum(best.widths) == max(sum(own.widths) for own in tried)
    assert all(
        2 <= len(own.widths) <= 10 and 12 <= min(own.widths) <= max(own.widths) <= 66
        for own in tried
    )
    assert search(score, 40, seed=0) == best
