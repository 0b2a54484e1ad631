"""Weighing temperature by the area of classes in a cover that is finer than its grid.

A majority would lose streets and hedges, and overstate the contrast between classes.
"""

import math
from collections.abc import Sequence

import numpy as np
from affine import Affine
from odc.geo.geobox import GeoBox

from uhiscale.raster.grid import overlap_of, to_cells
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import Window

_MOST_PARTS = 5


def parts_for(cover: Layer, grid: GeoBox) -> int:
    """Into how many parts to cut each side of a cell, so that they sample the cover's cells."""
    overlap_of(cover.grid, grid, cover.bands[0].name)
    step = np.array([0.0, 1.0])
    middle = grid.affine @ (grid.width // 2 + step, grid.height // 2 + step)
    across = math.hypot(*map(np.ptp, to_cells(middle, grid.crs, cover.grid))) / math.sqrt(2)
    return min(max(round(across), 1), _MOST_PARTS) if math.isfinite(across) else 1


def subdivided(layer: Layer, parts: int) -> Layer:
    """The same values, with each cell cut into `parts` by `parts`."""
    return layer if parts == 1 else _Subdivided(layer, parts)


class _Subdivided(Layer):
    def __init__(self, source: Layer, parts: int) -> None:
        grid, shape = source.grid, [side * parts for side in source.extent.shape]
        super().__init__(
            GeoBox(shape, grid.affine @ Affine.scale(1 / parts), grid.crs), source.bands
        )
        self.source, self.parts = source, parts

    def _fill(self, window: Window, out: np.ndarray) -> None:
        rows, columns = (np.arange(*own) // self.parts for own in window.ranges)
        whole = self.source.read(Window.covering(columns[0], rows[0], columns[-1], rows[-1]))
        out[...] = whole.take(columns - columns[0], axis=2).take(rows - rows[0], axis=1)

    def _select(self, indices: Sequence[int]) -> Layer:
        return _Subdivided(self.source.select(indices), self.parts)
