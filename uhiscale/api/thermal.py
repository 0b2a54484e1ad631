"""Files of scenes or of temperature as xarray surface temperature in °C."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import dask.array as da
import pandas as pd
import xarray as xr

from uhiscale.api.arguments import Like, as_list, grid_like, warn
from uhiscale.api.composites import ATTRIBUTES, ORIGIN, side_for
from uhiscale.api.retrieval import options_of
from uhiscale.errors import UhiscaleError
from uhiscale.raster.arrays import (
    coordinates_of,
    to_dask,
)
from uhiscale.raster.grid import grid_for
from uhiscale.raster.layer import Layer
from uhiscale.sources.calendar import parse_day, parse_month
from uhiscale.sources.inputs import scenes_and_rasters
from uhiscale.sources.landsat.scene import open_scenes
from uhiscale.sources.landsat.stack import DEFAULT_MASK, select_scenes
from uhiscale.sources.paths import PathLike, expand
from uhiscale.sources.rasters import open_source
from uhiscale.thermal import views as viewing
from uhiscale.thermal.retrieval import Record

_MOST_CHUNKS = 20_000


def open_temperature(
    paths: PathLike | Iterable[PathLike],
    like: Like | None = None,
    *,
    method: str = "auto",
    months: Sequence[int | str] | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    mask: Sequence[str] = DEFAULT_MASK,
    units: str | None = None,
    skip_unusable: bool = False,
    crs: object = None,
    **settings: Any,
) -> xr.DataArray:
    """Scenes or ready rasters as lazy surface temperature in °C, (time, y, x), a step for each day.

    `settings` are those of `surface_temperature`. Coordinates along `time` record each day's
    method and atmosphere.
    """
    skipped: list[str] = []
    products, rasters = scenes_and_rasters(expand(paths))
    scenes = open_scenes(products, crs, skipped if skip_unusable else None) if products else []
    first, last = (parse_day(day) if day else None for day in (start, end))
    chosen = list(map(parse_month, as_list(months)))
    if rasters and (chosen or first or last):
        raise UhiscaleError(
            f"`months`, `start` and `end` choose Landsat scenes, and {rasters[0]} is none. "
            "Give `months` or `periods` to composite_temperature."
        )
    if scenes:
        scenes = select_scenes(scenes, chosen, first, last, every_level=True)
    files = [open_source(path, crs=crs).file for path in rasters]
    grid = (
        grid_for([own.grid for own in scenes] + [own.grid for own in files])
        if like is None
        else grid_like(like, crs)
    )
    options, emissivity = options_of(method, **settings)
    views, left_out = viewing.scene_views(
        scenes, grid, options, as_list(mask), emissivity, units, skip_unusable=skip_unusable
    )
    for path, file in zip(rasters, files, strict=True):
        views += viewing.raster_views(file, str(path), grid, options, units, readable=True)
    viewing.require_views(views, left_out, options)
    warn([f"Left out: {reason}" for reason in skipped + left_out] + viewing.cautions(views))
    used = {view.name for view in views}
    if mask and (unmasked := [own.day for own in scenes if own.name in used and not own.quality]):
        warn([f"For {viewing.listed_days(unmasked)}, no quality band masks the clouds."])
    layer, days = viewing.daily(views)
    labels = [band.period for band in layer.bands]
    by_day = {view.label: view.record for view in views}
    coordinates = {
        **coordinates_of(grid),
        "time": pd.to_datetime(labels) if all(days) else labels,
        **{
            name: ("time", [getattr(by_day[own], name) for own in labels])
            for name in Record._fields
        },
    }
    data = _by_day(layer)
    result = xr.DataArray(data, coordinates, ("time", "y", "x"), "temperature", ATTRIBUTES)
    result.encoding[ORIGIN] = data.name, layer
    return result.assign_attrs(months=chosen) if chosen else result


def _by_day(layer: Layer) -> da.Array:
    """A chunk for each day, so that one can be read alone, unless that makes too large a graph."""
    side, days = side_for(len(layer.bands)), range(len(layer.bands))
    is_small = len(days) * layer.extent.cells / side**2 <= _MOST_CHUNKS
    parts = [layer.select([day]) for day in days] if is_small else [layer]
    for part in parts:
        part.task_side = side
    return da.concatenate(list(map(to_dask, parts)))
