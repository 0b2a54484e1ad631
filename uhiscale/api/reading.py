"""Files to xarray, and back."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from odc.geo.geobox import GeoBox

from uhiscale.api.arguments import Like, as_list, grid_like, warn
from uhiscale.raster.align import align
from uhiscale.raster.arrays import (
    ArrayLayer,
    attributes_of,
    coordinates_of,
    to_dask,
    to_dataset,
    to_xarray,
)
from uhiscale.raster.cellwise import Constant
from uhiscale.raster.classes import with_legend
from uhiscale.raster.geotiff import write_geotiff
from uhiscale.raster.grid import grid_for, in_true_cells, metres
from uhiscale.raster.layer import Layer
from uhiscale.raster.origins import origin_encoding
from uhiscale.sources.buildings import STOREY_M, Beyond, Buildings
from uhiscale.sources.calendar import parse_day, parse_month
from uhiscale.sources.landsat.scene import open_scenes
from uhiscale.sources.landsat.stack import DEFAULT_MASK, landsat_layer, select_scenes
from uhiscale.sources.lines import LineLengths, lengths_by_zone
from uhiscale.sources.paths import PathLike, expand, one_path
from uhiscale.sources.polygons import PolygonValues
from uhiscale.sources.rasters import Kind, open_source
from uhiscale.sources.vectors import VectorFile


def metric_grid(like: Like, resolution: float | str | None = None, *, crs: object = None) -> GeoBox:
    """A grid over a raster on which lengths and areas are true: its own if that is one.

    With no `resolution`, its cells are as wide and as tall as the raster's are on the ground.
    """
    grid = grid_like(like, crs)
    return grid_for([grid], resolution=metres(resolution)) if resolution else in_true_cells(grid)


def open_raster(
    path: PathLike,
    like: Like | None = None,
    *,
    kind: Kind | None = None,
    resampling: str | None = None,
    classes: Sequence[int] | None = None,
    product: str | None = None,
    band: int | str | None = None,
    variable: str | None = None,
    nodata: float | None = None,
    crs: object = None,
) -> xr.DataArray:
    """A raster as lazy float32 (y, x), or (band, y, x), with NaN where it is missing.

    With `like` it is aligned to that grid. The settings are those of the `raster` step.
    """
    source = open_source(
        one_path(path), product=product, band=band, variable=variable, nodata=nodata, crs=crs
    )
    grid = source.file.grid if like is None else grid_like(like, crs)
    layer = source.layer(grid, kind, resampling)
    if classes is not None or resampling == "fractions":
        layer = with_legend(layer, grid, as_list(classes))
    return to_xarray(align(layer, grid, resampling))


def open_landsat(
    paths: PathLike | Iterable[PathLike],
    like: Like | None = None,
    *,
    bands: Sequence[str] | None = None,
    indices: Sequence[str] = (),
    mask: Sequence[str] = DEFAULT_MASK,
    months: Sequence[int] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    composite: str | None = None,
    statistic: str = "median",
    skip_unusable: bool = False,
    crs: object = None,
) -> xr.Dataset:
    """Scenes as a lazy Dataset of bands by role, (time, y, x): reflectance, and thermal in °C.

    Fill, cloud and shadow are NaN, as is a role that a date's sensor lacks. The coordinate
    `processing` tells surface values from top-of-atmosphere and uncalibrated ones, and
    `thermal_level` surface temperature (2) from brightness temperature (1).
    `time` is the day in UTC, and `acquired` also has the hour.
    The settings are those of the `landsat` step.
    """
    first, last = (parse_day(day) if day else None for day in (start, end))
    skipped: list[str] = []
    scenes = open_scenes(expand(paths), crs, skipped if skip_unusable else None)
    warn(f"Skipped: {reason}" for reason in skipped)
    scenes = select_scenes(scenes, list(map(parse_month, as_list(months))), first, last)
    grid = grid_for([scene.grid for scene in scenes]) if like is None else grid_like(like, crs)
    layer = landsat_layer(
        scenes,
        grid,
        None if bands is None else as_list(bands),
        as_list(indices),
        as_list(mask),
        composite,
        statistic,
    )
    periods = list(dict.fromkeys(band.period for band in layer.bands))
    places = {(band.series, band.period): index for index, band in enumerate(layer.bands)}
    variables, nothing = {}, Constant(grid, np.nan)
    for series in dict.fromkeys(band.series for band in layer.bands):
        own = {p: layer.select([places[series, p]]) for p in periods if (series, p) in places}
        planes = {period: to_dask(single) for period, single in own.items()}
        blank = da.full_like(next(iter(planes.values())), np.nan)
        data = da.concatenate([planes.get(period, blank) for period in periods])
        origin = [(layer, places[series, p]) if p in own else (nothing, 0) for p in periods]
        attributes = _shared_attributes(own.values())
        variables[series] = (("time", "y", "x"), data, attributes, origin_encoding(data, origin))
    coordinates: dict[Any, Any] = {**coordinates_of(grid), "time": periods}
    by_day = {scene.day: scene for scene in scenes}
    is_surface = [by_day.get(period, scenes[0]).has_surface_temperature for period in periods]
    coordinates["thermal_level"] = "time", [2 if own else 1 for own in is_surface]
    coordinates["processing"] = "time", [by_day.get(own, scenes[0]).processing for own in periods]
    if not composite:
        coordinates["sensor"] = "time", [by_day[day].sensor for day in periods]
        if all(by_day[day].acquired for day in periods):
            coordinates["time"] = pd.to_datetime(periods)
            coordinates["acquired"] = "time", pd.to_datetime([by_day[d].acquired for d in periods])
    absent = [f"{role} {p}" for role in variables for p in periods if (role, p) not in places]
    return xr.Dataset(variables, coordinates, {"absent": absent} if absent else {})


def building_layers(
    path: PathLike,
    like: Like,
    *,
    height: str | None = None,
    storeys: str | None = None,
    storey_m: float = STOREY_M,
    feet: bool = False,
    beyond: Beyond = "missing",
    layer: str | None = None,
    crs: object = None,
) -> xr.Dataset:
    """Mean `height` in metres, `cover` from 0 to 1 and `count` of the footprints in each cell."""
    file, grid = VectorFile(one_path(path), layer, crs), grid_like(like)
    burned = Buildings(
        file, grid, height=height, storeys=storeys, storey_m=storey_m, feet=feet, beyond=beyond
    ).layer()
    return to_dataset(burned)


def polygon_layer(
    path: PathLike,
    like: Like,
    field: str,
    *,
    kind: Kind | None = None,
    layer: str | None = None,
    crs: object = None,
) -> xr.DataArray:
    """An attribute of polygons: a quantity's mean by area, or the class at each cell's centre."""
    file = VectorFile(one_path(path), layer, crs)
    return to_xarray(PolygonValues(file, grid_like(like), field, kind).layer())


def line_lengths(
    path: PathLike, like: Like, *, layer: str | None = None, crs: object = None
) -> xr.DataArray:
    """Metres of line in each cell."""
    return to_xarray(LineLengths(VectorFile(one_path(path), layer, crs), grid_like(like)).layer())


def zone_line_lengths(
    path: PathLike,
    zones: PathLike,
    like: Like,
    *,
    layer: str | None = None,
    zone_field: str | None = None,
    zone_layer: str | None = None,
    crs: object = None,
) -> pd.DataFrame:
    """Metres of line in each polygon of `zones`, measured in the CRS of `like`."""
    lines = VectorFile(one_path(path), layer, crs)
    areas = VectorFile(one_path(zones), zone_layer, crs, "`zone_layer`")
    return pd.DataFrame(lengths_by_zone(lines, areas, grid_like(like), zone_field))


def write_raster(data: xr.DataArray | xr.Dataset, path: PathLike) -> None:
    """Write a Cloud Optimized GeoTIFF, a tile at a time."""
    write_geotiff(ArrayLayer(data), Path(path))


def _shared_attributes(layers: Iterable[Layer]) -> dict[str, Any]:
    first, *others = (attributes_of(layer.bands[0]) for layer in layers)
    return {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}
