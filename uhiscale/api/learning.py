"""Models on xarray stacks."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from dask.system import CPU_COUNT

from uhiscale.api.reading import Like, grid_like, listed
from uhiscale.errors import UhiscaleError, choose
from uhiscale.lcz import features
from uhiscale.lcz.classifier import Recipe, check_areas, train
from uhiscale.lcz.legend import LCZ_BAND, parse_lcz
from uhiscale.learn.classified import Classified
from uhiscale.learn.model import Model
from uhiscale.learn.training import ForestKind
from uhiscale.raster.arrays import (
    ArrayLayer,
    attributes_of,
    band_names,
    decoded,
    spatial_last,
    to_dataset,
    to_xarray,
)
from uhiscale.raster.focal import Focal
from uhiscale.raster.grid import metres
from uhiscale.raster.layer import Band, Layer
from uhiscale.raster.tasks import current_client, map_on_threads
from uhiscale.sources.paths import PathLike, one_path
from uhiscale.sources.training import read_training

Layers = Mapping[str, xr.DataArray | xr.Dataset]
_FEWEST_CELLS_PER_THREAD = 50_000


class LczResult(NamedTuple):
    """`maps` holds `lcz` and `confidence`. The tables are None if nothing could be held out."""

    maps: xr.Dataset
    model: Model
    scores: pd.DataFrame | None
    classes: pd.DataFrame | None
    confusion: pd.DataFrame | None


def predict(model: Any, stack: xr.DataArray) -> xr.DataArray:
    """Apply a fitted scikit-learn model, or a loaded one, to each cell of a (band, y, x) stack.

    Forests run in uhiscale's kernel and give scikit-learn's results. A cell with no value at
    all is NaN. One with some is predicted if the model accepts missing values.
    """
    model = Model.of(model)
    if not isinstance(stack, xr.DataArray) or stack.ndim not in (2, 3):
        raise UhiscaleError("The stack must be a DataArray of (band, y, x). Use xarray.concat.")
    stack = decoded(stack if stack.ndim == 3 else stack.expand_dims("band"))
    stack = stack.transpose("band", ...) if "band" in stack.dims else spatial_last(stack)
    bands = stack.dims[0]
    order = model.order_of(band_names(stack), len(stack))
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
    band = Band("prediction", holds_classes=model.classes is not None, legend=model.legend)
    coordinates = {name: own for name, own in stack.coords.items() if bands not in own.dims}
    return xr.DataArray(data, coordinates, stack.dims[1:], band.name, attributes_of(band))


def lcz_features(
    layers: Layers,
    like: Like | None = None,
    neighbourhoods: Sequence[float | str] = features.NEIGHBOURHOODS_M,
) -> xr.DataArray:
    """The (band, y, x) stack that an LCZ model takes, from layers named as its steps were."""
    return to_xarray(_features(layers, like, neighbourhoods), lazy=_is_lazy(layers))


def classify_lcz(
    layers: Layers,
    training: PathLike,
    like: Like | None = None,
    *,
    class_field: str | None = None,
    training_layer: str | None = None,
    neighbourhoods: Sequence[float | str] = features.NEIGHBOURHOODS_M,
    model: str = Recipe.model,
    crs: object = None,
    **settings: Any,
) -> LczResult:
    """Train on polygons, score on held-out ones, and map. The settings are the `lcz` step's."""
    stack = _features(layers, like, neighbourhoods)
    areas = read_training(
        one_path(training),
        stack.grid,
        parse_lcz,
        class_field=class_field,
        layer=training_layer,
        crs=crs,
    )
    notes = check_areas(areas)
    kind: Any = choose(model, get_args(ForestKind), "model")
    trained = train(stack, areas, Recipe(kind, **settings))
    for message in dict.fromkeys(notes + trained.warnings):
        warnings.warn(message, stacklevel=2)
    maps = to_dataset(Classified(stack, trained.model, LCZ_BAND), lazy=_is_lazy(layers))
    if not (held := trained.assessment):
        return LczResult(maps, trained.model, None, None, None)
    tables = (pd.DataFrame(table) for table in (held.scores(), held.by_class(), held.matrix()))
    return LczResult(maps, trained.model, *tables)


def _features(layers: Layers, like: Like | None, sizes: Sequence[float | str]) -> Focal:
    if not isinstance(layers, Mapping) or isinstance(layers, xr.Dataset) or not layers:
        raise UhiscaleError('Give the layers by name, as in {"scenes": scenes, "height": height}.')
    named = {name: _as_a_step_gives_it(data) for name, data in layers.items()}
    grid = next(iter(named.values())).grid if like is None else grid_like(like)
    return features.lcz_features(named, grid, list(map(metres, listed(sizes))))


def _as_a_step_gives_it(data: xr.DataArray | xr.Dataset) -> Layer:
    """Bands by date and then by role, without the roles that a date's sensor lacks."""
    layer = ArrayLayer(data)
    periods, absent = [band.period for band in layer.bands], data.attrs.get("absent", ())
    kept = [index for index, band in enumerate(layer.bands) if band.name not in absent]
    return layer.select(sorted(kept, key=lambda index: periods.index(periods[index])))


def _is_lazy(layers: Layers) -> bool:
    return any(map(dask.is_dask_collection, layers.values()))


def _predict_block(values: np.ndarray, model: Model) -> np.ndarray:
    return model.predict(values.reshape(len(values), -1)).reshape(values.shape[1:])


def _predict_now(model: Model, values: np.ndarray) -> np.ndarray:
    cells = values.reshape(len(values), -1)
    threads = min(CPU_COUNT, cells.shape[1] // _FEWEST_CELLS_PER_THREAD)
    if threads <= 1:
        return _predict_block(values, model)
    parts = map_on_threads(model.predict, np.array_split(cells, threads, axis=1))
    return np.concatenate(parts).reshape(values.shape[1:])
