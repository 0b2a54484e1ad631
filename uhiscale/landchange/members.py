"""The eight models of an ensemble, each fitted to presence or absence.

They take `values` (feature, cell) from 0 to 1 and give a probability for each cell. Once fitted,
the four additive models become tables and the three of trees become arrays, which map fast.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from uhiscale.kernels.hinges import add_tables
from uhiscale.kernels.trees import join_trees
from uhiscale.learn.forest import Forest, flattened
from uhiscale.learn.training import grow_forest

Name = Literal["glm", "gam", "cta", "ann", "fda", "mars", "gbm", "rf"]
Member = Callable[[np.ndarray], np.ndarray]
# Hinges have corners, and so need finer tables than smooth curves do.
_TABLE_STEPS = {"glm": 128, "gam": 128, "fda": 2048, "mars": 2048}
_TABLE_BATCH = 1 << 18
# The network is meant to stop early, as BIOMOD's does. A filter around each fit would race with
# other threads, so this one is lasting, and names a count that is nobody's default.
_ITERATIONS = 199
warnings.filterwarnings("ignore", f"lbfgs failed to converge after {_ITERATIONS} iter")


def _logistic(logits: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -80, 80))))


@dataclass
class _Additive:
    tables: np.ndarray
    intercept: float

    @classmethod
    def of(cls, fitted: Any, features: int, steps: int) -> "_Additive":
        """Read each feature's curve off a classifier whose log-odds are a sum of curves."""
        along = np.linspace(0, 1, steps + 1)[:, np.newaxis]
        batches = np.array_split(
            np.eye(features), min(steps * features**2 // _TABLE_BATCH + 1, features)
        )
        curves = [fitted.decision_function(np.kron(own, along)) for own in batches]
        logits = np.concatenate(curves).reshape(features, -1)
        return cls((logits - logits[:, :1]).astype(np.float32), float(logits[0, 0]))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _logistic(add_tables(values, self.tables) + self.intercept)


@dataclass
class _Trees:
    forest: Forest
    # For boosted trees, the log-odds at the start and per unit of the trees' mean.
    link: tuple[float, float] | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        mean = self.forest.predict_all(values)
        return _logistic(self.link[0] + self.link[1] * mean) if self.link else mean


@dataclass
class _Network:
    fitted: Any

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.fitted.predict_proba(2 * values.T.astype(float) - 1)[:, 1])


def fit_member(name: str, values: np.ndarray, is_present: np.ndarray, seed: int) -> Member:
    if name == "rf":
        targets = is_present.astype(float)
        settings: Any = {"kind": "random-forest", "least_split": 30, "seed": seed, "label": ""}
        return _Trees(grow_forest(values, targets, classifies=False, **settings))
    rows = values.T.astype(float)
    fitted = _estimator(name, seed).fit(2 * rows - 1 if name == "ann" else rows, is_present)
    if name == "ann":
        return _Network(fitted)
    if name in _TABLE_STEPS:
        return _Additive.of(fitted, len(values), _TABLE_STEPS[name])
    trees = [fitted] if name == "cta" else fitted.estimators_.ravel()
    forest = Forest(join_trees(list(map(flattened, trees)), 0), len(values), None)
    if name == "cta":
        return _Trees(forest)
    share = is_present.mean()
    return _Trees(forest, (np.log(share / (1 - share)), fitted.learning_rate * len(trees)))


def _estimator(name: str, seed: int) -> Any:
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, SplineTransformer
    from sklearn.tree import DecisionTreeRegressor

    from uhiscale.learn.mars import FDA, MARSClassifier, logistic_regression

    return {
        "glm": make_pipeline(FunctionTransformer(_with_squares), logistic_regression(penalty=0.01)),
        "gam": make_pipeline(
            SplineTransformer(n_knots=5, include_bias=True),
            logistic_regression(penalty=2),
        ),
        # On 0 and 1, squared error splits as Gini does, and a leaf's mean is its probability.
        "cta": DecisionTreeRegressor(
            max_depth=10, min_samples_leaf=5, ccp_alpha=0.0005, random_state=seed
        ),
        "ann": MLPClassifier(
            (5,), "logistic", solver="lbfgs", alpha=0.1, max_iter=_ITERATIONS, random_state=seed
        ),
        "fda": FDA(),
        "mars": MARSClassifier(),
        "gbm": GradientBoostingClassifier(
            learning_rate=0.05,
            n_estimators=120,
            subsample=0.5,
            min_samples_leaf=10,
            max_depth=None,
            max_leaf_nodes=8,
            max_features="sqrt",
            random_state=seed,
        ),
    }[name]


def _with_squares(rows: np.ndarray) -> np.ndarray:
    return np.hstack([rows, rows**2])
