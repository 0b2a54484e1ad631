"""Numbers from attribute tables, as people type them."""

import re

import numpy as np

from uhiscale.errors import UhiscaleError

FOOT = 0.3048
_MEASURE = re.compile(r"([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(m|metres?|meters?|ft|feet|'|%)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def numbers(column: np.ndarray, field: str, unit_m: float = 1.0) -> np.ndarray:
    """Floats, NaN where there is no number. Text may have a decimal comma and a unit of length.

    Numbers with no unit are multiplied by `unit_m`.
    """
    if column.dtype.kind in "biuf":
        return column.astype(float) * unit_m
    texts, places = np.unique(column.astype(str), return_inverse=True)
    return np.array([_number(str(text), field, unit_m) for text in texts], float)[places]


def _number(text: str, field: str, unit_m: float) -> float:
    match = _MEASURE.fullmatch(text.strip().lower())
    if not match:
        return np.nan
    if _THOUSANDS_OR_DECIMALS.fullmatch(match[1]):
        raise UhiscaleError(
            f"{field} has the value {text!r}, whose comma may mark thousands or decimals. "
            "Store the attribute as a number."
        )
    unit = FOOT if match[2] in ("ft", "feet", "'") else 1.0 if match[2] else unit_m
    return float(match[1].replace(",", ".")) * unit
