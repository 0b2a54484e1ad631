"""Layers: recipes for the values on a grid, which read any window on demand.

Layers nest, and a nest is small enough to send to a worker. So one task reads, aligns,
derives and predicts a tile, however many inputs there are.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.windows import CHUNK, TILE, Window

# A layer that would hold more float32 values than this works on smaller windows.
VALUE_BUDGET = 48 << 20


class Category(NamedTuple):
    code: int
    name: str
    colour: str | None = None


@dataclass(frozen=True)
class Band:
    """One plane of a layer."""

    name: str
    units: str = ""
    holds_classes: bool = False
    legend: tuple[Category, ...] = ()
    # Bands of one series are the same quantity in different periods.
    series: str = ""
    period: str = ""
    # Whole numbers from 0 to 254, which are stored in one byte.
    small: bool = False

    def renamed(self, name: str) -> "Band":
        return replace(self, name=name)

    def labelled(self, prefix: str = "", suffix: str = "") -> "Band":
        """The band with words added to its name, and to its series if it has one."""
        name, series = (f"{prefix} {text} {suffix}".strip() for text in (self.name, self.series))
        return replace(self, name=name, series=series if self.series else "")

    def quantity(self, units: str) -> "Band":
        """A band for a quantity derived from this one."""
        return Band(self.name, units, series=self.series, period=self.period)

    @property
    def encoding(self) -> tuple[str, float]:
        """The data type and nodata value with which the band is stored."""
        codes = [category.code for category in self.legend]
        if self.small:
            return "uint8", 255
        for dtype, largest in (("uint8", 255), ("uint16", 65535)):
            if codes and min(codes) >= 0 and max(codes) <= largest - (0 in codes):
                return dtype, largest if 0 in codes else 0
        return "float32", np.nan


class Layer(ABC):
    """Bands on a grid. Values are float32, and NaN where missing or beyond the grid."""

    def __init__(self, grid: GeoBox, bands: Sequence[Band]) -> None:
        self.grid = grid
        self.bands = tuple(bands)
        self.extent = Window(0, 0, grid.height, grid.width)
        # The side of a window that makes a fair task.
        self.task_side = TILE if len(self.bands) <= 32 else CHUNK

    def read(self, window: Window | None = None, out: np.ndarray | None = None) -> np.ndarray:
        """The values in a window, or in the whole grid, as (band, row, column)."""
        window = window or self.extent
        if out is None:
            out = np.empty((len(self.bands), *window.shape), np.float32)
        inside = window & self.extent
        if not inside.cells:
            out[...] = np.nan
            return out
        rows, columns = inside.slices(window)
        if inside != window:
            out[:, : rows.start] = out[:, rows.stop :] = np.nan
            out[:, :, : columns.start] = out[:, :, columns.stop :] = np.nan
        self._fill(inside, out[:, rows, columns])
        return out

    def select(self, indices: Sequence[int]) -> "Layer":
        """Some of the bands."""
        return self if list(indices) == list(range(len(self.bands))) else self._select(indices)

    def _select(self, indices: Sequence[int]) -> "Layer":
        """Layers that can leave the other bands unread override this."""
        return _Selection(self, indices)

    @abstractmethod
    def _fill(self, window: Window, out: np.ndarray) -> None:
        """Write the values of a window that lies inside the grid."""


# A layer and one of its bands.
Plane = tuple[Layer, int]


class Derived(Layer):
    """A layer computed from the cells of another, up to `halo` (rows, columns) away."""

    def __init__(
        self, source: Layer, bands: Sequence[Band], halo: tuple[int, int] = (0, 0)
    ) -> None:
        super().__init__(source.grid, bands)
        self.source = source
        self.halo = halo

    def _fill(self, window: Window, out: np.ndarray) -> None:
        needed = window.grown(*self.halo) & self.extent
        halving_helps = max(window.shape) > 2 * max(*self.halo, 1)
        if needed.cells * len(self.source.bands) > VALUE_BUDGET and halving_helps:
            for half in window.halves():
                self._fill(half, out[:, *half.slices(window)])
        else:
            self._derive(self.source.read(needed), needed, window, out)

    @abstractmethod
    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        """Write `window` from the source's `values` in `read`, which may be overwritten."""


class Stack(Layer):
    """The bands of several layers on one grid, optionally described anew."""

    def __init__(self, layers: Sequence[Layer], bands: Sequence[Band] | None = None) -> None:
        for layer in layers[1:]:
            if layer.grid != layers[0].grid:
                raise UhiscaleError(f"Layers on two grids: {layers[0].grid!r} and {layer.grid!r}.")
        super().__init__(layers[0].grid, bands or [b for layer in layers for b in layer.bands])
        self.layers = tuple(layers)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        first = 0
        for layer in self.layers:
            layer.read(window, out[first : first + len(layer.bands)])
            first += len(layer.bands)

    def _select(self, indices: Sequence[int]) -> Layer:
        owners = [(layer, band) for layer in self.layers for band in range(len(layer.bands))]
        return stacked([owners[n] for n in indices], [self.bands[n] for n in indices])


def stacked(planes: Sequence[Plane], bands: Sequence[Band]) -> Layer:
    """Neighbouring planes of one layer are read together."""
    runs = groupby(planes, key=lambda plane: plane[0])
    return Stack([layer.select([band for _, band in run]) for layer, run in runs], bands)


class Mosaic(Layer):
    """Each cell's first valid value among layers with the same grid and bands."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        super().__init__(layers[0].grid, layers[0].bands)
        self.layers = tuple(layers)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        self.layers[0].read(window, out)
        for layer in self.layers[1:]:
            gaps = np.isnan(out)
            if gaps.any():
                np.copyto(out, layer.read(window), where=gaps)

    def _select(self, indices: Sequence[int]) -> Layer:
        return Mosaic([layer.select(indices) for layer in self.layers])


def as_quantities(layer: Layer) -> Layer:
    """The same values, of which none counts as a class."""
    return Stack([layer], [band.quantity(band.units) for band in layer.bands])


class _Selection(Derived):
    def __init__(self, source: Layer, indices: Sequence[int]) -> None:
        super().__init__(source, [source.bands[index] for index in indices])
        self.indices = list(indices)

    def _derive(self, values: np.ndarray, read: Window, window: Window, out: np.ndarray) -> None:
        out[...] = values[self.indices]


def encode(values: np.ndarray, dtype: str, nodata: float) -> np.ndarray:
    """Values as they are stored. Refuses any that would not read back the same."""
    if dtype == "float32":
        return values
    missing = np.isnan(values)
    with np.errstate(invalid="ignore"):
        stored = np.where(missing, np.float32(nodata), values).astype(dtype)
    if (lost := ~missing & ((stored != values) | (stored == nodata))).any():
        raise UhiscaleError(
            f"A layer of classes holds {values[lost][0]:g}, which is not in its legend. "
            "List all its `classes`, or say that its `kind` is quantity."
        )
    return stored
