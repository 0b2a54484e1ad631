import numpy as np
import pytest

import uhiscale
from tests.support import array, nothing_computed

NAN = np.nan
A, B = array([[1, 2, 4], [0, NAN, 9]]), array([[3, 2, 0], [0, 1, -1]])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("-a + 2 * b ** 2", [[17, 6, -4], [0, NAN, -7]]),
        ("a / b", [[1 / 3, 1, NAN], [NAN, NAN, -9]]),
        ("1 < a <= 4 and not b", [[0, 0, 1], [0, NAN, 0]]),
        ("where(a > 1, sqrt(a), nan)", [[NAN, 2**0.5, 2], [NAN, NAN, 3]]),
        ("fill(a, b)", [[1, 2, 4], [0, 1, 9]]),
        ("nd(a, b)", [[-0.5, 0, 1], [NAN, NAN, 1]]),
        ("a + 9 ** 9 ** 9", [[NAN] * 3] * 2),
    ],
)
def test_formulas(formula, expected):
    np.testing.assert_allclose(uhiscale.calculate(formula, a=A, b=B), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        "__import__('os').getcwd()",
        "a.__class__",
        "[a for a in b]",
        "a['x']",
        "(lambda: a)()",
        "a ^ 2",
        "sqrt(a, b)",
        "a +",
        "c",
        "3",
        "-" * 1500 + "a",
        "a+" * 5000 + "a",
    ],
    ids=lambda formula: formula[:20],
)
def test_anything_else_is_refused(formula):
    with pytest.raises(uhiscale.UhiscaleError):
        uhiscale.calculate(formula, a=A, b=B)


def test_layers_on_two_grids_are_refused():
    with pytest.raises(ValueError, match="two grids"):
        uhiscale.calculate("a + b", a=A, b=array(B.values, west=500_030))


def test_reclassify_by_values_and_ranges():
    rules = {0: None, "1..4": 7, "9..": 8}
    np.testing.assert_array_equal(uhiscale.reclassify(A, rules), [[7, 7, 4], [NAN, NAN, 8]])
    only = uhiscale.reclassify(A, rules, others="missing")
    np.testing.assert_array_equal(only, [[7, 7, NAN], [NAN, NAN, 8]])
    assert only.attrs["flag_values"] == [7, 8]
    with pytest.raises(ValueError, match="overlap"):
        uhiscale.reclassify(A, {"1..4": 1, 2: 0})


def test_both_are_lazy_and_keep_their_place():
    with nothing_computed():
        result = uhiscale.reclassify(uhiscale.calculate("a + 1", a=A.chunk(1)), {2: 0})
    assert result.chunks
    assert result.rio.crs.to_epsg() == 32614
