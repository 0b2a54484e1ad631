"""Classes by the vote of the nearest training cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uhiscale.kernels.neighbours import Index
from uhiscale.learn.estimator import Arrays, CompleteCells


@dataclass(frozen=True, eq=False)
class Neighbours(CompleteCells):
    # (cell, feature)
    points: np.ndarray
    # Each point's place among the classes, and the votes that it has if it is near enough.
    targets: np.ndarray
    copies: np.ndarray
    votes: int
    n_features_in_: int
    classes: np.ndarray

    @cached_property
    def _index(self) -> Index:
        return Index.of(self.points, self.votes)

    def _of_rows(self, rows: np.ndarray) -> np.ndarray:
        nearest = self._index.nearest(rows)
        cast = np.diff(np.minimum(self.copies[nearest].cumsum(axis=1), self.votes), prepend=0)
        places = self.targets[nearest] + len(self.classes) * np.arange(len(rows))[:, np.newaxis]
        counts = np.bincount(places.ravel(), cast.ravel(), len(rows) * len(self.classes))
        return counts.reshape(len(rows), -1) / cast.sum(axis=1, keepdims=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return {n: np.asarray(getattr(self, n)) for n in ("points", "targets", "copies", "votes")}

    @classmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Neighbours":
        points, targets, copies = (arrays[name] for name in ("points", "targets", "copies"))
        if not (
            points.shape == (*targets.shape, features) == (*copies.shape, features)
            and np.isfinite(points).all()
            and np.isin(targets, range(len(classes))).all()
            and min(copies.min(), arrays["votes"]) > 0
        ):
            raise ValueError("its points are damaged")
        return cls(points, targets.astype(int), copies, int(arrays["votes"]), features, classes)


def as_neighbours(estimator: Any) -> Neighbours | None:
    """Convert a fitted, unweighted, Euclidean `KNeighborsClassifier`; None for any other model."""
    if type(estimator).__module__ != "sklearn.neighbors._classification":
        return None
    from sklearn.neighbors import KNeighborsClassifier

    points, targets = estimator._fit_X, estimator._y
    if not (
        type(estimator) is KNeighborsClassifier
        and (estimator.effective_metric_, estimator.weights) == ("euclidean", "uniform")
        and isinstance(points, np.ndarray)
        and targets.ndim == 1
    ):
        return None
    copies, votes = np.ones_like(targets), estimator.n_neighbors
    return Neighbours(points, targets, copies, votes, points.shape[1], estimator.classes_)
