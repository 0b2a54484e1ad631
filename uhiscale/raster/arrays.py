"""Between layers and xarray."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import odc.geo.xr
import rioxarray  # noqa: F401 (gives the results their `.rio`)
import xarray as xr
from dask.array.overlap import ensure_minimum_chunksize, overlap
from dask.base import tokenize
from odc.geo.geobox import GeoBox

from uhiscale.errors import UhiscaleError
from uhiscale.raster.classes import MOST_CLASSES, could_be_codes, looks_like_codes, sample_values
from uhiscale.raster.layer import Band, Category, Layer, stacked
from uhiscale.raster.legends import Legend, codes_of
from uhiscale.raster.origins import origin_encoding, planes_behind
from uhiscale.raster.tasks import map_on_threads
from uhiscale.raster.windows import Window

# A key of an array's encoding, which xarray keeps through selection and drops in arithmetic.
_UNCHANGED = "uhiscale_unchanged"

# Takes (band, row, column) values, the window they cover, the window to fill, and the output.
Derivation = Callable[[np.ndarray, Window, Window, np.ndarray], None]


def to_xarray(layer: Layer, *, lazy: bool = True) -> xr.DataArray:
    """A layer as (band, y, x), or as (y, x) if it has one band."""
    if len(layer.bands) == 1:
        return next(iter(to_dataset(layer, lazy=lazy).data_vars.values()))
    coordinates = {**coordinates_of(layer.grid), "band": [band.name for band in layer.bands]}
    stack = xr.DataArray(data_of(layer, lazy=lazy), coordinates, ("band", "y", "x"), "stack")
    stack.encoding = origin_encoding(stack.data, [(layer, n) for n in range(len(layer.bands))])
    return stack


def to_dataset(layer: Layer, *, lazy: bool = True) -> xr.Dataset:
    """A layer with each band as a (y, x) variable."""
    data = data_of(layer, lazy=lazy)
    variables = {
        # A band must not take the name of a coordinate.
        band.name + "_" * (band.name in ("x", "y")): (
            ("y", "x"),
            plane,
            attributes_of(band),
            {_UNCHANGED: True, **origin_encoding(plane, [(layer, index)])},
        )
        for index, (band, plane) in enumerate(zip(layer.bands, data, strict=True))
    }
    return xr.Dataset(variables, coordinates_of(layer.grid))


def coordinates_of(grid: GeoBox) -> dict[Any, xr.DataArray]:
    coordinates = dict(odc.geo.xr.xr_coords(grid, dims=("y", "x")))
    for name, labels in zip("yx", getattr(grid, "labels", ()), strict=False):
        coordinates[name] = coordinates[name].assign_coords({name: labels}).copy(data=labels)
    return coordinates


def data_of(layer: Layer, *, lazy: bool) -> Any:
    """A layer's (band, y, x) values as a Dask array, or read at once on this machine's threads."""
    if lazy:
        return to_dask(layer)
    out = np.empty((len(layer.bands), *layer.extent.shape), np.float32)
    tiles = list(layer.extent.tiles(layer.task_side))
    map_on_threads(lambda tile: layer.read(tile, out[:, *tile.slices()]), tiles)
    return out


def to_dask(layer: Layer) -> da.Array:
    return da.from_array(
        _Indexable(layer),
        chunks=(-1, layer.task_side, layer.task_side),
        name=f"layer-{tokenize(layer)}",
        fancy=False,
        meta=np.empty((0, 0, 0), np.float32),
    )


def attributes_of(band: Band) -> dict[str, Any]:
    attributes: dict[str, Any] = {"kind": "classes" if band.holds_classes else "quantity"}
    if band.units:
        attributes["units"] = band.units
    if band.legend:
        attributes["flag_values"] = codes_of(band.legend)
        attributes["flag_names"] = [category.name for category in band.legend]
        attributes["flag_colors"] = [category.colour or "" for category in band.legend]
    return attributes


def band_of(array: xr.DataArray, name: str) -> Band:
    """What an array's attributes say about its values."""
    codes = list(array.attrs.get("flag_values", []))
    names = array.attrs.get("flag_names", map(str, codes))
    colours = [colour or None for colour in array.attrs.get("flag_colors", [""] * len(codes))]
    legend = tuple(map(Category, map(int, codes), names, colours))
    classes = array.attrs.get("kind") == "classes" or bool(legend)
    return Band(name, str(array.attrs.get("units", "")), classes, legend)


