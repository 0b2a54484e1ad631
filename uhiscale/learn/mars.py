"""Multivariate adaptive regression splines (Friedman 1991) as scikit-learn estimators."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from uhiscale.kernels.hinges import best_knot

_DEPENDENT = 1e-9


class Hinge(NamedTuple):
    """max(0, sign × (x − knot)) of a variable, or for sign 0 the variable less the knot."""

    variable: int
    knot: float
    sign: int

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        shifted = rows[:, self.variable] - self.knot
        return np.asarray(np.maximum(self.sign * shifted, 0) if self.sign else shifted)


# A product of hinges. The empty one is the intercept.
Term = tuple[Hinge, ...]


def basis_of(terms: list[Term], rows: np.ndarray) -> np.ndarray:
    basis = np.ones((len(terms), len(rows)))
    for column, term in zip(basis, terms, strict=True):
        for hinge in term:
            column *= Hinge(*hinge)(rows)
    return basis.T


class _Splines(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        max_terms: int | None = None,
        max_degree: int = 1,
        penalty: float | None = None,
        threshold: float = 0.001,
    ) -> None:
        self.max_terms = max_terms
        self.max_degree = max_degree
        self.penalty = penalty
        self.threshold = threshold

    def _choose_terms(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Set `terms_` for `targets` (row, output), and return their basis."""
        if self.max_degree < 1 or min(self.max_terms or 0, self.penalty or 0, self.threshold) < 0:
            raise ValueError(f"max_degree must be 1 or more, and no setting negative: {self!r}.")
        most = self.max_terms or min(200, max(20, 2 * rows.shape[1])) + 1
        terms = _Forward(rows, targets).grow(most, self.max_degree, self.threshold)
        penalty = (2 if self.max_degree == 1 else 3) if self.penalty is None else self.penalty
        kept = _prune(basis_of(terms, rows), targets, penalty)
        # Plain tuples, so that a saved model needs no class of ours but the estimator.
        self.terms_: list[Any] = [tuple(map(tuple, terms[index])) for index in kept]
        return basis_of(self.terms_, rows)

    def _basis(self, rows: Any) -> np.ndarray:
        check_is_fitted(self)
        return basis_of(self.terms_, validate_data(self, rows, reset=False, dtype=np.float64))


class MARS(RegressorMixin, _Splines):  # type: ignore[misc]
    """Least squares on hinge functions, added in pairs and pruned by generalised cross-validation.

    Adding stops at `max_terms` (by default twice the variables, from 20 to 200, and the intercept)
    or when R² gains less than `threshold`. A term multiplies up to `max_degree` hinges. A knot
    costs `penalty` degrees of freedom: by default 2, or 3 with interactions.

    `terms_` holds each term's hinges as (variable, knot, sign), and `coef_` its coefficient.
    """

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        rows, y = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        self.coef_ = _solve(self._choose_terms(rows, y[:, np.newaxis].astype(float)), y)
        return self

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        return np.asarray(self._basis(X) @ self.coef_)


