import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import with_gaps
from uhiscale.kernels.growing import Binned, Growth, grow_tree
from uhiscale.kernels.neighbours import Index
from uhiscale.learn.bayes import Bayes
from uhiscale.learn.classifiers import Classifier
from uhiscale.learn.forest import Forest
from uhiscale.learn.model import Model
from uhiscale.learn.neighbours import Neighbours
from uhiscale.learn.training import grow_forest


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


@pytest.mark.parametrize("classes", [0, 4])
@pytest.mark.parametrize("seed", range(5))
def test_a_tree_that_tries_every_cut_is_scikit_learns(classes, seed):
    random = np.random.default_rng(seed)
    values = random.integers(200, size=(5, 2000)).astype(np.float32)
    targets = (values[0] + values[1] + random.normal(0, 80, 2000)).clip(0, 399) / 100
    targets, weights = targets.astype(int if classes else float), random.uniform(1, 3, 2000)
    tree = grow_tree(Binned.of(values), targets, weights, Growth(classes, 5, 60, False), seed)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    expected = kind(min_samples_split=60).fit(values.T, targets, weights).predict(values.T)
    forest = Forest(tree, 5, np.arange(classes) if classes else None)
    np.testing.assert_allclose(forest.predict(values, np.ones(2000, bool)), expected)


@given(st.integers(0, 99), st.integers(2, 250), st.booleans())
def test_a_full_tree_recalls_its_samples_gaps_included(seed, count, at_random):
    values, labels = with_gaps(seed, (9, count)), np.arange(count) % 3
    tree = grow_tree(Binned.of(values), labels, np.ones(count), Growth(3, 2, 2, at_random), seed)
    predicted = Forest(tree, 9, np.arange(3)).predict(values, np.ones(count, bool))
    np.testing.assert_array_equal(predicted, labels)


def test_bins_have_equal_counts_and_agree_with_their_thresholds():
    values = np.random.default_rng(0).lognormal(0, 3, (1, 12_750)).astype(np.float32)
    bins, tops = Binned.of(values)
    np.testing.assert_array_equal(bins[0], np.searchsorted(tops[0], values[0]))
    np.testing.assert_allclose(np.bincount(bins[0]), 50, atol=1)


@given(st.integers(0, 99), st.integers(1, 400), st.integers(1, 20), st.integers(1, 15))
def test_nearest_points_are_those_of_a_full_search(seed, count, features, nearest):
    random = np.random.default_rng(seed)
    # Few values far from 0: many ties, and much rounding.
    points, queries = (random.integers(4, size=(n, features)) * 3.0 + 3e4 for n in (count, 50))
    squares = ((queries[:, np.newaxis] - points) ** 2).sum(axis=2)
    expected = np.argsort(squares, kind="stable")[:, :nearest]
    np.testing.assert_array_equal(Index.of(points, nearest).nearest(queries), expected)


def test_a_search_does_not_meet_every_copy_of_a_point():
    index = Index.of(np.repeat([[0.0], [7.0]], [5000, 2], axis=0), 3)
    assert sorted(index.members[index.members >= 0]) == [0, 1, 2, 5000, 5001]
    assert index.nearest([[6.0]]).tolist() == [[5000, 5001, 0]]


def test_neighbours_with_copies_and_naive_bayes_are_scikit_learns_on_copied_samples():
    random, every = np.random.default_rng(0), np.ones(500, bool)
    labels = np.repeat([0, 1, 2], [300, 100, 30])
    rows, new = random.normal(labels[:, np.newaxis], 1, (430, 4)), random.normal(1, 1, (500, 4))
    copies = np.array([1, 3, 10])[labels]
    copied = np.repeat(rows, copies, axis=0), np.repeat(labels, copies)
    for own, theirs in (
        (Neighbours(rows, labels, copies, 10, 4, np.arange(3)), KNeighborsClassifier(10)),
        (Bayes.fit(rows.T, labels), GaussianNB()),
    ):
        expected = theirs.fit(*copied).predict_proba(new)
        np.testing.assert_allclose(own.probabilities(new.T, every), expected, atol=1e-6)


def test_only_a_plain_neighbours_classifier_goes_to_the_kernel():
    rows, labels = np.eye(6), np.arange(6) % 2
    kinds = [{}, {"weights": "distance"}, {"p": 1}]
    models = [Model.of(KNeighborsClassifier(**own).fit(rows, labels)) for own in kinds]
    assert [type(own.estimator) is Neighbours for own in models] == [True, False, False]


def test_classifiers_are_named_as_people_type_them():
    names = [
        Classifier.named(own).name for own in ("RF25", "knn 15", "GNB", "Random_Forest", "knn")
    ]
    assert names == ["random-forest-25", "knn-15", "naive-bayes", "random-forest-100", "knn-5"]
    for name, message in (("rf0", "1 to 5,000"), ("cnn5", "no number"), ("cmn", "Did you mean")):
        with pytest.raises(ValueError, match=message):
            Classifier.named(name)
