"""The classifiers by name, and how each is fitted."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.learn.bayes import Bayes
from uhiscale.learn.estimator import Scaling
from uhiscale.learn.model import Model
from uhiscale.learn.neighbours import Neighbours
from uhiscale.learn.networks import PATCH
from uhiscale.learn.networks.architectures import ARCHITECTURES, Architecture, require_keras
from uhiscale.learn.networks.training import train_network
from uhiscale.learn.samples import ONE_CELL, Samples, Stencil
from uhiscale.learn.training import class_copies, grow_forest
from uhiscale.raster.focal import radius_in_cells

Kind = Literal["extra-trees", "random-forest", "knn", "naive-bayes", "ann", "paper-cnn", "cnn"]
FORESTS = ("extra-trees", "random-forest")
MOST_TREES, MOST_NEIGHBOURS = 5000, 200
_SHORT_NAMES = {"rf": "random-forest", "gnb": "naive-bayes"}
# Cells of one polygon are so alike that a smaller leaf only learns the polygon.
_LEAST_EXTRA_SPLIT = 16


@dataclass(frozen=True)
class Classifier:
    kind: str = "extra-trees"
    trees: int = 100
    neighbours: int = 5
    epochs: int | None = None
    # Of a search for the architecture of an `ann`.
    trials: int = 0
    architecture: Architecture | None = None
    smoothing_m: float = 0

    def __post_init__(self) -> None:
        if not (1 <= self.trees <= MOST_TREES and 1 <= self.neighbours <= MOST_NEIGHBOURS):
            raise UhiscaleError(
                f"A model has 1 to {MOST_TREES:,} trees, or 1 to {MOST_NEIGHBOURS} neighbours."
            )
        if self.is_network:
            require_keras()

    @classmethod
    def named(cls, name: str, **settings: Any) -> "Classifier":
        """From a kind, or from one with its size: `knn-10`, `random-forest-25`, `RF25`."""
        word, size = re.fullmatch(r"(?s)(.*?)[\s_-]*(\d{0,9})", name.strip()).groups()  # type: ignore[union-attr]
        kind = choose(_SHORT_NAMES.get(word.lower(), word), get_args(Kind), "model")
        if size and kind not in (*FORESTS, "knn"):
            raise UhiscaleError(f"The model {kind} takes no number, as in {name!r}.")
        sized: dict[str, Any] = (
            {"neighbours" if kind == "knn" else "trees": int(size)} if size else {}
        )
        return cls(kind, **(settings | sized))

    @property
    def name(self) -> str:
        size = self.trees if self.kind in FORESTS else self.neighbours * (self.kind == "knn")
        return f"{self.kind}-{size}" if size else self.kind

    @property
    def is_network(self) -> bool:
        return self.kind in ARCHITECTURES

    @property
    def takes_patches(self) -> bool:
        return self.kind in ("cnn", "paper-cnn")

    def stencil(self, grid: GeoBox) -> Stencil:
        """The cells that scoring a sample takes. Nine stand for a window of pooled votes."""
        if self.takes_patches:
            return Stencil(PATCH, is_block=self.kind == "paper-cnn")
        radii = radius_in_cells(grid, self.smoothing_m) if self.smoothing_m else (0, 0)
        rows, columns = (round((2 * radius + 1) / 3) for radius in radii)
        return Stencil(3, (rows, columns)) if rows or columns else ONE_CELL

    def fit(self, samples: Samples, seed: int, label: str = "train") -> Model:
        """Every class weighs the same, however many samples it has."""
        values, labels = samples.centres, samples.labels
        if self.kind in FORESTS:
            kind: Any = self.kind
            least = _LEAST_EXTRA_SPLIT if kind == "extra-trees" else 2
            forest = grow_forest(
                values,
                labels,
                kind=kind,
                trees=self.trees,
                least_split=least,
                seed=seed,
                label=label,
            )
            return Model(forest, smoothing_m=self.smoothing_m)
        scaling = Scaling.fit(values, is_robust=self.kind == "cnn")
        estimator: Any
        if self.is_network:
            architecture = self.architecture or ARCHITECTURES[self.kind]
            shown = as_trained_on(samples) if self.takes_patches else values
            estimator = train_network(architecture, shown, labels, scaling, self.epochs, seed)
        elif self.kind == "knn":
            classes, targets = np.unique(labels, return_inverse=True)
            points, copies = scaling(values).T, np.round(class_copies(labels)).astype(int)
            estimator = Neighbours(points, targets, copies, self.neighbours, len(values), classes)
        else:
            estimator = Bayes.fit(scaling(values), labels)
        return Model(estimator, scaling=scaling, smoothing_m=self.smoothing_m)

    def built_as(self, architecture: Architecture) -> "Classifier":
        return replace(self, architecture=architecture, trials=0)


def as_trained_on(samples: Samples) -> np.ndarray:
    """The samples' values, with the part of a block that lies outside its polygon left blank."""
    if samples.weights.ndim == 1:
        return samples.values
    return np.where(samples.weights > 0, samples.values, np.float32(np.nan))
