"""Landscape metrics of xarray land cover."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from uhiscale.api.arguments import as_list, zones_on
from uhiscale.errors import choose
from uhiscale.landscape.cover import joins_corners
from uhiscale.landscape.formulas import BOTH, METRICS, Level, metric_names
from uhiscale.landscape.grid import GridMetrics
from uhiscale.landscape.maps import Outputs
from uhiscale.landscape.reach import Columns
from uhiscale.landscape.windows import WindowMetrics
from uhiscale.landscape.zones import measure_zones
from uhiscale.raster.arrays import ArrayLayer, coordinates_of, data_of
from uhiscale.raster.classes import count_classes
from uhiscale.raster.cover import as_cover
from uhiscale.raster.grid import cell_size, metres
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import on_threads

Names = str | Sequence[str]


def landscape_metrics(
    cover: xr.DataArray,
    metrics: Names | None = None,
    level: str = "landscape",
    *,
    neighbours: int = 8,
) -> pd.DataFrame:
    """FRAGSTATS' metrics of the whole, all by default: one row, or one for each class."""
    return zone_metrics(cover, None, metrics, level, neighbours=neighbours)


def zone_metrics(
    cover: xr.DataArray,
    zones: Any,
    metrics: Names | None = None,
    level: str = "landscape",
    *,
    neighbours: int = 8,
    zone_field: str | None = None,
) -> pd.DataFrame:
    """The same for each zone of a file, a GeoDataFrame or a DataArray of codes."""
    layer, own = _cover(cover), _level(level)
    names = metric_names(None if metrics is None else as_list(metrics), [own])
    measured = measure_zones(
        layer, names, joins_corners(neighbours), zones_on(zones, layer, zone_field)
    )
    return pd.DataFrame(measured.table(names, own))


def patch_metrics(
    cover: xr.DataArray, zones: Any = None, *, neighbours: int = 8, zone_field: str | None = None
) -> pd.DataFrame:
    """A row for each patch, with its centroid. The table is gathered on this machine's threads."""
    layer, parts = _cover(cover), list[Columns]()
    with on_threads():
        own = zones_on(zones, layer, zone_field)
        measure_zones(layer, [], joins_corners(neighbours), own, lambda part, _: parts.append(part))
    table = pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    return table.sort_values(["zone", "patch"] if own else "patch", ignore_index=True)


def grid_metrics(
    cover: xr.DataArray,
    metrics: Names,
    size_m: float | str,
    level: str = "landscape",
    *,
    neighbours: int = 8,
    classes: Sequence[int] | None = None,
) -> xr.Dataset:
    """A variable for each metric, on a grid of `size_m` whose cells are each a landscape.

    `level="class"` adds a `class` dimension: `classes`, or else all that occur. A metric that
    has only one level comes at that level.
    """
    layer = _cover(cover)
    outputs = _outputs(layer, metrics, level, classes)
    return _dataset(
        GridMetrics(layer, metres(size_m), outputs, joins_corners(neighbours)), outputs, cover
    )


def window_metrics(
    cover: xr.DataArray,
    metrics: Names,
    size_m: float | str,
    level: str = "landscape",
    *,
    shape: str = "square",
    stride_m: float | str | None = None,
    neighbours: int = 8,
    classes: Sequence[int] | None = None,
) -> xr.Dataset:
    """The same for a window `size_m` across around each cell, or around one every `stride_m`."""
    layer, stride = _cover(cover), metres(stride_m) if stride_m else None
    outputs = _outputs(layer, metrics, level, classes)
    windows = WindowMetrics(
        layer, metres(size_m), outputs, joins_corners(neighbours), shape, stride
    )
    return _dataset(windows, outputs, cover)


def _cover(cover: xr.DataArray) -> Layer:
    layer = ArrayLayer(
        cover, True if getattr(cover, "attrs", {}).get("kind") == "classes" else None
    )
    cell_size(layer.grid)
    return as_cover(layer, str(cover.name or "The array"), layer.extent)


def _level(level: str) -> Level:
    return "class" if choose(level, BOTH, "level") == "class" else "landscape"


def _outputs(cover: Layer, metrics: Names, level: str, classes: Sequence[int] | None) -> Outputs:
    names = metric_names(as_list(metrics), BOTH)
    return Outputs.of(
        names, [_level(level)], lambda: as_list(classes) or list(count_classes(cover))
    )


def _dataset(layer: Layer, outputs: Outputs, cover: xr.DataArray) -> xr.Dataset:
    data = data_of(layer, lazy=bool(cover.chunks))
    result = xr.Dataset(coords=coordinates_of(layer.grid))
    for name in outputs.metrics:
        own = [index for index, item in enumerate(outputs.items) if item.metric == name]
        attributes = {
            "long_name": METRICS[name].title,
            "units": METRICS[name].units,
            "kind": "quantity",
        }
        if outputs.items[own[0]].code is None:
            result[name] = ("y", "x"), data[own[0]], attributes
        else:
            result["class"] = [outputs.items[index].code for index in own]
            result[name] = ("class", "y", "x"), data[own[0] : own[-1] + 1], attributes
    return result
