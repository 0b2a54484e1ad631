"""Layers from layers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args, overload

import numpy as np
import xarray as xr

from uhiscale.api.arguments import Like, grid_like
from uhiscale.errors import UhiscaleError, choose
from uhiscale.raster import align as alignment
from uhiscale.raster.arrays import (
    ArrayLayer,
    attributes_of,
    band_of,
    coordinates_of,
    data_of,
    decoded,
    grid_of,
    map_with_halo,
    spatial_last,
    to_xarray,
)
from uhiscale.raster.classes import with_legend
from uhiscale.raster.focal import Neighbourhood
from uhiscale.raster.formula import Formula
from uhiscale.raster.grid import describe, metres, overlap_of
from uhiscale.raster.legends import codes_of, plain_legend
from uhiscale.raster.reclassify import Others, Rules
from uhiscale.sources.rasters import RESAMPLED_KINDS


@overload
def align(layer: xr.DataArray, like: Like, resampling: str | None = None) -> xr.DataArray: ...
@overload
def align(layer: xr.Dataset, like: Like, resampling: str | None = None) -> xr.Dataset: ...
def align(layer: Any, like: Like, resampling: str | None = None) -> Any:
    """An array, or each of a Dataset's, on another grid. The defaults are `open_raster`'s."""
    grid = grid_like(like)
    if isinstance(layer, xr.Dataset):
        aligned_arrays = {name: align(own, grid, resampling) for name, own in layer.items()}
        return xr.Dataset(aligned_arrays, attrs=layer.attrs)
    resampling = resampling and choose(resampling, get_args(alignment.Resampling), "resampling")
    kind = RESAMPLED_KINDS.get(resampling or "")
    source = ArrayLayer(layer, kind == "classes" if kind else None)
    overlap_of(source.grid, grid, str(layer.name or "The array"))
    if resampling == "fractions":
        return to_xarray(alignment.Fractions(with_legend(source, grid), grid), lazy=source.is_lazy)
    aligned = alignment.align(source, grid, resampling)
    data = data_of(aligned, lazy=source.is_lazy)
    leading = spatial_last(layer).dims[:-2]
    kept = {name: own for name, own in layer.coords.items() if leading and own.dims == leading}
    return xr.DataArray(
        data if leading else data[0],
        {**kept, **coordinates_of(grid)},
        (*leading, "y", "x"),
        layer.name,
        attributes_of(aligned.bands[0]),
    )


def focal(
    layer: xr.DataArray,
    stats: str | Sequence[str],
    size_m: float | str,
    *,
    shape: str = "square",
    classes: Sequence[int] | None = None,
) -> xr.Dataset:
    """Statistics of the valid cells in a window `size_m` across, one variable for each.

    The window is rounded to an odd number of cells and shrinks at the edges. A missing cell
    stays missing. `std` divides by n. `gaussian` is a weighted mean with σ a sixth of the
    window. `fraction` adds a `class` dimension: `classes`, or else all that occur.
    """
    stats = [stats] if isinstance(stats, str) else list(stats)
    array, grid = spatial_last(decoded(layer)), grid_of(layer)
    band = band_of(layer, str(layer.name or "the array"))
    if classes is not None:
        band = replace(band, legend=plain_legend(classes))
    elif "fraction" in map(str.lower, stats):
        band = with_legend(ArrayLayer(layer, classes=True), grid).bands[0]
    planes = array.data.reshape(-1, *array.shape[-2:])
    neighbourhood = Neighbourhood(grid, [band] * len(planes), stats, metres(size_m), shape)
    data = map_with_halo(neighbourhood, planes, neighbourhood.halo, len(neighbourhood.bands))

    result = xr.Dataset(coords=array.coords)
    for name in neighbourhood.statistics:
        first, last = neighbourhood.outputs[0][name], neighbourhood.outputs[-1][name]
        values, attributes = (
            data[first.start : last.stop],
            attributes_of(neighbourhood.bands[first[0]]),
        )
        if name == "fraction":
            dims = (*array.dims[:-2], "class", *array.dims[-2:])
            result[name] = (
                dims,
                values.reshape(*array.shape[:-2], -1, *array.shape[-2:]),
                attributes,
            )
            result["class"] = codes_of(band.legend)
        else:
            result[name] = array.dims, values.reshape(array.shape), attributes
    return result


def reclassify(
    layer: xr.DataArray, rules: Mapping[Any, float | None], others: Others = "keep"
) -> xr.DataArray:
    """New values for values or ranges: `{21: 1, "22..25": 2, 0: None}`. None is missing."""
    table = Rules(rules, others)
    result = _elementwise(table, [decoded(layer)])
    return result.assign_attrs(attributes_of(table.band_for(band_of(layer, str(layer.name)))))


def calculate(formula: str, **layers: xr.DataArray | xr.Dataset) -> xr.DataArray:
    """Band arithmetic, as in `calculate("nd(s.nir, s.red) * cover", s=scenes, cover=cover)`."""
    parsed, available = Formula(formula), dict[str, xr.DataArray]()
    for name, data in layers.items():
        parts = data.data_vars.items() if isinstance(data, xr.Dataset) else [(None, data)]
        available |= {f"{name}.{part}" if part else name: array for part, array in parts}
    arrays = [decoded(available[choose(name, available, "layer")]) for name in parsed.names]
    for array in arrays[1:]:
        if grid_of(array) != grid_of(arrays[0]):
            raise UhiscaleError(
                f"The layers lie on two grids: {describe(grid_of(arrays[0]))}, and "
                f"{describe(grid_of(array))}. Align one with align(layer, like=other)."
            )

    def evaluate(*values: np.ndarray) -> np.ndarray:
        floats = (np.asarray(own, np.float32) for own in values)
        return parsed(dict(zip(parsed.names, floats, strict=True)))

    return _elementwise(evaluate, arrays)


def _elementwise(function: Any, arrays: Sequence[xr.DataArray]) -> xr.DataArray:
    result: xr.DataArray = xr.apply_ufunc(
        function, *arrays, dask="parallelized", output_dtypes=[np.float32], keep_attrs=True
    )
    return result.drop_attrs(deep=False)
