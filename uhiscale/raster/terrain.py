"""Slope and aspect of an elevation model."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from uhiscale.errors import choose
from uhiscale.kernels.terrain import horn_gradient
from uhiscale.raster.grid import cell_size
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.windows import Window

Measure = Literal["slope", "aspect", "northness", "eastness"]


class Terrain(Layer):
    """Horn's 3 × 3 slope in degrees, and the way that it faces.

    Aspect is in degrees clockwise from the grid's north, and missing on level ground. Northness
    and eastness are its cosine and sine, and 0 there. `unit_m` is the unit of elevation.
    """

    def __init__(self, elevation: Layer, measures: Sequence[str], unit_m: float = 1.0) -> None:
        names = dict.fromkeys(choose(name, get_args(Measure), "measure") for name in measures)
        bands = [Band(name, "1" if name.endswith("ness") else "°") for name in names]
        super().__init__(elevation.grid, bands)
        cell_size(self.grid)
        self.elevation = elevation.select([0])
        a, b, _, d, e, _ = (~self.grid.affine)[:6]
        self.per_metre = np.array([[a, d], [b, e]], np.float32) * np.float32(unit_m)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        across, down = horn_gradient(self.elevation.read(window.grown(1, 1))[0])
        east, north = (-(first * across + second * down) for first, second in self.per_metre)
        steepness = np.sqrt(east * east + north * north)
        for plane, band in zip(out, self.bands, strict=True):
            if band.name == "slope":
                plane[...] = np.degrees(np.arctan(steepness))
            elif band.name == "aspect":
                turn = 180 + np.degrees(np.arctan2(-east, -north))
                plane[...] = np.where(steepness > 0, turn * (turn < 360), np.nan)
            else:
                facing = north if band.name == "northness" else east
                plane[...] = facing / np.maximum(steepness, np.float32(1e-30))
