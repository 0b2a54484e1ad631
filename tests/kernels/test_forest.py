import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import ensemble, tree

from uhiscale.learn.forest import as_forest

CLASSIFIERS = [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier]
REGRESSORS = [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]


def table(seed, rows, gaps):
    random = np.random.default_rng(seed)
    # Rounded, so that equal rows with different labels leave mixed leaves.
    values = random.normal(size=(rows, 4)).round(random.integers(0, 3)).astype(np.float32)
    signal = values[:, 0] + values[:, 1] * values[:, 2] + random.normal(0, 0.5, rows)
    values[random.random(values.shape) < gaps] = np.nan
    return values, signal


@given(
    seed=st.integers(0, 999),
    kind=st.sampled_from(CLASSIFIERS),
    trees=st.sampled_from([1, 2, 7, 33, 70]),
    leaf=st.sampled_from([1, 1, 4]),
    gaps=st.sampled_from([0, 0.2]),
    cells=st.sampled_from([1, 63, 64, 65, 300, 1001]),
)
def test_classes_and_vote_shares_are_scikit_learns(seed, kind, trees, leaf, gaps, cells):
    values, signal = table(seed, 300, gaps)
    fitted = kind(trees, min_samples_leaf=leaf, random_state=seed)
    fitted.fit(values, np.digitize(signal, [-1, 0, 1]))
    new, _ = table(seed + 1, cells, 0.1)
    forest, wanted = as_forest(fitted), np.ones(cells, bool)

    np.testing.assert_array_equal(
        forest.classes[forest.predict(new.T, wanted)], fitted.predict(new)
    )
    shares = forest.probabilities(new.T, wanted)
    np.testing.assert_allclose(shares, fitted.predict_proba(new), atol=1e-6)


@given(seed=st.integers(0, 999), kind=st.sampled_from(REGRESSORS), trees=st.integers(1, 40))
def test_regression_is_scikit_learns_to_the_last_bit(seed, kind, trees):
    fitted = kind(trees, random_state=seed).fit(*table(seed, 150, 0.1))
    new, _ = table(seed + 1, 700, 0.1)
    predicted = as_forest(fitted).predict(new.T, np.ones(700, bool))
    np.testing.assert_array_equal(predicted, fitted.predict(new))


def test_a_few_mixed_leaves_among_many_pure_ones():
    random = np.random.default_rng(0)
    values = random.normal(size=(3000, 3)).astype(np.float32)
    values[:12] = 0
    fitted = ensemble.RandomForestClassifier(20, random_state=0)
    fitted.fit(values, random.integers(0, 3, 3000))
    new = (random.normal(size=(2000, 3)) * 0.03).astype(np.float32)
    forest = as_forest(fitted)
    assert 3 < len(forest.trees.leaves) < len(forest.trees.splits) // 50
    np.testing.assert_array_equal(forest.predict(new.T, np.ones(2000, bool)), fitted.predict(new))


def test_thresholds_between_neighbouring_floats():
    low = np.float32(1000.1)
    values = (low + np.arange(40, dtype=np.float32) * np.spacing(low))[:, None]
    fitted = tree.DecisionTreeClassifier().fit(values, np.arange(40) % 2)
    np.testing.assert_array_equal(
        as_forest(fitted).predict(values.T, np.ones(40, bool)), np.arange(40) % 2
    )


@pytest.mark.parametrize("kind", [CLASSIFIERS[0], REGRESSORS[0]])
def test_trees_that_are_one_leaf(kind):
    fitted = kind(9, random_state=0).fit([[0], [1]], [0, 1])
    assert any(member.tree_.node_count == 1 for member in fitted.estimators_)
    new = np.linspace(-1, 2, 500, dtype=np.float32)[:, None]
    np.testing.assert_array_equal(
        as_forest(fitted).predict(new.T, np.ones(500, bool)), fitted.predict(new)
    )


def test_cells_not_wanted_are_left_out():
    values, signal = table(0, 400, 0)
    forest = as_forest(CLASSIFIERS[0](5, random_state=0).fit(values, signal > 0))
    wanted = np.arange(400) % 3 > 0
    np.testing.assert_array_equal(forest.predict(values.T, wanted) >= 0, wanted)
