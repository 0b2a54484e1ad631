"""Growing a forest with scikit-learn, one Dask task for each tree."""

from typing import Literal, NamedTuple

import numpy as np

from uhiscale.kernels.trees import Trees, join_trees
from uhiscale.learn.forest import Forest, flattened
from uhiscale.raster.tasks import map_resumable

ForestKind = Literal["extra-trees", "random-forest"]


class _Training(NamedTuple):
    kind: ForestKind
    values: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    classifies: bool


def grow_forest(
    values: np.ndarray,
    targets: np.ndarray,
    *,
    classifies: bool = True,
    kind: ForestKind = "extra-trees",
    trees: int = 100,
    seed: int = 0,
    label: str = "train",
) -> Forest:
    """Fit fully grown trees to `values` (feature, cell). Every class gets the same weight."""
    classes, weights = None, np.ones(len(targets))
    if classifies:
        classes, targets, counts = np.unique(targets, return_inverse=True, return_counts=True)
        # Whole numbers add up exactly, so scikit-learn never splits a leaf of one class.
        weights = np.round(4 * counts.max() / counts)[targets]
    job = _Training(kind, np.ascontiguousarray(values, np.float32), targets, weights, classifies)
    seeds = np.random.SeedSequence(seed).generate_state(trees).tolist()
    parts = map_resumable(label, _grow_tree, job, seeds, Trees)
    return Forest(join_trees(parts, 0 if classes is None else len(classes)), len(values), classes)


def _grow_tree(job: _Training, seed: int) -> Trees:
    from sklearn import tree

    kind = tree.DecisionTreeClassifier if job.classifies else tree.DecisionTreeRegressor
    weights, is_bagged = job.weights, job.kind == "random-forest"
    if is_bagged:
        drawn = np.random.default_rng(seed).integers(len(weights), size=len(weights))
        weights = weights * np.bincount(drawn, minlength=len(weights))
    estimator = kind(
        splitter="best" if is_bagged else "random",
        max_features="sqrt" if job.classifies else 1 / 3,
        random_state=seed,
    )
    # Transposed, each feature is contiguous, which is how a split reads it.
    return flattened(estimator.fit(job.values.T, job.targets, sample_weight=weights))
