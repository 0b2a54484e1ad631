"""The classes of a band, by code and by name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from uhiscale.errors import choose
from uhiscale.raster.layer import Band, Category

Legend = tuple[Category, ...]
# As a spreadsheet or a report writes it.
_CODE = re.compile(r"(?:class[ _]?)?(-?\d+)(?:\.0)?", re.IGNORECASE)


def cover_band(name: str, legend: Legend) -> Band:
    return Band(name, holds_classes=True, legend=legend)


def codes_of(legend: Iterable[Category]) -> list[int]:
    return [category.code for category in legend]


def categories(legend: Iterable[Category], codes: Iterable[int]) -> list[Category]:
    """The classes with some codes. One that the legend lacks is named by its code."""
    known = {category.code: category for category in legend}
    return [known.get(code, Category(code, str(code))) for code in codes]


def place_of(word: object, legend: Legend) -> int:
    """Where the class with a code or a name lies in a legend."""
    places = {own.name: place for place, own in enumerate(legend)}
    places |= {str(own.code): place for place, own in enumerate(legend)}
    code = _CODE.fullmatch(text := str(word).strip())
    return places[choose(code[1] if code and text not in places else text, places, "class")]


def called(category: Category) -> str:
    code, name, _ = category
    return f"class {code}" if name == str(code) else name


def plain_legend(codes: Iterable[int]) -> tuple[Category, ...]:
    return tuple(Category(code, str(code)) for code in codes)


def class_matrix(corner: str, legend: Sequence[Category], rows: np.ndarray) -> dict[str, Any]:
    """A table with a row and a column for each class. Codes tell namesakes apart."""
    uses = Counter([corner, *(own.name for own in legend)])
    names = [own.name + f" ({own.code})" * (uses[own.name] > 1) for own in legend]
    return {corner: names, **dict(zip(names, rows.T.tolist(), strict=True))}
