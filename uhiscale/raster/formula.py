"""Band arithmetic, from a formula that is parsed and never run as code."""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.windows import Window

LONGEST_FORMULA = 2000
DEEPEST_FORMULA = 200


def _truth(test: Callable[..., Any]) -> Callable[..., np.ndarray]:
    """A test that gives 1 or 0, and stays missing where an operand is."""
    return lambda *values: np.where(np.isnan(sum(values)), np.nan, np.float32(1) * test(*values))


def _normalised_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # Slightly negative reflectances occur over water, and would give ratios beyond ±1.
    first, second = np.maximum(first, 0), np.maximum(second, 0)
    return (first - second) / (first + second)


_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _truth(np.less),
    ast.LtE: _truth(np.less_equal),
    ast.Gt: _truth(np.greater),
    ast.GtE: _truth(np.greater_equal),
    ast.Eq: _truth(np.equal),
    ast.NotEq: _truth(np.not_equal),
    ast.And: _truth(np.logical_and),
    ast.Or: _truth(np.logical_or),
    ast.Not: _truth(np.logical_not),
}
_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "abs": (1, np.abs),
    "sqrt": (1, np.sqrt),
    "exp": (1, np.exp),
    "log": (1, np.log),
    "log10": (1, np.log10),
    "round": (1, np.round),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "nd": (2, _normalised_difference),
    "fill": (2, lambda value, other: np.where(np.isnan(value), other, value)),
    "where": (3, lambda test, yes, no: np.where(np.isnan(test), np.nan, np.where(test, yes, no))),
}


class Formula:
    """Arithmetic, comparisons and a few functions. What has no finite answer is missing."""

    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())
        if len(self.text) > LONGEST_FORMULA:
            raise UhiscaleError(f"A formula may have at most {LONGEST_FORMULA} characters.")
        try:
            self.tree = ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UhiscaleError(f"The formula {self.text!r} cannot be read: {error}") from error
        self.names: list[str] = []
        self(_Recorder(self.names))
        if not self.names:
            raise UhiscaleError(f"The formula {self.text!r} names no layer.")

    def __call__(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        with np.errstate(all="ignore"):
            result = self._value(self.tree, values, 0)
        return np.where(np.isfinite(result), result, np.nan).astype(np.float32, copy=False)

    def _value(self, node: ast.expr, values: Mapping[str, np.ndarray], depth: int) -> Any:
        if depth > DEEPEST_FORMULA:
            raise UhiscaleError(f"A formula may nest at most {DEEPEST_FORMULA} operations.")

        def of(*children: ast.expr) -> list[Any]:
            return [self._value(child, values, depth + 1) for child in children]

        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float32(min(number, 1e39))
            case ast.Name(id="nan"):
                return np.float32(np.nan)
            case ast.Name() | ast.Attribute(value=ast.Name()):
                return values[ast.unparse(node)]
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](*of(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](*of(left, right))
            case ast.BoolOp(op, operands):
                return reduce(_OPERATORS[type(op)], of(*operands))
            case ast.Compare(left, ops, rest) if all(type(op) in _OPERATORS for op in ops):
                sides = of(left, *rest)
                tests = (_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
                return reduce(_OPERATORS[ast.And], tests)
            case ast.Call(ast.Name(name), arguments, []):
                count, function = _FUNCTIONS[choose(name, _FUNCTIONS, "function")]
                if len(arguments) != count:
                    raise UhiscaleError(f"{name} takes {count} values, not {len(arguments)}.")
                return function(*of(*arguments))
        raise UhiscaleError(
            f"{ast.get_source_segment(self.text, node)!r} is not allowed in a formula. Use "
            f"numbers, layers, + - * / ** %, comparisons, and, or, not, {', '.join(_FUNCTIONS)}."
        )


class _Recorder(dict[str, np.ndarray]):
    """Notes the names that a trial run of a formula asks for."""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def __missing__(self, name: str) -> np.ndarray:
        if name not in self.names:
            self.names.append(name)
        return np.ones(1, np.float32)


class Calculated(Derived):
    """One band for each formula, whose names stand for the given bands of the source."""

    def __init__(
        self,
        source: Layer,
        bands: Sequence[Band],
        formulas: Sequence[tuple[Formula, Mapping[str, int]]],
    ) -> None:
        used = sorted({index for _, names in formulas for index in names.values()})
        super().__init__(source.select(used), bands)
        self.formulas = [
            (formula, {name: used.index(index) for name, index in names.items()})
            for formula, names in formulas
        ]

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        for plane, (formula, names) in zip(out, self.formulas, strict=True):
            plane[...] = formula({name: values[index] for name, index in names.items()})

    def _select(self, indices: Sequence[int]) -> Layer:
        bands, formulas = [self.bands[i] for i in indices], [self.formulas[i] for i in indices]
        return Calculated(self.source, bands, formulas)
