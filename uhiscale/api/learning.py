"""Models on xarray stacks."""

from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

from uhiscale.errors import UhiscaleError
from uhiscale.learn.classified import classified
from uhiscale.learn.model import Model
from uhiscale.raster.arrays import (
    ArrayLayer,
    attributes_of,
    band_names,
    decoded,
    spatial_last,
    to_xarray,
)
from uhiscale.raster.layer import Band
from uhiscale.raster.tasks import current_client, map_on_threads

_FEWEST_CELLS_PER_THREAD = 50_000


def predict(model: Any, stack: xr.DataArray) -> xr.DataArray:
    """Apply a fitted scikit-learn model, or a loaded one, to each cell of a (band, y, x) stack.

    Forests and nearest neighbours run in uhiscale's kernels and give scikit-learn's results. A
    cell with no value at all is NaN. One with some is predicted if the model accepts gaps.
    """
    model = Model.of(model)
    if not isinstance(stack, xr.DataArray) or stack.ndim not in (2, 3):
        raise UhiscaleError("The stack must be a DataArray of (band, y, x). Use xarray.concat.")
    stack = decoded(stack if stack.ndim == 3 else stack.expand_dims("band"))
    stack = stack.transpose("band", ...) if "band" in stack.dims else spatial_last(stack)
    bands = stack.dims[0]
    order = model.order_of(band_names(stack), len(stack))
    band = Band("prediction", holds_classes=model.classes is not None, legend=model.legend)
    if model.needs_a_grid:
        layer = ArrayLayer(
            stack[order].assign_coords({bands: list(model.layers or ())}), classes=False
        )
        return to_xarray(classified(layer, model, band).select([0]), lazy=layer.is_lazy)
    values = stack.data if order == sorted(order) else stack.data[order]
    if isinstance(values, da.Array):
        # The model is one key, however many tiles there are, and stays out of a cluster's graph.
        client = current_client()
        shared = client.scatter(model, broadcast=True, hash=False) if client else model
        data = values.rechunk({0: -1}).map_blocks(
            _predict_block,
            dask.delayed(shared, traverse=False),
            drop_axis=0,
            meta=np.empty((0, 0), model.dtype),
        )
    else:
        data = _predict_now(model, values)
    coordinates = {name: own for name, own in stack.coords.items() if bands not in own.dims}
    return xr.DataArray(data, coordinates, stack.dims[1:], band.name, attributes_of(band))


def _predict_block(values: np.ndarray, model: Model) -> np.ndarray:
    return model.predict(values.reshape(len(values), -1)).reshape(values.shape[1:])


def _predict_now(model: Model, values: np.ndarray) -> np.ndarray:
    cells = values.reshape(len(values), -1)
    threads = min(CPU_COUNT, cells.shape[1] // _FEWEST_CELLS_PER_THREAD)
    if threads <= 1:
        return _predict_block(values, model)
    parts = map_on_threads(model.predict, np.array_split(cells, threads, axis=1))
    return np.concatenate(parts).reshape(values.shape[1:])