class SplineClassifier(ClassifierMixin, _Splines):  # type: ignore[misc]
    """Scores that are linear in the terms which MARS chooses for the classes' indicators."""

    def _linear_scores(self, basis: np.ndarray, indicators: np.ndarray) -> np.ndarray:
        """Coefficients (term, class) of the log-probabilities, up to a constant."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        rows, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, places = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Two classes or more are needed; got 1 class.")
        indicators = np.eye(len(self.classes_))[places]
        self.coef_ = self._linear_scores(self._choose_terms(rows, indicators), indicators)
        return self

    def decision_function(self, X: Any) -> np.ndarray:  # noqa: N803
        scores = self._basis(X) @ self.coef_
        return np.asarray(scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores)

    def predict_proba(self, X: Any) -> np.ndarray:  # noqa: N803
        from scipy.special import softmax

        return np.asarray(softmax(self._basis(X) @ self.coef_, axis=1))

    def predict(self, X: Any) -> np.ndarray:  # noqa: N803
        best = (self._basis(X) @ self.coef_).argmax(axis=1)
        return np.asarray(self.classes_[best])


class MARSClassifier(SplineClassifier):
    """Logistic regression on the terms that `MARS` chooses. It takes the same settings."""

    def _linear_scores(self, basis: np.ndarray, indicators: np.ndarray) -> np.ndarray:
        if basis.shape[1] == 1:
            return np.asarray(np.log(indicators.mean(axis=0, keepdims=True)))
        centres, scales = basis.mean(axis=0), np.append(1, basis[:, 1:].std(axis=0))
        # A slight penalty keeps separable classes finite.
        fitted = logistic_regression(penalty=0.01)
        fitted.fit((basis - centres) / scales, indicators.argmax(axis=1))
        coefficients = (fitted.coef_ / scales).T
        coefficients[0] = fitted.intercept_ - centres[1:] @ coefficients[1:]
        is_binary = coefficients.shape[1] == 1
        return np.hstack([0 * coefficients, coefficients]) if is_binary else coefficients


class FDA(SplineClassifier):
    """Flexible discriminant analysis (Hastie, Tibshirani and Buja 1994), with `MARS`' settings.

    Optimal scoring amounts to linear discriminant analysis of the indicators as MARS fits them.
    """

    def _linear_scores(self, basis: np.ndarray, indicators: np.ndarray) -> np.ndarray:
        # The fitted indicators add up to 1, so the last says nothing more.
        regression, counts = _solve(basis, indicators[:, :-1]), indicators.sum(axis=0)
        fitted = basis @ regression
        means = indicators.T @ fitted / counts[:, np.newaxis]
        within = fitted - indicators @ means
        covariance = within.T @ within / max(len(basis) - len(counts), 1)
        directions = np.linalg.solve(covariance + 1e-9 * np.eye(len(covariance)), means.T)
        coefficients = regression @ directions
        coefficients[0] += np.log(counts / len(basis)) - (means.T * directions).sum(axis=0) / 2
        return np.asarray(coefficients)


def _solve(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(basis, axis=0)
    return np.asarray((np.linalg.lstsq(basis / lengths, targets)[0].T / lengths).T)


class _Forward:
    """The terms so far, an orthonormal basis of them, and what they leave unexplained."""

    def __init__(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self.rows = np.asfortranarray(rows)
        self.falling = np.argsort(-rows.T, kind="stable")
        self.terms: list[Term] = [()]
        self.values = [np.ones(len(rows))]
        self.axes = np.full((1, len(rows)), len(rows) ** -0.5)
        self.residuals = targets - targets.mean(axis=0)

    def grow(self, most: int, degree: int, threshold: float) -> list[Term]:
        total = np.sum(self.residuals**2)
        while len(self.terms) < most and np.sum(self.residuals**2) > 1e-12 * total:
            parents = [index for index, term in enumerate(self.terms) if len(term) < degree]
            offers = [offer for parent in parents for offer in self._offers(parent)]
            gain, parent, hinges = max(offers, key=lambda offer: offer[0], default=(0, 0, []))
            before = len(self.terms)
            if gain > max(threshold, 1e-12) * total:
                for hinge in hinges[: most - before]:
                    self._add(parent, hinge)
            if len(self.terms) == before:
                break
        return self.terms

    def _offers(self, parent: int) -> list[tuple[float, int, list[Hinge]]]:
        """A pair of hinges spans the variable itself and one hinge, so each is judged so."""
        weights, (_, variables), outputs = (
            self.values[parent],
            self.rows.shape,
            self.residuals.shape[1],
        )
        columns = np.column_stack([self.residuals, self.axes.T, weights])
        # Friedman's spans, which keep a knot from following a run of errors of one sign.
        end = round(3 - math.log2(0.05 / variables))
        gap = round(-math.log2(-math.log(0.95) / variables / np.count_nonzero(weights)) / 2.5)
        offers, used = [], {hinge.variable for hinge in self.terms[parent]}
        for variable in (own for own in range(variables) if own not in used):
            x, falling = self.rows[:, variable], self.falling[variable]
            falling = falling[weights[falling] != 0] if parent else falling
            line = Hinge(variable, float(x[falling[-1]]), 0)
            axis = columns[:, -1] = self._novel(weights * line(self.rows))
            explained = axis @ self.residuals
            columns[:, :outputs] = self.residuals - np.outer(axis, explained)
            knot, gain = best_knot(x, falling, weights, columns, outputs, (end, max(gap, 1)))
            pair = [Hinge(variable, knot, sign) for sign in (1, -1)]
            is_bent = gain > 1e-9 * (explained @ explained)
            offers.append((gain + explained @ explained, parent, pair if is_bent else [line]))
        return offers

    def _novel(self, column: np.ndarray) -> np.ndarray:
        """The unit vector of what the basis lacks of a column, or zeros."""
        rest = column - (self.axes @ column) @ self.axes
        length = rest @ rest
        return np.asarray(
            rest / np.sqrt(length) if length > _DEPENDENT * (column @ column) else 0 * rest
        )

    def _add(self, parent: int, hinge: Hinge) -> None:
        column = self.values[parent] * hinge(self.rows)
        # The second pass removes what rounding left.
        if (axis := self._novel(self._novel(column))).any():
            self.terms.append((*self.terms[parent], hinge))
            self.values.append(column)
            self.axes = np.vstack([self.axes, axis])
            self.residuals = self.residuals - np.outer(axis, axis @ self.residuals)


def _prune(basis: np.ndarray, targets: np.ndarray, penalty: float) -> list[int]:
    """Drop the least useful term again and again, and keep the set with the least GCV."""
    centred, targets = basis[:, 1:] - basis[:, 1:].mean(axis=0), targets - targets.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    gram, products, total = centred.T @ centred, centred.T @ targets, np.sum(targets**2)
    kept, best, least = list(range(len(gram))), [], np.inf
    while True:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)] + 1e-12 * np.eye(len(kept)))
        coefficients = inverse @ products[kept]
        error = max(total - np.sum(coefficients * products[kept]), 1e-10 * total)
        freedom = 1 - (len(kept) + 1 + penalty * len(kept) / 2) / len(basis)
        if freedom > 0 and error / freedom**2 <= least:
            best, least = kept.copy(), error / freedom**2
        if not kept:
            return [0, *(index + 1 for index in best)]
        del kept[int(np.argmin((coefficients**2).sum(axis=1) / inverse.diagonal()))]


def logistic_regression(penalty: float) -> LogisticRegression:
    # scikit-learn 1.10 replaces C with its inverse.
    has_alpha = "alpha" in LogisticRegression().get_params()
    strength = {"alpha": penalty} if has_alpha else {"C": 1 / penalty}
    return LogisticRegression(solver="newton-cholesky", **strength)
