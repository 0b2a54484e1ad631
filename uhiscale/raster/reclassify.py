"""New values for old ones."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np

from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster.layer import Band, Derived, Layer
from uhiscale.raster.legends import codes_of, plain_legend
from uhiscale.raster.windows import Window

Others = Literal["keep", "missing"]
_NUMBER = r"[-+]?\d+(?:\.\d+)?"


class Rules:
    """A table from values, or ranges such as "10..20" and "..5", to numbers or to None (missing).

    A range holds its lower end and not its upper one.
    """

    def __init__(self, table: Mapping[Any, float | None], others: Others = "keep") -> None:
        self.keeps_others = choose(others, get_args(Others), "treatment of others") == "keep"
        rules = sorted(((*_span(key), key, new) for key, new in table.items()), key=lambda r: r[:2])
        if not rules:
            raise UhiscaleError("There are no rules to reclassify by. Write them like {21: 1}.")
        for (_, end, key, _), (start, _, later, _) in pairwise(rules):
            if start < end:
                raise UhiscaleError(f"The rules for {key} and {later} overlap.")
        self.starts = np.array([rule[0] for rule in rules], np.float32)
        self.ends = np.array([rule[1] for rule in rules], np.float32)
        self.results = np.array([rule[3] for rule in rules], float).astype(np.float32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, np.float32)
        rule = np.searchsorted(self.starts, values, side="right") - 1
        matched = (rule >= 0) & (values < self.ends[rule])
        return np.where(matched, self.results[rule], values if self.keeps_others else np.nan)

    def band_for(self, source: Band) -> Band:
        """What comes out: classes if it can only be a few whole numbers, or else a quantity."""
        covers_all = np.array_equal([-np.inf, *self.ends], [*self.starts, np.inf])
        keeps_any = self.keeps_others and not covers_all
        whole = np.array_equal(self.results, np.round(self.results), equal_nan=True)
        if not whole or (keeps_any and not source.holds_classes):
            return source.quantity(source.units if keeps_any else "")
        old = np.array(codes_of(source.legend))
        codes = self(old) if source.legend else self.results[: 0 if keeps_any else None]
        new = np.unique(codes[~np.isnan(codes)]).astype(int).tolist()
        return replace(source, units="", holds_classes=True, legend=plain_legend(new), small=False)


class Reclassified(Derived):
    def __init__(self, source: Layer, rules: Rules, bands: Sequence[Band]) -> None:
        super().__init__(source, bands)
        self.rules = rules

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = self.rules(values)


def _span(key: float | str) -> tuple[float, float]:
    text = str(key).strip()
    if not isinstance(key, str) or re.fullmatch(_NUMBER, text):
        value = np.float32(key)
        return float(value), float(np.nextafter(value, np.float32(np.inf)))
    match = re.fullmatch(rf"({_NUMBER})?\s*\.\.\s*({_NUMBER})?", text)
    if not match or float(match[1] or "-inf") >= float(match[2] or "inf"):
        raise UhiscaleError(f"{key!r} is neither a value nor a range. Write 21, 10..20 or ..5.")
    return float(np.float32(match[1] or "-inf")), float(np.float32(match[2] or "inf"))
