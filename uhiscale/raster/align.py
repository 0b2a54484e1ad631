"""Putting a layer on another grid. The result never depends on the windows asked for."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError, choose
from uhiscale.kernels import resample
from uhiscale.kernels.resample import LATTICE_STEP
from uhiscale.raster.grid import to_cells
from uhiscale.raster.layer import VALUE_BUDGET, Band, Layer
from uhiscale.raster.windows import Window

Resampling = Literal["nearest", "majority", "fractions", "average", "bilinear"]
# Source cells across one target cell, above which the source counts as finer.
_FINER = 1.25


def align(layer: Layer, grid: GeoBox, resampling: str | None = None) -> Layer:
    """The layer on `grid`.

    By default a finer source is averaged, or for classes gives its majority. Any other is
    interpolated bilinearly, or for classes gives its nearest cell.
    """
    if resampling:
        resampling = choose(resampling, get_args(Resampling), "resampling")
    if resampling == "fractions":
        return Fractions(layer, grid)
    if resampling in ("average", "bilinear") and any(band.holds_classes for band in layer.bands):
        raise UhiscaleError(
            f"{layer.bands[0].name} holds classes, which cannot be resampled by {resampling}. "
            "Use nearest, majority or fractions, or say that its `kind` is quantity."
        )
    if layer.grid == grid:
        return layer
    if shift := _whole_shift(layer.grid, grid):
        return _Shifted(layer, grid, shift)
    return _Resampled(layer, grid, resampling)


def _whole_shift(source: GeoBox, target: GeoBox) -> tuple[int, int] | None:
    """Rows and columns from the source's corner to the target's, if they share a lattice."""
    if source.crs != target.crs:
        return None
    corners = np.array([[0, target.width, 0], [0, 0, target.height]])
    shifts = np.array(~source.affine @ (target.affine @ tuple(corners))) - corners
    whole = np.round(shifts[:, :1])
    return (int(whole[1, 0]), int(whole[0, 0])) if np.abs(shifts - whole).max() < 1e-4 else None


class _Shifted(Layer):
    def __init__(self, source: Layer, grid: GeoBox, shift: tuple[int, int]) -> None:
        super().__init__(grid, source.bands)
        self.source, self.shift = source, shift

    def _fill(self, window: Window, out: np.ndarray) -> None:
        self.source.read(window.moved(*self.shift), out)

    def _select(self, indices: Sequence[int]) -> Layer:
        return _Shifted(self.source.select(indices), self.grid, self.shift)


class _Warped(Layer):
    """Finds the source cells under a window, from exact positions anchored to the grid."""

    def __init__(self, source: Layer, grid: GeoBox, bands: Sequence[Band]) -> None:
        super().__init__(grid, bands)
        self.source = source

    def _in_source(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        points = self.grid.affine @ tuple(np.meshgrid(columns.astype(float), rows.astype(float)))
        positions = np.array(to_cells(points, self.grid.crs, self.source.grid))
        return np.where(np.isfinite(positions), positions, np.nan)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        top, left = window.top % LATTICE_STEP, window.left % LATTICE_STEP
        lattice = self._in_source(
            np.arange(window.top - top, window.bottom + LATTICE_STEP, LATTICE_STEP),
            np.arange(window.left - left, window.right + LATTICE_STEP, LATTICE_STEP),
        )
        if not self._under(lattice[0], lattice[1], 1).cells:
            out[...] = np.nan
            return
        at = resample.locate(lattice, top, left, *window.shape)
        reach = np.fmax.reduce(np.fmax(at.half_width, at.half_height), axis=None, initial=0)
        needed = self._under(at.x, at.y, reach + 1)
        if needed.cells * len(self.source.bands) > VALUE_BUDGET // 2 and window.cells > 1:
            for half in window.halves():
                self._fill(half, out[:, *half.slices(window)])
        else:
            self._resample(self.source.read(needed), needed, at, out)

    def _under(self, x: np.ndarray, y: np.ndarray, margin: float) -> Window:
        low = [np.fmin.reduce(axis, axis=None) - margin for axis in (x, y)]
        high = [np.fmax.reduce(axis, axis=None) + margin for axis in (x, y)]
        if np.isnan(low).any():
            return Window(0, 0, 0, 0)
        return Window.covering(low[0], low[1], high[0], high[1]) & self.source.extent

    @abstractmethod
    def _resample(
        self, values: np.ndarray, read: Window, at: resample.Positions, out: np.ndarray
    ) -> None:
        """Write the cells `at` from the source's `values` in `read`."""


class _Resampled(_Warped):
    def __init__(self, source: Layer, grid: GeoBox, resampling: str | None) -> None:
        quantities = (b if b.holds_classes else b.quantity(b.units) for b in source.bands)
        super().__init__(source, grid, list(quantities))
        self.resampling = resampling
        pair = np.arange(2)
        x, y = self._in_source(grid.height // 2 + pair, grid.width // 2 + pair)
        finer = any(np.hypot(a[0, 1] - a[0, 0], a[1, 0] - a[0, 0]) > _FINER for a in (x, y))
        for_classes, for_quantities = ("majority", "average") if finer else ("nearest", "bilinear")
        self.methods = [
            resampling or (for_classes if band.holds_classes else for_quantities)
            for band in self.bands
        ]

    def _resample(
        self, values: np.ndarray, read: Window, at: resample.Positions, out: np.ndarray
    ) -> None:
        for band, method in enumerate(self.methods):
            out[band] = getattr(resample, method)(values[band], read.top, read.left, at)

    def _select(self, indices: Sequence[int]) -> Layer:
        return _Resampled(self.source.select(indices), self.grid, self.resampling)


class Fractions(_Warped):
    """For each class in a layer's legend, its share of each cell's valid area, from 0 to 1."""

    def __init__(self, source: Layer, grid: GeoBox) -> None:
        band = source.bands[0]
        if len(source.bands) > 1 or not band.legend:
            raise UhiscaleError(f"Fractions need one band of classes, which {band.name} is not.")
        self.codes = sorted(category.code for category in band.legend)
        super().__init__(source, grid, [Band(f"share {code}", "1") for code in self.codes])
        self.shift = _whole_shift(source.grid, grid)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        if self.shift is None:
            super()._fill(window, out)
            return
        [classes] = self.source.read(window.moved(*self.shift))
        gaps = classes - classes
        for plane, code in zip(out, self.codes, strict=True):
            np.add(gaps, classes == code, out=plane)

    def _resample(
        self, values: np.ndarray, read: Window, at: resample.Positions, out: np.ndarray
    ) -> None:
        codes = np.array(self.codes, np.float32)
        out[...] = resample.fractions(values[0], read.top, read.left, at, codes)
