"""Surface temperature in °C from bands that are already xarray objects."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from uhiscale.api.arguments import warn
from uhiscale.api.composites import ATTRIBUTES, days_of
from uhiscale.api.reading import open_raster
from uhiscale.errors import UhiscaleError
from uhiscale.raster.align import align
from uhiscale.raster.arrays import ArrayLayer, data_of, decoded, grid_of, spatial_last
from uhiscale.raster.classes import with_legend
from uhiscale.raster.layer import Layer
from uhiscale.raster.windows import Window
from uhiscale.sources.landsat.calibration import Calibration
from uhiscale.sources.landsat.metadata import LARGEST_MTL, parse_metadata
from uhiscale.sources.landsat.scene import UNCALIBRATED, calibrations
from uhiscale.sources.landsat.sensors import SENSORS
from uhiscale.sources.paths import PathLike, one_path
from uhiscale.sources.tables import parse_table, read_table
from uhiscale.sources.temperature import CELSIUS
from uhiscale.thermal import vapour
from uhiscale.thermal import views as viewing
from uhiscale.thermal.choice import Overpass, choose_retrieval
from uhiscale.thermal.emissivity import CHANNELS, ByClass, emissivity_map
from uhiscale.thermal.options import Options, is_emissivity_setting
from uhiscale.thermal.retrieval import Record, Retrieval
from uhiscale.thermal.weather import DATE_COLUMNS, local_day

Emissivity = float | PathLike | xr.DataArray | None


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
    options, emissivity = options_of(method, **settings)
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


def options_of(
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
        warn([f"For {overpass.name}, {own}." for own in dict.fromkeys(retrieval.cautions)])
    if is_lazy:
        axes = tuple(range(arrays[0].ndim))
        blocks = [part for array in arrays for part in (da.asarray(array.data), axes)]
        meta = np.empty((0,) * len(axes), np.float32)
        data = da.blockwise(Retrieval.__call__, axes, retrieval, None, *blocks, meta=meta)
    else:
        data = retrieval(*(array.data for array in arrays))
    coordinates = {**arrays[0].coords, **record}
    return xr.DataArray(data, coordinates, arrays[0].dims, "temperature", ATTRIBUTES)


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
    is_placed = grid is not None and bool(grid.crs)
    latitude = viewing.latitude_of(grid) if is_placed else None
    if mtl:
        with (path := one_path(mtl)).open("rb") as file:
            metadata = parse_metadata(file.read(LARGEST_MTL + 1), str(path))
        satellite, scalings = calibrations(metadata)
        if any(band.attrs.get("units") in (CELSIUS, "reflectance") for band in bands.values()):
            raise UhiscaleError("The bands are calibrated already. Leave out `mtl`.")
        roles, day = [role for role in scalings if role in bands], metadata.acquired.date()
        planck = scalings["thermal"].planck if "thermal" in scalings else None
        holds: Any = "level 2" if metadata.level == 2 else "brightness"
        local = local_day(metadata.acquired, grid) if is_placed else None
        return Overpass(path.name, satellite, day, latitude, roles, holds, planck, local), scalings
    [when], [label] = (
        days_of(bands.expand_dims("time")) if "time" in bands.coords else ([None], [""])
    )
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
    acquired = np.asarray(bands.coords.get("acquired", bands.coords.get("time")))
    is_timed = is_placed and when and acquired.dtype.kind == "M"
    local = local_day(pd.Timestamp(acquired[()]), grid) if is_timed else None
    return Overpass(label or "the scene", satellite, when, latitude, roles, holds, None, local), {}
