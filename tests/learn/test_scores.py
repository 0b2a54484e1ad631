import numpy as np
import pytest
from sklearn import metrics

from uhiscale.learn.importance import permutation_importance
from uhiscale.learn.scores import Confusion, macro_auroc, micro_auroc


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
    assert confusion.macro(confusion.precision) == pytest.approx(expected[0].mean())
    kappa = metrics.cohen_kappa_score(reference, predicted, sample_weight=weights)
    assert confusion.kappa == pytest.approx(kappa)


@pytest.mark.parametrize(("average", "own"), [("micro", micro_auroc), ("macro", macro_auroc)])
def test_auroc_is_scikit_learns_with_ties_and_weights(average, own):
    random = np.random.default_rng(0)
    is_class, weights = random.integers(4, size=(300, 1)) == np.arange(4), random.random(300)
    scores = random.integers(5, size=(300, 4)) + is_class
    expected = metrics.roc_auc_score(is_class, scores, average=average, sample_weight=weights)
    assert own(is_class, scores, weights) == pytest.approx(expected)


def test_only_what_a_score_depends_on_is_important_and_a_group_moves_as_one():
    values = np.random.default_rng(0).random((3, 500))[[0, 0, 1]]
    before = values.copy()
    losses = permutation_importance(lambda v: np.mean(v[0] == v[1]), values, [[0], [2], [0, 1]], 0)
    np.testing.assert_allclose(losses[:, 0], [1, 0, 0], atol=0.01)
    np.testing.assert_array_equal(values, before)
