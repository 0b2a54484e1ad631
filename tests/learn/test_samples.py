import numpy as np
import pytest
import shapely
from sklearn import metrics

from tests.support import array
from uhiscale.learn.samples import sample_polygons
from uhiscale.learn.scores import Confusion
from uhiscale.learn.splits import clear_of, hold_out, overlap_groups
from uhiscale.learn.training import grow_forest
from uhiscale.raster.arrays import ArrayLayer

POSITIONS = ArrayLayer(array(np.indices((40, 600))))


def test_samples_are_the_cells_whose_centres_lie_inside():
    disc = shapely.Point(510, 20).buffer(9)
    samples = sample_polygons(POSITIONS, np.array([disc]), np.array([4]), 1000, 0)
    rows, columns = np.indices((40, 600))
    inside = np.argwhere(shapely.contains_xy(disc, columns + 0.5, rows + 0.5))
    assert sorted(samples.positions.T.tolist()) == inside.tolist()
    np.testing.assert_array_equal(samples.values, samples.positions)


def test_a_large_polygon_is_thinned_and_weighted():
    samples = sample_polygons(
        POSITIONS, np.array([shapely.box(0, -99, 600, 99)]), np.array([4]), 400, 0
    )
    assert len(samples.labels) == pytest.approx(400, rel=0.15)
    assert samples.weights.sum() == pytest.approx(40 * 600, rel=0.15)


def test_a_cell_is_drawn_once_and_not_at_all_if_two_classes_claim_it():
    polygons = shapely.box([0, 0, 3], 0, [4, 4, 6], 1)
    samples = sample_polygons(POSITIONS, polygons, np.array([1, 1, 2]), 99, 0)
    assert list(zip(samples.positions[1], samples.labels, strict=True)) == [
        (0, 1), (1, 1), (2, 1), (4, 2), (5, 2),
    ]  # fmt: skip


def test_overlapping_polygons_of_a_class_share_a_group_and_touching_ones_do_not():
    polygons = shapely.box([4, 0, 2, 7, 0], 0, [7, 3, 5, 9, 3], 1)
    assert overlap_groups(polygons, np.array([1, 1, 1, 1, 2])).tolist() == [0, 0, 0, 3, 4]


@pytest.mark.parametrize("seed", range(5))
def test_three_polygons_put_a_class_on_both_sides_and_fewer_stay_in_training(seed):
    groups = np.repeat(np.arange(15), 4)
    labels = np.digitize(groups, [3, 5])
    held = hold_out(groups, labels, 0.3, seed)
    assert np.bincount(labels[held], minlength=3).tolist() == [4, 0, 12]
    assert not set(groups[held]) & set(groups[~held])


def test_no_training_neighbourhood_overlaps_a_held_out_one():
    samples = sample_polygons(
        POSITIONS, shapely.box([0, 5], 0, [5, 20], 1), np.array([1, 2]), 99, 0
    )
    kept = clear_of(samples, samples.labels == 1, (2, 2))
    assert samples.positions[1, kept].tolist() == list(range(9, 20))


def test_scores_by_hand():
    confusion = Confusion(np.array([2, 6, 14]), np.array([[8, 2, 0], [1, 15, 4], [0, 2, 18]]))
    assert confusion.accuracy == 0.82
    assert confusion.among(range(1, 11)).accuracy == pytest.approx(0.8846, abs=1e-4)


def test_scores_are_scikit_learns():
    reference, predicted, weights = np.random.default_rng(0).integers(1, [[5], [6], [4]], (3, 200))
    confusion = Confusion.of(reference, predicted, weights)
    expected = metrics.precision_recall_fscore_support(
        reference, predicted, labels=[1, 2, 3, 4], sample_weight=weights
    )
    np.testing.assert_allclose(
        np.array([confusion.precision, confusion.recall, confusion.f1])[:, :4], expected[:3]
    )
    assert confusion.macro_f1 == pytest.approx(expected[2].mean())


@pytest.mark.parametrize("kind", ["extra-trees", "random-forest"])
def test_grown_forests_learn_and_repeat_from_a_seed(kind):
    values = np.random.default_rng(0).random((3, 1500), np.float32)
    labels, every = np.where(values[0] + values[1] > 1.4, 17, 0), np.ones(500, bool)
    first, again, other = (
        grow_forest(values[:, :1000], labels[:1000], kind=kind, trees=20, seed=seed)
        for seed in (1, 1, 2)
    )
    assert np.mean(first.classes[first.predict(values[:, 1000:], every)] == labels[1000:]) > 0.95
    assert (
        first.trees.splits.tobytes() == again.trees.splits.tobytes() != other.trees.splits.tobytes()
    )
    regressor = grow_forest(
        values[:, :1000], values[0, :1000], classifies=False, kind=kind, trees=20
    )
    assert np.abs(regressor.predict(values[:, 1000:], every) - values[0, 1000:]).mean() < 0.05
