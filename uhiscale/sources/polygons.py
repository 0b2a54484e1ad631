"""Polygons as layers: an attribute's values, or the area inside an outline."""

from collections.abc import Sequence

import numpy as np
import shapely
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.classes import MOST_CLASSES, looks_like_codes
from uhiscale.raster.layer import Band, Category, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.attributes import numbers
from uhiscale.sources.burning import Burner, at_centres, covered_totals
from uhiscale.sources.feature_index import FeatureIndex
from uhiscale.sources.rasters import Kind
from uhiscale.sources.vectors import Features, VectorFile

_NO_VALUE = ("None", "nan", "")


class PolygonValues(Burner):
    """A quantity's mean by area over the covered part of a cell, or the class at its centre.

    Text is classes, numbered from 1 in alphabetical order. So are a few whole numbers,
    unless `kind` says otherwise.
    """

    def __init__(
        self, file: VectorFile, grid: GeoBox, field: str, kind: Kind | None = None
    ) -> None:
        self.field = file.field(field)
        texts = self._distinct(file)
        values = numbers(texts, self.field)
        numeric = not np.isnan(values).any()
        classes = kind == "classes" if kind else not numeric or looks_like_codes(values)
        if not texts.size or (not classes and np.isnan(values).all()):
            raise UhiscaleError(f"{self.field} in {file.path} holds no usable values.")
        if classes and len(texts) > MOST_CLASSES:
            raise UhiscaleError(
                f"{self.field} in {file.path} has more than {MOST_CLASSES} values, too many for "
                "classes. If they are numbers, say that its `kind` is quantity."
            )
        own_codes = (
            numeric and np.array_equal(values, np.round(values)) and abs(values).max() < 2**24
        )
        codes = values.astype(int) if own_codes else np.arange(1, len(texts) + 1)
        self.codes = dict(zip(texts.tolist(), codes.tolist(), strict=True)) if classes else {}
        names = {code: str(code) if own_codes else text for text, code in self.codes.items()}
        legend = tuple(Category(code, names[code]) for code in sorted(names))
        super().__init__(file, grid, [Band(self.field, "", classes, legend)], [self.field])

    def _distinct(self, file: VectorFile) -> np.ndarray:
        found: set[str] = set()
        for column in file.column(self.field):
            found.update(np.char.strip(np.unique(_as_text(column))).tolist())
            if len(found) > MOST_CLASSES + len(_NO_VALUE):
                break
        return np.array(sorted(found.difference(_NO_VALUE)), str)

    def values(self, features: Features, owners: np.ndarray) -> np.ndarray:
        column = features.columns[self.field]
        if not self.codes:
            return numbers(column, self.field)[owners]
        texts, places = np.unique(_as_text(column), return_inverse=True)
        return np.array([self.codes.get(text.strip(), np.nan) for text in texts])[places[owners]]

    def burn(self, index: FeatureIndex, chunk: Window) -> np.ndarray:
        polygons, values = index.near(chunk)
        known = ~np.isnan(values[:, 0])
        polygons, values = polygons[known], values[known, 0]
        if self.codes:
            return at_centres(polygons, values, chunk)[np.newaxis]
        area, total = covered_totals(
            polygons, np.column_stack([np.ones(len(values)), values]), chunk
        )
        with np.errstate(invalid="ignore"):
            return np.asarray(total / area)[np.newaxis]


class Clipped(Layer):
    """A layer that is missing where a cell's centre lies outside some polygons, given in cells."""

    def __init__(self, source: Layer, polygons: np.ndarray) -> None:
        super().__init__(source.grid, source.bands)
        self.source, self.polygons = source, polygons

    def _fill(self, window: Window, out: np.ndarray) -> None:
        box = shapely.box(window.left, window.top, window.right, window.bottom)
        near = self.polygons[shapely.intersects(self.polygons, box)]
        if len(near):
            self.source.read(window, out)
        out[:, np.isnan(at_centres(near, np.ones(len(near)), window))] = np.nan

    def _select(self, indices: Sequence[int]) -> Layer:
        return Clipped(self.source.select(indices), self.polygons)


def _as_text(column: np.ndarray) -> np.ndarray:
    # Whole numbers arrive as floats in a batch that has a null.
    return (column.astype(float) if column.dtype.kind in "biuf" else column).astype(str)
