"""Surface temperature and its composites, as xarray objects in °C."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from uhiscale.api.reading import Like, grid_like, listed, open_raster
from uhiscale.errors import UhiscaleError
from uhiscale.kernels.series import summarise
from uhiscale.raster.align import align
from uhiscale.raster.arrays import (
    ArrayLayer,
    coordinates_of,
    data_of,
    decoded,
    grid_of,
    map_with_halo,
    spatial_last,
    to_dask,
)
from uhiscale.raster.classes import with_legend
from uhiscale.raster.grid import grid_for
from uhiscale.raster.layer import VALUE_BUDGET, Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.calendar import day_in_name, parse_day, parse_month
from uhiscale.sources.inputs import scenes_and_rasters
from uhiscale.sources.landsat.calibration import Calibration
from uhiscale.sources.landsat.metadata import LARGEST_MTL, parse_metadata
from uhiscale.sources.landsat.scene import UNCALIBRATED, calibrations, open_scenes
from uhiscale.sources.landsat.sensors import SENSORS
from uhiscale.sources.landsat.stack import DEFAULT_MASK, select_scenes
from uhiscale.sources.paths import PathLike, expand, one_path
from uhiscale.sources.rasters import open_source
from uhiscale.sources.tables import parse_table, read_table
from uhiscale.sources.temperature import CELSIUS
from uhiscale.thermal import composites, vapour
from uhiscale.thermal import views as viewing
from uhiscale.thermal.choice import Options, Overpass, choose_retrieval, is_emissivity_setting
from uhiscale.thermal.emissivity import CHANNELS, ByClass, emissivity_map
from uhiscale.thermal.periods import ALL, decimal_year, group_days
from uhiscale.thermal.retrieval import Record, Retrieval
from uhiscale.thermal.weather import DATE_COLUMNS

Emissivity = float | PathLike | xr.DataArray | None
_MOST_CHUNKS = 20_000
# A key of an array's encoding: the name of its Dask array, and the layer behind that.
_ORIGIN = "uhiscale_origin"
_ATTRIBUTES = {"units": CELSIUS, "kind": "quantity"}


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
    chosen = list(map(parse_month, listed(months)))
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
    options, emissivity = _options(method, **settings)
    views, left_out = viewing.scene_views(
        scenes, grid, options, listed(mask), emissivity, units, skip_unusable=skip_unusable
    )
    for path, file in zip(rasters, files, strict=True):
        views += viewing.raster_views(file, str(path), grid, options, units, readable=True)
    viewing.require_views(views, left_out, options)
    _warn([f"Left out: {reason}" for reason in skipped + left_out] + viewing.cautions(views))
    used = {view.name for view in views}
    if mask and (unmasked := [own.day for own in scenes if own.name in used and not own.quality]):
        _warn([f"For {viewing.listed_days(unmasked)}, no quality band masks the clouds."])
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
    result = xr.DataArray(data, coordinates, ("time", "y", "x"), "temperature", _ATTRIBUTES)
    result.encoding[_ORIGIN] = data.name, layer
    return result.assign_attrs(months=chosen) if chosen else result


def surface_temperature(
    bands: xr.Dataset,
    method: str = "auto",
    *,
    mtl: PathLike | None = None,
    sensor: str | int | None = None,
    **settings: Any,
) -> xr.DataArray:
    """Surface temperature in °C from bands by role, as `open_landsat` gives them.

    With `mtl`, they are that scene's counts. Otherwise they are reflectance and °C, and bands from
    elsewhere need their `sensor`, as "Landsat 8". The `settings` are the `lst` step's:
    `emissivity` (also a file or a DataArray), `class_emissivity`, `weather` (also a DataFrame),
    `air_temperature`, `humidity`, `water_vapour`, `transmittance`, `upwelling`, `downwelling`,
    `atmosphere` and `max_uncertainty`.
    """
    if not isinstance(bands, xr.Dataset):
        raise UhiscaleError("Expected a Dataset of bands by role. For files, use open_temperature.")
    options, emissivity = _options(method, **settings)
    if emissivity:
        like = spatial_last(next(iter(bands.values())))
        planes = data_of(align(emissivity, grid_of(bands)), lazy=bool(like.chunks))
        bands = bands.assign({c: (like.dims[-2:], planes[n]) for n, c in enumerate(CHANNELS)})
    if "time" not in bands.dims:
        return _retrieved(bands, options, mtl, sensor)
    days = [
        _retrieved(bands.isel(time=n), options, mtl, sensor) for n in range(bands.sizes["time"])
    ]
    # A record that waits for the bands' vapour is lazy, and xarray cannot join such text to other.
    records = {name: ("time", _joined([day[name].data for day in days])) for name in Record._fields}
    bare = [day.drop_vars(Record._fields) for day in days]
    joined = xr.concat(bare, "time", coords="minimal", compat="override", join="exact")
    return joined.assign_coords({**bands["time"].coords, **records})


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
    names = [*composites.statistic_names(listed(statistic)), composites.COUNT]
    days, labels = _days(array)
    # The months that it was opened with tell to which winter a December belongs.
    chosen = listed(months) or temperature.attrs.get("months", ())
    groups = group_days(days, labels, by, list(map(parse_month, chosen)), periods)
    origin, layer = temperature.encoding.get(_ORIGIN, ("", None))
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
            n: (dims, own, {**_ATTRIBUTES, "units": units[n]})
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
        years = [decimal_year(day) if day else np.nan for day in _days(array)[0]]
    fit = partial(composites.fit_trend, composites.checked_years(years))
    planes = _over_time(fit, array.data, list(range(len(years))), 2)
    variables = {
        band.name.replace(" ", "_"): (array.dims[1:], plane, {**_ATTRIBUTES, "units": band.units})
        for band, plane in zip(composites.TREND_BANDS, planes, strict=True)
    }
    return xr.Dataset(variables, _across(array))


def _options(
    method: str,
    emissivity: Emissivity = None,
    class_emissivity: ByClass | None = None,
    weather: PathLike | pd.DataFrame | None = None,
    **settings: Any,
) -> tuple[Options, Layer | None]:
    table = None
    if isinstance(weather, pd.DataFrame):
        text = weather.to_csv(
            index=not isinstance(weather.index, pd.RangeIndex), index_label="date"
        )
        table = parse_table(text, "The weather", DATE_COLUMNS)
    elif weather:
        table = read_table(one_path(weather), DATE_COLUMNS)
    if not isinstance(emissivity, xr.DataArray):
        if is_emissivity_setting(emissivity):
            if class_emissivity:
                raise UhiscaleError("`class_emissivity` needs land cover as `emissivity`.")
            return Options.of(method, emissivity, table, **settings), None  # type: ignore[arg-type]
        emissivity = open_raster(str(emissivity))
    layer: Layer = ArrayLayer(emissivity, True if class_emissivity else None)
    if layer.bands[0].holds_classes:
        layer = with_legend(layer, layer.grid)
    return Options.of(method, "map", table, **settings), emissivity_map(layer, class_emissivity)


def _retrieved(
    bands: xr.Dataset, options: Options, mtl: PathLike | None, sensor: str | int | None
) -> xr.DataArray:
    overpass, scalings = _overpass(bands, mtl, sensor)
    asked: list[None] = []
    # A list's `append` gives None: no estimate yet, and a note that one is wanted.
    chosen = partial(_chosen, overpass, options, scalings)
    retrieval: Any = chosen(lambda: asked.append(None))
    arrays = [bands[role] if mtl else decoded(bands[role]) for role in retrieval.roles]
    if len({array.dims for array in arrays}) > 1:
        arrays = list(xr.broadcast(*arrays))
    is_lazy = any(array.chunks for array in arrays)
    record: dict[str, Any] = retrieval.record._asdict()
    if asked:
        layer = ArrayLayer(bands[list(vapour.ROLES)], classes=False)
        estimate = partial(chosen, partial(_vapour, layer, scalings))
        if is_lazy:
            retrieval = dask.delayed(estimate)()
            for place, (name, value) in enumerate(record.items()):
                kind = object if isinstance(value, str) else float
                own = dask.delayed(np.array)(retrieval.record[place], kind)
                record[name] = (), da.from_delayed(own, (), kind)
            record["method"] = chosen(lambda: None).record.method
        else:
            retrieval = estimate()
            record = retrieval.record._asdict()
    if not (asked and is_lazy):
        _warn([f"For {overpass.name}, {own}." for own in dict.fromkeys(retrieval.cautions)])
    if is_lazy:
        axes = tuple(range(arrays[0].ndim))
        blocks = [part for array in arrays for part in (da.asarray(array.data), axes)]
        meta = np.empty((0,) * len(axes), np.float32)
        data = da.blockwise(Retrieval.__call__, axes, retrieval, None, *blocks, meta=meta)
    else:
        data = retrieval(*(array.data for array in arrays))
    coordinates = {**arrays[0].coords, **record}
    return xr.DataArray(data, coordinates, arrays[0].dims, "temperature", _ATTRIBUTES)


def _joined(values: Sequence[Any]) -> Any:
    if not any(isinstance(own, da.Array) for own in values):
        return np.stack(values)
    return da.stack([da.asarray(own, chunks=-1) for own in values])


def _chosen(
    overpass: Overpass, options: Options, scalings: Mapping[str, Calibration], estimate: Any
) -> Retrieval:
    return replace(choose_retrieval(overpass, options, estimate), calibrations=scalings)


def _vapour(layer: Layer, scalings: Mapping[str, Calibration]) -> float | None:
    def read(window: Window) -> np.ndarray:
        values = layer.read(window)
        for role, plane in zip(vapour.ROLES, values, strict=True):
            if role in scalings:
                scalings[role].apply(plane, plane <= 0, plane)
        return values

    return vapour.vapour_from_bands(read, layer.extent)


def _overpass(
    bands: xr.Dataset, mtl: PathLike | None, sensor: str | int | None
) -> tuple[Overpass, dict[str, Calibration]]:
    grid, absent = bands.odc.geobox, bands.attrs.get("absent", ())
    latitude = viewing.latitude_of(grid) if grid is not None and grid.crs else None
    if mtl:
        with (path := one_path(mtl)).open("rb") as file:
            metadata = parse_metadata(file.read(LARGEST_MTL + 1), str(path))
        satellite, scalings = calibrations(metadata)
        if any(band.attrs.get("units") in (CELSIUS, "reflectance") for band in bands.values()):
            raise UhiscaleError("The bands are calibrated already. Leave out `mtl`.")
        roles, day = [role for role in scalings if role in bands], metadata.acquired.date()
        planck = scalings["thermal"].planck if "thermal" in scalings else None
        holds: Any = "level 2" if metadata.level == 2 else "brightness"
        return Overpass(path.name, satellite, day, latitude, roles, holds, planck), scalings
    [when], [label] = _days(bands.expand_dims("time")) if "time" in bands.coords else ([None], [""])
    processing = bands["processing"].item() if "processing" in bands.coords else ""
    if processing == UNCALIBRATED or any(own.dtype.kind in "iu" for own in bands.values()):
        raise UhiscaleError(
            "The bands hold counts with no calibration. Give their `mtl`, or open ready "
            "temperature with open_temperature."
        )
    named = str(sensor or (bands["sensor"].item() if "sensor" in bands.coords else ""))
    if (satellite := int("".join(re.findall(r"\d+", named)[:1]) or 0)) not in SENSORS:
        raise UhiscaleError('Say which `sensor` the bands are from, as "Landsat 8".')
    roles = [str(role) for role in bands if f"{role} {label}" not in absent]
    holds = "level 2" if bands.coords.get("thermal_level", 1) == 2 else "brightness"
    return Overpass(label or "the scene", satellite, when, latitude, roles, holds), {}


def _series(temperature: xr.DataArray) -> xr.DataArray:
    array = spatial_last(decoded(temperature))
    if array.ndim != 3:
        raise UhiscaleError(f"Expected the dimensions (time, y, x), found {array.dims}.")
    return array


def _days(data: xr.DataArray | xr.Dataset) -> tuple[list[date | None], list[str]]:
    labels = data["time" if isinstance(data, xr.Dataset) else data.dims[0]].values
    days = [day_in_name(str(label)) for label in labels]
    return days, [str(day or label) for day, label in zip(days, labels, strict=True)]


def _across(array: xr.DataArray) -> dict[Any, Any]:
    return {name: own for name, own in array.coords.items() if array.dims[0] not in own.dims}


def _side_for(days: int) -> int:
    """The side of a tile whose every day fits in memory."""
    return min(1024, 1 << (max(VALUE_BUDGET // days, 1).bit_length() - 1) // 2)


def _by_day(layer: Layer) -> da.Array:
    """A chunk for each day, so that one can be read alone, unless that makes too large a graph."""
    side, days = _side_for(len(layer.bands)), range(len(layer.bands))
    is_small = len(days) * layer.extent.cells / side**2 <= _MOST_CHUNKS
    parts = [layer.select([day]) for day in days] if is_small else [layer]
    for part in parts:
        part.task_side = side
    return da.concatenate(list(map(to_dask, parts)))


def _over_time(derive: Any, data: Any, members: list[int], outputs: int) -> Any:
    data = data if len(members) == len(data) else data[members]
    if isinstance(data, da.Array) and len(data) * np.prod(data.chunksize[1:]) > VALUE_BUDGET:
        data = data.rechunk((-1, *[_side_for(len(data))] * 2))
    return map_with_halo(derive, data, (0, 0), outputs)


def _summary(
    names: list[str], values: np.ndarray, _read: Window, _: Window, out: np.ndarray
) -> None:
    np.stack(summarise(values, names), out=out)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
