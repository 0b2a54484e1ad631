"""What the functions take, as the grids, layers and zones that the subjects work on."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import dask
import numpy as np
import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.arrays import ArrayLayer, grid_of
from uhiscale.raster.grid import cell_size, parse_crs
from uhiscale.raster.layer import Layer
from uhiscale.sources.paths import PathLike, one_path
from uhiscale.sources.rasters import open_source
from uhiscale.sources.zones import (
    Zones,
    distinct_names,
    name_field,
    open_zones,
    polygon_zones,
    raster_zones,
)

Layers = Mapping[str, xr.DataArray | xr.Dataset]
Like: TypeAlias = xr.DataArray | xr.Dataset | GeoBox | PathLike


def as_a_step_gives_it(data: xr.DataArray | xr.Dataset) -> Layer:
    """Bands by date and then by role, without the roles that a date's sensor lacks."""
    layer = ArrayLayer(data)
    periods, absent = [band.period for band in layer.bands], data.attrs.get("absent", ())
    kept = [index for index, band in enumerate(layer.bands) if band.name not in absent]
    return layer.select(sorted(kept, key=lambda index: periods.index(periods[index])))


def by_name(layers: Layers | None, what: str = "layers") -> dict[str, xr.DataArray | xr.Dataset]:
    if not isinstance(layers, Mapping | None):
        raise UhiscaleError(f'Give the {what} by name, as in {{"trees": trees}}.')
    return {str(name): data for name, data in (layers or {}).items()}


def named_layers(layers: Layers | None, what: str = "layers") -> dict[str, Layer]:
    return {name: as_a_step_gives_it(data) for name, data in by_name(layers, what).items()}


def layers_and_grid(layers: Layers, like: Like | None) -> tuple[dict[str, Layer], GeoBox]:
    """The grid is by default the first layer's."""
    if isinstance(layers, xr.Dataset) or not (named := named_layers(layers)):
        raise UhiscaleError('Give the layers by name, as in {"scenes": scenes, "height": height}.')
    return named, next(iter(named.values())).grid if like is None else grid_like(like)


def is_lazy(*inputs: Any) -> bool:
    """Whether any array is, of those given alone or in mappings."""
    groups = (own.values() if isinstance(own, Mapping) else [own] for own in inputs)
    return any(dask.is_dask_collection(array) for own in groups for array in own)


def grid_like(like: Like, crs: object = None) -> GeoBox:
    if isinstance(like, GeoBox):
        return like
    if isinstance(like, xr.DataArray | xr.Dataset):
        return grid_of(like)
    return open_source(one_path(like), crs=crs).file.grid


def as_list(value: Any) -> list[Any]:
    """One value serves for a list of one, and None for an empty one."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def one_plane(array: xr.DataArray, what: str, classes: bool | None = False) -> ArrayLayer:
    """An array of one band on a grid in metres."""
    layer = ArrayLayer(array, classes)
    if len(layer.bands) > 1:
        raise UhiscaleError(f"{what} must be one (y, x) plane, but has {len(layer.bands)}.")
    cell_size(layer.grid)
    return layer


def zones_on(zones: Any, cover: Layer, field: str | None) -> Zones | None:
    if zones is None:
        return None
    if isinstance(zones, xr.DataArray):
        return raster_zones(ArrayLayer(zones, classes=False), cover.grid)
    if not isinstance(zones, pd.DataFrame | pd.Series):
        return open_zones(one_path(zones), cover.grid, field)
    if getattr(zones, "crs", None) is None:
        raise UhiscaleError("The zones must be a GeoDataFrame or GeoSeries with a CRS.")
    field = name_field(list(map(str, getattr(zones, "columns", ()))), field, "the zones")
    names = distinct_names((zones[field] if field else zones.index).to_numpy())
    shapes, crs = np.asarray(zones.geometry), parse_crs(zones.crs)
    return polygon_zones(shapes, crs, names, cover.grid, "The frame")


def warn(messages: Iterable[str]) -> None:
    """From a public function, to its caller."""
    for message in dict.fromkeys(messages):
        warnings.warn(message, stacklevel=3)
