"""Models of a quantity: a trend, a forest, or a forest that corrects a trend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from uhiscale.kernels.inspection import add_impurity_falls, predict_with_swaps
from uhiscale.kernels.trend import add_trend
from uhiscale.learn.estimator import Arrays, Estimator
from uhiscale.learn.forest import Forest
from uhiscale.learn.training import bootstrap, grow_forest, seeds_from
from uhiscale.learn.trend import Layout, fit_trend

Kind = Literal["trend-forest", "random-forest", "mc-rfr", "linear"]
LEVELS, _RAREST_SHARE = 20, 0.05


@dataclass(frozen=True, eq=False)
class Regression(Estimator):
    base: float
    # As `add_trend` takes them. A plain forest has none.
    terms: np.ndarray
    forest: Forest | None
    n_features_in_: int
    classes: None = None

    def predict(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        self.require_layers(values)
        rest = self.forest.predict(values, wanted) if self.forest else np.where(wanted, 0, np.nan)
        return np.asarray(self.trend(values) + rest)

    def trend(self, values: np.ndarray) -> np.ndarray:
        result = np.full(values.shape[1], self.base)
        if len(self.terms):
            add_trend(np.ascontiguousarray(values, np.float32), self.terms, result)
        return result

    def arrays(self) -> dict[str, np.ndarray]:
        trees = self.forest.arrays() if self.forest else {}
        return {"base": np.array(self.base), "terms": self.terms, **trees}

    @classmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Regression":
        if arrays["terms"].shape not in ((0, 2), (features, 2)):
            raise ValueError("its arrays do not fit its layers")
        forest = Forest.restored(arrays, features, classes) if "roots" in arrays else None
        return cls(float(arrays["base"]), arrays["terms"].astype(float), forest, features)


class OutOfBag(NamedTuple):
    # NaN for a sample that every tree drew.
    predictions: np.ndarray
    # For each group of features: its share of the squared error that splits remove, and the
    # rise in a tree's mean squared error when it is shuffled.
    impurity: np.ndarray
    shuffled: np.ndarray


@dataclass(frozen=True)
class Regressor:
    kind: str
    trees: int
    least_split: int = 5
    # Of the target, for `mc-rfr`.
    levels: int = LEVELS

    def fit(
        self,
        values: np.ndarray,
        targets: np.ndarray,
        seed: int,
        layout: Layout | None = None,
        weights: np.ndarray | None = None,
    ) -> Regression:
        """From float32 `values` (feature, sample). Only a `trend-forest` uses their `layout`.

        `weights` are from 0 to 1.
        """
        base, terms = 0.0, np.empty((0, 2))
        if self.kind in ("trend-forest", "linear"):
            own = layout if self.kind != "linear" else None
            base, terms = fit_trend(values, targets, own, weights)
        trend = Regression(base, terms, None, len(values))
        if self.kind == "linear":
            return trend
        forest = grow_forest(
            values,
            self._left_to_forest(targets - trend.trend(values), layout),
            classifies=False,
            # Random cuts give a smoother correction.
            kind="extra-trees" if len(terms) else "random-forest",
            is_bagged=True,
            trees=self.trees,
            least_split=self.least_split,
            acceptance=self._acceptance(targets),
            weights=weights,
            seed=seed,
        )
        return Regression(base, terms, forest, len(values))

    def out_of_bag(
        self,
        fitted: Regression,
        values: np.ndarray,
        targets: np.ndarray,
        seed: int,
        groups: Sequence[Sequence[int]],
        layout: Layout | None = None,
        weights: np.ndarray | None = None,
    ) -> OutOfBag | None:
        """For what `fit` gave on the same arguments. With a trend, importance is the forest's."""
        if fitted.forest is None:
            return None
        trees, rows = fitted.forest.trees, np.ascontiguousarray(values.T)
        trend, weights = fitted.trend(values), np.ones(len(targets)) if weights is None else weights
        swapped = np.array([np.isin(range(len(values)), own) for own in ((), *groups)])
        totals, counts = np.zeros((2, len(targets)))
        falls, errors = np.zeros(len(values)), np.zeros(len(swapped))
        rest = self._left_to_forest(targets - trend, layout)
        acceptance = self._acceptance(targets)
        for tree, own in enumerate(seeds_from(seed, self.trees)):
            drawn = bootstrap(weights, acceptance, own)
            add_impurity_falls(trees, tree, rows, rest, drawn, falls)
            unseen = np.flatnonzero(drawn == 0)
            partners = np.random.default_rng(own).permutation(unseen)
            answers = predict_with_swaps(trees, tree, rows, unseen, partners, swapped)
            errors += (weights[unseen] * (answers - rest[unseen]) ** 2).sum(axis=1)
            totals[unseen] += answers[0]
            counts[unseen] += 1
        with np.errstate(invalid="ignore"):
            rises = (errors[1:] - errors[0]) / (counts * weights).sum()
            return OutOfBag(trend + totals / counts, swapped[1:] @ falls / falls.sum(), rises)

    def _left_to_forest(self, errors: np.ndarray, layout: Layout | None) -> np.ndarray:
        return layout.local_part(errors) if layout and self.kind == "trend-forest" else errors

    def _acceptance(self, targets: np.ndarray) -> np.ndarray | None:
        return acceptance_of(targets, self.levels) if self.kind == "mc-rfr" else None


def acceptance_of(targets: np.ndarray, levels: int) -> np.ndarray:
    """The chance of accepting each proposed sample that makes all levels of the target as common.

    The rarest few are always accepted. Otherwise one stray value would fill a level of its own.
    """
    low, high = np.percentile(targets, [0.5, 99.5])
    edges = np.linspace(low, high, levels + 1)
    places = np.digitize(targets, edges[1:-1])
    density = np.bincount(places)[places]
    return np.asarray(np.minimum(np.quantile(density, _RAREST_SHARE) / density, 1))