class _GridOfArray(GeoBox):  # type: ignore[misc]
    """Keeps the array's own y and x for results.

    Worked out anew they may differ in the last digit, and xarray then aligns no cell.
    """

    labels: list[np.ndarray]


def grid_of(data: xr.DataArray | xr.Dataset) -> GeoBox:
    grid = data.odc.geobox
    if grid is None or grid.crs is None:
        raise UhiscaleError(
            "The array has no CRS or no x and y coordinates. Open it with open_raster, "
            'or state its CRS with .rio.write_crs("EPSG:32614").'
        )
    own = _GridOfArray(grid.shape, grid.affine, grid.crs)
    own.labels = [
        data[name].to_numpy().astype(float) for name in data.odc.spatial_dims if grid.axis_aligned
    ]
    return own


def spatial_last(array: xr.DataArray) -> xr.DataArray:
    """The array with its rows and columns as the last two dimensions."""
    return array.transpose(..., *(array.odc.spatial_dims or array.dims[-2:]))


def decoded(array: xr.DataArray) -> xr.DataArray:
    """The array with the nodata value, scale and offset of its attributes applied."""
    if not isinstance(array, xr.DataArray):
        raise UhiscaleError(f"Expected an xarray DataArray, found {type(array).__name__}.")
    if array.dtype.kind not in "biuf":
        raise UhiscaleError(f"{array.name or 'The array'} must hold numbers, not {array.dtype}.")
    nodata = array.attrs.get("_FillValue", array.attrs.get("nodata"))
    scale, offset = array.attrs.get("scale_factor", 1), array.attrs.get("add_offset", 0)
    result = array if nodata is None or np.isnan(nodata) else array.where(array != nodata)
    return result if (scale, offset) == (1, 0) else result * scale + offset


def map_with_halo(derive: Derivation, data: Any, halo: tuple[int, int], outputs: int) -> Any:
    """Derive `outputs` bands from (band, y, x): lazily for Dask, at once for NumPy."""
    extent = Window(0, 0, *data.shape[1:])
    if not isinstance(data, da.Array):
        return _derived(derive, outputs, data, extent, extent)
    chunks = [
        ensure_minimum_chunksize(min(reach, sum(sizes)), sizes)
        for reach, sizes in zip(halo, data.chunks[1:], strict=True)
    ]
    depth = [reach * (len(sizes) > 1) for reach, sizes in zip(halo, chunks, strict=True)]
    padded = overlap(data.rechunk((-1, *chunks)), dict(enumerate([0, *depth])), "none")
    edges = [np.cumsum([0, *sizes]).tolist() for sizes in chunks]
    return padded.map_blocks(
        partial(_derived_block, derive, outputs, edges, halo),
        chunks=((outputs,), *chunks),
        meta=np.empty((0, 0, 0), np.float32),
    )


def _derived(
    derive: Derivation, outputs: int, values: np.ndarray, read: Window, window: Window
) -> np.ndarray:
    out = np.empty((outputs, *window.shape), np.float32)
    derive(np.asarray(values, np.float32), read, window, out)
    return out


def _derived_block(
    derive: Derivation,
    outputs: int,
    edges: list[list[int]],
    halo: tuple[int, int],
    values: np.ndarray,
    block_id: tuple[int, ...] = (0, 0, 0),
) -> np.ndarray:
    (top, bottom), (left, right) = (e[i : i + 2] for e, i in zip(edges, block_id[1:], strict=True))
    window = Window(top, left, bottom - top, right - left)
    read = window.grown(*halo) & Window(0, 0, edges[0][-1], edges[1][-1])
    return _derived(derive, outputs, values, read, window)


