"""Classes by rules: those that a user writes, and those that a tree has learnt."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uhiscale.errors import choose
from uhiscale.raster.formula import Formula

_OTHERWISE = ("otherwise", "else", "rest")


def identifier(name: str) -> str:
    """A feature's name as a formula has it."""
    return re.sub(r"\W+", "_", name).strip("_")


class Rule(NamedTuple):
    code: int
    # None holds everywhere.
    formula: Formula | None
    places: Mapping[str, int]

    @classmethod
    def of(cls, code: int, text: str, features: Sequence[str]) -> "Rule":
        if text.strip().lower() in _OTHERWISE:
            return cls(code, None, {})
        formula, known = Formula(text), {identifier(name): n for n, name in enumerate(features)}
        places = {own: known[choose(identifier(own), known, "feature")] for own in formula.names}
        return cls(code, formula, places)

    def holds(self, values: np.ndarray) -> np.ndarray:
        """For `values` (feature, cell). A test of a missing value fails."""
        if self.formula is None:
            return np.ones(values.shape[1], bool)
        return np.abs(self.formula({name: values[n] for name, n in self.places.items()})) > 0


class Leaf(NamedTuple):
    code: int
    rule: str
    samples: int
    purity: float


def leaves_of(fitted: Any, features: Sequence[str]) -> list[Leaf]:
    """A scikit-learn tree's leaves, each with the formula that leads to it."""
    tree = fitted.tree_

    def below(node: int, bounds: dict[int, tuple[float, float]]) -> Iterator[Leaf]:
        if tree.children_left[node] < 0:
            tests = [_test(identifier(features[own]), *bounds[own]) for own in bounds]
            shares, rule = tree.value[node, 0], " and ".join(tests) or _OTHERWISE[0]
            code = int(fitted.classes_[shares.argmax()])
            yield Leaf(code, rule, int(tree.n_node_samples[node]), float(shares.max()))
            return
        feature, cut = tree.feature[node], tree.threshold[node]
        low, high = bounds.get(feature, (-np.inf, np.inf))
        yield from below(tree.children_left[node], bounds | {feature: (low, cut)})
        yield from below(tree.children_right[node], bounds | {feature: (cut, high)})

    return sorted(below(0, {}), key=lambda leaf: (leaf.code, -leaf.samples))


def _test(name: str, low: float, high: float) -> str:
    if low == np.inf or high == -low:
        # The tree split on whether there is a value at all.
        return f"fill({name} * 0, 1) == {int(low == np.inf)}"
    if high == np.inf:
        return f"{name} > {low:.5g}"
    return f"{low:.5g} < " * bool(low > -np.inf) + f"{name} <= {high:.5g}"
