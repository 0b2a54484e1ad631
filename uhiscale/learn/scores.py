"""How well classes were predicted."""

from collections.abc import Collection, Sequence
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
        return cls.over(np.union1d(reference, predicted), reference, predicted, weights)

    @classmethod
    def over(
        cls,
        classes: np.ndarray,
        reference: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> "Confusion":
        """With a row and a column for each of the sorted `classes`, whether it occurs or not."""
        rows, columns = np.searchsorted(classes, reference), np.searchsorted(classes, predicted)
        cells = np.bincount(rows * len(classes) + columns, weights, len(classes) ** 2)
        return cls(classes, cells.astype(float).reshape(len(classes), -1))

    def among(self, classes: Collection[int]) -> "Confusion":
        """The cells that both are and are predicted to be one of some classes."""
        kept = np.isin(self.classes, list(classes))
        return Confusion(self.classes[kept], self.cells[np.ix_(kept, kept)])

    @property
    def accuracy(self) -> float:
        return float(_share(self.cells.trace(), self.cells.sum()))

    def weighted(self, credit: np.ndarray) -> float:
        """The accuracy if each pair of classes earns some credit, from 0 to 1."""
        return float(_share((credit * self.cells).sum(), self.cells.sum()))

    @property
    def kappa(self) -> float:
        by_chance = _share(self.cells.sum(axis=0) @ self.cells.sum(axis=1), self.cells.sum() ** 2)
        return float(_share(self.accuracy - by_chance, 1 - by_chance))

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
        return self.macro(self.f1)

    def macro(self, by_class: np.ndarray) -> float:
        """The mean over the classes with reference cells. One that is never predicted scores 0."""
        return float(np.nan_to_num(by_class[self.cells.sum(axis=1) > 0]).mean())


def auroc(is_true: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The chance that a true case outscores a false one, a tie counting half. NaN without both."""
    ranks = np.unique(scores, return_inverse=True)[1]
    counts = np.bincount(2 * ranks + is_true, weights, 2 * ranks.max(initial=0) + 2)
    false, true = counts.reshape(-1, 2).T
    return float(_share((true * (false.cumsum() - false / 2)).sum(), true.sum() * false.sum()))


def macro_auroc(is_class: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    """Each class against the rest, averaged over those that occur. Arrays are (sample, class)."""
    present = np.flatnonzero(is_class.any(axis=0))
    return float(np.mean([auroc(is_class[:, k], probabilities[:, k], weights) for k in present]))


def micro_auroc(is_class: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> float:
    return auroc(is_class.ravel(), probabilities.ravel(), np.repeat(weights, is_class.shape[1]))


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray(part / whole)


def errors(
    observed: np.ndarray, predicted: np.ndarray, weights: np.ndarray, tails: Sequence[float]
) -> dict[str, float]:
    """R² and RMSE overall, and where the observed values lie beyond the two `tails`."""
    known = np.isfinite(predicted)
    observed, weights, squares = observed[known], weights[known], (predicted - observed)[known] ** 2
    cool, hot = observed <= tails[0], observed >= tails[1]

    def scores(cells: np.ndarray) -> tuple[float, float]:
        own, weight = observed[cells], weights[cells]
        variance = (weight * (own - _share((weight * own).sum(), weight.sum())) ** 2).sum()
        error = (weight * squares[cells]).sum()
        r2 = 1 - error / variance if variance > 0 else np.nan
        return float(np.sqrt(_share(error, weight.sum()))), float(r2)

    (rmse, r2), (rmse_tails, r2_tails) = scores(known[known]), scores(cool | hot)
    both = {"rmse": rmse, "r2": r2, "rmse_tails": rmse_tails, "r2_tails": r2_tails}
    return both | {"rmse_hottest": scores(hot)[0], "rmse_coolest": scores(cool)[0]}


def weighted_quantiles(
    values: np.ndarray, shares: Sequence[float], weights: np.ndarray
) -> np.ndarray:
    return np.asarray(np.quantile(values, shares, weights=weights, method="inverted_cdf"))