class ArrayLayer(Layer):
    """A DataArray, or a Dataset's variables, as a layer. Each step in time is a band.

    Arithmetic keeps attributes, so what they say of classes is checked against some values,
    unless the array is as uhiscale opened it or `classes` settles the matter.
    """

    def __init__(self, data: xr.DataArray | xr.Dataset, classes: bool | None = None) -> None:
        is_set = isinstance(data, xr.Dataset)
        named = dict(data.data_vars) if is_set else {getattr(data, "name", "") or "values": data}
        self.arrays = [spatial_last(decoded(array)) for array in named.values()]  # type: ignore[arg-type]
        own = [_bands_of(array, str(name)) for name, array in zip(named, self.arrays, strict=True)]
        super().__init__(grid_of(data), [band for bands in own for band in bands])
        self.planes = planes_behind(self.arrays)
        if any(layer.grid != self.grid for layer, _ in self.planes):
            self.planes = []
        first, checked = 0, []
        for array, bands in zip(named.values(), own, strict=True):
            holds, legend = self._classes(array, bands[0], first, classes)
            checked += [replace(band, holds_classes=holds, legend=legend) for band in bands]
            first += len(bands)
        self.bands = tuple(checked)

    def _classes(
        self, array: Any, band: Band, index: int, stated: bool | None
    ) -> tuple[bool, Legend]:
        is_whole = np.dtype(array.encoding.get("dtype", array.dtype)).kind in "iu"
        is_in_doubt = band.holds_classes or (is_whole and "kind" not in array.attrs)
        if stated is False or not (stated or is_in_doubt):
            return False, ()
        if array.encoding.get(_UNCHANGED) or (stated and not band.legend):
            return stated or band.holds_classes, band.legend
        found = np.unique(sample_values(self.select([index]), self.extent))
        if band.legend:
            fits = bool(np.isin(found, codes_of(band.legend)).all())
            return stated or fits, band.legend * fits
        return could_be_codes(found, MOST_CLASSES) if band.holds_classes else looks_like_codes(
            found
        ), ()

    @property
    def is_lazy(self) -> bool:
        return any(array.chunks for array in self.arrays)

    def _fill(self, window: Window, out: np.ndarray) -> None:
        if self.planes:
            stacked(self.planes, self.bands).read(window, out)
            return
        parts = [array.data[..., *window.slices()] for array in self.arrays]
        planes = da.compute(*parts, scheduler="synchronous") if self.is_lazy else parts
        np.concatenate([part.reshape(-1, *window.shape) for part in planes], out=out)

    def _select(self, indices: Sequence[int]) -> Layer:
        if not self.planes:
            return super()._select(indices)
        return stacked([self.planes[n] for n in indices], [self.bands[n] for n in indices])


def _bands_of(array: xr.DataArray, name: str) -> list[Band]:
    band = band_of(array, name)
    if array.ndim > 3:
        raise UhiscaleError(f"{name} has the dimensions {array.dims}; at most 3 are used.")
    if array.ndim == 2:
        return [band]
    if array.dims[0] != "time":
        return [
            band.renamed(label)
            for label in band_names(array) or map(str, array[array.dims[0]].values)
        ]
    periods = [str(time).split("T")[0] for time in array["time"].values]
    return [replace(band, name=f"{name} {p}", series=name, period=p) for p in periods]


def band_names(stack: xr.DataArray) -> list[str] | None:
    """The names along a stack's first dimension, or those that rioxarray read from its file."""
    labels = stack.coords.get(stack.dims[0])
    if labels is not None and labels.dtype.kind not in "iu":
        return list(map(str, labels.values))
    names = stack.attrs.get("long_name")
    if labels is None or not isinstance(names, tuple | list) or labels.max() > len(names):
        return None
    # rioxarray numbers bands from 1, and selecting some leaves the names of all.
    return [str(names[number - 1]) for number in labels.values]


class _Indexable:
    """A layer behind the part of NumPy's indexing that Dask uses."""

    ndim, dtype = 3, np.dtype(np.float32)

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        self.shape = (len(layer.bands), *layer.extent.shape)

    def __getitem__(self, key: tuple[slice | int, ...]) -> np.ndarray:
        key = (*key, slice(None), slice(None))[:3]
        bands, rows, columns = (np.arange(n)[k] for n, k in zip(self.shape, key, strict=True))
        shape = bands.shape + rows.shape + columns.shape
        if 0 in shape:
            return np.empty(shape, np.float32)
        window = Window.covering(columns.min(), rows.min(), columns.max(), rows.max())
        values = self.layer.select(np.atleast_1d(bands).tolist()).read(window)
        row_step, column_step = (getattr(k, "step", None) for k in key[1:])
        return values[:, ::row_step, ::column_step].reshape(shape)
