"""A fitted forest as plain arrays, independent of the scikit-learn that grew it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uhiscale.kernels.forest import average, shares, vote
from uhiscale.kernels.trees import (
    MOST_FEATURES,
    MOST_LEAVES,
    MOST_TREES,
    Trees,
    flatten_tree,
    is_sound,
    join_trees,
)
from uhiscale.learn.estimator import Arrays, Estimator


@dataclass(frozen=True, eq=False)
class Forest(Estimator):
    """`classes` is None for regression."""

    trees: Trees
    n_features_in_: int
    classes: np.ndarray | None

    def predict(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return average(self.trees, self._checked(values), wanted)[:, 0]
        return vote(self.trees, self._checked(values), wanted)

    def probabilities(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        return shares(self.trees, self._checked(values), wanted)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.trees._asdict()

    @classmethod
    def restored(cls, arrays: Arrays, features: int, classes: Any) -> "Forest":
        trees = Trees(*(arrays[name] for name in Trees._fields))
        outputs = 1 if classes is None else len(classes)
        if not is_sound(trees, features) or trees.leaves.shape[1] != outputs:
            raise ValueError("its trees are damaged")
        return cls(trees, features, classes)

    def _checked(self, values: np.ndarray) -> np.ndarray:
        self.require_layers(values)
        return np.ascontiguousarray(values, np.float32)


def as_forest(estimator: Any) -> Forest | None:
    """Convert a fitted random forest, extra trees or single tree; None for any other model."""
    from sklearn import ensemble, tree

    # Subclasses may predict in their own way, so only the exact types count.
    if type(estimator) in (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    ):
        fitted = estimator.estimators_
    elif type(estimator) in (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor):
        fitted = [estimator]
    else:
        return None
    if (
        estimator.n_outputs_ > 1
        or estimator.n_features_in_ > MOST_FEATURES
        or len(fitted) > MOST_TREES
        or sum(member.tree_.node_count for member in fitted) > MOST_LEAVES
    ):
        return None
    classes = getattr(estimator, "classes_", None)
    trees = join_trees(list(map(flattened, fitted)), 0 if classes is None else len(classes))
    return Forest(trees, estimator.n_features_in_, classes)


def flattened(fitted: Any) -> Trees:
    """The arrays of one fitted scikit-learn tree."""
    tree = fitted.tree_
    return flatten_tree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold,
        tree.missing_go_to_left,
        tree.value[:, 0],
        getattr(fitted, "n_classes_", 0),
    )
