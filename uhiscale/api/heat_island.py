"""Heat islands of xarray temperature, which is (y, x) or has a first dimension of dates."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from uhiscale.api.arguments import as_list, zones_on
from uhiscale.errors import UhiscaleError
from uhiscale.lcz.legend import class_code
from uhiscale.raster.arrays import ArrayLayer, attributes_of, data_of, spatial_last
from uhiscale.raster.grid import metres
from uhiscale.raster.layer import Layer
from uhiscale.raster.tasks import on_threads
from uhiscale.sources.temperature import CELSIUS, in_celsius
from uhiscale.thermal import levels as grading
from uhiscale.thermal import rural as countryside
from uhiscale.thermal.distribution import distributions
from uhiscale.thermal.districts import class_table, district_table, people_on
from uhiscale.thermal.levels import TRIM_PERCENT, Scale

Codes = int | str | Sequence[int | str] | None


def heat_levels(
    temperature: xr.DataArray,
    levels: str = "normalised",
    *,
    trim: float = TRIM_PERCENT,
    shared_scale: bool = False,
) -> xr.Dataset:
    """The `level` of each cell from 1 to 5, and its `normalised` temperature or its `deviation`.

    Normalised temperature runs from 0 to 1 over the map's range, less `trim` per cent of the cells
    at each end, and is cut at 0.2, 0.4, 0.6 and 0.8. Deviation is cut at -1, -0.5, 0.5 and 1.
    """
    layer, scheme = _celsius(temperature), grading.checked_scheme(levels, trim)
    scales = _later(temperature, partial(_scales, layer, scheme, trim, shared_scale))
    return xr.Dataset(
        {
            "level": _by_date(Scale.levels, temperature, layer, scales).assign_attrs(
                attributes_of(grading.level_bands(layer)[0])
            ),
            scheme: _by_date(Scale.places, temperature, layer, scales).assign_attrs(units="1"),
        }
    )


def level_areas(levels: xr.DataArray | xr.Dataset) -> pd.DataFrame:
    """The area in km² and the share of each level of `heat_levels`, by date."""
    level = levels["level"] if "level" in getattr(levels, "data_vars", ()) else levels
    return pd.DataFrame(grading.level_areas(ArrayLayer(level, classes=False)))


def heat_intensity(
    temperature: xr.DataArray,
    cover: xr.DataArray | None = None,
    *,
    rural: Codes = None,
    urban: Codes = None,
    water: Codes = None,
    ring: float | str | None = None,
    zones: Any = None,
    elevation: xr.DataArray | None = None,
    elevation_range: float | str = countryside.ELEVATION_RANGE_M,
) -> xr.Dataset:
    """By date, the `urban` and `rural` means and their difference, the `intensity`.

    `above_rural` maps each cell less the reference. The settings are the `heat-island` step's.
    """
    layer = _celsius(temperature)
    city = zones_on(zones, layer, None)
    reference = countryside.Reference.of(
        layer.grid,
        None if cover is None else ArrayLayer(cover, classes=True),
        city.layers if city else (),
        rural=_codes(rural),
        urban=_codes(urban),
        water=_codes(water),
        ring_m=metres(ring) if ring else None,
        elevation=None if elevation is None else ArrayLayer(elevation, classes=False),
        elevation_range_m=metres(elevation_range),
    )
    means = _later(temperature, partial(_means, layer, reference))
    above = _by_date(_less, temperature, layer, means[1]).assign_attrs(units="K")
    if temperature.chunks:
        means = da.from_delayed(means, (2, len(layer.bands)), float)
    city_mean, rural_mean = (own.reshape(above.shape[:-2]) for own in means)
    return xr.Dataset(
        {
            "intensity": (above.dims[:-2], city_mean - rural_mean, {"units": "K"}),
            "urban": (above.dims[:-2], city_mean, {"units": CELSIUS}),
            "rural": (above.dims[:-2], rural_mean, {"units": CELSIUS}),
            "above_rural": above,
        }
    )


def class_temperatures(temperature: xr.DataArray, cover: xr.DataArray) -> pd.DataFrame:
    """Area, valid share and statistics in °C of each class of LCZ or land cover, by date."""
    return pd.DataFrame(class_table(_celsius(temperature), ArrayLayer(cover, classes=True)))


def rank_districts(
    temperature: xr.DataArray,
    zones: Any,
    population: xr.DataArray | None = None,
    *,
    zone_field: str | None = None,
    population_per: str = "cell",
    hot: float | None = None,
) -> pd.DataFrame:
    """The zones of a file, a GeoDataFrame or a DataArray of codes, by date and warmest first.

    `hot_share` and `people_exposed` count the cells from `hot` °C up, or else from level 4 up.
    """
    layer, people = _celsius(temperature), None
    if not (districts := zones_on(zones, layer, zone_field)):
        raise UhiscaleError("There are no `zones` to rank.")
    if population is not None:
        people = people_on(ArrayLayer(population, classes=False), layer.grid, population_per)
    limits = grading.hot_limits(grading.level_scales(distributions(layer)), hot)
    return pd.DataFrame(district_table(layer, districts, limits, people)).astype({"rank": "Int64"})


def _codes(given: Codes) -> list[int] | None:
    if given is None:
        return None
    codes = list(map(class_code, as_list(given)))
    if any(isinstance(own, str) for own in codes):
        raise UhiscaleError(f"{given!r} should be numbers of classes, or letters of LCZs.")
    return codes


def _celsius(temperature: xr.DataArray) -> Layer:
    if isinstance(temperature, xr.Dataset):
        raise UhiscaleError(
            f"Expected a DataArray. Choose one of: {', '.join(map(str, temperature))}."
        )
    layer = ArrayLayer(temperature, classes=False)
    # A look at the values of a lazy array would compute it, so its own unit is believed.
    is_read = not (layer.is_lazy and layer.bands[0].units)
    return in_celsius(layer, str(temperature.name or "The array"), readable=is_read)


def _later(temperature: xr.DataArray, job: Callable[[], Any]) -> Any:
    """What needs the whole map: a task of the graph for a lazy one, and otherwise done now."""
    return dask.delayed(partial(_on_threads, job))() if temperature.chunks else _on_threads(job)


def _on_threads(job: Callable[[], Any]) -> Any:
    with on_threads():
        return job()


def _scales(layer: Layer, scheme: str, trim: float, shared: bool) -> list[Scale]:
    return grading.level_scales(distributions(layer), scheme, trim, shared=shared)


def _means(layer: Layer, reference: countryside.Reference) -> np.ndarray:
    found = countryside.measure_intensity(layer, reference.zones())
    if not found.known.any():
        raise UhiscaleError(countryside.why_unknown(found, reference))
    return np.array([found.urban, found.rural])


def _less(rural: float, celsius: np.ndarray) -> np.ndarray:
    return celsius - float(rural)


def _by_date(function: Any, temperature: xr.DataArray, layer: Layer, each: Any) -> xr.DataArray:
    """`function(each[date], celsius)`, in the shape of the temperature."""
    like, data = spatial_last(temperature), data_of(layer, lazy=bool(temperature.chunks))
    if temperature.chunks:
        meta = np.empty((0, 0, 0), np.float32)
        data = da.blockwise(partial(_zipped, function), "byx", each, None, data, "byx", meta=meta)
    else:
        data = _zipped(function, each, data)
    return xr.DataArray(
        data.reshape(like.shape), like.coords, like.dims, attrs={"kind": "quantity"}
    )


def _zipped(function: Any, each: Sequence[Any], planes: np.ndarray) -> np.ndarray:
    return np.stack([function(own, plane) for own, plane in zip(each, planes, strict=True)])
