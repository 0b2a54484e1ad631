"""Gaussian naive Bayes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uhiscale.learn.estimator import Arrays, CompleteCells

_LEAST_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Bayes(CompleteCells):
    """For scaled features and equally likely classes, as copying the rare ones makes them."""

    # (class, feature)
    means: np.ndarray
    variances: np.ndarray
    n_features_in_: int
    classes: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, labels: np.ndarray) -> "Bayes":
        classes = np.unique(labels)
        parts = (values[:, labels == label].astype(float) for label in classes)
        means, variances = np.array([(own.mean(1), own.var(1)) for own in parts]).swapaxes(0, 1)
        return cls(means, variances + _LEAST_VARIANCE, len(values), classes)

    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        rows, precisions = rows.astype(float), 1 / self.variances
        constants = (self.means**2 * precisions + np.log(self.variances)).sum(axis=1)
        costs = rows**2 @ precisions.T - 2 * rows @ (self.means * precisions).T + constants
        likelihoods = np.exp((costs.min(axis=1, keepdims=True) - costs) / 2)
        return np.asarray(likelihoods / likelihoods.sum(axis=1, keepdims=True))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"means": self.means, "variances": self.variances}

    @classmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Bayes":
        if not arrays["means"].shape == arrays["variances"].shape == (len(classes), features):
            raise ValueError("its arrays do not fit its layers")
        return cls(arrays["means"], arrays["variances"], features, classes)
