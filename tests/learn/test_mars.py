import numpy as np
import pytest
from sklearn.datasets import load_wine, make_friedman1
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from uhiscale.learn.mars import FDA, MARS, MARSClassifier, _Forward, basis_of


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [MARS, MARSClassifier, FDA])
def test_scikit_learns_checks(kind):
    results = check_estimator(kind(), on_fail=None)
    assert len(results) > 40
    assert [own["check_name"] for own in results if own["status"] == "failed"] == []


def test_a_planted_hinge_is_found_and_noise_is_pruned():
    random = np.random.default_rng(0)
    rows = random.random((2000, 4))
    model = MARS().fit(rows, 3 * np.maximum(rows[:, 2] - 0.4, 0) + random.normal(0, 0.02, 2000))
    assert {hinge[0] for term in model.terms_ for hinge in term} == {2}
    assert model.terms_[1][0][1:] == pytest.approx((0.4, 1), abs=0.02)
    assert model.coef_[1] == pytest.approx(3, abs=0.1)


def test_the_gain_of_each_offer_is_that_of_least_squares():
    rows, y = make_friedman1(300, 5, noise=1, random_state=0)
    forward = _Forward(rows, y[:, None])
    terms = list(forward.grow(5, 1, 0))

    def error(own):
        basis = basis_of(own, rows)
        return np.sum((y - basis @ np.linalg.lstsq(basis, y)[0]) ** 2)

    for gain, parent, hinges in forward._offers(0) + forward._offers(1):
        added = [(*terms[parent], hinge) for hinge in hinges]
        assert gain == pytest.approx(error(terms) - error(terms + added), rel=1e-6)


def test_interactions_need_a_second_degree_and_units_do_not_matter():
    (rows, y), (new, truth) = (make_friedman1(1500, 7, noise=1, random_state=n) for n in (0, 1))
    plain, paired = (MARS(max_degree=degree).fit(rows, y) for degree in (1, 2))
    assert paired.score(new, truth) > 0.94 > 0.9 > plain.score(new, truth) > 0.85
    moved = MARS().fit(rows * 1000 + 5e5, y)
    np.testing.assert_allclose(moved.predict(new * 1000 + 5e5), plain.predict(new), atol=1e-5)


def test_fda_is_discriminant_analysis_of_the_hinges():
    rows, y = load_wine(return_X_y=True)
    model = FDA().fit(rows, y)
    basis = basis_of(model.terms_, rows)[:, 1:]
    expected = LinearDiscriminantAnalysis().fit(basis, y).decision_function(basis)
    ours = model.decision_function(rows)
    np.testing.assert_allclose(ours - ours[:, :1], expected - expected[:, :1], rtol=0.03, atol=0.1)
