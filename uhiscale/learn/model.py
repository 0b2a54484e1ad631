"""A fitted estimator that knows the layers it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.learn.forest import Forest, as_forest
from uhiscale.learn.gaps import GapFiller
from uhiscale.raster.layer import Category


@dataclass(frozen=True, eq=False)
class Model:
    """A `Forest` or any fitted scikit-learn estimator, behind one way to predict."""

    estimator: Any
    layers: tuple[str, ...] | None = None
    legend: tuple[Category, ...] = ()
    gaps: GapFiller | None = None
    # A cell is predicted if one of these layers has a value. By default, if any layer has.
    essential: tuple[int, ...] | None = None

    @classmethod
    def of(cls, estimator: Any, layers: Sequence[str] | None = None) -> "Model":
        """Wrap a fitted estimator, converting a forest to arrays."""
        if isinstance(estimator, Model):
            return estimator
        if not isinstance(estimator, Forest):
            _check_fitted(estimator)
        names = getattr(estimator, "feature_names_in_", None) if layers is None else layers
        return cls(
            as_forest(estimator) or estimator, None if names is None else tuple(map(str, names))
        )

    @cached_property
    def classes(self) -> np.ndarray | None:
        if isinstance(self.estimator, Forest):
            return self.estimator.classes
        return getattr(self.estimator, "classes_", None)

    @cached_property
    def dtype(self) -> np.dtype:
        """Of the predictions: the smallest that holds every class exactly, and NaN."""
        if self.classes is None:
            return np.dtype(np.float64)
        if self.classes.dtype.kind not in "biuf":
            return np.dtype(object)
        exact = np.array_equal(self.classes.astype(np.float32), self.classes)
        return np.dtype(np.float32 if exact else np.float64)

    def order_of(self, names: Sequence[str] | None, count: int) -> list[int]:
        """Where each of the model's layers lies in a stack. Refuses a stack with other layers."""
        expected = getattr(self.estimator, "n_features_in_", count)
        if self.layers and names is not None and list(names) != list(self.layers):
            if sorted(names) != sorted(set(self.layers)):
                lacking = [name for name in self.layers if name not in names]
                extra = [name for name in names if name not in self.layers]
                raise UhiscaleError(
                    f"The model was trained on other layers. The stack lacks {_listed(lacking)} "
                    f"and adds {_listed(extra)}. Give it the same layers, or train a new model."
                )
            return [list(names).index(name) for name in self.layers]
        if count != expected:
            raise UhiscaleError(
                f"The model was trained on {expected} layers; the stack has {count}."
            )
        return list(range(count))

    def predict(self, values: np.ndarray) -> np.ndarray:
        """A prediction for each cell of `values` (layer, cell), or NaN."""
        wanted = has_data(values, self.essential)
        if self.gaps:
            values = np.array(values, np.float32, order="C")
            self.gaps.fill(values)
        if not isinstance(self.estimator, Forest):
            return self._predict_rows(values, wanted)
        predicted = self.estimator.predict(values, wanted)
        return predicted if self.classes is None else self._labels(predicted)

    def vote(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A forest's class for each cell, and its share of the votes. Fills gaps in `values`."""
        wanted = has_data(values, self.essential)
        if self.gaps:
            self.gaps.fill(values)
        winners, shares = self.estimator.vote(values, wanted)
        return self._labels(winners), shares

    def _labels(self, indices: np.ndarray) -> np.ndarray:
        # An index of -1 takes the last entry.
        return np.array([*np.asarray(self.classes).tolist(), np.nan], self.dtype)[indices]

    def _predict_rows(self, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        result = np.full(values.shape[1], np.nan, self.dtype)
        complete = ~np.isnan(values).any(axis=0)
        if complete.any():
            result[complete] = self._estimate(values[:, complete].T)
        if (partial := wanted & ~complete).any():
            try:
                result[partial] = self._estimate(values[:, partial].T)
            except ValueError as error:
                # Tags cannot say whether a pipeline imputes, so it is asked.
                if "NaN" not in str(error):
                    raise
        return result

    def _estimate(self, rows: Any) -> np.ndarray:
        if hasattr(self.estimator, "feature_names_in_"):
            import pandas as pd

            rows = pd.DataFrame(rows, columns=self.estimator.feature_names_in_)
        predicted = np.asarray(self.estimator.predict(rows))
        if predicted.size != len(rows):
            raise UhiscaleError("The model predicts several values per cell. Fit one for each.")
        return predicted.ravel()


def has_data(values: np.ndarray, essential: Sequence[int] | None = None) -> np.ndarray:
    """The cells of `values` (layer, cell) with a value in any of the `essential` layers."""
    empty = np.ones(values.shape[1], bool)
    for index in essential or range(len(values)):
        empty &= np.isnan(values[index])
        if not empty.any():
            break
    return ~empty


def _check_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if not hasattr(estimator, "predict"):
        raise UhiscaleError(f"Expected a fitted model, found {type(estimator).__name__}.")
    try:
        if hasattr(estimator, "__sklearn_tags__"):
            check_is_fitted(estimator)
    except NotFittedError as error:
        raise UhiscaleError(
            f"The {type(estimator).__name__} is not fitted. Call its fit."
        ) from error


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(repr, names[:5])) + more if names else "nothing"
