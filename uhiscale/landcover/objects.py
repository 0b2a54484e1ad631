"""What is measured of each segment, as tables and as layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels.segments import BOTTOM, CELLS, LEFT, PERIMETER, RIGHT, TOP
from uhiscale.landcover.segmentation import Segmentation, Segments
from uhiscale.learn.dates import Filled, date_offsets, places_by_series
from uhiscale.learn.predictors import on_grid
from uhiscale.raster.blockwise import Blockwise
from uhiscale.raster.grid import cell_m2
from uhiscale.raster.layer import Band, Layer, Stack
from uhiscale.raster.windows import Window

NUMBER = Band("segment", holds_classes=True)
# Layers are float32.
MOST_NUMBERED = 2**24
_SHAPE_BANDS = (Band("area", "ha"), Band("shape index", "1"), Band("box fill", "1"))


def imagery(layers: Mapping[str, Layer], grid: GeoBox) -> Layer:
    """The layers' bands by name. A series of one date goes by the name of the series."""
    stack = on_grid(layers, grid)
    dates = places_by_series(stack.bands)
    bands = [b.renamed(b.series) if len(dates.get(b.series, ())) == 1 else b for b in stack.bands]
    return Stack([stack], bands)


def filled(layer: Layer) -> Layer:
    """With each clouded date filled from the cell's other dates."""
    has_dates = any(len(own) > 1 for own in places_by_series(layer.bands).values())
    return Filled(layer, date_offsets(layer)) if has_dates else layer


def band_weights(
    layers: Mapping[str, Layer], grid: GeoBox, weights: Mapping[str, float]
) -> tuple[Layer, list[float]]:
    """The bands, those that weigh first, and their weights. A weight is a layer's or a band's."""
    stack = imagery(layers, grid)
    owners = [name for name in layers for _ in imagery({name: layers[name]}, grid).bands]
    names = [band.name for band in stack.bands]
    given = {
        choose(name.replace(".", " "), dict.fromkeys(owners + names), "layer or band"): weight
        for name, weight in weights.items()
    }
    each = np.array([given.get(n, given.get(o, 1)) for n, o in zip(names, owners, strict=True)])
    if not (np.all(each >= 0) and 0 < each.sum() < np.inf):
        raise UhiscaleError(f"Weights must be 0 or more, and not all 0; found {dict(weights)}.")
    order = np.argsort(each == 0, kind="stable").tolist()
    return stack.select(order), each[each > 0].tolist()


def feature_bands(bands: Sequence[Band]) -> list[Band]:
    """A band's mean keeps its name, so that one rule serves for cells and for segments."""
    means = [Band(band.name, band.units) for band in bands]
    return [*means, *(band.labelled(suffix="std") for band in means), *_SHAPE_BANDS]


def measures(shapes: np.ndarray, moments: np.ndarray, grid: GeoBox) -> np.ndarray:
    """The values of `feature_bands`, as (feature, segment)."""
    cells, bands = shapes[:, CELLS], moments.shape[1] // 2
    box = (shapes[:, BOTTOM] - shapes[:, TOP] + 1.0) * (shapes[:, RIGHT] - shapes[:, LEFT] + 1)
    rows = [
        *moments[:, :bands].T,
        *np.sqrt(moments[:, bands:-1].T / cells),
        cells * cell_m2(grid) / 1e4,
        shapes[:, PERIMETER] / (4 * np.sqrt(cells)),
        cells / box,
    ]
    return np.array(rows, np.float32)


def feature_tables(segmentation: Segmentation) -> Iterator[dict[str, Any]]:
    """A row for each segment, in batches."""
    source = segmentation.source
    names = [band.name.replace(" ", "_") for band in feature_bands(source.bands)]
    for first, shapes, moments in segmentation.batches():
        yield {
            "segment": np.arange(first, first + len(shapes)),
            "cells": shapes[:, CELLS],
            **dict(zip(names, measures(shapes, moments, source.grid), strict=True)),
        }


class Painted(Blockwise):
    """Each cell with the values (band, segment) that a function gives its segment."""

    def __init__(
        self,
        segmentation: Segmentation,
        bands: Sequence[Band],
        values: Callable[[Segments], np.ndarray],
    ) -> None:
        super().__init__(segmentation.source.grid, bands)
        self.segmentation, self.values, self.side = segmentation, values, segmentation.sides[0]

    def _fill_part(self, block: Window, part: tuple[slice, slice], out: np.ndarray) -> None:
        segments = self.segmentation.in_block(block)
        # A place of -1 takes the last column.
        table = np.full((len(out), len(segments.numbers) + 1), np.nan, np.float32)
        if len(segments.numbers):
            table[:, :-1] = self.values(segments)
        out[...] = table[:, segments.places[part]]


def numbers_of(segments: Segments) -> np.ndarray:
    return segments.numbers[np.newaxis]


def numbered(segmentation: Segmentation) -> Layer:
    if segmentation.count > MOST_NUMBERED:
        raise UhiscaleError(
            f"There are {segmentation.count:,} segments, and a map can number {MOST_NUMBERED:,}. "
            "Raise the `scale`. Classifying them has no such limit."
        )
    return Painted(segmentation, [NUMBER], numbers_of)
