"""A fitted estimator that knows the layers it was trained on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from uhiscale.errors import UhiscaleError
from uhiscale.learn.estimator import Estimator, Scaling
from uhiscale.learn.forest import as_forest
from uhiscale.learn.neighbours import as_neighbours
from uhiscale.learn.networks import PATCH
from uhiscale.learn.networks.network import Network
from uhiscale.raster.legends import Legend
from uhiscale.raster.windows import Window
from uhiscale.wording import quoted


@dataclass(frozen=True, eq=False)
class Model:
    """An `Estimator` or any fitted scikit-learn model, behind one way to predict."""

    estimator: Any
    layers: tuple[str, ...] | None = None
    legend: Legend = ()
    # A cell is predicted if one of these layers has a value. By default, if any layer has.
    essential: tuple[int, ...] | None = None
    scaling: Scaling | None = None
    # A map pools the probabilities in a window of this side.
    smoothing_m: float = 0
    # How its layers were derived, in the terms of the subject that derived them. Saved as JSON.
    recipe: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, estimator: Any, layers: Sequence[str] | None = None) -> "Model":
        """Wrap a fitted estimator, converting one that has a kernel here."""
        if isinstance(estimator, Model):
            return estimator
        names = getattr(estimator, "feature_names_in_", None) if layers is None else layers
        if not isinstance(estimator, Estimator):
            _check_fitted(estimator)
            # An MCRFR is a shell around one of our own.
            converted = getattr(estimator, "regression_", None) or as_neighbours(estimator)
            estimator = converted or as_forest(estimator) or estimator
        return cls(estimator, None if names is None else tuple(map(str, names)))

    @cached_property
    def classes(self) -> np.ndarray | None:
        if isinstance(self.estimator, Estimator):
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

    @property
    def reach(self) -> int:
        """How far from a cell the estimator looks, in cells."""
        return PATCH // 2 if self._network_kind == "cnn" else 0

    @property
    def is_coarse(self) -> bool:
        """Whether it gives one answer for a whole patch."""
        return self._network_kind == "paper-cnn"

    @property
    def needs_a_grid(self) -> bool:
        return bool(self.reach or self.is_coarse or self.smoothing_m)

    @property
    def _network_kind(self) -> str | None:
        return self.estimator.architecture.kind if isinstance(self.estimator, Network) else None

    def order_of(self, names: Sequence[str] | None, count: int) -> list[int]:
        """Where each of the model's layers lies in a stack. Refuses a stack with other layers."""
        expected = getattr(self.estimator, "n_features_in_", count)
        if self.layers and names is not None and list(names) != list(self.layers):
            if sorted(names) != sorted(set(self.layers)):
                lacking = [name for name in self.layers if name not in names]
                extra = [name for name in names if name not in self.layers]
                raise UhiscaleError(
                    f"The model was trained on other layers. The stack lacks {quoted(lacking)} "
                    f"and adds {quoted(extra)}. Give it the same layers, or train a new model."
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
        if not isinstance(self.estimator, Estimator):
            result = np.full((len(wanted), 1), np.nan, self.dtype)
            return self._ask(self.estimator.predict, self._scaled(values), wanted, result)[:, 0]
        predicted = self.estimator.predict(self._scaled(values), wanted)
        if self.classes is None:
            return predicted
        # An index of -1 takes the last entry.
        return np.array([*self.classes.tolist(), np.nan], self.dtype)[predicted]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Float32 (sample, class), or NaN, for `values` (layer, sample) or (layer, cell, sample).

        Several cells are a network's patch. For any other model, they pool their votes.
        """
        if values.ndim == 3 and not (self.reach or self.is_coarse):
            each = self.probabilities(values.reshape(len(values), -1))
            totals = np.nansum(each.reshape(*values.shape[1:], -1), axis=0)
            with np.errstate(invalid="ignore"):
                return np.asarray(totals / totals.sum(axis=1, keepdims=True))
        wanted = has_data(values, self.essential)
        if isinstance(self.estimator, Estimator):
            return self.estimator.probabilities(self._scaled(values), wanted)
        result = np.full((len(wanted), len(self.estimator.classes_)), np.nan, np.float32)
        return self._ask(self.estimator.predict_proba, self._scaled(values), wanted, result)

    def over_window(self, values: np.ndarray, window: Window) -> np.ndarray:
        """The probabilities (row, column, class) of `values` (layer, row, column)."""
        cells = values.reshape(len(values), -1)
        if not self.reach:
            return self.probabilities(cells).reshape(*window.shape, -1)
        probabilities = self.estimator.over_window(values, window, self._scaled)
        probabilities[~has_data(cells, self.essential).reshape(window.shape)] = np.nan
        return probabilities

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return self.scaling(values) if self.scaling else values

    def _ask(
        self, method: Callable[..., Any], values: np.ndarray, wanted: np.ndarray, result: np.ndarray
    ) -> np.ndarray:
        """Fill the wanted rows of `result` from a method of a scikit-learn model."""
        complete = wanted & ~np.isnan(values).any(axis=0)
        for cells in (complete, wanted & ~complete):
            if not cells.any():
                continue
            try:
                answers = np.asarray(method(self._as_fitted(values[:, cells].T)))
            except ValueError as error:
                # Tags cannot say whether a pipeline imputes, so it is asked.
                if cells is complete or "NaN" not in str(error):
                    raise
                break
            if answers.size != cells.sum() * result.shape[1]:
                raise UhiscaleError("The model predicts several values per cell. Fit one for each.")
            result[cells] = answers.reshape(-1, result.shape[1])
        return result

    def _as_fitted(self, rows: np.ndarray) -> Any:
        if not hasattr(self.estimator, "feature_names_in_"):
            return rows
        import pandas as pd

        return pd.DataFrame(rows, columns=self.estimator.feature_names_in_)


def has_data(values: np.ndarray, essential: Sequence[int] | None = None) -> np.ndarray:
    """The samples, along the last axis, with a value in any of the `essential` layers."""
    empty = np.ones(values.shape[1:], bool)
    for index in essential or range(len(values)):
        empty &= np.isnan(values[index])
        if not empty.any():
            break
    return np.asarray(~np.atleast_2d(empty).all(axis=0))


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
