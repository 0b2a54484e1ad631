"""Named xarray objects as the layers that models take."""

from collections.abc import Mapping

import dask
import xarray as xr

from uhiscale.raster.arrays import ArrayLayer
from uhiscale.raster.layer import Layer

Layers = Mapping[str, xr.DataArray | xr.Dataset]


def as_a_step_gives_it(data: xr.DataArray | xr.Dataset) -> Layer:
    """Bands by date and then by role, without the roles that a date's sensor lacks."""
    layer = ArrayLayer(data)
    periods, absent = [band.period for band in layer.bands], data.attrs.get("absent", ())
    kept = [index for index, band in enumerate(layer.bands) if band.name not in absent]
    return layer.select(sorted(kept, key=lambda index: periods.index(periods[index])))


def is_lazy(layers: Layers) -> bool:
    return any(map(dask.is_dask_collection, layers.values()))
