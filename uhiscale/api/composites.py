"""Composites and trends of xarray temperature."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from uhiscale.api.arguments import as_list
from uhiscale.errors import UhiscaleError
from uhiscale.kernels.series import summarise
from uhiscale.raster.arrays import decoded, map_with_halo, spatial_last, to_dask
from uhiscale.raster.layer import VALUE_BUDGET
from uhiscale.raster.windows import Window
from uhiscale.sources.calendar import day_in_name, parse_month
from uhiscale.sources.temperature import CELSIUS
from uhiscale.thermal import composites
from uhiscale.thermal.periods import ALL, decimal_year, group_days

# A key of an array's encoding: the name of its Dask array, and the layer behind that.
ORIGIN = "uhiscale_origin"
ATTRIBUTES = {"units": CELSIUS, "kind": "quantity"}


def composite_temperature(
    temperature: xr.DataArray,
    statistic: str | Sequence[str] = "mean",
    *,
    by: str = ALL,
    months: Sequence[int | str] | None = None,
    periods: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """A variable for each statistic of the valid days, and their `count`.

    `by` or `periods` adds a `period` dimension, with the mean date of each as `year`.
    """
    array = _series(temperature)
    names = [*composites.statistic_names(as_list(statistic)), composites.COUNT]
    days, labels = days_of(array)
    # The months that it was opened with tell to which winter a December belongs.
    chosen = as_list(months) or temperature.attrs.get("months", ())
    groups = group_days(days, labels, by, list(map(parse_month, chosen)), periods)
    origin, layer = temperature.encoding.get(ORIGIN, ("", None))
    if origin == getattr(array.data, "name", None):
        # Straight from the files, one task reads a tile of every day and keeps none of them.
        parts = [to_dask(composites.composites(layer, [own], names[:-1])) for own in groups]
    else:
        summary = partial(_summary, names)
        parts = [_over_time(summary, array.data, own.members, len(names)) for own in groups]
    data, dims = np.stack(parts, axis=1), ("period", *array.dims[1:])
    units = {**dict.fromkeys(names, array.attrs.get("units", CELSIUS)), composites.COUNT: "1"}
    result = xr.Dataset(
        {
            n: (dims, own, {**ATTRIBUTES, "units": units[n]})
            for n, own in zip(names, data, strict=True)
        },
        {
            **_across(array),
            "period": [group.name for group in groups],
            "year": ("period", [group.year for group in groups]),
        },
    )
    return result if periods or by.lower() != ALL else result.squeeze("period", drop=True)


def temperature_trend(temperature: xr.DataArray) -> xr.Dataset:
    """Each cell's least-squares `trend` in K a decade, and its `standard_error`.

    Takes composites by year or period, or any dated series. A cell needs three values.
    """
    array = _series(temperature)
    if "year" in array.coords:
        years = array["year"].values.tolist()
    else:
        years = [decimal_year(day) if day else np.nan for day in days_of(array)[0]]
    fit = partial(composites.fit_trend, composites.checked_years(years))
    planes = _over_time(fit, array.data, list(range(len(years))), 2)
    variables = {
        band.name.replace(" ", "_"): (array.dims[1:], plane, {**ATTRIBUTES, "units": band.units})
        for band, plane in zip(composites.TREND_BANDS, planes, strict=True)
    }
    return xr.Dataset(variables, _across(array))


def _series(temperature: xr.DataArray) -> xr.DataArray:
    array = spatial_last(decoded(temperature))
    if array.ndim != 3:
        raise UhiscaleError(f"Expected the dimensions (time, y, x), found {array.dims}.")
    return array


def days_of(data: xr.DataArray | xr.Dataset) -> tuple[list[date | None], list[str]]:
    labels = data["time" if isinstance(data, xr.Dataset) else data.dims[0]].values
    days = [day_in_name(str(label)) for label in labels]
    return days, [str(day or label) for day, label in zip(days, labels, strict=True)]


def _across(array: xr.DataArray) -> dict[Any, Any]:
    return {name: own for name, own in array.coords.items() if array.dims[0] not in own.dims}


def side_for(days: int) -> int:
    """The side of a tile whose every day fits in memory."""
    return min(1024, 1 << (max(VALUE_BUDGET // days, 1).bit_length() - 1) // 2)


def _over_time(derive: Any, data: Any, members: list[int], outputs: int) -> Any:
    data = data if len(members) == len(data) else data[members]
    if isinstance(data, da.Array) and len(data) * np.prod(data.chunksize[1:]) > VALUE_BUDGET:
        data = data.rechunk((-1, *[side_for(len(data))] * 2))
    return map_with_halo(derive, data, (0, 0), outputs)


def _summary(
    names: list[str], values: np.ndarray, _read: Window, _: Window, out: np.ndarray
) -> None:
    np.stack(summarise(values, names), out=out)
