"""The Meihekou study's forest, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from uhiscale.learn.regression import LEVELS, Regressor


class MCRFR(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A random forest whose trees draw their samples by Monte Carlo acceptance-rejection.

    The target's range is cut into `levels`, and a proposed sample is accepted in inverse
    proportion to how common its level is, so that every tree sees the extremes. After fitting it
    has `oob_prediction_`, `feature_importances_` (by impurity) and `oob_importances_` (the rise
    in out-of-bag mean squared error when a feature is shuffled).
    """

    def __init__(
        self,
        n_estimators: int = 500,
        *,
        levels: int = LEVELS,
        min_samples_split: int = 5,
        random_state: Any = None,
    ) -> None:
        self.n_estimators, self.levels = n_estimators, levels
        self.min_samples_split, self.random_state = min_samples_split, random_state

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        rows, targets = validate_data(
            self, X, y, dtype=np.float32, y_numeric=True, ensure_all_finite="allow-nan"
        )
        if min(self.n_estimators, self.levels) < 1:
            raise ValueError("n_estimators and levels must be 1 or more.")
        recipe = Regressor("mc-rfr", self.n_estimators, self.min_samples_split, self.levels)
        arguments = (
            rows.T,
            targets.astype(float),
            check_random_state(self.random_state).randint(2**31),
        )
        self.regression_ = recipe.fit(*arguments)
        unseen: Any = recipe.out_of_bag(
            self.regression_, *arguments, [[n] for n in range(rows.shape[1])]
        )
        self.oob_prediction_, self.feature_importances_, self.oob_importances_ = unseen
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float32, ensure_all_finite="allow-nan")
        return self.regression_.predict_all(rows.T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
