"""Lazy arrays of layers that take a pass over the whole grid before any tile can be read."""

import threading
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from odc.geo.geobox import GeoBox

from uhiscale.raster.arrays import attributes_of, coordinates_of, data_of
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.shelf import Shelf
from uhiscale.raster.tasks import on_threads
from uhiscale.raster.windows import TILE, Window


def shelf_for(lazy: bool) -> Shelf:
    """What is already in memory may be worked on there."""
    return Shelf.temporary() if lazy else Shelf()


def deferred(make: Callable[[], Layer], grid: GeoBox, band: Band, *, lazy: bool) -> xr.DataArray:
    """The (y, x) values of the layer that `make` gives: now, or when they are first computed."""
    once = _Once(make)
    if lazy:
        data = da.map_blocks(
            _read,
            dask.delayed(_Once.layer)(dask.delayed(once, traverse=False)),
            chunks=da.core.normalize_chunks(TILE, grid.shape.yx),
            meta=np.empty((0, 0), np.float32),
        )
    else:
        data = data_of(once.layer(), lazy=False)[0]
    return xr.DataArray(data, coordinates_of(grid), ("y", "x"), band.name, attributes_of(band))


class _Once:
    """A lazy array may be computed a window at a time, and the pass must not be made for each."""

    def __init__(self, make: Callable[[], Layer]) -> None:
        self.make, self.lock = make, threading.Lock()
        self.made: Layer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Once, (self.make,)

    def layer(self) -> Layer:
        with self.lock, on_threads():
            self.made = self.made or self.make()
        return self.made


def _read(layer: Layer, block_info: Any = None) -> np.ndarray:
    (top, bottom), (left, right) = block_info[None]["array-location"]
    return layer.read(Window(top, left, bottom - top, right - left))[0]
