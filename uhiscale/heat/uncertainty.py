"""How far a prediction may be off, and where a model is asked about ground it has not seen."""

from typing import NamedTuple

import numpy as np

from uhiscale.learn.estimator import Scaling
from uhiscale.learn.scores import weighted_quantiles

_MOST_BINS, _SAMPLES_A_BIN = 8, 500
# Beyond the samples by less than this share of their range, ground still counts as familiar.
_LEEWAY = 0.05


class Intervals(NamedTuple):
    """Quantiles of held-out errors, by predicted value: hot roofs are harder than woods."""

    predicted: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def fit(
        cls, predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray, level: float
    ) -> "Intervals":
        bins = min(max(len(predicted) // _SAMPLES_A_BIN, 1), _MOST_BINS)
        # With few errors, a new one is likelier to pass their extremes.
        tail = max((1 - level) / 2 - bins / len(predicted), 0)
        knots = [
            (
                predicted[own].mean(),
                *weighted_quantiles((observed - predicted)[own], [tail, 1 - tail], weights[own]),
            )
            for own in np.array_split(np.argsort(predicted, kind="stable"), bins)
        ]
        return cls(*np.array(knots).T)

    def around(self, predicted: np.ndarray) -> list[np.ndarray]:
        return [predicted + np.interp(predicted, self.predicted, own) for own in self[1:]]


class Domain(NamedTuple):
    """The samples' range in each feature, and their ellipsoid, which finds new mixtures."""

    centre: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    # Scaled so that the farthest sample lies just inside the unit ball.
    whitening: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> "Domain":
        scaling = Scaling.fit(values)
        scaled = scaling(values).astype(float)
        low, high = scaled.min(axis=1), scaled.max(axis=1)
        variances, axes = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
        # The floor keeps a direction in which samples never vary from making all else strange.
        whitening = axes.T / np.sqrt(variances + 0.01)[:, np.newaxis]
        whitening /= (1 + _LEEWAY) * np.linalg.norm(whitening @ scaled, axis=0).max() or 1
        leeway = _LEEWAY * (high - low) + 1e-3
        return cls(scaling.centre, scaling.spread, low - leeway, high + leeway, whitening)

    def excludes(self, values: np.ndarray) -> np.ndarray:
        """For `values` (feature, cell)."""
        outside, scaling = np.empty(values.shape[1], bool), Scaling(self.centre, self.spread)
        for start in range(0, len(outside), 4096):
            scaled = scaling(values[:, start : start + 4096]).astype(float)
            beyond = ((self.low > scaled.T) | (self.high < scaled.T)).any(axis=1)
            outside[start : start + 4096] = beyond | (((self.whitening @ scaled) ** 2).sum(0) > 1)
        return outside
