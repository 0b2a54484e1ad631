"""Labelled points and polygons with any legend."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.layer import Category
from uhiscale.sources.kml import read_placemarks
from uhiscale.sources.rasters import RASTER_SUFFIXES
from uhiscale.sources.training import TrainingAreas, read_training

MOST_CLASSES = 250
_CODE = re.compile(r"(\d{1,7})(\.0*)?")


def label_key(label: object) -> str:
    """The same for 3 and "3.0", and for "Bare  soil" and "bare_soil"."""
    text = " ".join(str(label).replace("_", " ").split()).casefold()
    return str(int(code[1])) if (code := _CODE.fullmatch(text)) else text


class Classes:
    """The classes that a user lists, or else those that turn up. Labels count them from 1."""

    def __init__(self, names: Mapping[int, str] | None = None) -> None:
        self.names = dict(sorted((names or {}).items()))
        self.texts = list(self.names.values())
        self.labels = {
            label_key(word): label
            for label, pair in enumerate(self.names.items(), 1)
            for word in pair
        }
        if len(set(self.labels.values())) < len(self.names) or len(
            set(map(label_key, self.texts))
        ) < len(self.texts):
            raise UhiscaleError(f"Two classes share a name: {', '.join(self.texts)}.")

    def parse(self, text: str, ignored: Collection[str] = ()) -> int | None:
        key = label_key(text)
        if key not in self.labels and not self.names and key and text not in ignored:
            self.texts.append(key if key.isdigit() else text.strip())
            self.labels[key] = len(self.texts)
        return self.labels.get(key)

    def read(self, path: Path, grid: GeoBox, **settings: Any) -> TrainingAreas:
        is_raster = path.suffix.lower() in RASTER_SUFFIXES
        ignored = _outer_folders(path) if path.suffix.lower() in (".kml", ".kmz") else ()

        def parse(text: str) -> int | None:
            is_blank = (is_raster or self.names) and label_key(text) == "0" and 0 not in self.names
            return 0 if is_blank else self.parse(text, ignored)

        return read_training(path, grid, parse, points=True, **settings)

    def categories(self, used: Iterable[int]) -> dict[int, Category]:
        """By label. Whole numbers are their own codes; names follow alphabetically."""
        if self.names:
            return {n: Category(*pair) for n, pair in enumerate(self.names.items(), 1)}
        texts = {label: self.texts[label - 1] for label in np.unique(list(used)).tolist()}
        if len(texts) > MOST_CLASSES:
            raise UhiscaleError(
                f"The samples have {len(texts):,} different classes, and the limit is "
                f"{MOST_CLASSES}. Name the right attribute with `class_field`."
            )
        codes = {label: int(text) for label, text in texts.items() if _CODE.fullmatch(text)}
        named = sorted(texts.keys() - codes, key=lambda label: label_key(texts[label]))
        first = max(codes.values(), default=0) + 1
        codes |= {label: code for code, label in enumerate(named, first)}
        return {label: Category(code, texts[label]) for label, code in codes.items()}


def _outer_folders(path: Path) -> set[str]:
    """Those that only hold the folders of the classes, or all the placemarks together."""
    paths = {own.folders for own in read_placemarks(path) if own.folders}
    outer = {name for own in paths for name in own[:-1]}
    inner = {own[-1] for own in paths} - outer
    return outer if len(inner) > 1 else outer | inner
