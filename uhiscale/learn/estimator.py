"""What uhiscale's own estimators have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from uhiscale.errors import UhiscaleError

Arrays = Mapping[str, np.ndarray]


class Estimator(ABC):
    """Fitted, and made of plain arrays, which outlive the library that fitted them.

    It takes `values` (feature, cell) and answers for the cells that are `wanted`.
    """

    n_features_in_: int
    classes: Any

    def probabilities(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """As float32 (cell, class), and NaN for cells that get no answer."""
        raise UhiscaleError("A model of a quantity has no classes.")

    def predict(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The index of each cell's class, or -1. In regression, a number or NaN."""
        return likeliest(self.probabilities(values, wanted))

    def predict_all(self, values: np.ndarray) -> np.ndarray:
        return self.predict(values, np.ones(values.shape[1], bool))

    @abstractmethod
    def arrays(self) -> dict[str, np.ndarray]: ...

    @classmethod
    @abstractmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Estimator":
        """From a file's `arrays`. Raises ValueError if they do not fit together."""

    def require_layers(self, values: np.ndarray) -> None:
        if len(values) != self.n_features_in_:
            raise UhiscaleError(
                f"The model needs {self.n_features_in_} layers but got {len(values)}."
            )


class CompleteCells(Estimator):
    """An estimator that takes cells a batch at a time, and only those with every value."""

    batch = 8192

    def probabilities(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        self.require_layers(values)
        result = np.full((len(wanted), len(self.classes)), np.nan, np.float32)
        cells = np.flatnonzero(wanted & np.isfinite(values).all(axis=tuple(range(values.ndim - 1))))
        for start in range(0, len(cells), self.batch):
            own = cells[start : start + self.batch]
            result[own] = self._of_rows(values[..., own].T)
        return result

    @abstractmethod
    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The probabilities for (cell, feature)."""


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(probabilities[..., 0]), -1, probabilities.argmax(axis=-1))


class Scaling(NamedTuple):
    """Gives each feature a centre of 0 and a spread of 1. A missing value becomes the centre."""

    centre: np.ndarray
    spread: np.ndarray
    # By median and quartiles, with the tails drawn in, so that clouds and the sea do not
    # squeeze all other ground into one value.
    is_robust: bool = False

    @classmethod
    def fit(cls, values: np.ndarray, *, is_robust: bool = False) -> "Scaling":
        moments = []
        for own in values:
            known = own[np.isfinite(own)].astype(float) if np.isfinite(own).any() else np.zeros(1)
            centre, spread = known.mean(), known.std()
            if is_robust:
                low, centre, high = np.percentile(known, [25, 50, 75])
                # The quartiles of a normal distribution are 1.35 deviations apart.
                spread = max((high - low) / 1.35, spread / 10)
            moments.append((centre, spread or 1))
        centres, spreads = np.array(moments, np.float32).T.copy()
        return cls(centres, spreads, is_robust)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """For `values` whose first axis runs over the features."""
        scaled = (values.T - self.centre).T
        np.divide(scaled.T, self.spread, out=scaled.T)
        scaled[~np.isfinite(scaled)] = 0
        return np.arcsinh(scaled, out=scaled) if self.is_robust else scaled
