"""How well classes were predicted."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np


class Confusion(NamedTuple):
    """Cells by reference class (rows) and predicted class (columns)."""

    classes: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(
        cls, reference: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None
    ) -> "Confusion":
        classes = np.union1d(reference, predicted)
        pairs = np.searchsorted(classes, reference) * len(classes) + np.searchsorted(
            classes, predicted
        )
        cells = np.bincount(pairs, weights, len(classes) ** 2).astype(float)
        return cls(classes, cells.reshape(len(classes), -1))

    def among(self, classes: Collection[int]) -> "Confusion":
        """The cells that both are and are predicted to be one of some classes."""
        kept = np.isin(self.classes, list(classes))
        return Confusion(self.classes[kept], self.cells[np.ix_(kept, kept)])

    @property
    def accuracy(self) -> float:
        return float(_share(self.cells.trace(), self.cells.sum()))

    @property
    def precision(self) -> np.ndarray:
        return _share(self.cells.diagonal(), self.cells.sum(axis=0))

    @property
    def recall(self) -> np.ndarray:
        return _share(self.cells.diagonal(), self.cells.sum(axis=1))

    @property
    def f1(self) -> np.ndarray:
        """The harmonic mean of precision and recall; NaN for a class with no reference cells."""
        reference = self.cells.sum(axis=1)
        f1 = _share(2 * self.cells.diagonal(), self.cells.sum(axis=0) + reference)
        return np.where(reference > 0, f1, np.nan)

    @property
    def macro_f1(self) -> float:
        return float(np.nanmean(self.f1))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(part / whole)
