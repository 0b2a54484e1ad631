import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

import uhiscale
from tests.support import array
from uhiscale.kernels.inspection import add_impurity_falls
from uhiscale.learn.regression import Regressor, acceptance_of
from uhiscale.learn.scores import errors
from uhiscale.learn.training import bootstrap, seeds_from
from uhiscale.learn.trend import Layout

RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=(3, 2000)).astype(np.float32)
TARGETS = 30 + 3.0 * VALUES[0] + VALUES[1] ** 2 + RANDOM.normal(0, 1, 2000)
PLACES = np.indices((40, 50)).reshape(2, -1)
LAYOUT = Layout.of(PLACES, 2000, dict.fromkeys(range(3), 0))
EVERY = np.ones(2000, bool)


def test_mc_rfr_passes_scikit_learns_checks_and_maps_like_any_model(tmp_path):
    check_estimator(uhiscale.MCRFR(10), on_skip=None)
    fitted = uhiscale.MCRFR(10, random_state=0).fit(VALUES.T, TARGETS)
    uhiscale.save_model(fitted, tmp_path / "model.npz", ["a", "b", "c"])
    mapped = uhiscale.predict(
        uhiscale.load_model(tmp_path / "model.npz"), array(VALUES.reshape(3, 40, 50))
    )
    np.testing.assert_array_equal(mapped.values.ravel(), fitted.predict(VALUES.T))


def test_acceptance_and_rejection_even_out_the_levels_and_no_stray_value_takes_over():
    targets = np.append(np.random.default_rng(0).normal(size=20_000), 50)
    drawn = bootstrap(np.ones(len(targets)), acceptance_of(targets, 20), 0)
    counts = np.histogram(targets, np.linspace(-1.8, 1.8, 7), weights=drawn)[0]
    np.testing.assert_allclose(counts, counts.mean(), rtol=0.12)
    assert (drawn.sum(), drawn[-1] < 15) == (len(targets), True)


def test_the_line_is_least_squares():
    line = Regressor("linear", 0).fit(VALUES, TARGETS, 0).predict(VALUES, EVERY)
    np.testing.assert_allclose(
        line, LinearRegression().fit(VALUES.T, TARGETS).predict(VALUES.T), atol=1e-3
    )


def test_warmth_that_a_whole_district_shares_is_not_credited_to_what_covers_it():
    district = np.sin(PLACES[0] // 8 + 2.0 * (PLACES[1] // 8))
    values, targets = VALUES[:1] + district.astype(np.float32), 3.0 * VALUES[0] + 9 * district

    def slope(kind):
        fitted = Regressor(kind, 1).fit(
            values, targets + VALUES[2], 0, LAYOUT._replace(features={0: 0})
        )
        return np.mean(fitted.trend(values + 0.5) - fitted.trend(values - 0.5))

    assert slope("linear") > 4.5
    assert slope("trend-forest") == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("kind", ["random-forest", "mc-rfr", "trend-forest"])
def test_out_of_bag_answers_come_from_trees_that_never_drew_the_sample(kind):
    regressor, noise = Regressor(kind, 30, 2), np.random.default_rng(1).normal(size=2000)
    fitted = regressor.fit(VALUES, noise, 0)
    unseen = regressor.out_of_bag(fitted, VALUES, noise, 0, [[0], [1], [2]]).predictions
    assert np.corrcoef(fitted.predict(VALUES, EVERY), noise)[0, 1] > 0.6
    assert abs(np.corrcoef(unseen[unseen == unseen], noise[unseen == unseen])[0, 1]) < 0.12


def test_importance_is_that_of_the_error_removed():
    regressor = Regressor("random-forest", 1, 400)
    values = VALUES[:1]
    fitted = regressor.fit(values, TARGETS, 0)
    falls = np.zeros(1)
    weights = bootstrap(np.ones(2000), None, *seeds_from(0, 1))
    add_impurity_falls(fitted.forest.trees, 0, values.T.copy(), TARGETS, weights, falls)
    before, after = (
        TARGETS - np.average(TARGETS, weights=weights),
        TARGETS - fitted.predict(values, EVERY),
    )
    assert falls[0] == pytest.approx(weights @ (before**2 - after**2))

    own = uhiscale.MCRFR(40, random_state=0).fit(VALUES.T, TARGETS)
    assert (
        own.feature_importances_.argsort().tolist()
        == own.oob_importances_.argsort().tolist()
        == [2, 1, 0]
    )
    assert abs(own.oob_importances_[2]) < 0.5


def test_errors_by_hand():
    observed, predicted = np.array([0.0, 1, 2, 5]), np.array([1.0, 1, 2, 2])
    found = errors(observed, predicted, np.array([1.0, 2, 2, 1]), (0, 5))
    variance = np.cov(observed, fweights=[1, 2, 2, 1], ddof=0)
    expected = [np.sqrt(10 / 6), 1 - 10 / 6 / variance, np.sqrt(5), 1 - 10 / 12.5, 3, 1]
    assert list(found.values()) == pytest.approx(expected)
