"""Distances and terrain of xarray layers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from uhiscale.api.arguments import Like, as_list, grid_like, one_plane
from uhiscale.api.deferring import deferred
from uhiscale.errors import UhiscaleError
from uhiscale.raster.arrays import to_dataset, to_xarray
from uhiscale.raster.distance import Distance
from uhiscale.raster.grid import parse_crs
from uhiscale.raster.layer import Band
from uhiscale.raster.terrain import Terrain
from uhiscale.sources.attributes import FOOT
from uhiscale.sources.paths import one_path
from uhiscale.sources.proximity import ShapeDistance
from uhiscale.sources.vectors import VectorFile


def distance(mask: xr.DataArray, classes: int | Sequence[int] | None = None) -> xr.DataArray:
    """Metres from each cell's centre to that of the nearest true cell, exact at any range.

    True is any value but 0, or one of `classes`. A missing cell stays missing. With no true cell,
    all are missing.
    """
    layer = one_plane(mask, "The mask")
    make = partial(Distance, layer, [None if classes is None else as_list(classes)])
    return deferred(make, layer.grid, Band("distance", "m"), lazy=layer.is_lazy)


def distance_to(
    shapes: Any, like: Like, *, layer: str | None = None, crs: object = None
) -> xr.DataArray:
    """Metres to the nearest point, line or polygon of a file or a GeoDataFrame; 0 inside one."""
    if hasattr(shapes, "geometry"):
        if (own := shapes.crs or crs) is None:
            raise UhiscaleError("The shapes have no CRS. State it with `crs`, as EPSG:32614.")
        found = np.asarray(shapes.geometry), parse_crs(own), grid_like(like), "The frame"
    else:
        file = VectorFile(one_path(shapes), layer, crs)
        found = file.read().geometries, file.crs, grid_like(like, crs), str(file.path)
    return to_xarray(ShapeDistance(*found))


def terrain(
    elevation: xr.DataArray,
    measures: str | Sequence[str] = ("slope", "aspect"),
    *,
    feet: bool = False,
) -> xr.Dataset:
    """Horn's `slope` and `aspect` in degrees, and the aspect's `northness` and `eastness`."""
    layer = one_plane(elevation, "The elevation")
    return to_dataset(Terrain(layer, as_list(measures), FOOT if feet else 1), lazy=layer.is_lazy)
